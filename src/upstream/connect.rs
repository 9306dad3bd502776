//! Opens a server, in its client's era if it can, and in the other era too once a client of that one needs it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{OnceCell, mpsc};

use super::link::{Era, Link};
use super::rpc::{Fault, Rpc};
use super::wire::{self, Endpoint};
use super::{Upstream, oauth};
use crate::config::Way;

const SECOND_GREETING: Duration = Duration::from_secs(3);

pub struct Connection {
    /// Lists and notifications come on this one.
    pub first: Link,
    second: OnceCell<Option<Link>>,
    /// With streamable HTTP each era has a wire of its own.
    endpoint: Option<Endpoint>,
    notes: mpsc::Sender<Value>,
    declared: Arc<Value>,
}

impl Connection {
    pub async fn open(upstream: &Upstream, wanted: Era, notes: mpsc::Sender<Value>) -> Result<Self, String> {
        let contact = &upstream.contact;
        let always = [("elicitation", json!({"form": {}, "url": {}}))].into_iter();
        let all = always.chain(contact.sampling.then(|| ("sampling", json!({}))));
        let declared =
            Arc::new(all.chain(upstream.shared.extensions.get().map(|it| ("extensions", it.clone()))).collect());
        let (way, rpc) = (contact.expanded()?, |wire| Rpc::new(wire, notes.clone()));
        let (first, endpoint) = match &way {
            Way::Child { .. } => {
                let spawn = || wire::spawn(&way, upstream).map(rpc);
                let greeted = match Link::greet_either(&spawn()?, wanted, &declared).await {
                    // Some old servers do not survive a request that they do not know.
                    Err(Fault::Lost(_)) if wanted == Era::Modern => {
                        Link::greet_either(&spawn()?, Era::Legacy, &declared).await
                    }
                    greeted => greeted,
                };
                (greeted.map_err(|fault| fault.to_string())?, None)
            }
            Way::Web { url, headers, sse, oauth } => {
                let mut endpoint = Endpoint::new(url, headers)?;
                if let Some(client) = oauth {
                    let manager = oauth::stored(&upstream.shared.home, &upstream.name, &endpoint.url, client).await?;
                    endpoint = endpoint.signed_in(manager);
                }
                let greet =
                    async |wire, era| Link::greet(&rpc(wire), era, &declared).await.map_err(|it| it.to_string());
                let streamable = async |era| greet(endpoint.streamable(), era).await;
                let legacy = async || greet(endpoint.sse().await?, Era::Legacy).await;
                if *sse == Some(true) {
                    (legacy().await?, None)
                } else {
                    let mut greeted = streamable(wanted).await;
                    if let Err(fault) = greeted {
                        greeted = streamable(wanted.other()).await.map_err(|_| fault);
                    }
                    match greeted {
                        Ok(link) => (link, Some(endpoint.clone())),
                        Err(fault) if sse.is_none() => (legacy().await.map_err(|_| fault)?, None),
                        Err(fault) => return Err(fault),
                    }
                }
            }
        };
        ask_for_logs(&first);
        // A server that has just refused an era, or is older than the other one, is not asked again.
        let is_settled = first.era != wanted || first.version() < "2025-11-25";
        Ok(Self { first, second: OnceCell::new_with(is_settled.then_some(None)), endpoint, notes, declared })
    }

    /// The link in `era` if the server has one, since nothing then has to be carried from one era to the other.
    pub async fn link(&self, era: Era) -> Link {
        if era == self.first.era {
            return self.first.clone();
        }
        let greet = async || {
            let own = self.endpoint.as_ref().map(|endpoint| Rpc::new(endpoint.streamable(), self.notes.clone()));
            let rpc = own.unwrap_or_else(|| Arc::clone(&self.first.rpc));
            let greeting = async {
                let link = Link::greet(&rpc, era, &self.declared).await?;
                // The transport learns from the list which arguments it has to repeat as headers.
                if era == Era::Modern && self.endpoint.is_some() {
                    let _ = link.list("tools/list", "tools").await;
                }
                Ok::<_, Fault>(link)
            };
            tokio::time::timeout(SECOND_GREETING, greeting).await.ok()?.ok().inspect(ask_for_logs)
        };
        let second = self.second.get_or_init(greet).await.as_ref();
        second.filter(|link| !link.rpc.is_broken()).unwrap_or(&self.first).clone()
    }
}

/// Each client chooses its own level, so all levels are asked for.
fn ask_for_logs(link: &Link) {
    if link.era == Era::Legacy && link.can("/logging") {
        let mut asking = link.start("logging/setLevel", json!({"level": "debug"}));
        tokio::spawn(async move { tokio::time::timeout(SECOND_GREETING, asking.answer()).await });
    }
}
