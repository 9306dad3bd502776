//! Parking a step, finding its request again, and waiting for the answer.

use std::time::{Duration, Instant};

use super::{Remembered, denial};
use crate::outcome::{Object, Refusal, Reply, Result, Status};
use crate::policy::{Decision, Permit, Verdict, decide, remedy};
use crate::router::call::Call;
use crate::router::lanes::Lane;
use crate::router::{Alert, Clock, Router};
use crate::secrets::{scrub, scrub_value};
use crate::store::{ApprovalRequest, Card, State, after, now};
use crate::text::{clip, quoted, random};
use crate::tools::{Job, Step, has_begun};

const POLL: Duration = Duration::from_millis(25);
/// More cards than a person will read are a way to get a careless yes.
const MOST_WAITING: usize = 20;

impl Router {
    /// Waits while a request does, without the calls that `approval_wait` would spend on that.
    pub fn await_answer(&self, id: &str, clock: &Clock) {
        let waits = || self.store.request(id).is_ok_and(|request| request.is_some_and(|it| it.state == State::Waiting));
        while !clock.is_cancelled() && self.store.flags().is_ok_and(|flags| !flags.stopped) && waits() {
            std::thread::sleep(POLL);
        }
    }
}

impl Call<'_> {
    pub(super) fn park<J: Job>(
        &mut self,
        job: &J,
        step: &Step<J::Action>,
        decision: &Decision,
        live: &[ApprovalRequest],
    ) -> Result<ApprovalRequest> {
        let (router, subject, approval) = (self.router, &step.subject, self.rules.settings.approval);
        if approval.unattended {
            let what = format!("This needs a person, and the session is unattended: {}.", decision.reasons.join("; "));
            return Err(Status::DeniedByPolicy.because(what).with("kinds", &decision.kinds));
        }
        if live.iter().filter(|request| request.state == State::Waiting && request.server == router.presence.id).count()
            >= MOST_WAITING
        {
            return Err(Status::WaitingForPerson.because(format!("{MOST_WAITING} requests are waiting already.")));
        }
        let progress = job.progress();
        // The rest of a skill is in this server's memory, so its step does not outlive that.
        let is_storable = self.ceiling.is_none()
            && self.has_plain_arguments()
            && !(J::IS_ERRAND && subject.secret)
            && scrub_value(&progress) == progress;
        let (id, mut rules) = (random::<4>()?, remedy(&self.rules.settings.policy, &step.facts));
        if rules.iter().any(|rule| scrub_value(rule) != *rule) || (J::IS_ERRAND && subject.secret) {
            rules.clear();
        }
        let mark = self.picture_request(&id, subject);
        let request = ApprovalRequest {
            id,
            state: State::Waiting,
            created: now(),
            expires: after(approval.expire.0),
            server: router.presence.id.clone(),
            client: self.entry.client.clone(),
            task: self.entry.task.clone(),
            display: router.seat.name(),
            tool: self.tool.clone(),
            arguments: is_storable.then(|| self.arguments.clone()),
            call_digest: self.digest(),
            target_digest: subject.digest(),
            progress: if is_storable || !J::IS_ERRAND { progress.clone() } else { serde_json::Value::Null },
            answer: None,
            card: Card {
                kinds: decision.kinds.clone(),
                action: subject.action(),
                app: subject.app.clone(),
                window: clip(&subject.title, 300),
                label: clip(&scrub(&subject.label), 300),
                paths: subject.paths.iter().take(1000).map(|path| path.to_string_lossy().into_owned()).collect(),
                detail: scrub(&subject.detail),
                dialog: subject.dialog.clone().unwrap_or_default(),
                selection: subject.selection.clone(),
                reasons: decision.reasons.iter().map(|reason| scrub(reason)).collect(),
                hint: subject.hint.clone(),
                rules,
                config: router.source.file.to_string_lossy().into(),
                mark,
            },
        };
        self.entry.request = Some(request.id.clone());
        self.record()?;
        router.store.park(&request)?;
        router.alert(Alert::Parked(request.id.clone()));
        let inputs = self.client.session.lock().inputs;
        let mut remembered = router.remembered.lock();
        remembered.retain(|_, earlier| earlier.until > now());
        let until = request.expires + super::HOLD.as_millis() as i64;
        remembered.insert(
            request.id.clone(),
            Remembered {
                arguments: self.arguments.clone(),
                progress,
                facts: step.facts.clone(),
                inputs,
                fleeting: subject.fleeting,
                asked: None,
                until,
            },
        );
        Ok(request)
    }

    /// The open request that this very call has already made.
    pub(in crate::router) fn joined(&mut self) -> Result<Option<ApprovalRequest>> {
        let (digest, inputs) = (self.digest(), self.client.session.lock().inputs);
        let same = self
            .router
            .store
            .live_requests()?
            .into_iter()
            .filter(|request| request.call_digest == digest && self.may_take(request));
        for request in same {
            // After other input, the part of the call that has been sent may need sending again.
            let undisturbed =
                self.router.remembered.lock().get(&request.id).is_none_or(|remembered| remembered.inputs == inputs);
            match request.state {
                State::Denied if has_begun(&request.progress) && undisturbed => return Err(denial(&request)),
                State::Waiting => return self.adopt(request).map(Some),
                State::Approved if undisturbed => return self.adopt(request).map(Some),
                _ => {}
            }
        }
        Ok(None)
    }

    /// `approval_wait`: makes this call the parked one again.
    pub(in crate::router) fn take_up(&mut self) -> Result<ApprovalRequest> {
        let (store, id) = (&self.router.store, self.argument("id").as_str().unwrap_or_default().trim().to_owned());
        let request = store.request(&id)?.filter(|request| request.client == self.entry.client);
        let request =
            request.filter(|request| request.server == self.router.presence.id || !store.is_running(&request.server));
        let request =
            request.ok_or_else(|| Status::NotFound.because(format!("You have no request {}.", quoted(&id))))?;
        self.entry.request = Some(id.clone());
        if self.argument("withdraw") == true && store.withdraw(&id)? {
            return Err(closed(store.request(&id)?.as_ref()));
        }
        if !request.state.is_open() {
            return Err(closed(Some(&request)));
        }
        let arguments = self.router.remembered.lock().get(&id).map(|remembered| remembered.arguments.clone());
        let Some(arguments) = arguments.or(request.arguments.clone()).filter(|_| self.may_take(&request)) else {
            store.advance(&id, &State::OPEN, State::Stale)?;
            return Err(Status::Stale
                .because("The server that parked this has ended, and with it its desktop or the text to type."));
        };
        (self.tool, self.arguments) = (request.tool.clone(), arguments);
        self.adopt(request)
    }

    /// Spares the person a card that is no longer true. A screen cannot be looked at again without moving the focus.
    pub(in crate::router) fn review<J: Job>(&mut self, job: &mut J) -> Result<()> {
        let waits = |request: &&ApprovalRequest| J::IS_ERRAND && request.state == State::Waiting;
        let Some(request) = self.awaiting.as_ref().filter(waits).cloned() else { return Ok(()) };
        let (store, step) = (&self.router.store, self.with_context(|cx| job.observe(cx)));
        self.check()?;
        if let Ok(Some(step)) = &step {
            let decision = decide(&self.rules.settings.policy, &step.facts);
            self.note(step, &decision);
            if decision.verdict() == Verdict::Deny {
                store.refuse(&request.id, &Reply::from(decision.refusal()).head())?;
                return Err(decision.refusal());
            } else if step.subject.digest() == request.target_digest {
                return Ok(());
            }
        } else if step.is_err_and(|refusal| refusal.status == Status::Unavailable) {
            return Ok(());
        }
        // `approval_wait` is told so, and a repeated call is judged afresh.
        if store.advance(&request.id, &[State::Waiting], State::Stale)? {
            self.awaiting =
                (self.entry.tool == "approval_wait").then_some(ApprovalRequest { state: State::Stale, ..request });
        }
        Ok(())
    }

    /// If a request is to be waited for: waits, and leaves the call with its approval in hand and its window in front.
    pub(in crate::router) fn wait_for_person(&mut self, job: &mut impl Job) -> Result<()> {
        let Some(mut request) = self.awaiting.take() else { return Ok(()) };
        self.entry.request = Some(request.id.clone());
        if request.state == State::Waiting {
            self.with_context(|cx| job.hand_over(cx));
            self.turn = None;
            self.tickets.clear();
            self.entry.retries += 1;
        }
        let (start, id) = (Instant::now(), request.id.clone());
        let mut asked = if request.state == State::Waiting { self.ask_client(&request)? } else { None };
        request = self.router.store.request(&id)?.ok_or_else(|| closed(None))?;
        while request.state == State::Waiting {
            if let Some(Ok(Ok(answer))) = asked.as_mut().map(|asked| asked.try_recv()) {
                self.take_answer(&id, &answer)?;
            }
            let Some(left) = self.rules.settings.approval.wait.0.checked_sub(self.waited + start.elapsed()) else {
                return Err(pending(&request));
            };
            self.pause(left.min(POLL)).map_err(|refusal| refusal.with("id", &id))?;
            request = self.router.store.request(&id)?.ok_or_else(|| closed(None))?;
        }
        self.waited += start.elapsed();
        if request.state.is_open() || request.state == State::Used {
            // Another call that waited for it too may be using it. That one has ended by the time that this is up.
            self.join(Lane::Request(id.clone()))?;
            if job.wants_turn() {
                // They have just answered with the mouse or the keyboard.
                let unused = |refusal: Refusal| Refusal {
                    what: format!("{refusal} The approval has not been used: approval_wait tries again."),
                    ..refusal
                };
                self.give_way(job).map_err(|refusal| unused(refusal).with("id", &id))?;
                self.take_turn()?;
            }
            request = self.router.store.request(&id)?.ok_or_else(|| closed(None))?;
        }
        if !request.state.is_open() {
            return Err(closed(Some(&request)));
        }
        self.approval = Some(request);
        // The config may have been tightened while the person thought about it.
        self.rules = self.router.rules()?;
        if let Some(step) = self.with_context(|cx| job.refocus(cx))? {
            let decision = decide(&self.rules.settings.policy, &step.facts);
            self.note(&step, &decision);
            self.record()?;
            let permit = Permit::approved(&decision, step.action, || Ok(()))?;
            self.with_context(|cx| job.act(cx, permit, &step.subject))?;
        }
        Ok(())
    }

    /// Whether a request is this client's: made here, or on this display by a server that has since ended.
    pub(in crate::router) fn may_take(&self, request: &ApprovalRequest) -> bool {
        let router = self.router;
        let orphaned = || request.display == router.seat.name() && !router.store.is_running(&request.server);
        request.client == self.entry.client && (request.server == router.presence.id || orphaned())
    }

    pub(super) fn adopt(&self, request: ApprovalRequest) -> Result<ApprovalRequest> {
        let server = &self.router.presence.id;
        if request.server == *server || self.router.store.adopt(&request.id, &request.server, server)? {
            let remembered = self.router.remembered.lock().get(&request.id).map(|parked| parked.progress.clone());
            Ok(ApprovalRequest { server: server.clone(), progress: remembered.unwrap_or(request.progress), ..request })
        } else {
            Err(Status::NotFound.because("Another server has taken this request over."))
        }
    }
}

fn pending(request: &ApprovalRequest) -> Refusal {
    let Card { action, app, reasons, kinds, hint, .. } = &request.card;
    let place = if app.is_empty() { String::new() } else { format!(" in {}", quoted(app)) };
    let what = format!("Waiting for the person to approve this: {action}{place}. Why: {}. {hint}", reasons.join("; "));
    Status::Pending
        .because(what.trim_end())
        .with("id", &request.id)
        .with("kinds", kinds)
        .with("expires_in_ms", request.expires - now())
}

/// Why a request that is no longer open does not run.
pub(super) fn closed(request: Option<&ApprovalRequest>) -> Refusal {
    let Some(request) = request else { return Status::NotFound.because("The request is no longer in the queue.") };
    let refusal = match request.state {
        State::Denied => return denial(request),
        State::Expired => {
            Status::Expired.because("The request expired before it was approved and used. Nothing was done.")
        }
        State::Withdrawn => Status::Withdrawn.because("The request was withdrawn. Nothing was done."),
        State::Used => return earlier_result(request).with("already_ran", true),
        State::Refused => earlier_result(request),
        _ => Status::Stale.because("What the request was about has changed or gone. Nothing was done."),
    };
    refusal.with("id", &request.id)
}

/// How the request ended when it was used or refused, which may well be `ok`.
fn earlier_result(request: &ApprovalRequest) -> Refusal {
    let mut details: Object =
        request.answer.as_ref().and_then(|kept| serde_json::from_str(kept).ok()).unwrap_or_default();
    match details.shift_remove("status").and_then(|status| serde_json::from_value::<Status>(status).ok()) {
        Some(status) => Refusal { details, ..status.because("This has already run, and was not repeated.") },
        None => Status::Interrupted.because("This has been started by another call, whose end is not known."),
    }
}
