//! `shell_exec`: what a script would run and touch, and running it.

#[cfg_attr(target_os = "linux", path = "bubblewrap.rs")]
#[cfg_attr(target_os = "macos", path = "seatbelt.rs")]
#[cfg(unix)]
mod confiner;
#[cfg_attr(unix, path = "bash.rs")]
#[cfg_attr(windows, path = "powershell.rs")]
mod dialect;
mod run;
#[cfg(unix)]
mod sandbox;
#[cfg(all(test, target_os = "linux"))]
#[expect(dead_code, reason = "on Linux it is only tested")]
mod seatbelt;
#[cfg(unix)]
mod touched;

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

#[cfg(windows)]
pub use self::dialect::try_sandbox;
#[cfg(unix)]
pub use self::sandbox::try_sandbox;
use super::errand::{Effect, typed};
use super::files::Target;
use super::{PlanContext, Step, Subject};
use crate::outcome::{Result, Status};
use crate::text::quoted_path;

const TOOL: &str = "shell_exec";
/// Linux takes 128 kB for one argument.
const LONGEST: usize = 100_000;

#[derive(Deserialize)]
struct Order {
    command: String,
    cwd: Option<String>,
    #[cfg_attr(windows, expect(dead_code, reason = "without a sandbox, every command has it"))]
    network: bool,
}

pub(super) fn plan(ground: &PlanContext, arguments: &Value, assume_sandbox: bool) -> Result<Step<Effect>> {
    let (order, settings): (Order, _) = (typed(arguments)?, ground.settings);
    let (command, cwd) = (&order.command, order.cwd.clone());
    if command.trim().is_empty() || command.contains('\0') {
        return Err(Status::InvalidArguments.because("`command` cannot be empty or hold a NUL."));
    } else if command.len() > LONGEST {
        return Err(Status::TooLarge.because("A command has at most 100 kB. Write it to a file, and run that."));
    }
    let policy = &settings.policy;
    let cwd = cwd.or_else(|| policy.files.roots.first().map(|_| ".".into()));
    let cwd = cwd.map(|cwd| Target::new(policy, &cwd, true)).transpose()?.map(|target| target.path);
    if let Some(missing) = cwd.as_ref().filter(|cwd| policy.files.contains(cwd) && !cwd.is_dir()) {
        return Err(Status::NotFound.because(format!("There is no folder {}.", quoted_path(missing))));
    }
    dialect::plan(ground, order, cwd, assume_sandbox)
}

/// `manner` is whatever else an approval is bound to.
fn subject(command: &str, cwd: Option<&Path>, manner: String) -> Subject {
    Subject {
        verb: "run".into(),
        object: format!("a command{}", cwd.map(|cwd| format!(" in {}", quoted_path(cwd))).unwrap_or_default()),
        label: command.into(),
        detail: command.into(),
        binding: vec![command.into(), format!("{cwd:?} {manner}")],
        ..Subject::default()
    }
}
