//! What a call leaves in the record and the log files.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::Value;
use tracing::{debug, info};

use super::{Alert, Router};
use crate::gate::{CallGate, Decision, Step};
use crate::outcome::{Object, Reply, Result, Status};
use crate::policy::Verdict;
use crate::scene::WindowId;
use crate::secrets::scrub;
use crate::store::{CallRecord, RecordedStep, Store, now, timestamp};
use crate::text::clip;
use crate::tools::{redact, reveal};

/// Larger arguments are recorded as a clipped string.
const LONGEST_ARGUMENTS: usize = 64_000;
const MOST_STEPS: usize = 1000;

pub(super) struct Trace {
    entry: CallRecord,
    started: Instant,
    /// The actions or fields whose text went somewhere private.
    secret: BTreeSet<usize>,
    /// How many steps the entry had when it was last written.
    written: Option<usize>,
    /// The window that its input went to last.
    pub touched: Option<WindowId>,
    /// What loop detection knows it by. That looks at a call once, and counts it if it succeeds.
    pub repeat: Option<String>,
}

impl Trace {
    pub fn begin(client: &str, task: String, tool: &str, arguments: &Value) -> Self {
        let (time, arguments) = (timestamp(now()).to_string(), bounded(redact(tool, arguments)));
        let (task, tool) = (clip(&task, 200), clip(tool, 200));
        let entry = CallRecord { time, task, client: client.into(), tool, arguments, ..CallRecord::default() };
        info!(task_id = entry.task, client = entry.client, tool = entry.tool, "tool_call_start");
        Self { entry, started: Instant::now(), secret: BTreeSet::new(), written: None, touched: None, repeat: None }
    }

    pub fn id(&self) -> i64 {
        self.entry.id
    }

    pub fn task(&self) -> &str {
        &self.entry.task
    }

    /// As it is recorded: for `approval_wait`, not the parked call's.
    pub fn tool(&self) -> &str {
        &self.entry.tool
    }

    pub fn name_tool(&mut self, tool: &str) {
        self.entry.tool = tool.into();
    }

    pub fn name_capability(&mut self, capability: &str) {
        self.entry.capability = Some(clip(capability, 200));
    }

    pub fn name_arguments(&mut self, tool: &str, adapted: &Value) {
        let before = std::mem::replace(&mut self.entry.arguments, bounded(redact(tool, adapted)));
        debug!(task_id = self.entry.task, tool, before = %before, after = %self.entry.arguments, "arguments_adapted");
    }

    pub fn name_request(&mut self, id: &str) {
        (self.entry.request, self.written) = (Some(id.into()), None);
    }

    pub fn retried(&mut self) {
        self.entry.retries += 1;
    }

    /// For a call that was refused before it had a step.
    pub fn deny(&mut self, decision: &Decision) {
        (self.entry.verdict, self.entry.reasons) = (Some(Verdict::Deny), decision.reasons().into());
    }

    pub fn note(&mut self, step: &Step, decision: &Decision) {
        let (entry, verdict, Step { binding, description, hints, .. }) = (&mut self.entry, decision.verdict(), step);
        self.secret.extend(description.secret.then_some(hints.part));
        if let Some(command) = entry.arguments.get_mut("command").filter(|_| description.secret) {
            *command = scrub(&description.detail).into();
        }
        // Whoever is refused an app learns nothing of its windows, and nor does the record.
        let is_unknown = decision.refusal().status == Status::AppNotAllowed;
        let known = |text: &str| if is_unknown { String::new() } else { clip(&scrub(text), 300) };
        if Some(verdict) > entry.verdict || (Some(verdict) == entry.verdict && !description.label.is_empty()) {
            (entry.verdict, entry.level) = (Some(verdict), Some(decision.level()));
            entry.reasons = decision.reasons().iter().map(|reason| scrub(reason)).collect();
            (entry.app, entry.label) = (known(&binding.app), known(&description.label));
        }
        let step = RecordedStep {
            part: (!step.only_prepares()).then_some(hints.part),
            window_id: binding.window,
            secret: description.secret,
            action: binding.verb.clone(),
            app: known(&binding.app),
            window: known(&binding.title),
            role: binding.role.map(|role| role.to_string()).unwrap_or_default(),
            label: known(&description.label),
            verdict,
            kinds: decision.kinds().clone(),
        };
        // A long text is many steps that are all alike, though typing may change the title.
        let alike = |last: &RecordedStep| *last == RecordedStep { window: last.window.clone(), ..step.clone() };
        if !entry.steps.last().is_some_and(alike) && (entry.steps.len() < MOST_STEPS || verdict > Verdict::Notify) {
            entry.steps.push(step);
        }
    }

    /// Says why a step that asks ran without a request of its own.
    pub fn add_reason(&mut self, reason: &str) {
        self.entry.reasons.push(reason.into());
    }

    /// Writes the entry as it stands. Nothing acts unless this has succeeded.
    pub fn write(&mut self, store: &Store) -> Result<()> {
        if self.written != Some(self.entry.steps.len()) {
            store.write(&mut self.entry)?;
            self.written = Some(self.entry.steps.len());
        }
        Ok(())
    }

    pub fn end(self, router: &Router, gate: &CallGate, meta: &Object, mut reply: Reply) -> Reply {
        let (Self { mut entry, secret, started, touched, .. }, invoked, done) =
            (self, gate.invoked(), reply.status == Status::Ok);
        // Only now is it known where the text went.
        if done && invoked.tool == entry.tool && gate.redeemed().is_empty() {
            entry.arguments = bounded(reveal(&invoked.tool, &invoked.arguments, &secret));
        }
        let (duration_ms, result_bytes) = ((started.elapsed().as_secs_f64() * 1e4).round() / 10.0, reply.size());
        (entry.status, entry.duration_ms, entry.result_bytes) =
            (Some(reply.status), Some(duration_ms), Some(result_bytes));
        entry.undo = reply.fields.get("undo").and_then(Value::as_str).map(str::to_owned);
        entry.exit_code = reply.fields.get("exit_code").and_then(Value::as_i64);
        if let Err(refusal) = router.keep_result(gate, &reply).and_then(|()| router.store.write(&mut entry)) {
            reply.set("warning", format!("The end of this call is not in the record. {refusal}"));
        }
        crate::telemetry::export(&entry, meta);
        if touched.is_some() {
            router.picture_later(entry.id, touched.filter(|_| secret.is_empty()));
        }
        if done && entry.verdict == Some(Verdict::Notify) {
            let (client, task, place) = (entry.client.clone(), entry.task.clone(), entry.place().to_owned());
            router.alert(Alert::Noticed { client, task, place });
        }
        let CallRecord { id: call, task: task_id, tool, retries, verdict, .. } = &entry;
        let (status, verdict) = (reply.status.to_string(), verdict.map(|verdict| verdict.to_string()));
        info!(task_id, call, tool, status, verdict, retries, duration_ms, "tool_call_end");
        info!(task_id, call, tool, status, result_bytes, blocks = reply.blocks.len() + 1, "result_backfill");
        reply
    }
}

impl Router {
    /// Keeps how the requests that a call has used ended, for a client that asks again, but nothing that was read.
    pub(super) fn keep_result(&self, gate: &CallGate, reply: &Reply) -> Result<()> {
        gate.redeemed().iter().try_for_each(|id| {
            let mut fields = reply.fields.clone();
            fields
                .retain(|name, _| ["message", "id", "sent", "completed", "undo", "exit_code"].contains(&name.as_str()));
            self.store.keep_result(id, &Reply { status: reply.status, fields, ..Reply::ok() }.head())
        })
    }
}

fn bounded(arguments: Value) -> Value {
    let text = arguments.to_string();
    if text.len() > LONGEST_ARGUMENTS { clip(&text, LONGEST_ARGUMENTS / 4).into() } else { arguments }
}
