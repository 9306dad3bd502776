//! The pipeline. [`Call::run`] is the whole story of a call; the rest of the router is its parts.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::budget::Spending;
use super::lanes::{Lane, Place};
use super::trace::Trace;
use super::{Alert, ClientState, Incoming, Own, Routed, Router, Ticket};
use crate::clock::Clock;
use crate::config::Bucket;
use crate::gate::{Acted, CallGate, Invoked, Judged, Outlook, STATUS, Step};
use crate::outcome::{Refusal, Reply, Result, Status, log_failure};
use crate::policy::{Facts, Verdict};
use crate::tools::spec::{APPROVAL_WAIT, BROWSER_REQUEST, SANDBOX_CHANGE};
use crate::tools::{Context, Hooked, Imagined, Job, PAUSED, Request};
use crate::upstream::{Caller, text};

/// Without a server, nothing else trims the record and the undo store.
const HOOKS_PER_UPKEEP: i64 = 200;
/// Each hook reads the log that earlier ones have left, so that has to stay short.
const HOOKS_PER_CHECKPOINT: i64 = 10;
const DEEPEST: usize = 64;
/// How often a step is observed again because the windows or the policy changed under it.
const MOST_RETRIES: u32 = 4;
/// How long a call waits for a person who goes on working, and for one who holds a modifier key.
const GIVING_WAY: Duration = Duration::from_secs(4);
const HUMAN_PAUSE: Duration = Duration::from_millis(1500);

pub(super) struct Call<'a> {
    pub router: &'a Router,
    pub caller: Caller,
    pub client: Arc<ClientState>,
    pub cx: Context<'a>,
    pub gate: CallGate<'a>,
    pub trace: Trace,
    pub place: Place,
    spending: Spending,
    /// Why a browser has not sent what an earlier call caused.
    pub warning: Option<Refusal>,
    /// A browser's guard or a sandbox has made it, so it takes no budget and no place in line, and waits for no answer.
    pub is_sensors: bool,
    /// For `policy explain`: the facts of the last step that was judged.
    explained: Option<Facts>,
}

impl Router {
    /// Takes one call from its arguments to its result. It blocks, and ends soon after `clock` is cancelled.
    pub fn call(&self, incoming: Incoming, ticket: Option<Ticket>, clock: &Clock) -> Reply {
        self.call_then(incoming, ticket, clock, |_, reply| reply)
    }

    /// The same, but `then` makes the result of a call that has passed and is for the skills to answer.
    pub fn call_then(
        &self,
        incoming: Incoming,
        ticket: Option<Ticket>,
        clock: &Clock,
        then: impl FnOnce(Routed, Reply) -> Reply,
    ) -> Reply {
        let mut call = Call::begin(self, incoming, clock, None);
        call.place.tickets.extend(ticket);
        let (mut reply, own) = call.admit().and_then(|()| call.route()).unwrap_or_else(|it| (it.into(), None));
        self.tell_ending(None, &mut reply);
        // A call that waits for the same request is up next, and asks how it ended. A failure shows at the end.
        let _ = self.keep_result(&call.gate, &reply);
        call.place = Place::default();
        if let Some(own) = own.filter(|_| reply.status == Status::Ok && reply.cause.is_none()) {
            reply = then(Routed { own, arguments: &call.gate.invoked().arguments, task: call.trace.task() }, reply);
        }
        if let Some(action) = call.trace.repeat.take().filter(|_| reply.status == Status::Ok) {
            call.client.repeats.lock().count(action);
        }
        if reply.passed.is_none() && ![APPROVAL_WAIT, BROWSER_REQUEST].contains(&call.trace.tool()) {
            self.tell(&call.caller.client.name, call.warning, &mut reply);
        }
        call.trace.end(self, &call.gate, &call.caller.meta, reply)
    }

    /// The hook: the pipeline for a call that `client` carries out itself if this is `ok`.
    pub fn hook(&self, client: &str, task: String, hooked: &Hooked, clock: &Clock) -> Reply {
        let (tool, arguments) = (format!("hook/{}", hooked.tool), hooked.arguments());
        let incoming = Incoming { task: Some(task), ..Incoming::new(Caller::named(client), &tool, arguments.clone()) };
        let mut call = Call::begin(self, incoming, clock, None);
        call.gate.redirect(Invoked { tool, arguments, storable: true, ..Invoked::default() });
        let reply = call.run_plan(hooked, Value::Null);
        let is_due = call.trace.id() % HOOKS_PER_UPKEEP == 0 && reply.status == Status::Ok;
        if call.trace.id() % HOOKS_PER_CHECKPOINT != 0 {
            log_failure("putting off a checkpoint", self.store.skip_checkpoint());
        }
        let reply = call.trace.end(self, &call.gate, &call.caller.meta, reply);
        is_due.then(|| self.keep_up().join());
        reply
    }

    /// `policy explain`: the pipeline, stopped before it asks or acts. Returns the facts that it judged.
    pub fn explain(&self, tool: &str, arguments: Value, imagined: &Imagined) -> Result<Facts> {
        let incoming = Incoming::new(Caller::named(""), tool, arguments);
        let clock = Clock::start(Duration::MAX);
        let mut call = Call::begin(self, incoming, &clock, Some(imagined));
        let ending = call.route();
        call.explained.ok_or_else(|| match ending {
            Ok((reply, _)) => reply.status.because(reply.status.for_a_person(reply.message())),
            Err(refusal) => refusal,
        })
    }
}

impl<'a> Call<'a> {
    fn begin(router: &'a Router, incoming: Incoming, clock: &'a Clock, imagined: Option<&'a Imagined>) -> Self {
        let Incoming { caller, task, tool, arguments, ceiling } = incoming;
        let client = router.client(&caller.client.name);
        let trace = Trace::begin(&caller.client.name, task.unwrap_or_else(|| client.task()), &tool, &arguments);
        // `status` is how an agent learns that it is stopped or out of budget.
        let is_free = tool == STATUS || imagined.is_some();
        let cx = Context {
            desktop: &router.desktop,
            session: Arc::clone(&client.session),
            settings: router.settings(),
            gate: &router.gate,
            clock,
            person: &router.person,
            browsers: &router.browsers,
            watches: &router.watches,
            paused: Default::default(),
            task: trace.task().into(),
            profiles: &router.profiles,
            keystrokes: 0,
            halted: Box::new(move || {
                router.check_open().and_then(|()| if is_free { Ok(()) } else { router.gate.check() })
            }),
            imagined,
        };
        let is_paused = || router.watches.all().iter().any(|watch| watch.token == text(&arguments, PAUSED));
        let is_sensors = (tool == BROWSER_REQUEST && router.held(text(&arguments, "held")).is_some())
            || (tool == SANDBOX_CHANGE && is_paused());
        let invoked = Invoked { tool, arguments, ceiling, ..Invoked::default() };
        let (mut gate, spending) = (CallGate::new(&router.gate, caller.client.clone(), invoked), router.spending());
        gate.task = format!("{:?} {}", caller.client.name, trace.task());
        Self {
            router,
            caller,
            client,
            cx,
            gate,
            trace,
            place: Place::default(),
            spending,
            warning: None,
            is_sensors,
            explained: None,
        }
    }

    fn admit(&mut self) -> Result<()> {
        self.refresh()?;
        self.router.count_call(&self.cx.settings);
        if depth(&self.gate.invoked().arguments) > DEEPEST {
            return Err(Status::TooLarge.because(format!("The arguments are nested more than {DEEPEST} deep.")));
        }
        while !self.is_free() && !self.is_sensors && !self.spending.pay(&self.cx, Bucket::Calls, 1)? {
            self.trace.retried();
        }
        Ok(())
    }

    /// Finds out which request the call stands for, and runs that as a job.
    fn route(&mut self) -> Result<(Reply, Option<Own>)> {
        let as_made = self.router.continuations.identify(&self.caller, self.gate.invoked());
        self.take_client_answer()?;
        let request = if self.router.continuations.resume(&as_made, &mut self.caller, &mut self.gate) {
            self.parse()?
        } else {
            match self.resolve()? {
                request if self.cx.imagined.is_some() => request,
                Request::Wait(wait) => self.take_up(&wait.id, wait.withdraw)?,
                request => self.gate.join(self.cx.session().inputs, crate::tools::has_begun).map(|()| request)?,
            }
        };
        let (mut reply, own) = self.start(request)?;
        self.router.continuations.offer(as_made, &mut self.gate, &mut reply)?;
        Ok((reply, own))
    }

    pub(super) fn run_job(&mut self, mut job: impl Job) -> Reply {
        let ending = self.review(&mut job).and_then(|()| self.run(&mut job)).map_err(|it| self.gate.settle(it));
        if ending.is_err() && self.cx.check().is_err() {
            job.hand_over(&self.cx);
        }
        job.finish(&self.cx, ending)
    }

    /// observe -> assess -> authorize -> [ask] -> spend -> record -> act, for each step.
    /// After any wait the step is observed afresh, under the policy that is in force by then.
    fn run(&mut self, job: &mut impl Job) -> Result<()> {
        let (mut misses, mut waited) = (0, Duration::ZERO);
        while !job.is_done() {
            self.await_answer(job, &mut waited)?;
            let Some(step) = self.observe(job)? else { break };
            let judged = self.assess(step)?;
            if self.cx.imagined.is_some() {
                break;
            }
            let is_guarded = judged.step().hints.is_guarded;
            if is_guarded {
                self.expect_nothing_held()?;
            }
            if judged.step().sends_input() {
                self.expect_nothing_paused()?;
            }
            match self.gate.authorize(&judged)? {
                Outlook::Pass => {}
                Outlook::Follows(reason) => self.trace.add_reason(reason),
                Outlook::Ask => {
                    self.ask(job, &judged)?;
                    continue;
                }
            }
            self.refuse_loop(judged.step())?;
            let is_person_working = judged.step().sends_input() && self.router.person.is_active();
            if is_person_working || !self.spending.pay_step(&self.cx, job, judged.step())? {
                self.trace.retried();
                continue;
            }
            // `status` changes nothing, and says most when the disk is full.
            if !self.is_free() {
                self.trace.write(&self.router.store)?;
            }
            self.router.check_open().and_then(|()| self.cx.clock.check())?;
            if is_guarded {
                self.note_input(judged.step());
            }
            match self.gate.act(judged, |permit, step| job.act(&self.cx, permit, step))? {
                Acted::Done(step) => {
                    (misses, self.trace.touched) = (0, step.binding.window.or(self.trace.touched));
                    is_guarded.then(|| self.follow_requests(job)).transpose()?;
                }
                Acted::Again(refusal) if misses == MOST_RETRIES => return Err(refusal),
                Acted::Again(_) => {
                    misses += 1;
                    self.trace.retried();
                }
            }
        }
        Ok(())
    }

    fn observe<J: Job>(&mut self, job: &mut J) -> Result<Option<Step<J::Action>>> {
        let lane = (!J::ON_SCREEN && !self.is_free() && !self.is_sensors).then_some(Lane::Parallel);
        self.place.line_up(&self.router.lanes, &self.cx, lane)?;
        let mut waited = Duration::ZERO;
        loop {
            self.take_turn(job)?;
            self.refresh()?;
            match job.observe(&self.cx) {
                Err(refusal) if refusal.status == Status::HumanActive && waited < HUMAN_PAUSE => {
                    waited += HUMAN_PAUSE / 30;
                    self.cx.pause(HUMAN_PAUSE / 30)?;
                }
                observed => return observed,
            }
        }
    }

    /// Has the gate assess a step, and notes the decision.
    pub(super) fn assess<A>(&mut self, step: Step<A>) -> Result<Judged<A>> {
        let judged = self.gate.assess(step)?;
        self.trace.note(judged.step(), judged.decision());
        self.router.suggest(judged.step(), judged.decision());
        self.explained = self.cx.imagined.map(|_| judged.step().facts.clone());
        Ok(judged)
    }

    /// Refuses a call before its arguments are looked at, if the policy denies even this much of it.
    pub(super) fn refuse_early(&mut self, facts: Facts) -> Result<()> {
        let decision = crate::gate::assess(&self.cx.settings.policy, &facts);
        if decision.verdict() < Verdict::Deny {
            return Ok(());
        }
        self.trace.deny(&decision);
        self.explained = Some(facts);
        Err(decision.refusal())
    }

    fn ask<A>(&mut self, job: &impl Job, judged: &Judged<A>) -> Result<()> {
        let (task, resume) = (self.trace.task().to_owned(), (job.progress(), self.cx.session().inputs));
        let parked = self.gate.ask(judged, &task, resume, |id| {
            let mark = self.router.picture_request(id, judged.step());
            self.trace.name_request(id);
            self.trace.write(&self.router.store)?;
            self.cx.check().and_then(|()| self.router.gate.check()).map(|()| mark)
        })?;
        parked.into_iter().for_each(|id| self.router.alert(Alert::Parked(id)));
        Ok(())
    }

    /// Takes up the policy in force, and fails if the call must not go on.
    pub(super) fn refresh(&mut self) -> Result<()> {
        let current = self.gate.refresh()?;
        self.spending.budgets = self.router.apply_settings()?;
        self.router.check_open().and_then(|()| self.cx.clock.check())?;
        if !self.is_free() {
            current.check()?;
        }
        self.cx.keystrokes = self.spending.keystrokes_at_hand(&current.settings.limits);
        self.cx.settings = current.settings;
        Ok(())
    }

    /// Before input: waits until the person has left the mouse and the keyboard alone, and no other call sends any.
    pub(super) fn take_turn(&mut self, job: &mut impl Job) -> Result<()> {
        if !job.wants_turn() {
            return Ok(());
        }
        let start = Instant::now();
        while self.router.person.is_active() {
            job.hand_over(&self.cx);
            // Their input may have been the stop key.
            self.cx.check()?;
            if start.elapsed() > GIVING_WAY {
                return Err(Status::HumanActive.because("The person is using the mouse or the keyboard."));
            }
            self.cx.pause(Duration::from_millis(5))?;
        }
        self.place.take_turn(self.router, &self.cx)
    }

    fn refuse_loop(&mut self, step: &Step) -> Result<()> {
        if step.sends_input() && self.trace.repeat.is_none() && !self.gate.holds_approval() {
            self.trace.repeat = Some(self.client.repeats.lock().check(&self.cx, self.gate.invoked(), step)?);
        }
        Ok(())
    }

    /// It takes no budget and no place in line, and no stop ends it.
    fn is_free(&self) -> bool {
        self.gate.invoked().tool == STATUS || self.cx.imagined.is_some()
    }
}

fn depth(value: &Value) -> usize {
    let inside = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    inside.map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}
