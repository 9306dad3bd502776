//! What a server offers besides tools, and which of its resources are being watched.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Health, Upstream};

/// A server that takes longer is listed as it was before.
const LISTING: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Offer {
    Resources,
    Templates,
    Prompts,
}

/// While it is held, the server is asked to say when the resource changes.
pub struct Watch {
    upstream: Arc<Upstream>,
    uri: String,
}

impl Upstream {
    /// Asks the server, since many change these lists without a word.
    pub async fn list(&self, offer: Offer) -> Arc<Vec<Value>> {
        let (method, key) = match offer {
            Offer::Resources => ("resources/list", "resources"),
            Offer::Templates => ("resources/templates/list", "resourceTemplates"),
            Offer::Prompts => ("prompts/list", "prompts"),
        };
        if let Health::Up(connection) = self.health()
            && self.can(if offer == Offer::Prompts { "/prompts" } else { "/resources" })
            && let Ok(Ok(listed)) = tokio::time::timeout(LISTING, connection.first.list(method, key)).await
        {
            self.offers.lock().insert(offer, Arc::new(listed));
        }
        self.listed(offer)
    }

    /// As it was last listed.
    pub fn listed(&self, offer: Offer) -> Arc<Vec<Value>> {
        self.offers.lock().get(&offer).cloned().unwrap_or_default()
    }

    /// Whether it is up and has this capability, given as a JSON pointer.
    pub fn can(&self, path: &str) -> bool {
        matches!(self.health(), Health::Up(connection) if connection.first.can(path))
    }

    pub fn watch(self: &Arc<Self>, uri: &str) -> Watch {
        self.watched.send_if_modified(|watched| {
            let count = watched.entry(uri.to_owned()).or_default();
            *count += 1;
            *count == 1
        });
        Watch { upstream: Arc::clone(self), uri: uri.into() }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.upstream.watched.send_if_modified(|watched| {
            let count = watched.entry(self.uri.clone()).or_insert(1);
            *count -= 1;
            *count == 0 && watched.remove(&self.uri).is_some()
        });
    }
}
