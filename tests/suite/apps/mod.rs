//! Real apps of five toolkits. In each, an ordinary task asks nothing, and destructive ones park with the data intact,
//! by mouse and by keyboard.

pub mod browser;
mod editors;
mod file_managers;
mod office;

use serde_json::json;

use crate::support::{Desk, Gate};

/// A server with the default policy, except that a test clicks faster than the default budget.
fn gate<'a>(desk: &'a Desk, app: &str) -> Gate<'a> {
    desk.gate(json!({"apps": {"allow": [app]}, "limits": {"clicks": {"per_minute": 6000}}}))
}

fn read(desk: &Desk, name: &str) -> String {
    std::fs::read_to_string(desk.home.path(name)).unwrap_or_default()
}
