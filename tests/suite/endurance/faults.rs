//! What deskgate stands on breaks: it says so, does nothing unguarded, and goes on once that is mended.

use std::io::Write;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::json;

use crate::notes;
use crate::support::{BINARY, Desk, Home, eventually, pause, plain, signal, usage};

#[test]
fn a_full_disk_stops_every_action_until_there_is_room() {
    let desk = Desk::new();
    let (app, state) = (desk.probe("notes", notes()), desk.home.path(".deskgate"));
    std::fs::create_dir(&state).unwrap();
    let small = ["bwrap", "--dev-bind", "/", "/", "--size", "2000000", "--tmpfs", state.to_str().unwrap(), BINARY];
    let mut gate = desk.home.serve_by(&small, &["--config", &desk.home.config(json!({}))]);
    gate.call("windows", json!({})).ok();

    let filler = PathBuf::from(format!("/proc/{}/root{}/filler", usage::child(gate.child.id()), state.display()));
    let full = std::fs::File::create(&filler).unwrap().write_all(&[1; 2_000_000]).unwrap_err();
    assert_eq!(full.kind(), std::io::ErrorKind::StorageFull);
    gate.press("Refresh").is("unavailable").says("full");
    gate.press("Delete").is("unavailable").says("full");
    app.assert_untouched();

    std::fs::remove_file(filler).unwrap();
    gate.press("Refresh").ok();
    gate.press("Delete").is("pending");
    assert_eq!((app.clicks("Refresh"), app.clicks("_Delete")), (1, 0));
}

#[test]
fn a_locked_database_stops_every_action_until_it_is_free() {
    let home = Home::new();
    let (mut gate, write) = (home.rooted(json!({})), json!({"path": "new", "content": "x"}));
    gate.call("status", json!({})).ok();
    let database = rusqlite::Connection::open(home.path(".deskgate/deskgate.db")).unwrap();
    database.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let calls = [(); 6].map(|()| gate.begin("tools/call", json!({"name": "file_write", "arguments": write})));
    for id in calls {
        gate.finish(id).is("unavailable").says("holds a lock");
    }
    assert!(!home.path("work/new").exists());
    drop(database);
    gate.call("file_write", write).ok();
}

#[test]
fn a_restarted_x_server_is_driven_and_guarded_again() {
    let desk = Desk::new();
    let (_first, mut gate) = (desk.probe("notes", notes()), desk.gate(json!({"desktop": {"stop_key": "Pause"}})));
    gate.press("Refresh").ok();
    let start_again = desk.end_display();
    gate.press("Refresh").is("unavailable").says("display");
    start_again();
    let app = desk.probe("notes", notes());
    gate.press("Refresh").ok();
    gate.parks("delete", |gate| gate.press("Delete"));
    assert_eq!((app.clicks("Refresh"), app.clicks("_Delete")), (1, 0));
    eventually("the stop key is heard", || {
        desk.run(&["xdotool", "key", "Pause"]);
        gate.call("windows", json!({}))["status"] == "stopped"
    });
}

#[test]
fn without_the_accessibility_bus_everything_asks_until_it_is_back() {
    let desk = Desk::new();
    let (first, mut gate) = (desk.probe("notes", notes()), desk.gate(json!({})));
    gate.press("Refresh").ok();
    let start_again = desk.end_accessibility();
    gate.parks("unknown", |gate| gate.click(&first, "Refresh"));
    assert_eq!(first.clicks("Refresh"), 1);
    start_again();
    let second = desk.probe("notes", notes());
    gate.press("Refresh").ok();
    gate.parks("delete", |gate| gate.press("Delete"));
    assert_eq!((second.clicks("Refresh"), second.clicks("_Delete")), (1, 0));
}

#[test]
fn a_frozen_app_gets_nothing_and_is_driven_once_it_wakes() {
    let desk = Desk::new();
    let (app, mut gate) = (desk.probe("notes", notes()), desk.gate(json!({})));
    gate.write("a").ok();
    let spot = gate.spot(&app, "Refresh");
    signal(app.pid, Signal::STOP);
    gate.parks("unknown", |gate| gate.act("left_click", json!({"coordinate": spot})));
    gate.parks("unknown", |gate| gate.write("b"));
    gate.call("screenshot", json!({})).ok();
    signal(app.pid, Signal::CONT);
    gate.write("c").ok();
    assert_eq!((app.text("Title"), app.clicks("Refresh")), ("ac".into(), 0));
}

#[test]
fn an_upstream_that_floods_holds_up_no_other() {
    let home = Home::new();
    let servers = json!({"loud": plain(&home, "loud", &["flood"]), "calm": plain(&home, "calm", &[])});
    let mut gate = home.gate(json!({"mcp_servers": servers, "limits": crate::support::unlimited()}));
    assert_eq!(gate.call("mcp_loud_echo", json!({}))["server"], "loud");
    let mut used = Vec::new();
    for _ in 0..super::times(30, 300) {
        assert_eq!(gate.call("mcp_calm_echo", json!({}))["server"], "calm");
        used.push(usage::memory(gate.child.id()));
        gate.heard.clear();
        pause(100);
    }
    let (early, late, logs) = (used[used.len() / 3], used[used.len() - 1], usage::disk(&home.path(".deskgate/logs")));
    println!("under a flood: {early:.0} MB, later {late:.0} MB, and {logs:.1} MB of logs");
    assert!(home.path("loud/flooding").exists() && late < early + 10.0 && logs < 2.0);
}
