//! Seeded sequences of file operations from three processes at once are undone bit for bit, also through kills.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use super::{Tree, assert_is_back, task, tree, works, workspace};
use crate::files::undo;
use crate::support::{BINARY, Home, eventually, fixture, signal, times};

/// Makes a seed's folder. Returns what is in it, and the command that churns it.
fn prepare(home: &Home, seed: usize, operations: usize) -> (Tree, String) {
    let folder = home.path(&format!("work/{seed}"));
    home.file("work/churn.py", std::fs::read(fixture("churn.py")).unwrap());
    let mut making = home.command(&["python3", "-S", "work/churn.py", folder.to_str().unwrap(), &seed.to_string()]);
    assert!(making.status().unwrap().success());
    (tree(&folder), format!("python3 -S churn.py {} {seed} {operations}", folder.display()))
}

#[test]
fn any_sequence_is_undone() {
    let home = Home::new();
    let mut gate = workspace(&home, json!({"files": {"ask_after": 1_000_000}}));
    for seed in 0..times(20, 1000) {
        let (before, command) = prepare(&home, seed, 40);
        undo(&home, &works(&mut gate, &command)["undo"]);
        assert_is_back(&home.path(&format!("work/{seed}")), &before, &format!("seed {seed}"));
    }
}

#[test]
fn a_kill_of_the_server_or_of_undo_loses_nothing() {
    let (mut cut_short, runs) = ([0; 2], times(10, 200));
    for seed in 0..runs {
        let home = Home::new();
        let ((before, command), folder) = (prepare(&home, seed, 400), home.path(&format!("work/{seed}")));
        let mut gate = workspace(&home, json!({"files": {"ask_after": 1_000_000}}));
        let task = task(&mut gate);
        gate.begin("tools/call", json!({"name": "shell_exec", "arguments": {"command": command + " && touch ended"}}));
        let wait_for = |what: &dyn Fn() -> bool, micros: usize| {
            let start = Instant::now();
            while !what() {
                assert!(start.elapsed() < Duration::from_secs(40), "seed {seed} has not begun");
            }
            std::thread::sleep(Duration::from_micros((seed * 7919 % micros) as u64));
        };
        let entries = || home.path(".deskgate/undo").read_dir().into_iter().flatten().flatten();
        let count = || entries().filter(|entry| entry.file_name().to_string_lossy().contains('-')).count();
        wait_for(&|| folder.join("begun").exists(), 30_000);
        signal(gate.child.id(), Signal::KILL);
        drop(gate);
        let is_churning =
            || home.command(&["pgrep", "-f", folder.to_str().unwrap()]).output().unwrap().status.success();
        eventually("the command has ended", || !is_churning());
        cut_short[0] += usize::from(!home.path("work/ended").exists());

        // The undo has begun once it keeps what it displaces.
        let mut undoing = home.command(&[BINARY, "undo", "--task", &task]).stdout(Stdio::null()).spawn().unwrap();
        wait_for(&|| count() > 1, 3000);
        undoing.kill().unwrap();
        cut_short[1] += usize::from(!undoing.wait().unwrap().success());
        let (is_done, said) = home.said(&["undo", "--task", &task]);
        assert!(is_done || said.contains("nothing is kept"), "seed {seed}: {said}");
        assert_is_back(&folder, &before, &format!("seed {seed}"));
    }
    println!("of {runs} commands and as many undos, {cut_short:?} were cut short");
    assert!(cut_short.iter().all(|count| *count > 0));
}
