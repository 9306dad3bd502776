//! MCP itself: both eras, the tool list, and an outside client.

use serde_json::{Value, json};

use crate::support::{BINARY, Desk, Home, eventually, fixture};

fn names(listing: &Value) -> Vec<&str> {
    listing["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn the_tool_list_is_plain_and_honest() {
    let home = Home::new();
    let mut gate = home.gate(json!({}));
    let instructions = gate.greeting["instructions"].as_str().unwrap();
    assert!(instructions.contains("approval_wait") && !instructions.contains("deskgate approve"));
    let all = gate.rpc("tools/list", json!({}));
    let looking = home.gate(json!({"profile": "observe"})).rpc("tools/list", json!({}));
    assert_eq!(
        names(&looking),
        [
            "screenshot",
            "windows",
            "read_ui",
            "read_text",
            "wait_for",
            "file_read",
            "file_list",
            "file_search",
            "web_fetch",
            "status"
        ]
    );
    for tool in all["tools"].as_array().unwrap() {
        assert_eq!(tool["annotations"]["readOnlyHint"], names(&looking).contains(&tool["name"].as_str().unwrap()));
        assert!(tool["inputSchema"]["type"] == "object" && !tool.to_string().contains("Of\""), "{tool}");
    }
}

#[test]
fn a_stateless_client_needs_no_greeting() {
    let home = Home::new();
    let mut gate = home.serve_raw(&[]);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "modern", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
        "task": "t1",
    });
    let found = gate.rpc("server/discover", json!({"_meta": meta}));
    assert!(found["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")), "{found}");
    assert!(names(&gate.rpc("tools/list", json!({"_meta": meta}))).contains(&"computer"));
    let call = gate.begin("tools/call", json!({"name": "status", "_meta": meta}));
    assert_eq!(gate.finish(call).is("ok")["task"], "t1");
    assert_eq!(home.record(&[])[0]["client"], "modern");
}

#[test]
fn bad_arguments_get_the_one_error_form() {
    let home = Home::new();
    let mut gate = home.gate(json!({}));
    for (tool, arguments, status) in [
        ("computer", json!({"action": "key", "text": "ctrl+nokey"}), "invalid_arguments"),
        ("computer", json!({"action": "type"}), "invalid_arguments"),
        ("computer", json!({"action": "left_click", "coordinate": [1, 1], "label": "OK"}), "invalid_arguments"),
        ("computer", json!({"action": "type", "text": "x".repeat(20_001)}), "too_large"),
        ("computer_batch", json!({"actions": [{"action": "wait"}, {"action": "scroll"}]}), "invalid_arguments"),
        ("fill_form", json!({"fields": [{"value": "x"}]}), "invalid_arguments"),
        ("approval_wait", json!({"id": 7}), "not_found"),
        ("approve", json!({}), "not_found"),
    ] {
        gate.call(tool, arguments).is(status).says("For the person");
    }
}

/// `scripts/test` installs the SDK where this looks for it.
#[test]
fn the_python_sdk_types_into_mousepad_and_deletes_in_thunar() {
    let desk = Desk::new();
    let (note, doomed) = (desk.file("note.txt", ""), desk.file("files/doomed.txt", "x"));
    desk.open(&["thunar", "files"], "files");
    desk.open(&["mousepad", "note.txt"], "note.txt");
    let python = format!("{}/target/python/bin/python", env!("CARGO_MANIFEST_DIR"));
    let config = desk.home.config(json!({"apps": {"allow": ["mousepad", "thunar"]}}));
    let folder = desk.home.path("").display().to_string();
    let output = desk.home.command(&[&python, &fixture("sdk_client.py"), BINARY, &config, &folder]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(std::fs::read_to_string(note).unwrap(), "Hello from the SDK");
    eventually("the file is deleted", || !doomed.exists());
    for name in ["typed.png", "confirming.png", "deleted.png"] {
        assert_eq!(image::open(desk.home.path(name)).unwrap().width(), 1280);
        std::fs::copy(desk.home.path(name), format!("{}/sdk-{name}", env!("CARGO_TARGET_TMPDIR"))).unwrap();
    }
}
