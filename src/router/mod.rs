//! Takes every call from its arguments to its result: through the lines, the budgets, the record and the gate.
//! The way is in `pipeline.rs`.

mod browser;
mod budget;
mod forward;
mod handoff;
mod housekeeping;
mod jobs;
mod lanes;
mod looping;
mod offers;
mod paused;
mod pipeline;
mod registry;
mod reload;
mod resolve;
mod status;
mod trace;
mod waiting;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::broadcast;

use self::browser::Guard;
use self::budget::Budgets;
use self::forward::Continuations;
pub use self::housekeeping::Alert;
use self::housekeeping::Unpictured;
pub use self::lanes::Ticket;
use self::lanes::{Lane, Lanes};
use self::looping::Repeats;
use self::paused::Endings;
pub use self::registry::{RegisteredTool, Registry};
use self::reload::Applied;
use crate::browser::Browsers;
use crate::config::{Settings, Source};
use crate::desktop::{Desktop, Person, Seat};
use crate::gate::{Display, Gate, Loaded};
use crate::outcome::{Failure, Result, Status, log_failure};
use crate::policy::Ceiling;
use crate::store::Store;
use crate::text::random;
use crate::tools::files::Keep;
use crate::tools::sandbox::Watches;
use crate::tools::{Session, SkillRun, tool, tool_names};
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

impl Incoming {
    pub fn new(caller: Caller, tool: &str, arguments: Value) -> Self {
        Self { caller, task: None, tool: tool.into(), arguments, ceiling: None }
    }
}

/// A call that has passed the gate and is for the skills to answer. Its ending is not yet recorded.
pub struct Routed<'a> {
    pub own: Own,
    /// For `approval_wait`, the parked call's.
    pub arguments: &'a Value,
    pub task: &'a str,
}

pub enum Own {
    Skill(SkillRun),
    Prompt,
    Resource,
    Status,
}

/// What a URI starts with that deskgate serves itself.
pub const OWN_URI: &str = "deskgate://";

/// What the router remembers about one client.
#[derive(Default)]
struct ClientState {
    session: Arc<Mutex<Session>>,
    task: Mutex<Option<(String, Instant)>>,
    repeats: Mutex<Repeats>,
    /// When it last greeted or called.
    heard: Mutex<Option<Instant>>,
}

pub struct Router {
    pub store: Arc<Store>,
    gate: Gate,
    applied: Mutex<Applied>,
    desktop: Mutex<Desktop>,
    seat: Seat,
    profiles: PathBuf,
    browsers: Arc<Browsers>,
    guard: Mutex<Guard>,
    watches: Arc<Watches>,
    endings: Endings,
    clients: Mutex<HashMap<String, Arc<ClientState>>>,
    lanes: Arc<Lanes>,
    person: Arc<Person>,
    alerts: broadcast::Sender<Alert>,
    unpictured: Mutex<Option<Unpictured>>,
    pub upstreams: Upstreams,
    /// With the version of the upstreams that it was built for, which a new config changes too.
    registry: Mutex<Option<(u64, Arc<Registry>)>>,
    continuations: Continuations,
    /// The latest resource links in results, each with its server.
    links: Mutex<VecDeque<(String, String)>>,
    calls: AtomicU32,
    kept_up: Mutex<Instant>,
    closing: AtomicBool,
    /// Its clients come over HTTP, and may go without a word.
    pub has_many_clients: AtomicBool,
}

/// The config as it is on the disk, and how it differs from the one in force.
pub fn load(store: &Store, source: &Source) -> Result<Loaded, Failure> {
    Loaded::read(store, source, tool_names())
}

impl Router {
    /// It connects to no display and starts no server until it has to. `watches` has the settings.
    pub fn new(store: Store, source: Source, watches: Arc<Watches>, seat: Seat) -> Result<Self> {
        let (store, home) = (Arc::new(store), source.home.clone());
        let display = Display { name: seat.name(), is_private: seat.private.is_some() };
        let settings = Arc::clone(&watches.settings.lock());
        let gate = Gate::new(Arc::clone(&store), source, tool_names(), Arc::clone(&settings), display)?;
        Ok(Self {
            desktop: Mutex::new(Desktop::new(seat.clone(), settings.backend, tokio::runtime::Handle::current())),
            profiles: seat.private.as_ref().map_or_else(|| home.folder("browsers"), |it| Ok(it.folder.clone()))?,
            upstreams: Upstreams::new(&home, &settings.servers, watches.for_servers()),
            applied: Mutex::new(Applied { budgets: Arc::new(Budgets::new(&settings.limits)), settings }),
            alerts: broadcast::Sender::new(256),
            store,
            gate,
            seat,
            browsers: Arc::default(),
            guard: Mutex::default(),
            watches,
            endings: Endings::default(),
            clients: Mutex::default(),
            lanes: Arc::default(),
            person: Arc::default(),
            unpictured: Mutex::default(),
            registry: Mutex::default(),
            continuations: Continuations::default(),
            links: Mutex::default(),
            calls: AtomicU32::new(0),
            kept_up: Mutex::new(Instant::now()),
            closing: AtomicBool::new(false),
            has_many_clients: AtomicBool::new(false),
        })
    }

    /// Begins to listen for the person's own input, the stop key, and what these browsers and later ones pause.
    pub fn watching(self, browsers: Arc<Browsers>) -> Arc<Self> {
        let router = Arc::new(Self { browsers, ..self });
        Self::guard_browsers(Arc::downgrade(&router));
        router.person.watch(&router.seat, Arc::<Self>::downgrade(&router));
        router
    }

    pub fn alerts(&self) -> broadcast::Receiver<Alert> {
        self.alerts.subscribe()
    }

    pub fn source(&self) -> &Source {
        self.gate.source()
    }

    /// What can wait until the server is answering: connecting, which repairs what a killed server left held.
    pub fn warm_up(&self) {
        let home = self.source().home.clone();
        // Opening it clears what a killed server has left half done. Another server may be using it for a long time.
        std::thread::spawn(move || log_failure("opening the undo store", Keep::open(&home)));
        // What fails here fails again for the call that needs it.
        let _ = self.desktop.lock().scene();
        log_failure("removing old locks", self.store.sweep());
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
        Some(self.lanes.join(Lane::of(tool(&incoming.tool)?, &incoming.caller.client.name)?))
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.gate.settings()
    }

    /// Watches over a button that is down between two calls. False once none is.
    pub fn watch_held(&self) -> bool {
        let mut desktop = self.desktop.lock();
        let stopped = desktop.is_holding() && (self.person.is_active() || self.gate.check().is_err());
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
        let leave = move || {
            router.begin_closing();
            router.tend_paused();
            router.browsers.close();
            router.desktop.lock().leave();
        };
        let _ = tokio::join!(tokio::task::spawn_blocking(leave), self.upstreams.close());
    }

    fn check_open(&self) -> Result<()> {
        match self.closing.load(Ordering::Relaxed) {
            true => Err(Status::Interrupted.because("deskgate is shutting down.")),
            false => Ok(()),
        }
    }

    fn client(&self, name: &str) -> Arc<ClientState> {
        let mut clients = self.clients.lock();
        if clients.len() > MOST_CLIENTS {
            clients.retain(|_, client| client.task.lock().as_ref().is_some_and(|(_, last)| last.elapsed() < TASK_GAP));
        }
        let client = Arc::clone(clients.entry(name.to_owned()).or_default());
        *client.heard.lock() = Some(Instant::now());
        client
    }

    /// Notes a client that has not called yet.
    pub fn greet(&self, name: &str) {
        self.client(name);
    }

    /// Forgets a client whose name ends with its session.
    pub fn leave(&self, name: &str) {
        self.clients.lock().remove(name);
        log_failure("noting that a client has left", self.store.abandon(self.gate.server(), name));
    }
}

impl ClientState {
    fn task(&self) -> String {
        let mut task = self.task.lock();
        let current = task.take().filter(|(_, last)| last.elapsed() < TASK_GAP).map(|(id, _)| id);
        let id = current.unwrap_or_else(|| format!("task-{}", random::<4>().unwrap_or_default()));
        task.insert((id, Instant::now())).0.clone()
    }
}
