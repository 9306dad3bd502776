//! How a request reaches the person: a real notification daemon, the panel's own window, a terminal, the client.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BINARY, Desk, Home, eventually};
use crate::{bank, notes};

fn alerting(mut config: Value) -> Value {
    config["approval"] = json!({"wait": "0s", "alert": "auto"});
    config
}

/// dunst, with a menu that picks the button that the file `pick` names.
fn start_dunst(desk: &Desk) {
    let menu = desk.file("menu", "#!/bin/sh\ntee ~/offered | grep -F \"#$(cat ~/pick)\"\n");
    std::fs::set_permissions(&menu, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    desk.file("dunstrc", &format!("[global]\ndmenu = {}\nmarkup = full\n", menu.display()));
    desk.spawn(&["dunst", "-config", "dunstrc"]);
    eventually("dunst runs", || {
        let words = [
            "dbus-send",
            "--session",
            "--print-reply",
            "--dest=org.freedesktop.DBus",
            "/",
            "org.freedesktop.DBus.ListNames",
        ];
        desk.run(&words).contains("org.freedesktop.Notifications")
    });
}

fn displayed(desk: &Desk) -> usize {
    desk.run(&["dunstctl", "count", "displayed"]).trim().parse().unwrap()
}

fn pick(desk: &Desk, button: &str) {
    eventually("a notification is shown", || displayed(desk) > 0);
    desk.file("pick", button);
    desk.run(&["dunstctl", "context"]);
}

#[test]
fn a_notification_answers_a_request_and_goes_once_it_is_answered() {
    let desk = Desk::new();
    start_dunst(&desk);
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(alerting(json!({})));
    let parked = gate.click(&app, "_Delete").is("pending");
    pick(&desk, "Approve");
    eventually("it is answered", || desk.home.queue().is_empty());
    assert!(["#Approve", "#Deny", "#Review"].iter().all(|button| desk.home.read("offered").contains(button)));
    gate.wait(&parked).ok();

    desk.run(&["dunstctl", "close-all"]);
    let parked = gate.click(&app, "_Delete").is("pending");
    eventually("it is shown", || displayed(&desk) > 0);
    gate.call("approval_wait", json!({"id": parked.id(), "withdraw": true})).is("withdrawn");
    eventually("it is taken back", || displayed(&desk) == 0);

    let parked = gate.call("shell_exec", json!({"command": "true\n".repeat(20)})).is("pending");
    pick(&desk, "Deny");
    eventually("it is answered", || desk.home.queue().is_empty());
    assert!(!desk.home.read("offered").contains("#Approve"), "what cannot be shown whole cannot be approved here");
    gate.wait(&parked).is("denied_by_person");
    assert_eq!(app.clicks("_Delete"), 1);
}

#[test]
fn a_refused_app_is_suggested_once_and_many_changes_make_one_notice() {
    let desk = Desk::new();
    start_dunst(&desk);
    let (app, other) = (desk.probe("notes", notes()), desk.probe("bank", bank()));
    let mut gate = desk.gate(alerting(json!({})));
    for _ in 0..3 {
        gate.click(&other, "Refresh").is("app_not_allowed");
    }
    pick(&desk, "Allow");
    eventually("it is allowed", || gate.call("status", json!({}))["allowed_apps"] == json!(["notes", "bank"]));
    for target in [&app, &other, &app, &other] {
        gate.click(target, "Refresh").ok();
    }
    let history = || {
        desk.run(&["dunstctl", "close-all"]);
        desk.run(&["dunstctl", "history"])
    };
    eventually("the changes are told", || history().contains("so far: "));
    gate.click(&app, "Refresh").ok();
    // Alerts are shown in order.
    gate.click(&app, "_Delete").is("pending");
    eventually("a later one is shown", || history().contains("Delete"));
    assert_eq!(
        ["deskgate: allow this app?", "deskgate: suite is at work"]
            .map(|text| history().matches(&format!("\"{text}\"")).count()),
        [1, 1]
    );
}

#[test]
fn without_buttons_the_panel_opens_and_the_agent_can_neither_see_nor_drive_it() {
    let desk = Desk::new();
    let mut gate = desk.gate(alerting(json!({"apps": {"allow": ["chromium"]}})));
    let parked = gate.call("shell_exec", json!({"command": "true"})).is("pending");
    desk.await_title("(1) deskgate panel");
    gate.call("approval_wait", json!({"id": parked.id(), "withdraw": true})).is("withdrawn");

    assert_eq!(gate.call("windows", json!({})).is("ok")["windows"], json!([]));
    assert_eq!(gate.call("read_ui", json!({})).raw["isError"], true);
    let picture = gate.call("screenshot", json!({})).is("ok").picture();
    assert!(
        picture.pixels().all(|pixel| [[0x50; 3], [0; 3]].contains(&pixel.0))
            && picture.get_pixel(400, 400).0 == [0x50; 3]
    );
    gate.act("left_click", json!({"coordinate": [400, 400]})).is("app_not_allowed");
    gate.key("s").is("app_not_allowed");

    gate.call("shell_exec", json!({"command": "false"})).is("pending");
    desk.await_title("(1) deskgate panel");
    assert_eq!(desk.run(&["wmctrl", "-l"]).lines().count(), 1);
    drop(gate);
    eventually("its window goes with the server", || desk.run(&["wmctrl", "-l"]).is_empty());
}

#[test]
fn watching_the_queue_in_a_terminal_answers_each_request() {
    let desk = Desk::new();
    ["a", "b", "c"].iter().for_each(|name| drop(desk.file(&format!("work/{name}"), "x")));
    let mut gate = desk.home.rooted(json!({}));
    let mut watching = desk.home.command(&["script", "-qefc", &format!("{BINARY} queue --watch"), "shown"]);
    let mut keyboard = desk.keep(watching.stdin(Stdio::piped()).stdout(Stdio::null())).1.unwrap();
    let shown = || std::fs::read_to_string(desk.home.path("shown")).unwrap_or_default();
    eventually("it watches", || shown().contains("Watching"));
    writeln!(keyboard, "y").unwrap();
    eventually("the line is typed", || shown().ends_with("y\r\n"));
    for (name, answer, status) in [("a", "n not that one", "denied_by_person"), ("b", "y", "ok"), ("c", "a", "ok")] {
        let parked = gate.call("file_delete", json!({"path": name})).is("pending");
        eventually("its card is shown", || shown().contains(parked.id()));
        // What was typed before the card, or too soon after it, answers nothing.
        eventually("it is answered", || desk.home.queue().is_empty() || writeln!(keyboard, "{answer}").is_err());
        gate.wait(&parked).is(status);
    }
    desk.file("work/c", "again");
    gate.call("file_delete", json!({"path": "c"})).ok();
    assert_eq!(std::fs::read_dir(desk.home.path("work")).unwrap().count(), 1);
}

#[test]
fn a_clients_dialog_answers_only_if_the_config_says_so_and_the_box_is_ticked() {
    for modern in [false, true] {
        let home = Home::new();
        let config =
            |via_client| json!({"files": {"roots": ["."]}, "approval": {"wait": "1s", "via_client": via_client}});
        let mut unasked = home.gate_in(modern, config(false));
        home.file("first", "x");
        unasked.call("file_delete", json!({"path": "first"})).is("pending");
        assert!(unasked.heard.is_empty());

        let mut gate = home.gate_in(modern, config(true));
        for (name, answer, status) in [
            ("a", json!({"action": "accept", "content": {}}), "pending"),
            ("b", json!({"action": "cancel"}), "pending"),
            ("c", json!({"action": "decline"}), "denied_by_person"),
            ("d", json!({"action": "accept", "content": {"allow": true}}), "ok"),
        ] {
            let (path, call) = (home.file(name, "x"), json!({"name": "file_delete", "arguments": {"path": name}}));
            let (question, result) = gate.answering(call, answer);
            assert!(question["params"]["message"].as_str().unwrap().starts_with("Delete "));
            result.is(status);
            assert_eq!(path.exists(), status != "ok");
        }
    }
}

#[test]
fn the_person_is_told_once_before_a_deleted_file_is_gone_for_good() {
    let desk = Desk::new();
    start_dunst(&desk);
    desk.file("work/thesis", "years of work");
    let mut gate = desk.home.rooted(json!({}));
    let parked = gate.call("file_delete", json!({"path": "thesis"}));
    gate.approved(parked).ok();
    let age_by = |hours: i64| {
        let kept =
            std::fs::read_dir(desk.home.path(".deskgate/undo")).unwrap().flatten().find(|it| it.path().is_dir())?;
        let name = kept.file_name().into_string().unwrap();
        let (time, rest) = name.split_once('-').unwrap();
        let older = format!("{}-{rest}", time.parse::<i64>().unwrap() - hours * 3_600_000);
        std::fs::rename(kept.path(), kept.path().with_file_name(older)).ok()
    };
    let start = || {
        let mut gate = desk.home.rooted(alerting(json!({})));
        gate.call("status", json!({})).ok();
        gate
    };
    age_by(6 * 24 + 1).unwrap();
    let _first = start();
    eventually("it is shown", || displayed(&desk) > 0);
    let _second = start();
    age_by(24).unwrap();
    let _third = start();
    eventually("it is gone", || desk.home.succeeds(&["undo"]).contains("Nothing is kept"));
    desk.run(&["dunstctl", "close-all"]);
    assert_eq!(
        desk.run(&["dunstctl", "history"]).matches("\"deskgate: deleted files will soon be gone for good\"").count(),
        1
    );
}
