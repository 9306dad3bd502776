//! Child processes that cannot outlive deskgate, even if it is killed.
//!
//! Each runs under a keeper: this same binary, holding the read end of a pipe. However the server ends, the pipe
//! closes, and the keeper ends everything that descends from it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, setsid, wait};

use super::process;
use crate::policy::shell::KNOWN_COMMANDS;
use crate::policy::wildcard;

/// The hidden subcommand that runs [`keep`].
pub const SUBCOMMAND: &str = "keep-child";
/// How long a process gets between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(1000);

/// Dropping it ends the program and all that it started.
pub struct Kept(pub Child);

/// A command that runs `program` under a keeper, which at its end also removes the folder `remove`.
pub fn command(program: impl AsRef<OsStr>, remove: Option<&Path>) -> Command {
    let mut command = keeper();
    if let Some(folder) = remove {
        command.arg("--remove").arg(folder);
    }
    command.arg("--").arg(program).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The same, but the program reads the pipe. The keeper ends when it does, with its exit code, and leaves nothing.
/// A `patient` one lets the program end by itself for a moment once the pipe has closed.
pub fn attached(program: impl AsRef<OsStr>, patient: bool) -> Command {
    let mut command = keeper();
    command.args(["--attach", if patient { "400" } else { "0" }, "--"]).arg(program);
    command
}

fn keeper() -> Command {
    // This path works even after the binary has been replaced by an upgrade.
    let mut command = Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut command, env!("CARGO_PKG_NAME"))
        .arg(SUBCOMMAND)
        .stdin(Stdio::piped());
    command
}

/// The variables that any child may have, and those that `more` names.
pub fn environment(more: &[String]) -> Vec<(String, String)> {
    let is_passed = |name: &str| KNOWN_COMMANDS.environment.iter().chain(more).any(|pattern| wildcard(pattern, name));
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
        let _ = self.0.wait();
    }
}

/// The keeper's own life. Returns the program's exit code.
pub fn keep(command: &[OsString], remove: Option<PathBuf>, patience: Option<Duration>) -> io::Result<u8> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // A signal to the server's process group must not reach the keeper, and orphans must come to it.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    let attach = patience.is_some();
    let started =
        Command::new(program).args(arguments).stdin(if attach { Stdio::inherit() } else { Stdio::null() }).spawn();
    let mut code = 0;
    if let Ok(child) = &started {
        std::thread::spawn(move || {
            // With no events asked for, this wakes only when the pipe has closed, and reads nothing from it.
            let _ = retry_on_intr(|| poll(&mut [PollFd::new(&io::stdin(), PollFlags::empty())], None));
            std::thread::sleep(patience.unwrap_or_default());
            end_children();
        });
        while let Ok(Some((pid, status))) = retry_on_intr(|| wait(WaitOptions::empty())) {
            if attach && pid == Pid::from_child(child) {
                code =
                    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
                std::thread::spawn(end_children);
            }
        }
    }
    // Programs under other keepers may still be writing there.
    for _attempt in 0..30 {
        match remove.as_ref().map(std::fs::remove_dir_all) {
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => break,
            Some(_) => std::thread::sleep(Duration::from_millis(50)),
            None => break,
        }
    }
    started.map(|_| code).map_err(|error| io::Error::other(format!("{} cannot be started: {error}", program.display())))
}

/// Goes on until the keeper has no child left, and ends.
fn end_children() {
    let (asked, mut told) = (Instant::now(), Vec::new());
    loop {
        for pid in process::children(std::process::id()).into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
            if asked.elapsed() > GRACE {
                let _ = kill_process(pid, Signal::KILL);
            } else if !told.contains(&pid) {
                let _ = kill_process(pid, Signal::TERM);
                told.push(pid);
            }
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
