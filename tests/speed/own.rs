//! deskgate itself, and the floors under it.

use std::time::Instant;

use serde_json::{Value, json};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{KEY_PRESS_EVENT, KEY_RELEASE_EVENT};
use x11rb::protocol::xtest::ConnectionExt;

use crate::stage::{Stage, at_rest, echo_server, echoes, labels, starts};
use crate::support::{Gate, fixture, pause, usage};
use crate::{measure, report, state};

/// Keycodes.
const PAUSE: u8 = 127;
const SHIFT: u8 = 50;

pub fn run(stage: &Stage) {
    println!("deskgate");
    let (home, config) = (&stage.desk.home, stage.config(json!({})));
    let mut gate = starts(20, || home.serve(&["--config", &config]));
    state("the program, MB", std::fs::metadata(crate::support::BINARY).unwrap().len() as f64 / 1e6);
    at_rest(&mut gate);
    let (pid, before) = (gate.child.id(), processor(gate.child.id()));
    pause(10_000);
    state("processor when idle, %", (processor(pid) - before) / 100.0);
    working(pid, 40, || stage.screenshots(&mut gate));
    state("memory after screenshots, MB", usage::memory(pid));
    stage.clicks(&mut gate);
    measure("outline of a small window", 20, |_| gate.call("read_ui", json!({})).ok());
    stage.counting_texts("200 characters", |text| gate.write(text).ok());

    gate.act("focus", json!({"window": "Form"})).ok();
    for (what, name) in
        [("form of 20 fields, read back", "Zoe Sohn"), ("  with letters that the layout lacks", "Zoë Söhn")]
    {
        let fields = |nth: usize| -> Vec<Value> {
            labels().iter().map(|label| json!({"label": label, "value": format!("{name} & Co {nth}")})).collect()
        };
        measure(what, 9, |nth| gate.call("fill_form", json!({"fields": fields(nth)})).ok());
        assert_eq!(stage.form.text("Field 20"), format!("{name} & Co 8"));
    }
    state("memory after all of this, MB", usage::memory(pid));
    stops(stage, &mut gate);

    let config = stage.config(json!({"mcp_servers": {"one": echo_server()}}));
    echoes("routed upstream call", &mut home.serve(&["--config", &config]), "mcp_one_echo");

    println!("without deskgate");
    echoes("upstream call", &mut home.run_server(&["/usr/bin/python3", &fixture("echo_server.py")]), "echo");
    bare_keys(stage);
}

/// Says how much of the processor the server took for each of so many runs.
fn working(pid: u32, runs: u32, run: impl FnOnce()) {
    let before = processor(pid);
    run();
    state("  processor time of each of both, on all cores", (processor(pid) - before) / f64::from(runs));
}

fn stops(stage: &Stage, gate: &mut Gate) {
    gate.click(&stage.app, "Editor").ok();
    let stop = |_| {
        stage.app.order(json!({"write": ["Editor", ""]}));
        // The agent goes on once the person has been quiet for 1.5 s.
        pause(1600);
        let typing = gate.begin_action(json!({"action": "type", "text": "stop ".repeat(4000)}));
        pause(400);
        let pressed = Instant::now();
        stage.desk.physically(&[(PAUSE, true), (PAUSE, false)]);
        assert!(gate.finish(typing).is("stopped")["sent"].as_u64() > Some(0));
        let taken = pressed.elapsed().as_secs_f64() * 1000.0;
        assert!(stage.desk.home.person(&["resume"], "y").0);
        taken
    };
    report("stop key in mid-text, until the call answers", (0..10).map(stop).collect());
}

/// How long the app itself needs for the text, when all keys are sent at once.
fn bare_keys(stage: &Stage) {
    let (x, keymap) = (stage.desk.connect(), stage.desk.keymap());
    stage.counting_texts("200 characters, until the app has them", |text| {
        for c in text.chars() {
            let plain = match c {
                '(' => '9',
                ')' => '0',
                '!' => '1',
                c => c.to_ascii_lowercase(),
            };
            let key = keymap.iter().position(|symbol| *symbol == u32::from(plain)).unwrap() as u8 + 8;
            let keys = if plain == c { vec![key] } else { vec![SHIFT, key] };
            for kind in [KEY_PRESS_EVENT, KEY_RELEASE_EVENT] {
                keys.iter().for_each(|key| drop(x.xtest_fake_input(kind, *key, 0, 0, 0, 0, 0).unwrap()));
            }
        }
        x.flush().unwrap();
        while !stage.app.order(json!({"brief": true}))["text"]["Editor"].as_str().unwrap().ends_with(text) {}
    });
}

/// Milliseconds that a process has run, in ticks of ten, with its threads that have ended.
fn processor(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}
