//! Firefox, over WebDriver BiDi. Its port is on loopback, and takes no second session while deskgate has the first.

use std::net::{Ipv4Addr, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use tungstenite::protocol::{Role, WebSocket};

use super::link::{Link, Messages, parse};
use super::{ANSWERING, Browser, Engine, Event, GLANCE, STARTING, Start, Tab, list, profile, text};
use crate::outcome::{Result, Status};
use crate::policy::WebRequest;
use crate::process::reaper::{self, Kept};

/// Firefox sets it whenever its port is open, and logins refuse such a browser.
const NO_WEBDRIVER: &str = "() => { Object.defineProperty(Navigator.prototype, 'webdriver', {get: () => false}) }";
const LONGEST_BODY: u64 = 1_000_000;
/// What tags load. They go at once, as in Chromium.
const PARTS: &str = "image script style font audio video track manifest";
/// Starts the id of a page that comes with no request, and that can only be left again.
const SHOWN: &str = "tab ";

pub struct Firefox;

impl Engine for Firefox {
    fn start(&self, start: &Start) -> Result<(Kept, Link, Messages)> {
        profile::guard_firefox(&start.profile)?;
        let (note, began) = (start.profile.join("WebDriverBiDiServer.json"), Instant::now());
        // An old one would name a port that is no longer the browser's.
        std::fs::write(&note, "")?;
        let mut command = reaper::abrupt(start.program);
        command.args(["--no-remote", "--remote-debugging-port=0", "--profile"]).arg(&start.profile);
        (start.prepare)(&mut command);
        let mut kept = Kept(command.arg("about:blank").spawn()?);
        let port = loop {
            let written: Value = serde_json::from_slice(&std::fs::read(&note).unwrap_or_default()).unwrap_or_default();
            match written.get("ws_port").and_then(Value::as_u64) {
                Some(port) => break port as u16,
                None if kept.has_ended() || began.elapsed() > STARTING => {
                    return Err(Status::Unavailable.because("It has not opened its port for WebDriver BiDi."));
                }
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        };
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        let mut writer = WebSocket::from_raw_socket(stream.try_clone()?, Role::Client, None);
        let (mut reader, _) = tungstenite::client(format!("ws://127.0.0.1:{port}/session"), stream)
            .map_err(|error| Status::Unavailable.because(format!("It refused the connection: {error}.")))?;
        let next = move || Some(parse(reader.read().ok()?.to_text().ok()?.into()));
        Ok((kept, Link::new(move |message| writer.send(message.into()).is_ok()), Box::new(std::iter::from_fn(next))))
    }

    fn quit(&self) -> &'static str {
        "browser.close"
    }

    fn guard(&self, browser: &Browser) -> Result<Option<u64>> {
        let ask = |method, params| browser.link.ask(method, params, None, STARTING);
        let session =
            ask("session.new", json!({"capabilities": {"alwaysMatch": {"unhandledPromptBehavior": "ignore"}}}))?;
        let events = "network.beforeRequestSent network.responseCompleted network.fetchError \
            browsingContext.contextCreated browsingContext.contextDestroyed browsingContext.navigationStarted \
            browsingContext.navigationCommitted browsingContext.downloadEnd";
        ask("session.subscribe", json!({"events": Vec::from_iter(events.split(' '))}))?;
        ask("network.addDataCollector", json!({"dataTypes": ["request"], "maxEncodedDataSize": LONGEST_BODY}))?;
        ask("network.addIntercept", json!({"phases": ["beforeRequestSent"]}))?;
        ask("script.addPreloadScript", json!({"functionDeclaration": NO_WEBDRIVER}))?;
        Ok(session.pointer("/capabilities/moz:processID").and_then(Value::as_u64))
    }

    fn hear(&self, browser: &Arc<Browser>, method: &str, params: &Value, _: &str) -> Option<Event> {
        let (mut traffic, id, context) =
            (browser.traffic.lock(), text(params, "/request/request"), text(params, "/context"));
        let paused = |id, request| Some(Event::Paused(Arc::clone(browser), id, Box::new(request)));
        match method {
            "network.beforeRequestSent" => {
                let (request, is_paused) = (request(params), params.get("isBlocked") == Some(&Value::Bool(true)));
                if request.header("sec-websocket-key").is_some() {
                    // Its closing is not told, so it counts until its page has gone.
                    traffic.sockets.insert((context.into(), String::new()));
                } else if request.header("accept") != Some("text/event-stream") {
                    traffic.begin(id);
                }
                match PARTS.split(' ').any(|part| part == text(params, "/request/destination")) {
                    true if is_paused => browser.answer(id, true),
                    false if is_paused => return paused(id.into(), request),
                    _ => {}
                }
            }
            "network.responseCompleted" | "network.fetchError" => traffic.end(id),
            "browsingContext.contextCreated" if text(params, "/parent").is_empty() => {
                traffic.tabs.insert(context.into(), String::new());
            }
            "browsingContext.navigationStarted" if traffic.tabs.contains_key(context) => {
                let url = Some(text(params, "/url").to_owned()).filter(|url| !url.starts_with("http"))?;
                let request = WebRequest {
                    method: "GET".into(),
                    url,
                    body: Some(String::new()),
                    is_page: true,
                    ..WebRequest::default()
                };
                return paused(format!("{SHOWN}{context}"), request);
            }
            "browsingContext.navigationCommitted" => traffic.arrive(context, text(params, "/url")),
            "browsingContext.contextDestroyed" => {
                traffic.tabs.remove(context);
                traffic.leave(context);
            }
            "browsingContext.downloadEnd" => {
                let path = std::path::PathBuf::from(text(params, "/filepath"));
                let name = path.strip_prefix(browser.downloads()).ok()?.to_string_lossy().into_owned();
                return Some(Event::Downloaded(Arc::clone(browser), path, name));
            }
            _ => {}
        }
        None
    }

    fn body(&self, browser: &Browser, id: &str) -> Option<String> {
        let data =
            browser.link.ask("network.getData", json!({"dataType": "request", "request": id}), None, ANSWERING).ok()?;
        Some(match (text(&data, "/bytes/type"), text(&data, "/bytes/value")) {
            ("base64", bytes) => String::from_utf8_lossy(&BASE64_STANDARD.decode(bytes).ok()?).into_owned(),
            (_, text) => text.into(),
        })
    }

    fn answer(&self, id: &str, lets_go: bool) -> (&'static str, Value) {
        match (id.strip_prefix(SHOWN), lets_go) {
            (None, true) => ("network.continueRequest", json!({"request": id})),
            (None, false) => ("network.failRequest", json!({"request": id})),
            (Some(tab), true) => ("browsingContext.getTree", json!({"root": tab, "maxDepth": 0})),
            (Some(tab), false) => ("browsingContext.navigate", json!({"context": tab, "url": "about:blank"})),
        }
    }

    fn tabs(&self, browser: &Browser) -> Result<Vec<Tab>> {
        let tree = browser.link.ask("browsingContext.getTree", json!({"maxDepth": 0}), None, ANSWERING)?;
        let tab = |it| Tab { id: text(it, "/context").into(), url: text(it, "/url").into(), title: None };
        Ok(list(&tree, "/contexts").map(tab).collect())
    }

    fn evaluate(&self, browser: &Browser, tab: &str, expression: &str) -> Option<Value> {
        let params =
            json!({"expression": expression, "target": {"context": tab, "sandbox": "deskgate"}, "awaitPromise": false});
        browser.link.ask("script.evaluate", params, None, GLANCE).ok()?.pointer("/result/value").cloned()
    }

    fn show(&self, browser: &Browser, url: &str, blank: Option<&str>) -> Result<()> {
        let new = || browser.link.ask("browsingContext.create", json!({"type": "tab"}), None, STARTING);
        let tab = blank.map_or_else(|| new().map(|it| text(&it, "/context").to_owned()), |tab| Ok(tab.to_owned()))?;
        browser.link.tell("browsingContext.navigate", json!({"context": tab, "url": url}), None);
        browser.link.tell("browsingContext.activate", json!({"context": tab}), None);
        Ok(())
    }
}

fn request(params: &Value) -> WebRequest {
    let header = |it| (text(it, "/name").to_owned(), text(it, "/value/value").to_owned());
    let size = params.pointer("/request/bodySize").and_then(Value::as_u64).unwrap_or_default();
    WebRequest {
        method: text(params, "/request/method").into(),
        url: text(params, "/request/url").into(),
        headers: list(params, "/request/headers").map(header).collect(),
        body: (!(1..=LONGEST_BODY).contains(&size)).then(String::new),
        is_page: text(params, "/request/destination") == "document",
    }
}
