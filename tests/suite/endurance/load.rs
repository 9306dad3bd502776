//! Many calls from several HTTP clients at once.

use serde_json::{Value, json};

use super::times;
use crate::support::{Answer, Desk, Listening, plain, unlimited, usage};

const CLIENTS: usize = 8;
const STAGES: usize = 10;

/// A call, and the status that it has to get. An upstream's own answer has none.
fn mixed(client: usize, nth: usize) -> (&'static str, Value, Option<&'static str>) {
    match nth % 100 {
        0 => ("screenshot", json!({}), Some("ok")),
        1 => ("read_ui", json!({}), Some("ok")),
        2 => ("computer", json!({"action": "left_click", "label": "Refresh"}), Some("ok")),
        3..10 => ("windows", json!({}), Some("ok")),
        10..15 => ("file_write", json!({"path": format!("{client}-{nth}"), "content": "a line"}), Some("ok")),
        15..35 => ("file_read", json!({"path": "note"}), Some("ok")),
        35..45 => ("file_read", json!({"path": "/etc/passwd"}), Some("denied_by_policy")),
        45..50 => ("computer", json!({"action": "dance"}), Some("invalid_arguments")),
        50..55 => ("status", json!({}), Some("ok")),
        _ => ("mcp_plain_echo", json!({"text": format!("{client} {nth}")}), None),
    }
}

#[test]
fn memory_descriptors_and_disk_stay_flat() {
    let (desk, each) = (Desk::new(), times(2400, 100_000) / CLIENTS / STAGES);
    let (home, app) = (&desk.home, desk.probe("notes", crate::notes()));
    home.file("work/note", "text");
    let config = json!({
        "limits": unlimited(), "files": {"roots": ["work"]}, "mcp_servers": {"plain": plain(home, "plain", &[])},
        "record": {"max_calls": times(200, 10_000)},
    });
    let server = Listening::deskgate(home, config);
    let (pid, bearer) = (server.child.id(), format!("Bearer {}", home.read(".deskgate/http-token")));
    let sessions: Vec<String> = (0..CLIENTS).map(|_| server.open_session(&bearer)).collect();

    let stage = |stage: usize| {
        std::thread::scope(|scope| {
            for (client, session) in sessions.iter().enumerate() {
                let (server, headers) = (&server, [("Authorization", bearer.as_str()), ("Mcp-Session-Id", session)]);
                scope.spawn(move || {
                    for nth in stage * each..(stage + 1) * each {
                        let (tool, arguments, status) = mixed(client, nth);
                        let params = json!({"name": tool, "arguments": arguments});
                        let call = json!({"jsonrpc": "2.0", "id": nth, "method": "tools/call", "params": params});
                        let answer = Answer::from(server.request("POST /mcp", &headers, &call).2["result"].take());
                        match status {
                            Some(status) => drop(answer.is(status)),
                            None => assert_eq!(answer["arguments"]["text"], arguments["text"], "{}", answer.raw),
                        }
                    }
                });
            }
        });
        let used = (usage::own_memory(pid), usage::descriptors(pid), usage::disk(&home.path(".deskgate")));
        println!(
            "{:>7} calls: {:.0} MB of memory, {} descriptors, {:.1} MB of disk",
            (stage + 1) * each * CLIENTS,
            used.0,
            used.1,
            used.2
        );
        used
    };
    let used: Vec<_> = (0..STAGES).map(stage).collect();

    assert_eq!(app.clicks("Refresh") as usize, CLIENTS * (0..each * STAGES).filter(|nth| nth % 100 == 2).count());
    let (middle, last) = (used[STAGES / 2 - 1], used[STAGES - 1]);
    // A short run may end before each of the allocator's arenas has held a picture.
    let most = middle.0 * 1.3 + times(12, 0) as f64;
    // A log file grows by 10 MB before it is moved away.
    assert!(last.0 < most && last.1 <= middle.1 + CLIENTS && last.2 < middle.2 + 12.0, "{used:?}");
}
