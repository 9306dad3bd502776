//! The actions beside mouse and keyboard, and other models' names for those.

use serde_json::{Value, json};

use crate::support::{Desk, eventually};
use crate::{bank, notes};

#[test]
fn other_models_actions_arrive_and_are_judged_alike() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"fields": ["Title"], "buttons": ["Refresh", "_Delete"], "editor": true}));
    let mut gate = desk.gate(json!({}));
    let [across, down] = gate.spot(&app, "Editor");
    let ([x, y], delete) = (gate.spot(&app, "Refresh"), gate.spot(&app, "_Delete"));
    let gemini = |action: &str, [x, y]: [i64; 2]| json!({"action": action, "x": x * 1000 / 1280, "y": y * 1000 / 800});
    let mut typing = gemini("type_text_at", gate.spot(&app, "Title"));
    (typing["text"], typing["press_enter"]) = ("Draft".into(), false.into());
    for action in [
        json!({"type": "type", "text": "old"}),
        typing,
        json!({"type": "keypress", "keys": ["SHIFT", "s"]}),
        json!({"type": "click", "button": "left", "x": x, "y": y}),
        gemini("click_at", [x, y]),
        json!({"type": "scroll", "x": across, "y": down, "scroll_x": 0, "scroll_y": 200}),
    ] {
        gate.call("computer", action).ok();
    }
    assert_eq!((app.text("Title").as_str(), app.clicks("Refresh"), app.events("scroll").len()), ("DraftS", 2, 2));
    gate.parks("delete", |gate| gate.call("computer", gemini("click_at", delete)));
    gate.parks("discard", |gate| gate.call("computer", json!({"action": "key_combination", "keys": "Control+Q"})));
}

#[test]
fn only_an_allowed_window_is_moved() {
    let desk = Desk::new();
    let (_other, _app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let mut gate = desk.gate(json!({}));
    let place = |title: &str| -> Vec<i64> {
        let listed = desk.run(&["xdotool", "search", "--onlyvisible", "--name", title, "getwindowgeometry", "--shell"]);
        listed.lines().skip(3).take(2).map(|line| line.split_once('=').unwrap().1.parse().unwrap()).collect()
    };
    let before = place("Savings");
    gate.act("maximize", json!({"window": "Savings"})).is("app_not_allowed");
    gate.act("maximize", json!({})).ok();
    eventually("it fills the screen", || place("Notes")[0] == 1280);
    let moved = gate.act("move_window", json!({"window": "Notes", "region": [100, 50, 700, 450]})).is("ok");
    eventually("it has that size", || (590..=600).contains(&place("Notes")[0]));
    assert_eq!(place("Savings"), before, "{}", moved.head);
}

#[test]
fn what_the_person_has_copied_is_read_and_pasted_only_when_they_agree() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    gate.act("clipboard_write", json!({"text": "Zoë"})).ok();
    gate.key("ctrl+v").ok();
    assert_eq!(gate.act("clipboard_read", json!({})).is("ok").text(), "Zoë");

    desk.spawn(&["xclip", "-quiet", "-selection", "clipboard", desk.file("copied", "hunter2").to_str().unwrap()]);
    eventually("it is copied", || desk.run(&["timeout", "5", "xclip", "-o", "-selection", "clipboard"]) == "hunter2");
    gate.parks("access", |gate| gate.key("ctrl+v"));
    gate.parks("access", |gate| gate.key("shift+Insert"));
    let parked = gate.act("clipboard_read", json!({})).is("pending");
    assert_eq!(gate.approved(parked).is("ok").text(), "hunter2");
    assert_eq!(app.text("Title"), "Zoë");
    assert!(!Value::from(desk.home.record(&[])).to_string().contains("hunter2"));
}
