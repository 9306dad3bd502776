//! Cards on a real ntfy server and at a webhook, and the record at a real OpenTelemetry collector.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Gate, Home, Site, eventually, installed, pause};

/// A server on loopback, which writes what it says to the file `said`.
struct Server(Child, String);

impl Server {
    fn start(home: &Home, words: impl Fn(&str) -> String) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let (words, said) = (words(&address), std::fs::File::create(home.path("said")).unwrap());
        let child = home.command(&words.split(' ').collect::<Vec<_>>()).stdout(said).stderr(Stdio::null()).spawn();
        eventually("the server listens", || std::net::TcpStream::connect(&address).is_ok());
        Self(child.unwrap(), format!("http://{address}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn curl(home: &Home, words: &[&str]) -> String {
    String::from_utf8(home.command(&[&["curl", "--silent", "--fail"], words].concat()).output().unwrap().stdout)
        .unwrap()
}

#[test]
fn a_phone_approves_and_denies_through_ntfy_and_a_replayed_or_forged_answer_does_nothing() {
    let home = Home::new();
    let ntfy = Server::start(&home, |at| {
        format!("{} serve --listen-http {at} --base-url http://{at}", installed("ntfy/bin/ntfy"))
    });
    let topic = format!("{}/desk-7f3a91", ntfy.1);
    let approval = json!({"wait": "0s", "notify": [{"ntfy": topic}]});
    let mut gate = home.rooted(json!({"approval": approval, "web": {"allow": ["127.0.0.1"]}}));
    let park = |gate: &mut Gate, name: &str| {
        home.file(&format!("work/{name}"), "x");
        let (parked, mut card) = (gate.call("file_delete", json!({"path": name})).is("pending"), None);
        eventually("the card is on the phone", || {
            let all = curl(&home, &[&format!("{topic}/json?poll=1")]);
            card =
                all.lines().find(|line| line.contains(name)).map(|line| serde_json::from_str::<Value>(line).unwrap());
            card.is_some()
        });
        (parked, card.unwrap()["actions"].take())
    };
    let post = |button: &Value, body: &str| {
        assert!(curl(&home, &["--data", body, button["url"].as_str().unwrap()]).contains("message"))
    };
    let press = |button: &Value| post(button, button["body"].as_str().unwrap());

    let (first, buttons) = park(&mut gate, "one.txt");
    assert_eq!([&buttons[0]["label"], &buttons[1]["label"]], ["Approve", "Deny"]);
    assert!(!home.has_stored(buttons[0]["body"].as_str().unwrap()));
    gate.call("web_fetch", json!({"url": format!("{topic}/json?poll=1")}))
        .is("denied_by_policy")
        .says("where the person answers");
    press(&buttons[0]);
    eventually("it is approved", || home.queue().is_empty());
    gate.wait(&first).ok();
    assert!(!home.path("work/one.txt").exists());

    let (second, others) = park(&mut gate, "two.txt");
    press(&buttons[0]);
    let secret = others[0]["body"].as_str().unwrap();
    for forged in [second.id(), "approve", &secret[1..], &format!("{secret}0"), &format!("0{secret}")] {
        post(&others[0], forged);
    }
    pause(500);
    gate.wait(&second).is("pending");
    press(&others[1]);
    eventually("it is denied", || home.queue().is_empty());
    press(&others[0]);
    pause(500);
    gate.wait(&second).is("denied_by_person");
    assert!(home.path("work/two.txt").exists());
    eventually("both are taken off the phone", || {
        curl(&home, &[&format!("{topic}/json?poll=1")]).matches("message_delete").count() == 2
    });

    // A card's buttons go with its server, and the next one sends new ones.
    let (third, _) = park(&mut gate, "three.txt");
    drop(gate);
    let latest = || {
        let all = curl(&home, &[&format!("{topic}/json?poll=1")]);
        serde_json::from_str::<Value>(all.lines().last().unwrap()).unwrap()["actions"].take()
    };
    eventually("it has no buttons", || latest().is_null());
    let mut gate = home.rooted(json!({"approval": approval}));
    gate.wait(&third).is("pending");
    eventually("it has new ones", || latest().is_array());
    press(&latest()[0]);
    eventually("it is approved", || home.queue().is_empty());
    gate.wait(&third).ok();
}

#[test]
fn a_webhook_gets_the_card_without_secrets_and_one_that_is_down_holds_nothing_up() {
    let (home, site) = (Home::new(), Site::new(|_| ("200 OK".into(), Vec::new())));
    home.file(".env", format!("HOOK={}\nTOKEN=tk-0123456789\n", site.url("/cards")));
    let notify = json!([{"webhook": "http://127.0.0.1:1/down"}, {"webhook": "${HOOK}", "token": "${TOKEN}"}]);
    let mut gate = home.rooted(json!({"approval": {"wait": "0s", "notify": notify}}));
    let parked = gate.call("file_write", json!({"path": ".env", "content": "PIN=swordfish\n"})).is("pending");
    eventually("the card arrives", || site.requests().len() == 1);
    let sent = &site.requests()[0];
    let card: Value = serde_json::from_str(&sent.body).unwrap();
    assert_eq!(
        (&card["id"], &card["tool"], sent.header("authorization")),
        (&parked["id"], &json!("file_write"), Some("Bearer tk-0123456789"))
    );
    assert!(card["text"].as_str().unwrap().contains(".env") && !sent.body.contains("swordfish"), "{card}");
    gate.approved(parked).ok();
    gate.call("shell_exec", json!({"command": "echo swordfish >.env"})).is("pending");
    eventually("the next arrives", || site.requests().len() == 2);
    let sent = &site.requests()[1].body;
    assert!(sent.contains(r#""holds_secret":true"#) && !sent.contains("swordfish"), "{sent}");

    for (wrong, said) in [
        (json!({}), "either `webhook` or `ntfy`"),
        (json!({"ntfy": "https://ntfy.sh/"}), "topic"),
        (json!({"ntfy": "${HOOK}"}), "no variable"),
        (json!({"webhook": "file:///a"}), "no http"),
        (json!({"webhook": "${UNSET}"}), "UNSET"),
    ] {
        home.fails(&["policy", "check", "--config", &home.config(json!({"approval": {"notify": [wrong]}}))], said);
    }
}

#[test]
fn each_call_is_a_span_at_a_collector_and_one_that_is_down_changes_nothing() {
    let mut home = Home::new();
    let rotel = home.command(&["find", &installed("python/lib"), "-name", "rotel-agent"]).output().unwrap().stdout;
    let rotel = String::from_utf8(rotel).unwrap().trim().to_owned();
    let options =
        "--otlp-grpc-endpoint 127.0.0.1:0 --exporter blackhole --debug-log traces --debug-log-verbosity detailed";
    let collector = Server::start(&home, |at| format!("{rotel} start --otlp-http-endpoint {at} {options}"));
    home.env.push(("OTEL_EXPORTER_OTLP_ENDPOINT".into(), collector.1.clone()));
    home.env.push(("OTEL_RESOURCE_ATTRIBUTES".into(), "host.name=desk-17".into()));
    let work = |home: &Home| {
        let (mut gate, trace) = (home.rooted(json!({})), "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01");
        let call = json!({"name": "file_write", "arguments": {"path": "a", "content": "swordfish"}, "_meta": {"traceparent": trace}});
        assert_eq!(gate.rpc("tools/call", call)["isError"], false);
        gate.parks("access", |gate| gate.call("shell_exec", json!({"command": "echo swordfish >.env"})));
        gate.parks("delete", |gate| gate.call("file_delete", json!({"path": "a"})));
    };
    work(&home);
    eventually("the spans arrive", || home.read("said").contains("tools/call approval_wait"));
    let said = home.read("said");
    for fact in [
        "tools/call file_write",
        "4bf92f3577b34da6a3ce929d0e0e4736",
        "gen_ai.tool.name",
        "tool_error",
        "pending",
        "desk-17",
    ] {
        assert!(said.contains(fact), "no {fact} in {said}");
    }
    assert!(!said.contains("swordfish"));
    drop(collector);
    work(&home);
}
