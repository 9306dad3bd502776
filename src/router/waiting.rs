//! Waiting for a person's answer, without holding up other calls.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::lanes::{Lane, Place};
use super::pipeline::Call;
use super::{Alert, Router};
use crate::clock::Clock;
use crate::gate::{Answer, CallGate};
use crate::outcome::{Cause, Result, Status};
use crate::store::State;
use crate::tools::spec::APPROVAL_WAIT;
use crate::tools::{Job, Request};
use crate::upstream::{Era, Relayed};

const POLL: Duration = Duration::from_millis(25);

/// The state that a client's dialog was opened with, and where its answer arrives.
type Dialog = (String, oneshot::Receiver<Result<Value, Value>>);

impl Router {
    /// Waits while a request does, without the calls that `approval_wait` would spend on that.
    pub fn await_answer(&self, id: &str, clock: &Clock) {
        let waits = || self.store.request(id).is_ok_and(|request| request.is_some_and(|it| it.state == State::Waiting));
        while !clock.is_cancelled() && self.gate.check().is_ok() && waits() {
            std::thread::sleep(POLL);
        }
    }
}

impl Call<'_> {
    /// `approval_wait`: makes this call the parked one again.
    pub(super) fn take_up(&mut self, id: &str, withdraw: bool) -> Result<Request> {
        let taken = self.gate.take_up(id.trim(), withdraw);
        self.gate.last_request().into_iter().for_each(|id| self.trace.name_request(id));
        taken.and_then(|()| self.parse())
    }

    /// Looks whether a waiting request is still true. A screen cannot be looked at again without moving the focus.
    pub(super) fn review<J: Job>(&mut self, job: &mut J) -> Result<()> {
        if J::ON_SCREEN || self.gate.awaited().is_none_or(|request| request.state != State::Waiting) {
            return Ok(());
        }
        let step = job.observe(&self.cx);
        self.cx.check()?;
        if step.as_ref().is_err_and(|refusal| refusal.status == Status::Unavailable) {
            return Ok(());
        }
        let judged = step.ok().flatten().map(|step| self.assess(step)).transpose()?;
        self.gate.review(judged.as_ref(), self.trace.tool() == APPROVAL_WAIT)
    }

    /// If a request is to be waited for: waits, and leaves the call with its approval in hand.
    /// `waited` is the call's total, which `approval.wait` bounds.
    pub(super) fn await_answer(&mut self, job: &mut impl Job, waited: &mut Duration) -> Result<()> {
        let Some(id) = self.gate.awaited().map(|request| request.id.clone()) else { return Ok(()) };
        self.trace.name_request(&id);
        let (start, mut dialog) = (Instant::now(), None);
        if let Answer::Pending(_) = self.gate.answer()? {
            if std::mem::take(&mut self.gate.has_adopted) {
                self.router.alert(Alert::Parked(id.clone()));
            }
            job.hand_over(&self.cx);
            self.place = Place::default();
            self.trace.retried();
            self.trace.write(&self.router.store)?;
            dialog = self.ask_client()?;
        }
        while let Answer::Pending(pending) = self.gate.answer()? {
            if let Some((state, Ok(Ok(answer)))) = dialog.as_mut().map(|(state, asked)| (state, asked.try_recv())) {
                self.gate.client_answered(state, &answer)?;
                continue;
            }
            let left = self.cx.settings.approval.wait.0.checked_sub(*waited + start.elapsed());
            let left = left.filter(|_| !self.is_sensors).ok_or(pending)?;
            self.cx.pause(left.min(POLL)).map_err(|refusal| refusal.about(&id))?;
        }
        *waited += start.elapsed();
        // Another call that waited for it too may be using it, and needs room to end before this is up.
        self.place.step_aside();
        self.place.line_up(&self.router.lanes, &self.cx, Some(Lane::Request(id.clone())))?;
        let unused = "The approval has not been used: approval_wait tries again.";
        self.take_turn(job).map_err(|refusal| refusal.followed_by(unused).about(&id))?;
        job.refocus();
        self.gate.take_approval()
    }

    /// A modern client is asked by ending the call, and answers by making it again.
    fn ask_client(&mut self) -> Result<Option<Dialog>> {
        let can_ask = self.caller.can_elicit("form");
        let Some((state, question)) = can_ask.then(|| self.gate.client_question()).transpose()?.flatten() else {
            return Ok(None);
        };
        if self.caller.era == Era::Modern {
            let asking = json!({"resultType": "input_required", "inputRequests": {CallGate::DIALOG: question}, "requestState": state});
            return Err(Status::Pending.because("").caused_by(Cause::AsksClient).with("question", asking));
        }
        let (reply, asked) = oneshot::channel();
        Ok(self.caller.relay.try_send(Relayed::Ask(question, reply)).ok().map(|()| (state, asked)))
    }

    /// Passes on the answer with which a modern client has come back, if it is about an approval.
    pub(super) fn take_client_answer(&mut self) -> Result<()> {
        let state = self.caller.state.take_if(|state| state.starts_with(&format!("{}-", CallGate::DIALOG)));
        let Some(state) = state else { return Ok(()) };
        let answers = self.caller.answers.take().unwrap_or_default();
        self.gate.client_answered(&state, answers.get(CallGate::DIALOG).unwrap_or(&Value::Null))
    }
}
