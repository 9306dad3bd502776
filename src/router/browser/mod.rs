//! Answers what guarded browsers pause. What asks is held, and becomes a call of its own, named `browser/request`.

mod batch;
mod calls;
mod downloads;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use serde_json::json;

use self::batch::{Batch, Paused};
use super::trace::Trace;
use super::{Incoming, Router};
use crate::browser::{Browser, Event};
use crate::clock::Clock;
use crate::gate::{CallGate, Client, Invoked, Step, assess};
use crate::outcome::{Refusal, Reply, Result, Status, log_failure};
use crate::policy::{Facts, Kind, Verdict, WebRequest};
use crate::store::State;
use crate::tools::requests::{self, Sent};
use crate::tools::spec::BROWSER_REQUEST;
use crate::upstream::Caller;

/// Requests share a card until there has been none for the first time, or the second is up.
const GATHERING: (Duration, Duration) = (Duration::from_millis(150), Duration::from_secs(5));
/// Any more fail at once.
const MOST_HELD: usize = 2000;
const TICK: Duration = Duration::from_millis(20);
const IDLE: Duration = Duration::from_secs(1);
/// After the person's input, a request is theirs if it comes within the first time, or if no agent's input has within
/// the second, and so cannot still have a timer running.
const PERSONS: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(30));
/// Any later, the window that was pressed may have gone.
const LOOKING: Duration = Duration::from_secs(1);

/// The last input that an agent has sent to a guarded browser.
#[derive(Clone)]
struct Input {
    client: Client,
    task: String,
    step: Arc<Step>,
    at: Instant,
}

#[derive(Default)]
pub(super) struct Guard {
    input: Option<Input>,
    /// The browser that the person has last pressed something in, and when.
    pressed: Option<(u32, Instant)>,
    /// When a card last closed. A press before that may have been its answer.
    answered: Option<Instant>,
    /// Those that have no card yet.
    gathered: Vec<Paused>,
    /// Those that are being judged, or have one.
    open: Vec<Arc<Batch>>,
    /// What the person has refused since that input. A page that keeps trying gets no new card.
    declined: BTreeSet<Kind>,
    /// What the agent has yet to be told.
    refusal: Option<Refusal>,
    downloads: Vec<String>,
}

impl Guard {
    /// `None` if a request of this browser is the person's own.
    fn cause(&self, browser: &Browser) -> Option<Input> {
        let pressed = self.pressed.filter(|(pid, at)| *pid == browser.pid() && Some(*at) > self.answered);
        let is_persons = |input: &Input| {
            pressed.is_some_and(|(_, at)| at > input.at && (at.elapsed() < PERSONS.0 || input.at.elapsed() > PERSONS.1))
        };
        self.input.clone().filter(|input| !is_persons(input))
    }

    /// The requests that are to be asked about now.
    fn due(&mut self) -> Option<Arc<Batch>> {
        let (first, last) = (self.gathered.first()?, self.gathered.last()?);
        let (browser, is_due) =
            (Arc::clone(&first.browser), last.at.elapsed() > GATHERING.0 || first.at.elapsed() > GATHERING.1);
        let input = self.input.clone().filter(|_| is_due && self.open.is_empty())?;
        let own = self.gathered.extract_if(.., |paused| Arc::ptr_eq(&paused.browser, &browser)).collect();
        Some(self.add(Batch::new(browser, input, own)))
    }

    fn add(&mut self, batch: Batch) -> Arc<Batch> {
        Arc::clone(self.open.push_mut(Arc::new(batch)))
    }

    fn close(&mut self, batch: &Batch) {
        self.open.retain(|other| other.token != batch.token);
        self.answered = Some(Instant::now());
    }
}

impl Router {
    /// Answers for as long as the router lives.
    pub(super) fn guard_browsers(router: Weak<Self>) {
        let Some(events) = router.upgrade().and_then(|router| router.browsers.take_events()) else { return };
        let (runtime, mut wait, mut tended) = (tokio::runtime::Handle::current(), IDLE, Instant::now());
        std::thread::spawn(move || {
            let _inside = runtime.enter();
            while let (event @ (Ok(_) | Err(RecvTimeoutError::Timeout)), Some(router)) =
                (events.recv_timeout(wait), router.upgrade())
            {
                event.into_iter().for_each(|event| router.hear(event));
                if tended.elapsed() >= TICK {
                    router.tend_held();
                    tended = Instant::now();
                }
                let guard = router.guard.lock();
                let is_holding = !guard.open.is_empty() || !guard.gathered.is_empty();
                router.browsers.is_holding.store(is_holding, Ordering::SeqCst);
                wait = if is_holding { TICK } else { IDLE };
            }
        });
    }

    fn hear(self: &Arc<Self>, event: Event) {
        let browser = match event {
            Event::Paused(browser, id, request) => {
                self.sort(&browser, id, *request);
                browser
            }
            Event::Downloaded(browser, file, name) => {
                let router = Arc::clone(self);
                std::thread::spawn(move || router.land(&file, &name));
                browser
            }
            Event::Pressed { is_key, at } => return self.note_press(is_key, at),
        };
        browser.backlog.fetch_sub(1, Ordering::SeqCst);
    }

    fn note_press(&self, is_key: bool, at: Instant) {
        let Some(mut desktop) = self.desktop.try_lock_until(at + LOOKING) else { return };
        let aim = desktop.scene().and_then(|scene| {
            let point = (!is_key).then(|| desktop.pointer()).transpose()?;
            desktop.aim(&scene, point)
        });
        drop(desktop);
        let pid = aim.ok().flatten().filter(|aim| !aim.window.app.is_own()).and_then(|aim| aim.window.pid);
        let browser = self.browsers.of(pid).filter(|_| at.elapsed() < LOOKING);
        browser.into_iter().for_each(|browser| self.guard.lock().pressed = Some((browser.pid(), at)));
    }

    /// Lets go what has no consequence. All else has to pass the gate.
    fn sort(&self, browser: &Arc<Browser>, id: String, mut request: WebRequest) {
        let (settings, cause) = (self.settings(), self.guard.lock().cause(browser));
        let Some(input) = cause.filter(|_| settings.policy.sites.is_some()) else { return browser.answer(&id, true) };
        browser.complete(&id, &mut request);
        let sent = Sent::read(&settings.lexicon, &request);
        let facts = Facts { tool: BROWSER_REQUEST.into(), ..sent.facts(&settings.policy) };
        let decision =
            Some(&facts).filter(|facts| !facts.findings.is_empty()).map(|facts| assess(&settings.policy, facts));
        let Some(decision) = decision.filter(|it| it.verdict() >= Verdict::Ask || !it.kinds().is_empty()) else {
            browser.answer(&id, true);
            return if sent.changes {
                log_failure("recording a request", self.record(browser, &input, &sent))
            };
        };
        let (paused, mut guard) = (Paused::new(browser, id, sent), self.guard.lock());
        if decision.verdict() != Verdict::Ask {
            let batch = guard.add(Batch::new(Arc::clone(browser), input, vec![paused]));
            drop(guard);
            self.submit(&batch);
        } else if guard.gathered.len() < MOST_HELD && guard.declined.is_disjoint(decision.kinds()) {
            guard.gathered.push(paused);
        }
    }

    fn record(&self, browser: &Browser, input: &Input, sent: &Sent) -> Result<()> {
        let arguments = json!({"method": sent.method, "url": sent.shown_url()});
        let mut trace = Trace::begin(&input.client.name, input.task.clone(), BROWSER_REQUEST, &arguments);
        let gate = CallGate::new(
            &self.gate,
            input.client.clone(),
            Invoked { tool: BROWSER_REQUEST.into(), arguments, ..Invoked::default() },
        );
        let mut step = requests::step(&self.settings().policy, [sent].into_iter());
        step.binding.app.clone_from(&browser.app);
        let judged = gate.assess(step)?;
        trace.note(judged.step(), judged.decision());
        trace.end(self, &gate, &Default::default(), Reply::ok());
        Ok(())
    }

    /// Takes requests through the pipeline, as far as they get without a person.
    fn submit(&self, batch: &Batch) {
        let incoming = Incoming::new(Caller::silent(batch.input.client.clone()), BROWSER_REQUEST, batch.arguments());
        let incoming = Incoming { task: Some(batch.input.task.clone()), ..incoming };
        let (reply, mut guard) = (self.call(incoming, None, &Clock::start(Duration::MAX)), self.guard.lock());
        match (reply.status, reply.request()) {
            (Status::Pending, Some(id)) => return drop(batch.request.set(id.into())),
            (Status::Ok, _) => {}
            _ => guard.refusal = Some(Refusal::from(reply).preceded_by(&batch.unsent())),
        }
        guard.open.retain(|other| other.token != batch.token);
    }

    /// Fails the requests whose card has closed, and asks about the next.
    fn tend_held(&self) {
        let (open, stop) = (
            self.guard.lock().open.clone(),
            self.browsers.is_holding.load(Ordering::SeqCst).then(|| self.gate.check().err()).flatten(),
        );
        for (batch, id) in open.iter().filter_map(|batch| Some((batch, batch.request.get()?))) {
            let lost = (!batch.browser.is_connected()).then(|| Status::Stale.because("The browser has ended."));
            let request = self.store.request(id);
            let ending = match (stop.clone().or(lost), request) {
                (Some(ending), _) => {
                    log_failure("closing a request", self.store.refuse(id, &Reply::from(ending.clone()).head()));
                    ending
                }
                (None, Ok(request))
                    if request.as_ref().is_none_or(|it| !it.state.is_open() && it.state != State::Used) =>
                {
                    let denied = request.iter().filter(|it| it.state == State::Denied).flat_map(|it| &it.card.kinds);
                    self.guard.lock().declined.extend(denied);
                    crate::gate::closed(request.as_ref())
                }
                _ => continue,
            };
            let mut guard = self.guard.lock();
            guard.close(batch);
            guard.gathered.clear();
            if !batch.is_told.load(Ordering::SeqCst) {
                guard.refusal = Some(ending.preceded_by(&batch.unsent()));
            }
        }
        let due = self.guard.lock().due();
        due.into_iter().for_each(|batch| self.submit(&batch));
    }
}
