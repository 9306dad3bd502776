//! Child processes that cannot outlive deskgate, even if it is killed.
//!
//! Each runs under a keeper: this same binary, holding the read end of a pipe. However the server ends, the pipe
//! closes, and the keeper ends everything that descends from it.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, setsid, wait};

use super::process;

/// The hidden subcommand that runs [`keep`].
pub const SUBCOMMAND: &str = "keep-child";
/// How long a process gets between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(1000);

/// Dropping it ends the program and all that it started.
pub struct Kept(pub Child);

/// A command that runs `program` under a keeper, which at its end also removes the folder `remove`.
pub fn command(program: impl AsRef<OsStr>, remove: Option<&Path>) -> Command {
    // This path works even after the binary has been replaced by an upgrade.
    let mut command = Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut command, env!("CARGO_PKG_NAME")).arg(SUBCOMMAND);
    if let Some(folder) = remove {
        command.arg("--remove").arg(folder);
    }
    command.arg("--").arg(program).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command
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

/// The keeper's own life.
pub fn keep(command: &[OsString], remove: Option<PathBuf>) -> io::Result<()> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // A signal to the server's process group must not reach the keeper, and orphans must come to it.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    let started = Command::new(program).args(arguments).stdin(Stdio::null()).spawn();
    if started.is_ok() {
        std::thread::spawn(|| {
            let _ = io::stdin().read(&mut [0]);
            let asked = Instant::now();
            let mut told = Vec::new();
            loop {
                for pid in process::children(std::process::id()).into_iter().filter_map(|pid| Pid::from_raw(pid as i32))
                {
                    if asked.elapsed() > GRACE {
                        let _ = kill_process(pid, Signal::KILL);
                    } else if !told.contains(&pid) {
                        let _ = kill_process(pid, Signal::TERM);
                        told.push(pid);
                    }
                }
                std::thread::sleep(Duration::from_millis(20));
            }
        });
        while rustix::io::retry_on_intr(|| wait(WaitOptions::empty())).is_ok() {}
    }
    // Programs under other keepers may still be writing there.
    for _attempt in 0..30 {
        match remove.as_ref().map(std::fs::remove_dir_all) {
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => break,
            Some(_) => std::thread::sleep(Duration::from_millis(50)),
            None => break,
        }
    }
    started.map(drop)
}
