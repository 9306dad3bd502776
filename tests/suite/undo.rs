//! `deskgate undo` and its store: when it is full, across disks, and through kills.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::files::{edit, undo};
use crate::support::{BINARY, Gate, Home, eventually, signal, times, unlimited, usage};

/// A server that may do anything in its root.
fn unasked(home: &Home, files: Value) -> Gate<'_> {
    let rules = json!([{"match": {"path": "~/work"}, "then": "allow"}]);
    home.rooted(json!({"rules": rules, "files": files, "limits": unlimited()}))
}

fn table(rows: usize) -> String {
    (0..rows).map(|nth| format!("{nth},Some Person,person{nth}@example.com,2025,open\n")).collect()
}

fn stored_mb(home: &Home) -> f64 {
    usage::disk(&home.path(".deskgate/undo"))
}

#[test]
fn an_undo_loses_nothing_either() {
    let home = Home::new();
    let mut gate = unasked(&home, json!({}));
    home.file("work/a", "first");
    gate.call("file_write", json!({"path": "a", "content": "second"})).ok();
    home.file("work/a", "third");
    let said = undo(&home, &home.record(&[])[0]["id"]);
    assert_eq!(home.read("work/a"), "first");
    undo(&home, &said.trim_end_matches(['.', '\n']).rsplit(' ').next().into());
    assert_eq!(home.read("work/a"), "third");
}

#[test]
fn a_folder_comes_back_from_another_disk() {
    let (home, disk) = (Home::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    symlink(disk.path(), home.path("work")).unwrap();
    fs::set_permissions(home.file("work/d/e/run", "x"), fs::Permissions::from_mode(0o700)).unwrap();
    symlink("/nowhere", home.path("work/d/link")).unwrap();
    let mut gate = home.rooted(json!({}));
    let parked = gate.call("file_delete", json!({"path": "d"}));
    let deleted = gate.approved(parked).is("ok");
    assert_eq!(fs::read_dir(&disk).unwrap().count(), 0);
    undo(&home, &deleted["undo"]);
    assert_eq!(home.path("work/d/e/run").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(home.path("work/d/link").read_link().unwrap().to_str(), Some("/nowhere"));
}

#[test]
fn an_append_and_an_edit_of_a_large_file_cost_what_they_displace() {
    let (home, log) = (Home::new(), table(200_000));
    let mut gate = unasked(&home, json!({"keep_mb": 2}));
    let (_, path) = (home.file("work/thesis", "years of work"), home.file("work/log", &log));
    let deleted = gate.call("file_delete", json!({"path": "thesis"})).is("ok");
    let append = |nth| json!({"path": "log", "content": format!("line {nth}\n"), "append": true});
    let appended: Vec<_> = (0..25).map(|nth| gate.call("file_write", append(nth)).is("ok")).collect();
    let grown = home.read("work/log");
    let edits = ["person7@", "person199999@"].map(|old| gate.call("file_edit", edit("log", old, "nobody@")).is("ok"));
    assert!(stored_mb(&home) < 0.1 && path.metadata().unwrap().len() > 10_000_000);

    home.fails(&["undo", edits[0]["undo"].as_str().unwrap()], "Undo its later changes first");
    edits.iter().rev().for_each(|it| drop(undo(&home, &it["undo"])));
    assert!(home.read("work/log") == grown);
    let said = undo(&home, &appended[0]["undo"]);
    assert!(home.read("work/log") == log);
    undo(&home, &said.trim_end_matches(['.', '\n']).rsplit(' ').next().into());
    assert!(home.read("work/log") == grown);
    undo(&home, &deleted["undo"]);
    assert_eq!(home.read("work/thesis"), "years of work");
    home.fails(&["undo", deleted["undo"].as_str().unwrap()], "undone already");
}

#[test]
fn a_full_store_gives_up_edits_first_and_asks_before_a_deleted_file() {
    let home = Home::new();
    let mut gate = unasked(&home, json!({"keep_mb": 1}));
    let delete = |gate: &mut Gate, name: &str, bytes| {
        home.file(&format!("work/{name}"), vec![b'a'; bytes]);
        gate.call("file_delete", json!({"path": name}))
    };
    let first = delete(&mut gate, "first", 600_000).is("ok");
    home.file("work/t.csv", table(6000));
    let edits = ["n1@", "n2@", "n3@"].map(|old| gate.call("file_edit", edit("t.csv", old, "@")).is("ok"));
    let is_kept = |answer: &crate::support::Answer| home.succeeds(&["undo"]).contains(answer["undo"].as_str().unwrap());
    assert_eq!([&first, &edits[1], &edits[2]].map(is_kept), [true, false, true]);

    let parked = delete(&mut gate, "second", 600_001).is("pending").says("first\" is lost for good");
    assert!(is_kept(&first));
    let second = gate.approved(parked).is("ok");
    assert_eq!([&first, &second].map(is_kept), [false, true]);
    let folders = fs::read_dir(home.path(".deskgate/undo")).unwrap().flatten().filter(|it| it.path().is_dir());
    folders.for_each(|it| fs::write(it.path().join("note.json"), "damaged").unwrap());
    delete(&mut gate, "fourth", 600_000).is("pending").says("is lost for good");
    delete(&mut gate, "third", 1_000_001).is("pending").says("cannot be undone");
}

#[test]
fn a_store_on_a_full_disk_is_named_and_nothing_is_changed() {
    let mut home = Home::new();
    let store = home.file(".deskgate/undo/lock", "").with_file_name("");
    let small = ["bwrap", "--dev-bind", "/", "/", "--size", "100000", "--tmpfs", store.to_str().unwrap()];
    home.within = small.map(String::from).into();
    home.file("work/t.csv", table(6000));
    let mut gate = unasked(&home, json!({}));
    for (tool, arguments) in [("file_edit", edit("t.csv", "n1@", "@")), ("file_delete", json!({"path": "t.csv"}))] {
        gate.call(tool, arguments).is("unavailable").says("undo store").says("disk is full");
    }
    assert!(tree(&home.path("work")) == [("t.csv".into(), table(6000).into())].into());
}

#[test]
fn a_small_change_to_every_row_of_a_table_just_runs() {
    let home = Home::new();
    let mut gate = home.rooted(json!({}));
    for rows in [50, 260_000] {
        home.file("work/t.csv", table(rows));
        let mut all = edit("t.csv", ",2025,", ",2026,");
        all["replace_all"] = true.into();
        gate.call("file_edit", all).ok();
        assert!(home.read("work/t.csv") == table(rows).replace(",2025,", ",2026,"));
    }
}

/// Each file below a folder, with its contents.
fn tree(top: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(top).unwrap().flatten().map(|entry| (PathBuf::from(entry.file_name()), entry.path()));
    let below = |(name, path): (PathBuf, PathBuf)| match path.is_dir() {
        true => tree(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)).collect(),
        false => vec![(name, fs::read(path).unwrap())],
    };
    entries.flat_map(below).collect()
}

#[test]
fn no_kill_leaves_a_part_of_a_change_or_anything_else_behind() {
    let (home, disk) = (Home::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    symlink(disk.path(), home.path("work")).unwrap();
    (0..120).for_each(|nth| drop(home.file(&format!("work/folder/{}/{nth}", nth % 7), table(nth))));
    home.file("work/small.csv", table(15_000));
    home.file("work/large.csv", table(40_000));
    let changes = [
        ("file_delete", json!({"path": "folder"})),
        ("file_edit", edit("small.csv", "person7@", "nobody@")),
        ("file_delete", json!({"path": "folder"})),
        ("file_edit", edit("large.csv", "person7@", "nobody@")),
    ];
    let now = || tree(disk.path());
    let without_drafts =
        || BTreeMap::from_iter(now().into_iter().filter(|it| !it.0.to_string_lossy().starts_with(".deskgate-")));
    let listed = || {
        home.succeeds(&["undo"])
            .lines()
            .filter(|line| line.contains("  delete ") || line.contains("  edit "))
            .map(|line| line[..8].to_owned())
            .collect::<Vec<_>>()
    };
    let (old, mut dice, mut cut_short) = (now(), fastrand::Rng::with_seed(14), 0);
    // Without a kill: what each change leads to, and how long it and its undo take.
    let known = changes.clone().map(|(tool, arguments)| {
        let (mut gate, began) = (unasked(&home, json!({})), Instant::now());
        let (answer, changing, new, began) =
            (gate.call(tool, arguments).is("ok"), began.elapsed(), now(), Instant::now());
        undo(&home, &answer["undo"]);
        (new, changing, began.elapsed())
    });
    let has_begun = || home.path(".deskgate/undo/journal").metadata().unwrap().len() > 0;
    let mut kill = |pid, span: Duration| {
        // Until then nothing has been written.
        let began = Instant::now();
        while !has_begun() && began.elapsed() < span * 3 {}
        std::thread::sleep(span.mul_f64(dice.f64().powi(2)));
        signal(pid, Signal::KILL);
    };

    let rounds = times(8, 100);
    for (round, ((tool, arguments), (new, changing, undoing))) in
        changes.iter().zip(&known).cycle().take(rounds).enumerate()
    {
        let mut gate = unasked(&home, json!({}));
        gate.begin("tools/call", json!({"name": tool, "arguments": arguments}));
        kill(gate.child.id(), *changing);
        drop(gate);
        let was_done = without_drafts() == *new;
        assert!(was_done || without_drafts() == old, "round {round}: a part of {tool}");
        cut_short += usize::from(has_begun());
        let mut gate = unasked(&home, json!({}));
        eventually("the next start has cleared up", || !has_begun());
        assert!(now() == without_drafts() && listed().len() == usize::from(was_done), "round {round}: {tool}");
        gate.call(tool, arguments.clone()).is(if was_done { "not_found" } else { "ok" });
        assert!(now() == *new, "round {round}: {tool} again");

        let id = listed().pop().unwrap();
        let mut undoer = home.command(&[BINARY, "undo", &id]).stdout(Stdio::null()).spawn().unwrap();
        kill(undoer.id(), *undoing);
        undoer.wait().unwrap();
        assert!([&old, new].contains(&&without_drafts()), "round {round}: a part of the undo of {tool}");
        cut_short += usize::from(has_begun());
        let (worked, said) = home.said(&["undo", &id]);
        assert!((worked || said.contains("undone already")) && now() == old, "round {round}: undo of {tool}: {said}");
        assert_eq!(listed(), Vec::<String>::new());
        assert!(tree(&home.path(".deskgate/undo")).keys().all(|path| !path.to_string_lossy().contains(".deskgate-")));
    }
    println!("{} kills, {cut_short} of them with work begun", rounds * 2);
    assert!(cut_short > 0);
}

#[test]
fn a_change_that_waits_for_the_store_does_not_run_after_a_stop() {
    let home = Home::new();
    let mut gate = unasked(&home, json!({}));
    home.file("work/a", "one two");
    let lock = fs::File::open(home.file(".deskgate/undo/lock", "")).unwrap();
    lock.lock().unwrap();
    let id = gate.begin("tools/call", json!({"name": "file_edit", "arguments": edit("a", "two", "2")}));
    eventually("it has passed the gate", || !home.record(&[]).is_empty());
    home.succeeds(&["stop"]);
    gate.finish(id).is("stopped");
    assert_eq!(home.read("work/a"), "one two");
}

#[test]
fn a_folder_that_changes_while_it_is_copied_to_another_disk_is_not_deleted() {
    let (home, disk) = (Home::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    symlink(disk.path(), home.path("work")).unwrap();
    (0..500).for_each(|nth| drop(home.file(&format!("work/d/e/{nth}"), "x")));
    let mut gate = home.rooted(json!({}));
    let parked = gate.call("file_delete", json!({"path": "d"})).is("pending");
    home.approve(&parked);
    let id = gate.begin("tools/call", json!({"name": "approval_wait", "arguments": {"id": parked.id()}}));
    let journal = || fs::read_to_string(home.path(".deskgate/undo/journal")).unwrap_or_default();
    // The first draft is of the note, and the second of the copy.
    let copy = || Some(PathBuf::from(journal().lines().filter(|it| it.contains("Draft")).nth(1)?.split('"').nth(3)?));
    let began = Instant::now();
    while !copy().is_some_and(|draft| draft.exists()) && began.elapsed().as_secs() < 40 {}
    home.file("work/d/e/new", "precious");
    gate.finish(id).is("stale");
    assert_eq!((tree(disk.path()).len(), home.succeeds(&["undo"])), (501, "Nothing is kept.\n".into()));
}
