//! Runs a command until it ends or has to, and keeps the two ends of what it prints.

use std::collections::VecDeque;
use std::io::Read;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use crate::config::Settings;
use crate::encoding;
use crate::outcome::{Block, Reply, Result, Status};
use crate::process::reaper::{self, Kept};
use crate::tools::Context;

/// How much is kept of the beginning of the output, and of its end.
const KEPT: usize = 20_000;

/// `command` is that of an attached reaper. What this returns waits a moment for its result, and ends it when dropped.
pub fn start(
    cx: &Context,
    mut command: Command,
    sandboxed: bool,
) -> Result<impl FnMut(&Context) -> Option<Reply> + Send + use<>> {
    let (output, sink) = std::io::pipe()?;
    command.env_clear().envs(environment(&cx.settings)).stdout(sink.try_clone()?).stderr(sink);
    cx.check()?;
    let mut child = Kept(command.spawn()?);
    drop(command);

    let (done, printed) = mpsc::channel();
    std::thread::spawn(move || done.send(Printed::read(output)));
    Ok(move |cx: &Context| {
        let (mut reply, printed) = match printed.recv_timeout(Duration::from_millis(10)) {
            Err(mpsc::RecvTimeoutError::Timeout) => {
                let refusal = cx.check().err()?.followed_by("The command and all that it started were ended.");
                child.0.stdin = None;
                (refusal.status.because(refusal.what).into(), printed.recv_timeout(Duration::from_secs(5)).ok())
            }
            all => (Reply::ok(), all.ok()),
        };
        let code = child.0.wait().ok().and_then(|status| status.code());
        if reply.status == Status::Ok {
            reply.set("exit_code", code);
        }
        reply.set("sandboxed", sandboxed);
        let printed = printed.unwrap_or_default();
        if printed.dropped > 0 {
            reply.set("truncated", true);
        }
        Some(reply.with(Block::Text(printed.into_text())))
    })
}

/// deskgate's own variables, without any that could be a secret or lead to the desktop.
pub fn environment(settings: &Settings) -> Vec<(String, String)> {
    reaper::environment(&settings.shell.env)
}

/// A program that an agent cannot have put there.
pub fn on_path(settings: &Settings, name: &str) -> Option<std::path::PathBuf> {
    let path = std::env::var_os("PATH")?;
    let found = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut found = found.filter_map(|folder| crate::links::real(&folder.join(name)).ok());
    found.find(|program| program.starts_with("/usr") || !settings.policy.files.contains(program))
}

#[derive(Default)]
struct Printed {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Printed {
    fn read(mut output: impl Read) -> Self {
        let (mut printed, mut buffer) = (Self::default(), [0; 16_384]);
        while let Some(bytes) = output.read(&mut buffer).ok().filter(|it| *it > 0).and_then(|read| buffer.get(..read)) {
            let (head, tail) = bytes.split_at(bytes.len().min(KEPT - printed.head.len()));
            printed.head.extend(head);
            printed.tail.extend(tail);
            let surplus = printed.tail.len().saturating_sub(KEPT);
            printed.tail.drain(..surplus);
            printed.dropped += surplus;
        }
        printed
    }

    fn into_text(mut self) -> String {
        if self.dropped == 0 {
            self.head.extend(self.tail);
            // NULs here separate names, and are no sign of UTF-16.
            return String::from_utf8(self.head).unwrap_or_else(|other| encoding::decode(other.as_bytes()));
        }
        let (head, tail) = (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(self.tail.make_contiguous()));
        format!("{head}\n[{} bytes left out]\n{tail}", self.dropped)
    }
}
