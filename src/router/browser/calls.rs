//! Where an agent's calls meet held requests: before and after each input to a guarded browser, and in `approval_wait`.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::batch::Batch;
use super::{GATHERING, Input};
use crate::desktop::Fresh;
use crate::gate::{Permit, Step};
use crate::outcome::{Refusal, Reply, Result, Status};
use crate::router::lanes::Place;
use crate::router::pipeline::Call;
use crate::router::{Incoming, Router};
use crate::store::State;
use crate::tools::spec::APPROVAL_WAIT;
use crate::tools::{Context, Job, Next, PlannedJob, Request, ScreenJob};
use crate::upstream::Caller;

impl Call<'_> {
    /// No input goes to a page whose request waits, unless the person has approved that very input.
    pub(in crate::router) fn expect_nothing_held(&mut self) -> Result<()> {
        let held = self.settle_requests()?.filter(|_| !self.gate.holds_approval());
        let refusal = Status::WaitingForPerson.because("No input is sent while the page's request is held.");
        match held {
            Some((batch, id)) if batch.input.client.name == self.caller.client.name => {
                batch.is_told.store(true, Ordering::SeqCst);
                Err(refusal.about(&id))
            }
            Some(_) => Err(refusal),
            None => Ok(()),
        }
    }

    /// Whatever a page sends from now on is taken for this step's doing.
    pub(in crate::router) fn note_input(&mut self, step: &Step) {
        let (client, task, mut guard) =
            (self.caller.client.clone(), self.trace.task().into(), self.router.guard.lock());
        // Getting ready for an input says less about a late request than the input before.
        let step =
            guard.input.take().filter(|_| step.only_prepares()).map_or_else(|| Arc::new(step.clone()), |it| it.step);
        guard.input = Some(Input { client, task, step, at: Instant::now() });
        guard.declined.clear();
        self.warning = guard.refusal.take().or(self.warning.take());
    }

    /// After an input: ends the call as its requests end, and waits for the person as `approval_wait` would.
    pub(in crate::router) fn follow_requests(&mut self, job: &mut impl Job) -> Result<()> {
        self.cx.catch_up(Fresh::Order);
        // The input may have closed it.
        self.router.browsers.all().iter().for_each(|browser| drop(browser.catch_up()));
        let delivered = |refusal: Refusal| refusal.preceded_by("The input was delivered.");
        while let Some((batch, id)) =
            self.settle_requests()?.filter(|(it, _)| it.input.client.name == self.caller.client.name)
        {
            batch.is_told.store(true, Ordering::SeqCst);
            job.hand_over(&self.cx);
            self.place = Place::default();
            self.trace.name_request(&id);
            let incoming = Incoming::new(Caller::silent(self.caller.client.clone()), APPROVAL_WAIT, json!({"id": id}));
            let (incoming, _paused) =
                (Incoming { task: Some(self.trace.task().into()), ..incoming }, self.cx.clock.pause());
            let reply = self.router.call(incoming, None, &self.cx.clock.inner(Duration::MAX));
            if reply.status != Status::Ok {
                *batch.rest.lock() = (!job.is_done()).then(|| (self.gate.invoked().clone(), job.progress()));
                return Err(delivered(reply.into()));
            }
            job.refocus();
        }
        self.router.guard.lock().refusal.take().map_or(Ok(()), |refusal| Err(delivered(refusal)))
    }

    /// The job of `browser/request`. Once the requests have gone, the call that they interrupted goes on.
    pub(in crate::router) fn run_held(&mut self, token: &str) -> Result<Reply> {
        let router = self.router;
        let Some(batch) = router.held(token) else {
            // If it had a card, that says why.
            self.gate.awaited().map(|request| router.store.void(&request.id, &State::OPEN)).transpose()?;
            self.gate.awaited().map(|_| self.gate.answer()).transpose()?;
            return Err(Status::Stale.because("No page waits for this request any more."));
        };
        let release = |cx: &Context, permit: Permit<()>| {
            let reply = batch.release(&cx.settings.policy, permit);
            router.guard.lock().close(&batch);
            reply.map(Next::Done)
        };
        let reply = self.run_job(PlannedJob::new(Value::Null, &|cx, _| Ok(batch.step(&cx.settings.policy)), &release));
        let rest = batch.rest.lock().take_if(|_| reply.status == Status::Ok);
        let Some((invoked, progress)) = rest else { return Ok(reply) };
        self.gate.redirect(invoked);
        let Request::Screen(script) = self.parse()? else { return Ok(reply) };
        let mut job = ScreenJob::new(script, &progress)?;
        self.cx.clock.set_limit(self.cx.settings.timeout(&self.gate.invoked().tool, None));
        job.refocus();
        Ok(self.run_job(job))
    }

    /// Waits until each request that has been heard of has gone, has failed or has a card. Returns the first card.
    fn settle_requests(&self) -> Result<Option<(Arc<Batch>, String)>> {
        let start = Instant::now();
        loop {
            let is_heard = self.router.browsers.all().iter().all(|it| it.backlog.load(Ordering::SeqCst) == 0);
            let guard = self.router.guard.lock();
            let card = guard.open.iter().find_map(|batch| Some((Arc::clone(batch), batch.request.get()?.clone())));
            let is_done = is_heard && guard.open.is_empty() && guard.gathered.is_empty();
            drop(guard);
            // The guard takes a moment to notice that a card has closed.
            let is_open = |id| self.router.store.request(id).map(|it| it.is_some_and(|it| it.state.is_open()));
            if card.as_ref().map_or(Ok(is_done), |(_, id)| is_open(id))? {
                return Ok(card);
            } else if start.elapsed() > GATHERING.1 * 2 {
                return Ok(None);
            }
            self.cx.pause(Duration::from_millis(1))?;
        }
    }
}

impl Router {
    pub(in crate::router) fn held(&self, token: &str) -> Option<Arc<Batch>> {
        self.guard.lock().open.iter().find(|batch| batch.token == token).cloned()
    }

    /// Adds what has happened in a browser since this client last heard.
    pub(in crate::router) fn tell(&self, client: &str, earlier: Option<Refusal>, reply: &mut Reply) {
        let mut guard = self.guard.lock();
        if guard.input.as_ref().is_some_and(|input| input.client.name == client) {
            guard.refusal.take().or(earlier).into_iter().for_each(|refusal| reply.set("browser", refusal.what));
            if !guard.downloads.is_empty() {
                reply.set("downloads", std::mem::take(&mut guard.downloads));
            }
        }
    }
}
