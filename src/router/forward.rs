//! A request to another server as a step, and the calls that come back with an answer to its question.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Router;
use crate::gate::{CallGate, Invoked, Permit, Stage, Step, Suspended};
use crate::outcome::{Reply, Result, Status, invalid};
use crate::policy::{Facts, Finding, judge_arguments};
use crate::secrets::scrub_value;
use crate::text::{digest, quoted, random};
use crate::tools::sandbox::Subject;
use crate::tools::spec::RESOURCE_READ;
use crate::tools::{Context, Next};
use crate::upstream::{Caller, Era, Exchange, PATIENCE, carry_out, text};

pub(super) fn tool_call(router: &Router, cx: &Context, caller: &Caller, invoked: &Invoked) -> Result<Step<Exchange>> {
    let (called, arguments) = (router.find(cx, &invoked.tool)?, &invoked.arguments);
    let tool = called.foreign().ok_or_else(|| Status::Failed.because("The tool has no server."))?;
    let (upstream, findings) = (tool.upstream.clone(), [tool.findings.clone(), judge_arguments(&tool.name, arguments)]);
    let mut step = step("call", &tool.name, &upstream.name, Facts { findings: findings.concat(), ..Facts::default() });
    step.description.detail = format!("{:#}", scrub_value(arguments));
    step.binding.unseen =
        vec![upstream.name.clone(), upstream.identity.clone(), tool.name.clone(), arguments.to_string()];
    let (params, encoding) = (json!({"name": tool.name, "arguments": arguments}), cx.settings.encoding(&called.name));
    Ok(step.with(Exchange { upstream, method: "tools/call", params, encoding, caller: caller.clone() }))
}

/// Reading a resource, getting a prompt, or completing an argument of either.
pub(super) fn method_call(
    router: &Router,
    cx: &Context,
    caller: &Caller,
    method: &'static str,
    arguments: &Value,
) -> Result<Step<Exchange>> {
    let mut params = arguments.clone();
    let server = params.as_object_mut().and_then(|fields| fields.shift_remove("server"));
    let named = if method == "completion/complete" { params.get_mut("ref") } else { Some(&mut params) };
    let named = named.and_then(Value::as_object_mut).ok_or_else(|| invalid("It names nothing."))?;
    let (key, noun) = if named.contains_key("uri") { ("uri", "resource") } else { ("name", "prompt") };
    let name = named.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let found = cx.wait(router.offer_of(server.as_ref().and_then(Value::as_str), key == "uri", &name))?;
    let unknown = || Status::NotFound.because(format!("No server has the {noun} {}.", quoted(&name)));
    let (upstream, own_name) = found.ok_or_else(unknown)?;
    named.insert(key.into(), own_name.into());

    let same_as = Vec::from_iter((method == "resources/read").then_some(RESOURCE_READ));
    let mut step = step("read", &name, &upstream.name, Facts { same_as, ..Facts::of(Finding::look()) });
    (step.binding.unseen, step.description.label) = (vec![upstream.identity.clone(), params.to_string()], name);
    Ok(step.with(Exchange { upstream, method, params, encoding: None, caller: caller.clone() }))
}

/// It continues an approved call if that has been resumed, and else there is no grant for it to continue.
fn step(verb: &str, name: &str, server: &str, facts: Facts) -> Step {
    let object = format!("{} of the server {}", quoted(name), quoted(server));
    Step { stage: Stage::Continues, ..Step::new(verb, object, facts) }
}

pub(super) fn send(cx: &Context, permit: Permit<Exchange>) -> Result<Next> {
    let unknown = "The server was told to cancel, but may have carried it out.";
    let server = Subject::Server(permit.action().upstream.name.clone());
    let Some(watch) = cx.watches.find(|watch| watch.subject == server) else {
        return Ok(Next::Done(Reply::passing_on(cx.wait(carry_out(permit)).map_err(|it| it.followed_by(unknown))??)));
    };
    watch.assign(None, &cx.task);
    let mut exchange = Box::pin(carry_out(permit));
    let work = move |cx: &Context| {
        let moment = async { tokio::time::timeout(Duration::from_millis(10), &mut exchange).await.ok() };
        let answer =
            cx.wait(moment).and_then(|answer| answer.map_or_else(|| cx.check().map(|()| None), |it| Ok(Some(it))));
        let answer = answer.map_err(|it| it.followed_by(unknown)).transpose()?;
        Some(answer.flatten().map_or_else(Reply::from, Reply::passing_on))
    };
    Ok(Next::Done(watch.attend(cx, Box::new(work))))
}

/// Approved calls that have asked their client something, by the `requestState` that it was given.
#[derive(Default)]
pub(super) struct Continuations(Mutex<HashMap<String, Continuation>>);

struct Continuation {
    as_made: String,
    call: Suspended,
    /// The server's own `requestState`.
    state: Option<String>,
    since: Instant,
}

impl Continuations {
    /// A call as its client made it, which may be `approval_wait`. Only a modern client ever comes back with the same.
    pub fn identify(&self, caller: &Caller, Invoked { tool, arguments, .. }: &Invoked) -> String {
        if caller.era == Era::Modern {
            digest([&*caller.client.name, tool, &arguments.to_string()])
        } else {
            String::new()
        }
    }

    /// If the call continues an approved one, it becomes that one. Its state works once.
    pub fn resume(&self, as_made: &str, caller: &mut Caller, gate: &mut CallGate) -> bool {
        let found = caller.state.as_ref().and_then(|state| self.0.lock().remove(state));
        let Some(found) = found.filter(|found| found.as_made == as_made && found.since.elapsed() < PATIENCE) else {
            return false;
        };
        caller.state = found.state;
        gate.resume(found.call);
        true
    }

    /// Lets the client go on with an approved call that has come back with a question.
    pub fn offer(&self, as_made: String, gate: &mut CallGate, reply: &mut Reply) -> Result<()> {
        let result = reply.passed.as_mut().and_then(|passed| passed.as_mut().ok());
        let asking = result.filter(|result| reply.cause.is_none() && text(result, "resultType") == "input_required");
        let Some((result, call)) = asking.and_then(|result| Some((result.as_object_mut()?, gate.suspend()?))) else {
            return Ok(());
        };
        let (ours, mut waiting) = (random::<16>()?, self.0.lock());
        let state = result.insert("requestState".into(), ours.as_str().into());
        let state = state.and_then(|state| state.as_str().map(str::to_owned));
        waiting.retain(|_, other| other.since.elapsed() < PATIENCE);
        waiting.insert(ours, Continuation { as_made, call, state, since: Instant::now() });
        Ok(())
    }
}
