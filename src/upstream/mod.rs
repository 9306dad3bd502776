//! Other MCP servers. They start side by side, and none can hold up or hide another.

mod connect;
mod exchange;
mod link;
pub mod oauth;
mod offers;
mod rpc;
mod supervise;
mod wire;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, watch};
use tokio::task::AbortHandle;
use tokio_util::task::TaskTracker;

use self::connect::Connection;
pub use self::exchange::{Caller, Exchange, PATIENCE, Relayed, carry_out};
pub use self::link::Era;
pub use self::offers::{Offer, Watch};
use self::wire::Stderr;
use crate::config::{Contact, Home, Server};
use crate::outcome::{Result, Status};
use crate::text::{digest, quoted};

/// How long a call waits for a server that is down to come back.
const COMEBACK: Duration = Duration::from_secs(10);

/// What clients are told without having asked.
#[derive(Clone)]
pub enum Notification {
    Tools,
    Resources,
    Prompts,
    Updated(String),
    Log(Value),
}

#[derive(Clone)]
pub enum Health {
    Starting,
    Up(Arc<Connection>),
    Down(String),
}

pub struct Upstreams {
    shared: Arc<Shared>,
    all: Mutex<Vec<Running>>,
    /// The era of the first client, and when it came. No server starts before that.
    begun: OnceLock<(Era, Instant)>,
}

/// Gives an attached reaper's command that runs a server in the sandbox, by its name, program, arguments and folder.
pub type Confine = Box<dyn Fn(&str, &Path, &[String], Option<&Path>) -> Result<std::process::Command> + Send + Sync>;

struct Shared {
    home: Home,
    confine: Confine,
    news: broadcast::Sender<Notification>,
    /// Grows whenever a server's health or tools change.
    version: AtomicU64,
    children: TaskTracker,
    /// Those of the first client that are passed on.
    extensions: OnceLock<Value>,
}

/// The extension with which a server's tools show pages in the client.
pub const APPS: &str = "io.modelcontextprotocol/ui";

/// Of a client's extensions, those that need nothing of a gateway but that it passes messages on.
fn extensions(all: Option<&Value>) -> Option<Value> {
    Some(json!({APPS: all?.get(APPS)?}))
}

struct Running {
    upstream: Arc<Upstream>,
    task: Option<AbortHandle>,
}

pub struct Upstream {
    pub name: String,
    /// Differs if the config reaches the server in another way.
    pub identity: String,
    contact: Contact,
    shared: Arc<Shared>,
    health: watch::Sender<Health>,
    /// As it last listed them. They stay while it restarts.
    tools: Mutex<Option<Arc<Vec<Value>>>>,
    offers: Mutex<HashMap<Offer, Arc<Vec<Value>>>>,
    /// How many clients want to hear of each resource.
    watched: watch::Sender<BTreeMap<String, usize>>,
    suspended: Mutex<HashMap<String, exchange::Suspended>>,
    needed: Notify,
    attempts: AtomicU64,
    pub stderr: Arc<Stderr>,
}

impl Upstreams {
    pub fn new(home: &Home, servers: &[Server], confine: Confine) -> Self {
        let (home, news) = (home.clone(), broadcast::Sender::new(256));
        let shared = Shared {
            home,
            confine,
            news,
            version: AtomicU64::new(0),
            children: TaskTracker::new(),
            extensions: OnceLock::new(),
        };
        let upstreams = Self { shared: Arc::new(shared), all: Mutex::default(), begun: OnceLock::new() };
        upstreams.configure(servers);
        upstreams
    }

    /// Ends the servers that are gone or reached in another way, and starts the new ones.
    pub fn configure(&self, servers: &[Server]) {
        let mut all = self.all.lock();
        let wanted = || servers.iter().filter(|server| server.enabled);
        all.retain(|running| {
            wanted().any(|server| server.name == running.upstream.name && server.contact == running.upstream.contact)
        });
        for server in wanted() {
            if !all.iter().any(|running| running.upstream.name == server.name) {
                all.push(Running { upstream: Arc::new(Upstream::new(server, &self.shared)), task: None });
            }
        }
        self.shared.version.fetch_add(1, Ordering::Relaxed);
        self.start(&mut all);
    }

    /// As [`Self::begin`], for a client with these capabilities.
    pub fn begin_for(&self, era: Era, capabilities: &Value) {
        if let Some(passed) = extensions(capabilities.get("extensions")) {
            self.shared.extensions.get_or_init(|| passed);
        }
        self.begin(era);
    }

    /// Starts the servers, in the era of the client that has come.
    pub fn begin(&self, era: Era) {
        if self.begun.set((era, Instant::now())).is_ok() {
            self.start(&mut self.all.lock());
        }
    }

    fn start(&self, all: &mut [Running]) {
        for (running, (era, _)) in all.iter_mut().filter_map(|running| Some((running, self.begun.get()?))) {
            let upstream = Arc::clone(&running.upstream);
            running.task.get_or_insert_with(|| tokio::spawn(upstream.supervise(*era)).abort_handle());
        }
    }

    /// Waits while a server that `matters` is still starting, but only until `patience` after they began.
    pub async fn settle(&self, patience: Duration, matters: impl Fn(&Upstream) -> bool) {
        let Some((_, since)) = self.begun.get() else { return };
        let starting: Vec<_> = self.all.lock().iter().map(|running| Arc::clone(&running.upstream)).collect();
        for upstream in starting.iter().filter(|upstream| matters(upstream)) {
            let _ = tokio::time::timeout(patience.saturating_sub(since.elapsed()), upstream.started()).await;
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Upstream>> {
        self.all.lock().iter().map(|running| &running.upstream).find(|upstream| upstream.name == name).cloned()
    }

    /// The state of a server in the config.
    pub fn report(&self, name: &str) -> Value {
        self.get(name).map_or_else(|| json!({"name": name, "state": "disabled"}), |upstream| upstream.report())
    }

    pub fn version(&self) -> u64 {
        self.shared.version.load(Ordering::Relaxed)
    }

    pub fn news(&self) -> broadcast::Receiver<Notification> {
        self.shared.news.subscribe()
    }

    pub fn tell(&self, news: Notification) {
        self.shared.tell(news);
    }

    /// Ends them all, and waits a little for their processes to be gone.
    pub async fn close(&self) {
        self.all.lock().clear();
        self.shared.children.close();
        let _ = tokio::time::timeout(Duration::from_secs(3), self.shared.children.wait()).await;
    }
}

impl Shared {
    fn tell(&self, news: Notification) {
        let _ = self.news.send(news);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.iter().for_each(AbortHandle::abort);
        self.upstream.health.send_replace(Health::Down("it has been stopped".into()));
        self.upstream.suspended.lock().clear();
    }
}

impl Upstream {
    fn new(server: &Server, shared: &Arc<Shared>) -> Self {
        let plain: String = server.name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).take(50).collect();
        let log =
            shared.home.folder("logs").unwrap_or_else(|_| "/dev/null".into()).join(format!("upstream-{plain}.txt"));
        Self {
            name: server.name.clone(),
            identity: digest([format!("{:?}", server.contact.way).as_str()]),
            contact: server.contact.clone(),
            shared: Arc::clone(shared),
            health: watch::Sender::new(Health::Starting),
            tools: Mutex::default(),
            offers: Mutex::default(),
            watched: watch::Sender::default(),
            suspended: Mutex::default(),
            needed: Notify::new(),
            attempts: AtomicU64::new(0),
            stderr: Arc::new(Stderr::new(log)),
        }
    }

    pub fn health(&self) -> Health {
        self.health.borrow().clone()
    }

    /// `None` until it has listed them.
    pub fn tools(&self) -> Option<Arc<Vec<Value>>> {
        self.tools.lock().clone()
    }

    pub fn is_up(&self) -> bool {
        matches!(&*self.health.borrow(), Health::Up(connection) if !connection.first.rpc.is_broken())
    }

    /// Its state for a person or an agent to read.
    pub fn report(&self) -> Value {
        let restarts = self.attempts.load(Ordering::Relaxed);
        match self.health() {
            Health::Starting => json!({"name": self.name, "state": "starting", "problem": "it has not answered yet"}),
            Health::Up(connection) => {
                json!({"name": self.name, "state": "up", "protocol": connection.first.version(), "restarts": restarts})
            }
            Health::Down(why) => json!({"name": self.name, "state": "down", "problem": why, "restarts": restarts}),
        }
    }

    /// What it said of itself when it was connected.
    pub fn greeting(&self) -> Option<Arc<Value>> {
        if let Health::Up(connection) = self.health() { Some(Arc::clone(&connection.first.greeting)) } else { None }
    }

    pub async fn started(&self) {
        let _ = self.health.subscribe().wait_for(|health| !matches!(health, Health::Starting)).await;
    }

    /// Waits for it to be up. If it is down, it is tried once more first.
    pub async fn ready(&self) -> Result<()> {
        self.connected().await.map(drop)
    }

    async fn connected(&self) -> Result<Arc<Connection>> {
        self.started().await;
        let mut health = self.health.subscribe();
        let usable = |health: &Health| match health {
            Health::Up(connection) if !connection.first.rpc.is_broken() => Some(Arc::clone(connection)),
            _ => None,
        };
        if let Some(connection) = usable(&health.borrow_and_update()) {
            return Ok(connection);
        }
        let attempts = self.attempts.load(Ordering::Relaxed);
        self.needed.notify_one();
        // An attempt is counted when it begins, and changes the health when it ends.
        let is_untried = || self.attempts.load(Ordering::Relaxed) == attempts;
        let has_tried =
            async { while health.changed().await.is_ok() && usable(&health.borrow()).is_none() && is_untried() {} };
        let _ = tokio::time::timeout(COMEBACK, has_tried).await;
        usable(&self.health()).ok_or_else(|| {
            let why = if let Health::Down(why) = self.health() { why } else { "it has just failed".into() };
            let why = why.trim_end_matches('.');
            Status::Unavailable.because(format!("The server {} is down: {why}.", quoted(&self.name)))
        })
    }
}

/// The text under `key`, or nothing.
pub fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn set_meta(params: &mut Value, key: &str, value: Value) {
    let meta = params.as_object_mut().map(|fields| fields.entry("_meta").or_insert_with(|| json!({})));
    meta.and_then(Value::as_object_mut).map(|meta| meta.insert(key.into(), value));
}
