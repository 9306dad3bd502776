//! The pipeline. `run` is the whole story of a call; the rest of the router is its parts.

use std::time::Duration;

use serde_json::Value;

use super::approvals::Leave;
use super::call::Call;
use super::lanes::Lane;
use super::{Clock, Incoming, Router, Ticket, lock};
use crate::config::Bucket;
use crate::outcome::{Refusal, Reply, Result, Status};
use crate::policy::{Facts, Finding, Permit, Verdict, decide};
use crate::text::{quoted, suggestion};
use crate::tools::{Errand, Job, Realm, ScreenJob, Step, Tool, adapt, tool, tool_names};

/// How often a step is observed again because the windows changed under it.
const MOST_RETRIES: u32 = 4;
/// How long a call waits for the person to let go of the keyboard.
const HUMAN_PAUSE: Duration = Duration::from_millis(1500);

impl Router {
    /// Takes one call from its arguments to its result. It blocks, and ends soon after `clock` is cancelled.
    pub fn call(&self, incoming: Incoming, ticket: Option<Ticket>, clock: &Clock) -> Reply {
        let rules = self.rules();
        let mut call = Call::begin(self, incoming, clock, rules.clone().unwrap_or_else(|_| lock(&self.rules).clone()));
        call.tickets.extend(ticket);
        let reply = rules.and_then(|_| call.dispatch()).unwrap_or_else(Reply::from);
        call.end(reply)
    }
}

impl Call<'_> {
    fn dispatch(&mut self) -> Result<Reply> {
        let called = self.called()?;
        self.admit(called)?;
        self.arguments = adapt(called, self.arguments.take())?;
        self.adapted();
        self.awaiting = match called.name.as_str() {
            "status" => return self.status(),
            "approval_wait" => Some(self.take_up()?),
            _ => self.joined()?,
        };
        let (called, progress) = (self.called()?, self.awaiting.as_ref().map(|request| &request.progress));
        self.clock.set_limit(self.rules.settings.timeout(&self.tool));
        if called.realm == Realm::Screen {
            return Ok(self.see_through(ScreenJob::new(&self.tool, &self.arguments, progress)?));
        }
        let errand = Errand::built_in(called, &self.arguments, Some(&lock(&self.client.session))).resumed(progress);
        Ok(self.see_through(errand))
    }

    fn called(&self) -> Result<&'static Tool> {
        let unknown = || format!("There is no tool {}.{}", quoted(&self.tool), suggestion(&self.tool, tool_names()));
        tool(&self.tool).ok_or_else(|| Status::NotFound.because(unknown()))
    }

    fn see_through(&mut self, mut job: impl Job) -> Reply {
        let ending =
            self.review(&mut job).and_then(|()| self.run(&mut job)).map_err(|refusal| self.settle_approval(refusal));
        if ending.is_err() && self.check().is_err() {
            self.with_context(|cx| job.hand_over(cx));
        }
        self.with_context(|cx| job.finish(cx, ending))
    }

    fn run(&mut self, job: &mut impl Job) -> Result<()> {
        loop {
            self.wait_for_person(job)?;
            let Some(step) = self.observe(job)? else { return Ok(()) };
            let decision = decide(&self.rules.settings.policy, &step.facts);
            self.note(&step, &decision);
            let leave = match self.seek_leave(job, &step, &decision)? {
                Leave::Parked => continue,
                leave => leave,
            };
            self.refuse_loop(&step)?;
            if !self.spend(job, step.cost)? {
                // It had to wait, so what was observed is old.
                continue;
            }
            self.record()?;
            let Step { action, subject, .. } = step;
            let permit = match &leave {
                Leave::Passed => Permit::passed(&decision, action)?,
                _ => Permit::approved(&decision, action, || self.redeem(&leave, &subject, &decision))?,
            };
            match self.with_context(|cx| job.act(cx, permit, &subject)) {
                // The last check, at the moment of sending, found the windows changed and sent nothing.
                Err(refusal)
                    if refusal.status == Status::Stale && matches!(leave, Leave::Passed) && self.may_retry() => {}
                done => {
                    done?;
                    self.misses = 0;
                }
            }
        }
    }

    /// What is refused before its arguments are even looked at.
    fn admit(&mut self, called: &Tool) -> Result<()> {
        if called.changes && self.rules.settings.policy.observe_only {
            let facts = Facts { tool: called.name.clone(), findings: vec![Finding::input()], ..Facts::default() };
            return Err(self.denied(&decide(&self.rules.settings.policy, &facts)));
        }
        // `status` is how an agent learns that it is stopped or out of budget.
        if called.name != "status" {
            self.check()?;
            while !self.spend_from(Bucket::Calls, 1)? {}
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
                self.take_turn()?;
            }
            match self.with_context(|cx| job.observe(cx)) {
                Err(refusal) if refusal.status == Status::HumanActive && waited < HUMAN_PAUSE => {
                    waited += HUMAN_PAUSE / 30;
                    self.pause(HUMAN_PAUSE / 30)?;
                }
                observed => return observed,
            }
        }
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
