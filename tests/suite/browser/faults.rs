//! A browser that cannot be guarded gets no input, and what was held never leaves.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use super::{ENGINES, browse, changes, desk, held, icon, site};
use crate::support::{eventually, pause, signal};

#[test]
fn a_browser_without_a_guard_is_an_error_and_gets_no_input() {
    let (desk, site) = (desk(), site());
    let snap = desk.file("bin/brave", "#!/bin/sh\nexec /snap/bin/brave \"$@\"\n");
    std::fs::set_permissions(snap, PermissionsExt::from_mode(0o755)).unwrap();
    let profile = format!("--user-data-dir={}", desk.home.path(".deskgate/browsers/chromium").display());
    desk.open(&["chromium", "--force-renderer-accessibility", &profile, &site.url("/")], "Records");
    let mut gate = desk.gate(json!({"apps": {"allow": ["chromium", "brave", "msedge"]}, "browser": null}));
    gate.act("launch", json!({"app": "msedge"})).is("not_found");
    gate.act("launch", json!({"app": "brave"})).is("unavailable").says("snap");
    gate.act("launch", json!({"app": "chromium"})).is("unavailable").says("already running");
    gate.await_text("Sign in");
    gate.press("Store").is("app_not_allowed").says("launch");
}

#[test]
fn what_is_held_stays_unsent_when_the_browser_or_the_server_ends() {
    for engine in ENGINES {
        let (desk, site) = (desk(), site());
        let mut gate = browse(&desk, engine, &site, "/", json!({}));
        let parked = held(&mut gate, icon).is("pending");
        signal(desk.run(&["xdotool", "getactivewindow", "getwindowpid"]).trim().parse().unwrap(), Signal::KILL);
        eventually("the card to go", || desk.home.queue().is_empty());
        gate.wait(&parked).is("stale");

        gate.act("launch", json!({"app": engine, "open": site.url("/")})).ok();
        gate.await_text("Sign in");
        held(&mut gate, icon).is("pending");
        // However late its reaper gets to it, the browser must not notice that the server has gone.
        let browser = desk.run(&["xdotool", "getactivewindow", "getwindowpid"]);
        let reaper = desk.run(&["ps", "-o", "ppid=", browser.trim()]).trim().parse().unwrap();
        signal(reaper, Signal::STOP);
        signal(gate.child.id(), Signal::KILL);
        pause(700);
        signal(reaper, Signal::CONT);
        let has_ended = || !desk.run(&["wmctrl", "-l"]).contains("Records");
        eventually("the browser to end", has_ended);
        desk.home.succeeds(&["deny", desk.home.queue()[0]["id"].as_str().unwrap()]);

        let mut gate = browse(&desk, engine, &site, "/", json!({}));
        held(&mut gate, icon).is("pending");
        signal(gate.child.id(), Signal::TERM);
        eventually("the browser to end", has_ended);
        pause(500);
        assert_eq!(changes(&site), [""; 0], "{engine}");
    }
}
