//! Runs a command until it ends or has to, and keeps the two ends of what it prints.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use super::sandbox::{self, Sandbox};
use crate::config::Settings;
use crate::desktop::keeper::{self, Kept};
use crate::outcome::{Block, Reply, Result, Status};
use crate::tools::Context;
use crate::tools::files::decode_lossy;

/// How much is kept of the beginning of the output, and of its end.
const KEPT: usize = 20_000;
const MOST_NAMED: usize = 20;

pub fn run(cx: &Context, sandbox: Option<Sandbox>, cwd: &Path, script: &str) -> Result<Reply> {
    let bash = on_path(cx.settings, "bash").ok_or_else(|| Status::Unavailable.because("bash is not installed."))?;
    let mut filter = tempfile::NamedTempFile::new_in(cx.home.folder("")?)?;
    if sandbox.as_ref().is_some_and(|sandbox| sandbox.network) {
        filter.write_all(&sandbox::socket_filter()?)?;
    }
    // The keeper's own input is its lifeline, and bubblewrap takes the filter only as an open descriptor.
    let redirections = if sandbox.as_ref().is_some_and(|sandbox| sandbox.network) { r#"3<"$0""# } else { "" };
    let mut command = keeper::attached("/bin/sh", false);
    command.args(["-c", &format!(r#"exec "$@" </dev/null {redirections}"#)]).arg(filter.path());
    let mut closed = Vec::new();
    if let Some(sandbox) = &sandbox {
        let layout = sandbox.layout(cx.settings, cwd);
        command.arg(&sandbox.program).args(layout.arguments);
        closed = vec![("hidden", layout.hidden), ("read_only", layout.read_only)];
    }
    let (output, sink) = std::io::pipe()?;
    command.arg(bash).args(["--noprofile", "--norc", "-c", "--", script]).current_dir(cwd);
    command.env_clear().envs(environment(cx.settings)).stdout(sink.try_clone()?).stderr(sink);
    (cx.check)()?;
    let mut child = Kept(command.spawn()?);
    drop(command);

    let (done, printed) = mpsc::channel();
    std::thread::spawn(move || done.send(Printed::read(output)));
    let (ending, printed) = loop {
        match printed.recv_timeout(Duration::from_millis(20)) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            all => break (Ok(()), all.ok()),
        }
        if let Err(refusal) = (cx.check)() {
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
    reply.set("sandboxed", sandbox.is_some());
    // That is where an agent would otherwise look for the cause in vain.
    for (name, paths) in closed.iter().filter(|(_, paths)| code != Some(0) && !paths.is_empty()) {
        reply.set(name, paths.iter().take(MOST_NAMED).map(|path| path.to_string_lossy()).collect::<Vec<_>>());
    }
    let printed = printed.unwrap_or_default();
    if printed.dropped > 0 {
        reply.set("truncated", true);
    }
    reply.blocks.push(Block::Text(printed.into_text()));
    Ok(reply)
}

/// deskgate's own variables, without any that could be a secret or lead to the desktop.
pub fn environment(settings: &Settings) -> Vec<(String, String)> {
    keeper::environment(&settings.shell.env)
}

/// A program that an agent cannot have put there.
pub fn on_path(settings: &Settings, name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let found = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut found = found.filter_map(|folder| folder.join(name).canonicalize().ok());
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
        while let Some(bytes) =
            output.read(&mut buffer).ok().filter(|read| *read > 0).and_then(|read| buffer.get(..read))
        {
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
            return String::from_utf8(self.head).unwrap_or_else(|other| decode_lossy(other.as_bytes()));
        }
        let (head, tail) = (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(self.tail.make_contiguous()));
        format!("{head}\n[{} bytes left out]\n{tail}", self.dropped)
    }
}
