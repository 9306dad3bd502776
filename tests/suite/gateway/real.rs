//! Servers that others wrote: the reference ones from npm, and one on the Python SDK.

use serde_json::{Value, json};

use super::{Listening, installed};
use crate::support::{BINARY, Home, eventually};

fn npm(server: &str, argument: &str) -> Value {
    let script = installed(&format!("node/node_modules/@modelcontextprotocol/server-{server}/dist/index.js"));
    json!({"command": installed("node/bin/node"), "args": [script, argument]})
}

#[test]
fn the_filesystem_server_reads_freely_and_overwrites_once_approved() {
    for modern in [false, true] {
        let home = Home::new();
        let path = home.file("data/笔记.txt", "one\ntwo\n");
        let mut gate = home
            .gate_in(modern, json!({"mcp_servers": {"fs": npm("filesystem", home.path("data").to_str().unwrap())}}));
        let read = gate.call("mcp_fs_read_text_file", json!({"path": path, "head": "1"})).raw;
        assert!(read["content"][0]["text"] == "one" && read["structuredContent"]["content"] == "one", "{read}");
        let parked = gate.call("mcp_fs_write_file", json!({"path": path, "content": "new"})).is("pending");
        assert_eq!(home.read("data/笔记.txt"), "one\ntwo\n");
        assert_ne!(gate.approved(parked).raw["isError"], true);
        assert_eq!(home.read("data/笔记.txt"), "new");
        assert_eq!(gate.call("mcp_fs_read_text_file", json!({"path": home.path("data/none")})).raw["isError"], true);
    }
}

#[test]
fn the_everything_server_loses_nothing() {
    let home = Home::new();
    let mut gate = home.gate_in(false, json!({"mcp_servers": {"e": npm("everything", "stdio")}}));
    assert!(
        gate.call("mcp_e_get-sum", json!({"a": "2", "b": "3"})).raw["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains('5')
    );
    assert_eq!(gate.call("mcp_e_get-tiny-image", json!({})).raw["content"][1]["mimeType"], "image/png");
    let link = gate.call("mcp_e_get-resource-links", json!({})).raw["content"][1]["uri"].clone();
    assert_eq!(gate.rpc("resources/read", json!({"uri": link}))["contents"][0]["uri"], link);
    assert!(gate.rpc("resources/list", json!({}))["resources"].as_array().unwrap().len() > 1);
    assert!(
        gate.rpc("prompts/get", json!({"name": "mcp_e_args-prompt", "arguments": {"city": "Oslo"}}))
            .to_string()
            .contains("Oslo")
    );
    let partial = json!({"ref": {"type": "ref/prompt", "name": "mcp_e_completable-prompt"}, "argument": {"name": "department", "value": "E"}});
    assert_eq!(gate.rpc("completion/complete", partial)["completion"]["values"], json!(["Engineering"]));

    let long = json!({"name": "mcp_e_trigger-long-running-operation", "arguments": {"duration": 0.2, "steps": 2}, "_meta": {"progressToken": 9}});
    gate.rpc("tools/call", long);
    assert_eq!(gate.heard.iter().filter(|note| note["params"]["progressToken"] == 9).count(), 2);
    eventually("it offers what needs elicitation", || {
        gate.tools().contains(&"mcp_e_trigger-elicitation-request".into())
    });
    let call = gate.begin("tools/call", json!({"name": "mcp_e_trigger-elicitation-request"}));
    let question = gate.hear(|message| message["method"] == "elicitation/create");
    gate.send(json!({"id": question["id"], "result": {"action": "accept", "content": {"name": "Zoë"}}}));
    assert!(gate.receive(call).to_string().contains("Zoë"));
}

#[test]
fn an_sdk_server_is_reached_over_http_and_sse_with_a_bearer_header() {
    let mut home = Home::new();
    let [http, sse] = ["bearer", "sse"].map(|mode| Listening::python(&home, "sdk_server.py", mode));
    home.env.extend([("T", "open-sesame"), ("AT", &http.origin)].map(|(name, value)| (name.into(), value.into())));
    let (headers, stream) = (json!({"Authorization": "Bearer ${env:T}"}), format!("{}/sse", sse.origin));
    let servers = json!({
        "http": {"url": "${AT}/mcp", "headers": headers},
        "sse": {"url": stream, "transport": "sse", "headers": headers},
        "guessed": {"url": stream, "headers": headers},
        "wrong": {"url": "${AT}/mcp", "type": "streamable-http", "headers": {"Authorization": "Bearer no"}},
    });
    for modern in [false, true] {
        let mut gate = home.gate_in(modern, json!({"mcp_servers": servers}));
        for name in ["http", "sse", "guessed"] {
            assert_eq!(gate.call(&format!("mcp_{name}_add"), json!({"a": "1"})).head, 11, "{name}");
        }
        gate.call("mcp_wrong_add", json!({"a": 1})).is("unavailable").says("refuses the credentials");
    }
    let mut gate = home.gate(json!({"mcp_servers": servers}));
    assert_eq!(gate.call("mcp_http_add", json!({"a": 1})).head, 11);
    drop(http);
    assert_eq!(gate.call("mcp_http_add", json!({"a": 1})).raw["isError"], true);
    gate.call("mcp_http_add", json!({"a": 1})).is("unavailable");
}

#[test]
fn oauth_signs_in_once_and_then_refreshes_by_itself() {
    let home = Home::new();
    let server = Listening::python(&home, "sdk_server.py", "oauth");
    let config = home.config(json!({"mcp_servers": {"n": {"url": format!("{}/mcp", server.origin), "auth": "oauth"}}}));
    let mut gate = home.serve(&["--config", &config]);
    gate.call("mcp_n_add", json!({"a": 1})).is("unavailable").says("deskgate mcp login n");

    let browser =
        home.file("browser", "#!/usr/bin/python3\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n");
    std::fs::set_permissions(&browser, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    let login =
        home.command(&[BINARY, "mcp", "login", "n", "--config", &config]).env("BROWSER", browser).output().unwrap();
    assert!(login.status.success(), "{login:?}");
    assert_eq!(gate.call("mcp_n_age_tokens", json!({})).head, 1);
    assert_eq!(gate.call("mcp_n_add", json!({"a": 1})).head, 11);
    drop(gate);
    assert_eq!(home.serve(&["--config", &config]).call("mcp_n_age_tokens", json!({})).head, 2);
}
