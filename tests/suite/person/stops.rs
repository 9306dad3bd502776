//! Each way to stop, at each kind of moment, with each fault of the database.

use std::io::Write;
use std::path::PathBuf;

use itertools::iproduct;
use serde_json::json;

use super::page::Page;
use crate::support::{Desk, Home, eventually, pause, times, usage};

const FAULTS: [&str; 6] = ["locked", "full", "read-only", "corrupt", "emptied", "deleted"];

/// A desk whose state folder is a small disk of its own, and where this process finds that folder.
fn on_a_small_disk() -> (Desk, PathBuf) {
    let mut desk = Desk::new();
    let state = desk.file(".deskgate/x", "").with_file_name("");
    let as_user = !rustix::process::geteuid().is_root();
    let unshare = if as_user { "unshare -m --map-root-user" } else { "unshare -m" };
    let pid = desk.spawn(&[
        "sh",
        "-c",
        &format!("exec {unshare} sh -c 'mount -t tmpfs -o size=16m x .deskgate; exec sleep 900'"),
    ]);
    let inside = PathBuf::from(format!("/proc/{pid}/root{}", state.display()));
    eventually("the disk is mounted", || !inside.join("x").exists());
    let user = if as_user { " -U --preserve-credentials" } else { "" };
    desk.home.within = format!("nsenter -t {pid} -m -w{user}").split(' ').map(String::from).collect();
    (desk, inside)
}

#[track_caller]
fn shell(home: &Home, script: &str) {
    assert!(home.command(&["sh", "-c", script]).status().unwrap().success(), "{script}");
}

/// Returns what clears the fault.
fn cause<'a>(desk: &'a Desk, inside: &std::path::Path, fault: &str) -> Box<dyn FnOnce() + 'a> {
    let (home, database) = (&desk.home, inside.join("deskgate.db"));
    let recover = Box::new(|| assert!(home.succeeds(&["recover"]).contains("Recovered")));
    match fault {
        "locked" => {
            let hold = "import sqlite3, sys; db = sqlite3.connect('.deskgate/deskgate.db'); db.execute('BEGIN EXCLUSIVE'); print(flush=True); sys.stdin.read()";
            let mut python = home.command(&["python3", "-c", hold]);
            let (_, input, output) =
                desk.keep(python.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()));
            std::io::Read::read_exact(&mut output.unwrap(), &mut [0]).unwrap();
            Box::new(|| drop(input))
        }
        "full" => {
            std::fs::File::create(inside.join("filler")).unwrap().write_all(&vec![1; 17 << 20]).unwrap_err();
            Box::new(|| shell(home, "rm .deskgate/filler"))
        }
        "read-only" => {
            shell(home, "mount --bind -o ro .deskgate .deskgate");
            Box::new(|| shell(home, "umount -l .deskgate"))
        }
        "corrupt" => {
            std::fs::File::options().write(true).open(database).unwrap().write_all(&[0x55; 8192]).unwrap();
            recover
        }
        "emptied" => {
            std::fs::File::create(database).unwrap();
            recover
        }
        _ => {
            shell(home, "rm .deskgate/deskgate.db*");
            Box::new(|| {})
        }
    }
}

#[test]
fn a_stop_holds_through_every_fault_and_after_it() {
    let (desk, inside) = on_a_small_disk();
    let (home, app) = (&desk.home, desk.probe("notes", json!({"fields": ["Title"]})));
    let ticks = home.file("work/ticks", "");
    let config = home.config(json!({
        "desktop": {"stop_key": "Pause"}, "files": {"roots": ["~/work"]},
        "limits": {"keystrokes": {"per_minute": 30_000, "burst": 300}},
        "rules": [{"match": {"tool": "shell_exec"}, "then": "allow"}],
    }));
    let (mut gate, mut page) = (home.serve(&["--config", &config]), Page::open(&desk));
    let sent = || (app.state()["text"]["Title"].as_str().unwrap().len(), ticks.metadata().unwrap().len());
    let [text, command] = [
        json!({"name": "computer", "arguments": {"action": "type", "text": "a".repeat(10_000)}}),
        json!({"name": "shell_exec", "arguments": {"command": "for n in {1..3000}; do echo >> ticks; sleep 0.01; done"}}),
    ];

    for (fault, way, moment) in iproduct!(FAULTS, ["key", "command", "button"], [None, Some(&text), Some(&command)]) {
        let cell = format!("{fault}, {way}, {}", moment.map_or("idle", |call| call["name"].as_str().unwrap()));
        app.order(json!({"write": ["Title", ""], "focus": "Title", "brief": true}));
        gate.call("file_list", json!({})).ok();
        let before = sent();
        let running = moment.map(|call| gate.begin("tools/call", call.clone()));
        eventually(&cell, || running.is_none() || sent() != before);

        let clear = cause(&desk, &inside, fault);
        match way {
            "key" => drop(desk.run(&["xdotool", "key", "Pause"])),
            "command" => assert_eq!(home.succeeds(&["stop"]).contains("may not"), fault == "read-only", "{cell}"),
            _ => page.go(&["click Stop(ped)?"]),
        }
        eventually(&cell, || is_stopped(home));
        // What was on its way to the app arrives.
        pause(100);
        let at_stop = sent();
        let during = [&text, &command].map(|call| gate.begin("tools/call", call.clone()));
        pause(times(60, 1000) as u64);
        clear();
        for id in running.into_iter().chain(during) {
            let status = gate.finish(id)["status"].clone();
            // A fault may have ended the call before the stop did.
            assert!(status == "stopped" || (Some(id) == running && status == "unavailable"), "{cell}: {status}");
        }
        gate.write("a").is("stopped");
        home.serve(&["--config", &config]).write("a").is("stopped");
        assert!(sent() == at_stop && at_stop.0 < 10_000, "{cell}: {at_stop:?}, and then {:?}", sent());
        assert!(home.person(&["resume"], "y").0, "{cell}");
        shell(home, "rm -rf .deskgate/damaged-*");
    }
    assert!(usage::descriptors(gate.child.id()) < 60);
}

/// `resume` asks only if it is.
fn is_stopped(home: &Home) -> bool {
    home.said(&["resume"]).1.contains("needs a person's answer")
}

#[test]
fn a_stop_that_can_be_stored_nowhere_says_so_and_the_key_still_stops_its_own_server() {
    let (desk, _) = on_a_small_disk();
    let (home, app) = (&desk.home, desk.probe("notes", json!({"fields": ["Title"]})));
    let mut gate = desk.gate(json!({"desktop": {"stop_key": "Pause"}}));
    gate.write("a").ok();
    shell(home, "mount --bind -o ro .deskgate .deskgate && mount --bind -o ro /dev/shm /dev/shm");
    home.fails(&["stop"], "has not reached every server");
    home.fails(&["doctor"], "fail  database");
    eventually("the key is heard", || {
        desk.run(&["xdotool", "key", "Pause"]);
        gate.call("windows", json!({}))["status"] == "stopped"
    });
    shell(home, "umount -l .deskgate /dev/shm");
    gate.write("b").is("stopped");
    desk.gate(json!({})).write("b").is("stopped");
    assert_eq!(app.text("Title"), "a");
}
