//! Finds a program by its name.

use std::path::PathBuf;

/// The executable that a command names, by its path or on the `PATH`.
pub fn find_program(command: &str) -> Option<PathBuf> {
    if command.contains(std::path::is_separator) {
        return runnable(std::path::absolute(command).ok()?);
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .find_map(|folder| runnable(folder.join(command)));
    let bundles = ["/Applications", "/System/Applications", "/System/Applications/Utilities"];
    let in_bundle = |folder: &str| runnable(format!("{folder}/{command}.app/Contents/MacOS/{command}").into());
    on_path.or_else(|| bundles.into_iter().filter(|_| cfg!(target_os = "macos")).find_map(in_bundle))
}

#[cfg(unix)]
fn runnable(path: PathBuf) -> Option<PathBuf> {
    let runs = |file: std::fs::Metadata| file.is_file() && std::os::unix::fs::MetadataExt::mode(&file) & 0o111 != 0;
    path.metadata().is_ok_and(runs).then_some(path)
}

/// `npx` is `npx.cmd`. The `npx` beside that is a script for another system.
#[cfg(windows)]
fn runnable(path: PathBuf) -> Option<PathBuf> {
    let endings = ["exe", "com", "cmd", "bat"];
    let is_whole = path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)));
    let endings = endings.map(|ending| path.with_added_extension(ending));
    is_whole.then(|| path.clone()).into_iter().chain(endings).find(|path| path.is_file())
}
