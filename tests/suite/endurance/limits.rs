//! Input beyond a limit is refused, and the server goes on.

use std::io::Write;

use serde_json::json;

use crate::support::{Home, plain, unlimited};

#[test]
fn too_much_of_anything_is_refused() {
    let home = Home::new();
    let (mut gate, long) = (home.rooted(json!({})), |length: usize| "x".repeat(length));
    for (tool, arguments) in [
        ("computer", json!({"action": "type", "text": long(20_001)})),
        ("computer_batch", json!({"actions": vec![json!({"action": "screenshot"}); 201]})),
        ("fill_form", json!({"fields": vec![json!({"label": "a", "value": "b"}); 201]})),
        ("file_read", json!({"path": long(4097)})),
        ("web_fetch", json!({"url": format!("http://127.0.0.1/{}", long(8000))})),
        ("shell_exec", json!({"command": long(100_001)})),
    ] {
        let answer = gate.call(tool, arguments);
        assert!(
            ["too_large", "invalid_arguments"].contains(&answer["status"].as_str().unwrap()),
            "{tool}: {}",
            answer.head
        );
    }

    let call = |id: u32, arguments: String| {
        format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"status","arguments":{{"a":{arguments}}}}}}}"#
        )
    };
    let deep = "[".repeat(100_000) + r#""]\"]""# + &"]".repeat(100_000);
    let id_last = json!({"method": "tools/call", "params": {"a": long(40 << 20)}, "jsonrpc": "2.0", "id": 900});
    for line in [id_last.to_string(), call(901, deep)] {
        gate.input.as_ref().unwrap().write_all((line + "\n").as_bytes()).unwrap();
    }
    let error = gate.hear(|message| message["id"] == 900)["error"].take();
    assert!(error["code"] == -32600 && error["message"].as_str().unwrap().contains("40 MB"), "{error}");
    gate.finish(901).is("too_large").says("nested");
    gate.call("status", json!({})).ok();
    assert_eq!(gate.heard, Vec::<serde_json::Value>::new());
}

#[test]
fn calls_beyond_those_that_can_run_are_refused_at_once() {
    let home = Home::new();
    let mut gate = home.gate(json!({"mcp_servers": {"plain": plain(&home, "plain", &[])}, "limits": unlimited()}));
    assert_eq!(gate.call("mcp_plain_echo", json!({}))["server"], "plain");
    let hanging: Vec<u64> = (0..256).map(|_| gate.begin("tools/call", json!({"name": "mcp_plain_hang"}))).collect();
    gate.call("status", json!({})).is("rate_limited").says("256 calls");
    for id in hanging {
        gate.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    }
    crate::support::eventually("there is room", || gate.call("status", json!({}))["status"] == "ok");
}

#[test]
fn a_full_log_file_is_moved_away() {
    let home = Home::new();
    let today = jiff::Timestamp::now().strftime(".deskgate/logs/deskgate.%Y-%m-%d.log").to_string();
    home.file(&today, vec![b'\n'; 10_000_001]);
    home.gate(json!({})).call("status", json!({})).ok();
    assert_eq!(home.read(".deskgate/logs/earlier.log").len(), 10_000_001);
    assert!(home.read(&today).starts_with('{'));
}
