//! A reaper on Linux, to which all orphans among its descendants come.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, setsid, wait};

use crate::process;

/// How long a process gets between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(1000);

/// The reaper's own life. Returns the program's exit code.
pub fn keep(command: &[OsString], remove: Option<PathBuf>, patience: Option<Duration>, kills: bool) -> io::Result<u8> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // A signal to the server's process group must not reach the reaper, and orphans must come to it.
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
            end_children(kills);
        });
        while let Ok(Some((pid, status))) = retry_on_intr(|| wait(WaitOptions::empty())) {
            if (attach || kills) && pid == Pid::from_child(child) {
                code =
                    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
                std::thread::spawn(move || end_children(kills));
            }
        }
    }
    // Programs under other reapers may still be writing there.
    for _attempt in 0..30 {
        match remove.as_ref().map(std::fs::remove_dir_all) {
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => break,
            Some(_) => std::thread::sleep(Duration::from_millis(50)),
            None => break,
        }
    }
    started.map(|_| code).map_err(|error| io::Error::other(format!("{} cannot be started: {error}", program.display())))
}

/// Goes on until the reaper has no child left, and ends.
fn end_children(kills: bool) {
    let (asked, mut told) = (Instant::now(), Vec::new());
    loop {
        for pid in process::children(std::process::id()).into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
            if kills || asked.elapsed() > GRACE {
                // It may have ended since it was listed.
                let _ = kill_process(pid, Signal::KILL);
            } else if !told.contains(&pid) {
                let _ = kill_process(pid, Signal::TERM);
                told.push(pid);
            }
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
