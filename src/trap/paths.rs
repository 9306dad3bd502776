//! Where a path leads for a thread in the sandbox, which has the roots at their own paths and little else.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

const MOST_LINKS: usize = 40;
/// A page holds a whole number of these, so none reaches into memory that is not there.
const PIECE: usize = 256;

pub struct View<'a> {
    pub thread: u32,
    pub roots: &'a [PathBuf],
}

/// What becomes of a link at the end of a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Last {
    Kept,
    Followed,
    /// It is followed too, but not through a descriptor to a deleted file, which the undo store may hold by now.
    Written,
}

impl View<'_> {
    /// `text` is the address of the path, and `folder` the descriptor that it starts at.
    pub fn resolve(&self, folder: i32, text: u64, last: Last) -> io::Result<PathBuf> {
        let path = self.read(text)?;
        let mut at = if path.is_absolute() { PathBuf::new() } else { self.opened(folder)? };
        self.follow(&mut at, &path, last, &mut 0).map(|()| at)
    }

    pub fn opened(&self, descriptor: i32) -> io::Result<PathBuf> {
        std::fs::read_link(match descriptor {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            _ => format!("/proc/{}/fd/{descriptor}", self.thread),
        })
    }

    fn read(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = Vec::new();
        while bytes.len() < libc::PATH_MAX as usize {
            let next = address.wrapping_add(bytes.len() as u64);
            let mut piece = vec![0; PIECE - next as usize % PIECE];
            super::read_memory(self.thread, next, &mut piece)?;
            bytes.extend(piece.iter().take_while(|byte| **byte != 0));
            if piece.contains(&0) {
                return Ok(OsString::from_vec(bytes).into());
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    fn follow(&self, at: &mut PathBuf, path: &Path, last: Last, links: &mut usize) -> io::Result<()> {
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(at.pop()),
                _ => at.push(part),
            }
            let is_last = parts.peek().is_none();
            let is_plain = !matches!(part, Component::Normal(_)) || self.roots.iter().any(|root| root.starts_with(&at));
            if is_plain || (is_last && last == Last::Kept) {
                continue;
            }
            let target = match std::fs::read_link(self.seen_from_here(at)) {
                Ok(_) if *links == MOST_LINKS => return Err(Errno::LOOP.into()),
                Ok(target) => target,
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => continue,
                Err(error) if error.kind() == io::ErrorKind::NotFound && is_last => continue,
                Err(error) => return Err(error),
            };
            let is_deleted = at.starts_with("/proc") && target.as_os_str().as_encoded_bytes().ends_with(b" (deleted)");
            if is_deleted && last == Last::Written && self.is_in_roots(&target) {
                return Err(Errno::ACCESS.into());
            }
            *links += 1;
            at.pop();
            self.follow(at, &target, if last == Last::Kept { Last::Followed } else { last }, links)?;
        }
        Ok(())
    }

    fn seen_from_here(&self, path: &Path) -> PathBuf {
        let own = ["/proc/self", "/proc/thread-self"].into_iter().find_map(|own| path.strip_prefix(own).ok());
        match own {
            Some(rest) => Path::new(&format!("/proc/{}", self.thread)).join(rest),
            None if self.is_in_roots(path) => path.into(),
            None => [format!("/proc/{}/root", self.thread).as_ref(), path.as_os_str()].join("".as_ref()).into(),
        }
    }

    fn is_in_roots(&self, path: &Path) -> bool {
        super::is_in(self.roots, path)
    }
}
