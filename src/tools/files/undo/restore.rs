//! Takes a change back. It can be run again after a kill at any point.

use std::collections::HashMap;
use std::path::PathBuf;

use super::super::place::{Place, stamp};
use super::super::tree::Survey;
use super::intents::Begun;
use super::splice::part;
use super::{CREATE, Changes, Keep, Kept, Note, Recorder, Splice, UNDONE};
use crate::config::{Home, Settings, Source};
use crate::outcome::{Failure, Refusal, Result, Status};
use crate::text::{counted, quoted, quoted_path};
use crate::tools::PlanContext;

struct Restoring<'a> {
    home: &'a Home,
    keep: &'a Keep<'a>,
    cx: PlanContext<'a>,
    /// The ids under which what was in the way is kept in turn.
    displaced: Vec<String>,
    /// From when each path is that has been put back. Of two calls at once, the later may have seen a file first.
    restored: HashMap<PathBuf, i64>,
}

impl Keep<'_> {
    /// Takes these back in their order. Returns what has been done, in sentences.
    pub fn restore(home: &Home, ids: &[String]) -> Result<Vec<String>, Failure> {
        if let Some(kept) = Kept::all(home)?.iter().find(|kept| ids == [kept.id.clone()] && kept.is_undone) {
            drop(Self::open(home)?);
            return Err(format!("{} has been undone already", kept.id).into());
        }
        // Nothing is dropped here, so the defaults do, and a broken config cannot stand in the way.
        let (settings, keep) = (Settings::load(&Source::usual(home), &[], &mut |_| Ok(None))?, Self::open(home)?);
        let (all, mut chosen) = (Kept::within(&keep.folder)?, Vec::new());
        for id in ids {
            let kept = all.iter().find(|kept| kept.id == *id);
            chosen
                .push(kept.ok_or_else(|| format!("nothing is kept as {}; `deskgate undo` lists what is", quoted(id)))?);
        }
        if let Some(kept) = chosen.iter().find(|kept| kept.is_running) {
            return Err(
                format!("the program of {} is still at work; let it end, or run `deskgate stop`", kept.id).into()
            );
        }
        let (cx, (displaced, restored)) = (PlanContext::detached(&settings), Default::default());
        let (mut restoring, mut said) = (Restoring { home, keep: &keep, cx, displaced, restored }, Vec::new());
        let mut failure: Option<Refusal> = None;
        for kept in chosen {
            match restoring.take_back(kept.clone()) {
                Ok(sentence) => said.push(sentence),
                Err(refusal) => {
                    // Trying again later would not bring a file back that has gone, but it may find a disk mended.
                    let goes_on = matches!(refusal.status, Status::NotFound | Status::Stale);
                    failure = Some(failure.map_or(refusal.clone(), |first| first.followed_by(&refusal.what)));
                    if !goes_on {
                        break;
                    }
                }
            }
        }
        said.extend(restoring.displaced.iter().map(|id| format!("What was there is kept as {id}.")));
        failure.map_or(Ok(said.clone()), |failure| Err(failure.followed_by(&said.join(" ")).into()))
    }
}

impl Restoring<'_> {
    fn take_back(&mut self, kept: Kept) -> Result<String> {
        let note = kept.note()?;
        if let Some(by) = &note.by {
            return self.replay(kept, &note, by);
        }
        self.restored.insert(note.path.clone(), kept.time * 1000);
        let sentence = match note.action == CREATE {
            true => self.remove(kept, &note).map(|()| format!("Removed {}.", quoted_path(&note.path)))?,
            false => format!("Put back {}.", quoted_path(&self.run(kept)?)),
        };
        let made =
            note.path.ancestors().skip(1).take_while(|it| note.made.as_ref().is_some_and(|top| it.starts_with(top)));
        // One that holds something else by now stays.
        made.map_while(|folder| Place::at(folder).ok()?.remove_folder().ok()).count();
        Ok(sentence)
    }

    fn replay(&mut self, kept: Kept, note: &Note, by: &str) -> Result<String> {
        let (mut changes, mut recorder) =
            (Changes::of(&kept)?, Recorder::new(self.home, Note::journal("undo", &note.path, by)));
        changes.spare_history(&kept);
        changes.yield_to(&mut self.restored);
        let mut later = Kept::within(&self.keep.folder)?;
        later.retain(|other| other.time > kept.time && !self.displaced.contains(&other.id));
        let (newer, lost) = (changes.changed_since(&kept), changes.replay(&kept, &later, &mut recorder));
        let displaced = recorder.seal(false).map(|(id, _)| id);
        let newer = newer.first().zip(displaced.as_ref()).map(|(first, id)| {
            let (all, first) = (counted(newer.len(), "file"), quoted_path(first));
            format!(" {all} had been changed since, such as {first}: `deskgate undo {id}` brings that back.")
        });
        self.displaced.extend(displaced);
        let (lost, folder) = (lost?, kept.folder.with_file_name(format!("{}-{UNDONE}-{}", kept.time, kept.id)));
        std::fs::rename(&kept.folder, &folder)?;
        Kept { folder, ..kept }.empty()?;
        let first = lost.first().map(|path| quoted_path(path));
        let lost = first.map(|first| {
            format!(" {} had not been kept or had gone since, such as {first}.", counted(lost.len(), "file"))
        });
        Ok(format!("Took back what {} changed.{}{}", quoted(by), newer.unwrap_or_default(), lost.unwrap_or_default()))
    }

    fn remove(&mut self, kept: Kept, note: &Note) -> Result<()> {
        let (mut place, intents) = (Place::at(&note.path)?, &self.keep.intents);
        if kept.is_undone {
            return Ok(());
        }
        intents.begin(Begun::Restoring { kept, source: note.path.clone() });
        place
            .found()?
            .map(|_| self.displace(&mut place, |place, kept| intents.rename(place, kept, false)))
            .transpose()?;
        intents.settle();
        Ok(())
    }

    fn run(&mut self, kept: Kept) -> Result<PathBuf> {
        let (note, content, intents) = (kept.note()?, kept.content()?, &self.keep.intents);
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
        intents.begin(Begun::Restoring { kept: kept.clone(), source });
        if let Some(origin) = origin {
            self.put_back(&place, Place::at(origin)?)?;
        }
        if has_content && note.moved_from.is_some() {
            // From here on, what is at the path is not what was moved.
            kept.write_note(intents, &Note { task: note.task.clone(), ..Note::new("overwrite", &note.path, None) })?;
        }
        match &note.splice {
            Some(splice) => self.unsplice(splice, &content, place)?,
            None if has_content => self.put_back(&content, place)?,
            None => {}
        }
        intents.settle();
        Ok(note.moved_from.unwrap_or(note.path))
    }

    fn put_back(&mut self, from: &Place, mut to: Place) -> Result<()> {
        let intents = &self.keep.intents;
        match to.found()? {
            None => intents.rename(from, &mut to, false),
            // One file takes another's place in one step.
            Some(found) if found.is_file() && from.existing()?.is_file() => self.displace(&mut to, |to, kept| {
                intents.copy(to, kept, false).and_then(|()| intents.rename(from, to, true))
            }),
            Some(_) => {
                self.displace(&mut to, |to, kept| intents.rename(to, kept, false))?;
                intents.rename(from, &mut to, false)
            }
        }
    }

    fn unsplice(&mut self, splice: &Splice, content: &Place, mut file: Place) -> Result<()> {
        let (intents, replaced) = (&self.keep.intents, content.existing()?.len());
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
                    intents.write(kept, part(&file, &(length..found.len()))?)?;
                    file.expect(&was).and_then(|()| file.cut(length))
                })?);
            }
            None => self.displace(&mut file, |file, kept| {
                intents.copy(file, kept, false)?;
                intents.write(file, splice.undone(kept, content)?)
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
