//! Resources and prompts of all servers as one list, and which server a request for one of them goes to.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::{Value, json};

use super::registry::public_name;
use super::{FIRST_LISTING, Router};
use crate::config::Server;
use crate::outcome::{Block, Reply, Result};
use crate::policy::wildcard;
use crate::text::clip;
use crate::tools::Context;
use crate::upstream::{Offer, Upstream, Watch, text};

const MOST_LINKS: usize = 1000;

/// A resource, template or prompt as clients see it, and whose it is.
pub struct Offered {
    pub upstream: Arc<Upstream>,
    pub item: Value,
    own_name: String,
}

impl Router {
    /// `fresh`: the servers are asked, and not only remembered.
    pub async fn offered(&self, offer: Offer, fresh: bool) -> Vec<Offered> {
        self.upstreams.settle(FIRST_LISTING, |_| true).await;
        let servers = self.offering(offer);
        let list =
            async |upstream: &Arc<Upstream>| if fresh { upstream.list(offer).await } else { upstream.listed(offer) };
        let lists = join_all(servers.iter().map(|(_, upstream)| list(upstream)));
        let mut all: Vec<Offered> = Vec::new();
        for ((server, upstream), list) in servers.iter().zip(lists.await) {
            for mut item in list.iter().cloned() {
                let own_name = text(&item, "name").to_owned();
                if let Some(fields) = item.as_object_mut().filter(|_| offer == Offer::Prompts) {
                    let is_taken = |name: &str| all.iter().any(|other| text(&other.item, "name") == name);
                    fields.insert("name".into(), public_name(server, &own_name, is_taken).into());
                }
                all.push(Offered { upstream: Arc::clone(upstream), item, own_name });
            }
        }
        all
    }

    /// Asks the resource's server to say when it changes, for as long as the result is held.
    pub async fn watch(&self, uri: &str) -> Option<Watch> {
        Some(self.owner(uri).await?.watch(uri))
    }

    /// A URI stays as its server gave it, so that links in results work. It is never tried on a server at random.
    async fn owner(&self, uri: &str) -> Option<Arc<Upstream>> {
        let mut known = Vec::new();
        for fresh in [false, true] {
            let (listed, templates) =
                tokio::join!(self.offered(Offer::Resources, fresh), self.offered(Offer::Templates, fresh));
            let wild = |part: &str| part.split_once('}').map_or(part.into(), |(_, rest)| format!("*{rest}"));
            let pattern = |template: &str| template.split('{').map(wild).collect::<String>();
            let exact = listed.iter().find(|offered| text(&offered.item, "uri") == uri);
            let fitting =
                || templates.iter().find(|offered| wildcard(&pattern(text(&offered.item, "uriTemplate")), uri));
            if let Some(found) = exact.or_else(fitting) {
                return Some(Arc::clone(&found.upstream));
            }
            known = listed.into_iter().chain(templates).collect();
        }
        let servers = self.offering(Offer::Resources);
        let linked = self.links.lock().iter().rfind(|(link, _)| link == uri).map(|(_, server)| server.clone());
        let scheme = format!("{}:", uri.split(':').next().unwrap_or_default());
        let has_scheme = |name: &str| {
            let mut own = known.iter().filter(|offered| offered.upstream.name == name);
            own.any(|offered| ["uri", "uriTemplate"].iter().any(|key| text(&offered.item, key).starts_with(&scheme)))
        };
        let only = |fits: &dyn Fn(&Upstream) -> bool| {
            servers.iter().map(|(_, upstream)| upstream).filter(|upstream| fits(upstream)).exactly_one().ok().cloned()
        };
        let shows = |tool: &Value| tool.pointer("/_meta/ui/resourceUri").is_some_and(|page| page == uri);
        only(&|upstream| Some(&upstream.name) == linked.as_ref())
            .or_else(|| only(&|upstream| upstream.tools().is_some_and(|tools| tools.iter().any(shows))))
            .or_else(|| only(&|upstream| has_scheme(&upstream.name)))
            .or_else(|| only(&|upstream| upstream.can("/resources")))
    }

    fn offering(&self, offer: Offer) -> Vec<(Server, Arc<Upstream>)> {
        let settings = self.settings();
        let is_on = |server: &&Server| {
            (if offer == Offer::Prompts { server.tools.prompts } else { server.tools.resources }) != Some(false)
        };
        let servers = settings.servers.iter().filter(is_on);
        servers.filter_map(|server| Some((server.clone(), self.upstreams.get(&server.name)?))).collect()
    }

    /// Notes whose the resources are that a result links to, since they need not be in any list.
    pub(super) fn note_links(&self, server: &str, reply: &Reply) {
        let blocks = reply.passed.iter().flatten().filter_map(|result| result.get("content")?.as_array()).flatten();
        for link in blocks.filter(|block| text(block, "type") == "resource_link") {
            let mut links = self.links.lock();
            links.push_back((text(link, "uri").into(), server.into()));
            if links.len() > MOST_LINKS {
                links.pop_front();
            }
        }
    }

    /// The server that has a resource or a prompt, and its own name for it. `server` is one that the call names.
    pub(super) async fn offer_of(
        &self,
        server: Option<&str>,
        is_resource: bool,
        name: &str,
    ) -> Option<(Arc<Upstream>, String)> {
        if let Some(server) = server {
            let named = self.offering(Offer::Resources).into_iter().find(|(known, _)| known.name == server);
            return Some((named?.1, name.into()));
        } else if is_resource {
            return Some((self.owner(name).await?, name.into()));
        }
        for fresh in [false, true] {
            let mut prompts = self.offered(Offer::Prompts, fresh).await.into_iter();
            if let Some(found) = prompts.find(|prompt| text(&prompt.item, "name") == name) {
                return Some((found.upstream, found.own_name));
            }
        }
        None
    }

    /// `resource_read` without a URI.
    pub(super) fn list_resources(&self, cx: &Context, server: Option<&str>) -> Result<Reply> {
        let listing =
            async { tokio::join!(self.offered(Offer::Resources, true), self.offered(Offer::Templates, true)) };
        let (listed, templates) = cx.wait(listing)?;
        let line = |Offered { upstream, item, .. }: &Offered| {
            let (uri, name, about) =
                (item.get("uri").or(item.get("uriTemplate")), item.get("name"), item.get("description"));
            format!("{}\n", json!({"server": upstream.name, "uri": uri, "name": name, "description": about}))
        };
        let wanted = listed.iter().chain(&templates).filter(|it| server.is_none_or(|name| name == it.upstream.name));
        let (lines, mut reply) = (Vec::from_iter(wanted.map(line)), Reply::ok());
        reply.set("resources", lines.len());
        reply.blocks.push(Block::Text(clip(&lines.concat(), 60_000)));
        Ok(reply)
    }
}
