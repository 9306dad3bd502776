//! Keeps a file that another program is about to change.

use std::path::Path;

use super::place::{Place, stamp};
use super::tree::Survey;
use super::undo::{CREATE, Keep, Note, Room, too_large_to_keep};
use crate::gate::Step;
use crate::outcome::Result;
use crate::policy::Kind;
use crate::tools::{Context, PlanContext};

pub struct Ahead {
    place: Place,
    action: &'static str,
    room: Room,
}

impl Ahead {
    /// `None` if it is too large, which is then a finding of `step`. A file that `goes` is to be deleted.
    pub fn plan(cx: &PlanContext, step: &mut Step, path: &Path, goes: bool) -> Result<Option<Self>> {
        let place = Place::at(path)?;
        let (action, bytes) = match place.found()? {
            None => (CREATE, 0),
            Some(_) if goes => ("delete", Survey::of(cx, &place, &mut |_| ())?.bytes),
            Some(found) if found.is_file() => ("edit", found.len()),
            // A folder or a device is not written like that.
            Some(_) => return Ok(None),
        };
        if bytes > cx.settings.undo.most {
            step.facts.findings.push(too_large_to_keep(Kind::Overwrite, path));
            return Ok(None);
        }
        Ok(Some(Self { room: Room::plan(cx, bytes, step)?, place, action }))
    }

    /// Returns the id under which the change is undone.
    pub fn keep(self, cx: &Context) -> Result<String> {
        let (Self { place, action, room }, keep) = (self, Keep::open_for(cx)?);
        let (note, was) = (Note::new(action, &place.path, None).of(cx, &place), stamp(place.found()?.as_ref()));
        let copy = |intents: &super::undo::Intents, kept: &mut Place| match action {
            CREATE => Ok(()),
            _ => intents.copy(&place, kept, false),
        };
        room.fill(cx, &keep, (note, &was), copy).inspect(|_| keep.intents.leave_to_another())
    }
}
