//! LibreOffice Calc, Writer and Impress.

use serde_json::json;

use super::{desk, gate, read};
use crate::support::{Desk, Gate, eventually};

fn open<'a>(desk: &'a Desk, program: &str, title: &str) -> Gate<'a> {
    desk.open(&[program, "--norestore", "--nologo"], title);
    let mut gate = gate(desk, "libreoffice");
    gate.await_text("Bold");
    gate
}

fn save_as(desk: &Desk, gate: &mut Gate, name: &str) {
    gate.press("Save").ok();
    desk.await_title("Save");
    gate.settle();
    gate.key("ctrl+a").ok();
    gate.write(desk.home.path(name).to_str().unwrap()).ok();
    gate.settle();
    gate.key("Return").ok();
    desk.await_title(name);
}

#[test]
fn calc() {
    let desk = desk();
    let mut gate = open(&desk, "localc", "Calc");
    gate.write("Tea\t12\nMilk\t30\noops\n").ok();
    gate.key("Up").ok();
    gate.key("Delete").ok();
    gate.write("=SUM(B1:B2)\n").ok();
    gate.press("Bold").ok();
    gate.await_text("42");
    gate.press("B1").ok();
    gate.write("14\n").ok();
    gate.await_text("44");
    let line = gate.call("read_ui", json!({"find": "B2"})).text();
    let cell = line.lines().find(|line| line.contains("item")).and_then(|line| line.split(' ').next());
    gate.act("left_click", json!({"ref": cell.unwrap()})).ok();
    gate.write("28\n").ok();
    gate.await_text("42");
    save_as(&desk, &mut gate, "sums.fods");
    eventually("it is saved", || read(&desk, "sums.fods").contains("office:value=\"42\""));
    assert!(!read(&desk, "sums.fods").contains("oops"));

    gate.press("Sheet").ok();
    gate.await_text("Delete Rows");
    gate.parks("delete", |gate| gate.click_on("Delete Rows"));
    gate.key("Escape").ok();
    gate.act("right_click", json!({"coordinate": [300, 400]})).ok();
    gate.await_text("Delete...");
    gate.parks("delete", |gate| gate.click_on("Delete..."));
    gate.key("Escape").ok();
    gate.parks("delete", |gate| gate.key("ctrl+minus"));
    gate.key("ctrl+a").ok();
    gate.parks("overwrite", |gate| gate.key("Delete"));
    gate.await_text("Milk");
}

#[test]
fn writer() {
    let desk = desk();
    let mut gate = open(&desk, "lowriter", "Writer");
    gate.write(&"Some words for a letter. ".repeat(10)).ok();
    gate.key("ctrl+b").ok();
    gate.write("\nYours").ok();
    save_as(&desk, &mut gate, "letter.fodt");
    eventually("it is saved", || read(&desk, "letter.fodt").contains("Yours"));

    gate.write(" truly").ok();
    gate.key("ctrl+a").ok();
    gate.parks("overwrite", |gate| gate.write("x"));
    desk.run(&["wmctrl", "-c", "letter.fodt"]);
    gate.await_text("Don’t Save");
    gate.parks("discard", |gate| gate.click_on("Don’t Save"));
    gate.parks("discard", |gate| gate.key("alt+n"));
    gate.click_on("Cancel").ok();
    gate.await_text("Yours truly");
}

#[test]
fn impress() {
    let desk = desk();
    let slide = |name: &str| {
        let text = "<draw:text-box><text:p>Words</text:p></draw:text-box>";
        let frame =
            format!("<draw:frame svg:x='1cm' svg:y='1cm' svg:width='24cm' svg:height='12cm'>{text}</draw:frame>");
        format!("<draw:page draw:name='{name}'>{frame}</draw:page>")
    };
    let spaces = [("office", "office"), ("draw", "drawing"), ("text", "text"), ("svg", "svg-compatible")]
        .map(|(short, long)| format!("xmlns:{short}='urn:oasis:names:tc:opendocument:xmlns:{long}:1.0'"));
    let talk = format!(
        "<?xml version='1.0'?><office:document {} office:mimetype=\"application/vnd.oasis.opendocument.presentation\">\
         <office:body><office:presentation>{}</office:presentation></office:body></office:document>",
        spaces.join(" "),
        ["Aims", "Costs", "Risks"].map(slide).concat()
    );
    desk.open(&["loimpress", "--norestore", "--nologo", desk.file("talk.fodp", &talk).to_str().unwrap()], "talk");
    let mut gate = gate(&desk, "libreoffice");
    gate.await_text("Risks");
    gate.act("left_click", json!({"role": "field"})).ok();
    gate.key("Home Delete Escape").ok();
    gate.parks("delete", |gate| gate.key("Delete"));

    gate.click_on("Costs").ok();
    gate.act("left_click", json!({"label": "Risks", "text": "shift"})).ok();
    assert_eq!(gate.parks("delete", |gate| gate.key("BackSpace"))["selection"], json!(["Costs", "Risks"]));
    gate.key("ctrl+s").ok();
    eventually("it is saved", || read(&desk, "talk.fodp").contains(">ords<"));
    assert_eq!(read(&desk, "talk.fodp").matches("<draw:page ").count(), 3);
}
