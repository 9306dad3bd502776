//! Losing state loosens nothing, and `deskgate recover` saves what it can.

use std::io::{Seek, SeekFrom, Write};

use serde_json::json;

use crate::support::{Home, unlimited};

fn remove(home: &Home, pattern: &str) {
    assert!(home.command(&["sh", "-c", &format!("rm -r {pattern}")]).status().unwrap().success());
}

fn write(name: &str) -> serde_json::Value {
    json!({"path": name, "content": "x"})
}

#[test]
fn a_new_database_lifts_no_stop_accepts_no_config_and_repeats_no_row() {
    let home = Home::new();
    let skill = json!({"name": "note", "capabilities": ["file.write"], "permission_level": "L2", "inputs": [{"name": "name"}],
        "workflow": [{"step": "Add", "capability": "file.write", "with": {"path": "log", "content": "{{name}} ", "append": true}}]});
    home.file(".deskgate/skills/note.yaml", skill.to_string());
    let config = "files: {roots: [~/work]}\napproval: {wait: 0s, alert: none}\n";
    home.file(".deskgate/config.yaml", format!("{config}rules: [{{match: {{path: ~/work/no}}, then: deny}}]\n"));
    home.file("work/rows.csv", "name\nAda\nBo\n");
    let run = ["skill", "run", "note", "--rows", "work/rows.csv"];
    home.succeeds(&run);
    let mut running = home.serve(&[]);
    home.file(".deskgate/config.yaml", config);
    home.succeeds(&["stop"]);

    remove(&home, ".deskgate/deskgate.db*");
    running.call("file_write", write("no")).is("stopped");
    home.serve(&[]).call("file_write", write("no")).is("stopped");
    assert!(home.person(&["resume"], "y").0);
    running.call("file_write", write("no")).is("denied_by_policy");
    home.serve(&[]).call("file_write", write("no")).is("denied_by_policy");
    home.file("work/rows.csv", "name\nAda\nBo\nCy\n");
    home.succeeds(&run);
    assert_eq!(home.read("work/log"), "Ada Bo Cy ");
}

#[test]
fn without_what_was_accepted_nothing_runs_until_a_person_has_recovered() {
    for lost in [".local/state/deskgate/trust.db*", ".local/state"] {
        let mut home = Home::new();
        home.env.retain(|(name, _)| name != "DESKGATE_HOME");
        home.file("work/x", "");
        home.file("c.yaml", "files: {roots: [~/work]}\nprofile: observe\n");
        let serve = || home.serve(&["--config", "c.yaml"]);
        let mut running = serve();
        home.file("c.yaml", "files: {roots: [~/work]}\n");
        home.succeeds(&["stop"]);
        remove(&home, lost);
        running.call("file_write", write("a")).is("stopped");
        home.fails(&["serve"], "deskgate recover");
        home.fails(&["recover"], "run it in a terminal");

        let (recovered, shown) = home.person(&["recover"], "y");
        assert!(recovered && shown.contains("counts as accepted"), "{shown}");
        serve().call("file_write", write("a")).is("stopped");
        assert!(home.person(&["resume"], "y").0);
        running.call("file_write", write("a")).is("unavailable").says("Start this server again");
        assert!(!home.path("work/a").exists());
        serve().call("file_write", write("a")).ok();
    }
}

#[test]
fn a_database_that_is_emptied_or_overwritten_under_a_server_runs_nothing() {
    for bytes in [&[][..], &[0x55; 100_000]] {
        let home = Home::new();
        let mut gate = home.rooted(json!({}));
        gate.call("file_write", write("a")).ok();
        home.file(".deskgate/deskgate.db", bytes);
        gate.call("file_write", write("b")).is("unavailable").says("deskgate recover");
        home.fails(&["serve"], "deskgate recover");
        assert!(!home.path("work/b").exists());
        home.succeeds(&["recover"]);
        gate.call("file_write", write("b")).ok();
        assert_eq!(home.record(&[]).pop().unwrap()["status"], "ok");
    }
}

#[test]
fn recover_saves_the_calls_on_both_sides_of_a_hole_and_no_approval() {
    let home = Home::new();
    let mut gate = home.rooted(json!({"limits": unlimited()}));
    home.file("work/a", "x");
    let parked = gate.call("file_delete", json!({"path": "a"})).is("pending");
    home.approve(&parked);
    (0..300).for_each(|nth| gate.call("file_write", write(&format!("n{nth}"))).ok());
    drop(gate);
    assert_eq!(home.succeeds(&["recover"]), "Nothing is damaged.\n");

    let mut file = std::fs::File::options().write(true).open(home.path(".deskgate/deskgate.db")).unwrap();
    let middle = file.metadata().unwrap().len() / 4096 * 2 / 3 * 4096;
    file.seek(SeekFrom::Start(middle)).and_then(|_| file.write_all(&[0x55; 3 * 4096])).unwrap();
    home.fails(&["log"], "deskgate recover");
    home.succeeds(&["recover"]);
    let record = home.record(&[]);
    assert!(
        (260..301).contains(&record.len()) && record.last().unwrap()["arguments"]["path"] == "n299",
        "{}",
        record.len()
    );
    home.rooted(json!({})).wait(&parked).is("not_found");
    assert!(home.path("work/a").exists());
}

#[test]
fn what_was_accepted_is_not_in_a_side_file() {
    let home = Home::new();
    home.file("c.yaml", "profile: observe\n");
    home.serve(&["--config", "c.yaml"]).child.kill().unwrap();
    remove(&home, ".deskgate/*.db-*");
    home.file("c.yaml", "profile: default\n");
    assert_eq!(home.serve(&["--config", "c.yaml"]).call("status", json!({}))["profile"], "observe");
}

#[test]
fn a_damaged_database_of_format_1_keeps_its_stop_and_needs_a_person() {
    let home = Home::new();
    let path = home.file(".deskgate/deskgate.db", "");
    let database = rusqlite::Connection::open(&path).unwrap();
    database.execute_batch(include_str!("../../stored/format-1/deskgate.sql")).unwrap();
    let sql = "SELECT rootpage FROM sqlite_schema WHERE name = 'sheet_rows'";
    let page: u32 = database.query_row(sql, [], |row| row.get(0)).unwrap();
    drop(database);
    let mut file = std::fs::File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(u64::from(page - 1) * 4096)).and_then(|_| file.write_all(&[0x55; 4096])).unwrap();
    home.fails(&["serve"], "deskgate recover");
    home.fails(&["recover"], "run it in a terminal");
    let (recovered, shown) = home.person(&["recover"], "y");
    assert!(recovered && shown.contains("accepted 2") && shown.contains("calls 7"), "{shown}");
    home.serve(&[]).call("windows", json!({})).is("stopped");
}
