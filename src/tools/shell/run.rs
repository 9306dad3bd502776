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

/// `command` is that of an attached reaper.
pub fn run(cx: &Context, mut command: Command, sandboxed: bool) -> Result<Reply> {
    let (output, sink) = std::io::pipe()?;
    command.env_clear().envs(environment(&cx.settings)).stdout(sink.try_clone()?).stderr(sink);
    cx.check()?;
    let mut child = Kept(command.spawn()?);
    drop(command);

    let (done, printed) = mpsc::channel();
    std::thread::spawn(move || done.send(Printed::read(output)));
    let (ending, printed) = loop {
        match printed.recv_timeout(Duration::from_millis(20)) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            all => break (Ok(()), all.ok()),
        }
        if let Err(refusal) = cx.check() {
            child.0.stdin = None;
            break (Err(refusal), printed.recv_timeout(Duration::from_secs(5)).ok());
        }
    };
    let code = child.0.wait()?.code();

    let mut reply = match ending {
        Ok(()) => Reply::ok(),
        Err(refusal) => {
            refusal.status.because(format!("{refusal} The command and all that it started were ended.")).into()
        }
    };
    if reply.status == Status::Ok {
        reply.set("exit_code", code);
    }
    reply.set("sandboxed", sandboxed);
    let printed = printed.unwrap_or_default();
    if printed.dropped > 0 {
        reply.set("truncated", true);
    }
    reply.blocks.push(Block::Text(printed.into_text()));
    Ok(reply)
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
