//! The state of one call, and its trace in the record and the log files.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::Value;
use tracing::{debug, info};

use super::approvals::APPROVAL;
use super::{Alert, Client, Clock, Incoming, Router, Rules, Ticket};
use crate::outcome::{Reply, Result, Status};
use crate::policy::{Ceiling, Decision, Kind, Verdict};
use crate::scene::WindowId;
use crate::secrets::scrub;
use crate::store::{ApprovalRequest, CallRecord, RecordedStep, now, timestamp};
use crate::text::clip;
use crate::tools::{Context, Step, redact, reveal};
use crate::upstream::Caller;

/// Larger arguments are recorded as a clipped string.
const LONGEST_ARGUMENTS: usize = 64_000;
const MOST_STEPS: usize = 1000;

pub(super) struct Call<'a> {
    pub router: &'a Router,
    pub client: Arc<Client>,
    pub caller: Caller,
    /// A digest of the call as the client made it.
    pub as_made: String,
    /// The `requestState` and the answer with which a client has come back about an approval.
    pub client_answer: Option<(String, Value)>,
    /// The window that its input went to last.
    pub touched: Option<WindowId>,
    /// Of the skill whose step it is.
    pub ceiling: Option<Ceiling>,
    pub clock: &'a Clock,
    pub rules: Rules,
    /// For `approval_wait`, these become the parked call's own.
    pub tool: String,
    pub arguments: Value,
    pub entry: CallRecord,
    pub turn: Option<File>,
    pub tickets: Vec<Ticket>,
    /// The request whose answer is to be waited for next.
    pub awaiting: Option<ApprovalRequest>,
    /// An approved request that has not been used yet.
    pub approval: Option<ApprovalRequest>,
    /// The approvals that this call has used, and the field and kinds of the last, which cover the rest of a text.
    pub redeemed: Vec<String>,
    pub approved_text: Option<(String, BTreeSet<Kind>)>,
    /// The target and kinds of an approved step that the last check held back, so that it has yet to be sent.
    pub unsent: Option<(String, BTreeSet<Kind>)>,
    /// How long it has waited for a person, which `approval.wait` bounds.
    pub waited: Duration,
    /// How long it has waited for the tokens of the present step.
    pub delayed: Duration,
    pub misses: u32,
    /// Loop detection looks at a call once, and counts it if it succeeds.
    pub repeat: Option<String>,
    started: Instant,
    /// The actions or fields whose text went somewhere private.
    secret: BTreeSet<usize>,
    recorded_steps: Option<usize>,
}

impl<'a> Call<'a> {
    pub fn begin(router: &'a Router, incoming: Incoming, clock: &'a Clock, rules: Rules) -> Self {
        let as_made = super::forward::as_made(&incoming);
        let Incoming { mut caller, task, tool, arguments, ceiling } = incoming;
        let name = caller.name.clone();
        let state = caller.state.take_if(|state| state.starts_with(&format!("{APPROVAL}-")));
        let client_answer = state.and_then(|state| Some((state, caller.answers.take()?.get(APPROVAL)?.clone())));
        let client = router.client(&name);
        let entry = CallRecord {
            time: timestamp(now()).to_string(),
            task: task.map_or_else(|| client.task(), |task| clip(&task, 200)),
            client: name,
            tool: clip(&tool, 200),
            arguments: bounded(redact(&tool, &arguments)),
            ..CallRecord::default()
        };
        info!(task_id = entry.task, client = entry.client, tool = entry.tool, "tool_call_start");
        Self {
            router,
            client,
            caller,
            as_made,
            ceiling,
            client_answer,
            touched: None,
            clock,
            rules,
            tool,
            arguments,
            entry,
            turn: None,
            tickets: Vec::new(),
            awaiting: None,
            approval: None,
            redeemed: Vec::new(),
            approved_text: None,
            unsent: None,
            waited: Duration::ZERO,
            delayed: Duration::ZERO,
            misses: 0,
            repeat: None,
            started: Instant::now(),
            secret: BTreeSet::new(),
            recorded_steps: None,
        }
    }

    pub fn adapted(&mut self) {
        let before = std::mem::replace(&mut self.entry.arguments, bounded(redact(&self.tool, &self.arguments)));
        debug!(task_id = self.entry.task, tool = self.entry.tool, before = %before, after = %self.entry.arguments, "arguments_adapted");
    }

    /// Fails once the call must not go on.
    pub fn check(&self) -> Result<()> {
        if self.router.closing.load(Ordering::Relaxed) {
            return Err(Status::Interrupted.because("deskgate is shutting down."));
        }
        self.clock.check()?;
        if self.router.store.flags()?.stopped {
            Err(Status::Stopped.because("A person has stopped deskgate."))
        } else {
            Ok(())
        }
    }

    /// Waits without using up the call's time.
    pub fn pause(&self, span: Duration) -> Result<()> {
        self.clock.paused(|| self.with_context(|cx| cx.sleep(span)))
    }

    pub fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        work(&Context {
            desktop: &self.router.desktop,
            session: &self.client.session,
            settings: &self.rules.settings,
            person: &self.router.person,
            home: &self.router.home,
            profiles: &self.router.profiles,
            keystrokes: self.keystrokes_at_hand(),
            check: &|| self.check(),
        })
    }

    /// Adds a judged step to the entry.
    pub fn note<A>(&mut self, step: &Step<A>, decision: &Decision) {
        let (entry, subject, verdict) = (&mut self.entry, &step.subject, decision.verdict());
        self.secret.extend(subject.secret.then_some(subject.part));
        if let Some(command) = entry.arguments.get_mut("command").filter(|_| subject.secret) {
            *command = scrub(&subject.detail).into();
        }
        // Whoever is refused an app learns nothing of its windows, and nor does the record.
        let known = |text: &str| {
            if decision.refusal().status == Status::AppNotAllowed { String::new() } else { clip(&scrub(text), 300) }
        };
        if Some(verdict) > entry.verdict || (Some(verdict) == entry.verdict && !subject.label.is_empty()) {
            (entry.verdict, entry.level, entry.reasons) =
                (Some(verdict), Some(decision.level), decision.reasons.iter().map(|reason| scrub(reason)).collect());
            (entry.app, entry.label) = (known(&subject.app), known(&subject.label));
        }
        let step = RecordedStep {
            part: (!subject.prepares).then_some(subject.part),
            window_id: subject.window,
            secret: subject.secret,
            action: subject.verb.clone(),
            app: known(&subject.app),
            window: known(&subject.title),
            role: subject.role.map(|role| role.to_string()).unwrap_or_default(),
            label: known(&subject.label),
            verdict,
            kinds: decision.kinds.clone(),
        };
        // A long text is many steps that are all alike, though typing may change the title.
        let alike = |last: &RecordedStep| *last == RecordedStep { window: last.window.clone(), ..step.clone() };
        if !entry.steps.last().is_some_and(alike) && (entry.steps.len() < MOST_STEPS || verdict > Verdict::Notify) {
            entry.steps.push(step);
        }
    }

    /// Writes the entry as it stands. Nothing acts unless this has succeeded.
    pub fn record(&mut self) -> Result<()> {
        if self.recorded_steps != Some(self.entry.steps.len()) {
            self.router.store.write(&mut self.entry)?;
            self.recorded_steps = Some(self.entry.steps.len());
        }
        self.check()
    }

    /// Notes how the requests that it has used ended.
    pub fn keep_result(&self, reply: &Reply) -> Result<()> {
        self.redeemed.iter().try_for_each(|id| self.router.store.keep_result(id, &summary(reply)))
    }

    pub fn end(mut self, mut reply: Reply) -> Reply {
        let done = reply.status == Status::Ok;
        if let Some(repeat) = self.repeat.take().filter(|_| done) {
            self.client.repeats.lock().count(repeat);
        }
        // Only now is it known where the text went.
        if done && self.tool == self.entry.tool && self.redeemed.is_empty() {
            self.entry.arguments = bounded(reveal(&self.tool, &self.arguments, &self.secret));
        }
        let (duration_ms, bytes) = ((self.started.elapsed().as_secs_f64() * 1e4).round() / 10.0, reply.size());
        (self.entry.status, self.entry.duration_ms, self.entry.result_bytes) =
            (Some(reply.status), Some(duration_ms), Some(bytes));
        self.entry.undo = reply.fields.get("undo").and_then(Value::as_str).map(str::to_owned);
        if let Err(refusal) = self.keep_result(&reply).and_then(|()| self.router.store.write(&mut self.entry)) {
            reply.set("warning", format!("The end of this call is not in the record. {refusal}"));
        }
        if self.touched.is_some() {
            self.picture_later(self.touched.filter(|_| self.secret.is_empty()));
        }
        if done && self.entry.verdict == Some(Verdict::Notify) {
            let (client, task) = (self.entry.client.clone(), self.entry.task.clone());
            self.router.alert(Alert::Noticed { client, task, place: self.entry.place().to_owned() });
        }
        let CallRecord { id, task, tool, retries, verdict, .. } = &self.entry;
        let (status, verdict) = (reply.status.to_string(), verdict.map(|verdict| verdict.to_string()));
        info!(task_id = task, call = id, tool, status, verdict, retries, duration_ms, "tool_call_end");
        info!(
            task_id = task,
            call = id,
            tool,
            status,
            result_bytes = bytes,
            blocks = reply.blocks.len() + 1,
            "result_backfill"
        );
        reply
    }
}

/// What is kept of a result for a client that asks for it again: how it ended, and nothing that was read.
fn summary(reply: &Reply) -> String {
    let mut fields = reply.fields.clone();
    fields.retain(|name, _| ["message", "id", "sent", "completed", "undo", "exit_code"].contains(&name.as_str()));
    Reply { status: reply.status, fields, ..Reply::ok() }.head()
}

fn bounded(arguments: Value) -> Value {
    let text = arguments.to_string();
    if text.len() > LONGEST_ARGUMENTS { clip(&text, LONGEST_ARGUMENTS / 4).into() } else { arguments }
}
