//! Streamable HTTP for several agents at once, behind a token and checks of `Host` and `Origin`.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Once};
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderValue, ORIGIN, WWW_AUTHENTICATE};
use hyper::{Request, Response, StatusCode};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use subtle::ConstantTimeEq;

use super::handler::Handler;
use super::{LARGEST_REQUEST, Shared};

/// An agent may sit idle for a working day and keep its session.
const IDLE_SESSION: Duration = Duration::from_secs(12 * 3600);
const MOST_SESSIONS: usize = 5000;
/// How long an answer stays in memory for a client that has lost its connection, and is told to retry after 3 s.
const KEPT_ANSWER: Duration = Duration::from_secs(10);
const TOKEN_IN_URL: &str = "warning: a client has the token in its URL, which MCP forbids because URLs end up in logs. Use the Authorization header";

type Answer = Response<BoxBody<Bytes, Infallible>>;

/// What a client has put after the token and a colon, to be told from others of its name.
#[derive(Clone)]
pub(super) struct Label(pub String);

pub struct Listener {
    socket: std::net::TcpListener,
    token: String,
    /// The names that it may be called by, besides `localhost` and its addresses.
    names: Vec<String>,
    warned: Once,
}

impl Listener {
    pub fn bind(address: SocketAddr, token: String, names: Vec<String>) -> io::Result<Self> {
        let socket = std::net::TcpListener::bind(address)
            .map_err(|error| io::Error::new(error.kind(), format!("{address}: {error}")))?;
        socket.set_nonblocking(true)?;
        crate::secrets::remember(&token);
        Ok(Self { socket, token, names, warned: Once::new() })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    pub(super) fn serve(self, shared: Arc<Shared>) -> io::Result<impl Future<Output = ()>> {
        let socket = tokio::net::TcpListener::from_std(self.socket.try_clone()?)?;
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_SESSION);
        sessions.session_config.completed_cache_ttl = KEPT_ANSWER;
        // `refusal` checks the host, before the token and for every route.
        let config =
            StreamableHttpServerConfig::default().disable_allowed_hosts().with_max_request_body_bytes(LARGEST_REQUEST);
        // Each session's handler holds one reference.
        let handler = move || match Arc::strong_count(&shared) > MOST_SESSIONS {
            true => Err(io::Error::other(format!("{MOST_SESSIONS} sessions are open already"))),
            false => Ok(Handler::new(Arc::clone(&shared), true)),
        };
        let mcp = StreamableHttpService::new(handler, Arc::new(sessions), config);
        let door = Arc::new((self, mcp));
        Ok(crate::http::serve(socket, move |mut request| {
            let door = Arc::clone(&door);
            async move {
                match door.0.refusal(&mut request) {
                    Some(refusal) => refusal,
                    None => {
                        let (head, body) = request.into_parts();
                        let Ok(body) = Limited::new(body, LARGEST_REQUEST).collect().await else {
                            let why = format!("The message is cut off, or larger than {} MB.", LARGEST_REQUEST >> 20);
                            return answer(StatusCode::PAYLOAD_TOO_LARGE, &json!({"error": why}));
                        };
                        let mut body = Vec::from(body.to_bytes());
                        crate::json::mend(&mut body);
                        door.1.handle(Request::from_parts(head, Full::<Bytes>::from(body))).await
                    }
                }
            }
        }))
    }

    /// The answer to anything but an MCP request with the token.
    fn refusal(&self, request: &mut Request<Incoming>) -> Option<Answer> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = header(HOST).unwrap_or_default();
        // A page can reach this server under a name of its own by rebinding it, but not under an address.
        let is_ours = host.parse::<hyper::http::uri::Authority>().is_ok_and(|authority| {
            let name = authority.host().trim_matches(['[', ']']);
            let mut ours = self.names.iter().map(String::as_str).chain(["localhost"]);
            name.parse::<IpAddr>().is_ok() || ours.any(|ours| ours.eq_ignore_ascii_case(name))
        });
        let is_same_origin =
            header(ORIGIN).is_none_or(|origin| origin.split_once("://").is_some_and(|(_, from)| from == host));
        let in_header = header(AUTHORIZATION).and_then(|value| value.split_once(' '));
        let in_header = in_header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let mut query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let in_url = || query.find(|(key, _)| key == "token").map(|(_, token)| token);
        let given = in_header.map(|(_, token)| token.trim().into()).or_else(in_url).unwrap_or_default();
        let is_token = |given: &str| bool::from(given.as_bytes().ct_eq(self.token.as_bytes()));
        let labelled =
            given.rsplit_once(':').filter(|(token, label)| is_token(token) && (1..=40).contains(&label.len()));
        let label = labelled.map(|(_, label)| Label(label.into()));
        let has_token = is_token(&given) || label.is_some();

        let (status, body) = match request.uri().path().trim_end_matches('/') {
            _ if !is_ours => (StatusCode::FORBIDDEN, json!({"error": "This Host is not allowed. See --http-host."})),
            _ if !is_same_origin => {
                (StatusCode::FORBIDDEN, json!({"error": "Requests from other origins are not allowed."}))
            }
            "/health" => (StatusCode::OK, json!({"status": "ok"})),
            "/mcp" if has_token => {
                if in_header.is_none() {
                    // Whoever has started the server may have stopped reading.
                    self.warned.call_once(|| _ = writeln!(io::stderr(), "deskgate: {TOKEN_IN_URL}"));
                }
                label.map(|label| request.extensions_mut().insert(label));
                return None;
            }
            "/mcp" => (StatusCode::UNAUTHORIZED, json!({"error": "The bearer token is missing or wrong."})),
            _ => (StatusCode::NOT_FOUND, json!({"error": "The routes are /mcp and /health."})),
        };
        Some(answer(status, &body))
    }
}

fn answer(status: StatusCode, body: &serde_json::Value) -> Answer {
    let mut answer = Response::new(Full::from(body.to_string()).boxed());
    *answer.status_mut() = status;
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if status == StatusCode::UNAUTHORIZED {
        answer.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    answer
}
