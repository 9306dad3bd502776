//! Eight jobs in one run of Calc.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{gate, keys, launch};
use crate::apps::{desk, read};
use crate::support::{Desk, Gate, eventually, times};

/// A table of 30 rows under its header.
fn stock() -> Vec<String> {
    let rows = (1..=30).map(|nth| format!("Part {nth},{},{},Shelf {}", 31 - nth, nth * 2, nth % 3));
    ["Item,Count,Price,Place".to_owned()].into_iter().chain(rows).collect()
}

/// Opens a new file with these lines, does the job, saves, and returns the lines that it then has.
fn job(desk: &Desk, gate: &mut Gate, name: &str, lines: &[String], work: impl FnOnce(&mut Gate)) -> Vec<String> {
    let (name, before) = (format!("{name}.csv"), lines.join("\n") + "\n");
    desk.file(&format!("work/{name}"), &before);
    launch(gate, "localc", &name, "Text Import");
    gate.press("OK").ok();
    gate.call("wait_for", json!({"window": name, "text": "Bold", "settled": true, "timeout": 40})).ok();
    work(gate);
    gate.key("ctrl+s").ok();
    let now = || read(desk, &format!("work/{name}"));
    eventually("it is saved", || now() != before && now().ends_with('\n'));
    now().lines().map(String::from).collect()
}

fn select(gate: &mut Gate, range: &str) {
    gate.key("ctrl+shift+F5").ok();
    gate.write(&format!("{range}\n")).ok();
}

#[test]
fn jobs() {
    let desk = desk();
    let mut gate = gate(&desk, "libreoffice");
    for job in [add_a_total, delete_rows, fill_down, enter_a_thousand_cells, look_up_and_mend, sort] {
        job(&desk, &mut gate);
    }
    (0..times(0, 1)).for_each(|_| twenty_steps(&desk, &mut gate));
}

fn add_a_total(desk: &Desk, gate: &mut Gate) {
    let saved = job(desk, gate, "total", &stock(), |gate| {
        gate.act("maximize", json!({})).ok();
        gate.settle();
        // All that is in view is listed, and an outline that may lack something says so.
        assert!(gate.call("read_ui", json!({})).is("ok").text().contains("Part 29"));
        assert_eq!(gate.call("read_ui", json!({"find": "Part 99"}))["truncated"], true);
        gate.call("write_cells", json!({"start": "A32", "rows": [["Total", "=SUM(B2:B31)"]], "formulas": true})).ok();
        for (verdict, status) in [("deny", "denied_by_policy"), ("ask", "pending")] {
            let rules = json!([{"match": {"tool": "write_cells"}, "then": verdict}]);
            let mut ruled = desk.gate(json!({"apps": {"allow": ["libreoffice"]}, "rules": rules}));
            ruled.call("write_cells", json!({"start": "F1", "rows": [["x"]]})).is(status);
        }
    });
    assert_eq!(saved, [stock(), vec!["Total,465,,".into()]].concat());
}

fn delete_rows(desk: &Desk, gate: &mut Gate) {
    let saved = job(desk, gate, "rows", &stock(), |gate| {
        gate.press("A3").ok();
        gate.key("shift+Down").ok();
        gate.press("Sheet").ok();
        gate.confirmed("delete", &["row 3: Part 2, 29", "row 4: Part 3, 28"], |gate| gate.press("Delete Rows"));
    });
    assert_eq!(saved, [&stock()[..2], &stock()[4..]].concat());
}

fn fill_down(desk: &Desk, gate: &mut Gate) {
    let saved = job(desk, gate, "fill", &stock(), |gate| {
        select(gate, "A2:D31");
        gate.parks("overwrite", |gate| gate.key("ctrl+d"));
        gate.parks("overwrite", |gate| gate.key("ctrl+x"));
        select(gate, "D2:D4");
        gate.key("ctrl+d").ok();
    });
    assert_eq!(saved[1..4], ["Part 1,30,2,Shelf 1", "Part 2,29,4,Shelf 1", "Part 3,28,6,Shelf 1"]);
    assert_eq!(saved[4..], stock()[4..]);
}

fn enter_a_thousand_cells(desk: &Desk, gate: &mut Gate) {
    let cell = |row: usize, column: usize| match column {
        0 => format!("{row:05}"),
        1 => format!("={row}+李"),
        _ => (row * column).to_string(),
    };
    let rows = (1..=100).map(|row| (0..10).map(|column| cell(row, column)).collect_vec()).collect_vec();
    let lines = rows.iter().map(|row| row.join(",")).collect_vec();
    let saved = job(desk, gate, "many", &["Größe,Zoë".into()], |gate| {
        let began = std::time::Instant::now();
        gate.call("write_cells", json!({"start": "A2", "rows": rows})).ok();
        println!("1,000 cells: {:.1?}", began.elapsed());
        assert_eq!(gate.call("read_text", json!({"range": "A2:J101"})).is("ok").text().lines().collect_vec(), lines);
        gate.parks("overwrite", |gate| gate.call("write_cells", json!({"start": "A3", "rows": rows})));
    });
    assert_eq!(saved[1..], lines);
}

fn look_up_and_mend(desk: &Desk, gate: &mut Gate) {
    let mut lines = (1..=300).map(|nth| format!("Member {nth},paid")).collect_vec();
    lines[249] = "Member 250,open".into();
    let saved = job(desk, gate, "members", &lines, |gate| {
        let table = gate.call("read_text", json!({"range": "A1:B300"})).is("ok").text();
        let row = table.lines().position(|line| line.ends_with("open")).unwrap() + 1;
        gate.press(&format!("B{row}")).is("not_found").says("out of view");
        select(gate, &format!("B{row}"));
        gate.write("paid\n").ok();
        gate.call("write_cells", json!({"start": "A1", "rows": [["Chair"]]})).ok();
    });
    (lines[0], lines[249]) = ("Chair,paid".into(), "Member 250,paid".into());
    assert_eq!(saved, lines);
}

fn sort(desk: &Desk, gate: &mut Gate) {
    let saved = job(desk, gate, "sort", &stock(), |gate| {
        let line = gate.call("read_ui", json!({"find": "B2"})).text();
        gate.act("left_click", json!({"ref": line.split(' ').next()})).ok();
        gate.press("Data").ok();
        gate.press("Sort Ascending").ok();
    });
    assert_eq!(saved[1..], stock().into_iter().skip(1).rev().collect_vec());
}

/// A measurement for `scripts/endure`. The same job twice: with a picture after each step, and with what has changed.
fn twenty_steps(desk: &Desk, gate: &mut Gate) {
    let entry = |row: usize| {
        let text = format!("{row}\t{}\n", row * 7);
        [json!({"action": "left_click", "label": format!("B{row}")}), json!({"action": "type", "text": text})]
    };
    let [pictures, changes] =
        [("screenshot", "screenshot_after"), ("read_ui", "changes_after")].map(|(look, after)| {
            let mut tokens = 0;
            let saved = job(desk, gate, look, &stock()[..12], |gate| {
                tokens += gate.call(look, json!({})).is("ok").tokens();
                for mut step in (2..12).flat_map(entry) {
                    step[after] = Value::Bool(true);
                    tokens += gate.call("computer", step).is("ok").tokens();
                }
                keys(gate, "ctrl+Home").ok();
            });
            assert!((2..12).all(|row| saved[row - 1].contains(&format!(",{row},{},", row * 7))), "{saved:?}");
            tokens
        });
    println!("20 steps: {pictures} tokens with pictures, {changes} with changes");
    assert!(changes * 4 < pictures);
}
