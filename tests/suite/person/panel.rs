//! Answering, stopping and changing the config in the panel.

use std::io::{Read, Write};

use serde_json::{Value, json};

use super::page::{Page, start_panel};
use crate::gateway::plain;
use crate::support::Desk;
use crate::{bank, notes};

#[test]
fn a_person_approves_denies_and_stops_in_the_panel() {
    let desk = Desk::new();
    let markup = "Delete <img src=x onerror=alert(1)>\u{202e}";
    let app = desk.probe(
        "notes",
        json!({"title": "<b>Notes</b>", "fields": ["Title"], "buttons": ["Refresh", "Delete", markup]}),
    );
    let mut page = Page::open(&desk);
    for (view, text) in [
        ("Timeline", "No calls yet"),
        ("Agents", "No agent is connected"),
        ("Registry", "Built in"),
        ("Requests", "Nothing is waiting"),
    ] {
        page.go(&[&format!("click {view}"), &format!("see {text}")]);
        page.look(&format!("empty-{view}"));
    }
    let mut gate = desk.gate(json!({}));

    let parked = gate.click(&app, "Delete").is("pending");
    page.go(&["see Click the button \"Delete\" in notes", "see min left", "until img[src^=blob]", "until .mark"]);
    let marked = "const [a, b] = ['.mark', 'figure img'].map((it) => document.querySelector(it).getBoundingClientRect()); a.width < b.width / 2";
    assert_eq!((page.order(json!(["evaluate", marked])), app.clicks("Delete")), (json!(true), 0));
    page.go(&["click Approve", "see Nothing is waiting"]);
    gate.wait(&parked).ok();
    assert_eq!(app.clicks("Delete"), 1);

    let parked = gate.click(&app, markup).is("pending");
    page.go(&["see Delete <img src=x onerror=alert(1)>\\u{202e}", "see <b>Notes</b>"]);
    assert_eq!(page.order(json!(["evaluate", "document.querySelectorAll('img[src=x], article b').length"])), 0);
    page.go(&["fill Keep it, please", "press Enter", "see Nothing is waiting"]);
    assert_eq!(gate.wait(&parked).is("denied_by_person")["reason"], "Keep it, please");

    let parked = gate.click(&app, "Delete").is("pending");
    page.go(&["until .primary[aria-disabled=false]", "press a", "press j"]);
    assert_eq!(desk.home.queue().len(), 1);
    page.go(&["press a", "see Nothing is waiting"]);
    gate.wait(&parked).ok();

    page.go(&["click Stop", "see No agent can look or act"]);
    page.look("stopped");
    gate.click(&app, "Refresh").is("stopped");
    page.go(&["click Resume", "gone No agent can look or act"]);
    gate.click(&app, "Refresh").ok();
    assert_eq!([app.clicks("Delete"), app.clicks(markup), app.clicks("Refresh")], [2, 0, 1]);
    page.go(&["click Timeline", "see 1 notice", "unfold Picture", "until details img[src^=blob]"]);
    page.look("timeline");

    page.order(json!(["open", page.link]));
    page.go(&["see This link has been used"]);
}

#[test]
fn changes_in_the_panel_keep_the_config_as_it_was_written_and_are_in_force() {
    let desk = Desk::new();
    let (app, other) = (desk.probe("notes", notes()), desk.probe("bank", bank()));
    let servers = json!({"notebook": plain(&desk.home, "n", &[]), "gone": {"command": "no-such-program"}});
    let before = format!(
        "# mine\napps:\n  allow: [notes] # so far\napproval: {{wait: 0s, alert: none}}\nfiles: {{roots: [work]}}\nmcp_servers: {servers}\n"
    );
    desk.file("c.yaml", &before);
    desk.file("work/plan.md", "# Plan\n\nShip on Friday.\nTell nobody.\n");
    let (mut gate, mut page) = (desk.home.serve(&["--config", "c.yaml"]), Page::open(&desk));

    gate.click(&other, "Refresh").is("app_not_allowed");
    let parked = [
        gate.click(&app, "_Delete"),
        gate.call("file_write", json!({"path": "plan.md", "content": "# Plan\n\nShip on Monday.\n"})),
        gate.call("shell_exec", json!({"command": "rm -r plan.md && git commit -am tidy"})),
    ];
    page.go(&[
        "see +Ship on Monday.",
        "see git commit -am tidy",
        "see Allow bank?",
        "click Always allow…",
        "see {match: {app: notes, label: Delete, kind: delete}, then: notify}",
    ]);
    page.look("requests");
    assert_eq!(desk.home.read("c.yaml"), before);
    page.go(&["click Add and approve", "see The rule is in force"]);
    parked[1..].iter().for_each(|it| drop(desk.home.cli(&["deny", it.id()])));
    gate.wait(&parked[0]).ok();
    gate.click(&app, "_Delete").ok();
    assert_eq!(app.clicks("_Delete"), 2);

    page.go(&["click Registry", "see no-such-program cannot be started", "tick mcp_notebook_echo", "tick file_read"]);
    page.look("registry");
    page.go(&["click L3 asks", "see Set to L3", "click Allow bank", "see bank is allowed"]);
    gate.click(&other, "Refresh").ok();
    gate.call("mcp_notebook_echo", json!({})).is("pending");
    let after = desk.home.read("c.yaml");
    assert!(
        after.starts_with(&before.replace("[notes]", "[notes, bank]"))
            && after.contains("file_read:\n    permission_level: L3"),
        "{after}"
    );

    page.go(&["see any control called “Delete” in the app “notes”", "click Remove the rule", "see none of its own"]);
    page.go(&["click Remove bank", "see bank is off the list"]);
    desk.home.queue().iter().for_each(|it| drop(desk.home.succeeds(&["deny", it["id"].as_str().unwrap()])));
    gate.click(&other, "Refresh").is("app_not_allowed");
    app.order(json!({"relabel": ["Idle", "Delete"]}));
    gate.parks("delete", |gate| gate.click(&app, "Idle"));
    let after = desk.home.read("c.yaml");
    assert!(after.starts_with(&before), "{after}");

    desk.file("c.yaml", &format!("{after}levels: {{L2: allow}}\n"));
    page.go(&["tick file_list", "click L3 asks", "see has a change that is not accepted"]);
}

#[test]
fn the_panel_shows_budgets_and_the_private_desktop() {
    let desk = Desk::new();
    let mut gate = desk.home.serve(&["--private-desktop", "--", "mousepad"]);
    gate.write("Typed on the agent's own desktop").ok();
    let mut page = Page::open(&desk);
    page.go(&["click Agents", "see keystrokes", "until .whole img[src^=blob]"]);
    page.look("agents");
}

#[test]
fn no_route_gives_data_without_the_token_or_to_another_host_or_origin() {
    let desk = Desk::new();
    let link = start_panel(&desk).1;
    let (address, ticket) = (link.split('/').nth(2).unwrap(), link.split('#').nth(1).unwrap());
    let ask = |line: &str, headers: &str, body: Value| {
        let (mut stream, mut answer, body) =
            (std::net::TcpStream::connect(address).unwrap(), String::new(), body.to_string());
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: {address}\r\n") };
        let line = line.replace(' ', " /deskgate-panel/");
        stream
            .write_all(
                format!("{line} HTTP/1.0\r\n{host}{headers}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
            )
            .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    for route in [
        "enter",
        "state",
        "timeline",
        "registry",
        "picture",
        "approve",
        "deny",
        "always",
        "stop",
        "resume",
        "allow",
        "levels",
        "undo",
        "disallow",
        "remove-rule",
        "tick",
    ] {
        assert!(
            ask(&format!("POST api/{route}"), "Authorization: Bearer \r\n", json!({"ticket": ""})).contains(" 401 "),
            "{route}"
        );
    }
    let entered = ask("POST api/enter", "", json!({"ticket": ticket}));
    let token = format!("Authorization: Bearer {}\r\n", entered.rsplit('"').nth(1).unwrap());
    assert!(ask("POST api/enter", "", json!({"ticket": ticket})).contains(" 401 "));
    for (more, status) in
        [("", " 200 "), ("Origin: http://other.example\r\n", " 403 "), ("Host: rebound.example\r\n", " 403 ")]
    {
        assert!(ask("POST api/state", &format!("{token}{more}"), json!({})).contains(status), "{more}");
    }
    assert!(
        ask("POST api/allow", &token, json!({"config": desk.home.path("other.yaml"), "app": "a"}))
            .contains("not in use")
    );
    assert!(
        ask("GET ", "", json!({})).contains("frame-ancestors 'none'")
            && ask("GET panel.js", "", json!({})).contains("; sandbox")
    );
    assert!(!desk.home.cli(&["panel", "--listen", "0.0.0.0:0"]).status.success());
}
