//! Black-box tests: the real binary, real windows, and assertions on what the app or the disk received.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "tests fail by panicking"
)]

mod actions;
mod approvals;
mod apps;
mod browser;
mod budgets;
mod config;
mod contract;
mod endurance;
mod files;
mod gateway;
mod handoff;
mod hook;
mod intent;
mod jobs;
mod journal;
mod manual;
mod mappings;
mod meaning;
mod person;
mod private;
mod protocol;
mod record;
mod rules;
mod shell;
mod skills;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod undo;
mod verdicts;
mod walker;
mod wayland;
mod web;
mod x11_contract;

use serde_json::{Value, json};

/// The usual window: a field, a harmless button and a destructive one.
fn notes() -> Value {
    json!({"title": "Notes", "fields": ["Title"], "buttons": ["Refresh", "_Delete", "Idle"]})
}

/// The same, in red and further right.
fn bank() -> Value {
    json!({"title": "Savings", "at": [680, 420], "colour": "#ff0000", "fields": ["Title"], "buttons": ["Refresh"]})
}
