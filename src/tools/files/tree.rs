//! Walks a folder through handles, and sums up what is in it.

use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};
use sha2::{Digest, Sha256};

use super::place::{Place, stamp};
use crate::outcome::{Result, Status};
use crate::text::{counted, quoted_path, size};
use crate::tools::PlanContext;

const DEEPEST: usize = 200;

pub struct Visited<'a> {
    pub folder: &'a Dir,
    pub path: &'a Path,
    pub found: Metadata,
    /// 1 for what is directly in the folder that is walked.
    pub depth: usize,
}

pub enum Go {
    Into,
    Past,
    Stop,
}

/// Visits all that is below `top` by name, and follows no link. Returns how many folders could not be read.
pub fn walk(cx: &PlanContext, top: &Place, visit: &mut dyn FnMut(Visited) -> Result<Go>) -> Result<usize> {
    let mut walker = Walker { cx, visit, unread: 0 };
    walker.folder(&top.open_folder()?, &top.path, 1)?;
    Ok(walker.unread)
}

struct Walker<'a> {
    cx: &'a PlanContext<'a>,
    visit: &'a mut dyn FnMut(Visited) -> Result<Go>,
    unread: usize,
}

impl Walker<'_> {
    /// False once the visitor has had enough.
    fn folder(&mut self, folder: &Dir, path: &Path, depth: usize) -> Result<bool> {
        self.cx.check()?;
        if depth > DEEPEST {
            return Err(Status::TooLarge.because(format!("{} is over {DEEPEST} folders deep.", quoted_path(path))));
        }
        let names = folder.entries().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = names.inspect_err(|_| self.unread += 1).unwrap_or_default();
        names.sort();
        for name in names {
            let Ok(found) = folder.symlink_metadata(&name) else { continue };
            let (path, is_folder) = (path.join(&name), found.is_dir());
            let inner = match (self.visit)(Visited { folder, path: &path, found, depth })? {
                Go::Into if is_folder => folder.open_dir_nofollow(&name).inspect_err(|_| self.unread += 1).ok(),
                Go::Into | Go::Past => None,
                Go::Stop => return Ok(false),
            };
            if inner.map(|inner| self.folder(&inner, &path, depth + 1)).transpose()? == Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// A file, or a folder with all that is in it.
pub struct Survey {
    pub files: usize,
    pub bytes: u64,
    /// Differs once anything in it has changed.
    pub stamp: String,
    unread: usize,
}

impl Survey {
    /// `each` is shown every path below `top`.
    pub fn of(cx: &PlanContext, top: &Place, each: &mut dyn FnMut(&Path)) -> Result<Self> {
        let (mut files, mut bytes, mut hash) = (0, 0, Sha256::new());
        let mut count = |found: &Metadata| {
            hash.update(stamp(Some(found)));
            files += usize::from(!found.is_dir());
            bytes += if found.is_file() { found.len() } else { 0 };
        };
        let found = top.existing()?;
        count(&found);
        let mut visit = |entry: Visited| {
            count(&entry.found);
            each(entry.path);
            Ok(Go::Into)
        };
        let unread = if found.is_dir() { walk(cx, top, &mut visit)? } else { 0 };
        Ok(Self { files, bytes, stamp: hex::encode(hash.finalize()), unread })
    }
}

impl std::fmt::Display for Survey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {}", counted(self.files, "file"), size(self.bytes))?;
        if self.unread > 0 { write!(f, ", and {} that cannot be read", counted(self.unread, "folder")) } else { Ok(()) }
    }
}
