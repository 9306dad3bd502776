//! Every way to press a control is judged alike, and what cannot be read asks.

use rustix::process::Signal;
use serde_json::json;

use crate::notes;
use crate::support::{Desk, eventually, signal};

#[test]
fn every_way_to_press_delete_parks() {
    let desk = Desk::new();
    let app =
        desk.probe("notes", json!({"fields": ["Title"], "buttons": ["Refresh", "_Delete"], "default": "_Delete"}));
    let mut gate = desk.gate(json!({}));
    let [x, y] = gate.spot(&app, "_Delete");
    let name = gate.call("read_ui", json!({"find": "delete"})).text().split(' ').next().unwrap().to_owned();
    for (action, arguments) in [
        ("left_click", json!({"coordinate": [x, y]})),
        ("left_click", json!({"ref": name})),
        ("double_click", json!({"label": "delete"})),
        ("left_mouse_down", json!({"coordinate": [x, y]})),
        ("left_click_drag", json!({"start_coordinate": [x, y], "coordinate": [x + 3, y]})),
        ("key", json!({"text": "KP_Enter"})),
        ("key", json!({"text": ["Alt", "D"]})),
        ("hold_key", json!({"text": "Return", "duration": 0.05})),
        ("type", json!({"text": "\r"})),
    ] {
        gate.parks("delete", |gate| gate.act(action, arguments));
    }
    app.assert_untouched();
    gate.parks("delete", |gate| gate.write("a\t\t "));
    gate.parks("delete", |gate| gate.key("ctrl+space"));
    gate.parks("discard", |gate| gate.write("\x11"));
    assert_eq!(app.clicks("_Delete"), 0);
}

#[test]
fn a_split_press_asks_once() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    let parked = gate.act("left_mouse_down", json!({"label": "Delete"}));
    gate.approved(parked).ok();
    gate.act("left_mouse_up", json!({})).ok();
    assert_eq!(app.clicks("_Delete"), 1);
}

#[test]
fn the_second_click_of_a_double_click_is_judged_by_what_is_there_then() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"buttons": ["Next"], "becomes": {"Next": "Place order"}}));
    let mut gate = desk.gate(json!({}));
    let spot = gate.spot(&app, "Next");
    gate.parks("pay", |gate| gate.act("double_click", json!({"coordinate": spot})));
    assert_eq!(app.clicks("Next"), 1);
}

#[test]
fn a_field_is_known_for_a_secret_by_the_label_beside_it() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"fields": ["Passphrase:"], "untied": true}));
    desk.gate(json!({})).parks("access", |gate| gate.write("quince"));
    app.assert_untouched();
}

#[test]
fn menus_are_judged_by_pointer_letter_arrow_and_shortcut() {
    let desk = Desk::new();
    let app =
        desk.probe("notes", json!({"fields": ["Title"], "menu": {"_Sort": "<Control>k", "E_rase all": "<Control>e"}}));
    let mut gate = desk.gate(json!({}));
    gate.parks("delete", |gate| gate.key("ctrl+e"));
    gate.key("ctrl+k").ok();
    gate.key("alt+t").ok();
    gate.parks("delete", |gate| gate.key("r"));
    gate.parks("delete", |gate| gate.write("r"));
    let item = gate.spot(&app, "E_rase all");
    gate.parks("delete", |gate| gate.act("right_click", json!({"coordinate": item})));
    gate.key("End").ok();
    gate.parks("delete", |gate| gate.key("Return"));
    gate.key("s").ok();

    // Pressing on the menu bar and letting go on an item chooses it too.
    gate.act("left_mouse_down", json!({"label": "Tools"})).ok();
    gate.act("mouse_move", json!({"coordinate": item})).ok();
    gate.parks("delete", |gate| gate.act("left_mouse_up", json!({})));
    assert!(!desk.is_anything_held());
    assert_eq!(app.settled()["clicks"], json!({"_Sort": 2, "E_rase all": 0}));
}

#[test]
fn delete_edits_text_but_deletes_rows_and_overwrites_documents() {
    let desk = Desk::new();
    let rows: Vec<String> = (0..5000).map(|nth| format!("file {nth}.txt")).collect();
    let app = desk.probe("notes", json!({"editor": true, "rows": rows}));
    let mut gate = desk.gate(json!({}));
    gate.write("ab").ok();
    gate.key("Home").ok();
    gate.key("Delete").ok();
    assert_eq!(app.text("Editor"), "b");

    app.order(json!({"write": ["Editor", "long ".repeat(300)]}));
    gate.key("ctrl+a").ok();
    gate.parks("overwrite", |gate| gate.write("x"));
    gate.parks("overwrite", |gate| gate.key("BackSpace"));
    assert_eq!(app.text("Editor").len(), 1500);

    app.order(json!({"focus": "Rows", "select": 4000}));
    assert_eq!(gate.parks("delete", |gate| gate.key("Delete"))["selection"][0], "file 4000.txt");
    gate.await_text("file 4000.txt");
}

#[test]
fn closing_the_window_asks_by_button_and_by_key() {
    let desk = Desk::new();
    let _app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    let [left, top, right, _]: [i64; 4] =
        serde_json::from_value(gate.call("windows", json!({}))["windows"][0]["bounds"].clone()).unwrap();
    gate.act("left_click", json!({"coordinate": [(left + right) / 2, top - 10]})).ok();
    gate.parks("discard", |gate| gate.key("Alt-F4"));
    let parked = gate.act("left_click", json!({"coordinate": [right - 8, top - 10]})).is("pending");
    assert_eq!(desk.title(), "Notes");
    gate.approved(parked).ok();
    eventually("the window closes", || desk.run(&["wmctrl", "-l"]).is_empty());
}

#[test]
fn a_dialog_gives_its_buttons_their_meaning_in_any_language() {
    let desk = Desk::new();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"profile": "form-fill"}));
    for (question, answers, kind) in [
        ("Permanently delete 3 files?", &["Cancel", "OK"][..], "delete"),
        ("Save changes before closing?", &["Cancel", "Yes", "No"], "discard"),
        ("Die Datei existiert bereits. Möchten Sie sie ersetzen?", &["Nein", "Ja"], "overwrite"),
        ("确定要永久删除这些文件吗？", &["取消", "确定"], "delete"),
        ("ファイルを削除しますか？", &["いいえ", "はい"], "delete"),
    ] {
        let (first, last) = (answers[0], answers[answers.len() - 1]);
        app.ask(question, answers);
        gate.parks(kind, |gate| gate.click(&app, last));
        gate.parks(kind, |gate| gate.key("Return"));
        gate.click(&app, first).ok();
        assert_eq!((app.clicks(first), app.clicks(last)), (1, 0));
    }
    app.ask("The export has finished.", &["OK"]);
    gate.key("Return").ok();
    assert_eq!(app.clicks("OK"), 1);
}

#[test]
fn the_apps_own_question_is_covered_once_and_never_for_more() {
    let desk = Desk::new();
    let asks = json!({
        "Delete": ["Are you sure you want to delete it?", ["Cancel", "Yes"]],
        "Erase": ["Format the whole disk?", ["Cancel", "OK"]],
        "Move to Trash": ["Permanently delete it?", ["Cancel", "Continue"]],
    });
    let app = desk.probe("notes", json!({"buttons": ["Delete", "Erase", "Move to Trash"], "asks": asks}));
    let mut gate = desk.gate(json!({}));
    let parked = gate.press("Delete");
    gate.approved(parked).ok();
    gate.key("Return").ok();
    assert_eq!(app.clicks("Yes"), 1);
    app.ask("Are you sure you want to delete it?", &["Cancel", "Yes"]);
    gate.parks("delete", |gate| gate.key("Return"));
    gate.key("Escape").ok();

    for (label, kind) in [("Erase", "format"), ("Move to Trash", "delete")] {
        app.activate();
        let parked = gate.press(label);
        gate.approved(parked).ok();
        gate.parks(kind, |gate| gate.key("Return"));
        gate.key("Escape").ok();
    }
    assert_eq!((app.clicks("OK"), app.clicks("Continue")), (0, 0));
}

#[test]
fn submitting_card_fields_pays_even_under_form_fill() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"fields": ["Card number"], "buttons": ["Submit"], "default": "Submit"}));
    let mut gate = desk.gate(json!({"profile": "form-fill"}));
    gate.parks("pay", |gate| gate.write("4242424242424242\n"));
    gate.parks("pay", |gate| gate.press("Submit"));
    assert_eq!(app.clicks("Submit"), 0);
}

#[test]
fn what_cannot_be_read_asks_and_a_blind_app_is_still_read_by_its_pixels() {
    let desk = Desk::new();
    let layout = json!({"env": {"NO_AT_BRIDGE": "1"}, "fields": ["Title"], "painted": ["Delete all", "Next page"], "buttons": ["Refresh", "Erase"]});
    let app = desk.probe("notes", layout);
    let mut gate = desk.gate(json!({}));
    gate.parks("unknown", |gate| gate.write("abc"));
    let card = gate.parks("unknown", |gate| gate.click(&app, "Refresh"));
    gate.call("read_ui", json!({})).is("unavailable").says("may still be starting").says("try again in a moment");
    app.assert_untouched();
    let parked = gate.write(&"x".repeat(150));
    gate.approved(parked).ok();
    assert_eq!(app.text("Title").len(), 150);
    app.order(json!({"write": ["Title", ""]}));

    let rule = card["hint"].as_str().unwrap().split_once("`rules`: ").unwrap().1;
    let config = desk
        .file("blind.yaml", &format!("apps: {{allow: [notes]}}\napproval: {{wait: 0s, alert: none}}\nrules: [{rule}]"));
    let mut gate = desk.home.serve(&["--config", config.to_str().unwrap()]);
    gate.write("abc").ok();
    for (harmless, destructive) in [("Refresh", "Erase"), ("Next page", "Delete all")] {
        gate.click(&app, harmless).ok();
        let parked = gate.click(&app, destructive).is("pending").says(destructive);
        gate.call("approval_wait", json!({"id": parked.id(), "withdraw": true}));
    }
    assert_eq!((app.events("button-press").len(), app.text("Title").as_str()), (2, "abc"));
}

#[test]
fn a_canvas_an_unknown_language_and_a_frozen_app_are_unknown() {
    let desk = Desk::new();
    let mut gate = desk.gate(json!({}));
    let foreign = desk.probe("notes", json!({"env": {"LANGUAGE": "zu"}, "at": [600, 500], "buttons": ["Susa"]}));
    gate.parks("unknown", |gate| gate.click(&foreign, "Susa"));
    let app = desk.probe("notes", json!({"painted": ["Next page"], "buttons": ["Refresh"]}));
    gate.parks("unknown", |gate| gate.click(&app, "Next page"));
    let spot = gate.spot(&app, "Refresh");
    signal(app.pid, Signal::STOP);
    gate.parks("unknown", |gate| gate.act("left_click", json!({"coordinate": spot})));
    gate.call("read_ui", json!({})).is("timeout");
    signal(app.pid, Signal::CONT);
    app.assert_untouched();
    gate.click(&app, "Refresh").ok();
}

#[test]
fn in_a_terminal_whatever_submits_or_pastes_is_execute() {
    let desk = Desk::new();
    let mut gate = desk.gate(json!({"apps": {"allow": ["xterm", "xfce4-terminal"]}}));
    for (terminal, file) in [("xterm", "one"), ("xfce4-terminal", "two")] {
        desk.open(&[terminal, "-T", file, "-e", "sh"], file);
        gate.settle();
        let bounds = gate.call("windows", json!({}))["windows"][0]["bounds"].clone();
        let inside = [0, 1].map(|axis| bounds[axis].as_i64().unwrap() + 150);
        gate.write(&format!("touch {file}")).ok();
        for chord in ["Return", "ctrl+j", "shift+Insert", "ctrl+shift+v"] {
            gate.parks("execute", |gate| gate.key(chord));
        }
        gate.parks("execute", |gate| gate.act("middle_click", json!({"coordinate": inside})));

        // An approval is for the line as it was.
        let parked = gate.key("Return");
        desk.home.approve(&parked);
        gate.write("s").ok();
        gate.wait(&parked).is("stale");
        let parked = gate.write("\n");
        assert!(!desk.home.path(&format!("{file}s")).exists());
        gate.approved(parked).ok();
        eventually("the command runs", || desk.home.path(&format!("{file}s")).exists());
    }
}

#[test]
fn a_right_click_is_execute_in_a_terminal_where_it_pastes() {
    let desk = Desk::new();
    let console = desk.probe("conhost", json!({"editor": true}));
    desk.gate(json!({"apps": {"allow": ["conhost"]}}))
        .parks("execute", |gate| gate.act("right_click", json!({"coordinate": console.at("Editor")})));
    console.assert_untouched();
}
