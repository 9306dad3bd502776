//! Writes the journal. Each method returns only once what it is about can be put back.

use std::fs::File;
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use super::super::{Changed, Keep, Kept, Note, RUNNING, Worth, folder};
use super::{Changes, Found, LOG, Record, Spot};
use crate::config::{Home, Undo};
use crate::outcome::{Result, log_failure};
use crate::text::random;

pub struct Recorder {
    home: Home,
    pub note: Note,
    /// Made when it is first needed.
    entry: Option<Entry>,
    changes: Changes,
    bytes: u64,
    /// How many bytes it is known to have room for, and whether generated files have found none.
    room: u64,
    is_full: bool,
}

struct Entry {
    kept: Kept,
    spot: Spot,
    /// Locked for as long as the program may go on.
    log: File,
    length: u64,
}

impl Recorder {
    pub fn new(home: &Home, note: Note) -> Self {
        Self { home: home.clone(), note, entry: None, changes: Changes::default(), bytes: 0, room: 0, is_full: false }
    }

    /// Before the path, or the mode of what is `found` there, changes.
    pub fn note(&mut self, path: &Path, found: Option<Found>) -> io::Result<()> {
        if self.has_noted(path) { Ok(()) } else { self.write(false, path, found) }
    }

    /// Before a file that has been noted gets the name `to`.
    pub fn follow(&mut self, found: Found, to: &Path) -> io::Result<()> {
        if self.changes.files.contains_key(&found.identity) { self.write(true, to, Some(found)) } else { Ok(()) }
    }

    pub fn has_noted(&self, path: &Path) -> bool {
        self.changes.names.contains_key(path)
    }

    /// Whether it was there before the program began.
    pub fn is_old(&self, path: &Path, found: Found) -> bool {
        self.changes.files.contains_key(&found.identity)
            || self.changes.names.get(path).is_none_or(|(was, _)| was.is_some_and(|it| it.identity == found.identity))
    }

    /// Whether the file is old, and it itself or else its `content` is not in the store yet.
    pub fn lacks(&self, path: &Path, found: Found, content: bool) -> bool {
        match self.changes.files.get(&found.identity) {
            Some(file) => !if content { file.is_copied } else { file.is_kept },
            None => !found.is_folder() && !self.has_noted(path),
        }
    }

    /// Before a name goes, or with `content` before a file is written to.
    pub fn keep(&mut self, spot: &Spot, found: Found, content: bool) -> io::Result<()> {
        let lacks = self.lacks(&spot.path, found, content);
        self.note(&spot.path, Some(found))?;
        let file = self.changes.files.get_mut(&found.identity).filter(|_| lacks);
        let Some((file, Entry { spot: log, .. })) = file.zip(self.entry.as_ref()) else { return Ok(()) };
        if content {
            log.take_copy(spot, &log.copied(found.identity))?;
        } else {
            let kept = log.kept(found.identity);
            spot.link(&kept).or_else(|_| log.take_copy(spot, &kept))?;
        }
        *if content { &mut file.is_copied } else { &mut file.is_kept } = true;
        self.bytes += found.size;
        Ok(())
    }

    /// Whether the store has room for so many more bytes. Generated files get half of it, and push out only their like.
    pub fn make_room(&mut self, bytes: u64, is_generated: bool, limits: &Undo) -> Result<bool> {
        let needed = self.bytes + bytes;
        if is_generated && (needed > limits.most / 2 || (self.is_full && needed > self.room)) {
            return Ok(false);
        } else if needed > self.room {
            let dearest = if is_generated { Worth::Generated } else { Worth::Replaced };
            self.room = Keep::open(&self.home)?.make_room(needed, dearest, limits)?;
            self.is_full |= needed > self.room;
        }
        Ok(needed <= self.room)
    }

    /// Closes its entry, and begins anew. Returns the id and the numbers, unless nothing differs.
    /// If the program `goes_on`, it may yet write to what it has opened, so that stays kept.
    pub fn seal(&mut self, goes_on: bool) -> Option<(String, Changed)> {
        let next = Self::new(&self.home, Note { worth: None, task: None, ..self.note.clone() });
        let Self { entry, changes, note, bytes, .. } = std::mem::replace(self, next);
        let Entry { kept, log: _lock, .. } = entry?;
        let changed = changes.seal(&kept, note, bytes, goes_on);
        log_failure("closing a journal", changed.as_ref());
        Some((kept.id, changed.unwrap_or(Some(Changed::default()))?))
    }

    fn write(&mut self, is_move: bool, path: &Path, found: Option<Found>) -> io::Result<()> {
        let entry = match &mut self.entry {
            Some(entry) => entry,
            empty => empty.insert(Entry::begin(&folder(&self.home).map_err(io::Error::other)?, &self.note)?),
        };
        let record = Record { is_move, time: jiff::Timestamp::now().as_microsecond(), found, path };
        let bytes = record.bytes();
        // The part of a record that a full disk leaves has no end, and the next is written over it.
        entry.log.write_all_at(&bytes, entry.length)?;
        entry.length += bytes.len() as u64;
        self.changes.add(&record);
        Ok(())
    }
}

impl Entry {
    fn begin(store: &Path, note: &Note) -> io::Result<Self> {
        let (id, time) = (random::<4>()?, jiff::Timestamp::now().as_millisecond());
        let folder: PathBuf = store.join(format!("{time}-{RUNNING}-{id}"));
        // Under this name nobody takes it for one whose program has been killed.
        let draft = tempfile::Builder::new()
            .prefix(".new")
            .make_in(store, |path| std::fs::DirBuilder::new().mode(0o700).create(path))?;
        let draft = scopeguard::guard(draft.keep()?.1, |draft| drop(std::fs::remove_dir_all(draft)));
        let log = File::create_new(draft.join(LOG))?;
        log.lock()?;
        std::fs::write(draft.join("note.json"), serde_json::to_vec(note)?)?;
        std::fs::rename(&*draft, &folder)?;
        let spot = Spot::at(&folder.join(LOG))?;
        Ok(Self { kept: Kept { id, time, is_undone: false, is_running: true, bytes: 0, folder }, spot, log, length: 0 })
    }
}

impl Changes {
    /// Gives up what has turned out not to be needed, and gives the entry its lasting name.
    fn seal(&self, kept: &Kept, mut note: Note, mut bytes: u64, goes_on: bool) -> io::Result<Option<Changed>> {
        let (log, compared) = (Spot::at(&kept.folder.join(LOG))?, self.compare(kept)?);
        let changed = Changed::count(compared.iter().filter_map(|(path, it)| Some((&**path, it.as_ref()?.way))));
        if changed.is_none() && !(goes_on && self.files.values().any(|file| file.is_copied)) {
            return std::fs::remove_dir_all(&kept.folder).map(|()| None);
        }
        // A second name would make programs such as gzip treat a file that is still there differently.
        let is_gone = |path: &Path| {
            let at = compared.binary_search_by_key(&path.as_os_str(), |(path, _)| path.as_os_str());
            at.is_ok_and(|at| {
                compared.get(at).and_then(|it| it.1.as_ref()).is_some_and(|it| it.way == super::Way::Deleted)
            })
        };
        for (identity, file) in self.files.iter().filter(|(_, file)| file.is_kept && !is_gone(&file.last)) {
            let now = Spot::at(&file.last).and_then(|spot| spot.found()).ok().flatten();
            if let Some(now) = now.filter(|now| now.identity == *identity) {
                log.kept(*identity).remove(false)?;
                bytes = bytes.saturating_sub(now.size);
            }
        }
        if changed.is_none_or(|it| it.deleted == 0) {
            note.worth = note.worth.min(Some(Worth::Replaced));
        }
        note.worth.get_or_insert(Worth::Generated);
        let (draft, whole) = (kept.folder.join("note.new"), kept.folder.join("note.json"));
        // On a full disk the first note stays, under which it counts as a deletion.
        let written = std::fs::write(&draft, serde_json::to_vec(&note)?).and_then(|()| std::fs::rename(draft, whole));
        log_failure("noting what a journal is worth", written);
        std::fs::rename(&kept.folder, kept.folder.with_file_name(format!("{}-{bytes}-{}", kept.time, kept.id)))?;
        Ok(changed)
    }
}

impl Kept {
    /// Closes it if its program has been killed. Otherwise the error is `WouldBlock`.
    pub(in super::super) fn seal(&self) -> io::Result<()> {
        let log = File::open(self.folder.join(LOG))?;
        log.try_lock()?;
        let sizes = std::fs::read_dir(&self.folder)?.flatten().flat_map(|file| file.metadata()).map(|it| it.len());
        let note = Note { worth: Some(Worth::Deleted), ..self.note().map_err(io::Error::other)? };
        Changes::of(self)?.seal(self, note, sizes.sum(), false).map(drop)
    }
}
