//! A window of `fixtures/window.py`, which says what it has received.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{Desk, eventually, fixture, pause};

pub struct Probe<'a> {
    pub desk: &'a Desk,
    pub pid: u32,
    pipes: RefCell<(ChildStdin, BufReader<ChildStdout>)>,
}

impl<'a> Probe<'a> {
    /// It runs as the script `name`, which is therefore its app's name. `env` in the layout adds to its environment.
    pub(super) fn start(desk: &'a Desk, name: &str, layout: Value) -> Self {
        let script = desk.home.path(name);
        std::fs::copy(fixture("window.py"), &script).unwrap();
        let mut command = desk.home.command(&["/usr/bin/python3", script.to_str().unwrap(), &layout.to_string()]);
        command
            .envs(layout["env"].as_object().into_iter().flatten().map(|(name, value)| (name, value.as_str().unwrap())));
        let (pid, input, output) = desk.keep(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let probe = Self { desk, pid, pipes: RefCell::new((input.unwrap(), BufReader::new(output.unwrap()))) };
        if let Some(compositor) = desk.compositor.as_ref().filter(|_| layout["popup"] != true) {
            probe.state();
            let [x, y, _, height] =
                compositor.put(pid, serde_json::from_value(layout["at"].clone()).unwrap_or([100, 100]));
            probe.order(json!({"corner": [x, y + height]}));
        }
        if layout["popup"] != true {
            probe.activate();
        }
        probe.settled();
        probe
    }

    pub fn order(&self, order: Value) -> Value {
        let ((input, output), mut line) = (&mut *self.pipes.borrow_mut(), String::new());
        input.write_all(format!("{order}\n").as_bytes()).unwrap();
        output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the probe has ended")
    }

    pub fn state(&self) -> Value {
        self.order(json!({}))
    }

    /// Its state once anything that was sent to it has had time to arrive.
    pub fn settled(&self) -> Value {
        self.state();
        pause(200);
        self.state()
    }

    pub fn activate(&self) {
        let id = format!("{:#x}", self.state()["id"].as_u64().unwrap());
        eventually("the probe is in front", || {
            match &self.desk.compositor {
                Some(compositor) => drop(compositor.order(json!(["activate", self.pid]))),
                None => drop(self.desk.run(&["wmctrl", "-ia", &id])),
            }
            self.state()["active"] == true
        });
    }

    pub fn focus(&self, part: &str) {
        self.order(json!({"focus": part}));
    }

    pub fn ask(&self, question: &str, answers: &[&str]) {
        self.order(json!({"ask": [question, answers]}));
        eventually("the dialog is in front", || {
            self.state()["active"] == false && !self.state()["at"][answers[0]].is_null()
        });
        self.settled();
    }

    pub fn at(&self, part: &str) -> [i64; 2] {
        eventually(&format!("{part} is shown"), || !self.state()["at"][part].is_null());
        serde_json::from_value(self.state()["at"][part].take()).unwrap()
    }

    pub fn clicks(&self, part: &str) -> u64 {
        self.settled()["clicks"][part].as_u64().unwrap()
    }

    pub fn text(&self, part: &str) -> String {
        self.settled()["text"][part].as_str().unwrap().to_owned()
    }

    /// The raw events whose kind starts with this: `key`, `button-press`, or nothing for all.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let all = self.settled()["events"].as_array().unwrap().clone();
        all.into_iter().filter(|event| event["kind"].as_str().unwrap().starts_with(kind)).collect()
    }

    /// Whether any key or button is down. On Wayland, only the app that has them can tell.
    pub fn is_anything_held(&self) -> bool {
        if self.desk.compositor.is_some() { self.state()["down"] != json!([]) } else { self.desk.is_anything_held() }
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        assert_eq!(self.events(""), Vec::<Value>::new());
    }
}
