//! Takes a change back. It can be run again after a kill at any point.

use std::path::PathBuf;

use super::super::place::{Place, stamp};
use super::super::tree::Survey;
use super::journal::Begun;
use super::splice::part;
use super::{Keep, Kept, Note, Splice};
use crate::config::{Home, Settings, Source};
use crate::outcome::{Failure, Result, Status};
use crate::text::{quoted, quoted_path};
use crate::tools::PlanContext;

struct Restoring<'a> {
    keep: &'a Keep<'a>,
    cx: PlanContext<'a>,
    /// The ids under which what was in the way is kept in turn.
    displaced: Vec<String>,
}

impl Keep<'_> {
    /// Returns what has been done, in sentences.
    pub fn restore(home: &Home, id: &str) -> Result<Vec<String>, Failure> {
        if Kept::all(home)?.iter().any(|kept| kept.id == id && kept.is_undone) {
            return Err(format!("{id} has been undone already").into());
        }
        // Nothing is dropped here, so the defaults do, and a broken config cannot stand in the way.
        let (settings, keep) = (Settings::load(&Source::usual(home), &[], &mut |_| Ok(None))?, Self::open(home)?);
        let kept = Kept::within(&keep.folder)?.into_iter().find(|kept| kept.id == id);
        let kept = kept.ok_or_else(|| format!("nothing is kept as {}; `deskgate undo` lists what is", quoted(id)))?;
        let mut restoring = Restoring { keep: &keep, cx: PlanContext::detached(&settings), displaced: Vec::new() };
        let done = restoring.run(kept);
        let displaced = restoring.displaced.iter().map(|id| format!("What was there is kept as {id}."));
        match done {
            Ok(path) => Ok([format!("Put back {}.", quoted_path(&path))].into_iter().chain(displaced).collect()),
            Err(refusal) => Err(displaced.fold(refusal, |refusal, sentence| refusal.followed_by(&sentence)).into()),
        }
    }
}

impl Restoring<'_> {
    fn run(&mut self, kept: Kept) -> Result<PathBuf> {
        let (note, content, journal) = (kept.note()?, kept.content()?, &self.keep.journal);
        // Opening the store has finished an undo that was interrupted.
        if kept.is_undone {
            return Ok(note.moved_from.unwrap_or(note.path));
        }
        let (place, has_content) = (Place::at(&note.path)?, content.found()?.is_some());
        let origin = note.moved_from.as_ref().filter(|_| place.existing().is_ok());
        if origin.is_none() && !has_content {
            return Err(Status::NotFound.because(format!("{} is no longer there", quoted_path(&note.path))));
        }
        let source = if has_content { &content } else { &place }.path.clone();
        journal.begin(Begun::Restoring { kept: kept.clone(), source });
        if let Some(origin) = origin {
            self.put_back(&place, Place::at(origin)?)?;
        }
        if has_content && note.moved_from.is_some() {
            // From here on, what is at the path is not what was moved.
            kept.write_note(journal, &Note::new("overwrite", &note.path, None))?;
        }
        match &note.splice {
            Some(splice) => self.unsplice(splice, &content, place)?,
            None if has_content => self.put_back(&content, place)?,
            None => {}
        }
        Ok(note.moved_from.unwrap_or(note.path))
    }

    fn put_back(&mut self, from: &Place, mut to: Place) -> Result<()> {
        let journal = &self.keep.journal;
        match to.found()? {
            None => journal.rename(from, &mut to, false),
            // One file takes another's place in one step.
            Some(found) if found.is_file() && from.existing()?.is_file() => self.displace(&mut to, |to, kept| {
                journal.copy(to, kept, false).and_then(|()| journal.rename(from, to, true))
            }),
            Some(_) => {
                self.displace(&mut to, |to, kept| journal.rename(to, kept, false))?;
                journal.rename(from, &mut to, false)
            }
        }
    }

    fn unsplice(&mut self, splice: &Splice, content: &Place, mut file: Place) -> Result<()> {
        let (journal, replaced) = (&self.keep.journal, content.existing()?.len());
        if splice.is_undone(&file) {
            return content.erase();
        } else if !splice.fits(&file) {
            let what = format!("{} has changed since. Undo its later changes first.", quoted_path(&file.path));
            let kept = format!("What this one replaced is in {}.", quoted_path(&content.path));
            return Err(Status::Stale.because(what).followed_by(if replaced > 0 { &kept } else { "" }));
        }
        let found = file.existing()?;
        match splice.appended_at().filter(|_| replaced == 0) {
            Some(length) if length == found.len() => {}
            // In place, so that a program that has the file open goes on writing to it.
            Some(length) => {
                let (note, was) = (Note::new("undo", &file.path, Some(splice.clone())), stamp(Some(&found)));
                self.displaced.push(self.keep.add(&note, found.len() - length, &was, |kept| {
                    journal.write(kept, part(&file, &(length..found.len()))?)?;
                    file.expect(&was).and_then(|()| file.cut(length))
                })?);
            }
            None => self.displace(&mut file, |file, kept| {
                journal.copy(file, kept, false)?;
                journal.write(file, splice.undone(kept, content)?)
            })?,
        }
        content.erase()
    }

    fn displace(&mut self, place: &mut Place, work: impl FnOnce(&mut Place, &mut Place) -> Result<()>) -> Result<()> {
        let (bytes, was) = (Survey::of(&self.cx, place, &mut |_| ())?.bytes, stamp(place.found()?.as_ref()));
        let note = Note::new("undo", &place.path, None);
        self.displaced.push(self.keep.add(&note, bytes, &was, |kept| work(place, kept))?);
        Ok(())
    }
}
