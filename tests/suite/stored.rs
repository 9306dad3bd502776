//! What a release has stored opens whole. `tests/stored/format-N` is a home that the real binary wrote, at `/mnt`.

use serde_json::json;

use crate::support::{Home, eventually, fixture};

/// A copy of the sample that is seen at the path where it was made, as if that were a moment ago.
fn restored(format: &str) -> Home {
    let mut home = Home::new();
    let (sample, root) = (format!("{}/tests/stored/{format}/.", env!("CARGO_MANIFEST_DIR")), home.path(""));
    assert!(home.command(&["cp", "-r", &sample, &fixture("echo_server.py"), "."]).status().unwrap().success());
    let database = rusqlite::Connection::open(home.path(".deskgate/deskgate.db")).unwrap();
    database.execute_batch(&home.read("deskgate.sql")).unwrap();
    if let Ok(trust) = std::fs::read_to_string(home.path("trust.sql")) {
        rusqlite::Connection::open(home.path(".deskgate/trust.db")).unwrap().execute_batch(&trust).unwrap();
    }
    let made: i64 = database.query_row("SELECT max(time) FROM calls", [], |row| row.get(0)).unwrap();
    let age = jiff::Timestamp::now().as_millisecond() - made;
    database.execute("UPDATE calls SET time = time + ?", [age]).unwrap();
    database.execute("UPDATE requests SET created = created + ?1, expires = expires + ?1", [age]).unwrap();
    for kept in std::fs::read_dir(home.path(".deskgate/undo")).unwrap().flatten().collect::<Vec<_>>() {
        let name = kept.file_name().into_string().unwrap();
        let (time, rest) = name.split_once('-').unwrap();
        let now = kept.path().with_file_name(format!("{}-{rest}", time.parse::<i64>().unwrap() + age));
        std::fs::rename(kept.path(), now).unwrap();
    }
    let within = ["bwrap", "--dev-bind", "/", "/", "--bind", root.to_str().unwrap(), "/mnt", "--chdir", "/mnt"];
    home.within = within.map(str::to_owned).into();
    home.env.extend([("HOME".into(), "/mnt".into()), ("DESKGATE_HOME".into(), "/mnt/.deskgate".into())]);
    home
}

#[test]
fn a_home_of_format_1_opens_whole() {
    opens_whole(&restored("format-1"));
}

/// It is the same home, after two appends of which the second was undone, and a command with a journal.
#[test]
fn a_home_of_format_2_opens_whole() {
    let home = restored("format-2");
    opens_whole(&home);
    home.fails(&["undo", "59298338"], "undone already");
    for (id, text) in [("97a138cc", "one\ntwo\nthree\n"), ("313ce152", "one\n")] {
        home.succeeds(&["undo", id]);
        assert_eq!(home.read("work/log.txt"), text);
    }
    home.succeeds(&["undo", "7cd7a111"]);
    assert_eq!(["work/run/a", "work/run/b"].map(|name| home.read(name)), ["old\n", "gone\n"]);
    assert!(!home.path("work/run/c").exists());
}

fn opens_whole(home: &Home) {
    home.succeeds(&["policy", "check"]);
    assert!(home.succeeds(&["policy", "explain", "--label", "Retire asset"]).contains("delete"));
    let record = home.record(&[]);
    assert_eq!(
        record
            .iter()
            .take(7)
            .map(|call| format!("{} {}", call["tool"], call["status"]).replace('"', ""))
            .collect::<Vec<_>>(),
        [
            "mcp_one_echo ok",
            "file_delete pending",
            "approval_wait ok",
            "file_read pending",
            "file_write pending",
            "file_write ok",
            "handoff_send ok"
        ]
    );

    // The stop holds, and then each request is as it was left.
    let mut gate = home.serve(&[]);
    let wait = |call: usize| json!({"id": record[call]["request"]});
    gate.call("file_list", json!({})).is("stopped");
    assert!(home.person(&["resume"], "y").0);
    assert_eq!(gate.call("approval_wait", wait(1))["already_ran"], true);
    assert_eq!(gate.call("approval_wait", wait(3)).is("denied_by_person")["reason"], "Not that one.");
    assert_eq!(home.queue().iter().map(|card| &card["action"]).collect::<Vec<_>>(), ["create \"/mnt/work/ask-b\""]);
    assert!(home.person(&["approve", record[4]["request"].as_str().unwrap()], "y").0);
    gate.call("approval_wait", wait(4)).ok();
    assert_eq!(home.read("work/ask-b"), "b");

    // The server now describes its tool in other words than those that were trusted.
    eventually("the tool is held", || !gate.tools().contains(&"mcp_one_echo".into()));
    gate.call("mcp_one_echo", json!({"text": "1"})).is("denied_by_policy").says("held");
    gate.call("handoff_send", json!({"target": "hermes", "mode": "publish"})).is("pending");
    assert_eq!(home.queue()[0]["detail"], "A draft about the printer.");

    home.succeeds(&["undo", record[2]["undo"].as_str().unwrap()]);
    assert_eq!(home.read("work/notes.txt"), "first\n");
    home.file("work/people.csv", home.read("work/people.csv") + "Bo,Wels\n");
    home.succeeds(&["skill", "run", "card", "--rows", "work/people.csv"]);
    assert!(home.read("work/Bo.txt") == "Bo lives in Wels" && !home.path("work/Ada.txt").exists());

    // The accepted policy stays in force against an edit.
    home.file(".deskgate/mine.yaml", "rules: []\n");
    home.serve(&[]).call("file_write", json!({"path": "ask-c", "content": "c"})).is("pending");
}
