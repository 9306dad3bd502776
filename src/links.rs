//! Finds out where a path really leads, also if its end does not exist yet.

use std::io;
use std::path::{Component, Path, PathBuf};

const MOST_LINKS: usize = 40;

/// Replaces a leading `~` by the user's home folder.
pub fn expand(path: &str) -> PathBuf {
    let rest = if path == "~" { Some("") } else { path.strip_prefix("~/") };
    rest.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

/// The absolute `path` without links, `.` or `..`.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let (mut resolved, mut links) = (PathBuf::new(), 0);
    follow(&mut resolved, path, &mut links)?;
    Ok(resolved)
}

/// As [`resolve`], but a link at its very end stays what it is.
pub fn resolve_folder(path: &Path) -> io::Result<PathBuf> {
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => Ok(resolve(folder)?.join(name)),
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
