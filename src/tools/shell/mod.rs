//! `shell_exec`: what a script would run and touch, and running it.

#[cfg_attr(unix, path = "bash.rs")]
#[cfg_attr(windows, path = "powershell.rs")]
mod dialect;
mod run;
mod touched;

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[cfg(target_os = "linux")]
pub(super) use self::run::environment;
#[cfg(unix)]
pub(super) use self::run::on_path;
pub(super) use self::touched::Touched;
use super::files::Target;
use crate::gate::Step;
use crate::outcome::{Result, Status, invalid};
use crate::policy::Facts;
use crate::secrets::without_values;
use crate::text::quoted_path;
use crate::tools::spec::SHELL_EXEC;
use crate::tools::{Effect, Plan, PlanContext};

/// Linux takes 128 kB for one argument.
const LONGEST: usize = 100_000;

/// Run a bash command in a sandbox, where only the roots are writable and nothing stays running. It may wait for a
/// person, before it starts or at what it is about to do.
#[derive(Clone, Deserialize, JsonSchema)]
#[cfg_attr(windows, schemars(description = "Run a PowerShell command. It always waits for a person."))]
pub struct ShellExec {
    command: String,
    cwd: Option<String>,
    /// Ask for the network
    #[serde(default)]
    #[cfg_attr(windows, expect(dead_code, reason = "without a sandbox, every command has it"))]
    network: bool,
}

impl Plan for ShellExec {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let (command, cwd) = (&self.command, self.cwd.clone());
        if command.trim().is_empty() || command.contains('\0') {
            return Err(invalid("`command` cannot be empty or hold a NUL."));
        }
        check_length(command)?;
        let policy = &cx.settings.policy;
        let cwd = cwd.or_else(|| policy.files.roots.first().map(|_| ".".into()));
        let cwd = cwd.map(|cwd| Target::new(policy, &cwd, true)).transpose()?.map(|target| target.path);
        if let Some(missing) = cwd.as_ref().filter(|cwd| policy.files.contains(cwd) && !cwd.is_dir()) {
            return Err(Status::NotFound.because(format!("There is no folder {}.", quoted_path(missing))));
        }
        dialect::plan(cx, self.clone(), cwd)
    }
}

pub(super) fn check_length(command: &str) -> Result<()> {
    let refusal = || Status::TooLarge.because("A command has at most 100 kB. Write it to a file, and run that.");
    if command.len() > LONGEST { Err(refusal()) } else { Ok(()) }
}

/// Takes the values out of all that is shown of a command that writes to a key file.
pub(super) fn conceal(step: &mut Step) {
    if step.description.secret {
        let reasons = step.facts.findings.iter_mut().map(|finding| &mut finding.reason);
        reasons
            .chain([&mut step.description.label, &mut step.description.detail])
            .for_each(|text| *text = without_values(text));
    }
}

/// With no finding yet. `manner` is whatever else an approval is bound to.
pub(super) fn running(command: &str, cwd: Option<&Path>, manner: String) -> Step {
    let files = cwd.iter().map(|cwd| cwd.into()).collect();
    let facts = Facts { tool: SHELL_EXEC.into(), files, script: Some(command.into()), ..Facts::default() };
    let place = cwd.map(|cwd| format!(" in {}", quoted_path(cwd))).unwrap_or_default();
    let mut step = Step::new("run", format!("a command{place}"), facts);
    (step.description.label, step.description.detail) = (command.into(), command.into());
    step.binding.unseen = vec![command.into(), format!("{cwd:?} {manner}")];
    step
}
