//! MCP over stdio. This is the only module that knows the wire format.

mod logs;
mod news;

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use base64::Engine;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::logs::start_logs;
use crate::outcome::{Block, Reply, Status};
use crate::router::{Clock, Incoming, Router};
use crate::text::clip;
use crate::tools::Realm;

/// How long a call that is out of time, or shutting down, gets to say how far it got.
const GRACE: Duration = Duration::from_millis(1500);
/// How often an idle server looks whether a person has accepted a config.
const REFRESH: Duration = Duration::from_millis(500);

struct Server {
    router: Arc<Router>,
    calls: TaskTracker,
    watching: Arc<AtomicBool>,
}

/// Serves one client until it hangs up or a signal comes.
pub async fn serve(router: Router) -> std::io::Result<()> {
    let (router, calls, hung_up) = (Arc::new(router), TaskTracker::new(), CancellationToken::new());
    let [term, int, hup] = [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal);
    let (mut term, mut int, mut hup) = (term?, int?, hup?);
    let warming = Arc::clone(&router);
    calls.spawn_blocking(move || warming.warm_up());
    let refreshing = Arc::downgrade(&router);
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let _inside = runtime.enter();
        // A failure shows in the next call.
        while refreshing.upgrade().map(|router| router.refresh()).is_some() {
            std::thread::sleep(REFRESH);
        }
    });

    let server = Server { router: Arc::clone(&router), calls: calls.clone(), watching: Arc::default() };
    let transport = (Watched { input: tokio::io::stdin(), ended: hung_up.clone() }, tokio::io::stdout());
    let mut serving = tokio::spawn(async move { server.serve(transport).await.ok()?.waiting().await.ok() });
    tokio::select! {
        _ = &mut serving => {}
        () = hung_up.cancelled() => {}
        _ = term.recv() => {}
        _ = int.recv() => {}
        _ = hup.recv() => {}
    }

    router.begin_closing();
    calls.close();
    let _ = tokio::time::timeout(GRACE * 2, calls.wait()).await;
    if hung_up.is_cancelled() && !serving.is_finished() {
        // A client may close its end and still read the answers.
        let _ = tokio::time::timeout(GRACE / 3, serving).await;
    }
    tokio::task::spawn_blocking(move || router.close()).await.map_err(std::io::Error::other)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("../../assets/instructions.txt"))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        tokio::spawn(news::tell_session(context.peer, self.router.news()));
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        news::tell_listener(&context, self.router.news()).await;
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = self.router.listed_tools().into_iter().map(|tool| {
            let schema = if let Value::Object(schema) = tool.schema() { schema } else { Default::default() };
            let (changes, looks) = (Some(tool.changes), Some(!tool.changes));
            let reaches_out = tool.realm == Realm::Web || (tool.changes && tool.realm != Realm::Files);
            let mut listed = Tool::new(tool.name.as_str(), tool.description.as_str(), Arc::new(schema));
            listed.annotations = Some(ToolAnnotations::from_raw(None, looks, changes, looks, Some(reaches_out)));
            listed
        });
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let task = context.meta.get("task").or_else(|| request.meta.as_ref()?.get("task"));
        let incoming = Incoming {
            client: context.client_info().map_or_else(|| "unknown".into(), |client| clip(&client.name, 100)),
            task: task
                .filter(|task| !task.is_null())
                .map(|task| task.as_str().map_or_else(|| task.to_string(), str::to_owned)),
            tool: request.name.into_owned(),
            arguments: Value::Object(request.arguments.unwrap_or_default()),
        };
        let reply = self.call(incoming, &context.ct).await;
        self.watch_held_button();
        Ok(result(reply).into())
    }
}

impl Server {
    /// The router checks the clock before everything that it does. This only answers in its place if it is stuck.
    async fn call(&self, incoming: Incoming, cancelled: &CancellationToken) -> Reply {
        let (router, clock) =
            (Arc::clone(&self.router), Arc::new(Clock::start(self.router.settings().timeout(&incoming.tool))));
        let (shared, ticket) = (Arc::clone(&clock), router.line_up(&incoming));
        let mut running = self.calls.spawn_blocking(move || router.call(incoming, ticket, &shared));
        let mut told = false;
        loop {
            let was_late = clock.left().is_zero();
            tokio::select! {
                done = &mut running => return done.unwrap_or_else(|_| Status::Failed.because("deskgate hit a bug in this call.").into()),
                () = cancelled.cancelled(), if !told => {
                    clock.cancel();
                    told = true;
                }
                () = tokio::time::sleep(if was_late { GRACE } else { clock.left().min(GRACE) }) => {
                    if was_late && clock.left().is_zero() {
                        return clock.timeout().into();
                    }
                }
            }
        }
    }

    fn watch_held_button(&self) {
        if self.router.is_holding() && !self.watching.swap(true, Ordering::Relaxed) {
            let (router, watching) = (Arc::clone(&self.router), Arc::clone(&self.watching));
            std::thread::spawn(move || {
                while router.watch_held() {
                    std::thread::sleep(Duration::from_millis(50));
                }
                watching.store(false, Ordering::Relaxed);
            });
        }
    }
}

/// No `structuredContent`: beside a picture, it makes some clients drop the picture or the text.
fn result(reply: Reply) -> CallToolResult {
    let head = ContentBlock::text(reply.head());
    let rest = reply.blocks.into_iter().map(|block| match block {
        Block::Text(text) => ContentBlock::text(text),
        Block::Image { bytes, mime } => {
            ContentBlock::image(base64::engine::general_purpose::STANDARD.encode(bytes), mime)
        }
    });
    let content = [head].into_iter().chain(rest).collect();
    if reply.status == Status::Ok { CallToolResult::success(content) } else { CallToolResult::error(content) }
}

/// Says when its input ends. rmcp lets running calls go on for seconds after that, and they must stop at once.
struct Watched<R> {
    input: R,
    ended: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        let room = buffer.remaining();
        let read = Pin::new(&mut self.input).poll_read(context, buffer);
        if read.is_ready() && room > 0 && buffer.remaining() == room {
            self.ended.cancel();
        }
        read
    }
}
