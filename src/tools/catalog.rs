//! The names, descriptions and schemas of the built-in tools, from `assets/tools.json`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::outcome::Object;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// It can change something, so `observe` neither lists nor runs it.
    pub changes: bool,
    pub family: ToolFamily,
    #[serde(default)]
    required: Vec<String>,
    properties: Object,
}

/// What a tool works on.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolFamily {
    Screen,
    Files,
    Web,
    Shell,
    Skills,
    Handoff,
    /// deskgate itself.
    Router,
}

impl Tool {
    /// As `tools/list` gives it.
    pub fn definition(&self) -> Value {
        let powershell = "Run a PowerShell command. It always waits for a person.";
        let description =
            if cfg!(windows) && self.family == ToolFamily::Shell { powershell } else { &self.description };
        let (changes, looks) = (self.changes, !self.changes);
        let reaches_out = self.family == ToolFamily::Web || (changes && self.family != ToolFamily::Files);
        let hints = json!({"readOnlyHint": looks, "destructiveHint": changes, "idempotentHint": looks, "openWorldHint": reaches_out});
        json!({"name": self.name, "description": description, "inputSchema": self.schema(), "annotations": hints})
    }

    pub fn schema(&self) -> Value {
        json!({"type": "object", "properties": self.properties, "required": self.required})
    }
}

pub fn tools() -> &'static [Tool] {
    #[expect(clippy::expect_used, reason = "the text is fixed at build time, and every test of the server loads it")]
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../assets/tools.json")).expect("tools.json is malformed")
    });
    &TOOLS
}

pub fn tool(name: &str) -> Option<&'static Tool> {
    tools().iter().find(|tool| tool.name == name)
}

pub fn tool_names() -> Vec<&'static str> {
    tools().iter().map(|tool| tool.name.as_str()).collect()
}
