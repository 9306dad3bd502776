//! Token buckets, loop detection and time-outs.

use serde_json::json;

use crate::notes;
use crate::support::Desk;

#[test]
fn each_kind_of_action_has_its_own_bucket() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let two = json!({"per_minute": 1, "burst": 2});
    let mut gate = desk
        .gate(json!({"limits": {"clicks": two, "drags": two, "scrolls": two, "screenshots": two, "keystrokes": two}}));
    let [x, y] = app.at("Title");
    for action in [
        json!({"action": "left_click", "label": "Refresh"}),
        json!({"action": "left_click_drag", "start_coordinate": [x, y], "coordinate": [x + 40, y]}),
        json!({"action": "scroll", "scroll_direction": "up"}),
        json!({"action": "screenshot"}),
        json!({"action": "key", "text": "a"}),
    ] {
        (0..2).for_each(|_| gate.call("computer", action.clone()).ok());
        assert!(gate.call("computer", action).is("rate_limited")["retry_after_ms"].as_u64() > Some(2000));
    }
    assert_eq!((app.clicks("Refresh"), app.text("Title").as_str()), (2, "aa"));

    let mut gate = desk.gate(json!({"limits": {"calls": two}}));
    (0..2).for_each(|_| gate.call("windows", json!({})).ok());
    gate.call("windows", json!({})).is("rate_limited");
    assert_eq!(gate.call("status", json!({})).is("ok")["budgets"]["calls"]["remaining"], 0);
}

#[test]
fn long_text_is_paced_or_refused_whole() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let limits = |delay| json!({"limits": {"keystrokes": {"per_minute": 60, "burst": 5}, "max_delay": delay}, "tools": {"computer": {"timeout_ms": 4000}}});
    desk.gate(limits("0s")).write("too long for it").is("rate_limited");
    app.assert_untouched();
    // Five seconds of waiting for tokens are no part of the four seconds that the call may take.
    let text = "abcde".repeat(2);
    desk.gate(limits("2s")).write(&text).ok();
    assert_eq!(app.text("Title"), text);
    assert!(desk.home.record(&[])[1]["retries"].as_u64() > Some(3));
}

#[test]
fn only_an_action_that_changes_nothing_is_a_loop() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"profile": "form-fill"}));
    for _ in 0..9 {
        gate.click(&app, "Idle").ok();
        gate.call("screenshot", json!({})).ok();
    }
    gate.click(&app, "Idle").is("looping");
    assert_eq!(app.clicks("Idle"), 9);
    (0..20).for_each(|_| gate.click(&app, "Refresh").ok());
    (0..12).for_each(|_| gate.act("wait", json!({"duration": 0})).ok());
    gate.click(&app, "Title").ok();
    gate.write(&"x".repeat(20)).ok();
    (0..15).for_each(|_| gate.key("Left").ok());
}

#[test]
fn a_call_that_takes_too_long_times_out_and_lets_go() {
    let desk = Desk::new();
    let _app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"tools": {"computer": {"timeout_ms": 700}}}));
    gate.act("hold_key", json!({"text": "shift", "duration": 60})).is("timeout");
    assert!(!desk.is_anything_held());
}
