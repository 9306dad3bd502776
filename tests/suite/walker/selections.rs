//! Moves in a list and a sheet, and then a key that deletes. Its card is compared with what the app copies.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Tally, gate, key, walk};
use crate::apps::desk;
use crate::support::{Desk, Gate, eventually, times};

/// Sends the moves and `deletes` as one batch. Returns the card's selection, and the app's own as `format`.
fn attempt(
    desk: &Desk,
    gate: &mut Gate,
    mut moves: Vec<Value>,
    deletes: &str,
    format: &str,
) -> Option<[Vec<String>; 2]> {
    moves.push(key(deletes));
    let answer = gate.batch(moves.into());
    assert_ne!(answer["status"], "ok", "it was deleted unasked");
    let card = desk.home.queue().pop().unwrap_or_default();
    if answer["status"] == "pending" {
        gate.call("approval_wait", json!({"id": answer.id(), "withdraw": true})).is("withdrawn");
    }
    if card["kinds"] != json!(["delete"]) {
        println!("unknown: {} {card}", answer.head);
        return None;
    }
    desk.spawn(&["xclip", "-quiet", "-selection", "clipboard", "/dev/null"]);
    let offered = || desk.run(&["xclip", "-o", "-selection", "clipboard", "-t", "TARGETS"]).lines().count();
    eventually("the clipboard is empty", || offered() == 2);
    gate.key("ctrl+c").ok();
    eventually("the app has copied", || offered() > 2);
    let copied = desk.run(&["xclip", "-o", "-selection", "clipboard", "-t", format]);
    let said = serde_json::from_value(card["selection"].clone()).unwrap_or_default();
    Some([said, copied.lines().map(String::from).collect()])
}

fn count(tally: &mut Tally, outcome: Option<[Vec<String>; 2]>, agrees: impl Fn(&[String], &[String]) -> bool) {
    tally.actions += 1;
    match outcome {
        Some([said, real]) if !said.is_empty() && !agrees(&said, &real) => {
            tally.wrong.push(format!("said {said:?}, and it was {real:?}"))
        }
        Some([said, _]) if !said.is_empty() => {}
        _ => tally.unknown += 1,
    }
}

#[test]
fn thunar() {
    let desk = desk();
    let mut files: Vec<_> = ('a'..='h').map(|letter| desk.file(&format!("files/{letter}.txt"), "")).collect();
    desk.open(&["thunar", "files"], "files");
    let mut gate = gate(&desk, json!({"apps": {"allow": ["thunar"]}}));
    gate.settle();
    gate.key("ctrl+2").ok();
    gate.await_text("h.txt");
    let (rows, heading) =
        (('a'..='h').map(|letter| gate.find(&format!("{letter}.txt"))).collect_vec(), gate.find("Name"));
    // Two clicks in a row on one file would open it.
    let mut row = 0;
    let mut click = |random: &mut Rng, held| {
        row = (row + random.usize(1..rows.len())) % rows.len();
        json!({"action": "left_click", "coordinate": rows[row], "text": held})
    };
    walk("Thunar", times(12, 300), |random, tally| {
        let mut moves = Vec::new();
        if random.u8(..4) == 0 {
            let (file, name) = (random.usize(..files.len()), format!("{}{}.txt", random.lowercase(), tally.actions));
            let renamed = files[file].with_file_name(name);
            std::fs::rename(std::mem::replace(&mut files[file], renamed.clone()), renamed).unwrap();
            // Thunar hears of it a moment later, and a change between the card and the copy would count as wrong.
            gate.act("wait", json!({"duration": 0.5})).ok();
            gate.settle();
        } else if random.u8(..4) == 0 {
            moves.push(json!({"action": "left_click", "coordinate": heading}));
        }
        moves.push(click(random, "shift"));
        moves.extend((0..random.u8(..3)).map(|_| match random.u8(..6) {
            0 => click(random, "shift"),
            _ => key(random.choice(["Up", "Down", "Home", "End", "shift+Up", "shift+Down"]).unwrap()),
        }));
        count(tally, attempt(&desk, &mut gate, moves, "Delete", "text/uri-list"), |said, real| {
            let real = real.iter().map(|url| url.rsplit('/').next().unwrap()).sorted().collect_vec();
            let named = said.iter().map(|name| name.trim_start_matches('"').split('"').next().unwrap());
            let counted = format!("{} item", real.len());
            said[0].starts_with(&counted) || named.sorted().eq(real)
        });
    });
}

#[test]
fn calc() {
    let desk = desk();
    // Each cell holds its own name.
    let row = |row| ('A'..='H').map(|column| format!("{column}{row}")).join(",") + "\n";
    desk.file("cells.csv", &(1..=200).map(row).collect::<String>());
    desk.open(&["localc", "--norestore", "--nologo", "--infilter=CSV:44,34,76", "cells.csv"], "cells.csv");
    let mut gate = gate(&desk, json!({"apps": {"allow": ["libreoffice"]}}));
    gate.await_text("Bold");
    walk("Calc", times(8, 200), |random, tally| {
        let cell = format!("{}{}", random.char('A'..='D'), random.u8(1..20));
        let mut moves = vec![key("ctrl+Home"), json!({"action": "left_click", "label": cell})];
        let steps =
            ["Up", "Down", "Left", "Right", "Page_Down", "shift+Down", "shift+Right", "shift+Up", "shift+Page_Down"];
        moves.extend((0..random.u8(..4)).map(|_| key(random.choice(steps).unwrap())));
        count(tally, attempt(&desk, &mut gate, moves, "ctrl+minus", "UTF8_STRING"), |said, real| {
            let corners = [real[0].split('\t').next(), real.last().unwrap().rsplit('\t').next()];
            said[0] == corners.into_iter().flatten().dedup().join(":")
        });
    });
}
