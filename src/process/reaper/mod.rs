//! Child processes that cannot outlive deskgate, even if it is killed.
//!
//! Each runs under a reaper: this same binary, holding the read end of a pipe. However the server ends, the pipe
//! closes, and the reaper ends everything that descends from it.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod life;

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub use self::life::keep;
use crate::outcome::log_failure;
use crate::policy::shell::KNOWN_COMMANDS;
use crate::policy::wildcard;

/// The hidden subcommand that runs [`keep`].
pub const SUBCOMMAND: &str = "keep-child";

/// Dropping it ends the program and all that it started.
pub struct Kept(pub Child);

/// A command that runs `program` under a reaper, which at its end also removes the folder `remove`.
pub fn command(program: impl AsRef<OsStr>, remove: Option<&Path>) -> Command {
    let mut command = reaper();
    if let Some(folder) = remove {
        command.arg("--remove").arg(folder);
    }
    command.arg("--").arg(program).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The same, but the program reads the pipe. The reaper ends when it does, with its exit code, and leaves nothing.
/// A `patient` one lets the program end by itself for a moment once the pipe has closed.
pub fn attached(program: impl AsRef<OsStr>, patient: bool) -> Command {
    let mut command = reaper();
    command.args(["--attach", if patient { "400" } else { "0" }, "--"]).arg(program);
    command
}

/// The same as [`command`], but the program is killed without being asked first.
pub fn abrupt(program: impl AsRef<OsStr>) -> Command {
    let mut command = reaper();
    command.args(["--kill", "--"]).arg(program).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn reaper() -> Command {
    // This path works even after the binary has been replaced by an upgrade.
    let own =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe().unwrap_or_default() };
    let mut command = Command::new(own);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, env!("CARGO_PKG_NAME"));
    // No console window, and no Ctrl+C of the server's.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000);
    command.arg(SUBCOMMAND).stdin(Stdio::piped());
    command
}

/// The variables that any child may have, and those that `more` names.
pub fn environment(more: &[String]) -> Vec<(String, String)> {
    let is_passed = |name: &str| {
        let spelt = |text: &str| if cfg!(windows) { text.to_uppercase() } else { text.to_owned() };
        KNOWN_COMMANDS.environment.iter().chain(more).any(|pattern| wildcard(&spelt(pattern), &spelt(name)))
    };
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    all.filter(|(name, _)| is_passed(name)).collect()
}

impl Kept {
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        log_failure("waiting for a child", self.0.wait());
    }
}
