//! The record and the log files.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::notes;
use crate::support::{Desk, Home, eventually};

/// Everything that deskgate has written, as text.
fn everything(home: &Home) -> String {
    let files =
        [".deskgate", ".deskgate/logs"].into_iter().flat_map(|folder| std::fs::read_dir(home.path(folder)).unwrap());
    files
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect()
}

#[test]
fn each_call_is_recorded_under_its_task_and_logged() {
    let mut desk = Desk::new();
    desk.home.env.push(("DESKGATE_DEBUG".into(), "1".into()));
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    let [x, y] = app.at("Refresh");
    let arguments = json!({"action": "left_click", "coordinate": format!("[{x}, {y}]")});
    gate.rpc("tools/call", json!({"name": "computer", "arguments": arguments, "_meta": {"task": "invoices"}}));
    let own = gate.call("status", json!({}))["task"].as_str().unwrap().to_owned();
    gate.call("nothing", json!({})).is("not_found");

    let [entry] = &desk.home.record(&["--task", "invoices"])[..] else { panic!("not one entry") };
    for (key, value) in
        [("client", "suite"), ("app", "notes"), ("label", "Refresh"), ("verdict", "notify"), ("status", "ok")]
    {
        assert_eq!(entry[key], value, "{entry}");
    }
    assert_eq!(entry["arguments"]["coordinate"], json!([x, y]));
    assert!(
        entry["duration_ms"].is_number() && entry["result_bytes"].as_u64() > Some(0) && entry["reasons"][0].is_string()
    );
    assert_eq!(desk.home.record(&["--task", &own]).len(), 2);

    let file = std::fs::read_dir(desk.home.path(".deskgate/logs")).unwrap().next().unwrap().unwrap().path();
    let lines: Vec<Value> =
        std::fs::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of_task: Vec<&Value> =
        lines.iter().filter(|line| line["task_id"] == "invoices").map(|line| &line["message"]).collect();
    assert_eq!(of_task, ["tool_call_start", "arguments_adapted", "tool_call_end", "result_backfill"]);
    assert!(lines[1]["before"].as_str().unwrap().contains(", ") && !lines[1]["after"].as_str().unwrap().contains(", "));
    assert_eq!(desk.home.path(".deskgate/deskgate.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_action_is_recorded_before_it_is_sent_and_not_sent_if_it_cannot_be() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    gate.call("windows", json!({})).ok();
    let database = rusqlite::Connection::open(desk.home.path(".deskgate/deskgate.db")).unwrap();
    database
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON calls BEGIN SELECT raise(FAIL, 'disk full'); END")
        .unwrap();
    gate.press("Refresh").is("unavailable").says("disk full");
    app.assert_untouched();

    database.execute_batch("DROP TRIGGER full").unwrap();
    gate.begin_action(json!({"action": "hold_key", "text": "shift", "duration": 25}));
    eventually("the key is down", || desk.is_anything_held());
    gate.child.kill().unwrap();
    let last = desk.home.record(&[]).pop().unwrap();
    assert_eq!((&last["arguments"]["action"], &last["status"]), (&json!("hold_key"), &Value::Null));
}

#[test]
fn a_password_is_kept_nowhere_however_it_is_entered() {
    let mut desk = Desk::new();
    desk.home.env.push(("DESKGATE_DEBUG".into(), "1".into()));
    let app = desk.probe("notes", json!({"fields": ["User", "Password"]}));
    let mut gate = desk.gate(json!({}));
    gate.write("visible-name").ok();
    let mut told = String::new();
    for (tool, arguments) in [
        ("computer", json!({"action": "type", "text": "\tquince one"})),
        ("fill_form", json!({"fields": [{"label": "Password", "value": "quince two"}]})),
        ("computer", json!({"action": "key", "text": "ǯ"})),
    ] {
        let parked = gate.call(tool, arguments).is("pending");
        assert_eq!(parked["kinds"], json!(["access"]));
        told += &format!("{parked:?} {:?}", desk.home.queue());
        told += &format!("{:?}", gate.approved(parked).is("ok"));
    }
    told += &gate.call("read_ui", json!({})).text();
    assert_eq!(app.text("Password"), "quince twoǯ");
    told += &everything(&desk.home);
    assert!(told.contains("visible-name") && !told.contains("quince") && !told.contains('ǯ'));
}

#[test]
fn the_record_keeps_only_what_its_limits_allow() {
    let home = Home::new();
    let calls = |config: Value, count| {
        let mut gate = home.gate(config);
        (0..count).for_each(|_| gate.call("status", json!({})).ok());
        home.record(&[]).len()
    };
    assert_eq!(calls(json!({}), 6), 6);
    assert_eq!(calls(json!({"record": {"max_calls": 3}}), 1), 4);
    let database = rusqlite::Connection::open(home.path(".deskgate/deskgate.db")).unwrap();
    database.execute("UPDATE calls SET time = time - 7200000", []).unwrap();
    assert_eq!(calls(json!({"record": {"keep": "1h"}}), 1), 1);
}

#[test]
fn a_store_from_a_newer_version_is_left_alone() {
    let home = Home::new();
    assert!(home.cli(&["queue"]).status.success());
    let database = rusqlite::Connection::open(home.path(".deskgate/deskgate.db")).unwrap();
    assert_eq!(database.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0)).unwrap(), 2);
    database.pragma_update(None, "user_version", 99).unwrap();
    let refused = home.cli(&["serve"]);
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("newer deskgate"));
}
