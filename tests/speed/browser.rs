//! How much longer a page of 200 resources takes in a guarded browser.

use serde_json::json;

use crate::support::{Desk, Site, eventually, pause, unlimited};
use crate::{report, state};

/// Guarded and not take turns, each with a new browser.
const ROUNDS: usize = 3;
const LOADS: usize = 10;

/// It tells its own time, from the start of its navigation until all has come.
fn page() -> String {
    let tags = (0..180).map(|nth| match nth % 9 {
        0 => format!("<link rel=stylesheet href=/{nth}.css>"),
        1 | 2 => format!("<script defer src=/{nth}.js></script>"),
        _ => format!("<img src=/{nth}.svg>"),
    });
    let script = "const data = Array.from({length: 20}, (_, nth) => fetch(`/api/${nth}`).then((it) => it.text()));
        onload = () => Promise.all(data).then(() => fetch('/took/' + performance.now()));";
    format!("<!doctype html><title>Heavy</title><script>{script}</script>{}", tags.collect::<String>())
}

pub fn run() {
    let site = Site::new(|path| {
        let (kind, body) = match path.rsplit('.').next() {
            Some("/") => ("text/html", page()),
            Some("svg") => ("image/svg+xml", "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>".into()),
            Some("css") => ("text/css", "p {}".into()),
            _ => ("text/javascript", "0".into()),
        };
        (format!("200 OK\r\nContent-Type: {kind}\r\nCache-Control: no-store"), body.into())
    });
    let took =
        || -> Vec<f64> { site.asked().iter().filter_map(|it| it.strip_prefix("/took/")?.parse().ok()).collect() };
    for engine in ["chromium", "firefox-esr"] {
        println!("a page of 200 resources in {engine}");
        let mut times = [Vec::new(), Vec::new()];
        for is_guarded in [false, true].repeat(ROUNDS) {
            let desk = Desk::new().with_offline_browsers(is_guarded);
            let mut config = json!({"apps": {"allow": [engine]}, "limits": unlimited()});
            if is_guarded {
                config["browser"] = json!({"sites": [site.host]});
            }
            let (mut gate, before) = (desk.gate(config), took().len());
            gate.act("launch", json!({"app": engine, "open": site.url("/")})).ok();
            eventually("the first load", || took().len() > before);
            pause(5000);
            for nth in 0..LOADS {
                // Another key in between, or the same reload would count as a loop.
                gate.batch(
                    json!([{"action": "mouse_move", "coordinate": [200 + nth, 600]}, {"action": "key", "text": "F5"}]),
                )
                .ok();
                pause(1500);
                eventually("a load", || took().len() > before + nth + 1);
            }
            times[usize::from(is_guarded)].extend(&took()[before + 1..]);
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [plain, guarded] = times.each_ref().map(|times| times[times.len() / 2]);
        ["unguarded", "guarded"].into_iter().zip(times).for_each(|(what, times)| report(what, times));
        state("guarded, times as long", guarded / plain);
    }
}
