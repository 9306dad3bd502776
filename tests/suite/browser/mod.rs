//! The guarded browser, in both engines, judged by what the web servers received.

mod faults;
mod pages;
mod requests;
mod secrets;

use serde_json::{Value, json};

use crate::support::{Answer, Desk, Gate, Site, eventually, unlimited};

const ENGINES: [&str; 2] = ["chromium", "firefox-esr"];

fn desk() -> Desk {
    Desk::new().with_offline_browsers(true)
}

fn site() -> Site {
    Site::new(|path| {
        let html = |body: &str| ("200 OK\r\nContent-Type: text/html".into(), body.into());
        match path.split_once('?').unwrap_or((path, "")) {
            ("/redirect", to) => (format!("302 Found\r\nLocation: {to}"), Vec::new()),
            ("/report.txt", _) => ("200 OK\r\nContent-Disposition: attachment".into(), b"new".into()),
            // The handshake is never answered, so the socket stays.
            ("/socket", _) => loop {
                std::thread::park();
            },
            ("/frame", _) => html("<label>Inner <input type=password></label>"),
            ("/" | "/form" | "/in", _) => html(include_str!("../../fixtures/guarded.html")),
            _ => html("<title>Elsewhere</title>Elsewhere"),
        }
    })
}

/// A server that has launched the page. `site` is listed unless `config` has a list of its own.
fn browse<'a>(desk: &'a Desk, engine: &str, site: &Site, path: &str, mut config: Value) -> Gate<'a> {
    (config["apps"], config["limits"]) = (json!({"allow": [engine]}), unlimited());
    if config["browser"].is_null() {
        config["browser"] = json!({"sites": [site.host]});
    }
    let mut gate = desk.home.rooted(config);
    gate.act("launch", json!({"app": engine, "open": site.url(path)})).ok();
    gate.await_text("Sign in");
    gate
}

/// The method and the path of each request that is no GET.
fn changes(site: &Site) -> Vec<String> {
    let changes = site.requests().into_iter().filter(|asked| asked.method() != "GET");
    changes.map(|asked| format!("{} {}", asked.method(), asked.path)).collect()
}

#[track_caller]
fn gets(site: &Site, path: &str) {
    eventually(&format!("a request for {path}"), || site.asked().iter().any(|asked| asked == path));
}

/// The page's one button without a name.
fn icon(gate: &mut Gate) -> Answer {
    let [x, y] = gate.find("Store");
    gate.act("left_click", json!({"coordinate": [x, y - 38]}))
}

/// The pending answer for the request that an input has caused, which on a busy machine may come after its call.
#[track_caller]
fn held(gate: &mut Gate, input: impl FnOnce(&mut Gate) -> Answer) -> Answer {
    let answer = input(gate);
    if answer["status"] != "ok" {
        return answer;
    }
    eventually("a card", || !gate.home.queue().is_empty());
    let late = gate.key("Tab").is("waiting_for_person");
    gate.wait(&late)
}
