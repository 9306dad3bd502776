//! Resources and prompts of all servers as one list, and which server a request for one of them goes to.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::call::Call;
use super::forward::Forward;
use super::registry::public_name;
use super::{FIRST_LISTING, OWN_URI, Router};
use crate::config::Server;
use crate::outcome::{Block, Reply, Result, Status};
use crate::policy::{Facts, Finding, wildcard};
use crate::text::quoted;
use crate::tools::{PlannedJob, Step, Subject};
use crate::upstream::{Exchange, Offer, Upstream, Watch, text};

/// Requests that are no tool calls, and take the same path under these names.
pub const METHODS: [&str; 3] = ["resources/read", "prompts/get", "completion/complete"];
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
        let lists = join_all(
            servers
                .iter()
                .map(async |(_, upstream)| if fresh { upstream.list(offer).await } else { upstream.listed(offer) }),
        );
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
            let pattern = |template: &str| {
                template
                    .split('{')
                    .map(|part| part.split_once('}').map_or(part.into(), |(_, rest)| format!("*{rest}")))
                    .collect::<String>()
            };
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
        let only = |fits: &dyn Fn(&Upstream) -> bool| match servers
            .iter()
            .filter(|(_, upstream)| fits(upstream))
            .collect::<Vec<_>>()
            .as_slice()
        {
            [(_, one)] => Some(Arc::clone(one)),
            _ => None,
        };
        only(&|upstream| Some(&upstream.name) == linked.as_ref())
            .or_else(|| only(&|upstream| has_scheme(&upstream.name)))
            .or_else(|| only(&|upstream| upstream.can("/resources")))
    }

    fn offering(&self, offer: Offer) -> Vec<(Server, Arc<Upstream>)> {
        let settings = self.settings();
        let is_on = |server: &&Server| {
            (if offer == Offer::Prompts { server.tools.prompts } else { server.tools.resources }) != Some(false)
        };
        settings
            .servers
            .iter()
            .filter(is_on)
            .filter_map(|server| Some((server.clone(), self.upstreams.get(&server.name)?)))
            .collect()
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
}

impl Call<'_> {
    /// Starting a skill, or reading what deskgate offers itself. Here it is only judged and recorded.
    pub(super) fn own_offer(&self) -> Option<PlannedJob> {
        let (uri, name) = (text(&self.arguments, "uri"), text(&self.arguments, "name"));
        let (verb, label, same_as) = match self.tool.as_str() {
            "skill_run" => ("run the skill", name, None),
            "resources/read" | "resource_read" if uri.starts_with(OWN_URI) => ("read", uri, Some("resource_read")),
            "prompts/get" if uri.starts_with(OWN_URI) => ("read", uri, None),
            _ => return None,
        };
        let subject = Subject {
            verb: verb.into(),
            object: quoted(label),
            label: label.into(),
            binding: vec![self.arguments.to_string()],
            secret: self.tool == "skill_run",
            ..Subject::default()
        };
        let facts = Facts { same_as, label: label.into(), findings: vec![Finding::look()], ..Facts::default() };
        Some(PlannedJob::new(&self.tool, move |_, _| {
            Ok(Step::doing(facts.clone(), subject.clone(), |_| Ok(Reply::ok())))
        }))
    }

    /// One of [`METHODS`], or `resource_read` with a URI.
    pub(super) fn forward_request(&self) -> Result<Forward> {
        let (router, mut params) = (self.router, self.arguments.clone());
        let method = METHODS.into_iter().find(|method| *method == self.tool).unwrap_or("resources/read");
        let chosen = params.as_object_mut().and_then(|fields| fields.shift_remove("server"));
        let named = if method == "completion/complete" { params.get_mut("ref") } else { Some(&mut params) };
        let named = named
            .and_then(Value::as_object_mut)
            .ok_or_else(|| Status::InvalidArguments.because("It names nothing."))?;
        let is_resource = named.contains_key("uri");
        let name =
            named.get(if is_resource { "uri" } else { "name" }).and_then(Value::as_str).unwrap_or_default().to_owned();
        let finding = async {
            if let Some(chosen) = &chosen {
                return router
                    .offering(Offer::Resources)
                    .into_iter()
                    .find(|(server, _)| server.name == *chosen)
                    .map(|(_, upstream)| upstream);
            } else if is_resource {
                return router.owner(&name).await;
            }
            for fresh in [false, true] {
                if let Some(found) = router
                    .offered(Offer::Prompts, fresh)
                    .await
                    .into_iter()
                    .find(|prompt| text(&prompt.item, "name") == name)
                {
                    named.insert("name".into(), found.own_name.into());
                    return Some(found.upstream);
                }
            }
            None
        };
        let unknown = || {
            Status::NotFound.because(format!(
                "No server has the {} {}.",
                if is_resource { "resource" } else { "prompt" },
                quoted(&name)
            ))
        };
        let upstream = self.with_context(|cx| cx.wait(finding))?.ok_or_else(unknown)?;
        let same_as = (method == "resources/read").then_some("resource_read");
        let subject = Subject {
            verb: "read".into(),
            object: format!("{} of the server {}", quoted(&name), quoted(&upstream.name)),
            binding: vec![upstream.identity.clone(), params.to_string()],
            label: name,
            continues: self.approved_text.is_some(),
            fleeting: true,
            ..Subject::default()
        };
        Ok(Forward {
            exchange: Exchange { upstream, method, params, encoding: None, caller: self.caller.clone() },
            facts: Facts { tool: self.tool.clone(), same_as, findings: vec![Finding::look()], ..Facts::default() },
            subject,
            reply: None,
        })
    }

    /// `resource_read` without a URI.
    pub(super) fn list_resources(&self) -> Result<PlannedJob> {
        let listing = async {
            tokio::join!(self.router.offered(Offer::Resources, true), self.router.offered(Offer::Templates, true))
        };
        let (listed, templates) = self.with_context(|cx| cx.wait(listing))?;
        let chosen = self.argument("server");
        let line = |Offered { upstream, item, .. }: &Offered| {
            let uri = item.get("uri").or(item.get("uriTemplate"));
            format!(
                "{}\n",
                json!({"server": upstream.name, "uri": uri, "name": item.get("name"), "description": item.get("description")})
            )
        };
        let lines: Vec<String> = listed
            .iter()
            .chain(&templates)
            .filter(|it| chosen.is_null() || *chosen == it.upstream.name)
            .map(line)
            .collect();
        let mut reply = Reply::ok();
        reply.set("resources", lines.len());
        reply.blocks.push(Block::Text(crate::text::clip(&lines.concat(), 60_000)));
        Ok(PlannedJob::new(&self.tool, move |_, _| {
            let (facts, reply) = (Facts { findings: vec![Finding::look()], ..Facts::default() }, reply.clone());
            Ok(Step::doing(facts, Subject { verb: "list resources".into(), ..Subject::default() }, |_| Ok(reply)))
        }))
    }
}
