//! SIGKILL at random moments of typing, parking, answering and acting, with two servers on one home.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::times;
use crate::support::{Answer, Desk, Gate, eventually, signal, unlimited};

/// A client that starts its server again whenever that has died, and repeats its call.
struct Agent<'a> {
    desk: &'a Desk,
    gate: Gate<'a>,
    config: &'a str,
    keymap: &'a [u32],
    /// What it was doing each time that it lost its server.
    deaths: Vec<&'static str>,
}

impl Agent<'_> {
    fn insist(&mut self, doing: &'static str, tool: &str, arguments: Value) -> Answer {
        self.gate.attempt(tool, &arguments).unwrap_or_else(|| {
            self.revive(doing);
            self.gate.call(tool, arguments)
        })
    }

    fn revive(&mut self, doing: &'static str) {
        self.deaths.push(doing);
        self.gate = self.desk.home.serve(&["--config", self.config]);
        eventually("the next start has repaired the keyboard", || {
            !self.desk.is_anything_held() && self.desk.keymap() == self.keymap
        });
    }
}

#[test]
fn no_kill_repeats_an_action_runs_one_unapproved_or_loses_an_answer() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"fields": ["Title"], "buttons": ["Delete"]}));
    let (config, keymap) = (desk.home.config(json!({"limits": unlimited()})), desk.keymap());
    let start = || desk.home.serve(&["--config", &config]);
    let (mut agent, mut twin) =
        (Agent { desk: &desk, gate: start(), config: &config, keymap: &keymap, deaths: Vec::new() }, start());
    let (mut dice, mut spans, mut ran, mut in_doubt) =
        (fastrand::Rng::with_seed(4), [Duration::ZERO; 4], Vec::new(), 0);
    let kills = times(12, 200);

    // The first round has no kill, and shows how long each phase takes.
    for round in 0..=kills {
        let (label, approves, phase) = (format!("Delete item {round}"), round == 0 || dice.u8(..4) > 0, round % 4);
        app.order(json!({"relabel": ["Delete", label], "write": ["Title", ""], "focus": "Title"}));
        let (victim, delay, mut killer) = (agent.gate.child.id(), spans[phase].mul_f64(dice.f64()), None);
        let mut began = Instant::now();
        let mut begin = |next: usize| {
            if let Some(last) = next.checked_sub(1).filter(|_| killer.is_none()) {
                spans[last] = began.elapsed();
            }
            began = Instant::now();
            if next == phase && round > 0 {
                killer = Some(std::thread::spawn(move || {
                    std::thread::sleep(delay);
                    signal(victim, Signal::KILL);
                }));
            }
        };

        begin(0);
        agent.insist("typing", "computer", json!({"action": "focus", "app": "notes"})).ok();
        agent.insist("typing", "computer", json!({"action": "hold_key", "text": "shift", "duration": 0.05})).ok();
        agent.insist("typing", "computer", json!({"action": "type", "text": format!("日本語{round}")})).ok();
        begin(1);
        let parked = agent.insist("parking", "computer", json!({"action": "left_click", "label": label})).is("pending");
        begin(2);
        assert!(desk.home.person(&[if approves { "approve" } else { "deny" }, parked.id()], "y").0);
        begin(3);
        let wait = json!({"id": parked.id()});
        let rival = twin.begin("tools/call", json!({"name": "approval_wait", "arguments": wait}));
        let mut answer = agent.insist(if phase == 3 { "acting" } else { "answering" }, "approval_wait", wait.clone());
        begin(4);
        twin.finish(rival);
        if let Some(killer) = killer {
            killer.join().unwrap();
            if agent.gate.child.id() == victim {
                agent.revive("idle");
            }
        }
        if answer["status"] == "not_found" {
            // The twin has taken the request over.
            answer = twin.call("approval_wait", wait);
        }

        let presses = app.clicks("Delete") as usize - ran.len();
        match (approves, answer["status"].as_str().unwrap(), presses) {
            (true, "ok", 1) | (false, "denied_by_person", 0) => {}
            (true, "interrupted", 0 | 1) => in_doubt += 1,
            _ => panic!("round {round}: approved {approves}, pressed {presses} times, {}", answer.head),
        }
        ran.extend((presses == 1).then(|| parked.id().to_owned()));
        assert_eq!(desk.home.queue(), Vec::<Value>::new());
    }

    let (record, database) = (desk.home.record(&[]), desk.home.path(".deskgate/deskgate.db"));
    let verdict =
        rusqlite::Connection::open(database).unwrap().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(verdict, Ok("ok".to_owned()));
    for id in &ran {
        let is_its_call =
            |entry: &Value| entry["request"] == **id && entry["tool"] == "approval_wait" && entry["verdict"] == "ask";
        assert!(record.iter().any(is_its_call), "{id} ran without a record");
    }
    assert_eq!(agent.deaths.len(), kills);
    let mut when = BTreeMap::new();
    agent.deaths.iter().for_each(|doing| *when.entry(doing).or_insert(0) += 1);
    println!("{kills} kills {when:?}: {} actions ran once, and {in_doubt} were reported as in doubt", ran.len());
}

#[test]
fn a_running_server_lets_go_of_what_a_killed_one_held() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"fields": ["Title"]}));
    let (mut doomed, mut other) = (desk.gate(json!({})), desk.gate(json!({})));
    other.write("a").ok();
    doomed.begin_action(json!({"action": "hold_key", "text": "shift", "duration": 25}));
    eventually("the key is down", || desk.is_anything_held());
    doomed.child.kill().unwrap();
    other.write("b").ok();
    assert_eq!(app.text("Title"), "ab");
}
