//! The path that every call takes: adapt, observe, decide, ask, spend, record, act. It is in `pipeline.rs`.

mod approvals;
mod budget;
mod call;
mod clock;
mod lanes;
mod looping;
mod pipeline;
mod reload;
mod status;
mod trust;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::broadcast;

use self::approvals::{Approved, Remembered};
pub use self::clock::Clock;
pub use self::lanes::Ticket;
use self::lanes::{Lane, Lanes};
use self::looping::Repeats;
use self::reload::Rules;
pub use self::trust::load;
use crate::config::{Home, Settings, Source};
use crate::desktop::{Desk, Seat};
use crate::outcome::Result;
use crate::store::{Presence, Store};
use crate::text::random;
use crate::tools::{Realm, Session, Tool, tool};

/// A client that has been idle for this long starts a new task.
const TASK_GAP: Duration = Duration::from_secs(300);
/// A button that an agent leaves down is let go after this long.
const LONGEST_PRESS: Duration = Duration::from_secs(60);

/// One call, as the server received it.
pub struct Incoming {
    pub client: String,
    pub task: Option<String>,
    pub tool: String,
    pub arguments: Value,
}

/// What the router remembers about one client.
#[derive(Default)]
struct Client {
    session: Mutex<Session>,
    task: Mutex<Option<(String, Instant)>>,
    repeats: Mutex<Repeats>,
    /// The last approved action, while the app may still ask "Are you sure?" about it.
    approved: Mutex<Option<Approved>>,
}

/// What clients are told without having asked.
#[derive(Clone)]
pub enum News {
    Tools,
}

pub struct Router {
    home: Home,
    store: Store,
    presence: Presence,
    source: Source,
    /// `--trust-config`: the config counts as it is on the disk.
    trusting: bool,
    rules: Mutex<Rules>,
    desk: Mutex<Desk>,
    seat: Seat,
    profiles: PathBuf,
    clients: Mutex<HashMap<String, Arc<Client>>>,
    /// By request id. Arguments that may hold a secret are kept here and nowhere else.
    remembered: Mutex<HashMap<String, Remembered>>,
    /// Keeps digests of such arguments from being guessed.
    salt: String,
    lanes: Arc<Lanes>,
    news: broadcast::Sender<News>,
    calls: AtomicU32,
    closing: AtomicBool,
}

impl Router {
    pub fn new(store: Store, source: Source, trusting: bool, settings: Settings, seat: Seat) -> Result<Self> {
        let desk = Desk::new(seat.clone(), settings.backend, tokio::runtime::Handle::current());
        let home = source.home.clone();
        Ok(Self {
            presence: store.announce()?,
            rules: Mutex::new(Rules::new(store.flags()?.generation, settings)),
            profiles: seat
                .private
                .as_ref()
                .map_or_else(|| home.folder("browsers"), |private| Ok(private.folder.clone()))?,
            desk: Mutex::new(desk),
            salt: random::<16>()?,
            home,
            lanes: Arc::default(),
            news: broadcast::Sender::new(256),
            store,
            source,
            trusting,
            seat,
            clients: Mutex::default(),
            remembered: Mutex::default(),
            calls: AtomicU32::new(0),
            closing: AtomicBool::new(false),
        })
    }

    /// What can wait until the server is answering: connecting, which repairs what a killed server left held.
    pub fn warm_up(&self) {
        let _ = lock(&self.desk).scene();
        let _ = self.store.sweep();
    }

    pub fn listed_tools(&self) -> Vec<&'static Tool> {
        reload::listed(&self.settings()).collect()
    }

    pub fn news(&self) -> broadcast::Receiver<News> {
        self.news.subscribe()
    }

    /// A call that may send input takes its place in line as it arrives, before it has a thread of its own.
    pub fn line_up(&self, incoming: &Incoming) -> Option<Ticket> {
        let sends = tool(&incoming.tool).is_some_and(|tool| tool.realm == Realm::Screen && tool.changes);
        sends.then(|| self.lanes.join(Lane::Input(incoming.client.clone())))
    }

    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&lock(&self.rules).settings)
    }

    /// Watches over a button that is down between two calls. False once none is.
    pub fn watch_held(&self) -> bool {
        let mut desk = lock(&self.desk);
        let stopped = desk.is_holding() && self.store.flags().is_ok_and(|flags| flags.stopped);
        desk.let_go_after(if stopped { Duration::ZERO } else { LONGEST_PRESS });
        desk.is_holding()
    }

    pub fn is_holding(&self) -> bool {
        self.desk.try_lock().is_ok_and(|desk| desk.is_holding())
    }

    /// Makes every call end at its next check.
    pub fn begin_closing(&self) {
        self.closing.store(true, Ordering::Relaxed);
    }

    /// Leaves the desktop as it was found.
    pub fn close(&self) {
        lock(&self.desk).leave();
    }

    fn client(&self, name: &str) -> Arc<Client> {
        Arc::clone(lock(&self.clients).entry(name.to_owned()).or_default())
    }
}

impl Client {
    fn task(&self) -> String {
        let mut task = lock(&self.task);
        let current = task.take().filter(|(_, last)| last.elapsed() < TASK_GAP).map(|(id, _)| id);
        let id = current.unwrap_or_else(|| format!("task-{}", random::<4>().unwrap_or_default()));
        task.insert((id, Instant::now())).0.clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
