//! Keeps what the file tools and sandboxed programs change.
//!
//! Each change is a folder `TIME-BYTES-ID` with a `note.json`. A file tool's has its `content` too, if something was
//! displaced, and a program's has a journal. `running` or `undone` may stand in the place of its bytes.

#[cfg_attr(not(target_os = "linux"), path = "no_changes.rs")]
mod changes;
mod intents;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some of it is for the journal"))]
mod preview;
mod restore;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some of it is for the journal"))]
mod room;
mod splice;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::changes::Changes;
pub use self::changes::Recorder;
#[cfg(target_os = "linux")]
pub use self::changes::{Found, Spot};
use self::intents::Begun;
pub(super) use self::intents::Intents;
pub use self::preview::Preview;
#[cfg(target_os = "linux")]
use self::preview::Way;
use self::preview::{Changed, Difference};
pub use self::room::Worth;
pub(super) use self::room::{Room, too_large_to_keep};
pub(super) use self::splice::Splice;
use super::place::Place;
use crate::config::Home;
use crate::outcome::{Result, Status, log_failure};
use crate::text::{quoted_path, random};
use crate::tools::Context;

/// A note of format 1 has no splice, and is about no journal and no new file.
const FORMAT: u32 = 2;
const UNDONE: &str = "undone";
const RUNNING: &str = "running";
pub(super) const CREATE: &str = "create";

#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    format: u32,
    pub action: String,
    /// Where the content was, or where the program ran.
    pub path: PathBuf,
    pub moved_from: Option<PathBuf>,
    /// Set if the content is only a part of the file.
    splice: Option<Splice>,
    pub task: Option<String>,
    /// The outermost folder that was made for `path`.
    made: Option<PathBuf>,
    /// Set for a journal: the command, or the name of the app or the server.
    pub by: Option<String>,
    pub(in crate::tools) worth: Option<Worth>,
}

impl Note {
    pub(super) fn new(action: &str, path: &Path, splice: Option<Splice>) -> Self {
        let format = if splice.is_some() || action == CREATE { FORMAT } else { 1 };
        let (moved_from, task, made, by, worth) = Default::default();
        Self { format, action: action.into(), path: path.into(), moved_from, splice, task, made, by, worth }
    }

    pub(in crate::tools) fn journal(action: &str, place: &Path, by: &str) -> Self {
        Self { format: FORMAT, by: Some(by.into()), ..Self::new(action, place, None) }
    }

    /// Adds whose change it is, and what has to be made for its `place`.
    pub(super) fn of(self, cx: &Context, place: &Place) -> Self {
        Self { task: Some(cx.task.clone()), made: place.first_missing().map(Into::into), ..self }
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
    /// Its program may yet add to it.
    #[serde(default)]
    is_running: bool,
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
            let (is_undone, is_running, bytes) = (bytes == UNDONE, bytes == RUNNING, bytes.parse().unwrap_or(0));
            Some(Self { id: id.to_owned(), time: time.parse().ok()?, is_undone, is_running, bytes, folder })
        };
        let all = std::fs::read_dir(folder)?.flatten().filter_map(|entry| named(entry.path()));
        Ok(all.sorted_by_key(|kept| std::cmp::Reverse(kept.time)).collect())
    }

    /// Those of a task that have not been undone, newest first. The record has the ids of some that do not name theirs.
    /// Also returns how many of those ids are no longer kept.
    pub fn of_task(home: &Home, task: &str, recorded: &[String]) -> Result<(Vec<Self>, usize)> {
        let mut all = Keep::open(home).and_then(|keep| Self::within(&keep.folder))?;
        let gone = recorded.iter().unique().filter(|id| all.iter().all(|kept| kept.id != **id)).count();
        let is_own =
            |kept: &Self| recorded.contains(&kept.id) || kept.note().is_ok_and(|it| it.task.as_deref() == Some(task));
        all.retain(|kept| !kept.is_undone && is_own(kept));
        Ok((all, gone))
    }

    /// Removes all but the note of a journal that has been undone. Its links would count as names of the files.
    fn empty(&self) -> std::io::Result<()> {
        let files = std::fs::read_dir(&self.folder)?.flatten().filter(|file| file.file_name() != "note.json");
        files
            .sorted_by_key(|file| file.file_name() == changes::LOG)
            .try_for_each(|file| std::fs::remove_file(file.path()))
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

    fn write_note(&self, intents: &Intents, note: &Note) -> Result<()> {
        intents.write(&mut Place::at(&self.folder.join("note.json"))?, &serde_json::to_vec(note)?[..])
    }

    /// Whether its change has been made. `was` is the stamp that its path had before.
    fn has_happened(&self, was: &str) -> bool {
        self.note().is_ok_and(|note| {
            let is_whole = note.moved_from.is_some()
                || note.action == CREATE
                || self.content().and_then(|it| it.existing()).is_ok();
            is_whole && Place::at(&note.path).and_then(|place| place.expect(was)).is_err()
        })
    }
}

/// While one is open, no other call of any server changes a file.
pub struct Keep<'a> {
    folder: PathBuf,
    pub(super) intents: Intents<'a>,
}

impl<'a> Keep<'a> {
    /// Waits for its turn, and clears what a killed process has left half done.
    pub fn open(home: &Home) -> Result<Self> {
        let (folder, lock) = lock(home)?;
        lock.lock()?;
        let keep = Self { intents: Intents::open(lock, &folder, &|| Ok(()))?, folder };
        for kept in Kept::within(&keep.folder)? {
            // It stays open if its program still runs.
            kept.is_running.then(|| kept.seal());
            if kept.is_undone && kept.folder.join(changes::LOG).exists() {
                log_failure("emptying a journal", kept.empty());
            }
        }
        Ok(keep)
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
        Ok(Self { intents: Intents::open(lock, &folder, &cx.halted)?, folder })
    }

    /// For a file that has just been made. Nothing is lost if it cannot be noted.
    pub(super) fn add_created(&self, cx: &Context, note: &Note) -> Option<String> {
        cx.tally().lock().set_made(&note.path, true);
        self.add(note, 0, "", |_| Ok(())).ok()
    }

    /// `work` puts what it displaces at the place that it is given, and then changes the note's path, whose stamp is
    /// `was`. Returns the id. If the change is not made, nothing is kept.
    fn add(&self, note: &Note, bytes: u64, was: &str, work: impl FnOnce(&mut Place) -> Result<()>) -> Result<String> {
        let (id, time) = (random::<4>()?, jiff::Timestamp::now().as_millisecond());
        let kept = Kept {
            folder: self.folder.join(format!("{time}-{bytes}-{id}")),
            id,
            time,
            bytes,
            is_undone: false,
            is_running: false,
        };
        self.intents.begin(Begun::Keeping { kept: kept.clone(), was: was.into() });
        match kept.write_note(&self.intents, note).and_then(|()| work(&mut kept.content()?)) {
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
