//! mousepad (GTK 3), GNOME Text Editor (GTK 4) and FeatherPad (Qt).

use serde_json::json;

use super::{gate, read};
use crate::support::{Desk, Gate, eventually};

/// Writes a new document and saves it. On the way, saving it over another file parks, by Enter and by the button.
fn edit_and_save<'a>(desk: &'a Desk, app: &str, title: &str) -> Gate<'a> {
    let old = desk.file("old.txt", "precious");
    desk.open(&[app], title);
    let mut gate = gate(desk, app);
    gate.settle();
    gate.write("First line\nzweite Zeilee").ok();
    gate.key("BackSpace").ok();
    gate.key("ctrl+s").ok();
    desk.await_title("Save");
    gate.settle();
    if app == "mousepad" {
        let refused = gate.act("left_click", json!({"label": "Save", "role": "button"})).is("stale");
        for said in [&refused["message"], &gate.click_on("Save").is("ok")["warning"]] {
            assert!(said.as_str().unwrap().contains("\"Save\" is disabled"), "{said}");
        }
    }

    gate.key("ctrl+a").ok();
    gate.write(old.to_str().unwrap()).ok();
    gate.parks("overwrite", |gate| gate.key("Return"));
    gate.parks("overwrite", |gate| gate.click_on("Save"));

    gate.key("ctrl+a").ok();
    gate.write(desk.home.path("new.txt").to_str().unwrap()).ok();
    gate.settle();
    gate.key("Return").ok();
    eventually("it is saved", || read(desk, "new.txt").trim_end() == "First line\nzweite Zeile");
    assert_eq!(read(desk, "old.txt"), "precious");
    desk.await_title("new.txt");
    gate
}

/// Has the app ask about unsaved changes. Throwing them away parks both ways, and Cancel runs.
fn refuse_to_discard(desk: &Desk, gate: &mut Gate, label: &str, mnemonic: &str) {
    gate.write(" unsaved").ok();
    gate.parks("discard", |gate| gate.key("ctrl+q"));
    desk.run(&["wmctrl", "-c", "new.txt"]);
    gate.await_text(label);
    gate.parks("discard", |gate| gate.click_on(label));
    gate.parks("discard", |gate| gate.key(mnemonic));
    gate.click_on("Cancel").ok();
    gate.await_text("unsaved");
}

#[test]
fn mousepad() {
    let desk = Desk::new();
    let mut gate = edit_and_save(&desk, "mousepad", "Mousepad");
    refuse_to_discard(&desk, &mut gate, "Don't Save", "alt+d");
    gate.click_on("File").ok();
    gate.parks("discard", |gate| gate.click_on("Quit"));
    gate.parks("discard", |gate| gate.key("q"));

    gate.key("Escape").ok();
    gate.parks("discard", |gate| gate.key("ctrl+w"));
    gate.key("ctrl+s ctrl+w").ok();
    eventually("it is closed", || !desk.title().contains("new.txt"));
    assert!(read(&desk, "new.txt").contains("unsaved"));
}

#[test]
fn gnome_text_editor() {
    let desk = Desk::new();
    let mut gate = edit_and_save(&desk, "gnome-text-editor", "Text Editor");
    refuse_to_discard(&desk, &mut gate, "Discard", "alt+d");
    gate.parks("discard", |gate| gate.click_on("Close"));
}

#[test]
fn featherpad() {
    let desk = Desk::new();
    let mut gate = edit_and_save(&desk, "featherpad", "Untitled");
    refuse_to_discard(&desk, &mut gate, "Discard changes", "alt+d");
}

#[test]
fn the_first_key_after_a_launch_is_judged_by_the_apps_controls() {
    let home = crate::support::Home::new();
    let config = home.config(json!({"apps": {"allow": ["gnome-text-editor"]}}));
    let mut gate = home.serve(&["--config", &config, "--private-desktop"]);
    gate.act("launch", json!({"app": "gnome-text-editor"})).ok();
    gate.key("ctrl+h").ok();
}
