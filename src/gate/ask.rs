//! Parking a step for a person, finding its request again, and taking the answer.

use std::time::Duration;

use serde_json::Value;

use super::authorize::{Grant, Target, expired};
use super::remedy::remedy;
use super::{CallGate, Decision, Invoked, Judged, Step, assess};
use crate::outcome::{Cause, Object, Refusal, Reply, Result, Status, log_failure};
use crate::policy::{Facts, Verdict};
use crate::secrets::{scrub, scrub_value};
use crate::store::{ApprovalRequest, Card, State, after, now};
use crate::text::{clip, digest, quoted, random};

/// How long an approval whose control has gone holds for that control's return.
const HOLD: Duration = Duration::from_secs(60);
/// More cards than a person will read are a way to get a careless yes.
const MOST_WAITING: usize = 20;

/// What only the server's memory keeps of a request.
pub(super) struct Parked {
    invoked: Invoked,
    progress: Value,
    pub facts: Facts,
    /// How often the client had sent input when it parked.
    inputs: u64,
    fleeting: bool,
    /// The state that the client's own dialog was opened with, once it has been.
    pub dialog: Option<String>,
    until: i64,
}

pub enum Answer {
    /// There is none yet. A call that stops waiting ends with this.
    Pending(Refusal),
    /// It is a yes, which another call that waited too may be using.
    Approved,
}

impl CallGate<'_> {
    /// Parks a step that does not pass, unless a request for it is open. Returns the id of a new one.
    /// `announce` is given that id before anyone can see it, and says where the target is in the card's picture.
    pub fn ask<A>(
        &mut self,
        judged: &Judged<A>,
        task: &str,
        (progress, inputs): (Value, u64),
        announce: impl FnOnce(&str) -> Result<Option<[f64; 4]>>,
    ) -> Result<Option<String>> {
        let (gate, step, decision, approval) =
            (self.gate, judged.step(), judged.decision(), self.settings.approval.clone());
        let (call_digest, target_digest, live) = (self.digest(), step.binding.digest(), gate.store.live_requests()?);
        let covers = |request: &&ApprovalRequest| {
            let is_same =
                request.state == State::Held || (request.state.is_open() && request.call_digest == call_digest);
            is_same && decision.kinds().is_subset(&request.card.kinds) && self.is_about(request, &target_digest)
        };
        if let Some(request) = live.iter().filter(covers).find(|request| self.owns(request)) {
            return self.await_request(request.clone()).map(|()| None);
        } else if approval.unattended {
            let what =
                format!("This needs a person, and the session is unattended: {}.", decision.reasons().join("; "));
            let refusal = Status::DeniedByPolicy.because(what).with("kinds", decision.kinds());
            return Err(refusal.caused_by(Cause::Unattended));
        } else if live.iter().filter(|it| it.state == State::Waiting && it.server == gate.server()).count()
            >= MOST_WAITING
        {
            return Err(Status::WaitingForPerson.because(format!("{MOST_WAITING} requests are waiting already.")));
        }

        // Typed text is in no card or rule. What a file tool or a command would write is.
        let holds_secret = step.description.secret && !step.sends_input();
        // The rest of a skill is in this server's memory, so its step does not outlive that.
        let Invoked { storable, ceiling, .. } = &self.invoked;
        let is_storable = *storable && ceiling.is_none() && !holds_secret && scrub_value(&progress) == progress;
        let mut rules = remedy(&self.settings.policy, &step.facts);
        if holds_secret || rules.iter().any(|rule| scrub_value(rule) != *rule) {
            rules.clear();
        }
        let (id, expires) = (random::<4>()?, after(approval.expire.0));
        let (config, mark) = (gate.source.file.to_string_lossy().into(), announce(&id)?);
        let request = ApprovalRequest {
            id: id.clone(),
            state: State::Waiting,
            created: now(),
            expires,
            server: gate.server().into(),
            client: self.client.name.clone(),
            task: task.into(),
            display: gate.display.name.clone(),
            tool: self.invoked.tool.clone(),
            arguments: is_storable.then(|| self.invoked.arguments.clone()),
            call_digest,
            target_digest,
            progress: if is_storable || step.sends_input() { progress.clone() } else { Value::Null },
            answer: None,
            card: Card { rules, config, mark, holds_secret, ..card(step, decision) },
        };
        // Away from the screen, nothing can be brought back as it was.
        let (fleeting, until) = (step.binding.fleeting || !step.sends_input(), expires + HOLD.as_millis() as i64);
        let (invoked, facts, mut parked) = (self.invoked.clone(), step.facts.clone(), gate.parked.lock());
        gate.store.park(&request)?;
        parked.retain(|_, earlier| earlier.until > now());
        parked.insert(id.clone(), Parked { invoked, progress, facts, inputs, fleeting, dialog: None, until });
        self.known.push(id.clone());
        self.awaited = Some(request);
        Ok(Some(id))
    }

    /// Joins the open request that this very call has made before, if there is one.
    /// `inputs` is how often the client has sent input, and `has_begun` whether a progress is past some input.
    pub fn join(&mut self, inputs: u64, has_begun: impl Fn(&Value) -> bool) -> Result<()> {
        let requests = self.gate.store.live_requests()?;
        let digest = if requests.is_empty() { String::new() } else { self.digest() };
        for request in requests.into_iter().filter(|it| it.call_digest == digest && it.card.via == self.invoked.via) {
            // After other input, the part of the call that has been sent may need sending again.
            let undisturbed = self.gate.parked.lock().get(&request.id).is_none_or(|parked| parked.inputs == inputs);
            match request.state {
                state if state.is_open() && has_begun(&request.progress) && self.may_own(&request) => {
                    return Err(half_done());
                }
                _ if !self.owns(&request) => {}
                State::Denied if has_begun(&request.progress) && undisturbed => return Err(closed(Some(&request))),
                State::Waiting => return self.await_request(request),
                State::Approved if undisturbed => return self.await_request(request),
                _ => {}
            }
        }
        Ok(())
    }

    /// `approval_wait`: makes this call the parked one again, or withdraws that.
    pub fn take_up(&mut self, id: &str, withdraw: bool) -> Result<()> {
        let (gate, store) = (self.gate, &self.gate.store);
        let is_free = |server: &str| server == gate.server() || !store.is_running(server);
        let is_ours = |request: &ApprovalRequest| request.client == self.client.name && is_free(&request.server);
        let request = store.request(id)?.filter(is_ours);
        let request =
            request.ok_or_else(|| Status::NotFound.because(format!("You have no request {}.", quoted(id))))?;
        self.known.push(id.into());
        if (withdraw && store.withdraw(id)?) || !request.state.is_open() {
            return Err(closed(store.request(id)?.as_ref()));
        }
        let (tool, via, arguments) = (request.tool.clone(), request.card.via.clone(), request.arguments.clone());
        let stored = arguments.map(|arguments| Invoked { tool, arguments, storable: true, via, ceiling: None });
        let remembered = gate.parked.lock().get(id).map(|parked| parked.invoked.clone());
        let Some(mut invoked) = remembered.or(stored).filter(|_| self.owns(&request)) else {
            store.void(id, &State::OPEN)?;
            let what = "The server that parked this has ended, and with it its desktop or the text to type.";
            return Err(Status::Stale.because(what));
        };
        invoked.via.append(&mut self.invoked.via);
        self.redirect(invoked);
        self.await_request(request)
    }

    /// The request that the call is to wait for before its next step.
    pub fn awaited(&self) -> Option<&ApprovalRequest> {
        self.awaited.as_ref()
    }

    /// The last request that the call has made, joined or named.
    pub fn last_request(&self) -> Option<&String> {
        self.known.last()
    }

    /// Spares the person a card that is no longer true. `now` is its step as it is now, if there still is one.
    /// A call that `names` the request is told that it is stale, and one that was only repeated is judged afresh.
    pub fn review<A>(&mut self, now: Option<&Judged<A>>, names: bool) -> Result<()> {
        let Some(request) = &self.awaited else { return Ok(()) };
        if let Some(denied) = now.map(Judged::decision).filter(|decision| decision.verdict() == Verdict::Deny) {
            self.gate.store.refuse(&request.id, &Reply::from(denied.refusal()).head())?;
            return Err(denied.refusal());
        }
        let is_same = now.is_some_and(|judged| judged.step().binding.digest() == request.target_digest);
        if !is_same && self.gate.store.void(&request.id, &[State::Waiting])? && !names {
            self.awaited = None;
        }
        Ok(())
    }

    /// How the awaited request stands. A no, an expiry and the like are errors.
    pub fn answer(&self) -> Result<Answer> {
        let request = self.read_awaited()?;
        match request.state {
            State::Waiting => Ok(Answer::Pending(pending(&request))),
            State::Approved | State::Held | State::Used => Ok(Answer::Approved),
            _ => Err(closed(Some(&request))),
        }
    }

    /// Turns the awaited request into a grant, if a person has approved it and nobody has used it.
    pub fn take_approval(&mut self) -> Result<()> {
        let request = self.read_awaited()?;
        if !matches!(request.state, State::Approved | State::Held) {
            return Err(closed(Some(&request)));
        }
        let ApprovalRequest { id, target_digest: digest, card: Card { app, kinds, .. }, expires, .. } = request;
        self.awaited = None;
        self.grants = vec![Grant::Approved { id, target: Target { digest, app, kinds, expires } }];
        Ok(())
    }

    /// What becomes of an approval that is still unused when its call is refused.
    pub fn settle(&mut self, mut refusal: Refusal) -> Refusal {
        let Some(Grant::Approved { id, .. }) = self.grants.first() else { return refusal };
        let (store, all) = (&self.gate.store, self.gate.parked.lock());
        let denies = |parked: &Parked| assess(&self.settings.policy, &parked.facts).verdict() == Verdict::Deny;
        refusal.status = match refusal.status {
            // Whatever is at that place now, it is not what was approved.
            Status::NotFound | Status::InvalidArguments => Status::Stale,
            Status::AppNotAllowed if !all.get(id).is_some_and(denies) => Status::Stale,
            status => status,
        };
        let what = match refusal.status {
            Status::Expired => "",
            Status::Stale if all.get(id).is_some_and(|it| !it.fleeting) && store.hold(id, HOLD).unwrap_or(false) => {
                let again = if self.client.anonymous { "call approval_wait" } else { "repeat the action" };
                &format!("For a minute, the approval still holds for that same control: bring it back, and {again}.")
            }
            Status::Stale | Status::DeniedByPolicy | Status::AppNotAllowed | Status::ObserveOnly => {
                // If this fails the request stays approved, and is judged again by whoever comes for it.
                log_failure("voiding an approval", store.void(id, &[State::Approved, State::Held]));
                "The approval is void."
            }
            _ => "The approval has not been used: approval_wait tries again.",
        };
        refusal.followed_by(what).about(id)
    }

    /// Whether a request is this client's: made here, or on this display by a server that has since ended.
    pub fn owns(&self, request: &ApprovalRequest) -> bool {
        let gate = self.gate;
        let orphaned = || request.display == gate.display.name && !gate.store.is_running(&request.server);
        request.client == self.client.name
            && (!self.client.anonymous || self.known.contains(&request.id))
            && (request.server == gate.server() || orphaned())
    }

    fn may_own(&self, request: &ApprovalRequest) -> bool {
        self.client.anonymous && request.client == self.client.name && !self.owns(request)
    }

    pub(super) fn is_about(&self, request: &ApprovalRequest, target: &str) -> bool {
        request.client == self.client.name && request.tool == self.invoked.tool && request.target_digest == target
    }

    fn await_request(&mut self, mut request: ApprovalRequest) -> Result<()> {
        let server = self.gate.server();
        self.has_adopted |= request.server != server;
        if request.server != server && !self.gate.store.adopt(&request.id, &request.server, server)? {
            return Err(Status::NotFound.because("Another server has taken this request over."));
        }
        if let Some(parked) = self.gate.parked.lock().get(&request.id) {
            request.progress = parked.progress.clone();
        }
        self.known.push(request.id.clone());
        self.awaited = Some(request);
        Ok(())
    }

    fn read_awaited(&self) -> Result<ApprovalRequest> {
        let id = self.awaited.as_ref().map_or("", |request| &request.id);
        self.gate.store.request(id)?.ok_or_else(|| closed(None))
    }

    /// One call's identity. If its arguments may hold a secret, it means something only within this process.
    fn digest(&self) -> String {
        let Invoked { tool, arguments, storable, .. } = &self.invoked;
        digest([if *storable { "" } else { &self.gate.salt }, tool, &arguments.to_string()])
    }
}

/// What the person sees of a step.
fn card(Step { binding, description, facts, .. }: &Step, decision: &Decision) -> Card {
    Card {
        kinds: decision.kinds().clone(),
        action: format!("{} {}", binding.verb, description.object).trim_end().into(),
        app: binding.app.clone(),
        window: clip(&binding.title, 300),
        label: clip(&scrub(&description.label), 300),
        paths: description.paths.iter().take(1000).map(|path| path.to_string_lossy().into_owned()).collect(),
        detail: scrub(&description.detail),
        dialog: binding.dialog.clone().unwrap_or_default(),
        selection: binding.selection.clone(),
        reasons: decision.reasons().iter().map(|reason| scrub(reason)).collect(),
        hint: description.advice.clone(),
        via: facts.via.clone(),
        wanted_app: facts.wanted_app.clone(),
        ..Card::default()
    }
}

/// For an anonymous client that repeats a call. It must neither get the approval nor do the first part again.
pub fn half_done() -> Refusal {
    Status::WaitingForPerson.because("The same call is half done, and goes on only through approval_wait with its id.")
}

fn pending(request: &ApprovalRequest) -> Refusal {
    let Card { action, app, reasons, kinds, hint, .. } = &request.card;
    let place = if app.is_empty() { String::new() } else { format!(" in {}", quoted(app)) };
    let what = format!("Waiting for the person to approve this: {action}{place}. Why: {}.", reasons.join("; "));
    let refusal = Status::Pending.because(what).followed_by(hint).about(&request.id);
    refusal.with("kinds", kinds).with("expires_in_ms", request.expires - now())
}

/// Why a request that is no longer open does not run.
pub fn closed(request: Option<&ApprovalRequest>) -> Refusal {
    let Some(ApprovalRequest { id, state, card, answer, .. }) = request else {
        return Status::NotFound.because("The request is no longer in the queue.");
    };
    match state {
        State::Denied => {
            let refusal = Status::DeniedByPerson.because(format!("The person said no to this: {}.", card.action));
            answer.iter().fold(refusal, |refusal, reason| {
                refusal.followed_by(&format!("They said: {}", quoted(reason))).with("reason", reason)
            })
        }
        State::Expired => expired(),
        State::Withdrawn => Status::Withdrawn.because("The request was withdrawn. Nothing was done."),
        State::Used => earlier_result(answer.as_deref()).caused_by(Cause::AlreadyRan),
        State::Refused => earlier_result(answer.as_deref()),
        _ => Status::Stale.because("What the request was about has changed or gone. Nothing was done."),
    }
    .about(id)
}

/// How the request ended when it was used or refused, which may well be `ok`.
fn earlier_result(kept: Option<&str>) -> Refusal {
    let mut details: Object = kept.and_then(|kept| serde_json::from_str(kept).ok()).unwrap_or_default();
    match details.shift_remove("status").and_then(|status| serde_json::from_value::<Status>(status).ok()) {
        Some(status) => Refusal { details, ..status.because("This has already run, and was not repeated.") },
        None => Status::Interrupted.because("This has been started by another call, whose end is not known."),
    }
}
