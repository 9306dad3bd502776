//! `install --hooks`, and what `doctor` says of it.

use serde_json::Value;

use crate::support::Home;

fn check(home: &Home, client: &str) -> Option<(String, String)> {
    let all: Vec<Value> = serde_json::from_slice(&home.cli(&["doctor", "--json"]).stdout).unwrap();
    let found = all.into_iter().find(|check| check["name"] == format!("{client} hook"))?;
    Some((found["status"].as_str()?.into(), found["detail"].as_str()?.into()))
}

#[test]
fn an_entry_is_added_once_beside_the_others_and_taken_out_again() {
    let home = Home::new();
    let others =
        "{\n  // mine\n  \"hooks\": {\"EVENT\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]}]}\n}\n";
    let files = [
        ("claude-code", ".claude/settings.json", others.replace("EVENT", "PreToolUse")),
        ("codex", ".codex/hooks.json", others.replace("EVENT", "PreToolUse")),
        ("gemini", ".gemini/settings.json", others.replace("EVENT", "BeforeTool")),
        ("cursor", ".cursor/hooks.json", "{\n  // mine\n  \"version\": 1\n}\n".into()),
        ("vscode", ".copilot/hooks/deskgate.json", "// mine\n{}\n".into()),
        ("hermes", ".hermes/config.yaml", "# mine\nhooks:\n  pre_tool_call:\n    - command: lint  # mine too\n".into()),
    ];
    for (client, name, text) in &files {
        home.file(name, text);
        home.succeeds(&["install", client, "--hooks"]);
        let now = home.read(name);
        assert!(
            now.matches("mine").count() == text.matches("mine").count() && now.contains(&format!(" hook {client}")),
            "{now}"
        );
        assert!(home.succeeds(&["install", client, "--hooks"]).contains("set up already"));
    }
    let all = String::from_utf8(home.cli(&["doctor"]).stdout).unwrap();
    assert_eq!(all.matches("it is trusted, and has refused a trial").count(), files.len(), "{all}");
    for (client, name, text) in files {
        home.succeeds(&["install", client, "--hooks", "--undo"]);
        assert_eq!(home.read(name).replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
    }
    assert_eq!(home.read(".codex/config.toml").trim(), "");
    home.fails(&["install", "claude-desktop", "--hooks"], "has no hooks");
}

#[test]
fn doctor_finds_a_hook_that_would_be_skipped() {
    let home = Home::new();
    assert_eq!(check(&home, "codex"), None);
    for (client, name, old, new, cause) in [
        ("codex", ".codex/config.toml", "sha256:", "sha256:0", "does not trust it"),
        ("hermes", ".hermes/shell-hooks-allowlist.json", "pre_tool", "post_tool", "does not trust it"),
        ("claude-code", ".claude/settings.json", "{", "{\"disableAllHooks\": true,", "switches all hooks off"),
        ("cursor", ".cursor/hooks.json", "\"command\"", "\"matcher\": \"Read\", \"command\"", "leaves tools out"),
        ("gemini", ".gemini/settings.json", "/deskgate hook", "/gone/deskgate hook", "does not start"),
    ] {
        home.succeeds(&["install", client, "--hooks"]);
        home.file(name, home.read(name).replacen(old, new, 1));
        let (status, detail) = check(&home, client).unwrap();
        assert!(status == "fail" && detail.contains(cause), "{client}: {detail}");
    }
}

#[test]
fn doctor_needs_no_screen_for_the_hook_alone() {
    let home = Home::new();
    home.succeeds(&["install", "claude-code", "--hooks"]);
    assert!(home.succeeds(&["doctor"]).contains("warn  screenshot"));
}
