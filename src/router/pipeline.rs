//! The pipeline. `run` is the whole story of a call; the rest of the router is its parts.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::approvals::{APPROVAL, Leave};
use super::call::Call;
use super::lanes::Lane;
use super::offers::METHODS;
use super::{Clock, Incoming, RegisteredTool, Routed, Router, Ticket};
use crate::config::Bucket;
use crate::outcome::{Refusal, Reply, Result, Status};
use crate::policy::{Facts, Finding, Level, Permit, Verdict, decide};
use crate::tools::{Job, PlannedJob, ScreenJob, Step, ToolFamily};

const DEEPEST: usize = 64;
/// How often a step is observed again because the windows changed under it.
const MOST_RETRIES: u32 = 4;
/// How long a call waits for a person who goes on working, and for one who holds a modifier key.
const GIVING_WAY: Duration = Duration::from_secs(4);
const HUMAN_PAUSE: Duration = Duration::from_millis(1500);

impl Router {
    /// Takes one call from its arguments to its result. It blocks, and ends soon after `clock` is cancelled.
    pub fn call(&self, incoming: Incoming, ticket: Option<Ticket>, clock: &Clock) -> Reply {
        self.call_then(incoming, ticket, clock, |_, reply| reply)
    }

    /// The same, and `then` makes the result. What it wants done takes calls of its own.
    pub fn call_then(
        &self,
        incoming: Incoming,
        ticket: Option<Ticket>,
        clock: &Clock,
        then: impl FnOnce(Routed, Reply) -> Reply,
    ) -> Reply {
        let rules = self.rules();
        let mut call = Call::begin(self, incoming, clock, rules.clone().unwrap_or_else(|_| self.rules.lock().clone()));
        call.tickets.extend(ticket);
        let mut reply = rules.and_then(|_| call.dispatch()).unwrap_or_else(Reply::from);
        reply.passed = reply.fields.shift_remove(APPROVAL).map(Ok).or(reply.passed);
        // A call that waits for the same request is up next, and asks how it ended. A failure shows at the end.
        let _ = call.keep_result(&reply);
        (call.turn, call.tickets) = (None, Vec::new());
        let reply = then(Routed { tool: &call.tool, arguments: &call.arguments, task: &call.entry.task }, reply);
        call.end(reply)
    }
}

impl Call<'_> {
    fn dispatch(&mut self) -> Result<Reply> {
        self.admit()?;
        if !self.take_continuation() {
            if !METHODS.contains(&self.tool.as_str()) {
                let called = self.find(&self.tool)?;
                self.refuse_change(&called)?;
                self.resolve(called)?;
            }
            self.awaiting = match self.tool.as_str() {
                "status" => return self.status(),
                "approval_wait" => Some(self.take_up()?),
                _ => self.joined()?,
            };
        }
        let mut reply = self.start_job()?;
        self.offer_continuation(&mut reply)?;
        Ok(reply)
    }

    fn start_job(&mut self) -> Result<Reply> {
        if let Some(errand) = self.own_offer() {
            return Ok(self.see_through(errand));
        } else if METHODS.contains(&self.tool.as_str())
            || (self.tool == "resource_read" && !self.argument("uri").is_null())
        {
            return Ok(self.see_through(self.forward_request()?));
        }
        let (called, progress) = (self.find(&self.tool)?, self.awaiting.as_ref().map(|request| &request.progress));
        let server = called.foreign().map(|tool| tool.upstream.name.as_str());
        self.clock.set_limit(self.rules.settings.timeout(&self.tool, server));
        Ok(match called.built_in() {
            None => {
                let reply = self.see_through(self.forward(&called)?);
                self.router.note_links(server.unwrap_or_default(), &reply);
                reply
            }
            Some(tool) if tool.family == ToolFamily::Screen => {
                self.see_through(ScreenJob::new(&self.tool, &self.arguments, progress)?)
            }
            Some(tool) if tool.family == ToolFamily::Handoff => {
                let handing = self.handing()?;
                self.see_through(handing)
            }
            Some(tool) if tool.family == ToolFamily::Router => self.see_through(self.list_resources()?),
            Some(tool) => {
                let errand =
                    PlannedJob::built_in(tool, &self.arguments, Some(&self.client.session.lock())).resumed(progress);
                self.see_through(errand)
            }
        })
    }

    fn see_through(&mut self, mut job: impl Job) -> Reply {
        let ending =
            self.review(&mut job).and_then(|()| self.run(&mut job)).map_err(|refusal| self.settle_approval(refusal));
        if ending.is_err() && self.check().is_err() {
            self.with_context(|cx| job.hand_over(cx));
        }
        self.with_context(|cx| job.finish(cx, ending))
    }

    fn run<J: Job>(&mut self, job: &mut J) -> Result<()> {
        loop {
            self.wait_for_person(job)?;
            let Some(mut step) = self.observe(job)? else { return Ok(()) };
            step.facts.ceiling = self.ceiling.clone().filter(|_| !step.subject.prepares);
            let decision = decide(&self.rules.settings.policy, &step.facts);
            self.note(&step, &decision);
            self.suggest(&step, &decision);
            let leave = match self.seek_leave(job, &step, &decision)? {
                Leave::Parked => continue,
                leave => leave,
            };
            self.refuse_loop(&step)?;
            if (step.sends_input() && self.router.person.is_active()) || !self.spend(job, step.cost)? {
                // It has to wait or has waited, so what was observed is old.
                continue;
            }
            self.record()?;
            let Step { action, subject, .. } = step;
            let passed = matches!(leave, Leave::Passed);
            let permit = match passed {
                true => Permit::passed(&decision, action)?,
                false => Permit::approved(&decision, action, || self.redeem(&leave, &subject, &decision))?,
            };
            match self.with_context(|cx| job.act(cx, permit, &subject)) {
                // The last check, at the moment of sending, found the windows changed and sent nothing.
                Err(refusal) if refusal.status == Status::Stale && (passed || !J::IS_ERRAND) && self.may_retry() => {
                    if !passed && !subject.prepares {
                        self.unsent = Some((subject.digest(), decision.kinds));
                    }
                }
                done => {
                    done?;
                    self.unsent.take_if(|_| !subject.prepares);
                    (self.misses, self.touched) = (0, subject.window.or(self.touched));
                }
            }
        }
    }

    fn admit(&mut self) -> Result<()> {
        if depth(&self.arguments) > DEEPEST {
            return Err(Status::TooLarge.because(format!("The arguments are nested more than {DEEPEST} deep.")));
        }
        // `status` is how an agent learns that it is stopped or out of budget.
        if self.tool != "status" {
            self.check()?;
            while !self.spend_from(Bucket::Calls, 1)? {}
        }
        Ok(())
    }

    /// Under `observe`, a tool that can change something is refused before its arguments are even looked at.
    pub(super) fn refuse_change(&mut self, called: &RegisteredTool) -> Result<()> {
        if called.level > Level::L1 && self.rules.settings.policy.observe_only {
            let facts = Facts { tool: called.name.clone(), findings: vec![Finding::input()], ..Facts::default() };
            return Err(self.denied(&decide(&self.rules.settings.policy, &facts)));
        }
        Ok(())
    }

    fn observe<J: Job>(&mut self, job: &mut J) -> Result<Option<Step<J::Action>>> {
        if J::IS_ERRAND {
            self.join(Lane::Errands)?
        } else {
            self.wait_in_line()?
        }
        let mut waited = Duration::ZERO;
        loop {
            self.check()?;
            if job.wants_turn() {
                self.give_way(job)?;
                self.take_turn()?;
            }
            match self.with_context(|cx| job.observe(cx)) {
                Err(refusal) if refusal.status == Status::HumanActive && waited < HUMAN_PAUSE => {
                    waited += HUMAN_PAUSE / 30;
                    self.pause(HUMAN_PAUSE / 30)?;
                }
                observed => return observed?.map(|step| self.recall_denials(step)).transpose(),
            }
        }
    }

    /// Waits until the person has left the mouse and the keyboard alone.
    pub(super) fn give_way(&mut self, job: &mut impl Job) -> Result<()> {
        let start = Instant::now();
        while self.router.person.is_active() {
            self.with_context(|cx| job.hand_over(cx));
            if start.elapsed() > GIVING_WAY {
                return Err(Status::HumanActive.because("The person is using the mouse or the keyboard."));
            }
            self.pause(Duration::from_millis(20))?;
        }
        Ok(())
    }

    /// One call at a time sends input to a display, across all servers.
    pub(super) fn take_turn(&mut self) -> Result<()> {
        let seat = &self.router.seat;
        while self.turn.is_none() {
            self.turn = self
                .router
                .store
                .try_turn(&seat.name(), seat.private.as_ref().map(|private| private.folder.as_path()))?;
            if self.turn.is_none() {
                self.with_context(|cx| cx.sleep(Duration::from_millis(5)))?;
            }
        }
        Ok(())
    }

    fn may_retry(&mut self) -> bool {
        self.entry.retries += 1;
        self.misses += 1;
        self.misses <= MOST_RETRIES
    }

    pub(super) fn denied(&mut self, decision: &crate::policy::Decision) -> Refusal {
        self.entry.verdict = Some(Verdict::Deny);
        self.entry.reasons.clone_from(&decision.reasons);
        decision.refusal()
    }

    pub(super) fn argument(&self, name: &str) -> &Value {
        self.arguments.get(name).unwrap_or(&Value::Null)
    }
}

fn depth(value: &Value) -> usize {
    let inside = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    inside.map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}
