//! The hook before a client's own tools, judged by its answer, the queue and the disk.

mod calls;
mod install;

use std::process::Child;

use serde_json::{Value, json};

use crate::support::Home;

fn message(home: &Home, tool: &str, input: Value) -> Value {
    std::fs::create_dir_all(home.path("work")).unwrap();
    json!({"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": home.path("work"), "tool_name": tool, "tool_input": input})
}

/// The reason, if it refuses.
#[track_caller]
fn refusal(hook: Child) -> Option<String> {
    let output = hook.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    match output.status.code() {
        Some(0) if output.stdout.is_empty() && said.is_empty() => None,
        Some(2) => Some(said),
        code => panic!("it has ended with {code:?}: {said}"),
    }
}

/// Claude Code under a config.
struct Agent<'a> {
    home: &'a Home,
    config: String,
}

impl<'a> Agent<'a> {
    fn new(home: &'a Home, config: Value) -> Self {
        Self { home, config: home.config(config) }
    }

    fn begin(&self, tool: &str, input: Value) -> Child {
        self.home
            .hook(&["claude-code", "--config", &self.config], message(self.home, tool, input).to_string().as_bytes())
    }

    fn call(&self, tool: &str, input: Value) -> Option<String> {
        refusal(self.begin(tool, input))
    }

    fn run(&self, command: &str) -> Option<String> {
        self.call("Bash", json!({"command": command}))
    }

    /// `passes`, `refused`, or the kinds of its card, which is then taken out of the queue.
    fn outcome(&self, tool: &str, input: Value) -> String {
        match (self.call(tool, input), self.home.queue().pop()) {
            (None, _) => "passes".into(),
            (_, None) => "refused".into(),
            (_, Some(card)) => {
                let database = rusqlite::Connection::open(self.home.path(".deskgate/deskgate.db")).unwrap();
                database.execute("DELETE FROM requests", []).unwrap();
                Vec::from_iter(card["kinds"].as_array().unwrap().iter().flat_map(Value::as_str)).join(" ")
            }
        }
    }
}
