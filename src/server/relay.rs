//! Runs one request on the router, and meanwhile passes to its client what an upstream server sends along the way.

use std::sync::{Arc, LazyLock};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::http::request::Parts;
use rmcp::RoleServer;
use rmcp::model::{CustomNotification, CustomRequest, InputResponses, ServerNotification, ServerRequest};
use rmcp::service::{RequestContext, ServiceError};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::GRACE;
use super::handler::Handler;
use super::http::Label;
use super::notifications::is_wanted;
use crate::clock::Clock;
use crate::gate::Client;
use crate::outcome::{Reply, Status};
use crate::router::Incoming;
use crate::text::clip;
use crate::upstream::{Caller, Era, Relayed, text};

/// Each call that runs or waits has a thread.
const MOST_CALLS: usize = 256;

/// What a client is called that has the Python SDK and gives no name.
const SDK_DEFAULT: &str = "mcp";
pub const HERMES: &str = "hermes";

type Context = RequestContext<RoleServer>;
/// The answers and the state with which a modern client calls again.
type Again = (Option<InputResponses>, Option<String>);

pub fn era(context: &Context) -> Era {
    if context.protocol_version().is_none_or(|version| version.has_initialize()) { Era::Legacy } else { Era::Modern }
}

/// Whether Hermes has started this server: `install` has said so, or it is the parent, perhaps by way of its watchdog.
fn is_hermes() -> bool {
    static IS: LazyLock<bool> = LazyLock::new(|| {
        std::env::var("DESKGATE_CLIENT").is_ok_and(|name| name == HERMES)
            || crate::process::ancestors().take(3).any(|pid| crate::process::identify(pid).name == HERMES)
    });
    *IS
}

impl Handler {
    /// The router checks the clock before everything that it does. This answers in its place only if it is stuck.
    pub(super) async fn call(&self, tool: &str, arguments: Value, again: Again, context: &Context) -> Reply {
        if self.shared.calls.len() >= MOST_CALLS {
            let refusal = Status::RateLimited.because(format!("{MOST_CALLS} calls are under way already."));
            return refusal.with("retry_after_ms", 1000).into();
        }
        let (router, (relay, mut relayed)) = (Arc::clone(&self.shared.router), mpsc::channel(256));
        let caller = self.caller(context, again, relay);
        self.begin(context);
        let task = context.meta.get("task").filter(|task| !task.is_null());
        let task = task.map(|task| task.as_str().map_or_else(|| task.to_string(), str::to_owned));
        let (level, clock) = (caller.log_level.clone(), Arc::new(Clock::start(router.settings().timeout(tool, None))));
        let incoming = Incoming { caller, task, tool: tool.into(), arguments, ceiling: None };
        let (shared, ticket) = (Arc::clone(&clock), router.line_up(&incoming));
        // Nobody is waiting any more if this is dropped, as it is when an HTTP client goes away.
        scopeguard::defer!(clock.cancel());
        let skills = Arc::clone(&self.shared.skills);
        let mut running = self.shared.calls.spawn_blocking(move || skills.call(incoming, ticket, &shared));
        let (mut told, mut questions) = (false, FuturesUnordered::new());
        loop {
            let was_late = clock.left().is_zero();
            tokio::select! {
                // What was sent before the result arrives before it.
                biased;
                () = context.ct.cancelled(), if !told => {
                    clock.cancel();
                    told = true;
                }
                Some(next) = relayed.recv() => match next {
                    Relayed::Ask(question, reply) => questions.push(ask(context, &clock, question, reply)),
                    Relayed::Log(params) if !is_wanted(level.as_deref(), &params) => {}
                    Relayed::Log(params) => notify(context, "notifications/message", params).await,
                    Relayed::Progress(mut params) => {
                        params.as_object_mut().map(|fields| fields.insert("progressToken".into(), json!(context.meta.get_progress_token())));
                        notify(context, "notifications/progress", params).await;
                    }
                },
                Some(()) = questions.next() => {}
                done = &mut running => return done.unwrap_or_else(|_| Status::Failed.because("deskgate hit a bug in this call.").into()),
                () = tokio::time::sleep(if was_late { GRACE } else { clock.left().min(GRACE) }) => {
                    if was_late && clock.left().is_zero() {
                        return clock.timeout().into();
                    }
                }
            }
        }
    }

    pub(super) fn client(&self, context: &Context) -> Client {
        let label = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Label>());
        let name = context.client_info().map(|client| client.name.clone());
        self.client_named(name.as_deref(), era(context), label)
    }

    pub(super) fn client_named(&self, name: Option<&str>, era: Era, label: Option<&Label>) -> Client {
        let name =
            name.map(|name| if name == SDK_DEFAULT && self.session.is_none() && is_hermes() { HERMES } else { name });
        let name = name.map_or_else(|| "unknown".into(), |name| clip(name, 100));
        let session = self.session.as_ref().filter(|_| era == Era::Legacy);
        let own = session.or(label.map(|label| &label.0));
        // A name cannot pass for another client's name and label.
        let name = if self.session.is_some() { name.replace('#', "%23") } else { name };
        let name = own.map_or(name.clone(), |own| format!("{name}#{own}"));
        if session.is_some() {
            self.name.get_or_init(|| name.clone());
        }
        Client { name, anonymous: self.session.is_some() && own.is_none() }
    }

    fn caller(&self, context: &Context, (answers, state): Again, relay: mpsc::Sender<Relayed>) -> Caller {
        let era = era(context);
        let is_ours =
            |key: &str| ["progressToken", "task"].contains(&key) || key.starts_with("io.modelcontextprotocol/");
        let asked = context.meta.get("io.modelcontextprotocol/logLevel").and_then(Value::as_str).map(str::to_owned);
        Caller {
            client: self.client(context),
            era,
            capabilities: json!(context.client_capabilities()).as_object().cloned().unwrap_or_default(),
            meta: context.meta.iter().filter(|it| !is_ours(it.0)).map(|it| (it.0.clone(), it.1.clone())).collect(),
            wants_progress: context.meta.get_progress_token().is_some(),
            log_level: if era == Era::Modern { asked } else { Some(self.interests.level()) },
            answers: answers.map(|answers| json!(answers)),
            state,
            relay,
        }
    }
}

async fn notify(context: &Context, method: &str, params: Value) {
    // rmcp finds the stream that a notification belongs on by its type.
    let typed = crate::json::typed(&json!({"method": method, "params": params}));
    let notification =
        typed.unwrap_or_else(|_| ServerNotification::CustomNotification(CustomNotification::new(method, Some(params))));
    let _ = context.peer.send_notification(notification).await;
}

/// The person at the client may take their time, so the call's clock stands still.
async fn ask(context: &Context, clock: &Clock, question: Value, mut reply: oneshot::Sender<Result<Value, Value>>) {
    let _paused = clock.pause();
    let request = CustomRequest::new(text(&question, "method"), question.get("params").cloned());
    let answer = tokio::select! {
        answer = context.peer.send_request(ServerRequest::CustomRequest(request)) => answer,
        () = reply.closed() => return,
    };
    let _ = reply.send(answer.map(|result| json!(result)).map_err(|error| match error {
        ServiceError::McpError(error) => json!(error),
        other => json!({"code": -32603, "message": other.to_string()}),
    }));
}
