//! The private desktop, launched apps and the demo: what is started, and that nothing of it stays.

use std::path::Path;

use serde_json::json;

use crate::notes;
use crate::support::{Desk, Home, eventually};

/// The environments of all running processes that were started with this home.
fn running(home: &Home) -> Vec<String> {
    let mark = format!("DESKGATE_HOME={}", home.path(".deskgate").display());
    let all =
        std::fs::read_dir("/proc").unwrap().filter_map(|entry| std::fs::read(entry.ok()?.path().join("environ")).ok());
    all.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .filter(|environment| environment.contains(&mark))
        .collect()
}

fn private_variable(home: &Home, name: &str) -> String {
    let inside = running(home).into_iter().find(|environment| environment.contains("XAUTHORITY=")).unwrap();
    inside.split('\0').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap().to_owned()
}

#[test]
fn a_private_desktop_works_without_a_display_admits_nobody_else_and_leaves_nothing() {
    for killed in [false, true] {
        let home = Home::new();
        std::fs::write(home.path("note.txt"), "").unwrap();
        let config = home.config(json!({"desktop": {"backend": "auto"}}));
        let mut gate = home.serve(&["--config", &config, "--private-desktop", "--", "mousepad", "note.txt"]);
        gate.write("Only here").ok();
        gate.key("ctrl+s").ok();
        eventually("it is saved", || std::fs::read_to_string(home.path("note.txt")).unwrap() == "Only here");

        let (display, authority) = (private_variable(&home, "DISPLAY"), private_variable(&home, "XAUTHORITY"));
        let enters = |cookie: &str| {
            home.command(&["xprop", "-display", &display, "-root"])
                .env("XAUTHORITY", cookie)
                .output()
                .unwrap()
                .status
                .success()
        };
        assert!(enters(&authority) && !enters("/dev/null"));

        let parked = gate.key("ctrl+q").is("pending");
        if killed {
            gate.child.kill().unwrap();
        }
        drop(gate);
        eventually("everything has ended", || running(&home).is_empty());
        assert!(!Path::new(&authority).parent().unwrap().exists());
        home.gate(json!({})).approved(parked).is("stale");
    }
}

#[test]
fn with_a_display_it_is_a_window_that_leaves_the_persons_mouse_alone() {
    let desk = Desk::sized(1600, 1000);
    let app = desk.probe("notes", notes());
    let pointer = || desk.run(&["xdotool", "getmouselocation"]).split(" screen").next().unwrap().to_owned();
    let (before, config) = (pointer(), desk.home.config(json!({"desktop": {"backend": "auto"}})));
    let mut gate = desk.home.serve(&["--config", &config, "--private-desktop", "--", "mousepad"]);
    desk.await_title("the agent's desktop");
    gate.write("Inside").ok();
    gate.press("Edit").ok();
    gate.await_text("Select All");
    assert_eq!(pointer(), before);
    app.assert_untouched();

    // Its request stops input on the person's display too, where it could be answered.
    gate.key("ctrl+q").is("pending");
    desk.gate(json!({})).act("focus", json!({"app": "notes"})).is("waiting_for_person");
}

#[test]
fn a_launched_app_ends_with_the_server() {
    let desk = Desk::new();
    let mut gate = desk.gate(json!({"apps": {"allow": ["mousepad", "no-such-app"]}}));
    gate.act("launch", json!({"app": "no-such-app"})).is("not_found");
    assert_eq!(gate.act("launch", json!({"app": "mousepad"})).is("ok")["window"]["app"], "mousepad");
    gate.write("x").ok();
    gate.child.kill().unwrap();
    eventually("mousepad has ended", || desk.run(&["wmctrl", "-l"]).is_empty());
}

#[test]
fn the_demo_runs_and_saves_its_pictures() {
    let home = Home::new();
    let output = home.cli(&["demo", "--out", "pictures"]);
    let told = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{told}{}", String::from_utf8_lossy(&output.stderr));
    assert!(
        ["Grüße", "app_not_allowed", "rate_limited", "note.txt"].iter().all(|words| told.contains(words)),
        "{told}"
    );
    assert_eq!(std::fs::read_dir(home.path("pictures")).unwrap().count(), 3);
    eventually("everything has ended", || running(&home).is_empty());
}
