//! Other MCP servers behind deskgate: ones that misbehave, the real ones, and the conformance suite.

mod commands;
mod eras;
mod guard;
mod http;
mod life;
mod real;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{BINARY, Home, fixture, installed};

/// The config entry of a `plain_server.py`, which keeps its notes in the folder `name`.
pub fn plain(home: &Home, name: &str, moods: &[&str]) -> Value {
    let args = [&[fixture("plain_server.py").as_str(), home.path(name).to_str().unwrap()], moods]
        .concat()
        .into_iter()
        .collect::<Value>();
    json!({"command": "/usr/bin/python3", "args": args})
}

fn with(mut entry: Value, more: Value) -> Value {
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    entry
}

/// The `params` of each message with this method that a plain server has got.
fn heard(home: &Home, name: &str, method: &str) -> Vec<Value> {
    let lines = std::fs::read_to_string(home.path(name).join("heard")).unwrap_or_default();
    let all = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    all.filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
}

/// A server on loopback, which ends when this is dropped.
struct Listening {
    child: Child,
    origin: String,
}

impl Listening {
    fn python(home: &Home, script: &str, mode: &str) -> Self {
        let mut command = home.command(&[&installed("python/bin/python"), &fixture(script), mode]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let origin = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, origin }
    }

    fn deskgate(home: &Home, config: Value) -> Self {
        let mut command: Command = home.command(&[BINARY, "serve", "--http", "0", "--config", &home.config(config)]);
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        let origin =
            said.split_once("listening on ").and_then(|(_, url)| url.split_once("/mcp")).expect(&said).0.to_owned();
        Self { child, origin }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
