//! Keeps one server running: connects, follows its lists and subscriptions, and starts it again with back-off.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Notification::{Log, Prompts, Resources, Tools, Updated};
use super::connect::Connection;
use super::link::{Era, Link};
use super::rpc::{Fault, Pending};
use super::{Health, Upstream, text};
use crate::secrets::scrub;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A server that has run for this long has not crashed in a loop.
const STEADY: Duration = Duration::from_secs(30);
/// A server that announces changes without end is listed no more often than this.
const BREATH: Duration = Duration::from_millis(100);

impl Upstream {
    pub(super) async fn supervise(self: Arc<Self>, era: Era) {
        let mut pause = FIRST_PAUSE;
        loop {
            let (started, (notes, noted)) = (Instant::now(), mpsc::channel(256));
            let opening = async {
                let connection = Arc::new(Connection::open(&self, era, notes).await?);
                let listed = self.list_tools(&connection.first).await;
                listed.map(|()| connection).map_err(|fault| format!("its tools cannot be listed: {fault}"))
            };
            let limit = self.contact.connect_timeout;
            let silent = |_| Err(format!("it did not answer within {}", humantime::format_duration(limit)));
            let why = match timeout(limit, opening).await.unwrap_or_else(silent) {
                Ok(connection) => {
                    self.set(Health::Up(Arc::clone(&connection)));
                    for news in [Tools, Resources, Prompts] {
                        self.shared.tell(news);
                    }
                    let link = &connection.first;
                    tokio::select! { why = link.rpc.broken() => why, () = self.follow(link, noted) => String::new() }
                }
                Err(why) => why,
            };
            let was_starting = matches!(*self.health.borrow(), Health::Starting);
            self.set(Health::Down(scrub(&why)));
            if was_starting {
                self.shared.tell(Tools);
            }
            pause = if started.elapsed() > STEADY.max(limit * 2) { FIRST_PAUSE } else { pause };
            // A call that needs the server cuts the pause short, but not to nothing.
            tokio::time::sleep(FIRST_PAUSE).await;
            let _ = timeout(pause - FIRST_PAUSE, self.needed.notified()).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            self.attempts.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn set(&self, health: Health) {
        self.health.send_replace(health);
        self.shared.version.fetch_add(1, Ordering::Relaxed);
    }

    async fn list_tools(&self, link: &Link) -> Result<(), Fault> {
        let tools = match link.list("tools/list", "tools").await {
            Err(Fault::Said(_)) if !link.can("/tools") => Vec::new(),
            listed => listed?,
        };
        *self.tools.lock() = Some(Arc::new(tools));
        self.shared.version.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Passes on what the server announces, for as long as it is connected.
    async fn follow(&self, link: &Link, mut noted: mpsc::Receiver<Value>) {
        let (mut watched, mut subscribed) = (self.watched.subscribe(), BTreeSet::new());
        let mut _listening: Option<Pending> = None;
        watched.mark_changed();
        loop {
            let note = tokio::select! {
                Some(note) = noted.recv() => note,
                Ok(()) = watched.changed() => {
                    let wanted: BTreeSet<String> = watched.borrow_and_update().keys().cloned().collect();
                    _listening = subscribe(link, &subscribed, &wanted);
                    subscribed = wanted;
                    continue;
                }
            };
            let params = note.get("params").cloned().unwrap_or_default();
            match text(&note, "method") {
                "notifications/tools/list_changed" => {
                    if let Ok(Ok(())) = timeout(self.contact.connect_timeout, self.list_tools(link)).await {
                        self.shared.tell(Tools);
                    }
                    tokio::time::sleep(BREATH).await;
                }
                "notifications/resources/list_changed" => self.shared.tell(Resources),
                "notifications/prompts/list_changed" => self.shared.tell(Prompts),
                "notifications/resources/updated" => self.shared.tell(Updated(text(&params, "uri").into())),
                "notifications/message" => self.shared.tell(Log(params)),
                _ => {}
            }
        }
    }
}

/// In the modern era all subscriptions are one open request, which is returned.
fn subscribe(link: &Link, before: &BTreeSet<String>, wanted: &BTreeSet<String>) -> Option<Pending> {
    if link.era == Era::Modern {
        let lists =
            ["tools", "prompts", "resources"].into_iter().filter(|list| link.can(&format!("/{list}/listChanged")));
        let uris = (!wanted.is_empty()).then(|| ("resourceSubscriptions".to_owned(), json!(wanted)));
        let filter: crate::outcome::Object =
            lists.map(|list| (format!("{list}ListChanged"), true.into())).chain(uris).collect();
        return (!filter.is_empty()).then(|| link.start("subscriptions/listen", json!({"notifications": filter})));
    }
    for (method, uris) in [("resources/subscribe", wanted - before), ("resources/unsubscribe", before - wanted)] {
        for uri in uris {
            let mut asking = link.start(method, json!({"uri": uri}));
            tokio::spawn(async move { timeout(STEADY, asking.answer()).await });
        }
    }
    None
}
