//! `deskgate serve` over raw JSON-RPC, and the person's commands on the same home.

use std::cell::Cell;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};

use super::{BINARY, Probe};

/// A user's home folder and environment.
pub struct Home {
    folder: tempfile::TempDir,
    pub env: Vec<(String, String)>,
    /// Where commands are started.
    pub cwd: PathBuf,
    configs: Cell<u32>,
}

impl Home {
    pub fn new() -> Self {
        let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("dg").permissions(owner_only).tempdir().unwrap();
        let root = folder.path().display().to_string();
        let env = [
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("HOME", &root),
            ("XDG_RUNTIME_DIR", &root),
            ("DESKGATE_HOME", &format!("{root}/.deskgate")),
            ("LANG", "C.UTF-8"),
            ("GSETTINGS_BACKEND", "memory"),
            ("GSK_RENDERER", "cairo"),
            ("GVFS_DISABLE_FUSE", "1"),
            ("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1"),
        ];
        Self {
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            cwd: root.as_str().into(),
            folder,
            configs: Cell::new(0),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A file in it, with these contents.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// A server whose one root is the folder `work`.
    pub fn rooted(&self, mut config: Value) -> Gate<'_> {
        std::fs::create_dir_all(self.path("work")).unwrap();
        config["files"]["roots"] = json!(["~/work"]);
        self.gate(config)
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).env_clear().envs(self.env.clone()).current_dir(&self.cwd);
        command
    }

    /// Writes a new config file. Unless `config` says otherwise, `notes` is allowed and a parked call answers at once.
    pub fn config(&self, config: Value) -> String {
        let mut whole = json!({"apps": {"allow": ["notes"]}, "approval": {"wait": "0s"}});
        if std::env::var_os("PORTABLE").is_some() {
            whole["desktop"] = json!({"backend": "portable"});
        }
        whole.as_object_mut().unwrap().extend(config.as_object().unwrap().clone());
        if whole["approval"]["alert"].is_null() {
            whole["approval"]["alert"] = "none".into();
        }
        let path = self.path(&format!(".config-{}.json", self.configs.replace(self.configs.get() + 1)));
        std::fs::write(&path, whole.to_string()).unwrap();
        path.display().to_string()
    }

    pub fn gate(&self, config: Value) -> Gate<'_> {
        self.serve(&["--config", &self.config(config)])
    }

    pub fn serve(&self, words: &[&str]) -> Gate<'_> {
        self.serve_by(&[BINARY], words)
    }

    /// `program` is the words that come before `serve`.
    pub fn serve_by(&self, program: &[&str], words: &[&str]) -> Gate<'_> {
        let mut gate = self.start(program, words);
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "suite", "version": "1"}});
        gate.greeting = gate.rpc("initialize", hello);
        gate.send(json!({"method": "notifications/initialized"}));
        gate
    }

    /// A client of either era that can answer questions.
    pub fn gate_in(&self, modern: bool, config: Value) -> Gate<'_> {
        let mut gate = self.serve_raw(&["--config", &self.config(config)]);
        let (client, can) = (json!({"name": "suite", "version": "1"}), json!({"elicitation": {}, "sampling": {}}));
        if modern {
            let said = [
                ("protocolVersion", json!("2026-07-28")),
                ("clientInfo", client),
                ("clientCapabilities", can),
                ("logLevel", json!("info")),
            ];
            gate.meta =
                said.into_iter().map(|(key, value)| (format!("io.modelcontextprotocol/{key}"), value)).collect();
        } else {
            gate.rpc("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": can, "clientInfo": client}));
            gate.send(json!({"method": "notifications/initialized"}));
        }
        gate
    }

    /// A server that has not been greeted.
    pub fn serve_raw(&self, words: &[&str]) -> Gate<'_> {
        self.start(&[BINARY], words)
    }

    fn start(&self, program: &[&str], words: &[&str]) -> Gate<'_> {
        let mut child = self
            .command(program)
            .arg("serve")
            .args(words)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Gate {
            home: self,
            input: child.stdin.take(),
            child,
            lines,
            heard: Vec::new(),
            meta: Vec::new(),
            last: 0,
            width: None,
            greeting: Value::Null,
        }
    }

    /// A command without a terminal.
    pub fn cli(&self, words: &[&str]) -> Output {
        self.command(&[BINARY]).args(words).stdin(Stdio::null()).output().unwrap()
    }

    /// Whether it succeeded, and all that it printed.
    pub fn said(&self, words: &[&str]) -> (bool, String) {
        let output = self.cli(words);
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    pub fn succeeds(&self, words: &[&str]) -> String {
        let (worked, said) = self.said(words);
        assert!(worked, "{said}");
        said
    }

    #[track_caller]
    pub fn fails(&self, words: &[&str], expected: &str) -> String {
        let (worked, said) = self.said(words);
        assert!(!worked && said.contains(expected), "no {expected:?} in {said}");
        said
    }

    /// Whether any file of deskgate's own holds this text.
    pub fn has_stored(&self, text: &str) -> bool {
        self.command(&["grep", "-rqF", "--exclude=.env", "-e", text, ".deskgate"]).status().unwrap().success()
    }

    /// A command on a terminal, where `answer` is typed. Returns whether it succeeded, and what it showed.
    pub fn person(&self, words: &[&str], answer: &str) -> (bool, String) {
        let mut command = self.command(&["script", "-qec", &format!("{BINARY} {}", words.join(" ")), "/dev/null"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut keyboard = child.stdin.take().unwrap();
        writeln!(keyboard, "{answer}").unwrap();
        let output = child.wait_with_output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    }

    #[track_caller]
    pub fn approve(&self, parked: &Answer) {
        let (approved, shown) = self.person(&["approve", parked.id()], "y");
        assert!(approved, "{shown}");
    }

    pub fn queue(&self) -> Vec<Value> {
        serde_json::from_slice(&self.cli(&["queue", "--json"]).stdout).unwrap()
    }

    pub fn record(&self, words: &[&str]) -> Vec<Value> {
        let output = self.cli(&[&["log", "--json"], words].concat()).stdout;
        output.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    }
}

pub struct Gate<'a> {
    pub home: &'a Home,
    pub child: Child,
    pub input: Option<ChildStdin>,
    pub greeting: Value,
    /// What came while another answer was waited for.
    pub heard: Vec<Value>,
    /// What each request says about itself.
    meta: Vec<(String, Value)>,
    lines: Receiver<String>,
    last: u64,
    width: Option<i64>,
}

/// A tool's result. Indexing it reads the JSON object in its first block.
#[derive(Debug)]
pub struct Answer {
    pub head: Value,
    pub raw: Value,
}

impl Gate<'_> {
    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Sends a request without waiting for its answer, and returns its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.meta.iter().for_each(|(key, value)| params["_meta"][key] = value.clone());
        self.last += 1;
        self.send(json!({"id": self.last, "method": method, "params": params}));
        self.last
    }

    pub fn begin_action(&mut self, arguments: Value) -> u64 {
        self.begin("tools/call", json!({"name": "computer", "arguments": arguments}))
    }

    pub fn receive(&mut self, id: u64) -> Value {
        let mut message = self.hear(|message| message["id"] == id && message["method"].is_null());
        assert!(message["error"].is_null(), "{message}");
        message["result"].take()
    }

    /// Takes the first message that is `wanted`, whenever it came or comes.
    pub fn hear(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.heard.iter().position(&wanted) {
                return self.heard.remove(at);
            }
            let line = self.lines.recv_timeout(Duration::from_secs(90)).expect("the server did not answer");
            self.heard.push(serde_json::from_str(&line).expect("standard output holds only JSON-RPC"));
        }
    }

    pub fn tools(&mut self) -> Vec<String> {
        let listed = self.rpc("tools/list", json!({}));
        listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn finish(&mut self, id: u64) -> Answer {
        let raw = self.receive(id);
        Answer {
            head: serde_json::from_str(raw["content"][0]["text"].as_str().unwrap_or_default()).unwrap_or_default(),
            raw,
        }
    }

    pub fn rpc(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.receive(id)
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let id = self.begin("tools/call", json!({"name": tool, "arguments": arguments}));
        self.finish(id)
    }

    /// Makes a call, and answers its one question in the way of this client's era. Returns the question too.
    pub fn answering(&mut self, mut call: Value, answer: Value) -> (Value, Answer) {
        let id = self.begin("tools/call", call.clone());
        if self.meta.is_empty() {
            let question = self.hear(|message| message["method"].is_string() && !message["id"].is_null());
            self.send(json!({"id": question["id"], "result": answer}));
            return (question, self.finish(id));
        }
        let asked = self.receive(id);
        let (key, question) = asked["inputRequests"].as_object().expect("a question").iter().next().unwrap();
        (call["inputResponses"], call["requestState"]) = (json!({key: answer}), asked["requestState"].clone());
        let id = self.begin("tools/call", call);
        (question.clone(), self.finish(id))
    }

    pub fn act(&mut self, action: &str, mut arguments: Value) -> Answer {
        arguments["action"] = action.into();
        self.call("computer", arguments)
    }

    pub fn key(&mut self, chord: &str) -> Answer {
        self.act("key", json!({"text": chord}))
    }

    pub fn write(&mut self, text: &str) -> Answer {
        self.act("type", json!({"text": text}))
    }

    /// Clicks by label.
    pub fn press(&mut self, label: &str) -> Answer {
        self.act("left_click", json!({"label": label}))
    }

    /// Where the screenshot shows a part of a probe.
    pub fn spot(&mut self, probe: &Probe, part: &str) -> [i64; 2] {
        let width =
            self.width.unwrap_or_else(|| self.call("screenshot", json!({})).is("ok")["width"].as_i64().unwrap());
        self.width = Some(width);
        probe.at(part).map(|at| at * width / probe.desk.size.0)
    }

    /// Clicks by coordinate.
    pub fn click(&mut self, probe: &Probe, part: &str) -> Answer {
        let spot = self.spot(probe, part);
        self.act("left_click", json!({"coordinate": spot}))
    }

    /// The coordinate that `read_ui` gives for the control with this label.
    #[track_caller]
    pub fn find(&mut self, label: &str) -> [i64; 2] {
        let outline = self.call("read_ui", json!({"find": label})).is("ok").text();
        let line = outline.lines().find(|line| line.contains(&format!("\"{label}\"")) && line.contains('@'));
        let spot = line.unwrap_or_else(|| panic!("no {label} in {outline}")).rsplit_once('@').unwrap().1;
        serde_json::from_str(&format!("[{spot}]")).unwrap()
    }

    /// Clicks by coordinate, as an agent that has only looked at a picture would.
    #[track_caller]
    pub fn click_on(&mut self, label: &str) -> Answer {
        let spot = self.find(label);
        self.act("left_click", json!({"coordinate": spot}))
    }

    #[track_caller]
    pub fn await_text(&mut self, text: &str) {
        self.call("wait_for", json!({"text": text, "settled": true, "timeout": 25})).is("ok");
    }

    #[track_caller]
    pub fn settle(&mut self) {
        self.call("wait_for", json!({"settled": true, "timeout": 25})).is("ok");
    }

    pub fn wait(&mut self, parked: &Answer) -> Answer {
        self.call("approval_wait", json!({"id": parked.id()}))
    }

    #[track_caller]
    pub fn approved(&mut self, parked: Answer) -> Answer {
        self.home.approve(&parked);
        self.wait(&parked)
    }

    /// Checks that an action parks as this kind, takes it back, and returns its card.
    #[track_caller]
    pub fn parks(&mut self, kind: &str, action: impl FnOnce(&mut Self) -> Answer) -> Value {
        let parked = action(self).is("pending");
        let card = self.home.queue().into_iter().find(|card| card["id"] == parked["id"]).unwrap();
        assert!(card["kinds"].as_array().unwrap().contains(&kind.into()), "not {kind}: {card}");
        assert!(kind == "unknown" || !card["kinds"].as_array().unwrap().contains(&"unknown".into()), "{card}");
        self.call("approval_wait", json!({"id": parked.id(), "withdraw": true})).is("withdrawn");
        card
    }
}

impl Drop for Gate<'_> {
    fn drop(&mut self) {
        self.input = None;
        let _ = self.child.wait();
    }
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: &str) -> Self {
        assert_eq!(self.head["status"], status, "{}", self.raw["content"][0]);
        assert_eq!(self.raw["isError"] == true, status != "ok");
        assert!(status == "ok" || self.head["message"].is_string());
        self
    }

    #[track_caller]
    pub fn ok(self) {
        self.is("ok");
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.head["message"].as_str().unwrap_or_default().contains(words), "no {words:?} in {}", self.head);
        self
    }

    #[track_caller]
    pub fn id(&self) -> &str {
        self.head["id"].as_str().unwrap_or_else(|| panic!("not parked: {}", self.head))
    }

    /// The text block that follows the first.
    pub fn text(&self) -> String {
        self.raw["content"][1]["text"].as_str().unwrap().to_owned()
    }

    pub fn picture(&self) -> image::RgbImage {
        let bytes = base64::engine::general_purpose::STANDARD.decode(self.raw["content"][1]["data"].as_str().unwrap());
        image::load_from_memory(&bytes.unwrap()).unwrap().into_rgb8()
    }
}

impl std::ops::Index<&str> for Answer {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.head[key]
    }
}
