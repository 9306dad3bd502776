//! Handing work on: to an endpoint that notes what it gets, and to the real Hermes in front of a scripted model.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Asked, Desk, Home, Site, eventually, installed, pause};

const KEY: &str = "0f3a9c7e5b1d4f6a8c2e0b9d7f5a3c1e";

fn said_by(asked: &Asked, role: &str) -> Vec<String> {
    let body: Value = serde_json::from_str(&asked.body).unwrap_or_default();
    let messages = body["messages"].as_array().into_iter().flatten().filter(|message| message["role"] == role);
    messages.map(|message| message["content"].as_str().unwrap_or_default().to_owned()).collect()
}

/// It answers with all that the user has said, and refuses or dawdles if told to.
fn endpoint() -> Site {
    Site::answering(|asked| {
        let heard = said_by(asked, "user").join(" + ");
        pause(if heard.contains("dawdle") { 5000 } else { 0 });
        let message = json!({"role": "assistant", "content": format!("heard {heard}")});
        let answer = json!({"id": "c", "model": "m", "choices": [{"index": 0, "message": message, "delta": message, "finish_reason": "stop"}]});
        let (head, body) = match serde_json::from_str::<Value>(&asked.body) {
            _ if heard.contains("refuse") => {
                ("502 No", json!({"error": {"message": format!("bad key {KEY}")}}).to_string())
            }
            Ok(body) if body["stream"] == true => {
                ("200 OK\r\nContent-Type: text/event-stream", format!("data: {answer}\n\ndata: [DONE]\n\n"))
            }
            Ok(_) => ("200 OK\r\nContent-Type: application/json", answer.to_string()),
            Err(_) => ("404 No", String::new()),
        };
        (head.into(), body.into())
    })
}

/// Sending to it only notifies.
fn configure(home: &Home, target: Value) {
    home.file(".deskgate/.env", format!("API_SERVER_KEY={KEY}\n"));
    let config =
        json!({"profile": "form-fill", "approval": {"wait": "0s", "alert": "none"}, "handoff": {"writer": target}});
    home.file(".deskgate/config.json", config.to_string());
}

fn send(home: &Home, text: &str, more: &[&str]) -> (bool, String) {
    home.file("material", text);
    home.said(&[&["handoff", "--file", "material"], more].concat())
}

#[test]
fn it_asks_shows_the_scrubbed_text_and_publishes_only_with_a_second_yes() {
    let (home, site) = (Home::new(), endpoint());
    let target = json!({"writer": {"url": site.url("/v1"), "skill_file": "/opt/skills/notes.md"}});
    let mut gate = home.gate(json!({"handoff": target}));
    assert!(
        gate.tools().contains(&"handoff_send".into()) && !home.gate(json!({})).tools().contains(&"handoff_send".into())
    );
    gate.call("handoff_send", json!({"target": "writer", "text": " \n"})).is("invalid_arguments");
    gate.call("handoff_send", json!({"target": "writer", "mode": "publish"})).is("not_found");
    let text = "db at 10.1.2.3:5432 fell over, password: hunter7, see /var/log/db.log";
    let parked = gate.call("handoff_send", json!({"target": "writer", "text": text, "mode": "write_up"})).is("pending");
    let left = "db at [address 1]:[port 1] fell over, password: [credential 1] see [path 1]";
    assert_eq!(
        (&home.queue()[0]["detail"], &home.queue()[0]["kinds"], site.asked().len()),
        (&json!(left), &json!(["send"]), 0)
    );
    assert!(gate.approved(parked).is("ok").text().ends_with(left));
    let (rules, message) =
        (said_by(&site.requests()[0], "system").concat(), said_by(&site.requests()[0], "user").concat());
    assert!(rules.contains("draft only") && rules.contains("/opt/skills/notes.md") && message.contains("Pitfalls"));

    let mut gate =
        home.gate(json!({"handoff": target, "rules": [{"match": {"tool": "handoff_send"}, "then": "allow"}]}));
    gate.call("handoff_send", json!({"target": "writer", "text": "Shorter"})).ok();
    let parked = gate.call("handoff_send", json!({"target": "writer", "mode": "publish"})).is("pending");
    assert_eq!(home.queue()[0]["detail"], "heard Shorter");
    gate.approved(parked).ok();
    assert_eq!(site.requests().iter().map(|asked| said_by(asked, "system").len()).collect::<Vec<_>>(), [1, 1, 0]);
    assert!(!home.has_stored("hunter7"));
}

#[test]
fn an_interrupted_handoff_leaves_no_request() {
    let (home, site) = (Home::new(), endpoint());
    let config = home.config(json!({"handoff": {"writer": {"url": site.url("/v1")}}}));
    home.file("material", "Hello");
    let words = [crate::support::BINARY, "handoff", "--file", "material", "--config", &config];
    let mut waiting = home.command(&words).stderr(std::process::Stdio::null()).spawn().unwrap();
    crate::support::eventually("it has parked", || home.record(&[]).iter().any(|call| call["status"] == "pending"));
    crate::support::signal(waiting.id(), rustix::process::Signal::INT);
    assert!(!waiting.wait().unwrap().success());
    assert_eq!((home.queue().len(), site.asked().len()), (0, 0));
}

#[test]
fn conversations_are_kept_apart_and_the_key_is_never_stored() {
    let (mut home, site, proxy) = (Home::new(), endpoint(), endpoint());
    home.env.push(("http_proxy".into(), proxy.url("")));
    configure(&home, json!({"url": site.url(""), "session_key": "desk"}));
    for more in [&[][..], &["--model", "small"], &["--conversation", "other"], &["--new"], &[]] {
        assert_eq!(send(&home, "hello", more), (true, "heard hello\n".into()));
    }
    let requests = site.requests();
    let ids: Vec<_> = requests.iter().map(|asked| asked.header("X-Hermes-Session-Id").unwrap()).collect();
    assert_eq!(
        ids.iter().map(|id| ids.iter().position(|first| first == id).unwrap()).collect::<Vec<_>>(),
        [0, 0, 2, 3, 3]
    );
    let headers = ["Authorization", "X-Hermes-Session-Key"].map(|name| requests[1].header(name).unwrap());
    assert!(headers == [format!("Bearer {KEY}").as_str(), "desk"] && requests[1].body.contains("\"model\":\"small\""));
    assert_eq!((requests[0].path.as_str(), proxy.asked().len()), ("/v1/chat/completions", 0));

    assert!(send(&home, "refuse", &[]).1.contains("502. It said: bad key [removed]"));
    assert!(send(&home, "dawdle", &["--timeout", "0.3"]).1.contains("timeout"));
    assert!(
        send(&home, &format!("key {KEY} on nas.local"), &["--dry-run"]).1.starts_with("key [removed] on [address 1]\n")
    );
    home.fails(&["handoff"], "empty");
    let task = home.record(&[])[0]["task"].as_str().unwrap().to_owned();
    assert!(home.succeeds(&["handoff", "--task", &task]).contains("handoff_send \"writer\""));
    assert!(site.asked().len() == 8 && !home.has_stored(KEY));
}

#[test]
fn the_oldest_file_of_the_inbox_is_archived_only_on_success() {
    let (home, site) = (Home::new(), endpoint());
    configure(&home, json!({"url": site.url(""), "inbox": "~/inbox"}));
    for (name, text, hours) in [("empty", "", 4), ("z", "first", 3), ("a", "refuse", 2), ("archive/z", "earlier", 1)] {
        let file = std::fs::File::open(home.file(&format!("inbox/{name}"), text)).unwrap();
        file.set_modified(std::time::SystemTime::now() - std::time::Duration::from_hours(hours)).unwrap();
    }
    assert!(home.succeeds(&["handoff", "--inbox"]).starts_with("heard first"));
    home.fails(&["handoff", "--inbox"], "502");
    assert_eq!(
        ["a", "archive/z", "archive/2-z"].map(|name| home.read(&format!("inbox/{name}"))),
        ["refuse", "earlier", "first"]
    );
    std::fs::remove_file(home.path("inbox/a")).unwrap();
    assert!(home.succeeds(&["handoff", "--inbox"]).contains("nothing was sent") && site.asked().len() == 2);
}

#[test]
fn a_command_prefix_reaches_it_with_python_or_with_curl() {
    let (site, text) = (endpoint(), "it's \"$(x)\" \\n é\nEOF");
    for program in ["python3", "curl", "true"] {
        let home = Home::new();
        std::fs::create_dir(home.path("bin")).unwrap();
        ["sh", program].iter().for_each(|name| {
            std::os::unix::fs::symlink(format!("/usr/bin/{name}"), home.path("bin").join(name)).unwrap()
        });
        configure(&home, json!({"url": site.url(""), "exec": format!("env -i PATH={}", home.path("bin").display())}));
        let (worked, said) = send(&home, text, &[]);
        assert!(
            if program == "true" {
                said.contains("neither python3 nor curl")
            } else {
                worked && said == format!("heard {text}\n")
            },
            "{said}"
        );
    }
    assert!(
        site.requests()
            .iter()
            .map(|asked| asked.header("Authorization"))
            .eq([Some(format!("Bearer {KEY}").as_str()); 2])
    );
}

#[test]
fn the_real_hermes_lists_the_tools_and_keeps_a_conversation() {
    let (desk, model) = (Desk::new(), endpoint());
    let (home, hermes) = (&desk.home, installed("hermes/bin/hermes"));
    let provider = json!({"provider": "custom", "base_url": model.url("/v1"), "default": "scripted", "api_key": "none", "context_length": 128_000});
    let offline = format!(
        "security: {{tirith_enabled: false, allow_lazy_installs: false}}\nmodel_catalog: {{enabled: false}}\nmodel: {provider}\n"
    );
    home.file(".hermes/config.yaml", &offline);
    home.succeeds(&["install", "hermes"]);
    assert!(desk.run(&[&hermes, "mcp", "test", "deskgate"]).contains("fill_form"));
    home.succeeds(&["install", "hermes", "--undo"]);

    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = [("ENABLED", "true"), ("KEY", KEY), ("HOST", "127.0.0.1"), ("PORT", &address.port().to_string())];
    let mut command = home.command(&[&hermes, "gateway", "run"]);
    // Whatever it would fetch ends at the scripted model, which has nothing.
    command
        .envs([("https_proxy", model.url("")), ("no_proxy", "127.0.0.1".into())])
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    desk.keep(command.envs(server.map(|(name, value)| (format!("API_SERVER_{name}"), value.to_owned()))));
    eventually("Hermes listens", || TcpStream::connect(address).is_ok());
    configure(home, json!({"url": format!("http://{address}"), "session_key": "desk"}));
    for (text, more, heard) in [("one", &[][..], "one"), ("two", &[], "one + two"), ("one", &["--new"], "one")] {
        assert_eq!(send(home, text, more), (true, format!("heard {heard}\n")));
    }
}
