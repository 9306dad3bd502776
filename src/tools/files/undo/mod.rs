//! Keeps what the file tools overwrite, edit, move or delete.
//!
//! Each change is a folder `TIME-BYTES-ID` with a `note.json` and, if something was displaced, its `content`. Once it
//! has been undone, `undone` stands in the place of its bytes.

mod journal;
mod restore;
mod room;
mod splice;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::journal::Begun;
pub(super) use self::journal::Journal;
pub(super) use self::room::{Room, too_large_to_keep};
pub(super) use self::splice::Splice;
use super::place::Place;
use crate::config::Home;
use crate::outcome::{Result, Status};
use crate::text::{quoted_path, random};
use crate::tools::Context;

/// A note of format 1 has no splice.
const FORMAT: u32 = 2;
const UNDONE: &str = "undone";

#[derive(Serialize, Deserialize)]
pub struct Note {
    format: u32,
    pub action: String,
    /// Where the content was.
    pub path: PathBuf,
    pub moved_from: Option<PathBuf>,
    /// Set if the content is only a part of the file.
    splice: Option<Splice>,
}

impl Note {
    pub(super) fn new(action: &str, path: &Path, splice: Option<Splice>) -> Self {
        let format = if splice.is_some() { FORMAT } else { 1 };
        Self { format, action: action.into(), path: path.into(), moved_from: None, splice }
    }

    pub(super) fn moving(from: &Path, to: &Path) -> Self {
        Self { moved_from: Some(from.into()), ..Self::new("move", to, None) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    pub id: String,
    pub time: i64,
    pub is_undone: bool,
    bytes: u64,
    folder: PathBuf,
}

impl Kept {
    /// Newest first. It takes no lock, so a change that is under way is among them.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        Self::within(&folder(home)?)
    }

    fn within(folder: &Path) -> Result<Vec<Self>> {
        let named = |folder: PathBuf| {
            let (time, bytes, id) = folder.file_name()?.to_str()?.splitn(3, '-').collect_tuple()?;
            let (is_undone, bytes) = (bytes == UNDONE, bytes.parse().unwrap_or(0));
            Some(Self { id: id.to_owned(), time: time.parse().ok()?, is_undone, bytes, folder })
        };
        let all = std::fs::read_dir(folder)?.flatten().filter_map(|entry| named(entry.path()));
        Ok(all.sorted_by_key(|kept| std::cmp::Reverse(kept.time)).collect())
    }

    pub fn note(&self) -> Result<Note> {
        let note: Note = serde_json::from_slice(&std::fs::read(self.folder.join("note.json"))?)?;
        match note.format {
            ..=FORMAT => Ok(note),
            _ => Err(Status::Unavailable.because("It was kept by a newer deskgate. Upgrade this one.")),
        }
    }

    fn content(&self) -> Result<Place> {
        Place::at(&self.folder.join("content"))
    }

    fn write_note(&self, journal: &Journal, note: &Note) -> Result<()> {
        journal.write(&mut Place::at(&self.folder.join("note.json"))?, &serde_json::to_vec(note)?[..])
    }

    /// Whether its change has been made. `was` is the stamp that its path had before.
    fn has_happened(&self, was: &str) -> bool {
        self.note().is_ok_and(|note| {
            let is_whole = note.moved_from.is_some() || self.content().and_then(|it| it.existing()).is_ok();
            is_whole && Place::at(&note.path).and_then(|place| place.expect(was)).is_err()
        })
    }
}

/// While one is open, no other call of any server changes a file.
pub struct Keep<'a> {
    folder: PathBuf,
    pub(super) journal: Journal<'a>,
}

impl<'a> Keep<'a> {
    /// Waits for its turn, and clears what a killed process has left half done.
    pub fn open(home: &Home) -> Result<Self> {
        let (folder, lock) = lock(home)?;
        lock.lock()?;
        Ok(Self { journal: Journal::open(lock, &folder, &|| Ok(()))?, folder })
    }

    /// The same for a call, which a stop ends while it waits or copies.
    pub(super) fn open_for(cx: &'a Context) -> Result<Self> {
        let (folder, lock) = lock(cx.home())?;
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::WouldBlock => cx.pause(Duration::from_millis(2))?,
                TryLockError::Error(error) => return Err(error.into()),
            }
        }
        Ok(Self { journal: Journal::open(lock, &folder, &cx.halted)?, folder })
    }

    /// `work` puts what it displaces at the place that it is given, and then changes the note's path, whose stamp is
    /// `was`. Returns the id. If the change is not made, nothing is kept.
    fn add(&self, note: &Note, bytes: u64, was: &str, work: impl FnOnce(&mut Place) -> Result<()>) -> Result<String> {
        let (id, time) = (random::<4>()?, jiff::Timestamp::now().as_millisecond());
        let kept = Kept { folder: self.folder.join(format!("{time}-{bytes}-{id}")), id, time, bytes, is_undone: false };
        self.journal.begin(Begun::Keeping { kept: kept.clone(), was: was.into() });
        match kept.write_note(&self.journal, note).and_then(|()| work(&mut kept.content()?)) {
            Ok(()) => Ok(kept.id),
            Err(refusal) if kept.has_happened(was) => Err(refusal.with("undo", kept.id)),
            Err(refusal) if refusal.what.contains(&kept.id) => {
                let store = quoted_path(&self.folder);
                let what = format!("Nothing was changed, since deskgate's undo store {store} cannot take a copy.");
                Err(Status::Unavailable.because(what).followed_by(&refusal.what))
            }
            Err(refusal) => Err(refusal),
        }
    }
}

/// The store's folder, and its lock, not yet taken.
fn lock(home: &Home) -> Result<(PathBuf, File)> {
    let opened = folder(home).and_then(|folder| Ok((folder.clone(), File::create(folder.join("lock"))?)));
    opened.map_err(|why| Status::Unavailable.because(format!("deskgate's undo store cannot be opened. {why}")))
}

fn folder(home: &Home) -> Result<PathBuf> {
    Ok(crate::links::resolve(&home.folder("undo")?)?)
}
