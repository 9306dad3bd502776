//! A Qt window with several panes, in which many controls claim the focus at once.

use serde_json::json;

use super::gate;
use crate::support::{Desk, Gate, fixture};

fn open(desk: &Desk) -> Gate<'_> {
    let script = desk.home.path("workbench");
    std::fs::copy(fixture("workbench.py"), &script).unwrap();
    desk.open(&["/usr/bin/python3", script.to_str().unwrap()], "Workbench");
    let mut gate = gate(desk, "workbench");
    gate.await_text("Query");
    gate
}

#[test]
fn keys_are_judged_for_the_editor_and_for_shortcuts_that_no_menu_has() {
    let desk = Desk::new();
    let mut gate = open(&desk);
    assert_eq!(gate.key("Delete").is("ok")["target"], "the field \"Query\"");
    for chord in ["ctrl+Return", "F5"] {
        assert_eq!(gate.parks("execute", |gate| gate.key(chord))["label"], "Execute SQL");
    }
    gate.key("ctrl+a").ok();
    gate.parks("overwrite", |gate| gate.write("x"));
    gate.parks("overwrite", |gate| gate.key("ctrl+d"));
    assert_eq!(desk.title(), "Workbench");

    gate.key("Right ctrl+d").ok();
    gate.click_on("Fill Downwards").ok();
    gate.click_on("Grid").ok();
    gate.parks("unknown", |gate| gate.click_on("Fill Downwards"));
    assert_eq!(desk.title(), "Workbench dropped filled");
}

#[test]
fn a_card_has_all_that_is_selected_in_the_pane_with_the_focus() {
    let desk = Desk::new();
    let mut gate = open(&desk);
    gate.click_on("left2").ok();
    gate.click_on("right1").ok();
    assert_eq!(gate.parks("delete", |gate| gate.key("BackSpace"))["selection"], json!(["right1"]));

    // This row is its table's current one already.
    gate.click_on("left2").ok();
    let card = gate.parks("delete", |gate| gate.key("Delete"));
    assert!(card["selection"] == json!(["left2"]) && card["label"] != "right1", "{card}");
    gate.key("ctrl+a").ok();
    let about = gate.parks("delete", |gate| gate.key("Delete"))["selection"].take();
    assert_eq!(about, json!(["300 items, such as left0, left1, left2, left3, left4"]));

    gate.click_on("Query").ok();
    assert_eq!(gate.key("BackSpace").is("ok")["target"], "the field \"Query\"");
}
