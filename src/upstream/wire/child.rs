//! A server on the standard input and output of a child process.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use encoding_rs::Encoding;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

use super::{Heard, LARGEST, Pace, Wire, wire};
use crate::config::Way;
use crate::links;
use crate::outcome::log_failure;
use crate::process::reaper;
use crate::secrets::scrub;
use crate::text::{clip, quoted, size};
use crate::upstream::Upstream;

const KEPT_LINES: usize = 30;
const LARGEST_LOG: u64 = 1_000_000;

/// What a server has printed besides JSON-RPC: the last lines in memory, and more in a file.
pub struct Stderr {
    pub path: PathBuf,
    last: Mutex<Vec<String>>,
}

impl Stderr {
    pub fn new(path: PathBuf) -> Self {
        Self { path, last: Mutex::default() }
    }

    pub fn last(&self) -> Vec<String> {
        self.last.lock().clone()
    }

    fn note(&self, bytes: &[u8]) {
        let line = clip(&scrub(String::from_utf8_lossy(bytes).trim_end()), 1000);
        if line.is_empty() {
            return;
        }
        // It is only for diagnosis, so a full disk is no reason to stop.
        if let Ok(mut file) = File::options().append(true).create(true).open(&self.path) {
            if file.metadata().is_ok_and(|found| found.len() > LARGEST_LOG) {
                log_failure("emptying a server's log", file.set_len(0));
            }
            log_failure("writing a server's log", writeln!(file, "{line}"));
        }
        let mut last = self.last.lock();
        last.push(line);
        if last.len() > KEPT_LINES {
            last.remove(0);
        }
    }
}

/// It is counted among the children until it and all that it started are gone.
pub fn spawn(way: &Way, Upstream { name, contact, stderr, shared, .. }: &Upstream) -> Result<Wire, String> {
    let Way::Child { command, args, env, cwd, encoding } = way else { return Err("it has no command".into()) };
    let (program, cwd) = (links::expand(command), cwd.as_ref().map(|cwd| contact.folder.join(links::expand(cwd))));
    let mut reaper = tokio::process::Command::from(match contact.sandbox {
        Some(_) => (shared.confine)(name, &program, args, cwd.as_deref()).map_err(|refusal| refusal.what)?,
        None => reaper::attached(program, true),
    });
    reaper.args(args).env_clear().envs(reaper::environment(&[])).envs(env);
    reaper.stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(cwd) = cwd {
        reaper.current_dir(cwd);
    }
    let mut child = reaper.spawn().map_err(|error| format!("{} cannot be started: {error}", quoted(command)))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut input, output), errors) = pipes.ok_or("it has no pipes")?;
    let ((wire, mut outgoing, tell), own) = (wire(), *encoding);
    stderr.last.lock().clear();

    // What it answers in is what it was last spoken to in.
    let spoken = Arc::new(own.map_or_else(OnceLock::new, OnceLock::from));
    let (heard_in, (gone, is_gone)) = (Arc::clone(&spoken), tokio::sync::oneshot::channel::<()>());
    tokio::spawn(async move {
        let writing = async {
            while let Some((message, encoding)) = outgoing.recv().await {
                encoding.into_iter().for_each(|encoding| _ = spoken.set(encoding));
                if input.write_all(&encode(&message, encoding.or(own))).await.is_err() {
                    break;
                }
            }
        };
        // A server that has stopped reading would keep the pipe, and so itself, open for good.
        tokio::select! { () = writing => {}, _ = is_gone => {} }
    });
    let (log, stderr) = (Arc::clone(stderr), Arc::clone(stderr));
    let logging = tokio::spawn(async move {
        let (mut errors, mut line, pace) = (BufReader::new(errors), Vec::new(), Pace::new());
        while next_line(&mut errors, &mut line, 64_000).await {
            log.note(&line);
            pace.step().await;
        }
    });
    shared.children.spawn(async move {
        let (mut output, mut line, pace) = (BufReader::new(output), Vec::new(), Pace::new());
        let reading = async {
            while next_line(&mut output, &mut line, LARGEST).await {
                match decode(&line, heard_in.get().copied()) {
                    _ if line.len() >= LARGEST => {
                        return Some(format!("it sent a message of over {}", size(LARGEST as u64)));
                    }
                    Some(message) => tell.send(Heard::Message(message)).await.ok()?,
                    None => {
                        stderr.note(&line);
                        pace.step().await;
                    }
                }
            }
            None
        };
        let fault = tokio::select! { fault = reading => fault, () = tell.closed() => None };
        drop(gone);
        let code = child.wait().await.ok().and_then(|status| status.code()).unwrap_or(1);
        let _ = tokio::time::timeout(Duration::from_millis(200), logging).await;
        let last = stderr.last().pop().map(|line| format!(": {}", clip(&line, 300))).unwrap_or_default();
        let _ = tell.send(Heard::Closed(fault.unwrap_or(format!("it ended with code {code}{last}")))).await;
    });
    Ok(wire)
}

async fn next_line(from: &mut BufReader<impl AsyncRead + Unpin>, line: &mut Vec<u8>, most: usize) -> bool {
    line.clear();
    line.shrink_to(64_000);
    from.take(most as u64).read_until(b'\n', line).await.is_ok_and(|read| read > 0)
}

/// A character that the encoding lacks is written as a JSON escape.
fn encode(message: &Value, encoding: Option<&'static Encoding>) -> Vec<u8> {
    let line = format!("{message}\n");
    let Some(encoding) = encoding else { return line.into() };
    let bytes = |c: char| match encoding.encode(c.encode_utf8(&mut [0; 4])) {
        (bytes, _, false) => bytes.into_owned(),
        _ => c.encode_utf16(&mut [0; 2]).iter().flat_map(|unit| format!("\\u{unit:04x}").into_bytes()).collect(),
    };
    line.chars().flat_map(bytes).collect()
}

/// `None` for a banner or a stray log line.
fn decode(line: &[u8], encoding: Option<&'static Encoding>) -> Option<Value> {
    // Some servers read a legacy encoding and write UTF-8. Legacy bytes next to never form its longer sequences.
    let is_utf8 = || std::str::from_utf8(line).is_ok_and(|text| text.chars().any(|c| c.len_utf8() > 2));
    let text = crate::json::mended(encoding.filter(|_| !is_utf8()).unwrap_or(encoding_rs::UTF_8).decode(line).0.into());
    // A banner without a line end sticks to the first message.
    let message = serde_json::from_str(&text).ok().or_else(|| serde_json::from_str(text.get(text.find('{')?..)?).ok());
    message.filter(|message: &Value| message.get("jsonrpc").is_some()).or_else(|| unreadable(&text))
}

/// An answer that is no JSON, such as one with `NaN` in it, still has to end its request.
fn unreadable(text: &str) -> Option<Value> {
    let is_answer = text.contains("\"jsonrpc\"") && text.contains("\"result\"");
    let why = serde_json::from_str::<Value>(text).err().filter(|_| is_answer)?;
    let is_first = text.find("\"id\"") < text.find("\"result\"");
    let after = if is_first { text.split_once("\"id\"") } else { text.rsplit_once("\"id\"") }?.1;
    let id: u64 = after.trim_start_matches([':', ' ']).split([',', '}', ' ']).next()?.parse().ok()?;
    let message = format!("The server carried the call out, and its answer is no JSON: {why}.");
    Some(serde_json::json!({"id": id, "error": {"code": -32603, "message": message}}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_lines_are_messages_or_nothing_and_fuzzed_text_survives_gbk() {
        crate::fuzz::texts(&[r#"hello {"jsonrpc": "2.0", "id": 3, "result": {"a": NaN, "b": "中文"}}"#], |text| {
            assert!(decode(text.as_bytes(), None).is_none_or(|message| message.is_object()));
            let message = serde_json::json!({"jsonrpc": "2.0", "result": text});
            let line = encoding_rs::GBK.decode(&encode(&message, Some(encoding_rs::GBK))).0.into_owned();
            assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), message);
        });
    }
}
