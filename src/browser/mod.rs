//! The sensor in a browser that deskgate has launched. It pauses requests and says what it sees, and decides nothing.

mod chromium;
mod firefox;
mod link;
mod profile;
mod traffic;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use self::link::{Link, Messages};
pub use self::profile::unguard;
use self::traffic::Traffic;
use crate::outcome::{Result, Status};
use crate::policy::{App, KNOWN_APPS, WebRequest};
use crate::process::reaper::Kept;
use crate::text::quoted;

/// For `status`: what no guard sees before it has left.
pub const UNHELD: &str =
    "WebSocket and WebRTC messages, what tags such as img load, and a service worker's own requests";

const QUITTING: Duration = Duration::from_millis(1500);
const STARTING: Duration = Duration::from_secs(25);
const ANSWERING: Duration = Duration::from_secs(5);
/// A page that shows a dialog answers nothing.
const GLANCE: Duration = Duration::from_millis(300);
const IF_SHOWN: &str = "document.visibilityState == 'visible' ? document.title : null";

/// How to start one browser.
pub struct Start<'a> {
    pub app: App,
    pub program: &'a Path,
    pub profile: PathBuf,
    /// Points a command at the desktop, and adds the browser's switches.
    pub prepare: &'a dyn Fn(&mut Command),
}

pub enum Event {
    /// It waits until it is answered by this id.
    Paused(Arc<Browser>, String, Box<WebRequest>),
    /// A whole file, in the profile, and the name that its site gave it.
    Downloaded(Arc<Browser>, PathBuf, String),
    /// The person has pressed a key or a button, somewhere.
    Pressed { is_key: bool, at: Instant },
}

struct Tab {
    id: String,
    url: String,
    /// If the browser tells it without the page being asked.
    title: Option<String>,
}

/// What differs between the protocols.
trait Engine: Sync {
    fn start(&self, start: &Start) -> Result<(Kept, Link, Messages)>;
    /// The command that has it save its profile and end.
    fn quit(&self) -> &'static str;
    /// Begins to pause requests. Returns the browser's process id.
    fn guard(&self, browser: &Browser) -> Result<Option<u64>>;
    /// It runs on the thread that reads, and so must not wait for an answer.
    fn hear(&self, browser: &Arc<Browser>, method: &str, params: &Value, session: &str) -> Option<Event>;
    /// For a request whose event did not have it.
    fn body(&self, _: &Browser, _id: &str) -> Option<String> {
        None
    }
    /// The command that lets a paused request go, or fails it.
    fn answer(&self, id: &str, lets_go: bool) -> (&'static str, Value);
    /// The newest last.
    fn tabs(&self, browser: &Browser) -> Result<Vec<Tab>>;
    fn evaluate(&self, browser: &Browser, tab: &str, expression: &str) -> Option<Value>;
    /// In the tab `blank`, or else in a new one.
    fn show(&self, browser: &Browser, url: &str, blank: Option<&str>) -> Result<()>;
}

fn engine(app: &App) -> Option<&'static dyn Engine> {
    match &app.name {
        name if KNOWN_APPS.is_chromium(name) => Some(&chromium::Chromium),
        name if KNOWN_APPS.is_firefox(name) => Some(&firefox::Firefox),
        _ => None,
    }
}

pub fn can_guard(app: &App) -> bool {
    engine(app).is_some()
}

/// The guarded browsers of one server.
pub struct Browsers {
    running: Mutex<Vec<Arc<Browser>>>,
    pub events: Sender<Event>,
    unheard: Mutex<Option<Receiver<Event>>>,
    /// A request is held, so its page will not finish loading by itself.
    pub is_holding: AtomicBool,
}

pub struct Browser {
    pub app: String,
    pid: OnceLock<u32>,
    profile: PathBuf,
    engine: &'static dyn Engine,
    link: Link,
    kept: Mutex<Option<Kept>>,
    traffic: Mutex<Traffic>,
    /// The requests that have had no answer. `None` once it is told to quit, from when on each fails at once.
    unanswered: Mutex<Option<HashSet<String>>>,
    /// How many of its events have been sent, and not yet dealt with.
    pub backlog: AtomicUsize,
}

impl Default for Browsers {
    fn default() -> Self {
        let (events, unheard) = channel();
        Self {
            running: Mutex::default(),
            events,
            unheard: Mutex::new(Some(unheard)),
            is_holding: AtomicBool::new(false),
        }
    }
}

impl Browsers {
    /// For the one thread that answers them.
    pub fn take_events(&self) -> Option<Receiver<Event>> {
        self.unheard.lock().take()
    }

    /// Those whose connection holds.
    pub fn all(&self) -> Vec<Arc<Browser>> {
        let mut running = self.running.lock();
        running.retain(|browser| browser.is_connected());
        running.clone()
    }

    pub fn of(&self, pid: Option<u32>) -> Option<Arc<Browser>> {
        self.all().into_iter().find(|browser| Some(browser.pid()) == pid)
    }

    /// Shows each URL, in the browser that runs on this profile or in a new one. No page loads before the guard holds.
    pub fn open(&self, start: &Start, urls: &[String]) -> Result<()> {
        let running = self.all().into_iter().find(|browser| browser.profile == start.profile);
        let mut is_new = running.is_none();
        let browser = running.map_or_else(|| self.start(start), Ok)?;
        let blank = ["about:blank".to_owned()];
        for url in if urls.is_empty() && !is_new { &blank } else { urls } {
            let first = std::mem::take(&mut is_new).then(|| browser.first_tab()).transpose()?;
            if !urls.is_empty() {
                browser.traffic.lock().await_page();
            }
            browser.engine.show(&browser, url, first.as_deref())?;
        }
        Ok(())
    }

    pub fn close(&self) {
        std::mem::take(&mut *self.running.lock()).iter().for_each(|browser| browser.quit());
    }

    fn start(&self, start: &Start) -> Result<Arc<Browser>> {
        let failed = |refusal: crate::outcome::Refusal| {
            Status::Unavailable.because(format!("{} cannot be guarded. {refusal}", quoted(&start.app.name)))
        };
        let engine = engine(&start.app).ok_or_else(|| Status::Unavailable.because("It is no known browser."))?;
        let (kept, link, messages) = profile::check(start).and_then(|()| engine.start(start)).map_err(failed)?;
        let (app, profile, kept) = (start.app.name.clone(), start.profile.clone(), Mutex::new(Some(kept)));
        let (pid, traffic, backlog) = Default::default();
        let unanswered = Mutex::new(Some(HashSet::new()));
        let browser = Arc::new(Browser { app, pid, profile, engine, link, kept, traffic, unanswered, backlog });
        let (heard, events) = (Arc::clone(&browser), self.events.clone());
        std::thread::spawn(move || heard.listen(messages, &events));

        let unnamed = || Status::Failed.because("It does not name its process.");
        let pid = engine.guard(&browser).and_then(|pid| pid.and_then(|pid| pid.try_into().ok()).ok_or_else(unnamed));
        let _ = browser.pid.set(pid.inspect_err(|_| browser.close()).map_err(failed)?);
        self.running.lock().push(Arc::clone(&browser));
        Ok(browser)
    }
}

impl Browser {
    pub fn pid(&self) -> u32 {
        self.pid.get().copied().unwrap_or_default()
    }

    pub fn is_connected(&self) -> bool {
        self.link.is_open()
    }

    /// Returns once all that the browser has said so far has been read.
    pub fn catch_up(&self) -> Result<()> {
        self.engine.tabs(self).map(drop)
    }

    pub fn complete(&self, id: &str, request: &mut WebRequest) {
        if request.body.is_none() {
            request.body = self.engine.body(self, id);
        }
    }

    /// Lets a paused request go, or fails it in its page.
    pub fn answer(&self, id: &str, lets_go: bool) {
        self.unanswered.lock().iter_mut().for_each(|all| _ = all.remove(id));
        let (method, params) = self.engine.answer(id, lets_go);
        self.link.tell(method, params, None);
    }

    /// Lets it go. False if its page no longer waits for it.
    pub fn release(&self, id: &str) -> bool {
        self.unanswered.lock().iter_mut().for_each(|all| _ = all.remove(id));
        let (method, params) = self.engine.answer(id, true);
        self.link.ask(method, params, None, ANSWERING).is_ok()
    }

    /// Of the page that the window with this title shows. `None` if that cannot be told.
    pub fn url(&self, title: &str) -> Result<Option<String>> {
        let (mut tabs, start) = (self.engine.tabs(self)?, Instant::now());
        let only = |tabs: &[Tab]| tabs.first().filter(|a| tabs.iter().all(|b| a.url == b.url)).map(|it| it.url.clone());
        if only(&tabs).is_none() {
            tabs.retain(|tab| tab.title.as_ref().is_none_or(|own| title.starts_with(own)));
        }
        let is_shown = |tab: &&Tab| {
            let own = self.engine.evaluate(self, &tab.id, IF_SHOWN);
            own.as_ref().and_then(Value::as_str).is_some_and(|own| title.starts_with(own))
        };
        let mut in_time = tabs.iter().rev().take_while(|_| start.elapsed() < GLANCE * 2);
        // The browser's own pages answer nothing.
        let is_own =
            |tab: &&Tab| !["http", "file", "about:blank", "about:newtab"].iter().any(|it| tab.url.starts_with(it));
        Ok(only(&tabs)
            .or_else(|| in_time.find(is_shown).or_else(|| tabs.iter().find(is_own)).map(|tab| tab.url.clone())))
    }

    /// Whether a page could send what is not held.
    pub fn has_socket(&self) -> bool {
        self.traffic.lock().has_socket()
    }

    pub fn is_quiet_for(&self, span: Duration) -> bool {
        self.traffic.lock().is_quiet_for(span)
    }

    fn downloads(&self) -> PathBuf {
        profile::downloads(&self.profile)
    }

    fn first_tab(&self) -> Result<String> {
        let start = Instant::now();
        while start.elapsed() < STARTING {
            match self.engine.tabs(self)?.pop() {
                Some(tab) => return Ok(tab.id),
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        Err(Status::Timeout.because("The browser has opened no tab."))
    }

    fn listen(self: Arc<Self>, messages: Messages, events: &Sender<Event>) {
        for message in messages.filter_map(|message| self.link.hear(message)) {
            let (method, session) = (text(&message, "/method"), text(&message, "/sessionId"));
            let params = message.get("params").unwrap_or(&Value::Null);
            if let Some(event) = self.engine.hear(&self, method, params, session) {
                if let Event::Paused(_, id, _) = &event
                    && self.unanswered.lock().as_mut().map(|all| all.insert(id.clone())).is_none()
                {
                    self.answer(id, false);
                    continue;
                }
                self.backlog.fetch_add(1, Ordering::SeqCst);
                // With nobody to answer, a request stays paused.
                let _ = events.send(event);
            }
        }
        self.close();
    }

    /// A browser that quits sends whatever is still held, so that fails first.
    fn quit(&self) {
        let (held, start) = (self.unanswered.lock().take(), Instant::now());
        held.into_iter().flatten().for_each(|id| self.answer(&id, false));
        // Firefox cannot be relied on to have dealt with those by the next command.
        if self.catch_up().is_ok() {
            // Closing would kill it.
            let kept = self.kept.lock().take();
            self.link.tell(self.engine.quit(), serde_json::json!({}), None);
            if let Some(mut kept) = kept {
                while !kept.has_ended() && start.elapsed() < QUITTING {
                    std::thread::sleep(Duration::from_millis(10));
                }
            }
        }
        self.close();
    }

    /// A browser does not outlive its connection.
    fn close(&self) {
        self.link.close();
        drop(self.kept.lock().take());
    }
}

/// The text at a JSON pointer, or none.
fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn list<'a>(value: &'a Value, pointer: &str) -> impl Iterator<Item = &'a Value> {
    value.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
}
