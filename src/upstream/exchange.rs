//! Carries one request of a client to a server and back, with the questions that the server asks on the way.
//!
//! A legacy server asks by a request of its own, and a modern one by answering `input_required` and being called again.
//! Each is turned into the other where the client is of the other era.

use std::sync::{Arc, Weak};
use std::time::Duration;

use encoding_rs::Encoding;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::link::{Era, Link};
use super::rpc::{Event, Fault, Pending};
use super::{Upstream, set_meta, text};
use crate::gate::{Client, Permit};
use crate::outcome::{Object, Result, Status};
use crate::secrets::without_known;
use crate::text::{quoted, random};

const MOST_ROUNDS: usize = 10;
const MOST_SUSPENDED: usize = 100;
/// How long a question may go unanswered.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// The key under which a legacy server's question is put to a modern client.
const QUESTION: &str = "question";

/// The client of one request, as far as a server needs to know it.
#[derive(Clone)]
pub struct Caller {
    pub client: Client,
    pub era: Era,
    pub capabilities: Object,
    /// The request's `_meta`, without what is the protocol's own.
    pub meta: Object,
    pub wants_progress: bool,
    pub log_level: Option<String>,
    /// When a modern client calls again: `inputResponses` and `requestState`.
    pub answers: Option<Value>,
    pub state: Option<String>,
    pub relay: mpsc::Sender<Relayed>,
}

impl Caller {
    /// One that cannot be asked or told anything.
    pub fn named(name: &str) -> Self {
        Self::silent(Client { name: name.into(), anonymous: false })
    }

    /// `mode` is `form` or `url`. A client that names neither has forms.
    pub fn can_elicit(&self, mode: &str) -> bool {
        let modes = self.capabilities.get("elicitation");
        modes.is_some_and(|modes| modes.get(mode).is_some() || (mode == "form" && modes.get("url").is_none()))
    }

    pub fn silent(client: Client) -> Self {
        let (capabilities, meta, wants_progress, log_level, answers, state) = Default::default();
        let (era, relay) = (Era::Legacy, mpsc::channel(1).0);
        Self { client, era, capabilities, meta, wants_progress, log_level, answers, state, relay }
    }
}

/// What goes to the client while its request runs.
pub enum Relayed {
    Progress(Value),
    Log(Value),
    /// A question with `method` and `params`, and where its result or JSON-RPC error goes.
    Ask(Value, oneshot::Sender<Result<Value, Value>>),
}

#[derive(Clone)]
pub struct Exchange {
    pub upstream: Arc<Upstream>,
    pub method: &'static str,
    pub params: Value,
    pub encoding: Option<&'static Encoding>,
    pub caller: Caller,
}

/// A legacy server's call that waits for a modern client to come back with an answer.
pub(super) struct Suspended {
    pending: Pending,
    ask: Value,
    client: String,
    params: Value,
}

/// The server's result, or its JSON-RPC error. The request is sent once: if the answer is lost, it is not tried again.
pub async fn carry_out(permit: Permit<Exchange>) -> Result<Result<Value, Value>> {
    let exchange = permit.into_action();
    let link = exchange.upstream.connected().await?.link(exchange.caller.era).await;
    match exchange.run(&link).await {
        // An error often repeats the credentials that caused it.
        Ok(result) if result.get("isError") == Some(&Value::Bool(true)) => Ok(Ok(without_known(result))),
        Ok(result) => Ok(Ok(result)),
        Err(Fault::Said(error)) => Ok(Err(without_known(error))),
        Err(Fault::Lost(why)) => Err(Status::Failed.because(format!(
            "The call to the server {} did not finish: {}. It may have been carried out, and was not repeated.",
            quoted(&exchange.upstream.name),
            crate::secrets::scrub(&why).trim_end_matches('.')
        ))),
    }
}

impl Exchange {
    async fn run(&self, link: &Link) -> Result<Value, Fault> {
        let (mut answers, mut state) = (self.caller.answers.clone(), self.caller.state.clone());
        if let Some(pending) = self.resume() {
            return self.attend(pending).await;
        } else if link.era == Era::Legacy && state.is_some() {
            let message = "This requestState is unknown, used or expired.";
            return Err(Fault::Said(json!({"code": -32602, "message": message})));
        }
        for _ in 0..MOST_ROUNDS {
            let result = self.attend(self.start(link, answers.take(), state.take())).await?;
            if text(&result, "resultType") != "input_required" || link.era == Era::Legacy {
                return Ok(result);
            }
            let questions = result.get("inputRequests").and_then(Value::as_object).cloned().unwrap_or_default();
            if let Some(why) = questions.values().find_map(|question| self.objection(question)) {
                return Err(Fault::Lost(format!("it needs an answer that it cannot get, since {why}")));
            } else if self.caller.era == Era::Modern {
                return Ok(result);
            }
            let mut given = Object::new();
            for (key, question) in questions {
                let refused = |error| format!("the client did not answer its question: {}", text(&error, "message"));
                given.insert(key, self.ask(question).await.map_err(refused).map_err(Fault::Lost)?);
            }
            (answers, state) =
                (Some(given.into()), result.get("requestState").and_then(Value::as_str).map(str::to_owned));
        }
        Err(Fault::Lost(format!("it still wanted input after {MOST_ROUNDS} rounds")))
    }

    fn start(&self, link: &Link, answers: Option<Value>, state: Option<String>) -> Pending {
        let (caller, mut params) = (&self.caller, self.params.clone());
        caller.meta.iter().for_each(|(key, value)| set_meta(&mut params, key, value.clone()));
        if link.era == Era::Modern {
            if let Some(level) = &caller.log_level {
                set_meta(&mut params, "io.modelcontextprotocol/logLevel", level.as_str().into());
            }
            let again = [("inputResponses", answers), ("requestState", state.map(Value::from))];
            let again = again.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
            params.as_object_mut().into_iter().zip([again]).for_each(|(fields, again)| fields.extend(again));
        }
        let passes = |name: &str| {
            ["elicitation", "roots"].contains(&name) || (name == "sampling" && self.upstream.contact.sampling)
        };
        let capabilities = caller.capabilities.clone().into_iter().filter(|(name, _)| passes(name));
        let extensions =
            super::extensions(caller.capabilities.get("extensions")).map(|it| ("extensions".to_owned(), it));
        let capabilities = capabilities.chain(extensions).collect();
        let by = Some((&*caller.client.name, caller.wants_progress));
        link.rpc.start(self.method, link.stamp(params, capabilities), by, self.encoding)
    }

    /// Follows a request to its answer, or to a question that a modern client has to be called again for.
    async fn attend(&self, mut pending: Pending) -> Result<Value, Fault> {
        let mut answering = tokio::task::JoinSet::new();
        loop {
            match pending.next().await {
                Event::Done(answer) => return answer,
                Event::Note(mut note) => {
                    let is_progress = text(&note, "method") == "notifications/progress";
                    let relayed = if is_progress { Relayed::Progress } else { Relayed::Log };
                    let params = note.get_mut("params").map(Value::take).unwrap_or_default();
                    // A client that does not keep up misses notes.
                    let _ = self.caller.relay.try_send(relayed(params));
                }
                Event::Ask(ask) => match self.objection(&ask) {
                    Some(why) => pending.rpc.decline(&ask, why),
                    None if self.caller.era == Era::Modern => return self.suspend(pending, ask),
                    None => {
                        let (rpc, answer) = (Arc::clone(&pending.rpc), self.ask(ask.clone()));
                        answering.spawn(async move { rpc.respond(&ask, answer.await) });
                    }
                },
            }
        }
    }

    fn objection(&self, question: &Value) -> Option<&'static str> {
        let has = |name: &str| self.caller.capabilities.contains_key(name);
        match text(question, "method") {
            "sampling/createMessage" if !self.upstream.contact.sampling => {
                Some("sampling is off for this server in the config")
            }
            "sampling/createMessage" => (!has("sampling")).then_some("the client has no sampling"),
            "elicitation/create" => {
                let mode = question.pointer("/params/mode").and_then(Value::as_str).unwrap_or("form");
                let why = if has("elicitation") {
                    "the client has no elicitation of that mode"
                } else {
                    "the client has no elicitation"
                };
                (!self.caller.can_elicit(mode)).then_some(why)
            }
            "roots/list" => (!has("roots")).then_some("the client has no roots"),
            _ => Some("that request is not passed on"),
        }
    }

    fn ask(&self, question: Value) -> impl Future<Output = Result<Value, Value>> + use<> {
        let (relay, (reply, replied)) = (self.caller.relay.clone(), oneshot::channel());
        async move {
            let _ = relay.send(Relayed::Ask(question, reply)).await;
            let answer = tokio::time::timeout(PATIENCE, replied).await.ok().and_then(Result::ok);
            answer.unwrap_or_else(|| Err(json!({"code": -32603, "message": "The client gave no answer."})))
        }
    }

    fn suspend(&self, pending: Pending, ask: Value) -> Result<Value, Fault> {
        let state = random::<16>().map_err(|error| Fault::Lost(error.to_string()))?;
        let question = json!({"method": ask.get("method"), "params": ask.get("params").unwrap_or(&json!({}))});
        let mut suspended = self.upstream.suspended.lock();
        if suspended.len() >= MOST_SUSPENDED {
            return Err(Fault::Lost(format!("{MOST_SUSPENDED} of its questions are unanswered already")));
        }
        let (client, params) = (self.caller.client.name.clone(), self.params.clone());
        suspended.insert(state.clone(), Suspended { pending, ask, client, params });
        let (upstream, key): (Weak<Upstream>, _) = (Arc::downgrade(&self.upstream), state.clone());
        tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            upstream.upgrade().map(|upstream| upstream.suspended.lock().remove(&key))
        });
        Ok(json!({"resultType": "input_required", "inputRequests": {QUESTION: question}, "requestState": state}))
    }

    fn resume(&self) -> Option<Pending> {
        let (mut suspended, state) = (self.upstream.suspended.lock(), self.caller.state.as_ref()?);
        suspended.get(state).filter(|call| call.client == self.caller.client.name && call.params == self.params)?;
        let Suspended { pending, ask, .. } = suspended.remove(state)?;
        match self.caller.answers.as_ref().and_then(|answers| answers.get(QUESTION)) {
            Some(answer) => pending.rpc.respond(&ask, Ok(answer.clone())),
            None => pending.rpc.decline(&ask, "the client came back without an answer"),
        }
        Some(pending)
    }
}
