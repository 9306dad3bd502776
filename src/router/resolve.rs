//! Finds the tool that a call means: by its name, through a capability, or as the one behind `web_search`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::call::Call;
use super::lanes::Lane;
use super::registry::RegisteredTool;
use crate::config::Search;
use crate::outcome::{Refusal, Result, Status};
use crate::policy::{Facts, Finding, Verdict, decide};
use crate::text::{quoted, suggestion};
use crate::tools::{adapt, tool};

/// How long a call waits for a server that is still starting to say whether it has the tool.
const STARTING: Duration = Duration::from_secs(20);

impl Call<'_> {
    /// The tool with this name, once its server has had the chance to list it.
    pub(super) fn find(&self, name: &str) -> Result<Arc<RegisteredTool>> {
        let (router, settings) = (self.router, &self.rules.settings);
        let mut registry = router.registry()?;
        if tool(name).is_none() {
            let own = registry.get(name).and_then(|entry| entry.foreign()).map(|tool| tool.upstream.name.clone());
            let upstream = own
                .or_else(|| Some(settings.server_of(name)?.name.clone()))
                .and_then(|name| router.upstreams.get(&name));
            if let Some(upstream) = upstream.filter(|upstream| !upstream.is_up()) {
                let ready =
                    self.with_context(|cx| cx.wait(async { tokio::time::timeout(STARTING, upstream.ready()).await }))?;
                ready.unwrap_or(Ok(())).map_err(|refusal| refusal.with("reason", "server_down"))?;
                registry = router.registry()?;
            }
        }
        registry.callable(settings, &router.upstreams, name)
    }

    /// Makes this the call of a real tool, with arguments that fit it.
    pub(super) fn resolve(&mut self, mut called: Arc<RegisteredTool>) -> Result<Arc<RegisteredTool>> {
        self.arguments = match called.built_in() {
            Some(tool) => adapt(tool, self.arguments.take())?,
            None => called.foreign().map_or(Ok(json!({})), |tool| tool.schema.adapt(self.arguments.take()))?,
        };
        self.adapted();
        let (next, arguments) = match (called.name.as_str(), &self.rules.settings.search) {
            ("capability_call", _) => {
                let name = self.argument("capability").as_str().unwrap_or_default().trim().to_owned();
                self.entry.capability = Some(crate::text::clip(&name, 200));
                (self.capable(&name)?, self.argument("arguments").clone())
            }
            ("web_search", Some(Search::Tool(name))) => {
                let next = self.find(name)?;
                let key = next.foreign().map_or("query", |tool| tool.schema.query_name()).to_owned();
                (next, json!({key: self.argument("query")}))
            }
            _ => return Ok(called),
        };
        // A rule against the way in holds as well as those for the tool behind it.
        let facts = Facts { tool: called.name.clone(), findings: vec![Finding::look()], ..Facts::default() };
        let decision = decide(&self.rules.settings.policy, &facts);
        if decision.verdict() == Verdict::Deny {
            return Err(self.denied(&decision));
        }
        called = next;
        (self.tool, self.entry.tool, self.arguments) = (called.name.clone(), called.name.clone(), arguments);
        self.refuse_change(&called)?;
        if let Some(lane) = called.built_in().and_then(|tool| Lane::of(tool, &self.entry.client)) {
            self.join(lane)?;
        }
        self.resolve(called)
    }

    /// The first of a capability's tools that can be called. If none can, it says why not of the first that exists.
    fn capable(&self, capability: &str) -> Result<Arc<RegisteredTool>> {
        let all = &self.rules.settings.capabilities;
        let mut refusals = Vec::new();
        for name in all.get(capability).into_iter().flatten() {
            match self.find(name) {
                Ok(found) => return Ok(found),
                Err(refusal) => refusals.push(refusal),
            }
            self.check()?;
        }
        let shown = quoted(capability);
        let is_absent = |refusal: &Refusal| refusal.details.get("reason").is_some_and(|it| it == "no_such_tool");
        Err(match refusals.into_iter().min_by_key(is_absent) {
            Some(refusal) => Refusal {
                status: Status::NotFound,
                what: format!("No tool has the capability {shown} now. {refusal}"),
                ..refusal
            },
            None => {
                let hint = suggestion(capability, all.keys().map(String::as_str));
                Status::NotFound
                    .because(format!("There is no mapping for the capability {shown}.{hint}"))
                    .with("reason", "no_mapping")
            }
        })
    }
}
