//! A task that an agent did once, done again without it.

use serde_json::json;

use crate::support::{Desk, Gate, Home, eventually};

pub fn record(gate: &mut Gate, more: &[&str]) -> String {
    let task = gate.call("status", json!({}))["task"].as_str().unwrap().to_owned();
    let said = gate.home.succeeds(&[&["skill", "record", "--task", &task, "--name", "again", "--save"], more].concat());
    assert_eq!(said.lines().count(), 1, "{said}");
    gate.home.read(".deskgate/skills/again.yaml")
}

#[test]
fn saving_a_note_in_mousepad_replays_with_the_window_moved() {
    let desk = Desk::new();
    let config = desk.home.config(json!({"apps": {"allow": ["mousepad"]}}));
    let first = desk.open(&["mousepad"], "Mousepad");
    let mut gate = desk.home.serve(&["--config", &config]);
    gate.act("left_click", json!({"coordinate": [640, 400]})).ok();
    gate.write("Tea at {{five}}\n").ok();
    gate.click_on("File").ok();
    gate.await_text("Save As");
    gate.click_on("Save As...").ok();
    gate.call("wait_for", json!({"window": "Save As", "settled": true})).ok();
    gate.write(desk.home.path("tea.txt").to_str().unwrap()).ok();
    gate.click_on("Save").ok();
    desk.await_title("tea.txt - Mousepad");
    let skill = record(&mut gate, &[]);
    assert!(!skill.contains("coordinate") && skill.contains("role: button, label: Save"), "{skill}");

    crate::support::signal(first, rustix::process::Signal::TERM);
    eventually("it has gone", || desk.run(&["wmctrl", "-l"]).is_empty());
    std::fs::remove_file(desk.home.path("tea.txt")).unwrap();
    desk.open(&["mousepad"], "Untitled");
    desk.run(&["wmctrl", "-r", "Mousepad", "-e", "0,20,30,500,300"]);
    let _in_front = desk.probe("bank", crate::bank());
    desk.home.succeeds(&["skill", "run", "again", "--config", &config]);
    eventually("it is saved", || {
        std::fs::read_to_string(desk.home.path("tea.txt")).is_ok_and(|text| text == "Tea at {{five}}\n")
    });
}

#[test]
fn each_row_is_saved_before_the_next_begins_and_before_a_private_desktop_ends() {
    let home = Home::new();
    let act = |action, text| json!({"step": action, "capability": "desktop.computer", "with": {"action": action, "text": text}});
    let wait =
        |window| json!({"step": "wait", "capability": "desktop.wait_for", "with": {"window": window, "settled": true}});
    let workflow = [
        wait("Mousepad"),
        act("key", "ctrl+n"),
        act("type", "{{words}}"),
        act("key", "ctrl+s"),
        wait("Save As"),
        act("type", "{{file}}\n"),
    ];
    let capabilities = ["desktop.computer", "desktop.wait_for"];
    let skill = json!({"name": "letter", "description": "Saves.", "capabilities": capabilities, "permission_level": "L2", "workflow": workflow});
    let names = ["ann", "bob", "cy"];
    let rows: String = names.iter().map(|name| format!("Dear {name},{}\n", home.path(name).display())).collect();
    home.file("letter.yaml", skill.to_string());
    home.file("rows.csv", format!("words,file\n{rows}"));
    home.succeeds(&["skill", "run", "letter.yaml", "--rows", "rows.csv", "--private-desktop", "--", "mousepad"]);
    assert_eq!(names.map(|name| home.read(name)), ["Dear ann", "Dear bob", "Dear cy"]);
}

#[test]
fn a_password_becomes_an_input_and_an_approved_click_asks_again() {
    let desk = Desk::new();
    let layout = |at| json!({"at": at, "fields": ["User", "Password"], "buttons": ["Refresh", "Delete"]});
    let config = json!({"rules": [{"match": {"app": "notes", "kind": "access"}, "then": "notify"}]});
    let (first, mut gate) = (desk.probe("notes", layout([40, 40])), desk.gate(config.clone()));
    gate.call(
        "fill_form",
        json!({"fields": [{"label": "User", "value": "zoe"}, {"label": "Password", "value": "first-secret"}]}),
    )
    .ok();
    let (refresh, delete) = (gate.spot(&first, "Refresh"), gate.spot(&first, "Delete"));
    let clicks = [refresh, delete].map(|spot| json!({"action": "left_click", "coordinate": spot}));
    let parked = gate.call("computer_batch", json!({"actions": clicks})).is("pending");
    gate.approved(parked).ok();
    let skill = record(&mut gate, &[]);
    assert!(skill.contains("{name: password, type: secret}") && skill.contains("value: zoe"), "{skill}");

    let second = desk.probe("notes", layout([600, 400]));
    let parked =
        gate.call("skill_run", json!({"name": "again", "inputs": {"password": "second-secret"}})).is("pending");
    assert_eq!(
        (second.text("User"), second.text("Password"), second.clicks("Delete")),
        ("zoe".into(), "second-secret".into(), 0)
    );
    gate.approved(parked).ok();
    assert_eq!([&first, &second].map(|app| (app.clicks("Refresh"), app.clicks("Delete"))), [(1, 1); 2]);
    assert!(!desk.home.has_stored("-secret"));
}
