//! What each MCP request does.
#![expect(
    deprecated,
    reason = "logging and subscribing are gone from the newest revision, and clients of older ones use them"
)]

use std::sync::{Arc, OnceLock};

use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::notifications::{self, Interests};
use super::relay::{HERMES, era};
use super::{Shared, results};
use crate::text::random;
use crate::upstream::{APPS, Era, Offer};

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Answer<T> = Result<T, ErrorData>;

/// One for each session, and for each request that has none.
pub struct Handler {
    pub shared: Arc<Shared>,
    /// Tells apart the sessions of clients that have the same name, where there can be several.
    pub session: Option<String>,
    /// The name of its client, if that ends with the session.
    pub name: OnceLock<String>,
    pub interests: Arc<Interests>,
    ended: CancellationToken,
}

impl Handler {
    pub fn new(shared: Arc<Shared>, one_of_many: bool) -> Self {
        let session = one_of_many.then(|| random::<4>().unwrap_or_default());
        Self { shared, session, name: OnceLock::new(), interests: Arc::default(), ended: CancellationToken::new() }
    }

    /// Starts the upstream servers, unless an earlier request has.
    pub fn begin(&self, context: &Context) {
        self.shared.router.upstreams.begin_for(era(context), &json!(context.client_capabilities()));
    }

    /// Each item that rmcp can send. One that is malformed does not take the others with it.
    async fn offered<T: serde::de::DeserializeOwned>(&self, offer: Offer, context: &Context) -> Vec<T> {
        self.begin(context);
        let all = self.shared.router.offered(offer, true).await;
        let own = self.shared.skills.offers(offer);
        let is_free =
            |item: &Value| !own.iter().any(|ours| offer == Offer::Prompts && ours.get("name") == item.get("name"));
        let items = all.into_iter().map(|offered| offered.item).filter(is_free).chain(own.clone());
        items.filter_map(|item| crate::json::typed(&item).ok()).collect()
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.ended.cancel();
        if let Some((name, runtime)) = self.name.take().zip(tokio::runtime::Handle::try_current().ok()) {
            let router = Arc::clone(&self.shared.router);
            runtime.spawn_blocking(move || router.leave(&name));
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let basics = ServerCapabilities::builder().enable_logging().enable_completions();
        let tools = basics.enable_tools().enable_tool_list_changed();
        let prompts = tools.enable_prompts().enable_prompts_list_changed();
        let mut all = prompts.enable_resources().enable_resources_list_changed().enable_resources_subscribe().build();
        all.extensions = Some([(APPS.to_owned(), JsonObject::new())].into());
        let own = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        ServerConfig::new(all).with_server_info(own).with_instructions(include_str!("../../assets/instructions.txt"))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (upstreams, name) =
            (&self.shared.router.upstreams, context.peer.peer_info().map(|it| it.client_info.name.clone()));
        self.shared.router.greet(&self.client_named(name.as_deref(), Era::Legacy, None).name);
        let capabilities = json!(context.peer.peer_info().map(|it| it.capabilities.clone()));
        let telling = notifications::tell_session(context.peer, upstreams.news(), Arc::clone(&self.interests));
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(telling));
        upstreams.begin_for(Era::Legacy, &capabilities);
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        let telling = notifications::tell_listener(&self.shared.router, &context);
        context.request_context().ct.run_until_cancelled(telling).await;
        Ok(())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        results::tool(&self.shared.router.registry().ok()?.get(name)?.definition)
    }

    async fn list_tools(&self, _: Page, context: Context) -> Answer<ListToolsResult> {
        let router = &self.shared.router;
        router.greet(&self.client(&context).name);
        self.begin(&context);
        let registry = router.settled_registry().await.map_err(|refusal| results::error(&refusal.into(), None))?;
        let listed = registry.listed(&router.settings()).filter_map(|entry| results::tool(&entry.definition)).collect();
        Ok(ListToolsResult::with_all_items(listed))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        let (arguments, again) =
            (request.arguments.unwrap_or_default().into(), (request.input_responses, request.request_state));
        let reply = self.call(&request.name, arguments, again, &context).await;
        self.shared.watch_held_button();
        // After three errors in a row, Hermes takes a server for dead.
        results::of_tool(reply, self.client(&context).name != HERMES)
    }

    async fn list_resources(&self, _: Page, context: Context) -> Answer<ListResourcesResult> {
        Ok(ListResourcesResult::with_all_items(self.offered(Offer::Resources, &context).await))
    }

    async fn list_resource_templates(&self, _: Page, context: Context) -> Answer<ListResourceTemplatesResult> {
        Ok(ListResourceTemplatesResult::with_all_items(self.offered(Offer::Templates, &context).await))
    }

    async fn read_resource(&self, asked: ReadResourceRequestParams, context: Context) -> Answer<ReadResourceResponse> {
        let again = (asked.input_responses, asked.request_state);
        let reply = self.call("resources/read", json!({"uri": asked.uri}), again, &context).await;
        results::passed::<ReadResourceResult, _>(reply, Some(&asked.uri))
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Answer<()> {
        self.begin(&context);
        let unknown =
            || ErrorData::resource_not_found("No server has this resource.", Some(json!({"uri": request.uri})));
        let watch = self.shared.router.watch(&request.uri).await.ok_or_else(unknown)?;
        self.interests.watch(request.uri, Some(watch));
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Answer<()> {
        self.interests.watch(request.uri, None);
        Ok(())
    }

    async fn list_prompts(&self, _: Page, context: Context) -> Answer<ListPromptsResult> {
        Ok(ListPromptsResult::with_all_items(self.offered(Offer::Prompts, &context).await))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, context: Context) -> Answer<GetPromptResponse> {
        let params = json!({"name": request.name, "arguments": request.arguments.unwrap_or_default()});
        let reply = self.call("prompts/get", params, (request.input_responses, request.request_state), &context).await;
        results::passed::<GetPromptResult, _>(reply, None)
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Answer<CompleteResult> {
        let reply = self.call("completion/complete", json!(request), (None, None), &context).await;
        match reply.passed {
            // A server without completion has nothing to suggest.
            Some(Err(error)) if error.get("code") == Some(&Value::from(ErrorCode::METHOD_NOT_FOUND.0)) => {
                Ok(CompleteResult::default())
            }
            _ => results::typed(results::unwrapped(reply, None)?),
        }
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Answer<()> {
        self.interests.set_level(json!(request.level).as_str().unwrap_or_default());
        Ok(())
    }
}
