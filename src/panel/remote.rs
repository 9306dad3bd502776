//! Cards for a person who has left the desk: to a webhook, and to ntfy, whose buttons answer them.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use futures_util::StreamExt;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::config::Notify;
use crate::outcome::{Failure, log_failure, object};
use crate::router::{Alert, Router};
use crate::secrets::{scrub, scrub_keeping};
use crate::store::{ApprovalRequest, State, Store};
use crate::text::{clip, random, visible};

/// In bytes. ntfy turns a longer message into a file, and what is not shown whole cannot be approved.
const LONGEST: usize = 3000;
const PATIENCE: Duration = Duration::from_secs(10);
/// Between two tries to send a card, and to hear its answer.
const RETRY: Duration = Duration::from_secs(2);
const TRIES: u32 = 3;
const POLL: Duration = Duration::from_millis(250);

struct Remote {
    to: Notify,
    client: Client,
    request: ApprovalRequest,
    picture: Option<Vec<u8>>,
}

/// Sends a card, and takes its answer for as long as the request waits, or until `ending`.
pub async fn tell(router: Arc<Router>, to: Notify, id: String, ending: CancellationToken) {
    let telling = async {
        let (store, client) =
            (&router.store, crate::http::client().redirect(reqwest::redirect::Policy::none()).build()?);
        let Some(mut request) = store.request(&id)? else { return Ok(()) };
        if request.card.holds_secret {
            request.card.detail = "(It holds a secret, and is shown only on the computer.)".into();
            (request.card.label, request.card.reasons) = Default::default();
        }
        let picture = store.picture(&format!("request-{id}")).filter(|_| to.pictures);
        let remote = Remote { to, client, request, picture };
        if remote.to.is_ntfy { remote.ask(store, &ending).await } else { remote.post().await }
    };
    let told: Result<(), Failure> = telling.await;
    if let Err(why) = &told {
        router.alert(Alert::Warning("a card has not reached approval.notify", scrub(&why.to_string())));
    }
    log_failure("sending a card", told);
}

impl Remote {
    async fn post(&self) -> Result<(), Failure> {
        let mut card = object(scrub_keeping(&self.request.as_json(), "holds_secret"));
        let text = scrub(&self.request.card.in_words());
        let picture =
            self.picture.as_ref().map(|bytes| ("picture", base64::engine::general_purpose::STANDARD.encode(bytes)));
        let more = [("text", text)].into_iter().chain(picture).map(|(key, value)| (key.to_owned(), value.into()));
        card.extend(more);
        self.send(|| self.to(Method::POST, self.to.url.clone()).json(&card)).await
    }

    /// The phone posts a button's secret to a second topic, so no port is open here. The secrets are in no file.
    async fn ask(&self, store: &Store, ending: &CancellationToken) -> Result<(), Failure> {
        let (card, answers, [yes, no]) =
            (&self.request.card, self.beside("-answers"), [random::<16>()?, random::<16>()?]);
        let words = scrub(&card.in_words());
        let is_whole = words.len() <= LONGEST && !card.holds_secret;
        let sentence = || scrub(&visible(&clip(&card.sentence(), 400)));
        let message = if is_whole { words } else { format!("{}\nSee the rest on the computer.", sentence()) };
        let button = |label, secret| json!({"action": "http", "label": label, "url": answers.as_str(), "body": secret, "clear": true});
        let buttons: Vec<_> =
            is_whole.then(|| button("Approve", &yes)).into_iter().chain([button("Deny", &no)]).collect();
        let (own, title) = (self.beside(&format!("/{}", self.request.id)), visible(&clip(&self.request.client, 40)));
        let mut url = own.clone();
        url.query_pairs_mut()
            .append_pair("title", &format!("deskgate: {title} is waiting for you"))
            .append_pair("priority", "high")
            .append_pair("actions", &json!(buttons).to_string())
            .extend_pairs(self.picture.iter().flat_map(|_| [("filename", "window"), ("message", &message)]));
        let body = self.picture.clone().unwrap_or(message.into_bytes());
        self.send(|| self.to(Method::POST, url.clone()).body(body.clone())).await?;

        let id = &self.request.id;
        let is_waiting = || store.request(id).is_ok_and(|it| it.is_some_and(|it| it.state == State::Waiting));
        let ended = async {
            while is_waiting() {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            is_yes = self.hear(&yes, &no) => drop(if is_yes { store.approve(id)? } else { store.deny(id, None)? }),
            () = ended => {}
            () = ending.cancelled() => if is_waiting() {
                let stays = format!("{}\nThe agent has stopped waiting. Answer on the computer.", sentence());
                return self.send(|| self.to(Method::POST, own.clone()).header("priority", "low").body(stays.clone())).await;
            }
        }
        // This takes it off the phone. An older server cannot, and then its buttons just do nothing.
        drop(self.to(Method::DELETE, own).timeout(PATIENCE).send().await);
        Ok(())
    }

    /// Whether `yes` comes before `no`. Anything else on the topic is passed over.
    async fn hear(&self, yes: &str, no: &str) -> bool {
        let mut url = self.beside("-answers/raw");
        // ntfy keeps messages, so an answer survives a break in the connection.
        url.query_pairs_mut().append_pair("since", "all");
        loop {
            let response = self.to(Method::GET, url.clone()).send().await.and_then(|it| it.error_for_status());
            let mut chunks = futures_util::stream::iter(response.ok()).flat_map(reqwest::Response::bytes_stream);
            let mut line = Vec::new();
            // The server says something every 45 s.
            while let Ok(Some(Ok(chunk))) = tokio::time::timeout(PATIENCE * 10, chunks.next()).await {
                for byte in chunk {
                    if byte != b'\n' {
                        line.extend((line.len() <= yes.len()).then_some(byte));
                    } else if let Some(secret) = [yes, no].into_iter().find(|it| it.as_bytes().ct_eq(&line).into()) {
                        return secret == yes;
                    } else {
                        line.clear();
                    }
                }
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    fn beside(&self, ending: &str) -> Url {
        let mut url = self.to.url.clone();
        url.set_path(&format!("{}{ending}", url.path()));
        url
    }

    fn to(&self, method: Method, url: Url) -> RequestBuilder {
        self.to.token.iter().fold(self.client.request(method, url), RequestBuilder::bearer_auth)
    }

    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<(), Failure> {
        let host = self.to.url.host_str().unwrap_or_default();
        for left in (0..TRIES).rev() {
            let why = match request().timeout(PATIENCE).send().await.map(|response| response.status()) {
                Ok(status) if status.is_success() => break,
                Ok(status) => format!("{host} answers {status}"),
                Err(error) => format!("{host} cannot be reached: {}", crate::http::cause(&error.without_url())),
            };
            if left == 0 {
                return Err(why.into());
            }
            tokio::time::sleep(RETRY).await;
        }
        Ok(())
    }
}
