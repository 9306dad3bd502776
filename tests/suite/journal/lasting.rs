//! Confined apps, and upstream servers in the sandbox.

use serde_json::json;

use super::{assert_is_back, fill, task, tree, workspace};
use crate::apps::desk;
use crate::support::{Desk, Gate, Home, eventually, installed};

fn save_as(desk: &Desk, gate: &mut Gate, name: &str) {
    gate.key("ctrl+shift+s").ok();
    desk.await_title("Save");
    gate.settle();
    gate.key("ctrl+a").ok();
    gate.write(desk.home.path(name).to_str().unwrap()).ok();
    gate.settle();
    gate.key("Return").ok();
}

/// Saves over `name`, which is undone, and then fails to save outside the root with these words.
fn edit(desk: &Desk, app: &str, name: &str, failure: &str) {
    let (path, before) = (desk.home.path("work").join(name), tree(&desk.home.path("work")));
    let mut gate = workspace(&desk.home, json!({"apps": {"allow": [app], "confine": [app]}}));
    gate.act("launch", json!({"app": app, "open": path})).ok();
    desk.await_title(name);
    gate.await_text("the text of");
    gate.write("Changed ").ok();
    gate.key("ctrl+s").ok();
    eventually("it is saved", || std::fs::read_to_string(&path).is_ok_and(|text| text.contains("Changed ")));
    gate.settle();

    save_as(desk, &mut gate, &format!("outside-{name}"));
    gate.await_text(failure);
    assert!(!desk.home.path(&format!("outside-{name}")).exists());
    let task = task(&mut gate);
    drop(gate);
    eventually("it can be undone", || desk.home.said(&["undo", "--task", &task]).0);
    assert_is_back(&desk.home.path("work"), &before, app);
}

#[test]
fn a_confined_mousepad_saves_only_in_the_roots_and_that_is_undone() {
    let desk = desk();
    fill(&desk.home, ["letter.txt"]);
    edit(&desk, "mousepad", "letter.txt", "read-only");
}

#[test]
fn a_confined_libreoffice_saves_only_in_the_roots_and_that_is_undone() {
    let desk = desk();
    let settings = ".deskgate/apps/libreoffice/.config/libreoffice/4/user/registrymodifications.xcu";
    desk.file(settings, include_str!("../../fixtures/office.xcu"));
    let office = "urn:oasis:names:tc:opendocument:xmlns";
    let letter = format!(
        r#"<?xml version="1.0"?><office:document xmlns:office="{office}:office:1.0" xmlns:text="{office}:text:1.0"
        office:mimetype="application/vnd.oasis.opendocument.text"><office:body><office:text>
        <text:p>the text of a letter</text:p></office:text></office:body></office:document>"#
    );
    desk.file("work/letter.fodt", &letter);
    edit(&desk, "libreoffice", "letter.fodt", "Error");
}

#[test]
fn an_app_to_be_confined_gets_no_input_outside_and_its_saves_are_held_inside() {
    let desk = desk();
    fill(&desk.home, ["letter.txt"]);
    let mut gate = workspace(&desk.home, json!({"apps": {"allow": ["mousepad"], "confine": ["mousepad"]}}));
    desk.open(&["mousepad"], "Untitled");
    gate.write("a").is("app_not_allowed").says("only in the sandbox");
    gate.act("launch", json!({"app": "mousepad", "open": desk.home.path("work/letter.txt")})).ok();
    gate.await_text("the text of");
    save_as(&desk, &mut gate, "work/.envrc");
    eventually("it asks", || !desk.home.queue().is_empty());
    assert!(!desk.home.path("work/.envrc").exists());
    let id = desk.home.queue()[0]["id"].clone();
    assert_eq!(gate.write("a").is("waiting_for_person")["id"], id);
    assert!(desk.home.person(&["approve", id.as_str().unwrap()], "y").0);
    gate.call("approval_wait", json!({"id": id})).ok();
    eventually("it is saved", || crate::apps::read(&desk, "work/.envrc") == "the text of letter.txt\n");
}

#[test]
fn what_a_filesystem_server_changes_in_the_sandbox_is_undone() {
    let home = Home::new();
    fill(&home, ["a", "b"]);
    home.file("outside", "private");
    let node = std::fs::canonicalize(installed("node")).unwrap();
    let script = node.join("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    let server = json!({"command": node.join("bin/node"), "args": [script, home.path("")], "sandbox": true});
    let config = json!({
        "mcp_servers": {"fs": server},
        "shell": {"read": [node]},
        "rules": [{"match": {"tool": "mcp_fs_*"}, "then": "allow"}],
    });
    let (before, mut gate) = (tree(&home.path("work")), workspace(&home, config));
    let write =
        |gate: &mut Gate, name| gate.call("mcp_fs_write_file", json!({"path": home.path(name), "content": "new"}));
    assert_ne!(write(&mut gate, "work/a").raw["isError"], true);
    gate.call("mcp_fs_move_file", json!({"source": home.path("work/b"), "destination": home.path("work/c")}));
    write(&mut gate, "outside");
    assert_eq!(["work/a", "work/c", "outside"].map(|name| home.read(name)), ["new", "the text of b\n", "private"]);
    gate.parks("execute", |gate| write(gate, "work/.envrc"));
    home.succeeds(&["undo", "--task", &task(&mut gate)]);
    assert_is_back(&home.path("work"), &before, "the server's changes");
}
