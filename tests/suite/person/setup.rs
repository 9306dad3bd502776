//! `install`, `apps`, `allow`, `doctor`, the completions and the config's schema.

use serde_json::{Value, json};

use crate::gateway::plain;
use crate::support::{BINARY, Desk, Home};
use crate::{bank, notes};

#[test]
fn install_keeps_everything_else_and_can_be_repeated_and_undone() {
    let other = "{\n  // mine\n  \"theme\": \"dark\"\n}\n";
    for (client, file, before) in [
        (
            "claude-code",
            ".claude.json",
            "{\n  \"mcpServers\": {\n    \"a\": {\n      \"command\": \"a\"\n    }\n  }\n}\n",
        ),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", other),
        ("codex", ".codex/config.toml", "model = \"m\" # mine\n\n[mcp_servers.a]\ncommand = \"a\"\n"),
        ("gemini", ".gemini/settings.json", other),
        ("cursor", ".cursor/mcp.json", other),
        ("vscode", ".config/Code/User/mcp.json", other),
        ("hermes", ".hermes/config.yaml", "# mine\nmodel: m\n"),
    ] {
        let (home, fresh) = (Home::new(), Home::new());
        assert!(fresh.said(&["install", client]).0 && fresh.read(file).contains(BINARY), "{client}");
        home.file(file, before);
        assert!(home.said(&["install", client, "--dry-run"]).1.contains(BINARY) && home.read(file) == before);
        home.fails(&["install", client, "--", "--profle", "observe"], "--profile");
        assert!(home.said(&["install", client, "--", "--profile", "observe"]).0);
        let after = home.read(file);
        assert!(after.contains("observe") && after.contains("DESKGATE_HOME"), "{after}");
        assert_eq!(home.read(&format!("{file}.before-deskgate")), before);
        assert!(home.said(&["install", client]).1.contains("set up already") && home.read(file) == after, "{after}");
        assert!(home.said(&["install", client, "--undo"]).0);
        assert_eq!(home.read(file), before);
    }
    let home = Home::new();
    home.file(".cursor/mcp.json", "{\"mcpServers\": [");
    assert!(!home.said(&["install", "cursor"]).0 && home.read(".cursor/mcp.json") == "{\"mcpServers\": [");
}

#[test]
fn an_open_app_is_listed_and_allowed_from_a_terminal_with_a_warning_where_due() {
    let desk = Desk::new();
    let (home, app) = (&desk.home, desk.probe("bank", bank()));
    let _hidden = desk.probe("keepassxc", json!({"title": "Vault", "at": [40, 40], "buttons": ["Copy"]}));
    let mut gate = home.serve(&[]);
    let listed = home.said(&["apps"]).1;
    assert!(
        listed.contains("bank       observed  Savings")
            && listed.contains("keepassxc  hidden")
            && !listed.contains("Vault"),
        "{listed}"
    );
    assert!(!home.said(&["allow", "bank"]).0 && !home.person(&["allow", "bank"], "n").0);
    assert_eq!(gate.call("status", json!({}))["allowed_apps"], json!([]));
    let (allowed, shown) = home.person(&["allow", "bank"], "y");
    assert!(allowed && !shown.contains("Warning"), "{shown}");
    gate.click(&app, "Refresh").ok();
    for (name, warning) in [
        ("gnome-terminal", "A terminal"),
        ("code", "An IDE"),
        ("firefox", "A browser"),
        ("bnak", "Did you mean \"bank\"?"),
    ] {
        assert!(home.person(&["allow", name], "n").1.contains(warning), "{name}");
    }
    assert_eq!(home.read(".deskgate/config.yaml"), "apps:\n  allow: [bank]\n");
}

#[test]
fn doctor_tries_each_part_and_names_a_fix_for_what_fails() {
    let (desk, bare) = (Desk::new(), Home::new());
    let _app = desk.probe("notes", notes());
    let examine = |home: &Home, config: Value| {
        let output = home.cli(&["doctor", "--json", "--config", &home.config(config)]);
        let checks: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
        assert!(checks.iter().all(|check| (check["status"] == "ok") == check["fix"].is_null()));
        (
            output.status.success(),
            checks
                .into_iter()
                .filter(|check| check["status"] != "ok")
                .map(|check| check["name"].clone())
                .collect::<Value>(),
        )
    };
    desk.home.succeeds(&["install", "cursor"]);
    assert!(bare.said(&["doctor"]).1.contains("there is no root"));
    assert_eq!(examine(&desk.home, json!({"mcp_servers": {"n": plain(&desk.home, "n", &[])}})), (true, json!([])));
    assert_eq!(
        examine(&bare, json!({"mcp_servers": {"n": {"command": "false"}}})),
        (false, json!(["screenshot", "clients", "server n"]))
    );
    assert_eq!(examine(&bare, json!({"alow": 1})).1[0], "config");
}

/// Where a key is unknown, the error lists the known ones, and those have to be the schema's.
#[test]
fn the_schema_has_the_keys_that_the_config_has() {
    fn compare(home: &Home, root: &Value, schema: &Value, wrap: &dyn Fn(Value) -> Value) -> usize {
        let schema = schema["$ref"].as_str().map_or(schema, |path| root.pointer(&path[1..]).unwrap());
        let Some(properties) = schema["properties"].as_object() else {
            return match (schema["additionalProperties"].is_object(), schema["items"].is_object()) {
                (true, _) => {
                    compare(home, root, &schema["additionalProperties"], &|inner| wrap(json!({"status": inner})))
                }
                (_, true) => compare(home, root, &schema["items"], &|inner| wrap(json!([inner]))),
                _ => 0,
            };
        };
        home.file("c.json", wrap(json!({"?": 1})).to_string());
        let said = home.said(&["policy", "check", "--config", "c.json"]).1;
        let mut known: Vec<&str> = said.split_once("Known here: ").expect(&said).1.trim().split(", ").collect();
        let mut listed: Vec<&str> = properties.keys().map(String::as_str).collect();
        [&mut known, &mut listed].into_iter().for_each(|keys| keys.sort());
        assert_eq!(known, listed);
        1 + properties
            .iter()
            .map(|(key, inner)| compare(home, root, inner, &|inner| wrap(json!({key: inner}))))
            .sum::<usize>()
    }
    let home = Home::new();
    let schema: Value = serde_json::from_str(&home.said(&["policy", "schema"]).1).unwrap();
    assert!(compare(&home, &schema, &schema, &|whole| whole) > 20);
    let manual = include_str!("../../../docs/config.md").split("```").nth(1).unwrap().trim_start_matches("yaml");
    jsonschema::validate(&schema, &serde_saphyr::from_str(manual).unwrap()).unwrap();
    home.file("c.yaml", manual);
    assert!(home.said(&["policy", "check", "--config", "c.yaml"]).0);
}

#[test]
fn bash_completes_a_command() {
    let script = format!(
        "source <({BINARY} completions bash); COMP_WORDS=(deskgate doc); COMP_CWORD=1; _deskgate deskgate doc deskgate; echo $COMPREPLY"
    );
    assert_eq!(Home::new().command(&["bash", "-c", &script]).output().unwrap().stdout, b"doctor\n");
}
