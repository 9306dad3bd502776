//! Makes each path of a journal what it was. It goes by what is there, so it can be run again after a kill.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustix::fs::{FileType, OFlags};

use super::super::super::place::failed;
use super::{Changes, Found, Identity, Kept, LOG, Recorder, Spot};
use crate::outcome::{Result, log_failure};

struct Replay<'a> {
    changes: &'a Changes,
    log: Spot,
    /// The entries that were begun after it.
    later: &'a [Kept],
    /// Keeps what is displaced.
    recorder: &'a mut Recorder,
    /// Where each old file is by now, and as which file.
    alive: HashMap<Identity, (&'a Path, Identity)>,
    /// Those that are sure to have their old names in the end, so that their other names need no keeping.
    safe: HashSet<Identity>,
    /// The folders that were opened up, with the modes that they had.
    closed: HashMap<&'a Path, u32>,
    lost: Vec<PathBuf>,
}

type Pass<'a> = fn(&mut Replay<'a>, &'a Path, Option<Found>) -> io::Result<()>;

impl Changes {
    /// Returns the paths whose files are nowhere to be had.
    pub fn replay(&self, kept: &Kept, later: &[Kept], recorder: &mut Recorder) -> Result<Vec<PathBuf>> {
        let (log, (alive, safe, closed, lost)) = (Spot::at(&kept.folder.join(LOG))?, Default::default());
        let mut replay = Replay { changes: self, log, later, recorder, alive, safe, closed, lost };
        let names = self.names.iter().map(|(path, (was, _))| (path.as_path(), *was)).sorted_by_key(|it| it.0);
        let (downwards, upwards) = (names.clone().collect_vec(), names.rev().collect_vec());
        let passes: [(Pass, _); 6] = [
            (Replay::find, &downwards),
            (Replay::secure, &downwards),
            (Replay::clear, &upwards),
            (Replay::create, &downwards),
            (Replay::mend, &downwards),
            (Replay::close, &upwards),
        ];
        for (pass, names) in passes {
            names.iter().try_for_each(|(path, was)| pass(&mut replay, path, *was).map_err(failed(path)))?;
        }
        Ok(replay.lost)
    }
}

impl<'a> Replay<'a> {
    /// Opens up a folder, or notes where an old file is.
    fn find(&mut self, path: &'a Path, was: Option<Found>) -> io::Result<()> {
        let (spot, Some(now)) = look(path)? else { return Ok(()) };
        if now.is_folder() && now.mode & 0o700 != 0o700 {
            self.set_mode(&spot, now, now.mode | 0o700)?;
            self.closed.insert(path, now.mode);
        } else if self.changes.files.contains_key(&now.identity) {
            let is_home = was.is_some_and(|was| was.identity == now.identity);
            if is_home || !self.alive.contains_key(&now.identity) {
                self.alive.insert(now.identity, (path, now.identity));
            }
        }
        Ok(())
    }

    /// Gets an old file that has to move into the store, before any of its names goes.
    fn secure(&mut self, path: &'a Path, was: Option<Found>) -> io::Result<()> {
        let Some((identity, file)) = was.and_then(|was| self.changes.files.get_key_value(&was.identity)) else {
            return Ok(());
        };
        let kept = self.log.kept(*identity);
        if !self.alive.contains_key(identity) && !file.is_kept {
            // A later command may have deleted or replaced it.
            let mut places = self.later.iter().map(|later| later.folder.join(identity.to_string()));
            if let Some(place) = places.find(|place| place.symlink_metadata().is_ok()) {
                return self.log.take_copy(&Spot::at(&place)?, &kept);
            }
            // An editor saves by replacing a file, so the one under its last name stands in for it.
            let (_, now) = look(&file.last)?;
            let stands_in = |now: &Found| {
                now.kind() == FileType::from_raw_mode(file.mode) && !self.changes.files.contains_key(&now.identity)
            };
            let now = now.filter(|now| now.identity == *identity || stands_in(now));
            self.alive.extend(now.map(|now| (*identity, (file.last.as_path(), now.identity))));
        }
        let Some((at, now)) = self.alive.get(identity).copied() else { return Ok(()) };
        // Its other names get their content back too, even if this one has to be a copy.
        self.refill(at, *identity)?;
        let is_home = self.is_right(was, look(path)?.1);
        if !is_home && kept.found()?.is_none() {
            let spot = Spot::at(at)?;
            spot.link(&kept).or_else(|_| self.log.take_copy(&spot, &kept))?;
        }
        self.safe.extend((is_home || kept.found()?.is_some_and(|kept| kept.identity == now)).then_some(now));
        Ok(())
    }

    /// Takes away what was not there. A new folder stays if somebody else has put something into it.
    fn clear(&mut self, path: &'a Path, was: Option<Found>) -> io::Result<()> {
        let (spot, Some(now)) = look(path)? else { return Ok(()) };
        let is_lost = |was: &Found| !was.is_folder() && self.source(was.identity).is_none();
        let stays = self.is_right(was, Some(now))
            || (was.is_none() && now.is_folder() && !spot.children()?.is_empty())
            || (was.as_ref().is_some_and(is_lost) && !self.changes.files.contains_key(&now.identity));
        if stays { Ok(()) } else { self.displace(&spot, now) }
    }

    fn create(&mut self, path: &'a Path, was: Option<Found>) -> io::Result<()> {
        let (Some(was), (_, None)) = (was, look(path)?) else { return Ok(()) };
        let source = self.source(was.identity);
        if source.is_none() && !was.is_folder() {
            self.lost.push(path.into());
            return Ok(());
        }
        let spot = self.make_way(path)?;
        let Some(source) = source else { return spot.make_folder() };
        // From another disk it comes as a copy, which its other names then share.
        let is_it = |(at, now): &(&Path, Identity)| look(at).is_ok_and(|it| it.1.is_some_and(|it| it.identity == *now));
        let other = self.alive.get(&was.identity).copied().filter(is_it).map(|(at, _)| Spot::at(at)).transpose()?;
        other.as_ref().unwrap_or(&source).link(&spot).or_else(|_| source.copy(&spot))?;
        self.alive.extend(spot.found()?.map(|now| (was.identity, (path, now.identity))));
        Ok(())
    }

    fn mend(&mut self, path: &'a Path, was: Option<Found>) -> io::Result<()> {
        let Some((identity, file)) = was.and_then(|was| self.changes.files.get_key_value(&was.identity)) else {
            return Ok(());
        };
        if !self.is_right(was, look(path)?.1) {
            return Ok(());
        }
        self.refill(path, *identity)?;
        let (spot, Some(now)) = look(path)? else { return Ok(()) };
        log_failure("noting a move", self.recorder.follow(now, path));
        self.set_mode(&spot, now, file.mode)
    }

    fn close(&mut self, path: &'a Path, was: Option<Found>) -> io::Result<()> {
        let mode = was.filter(Found::is_folder).map(|was| was.mode).or(self.closed.get(path).copied());
        let (Some(mode), (spot, Some(now))) = (mode, look(path)?) else { return Ok(()) };
        if now.is_folder() { self.set_mode(&spot, now, mode) } else { Ok(()) }
    }

    fn is_right(&self, was: Option<Found>, now: Option<Found>) -> bool {
        let Some((was, now)) = was.zip(now) else { return was.is_none() && now.is_none() };
        let alive = self.alive.get(&was.identity).map(|(_, identity)| *identity);
        if was.is_folder() { now.is_folder() } else { alive == Some(now.identity) }
    }

    fn source(&self, identity: Identity) -> Option<Spot> {
        let stored = [self.log.kept(identity), self.log.copied(identity)];
        stored.into_iter().find(|spot| spot.found().is_ok_and(|found| found.is_some()))
    }

    /// In place, since it may have other names.
    fn refill(&mut self, path: &Path, identity: Identity) -> io::Result<()> {
        let (copy, (spot, Some(now))) = (self.log.copied(identity), look(path)?) else { return Ok(()) };
        if !self.changes.files.get(&identity).is_some_and(|file| file.is_copied) || copy.has_same_content(&spot) {
            return Ok(());
        }
        self.set_mode(&spot, now, now.mode | 0o600)?;
        self.recorder.keep(&spot, now, true)?;
        copy.pour(spot.open(OFlags::WRONLY | OFlags::TRUNC)?)
    }

    fn displace(&mut self, spot: &Spot, now: Found) -> io::Result<()> {
        for name in if now.is_folder() { spot.children()? } else { Vec::new() } {
            if let (inner, Some(found)) = look(&spot.path.join(name))? {
                self.displace(&inner, found)?;
            }
        }
        match self.safe.contains(&now.identity) {
            true => log_failure("noting a name", self.recorder.note(&spot.path, Some(now))),
            false => self.recorder.keep(spot, now, false)?,
        }
        spot.remove(now.is_folder())
    }

    /// Notes that nothing is there, and makes its folders. That has to work on a full disk too.
    fn make_way(&mut self, path: &Path) -> io::Result<Spot> {
        if let Some(folder) = path.parent().filter(|_| Spot::at(path).is_ok_and(|spot| !spot.has_folder())) {
            let (_, None) = look(folder)? else { return Err(io::ErrorKind::NotADirectory.into()) };
            self.make_way(folder)?.make_folder()?;
        }
        log_failure("noting what is put back", self.recorder.note(path, None));
        Spot::at(path)
    }

    fn set_mode(&mut self, spot: &Spot, now: Found, mode: u32) -> io::Result<()> {
        if now.mode == mode {
            return Ok(());
        }
        log_failure("noting a mode", self.recorder.note(&spot.path, Some(now)));
        spot.set_mode(mode)
    }
}

fn look(path: &Path) -> io::Result<(Spot, Option<Found>)> {
    Spot::at(path).and_then(|spot| spot.found().map(|found| (spot, found)))
}
