//! The POST of streamable HTTP. rmcp's own loses an answer with half a surrogate pair or with the wrong id, and takes
//! only 404 for the end of a session, while many servers answer 400.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, HttpStatusError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Answer,
};
use serde_json::{Value, json};

use super::{LARGEST, sse};
use crate::json;

pub type Fault = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

const SESSION: &str = "mcp-session-id";

#[derive(Clone)]
pub struct Client(pub reqwest::Client);

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Answer, Fault> {
        let request = self.0.post(&*url).header(ACCEPT, "text/event-stream, application/json").json(&message);
        let request =
            token.into_iter().fold(request.headers(headers.into_iter().collect()), |it, token| it.bearer_auth(token));
        let mut response = session.iter().fold(request, |it, session| it.header(SESSION, &**session)).send().await?;
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, next, retry) = (response.status(), header(HeaderName::from_static(SESSION)), header(RETRY_AFTER));
        let id = if let ClientJsonRpcMessage::Request(request) = &message { Some(json!(request.id)) } else { None };
        match status.as_u16() {
            401 | 403 => {
                return Err(Fault::AuthRequired(AuthRequiredError::new(header(WWW_AUTHENTICATE).unwrap_or_default())));
            }
            404 if session.is_some() => return Err(Fault::SessionExpired),
            202 | 204 => return Ok(Answer::Accepted),
            200..300 if id.is_none() => return Ok(Answer::Accepted),
            200..300
                if header(CONTENT_TYPE).is_some_and(|kind| kind.to_lowercase().starts_with("text/event-stream")) =>
            {
                return Ok(Answer::Sse(sse::events(response), next));
            }
            _ => {}
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            if body.len() > LARGEST {
                return Err(Fault::UnexpectedServerResponse("its answer is too large".into()));
            }
        }
        json::mend(&mut body);
        let mut answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_foreign = answer.get("error").is_some() && answer.get("id") != id.as_ref();
        let names_session = || String::from_utf8_lossy(&body).to_lowercase().contains("session");
        if status == 400 && session.is_some() && (is_foreign || names_session()) {
            return Err(Fault::SessionExpired);
        }
        // Whatever id it has, this is the answer to that request.
        answer.as_object_mut().zip(id).map(|(fields, id)| fields.insert("id".into(), id));
        match json::typed(&answer) {
            Ok(answer) if status != 429 => Ok(Answer::Json(answer, next)),
            Err(error) if status.is_success() => {
                Err(Fault::UnexpectedServerResponse(format!("its answer is no JSON-RPC: {error}").into()))
            }
            _ => Err(Fault::HttpStatus(HttpStatusError::new(status.as_u16(), retry))),
        }
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Fault> {
        self.0.delete_session(url, session, token, headers).await
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<sse_stream::Sse, sse_stream::Error>>, Fault> {
        let events =
            self.0.get_stream_with_max_sse_event_size(url, session, last_event, token, headers, LARGEST).await?;
        Ok(events.map(|event| event.map(sse::mended)).boxed())
    }
}
