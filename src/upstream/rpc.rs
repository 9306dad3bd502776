//! JSON-RPC on one wire: gives each message to the request that it belongs to, in the order in which it came.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use encoding_rs::Encoding;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use super::wire::{Heard, Outgoing, Pace, Wire};

/// Notifications beyond this many that a slow client has not taken are dropped.
const BACKLOG: usize = 256;
const METHOD_NOT_FOUND: i64 = -32601;

#[derive(Clone, Debug, derive_more::Display)]
pub enum Fault {
    /// The server's own JSON-RPC error.
    #[display("it answered {}", crate::text::quoted(super::text(_0, "message")))]
    Said(Value),
    /// No answer will come, and the request may or may not have been carried out.
    Lost(String),
}

/// What happens in the course of a request.
pub enum Event {
    /// A notification, as a whole message.
    Note(Value),
    /// A request of the server's own, as a whole message.
    Ask(Value),
    Done(Result<Value, Fault>),
}

pub struct Rpc {
    out: mpsc::Sender<Outgoing>,
    /// The last id, and the requests that have no answer yet.
    open: Mutex<(u64, BTreeMap<u64, Open>)>,
    broken: watch::Sender<Option<String>>,
    /// Dropping it lets go of the wire.
    _alive: tokio_util::sync::DropGuard,
}

struct Open {
    /// `None` for deskgate's own.
    client: Option<String>,
    events: mpsc::Sender<Event>,
}

/// A request in flight. Dropping it before its answer cancels it.
pub struct Pending {
    pub rpc: Arc<Rpc>,
    id: u64,
    events: mpsc::Receiver<Event>,
    cancels: bool,
}

impl Rpc {
    /// `notes` gets the notifications that belong to no request.
    pub fn new(wire: Wire, notes: mpsc::Sender<Value>) -> Arc<Self> {
        let (Wire { out, mut heard }, alive) = (wire, tokio_util::sync::CancellationToken::new());
        let (broken, _alive) = (watch::Sender::new(None), alive.clone().drop_guard());
        let rpc = Arc::new(Self { out, open: Mutex::default(), broken, _alive });
        let weak: Weak<Self> = Arc::downgrade(&rpc);
        tokio::spawn(alive.run_until_cancelled_owned(async move {
            let pace = Pace::new();
            while let Some((heard, rpc)) = heard.recv().await.zip(weak.upgrade()) {
                match heard {
                    Heard::Message(message) if rpc.is_answer(&message) => rpc.dispatch(message, &notes),
                    Heard::Message(message) => {
                        rpc.dispatch(message, &notes);
                        pace.step().await;
                    }
                    Heard::TurnedAway(id, why) => rpc.lose(Some(&id), why, false),
                    Heard::Undelivered(id, why) => rpc.lose(Some(&id), why, !id.is_null()),
                    Heard::Closed(why) => rpc.lose(None, why, true),
                }
            }
        }));
        rpc
    }

    /// With `progress`, the request's id is also its progress token.
    pub fn start(
        self: &Arc<Self>,
        method: &str,
        mut params: Value,
        from: Option<(&str, bool)>,
        encoding: Option<&'static Encoding>,
    ) -> Pending {
        let (events, receiver) = mpsc::channel(BACKLOG);
        let (last, open) = &mut *self.open.lock();
        *last += 1;
        if from.is_some_and(|(_, progress)| progress) {
            super::set_meta(&mut params, "progressToken", (*last).into());
        }
        let message = json!({"jsonrpc": "2.0", "id": last, "method": method, "params": params});
        let broken = self.broken.borrow().clone();
        let send = || self.out.try_send((message, encoding)).err().map(|_| "it takes no more messages".into());
        match broken.or_else(send) {
            Some(why) => drop(events.try_send(Event::Done(Err(Fault::Lost(why))))),
            None => drop(open.insert(*last, Open { client: from.map(|(client, _)| client.to_owned()), events })),
        }
        let cancels = !["initialize", "server/discover"].contains(&method);
        Pending { rpc: Arc::clone(self), id: *last, events: receiver, cancels }
    }

    pub fn notify(&self, method: &str, params: Value) {
        // A server that has stopped reading fails its next request.
        let _ = self.out.try_send((json!({"jsonrpc": "2.0", "method": method, "params": params}), None));
    }

    /// Answers a request of the server's. The error is a JSON-RPC error object.
    pub fn respond(&self, ask: &Value, answer: Result<Value, Value>) {
        let (key, value) = answer.map_or_else(|error| ("error", error), |result| ("result", result));
        let _ = self.out.try_send((json!({"jsonrpc": "2.0", "id": ask.get("id"), key: value}), None));
    }

    pub fn decline(&self, ask: &Value, why: &str) {
        self.respond(ask, Err(json!({"code": METHOD_NOT_FOUND, "message": format!("deskgate declines: {why}.")})));
    }

    pub fn is_broken(&self) -> bool {
        self.broken.borrow().is_some()
    }

    /// Waits until the wire has failed, and says how.
    pub async fn broken(&self) -> String {
        let mut broken = self.broken.subscribe();
        let why = broken.wait_for(Option::is_some).await;
        why.ok().and_then(|why| why.clone()).unwrap_or_default()
    }

    fn is_answer(&self, message: &Value) -> bool {
        let id = message.get("id").and_then(number).filter(|_| message.get("method").is_none());
        id.is_some_and(|id| self.open.lock().1.contains_key(&id))
    }

    fn dispatch(&self, mut message: Value, notes: &mpsc::Sender<Value>) {
        let open = &mut self.open.lock().1;
        let Some(method) = message.get("method").and_then(Value::as_str) else {
            let Some(request) = message.get("id").and_then(number).and_then(|id| open.remove(&id)) else { return };
            let error = message.get_mut("error").map(Value::take).filter(|error| !error.is_null());
            // The HTTP transport's own word that a stream has ended before its answer.
            let data = error.as_ref().and_then(|error| error.get("data"));
            if data.is_some_and(|data| data.to_string().contains("transportClosed")) {
                return drop(request.events.try_send(Event::Done(Err(Fault::Lost("its answer broke off".into())))));
            }
            let result = message.get_mut("result").map(Value::take).unwrap_or_default();
            let answer = error.map_or(Ok(result), |error| Err(Fault::Said(error)));
            return drop(request.events.try_send(Event::Done(answer)));
        };
        // The older revisions do not say which call a question or a log line is part of. It goes to a client only if
        // no other has a call open.
        let mut calls = open.values().filter(|request| request.client.is_some());
        let latest = calls.next_back().filter(|latest| calls.all(|other| other.client == latest.client));
        let owner = match method {
            "notifications/progress" => {
                message.pointer("/params/progressToken").and_then(number).and_then(|id| open.get(&id))
            }
            "notifications/message" => latest,
            _ => latest.filter(|_| message.get("id").is_some()),
        };
        // One place is always left for the answer.
        match (owner.filter(|owner| owner.events.capacity() > 1), message.get("id").is_some()) {
            (_, true) if method == "ping" => self.respond(&message, Ok(json!({}))),
            (Some(owner), true) => drop(owner.events.try_send(Event::Ask(message))),
            (None, true) => self.decline(&message, "it cannot tell which client this is for"),
            (Some(owner), false) => drop(owner.events.try_send(Event::Note(message))),
            (None, false) => drop(notes.try_send(message)),
        }
    }

    /// Fails the request with this id, or all of them.
    fn lose(&self, id: Option<&Value>, why: String, breaks: bool) {
        let open = &mut self.open.lock().1;
        for (_, request) in open.extract_if(.., |own, _| id.is_none_or(|id| id == own)) {
            let _ = request.events.try_send(Event::Done(Err(Fault::Lost(why.clone()))));
        }
        if breaks {
            self.broken.send_if_modified(|broken| broken.is_none() && broken.replace(why).is_none());
        }
    }
}

fn number(id: &Value) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

impl Pending {
    pub async fn next(&mut self) -> Event {
        self.events.recv().await.unwrap_or_else(|| Event::Done(Err(Fault::Lost("the connection was closed".into()))))
    }

    /// The answer to a request of deskgate's own, in whose course nothing else happens.
    pub async fn answer(&mut self) -> Result<Value, Fault> {
        loop {
            if let Event::Done(answer) = self.next().await {
                return answer;
            }
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if self.rpc.open.lock().1.remove(&self.id).is_some() && self.cancels {
            self.rpc.notify("notifications/cancelled", json!({"requestId": self.id}));
        }
    }
}
