//! What passes through, for a client of either protocol era and a server of either.

use serde_json::{Value, json};

use super::{heard, plain, with};
use crate::support::{Home, eventually};

const PAIRS: [(bool, &[&str]); 4] = [(false, &[]), (false, &["modern"]), (true, &[]), (true, &["modern"])];

#[test]
fn tools_resources_prompts_and_their_news_cross_every_pair_of_eras() {
    for (modern, moods) in PAIRS {
        let home = Home::new();
        let mut gate =
            home.gate_in(modern, json!({"mcp_servers": {"m": plain(&home, "m", &[]), "n": plain(&home, "n", moods)}}));
        for name in ["m", "n"] {
            assert_eq!(gate.call(&format!("mcp_{name}_echo"), json!({"count": "2"}))["arguments"]["count"], 2);
        }
        assert_eq!(gate.rpc("resources/list", json!({}))["resources"][1]["uri"], "note://n/1");
        assert_eq!(gate.rpc("resources/read", json!({"uri": "note://n/by/7"}))["contents"][0]["text"], "from n");
        assert_eq!(gate.call("resource_read", json!({"uri": "note://m/1"})).is("ok").text(), "from m");
        assert!(gate.call("resource_read", json!({})).is("ok").text().contains("note://n/by/{id}"));
        gate.call("resource_read", json!({"uri": "other://a"})).is("not_found");
        let prompt = gate.rpc("prompts/get", json!({"name": "mcp_n_greet", "arguments": {"who": "you"}}));
        assert_eq!(prompt["messages"][0]["content"]["text"], "greet you from n");
        let partial =
            json!({"ref": {"type": "ref/prompt", "name": "mcp_n_greet"}, "argument": {"name": "who", "value": "y"}});
        assert_eq!(gate.rpc("completion/complete", partial)["completion"]["values"], json!(["greet n"]));

        gate.rpc("tools/call", json!({"name": "mcp_n_chatter", "_meta": {"progressToken": "mine"}}));
        let along = gate
            .heard
            .iter()
            .map(|note| &note["params"])
            .filter(|said| said["progressToken"] == "mine" || !said["level"].is_null());
        assert_eq!(
            along.map(|said| said.get("progress").unwrap_or(&said["level"]).clone()).collect::<Value>(),
            json!([1.0, 2.0, "error"])
        );

        match modern {
            true => gate.begin(
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true, "resourceSubscriptions": ["note://n/1"]}}),
            ),
            false => gate.begin("resources/subscribe", json!({"uri": "note://n/1"})),
        };
        let asked =
            || json!([heard(&home, "n", "resources/subscribe"), heard(&home, "n", "subscriptions/listen")]).to_string();
        eventually("the server is asked to watch", || asked().contains("note://n/1"));
        gate.heard.clear();
        gate.call("mcp_n_touch", json!({}));
        gate.hear(|message| message["method"] == "notifications/tools/list_changed");
        gate.hear(|message| message["params"]["uri"] == "note://n/1");
    }
}

#[test]
fn questions_cross_every_pair_of_eras_and_one_approval_covers_the_call() {
    for (modern, moods) in PAIRS {
        let home = Home::new();
        let servers =
            json!({"n": plain(&home, "n", moods), "s": with(plain(&home, "s", moods), json!({"sampling": true}))});
        let mut gate = home.gate_in(modern, json!({"mcp_servers": servers}));
        let yes = json!({"action": "accept", "content": {"name": "Zoë"}});
        let (question, result) = gate.answering(json!({"name": "mcp_n_ask"}), yes.clone());
        assert!(question["params"]["message"] == "Who?" && result.head.to_string().contains("Zoë"), "{result:?}");

        let sample = json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Paris"}});
        assert!(gate.answering(json!({"name": "mcp_s_sample"}), sample).1.head.to_string().contains("Paris"));
        assert!(gate.call("mcp_n_sample", json!({})).head.to_string().contains("sampling is off"));

        let parked = gate.call("mcp_n_delete_note", json!({"text": "ask"})).is("pending");
        home.approve(&parked);
        let wait = json!({"name": "approval_wait", "arguments": {"id": parked.id()}});
        assert!(gate.answering(wait, yes).1.head.to_string().contains("Zoë"));
        gate.call("mcp_n_delete_note", json!({"text": "ask"})).is("pending");
        assert!(
            home.gate(json!({"mcp_servers": servers}))
                .call("mcp_n_ask", json!({}))
                .head
                .to_string()
                .contains("no elicitation")
        );
    }
}

#[test]
fn a_modern_client_reaches_old_servers_that_ignore_or_die_of_its_greeting() {
    let home = Home::new();
    let servers = json!({"deaf": plain(&home, "deaf", &["deaf"]), "brittle": plain(&home, "brittle", &["brittle"])});
    let mut gate = home.gate_in(true, json!({"mcp_servers": servers}));
    for name in ["deaf", "brittle"] {
        assert_eq!(gate.call(&format!("mcp_{name}_echo"), json!({}))["server"], name);
    }
}

#[test]
fn a_stop_and_a_rule_hold_for_resources_too() {
    let home = Home::new();
    let rules = json!([{"match": {"tool": "resource_read"}, "then": "deny"}]);
    let mut gate = home.gate(json!({"mcp_servers": {"n": plain(&home, "n", &[])}, "rules": rules}));
    let mut refusal = |method, params| {
        let id = gate.begin(method, params);
        gate.hear(|message| message["id"] == id)["error"]["data"]["status"].clone()
    };
    assert_eq!(refusal("resources/read", json!({"uri": "note://n/1"})), "denied_by_policy");
    home.cli(&["stop"]);
    assert_eq!(refusal("prompts/get", json!({"name": "mcp_n_greet"})), "stopped");
    assert!(heard(&home, "n", "resources/read").is_empty() && heard(&home, "n", "prompts/get").is_empty());
}
