//! `deskgate serve`, or any other MCP server, over raw JSON-RPC.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Answer, Home, Probe};

pub struct Gate<'a> {
    pub home: &'a Home,
    pub child: Child,
    pub input: Option<ChildStdin>,
    pub greeting: Value,
    /// What came while another answer was waited for.
    pub heard: Vec<Value>,
    /// What each request says about itself.
    pub(super) meta: Vec<(String, Value)>,
    lines: Receiver<String>,
    last: u64,
    width: Option<i64>,
}

impl<'a> Gate<'a> {
    pub fn new(home: &'a Home, mut child: Child) -> Self {
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Gate {
            home,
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

    /// The handshake of the older era.
    pub fn greeted(mut self) -> Self {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "suite", "version": "1"}});
        self.greeting = self.rpc("initialize", hello);
        self.send(json!({"method": "notifications/initialized"}));
        self
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // That the server has ended shows in its answer.
        let _ = self.input.as_ref().unwrap().write_all(format!("{message}\n").as_bytes());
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
        self.hear_while_alive(wanted).expect("the server has ended")
    }

    fn hear_while_alive(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        loop {
            if let Some(at) = self.heard.iter().position(&wanted) {
                return Some(self.heard.remove(at));
            }
            match self.lines.recv_timeout(Duration::from_secs(90)) {
                Ok(line) => self.heard.push(serde_json::from_str(&line).expect("standard output holds only JSON-RPC")),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => panic!("the server did not answer"),
            }
        }
    }

    /// A call to a server that may be killed before it answers.
    pub fn attempt(&mut self, tool: &str, arguments: &Value) -> Option<Answer> {
        let id = self.begin("tools/call", json!({"name": tool, "arguments": arguments}));
        self.hear_while_alive(|message| message["id"] == id).map(|mut message| message["result"].take().into())
    }

    pub fn tools(&mut self) -> Vec<String> {
        let listed = self.rpc("tools/list", json!({}));
        listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn finish(&mut self, id: u64) -> Answer {
        self.receive(id).into()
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

    pub fn batch(&mut self, actions: Value) -> Answer {
        self.call("computer_batch", json!({"actions": actions}))
    }

    /// Sets fields by their labels.
    pub fn fill(&mut self, values: &[(&str, &str)]) -> Answer {
        let fields: Vec<_> = values.iter().map(|(label, value)| json!({"label": label, "value": value})).collect();
        self.call("fill_form", json!({"fields": fields}))
    }

    /// Where the screenshot shows a part of a probe.
    pub fn spot(&mut self, probe: &Probe, part: &str) -> [i64; 2] {
        if !probe.desk.has_pictures() {
            return probe.at(part);
        }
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

    /// Checks that an action parks as this kind with these words on its card, and approves it.
    #[track_caller]
    pub fn confirmed(&mut self, kind: &str, shown: &[&str], action: impl FnOnce(&mut Self) -> Answer) {
        let parked = action(self).is("pending");
        let card = self.card(&parked, kind).to_string();
        assert!(shown.iter().all(|words| card.contains(words)), "not all of {shown:?} in {card}");
        self.approved(parked).ok();
    }

    #[track_caller]
    fn card(&self, parked: &Answer, kind: &str) -> Value {
        let card = self.home.queue().into_iter().find(|card| card["id"] == parked["id"]).unwrap();
        assert!(card["kinds"].as_array().unwrap().contains(&kind.into()), "not {kind}: {card}");
        assert!(kind == "unknown" || !card["kinds"].as_array().unwrap().contains(&"unknown".into()), "{card}");
        card
    }

    /// Checks that an action parks as this kind, takes it back, and returns its card.
    #[track_caller]
    pub fn parks(&mut self, kind: &str, action: impl FnOnce(&mut Self) -> Answer) -> Value {
        let parked = action(self).is("pending");
        let card = self.card(&parked, kind);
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
