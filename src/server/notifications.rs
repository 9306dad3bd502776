//! Tells clients what has changed: over the session in the older revisions, and on a `listen` stream in the newer.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::ServerNotification;
use rmcp::service::SubscriptionContext;
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::router::Router;
use crate::upstream::{Era, Notification, Watch, text};

const LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
const MOST_WATCHED: usize = 1000;

/// What a session has asked to hear: its log level, and the resources that it has subscribed to.
#[derive(Default)]
pub struct Interests(Mutex<(Option<String>, HashMap<String, Watch>)>);

impl Interests {
    pub fn level(&self) -> String {
        self.0.lock().0.clone().unwrap_or_else(|| "info".into())
    }

    pub fn set_level(&self, level: &str) {
        self.0.lock().0 = Some(level.into());
    }

    pub fn watch(&self, uri: String, watch: Option<Watch>) {
        let watched = &mut self.0.lock().1;
        match watch.filter(|_| watched.len() < MOST_WATCHED) {
            Some(watch) => watched.insert(uri, watch),
            None => watched.remove(&uri),
        };
    }
}

/// Whether a log message is at the level that was asked for, or above.
pub fn is_wanted(level: Option<&str>, message: &Value) -> bool {
    let rank = |level: &str| LEVELS.iter().position(|known| *known == level);
    level.is_some_and(|level| rank(text(message, "level")) >= rank(level))
}

pub async fn tell_session(peer: Peer<RoleServer>, mut news: Receiver<Notification>, interests: Arc<Interests>) {
    while let Some(next) = next(&mut news).await {
        let wanted = match &next {
            Notification::Updated(uri) => interests.0.lock().1.keys().any(|watched| uri.starts_with(watched)),
            Notification::Log(message) => is_wanted(Some(&interests.level()), message),
            _ => true,
        };
        if let Some(notification) = notification(next).filter(|_| wanted) {
            let _ = peer.send_notification(notification).await;
        }
    }
}

pub async fn tell_listener(router: &Router, listener: &SubscriptionContext) {
    let (mut news, mut watches) = (router.upstreams.news(), Vec::new());
    router.upstreams.begin_for(Era::Modern, &json!(listener.request_context().client_capabilities()));
    for uri in listener.accepted().resource_subscriptions.iter().flatten().take(MOST_WATCHED) {
        watches.extend(router.watch(uri).await);
    }
    while let Some(next) = next(&mut news).await {
        if let Some(notification) = notification(next) {
            // It fails for what the client has not asked to hear.
            let _ = listener.sink().send(notification).await;
        }
    }
}

fn notification(news: Notification) -> Option<ServerNotification> {
    let message = match news {
        Notification::Tools => json!({"method": "notifications/tools/list_changed"}),
        Notification::Resources => json!({"method": "notifications/resources/list_changed"}),
        Notification::Prompts => json!({"method": "notifications/prompts/list_changed"}),
        Notification::Updated(uri) => json!({"method": "notifications/resources/updated", "params": {"uri": uri}}),
        Notification::Log(params) => json!({"method": "notifications/message", "params": params}),
    };
    crate::json::typed(&message).ok()
}

async fn next(news: &mut Receiver<Notification>) -> Option<Notification> {
    match news.recv().await {
        Err(RecvError::Lagged(_)) => Some(Notification::Tools),
        received => received.ok(),
    }
}
