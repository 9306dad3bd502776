//! `deskgate mcp list`, `inspect`, `test` and `import`.

use serde_json::{Value, json};

use super::plain;
use crate::support::Home;

#[test]
fn list_inspect_and_test_show_what_is_there() {
    let home = Home::new();
    let config = home
        .config(json!({"mcp_servers": {"gone": {"command": "no-such-program"}, "n": plain(&home, "n", &["noisy"])}}));
    home.serve(&["--config", &config]).call("mcp_n_echo", json!({}));
    let run = |words: &[&str]| {
        let output = home.cli(&[words, &["--config", &config]].concat());
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let listed: Value = serde_json::from_str(&run(&["mcp", "list", "--json"]).1).unwrap();
    let (echo, delete) = (&listed[1]["tools"][0], &listed[1]["tools"][7]);
    assert_eq!(
        json!([listed[0]["state"], echo["level"], echo["calls"], delete["level"]]),
        json!(["down", "L2", 1, "L3"])
    );
    for (words, works, shown) in [
        (&["mcp", "list"][..], true, "n: up (2025-06-18)"),
        (&["mcp", "inspect", "n"], true, "Starting..."),
        (&["mcp", "inspect", "mcp_n_delete_note"], true, "deletes something"),
        (&["mcp", "inspect", "mcp_n_eco"], false, "Did you mean \"mcp_n_echo\"?"),
        (&["mcp", "test", "n"], true, "12 tools"),
        (&["mcp", "test"], false, "gone: FAILED"),
        (&["policy", "explain", "--tool", "mcp_n_delete_note"], true, "ask (L3)"),
    ] {
        let (worked, said) = run(words);
        assert!(worked == works && said.contains(shown), "{words:?}: {said}");
    }
}

#[test]
fn import_moves_each_clients_servers_and_keeps_everything_else() {
    let home = Home::new();
    let ours = json!({"command": "/opt/deskgate", "args": ["serve"]});
    let claude = json!({"theme": "dark", "mcpServers": {"guard": ours, "n": plain(&home, "n", &[])}});
    let originals = [
        (".claude.json", format!("{claude:#}"), "\"guard\""),
        (".cursor/mcp.json", json!({"mcpServers": {"n": {"command": "other"}, "c": {"command": "c", "env": {"API_KEY": "hunter2"}}}}).to_string(), "\"other\""),
        (".vscode/mcp.json", "{\n  // mine\n  \"servers\": {\"v\": {\"type\": \"sse\", \"url\": \"http://127.0.0.1:9/${input:key}\"}},\n}".into(), "// mine"),
        (".gemini/settings.json", json!({"mcpServers": {"g": {"httpUrl": "http://127.0.0.1:9", "timeout": 5000, "excludeTools": ["a"], "trust": true}}}).to_string(), "mcpServers"),
        (".codex/config.toml", "model = \"m\" # mine\n\n[mcp_servers.x]\ncommand = \"x\"\ntool_timeout_sec = 9\n".into(), "# mine"),
        (".hermes/config.yaml", "model: m # mine\nmcp_servers:\n  h:\n    command: h\n    timeout: 7\nmemory: true\n".into(), "m # mine"),
    ];
    originals.iter().for_each(|(name, text, _)| drop(home.file(name, text)));
    home.file(".deskgate/config.yaml", "# my own\napps:\n  allow: [notes]\n");
    let mut gate = home.serve(&[]);
    assert!(
        !home.cli(&["mcp", "import"]).status.success() && !home.read(".deskgate/config.yaml").contains("mcp_servers")
    );

    let (imported, shown) = home.person(&["mcp", "import"], &"y\n".repeat(7));
    assert!(imported && shown.contains("another server has that name") && !shown.contains("hunter2"), "{shown}");
    let config = home.read(".deskgate/config.yaml");
    assert!(config.starts_with("# my own\napps:\n  allow: [notes]\nmcp_servers:\n"), "{config}");
    let expected = json!({
        "n": plain(&home, "n", &[]),
        "x": {"command": "x", "timeout": 9},
        "c": {"command": "c", "env": {"API_KEY": "${C_API_KEY}"}},
        "g": {"url": "http://127.0.0.1:9", "timeout_ms": 5000, "tools": {"deny": ["a"]}},
        "h": {"command": "h", "timeout": 7},
        "v": {"type": "sse", "url": "http://127.0.0.1:9/${key}"},
    });
    assert_eq!(serde_saphyr::from_str::<Value>(&config).unwrap()["mcp_servers"], expected);
    assert_eq!(home.read(".deskgate/.env"), "C_API_KEY='hunter2'\n");
    for (name, text, kept) in &originals {
        assert!(home.read(name).contains(kept) && home.read(name).len() < text.len(), "{}", home.read(name));
        assert_eq!(home.read(&format!("{name}.before-deskgate")), *text);
    }
    assert_eq!(gate.call("mcp_n_echo", json!({}))["name"], "echo");
    assert!(home.person(&["mcp", "import"], "").1.contains("no new server"));
}

#[test]
fn import_switches_nothing_on_and_breaks_nothing_that_worked() {
    let home = Home::new();
    home.file(".claude/settings.local.json", json!({"disabledMcpjsonServers": ["off"]}).to_string());
    let servers = json!({"off": {"command": "a"}, "on": {"command": "b"}, "filed": {"command": "c", "envFile": "x"}});
    home.file(".mcp.json", json!({"mcpServers": servers}).to_string());
    let (imported, shown) = home.person(&["mcp", "import", "claude-code"], "y\ny\n");
    assert!(imported && shown.contains("envFile") && shown.contains("deskgate install"), "{shown}");
    let expected = json!({"off": {"command": "a", "enabled": false}, "on": {"command": "b"}});
    assert_eq!(serde_saphyr::from_str::<Value>(&home.read(".deskgate/config.yaml")).unwrap()["mcp_servers"], expected);
    assert!(home.read(".mcp.json").contains("filed"));
}
