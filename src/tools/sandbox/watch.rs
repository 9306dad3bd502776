//! A program in the sandbox, as calls and its sensor share it. The sensor asks and waits, and a call answers.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::config::{Home, Settings};
use crate::gate::{Client, Permit, Step, assess};
use crate::outcome::{Reply, Result};
use crate::policy::Verdict;
use crate::text::{clip, counted, quoted, random};
use crate::tools::Context;
use crate::tools::files::{Keep, Note, Recorder, Tally};
use crate::tools::spec::{SANDBOX_CHANGE, SHELL_EXEC};

/// The keys of the two questions that are asked once.
pub const MANY: &str = "many";
pub const UNKEPT: &str = "unkept";
const MOST_TASKS: usize = 32;
const MOST_REFUSALS: usize = 10;

/// One server's programs in sandboxes.
pub struct Watches {
    pub(super) home: Home,
    pub settings: Mutex<Arc<Settings>>,
    all: Mutex<Vec<Arc<Watch>>>,
    /// The task that was last busy comes last.
    tallies: Mutex<VecDeque<(String, Arc<Mutex<Tally>>)>>,
}

#[derive(PartialEq)]
pub enum Subject {
    /// With its text, as a card may show that.
    Command(String),
    App(String),
    Server(String),
}

pub struct Watch {
    pub token: String,
    pub subject: Subject,
    pub(super) watches: Arc<Watches>,
    pub(super) recorder: Mutex<Recorder>,
    pub(super) state: Mutex<State>,
    /// Held by whoever asks. Nothing else in the program goes on meanwhile.
    pub(super) turn: Mutex<()>,
    answered: Condvar,
}

/// Waits a moment for what a call waits for, and gives the result once there is one. Dropping it ends that.
pub type Work = Box<dyn FnMut(&Context) -> Option<Reply> + Send>;

#[derive(Default)]
pub(super) struct State {
    /// With its key in `granted`.
    question: Option<(String, Step)>,
    /// It has been put to the gate.
    is_asked: bool,
    pub granted: HashSet<String>,
    /// Of the call that has ended on the question, with the time that was left to it.
    parked: Option<(Work, Duration)>,
    attendants: usize,
    /// Whose call has last had to do with it.
    client: Option<Client>,
    pub task: String,
    pub is_over: bool,
    /// The person has said no, and the program has not come to rest since.
    pub is_declined: bool,
    refused: Vec<String>,
    /// What it has added to its task's tally, and how many of the person's files it has destroyed without a copy.
    pub counted: Vec<PathBuf>,
    pub unkept: usize,
}

/// While a call holds this, nobody else decides what becomes of a question.
#[derive(derive_more::Deref)]
pub struct Attended(Arc<Watch>);

impl Watches {
    pub fn new(home: &Home, settings: Arc<Settings>) -> Arc<Self> {
        let (all, tallies) = Default::default();
        Arc::new(Self { home: home.clone(), settings: Mutex::new(settings), all, tallies })
    }

    pub fn add(self: &Arc<Self>, subject: Subject, place: &Path, task: &str) -> Result<Attended> {
        let (Subject::Command(name) | Subject::App(name) | Subject::Server(name)) = &subject;
        let recorder = Mutex::new(Recorder::new(&self.home, Note::journal("run", place, &clip(name, 300))));
        let (state, watches) = (Mutex::new(State { task: task.into(), ..State::default() }), Arc::clone(self));
        let (token, turn, answered) = (random::<16>()?, Mutex::default(), Condvar::new());
        let watch = Attended::to(Arc::new(Watch { token, subject, watches, recorder, state, turn, answered }));
        self.all.lock().push(Arc::clone(&watch));
        Ok(watch)
    }

    pub fn for_servers(self: &Arc<Self>) -> crate::upstream::Confine {
        let watches = Arc::clone(self);
        Box::new(move |name, program, arguments, cwd| watches.for_server(name, program, arguments, cwd))
    }

    pub fn all(&self) -> Vec<Arc<Watch>> {
        self.all.lock().clone()
    }

    /// The newest that fits.
    pub fn find(&self, is_wanted: impl Fn(&Watch) -> bool) -> Option<Attended> {
        self.all().into_iter().rfind(|watch| is_wanted(watch)).map(Attended::to)
    }

    pub fn tally(&self, task: &str) -> Arc<Mutex<Tally>> {
        let mut all = self.tallies.lock();
        let known = all.iter().rposition(|(own, _)| own == task).and_then(|at| all.remove(at));
        if all.len() == MOST_TASKS {
            all.pop_front();
        }
        Arc::clone(&all.push_back_mut(known.unwrap_or_else(|| (task.into(), Arc::default()))).1)
    }
}

impl Watch {
    pub(super) fn home(&self) -> &Home {
        &self.watches.home
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.watches.settings.lock())
    }

    pub fn is_command(&self) -> bool {
        matches!(self.subject, Subject::Command(_))
    }

    pub(super) fn tool(&self) -> &'static str {
        if self.is_command() { SHELL_EXEC } else { SANDBOX_CHANGE }
    }

    /// Whether nothing of it may change a file just now.
    pub(super) fn has_ended(&self) -> bool {
        let state = self.state.lock();
        state.is_over || state.is_declined
    }

    /// Spares it the questions that these keys stand for.
    pub fn grant(&self, keys: impl IntoIterator<Item = String>) {
        self.state.lock().granted.extend(keys);
    }

    /// Closes the journal of an app or a server that has paused by itself, unless a call is busy with it.
    pub(super) fn rest(&self) -> bool {
        let mut state = self.state.lock();
        let rests = !self.is_command() && state.attendants == 0 && state.question.is_none();
        state.is_declined &= !rests;
        drop(state);
        rests.then(|| self.finish(&mut Reply::ok())).is_some()
    }

    /// What it does from now on belongs to this client's task.
    pub fn assign(&self, client: Option<&Client>, task: &str) {
        let mut state = self.state.lock();
        (state.client, state.task) = (client.cloned(), task.into());
        // A server's next call is a new matter.
        state.is_declined &= client.is_some();
    }

    /// A yes holds for all that has this `key`, until the command ends or the program comes to rest.
    pub(super) fn ask(&self, key: &str, mut step: Step) -> bool {
        step.facts.tool = self.tool().into();
        step.binding.unseen.extend([self.token.clone(), key.into()]);
        let (who, name) = match &self.subject {
            Subject::Command(text) => ("the command", text),
            Subject::App(name) => ("the app", name),
            Subject::Server(name) => ("the server", name),
        };
        step.binding.verb = format!("let {who} {}", step.binding.verb);
        step.description.label.clone_from(name);
        step.description.detail.clone_from(name);
        let (decision, _turn) = (assess(&self.settings().policy, &step.facts), self.turn.lock());
        let mut state = self.state.lock();
        // Between its calls, nobody waits for a server.
        let is_heard = state.attendants > 0 || state.parked.is_some() || state.client.is_some();
        if decision.verdict() == Verdict::Deny || !is_heard {
            drop(state);
            self.refuse(decision.reasons().join("; "));
            return false;
        } else if !state.is_over && !state.granted.contains(key) {
            (state.question, state.is_asked) = (Some((key.into(), step)), false);
            self.answered.wait_while(&mut state, |state| state.question.is_some());
        }
        state.granted.contains(key)
    }

    /// For the call's result.
    pub(super) fn refuse(&self, reason: String) {
        let refused = &mut self.state.lock().refused;
        if refused.len() < MOST_REFUSALS && !refused.contains(&reason) {
            refused.push(reason);
        }
    }

    pub fn question(&self) -> Option<Step> {
        Some(self.state.lock().question.as_ref()?.1.clone())
    }

    /// The client and the task, once for each question that no call has met.
    pub fn take_unasked(&self) -> Option<(Client, String)> {
        let mut state = self.state.lock();
        let client = state.client.clone().filter(|_| state.question.is_some() && !state.is_asked)?;
        state.is_asked = true;
        state.attendants += 1;
        Some((client, state.task.clone()))
    }

    /// Follows [`Self::take_unasked`], or ends an [`Attended`].
    pub fn leave(&self) {
        self.state.lock().attendants -= 1;
    }

    /// Its question, if no call is busy with that.
    pub fn left_alone(&self) -> Option<Step> {
        let state = self.state.lock();
        let is_alone = state.attendants == 0 && (state.is_asked || state.client.is_none());
        Some(state.question.as_ref().filter(|_| is_alone)?.1.clone())
    }

    /// Ends a command, or fails the operation of a program that lasts. Returns what the agent has to know.
    pub fn decline(&self, takes_back: bool) -> String {
        let (question, parked) = (self.question(), self.state.lock().parked.take());
        // The command ends first, or it would go on from the failure.
        drop(parked);
        let is_about_files = question.is_some_and(|step| !step.description.paths.is_empty());
        let counted = {
            let mut state = self.state.lock();
            (state.question, state.is_declined) = (None, is_about_files);
            state.is_over |= self.is_command();
            self.answered.notify_all();
            (state.task.clone(), std::mem::take(&mut state.counted))
        };
        let mut reply = Reply::ok();
        let ended = if self.is_command() { "The command was ended." } else { "The operation has failed." };
        (self.is_command() || is_about_files).then(|| self.finish(&mut reply));
        let Some(id) = reply.fields.get("undo").and_then(|id| id.as_str()) else { return ended.into() };
        match takes_back.then(|| Keep::restore(self.home(), &[id.into()])) {
            Some(Ok(said)) => {
                self.watches.tally(&counted.0).lock().destroyed.retain(|path| !counted.1.contains(path));
                let kept = said.get(1..).unwrap_or_default().join(" ");
                format!("{ended} Each file that it had changed has been taken back to what it was before. {kept}")
            }
            Some(Err(why)) => format!("{ended} `deskgate undo {id}` has yet to take its changes back: {why}"),
            None => format!("{ended} `deskgate undo {id}` takes back what it had changed."),
        }
    }

    /// Closes the journal, and says in `reply` what is in it.
    pub(super) fn finish(&self, reply: &mut Reply) {
        let (refused, unkept, is_over) = {
            let mut state = self.state.lock();
            state.is_over |= self.is_command();
            state.question.take_if(|_| self.is_command());
            self.answered.notify_all();
            state.granted.clear();
            state.counted.clear();
            (std::mem::take(&mut state.refused), std::mem::take(&mut state.unkept), state.is_over)
        };
        if let Some((id, changed)) = self.recorder.lock().seal(!is_over) {
            reply.set("undo", id);
            reply.set("changed", changed);
        }
        if !refused.is_empty() {
            reply.set("refused", refused);
        }
        if unkept > 0 {
            reply.set("not_kept", format!("{} cannot be put back.", counted(unkept, "file")));
        }
        self.watches.all.lock().retain(|other| !is_over || other.token != self.token);
    }
}

impl Attended {
    fn to(watch: Arc<Watch>) -> Self {
        watch.state.lock().attendants += 1;
        Self(watch)
    }

    /// Waits for `work`. At a question it is parked, and the call has to put that to the gate.
    pub fn attend(self, cx: &Context, mut work: Work) -> Reply {
        loop {
            if let Some(mut reply) = work(cx) {
                drop(work);
                self.finish(&mut reply);
                return reply;
            }
            let mut state = self.state.lock();
            if state.question.is_some() && state.parked.is_none() {
                (state.parked, state.is_asked) = (Some((work, cx.clock.left())), true);
                drop(state);
                cx.paused.replace(Some(self));
                return Reply::ok();
            }
        }
    }

    /// Lets the operation go on that the permit is for, and with it the call that was parked.
    pub fn release(&self, cx: &Context, permit: Permit<Step>) -> Reply {
        let mut state = self.state.lock();
        let is_it = |(_, step): &mut (String, Step)| step.binding.digest() == permit.action().binding.digest();
        let Some((key, _)) = state.question.take_if(is_it) else {
            let what = format!("{} no longer waits for this.", quoted(&permit.action().description.label));
            return crate::outcome::Status::Stale.because(what).into();
        };
        state.granted.insert(key);
        self.answered.notify_all();
        let Some((work, left)) = state.parked.take() else { return Reply::ok() };
        drop(state);
        cx.clock.leave_at_most(left);
        Self::to(Arc::clone(self)).attend(cx, work)
    }
}

impl Drop for Attended {
    fn drop(&mut self) {
        self.leave();
    }
}

/// The key of the question about a guarded file.
pub fn key_of(path: &Path) -> String {
    format!("file {path:?}")
}
