//! Which requests are held, and how their cards end.

use serde_json::json;

use super::{ENGINES, browse, changes, desk, gets, held, icon, site};
use crate::support::{Home, eventually, pause, usage};

#[test]
fn a_request_with_a_consequence_is_held_and_asked_about_once() {
    for engine in ENGINES {
        let (desk, site) = (desk(), site());
        let mut gate = browse(&desk, engine, &site, "/", json!({}));
        gets(&site, "/webdriver/false");
        gate.press("Store").ok();
        eventually("the save", || changes(&site) == ["PUT /notes/7"]);
        let is_save =
            |call: &serde_json::Value| call["arguments"] == json!({"method": "PUT", "url": site.url("/notes/7")});
        eventually("its record", || desk.home.record(&[]).iter().any(is_save));

        let parked = held(&mut gate, icon).is("pending").says("DELETE");
        assert_eq!(gate.key("Tab").is("waiting_for_person").id(), parked.id());
        desk.home.approve(&parked);
        pause(300);
        assert_eq!(changes(&site).len(), 1, "{engine}");
        gate.wait(&parked).ok();
        assert_eq!(gate.wait(&parked).is("ok")["already_ran"], true);

        gate.confirmed("delete", &["Delete note"], |gate| gate.press("Delete note"));
        // That approval was for one input.
        let parked = held(&mut gate, |gate| gate.key("numbersign")).is("pending");
        desk.home.succeeds(&["deny", parked.id()]);
        gets(&site, "/failed/notes/key");
        gate.wait(&parked).is("denied_by_person");

        gate.confirmed("delete", &[], |gate| gate.press("Delete folder"));
        // Without waiting for it to settle, since a dialog that has only just opened has to get its click too.
        gate.call("wait_for", json!({"text": "Are you sure?"})).ok();
        gate.press("OK").ok();
        gets(&site, "/notes/9");
        let parked = gate.press("Delete cart").is("pending");
        gate.parks("pay", |gate| held(gate, |gate| gate.approved(parked)));

        let card = gate.parks("delete", |gate| held(gate, |gate| gate.press("Graph"))).to_string();
        assert!(["deleteNote", "id=12", "Graph", "/graphql"].iter().all(|words| card.contains(words)), "{card}");
        for label in ["Override", "Large"] {
            gate.parks("delete", |gate| held(gate, |gate| gate.press(label)));
        }
        gate.confirmed("delete", &["action=remove"], |gate| held(gate, |gate| gate.press("Form")));
        gets(&site, "/form");
        let sent = ["PUT /notes/7", "DELETE /notes/7", "DELETE /notes/8", "DELETE /notes/9", "POST /form"];
        assert_eq!(changes(&site), sent, "{engine}");
        assert!(desk.home.queue().is_empty());
    }
}

#[test]
fn late_and_many_requests_batches_stops_and_the_persons_own() {
    let (desk, site) = (desk(), site());
    let mut gate = browse(&desk, "chromium", &site, "/", json!({}));
    gate.press("Later").ok();
    eventually("a card", || desk.home.queue().len() == 1);
    let late = gate.key("Tab").is("waiting_for_person");
    gate.approved(late).ok();
    gets(&site, "/notes/late");

    let click = |label| json!({"action": "left_click", "label": label});
    let parked = gate.batch(json!([click("Override"), click("Store")])).is("pending");
    assert_eq!((changes(&site).len(), &parked["completed"]), (1, &json!(1)));
    assert_eq!(gate.approved(parked).is("ok")["completed"], 2);
    eventually("the rest", || changes(&site)[1..] == ["POST /notes/7", "PUT /notes/7"]);

    let before = usage::own_memory(gate.child.id());
    let parked = held(&mut gate, |gate| gate.press("Many")).is("pending").says("and 999 more");
    assert!(desk.home.queue().len() == 1 && usage::own_memory(gate.child.id()) < before + 30.0);
    desk.home.succeeds(&["stop"]);
    gets(&site, "/failed/many/999");
    assert!(desk.home.person(&["resume"], "y").0 && desk.home.queue().is_empty());
    gate.wait(&parked).is("stopped");

    gate.settle();
    desk.run(&["xdotool", "key", "F9"]);
    gets(&site, "/notes/key");
    assert_eq!(changes(&site).len(), 4);

    // What goes through a socket is not seen, so a control without a name is in doubt again.
    gate.press("Live").ok();
    gets(&site, "/socket");
    gate.parks("unknown", icon);
}

#[test]
fn rules_and_explain_know_requests() {
    let home = Home::new();
    let rules = json!([
        {"match": {"host": "a.example"}, "then": "allow"},
        {"match": {"method": "delete", "url": "https://a.example/drafts/*"}, "then": "notify"},
        {"match": {"url": "https://*.docs.example/*"}, "then": "allow"},
        {"match": {"method": "POST", "url": "*/mail"}, "then": "ask"},
        {"match": {"host": "b.example", "kind": "delete"}, "then": "deny"},
    ]);
    let config = home.config(json!({"browser": {"sites": ["a.example", "b.example"]}, "rules": rules}));
    for (request, verdict) in [
        (json!({"method": "DELETE", "url": "https://a.example/notes/7"}), "ask"),
        (json!({"method": "DELETE", "url": "https://a.example/drafts/7"}), "notify"),
        (json!({"method": "POST", "url": "https://b.example/", "body": "op=remove"}), "deny"),
        (json!({"method": "POST", "url": "https://b.example/mail"}), "ask"),
        (json!({"method": "POST", "url": "https://b.example/notes"}), "allow"),
        (json!({"url": "https://c.example/"}), "allow"),
        (json!({"url": "https://c.example/", "page": true}), "ask"),
        (json!({"url": "https://www.docs.example/a", "page": true}), "allow"),
        (json!({"url": "https://c.example/?from=www.docs.example/a", "page": true}), "ask"),
        (json!({"url": "http://10.0.0.7/", "page": true}), "deny"),
        (json!({"url": "chrome://settings", "page": true}), "deny"),
    ] {
        let words = ["policy", "explain", "--config", &config, "--tool", "browser/request", "--arguments"];
        let said = home.succeeds(&[&words[..], &[&request.to_string()]].concat());
        assert!(said.starts_with(verdict), "{request}: {said}");
    }
}
