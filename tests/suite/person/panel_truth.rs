//! The panel answers what was meant, and shows what is so.

use rustix::process::Signal;
use serde_json::json;

use super::page::Page;
use crate::gateway::plain;
use crate::support::{Desk, Gate, Listening, eventually, signal, unlimited};

fn delete(gate: &mut Gate, name: &str) -> crate::support::Answer {
    gate.home.file(&format!("work/{name}"), "x");
    gate.call("file_delete", json!({"path": name})).is("pending")
}

#[test]
fn what_is_done_twice_answers_once_and_typing_is_never_a_shortcut() {
    let desk = Desk::new();
    let apps = ["one", "two"].map(|name| desk.probe(name, json!({"buttons": ["Refresh"]})));
    let (home, mut gate, mut page) = (&desk.home, desk.home.rooted(json!({})), Page::open(&desk));
    for app in &apps {
        app.activate();
        gate.click(app, "Refresh").is("app_not_allowed");
    }
    page.go(&[
        "see Allow two?",
        "twice Allow",
        "see one is allowed",
        "until .answer[aria-disabled=false]",
        "see Allow two?",
    ]);
    assert_eq!(gate.call("status", json!({}))["allowed_apps"], json!(["notes", "one"]));

    let parked = ["a", "b", "c", "d", "e"].map(|name| delete(&mut gate, name));
    page.go(&["see work/e", "twice Deny", "gone work/a", "until .answer[aria-disabled=false]"]);
    assert_eq!(home.queue().len(), 4);
    // After an answer by key, the next card is the chosen one, and takes no answer at once.
    page.go(&["press d", "gone work/b", "press d", "until .answer[aria-disabled=false]"]);
    assert_eq!(home.queue().len(), 3);
    page.go(&["press d", "gone work/c"]);

    page.go(&["fill Not thi"]);
    drop(gate);
    page.go(&["see is not connected now", "type s one"]);
    home.succeeds(&["deny", parked[3].id()]);
    page.go(&["see No longer waiting", "type , please"]);
    assert_eq!(page.evaluate("document.activeElement.value"), "Not this one, please");
    assert_eq!(home.succeeds(&["resume"]), "deskgate is not stopped.\n");

    page.go(&["focus Stop", "press Enter", "see No agent can look or act", "press Enter", "twice Stopped"]);
    home.rooted(json!({})).call("file_list", json!({})).is("stopped");
}

#[test]
fn always_allows_exactly_the_command_that_was_shown() {
    let desk = Desk::new();
    let (home, mut gate, mut page) = (&desk.home, desk.home.rooted(json!({})), Page::open(&desk));
    let files = ["i.txt", "imp/i.txt"].map(|name| home.file(&format!("work/{name}"), "x"));
    let parked = gate.call("shell_exec", json!({"command": "rm i.txt"})).is("pending");
    page.go(&["click Always allow…", "see Allow, without a question, exactly the command “rm i.txt” in the folder"]);
    page.go(&["click Add and approve", "see The rule is in force"]);
    gate.wait(&parked).ok();
    home.file("work/i.txt", "again");
    for wider in [json!({"command": "rm i.txt -rf imp"}), json!({"command": "rm i.txt", "cwd": "imp"})] {
        gate.parks("delete", |gate| gate.call("shell_exec", wider));
    }
    gate.call("shell_exec", json!({"command": "rm i.txt"})).ok();
    assert_eq!(files.map(|file| file.exists()), [false, true]);

    home.file("work/long", "old\n".repeat(1500));
    gate.call("file_write", json!({"path": "long", "content": "new\n".repeat(1500)})).is("pending");
    let in_view = "[...document.querySelectorAll('.stuck button')].every((it) => it.getBoundingClientRect().bottom <= innerHeight)";
    page.go(&["see Show all: 3001 lines"]);
    assert!(page.evaluate("document.querySelector('article').offsetHeight").as_u64().unwrap() < 720);
    page.look("folded");
    page.go(&["click Show all.*", "see Fold"]);
    assert_eq!(page.evaluate(in_view), true);
}

#[test]
fn the_timeline_has_the_whole_record_with_one_line_and_the_real_outcome_for_each_action() {
    let desk = Desk::new();
    let home = &desk.home;
    let (mut gate, mut page) = (home.rooted(json!({"limits": unlimited()})), Page::open(&desk));
    home.file("work/Übersicht.txt", "precious");
    let parked = gate.call("file_write", json!({"path": "Übersicht.txt", "content": "gone"})).is("pending");
    (0..2).for_each(|_| drop(gate.wait(&parked).is("pending")));
    gate.approved(parked).ok();
    (0..320)
        .for_each(|nth| drop(gate.call("file_read", json!({"path": "Übersicht.txt", "offset": 1, "limit": nth + 1}))));
    // The first call of a server has the record summarised, so the search goes through both of its parts.
    let mut gate = home
        .rooted(json!({"web": {"allow": ["127.0.0.1:1"]}, "rules": [{"match": {"tool": "web_fetch"}, "then": "ask"}]}));
    gate.call("file_move", json!({"path": "Übersicht.txt", "to": "done.txt"})).ok();
    for (tool, arguments) in
        [("shell_exec", json!({"command": "exit 3"})), ("web_fetch", json!({"url": "http://127.0.0.1:1/"}))]
    {
        let parked = gate.call(tool, arguments).is("pending");
        gate.approved(parked);
    }
    let lines =
        "[...document.querySelectorAll('.view:not([hidden]) li')].map((it) => it.innerText.replaceAll('\\n', ' '))";

    page.go(&["click Timeline", "see 324 calls · 0 notices · 1 question", "see exit code 3", "see to done.txt"]);
    let shown = page.evaluate(lines);
    let year = jiff::Timestamp::now().strftime("%Y").to_string();
    assert!(shown.as_array().unwrap().len() == 4 && shown[0].as_str().unwrap().contains(&year), "{shown}");
    assert!(!shown.to_string().contains("approved") && !shown.to_string().contains("overwrite"), "{shown}");
    page.go(&["click Older", "see overwrite", "click Newer", "choose Refused or failed", "gone done.txt"]);
    eventually("two are left", || page.evaluate(lines).as_array().unwrap().len() == 2);

    page.go(&["choose Kept for undo", "see overwrite", "click Undo", "see Put back", "see undone"]);
    page.go(&[
        "choose Everything",
        "search OVERWRITE übersicht",
        "gone done.txt",
        "see approved",
        "click Undo",
        "see undone",
    ]);
    assert_eq!(
        (page.evaluate(lines).as_array().unwrap().len(), home.read("work/Übersicht.txt")),
        (1, "precious".into())
    );
    page.go(&["search ", "see done.txt"]);
    page.look("record");
    page.go(&["reload ", "until input[type=search]"]);
}

#[test]
fn agents_that_have_left_a_server_that_is_down_and_a_frozen_panel_are_shown_as_such() {
    let mut desk = Desk::new();
    desk.home.env.push(("DESKGATE_TOKEN".into(), "open-sesame".into()));
    let (home, mut page) = (&desk.home, Page::open(&desk));
    home.file("work/a", "x");
    let mut notebook = plain(home, "n", &[]);
    notebook["args"].as_array_mut().unwrap().insert(0, "/usr/bin/python3".into());
    notebook["args"].as_array_mut().unwrap().splice(0..0, [json!("-c"), json!("mkdir once && exec \"$0\" \"$@\"")]);
    (notebook["command"], notebook["cwd"]) = ("/bin/sh".into(), json!(home.path("")));
    let config = home.config(json!({"files": {"roots": ["~/work"]}, "mcp_servers": {"notebook": notebook}}));
    let mut first = home.serve(&["--config", &config]);
    page.go(&["click Agents", "see suite"]);
    first.call("mcp_notebook_echo", json!({}));
    let mut second = home.serve_raw(&["--config", &config]);
    second.rpc("initialize", crate::support::hello()["params"].take());
    second.send(json!({"method": "notifications/initialized"}));
    page.go(&["see notebook is down: ", "click Registry", "see down for twin", "see up for suite"]);
    page.look("down");
    drop(second);

    let parked = delete(&mut first, "b");
    drop(first);
    page.go(&[
        "click Requests",
        "see suite is not connected now",
        "click Approve",
        "see Approved, but not run",
        "see not yet run",
    ]);
    page.look("not-run");
    assert!(home.succeeds(&["queue"]).contains("Approved, and not yet run"));
    page.go(&["click Take back", "see Taken back"]);
    home.serve(&["--config", &config]).wait(&parked).is("denied_by_person");

    let server = Listening::deskgate(home, json!({"files": {"roots": ["~/work"]}}));
    let session = server.open_session("Bearer open-sesame");
    let headers = [("Authorization", "Bearer open-sesame"), ("Mcp-Session-Id", &session)];
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "file_delete", "arguments": {"path": "a"}}});
    server.request("POST /mcp", &headers, &call);
    page.go(&["click Agents", "see twin#"]);
    server.request("DELETE /mcp", &headers, &json!({}));
    page.go(&["see No agent has called", "click Requests", "see has left, so this will not run"]);
    assert_eq!(page.evaluate("document.title"), "(1) deskgate panel");

    signal(page.pid, Signal::STOP);
    page.go(&["see This page has lost touch", "click Stop", "see The stop may not have arrived"]);
    assert_eq!(page.evaluate("document.title"), "deskgate panel");
    signal(page.pid, Signal::CONT);
    eventually("it is in touch again", || page.evaluate("document.title") == "(1) deskgate panel");
}
