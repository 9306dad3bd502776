//! From nothing allowed to a guarded click, and what `install` does for each client.

use serde_json::json;

use crate::support::{BINARY, Desk, Home};
use crate::{bank, notes};

#[test]
fn an_agent_asks_for_an_app_and_gets_it_for_its_task_or_for_good() {
    let desk = Desk::new();
    let _vault = desk.probe("keepassxc", json!({"at": [700, 60]}));
    let (other, app) = (desk.probe("bank", bank()), desk.probe("notes", notes()));
    let home = &desk.home;
    home.file(
        ".deskgate/config.yaml",
        "approval: {wait: 0s, alert: none}\nrules: [{match: {tool: request_app, kind: access}, then: allow}]\n",
    );
    let mut gate = home.serve(&[]);
    gate.click(&app, "Refresh").is("app_not_allowed").says("request_app");
    gate.call("request_app", json!({"app": "keepassxc"})).is("not_found");
    gate.call("request_app", json!({"app": "*"})).is("invalid_arguments");
    assert!(
        gate.parks("access", |gate| gate.call("request_app", json!({"app": "xterm"})))
            .to_string()
            .contains("A terminal")
    );

    let asked = gate.call("request_app", json!({"app": "notes"})).is("pending");
    assert!(home.person(&["approve", asked.id()], "y").0);
    let wait = json!({"name": "approval_wait", "arguments": {"id": asked.id()}, "_meta": {"task": "another"}});
    let elsewhere = gate.begin("tools/call", wait);
    gate.finish(elsewhere).is("stale");

    gate.confirmed("access", &["notes", "for this task"], |gate| gate.call("request_app", json!({"app": "notes"})));
    gate.click(&app, "Refresh").ok();
    gate.parks("delete", |gate| gate.click(&app, "_Delete"));
    gate.call("request_app", json!({"app": "notes"})).ok();
    let click = json!({"action": "left_click", "coordinate": app.at("Refresh")});
    let elsewhere =
        gate.begin("tools/call", json!({"name": "computer", "arguments": click, "_meta": {"task": "another"}}));
    gate.finish(elsewhere).is("app_not_allowed");
    home.serve(&[]).click(&app, "Refresh").is("app_not_allowed");
    gate.click(&other, "Refresh").is("app_not_allowed");
    assert!(app.clicks("Refresh") == 1 && !home.read(".deskgate/config.yaml").contains("notes"));

    let asked = gate.call("request_app", json!({"app": "bank"})).is("pending");
    assert!(home.person(&["approve", asked.id(), "--always"], "y").0);
    gate.wait(&asked).ok();
    home.serve(&[]).click(&other, "Refresh").ok();
    assert_eq!(other.clicks("Refresh"), 1);
}

#[test]
fn install_has_each_client_leave_the_asking_to_deskgate() {
    let home = Home::new();
    home.file(".claude/settings.json", "{\"permissions\": {\"allow\": [\"Read\"]}}\n");
    for (client, file, setting) in [
        ("claude-code", ".claude/settings.json", "mcp__deskgate"),
        ("codex", ".codex/config.toml", "default_tools_approval_mode = \"approve\""),
        ("gemini", ".gemini/settings.json", "\"trust\": true"),
        ("hermes", ".hermes/config.yaml", "DESKGATE_CLIENT"),
    ] {
        assert_eq!(home.succeeds(&["install", client]).contains("vision"), client == "hermes");
        assert!(home.read(file).contains(setting), "{}", home.read(file));
        home.succeeds(&["install", client, "--undo"]);
        assert!(!home.read(file).contains(setting));
    }
    assert!(home.read(".claude/settings.json").contains("Read"));
}

#[test]
fn what_install_writes_outlives_a_package_cache() {
    let home = Home::new();
    let cached = home.file(".npm/_npx/3f9a/deskgate", "");
    std::fs::copy(BINARY, &cached).unwrap();
    assert!(home.command(&[cached.to_str().unwrap(), "install", "cursor"]).output().unwrap().status.success());
    std::fs::remove_dir_all(home.path(".npm")).unwrap();
    let config: serde_json::Value = serde_json::from_str(&home.read(".cursor/mcp.json")).unwrap();
    home.serve_by(&[config["mcpServers"]["deskgate"]["command"].as_str().unwrap()], &[]).call("status", json!({})).ok();
}

#[test]
fn hermes_is_named_and_gets_refusals_that_it_does_not_count_as_failures() {
    let mut home = Home::new();
    home.file("work/a", "");
    let config = home.config(json!({"files": {"roots": ["~/work"]}}));
    for (name, is_error) in [("mcp", true), ("hermes", false)] {
        home.env.push(("DESKGATE_CLIENT".into(), name.into()));
        let mut gate = home.serve_raw(&["--config", &config]);
        gate.rpc("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "mcp", "version": "0.1.0"}}));
        let parked = gate.call("file_delete", json!({"path": "a"}));
        assert_eq!((&parked["status"], &parked.raw["isError"]), (&json!("pending"), &json!(is_error)));
        // The request of the client that has gone comes after this one.
        assert_eq!(home.queue()[0]["client"], name);
    }
}
