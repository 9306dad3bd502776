//! Input means what the app receives, however the mouse and the keyboard are mapped and wherever the window is.

use serde_json::{Value, json};

use crate::support::{Desk, eventually};
use crate::{bank, notes};

#[test]
fn a_click_is_the_button_that_was_judged() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"editor": true, "buttons": ["Refresh", "_Delete"]}));
    let mut gate = desk.gate(json!({}));
    let (delete, editor) = (gate.spot(&app, "_Delete"), gate.spot(&app, "Editor"));
    let own = ["xinput", "set-button-map", "Virtual core XTEST pointer", "2", "3", "1"];
    for (mapping, nth) in [&["xmodmap", "-e", "pointer = 3 2 1 5 4"][..], &own].into_iter().zip(1..) {
        desk.run(mapping);
        gate.click(&app, "Refresh").ok();
        gate.act("right_click", json!({"coordinate": delete})).ok();
        gate.parks("delete", |gate| gate.click(&app, "_Delete"));
        assert_eq!((app.clicks("Refresh"), app.clicks("_Delete")), (nth, 0));
    }
    gate.act("scroll", json!({"coordinate": editor, "scroll_direction": "down", "scroll_amount": 1})).ok();
    assert_eq!(app.events("scroll")[0]["direction"], "down");
    assert!(!desk.is_anything_held());
}

#[test]
fn a_chord_is_judged_as_the_app_gets_it() {
    let desk = Desk::new();
    let menu = json!({"Empty Trash": "<Control>e", "Erase All": "<Control>exclam", "Count": "<Control>k", "Sum": "<Control>j"});
    let app = desk.probe("notes", json!({"menu": menu, "rows": ["a"], "buttons": ["_Delete"]}));
    let mut gate = desk.gate(json!({}));
    gate.parks("delete", |gate| gate.key("ctrl+shift+1"));
    assert_eq!(gate.key("ctrl+k ctrl+j").is("ok")["sent"], 2);
    assert_eq!((app.clicks("Count"), app.clicks("Sum")), (1, 1));
    assert_eq!(gate.key("ctrl+k ctrl+e").is("pending")["sent"], 1);
    desk.home.succeeds(&["deny", desk.home.queue()[0]["id"].as_str().unwrap()]);

    desk.run(&["setxkbmap", "us,ru"]);
    app.settled();
    gate.parks("discard", |gate| gate.key("ctrl+й"));
    desk.run(&["setxkbmap", "us"]);
    let swapped =
        "clear control\nclear mod1\nadd mod1 = Control_L\nadd control = Alt_L\nkeycode 22 = BackSpace Delete\n";
    desk.run(&["xmodmap", desk.file("swapped", swapped).to_str().unwrap()]);
    app.settled();
    gate.parks("delete", |gate| gate.key("shift+BackSpace"));
    gate.key("ctrl+d").ok();
    desk.run(&["xmodmap", "-e", "clear control"]);
    gate.key("ctrl+d").is("failed");
    assert_eq!(["_Delete", "Empty Trash", "Erase All"].map(|part| app.clicks(part)), [0; 3]);
}

#[test]
fn a_window_that_is_covered_or_on_another_workspace_is_named_and_comes_forward() {
    let desk = Desk::new();
    let mut layout = bank();
    layout["at"] = json!([300, 200]);
    let (app, _cover) = (desk.probe("notes", notes()), desk.probe("bank", layout));
    let mut gate = desk.gate(json!({}));
    let warning = gate.call("screenshot", json!({"window": "Notes"})).is("ok")["warning"].to_string();
    assert!(warning.contains("Savings") && warning.contains("bank"), "{warning}");
    let mut discreet = desk.gate(json!({"apps": {"allow": ["notes"], "others": "hide"}}));
    let warning = discreet.call("screenshot", json!({"window": "Notes"})).is("ok")["warning"].to_string();
    assert!(warning.contains("a hidden app") && !warning.contains("Savings"), "{warning}");

    desk.run(&["wmctrl", "-r", "Notes", "-t", "1"]);
    eventually("it is away", || gate.call("windows", json!({}))["windows"].to_string().contains(r#""minimized":true"#));
    gate.act("focus", json!({"window": "Notes"})).ok();
    gate.write("a").ok();
    assert_eq!(app.text("Title"), "a");
    assert_eq!(gate.call("screenshot", json!({"window": "Notes"})).is("ok")["warning"], Value::Null);
}

#[test]
fn a_display_needs_no_socket_file() {
    let mut desk = Desk::new();
    let hiding = "bwrap --dev-bind / / --tmpfs /tmp/.X11-unix";
    desk.home.within = hiding.split(' ').map(str::to_owned).collect();
    assert_eq!(desk.gate(json!({})).call("screenshot", json!({})).is("ok")["width"], 1280);
}
