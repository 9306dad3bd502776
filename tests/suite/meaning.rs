//! Working by meaning: outlines, refs, forms and waiting.

use serde_json::{Value, json};

use crate::notes;
use crate::support::{Desk, eventually, fixture};

#[test]
fn a_ref_is_stale_once_it_names_something_else() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    gate.write("Draft").ok();
    let outline = gate.call("read_ui", json!({})).is("ok").text();
    assert!(outline.contains("field \"Title\" = \"Draft\" focused"), "{outline}");
    let name = outline.lines().find(|line| line.contains("Refresh")).unwrap().split(' ').next().unwrap();
    desk.run(&["wmctrl", "-r", "Notes", "-e", "0,500,400,-1,-1"]);
    app.settled();
    gate.act("left_click", json!({"ref": name})).ok();
    app.order(json!({"relabel": ["Refresh", "Reload"]}));
    gate.act("left_click", json!({"ref": name})).is("stale");
    gate.act("left_click", json!({"ref": "e999"})).is("not_found");
    gate.press("Relaod").is("not_found").says("Reload");
    assert_eq!(app.clicks("Refresh"), 1);
}

#[test]
fn every_kind_of_field_is_filled_in_each_toolkit() {
    for toolkit in ["3.0", "4.0", "qt"] {
        let desk = Desk::new();
        desk.open(&["/usr/bin/python3", &fixture("form.py"), toolkit, "values"], "Form");
        let mut gate = desk.gate(json!({"apps": {"allow": ["form.py"]}}));
        gate.await_text("Country");
        let values =
            [("Name", json!("Zoë & Co")), ("Gift", json!(true)), ("Large", json!("yes")), ("Country", json!("chile"))];
        let filled = gate
            .call("fill_form", json!({"fields": values.map(|(label, value)| json!({"label": label, "value": value}))}));
        assert_eq!(
            filled.is("ok")["fields"][3],
            json!({"label": "Country", "value": "Chile", "matches": true}),
            "{toolkit}"
        );
        gate.press("Done").ok();
        eventually("the form reports", || std::fs::read(desk.home.path("values")).is_ok_and(|bytes| !bytes.is_empty()));
        let values: Value = serde_json::from_slice(&std::fs::read(desk.home.path("values")).unwrap()).unwrap();
        assert_eq!(values, json!(["Zoë & Co", 2, true, true]), "{toolkit}");
    }
}

#[test]
fn a_form_that_cannot_be_filled_as_asked_says_so() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"fields": ["Name", "Street", "Street"], "max_length": 5}));
    let mut gate = desk.gate(json!({}));
    let mut fill =
        |second: Value| gate.call("fill_form", json!({"fields": [{"label": "Name", "value": "Ann"}, second]}));
    let ambiguous = fill(json!({"label": "Street", "value": "a"})).is("invalid_arguments");
    fill(json!({"label": "Nmae", "value": "a"})).is("not_found").says("\"Name\"");
    fill(json!({"label": "Name", "value": "a\nb"})).is("invalid_arguments");
    app.assert_untouched();

    let second = ambiguous["candidates"][1].as_str().unwrap().split(' ').next().unwrap();
    let cut_short = fill(json!({"ref": second, "value": "Long Road"})).is("failed");
    assert_eq!(cut_short["fields"][1], json!({"label": "Street", "value": "Long ", "matches": false}));
    assert_eq!(app.settled()["text"], json!({"Name": "Ann", "Street": "", "Street 2": "Long "}));
}

#[test]
fn waiting_ends_when_the_thing_is_there() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    gate.call("wait_for", json!({"text": "Ready", "timeout": 0.2})).is("timeout");
    gate.call("wait_for", json!({"window": "Report", "timeout": 0})).is("timeout");
    let waiting =
        gate.begin("tools/call", json!({"name": "wait_for", "arguments": {"window": "notes", "text": "ready"}}));
    eventually("it waits", || desk.home.record(&[]).len() == 3);
    app.order(json!({"relabel": ["Idle", "Ready"]}));
    assert_eq!(gate.finish(waiting).is("ok")["window"]["title"], "Notes");

    let before = gate.call("screenshot", json!({})).picture();
    let after = gate.act("left_click", json!({"label": "Refresh", "screenshot_after": true})).is("ok");
    assert!(after["settled"] == true && after.picture() != before);
}

#[test]
fn an_action_can_answer_with_what_has_changed() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    assert_eq!(gate.call("read_ui", json!({"changes": true})).is("ok")["changes"], false);
    let changes = gate.act("type", json!({"text": "Draft", "changes_after": true})).is("ok").text();
    assert!(changes.contains("\"Title\" = \"Draft\"") && !changes.contains("Refresh"), "{changes}");
    app.order(json!({"relabel": ["Idle", "Ready"]}));
    let changes = gate.call("read_ui", json!({"changes": true})).text();
    assert!(changes.contains("Ready") && changes.contains("gone: e") && !changes.contains("Draft"), "{changes}");
    assert_eq!(gate.call("read_text", json!({"label": "Title"})).is("ok").text(), "Draft");
}

#[test]
fn a_window_that_cannot_be_read_is_not_said_to_lack_a_text() {
    let desk = Desk::new();
    desk.open(&["xterm", "-T", "Build", "-e", "sh -c 'echo finished; sleep 60'"], "Build");
    let mut gate = desk.gate(json!({"apps": {"allow": ["xterm"]}}));
    gate.call("wait_for", json!({"text": "finished", "timeout": 0.2})).is("timeout").says("cannot be read");
}
