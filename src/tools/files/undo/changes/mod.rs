//! The journal: what a sandboxed program found at each path before it first changed that.
//!
//! It holds states and no operations, so it stays true whether an operation then works, fails or is cut short. Its
//! `log` has a record for each path. Beside that, a file whose name has gone is kept under its identity, and the
//! content of one that was opened for writing under `IDENTITY.old`.

mod recorder;
mod replay;
mod spot;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

pub use self::recorder::Recorder;
use self::spot::Identity;
pub use self::spot::{Found, Spot};
use super::{Difference, Kept, Way};

pub const LOG: &str = "log";

#[derive(Default)]
pub struct Changes {
    /// What was there, and when it was looked at.
    names: HashMap<PathBuf, (Option<Found>, i64)>,
    /// All that was there but folders.
    files: HashMap<Identity, OldFile>,
}

struct OldFile {
    mode: u32,
    /// The last name that it was given.
    last: PathBuf,
    /// The store has the file itself, and its content.
    is_kept: bool,
    is_copied: bool,
}

/// In the log it is `MARK TIME INODE BIRTH MODE PATH` and a NUL. The mode 0 stands for nothing.
struct Record<'a> {
    /// With the mark `>`, the file is about to get this path too. With `=`, it has it.
    is_move: bool,
    time: i64,
    found: Option<Found>,
    path: &'a Path,
}

impl<'a> Record<'a> {
    fn bytes(&self) -> Vec<u8> {
        let (Identity(inode, birth), mode) = self.found.map_or((Identity(0, 0), 0), |it| (it.identity, it.mode));
        let start = format!("{} {} {inode} {birth} {mode} ", if self.is_move { '>' } else { '=' }, self.time);
        [start.as_bytes(), self.path.as_os_str().as_bytes(), b"\0"].concat()
    }

    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (mark, time, inode, birth, mode, path) =
            bytes.strip_suffix(b"\0")?.splitn(6, |byte| *byte == b' ').collect_tuple()?;
        let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u64>().ok();
        let found = Found { identity: Identity(number(inode)?, number(birth)?), mode: number(mode)? as u32, size: 0 };
        let (found, path) = (Some(found).filter(|it| it.mode != 0), Path::new(OsStr::from_bytes(path)));
        Some(Self { is_move: mark == b">", time: number(time)? as i64, found, path })
    }
}

impl Changes {
    pub fn of(kept: &Kept) -> io::Result<Self> {
        let (mut changes, log) = (Self::default(), Spot::at(&kept.folder.join(LOG))?);
        let bytes = std::fs::read(&log.path)?;
        bytes.split_inclusive(|byte| *byte == 0).filter_map(Record::parse).for_each(|record| changes.add(&record));
        for (identity, file) in &mut changes.files {
            file.is_kept = log.kept(*identity).found()?.is_some();
            file.is_copied = log.copied(*identity).found()?.is_some();
        }
        Ok(changes)
    }

    fn add(&mut self, Record { is_move, time, found, path }: &Record) {
        if let Some(Found { identity, mode, .. }) = found.filter(|it| !it.is_folder()) {
            let first = || OldFile { mode, last: PathBuf::new(), is_kept: false, is_copied: false };
            self.files.entry(identity).or_insert_with(first).last = path.into();
        }
        if !is_move {
            self.names.entry(path.into()).or_insert((*found, *time));
        }
    }

    /// Leaves out the paths that `earlier` has from before this saw them, and adds its own to that.
    pub fn yield_to(&mut self, earlier: &mut HashMap<PathBuf, i64>) {
        self.names.retain(|path, (_, time)| earlier.get(path).is_none_or(|before| before >= time));
        earlier.extend(self.names.iter().map(|(path, (_, time))| (path.clone(), *time)));
    }

    /// Leaves out the objects that were added to a repository whose branches have moved since, and may need them.
    pub fn spare_history(&mut self, kept: &Kept) {
        let (is_newer, mut has_moved) = (is_newer_than(kept), HashMap::new());
        let look = |git: &Path| {
            let all = ["logs", "refs", "packed-refs", "worktrees"]
                .map(|it| ignore::WalkBuilder::new(git.join(it)).standard_filters(false).build());
            git.join("HEAD").exists() && all.into_iter().flatten().flatten().any(|it| is_newer(it.path()))
        };
        self.names.retain(|path, (was, _)| {
            let mut gits = path.ancestors().filter(|it| it.ends_with("objects")).filter_map(Path::parent);
            was.is_some() || !gits.any(|git| *has_moved.entry(git.to_owned()).or_insert_with(|| look(git)))
        });
    }

    /// Its files that somebody has changed after it, with what git keeps for itself last.
    pub fn changed_since(&self, kept: &Kept) -> Vec<PathBuf> {
        let is_newer = is_newer_than(kept);
        let changed = self.names.keys().filter(|path| is_newer(path)).cloned();
        changed.sorted_by_cached_key(|path| (path.iter().any(|name| name == ".git"), path.clone())).collect()
    }

    /// Each path, and how it differs by now.
    pub fn compare(&self, kept: &Kept) -> io::Result<Vec<(PathBuf, Option<Difference>)>> {
        let (log, mut near) = (Spot::at(&kept.folder.join(LOG))?, None::<Spot>);
        let mut all = Vec::new();
        for (path, (was, _)) in self.names.iter().sorted_unstable_by_key(|(path, _)| path.as_os_str()) {
            let same_folder = near.take().filter(|it| it.path.parent() == path.parent()).zip(path.file_name());
            near = same_folder.map_or_else(|| Spot::at(path).ok(), |(it, name)| Some(it.beside(name)));
            let file = was.and_then(|was| Some((was.identity, self.files.get(&was.identity)?)));
            let copy = file.filter(|(_, file)| file.is_copied).map(|(identity, _)| log.copied(identity));
            let now = near.as_ref().map(|spot| spot.found().map(|found| found.map(|found| (spot, found))));
            let way = match (was, now) {
                // What can no longer be looked at may have changed.
                (None, None | Some(Err(_))) => Some(Way::Created),
                (Some(_), None | Some(Err(_))) => Some(Way::Modified),
                (None, Some(Ok(now))) => now.map(|_| Way::Created),
                (Some(_), Some(Ok(None))) => Some(Way::Deleted),
                (Some(was), Some(Ok(Some((spot, now))))) => {
                    let is_same = file.map_or(was.mode, |(_, file)| file.mode) == now.mode
                        && (was.is_folder() || was.identity == now.identity)
                        && copy.as_ref().is_none_or(|copy| copy.has_same_content(spot));
                    (!is_same).then_some(Way::Modified)
                }
            };
            let whole = || file.filter(|(_, file)| file.is_kept).map(|(identity, _)| log.kept(identity));
            all.push((path.clone(), way.map(|way| Difference { way, old: copy.or_else(whole).map(|it| it.path) })));
        }
        Ok(all)
    }
}

fn is_newer_than(kept: &Kept) -> impl Fn(&Path) -> bool + use<> {
    let changed = |path: &Path| path.symlink_metadata().ok().filter(|it| !it.is_dir())?.modified().ok();
    let sealed = changed(&kept.folder.join("note.json"));
    move |path| changed(path) > sealed
}

/// These are for the spot of a log.
impl Spot {
    fn kept(&self, identity: Identity) -> Self {
        self.beside(identity.to_string())
    }

    fn copied(&self, identity: Identity) -> Self {
        self.beside(format!("{identity}.old"))
    }

    /// Copies `from` to `to` beside it, so that it is there whole or not at all.
    fn take_copy(&self, from: &Self, to: &Self) -> io::Result<()> {
        let draft = self.beside("draft");
        let clear = || draft.remove(false).is_ok();
        clear();
        from.copy(&draft).and_then(|()| draft.rename(to)).inspect_err(|_| _ = clear())
    }
}
