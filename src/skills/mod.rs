//! Skills and context files. They stand in front of the router, and whatever they want done is a call of it.

mod context;
mod inputs;
mod library;
mod prompt;
mod record;
pub mod rows;
mod run;
mod skill;
mod template;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

pub use self::inputs::Values;
pub use self::library::{Library, missing, tools_for};
pub use self::record::record;
pub use self::run::Run;
pub use self::skill::Skill;
use crate::clock::Clock;
use crate::gate::Client;
use crate::outcome::{Reply, Result, Status};
use crate::router::{Incoming, OWN_URI, Own, Routed, Router, Ticket};
use crate::text::{digest, quoted};
use crate::tools::SkillRun;
use crate::tools::spec::APPROVAL_WAIT;
use crate::upstream::{Offer, text};

/// The name of the context files' prompt, and the end of their URI.
const CONTEXT: &str = "context";
/// How long an agent's skill waits for budget or for a person who is working. Clients give up after a minute.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Skills {
    router: Arc<Router>,
    /// By the id of the request that each waits for, and with a digest of the call that started it.
    parked: Mutex<HashMap<String, (String, Run)>>,
}

impl Skills {
    pub fn new(router: Arc<Router>) -> Self {
        Self { router, parked: Mutex::default() }
    }

    pub fn call(&self, mut incoming: Incoming, ticket: Option<Ticket>, clock: &Clock) -> Reply {
        let client = incoming.caller.client.clone();
        let is_named = |id: &str, _: &str, run: &Run| {
            id == text(&incoming.arguments, "id").trim() && run.client.name == client.name
        };
        if let Some((start, mut run)) = (incoming.tool == APPROVAL_WAIT).then(|| self.take(is_named)).flatten() {
            let answer = self.router.call(incoming, ticket, clock);
            let reply = run.go_on(&self.router, clock, Some(answer), &mut |_, _| Ok(()));
            return self.keep(start, run, reply);
        }
        let is_completion = incoming.tool == "completion/complete";
        let prompt = if is_completion { incoming.arguments.get("ref") } else { Some(&incoming.arguments) };
        let name = prompt.map(|prompt| text(prompt, "name").to_owned()).unwrap_or_default();
        let is_ours = || self.offers(Offer::Prompts).iter().any(|prompt| text(prompt, "name") == name);
        match (incoming.tool.as_str(), incoming.arguments.as_object_mut()) {
            ("prompts/get", Some(fields)) if is_ours() => {
                drop(fields.insert("uri".into(), format!("{OWN_URI}{name}").into()))
            }
            ("completion/complete", _) if is_ours() => {
                return Reply::passing_on(Ok(json!({"completion": {"values": []}})));
            }
            _ => {}
        }
        self.router.call_then(incoming, ticket, clock, |routed, mut reply| {
            match &routed.own {
                Own::Skill(given) => self.start(&client, &routed, given, clock),
                Own::Prompt | Own::Resource => self.read(&client, &routed, clock),
                Own::Status => {
                    let library = self.library();
                    reply.set("skills", Vec::from_iter(library.skills().filter(|it| it.runs()).map(Skill::summary)));
                    Ok(reply)
                }
            }
            .unwrap_or_else(Reply::from)
        })
    }

    /// deskgate's own resources or prompts, as a list gives them.
    pub fn offers(&self, offer: Offer) -> Vec<Value> {
        let about = "The notes that this project keeps for agents";
        let context = self.context().map(|_| match offer {
            Offer::Prompts => json!({"name": CONTEXT, "description": about}),
            _ => json!({"name": CONTEXT, "description": about, "uri": format!("{OWN_URI}{CONTEXT}"), "mimeType": "text/markdown"}),
        });
        match offer {
            Offer::Templates => Vec::new(),
            Offer::Resources => context.into_iter().collect(),
            Offer::Prompts => {
                self.library().skills().filter(|skill| !skill.runs()).map(prompt::listing).chain(context).collect()
            }
        }
    }

    fn start(&self, client: &Client, routed: &Routed, given: &SkillRun, clock: &Clock) -> Result<Reply> {
        let start = digest([&*client.name, routed.arguments.to_string().as_str()]);
        // Repeating the call joins its request, and does not begin again.
        let is_open = |id: &str| self.router.store.request(id).is_ok_and(|it| it.is_some_and(|it| it.state.is_open()));
        if client.anonymous && self.parked.lock().iter().any(|(id, (started, _))| *started == start && is_open(id)) {
            return Err(crate::gate::half_done());
        }
        let mut run = match self.take(|_, started, _| started == start && !client.anonymous) {
            Some((_, run)) => run,
            None => {
                let skill = self.library().named(&given.name)?;
                let values = Values::checked(&skill, given.inputs.clone())?;
                Run::new(&self.router, skill, values, (client, routed.task), PATIENCE)?
            }
        };
        let reply = run.go_on(&self.router, clock, None, &mut |_, _| Ok(()));
        Ok(self.keep(start, run, reply))
    }

    fn read(&self, client: &Client, routed: &Routed, clock: &Clock) -> Result<Reply> {
        let uri = text(routed.arguments, "uri");
        let name = uri.strip_prefix(OWN_URI).unwrap_or_default();
        let context = (name == CONTEXT).then(|| self.context()).flatten();
        Ok(Reply::passing_on(Ok(match (&routed.own, context) {
            (Own::Prompt, Some(context)) => prompt::result([context]),
            (Own::Prompt, None) => {
                let skill = self.library().named(name)?;
                let given = routed.arguments.get("arguments").and_then(Value::as_object).cloned().unwrap_or_default();
                let values = Values::checked(&skill, given)?;
                prompt::result(prompt::guidance(&self.router, &skill, &values, (client, routed.task), clock)?)
            }
            (_, Some(context)) => json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": context}]}),
            (_, None) => return Err(Status::NotFound.because(format!("There is nothing at {}.", quoted(uri)))),
        })))
    }

    fn take(&self, wanted: impl Fn(&str, &str, &Run) -> bool) -> Option<(String, Run)> {
        self.parked.lock().extract_if(|id, (start, run)| wanted(id, start, run)).next().map(|(_, found)| found)
    }

    fn keep(&self, start: String, run: Run, reply: Reply) -> Reply {
        if let Some(id) = run.waits_for.clone() {
            let (mut parked, recently) = (self.parked.lock(), crate::store::now() - 3_600_000);
            parked.retain(|id, _| {
                self.router.store.request(id).is_ok_and(|it| it.is_some_and(|it| it.expires > recently))
            });
            parked.insert(id, (start, run));
        }
        reply
    }

    fn library(&self) -> Library {
        Library::read(&self.router.source().home)
    }

    fn context(&self) -> Option<String> {
        context::gather(&self.router.settings(), &self.router.source().home, &std::env::current_dir().ok()?)
    }
}
