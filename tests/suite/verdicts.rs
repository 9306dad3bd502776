//! Every verdict holds for every tool, `policy explain` says the same, and what counts is the policy as a step acts.

use serde_json::{Value, json};

use crate::gateway::plain;
use crate::notes;
use crate::support::{Desk, Gate, Home, Site, eventually};

#[test]
fn every_verdict_holds_for_every_tool_and_explain_agrees() {
    let (desk, site) = (Desk::new(), Site::new(|_| ("200 OK".into(), br#"{"results": []}"#.into())));
    let (home, _app) = (&desk.home, desk.probe("notes", notes()));
    home.file("work/a", "one two");
    let skill = json!({"name": "s", "capabilities": ["file.read"], "permission_level": "L1",
        "workflow": [{"step": "Read", "capability": "file.read", "with": {"path": "a"}}]});
    home.file(".deskgate/skills/s.yaml", skill.to_string());
    let click = json!({"action": "left_click", "label": "Refresh"});
    let calls = [
        ("screenshot", json!({})),
        ("windows", json!({})),
        ("computer", click.clone()),
        ("computer_batch", json!({"actions": [click]})),
        ("read_ui", json!({})),
        ("read_text", json!({})),
        ("fill_form", json!({"fields": [{"label": "Title", "value": "a"}]})),
        ("wait_for", json!({"text": "Refresh"})),
        ("file_read", json!({"path": "a"})),
        ("file_list", json!({})),
        ("file_search", json!({"query": "one"})),
        ("file_write", json!({"path": "b", "content": "b"})),
        ("file_edit", json!({"path": "a", "old_text": "two", "new_text": "three"})),
        ("file_move", json!({"path": "b", "to": "c"})),
        ("file_delete", json!({"path": "c"})),
        ("web_fetch", json!({"url": site.url("/")})),
        ("web_search", json!({"query": "tea"})),
        ("shell_exec", json!({"command": "ls"})),
        ("capability_call", json!({"capability": "file.read", "arguments": {"path": "a"}})),
        ("skill_run", json!({"name": "s"})),
        ("handoff_send", json!({"target": "h", "text": "hello"})),
        ("resource_read", json!({})),
        ("status", json!({})),
    ];
    for (tool, arguments) in &calls {
        for (verdict, status) in [("deny", "denied_by_policy"), ("ask", "pending")] {
            let config = home.config(json!({
                "files": {"roots": ["~/work"]}, "web": {"allow": [site.host], "search": site.url("")},
                "handoff": {"h": {"url": site.url("")}}, "mcp_servers": {"n": plain(home, "n", &[])},
                "rules": [{"match": {"tool": tool}, "then": verdict}],
            }));
            let question = ["policy", "explain", "--config", &config, "--tool", tool, "--arguments"];
            let explained = home.succeeds(&[&question[..], &[&arguments.to_string()]].concat());
            assert!(explained.starts_with(verdict), "{tool}: {explained}");

            let (mut gate, asked) = (home.serve(&["--config", &config]), site.asked().len());
            let answer = gate.call(tool, arguments.clone());
            assert_eq!((&answer["status"], site.asked().len()), (&json!(status), asked), "{tool}: {answer:?}");
            if verdict == "ask" {
                let mut done = gate.approved(answer);
                // A form also asks for its text, and for reading that back.
                for _ in (0..2).filter(|_| *tool == "fill_form") {
                    done = gate.approved(done.is("pending"));
                }
                // The site is no agent, which a handoff finds out by reaching it.
                assert!(done["status"] == "ok" || site.asked().len() > asked, "{tool}: {done:?}");
                let mut untried = gate.tools();
                untried.retain(|name| calls.iter().all(|(tried, _)| tried != name) && !name.starts_with("mcp_"));
                // These have tests of their own: they need a sheet, an app that is not allowed, and a request.
                assert_eq!(untried, ["write_cells", "request_app", "approval_wait"]);
            }
        }
    }
}

#[test]
fn a_rule_can_refuse_approval_wait_and_one_for_all_tools_asks_once() {
    let home = Home::new();
    home.file("work/a", "x");
    let mut gate = home.rooted(json!({"rules": [{"match": {"tool": "approval_wait"}, "then": "deny"}]}));
    let parked = gate.call("file_delete", json!({"path": "a"})).is("pending");
    gate.approved(parked).is("denied_by_policy");
    assert!(home.path("work/a").exists());

    let mut gate = home.rooted(json!({"rules": [{"match": {"tool": "*"}, "then": "ask"}]}));
    let parked = gate.call("capability_call", json!({"capability": "file.read", "arguments": {"path": "a"}}));
    assert_eq!(gate.approved(parked.is("pending")).is("ok").text(), "x");
}

#[test]
fn a_question_about_one_way_to_call_holds_up_no_other_and_a_stop_asks_nothing() {
    let home = Home::new();
    home.file("work/a", "x");
    let asks = ["capability_call", "status"].map(|tool| json!({"match": {"tool": tool}, "then": "ask"}));
    let mut gate = home.rooted(json!({"rules": asks}));
    gate.call("capability_call", json!({"capability": "file.read", "arguments": {"path": "a"}})).is("pending");
    gate.call("file_read", json!({"path": "a"})).ok();
    home.succeeds(&["stop"]);
    gate.call("status", json!({})).is("stopped");
    assert_eq!(home.queue().len(), 1);
}

#[test]
fn explain_needs_neither_arguments_nor_a_database() {
    let home = Home::new();
    home.file(".deskgate/deskgate.db", "This is no database, and it is long enough for SQLite to see that.".repeat(9));
    let denied = [json!({"tool": "capability_call"}), json!({"tool": "resource_read", "label": "deskgate://*"})];
    let config = home.config(json!({"rules": denied.map(|when| json!({"match": when, "then": "deny"}))}));
    for (words, start) in [
        (&["--tool", "capability_call"][..], "deny"),
        (&["--tool", "resources/read", "--arguments", r#"{"uri": "deskgate://context"}"#], "deny"),
        (&["--shell", "ls", "--profile", "observe"], "deny (L3)"),
    ] {
        let said = home.succeeds(&[&["policy", "explain", "--config", &config], words].concat());
        assert!(said.starts_with(start), "{words:?}: {said}");
    }
}

#[test]
fn two_calls_that_come_for_one_approval_do_not_wait_for_each_other() {
    let home = Home::new();
    home.file("work/a", "");
    let rules =
        json!([{"match": {"tool": "shell_exec"}, "then": "allow"}, {"match": {"command": "mkdir"}, "then": "ask"}]);
    let mut gate = home.rooted(json!({"limits": {"parallel": 1}, "rules": rules}));
    let run = |command: &str| json!({"name": "shell_exec", "arguments": {"command": command}});
    let blocking = |name: &str| run(&format!("touch in-{name}; until test -e {name}; do sleep .02; done"));
    let queued = [blocking("one"), run("mkdir b"), blocking("two"), run("mkdir b")].map(|call| {
        let id = gate.begin("tools/call", call);
        gate.call("status", json!({})).ok();
        id
    });
    home.file("work/one", "");
    let parked = gate.finish(queued[1]).is("pending");
    home.approve(&parked);
    let waiting = gate.begin("tools/call", json!({"name": "approval_wait", "arguments": {"id": parked.id()}}));
    gate.call("status", json!({})).ok();
    home.file("work/two", "");
    [waiting, queued[3]].into_iter().for_each(|id| gate.finish(id).ok());
    assert!(home.path("work/b").is_dir());
}

#[test]
fn a_clients_dialog_answers_nothing_once_the_config_forbids_that() {
    let home = Home::new();
    home.file("work/a", "x");
    let config =
        |via_client| json!({"files": {"roots": ["work"]}, "approval": {"wait": "3s", "via_client": via_client}});
    let mut gate = home.gate_in(false, config(true));
    let call = gate.begin("tools/call", json!({"name": "file_delete", "arguments": {"path": "a"}}));
    let question = gate.hear(|message| message["method"] == "elicitation/create");
    std::fs::rename(home.config(config(false)), home.path(".config-0.json")).unwrap();
    assert!(home.person(&["policy", "accept", "--config", ".config-0.json"], "y").0);
    gate.send(json!({"id": question["id"], "result": {"action": "accept", "content": {"allow": true}}}));
    gate.finish(call).is("pending");
    assert!(home.path("work/a").exists());
}

/// A server that follows its config file, and what makes that file say `observe`.
fn following(home: &Home, mut config: Value) -> (Gate<'_>, impl FnOnce()) {
    let path = home.config(config.clone());
    config["profile"] = "observe".into();
    let stricter = home.config(config);
    (home.serve(&["--config", &path, "--trust-config"]), || std::fs::rename(stricter, path).unwrap())
}

#[test]
fn a_queued_call_and_the_rest_of_a_skill_run_under_the_new_policy() {
    let slow = json!({"command": "touch begun; until test -e go; do sleep .02; done"});
    let write = json!({"path": "late", "content": "x"});
    let skill = json!({"name": "s", "capabilities": ["shell.exec", "file.write"], "permission_level": "L3", "workflow": [
        {"step": "Wait", "capability": "shell.exec", "with": slow},
        {"step": "Write", "capability": "file.write", "with": write},
    ]});
    for (first, queued) in [
        (json!({"name": "shell_exec", "arguments": slow}), Some(json!({"name": "file_write", "arguments": write}))),
        (json!({"name": "skill_run", "arguments": {"name": "s"}}), None),
    ] {
        let home = Home::new();
        home.file("work/a", "");
        home.file(".deskgate/skills/s.yaml", skill.to_string());
        let rules = json!([{"match": {"tool": "shell_exec"}, "then": "allow"}]);
        let config = json!({"files": {"roots": ["~/work"]}, "limits": {"parallel": 1}, "rules": rules});
        let (mut gate, tighten) = following(&home, config);
        let first = gate.begin("tools/call", first);
        eventually("the command runs", || home.path("work/begun").exists());
        let last = queued.map_or(first, |call| gate.begin("tools/call", call));
        gate.call("status", json!({})).ok();
        tighten();
        home.file("work/go", "");
        gate.finish(last).is("observe_only");
        assert!(!home.path("work/late").exists());
    }
}

#[test]
fn the_rest_of_a_batch_a_form_or_a_text_runs_under_the_new_policy() {
    let text = "a".repeat(100);
    let fields = json!([{"label": "Title", "value": text}, {"label": "Name", "value": "b"}]);
    let actions = vec![json!({"action": "type", "text": "a"}); 30];
    for (tool, arguments) in [
        ("computer", json!({"action": "type", "text": text})),
        ("fill_form", json!({"fields": fields})),
        ("computer_batch", json!({"actions": actions})),
    ] {
        let desk = Desk::new();
        let app = desk.probe("notes", json!({"fields": ["Title", "Name"]}));
        let limits = json!({"keystrokes": {"per_minute": 120, "burst": 5}, "max_delay": "30s"});
        let (mut gate, tighten) =
            following(&desk.home, json!({"limits": limits, "tools": {tool: {"timeout_ms": 90_000}}}));
        gate.press("Title").ok();
        let call = gate.begin("tools/call", json!({"name": tool, "arguments": arguments}));
        eventually("typing has begun", || !app.text("Title").is_empty());
        tighten();
        gate.finish(call).is("observe_only");
        assert!(app.text("Title").len() < 30 && app.text("Name").is_empty(), "{tool}");
    }
}

#[test]
fn explain_refuses_a_key_of_the_desktop_as_the_server_does() {
    let said = Home::new().succeeds(&["policy", "explain", "--keys", "ctrl+a alt+Tab"]);
    assert!(said.starts_with("deny") && said.contains("the desktop takes alt+Tab"), "{said}");
}
