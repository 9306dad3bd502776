//! What an undo would take back: how the files differ by now from what was kept.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::super::difference::difference;
use super::super::place::Place;
use super::{CREATE, Changes, Kept};
use crate::encoding;
use crate::outcome::Result;
use crate::policy::KNOWN_FILES;

const MOST_SHOWN: usize = 200;
const LARGEST_COMPARED: u64 = 200_000;
/// Of all diffs together.
const LONGEST: usize = 500_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Way {
    Modified,
    Deleted,
    Created,
}

pub struct Difference {
    pub way: Way,
    /// Where the store has what it was.
    pub old: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, Serialize, derive_more::Display)]
#[display("{created} created, {modified} modified, {deleted} deleted")]
pub struct Changed {
    pub created: usize,
    pub modified: usize,
    pub deleted: usize,
}

#[derive(Serialize)]
pub struct Preview {
    pub changed: Changed,
    /// The first of them, with what git keeps for itself last.
    pub files: Vec<Shown>,
    pub more: usize,
}

#[derive(Serialize)]
pub struct Shown {
    pub way: Way,
    pub path: String,
    /// A diff, for a text.
    pub detail: String,
}

impl Changed {
    /// `None` if there is nothing.
    pub(super) fn count<'a>(all: impl Iterator<Item = (&'a Path, Way)>) -> Option<Self> {
        let all = leaves(all);
        let count = |wanted| all.iter().filter(|(_, way)| *way == wanted).count();
        (!all.is_empty()).then(|| Self {
            created: count(Way::Created),
            modified: count(Way::Modified),
            deleted: count(Way::Deleted),
        })
    }
}

/// A folder counts only if nothing in it does.
fn leaves<'a>(all: impl Iterator<Item = (&'a Path, Way)>) -> Vec<(&'a Path, Way)> {
    let mut all = Vec::from_iter(all);
    let folders: HashSet<_> = all.iter().filter_map(|(path, _)| Some(path.parent()?.as_os_str())).collect();
    all.retain(|(path, _)| !folders.contains(path.as_os_str()));
    all
}

impl Preview {
    /// `all` has the newest first.
    pub fn of(all: &[Kept]) -> Result<Self> {
        let mut earliest = BTreeMap::new();
        all.iter().try_for_each(|kept| kept.compare().map(|compared| earliest.extend(compared)))?;
        let differing = || earliest.iter().filter_map(|(path, it)| Some((path.as_path(), it.as_ref()?.way)));
        let (mut named, mut length) = (leaves(differing()), 0);
        named.sort_by_cached_key(|(path, way)| (path.iter().any(|name| name == ".git"), *way));
        let show = |(path, way): &(&Path, Way)| {
            let old = earliest.get(*path).and_then(|it| it.as_ref()?.old.as_deref());
            let detail = (length < LONGEST).then(|| diff(path, *way, old)).flatten().unwrap_or_default();
            length += detail.len();
            Shown { way: *way, path: path.to_string_lossy().into(), detail }
        };
        let (files, more) = (named.iter().take(MOST_SHOWN).map(show).collect(), named.len().saturating_sub(MOST_SHOWN));
        Ok(Self { changed: Changed::count(differing()).unwrap_or_default(), files, more })
    }
}

fn diff(path: &Path, way: Way, old: Option<&Path>) -> Option<String> {
    let read = |path: &Path| Place::at(path).and_then(|place| place.read(LARGEST_COMPARED)).ok();
    let text = |path| read(path).filter(|bytes| encoding::guess(bytes, None).is_some());
    let old = if way == Way::Created { Vec::new() } else { text(old?)? };
    let new = if way == Way::Deleted { Vec::new() } else { text(path)? };
    Some(difference(&old, &encoding::decode(&new), None, KNOWN_FILES.is_secret(path)))
}

impl Kept {
    fn compare(&self) -> Result<Vec<(PathBuf, Option<Difference>)>> {
        let note = self.note()?;
        if note.by.is_some() {
            return Ok(Changes::of(self)?.compare(self)?);
        }
        let (content, is_there) = (self.folder.join("content"), |path: &Path| path.symlink_metadata().is_ok());
        let was_there = note.action != CREATE && (note.moved_from.is_none() || is_there(&content));
        let since = |path: PathBuf, was_there, old| {
            let way = match (was_there, is_there(&path)) {
                (true, is_there) => Some(if is_there { Way::Modified } else { Way::Deleted }),
                (false, is_there) => is_there.then_some(Way::Created),
            };
            (path, way.map(|way| Difference { way, old }))
        };
        let changed = since(note.path, was_there, note.splice.is_none().then_some(content));
        Ok([changed].into_iter().chain(note.moved_from.map(|from| since(from, true, None))).collect())
    }
}
