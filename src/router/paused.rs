//! Operations that a sandbox has paused, as steps. A command's question belongs to its call, and so does a server's.
//! An app's becomes a call of its own, named `sandbox/change`.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::pipeline::Call;
use super::{Incoming, Router};
use crate::clock::Clock;
use crate::gate::Permit;
use crate::outcome::{Refusal, Reply, Result, Status, log_failure};
use crate::store::{ApprovalRequest, State};
use crate::tools::sandbox::{Attended, Subject};
use crate::tools::spec::SANDBOX_CHANGE;
use crate::tools::{Context, Next, PAUSED, PlannedJob};
use crate::upstream::Caller;

const MOST_ENDINGS: usize = 50;

/// What became of the latest programs whose question got no yes, by the digest of that.
#[derive(Default)]
pub(super) struct Endings(Mutex<VecDeque<(String, String)>>);

impl Call<'_> {
    /// Goes on with the program that has this token.
    pub(super) fn resume(&mut self, token: &str) -> Result<Reply> {
        let Some(watch) = self.router.watches.find(|watch| watch.token == token) else {
            // If it had a card, that says why.
            self.gate.awaited().map(|request| self.router.store.void(&request.id, &State::OPEN)).transpose()?;
            return Err(Status::Stale.because("The program has ended. `deskgate undo` lists what it had changed."));
        };
        Ok(self.answer_questions(watch))
    }

    /// Takes each question of a program through the pipeline, until its work is done or one of them does not pass.
    pub(super) fn answer_questions(&mut self, mut watch: Attended) -> Reply {
        loop {
            let question = watch.question();
            let plan = |_: &Context, _: &Value| {
                let step = question.clone().ok_or_else(|| Status::Stale.because("Nothing waits for this any more."))?;
                Ok(step.clone().with(step))
            };
            let release = |cx: &Context, permit: Permit<_>| Ok(Next::Done(watch.release(cx, permit)));
            let mut reply = self.run_job(PlannedJob::new(json!({PAUSED: watch.token}), &plan, &release));
            drop(watch);
            let Some(next) = self.cx.paused.take() else {
                self.router.tell_ending(question.map(|step| step.binding.digest()), &mut reply);
                return reply;
            };
            watch = next;
        }
    }

    /// No input goes anywhere while a confined app waits for this client. What one does from now on is this task's.
    pub(super) fn expect_nothing_paused(&self) -> Result<()> {
        let (router, client) = (self.router, &self.caller.client);
        for watch in router.watches.all().iter().filter(|watch| matches!(watch.subject, Subject::App(_))) {
            let Some(step) = watch.question().filter(|_| !self.gate.holds_approval()) else {
                watch.assign(Some(client), self.trace.task());
                continue;
            };
            router.tend_paused();
            if let Some(request) = router.open_request(&step.binding.digest())?.filter(|it| it.client == client.name) {
                let what = format!("No input is sent while the app is paused at this: {}.", request.card.action);
                return Err(Status::WaitingForPerson.because(what).about(&request.id));
            }
        }
        Ok(())
    }
}

impl Router {
    /// Asks what no call has met, and declines each question that has no open request.
    pub(super) fn tend_paused(&self) {
        for watch in self.watches.all() {
            if let Some((client, task)) = watch.take_unasked() {
                let incoming = Incoming::new(Caller::silent(client), SANDBOX_CHANGE, json!({PAUSED: watch.token}));
                self.call(Incoming { task: Some(task), ..incoming }, None, &Clock::start(Duration::MAX));
                watch.leave();
            }
            // Whoever comes second waits until all has been taken back.
            let mut endings = self.endings.0.lock();
            let Some(digest) = watch.left_alone().map(|step| step.binding.digest()) else { continue };
            let (stopped, closing) = (self.gate.check().err(), self.check_open().err());
            let (takes_back, stop) = (stopped.is_none(), stopped.or(closing));
            match (self.open_request(&digest), &stop) {
                (Ok(Some(request)), Some(stop)) => {
                    log_failure("closing a request", self.store.refuse(&request.id, &Reply::from(stop.clone()).head()))
                }
                (Ok(Some(_)), None) => continue,
                _ => {}
            }
            // A call may have come for its approval just now.
            if watch.left_alone().is_some_and(|step| step.binding.digest() == digest) {
                endings.truncate(MOST_ENDINGS);
                endings.push_front((digest, watch.decline(takes_back)));
            }
        }
        drop(self.endings.0.lock());
    }

    /// Adds to a refusal what has become of the program whose question had this digest, or else the reply's request.
    pub(super) fn tell_ending(&self, digest: Option<String>, reply: &mut Reply) {
        if reply.status == Status::Ok || reply.status == Status::Pending || reply.passed.is_some() {
            return;
        }
        self.tend_paused();
        let requested = || Some(self.store.request(reply.request()?).ok()??.target_digest);
        let digest = digest.or_else(|| (!self.endings.0.lock().is_empty()).then(requested)?);
        let ending = self.endings.0.lock().iter().find(|(own, _)| Some(own) == digest.as_ref()).cloned();
        if let Some((_, ending)) = ending.filter(|(_, ending)| !reply.message().contains(ending.as_str())) {
            *reply = Refusal::from(reply.clone()).followed_by(&ending).into();
        }
    }

    fn open_request(&self, digest: &str) -> Result<Option<ApprovalRequest>> {
        Ok(self.store.live_requests()?.into_iter().find(|it| it.state.is_open() && it.target_digest == digest))
    }
}
