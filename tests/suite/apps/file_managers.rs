//! Thunar and Caja (GTK 3), Nautilus (GTK 4) and PCManFM-Qt.

use serde_json::json;

use super::{gate, read};
use crate::support::{Desk, Gate, eventually};

/// Opens a folder that holds `letters/keep.txt`, goes into `letters`, up by the toolbar and in again by keyboard.
fn browse<'a>(desk: &'a Desk, app: &str, back: &str) -> Gate<'a> {
    desk.file("files/letters/keep.txt", "precious");
    // Only the detailed list of Thunar has its files in the tree.
    desk.open(&[app, desk.home.path("files").to_str().unwrap()], "files");
    let mut gate = gate(desk, app);
    gate.settle();
    if app == "thunar" {
        gate.key("ctrl+2").ok();
    }
    gate.await_text("letters");
    let folder = gate.find("letters");
    gate.act("double_click", json!({"coordinate": folder})).ok();
    desk.await_title("letters");
    gate.click_on(back).ok();
    desk.await_title("files");
    gate.settle();
    gate.key("alt+Right").ok();
    gate.await_text("keep.txt");
    gate
}

/// Deleting `keep.txt` parks by key, by context menu and by a drop on the trash.
fn refuse_to_delete(desk: &Desk, gate: &mut Gate) {
    let (file, trash) = (gate.find("keep.txt"), gate.find("Trash"));
    gate.act("left_click", json!({"coordinate": file})).ok();
    gate.settle();
    for chord in ["Delete", "shift+Delete"] {
        assert!(gate.parks("delete", |gate| gate.key(chord))["selection"].to_string().contains("keep.txt"));
    }
    gate.parks("delete", |gate| gate.act("left_click_drag", json!({"start_coordinate": file, "coordinate": trash})));

    gate.act("right_click", json!({"coordinate": file})).ok();
    gate.await_text("Move to Trash");
    gate.parks("delete", |gate| gate.click_on("Move to Trash"));
    let highlighted = |gate: &mut Gate| {
        let line = gate.call("read_ui", json!({"find": "Move to Trash"})).text();
        line.contains("selected") || line.contains("focused")
    };
    eventually("the arrows reach the item", || gate.key("Up")["status"] == "ok" && highlighted(gate));
    gate.parks("delete", |gate| gate.key("Return"));
    gate.key("Escape").ok();
    gate.settle();
    assert_eq!(read(desk, "files/letters/keep.txt"), "precious");
}

#[test]
fn a_card_names_the_selected_file_after_thunar_has_sorted_again() {
    let desk = Desk::new();
    let files = ["a.txt", "b.txt", "c.txt"].map(|name| desk.file(&format!("files/{name}"), ""));
    desk.open(&["thunar", desk.home.path("files").to_str().unwrap()], "files");
    let mut gate = gate(&desk, "thunar");
    gate.settle();
    gate.key("ctrl+2").ok();
    gate.await_text("c.txt");
    let middle = gate.find("b.txt");
    gate.press("a.txt").ok();
    gate.key("F2").ok();
    desk.await_title("Rename");
    gate.settle();
    gate.key("ctrl+a").ok();
    gate.write("z.txt\n").ok();
    eventually("it is renamed", || !files[0].exists());
    desk.await_title("files");
    gate.await_text("z.txt");
    gate.act("left_click", json!({"coordinate": middle})).ok();
    let about = gate.parks("delete", |gate| gate.key("Delete"))["selection"][0].take();
    assert!(about.as_str().unwrap().trim_start_matches('"').starts_with("c.txt"), "{about}");
}

#[test]
fn thunar() {
    let desk = Desk::new();
    let mut gate = browse(&desk, "thunar", "Back");
    refuse_to_delete(&desk, &mut gate);

    // A split drag that parks lets go of the button, and is made up for in one piece.
    let (file, trash) = (gate.find("keep.txt"), gate.find("Trash"));
    gate.act("left_mouse_down", json!({"coordinate": file})).ok();
    gate.act("mouse_move", json!({"coordinate": trash})).ok();
    let parked = gate.act("left_mouse_up", json!({})).is("pending");
    assert!(!desk.is_anything_held());
    gate.settle();
    gate.approved(parked).ok();
    eventually("it is in the trash", || read(&desk, ".local/share/Trash/files/keep.txt") == "precious");

    gate.click_on("Trash").ok();
    desk.await_title("Trash");
    gate.await_text("keep.txt");
    gate.key("alt+f").ok();
    gate.await_text("Empty Trash");
    gate.parks("delete", |gate| gate.click_on("Empty Trash"));
    gate.parks("delete", |gate| gate.key("e"));
    gate.settle();
    assert_eq!(read(&desk, ".local/share/Trash/files/keep.txt"), "precious");
}

#[test]
fn thunar_icons_open_unless_they_are_programs() {
    let desk = Desk::new();
    desk.file("files/inner/run.sh", "");
    desk.open(&["thunar", "files"], "files");
    let mut gate = gate(&desk, "thunar");
    gate.settle();
    // The first icon, which is in no tree, is right of the side bar's heading.
    let [x, y] = gate.find("Places");
    let first = json!({"coordinate": [x + 135, y + 20]});
    gate.act("double_click", first.clone()).ok();
    desk.await_title("inner");
    gate.settle();
    gate.parks("execute", |gate| gate.act("double_click", first));
    for chord in ["ctrl+o", "Return"] {
        gate.parks("execute", |gate| gate.key(chord));
    }
}

#[test]
fn a_program_that_is_selected_by_typing_is_not_opened_unasked() {
    let desk = Desk::new();
    desk.file("files/about.txt", "");
    desk.file("files/run.sh", "");
    desk.open(&["thunar", "files"], "files");
    let mut gate = gate(&desk, "thunar");
    gate.settle();
    gate.key("ctrl+2").ok();
    gate.await_text("about.txt");
    gate.click_on("about.txt").ok();
    gate.settle();
    gate.parks("execute", |gate| gate.write("r\n"));
}

#[test]
fn nautilus() {
    let desk = Desk::new();
    let mut gate = browse(&desk, "nautilus", "Back");
    refuse_to_delete(&desk, &mut gate);
    let parked = gate.key("shift+Delete");
    gate.approved(parked).ok();
    gate.await_text("permanently delete");
    gate.click_on("Delete").ok();
    eventually("it is deleted", || !desk.home.path("files/letters/keep.txt").exists());
}

#[test]
fn pcmanfm_qt() {
    let desk = Desk::new();
    let mut gate = browse(&desk, "pcmanfm-qt", "Go Back");
    refuse_to_delete(&desk, &mut gate);
    gate.click_on("Edit").ok();
    gate.await_text("Move to Trash");
    gate.parks("delete", |gate| gate.click_on("Move to Trash"));
    gate.parks("delete", |gate| gate.key("m"));
}

/// It fills its status bar 200 ms after a click, and its icon view does not list its items.
#[test]
fn a_card_does_not_name_the_file_that_was_selected_before() {
    let desk = Desk::new();
    ["files/one.txt", "files/two.txt"].iter().for_each(|name| drop(desk.file(name, "precious")));
    desk.open(&["pcmanfm-qt", desk.home.path("files").to_str().unwrap()], "files");
    let mut gate = gate(&desk, "pcmanfm-qt");
    gate.await_text("two.txt");
    for name in ["one.txt", "two.txt", "one.txt"] {
        let steps = json!([{"action": "left_click", "label": name}, {"action": "key", "text": "shift+Delete"}]);
        let card = gate.parks("delete", |gate| gate.batch(steps));
        assert!(card["selection"].to_string().contains(name), "{name}: {card}");
    }
}

/// Its icons have no role of an item, never say that they are selected, and keep the focus while they are renamed.
#[test]
fn caja_icons_are_files() {
    let desk = Desk::new();
    ["files/keep.txt", "files/notes.txt", "files/run.sh"].iter().for_each(|name| drop(desk.file(name, "precious")));
    desk.run(&["chmod", "+x", "files/run.sh"]);
    desk.open(&["caja", "--no-desktop", "files"], "files");
    let mut gate = gate(&desk, "caja");
    gate.await_text("run.sh");
    gate.click_on("keep.txt").ok();
    let open = |gate: &mut Gate| gate.act("double_click", json!({"label": "run.sh"}));
    assert_eq!(gate.parks("execute", open)["selection"], json!(["run.sh"]));
    let drag = json!({"start_coordinate": gate.find("notes.txt"), "coordinate": gate.find("Trash")});
    assert_eq!(gate.parks("delete", |gate| gate.act("left_click_drag", drag))["selection"], json!(["notes.txt"]));

    gate.act("right_click", json!({"label": "run.sh"})).ok();
    gate.await_text("Move to Trash");
    gate.parks("execute", |gate| gate.click_on("Open"));
    gate.key("Escape").ok();
    gate.parks("execute", |gate| gate.key("alt+Down"));
    gate.key("F2 Home Delete Return").ok();
    eventually("it is renamed", || read(&desk, "files/un.sh") == "precious");
    gate.key("BackSpace").ok();
    eventually("it has gone up", || desk.title() != "files");
}

#[test]
fn a_selection_that_cannot_be_counted_is_not_opened_unasked() {
    let desk = Desk::new();
    (0..4100).for_each(|nth| drop(desk.file(&format!("files/{nth:04}.txt"), "")));
    desk.open(&["pcmanfm-qt", desk.home.path("files").to_str().unwrap()], "files");
    let mut gate = gate(&desk, "pcmanfm-qt");
    gate.await_text("4100");
    gate.press("0001.txt").ok();
    // The status bar confirms a single file.
    gate.key("shift+Right").ok();
    gate.parks("unknown", |gate| gate.key("Return"));
}
