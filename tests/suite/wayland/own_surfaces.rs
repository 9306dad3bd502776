//! The desktop's own surfaces get no input, and do not show what is hidden.

use serde_json::json;

use super::desk;
use crate::notes;
use crate::support::{eventually, pause};

#[test]
fn a_notification_or_the_overview_over_an_allowed_window_gets_nothing() {
    let desk = desk();
    let _vault = desk.probe("keepassxc", json!({"at": [700, 400], "colour": "#ff0000"}));
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    gate.click(&app, "Refresh").ok();
    if desk.is_on("gnome") {
        desk.compositor().order(json!(["overview", true]));
        pause(500);
        gate.write("a").is("app_not_allowed");
        let picture = gate.call("screenshot", json!({})).is("ok").picture();
        assert!(!picture.pixels().any(|pixel| pixel.0[0] > 200 && pixel.0[1] < 50));
    } else {
        let fixed = "anchor=top-left\nwidth=700\nheight=400\non-button-left=exec touch clicked\n";
        desk.spawn(&["mako", "--config", desk.file("mako", fixed).to_str().unwrap()]);
        let lines = "line\n".repeat(30);
        eventually("it is shown", || {
            desk.home.command(&["notify-send", "News", &lines]).output().unwrap().status.success()
        });
        pause(700);
    }
    let refused = gate.click(&app, "Refresh");
    assert!(refused["status"] == "app_not_allowed" || refused["status"] == "stale", "{}", refused.head);
    assert_eq!((app.clicks("Refresh"), app.text("Title")), (1, String::new()));
    assert!(!desk.home.path("clicked").exists());
}

/// As dmenu does. Only sway gives such a window the keyboard, and goes on naming the other.
#[test]
fn a_launcher_of_xwayland_gets_no_keys() {
    let desk = desk();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    gate.write("a").ok();
    let launcher = desk.probe("dmenu", json!({"popup": true, "at": [900, 0], "env": {"GDK_BACKEND": "x11"}}));
    launcher.order(json!({"grab": true}));
    let is_sent = gate.write("b")["status"] == "ok";
    assert_eq!(app.text("Title"), if is_sent { "ab" } else { "a" });
    launcher.assert_untouched();
}
