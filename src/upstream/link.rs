//! A connection to a server in one protocol era: the handshake, and requests of deskgate's own.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::rpc::{Fault, Pending, Rpc};
use super::{set_meta, text};

const LAST_LEGACY: &str = "2025-11-25";
pub const MODERN: &str = "2026-07-28";
/// Some old servers say nothing to a request that they do not know.
const SILENCE: Duration = Duration::from_millis(2000);
const MOST_PAGES: usize = 200;
const MOST_LISTED: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// Up to 2025-11-25: a session, in which the server may send requests.
    Legacy,
    /// From 2026-07-28: each request stands alone.
    Modern,
}

impl Era {
    pub fn other(self) -> Self {
        if self == Self::Legacy { Self::Modern } else { Self::Legacy }
    }
}

#[derive(Clone)]
pub struct Link {
    pub rpc: Arc<Rpc>,
    pub era: Era,
    /// What the server said of itself.
    pub greeting: Arc<Value>,
    /// The capabilities that deskgate declares for all of its clients.
    declared: Arc<Value>,
}

impl Link {
    pub async fn greet(rpc: &Arc<Rpc>, era: Era, declared: &Arc<Value>) -> Result<Self, Fault> {
        let link = Self { rpc: Arc::clone(rpc), era, greeting: Arc::default(), declared: Arc::clone(declared) };
        let greeting = if era == Era::Legacy {
            let hello = json!({"protocolVersion": LAST_LEGACY, "capabilities": **declared, "clientInfo": identity()});
            let greeting = link.request("initialize", hello).await?;
            rpc.notify("notifications/initialized", json!({}));
            greeting
        } else {
            let greeting = link.request("server/discover", json!({})).await?;
            let versions = greeting.get("supportedVersions").and_then(Value::as_array);
            if !versions.is_some_and(|all| all.contains(&MODERN.into())) {
                return Err(Fault::Said(json!({"message": format!("no support for {MODERN}")})));
            }
            greeting
        };
        Ok(Self { greeting: Arc::new(greeting), ..link })
    }

    /// On a wire that can take both handshakes. Neither a slow start nor silence towards one of them holds it up.
    pub async fn greet_either(rpc: &Arc<Rpc>, wanted: Era, declared: &Arc<Value>) -> Result<Self, Fault> {
        let mut first = std::pin::pin!(Self::greet(rpc, wanted, declared));
        let fallback = Self::greet(rpc, wanted.other(), declared);
        let patience = if wanted == Era::Modern { SILENCE } else { Duration::from_secs(86_400) };
        match tokio::time::timeout(patience, &mut first).await {
            Ok(Err(Fault::Said(error))) => fallback.await.map_err(|_| Fault::Said(error)),
            Ok(done) => done,
            // A server that takes `initialize` is in that era from then on, whatever it has answered before.
            Err(_) => match fallback.await {
                Err(Fault::Said(_)) => first.await,
                done => done,
            },
        }
    }

    pub fn version(&self) -> &str {
        if self.era == Era::Modern { MODERN } else { text(&self.greeting, "protocolVersion") }
    }

    /// `path` is a JSON pointer into the server's capabilities.
    pub fn can(&self, path: &str) -> bool {
        let said = self.greeting.get("capabilities").and_then(|all| all.pointer(path));
        said.is_some_and(|said| !said.is_null() && *said != false)
    }

    /// Adds what a request has to say about itself in this era.
    pub fn stamp(&self, mut params: Value, capabilities: Value) -> Value {
        if self.era == Era::Modern {
            set_meta(&mut params, "io.modelcontextprotocol/protocolVersion", MODERN.into());
            set_meta(&mut params, "io.modelcontextprotocol/clientInfo", identity());
            set_meta(&mut params, "io.modelcontextprotocol/clientCapabilities", capabilities);
        }
        params
    }

    pub fn start(&self, method: &str, params: Value) -> Pending {
        let extensions = self.declared.get("extensions").map(|extensions| ("extensions", extensions.clone()));
        self.rpc.start(method, self.stamp(params, extensions.into_iter().collect()), None, None)
    }

    pub async fn request(&self, method: &str, params: Value) -> Result<Value, Fault> {
        self.start(method, params).answer().await
    }

    /// Everything under `key`, page after page.
    pub async fn list(&self, method: &str, key: &str) -> Result<Vec<Value>, Fault> {
        let (mut all, mut params) = (Vec::new(), json!({}));
        for _ in 0..MOST_PAGES {
            let mut page = match self.request(method, params.clone()).await {
                // An empty cursor is a cursor, but some servers end their list with one.
                Err(Fault::Said(_)) if params == json!({"cursor": ""}) => break,
                page => page?,
            };
            all.extend(page.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default());
            let next = json!({"cursor": text(&page, "nextCursor")});
            if !page.get("nextCursor").is_some_and(Value::is_string) || next == params || all.len() > MOST_LISTED {
                break;
            }
            params = next;
        }
        Ok(all.into_iter().unique().collect())
    }
}

fn identity() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}
