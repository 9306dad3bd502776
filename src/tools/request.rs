//! What a call asks for, parsed once from its adapted arguments.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::requests::RequestCall;
use super::screen::{RequestApp, Script};
use super::spec::{BROWSER_REQUEST, COMPUTER, COMPUTER_BATCH, SANDBOX_CHANGE};
use super::web::WebSearch;
use super::{Plan, tool};
use crate::handoff::HandoffSend;
use crate::outcome::{Object, Result, invalid};

/// Requests that are no tool calls, and take the same path under these names.
pub const METHODS: [&str; 5] =
    ["resources/read", "prompts/get", "completion/complete", BROWSER_REQUEST, SANDBOX_CHANGE];

pub enum Request {
    Screen(Script),
    /// A file, web or shell tool.
    Planned(Box<dyn Plan>),
    App(RequestApp),
    Search(WebSearch),
    Capability(CapabilityCall),
    Skill(SkillRun),
    Handoff(HandoffSend),
    Resource(ResourceRead),
    Wait(ApprovalWait),
    Status(StatusCall),
    Browser(RequestCall),
    /// Another of [`METHODS`].
    Method(&'static str),
    /// A tool of another server, whose arguments stay JSON.
    Upstream,
}

impl Request {
    pub fn parse(name: &str, arguments: &Value) -> Result<Self> {
        if name == BROWSER_REQUEST {
            let wrong = |error| invalid(format!("The arguments are wrong: {error}."));
            return RequestCall::deserialize(arguments).map(Self::Browser).map_err(wrong);
        }
        let other = || METHODS.into_iter().find(|method| *method == name).map_or(Self::Upstream, Self::Method);
        let name = if name == COMPUTER && arguments.get("actions").is_some() { COMPUTER_BATCH } else { name };
        tool(name).map_or_else(|| Ok(other()), |tool| (tool.parse)(arguments))
    }
}

/// Call whichever tool has a capability, such as file.read, web.search, or one that status lists.
#[derive(Deserialize, JsonSchema)]
pub struct CapabilityCall {
    pub capability: String,
    /// That tool's arguments
    #[serde(default)]
    pub arguments: Object,
}

/// Run a skill that status lists. Each step is judged alone; after pending, approval_wait goes on with the rest.
#[derive(Deserialize, JsonSchema)]
pub struct SkillRun {
    pub name: String,
    #[serde(default)]
    pub inputs: Object,
}

/// Read a resource of a connected MCP server. Without a uri, list them.
#[derive(Deserialize, JsonSchema)]
pub struct ResourceRead {
    pub uri: Option<String>,
    pub server: Option<String>,
}

/// Wait again for the person's answer to a pending request. If they approve, the action runs and this returns its
/// result.
#[derive(Deserialize, JsonSchema)]
pub struct ApprovalWait {
    pub id: String,
    /// Take the request back instead
    #[serde(default)]
    pub withdraw: bool,
}

/// The profile, allowed apps, file roots, connected servers, remaining budgets, your task id and your waiting requests.
#[derive(Deserialize, JsonSchema)]
pub struct StatusCall {}
