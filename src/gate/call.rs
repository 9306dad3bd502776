//! One call's way through the gate: each of its steps is assessed, authorized, and only then given a permit.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::authorize::{Basis, Grant, Ruling, authorize, spend};
use super::{Current, Decision, Gate, Permit, Step, ask, assess};
use crate::config::Settings;
use crate::outcome::{Refusal, Result, Status};
use crate::policy::{Ceiling, Finding, Kind};
use crate::store::{ApprovalRequest, State, now};

/// The one tool that works while deskgate is stopped, since it is how an agent learns that.
pub const STATUS: &str = "status";

#[derive(Clone)]
pub struct Client {
    pub name: String,
    /// Others may call under the same name, so a request is its own only if it shows that it knows the request's id.
    pub anonymous: bool,
}

/// What was called, and how.
#[derive(Clone, Default)]
pub struct Invoked {
    pub tool: String,
    pub arguments: Value,
    /// The arguments hold no secret, so a request may keep them on the disk.
    pub storable: bool,
    /// The tools through which it was called.
    pub via: Vec<String>,
    /// Of the skill whose step it is.
    pub ceiling: Option<Ceiling>,
}

pub struct CallGate<'a> {
    pub(super) gate: &'a Gate,
    pub(super) client: Client,
    pub(super) invoked: Invoked,
    /// Tells its task from all others, also from those of other clients.
    pub task: String,
    /// What its steps are observed and judged under.
    pub(super) settings: Arc<Settings>,
    pub(super) grants: Vec<Grant>,
    /// The request whose answer is to be waited for next.
    pub(super) awaited: Option<ApprovalRequest>,
    /// The requests that this call has made or named, and those of them that it has used.
    pub(super) known: Vec<String>,
    redeemed: Vec<String>,
    /// It has taken the awaited request over from a server that has ended, and the person has not been told again.
    pub has_adopted: bool,
}

/// A step with the policy's decision on it. Neither can be changed any more.
pub struct Judged<A> {
    step: Step,
    action: A,
    decision: Decision,
    settings: Arc<Settings>,
}

pub enum Outlook {
    Pass,
    /// It passes as a part of the action that was just approved. The text says which, for the record.
    Follows(&'static str),
    /// It has to be [asked](CallGate::ask) about.
    Ask,
}

pub enum Acted {
    Done(Box<Step>),
    /// Nothing was sent, since the policy or the target has changed. The step is to be observed again.
    Again(Refusal),
}

/// An approved call whose server has a question for the client. It can go on once, as the same call.
pub struct Suspended(String, Invoked, Grant);

impl<A> Judged<A> {
    pub fn step(&self) -> &Step {
        &self.step
    }

    pub fn decision(&self) -> &Decision {
        &self.decision
    }
}

impl<'a> CallGate<'a> {
    pub fn new(gate: &'a Gate, client: Client, invoked: Invoked) -> Self {
        let (task, grants, known, redeemed, has_adopted) = Default::default();
        Self {
            gate,
            client,
            invoked,
            task,
            settings: gate.settings(),
            grants,
            awaited: None,
            known,
            redeemed,
            has_adopted,
        }
    }

    pub fn invoked(&self) -> &Invoked {
        &self.invoked
    }

    /// Makes it the call of the tool that it stands for. No grant carries over.
    pub fn redirect(&mut self, invoked: Invoked) {
        (self.invoked, self.grants) = (invoked, Vec::new());
    }

    /// Takes up the policy in force. The next step has to be observed under the settings that this returns.
    pub fn refresh(&mut self) -> Result<Current> {
        self.gate.current().inspect(|current| self.settings = Arc::clone(&current.settings))
    }

    pub fn assess<A>(&self, step: Step<A>) -> Result<Judged<A>> {
        let (mut step, action) = step.replace(());
        (step.facts.tool, step.facts.task) = (self.invoked.tool.clone(), self.task.clone());
        // A question about how the call was made belongs on the card of the action itself.
        if !step.only_prepares() {
            (step.facts.via, step.facts.ceiling) = (self.invoked.via.clone(), self.invoked.ceiling.clone());
        }
        step.facts.findings.extend(self.denied_before(&step)?);
        let decision = assess(&self.settings.policy, &step.facts);
        Ok(Judged { step, action, decision, settings: Arc::clone(&self.settings) })
    }

    /// Whether the step may act as things stand. A refusal is an error.
    pub fn authorize<A>(&mut self, judged: &Judged<A>) -> Result<Outlook> {
        self.with_grants(|call| {
            Ok(match call.basis(judged)? {
                None => Outlook::Ask,
                Some(Basis::Grant(at)) => match call.grants.get(at) {
                    Some(Grant::FollowUp { .. }) => {
                        Outlook::Follows("it answers the app's own question about the action just approved")
                    }
                    Some(Grant::Caused { .. }) => Outlook::Follows("it is the request of the action just approved"),
                    _ => Outlook::Pass,
                },
                Some(_) => Outlook::Pass,
            })
        })
    }

    /// Hands `act` the permit, if the step still passes under the policy in force. That uses its grant up.
    pub fn act<A>(&mut self, judged: Judged<A>, act: impl FnOnce(Permit<A>, &Step) -> Result<()>) -> Result<Acted> {
        let current = self.gate.current()?;
        if self.invoked.tool != STATUS {
            current.check()?;
        }
        if !Arc::ptr_eq(&current.settings, &judged.settings) {
            return Ok(Acted::Again(Status::Stale.because("The config changed just before the action.")));
        }
        let spent = self.with_grants(|call| {
            let Some(basis) = call.basis(&judged)? else { return Ok(None) };
            call.redeem(basis)?;
            Ok(Some((
                basis,
                spend(&mut call.grants, basis, &judged.decision, &judged.step, &judged.settings.lexicon, now()),
            )))
        })?;
        let Some((basis, unsent)) = spent else {
            return Ok(Acted::Again(Status::Stale.because("The approval no longer covers the action.")));
        };
        match act(Permit(judged.action), &judged.step) {
            // `stale` from an action means that its last check failed and nothing was sent.
            Err(refusal)
                if refusal.status == Status::Stale && (basis == Basis::Verdict || judged.step.sends_input()) =>
            {
                self.grants.extend(unsent);
                Ok(Acted::Again(refusal))
            }
            done => done.map(|()| Acted::Done(Box::new(judged.step))),
        }
    }

    pub fn holds_approval(&self) -> bool {
        matches!(self.grants.first(), Some(Grant::Approved { .. }))
    }

    /// The ids of the approvals that it has used.
    pub fn redeemed(&self) -> &[String] {
        &self.redeemed
    }

    /// `None` unless it has acted on an approval.
    pub fn suspend(&mut self) -> Option<Suspended> {
        let grant = self.grants.extract_if(.., |grant| matches!(grant, Grant::Continued { .. })).next()?;
        Some(Suspended(self.client.name.clone(), self.invoked.clone(), grant))
    }

    pub fn resume(&mut self, Suspended(client, invoked, grant): Suspended) {
        (self.invoked, self.grants) = (invoked, Vec::from_iter((client == self.client.name).then_some(grant)));
    }

    /// What [`authorize`] says, unless the queue forbids it. `None` is to ask.
    fn basis<A>(&self, Judged { step, decision, settings, .. }: &Judged<A>) -> Result<Option<Basis>> {
        let basis = match authorize(decision, step, &self.grants, &settings.lexicon, now()) {
            Ruling::Deny(refusal) => return Err(refusal),
            Ruling::Ask => None,
            Ruling::Pass(basis) => Some(basis),
        };
        let grant = if let Some(Basis::Grant(at)) = basis { self.grants.get(at) } else { None };
        match (basis, grant) {
            (None, _) | (_, Some(Grant::FollowUp { .. } | Grant::Caused { .. })) => self.refuse_denied(step)?,
            (Some(Basis::Verdict), _) | (_, Some(Grant::SameCall { .. })) if step.sends_input() => {
                self.yield_to_person()?
            }
            _ => {}
        }
        Ok(basis)
    }

    /// Marks the request as used. Of all processes, only one can succeed in that.
    fn redeem(&mut self, basis: Basis) -> Result<()> {
        let Basis::Grant(at) = basis else { return Ok(()) };
        let Some(Grant::Approved { id, .. }) = self.grants.get(at).cloned() else { return Ok(()) };
        if !self.gate.store.redeem(&id)? {
            self.grants.clear();
            return Err(ask::closed(self.gate.store.request(&id)?.as_ref()));
        }
        self.gate.parked.lock().remove(&id);
        self.redeemed.push(id);
        Ok(())
    }

    /// Lends the call its client's lasting grants, which no other call can use meanwhile.
    fn with_grants<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut kept = self.gate.follow_ups.lock();
        self.grants.extend(kept.remove(&self.client.name).into_iter().flatten());
        let done = work(self);
        // Under a shared name, the next call may be another agent's. A request is no agent's call.
        let lasts = |grant: &mut Grant| match grant {
            Grant::FollowUp { .. } => !self.client.anonymous,
            other => matches!(other, Grant::Caused { .. }),
        };
        kept.insert(self.client.name.clone(), self.grants.extract_if(.., lasts).collect());
        kept.retain(|_, grants| grants.iter().any(|grant| grant.expires() > now()));
        done
    }

    /// After a "no", the same tool on the same target is refused without a new card.
    fn refuse_denied(&self, step: &Step) -> Result<()> {
        let (requests, target) = (self.gate.store.live_requests()?, step.binding.digest());
        let denied = requests.iter().find(|request| request.state == State::Denied && self.is_about(request, &target));
        denied.map_or(Ok(()), |request| Err(ask::closed(Some(request))))
    }

    /// After a "no" about a file, another way to change it asks too, whatever it would do otherwise.
    fn denied_before(&self, step: &Step) -> Result<Option<Finding>> {
        let paths = &step.description.paths;
        let removes = step.facts.findings.iter().any(|finding| finding.kind == Some(Kind::Delete));
        let is_touched = |denied: &String| {
            paths.iter().any(|path| Path::new(denied).starts_with(path) || (removes && path.starts_with(denied)))
        };
        let requests = if paths.is_empty() { Vec::new() } else { self.gate.store.live_requests()? };
        let denied = requests.into_iter().find(|it| it.state == State::Denied && it.card.paths.iter().any(is_touched));
        Ok(denied.map(|ApprovalRequest { card, .. }| {
            let reason = format!("it is about the same file as what the person has just refused: {}", card.action);
            Finding::grave(card.kinds.first().copied().unwrap_or(Kind::Unknown), reason)
        }))
    }

    /// While a running server's request waits, no input goes to the person's display or to the request's own.
    fn yield_to_person(&self) -> Result<()> {
        let (store, display) = (&self.gate.store, &self.gate.display);
        let blocks = |request: &ApprovalRequest| {
            (!display.is_private || request.display == display.name) && store.is_running(&request.server)
        };
        let Some(request) = store.waiting()?.into_iter().filter(blocks).max_by_key(|request| self.owns(request)) else {
            return Ok(());
        };
        let refusal = Status::WaitingForPerson.because("No input is sent while a request waits for the person.");
        Err(if self.owns(&request) { refusal.about(&request.id) } else { refusal })
    }
}
