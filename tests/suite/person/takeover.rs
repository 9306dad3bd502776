//! The person's own input, played on the X server's real keyboard device.

use serde_json::json;

use crate::notes;
use crate::support::{Desk, eventually, unlimited};

/// Keycodes of a PC keyboard.
const SHIFT: u8 = 50;
const STOP_KEY: [u8; 4] = [37, 64, SHIFT, 9];

fn tap(desk: &Desk, keys: &[u8]) {
    let down = keys.iter().map(|key| (*key, true));
    desk.physically(&down.chain(keys.iter().rev().map(|key| (*key, false))).collect::<Vec<_>>());
}

#[test]
fn input_gives_way_to_the_person_and_an_approval_survives_that() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"limits": unlimited()}));
    let spot = gate.spot(&app, "Refresh");
    let parked = gate.click(&app, "_Delete").is("pending");
    desk.home.approve(&parked);

    for call in [
        json!({"name": "approval_wait", "arguments": {"id": parked.id()}}),
        json!({"name": "computer", "arguments": {"action": "left_click", "coordinate": spot}}),
    ] {
        tap(&desk, &[SHIFT]);
        gate.call("screenshot", json!({})).ok();
        let id = gate.begin("tools/call", call);
        eventually("the call ends", || {
            tap(&desk, &[SHIFT]);
            gate.call("windows", json!({})).ok();
            gate.heard.iter().any(|message| message["id"] == id)
        });
        gate.finish(id).is("human_active");
    }
    assert!(app.events("button").is_empty());
    // The person has only just stopped, so this waits for the quiet and then runs.
    gate.wait(&parked).ok();
    assert_eq!(app.clicks("_Delete"), 1);
}

#[test]
fn the_stop_key_ends_a_text_and_a_held_key_until_a_person_resumes() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"limits": {"keystrokes": {"per_minute": 6000, "burst": 300}}}));
    let typing = gate.begin_action(json!({"action": "type", "text": "a".repeat(10_000)}));
    eventually("it types", || !app.text("Title").is_empty());
    tap(&desk, &STOP_KEY);
    let sent = gate.finish(typing).is("stopped")["sent"].as_u64().unwrap();
    assert!(sent < 10_000);
    assert_eq!(app.text("Title").len() as u64, sent, "{:?}", app.events("key"));
    desk.gate(json!({})).call("screenshot", json!({})).is("stopped");

    assert!(!desk.home.cli(&["resume"]).status.success() && desk.home.person(&["resume"], "y").0);
    let mut gate = desk.gate(json!({"desktop": {"stop_key": "Pause"}}));
    let holding = gate.begin_action(json!({"action": "hold_key", "text": "shift", "duration": 20}));
    eventually("it is held", || desk.is_anything_held());
    desk.run(&["xdotool", "key", "Pause"]);
    gate.finish(holding).is("stopped");
    assert!(!desk.is_anything_held());
}

#[test]
fn a_button_that_the_agent_holds_is_let_go_for_the_person() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    let spot = gate.spot(&app, "Title");
    gate.act("left_mouse_down", json!({"coordinate": spot})).ok();
    assert!(desk.is_anything_held());
    tap(&desk, &[SHIFT]);
    eventually("it is let go", || !desk.is_anything_held());
}

#[test]
fn input_that_no_deskgate_has_sent_is_a_remote_persons() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let (mut gate, mut other) = (desk.gate(json!({})), desk.gate(json!({})));
    let spot = gate.spot(&app, "Refresh");
    let click = json!({"action": "left_click", "coordinate": spot});
    other.write("Its own").ok();
    other.act("left_click_drag", json!({"start_coordinate": [spot[0], spot[1] + 30], "coordinate": spot})).ok();
    // One jump is an app's way to point at its dialog.
    desk.run(&["xdotool", "mousemove", "900", "700"]);
    gate.call("computer", click.clone()).ok();
    // xdotool moves the pointer by jumps, and through XTEST if the way is relative.
    for moves in ["mousemove 900 700 mousemove 920 700 mousemove 940 700 mousemove 960 700", "mousemove_relative 9 0"] {
        let id = gate.begin_action(json!({"action": "hold_key", "text": "shift", "duration": 25}));
        eventually("it is held", || desk.is_anything_held());
        desk.run(&["xdotool"].into_iter().chain(moves.split(' ')).collect::<Vec<_>>());
        gate.finish(id).is("human_active");
        gate = desk.gate(json!({}));
    }
    other.call("computer", click).is("human_active");
    assert_eq!(app.clicks("Refresh"), 1);
}
