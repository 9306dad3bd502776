//! Whether a judged step may act now, and on whose word. Parking it and waiting are in `waiting.rs`.

mod via_client;
mod waiting;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::via_client::APPROVAL;
use super::call::Call;
use crate::outcome::{Refusal, Result, Status};
use crate::policy::{Decision, Facts, Finding, Kind, Verdict, confirmed_by, decide};
use crate::store::{ApprovalRequest, State};
use crate::text::{digest, quoted};
use crate::tools::{Job, Step, Subject, is_storable};

/// How long an approval whose control has gone holds for that control's return.
const HOLD: Duration = Duration::from_secs(60);
/// How long after an approved action the app's own "Are you sure?" is covered.
const FOLLOW_UP: Duration = Duration::from_secs(15);

pub enum Leave {
    /// The verdict lets it through.
    Passed,
    /// It is the action of this approved request, which it uses up.
    Approved(String),
    /// It is the rest of an approved text, gets ready for an approved action, or is one that could not be sent yet.
    Part,
    /// It answers the app's own question about the action that was just approved.
    FollowUp,
    Parked,
}

/// What only the server's memory keeps of a request.
pub struct Remembered {
    arguments: Value,
    progress: Value,
    pub facts: Facts,
    /// How often the client had sent input when it parked.
    inputs: u64,
    fleeting: bool,
    /// The state that the client's dialog was opened with, once it has been.
    asked: Option<String>,
    until: i64,
}

pub struct Approved {
    at: Instant,
    subject: Subject,
    kinds: BTreeSet<Kind>,
}

impl Call<'_> {
    pub(super) fn seek_leave<J: Job>(&mut self, job: &J, step: &Step<J::Action>, decision: &Decision) -> Result<Leave> {
        let (subject, verdict) = (&step.subject, decision.verdict());
        if verdict == Verdict::Deny {
            return Err(decision.refusal());
        }
        let in_hand = self.approval.as_ref().map(|request| (&request.target_digest, &request.card.kinds));
        if let Some((target, kinds)) = in_hand.or(self.unsent.as_ref().map(|(target, kinds)| (target, kinds))) {
            return match *target == subject.digest() && decision.kinds.is_subset(kinds) {
                true => Ok(self.approval.as_ref().map_or(Leave::Part, |request| Leave::Approved(request.id.clone()))),
                false if subject.prepares => Ok(Leave::Part),
                false => {
                    Err(Status::Stale.because("What the action would touch is no longer what the person approved."))
                }
            };
        }
        let requests =
            if step.sends_input() || verdict == Verdict::Ask { self.router.store.live_requests()? } else { Vec::new() };
        if verdict != Verdict::Ask {
            self.yield_to(&requests)?;
            // Moving about in the app's question is no reason to ask it again. Anything else is, such as ticking a box.
            let only_moves =
                step.facts.keys.map_or(subject.role.is_none() && step.cost.is_none(), |chord| chord.only_moves());
            let is_elsewhere =
                |approved: &Approved| subject.window.is_none_or(|window| approved.subject.open.contains(&window));
            self.client
                .approved
                .lock()
                .take_if(|approved| step.sends_input() && (!only_moves || is_elsewhere(approved)));
            return Ok(Leave::Passed);
        }

        let (call, target) = (self.digest(), subject.digest());
        if subject.continues
            && self
                .approved_text
                .as_ref()
                .is_some_and(|(field, kinds)| *field == subject.field() && decision.kinds.is_subset(kinds))
        {
            return Ok(Leave::Part);
        }
        let about_it = |request: &&ApprovalRequest| {
            request.tool == self.tool && request.target_digest == target && request.client == self.entry.client
        };
        if let Some(denied) = requests.iter().filter(about_it).find(|request| request.state == State::Denied) {
            return Err(denial(denied));
        }
        if self.is_follow_up(subject, decision) {
            self.entry.reasons.push("it answers the app's own question about the action just approved".into());
            return Ok(Leave::FollowUp);
        }
        let covers = |request: &&ApprovalRequest| {
            let same = request.state == State::Held || request.call_digest == call;
            same && decision.kinds.is_subset(&request.card.kinds) && self.may_take(request)
        };
        self.awaiting = Some(match requests.iter().filter(about_it).find(covers) {
            Some(request) => self.adopt(request.clone())?,
            None => self.park(job, step, decision, &requests)?,
        });
        Ok(Leave::Parked)
    }

    /// After a "no" about a file, another way to change it asks too, whatever it would do otherwise.
    pub(super) fn recall_denials<A>(&self, mut step: Step<A>) -> Result<Step<A>> {
        let removes = step.facts.findings.iter().any(|finding| finding.kind == Some(Kind::Delete));
        let is_about = |denied: &String| {
            step.subject
                .paths
                .iter()
                .any(|path| Path::new(denied).starts_with(path) || (removes && path.starts_with(denied)))
        };
        let requests = if step.subject.paths.is_empty() { Vec::new() } else { self.router.store.live_requests()? };
        if let Some(denied) =
            requests.iter().find(|request| request.state == State::Denied && request.card.paths.iter().any(is_about))
        {
            let reason =
                format!("it is about the same file as what the person has just refused: {}", denied.card.action);
            step.facts
                .findings
                .push(Finding::grave(denied.card.kinds.first().copied().unwrap_or(Kind::Unknown), reason));
        }
        Ok(step)
    }

    /// Uses up the approval. This is the last thing before the action, and only one process can succeed in it.
    pub(super) fn redeem(&mut self, leave: &Leave, subject: &Subject, decision: &Decision) -> Result<()> {
        match leave {
            Leave::Approved(id) => {
                if !self.router.store.advance(id, &[State::Approved, State::Held], State::Used)? {
                    self.approval = None;
                    return Err(waiting::closed(self.router.store.request(id)?.as_ref()));
                }
                (self.approval, self.approved_text) = (None, Some((subject.field(), decision.kinds.clone())));
                self.redeemed.push(id.clone());
                // A skill's step asks once for going above its level, and not for each key.
                self.ceiling.iter_mut().for_each(|ceiling| ceiling.level = ceiling.level.max(decision.level));
                self.router.remembered.lock().remove(id);
                let approved = Approved { at: Instant::now(), subject: subject.clone(), kinds: decision.kinds.clone() };
                *self.client.approved.lock() = Some(approved);
                Ok(())
            }
            Leave::FollowUp => self
                .client
                .approved
                .lock()
                .take()
                .map(drop)
                .ok_or_else(|| Status::Stale.because("The approval has been used.")),
            Leave::Part => Ok(()),
            Leave::Passed | Leave::Parked => Err(decision.refusal()),
        }
    }

    /// What becomes of an approval in hand when its call is refused.
    pub(super) fn settle_approval(&mut self, refusal: Refusal) -> Refusal {
        let Some(request) = self.approval.take() else { return refusal };
        let (store, id) = (&self.router.store, &request.id);
        let refusal = match refusal.status {
            // Whatever is at that place now, it is not what was approved.
            Status::NotFound | Status::InvalidArguments => Refusal { status: Status::Stale, ..refusal },
            Status::AppNotAllowed if !self.is_now_refused(id) => Refusal { status: Status::Stale, ..refusal },
            _ => refusal,
        };
        let fleeting = self.router.remembered.lock().get(id).is_none_or(|remembered| remembered.fleeting);
        let what = match refusal.status {
            Status::Stale if !fleeting && (request.state == State::Held || store.hold(id, HOLD).unwrap_or(false)) => {
                "For a minute, the approval still holds for that same control: bring it back, and repeat the action."
            }
            Status::Stale | Status::DeniedByPolicy | Status::AppNotAllowed | Status::ObserveOnly => {
                let _ = store.advance(id, &[State::Approved, State::Held], State::Stale);
                "The approval is void."
            }
            _ => "The approval has not been used: approval_wait tries again.",
        };
        Refusal { what: format!("{} {what}", refusal.what), ..refusal }.with("id", id)
    }

    /// Whether the present policy refuses the very thing that was parked.
    fn is_now_refused(&self, id: &str) -> bool {
        let refuses =
            |parked: &Remembered| decide(&self.rules.settings.policy, &parked.facts).verdict() == Verdict::Deny;
        self.router.remembered.lock().get(id).is_some_and(refuses)
    }

    /// While a running server's request waits, no input goes to the person's display or to the request's own.
    fn yield_to(&self, requests: &[ApprovalRequest]) -> Result<()> {
        let (router, seat) = (self.router, &self.router.seat);
        let blocks = |request: &&ApprovalRequest| {
            let here = seat.private.is_none() || request.display == seat.name();
            request.state == State::Waiting && here && router.store.is_running(&request.server)
        };
        let Some(request) = requests.iter().filter(blocks).max_by_key(|request| self.may_take(request)) else {
            return Ok(());
        };
        let refusal = Status::WaitingForPerson.because("No input is sent while a request waits for the person.");
        Err(if self.may_take(request) { refusal.with("id", &request.id) } else { refusal })
    }

    fn is_follow_up(&self, subject: &Subject, decision: &Decision) -> bool {
        self.client.approved.lock().as_ref().zip(subject.dialog.as_ref()).is_some_and(|(approved, question)| {
            let before = &approved.subject;
            // A page shows its dialog inside the window; any other dialog has to be new.
            let is_new =
                subject.window == before.window || subject.window.is_some_and(|window| !before.open.contains(&window));
            approved.at.elapsed() < FOLLOW_UP
                && subject.pid == before.pid
                && is_new
                && before.dialog.as_ref() != Some(question)
                && !decision.kinds.is_empty()
                && !decision.kinds.contains(&Kind::Unknown)
                && decision.kinds.is_subset(&approved.kinds)
                && confirmed_by(
                    &self.rules.settings.lexicon,
                    &before.label,
                    &before.selection.iter().chain(&before.dialog).cloned().collect::<Vec<_>>(),
                    &format!("{question}\n{}", subject.label),
                )
        })
    }

    /// One call's identity. If its arguments may hold a secret, it means something only within this process.
    fn digest(&self) -> String {
        let salt = if self.has_plain_arguments() { "" } else { &self.router.salt };
        digest([salt, &self.tool, &self.arguments.to_string()])
    }

    fn has_plain_arguments(&self) -> bool {
        is_storable(&self.tool, &self.arguments)
    }
}

fn denial(request: &ApprovalRequest) -> Refusal {
    let reason = request.answer.as_ref().map(|reason| format!(" They said: {}", quoted(reason))).unwrap_or_default();
    let refusal =
        Status::DeniedByPerson.because(format!("The person said no to this: {}.{reason}", request.card.action));
    request.answer.iter().fold(refusal.with("id", &request.id), |refusal, reason| refusal.with("reason", reason))
}
