//! Tells clients what has changed: over the session in the older revisions, and on a `listen` stream in the newer.

use rmcp::service::SubscriptionContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::router::News;

pub async fn tell_session(peer: Peer<RoleServer>, mut news: Receiver<News>) {
    while let Some(News::Tools) = next(&mut news).await {
        if peer.notify_tool_list_changed().await.is_err() {
            return;
        }
    }
}

pub async fn tell_listener(listener: &SubscriptionContext, mut news: Receiver<News>) {
    let telling = async {
        while let Some(News::Tools) = next(&mut news).await {
            // It fails for what the client has not asked to hear.
            let _ = listener.sink().notify_tool_list_changed().await;
        }
    };
    listener.request_context().ct.run_until_cancelled(telling).await;
}

async fn next(news: &mut Receiver<News>) -> Option<News> {
    match news.recv().await {
        Err(RecvError::Lagged(_)) => Some(News::Tools),
        received => received.ok(),
    }
}
