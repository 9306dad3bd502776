//! The table of the built-in tools. A tool's description and schema are those of its argument type.

use std::sync::{LazyLock, OnceLock};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::request::Request;
use super::{Plan, files, screen, shell, web};
use crate::config::Settings;
use crate::gate::STATUS;
use crate::outcome::{Object, Result, invalid};
use crate::policy::Level;

pub const APPROVAL_WAIT: &str = "approval_wait";
/// No tool, but what a guarded browser's request is called in the queue, the record and rules.
pub const BROWSER_REQUEST: &str = "browser/request";
/// Nor is what a confined app is about to do.
pub const SANDBOX_CHANGE: &str = "sandbox/change";
pub const CAPABILITY_CALL: &str = "capability_call";
pub const COMPUTER: &str = "computer";
pub const COMPUTER_BATCH: &str = "computer_batch";
pub const FILE_READ: &str = "file_read";
pub const HANDOFF_SEND: &str = "handoff_send";
pub const RESOURCE_READ: &str = "resource_read";
pub const SCREENSHOT: &str = "screenshot";
pub const SHELL_EXEC: &str = "shell_exec";

static TOOLS: LazyLock<Vec<ToolSpec>> = LazyLock::new(|| {
    use Level::*;
    use ToolFamily::*;
    vec![
        ToolSpec::new(SCREENSHOT, Screen, L1, on_screen::<screen::Screenshot>),
        ToolSpec::new("windows", Screen, L1, on_screen::<screen::Windows>),
        ToolSpec::new(COMPUTER, Screen, L2, on_screen::<screen::Computer>),
        ToolSpec::new(COMPUTER_BATCH, Screen, L2, on_screen::<screen::Batch>),
        ToolSpec::new("read_ui", Screen, L1, on_screen::<screen::ReadUi>),
        ToolSpec::new("read_text", Screen, L1, on_screen::<screen::ReadText>),
        ToolSpec::new("write_cells", Screen, L2, on_screen::<screen::WriteCells>),
        ToolSpec::new("fill_form", Screen, L2, on_screen::<screen::FillForm>),
        ToolSpec::new("wait_for", Screen, L1, on_screen::<screen::WaitFor>),
        ToolSpec::new("request_app", Router, L2, |given| Ok(Request::App(given))),
        ToolSpec::new(FILE_READ, Files, L1, planned::<files::FileRead>),
        ToolSpec::new("file_list", Files, L1, planned::<files::FileList>),
        ToolSpec::new("file_search", Files, L1, planned::<files::FileSearch>),
        ToolSpec::new("file_write", Files, L2, planned::<files::FileWrite>).carrying_text(),
        ToolSpec::new("file_edit", Files, L2, planned::<files::FileEdit>).carrying_text(),
        ToolSpec::new("file_move", Files, L2, planned::<files::FileMove>),
        ToolSpec::new("file_delete", Files, L3, planned::<files::FileDelete>),
        ToolSpec::new("web_fetch", Web, L1, planned::<web::WebFetch>),
        ToolSpec::new("web_search", Web, L1, |given| Ok(Request::Search(given))).needing(|it| it.search.is_some()),
        ToolSpec::new(SHELL_EXEC, Shell, L3, planned::<shell::ShellExec>),
        ToolSpec::new(CAPABILITY_CALL, Router, L2, |given| Ok(Request::Capability(given))).carrying_text(),
        ToolSpec::new("skill_run", Skills, L2, |given| Ok(Request::Skill(given))),
        ToolSpec::new(HANDOFF_SEND, Handoff, L2, |given| Ok(Request::Handoff(given)))
            .carrying_text()
            .needing(|it| !it.handoff.is_empty()),
        ToolSpec::new(RESOURCE_READ, Router, L1, |given| Ok(Request::Resource(given)))
            .needing(|it| !it.servers.is_empty()),
        ToolSpec::new(APPROVAL_WAIT, Router, L2, |given| Ok(Request::Wait(given))),
        ToolSpec::new(STATUS, Router, L1, |given| Ok(Request::Status(given))),
    ]
});

type Parser = Box<dyn Fn(&Value) -> Result<Request> + Send + Sync>;

pub struct ToolSpec {
    pub name: &'static str,
    pub family: ToolFamily,
    /// Above L1, `observe` neither lists nor runs it.
    pub level: Level,
    /// Its arguments hold text that may be secret, so they are recorded only once it is known where that went.
    pub carries_text: bool,
    /// Whether the config gives it anything to use.
    pub is_usable: fn(&Settings) -> bool,
    pub(super) parse: Parser,
    derive: fn() -> Value,
    schema: OnceLock<Value>,
}

/// What a tool works on.
#[derive(Clone, Copy, PartialEq, Eq)]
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

impl ToolSpec {
    fn new<T: JsonSchema + DeserializeOwned + 'static>(
        name: &'static str,
        family: ToolFamily,
        level: Level,
        request: fn(T) -> Result<Request>,
    ) -> Self {
        let wrong = |error| invalid(format!("The arguments are wrong: {error}."));
        let parse: Parser = Box::new(move |arguments| request(T::deserialize(arguments).map_err(wrong)?));
        let (carries_text, schema) = (family == ToolFamily::Screen, OnceLock::new());
        Self { name, family, level, carries_text, is_usable: |_| true, parse, derive: schema_of::<T>, schema }
    }

    fn carrying_text(self) -> Self {
        Self { carries_text: true, ..self }
    }

    fn needing(self, is_usable: fn(&Settings) -> bool) -> Self {
        Self { is_usable, ..self }
    }

    pub fn changes(&self) -> bool {
        self.level > Level::L1
    }

    /// With the tool's description.
    pub fn schema(&self) -> &Value {
        self.schema.get_or_init(self.derive)
    }

    /// As `tools/list` gives it.
    pub fn definition(&self) -> Value {
        let mut schema = self.schema().as_object().cloned().unwrap_or_default();
        let (description, changes, looks) = (schema.shift_remove("description"), self.changes(), !self.changes());
        let reaches_out = self.family == ToolFamily::Web || (changes && self.family != ToolFamily::Files);
        let hints = json!({"readOnlyHint": looks, "destructiveHint": changes, "idempotentHint": looks, "openWorldHint": reaches_out});
        json!({"name": self.name, "description": description, "inputSchema": schema, "annotations": hints})
    }
}

pub fn tools() -> &'static [ToolSpec] {
    &TOOLS
}

pub fn tool(name: &str) -> Option<&'static ToolSpec> {
    tools().iter().find(|tool| tool.name == name)
}

pub fn tool_names() -> Vec<&'static str> {
    tools().iter().map(|tool| tool.name).collect()
}

fn on_screen<T: screen::Operations>(given: T) -> Result<Request> {
    given.operations().map(Request::Screen)
}

fn planned<T: Plan + 'static>(given: T) -> Result<Request> {
    Ok(Request::Planned(Box::new(given)))
}

/// As short and plain as clients need it: no references, no `null` and no formats.
/// `adapt` fills the defaults in, so an argument that has one is not required.
fn schema_of<T: JsonSchema>() -> Value {
    let plain = |schema: &mut schemars::Schema| {
        let Some(fields) = schema.as_object_mut() else { return };
        fields.retain(|key, _| !["title", "format", "additionalProperties"].contains(&key.as_str()));
        for (key, value) in fields.iter_mut() {
            match (key.as_str(), &mut *value) {
                ("type", Value::Array(types)) => *value = types.swap_remove(0),
                ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
                ("description", Value::String(text)) => *text = text.replace('\n', " "),
                _ => {}
            }
        }
        let properties = fields.get("properties").cloned().unwrap_or_default();
        if let Some(Value::Array(names)) = fields.get_mut("required") {
            names.retain(|name| name.as_str().and_then(|name| properties.get(name)?.get("default")).is_none());
        }
    };
    let settings = SchemaSettings::default().with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    let mut schema = settings.with_transform(RecursiveTransform(plain)).into_generator().into_root_schema_for::<T>();
    schema.ensure_object().entry("properties").or_insert(Object::new().into());
    schema.ensure_object().entry("required").or_insert(json!([]));
    schema.to_value()
}
