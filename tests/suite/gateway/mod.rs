//! Other MCP servers behind deskgate: ones that misbehave, the real ones, and the conformance suite.

mod commands;
mod eras;
mod guard;
mod http;
mod life;
mod real;
mod wire;

use serde_json::Value;

pub use crate::support::plain;
use crate::support::{Home, Listening, installed};

fn with(mut entry: Value, more: Value) -> Value {
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    entry
}

/// The `params` of each message with this method that a plain server has got.
fn heard(home: &Home, name: &str, method: &str) -> Vec<Value> {
    let lines = std::fs::read_to_string(home.path(name).join("heard")).unwrap_or_default();
    let all = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    all.filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
}
