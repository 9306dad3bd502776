//! The path that every call takes: adapt, observe, decide, ask, spend, record, act. It is in `pipeline.rs`.

mod amend;
mod approvals;
mod budget;
mod call;
mod clock;
mod forward;
mod handoff;
mod housekeeping;
mod lanes;
mod looping;
mod offers;
mod pipeline;
mod registry;
mod reload;
mod resolve;
mod status;
mod trust;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::broadcast;

pub use self::amend::{Amendment, slot};
use self::approvals::{Approved, Remembered};
pub use self::clock::Clock;
use self::forward::Continuation;
pub use self::forward::foreign_facts;
pub use self::housekeeping::Alert;
use self::housekeeping::Unpictured;
pub use self::lanes::Ticket;
use self::lanes::{Lane, Lanes};
use self::looping::Repeats;
pub use self::registry::{RegisteredTool, Registry};
use self::reload::Rules;
pub use self::trust::load;
use crate::config::{Home, Settings, Source};
use crate::desktop::{Desktop, Person, Seat};
use crate::outcome::Result;
use crate::policy::Ceiling;
use crate::store::{Presence, Store};
use crate::text::random;
use crate::tools::{Session, tool};
use crate::upstream::{Caller, Upstreams};

/// A client that has been idle for this long starts a new task.
const TASK_GAP: Duration = Duration::from_secs(300);
/// A button that an agent leaves down is let go after this long.
const LONGEST_PRESS: Duration = Duration::from_secs(60);

/// How long the first list waits for servers that are starting. Clients are told of those that come later.
const FIRST_LISTING: Duration = Duration::from_secs(3);
/// Beyond this many clients, those whose task has lapsed are forgotten.
const MOST_CLIENTS: usize = 100;

/// One call, as the server received it.
pub struct Incoming {
    pub caller: Caller,
    pub task: Option<String>,
    pub tool: String,
    pub arguments: Value,
    /// Of the skill whose step it is.
    pub ceiling: Option<Ceiling>,
}

/// A call whose own steps have run or been refused, and whose ending is not yet recorded.
pub struct Routed<'a> {
    /// For `approval_wait`, these are the parked call's.
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub task: &'a str,
}

/// What a URI starts with that deskgate serves itself.
pub const OWN_URI: &str = "deskgate://";

/// What the router remembers about one client.
#[derive(Default)]
struct Client {
    session: Mutex<Session>,
    task: Mutex<Option<(String, Instant)>>,
    repeats: Mutex<Repeats>,
    /// The last approved action, while the app may still ask "Are you sure?" about it.
    approved: Mutex<Option<Approved>>,
}

pub struct Router {
    home: Home,
    pub store: Store,
    presence: Presence,
    source: Source,
    /// `--trust-config`: the config counts as it is on the disk.
    trusting: bool,
    rules: Mutex<Rules>,
    desktop: Mutex<Desktop>,
    seat: Seat,
    profiles: PathBuf,
    clients: Mutex<HashMap<String, Arc<Client>>>,
    /// By request id. Arguments that may hold a secret are kept here and nowhere else.
    remembered: Mutex<HashMap<String, Remembered>>,
    /// Keeps digests of such arguments from being guessed.
    salt: String,
    lanes: Arc<Lanes>,
    person: Arc<Person>,
    alerts: broadcast::Sender<Alert>,
    unpictured: Mutex<Option<Unpictured>>,
    pub upstreams: Upstreams,
    /// With the version of the upstreams that it was built for, which a new config changes too.
    registry: Mutex<Option<(u64, Arc<Registry>)>>,
    /// By the `requestState` that the client was given.
    continuations: Mutex<HashMap<String, Continuation>>,
    /// The latest resource links in results, each with its server.
    links: Mutex<VecDeque<(String, String)>>,
    calls: AtomicU32,
    closing: AtomicBool,
}

impl Router {
    pub fn start(store: Store, source: Source, trusting: bool, settings: Settings, seat: Seat) -> Result<Arc<Self>> {
        let desktop = Desktop::new(seat.clone(), settings.backend, tokio::runtime::Handle::current());
        let home = source.home.clone();
        let router = Arc::new(Self {
            person: Arc::default(),
            alerts: broadcast::Sender::new(256),
            unpictured: Mutex::default(),
            upstreams: Upstreams::new(&home, &settings.servers),
            presence: store.announce()?,
            rules: Mutex::new(Rules::new(store.flags()?.generation, settings)),
            profiles: seat
                .private
                .as_ref()
                .map_or_else(|| home.folder("browsers"), |private| Ok(private.folder.clone()))?,
            desktop: Mutex::new(desktop),
            salt: random::<16>()?,
            home,
            lanes: Arc::default(),
            registry: Mutex::default(),
            continuations: Mutex::default(),
            links: Mutex::default(),
            store,
            source,
            trusting,
            seat,
            clients: Mutex::default(),
            remembered: Mutex::default(),
            calls: AtomicU32::new(0),
            closing: AtomicBool::new(false),
        });
        router.person.watch(&router.seat, Arc::<Self>::downgrade(&router));
        Ok(router)
    }

    pub fn alerts(&self) -> broadcast::Receiver<Alert> {
        self.alerts.subscribe()
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// What can wait until the server is answering: connecting, which repairs what a killed server left held.
    pub fn warm_up(&self) {
        let _ = self.desktop.lock().scene();
        let _ = self.store.sweep();
    }

    pub fn registry(&self) -> Result<Arc<Registry>> {
        let (mut built, version) = (self.registry.lock(), self.upstreams.version());
        if let Some((_, registry)) = built.as_ref().filter(|(of, _)| *of == version) {
            return Ok(Arc::clone(registry));
        }
        let registry = Arc::new(Registry::build(&self.settings(), &self.upstreams, &self.store)?);
        *built = Some((version, Arc::clone(&registry)));
        Ok(registry)
    }

    /// The registry once the servers have had a moment to start.
    pub async fn settled_registry(&self) -> Result<Arc<Registry>> {
        let known = self.registry()?;
        self.upstreams.settle(FIRST_LISTING, |upstream| known.of_server(&upstream.name).next().is_none()).await;
        self.registry()
    }

    /// A call that may send input or change a file takes its place in line as it arrives, before it has a thread.
    pub fn line_up(&self, incoming: &Incoming) -> Option<Ticket> {
        Some(self.lanes.join(Lane::of(tool(&incoming.tool)?, &incoming.caller.name)?))
    }

    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.rules.lock().settings)
    }

    /// Watches over a button that is down between two calls. False once none is.
    pub fn watch_held(&self) -> bool {
        let mut desktop = self.desktop.lock();
        let stopped =
            desktop.is_holding() && (self.person.is_active() || self.store.flags().is_ok_and(|flags| flags.stopped));
        desktop.let_go_after(if stopped { Duration::ZERO } else { LONGEST_PRESS });
        desktop.is_holding()
    }

    pub fn is_holding(&self) -> bool {
        self.desktop.try_lock().is_some_and(|desktop| desktop.is_holding())
    }

    /// Makes every call end at its next check.
    pub fn begin_closing(&self) {
        self.closing.store(true, Ordering::Relaxed);
    }

    /// Leaves the desktop as it was found, and ends the upstream servers.
    pub async fn shut_down(self: &Arc<Self>) {
        let router = Arc::clone(self);
        let _ =
            tokio::join!(tokio::task::spawn_blocking(move || router.desktop.lock().leave()), self.upstreams.close());
    }

    fn client(&self, name: &str) -> Arc<Client> {
        let mut clients = self.clients.lock();
        if clients.len() > MOST_CLIENTS {
            clients.retain(|_, client| client.task.lock().as_ref().is_some_and(|(_, last)| last.elapsed() < TASK_GAP));
        }
        Arc::clone(clients.entry(name.to_owned()).or_default())
    }
}

impl Client {
    fn task(&self) -> String {
        let mut task = self.task.lock();
        let current = task.take().filter(|(_, last)| last.elapsed() < TASK_GAP).map(|(id, _)| id);
        let id = current.unwrap_or_else(|| format!("task-{}", random::<4>().unwrap_or_default()));
        task.insert((id, Instant::now())).0.clone()
    }
}
