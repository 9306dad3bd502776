//! Finds out where a path really leads, also if its end does not exist yet.

use std::io;
use std::path::{Component, Path, PathBuf, is_separator};

const MOST_LINKS: usize = 40;

/// Whether two spellings of a name that differ in case are usually one file.
pub const IGNORES_CASE: bool = !cfg!(target_os = "linux");

/// Replaces a leading `~` by the user's home folder.
pub fn expand(path: &str) -> PathBuf {
    let rest =
        if path == "~" { Some("") } else { path.strip_prefix('~').and_then(|rest| rest.strip_prefix(is_separator)) };
    rest.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

/// The absolute `path` without links, `.` or `..`, and with each name that exists spelt as the disk has it.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let (mut resolved, mut links) = (PathBuf::new(), 0);
    follow(&mut resolved, path, &mut links)?;
    let mut ancestors = resolved.ancestors().filter(|_| IGNORES_CASE);
    let there = ancestors.find_map(|there| Some((real(there).ok()?, resolved.strip_prefix(there).ok()?)));
    Ok(there.map_or(resolved.clone(), |(there, rest)| there.components().chain(rest.components()).collect()))
}

/// The OS's own name for a file that exists, as people write it.
pub fn real(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    Ok(real.to_str().filter(|_| cfg!(windows)).map_or(real.clone(), |text| without_verbatim(text).into()))
}

fn without_verbatim(path: &str) -> String {
    path.strip_prefix(r"\\?\UNC\")
        .map_or_else(|| path.strip_prefix(r"\\?\").unwrap_or(path).into(), |share| format!(r"\\{share}"))
}

/// Whether `path` is `folder` or in it, however their names are spelt.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let folded = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    path.starts_with(folder) || (IGNORES_CASE && folded(path).starts_with(folded(folder)))
}

/// Why Windows would take a path for something other than the file that it seems to name.
pub fn windows_flaw(path: &str) -> Option<&'static str> {
    let path = path.replace('/', "\\");
    let rest = path.strip_prefix(|c: char| c.is_ascii_alphabetic()).and_then(|rest| rest.strip_prefix(':'));
    let is_device = |name: &str| {
        let stem = name.split('.').next().unwrap_or_default().trim_end().to_uppercase();
        let number = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
        let port = number.is_some_and(|it| it.chars().count() == 1 && it.chars().all(char::is_numeric));
        port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
    };
    if [r"\\?\", r"\\.\", r"\??\"].iter().any(|start| path.starts_with(start)) {
        return Some("it is a device path");
    } else if rest.is_some_and(|rest| !rest.starts_with('\\')) {
        return Some("a drive letter needs a backslash after it");
    }
    rest.unwrap_or(&path).split('\\').filter(|name| !["", ".", ".."].contains(name)).find_map(|name| match name {
        _ if name.contains([':', '<', '>', '"', '|', '?', '*']) => Some("a name cannot hold any of : < > \" | ? *"),
        _ if name.ends_with(['.', ' ']) => Some("a name cannot end in a dot or a space"),
        _ => is_device(name).then_some("it has the name of a device"),
    })
}

/// As [`resolve`], but a link at its very end stays what it is.
pub fn resolve_folder(path: &Path) -> io::Result<PathBuf> {
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => {
            let whole = resolve(folder)?.join(name);
            if whole.is_symlink() { Ok(whole) } else { resolve(&whole) }
        }
        None => resolve(path),
    }
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => match std::fs::read_link(resolved.join(name)) {
                Ok(_) if *links == MOST_LINKS => return Err(io::Error::other("its links go round in a circle")),
                Ok(target) => {
                    *links += 1;
                    follow(resolved, &target, links)?;
                }
                Err(_) => resolved.push(name),
            },
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_windows_reads_otherwise_is_refused() {
        for path in
            [r"a\b.txt:hidden", "a/.env.", "a/.env ", r"C:a", "nul", r"a\COM1.txt", "lpt²", r"\\?\C:\a", "//./pipe/a"]
        {
            assert!(windows_flaw(path).is_some(), "{path}");
        }
        for path in [r"C:\a\..\b.txt", "c:/console/com10", r"\\nas\share\笔记", "."] {
            assert_eq!(windows_flaw(path), None, "{path}");
        }
        assert_eq!([r"\\?\C:\a", r"\\?\UNC\nas\a"].map(without_verbatim), [r"C:\a", r"\\nas\a"]);
    }
}
