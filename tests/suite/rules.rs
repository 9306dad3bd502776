//! Rules for paths, hosts and commands; calls side by side; a config that changes under a running server.

use serde_json::{Value, json};

use crate::notes;
use crate::support::{Desk, Home, eventually};

#[test]
fn explain_answers_for_any_tool_and_shows_the_rules() {
    let home = Home::new();
    home.file("work/build/a", "x");
    let config = home.config(
        json!({"files": {"roots": ["work"]}, "tools": {"file_list": {"permission_level": "L3"}}, "rules": [
            {"match": {"command": ["git"]}, "then": "allow"},
            {"match": {"command": "git push"}, "then": "deny", "because": "CI pushes."},
            {"match": {"path": "./work/build", "kind": "delete"}, "then": "notify"},
            {"match": {"host": "*.example.org"}, "then": "allow"},
        ]}),
    );
    let explain = |words: &[&str]| -> Value {
        let output = home.cli(&[&["policy", "explain", "--json", "--config", &config], words].concat());
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    };
    for (tool, arguments, verdict) in [
        ("file_delete", json!({"path": "build/a"}), "notify"),
        ("file_write", json!({"path": "build/a", "content": ""}), "ask"),
        ("file_list", json!({}), "ask"),
        ("file_read", json!({"path": "/etc/hostname"}), "deny"),
        ("web_fetch", json!({"url": "https://a.example.org/"}), "allow"),
        ("web_fetch", json!({"url": "https://badexample.org/"}), "ask"),
        ("computer", json!({"action": "key", "text": "alt+F4"}), "ask"),
        ("screenshot", json!({}), "allow"),
    ] {
        assert_eq!(
            explain(&["--tool", tool, "--arguments", &arguments.to_string()])["verdict"],
            verdict,
            "{tool} {arguments}"
        );
    }
    assert_eq!(home.read("work/build/a"), "x");
    let pushing = explain(&["--shell", "git push"]);
    let rules =
        pushing["findings"][0]["rules"].as_array().unwrap().iter().map(|rule| json!([rule["number"], rule["decides"]]));
    assert_eq!(rules.collect::<Value>(), json!([[1, false], [2, true]]));
    assert!(pushing["verdict"] == "deny" && pushing["reasons"][0].as_str().unwrap().contains("CI pushes"));
}

#[test]
fn a_rule_whose_example_does_not_hold_stops_the_load() {
    let home = Home::new();
    for (rule, good, bad) in [
        ("command: [git, diff]", "git diff --stat", "git diff; rm a"),
        ("path: '*.log'", "logs/a.log", "a.txt"),
        ("host: '*.example.org'", "https://a.example.org/b", "example.org"),
        ("label: 'save*', app: notes", "Save all", "Autosave"),
    ] {
        let check = |example, counter| {
            let text = format!(
                "rules:\n- match: {{{rule}}}\n  then: allow\n  examples: ['{example}']\n  counterexamples: ['{counter}']\n"
            );
            home.file("c.yaml", text);
            String::from_utf8(home.cli(&["policy", "check", "--config", "c.yaml"]).stderr).unwrap()
        };
        assert_eq!(check(good, bad), "");
        assert!(check(bad, bad).contains("line 4: the rule does not cover its example"), "{rule}");
        assert!(check(good, good).contains("covers its counterexample"), "{rule}");
    }
}

#[test]
fn calls_run_side_by_side_up_to_the_limit() {
    let home = Home::new();
    let mut gate =
        home.rooted(json!({"limits": {"parallel": 2}, "rules": [{"match": {"tool": "shell_exec"}, "then": "allow"}]}));
    let command = |nth| format!("test -e go && echo late; touch in/{nth}; until test -e go; do sleep .05; done");
    let call = |nth| json!({"name": "shell_exec", "arguments": {"command": command(nth)}});
    home.file("work/in/first", "");
    let calls = [1, 2, 3, 4, 5].map(|nth| gate.begin("tools/call", call(nth)));
    eventually("two run at once", || std::fs::read_dir(home.path("work/in")).unwrap().count() > 2);
    gate.call("status", json!({})).ok();
    home.file("work/go", "");
    assert_eq!(calls.map(|id| gate.finish(id).is("ok").text()).concat(), "late\n".repeat(3));
}

#[test]
fn input_that_is_sent_without_waiting_arrives_in_order() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    let calls: Vec<u64> =
        ('a'..='t').map(|letter| gate.begin_action(json!({"action": "type", "text": letter}))).collect();
    calls.into_iter().for_each(|id| gate.finish(id).ok());
    assert_eq!(app.text("Title"), ('a'..='t').collect::<String>());
}

#[test]
fn an_accepted_config_applies_at_once_and_judges_what_is_parked() {
    let home = Home::new();
    let base = "files: {roots: [work]}\napproval: {wait: 0s, alert: none}\n";
    home.file("c.yaml", base);
    let mut gate = home.serve(&["--config", "c.yaml"]);
    let [refused, lowered] = ["a", "b"].map(|name| {
        home.file(&format!("work/{name}"), "x");
        gate.call("file_delete", json!({"path": name})).is("pending")
    });
    let notice = |gate: &mut crate::support::Gate| gate.call("status", json!({}))["notice"].to_string();
    home.file("c.yaml", "files: [");
    assert!(
        notice(&mut gate).contains("has an error") && !home.person(&["policy", "accept", "--config", "c.yaml"], "y").0
    );
    gate.call("file_read", json!({"path": "a"})).ok();

    let rules = "rules:\n- {match: {path: a}, then: deny}\n- {match: {path: b}, then: allow}\n";
    home.file("c.yaml", format!("{base}{rules}web: {{search: 'http://127.0.0.1:9'}}\n"));
    assert!(notice(&mut gate).contains("has changed") && home.queue().len() == 2);
    let (accepted, shown) = home.person(&["policy", "accept", "--config", "c.yaml"], "y");
    assert!(accepted && shown.contains("+rules:"), "{shown}");
    gate.hear(|message| message["method"] == "notifications/tools/list_changed");
    assert!(gate.tools().contains(&"web_search".into()) && notice(&mut gate) == "null");
    eventually("the refused card goes", || home.queue().len() == 1);
    gate.wait(&refused).is("denied_by_policy");
    gate.wait(&lowered).is("pending");
    assert!(home.path("work/a").exists() && home.path("work/b").exists());
}

#[test]
fn a_trusted_config_applies_as_it_is_saved_unless_it_is_broken() {
    let home = Home::new();
    home.file("c.yaml", "profile: default");
    let mut gate = home.serve(&["--config", "c.yaml", "--trust-config"]);
    for text in ["profile: observe", "profile: ["] {
        home.file("c.yaml", text);
        assert_eq!(gate.call("status", json!({}))["profile"], "observe");
    }
}
