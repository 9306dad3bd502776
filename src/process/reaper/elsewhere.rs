//! A reaper on Windows, where its descendants are in its Job Object, and on macOS, where they are in its process group.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::process::find_program;
use crate::process::os::Family;

/// The reaper's own life. Returns the program's exit code.
pub fn keep(command: &[OsString], _: Option<PathBuf>, patience: Option<Duration>, kills: bool) -> io::Result<u8> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program.to_str().and_then(find_program).unwrap_or_else(|| program.into()));
    command.args(arguments).stdin(if patience.is_some() { Stdio::piped() } else { Stdio::null() });
    let started = Family::start(&mut command)
        .map_err(|error| io::Error::other(format!("{} cannot be started: {error}", program.display())));
    let ((mut child, family), (pass, passed), (end, ended)) = (started?, mpsc::channel::<Vec<u8>>(), mpsc::channel());
    // The pipe is read to its end even if the program reads nothing, or its closing would go unnoticed.
    if let Some(mut input) = child.stdin.take() {
        std::thread::spawn(move || passed.into_iter().try_for_each(|bytes| input.write_all(&bytes)));
    }
    let closed = end.clone();
    std::thread::spawn(move || {
        let mut buffer = [0; 16_384];
        while let Some(bytes) =
            io::stdin().read(&mut buffer).ok().filter(|read| *read > 0).and_then(|read| buffer.get(..read))
        {
            let _ = pass.send(bytes.into());
        }
        drop(pass);
        std::thread::sleep(patience.unwrap_or_default());
        closed.send(1)
    });
    std::thread::spawn(move || {
        let code =
            child.wait().ok().and_then(|status| status.code()).map_or(1, |code| u8::try_from(code).unwrap_or(u8::MAX));
        // A program that was launched may have left its window to another.
        (patience.is_some() || (kills && cfg!(unix))).then(|| end.send(code))
    });
    let code = ended.recv().unwrap_or(1);
    family.end();
    Ok(code)
}
