//! Finds the request that a call means: by its tool's name, through a capability, or as the tool behind `web_search`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Router;
use super::jobs::Known;
use super::lanes::Lane;
use super::pipeline::Call;
use super::registry::{Origin, RegisteredTool};
use crate::config::Search;
use crate::gate::Invoked;
use crate::outcome::{Cause, Refusal, Result, Status};
use crate::policy::{Facts, Finding, Level};
use crate::text::{quoted, suggestion};
use crate::tools::spec::SHELL_EXEC;
use crate::tools::{Context, METHODS, Request, ToolFamily, adapt, is_storable, tool};

/// How long a call waits for a server that is still starting to say whether it has the tool.
const STARTING: Duration = Duration::from_secs(20);

impl Call<'_> {
    /// Makes this the call of a real tool, with arguments that fit it.
    pub(super) fn resolve(&mut self) -> Result<Request> {
        let Invoked { mut tool, mut arguments, ceiling, .. } = self.gate.invoked().clone();
        let mut via = Vec::new();
        let request = loop {
            if METHODS.contains(&tool.as_str()) {
                break Request::parse(&tool, &arguments)?;
            }
            let called = self.router.find(&self.cx, &tool)?;
            // `policy explain` names what a command would do, though `observe` refuses them all.
            let is_explained = self.cx.imagined.is_some() && tool == SHELL_EXEC;
            if called.level > Level::L1 && self.cx.settings.policy.observe_only && !is_explained {
                self.refuse_early(Facts { tool: tool.clone(), ..Facts::of(Finding::input()) })?;
            }
            let lane =
                called.built_in().filter(|_| !via.is_empty()).and_then(|it| Lane::of(it, &self.caller.client.name));
            self.place.line_up(&self.router.lanes, &self.cx, lane)?;
            let request = self.fit(&called, &mut arguments)?;
            let next = match (&request, &self.cx.settings.search) {
                (Request::Capability(given), _) => {
                    self.trace.name_capability(given.capability.trim());
                    Some((self.router.capable(&self.cx, given.capability.trim())?, given.arguments.clone().into()))
                }
                (Request::Search(given), Some(Search::Tool(name))) => {
                    let next = self.router.find(&self.cx, name)?;
                    let key = next.foreign().map_or("query", |tool| tool.schema.query_name()).to_owned();
                    Some((next, json!({key: given.query})))
                }
                // A rule for every tool is about the parked call, and not about waiting for it.
                (Request::Wait(_), _) if self.cx.settings.policy.has_rule_for(&tool) => None,
                _ => break request,
            };
            self.refuse_early(Facts { tool: tool.clone(), ..Facts::of(Finding::look()) })?;
            via.push(tool.clone());
            let Some((next, given)) = next else { break request };
            (tool, arguments) = (next.name.clone(), given);
            self.trace.name_tool(&tool);
        };
        self.gate.redirect(Invoked { storable: is_storable(&tool, &arguments), tool, arguments, via, ceiling });
        Ok(request)
    }

    /// The request of a call whose arguments have been adapted before.
    pub(super) fn parse(&self) -> Result<Request> {
        Request::parse(&self.gate.invoked().tool, &self.gate.invoked().arguments)
    }

    fn fit(&mut self, called: &RegisteredTool, arguments: &mut Value) -> Result<Request> {
        let given = if self.cx.imagined.is_some() { arguments.clone() } else { arguments.take() };
        let adapted = match &called.origin {
            Origin::BuiltIn(tool) => adapt(tool, given),
            Origin::Upstream(tool) => tool.schema.adapt(given),
        };
        let request = adapted.and_then(|adapted| {
            *arguments = adapted;
            self.trace.name_arguments(&called.name, arguments);
            Request::parse(&called.name, arguments)
        });
        // `policy explain` answers without the right arguments, unless the verdict rests on a path, a URL or a command.
        let Some(imagined) = self.cx.imagined.filter(|_| request.is_err()) else { return request };
        let facts = match called.built_in() {
            None => return Ok(Request::Upstream),
            Some(tool) if tool.family == ToolFamily::Screen && tool.changes() => {
                imagined.input(&self.cx.settings, arguments.get("label").and_then(Value::as_str), None)
            }
            Some(tool) if matches!(tool.family, ToolFamily::Skills | ToolFamily::Router) => Facts::of(Finding::look()),
            Some(_) => return request,
        };
        Ok(Request::Planned(Box::new(Known(facts))))
    }
}

impl Router {
    /// The tool with this name, once its server has had the chance to list it.
    pub(super) fn find(&self, cx: &Context, name: &str) -> Result<Arc<RegisteredTool>> {
        let mut registry = self.registry()?;
        if tool(name).is_none() && cx.imagined.is_none() {
            let own = registry.get(name).and_then(|entry| entry.foreign()).map(|tool| &tool.upstream.name);
            let server = own.or_else(|| Some(&cx.settings.server_of(name)?.name));
            if let Some(upstream) = server.and_then(|name| self.upstreams.get(name)).filter(|it| !it.is_up()) {
                let ready = cx.wait(async { tokio::time::timeout(STARTING, upstream.ready()).await })?;
                ready.unwrap_or(Ok(())).map_err(|refusal| refusal.caused_by(Cause::ServerDown))?;
                registry = self.registry()?;
            }
        }
        registry.callable(&cx.settings, &self.upstreams, name)
    }

    /// The first of a capability's tools that can be called. If none can, it says why not of the first that exists.
    fn capable(&self, cx: &Context, capability: &str) -> Result<Arc<RegisteredTool>> {
        let (all, mut refusals) = (&cx.settings.capabilities, Vec::new());
        for name in all.get(capability).into_iter().flatten() {
            match self.find(cx, name) {
                Ok(found) => return Ok(found),
                Err(refusal) => refusals.push(refusal),
            }
            cx.check()?;
        }
        let shown = quoted(capability);
        Err(match refusals.into_iter().min_by_key(|refusal| refusal.cause == Some(Cause::NoSuchTool)) {
            Some(refusal) => Refusal { status: Status::NotFound, ..refusal }
                .preceded_by(&format!("No tool has the capability {shown} now.")),
            None => {
                let hint = suggestion(capability, all.keys().map(String::as_str));
                let what = format!("There is no mapping for the capability {shown}.{hint}");
                Status::NotFound.because(what).caused_by(Cause::NoMapping)
            }
        })
    }
}
