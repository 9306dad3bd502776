//! What sandboxed programs change is kept and can be undone, judged by the disk.

mod faults;
mod lasting;
mod network;
mod questions;
mod random;
mod undoing;

use std::collections::{BTreeMap, HashMap};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Answer, Gate, Home, unlimited};

/// Each path's mode, its content or target, its number of names, and the first of those.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>, u64, PathBuf)>;

fn tree(top: &Path) -> Tree {
    let (mut all, mut first, mut next) = (Tree::new(), HashMap::new(), vec![top.to_owned()]);
    while let Some(path) = next.pop() {
        let found = path.symlink_metadata().unwrap();
        let content = match found.file_type() {
            kind if kind.is_file() => std::fs::read(&path).unwrap(),
            kind if kind.is_symlink() => path.read_link().unwrap().into_os_string().into_vec(),
            _ => Vec::new(),
        };
        if found.is_dir() {
            next.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            next.sort();
        }
        let (names, first) = (if found.is_dir() { 1 } else { found.nlink() }, first.entry(found.ino()));
        all.insert(path.clone(), (found.mode(), content, names, first.or_insert(path).clone()));
    }
    all
}

#[track_caller]
fn assert_is_back(top: &Path, before: &Tree, what: &str) {
    let now = tree(top);
    let show = |tree: &Tree, path| {
        tree.get(path).map(|it| format!("{:o} {:.40?} {} {:?}", it.0, String::from_utf8_lossy(&it.1), it.2, it.3))
    };
    let differing = before.keys().chain(now.keys()).filter(|path| before.get(*path) != now.get(*path));
    let differing = Vec::from_iter(differing.map(|path| (path, show(before, path), show(&now, path))));
    assert!(differing.is_empty(), "{what}: {differing:#?}");
}

fn workspace(home: &Home, mut config: Value) -> Gate<'_> {
    (config["profile"], config["limits"]) = ("workspace".into(), unlimited());
    home.rooted(config)
}

/// Files in `work`, each with its own text.
fn fill(home: &Home, names: impl IntoIterator<Item = impl AsRef<str>>) {
    for name in names {
        home.file(&format!("work/{}", name.as_ref()), format!("the text of {}\n", name.as_ref()));
    }
}

fn many(folder: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |nth| format!("{folder}/{nth}.c"))
}

/// As the person, in `work`.
#[track_caller]
fn shell(home: &Home, script: &str) {
    assert!(home.command(&["bash", "-ec", script]).current_dir(home.path("work")).status().unwrap().success());
}

fn run(gate: &mut Gate, command: &str) -> Answer {
    gate.call("shell_exec", json!({"command": command}))
}

#[track_caller]
fn works(gate: &mut Gate, command: &str) -> Answer {
    let answer = run(gate, command).is("ok");
    assert_eq!(answer["exit_code"], 0, "{command}: {}", answer.raw);
    answer
}

fn task(gate: &mut Gate) -> String {
    gate.call("status", json!({}))["task"].as_str().unwrap().to_owned()
}
