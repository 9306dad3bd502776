//! Changes that a kill cannot leave half done. Each takes effect in one rename, and what is begun before that is first
//! written down here. Whoever next holds the lock clears it away.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::super::disk::copy_access;
use super::super::place::{Place, failed};
use super::{Kept, UNDONE};
use crate::outcome::{Result, Status, log_failure};
use crate::text::{quoted_path, random};

#[derive(Serialize, Deserialize)]
pub(super) enum Begun {
    /// Whatever is at this path is not whole, or no longer wanted.
    Draft(PathBuf),
    /// It stays only if its change is made.
    Keeping { kept: Kept, was: String },
    /// It is undone once there is nothing at `source`.
    Restoring { kept: Kept, source: PathBuf },
}

pub struct Intents<'a> {
    /// Fails once deskgate is stopped, which ends a copy.
    goes_on: &'a dyn Fn() -> Result<()>,
    file: File,
    begun: RefCell<Vec<Begun>>,
    _lock: File,
}

impl<'a> Intents<'a> {
    pub(super) fn open(lock: File, folder: &Path, goes_on: &'a dyn Fn() -> Result<()>) -> Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(folder.join("journal"))?;
        let lines = io::BufReader::new(&file).split(b'\n').map_while(io::Result::ok);
        let begun = RefCell::new(lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect());
        let intents = Self { goes_on, file, begun, _lock: lock };
        intents.settle();
        Ok(intents)
    }

    /// On a full disk it is only remembered, since undoing a deletion has to work there too.
    pub(super) fn begin(&self, begun: Begun) {
        let line = serde_json::to_string(&begun).map_err(io::Error::from);
        log_failure(
            "noting what is begun",
            line.and_then(|line| (&self.file).write_all(format!("\n{line}").as_bytes())),
        );
        self.begun.borrow_mut().push(begun);
    }

    /// What has just been kept stays, though its change is yet to be made.
    pub fn leave_to_another(&self) {
        self.begun.borrow_mut().retain(|begun| !matches!(begun, Begun::Keeping { .. }));
    }

    /// The latest first, since a draft may be in a folder that an earlier entry renames.
    pub(super) fn settle(&self) {
        let next = || self.begun.borrow_mut().pop();
        while let Some(begun) = next() {
            log_failure("clearing what was left half done", self.clear(begun));
        }
        log_failure("emptying the list of what is begun", self.file.set_len(0));
    }

    fn clear(&self, begun: Begun) -> Result<()> {
        let there = |path: &Path| Place::at(path).and_then(|place| Ok(place.found()?.map(|_| place)));
        match begun {
            Begun::Draft(path) => there(&path)?.map_or(Ok(()), |draft| draft.erase()),
            Begun::Keeping { kept, was } if !kept.has_happened(&was) => {
                there(&kept.folder)?.map_or(Ok(()), |folder| self.remove(&folder))
            }
            Begun::Restoring { kept: Kept { folder, time, id, .. }, source } if there(&source)?.is_none() => {
                Ok(std::fs::rename(&folder, folder.with_file_name(format!("{time}-{UNDONE}-{id}")))?)
            }
            _ => Ok(()),
        }
    }

    /// Puts a whole new file there at once, with the owner and permissions of the one that it replaces.
    pub fn write(&self, place: &mut Place, mut content: impl Read) -> Result<()> {
        let old = place.found()?.map(|_| place.open()).transpose()?;
        let draft = self.draft_for(place)?;
        let mut file = draft.create(if old.is_some() { 0o600 } else { 0o666 })?;
        let written =
            io::copy(&mut content, &mut file).and_then(|_| old.iter().try_for_each(|it| copy_access(it, &file)));
        let (written, replaces) = (written.and_then(|()| file.sync_all()), old.is_some());
        // Windows replaces no file that is open.
        drop((file, old));
        written.and_then(|()| draft.rename(place, replaces)).map_err(failed(&place.path))
    }

    /// Unless it `replaces`, nothing may be there. It fails if anything in `from` changes meanwhile.
    pub fn copy(&self, from: &Place, to: &mut Place, replaces: bool) -> Result<()> {
        let (draft, was) = (self.draft_for(to)?, from.deep_stamp()?);
        from.copy_to(&draft, self.goes_on)?;
        if from.deep_stamp()? != was {
            return Err(Status::Stale.because(format!("{} has changed meanwhile.", quoted_path(&from.path))));
        }
        draft.rename(to, replaces).map_err(failed(&to.path))
    }

    /// To another disk too. There, a kill can leave it whole at both ends.
    pub fn rename(&self, from: &Place, to: &mut Place, replaces: bool) -> Result<()> {
        to.make_folders()?;
        match from.rename(to, replaces) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                self.copy(from, to, replaces).and_then(|()| self.remove(from))
            }
            moved => moved.map_err(failed(&from.path)),
        }
    }

    pub fn remove(&self, place: &Place) -> Result<()> {
        if !place.existing()?.is_dir() {
            return place.erase();
        }
        let draft = self.draft_beside(place)?;
        place.rename(&draft, false).map_err(failed(&place.path)).and_then(|()| draft.erase())
    }

    fn draft_for(&self, place: &mut Place) -> Result<Place> {
        place.make_folders().and_then(|()| self.draft_beside(place))
    }

    fn draft_beside(&self, place: &Place) -> Result<Place> {
        let draft = place.beside(&format!(".deskgate-{}", random::<6>()?))?;
        self.begin(Begun::Draft(draft.path.clone()));
        Ok(draft)
    }
}

impl Drop for Intents<'_> {
    fn drop(&mut self) {
        self.settle();
    }
}
