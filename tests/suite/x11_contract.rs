//! What both back ends for X11 must do. A build with the `portable` feature runs these tests on that one.

use rustix::process::Signal;
use serde_json::json;
use x11rb::connection::Connection;
use x11rb::protocol::Event;

use crate::support::{Desk, Home, eventually, signal, unlimited};
use crate::{bank, notes};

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

#[test]
fn keys_that_another_programs_grab_would_take_are_refused() {
    let desk = Desk::new();
    let (other, app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    other.order(json!({"grab": true}));
    desk.gate(json!({})).write("abc").is("app_not_allowed");
    other.assert_untouched();
    app.assert_untouched();
}

#[test]
fn selftest_passes() {
    let report = Desk::new().home.succeeds(&["selftest"]);
    assert_eq!(report.matches("\nok ").count(), 6, "{report}");
    Home::new().fails(&["selftest"], "no display");
}
