//! Five jobs in one run of Thunar.

use itertools::Itertools;
use serde_json::json;

use super::{gate, keys, launch};
use crate::apps::desk;
use crate::support::{Desk, Gate, eventually};

#[test]
fn jobs() {
    let desk = desk();
    let mut gate = gate(&desk, "thunar");
    for job in [rename_and_clear_out, file_into_a_new_folder, copy, delete_for_good, replace] {
        job(&desk, &mut gate);
    }
}

/// Opens a new folder with these files, each of which holds its own name.
fn open(desk: &Desk, gate: &mut Gate, folder: &str, files: &str) {
    files.split(' ').for_each(|name| drop(desk.file(&format!("work/{folder}/{name}"), name)));
    launch(gate, "thunar", folder, folder);
    if gate.call("read_ui", json!({}))["warning"].as_str().is_some_and(|hint| hint.contains("list view")) {
        gate.key("ctrl+2").ok();
    }
    gate.await_text(files.split([' ', '/']).next().unwrap());
}

#[track_caller]
fn holds(desk: &Desk, folder: &str, files: &str) {
    let found = || desk.run(&["find", &format!("work/{folder}"), "-type", "f", "-printf", "%P\n"]);
    eventually(&format!("{folder} holds {files}"), || found().lines().sorted().join(" ") == files);
}

fn await_window(gate: &mut Gate, title: &str) {
    gate.call("wait_for", json!({"window": title, "settled": true})).ok();
}

fn rename_and_clear_out(desk: &Desk, gate: &mut Gate) {
    open(desk, gate, "inbox", "a.txt b.tmp c.tmp keep.txt");
    let rows = ["a.txt", "b.tmp", "c.tmp"].map(|name| gate.find(name));
    gate.press("a.txt").ok();
    gate.key("F2").ok();
    await_window(gate, "Rename");
    gate.key("ctrl+a").ok();
    gate.write("z.txt\n").ok();
    holds(desk, "inbox", "b.tmp c.tmp keep.txt z.txt");
    await_window(gate, "inbox");

    // These rows are now c.tmp and keep.txt, under their old names.
    let select = |gate: &mut Gate, row| {
        gate.act("left_click", json!({"coordinate": row})).ok();
        gate.key("shift+Down").ok();
    };
    select(gate, rows[1]);
    let said = gate.parks("delete", |gate| gate.key("Delete"))["selection"].to_string();
    assert!(said.contains("2 items") && !said.contains("b.tmp"), "{said}");
    select(gate, rows[0]);
    gate.confirmed("delete", &["2 items"], |gate| gate.key("Delete"));
    holds(desk, "inbox", "keep.txt z.txt");
}

fn file_into_a_new_folder(desk: &Desk, gate: &mut Gate) {
    open(desk, gate, "bills", "april.pdf may.pdf");
    gate.key("ctrl+shift+n").ok();
    await_window(gate, "Create New Folder");
    gate.write("paid\n").ok();
    gate.call("wait_for", json!({"window": "bills", "text": "paid", "settled": true})).ok();
    gate.key("F5").ok();
    gate.settle();
    gate.press("april.pdf").ok();
    gate.key("ctrl+x").ok();
    gate.act("double_click", json!({"label": "paid"})).ok();
    await_window(gate, "paid");
    gate.key("ctrl+v").ok();
    holds(desk, "bills", "may.pdf paid/april.pdf");
}

fn copy(desk: &Desk, gate: &mut Gate) {
    open(desk, gate, "photos", "cat.png dog.png spare/old.png");
    gate.press("cat.png").ok();
    keys(gate, "shift+Down ctrl+c Home Return").ok();
    await_window(gate, "spare");
    gate.key("ctrl+v").ok();
    holds(desk, "photos", "cat.png dog.png spare/cat.png spare/dog.png spare/old.png");
}

/// Thunar's own question costs no second one.
fn delete_for_good(desk: &Desk, gate: &mut Gate) {
    open(desk, gate, "logs", "new.log old.log");
    gate.press("old.log").ok();
    gate.confirmed("delete", &["old.log"], |gate| gate.key("shift+Delete"));
    gate.await_text("permanently delete");
    gate.press("Delete").ok();
    holds(desk, "logs", "new.log");
}

fn replace(desk: &Desk, gate: &mut Gate) {
    open(desk, gate, "plans", "plan.txt sent/plan.txt");
    gate.press("plan.txt").ok();
    keys(gate, "ctrl+c Home Return").ok();
    await_window(gate, "sent");
    gate.key("ctrl+v").ok();
    gate.await_text("already contains");
    gate.confirmed("overwrite", &["plan.txt"], |gate| gate.press("Replace"));
    eventually("it is replaced", || desk.home.read("work/plans/sent/plan.txt") == "plan.txt");
}
