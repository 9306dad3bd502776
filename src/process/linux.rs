//! What `/proc` says about a process.

use std::path::{Path, PathBuf};

use crate::policy::App;

/// Only the sandbox of a confined app has this folder.
pub const CONFINED: &str = "/.deskgate-confined";
/// Fields of `stat`, counted from the one after the name.
const PARENT: usize = 1;
const START_TICKS: usize = 19;
const STARTING_SECONDS: u64 = 15;

/// The program that `pid` runs. Without a `path` if the OS will not say, as for a process that guards its memory.
pub fn identify(pid: u32) -> App {
    let Ok(executable) = std::fs::read_link(entry(pid, "exe")) else {
        let called = strings(pid, "cmdline").into_iter().take(1).map(|first| App::at(first).name);
        let claims: Vec<String> = called.chain(strings(pid, "comm")).map(|claim| claim.trim().to_owned()).collect();
        return App { name: claims.first().cloned().unwrap_or_default(), claims, ..App::default() };
    };
    // An upgrade leaves a running program with an executable that has been replaced.
    let app =
        App::at(executable.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(&*executable, Path::new));
    let is_confined = entry(pid, &format!("root{CONFINED}")).exists();
    App {
        is_confined,
        bundle: flatpak(pid, "name"),
        ..super::by_script(app, || strings(pid, "cmdline"), &entry(pid, "cwd"))
    }
}

/// What Flatpak has noted of a process's sandbox, in a file that the process cannot change.
pub fn flatpak(pid: u32, key: &str) -> Option<String> {
    let notes = std::fs::read_to_string(entry(pid, "root/.flatpak-info")).ok()?;
    notes.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
}

/// The language that a process shows its labels in, by the rules of gettext.
pub fn locale(pid: Option<u32>) -> String {
    // Some programs write their title over their environment.
    let readable = pid.filter(|pid| ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|it| variable(*pid, it).is_some()));
    let value = |name: &str| readable.map_or_else(|| std::env::var(name).ok(), |pid| variable(pid, name));
    let set =
        ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(value).find(|value| !value.is_empty());
    set.unwrap_or_default().split(':').next().unwrap_or_default().to_owned()
}

/// The processes whose parent is `parent`.
pub fn children(parent: u32) -> Vec<u32> {
    all().filter(|pid| stat(*pid, PARENT) == Some(parent.into())).collect()
}

/// This process's parent, then that one's, and so on.
pub fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(std::process::id()), |pid| stat(*pid, PARENT)?.try_into().ok()).skip(1)
}

pub(super) fn all() -> impl Iterator<Item = u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

pub(super) fn variable(pid: u32, name: &str) -> Option<String> {
    strings(pid, "environ").iter().find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

/// Whether the process is so young that its window may not be ready.
pub fn is_starting(pid: u32) -> bool {
    let uptime = std::fs::read_to_string("/proc/uptime").unwrap_or_default();
    let now = uptime.split('.').next().and_then(|seconds| seconds.parse::<u64>().ok());
    now.zip(stat(pid, START_TICKS)).is_some_and(|(now, started)| now < started / 100 + STARTING_SECONDS)
}

fn stat(pid: u32, field: usize) -> Option<u64> {
    strings(pid, "stat").pop()?.rsplit_once(')')?.1.split_whitespace().nth(field)?.parse().ok()
}

pub(super) fn entry(pid: u32, name: &str) -> PathBuf {
    format!("/proc/{pid}/{name}").into()
}

pub fn strings(pid: u32, name: &str) -> Vec<String> {
    let bytes = std::fs::read(entry(pid, name)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split('\0').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}
