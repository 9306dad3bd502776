//! The person's side in a browser and on the desktop: the panel, and the notifications that lead to it.
#![expect(clippy::disallowed_methods, reason = "the person answers here")]

mod actions;
mod alerts;
mod amendment;
#[cfg_attr(not(target_os = "linux"), path = "no_bus.rs")]
mod bus;
mod registry;
mod remote;
mod rules;
mod state;
mod timeline;
mod window;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::{Method, Request, Response, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

pub use self::alerts::raise_alerts;
pub use self::amendment::{Amendment, slot};
pub use self::bus::Notifier;
pub use self::registry::open_apps;
pub use self::rules::always_in_words;
use self::rules::in_words;
pub use self::window::{OPENER, open_window};
use crate::config::{BackendChoice, Source};
use crate::desktop::{Desktop, Seat};
use crate::outcome::{Failure, log_failure};
use crate::store::Store;
use crate::text::{digest, random};

/// Every address has the panel's mark in it, so that a window that shows its source or a part of it is masked too.
const BASE: &str = "/deskgate-panel/";
const TICKET_LASTS: Duration = Duration::from_secs(600);
/// A browser slows down the timers of a tab that is out of sight, so the page waits here between two looks.
const TICK: Duration = Duration::from_millis(500);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const FILES: [(&str, &str, &str); 10] = [
    ("", "text/html", include_str!("../../assets/panel/index.html")),
    ("panel.css", "text/css", include_str!("../../assets/panel/panel.css")),
    ("panel.js", "text/javascript", include_str!("../../assets/panel/panel.js")),
    ("changes.js", "text/javascript", include_str!("../../assets/panel/changes.js")),
    ("common.js", "text/javascript", include_str!("../../assets/panel/common.js")),
    ("requests.js", "text/javascript", include_str!("../../assets/panel/requests.js")),
    ("settling.js", "text/javascript", include_str!("../../assets/panel/settling.js")),
    ("timeline.js", "text/javascript", include_str!("../../assets/panel/timeline.js")),
    ("views.js", "text/javascript", include_str!("../../assets/panel/views.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/panel/icon.svg")),
];

pub struct Panel {
    store: Store,
    /// The config to show while no server runs.
    source: Source,
    desktop: Mutex<Desktop>,
    address: SocketAddr,
    token: String,
    /// Each can be changed for the token once. So a link that has been used tells nobody anything.
    tickets: Mutex<Vec<(String, Instant)>>,
}

impl Panel {
    /// Serves it for as long as the runtime runs.
    pub async fn start(source: Source, address: SocketAddr) -> Result<Arc<Self>, Failure> {
        if !address.ip().is_loopback() {
            return Err(format!("the panel listens on loopback only, and {address} is not that").into());
        }
        let socket = tokio::net::TcpListener::bind(address).await.map_err(|error| format!("{address}: {error}"))?;
        let panel = Arc::new(Self {
            store: Store::unopened(&source.home),
            desktop: Mutex::new(Desktop::new(Seat::host(), BackendChoice::Auto, tokio::runtime::Handle::current())),
            address: socket.local_addr()?,
            token: random::<32>()?,
            tickets: Mutex::default(),
            source,
        });
        let own = Store::unopened(&panel.source.home);
        std::thread::spawn(move || log_failure("summarising the record", own.keep_up(None)));
        let serving = Arc::clone(&panel);
        tokio::spawn(crate::http::serve(socket, move |request| Arc::clone(&serving).answer(request)));
        Ok(panel)
    }

    /// A link that lets one browser in.
    pub fn link(&self) -> io::Result<String> {
        let (ticket, mut tickets) = (random::<16>()?, self.tickets.lock());
        tickets.retain(|(_, made)| made.elapsed() < TICKET_LASTS);
        tickets.push((digest([ticket.as_str()]), Instant::now()));
        Ok(format!("http://{}{BASE}#{ticket}", self.address))
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?").to_owned());
        let host = header(HOST).unwrap_or_default();
        let is_ours = host == self.address.to_string() || host == format!("localhost:{}", self.address.port());
        if !is_ours || header(ORIGIN).is_some_and(|origin| origin != format!("http://{host}")) {
            return json_answer(StatusCode::FORBIDDEN, &json!({"error": "This Host or Origin is not allowed."}));
        }
        let has_token = header(AUTHORIZATION)
            .is_some_and(|given| given.as_bytes().ct_eq(format!("Bearer {}", self.token).as_bytes()).into());
        let (method, route) =
            (request.method().clone(), request.uri().path().strip_prefix(BASE).unwrap_or("?").to_owned());
        if let Some((_, kind, text)) = FILES.iter().find(|(name, ..)| *name == route && method == Method::GET) {
            return answer(StatusCode::OK, &format!("{kind}; charset=utf-8"), Bytes::from_static(text.as_bytes()));
        }
        let Some(route) = route.strip_prefix("api/").filter(|_| method == Method::POST).map(str::to_owned) else {
            return json_answer(StatusCode::NOT_FOUND, &json!({"error": "Open the panel with `deskgate panel`."}));
        };
        let body = Limited::new(request.into_body(), 1 << 20).collect().await.map(|body| body.to_bytes());
        let given: Value = body.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        if route == "enter" && self.redeem(crate::upstream::text(&given, "ticket")) {
            return json_answer(StatusCode::OK, &json!({"token": self.token}));
        } else if !has_token {
            return json_answer(StatusCode::UNAUTHORIZED, &json!({"error": "This link has been used or has expired."}));
        } else if route == "tick" {
            tokio::time::sleep(TICK).await;
            return json_answer(StatusCode::OK, &json!({}));
        } else if route == "picture" {
            let bytes = self.picture(crate::upstream::text(&given, "key"));
            let status = if bytes.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
            return answer(status, "application/octet-stream", bytes.unwrap_or_default().into());
        }
        let working =
            tokio::task::spawn_blocking(move || self.read(&route, &given).unwrap_or_else(|| self.act(&route, &given)));
        match working.await.unwrap_or_else(|error| Err(error.into())) {
            Ok(result) => json_answer(StatusCode::OK, &result),
            Err(error) => json_answer(StatusCode::CONFLICT, &json!({"error": error.to_string()})),
        }
    }

    fn redeem(&self, ticket: &str) -> bool {
        let wanted = digest([ticket]);
        self.tickets.lock().extract_if(.., |(known, _)| *known == wanted).any(|(_, made)| made.elapsed() < TICKET_LASTS)
    }
}

fn json_answer(status: StatusCode, body: &Value) -> Response<Full<Bytes>> {
    answer(status, "application/json", body.to_string().into())
}

fn answer(status: StatusCode, kind: &str, body: Bytes) -> Response<Full<Bytes>> {
    // Opened as a page, any other answer would have the panel's origin, and so its token, under another title.
    let policy = if kind.starts_with("text/html") { POLICY } else { "default-src 'none'; sandbox" };
    let headers = [
        ("content-type", kind),
        ("content-security-policy", policy),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    let start = Response::builder().status(status);
    let built = headers.into_iter().fold(start, |answer, (name, value)| answer.header(name, value));
    built.body(Full::new(body)).unwrap_or_default()
}
