//! The confirmation queue.

use serde_json::json;

use crate::support::{Desk, eventually, pause};
use crate::{bank, notes};

#[test]
fn of_two_parked_actions_only_the_approved_one_runs_and_only_once() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"buttons": ["Erase", "Delete", "Refresh"]}));
    let (mut gate, mut second) = (desk.gate(json!({})), desk.gate(json!({})));
    let (a, b) = (gate.click(&app, "Erase").is("pending"), gate.click(&app, "Delete").is("pending"));
    assert_eq!(gate.click(&app, "Delete").id(), b.id());
    assert_eq!(desk.home.queue().len(), 2);
    assert_eq!(gate.call("status", json!({}))["waiting"].as_array().unwrap().len(), 2);
    second.click(&app, "Refresh").is("waiting_for_person");

    assert!(!desk.home.cli(&["approve", b.id()]).status.success(), "approved without a terminal");
    assert!(!desk.home.person(&["approve", b.id()], "").0, "approved without a yes");
    desk.home.approve(&b);
    second.wait(&b).is("not_found");
    app.assert_untouched();

    gate.click(&app, "Delete").ok();
    assert_eq!(gate.wait(&b).is("ok")["already_ran"], true);
    assert!(desk.home.person(&["approve", b.id()], "y").1.contains("already"));
    gate.wait(&a).is("pending");
    assert_eq!(app.settled()["clicks"], json!({"Erase": 0, "Delete": 1, "Refresh": 0}));
}

#[test]
fn an_answer_during_the_wait_completes_the_call_and_is_no_timeout() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"approval": {"wait": "60s"}, "tools": {"computer": {"timeout_ms": 2000}}}));
    let call = gate.begin_action(json!({"action": "left_click", "label": "Delete"}));
    eventually("it parks", || desk.home.queue().len() == 1);
    // However slow the machine is, this outlasts the time-out.
    pause(2100);
    assert!(desk.home.person(&["approve", desk.home.queue()[0]["id"].as_str().unwrap()], "y").0);
    gate.finish(call).ok();
    assert_eq!(app.clicks("_Delete"), 1);
}

#[test]
fn two_calls_that_wait_for_one_request_run_it_once_and_both_hear_so() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"approval": {"wait": "60s"}}));
    let click = json!({"action": "left_click", "label": "Delete"});
    gate.begin_action(click.clone());
    eventually("it parks", || desk.home.queue().len() == 1);
    gate.begin_action(click);
    eventually("both wait", || desk.home.record(&[]).iter().filter(|call| call["request"].is_string()).count() == 2);
    assert!(desk.home.person(&["approve", desk.home.queue()[0]["id"].as_str().unwrap()], "y").0);
    eventually("both end well", || desk.home.record(&[]).iter().filter(|call| call["status"] == "ok").count() == 2);
    assert_eq!(app.clicks("_Delete"), 1);
}

#[test]
fn a_rule_against_a_tool_holds_for_the_same_action_by_another() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"rules": [{"match": {"tool": "screenshot"}, "then": "deny"}], "tools": {"computer": {"permission_level": "L3"}}}));
    gate.act("screenshot", json!({})).is("denied_by_policy");
    gate.call("computer_batch", json!({"actions": [{"action": "left_click", "label": "Refresh"}]})).is("pending");
    app.assert_untouched();
}

#[test]
fn nothing_runs_for_a_client_that_has_given_up() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"approval": {"wait": "60s"}}));
    let call = gate.begin_action(json!({"action": "left_click", "label": "Delete"}));
    eventually("it parks", || desk.home.queue().len() == 1);
    gate.send(json!({"method": "notifications/cancelled", "params": {"requestId": call}}));
    eventually("the call ends", || desk.home.record(&[])[0]["status"] == "interrupted");
    assert!(desk.home.person(&["approve", desk.home.queue()[0]["id"].as_str().unwrap()], "y").0);
    app.assert_untouched();
    gate.press("Delete").ok();
    assert_eq!(app.clicks("_Delete"), 1);
}

#[test]
fn expired_denied_withdrawn_and_unattended_differ_and_none_runs() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    gate.parks("delete", |gate| gate.press("Delete"));

    let parked = gate.press("Delete");
    assert!(desk.home.cli(&["deny", parked.id(), "--reason", "Keep it."]).status.success());
    assert!(desk.home.succeeds(&["log"]).ends_with(&format!("request {} denied\n", parked.id())));
    assert_eq!(gate.wait(&parked).is("denied_by_person")["reason"], "Keep it.");
    gate.click(&app, "_Delete").is("denied_by_person");
    assert!(desk.home.queue().is_empty());
    gate.parks("delete", |gate| {
        gate.call("computer_batch", json!({"actions": [{"action": "left_click", "label": "Delete"}]}))
    });

    let mut hasty = desk.gate(json!({"approval": {"wait": "9s", "expire": "300ms"}}));
    let late = hasty.key("alt+d").is("expired");
    assert!(desk.home.person(&["approve", late.id()], "y").1.contains("expired"));
    desk.gate(json!({"approval": {"unattended": true}})).key("alt+d").is("denied_by_policy").says("unattended");
    assert!(desk.home.queue().is_empty());
    app.assert_untouched();
}

#[test]
fn an_approval_is_stale_once_the_selection_or_the_form_has_changed() {
    let desk = Desk::new();
    let app = desk
        .probe("notes", json!({"fields": ["Amount"], "rows": ["a.txt", "b.txt"], "buttons": ["Delete", "Pay now"]}));
    let mut gate = desk.gate(json!({}));
    app.order(json!({"select": 0}));
    let parked = gate.press("Delete");
    assert_eq!(desk.home.queue()[0]["selection"], json!(["a.txt"]));
    app.order(json!({"select": 1}));
    gate.approved(parked).is("stale");

    let parked = gate.press("Pay now");
    app.order(json!({"write": ["Amount", "9999"]}));
    gate.approved(parked).is("stale");
    app.assert_untouched();
}

#[test]
fn an_approved_key_reaches_its_own_window_after_the_focus_has_moved() {
    let desk = Desk::new();
    let (app, mut covering) = (desk.probe("notes", notes()), bank());
    covering["at"] = json!([90, 90]);
    let mut gate = desk.gate(json!({}));
    app.focus("_Delete");
    let by_key = gate.key("space");
    let other = desk.probe("bank", covering);
    gate.approved(by_key).ok();
    let by_click = gate.click(&app, "_Delete");
    other.activate();
    gate.approved(by_click).ok();
    assert_eq!(app.clicks("_Delete"), 2);
    other.assert_untouched();
}

#[test]
fn an_approval_holds_for_the_same_menu_item_when_answering_closed_the_menu() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"menu": {"Delete": null, "Erase": null}}));
    let mut gate = desk.gate(json!({}));
    gate.click(&app, "Tools").ok();
    let parked = gate.click(&app, "Delete");
    desk.run(&["xdotool", "key", "Escape"]);
    gate.approved(parked).is("stale").says("still holds");
    gate.click(&app, "Tools").ok();
    gate.parks("delete", |gate| gate.click(&app, "Erase"));
    gate.press("Delete").ok();
    gate.click(&app, "Tools").ok();
    gate.click(&app, "Delete").is("pending");
    assert_eq!(app.settled()["clicks"], json!({"Delete": 1, "Erase": 0}));
}

#[test]
fn a_batch_goes_on_from_the_parked_step() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"fields": ["Title"], "buttons": ["Refresh", "Delete"], "default": "Delete"}));
    let mut gate = desk.gate(json!({}));
    let click = |label| json!({"action": "left_click", "label": label});
    let actions = json!([click("Refresh"), click("Title"), {"action": "type", "text": "ab\ncd"}, click("Refresh")]);
    let parked = gate.call("computer_batch", json!({"actions": actions})).is("pending");
    assert_eq!((&parked["completed"], &parked["sent"]), (&json!(2), &json!(2)));
    assert_eq!(gate.approved(parked).is("ok")["completed"], 4);
    assert_eq!(
        (app.settled()["clicks"].take(), app.text("Title")),
        (json!({"Refresh": 2, "Delete": 1}), "abcd".into())
    );
}

#[test]
fn a_request_outlives_its_server_and_a_new_policy_can_refuse_but_not_release_it() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"buttons": ["Erase", "Delete"]}));
    let mut first = desk.gate(json!({}));
    let (erase, delete) = (first.press("Erase"), first.press("Delete"));
    first.child.kill().unwrap();
    drop(first);

    let rules = json!([{"match": {"app": "notes"}, "then": "allow"}, {"match": {"label": "Erase"}, "then": "deny"}]);
    let mut gate = desk.gate(json!({"rules": rules}));
    gate.wait(&delete).is("pending");
    gate.approved(erase).is("denied_by_policy");
    app.assert_untouched();
    gate.approved(delete).ok();
    assert_eq!(app.settled()["clicks"], json!({"Erase": 0, "Delete": 1}));
}

#[test]
fn a_label_cannot_disguise_itself_on_a_card() {
    let desk = Desk::new();
    let label = "Delete all\x1b[2K\rRefresh\n  why  harmless\u{202e}";
    let app = desk.probe("notes", json!({"title": "a\u{202e}b", "buttons": [label]}));
    let parked = desk.gate(json!({})).click(&app, label);
    let shown = [
        desk.home.person(&["approve", parked.id()], "n").1.replace("\r\n", "\n"),
        String::from_utf8(desk.home.cli(&["log"]).stdout).unwrap(),
    ];
    for text in shown {
        assert!(
            text.contains("Delete all")
                && !text.contains(['\x1b', '\r', '\u{202e}'])
                && !text.contains("\n  why  harmless"),
            "{text}"
        );
    }
}

#[test]
fn a_stop_ends_typing_and_holds_until_a_person_resumes() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"limits": {"keystrokes": {"per_minute": 1200, "burst": 5}}}));
    let typing = gate.begin_action(json!({"action": "type", "text": "x".repeat(900)}));
    eventually("typing begins", || app.state()["text"]["Title"] != "");
    desk.home.cli(&["stop"]);
    assert_eq!(gate.finish(typing).is("stopped")["sent"], app.text("Title").len());
    assert!(!desk.home.cli(&["resume"]).status.success());
    desk.gate(json!({})).call("screenshot", json!({})).is("stopped");
    assert_eq!(gate.call("status", json!({})).is("ok")["stopped"], true);
    assert!(desk.home.person(&["resume"], "y").0);
    gate.key("Home").ok();
}

#[test]
fn ordinary_input_can_be_made_to_ask_and_one_yes_covers_a_whole_text() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"levels": {"L2": "ask"}}));
    let parked = gate.write("one two three");
    gate.approved(parked).ok();
    assert_eq!(app.text("Title"), "one two three");
}
