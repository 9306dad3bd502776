//! What both back ends must do. A build with the `portable` feature runs these tests on that back end.

use rustix::process::Signal;
use serde_json::{Value, json};
use x11rb::connection::Connection;
use x11rb::protocol::Event;

use crate::support::{Answer, Desk, Home, eventually, signal, unlimited};
use crate::{bank, notes};

fn count(shot: &Answer, colour: [u8; 3]) -> usize {
    shot.picture()
        .pixels()
        .filter(|pixel| pixel.0.iter().zip(colour).all(|(have, want)| have.abs_diff(want) < 40))
        .count()
}

#[test]
fn the_configured_back_end_is_the_one_in_use() {
    let expected = if std::env::var_os("PORTABLE").is_some() { "portable" } else { "x11" };
    let status = Desk::new().gate(json!({})).call("status", json!({})).is("ok");
    assert_eq!(status["desktop"], json!({"backend": expected, "private": false, "problem": null}));
    assert_eq!(status["guarantees"].as_array().unwrap().contains(&"atomic_input".into()), expected == "x11");
}

#[test]
fn a_click_lands_on_what_the_picture_shows_at_4k_and_double_scale() {
    let desk = Desk::sized(3840, 2160);
    desk.file("dpi", "Xft.dpi: 192\n");
    desk.run(&["xrdb", "-nocpp", "-merge", "dpi"]);
    let app =
        desk.probe("notes", json!({"at": [1200, 700], "env": {"GDK_SCALE": "2"}, "buttons": ["Refresh", "Delete"]}));
    let mut gate = desk.gate(json!({}));
    assert_eq!(gate.call("screenshot", json!({})).is("ok").picture().dimensions(), (1456, 819));
    let spot = gate.spot(&app, "Refresh");
    gate.act("left_click", json!({"coordinate": spot})).ok();
    let landed = &app.events("button-press")[0]["at"];
    for (axis, shown) in spot.into_iter().enumerate() {
        assert!(
            (landed[axis].as_f64().unwrap() - (shown as f64 + 0.5) * 3840.0 / 1456.0).abs() <= 1.0,
            "{landed} for {spot:?}"
        );
    }
    assert_eq!(gate.act("cursor_position", json!({})).is("ok")["coordinate"], json!(spot));
    gate.parks("delete", |gate| gate.click(&app, "Delete"));
    gate.act("left_click", json!({"coordinate": [1456, 10]})).is("invalid_arguments");
}

#[test]
fn parts_of_the_screen_are_taken_by_window_region_and_monitor() {
    let desk = Desk::new();
    let _app = desk.probe("bank", bank());
    let mut gate = desk.gate(json!({}));
    let shot = gate.call("screenshot", json!({"window": "Savings"})).is("ok");
    assert!(count(&shot, [255, 0, 0]) * 3 > (shot.picture().width() * shot.picture().height()) as usize);
    let zoom = gate.act("zoom", json!({"region": [690, 445, 700, 450]})).is("ok");
    assert_eq!((count(&zoom, [255, 0, 0]), &zoom["region"]), (50, &json!([690, 445, 700, 450])));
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
    assert_eq!(app.events("scroll").len(), 4);
    assert!(!desk.is_anything_held());
}

#[test]
fn typing_is_exact_under_any_layout_and_leaves_the_keymap_alone() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"editor": true}));
    let mut gate = desk.gate(json!({"profile": "form-fill"}));
    let ascii: String = (' '..='~').collect();
    let text = format!("{ascii}\nÄé^`´ñ ß€ Привет 😀 天地玄黄宇宙洪荒日月盈昃辰宿列张寒来暑往秋收冬藏");
    for (layout, lock) in
        [("us", Some("Caps_Lock")), ("de", None), ("fr", Some("Num_Lock")), ("us,ru", Some("ISO_Next_Group"))]
    {
        desk.run(&["setxkbmap", layout, "-option", "grp:sclk_toggle"]);
        app.settled();
        lock.map(|key| desk.run(&["xdotool", "key", key]));
        let before = (desk.keymap(), desk.run(&["xset", "q"]));
        gate.key("ctrl+a").ok();
        gate.write(&text).ok();
        assert_eq!(app.text("Editor"), text, "{layout}");
        assert_eq!((desk.keymap(), desk.run(&["xset", "q"])), before, "{layout}");
        lock.map(|key| desk.run(&["xdotool", "key", key]));
    }
}

/// A window manager stands still while it reloads, which it does at each change of the keymap.
#[test]
fn typing_chinese_changes_the_keymap_only_a_few_times() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"editor": true}));
    let (mut gate, x) = (desk.gate(json!({"limits": unlimited()})), desk.connect());
    let text: String = ('一'..).take(150).collect();
    gate.write(&text).ok();
    assert_eq!(app.text("Editor"), text);
    let events = std::iter::from_fn(|| x.poll_for_event().unwrap());
    let changes = events.filter(|event| matches!(event, Event::MappingNotify(_))).count();
    assert!((1..=12).contains(&changes) || std::env::var_os("PORTABLE").is_some(), "{changes}");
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
fn an_overlay_blocks_only_if_it_takes_input() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    let _glass = desk.probe("glass", json!({"popup": true, "click_through": true, "size": [700, 400]}));
    gate.click(&app, "Refresh").ok();
    let cover = desk.probe("cover", json!({"popup": true, "size": [700, 400]}));
    gate.click(&app, "Refresh").is("app_not_allowed").says("cover");
    assert_eq!(app.clicks("Refresh"), 1);
    cover.assert_untouched();
}

#[test]
fn keys_that_another_program_would_take_are_refused() {
    let desk = Desk::new();
    let (other, app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let mut gate = desk.gate(json!({}));
    for chord in ["super+d", "ctrl+alt+Right", "alt+space", "alt+Tab", "ctrl+alt+F2"] {
        gate.key(chord).is("app_not_allowed");
    }
    other.order(json!({"grab": true}));
    gate.write("abc").is("app_not_allowed");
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
    for front in [&vault, &green] {
        front.activate();
        green.settled();
        let (masked, whole) =
            (gate.call("screenshot", json!({})).is("ok"), open.call("screenshot", json!({})).is("ok"));
        assert!(count(&whole, [255, 0, 0]) > 50_000 && count(&masked, [255, 0, 0]) == 0);
        assert_eq!(count(&masked, [0, 255, 0]), count(&whole, [0, 255, 0]));
    }
    vault.activate();
    let answers = [
        gate.call("windows", json!({})).is("ok"),
        gate.call("read_ui", json!({})).is("not_found"),
        gate.call("screenshot", json!({"window": vault.state()["id"]})).is("not_found"),
        gate.click(&vault, "Copy").is("app_not_allowed"),
    ];
    let told = format!("{answers:?} {:?}", desk.home.record(&[]));
    assert!(told.contains("notes") && !told.contains("secrets") && !told.contains("keepassxc"), "{told}");

    let mut only_allowed = desk.gate(json!({"apps": {"allow": ["keepassxc"], "others": "hide"}}));
    assert_eq!(count(&only_allowed.call("screenshot", json!({})), [0, 255, 0]), 0);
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
    let (other, _app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let mut gate = desk.gate(json!({}));
    let holding = gate.begin_action(json!({"action": "hold_key", "text": "x", "duration": 20}));
    eventually("the key is down", || desk.is_anything_held());
    other.activate();
    gate.finish(holding).is("interrupted");
    assert!(!desk.is_anything_held());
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
    for ending in ["cancel", "stop", "hang up", "term", "kill"] {
        for action in [
            json!({"action": "hold_key", "text": "shift", "duration": 25}),
            json!({"action": "left_mouse_down", "label": "Title"}),
        ] {
            let mut gate = desk.gate(json!({}));
            let start = std::time::Instant::now();
            let id = gate.begin("tools/call", json!({"name": "computer_batch", "arguments": {"actions": [action, {"action": "wait", "duration": 25}]}}));
            eventually("something is held", || desk.is_anything_held());
            match ending {
                "cancel" => gate.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}})),
                "stop" => assert!(desk.home.cli(&["stop"]).status.success()),
                "hang up" => gate.input = None,
                "term" => signal(gate.child.id(), Signal::TERM),
                _ => {
                    gate.child.kill().unwrap();
                    gate.child.wait().unwrap();
                    assert!(desk.is_anything_held());
                    gate = desk.gate(json!({}));
                }
            }
            eventually(&format!("{action} is let go at {ending}"), || !desk.is_anything_held());
            assert!(start.elapsed().as_secs() < 25, "{action} has only run out");
            assert!(desk.home.person(&["resume"], "y").0);
            drop(gate);
        }
    }
    assert_eq!(app.text("Title"), "");
}

#[test]
fn the_next_start_repairs_a_keymap_that_a_killed_server_changed() {
    let desk = Desk::new();
    let _app = desk.probe("notes", notes());
    let (before, mut gate) =
        (desk.keymap(), desk.gate(json!({"limits": {"keystrokes": {"per_minute": 120, "burst": 2}}})));
    gate.begin_action(json!({"action": "type", "text": "天地".repeat(20)}));
    eventually("a keycode is borrowed", || desk.keymap() != before);
    gate.child.kill().unwrap();
    gate.child.wait().unwrap();
    let _next = desk.gate(json!({}));
    eventually("the keymap is repaired", || desk.keymap() == before);
}

#[test]
fn a_modifier_that_the_person_holds_makes_the_agent_wait() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    desk.run(&["xdotool", "keydown", "ctrl"]);
    gate.write("q").is("human_active");
    desk.run(&["xdotool", "keyup", "ctrl"]);
    gate.write("q").ok();
    assert_eq!(app.text("Title"), "q");
}

#[test]
fn a_desktop_that_cannot_be_used_is_a_clear_error() {
    let refuses = |home: &Home, words: &str| {
        let mut gate = home.gate(json!({}));
        gate.call("screenshot", json!({})).is("unavailable").says(words);
        gate.key("a").is("unavailable");
        assert!(gate.call("status", json!({})).is("ok")["desktop"]["problem"].is_string());
    };
    refuses(&Home::new(), "no display");
    let mut desk = Desk::new();
    desk.home.env.push(("XDG_SESSION_TYPE".into(), "wayland".into()));
    refuses(&desk.home, "--private-desktop");
    desk.home.env.pop();

    let mut connected = desk.gate(json!({}));
    connected.call("screenshot", json!({})).ok();
    let _lock = desk.probe("slock", json!({"popup": true, "at": [0, 0], "size": [1280, 800]}));
    refuses(&desk.home, "locked");
    // Frozen and not ended, so that no other test's server can take its number meanwhile.
    signal(desk.x_server(), Signal::STOP);
    connected.call("screenshot", json!({})).is("unavailable").says("display");
    connected.call("approval_wait", json!({"id": "none"})).is("not_found");
    signal(desk.x_server(), Signal::CONT);
    connected.call("screenshot", json!({})).is("unavailable").says("locked");
}
