//! Keeps what the file tools overwrite, edit, move or delete, and puts it back.
//!
//! Each change is a folder `TIME-BYTES-ID` with a `note.json` and, if something was lost, its `content`. The name
//! alone is enough to tell what is due to go.

use std::fs::File;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::place::Place;
use super::tree::Survey;
use crate::config::{Home, Undo};
use crate::outcome::{Result, Status, log_failure};
use crate::policy::{Finding, Kind, Level, Lowering};
use crate::text::{quoted, quoted_path, random};
use crate::tools::PlanContext;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub(super) format: u32,
    pub action: String,
    /// Where the content was.
    pub path: PathBuf,
    pub moved_from: Option<PathBuf>,
}

impl Note {
    pub(super) fn new(action: &str, path: &Path) -> Self {
        Self { format: FORMAT, action: action.into(), path: path.into(), moved_from: None }
    }
}

pub struct Kept {
    pub id: String,
    pub time: i64,
    bytes: u64,
    folder: PathBuf,
}

impl Kept {
    pub fn note(&self) -> Result<Note> {
        let note: Note = serde_json::from_slice(&std::fs::read(self.folder.join("note.json"))?)?;
        match note.format {
            FORMAT => Ok(note),
            _ => Err(Status::Unavailable.because("It was kept by a newer deskgate. Upgrade this one.")),
        }
    }
}

/// While one is open, no other call of any server changes a file.
pub struct Keep {
    folder: PathBuf,
    limits: Undo,
    _lock: File,
}

impl Keep {
    pub fn open(home: &Home, limits: &Undo) -> Result<Self> {
        let folder = crate::links::resolve(&home.folder("undo")?)?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        Ok(Self { folder, limits: *limits, _lock: lock })
    }

    /// Newest first.
    pub fn all(&self) -> Result<Vec<Kept>> {
        let named = |folder: PathBuf| {
            let (time, bytes, id) = folder.file_name()?.to_str()?.splitn(3, '-').collect_tuple()?;
            Some(Kept { id: id.to_owned(), time: time.parse().ok()?, bytes: bytes.parse().ok()?, folder })
        };
        let mut all: Vec<Kept> =
            std::fs::read_dir(&self.folder)?.flatten().filter_map(|entry| named(entry.path())).collect();
        all.sort_by_key(|kept| std::cmp::Reverse(kept.time));
        Ok(all)
    }

    /// Drops what is too old, and the oldest of the rest until there is room for `more` bytes.
    pub fn prune(&self, more: u64) -> Result<()> {
        let oldest = jiff::Timestamp::now().as_millisecond() - self.limits.keep.as_millis() as i64;
        let mut total = more;
        for kept in self.all()? {
            total = total.saturating_add(kept.bytes);
            if kept.time < oldest || total > self.limits.most {
                log_failure("removing a kept copy", std::fs::remove_dir_all(&kept.folder));
            }
        }
        Ok(())
    }

    /// Keeps whatever `fill` puts at the place that it is given, and returns the id.
    pub(super) fn put(&self, note: &Note, bytes: u64, fill: impl FnOnce(&mut Place) -> Result<()>) -> Result<String> {
        self.prune(bytes)?;
        self.add(note, bytes, fill)
    }

    pub(super) fn forget(&self, id: &str) {
        if let Ok(kept) = self.find(id) {
            log_failure("removing a kept copy", std::fs::remove_dir_all(kept.folder));
        }
    }

    /// Takes a change back. Whatever is in the way is kept in turn; the ids of that are returned with the note.
    pub fn restore(&self, cx: &PlanContext, id: &str) -> Result<(Note, Vec<String>)> {
        let kept = self.find(id)?;
        let (note, mut displaced) = (kept.note()?, Vec::new());
        let mut put_back = |from: Place, path: &Path| {
            let mut to = Place::at(path)?;
            if to.found()?.is_some() {
                let bytes = Survey::of(cx, &to, &mut |_| ())?.bytes;
                displaced.push(self.add(&Note::new("undo", path), bytes, |kept| to.move_to(kept, false))?);
            }
            from.move_to(&mut to, false)
        };
        let (content, moved) = (Place::at(&kept.folder.join("content"))?, Place::at(&note.path)?);
        let has_content = content.found()?.is_some();
        match &note.moved_from {
            Some(origin) if moved.found()?.is_some() => put_back(moved, origin)?,
            _ if has_content => {}
            _ => return Err(Status::NotFound.because(format!("{} is no longer there", quoted_path(&note.path)))),
        }
        if has_content {
            put_back(content, &note.path)?;
        }
        std::fs::remove_dir_all(&kept.folder)?;
        Ok((note, displaced))
    }

    fn add(&self, note: &Note, bytes: u64, fill: impl FnOnce(&mut Place) -> Result<()>) -> Result<String> {
        let id = random::<4>()?;
        let folder = self.folder.join(format!("{}-{bytes}-{id}", jiff::Timestamp::now().as_millisecond()));
        std::fs::create_dir(&folder)?;
        let mut content = Place::at(&folder.join("content"))?;
        let noted = Place::at(&folder.join("note.json")).and_then(|mut place| place.write(&serde_json::to_vec(note)?));
        match noted.and_then(|()| fill(&mut content)) {
            Ok(()) => Ok(id),
            // A deletion that failed half-way has left the only whole copy here.
            Err(refusal) if note.action == "delete" && content.found()?.is_some() => Err(refusal.with("undo", id)),
            Err(refusal) => {
                log_failure("removing a kept copy", std::fs::remove_dir_all(&folder));
                Err(refusal)
            }
        }
    }

    fn find(&self, id: &str) -> Result<Kept> {
        let gone =
            || Status::NotFound.because(format!("nothing is kept as {}; `deskgate undo` lists what is", quoted(id)));
        self.all()?.into_iter().find(|kept| kept.id == id).ok_or_else(gone)
    }
}

pub(super) fn too_large_to_keep(kind: Kind, path: &Path) -> Finding {
    let finding = Finding::new(Level::L3, Some(kind), "it is larger than files.keep_mb, so it cannot be undone");
    Finding { lowering: Lowering::ByName, ..finding.at(path) }
}
