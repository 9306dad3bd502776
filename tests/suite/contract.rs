//! What every back end must do. `scripts/test --all` and `scripts/wayland` run these tests on the others than `x11`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Answer, Desk, eventually, signal};
use crate::{bank, notes};

fn count(shot: &Answer, colour: [u8; 3]) -> usize {
    shot.picture()
        .pixels()
        .filter(|pixel| pixel.0.iter().zip(colour).all(|(have, want)| have.abs_diff(want) < 40))
        .count()
}

#[test]
fn the_configured_back_end_is_the_one_in_use() {
    let desk = Desk::new();
    let on_x11 = if std::env::var_os("PORTABLE").is_some() { "portable" } else { "x11" };
    let expected = if desk.compositor.is_some() { "wayland" } else { on_x11 };
    let status = desk.gate(json!({})).call("status", json!({})).is("ok");
    assert_eq!(status["desktop"], json!({"backend": expected, "private": false, "problem": null}));
    assert_eq!(
        status["guarantees"].as_array().unwrap().contains(&"atomic_input".into()),
        expected == "x11" || desk.is_on("gnome")
    );
}

#[test]
fn parts_of_the_screen_are_taken_by_window_region_and_monitor() {
    let desk = Desk::new();
    let _app = desk.probe("bank", bank());
    let mut gate = desk.gate(json!({}));
    if !desk.has_pictures() {
        return drop(gate.call("screenshot", json!({})).is("failed").says("OpenGL"));
    }
    let shot = gate.call("screenshot", json!({"window": "Savings"})).is("ok");
    assert!(count(&shot, [255, 0, 0]) * 3 > (shot.picture().width() * shot.picture().height()) as usize);
    let zoom = gate.act("zoom", json!({"region": [690, 545, 700, 550]})).is("ok");
    assert_eq!((count(&zoom, [255, 0, 0]), &zoom["region"]), (50, &json!([690, 545, 700, 550])));
    assert_eq!(gate.call("screenshot", json!({"monitor": 0})).is("ok")["width"], 1280);
    gate.call("screenshot", json!({"monitor": 1})).is("not_found");
    gate.call("screenshot", json!({"region": [0, 0, 2000, 10]})).is("invalid_arguments");
}

#[test]
fn every_pointer_action_arrives() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"editor": true, "buttons": ["Refresh"]}));
    let mut gate = desk.gate(json!({}));
    let (button, [x, y]) = (gate.spot(&app, "Refresh"), gate.spot(&app, "Editor"));
    for action in ["right_click", "middle_click", "double_click", "triple_click"] {
        gate.act(action, json!({"coordinate": button})).ok();
    }
    gate.act("left_click", json!({"text": "shift"})).ok();
    let presses = app.events("button-press");
    assert_eq!(
        presses.iter().map(|press| press["button"].as_u64().unwrap()).collect::<Vec<_>>(),
        [3, 2, 1, 1, 1, 1, 1, 1]
    );
    assert_eq!(presses[7]["shift"], true);

    gate.act("left_click_drag", json!({"start_coordinate": [x, y], "coordinate": [x + 90, y]})).ok();
    gate.act("left_mouse_down", json!({"coordinate": [x, y + 9]})).ok();
    gate.act("mouse_move", json!({"coordinate": [x - 70, y]})).ok();
    gate.act("left_mouse_up", json!({})).ok();
    let ends: Vec<Value> = app.events("button").iter().skip(16).map(|event| event["at"].clone()).collect();
    assert_eq!(json!(ends), json!([[x, y], [x + 90, y], [x, y + 9], [x - 70, y]]));

    gate.act("scroll", json!({"coordinate": [x, y], "scroll_direction": "down", "scroll_amount": 4})).ok();
    // KWin's notches come as a touchpad's movements do.
    let direction = if desk.is_on("kwin") { "smooth" } else { "down" };
    assert_eq!(app.events("scroll").iter().filter(|event| event["direction"] == direction).count(), 4);
    assert!(!app.is_anything_held());
}

#[test]
fn an_app_that_only_claims_an_allowed_name_gets_nothing() {
    let desk = Desk::new();
    let mut layout = bank();
    layout["claims"] = "notes".into();
    let (app, other) = (desk.probe("notes", notes()), desk.probe("bank", layout));
    let mut gate = desk.gate(json!({"rules": [{"match": {"app": "bank"}, "then": "allow"}]}));
    let (inside, spot) = (gate.spot(&app, "Title"), gate.spot(&other, "Refresh"));
    for action in ["left_click", "right_click", "left_mouse_down", "mouse_move"] {
        gate.act(action, json!({"coordinate": spot})).is("app_not_allowed").says("bank");
    }
    gate.act("scroll", json!({"coordinate": spot, "scroll_direction": "up"})).is("app_not_allowed");
    gate.act("left_click_drag", json!({"start_coordinate": inside, "coordinate": spot})).is("app_not_allowed");
    gate.act("focus", json!({"app": "bank"})).is("app_not_allowed");
    gate.act("launch", json!({"app": "xterm"})).is("app_not_allowed");
    gate.write("a").is("app_not_allowed");
    gate.key("Tab").is("app_not_allowed");
    other.assert_untouched();
    app.assert_untouched();
}

#[test]
fn keys_that_another_program_would_take_are_refused() {
    let desk = Desk::new();
    let (other, app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let mut gate = desk.gate(json!({}));
    for chord in ["super+d", "alt+Tab", "ctrl+alt+F2"] {
        gate.key(chord).is("app_not_allowed");
    }
    if desk.is_on("sway") {
        // This is bound to close the window, and passes the binding by.
        gate.key("alt+space").ok();
        return assert_eq!(app.events("key-press").last().unwrap()["key"], "space");
    }
    let taken = if desk.is_on("kwin") { "ctrl+F2 alt+F3 alt+asciitilde" } else { "ctrl+alt+Right alt+space" };
    for chord in taken.split(' ') {
        gate.key(chord).is("app_not_allowed");
    }
    other.assert_untouched();
    app.assert_untouched();
}

#[test]
fn a_hidden_window_shows_neither_behind_nor_in_front() {
    let desk = Desk::new();
    let green = desk.probe("notes", json!({"colour": "#00ff00"}));
    let vault = desk
        .probe("keepassxc", json!({"title": "My secrets", "at": [400, 200], "colour": "#ff0000", "buttons": ["Copy"]}));
    let (mut gate, mut open) = (desk.gate(json!({})), desk.gate(json!({"apps": {"allow": ["keepassxc"]}})));
    for front in [&vault, &green].into_iter().filter(|_| desk.has_pictures()) {
        front.activate();
        green.settled();
        let (masked, whole) =
            (gate.call("screenshot", json!({})).is("ok"), open.call("screenshot", json!({})).is("ok"));
        assert!(count(&whole, [255, 0, 0]) > 50_000 && count(&masked, [255, 0, 0]) == 0);
        let (left, all) = (count(&masked, [0, 255, 0]), count(&whole, [0, 255, 0]));
        match &desk.compositor {
            None => assert_eq!(left, all),
            // The menus of the window in front may be anywhere.
            Some(_) if desk.is_on("sway") && front.pid == vault.pid => assert_eq!(left, 0),
            // Corners may be round, and a shadow is masked too.
            Some(_) => assert!(left > all * 3 / 4, "{left} of {all}"),
        }
    }
    vault.activate();
    let answers = [
        gate.call("windows", json!({})).is("ok"),
        gate.call("read_ui", json!({})).is("not_found"),
        gate.call("screenshot", json!({"window": open.call("windows", json!({}))["windows"][0]["id"]})).is("not_found"),
        gate.click(&vault, "Copy").is("app_not_allowed"),
    ];
    let told = format!("{answers:?} {:?}", desk.home.record(&[]));
    assert!(told.contains("notes") && !told.contains("secrets") && !told.contains("keepassxc"), "{told}");

    let mut only_allowed = desk.gate(json!({"apps": {"allow": ["keepassxc"], "others": "hide"}}));
    assert!(!desk.has_pictures() || count(&only_allowed.call("screenshot", json!({})), [0, 255, 0]) == 0);
}

#[test]
fn typing_stops_when_the_focus_moves_and_says_how_far_it_got() {
    let desk = Desk::new();
    let (other, app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let mut gate = desk.gate(json!({"limits": {"keystrokes": {"per_minute": 1200, "burst": 5}}}));
    let typing = gate.begin_action(json!({"action": "type", "text": "x".repeat(900)}));
    eventually("typing begins", || app.state()["text"]["Title"] != "");
    other.activate();
    assert_eq!(gate.finish(typing).is("interrupted")["sent"], app.text("Title").len());
    other.assert_untouched();
}

#[test]
fn a_held_key_is_let_go_when_the_focus_moves() {
    let desk = Desk::new();
    let (other, app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let mut gate = desk.gate(json!({}));
    let holding = gate.begin_action(json!({"action": "hold_key", "text": "x", "duration": 20}));
    eventually("the key is down", || app.is_anything_held());
    other.activate();
    gate.finish(holding).is("interrupted");
    app.activate();
    assert!(!app.is_anything_held());
}

#[test]
fn keys_go_only_to_the_app_that_the_client_saw_in_front() {
    let desk = Desk::new();
    let (other, app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let mut gate = desk.gate(json!({"apps": {"allow": ["notes", "bank"]}}));
    gate.call("windows", json!({})).ok();
    other.activate();
    gate.write("a").is("stale");
    gate.click(&app, "Title").ok();
    gate.write("b").ok();
    assert_eq!(app.text("Title"), "b");
    other.assert_untouched();
}

#[test]
fn nothing_stays_held_however_the_call_or_the_server_ends() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    // Without a screen, sway has no mouse but a server's.
    let _mouse = desk.is_on("sway").then(|| desk.gate(json!({})));
    for ending in ["cancel", "stop", "hang up", "term", "kill"] {
        for action in [
            json!({"action": "hold_key", "text": "shift", "duration": 25}),
            json!({"action": "left_mouse_down", "label": "Title"}),
        ] {
            let mut gate = desk.gate(json!({}));
            let start = std::time::Instant::now();
            let id = gate.begin("tools/call", json!({"name": "computer_batch", "arguments": {"actions": [action, {"action": "wait", "duration": 25}]}}));
            eventually("something is held", || app.is_anything_held());
            match ending {
                "cancel" => gate.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}})),
                "stop" => assert!(desk.home.cli(&["stop"]).status.success()),
                "hang up" => gate.input = None,
                "term" => signal(gate.child.id(), Signal::TERM),
                _ => {
                    gate.child.kill().unwrap();
                    gate.child.wait().unwrap();
                    assert!(desk.compositor.is_some() || desk.is_anything_held());
                    gate = desk.gate(json!({}));
                }
            }
            eventually(&format!("{action} is let go at {ending}"), || !app.is_anything_held());
            assert!(start.elapsed().as_secs() < 25, "{action} has only run out");
            assert!(desk.home.person(&["resume"], "y").0);
            drop(gate);
        }
    }
    assert_eq!(app.text("Title"), "");
}
