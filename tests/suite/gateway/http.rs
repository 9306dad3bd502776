//! `serve --http`, and the official conformance suite through it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Listening, installed};
use crate::support::{Home, fixture, hello};

#[test]
fn only_the_token_from_this_host_and_origin_gets_in() {
    let home = Home::new();
    let server = Listening::deskgate(&home, json!({}));
    assert!(server.origin.starts_with("http://127.0.0.1:"));
    let bearer = format!("Bearer {}", home.read(".deskgate/http-token"));
    let token = ("Authorization", bearer.as_str());
    for (line, headers, status) in [
        ("POST /mcp", &[token][..], 200),
        ("POST /mcp", &[token, ("Origin", &server.origin)], 200),
        ("POST /mcp", &[], 401),
        ("POST /mcp?token=", &[], 401),
        ("POST /mcp", &[("Authorization", "Bearer wrong")], 401),
        ("POST /mcp", &[token, ("Host", "rebound.example")], 403),
        ("POST /mcp", &[token, ("Origin", "http://localhost:1")], 403),
        ("POST /mcp", &[token, ("Origin", "null")], 403),
        ("GET /health", &[], 200),
        ("GET /other", &[token], 404),
    ] {
        assert_eq!(server.request(line, headers, &hello()).0, status, "{line} {headers:?}");
    }
}

#[test]
fn a_token_in_the_url_works_and_is_warned_of() {
    let home = Home::new();
    let mut server = Listening::deskgate(&home, json!({}));
    let line = format!("POST /mcp?token={}", home.read(".deskgate/http-token"));
    assert_eq!(server.request(&line, &[], &hello()).0, 200);
    server.child.kill().unwrap();
    assert!(std::io::read_to_string(server.child.stderr.take().unwrap()).unwrap().contains("the token in its URL"));
}

#[test]
fn two_agents_of_one_name_cannot_use_each_others_approval() {
    let mut home = Home::new();
    home.env.push(("DESKGATE_TOKEN".into(), "open-sesame".into()));
    home.file("work/a", "x");
    let server = Listening::deskgate(&home, json!({"files": {"roots": ["work"]}}));
    let token = ("Authorization", "Bearer open-sesame");
    let [first, second] = [(); 2].map(|()| server.open_session(token.1));
    let call = |session: &str, name: &str, arguments: Value| -> Value {
        let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        let answer = server.request("POST /mcp", &[token, ("Mcp-Session-Id", session)], &call).2;
        serde_json::from_str(answer["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
    };
    let id = call(&first, "file_delete", json!({"path": "a"}))["id"].clone();
    assert!(home.person(&["approve", id.as_str().unwrap()], "y").0);
    assert_eq!(call(&second, "approval_wait", json!({"id": id}))["status"], "not_found");
    assert_eq!(call(&second, "file_delete", json!({"path": "a"}))["status"], "pending");
    assert!(home.path("work/a").exists());
    assert_eq!(call(&first, "approval_wait", json!({"id": id}))["status"], "ok");
    assert!(!home.path("work/a").exists());
}

#[test]
fn nor_can_two_that_have_no_session() {
    let mut home = Home::new();
    home.env.push(("DESKGATE_TOKEN".into(), "open-sesame".into()));
    home.file("work/a", "x");
    let server = Listening::deskgate(&home, json!({"files": {"roots": ["work"]}}));
    let call = |label: &str, name: &str, arguments: &Value| -> Value {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "twin", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params});
        let token = ("Authorization", &*format!("Bearer open-sesame{label}"));
        let headers = [token, ("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Name", name)];
        let answer = server.request("POST /mcp", &headers, &call).2;
        serde_json::from_str(answer["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
    };
    let delete = json!({"path": "a"});
    for (first, second) in [("", ""), (":one", ":two"), (":one", "")] {
        home.file("work/a", "x");
        let id = call(first, "file_delete", &delete)["id"].as_str().unwrap().to_owned();
        assert!(home.person(&["approve", &id], "y").0);
        let (other, wait) = (call(second, "file_delete", &delete), json!({"id": id}));
        assert!(
            other["status"] == "pending" && !format!("{other}{}", call(second, "status", &json!({}))).contains(&id)
        );
        assert!(first == second || call(second, "approval_wait", &wait)["status"] == "not_found");
        assert!(home.path("work/a").exists());
        let done =
            if first == second { call(first, "approval_wait", &wait) } else { call(first, "file_delete", &delete) };
        assert!(done["status"] == "ok" && !home.path("work/a").exists(), "{done}");
    }

    // Nobody can tell whose repeat this is, and the first step must not be done twice.
    let steps = json!([
        {"step": "Note", "capability": "file.write", "with": {"path": "log", "content": "row", "append": true}},
        {"step": "Delete", "capability": "file.delete", "with": {"path": "log"}},
    ]);
    let needs = ["file.write", "file.delete"];
    let skill = json!({"name": "s", "capabilities": needs, "permission_level": "L3", "workflow": steps});
    home.file(".deskgate/skills/s.yaml", skill.to_string());
    let statuses = [(); 2].map(|()| call("", "skill_run", &json!({"name": "s"}))["status"].take());
    assert_eq!((statuses, home.read("work/log")), ([json!("pending"), json!("waiting_for_person")], "row".into()));
}

/// The scenarios that a revision requires and that pass, and the suite's report.
fn conformance(home: &Home, url: &str, revision: &str) -> (BTreeSet<String>, String) {
    let suite = installed("node/node_modules/@modelcontextprotocol/conformance/dist/index.js");
    let output = home
        .command(&[&installed("node/bin/node"), &suite, "server", "--url", url, "--requirements", revision])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout).into_owned();
    let (scored, rest) =
        report.split_once("=== SUMMARY ===").and_then(|(_, summary)| summary.split_once("Total:")).expect(&report);
    let passed = scored.lines().filter_map(|line| Some(line.strip_prefix("✓ ")?.split_once(':')?.0));
    (passed.filter(|name| !rest.contains(&format!(" {name} ("))).map(str::to_owned).collect(), report.clone())
}

#[test]
fn conformance_is_as_good_as_the_servers_own() {
    let home = Home::new();
    let direct = Listening::python(&home, "conformance_server.py", "http");
    let gateway = |entry: Value| {
        let entry = super::with(entry, json!({"tool_prefix": "", "sampling": true}));
        let server = Listening::deskgate(&home, json!({"mcp_servers": {"fixture": entry}}));
        let url = format!("{}/mcp?token={}", server.origin, home.read(".deskgate/http-token"));
        (server, url)
    };
    let over_http = gateway(json!({"url": format!("{}/mcp", direct.origin)}));
    for (revision, required) in [("2025-11-25", 30), ("2026-07-28", 37)] {
        let (own, _) = conformance(&home, &format!("{}/mcp", direct.origin), revision);
        assert_eq!(own.len(), required, "{own:?}");
        let over_stdio = gateway(
            json!({"command": installed("python/bin/python"), "args": [fixture("conformance_server.py"), "stdio"]}),
        );
        for (transport, (_, url)) in [("HTTP", &over_http), ("stdio", &over_stdio)] {
            let (through, report) = conformance(&home, url, revision);
            println!("{revision}, a server on {transport}: {} of {required}", through.len());
            assert!(own.is_subset(&through), "{:?}\n{report}", &own - &through);
        }
    }
}
