//! A request to another server as a job of one step, and the calls that come back with an answer to its question.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::{Value, json};

use super::call::Call;
use super::registry::RegisteredTool;
use crate::outcome::{Reply, Result, Status};
use crate::policy::{Facts, Kind, Permit, judge_arguments};
use crate::text::{digest, quoted, random};
use crate::tools::{Context, Job, Step, Subject};
use crate::upstream::{Exchange, PATIENCE, carry_out, text};

pub(super) struct Forward {
    pub exchange: Exchange,
    pub facts: Facts,
    pub subject: Subject,
    pub reply: Option<Reply>,
}

/// A call that was approved and then asked the client something. The client's next call is the same one going on.
pub(super) struct Continuation {
    /// Of the client and of the call as it made it, which may have been `approval_wait`.
    call: String,
    tool: String,
    arguments: Value,
    approved: Option<(String, BTreeSet<Kind>)>,
    /// The server's own `requestState`.
    state: Option<String>,
    since: Instant,
}

impl Job for Forward {
    type Action = Exchange;
    const IS_ERRAND: bool = true;

    fn observe(&mut self, _: &Context) -> Result<Option<Step<Exchange>>> {
        let step = || Step {
            facts: self.facts.clone(),
            subject: self.subject.clone(),
            cost: None,
            action: self.exchange.clone(),
        };
        Ok(self.reply.is_none().then(step))
    }

    fn act(&mut self, cx: &Context, permit: Permit<Exchange>, _: &Subject) -> Result<()> {
        let unknown = |refusal| crate::outcome::Refusal {
            what: format!("{refusal} The server was told to cancel, but may have carried it out."),
            ..refusal
        };
        self.reply = Some(Reply::passing_on(cx.wait(carry_out(permit)).map_err(unknown)??));
        Ok(())
    }

    fn progress(&self) -> Value {
        Value::Null
    }

    fn finish(self, _: &Context, ending: Result<()>) -> Reply {
        self.reply.unwrap_or_else(|| ending.map_or_else(Reply::from, |()| Reply::ok()))
    }
}

/// What is known about a call of an upstream tool.
pub fn foreign_facts(entry: &RegisteredTool, arguments: &Value) -> Facts {
    let own = entry.foreign().map(|tool| tool.findings.clone()).unwrap_or_default();
    Facts {
        tool: entry.name.clone(),
        findings: [own, judge_arguments(entry.foreign().map_or("", |tool| &tool.name), arguments)].concat(),
        ..Facts::default()
    }
}

impl Call<'_> {
    pub(super) fn forward(&self, called: &RegisteredTool) -> Result<Forward> {
        let tool = called.foreign().ok_or_else(|| Status::Failed.because("The tool has no server."))?;
        let facts = foreign_facts(called, &self.arguments);
        // Only a card needs the arguments spelt out.
        let may_ask =
            crate::policy::decide(&self.rules.settings.policy, &facts).verdict() == crate::policy::Verdict::Ask;
        let subject = Subject {
            verb: "call".into(),
            object: format!("{} of the server {}", quoted(&tool.name), quoted(&tool.upstream.name)),
            detail: if may_ask { format!("{:#}", crate::secrets::scrub_value(&self.arguments)) } else { String::new() },
            binding: vec![
                tool.upstream.name.clone(),
                tool.upstream.identity.clone(),
                tool.name.clone(),
                self.arguments.to_string(),
            ],
            continues: self.approved_text.is_some(),
            fleeting: true,
            ..Subject::default()
        };
        let exchange = Exchange {
            upstream: tool.upstream.clone(),
            method: "tools/call",
            params: json!({"name": tool.name, "arguments": self.arguments}),
            encoding: self.rules.settings.encoding(&called.name),
            caller: self.caller.clone(),
        };
        Ok(Forward { exchange, facts, subject, reply: None })
    }

    /// If this call continues an approved one, it becomes that one. Its state works once.
    pub(super) fn take_continuation(&mut self) -> bool {
        let Some(state) = self.caller.state.clone() else { return false };
        let (mut waiting, call) = (self.router.continuations.lock(), self.as_made.clone());
        let Some(found) = waiting.remove(&state).filter(|found| found.call == call && found.since.elapsed() < PATIENCE)
        else {
            return false;
        };
        (self.tool, self.arguments, self.approved_text, self.caller.state) =
            (found.tool, found.arguments, found.approved, found.state);
        true
    }

    /// Lets the client go on with an approved call that has come back with a question.
    pub(super) fn offer_continuation(&self, reply: &mut Reply) -> Result<()> {
        let asks = |result: &&mut Value| self.approved_text.is_some() && text(result, "resultType") == "input_required";
        let Some(result) =
            reply.passed.as_mut().and_then(|passed| passed.as_mut().ok()).filter(asks).and_then(Value::as_object_mut)
        else {
            return Ok(());
        };
        let ours = random::<16>()?;
        let state = result
            .insert("requestState".into(), ours.as_str().into())
            .and_then(|state| state.as_str().map(str::to_owned));
        let (tool, arguments, approved) = (self.tool.clone(), self.arguments.clone(), self.approved_text.clone());
        let mut waiting = self.router.continuations.lock();
        waiting.retain(|_, other| other.since.elapsed() < PATIENCE);
        waiting.insert(
            ours,
            Continuation { call: self.as_made.clone(), tool, arguments, approved, state, since: Instant::now() },
        );
        Ok(())
    }
}

/// Identifies a call as its client made it. Only a modern client ever comes back with the same.
pub(super) fn as_made(incoming: &super::Incoming) -> String {
    match incoming.caller.era {
        crate::upstream::Era::Modern => {
            digest([incoming.caller.name.as_str(), &incoming.tool, &incoming.arguments.to_string()])
        }
        crate::upstream::Era::Legacy => String::new(),
    }
}
