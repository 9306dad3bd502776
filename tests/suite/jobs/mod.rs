//! Whole jobs, each done through MCP alone and judged by the file or the server at its end.
//!
//! A step that cannot be taken back is `confirmed`, which fails unless it asks. Any other step fails if it does.

mod calc;
mod files;
mod forms;
mod writer;

use serde_json::json;

use crate::support::{Desk, Gate};

/// The default policy, with one app and the folder `work`.
fn gate<'a>(desk: &'a Desk, app: &str) -> Gate<'a> {
    desk.home.rooted(json!({"apps": {"allow": [app]}, "limits": crate::support::unlimited()}))
}

#[track_caller]
fn launch(gate: &mut Gate, app: &str, open: &str, title: &str) {
    gate.act("launch", json!({"app": app, "open": open})).ok();
    gate.call("wait_for", json!({"window": title, "settled": true, "timeout": 40})).ok();
}

/// Each chord in turn, back to back.
fn keys(gate: &mut Gate, chords: &str) -> crate::support::Answer {
    gate.batch(chords.split(' ').map(|chord| json!({"action": "key", "text": chord})).collect())
}
