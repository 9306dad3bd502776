//! What an operation would do to each path. One that is bound to fail gets its error here, so that it cannot work after all.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use crate::tools::files::{Found, Spot};
use crate::trap::{Change, Operation};

pub struct Touch {
    pub path: PathBuf,
    pub found: Option<Found>,
    pub act: Act,
}

pub enum Act {
    Create,
    Mode,
    Write {
        spot: Spot,
        truncates: bool,
    },
    Lose(Spot),
    /// It gets the path `to`, at which `there` is. One that `is_carried` goes along with its folder.
    Move {
        to: PathBuf,
        there: Option<Found>,
        is_carried: bool,
    },
}

/// `spot` is that of the operation's path, and `found` what is there.
pub fn touches(Operation { change, path }: &Operation, spot: Spot, found: Option<Found>) -> io::Result<Vec<Touch>> {
    let act = match (change, found) {
        _ if !spot.has_folder() => return Err(Errno::NOENT.into()),
        (Change::Create | Change::MakeFolder | Change::MakeLink, Some(_)) => return Err(Errno::EXIST.into()),
        (Change::Create | Change::MakeFolder | Change::MakeLink | Change::Write { creates: true, .. }, None) => {
            Act::Create
        }
        (Change::Write { truncates, .. }, Some(found)) if found.is_file() => Act::Write { spot, truncates: *truncates },
        (Change::Remove { is_folder }, Some(found)) if *is_folder == found.is_folder() => Act::Lose(spot),
        (Change::Mode, Some(_)) => Act::Mode,
        (Change::HardLink { to }, _) => {
            let (_, None) = destination(to)? else { return Err(Errno::EXIST.into()) };
            // A file may be given its first name.
            let Some(found) = found else { return Ok(vec![Touch { path: to.clone(), found: None, act: Act::Create }]) };
            Act::Move { to: to.clone(), there: None, is_carried: found.is_folder() }
        }
        (Change::Rename { .. }, None) => return Err(Errno::NOENT.into()),
        (Change::Rename { to, replaces, exchanges }, Some(found)) => {
            let ((spot, there), mut all) = (destination(to)?, Vec::new());
            match there {
                None if *exchanges => return Err(Errno::NOENT.into()),
                Some(there) if *exchanges => carry(to, there, path, false, &mut all)?,
                Some(_) if !replaces => return Err(Errno::EXIST.into()),
                Some(_) => all.push(Touch { path: to.clone(), found: there, act: Act::Lose(spot) }),
                None => {}
            }
            return carry(path, found, to, false, &mut all).map(|()| all);
        }
        _ => return Ok(Vec::new()),
    };
    Ok(vec![Touch { path: path.clone(), found, act }])
}

fn destination(path: &Path) -> io::Result<(Spot, Option<Found>)> {
    let spot = Some(Spot::at(path)?).filter(Spot::has_folder).ok_or(Errno::NOENT)?;
    spot.found().map(|found| (spot, found))
}

fn carry(from: &Path, found: Found, to: &Path, is_carried: bool, all: &mut Vec<Touch>) -> io::Result<()> {
    let act = Act::Move { to: to.into(), there: Spot::at(to)?.found()?, is_carried };
    all.push(Touch { path: from.into(), found: Some(found), act });
    for name in if found.is_folder() { Spot::at(from)?.children()? } else { Vec::new() } {
        let inner = from.join(&name);
        if let Some(found) = Spot::at(&inner)?.found()? {
            carry(&inner, found, &to.join(name), true, all)?;
        }
    }
    Ok(())
}
