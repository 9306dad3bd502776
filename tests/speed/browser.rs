//! How much longer a page of 200 resources takes in a guarded browser.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::json;

use crate::support::{Desk, Site, eventually, pause, unlimited};
use crate::{report, state};

/// Guarded and not take turns, each with a new browser.
const ROUNDS: usize = 2;
const LOADS: usize = 5;
/// In ms before each answer: the round trip of Lighthouse's desktop profile, and none, which leaves only processor time.
const DELAYS: [u64; 2] = [40, 0];
const PIXEL: &[u8] = b"GIF89a\x01\0\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// It tells its own time, from the start of its navigation until all has come.
fn page() -> String {
    let tags = (0..180).map(|nth| match nth % 9 {
        0 => format!("<link rel=stylesheet href=/{nth}.css>"),
        1 | 2 => format!("<script defer src=/{nth}.js></script>"),
        _ => format!("<img src=/{nth}.gif>"),
    });
    let script = "const data = Array.from({length: 20}, (_, nth) => fetch(`/api/${nth}`).then((it) => it.text()));
        onload = () => Promise.all(data).then(() => fetch('/took/' + performance.now()));";
    format!("<!doctype html><title>Heavy</title><script>{script}</script>{}", tags.collect::<String>())
}

pub fn run() {
    static DELAY: AtomicU64 = AtomicU64::new(0);
    let site = Site::new(|path| {
        pause(DELAY.load(Ordering::SeqCst));
        let (kind, body) = match path.rsplit('.').next() {
            Some("/") => ("text/html", page().into()),
            Some("gif") => ("image/gif", PIXEL.into()),
            Some("css") => ("text/css", "p {}".into()),
            _ => ("text/javascript", "0".into()),
        };
        (format!("200 OK\r\nContent-Type: {kind}\r\nCache-Control: no-store"), body)
    });
    let took =
        || -> Vec<f64> { site.asked().iter().filter_map(|it| it.strip_prefix("/took/")?.parse().ok()).collect() };
    for engine in ["chromium", "firefox-esr"] {
        let mut times = DELAYS.map(|_| [Vec::new(), Vec::new()]);
        for is_guarded in [false, true].repeat(ROUNDS) {
            let desk = Desk::new().with_offline_browsers(is_guarded);
            let mut config = json!({"apps": {"allow": [engine]}, "limits": unlimited()});
            if is_guarded {
                config["browser"] = json!({"sites": [site.host]});
            }
            let (mut gate, before) = (desk.gate(config), took().len());
            gate.act("launch", json!({"app": engine, "open": site.url("/")})).ok();
            eventually("the first load", || took().len() > before);
            pause(4000);
            for (nth, which) in [0, 1].repeat(LOADS).into_iter().enumerate() {
                DELAY.store(DELAYS[which], Ordering::SeqCst);
                // Another input in between, or the same reload would count as a loop.
                let moved = json!({"action": "mouse_move", "coordinate": [200 + nth, 600]});
                gate.batch(json!([moved, {"action": "key", "text": "F5"}])).ok();
                while took().len() <= before + nth + 1 {
                    pause(300);
                }
                times[which][usize::from(is_guarded)].extend(took().pop());
                pause(500);
            }
        }
        for (delay, mut times) in DELAYS.into_iter().zip(times) {
            println!("a page of 200 resources in {engine}, each after {delay} ms");
            times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
            let [plain, guarded] = times.each_ref().map(|times| times[times.len() / 2]);
            ["unguarded", "guarded"].into_iter().zip(times).for_each(|(what, times)| report(what, times));
            state("guarded, times as long", guarded / plain);
        }
    }
}
