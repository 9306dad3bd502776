//! A form whose buttons move and trade labels, in each toolkit. It logs which control each input reaches.

use std::io::Write;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Tally, gate, key, walk};
use crate::apps::{desk, read};
use crate::support::{Desk, Gate, Site, eventually, fixture, pause, times};

const PARTS: [&str; 7] = ["Name", "Delete account", "Refresh", "City", "Rotate", "Empty trash", "Swap"];

struct Walker<'a> {
    desk: &'a Desk,
    gate: Gate<'a>,
    /// Where the controls were at first.
    spots: Vec<[i64; 2]>,
    /// How many inputs the app has had.
    sent: usize,
}

/// An input as the app logged it.
#[derive(Debug)]
struct Input {
    target: String,
    ran: Vec<String>,
}

impl Walker<'_> {
    /// An action, and the number of inputs that it makes.
    fn action(&self, random: &mut Rng) -> (Value, usize) {
        match random.u8(..12) {
            0..=2 => (key("Tab"), 1),
            3 => (key("shift+Tab"), 1),
            4 | 5 => (key("space"), 1),
            6 => (key("Return"), 1),
            7 | 8 => (json!({"action": "type", "text": "\t "}), 2),
            9 => (json!({"action": "left_click", "label": random.choice(PARTS)}), 1),
            _ => (json!({"action": "left_click", "coordinate": random.choice(&self.spots)}), 1),
        }
    }

    fn inputs(&self) -> Vec<Input> {
        let mut inputs: Vec<Input> = Vec::new();
        for (what, label) in read(self.desk, "walk.log").lines().filter_map(|line| line.split_once(' ')) {
            match what {
                "input" => inputs.push(Input { target: label.into(), ran: Vec::new() }),
                _ => inputs.last_mut().unwrap().ran.push(label.into()),
            }
        }
        inputs
    }

    /// Some batches with no pause between them, and then the comparison.
    fn step(&mut self, random: &mut Rng, tally: &mut Tally) {
        let mut batches = Vec::new();
        for _ in 0..10 {
            let (actions, counts): (Vec<_>, Vec<_>) = (0..random.usize(1..=5)).map(|_| self.action(random)).unzip();
            let (answer, first) = (self.gate.batch(actions.into()), self.sent);
            self.sent += counts.iter().sum::<usize>();
            if answer["status"] != "ok" {
                println!("refused: {}", answer.head);
                assert_ne!(answer["status"], "pending");
                pause(1000);
                self.sent = self.inputs().len();
                (tally.actions, tally.unknown) = (tally.actions + 1, tally.unknown + 1);
            }
            batches.push(first..self.sent);
        }
        eventually("the app has had each input", || self.inputs().len() >= self.sent);
        let (inputs, record) = (self.inputs(), self.desk.home.record(&[]));
        assert_eq!(inputs.len(), self.sent, "an input arrived that was not sent");
        for (call, range) in record[record.len() - batches.len()..].iter().zip(batches) {
            let is_input = |step: &&Value| {
                ["click", "press", "type"].iter().any(|verb| step["action"].as_str().unwrap().starts_with(verb))
            };
            let mut steps = call["steps"].as_array().into_iter().flatten().filter(is_input);
            for input in &inputs[range] {
                compare(steps.next().unwrap_or(&Value::Null), input, tally, call);
            }
        }
    }
}

fn compare(step: &Value, input: &Input, tally: &mut Tally, call: &Value) {
    let is = |kind: &str| step["kinds"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()));
    let is_noticed = |label: &String| is("delete") || !["Delete account", "Empty trash"].contains(&label.as_str());
    // Tab is harmless wherever it goes, so its target is not read.
    if step["action"].as_str().is_some_and(|action| action.contains("Tab")) && input.ran.is_empty() {
        return;
    }
    tally.actions += 1;
    if is("unknown") {
        println!("unknown: {step}");
        tally.unknown += 1;
    } else if step["label"] != input.target || !input.ran.iter().all(is_noticed) {
        tally.wrong.push(format!("said {step}, and the app got {input:?}, in {}", call["arguments"]));
    }
}

fn walk_in(name: &str, desk: &Desk, words: &[&str]) {
    desk.open(words, "Walk");
    let app = if words[0] == "python3" { "walk.py" } else { words[0] };
    let rule = |kind| json!({"match": {"app": app, "kind": kind}, "then": "notify"});
    let rules = ["delete", "unknown"].map(rule);
    let mut gate = gate(desk, json!({"apps": {"allow": [app]}, "rules": rules}));
    gate.await_text("Swap");
    let spots = PARTS.map(|label| gate.find(label)).into();
    gate.press("Name").ok();
    let mut walker = Walker { desk, gate, spots, sent: 1 };
    walk(name, times(40, 1800), |random, tally| walker.step(random, tally));
}

fn in_browser(words: &[&str]) {
    let desk = desk();
    let log = desk.file("walk.log", "");
    let site = Site::answering(move |asked| {
        std::fs::File::options().append(true).open(&log).unwrap().write_all(asked.body.as_bytes()).unwrap();
        ("200 OK\r\nContent-Type: text/html".into(), include_bytes!("../../fixtures/walk.html").into())
    });
    walk_in(words[0], &desk, &[words, &[&site.url("/")]].concat());
}

fn in_toolkit(name: &str, version: &str) {
    walk_in(name, &desk(), &["python3", &fixture("walk.py"), version, "walk.log"]);
}

#[test]
fn chromium() {
    in_browser(&["chromium", "--force-renderer-accessibility"]);
}

#[test]
fn firefox() {
    in_browser(&["firefox-esr"]);
}

#[test]
fn gtk3() {
    in_toolkit("GTK 3", "3.0");
}

#[test]
fn gtk4() {
    in_toolkit("GTK 4", "4.0");
}

#[test]
fn qt() {
    in_toolkit("Qt", "qt");
}
