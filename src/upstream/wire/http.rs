//! A server at a URL, and streamable HTTP to it.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::RoleClient;
use rmcp::transport::auth::{AuthClient, AuthorizationManager};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use url::Url;

use super::post::{Client, Fault};
use super::sse::REFUSED;
use super::{Heard, Wire, wire};
use crate::outcome::log_failure;
use crate::policy::Host;
use crate::text::quoted;

#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    pub(super) client: Client,
    pub(super) signed_in: Option<AuthClient<Client>>,
}

impl Endpoint {
    pub fn new(url: &str, headers: &BTreeMap<String, String>) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("its url is no http:// or https:// address")?;
        let header = |(name, value): (&String, &String)| {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            pair.ok_or_else(|| format!("its header {} cannot be sent", quoted(name)))
        };
        // The headers are for this origin alone.
        let origin = url.origin();
        let redirects = Policy::custom(move |hop| match hop.url().origin() == origin && hop.previous().len() < 5 {
            true => hop.follow(),
            false => hop.stop(),
        });
        let mut client = crate::http::client().redirect(redirects);
        if Host::of(&url).and_then(|host| host.address()).is_some_and(|address| address.is_loopback()) {
            client = client.no_proxy();
        }
        let client = client.default_headers(headers.iter().map(header).collect::<Result<HeaderMap, _>>()?);
        Ok(Self { url, client: Client(client.build().map_err(|error| crate::http::cause(&error))?), signed_in: None })
    }

    pub fn signed_in(self, manager: AuthorizationManager) -> Self {
        Self { signed_in: Some(AuthClient::new(self.client.clone(), manager)), ..self }
    }

    pub fn streamable(&self) -> Wire {
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        config.max_concurrent_requests = 256;
        match self.signed_in.clone() {
            Some(client) => carry(StreamableHttpClientTransport::with_client(client, config)),
            None => carry(StreamableHttpClientTransport::with_client(self.client.clone(), config)),
        }
    }
}

fn carry(mut transport: impl Transport<RoleClient> + 'static) -> Wire {
    let (wire, mut outgoing, tell) = wire();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                next = outgoing.recv() => {
                    let Some((message, _)) = next else { break };
                    // Only a request of our own has an id that we wait on.
                    let id = message.get("method").and(message.get("id")).cloned().unwrap_or_default();
                    let (sending, tell) = (crate::json::typed(&message).map(|message| transport.send(message)), tell.clone());
                    tokio::spawn(async move {
                        let fault = match sending {
                            Ok(sending) => sending.await.err().map(|error| explain(id, &error)),
                            Err(error) => Some(Heard::TurnedAway(id, error.to_string())),
                        };
                        if let Some(fault) = fault {
                            let _ = tell.send(fault).await;
                        }
                    });
                }
                received = transport.receive() => {
                    let Some(message) = received else {
                        // The request that broke it says why, and has to be heard first.
                        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
                        let _ = tell.send(Heard::Closed("the connection was closed".into())).await;
                        break;
                    };
                    let _ = tell.send(Heard::Message(serde_json::to_value(message).unwrap_or_default())).await;
                }
            }
        }
        log_failure("closing a session", transport.close().await);
    });
    wire
}

fn explain(id: serde_json::Value, error: &(dyn std::error::Error + 'static)) -> Heard {
    let said = crate::text::clip(&error.to_string(), 300);
    match error.downcast_ref::<Fault>() {
        Some(Fault::Client(inner)) => Heard::Undelivered(id, crate::http::cause(inner)),
        Some(Fault::AuthRequired(_) | Fault::InsufficientScope(_)) => Heard::Undelivered(id, REFUSED.into()),
        Some(Fault::HttpStatus(answer)) if answer.status == 429 || answer.status >= 500 => {
            let again =
                answer.retry_after.as_ref().map(|after| format!(", and to retry after {after}")).unwrap_or_default();
            Heard::TurnedAway(id, format!("it answered HTTP {}{again}", answer.status))
        }
        _ => Heard::Undelivered(id, said),
    }
}
