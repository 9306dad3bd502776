//! The legacy HTTP+SSE transport: answers come on one long GET, which first says where to POST.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::{RequestBuilder, Response};
use sse_stream::{Sse, SseStream};

use super::{Endpoint, Heard, LARGEST, Wire, wire};
use crate::http::cause;

pub(super) const REFUSED: &str = "it refuses the credentials (HTTP 401 or 403)";

/// The events of an answer. They end at one that is too large.
pub(super) fn events(response: Response) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&unparsed);
    let bytes = response.bytes_stream().take_while(move |chunk| {
        let size = chunk.as_ref().map_or(0, |chunk| chunk.len());
        std::future::ready(counted.fetch_add(size, Ordering::Relaxed) < LARGEST)
    });
    let events = SseStream::from_bytes_stream(bytes).inspect(move |_| unparsed.store(0, Ordering::Relaxed));
    events.map(|event| event.map(mended)).boxed()
}

pub(super) fn mended(event: Sse) -> Sse {
    Sse { data: event.data.map(crate::json::mended), ..event }
}

impl Endpoint {
    pub async fn sse(&self) -> Result<Wire, String> {
        let response = self.send(self.client.0.get(self.url.clone()).header("Accept", "text/event-stream")).await?;
        let mut events = events(response);
        let target = loop {
            let event = events.next().await.and_then(Result::ok).ok_or("it did not say where to send messages")?;
            if event.event.as_deref() == Some("endpoint") {
                break self.url.join(event.data.unwrap_or_default().trim()).map_err(|error| error.to_string())?;
            }
        };
        if target.origin() != self.url.origin() {
            return Err("it wants its messages sent to another host".into());
        }

        let ((wire, mut outgoing, tell), endpoint) = (wire(), self.clone());
        let failures = tell.clone();
        let sending = async move {
            while let Some((message, _)) = outgoing.recv().await {
                let id = message.get("method").and(message.get("id")).cloned();
                let (endpoint, failures, post) =
                    (endpoint.clone(), failures.clone(), endpoint.client.0.post(target.clone()));
                let waits = id.is_none();
                let posting = tokio::spawn(async move {
                    if let Err(fault) = endpoint.send(post.json(&message)).await {
                        let _ = failures.send(Heard::Undelivered(id.unwrap_or_default(), fault)).await;
                    }
                });
                // `initialized` has to arrive before what follows it, while some servers hold a request's POST open.
                if waits {
                    let _ = posting.await;
                }
            }
        };
        let hearing = async move {
            while let Some(Ok(event)) = events.next().await {
                if let Some(message) = event.data.and_then(|data| serde_json::from_str(&data).ok()) {
                    let _ = tell.send(Heard::Message(message)).await;
                }
            }
            let _ = tell.send(Heard::Closed("its event stream ended".into())).await;
        };
        tokio::spawn(async {
            tokio::select! { () = sending => {}, () = hearing => {} }
        });
        Ok(wire)
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Response, String> {
        if let Some(signed_in) = &self.signed_in {
            request = request.bearer_auth(signed_in.get_access_token().await.map_err(|_| REFUSED)?);
        }
        let response = request.send().await.map_err(|error| cause(&error.without_url()))?;
        match response.status().as_u16() {
            200..300 => Ok(response),
            401 | 403 => Err(REFUSED.into()),
            _ => Err(format!("it answered {}", response.status())),
        }
    }
}
