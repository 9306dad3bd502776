//! Chromium and its kin, over the DevTools protocol on a pipe. No port is open.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::link::{Link, Messages, parse};
use super::{ANSWERING, Browser, Engine, Event, GLANCE, STARTING, Start, Tab, list, profile, text};
use crate::outcome::{Result, Status};
use crate::policy::WebRequest;
use crate::process::reaper::{self, Kept};

/// Chromium reads descriptor 3 and writes descriptor 4.
const ON_PIPE: &str = r#"exec "$@" 3<&1 4>&1 </dev/null >/dev/null 2>&1"#;
/// The last keeps `navigator.webdriver` false.
const SWITCHES: &str =
    "--remote-debugging-pipe --hide-crash-restore-bubble --disable-blink-features=AutomationControlled";
/// What a script or a person's click can send. Pausing pictures and the like would only slow a page down.
const PAUSED: [&str; 5] = ["Document", "XHR", "Fetch", "Ping", "Other"];
/// Of a longer message only the ends are kept.
const LONGEST: u64 = 4_000_000;

pub struct Chromium;

impl Engine for Chromium {
    fn start(&self, start: &Start) -> Result<(Kept, Link, Messages)> {
        let ((mut input, output), [ours, its]) = pipe()?;
        profile::guard_chromium(&start.profile)?;
        let mut command = reaper::abrupt("sh");
        command.args(["-c", ON_PIPE, "-"]).arg(start.program).args(SWITCHES.split(' '));
        (start.prepare)(&mut command);
        // Chromium sends all that is held once the pipe closes. So the reaper keeps this end open until it has killed it.
        let kept = Kept(command.arg("about:blank").stdout(its).stderr(ours).spawn()?);
        let (link, mut output) =
            (Link::new(move |message| input.write_all((message + "\0").as_bytes()).is_ok()), BufReader::new(output));
        Ok((kept, link, Box::new(std::iter::from_fn(move || next_message(&mut output)))))
    }

    fn quit(&self) -> &'static str {
        "Browser.close"
    }

    fn guard(&self, browser: &Browser) -> Result<Option<u64>> {
        let ask = |method, params| browser.link.ask(method, params, None, STARTING);
        ask("Target.setDiscoverTargets", json!({"discover": true}))?;
        ask("Fetch.enable", json!({"patterns": PAUSED.map(|kind| json!({"resourceType": kind}))}))?;
        let folder = browser.downloads().to_string_lossy().into_owned();
        ask(
            "Browser.setDownloadBehavior",
            json!({"behavior": "allowAndName", "downloadPath": folder, "eventsEnabled": true}),
        )?;
        let processes = ask("SystemInfo.getProcessInfo", json!({}))?;
        Ok(list(&processes, "/processInfo")
            .find(|it| text(it, "/type") == "browser")
            .and_then(|it| it.get("id")?.as_u64()))
    }

    fn hear(&self, browser: &Arc<Browser>, method: &str, params: &Value, session: &str) -> Option<Event> {
        let (mut traffic, id) = (browser.traffic.lock(), text(params, "/requestId"));
        let (kind, target) = (text(params, "/targetInfo/type"), text(params, "/targetInfo/targetId"));
        match method {
            "Fetch.requestPaused" => {
                let is_top = traffic.tabs.contains_key(text(params, "/frameId"));
                let request = request(params, is_top && text(params, "/resourceType") == "Document");
                return Some(Event::Paused(Arc::clone(browser), id.into(), Box::new(request)));
            }
            // Attaching to all targets by itself would hang a popup.
            "Target.targetCreated" if ["page", "iframe", "worker", "shared_worker"].contains(&kind) => {
                traffic.tabs.extend((kind == "page").then(|| (target.into(), String::new())));
                browser.link.tell("Target.attachToTarget", json!({"targetId": target, "flatten": true}), None);
            }
            "Target.attachedToTarget" => {
                let session = text(params, "/sessionId");
                let unbuffered = json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 1});
                browser.link.tell("Network.enable", unbuffered, Some(session));
                browser.link.tell("Page.enable", json!({}), Some(session));
                traffic.tabs.entry(target.into()).and_modify(|own| *own = session.into());
            }
            "Target.detachedFromTarget" => traffic.leave(text(params, "/sessionId")),
            "Target.targetDestroyed" => drop(traffic.tabs.remove(text(params, "/targetId"))),
            "Page.frameNavigated" if text(params, "/frame/parentId").is_empty() => {
                traffic.arrive(session, text(params, "/frame/url"))
            }
            "Network.requestWillBeSent"
                if text(params, "/type") != "EventSource" && !text(params, "/loaderId").is_empty() =>
            {
                traffic.begin(id)
            }
            "Network.loadingFinished" | "Network.loadingFailed" => traffic.end(id),
            "Network.webSocketCreated" => drop(traffic.sockets.insert((session.into(), id.into()))),
            "Network.webSocketClosed" => drop(traffic.sockets.remove(&(session.into(), id.into()))),
            "Browser.downloadWillBegin" => {
                traffic.names.insert(text(params, "/guid").into(), text(params, "/suggestedFilename").into());
            }
            "Browser.downloadProgress" if text(params, "/state") != "inProgress" => {
                let (guid, is_whole) = (text(params, "/guid"), text(params, "/state") == "completed");
                let name = traffic.names.remove(guid).filter(|_| is_whole)?;
                return Some(Event::Downloaded(Arc::clone(browser), browser.downloads().join(guid), name));
            }
            _ => {}
        }
        None
    }

    fn answer(&self, id: &str, lets_go: bool) -> (&'static str, Value) {
        match lets_go {
            true => ("Fetch.continueRequest", json!({"requestId": id})),
            // With any other reason, a tab would leave its page for an error.
            false => ("Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"})),
        }
    }

    fn tabs(&self, browser: &Browser) -> Result<Vec<Tab>> {
        let targets = browser.link.ask("Target.getTargets", json!({}), None, ANSWERING)?;
        let tab = |it| Tab {
            id: text(it, "/targetId").into(),
            url: text(it, "/url").into(),
            title: Some(text(it, "/title").into()),
        };
        Ok(list(&targets, "/targetInfos").filter(|it| text(it, "/type") == "page").map(tab).collect())
    }

    fn evaluate(&self, browser: &Browser, tab: &str, expression: &str) -> Option<Value> {
        let session = browser.traffic.lock().tabs.get(tab)?.clone();
        let answer = browser.link.ask("Runtime.evaluate", json!({"expression": expression}), Some(&session), GLANCE);
        answer.ok()?.pointer("/result/value").cloned()
    }

    fn show(&self, browser: &Browser, url: &str, blank: Option<&str>) -> Result<()> {
        let ask = |method, params| browser.link.ask(method, params, None, STARTING);
        let tab = match blank {
            Some(tab) => tab.to_owned(),
            None => text(&ask("Target.createTarget", json!({"url": "about:blank"}))?, "/targetId").to_owned(),
        };
        // By this answer the tab has its session, so no socket of its page goes unseen.
        ask("Target.activateTarget", json!({"targetId": tab}))?;
        let session = browser.traffic.lock().tabs.get(&tab).cloned().filter(|session| !session.is_empty());
        let session = session.ok_or_else(|| Status::Failed.because("The browser's new tab has gone."))?;
        browser.link.tell("Page.navigate", json!({"url": url, "transitionType": "typed"}), Some(&session));
        browser.link.tell("Page.bringToFront", json!({}), Some(&session));
        Ok(())
    }
}

/// This end to write and to read, and both ends to pass on.
#[cfg(unix)]
fn pipe() -> Result<((File, File), [Stdio; 2])> {
    let (ours, its) = std::os::unix::net::UnixStream::pair()?;
    let [ours, its] = [ours, its].map(|end| File::from(std::os::fd::OwnedFd::from(end)));
    Ok(((ours.try_clone()?, ours.try_clone()?), [ours.into(), its.into()]))
}

#[cfg(windows)]
fn pipe() -> Result<((File, File), [Stdio; 2])> {
    Err(Status::Unavailable.because("On Windows deskgate cannot give it a pipe. Use Firefox."))
}

fn request(params: &Value, is_page: bool) -> WebRequest {
    let headers = params.pointer("/request/headers").and_then(Value::as_object).into_iter().flatten();
    // A file has no bytes here.
    let parts =
        list(params, "/request/postDataEntries").filter_map(|it| BASE64_STANDARD.decode(text(it, "/bytes")).ok());
    WebRequest {
        method: text(params, "/request/method").into(),
        url: text(params, "/request/url").into(),
        headers: headers.map(|(name, value)| (name.clone(), text(value, "").into())).collect(),
        body: Some(String::from_utf8_lossy(&parts.flatten().collect::<Vec<u8>>()).into_owned()),
        is_page,
    }
}

/// `None` at the end of the pipe.
fn next_message(pipe: &mut impl BufRead) -> Option<Value> {
    let mut part = || {
        let mut bytes = Vec::new();
        pipe.by_ref().take(LONGEST).read_until(0, &mut bytes).ok().filter(|count| *count > 0).map(|_| bytes)
    };
    let (head, mut tail) = (part()?, Vec::new());
    if let Some(whole) = head.strip_suffix(&[0]) {
        return Some(parse(String::from_utf8_lossy(whole).into_owned()));
    }
    while tail.last() != Some(&0) {
        tail = [tail.split_off(tail.len().saturating_sub(2000)), part()?].concat();
    }
    // It is a request with a large body, which stands between its method and its frame.
    let (head, tail) = (String::from_utf8_lossy(&head), String::from_utf8_lossy(&tail));
    let ends = head.split_once(r#","postData"#).zip(tail.trim_end_matches('\0').rsplit_once(r#""frameId""#));
    let joined = ends.map(|((start, _), (_, end))| format!(r#"{start}}},"frameId"{end}"#));
    Some(joined.map(parse).unwrap_or_default())
}
