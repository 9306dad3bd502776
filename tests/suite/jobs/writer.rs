//! Four jobs in one run of Writer, which begins in the Start Center.

use serde_json::json;

use super::{gate, keys, launch};
use crate::apps::{desk, read};
use crate::support::{Desk, Gate, eventually};

#[test]
fn jobs() {
    let desk = desk();
    let mut gate = gate(&desk, "libreoffice");
    for job in [open_and_add_a_line, write_a_new_letter, replace_a_word, rewrite] {
        job(&desk, &mut gate);
    }
}

fn await_window(gate: &mut Gate, title: &str) {
    gate.call("wait_for", json!({"window": title, "settled": true, "timeout": 40})).ok();
}

#[track_caller]
fn saved(desk: &Desk, name: &str, text: &str) {
    eventually("it is saved", || read(desk, &format!("work/{name}")).trim_start_matches('\u{feff}') == text);
}

fn open_and_add_a_line(desk: &Desk, gate: &mut Gate) {
    let file = desk.file("work/minutes.txt", "Present: Ann, Bo\n");
    gate.act("launch", json!({"app": "libreoffice"})).ok();
    gate.press("Open File").ok();
    await_window(gate, "Open");
    gate.write(&format!("{}\n", file.display())).ok();
    await_window(gate, "minutes.txt");
    gate.key("ctrl+End").ok();
    gate.write("\nNext meeting in May").ok();
    gate.key("ctrl+s").ok();
    saved(desk, "minutes.txt", "Present: Ann, Bo\nNext meeting in May\n");
}

fn write_a_new_letter(desk: &Desk, gate: &mut Gate) {
    // The menu opens with "New" highlighted, and its submenu opens by itself a moment later.
    gate.key("alt+f").ok();
    gate.press("New").ok();
    gate.press("Text Document").ok();
    await_window(gate, "Untitled");
    assert_eq!(desk.run(&["wmctrl", "-l"]).matches("Untitled").count(), 1);
    gate.write("Dear 李雷,\nThank you.").ok();
    gate.key("ctrl+s").ok();
    await_window(gate, "Save");
    gate.key("ctrl+a").ok();
    gate.write(&format!("{}\n", desk.home.path("work/letter.fodt").display())).ok();
    eventually("it is saved", || {
        ["Dear 李雷,", "Thank you."].iter().all(|it| read(desk, "work/letter.fodt").contains(it))
    });
}

fn replace_a_word(desk: &Desk, gate: &mut Gate) {
    let text: String = (1..=150).map(|nth| format!("Clause {nth} binds the tenant.\n")).collect();
    desk.file("work/lease.txt", &text);
    launch(gate, "lowriter", "lease.txt", "lease.txt");
    let whole = gate.call("read_text", json!({})).is("ok");
    assert!(whole.text().trim() == text.trim() || whole["warning"].is_string(), "{}", whole.raw);
    gate.key("ctrl+h").ok();
    await_window(gate, "Find and Replace");
    gate.fill(&[("Find", "tenant"), ("Replace", "lodger")]).ok();
    gate.press("Replace All").ok();
    gate.press("Close").ok();
    await_window(gate, "lease.txt");
    gate.key("ctrl+s").ok();
    saved(desk, "lease.txt", &text.replace("tenant", "lodger"));
}

fn rewrite(desk: &Desk, gate: &mut Gate) {
    desk.file("work/draft.txt", &"A first thought on the matter. ".repeat(10));
    launch(gate, "lowriter", "draft.txt", "draft.txt");
    gate.act("clipboard_write", json!({"text": "The final word."})).ok();
    gate.confirmed("overwrite", &[], |gate| keys(gate, "ctrl+a ctrl+v ctrl+s"));
    saved(desk, "draft.txt", "The final word.\n");
}
