//! Which pages are shown, and how files come and go.

use serde_json::json;

use super::{ENGINES, browse, desk, gets, held, site};
use crate::support::eventually;

#[test]
fn no_way_leads_to_an_unlisted_site_or_out_of_the_roots() {
    for engine in ENGINES {
        let (desk, site, other) = (desk(), site(), site());
        let start = format!("/?other={}", other.url(""));
        let mut gate = browse(&desk, engine, &site, &start, json!({}));
        assert_eq!(gate.call("windows", json!({}))["windows"][0]["url"], site.url(&start));
        let secret = desk.file("outside.txt", "outside").display().to_string();
        for open in [other.url("/"), "about:config".into(), secret.clone()] {
            gate.act("launch", json!({"app": engine, "open": open})).is("denied_by_policy");
        }
        let to_script = "javascript:fetch('/script')";
        for address in
            [&secret, &format!("file://{secret}"), to_script, "data:text/html,a", "about:config", "mailto:a@b"]
        {
            gate.key("ctrl+l").ok();
            gate.write(&format!("{address}\n")).is("denied_by_policy");
        }
        gate.key("Escape").ok();
        gate.key("Escape").ok();

        // A refusal may come too late for its call, and the next one tells of it then.
        let refusals = || desk.home.record(&[]).iter().filter(|it| it["tool"] == "browser/request").count();
        for (nth, label) in ["Away", "Hop", "Popup"].into_iter().enumerate() {
            gate.act("launch", json!({"app": engine, "open": site.url(&start)})).ok();
            gate.await_text("Sign in");
            let mut said = gate.press(label).head.to_string();
            eventually("a refusal", || refusals() == nth + 1);
            eventually("word of it", || {
                said += &gate.call("status", json!({})).head.to_string();
                said.contains("browser.sites does not list")
            });
        }
        gate.key("ctrl+l").ok();
        gate.write(&(other.url("/typed") + "\n"));
        eventually("a refusal", || refusals() == 4);
        assert!(other.asked().is_empty() && !site.asked().contains(&"/script".into()), "{engine}");

        gate.act("launch", json!({"app": engine, "open": site.url(&start)})).ok();
        gate.await_text("Sign in");
        gate.press("Embed").ok();
        gate.call("wait_for", json!({"network_idle": true})).ok();
        gets(&other, "/picture");
        gets(&other, "/frame");

        desk.home.file("work/report.txt", "old");
        let mut told = gate.press("Report").is("ok")["downloads"].clone();
        eventually("word of the download", || {
            told = if told.is_null() { gate.call("status", json!({}))["downloads"].clone() } else { told.take() };
            !told.is_null()
        });
        assert_eq!(told, json!([desk.home.path("work/report (1).txt")]));
        assert_eq!([desk.home.read("work/report.txt"), desk.home.read("work/report (1).txt")], ["old", "new"]);

        gate.fill(&[("Paper", &secret)]).is("denied_by_policy");
        gate.fill(&[("Paper", "report.txt")]).ok();

        // The history in one, the add-ons in the other.
        gate.key(if engine == "chromium" { "ctrl+h" } else { "ctrl+shift+a" }).ok();
        eventually("its page", || !desk.title().contains("Records"));
        gate.settle();
        assert!(!gate.call("read_ui", json!({})).text().contains("By group"));
        gate.key("Tab").is("denied_by_policy");
        gate.key("ctrl+t").ok();
    }
}

#[test]
fn an_unlisted_public_site_is_one_question() {
    let (desk, site) = (desk(), site());
    // The browser finds the name on loopback, as it would a public address.
    let wrapper = desk.home.read("bin/chromium").replace("MAP * ", &format!("MAP news.invalid {}, MAP * ", site.host));
    desk.file("bin/chromium", &wrapper);
    let mut gate = browse(&desk, "chromium", &site, "/?other=http://news.invalid", json!({}));
    gate.parks("send", |gate| held(gate, |gate| gate.press("Away")));
    gate.confirmed("send", &["news.invalid/link"], |gate| held(gate, |gate| gate.press("Away")));
    gate.await_text("Elsewhere");
    gate.confirmed("send", &[], |gate| {
        gate.act("launch", json!({"app": "chromium", "open": "http://news.invalid/two"}))
    });
    gets(&site, "/two");
    assert_eq!(site.asked().iter().filter(|path| *path == "/link").count(), 1);
}
