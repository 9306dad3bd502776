//! MCP servers for tests: behind deskgate, and on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{BINARY, Home, fixture, installed};

/// The config entry of a `plain_server.py`, which keeps its notes in the folder `name`.
pub fn plain(home: &Home, name: &str, moods: &[&str]) -> Value {
    let args = [&[fixture("plain_server.py").as_str(), home.path(name).to_str().unwrap()], moods]
        .concat()
        .into_iter()
        .collect::<Value>();
    json!({"command": "/usr/bin/python3", "args": args})
}

/// A server on loopback, which ends when this is dropped.
pub struct Listening {
    pub child: Child,
    pub origin: String,
}

impl Listening {
    pub fn python(home: &Home, script: &str, mode: &str) -> Self {
        let mut command = home.command(&[&installed("python/bin/python"), &fixture(script), mode]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let origin = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, origin }
    }

    pub fn deskgate(home: &Home, config: Value) -> Self {
        let mut command: Command = home.command(&[BINARY, "serve", "--http", "0", "--config", &home.config(config)]);
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let origin =
            said.split_once("listening on ").and_then(|(_, url)| url.split_once("/mcp")).expect(&said).0.to_owned();
        Self { child, origin }
    }

    /// Greets it as a client of the older era, and returns the session's id.
    pub fn open_session(&self, bearer: &str) -> String {
        let head = self.request("POST /mcp", &[("Authorization", bearer)], &hello()).1;
        head.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap().to_owned()
    }

    /// The status, the headers in lower case, and the last JSON in the body.
    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &impl ToString) -> (u16, String, Value) {
        let (address, body) = (self.origin.trim_start_matches("http://"), body.to_string());
        let usual = [
            ("Host", address),
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
        ];
        let all = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name)).chain(headers);
        let head: String = all.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (mut stream, mut answer) = (std::net::TcpStream::connect(address).unwrap(), String::new());
        stream
            .write_all(format!("{line} HTTP/1.0\r\n{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        let json = body.lines().rev().find_map(|line| {
            serde_json::from_str(line.strip_prefix("data: ").unwrap_or(line))
                .ok()
                .filter(|it: &Value| it.is_object() || it.is_array())
        });
        (head[9..12].parse().unwrap(), head.to_lowercase(), json.unwrap_or_default())
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn hello() -> Value {
    let params =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "twin", "version": "1"}});
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
}
