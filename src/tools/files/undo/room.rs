//! What goes when the store is full, or its time is up. The only copy of a deleted file never goes without a word.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::super::place::Place;
use super::{Intents, Keep, Kept, Note};
use crate::config::Undo;
use crate::gate::Step;
use crate::outcome::{Result, Status, log_failure};
use crate::policy::{Finding, Kind, Level, Lowering};
use crate::text::{quoted, quoted_path};
use crate::tools::{Context, PlanContext};

/// The person is told this long before a deleted file's time is up, or after half of that time if it is shorter.
const WARNING: Duration = Duration::from_secs(24 * 3600);
const MOST_NAMED: usize = 5;

/// Room for one change, as it was planned.
pub struct Room {
    bytes: u64,
    /// The deletions that its step says will go.
    giving_up: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Worth {
    /// A build or an install makes it again.
    Generated,
    /// Most of it is still in the file.
    Edited,
    Replaced,
    Deleted,
}

impl Room {
    /// Adds to `step` a finding for each deleted file that would have to go.
    pub fn plan(cx: &PlanContext, bytes: u64, step: &mut Step) -> Result<Self> {
        // A store that cannot be read fails the change itself.
        let all = cx.home().filter(|_| bytes > 0).and_then(|home| Kept::all(home).ok()).unwrap_or_default();
        let mut giving_up = Vec::new();
        for kept in in_the_way(all, bytes, &cx.settings.undo).iter().filter(|kept| kept.worth() == Worth::Deleted) {
            let path = kept.path();
            let reason = format!("the undo store is full, so the deleted {} is lost for good", kept.name());
            step.facts.findings.push(only_by_name(Kind::Delete, reason, &path));
            giving_up.push(kept.id.clone());
        }
        step.binding.unseen.extend(giving_up.clone());
        Ok(Self { bytes, giving_up })
    }

    /// Has `work` done as [`Keep::add`] says, and only then gives up what is in the way.
    pub fn fill(
        self,
        cx: &Context,
        keep: &Keep,
        (note, was): (Note, &str),
        work: impl FnOnce(&Intents, &mut Place) -> Result<()>,
    ) -> Result<String> {
        let all = if self.bytes > 0 { Kept::within(&keep.folder)? } else { Vec::new() };
        let going = in_the_way(all, self.bytes, &cx.settings.undo);
        if going.iter().any(|kept| kept.worth() == Worth::Deleted && !self.giving_up.contains(&kept.id)) {
            return Err(Status::Stale.because("The undo store has filled up meanwhile."));
        }
        let id = keep.add(&note, self.bytes, was, |kept| work(&keep.intents, kept))?;
        going.iter().for_each(|kept| keep.forget(kept));
        Ok(id)
    }
}

/// The least valuable first, and of those the oldest.
fn in_the_way(all: Vec<Kept>, bytes: u64, limits: &Undo) -> Vec<Kept> {
    let held = all.into_iter().filter(|kept| kept.bytes > 0 && kept.age() <= limits.keep).collect_vec();
    let mut surplus = (bytes + held.iter().map(|kept| kept.bytes).sum::<u64>()).saturating_sub(limits.most);
    if surplus == 0 {
        return Vec::new();
    }
    let is_needed = |kept: &Kept| {
        let left = surplus.saturating_sub(kept.bytes);
        std::mem::replace(&mut surplus, left) > 0
    };
    held.into_iter().sorted_by_cached_key(|kept| (kept.worth(), kept.time)).take_while(is_needed).collect()
}

impl Kept {
    fn age(&self) -> Duration {
        Duration::from_millis(u64::try_from(jiff::Timestamp::now().as_millisecond() - self.time).unwrap_or(0))
    }

    fn path(&self) -> PathBuf {
        self.note().map_or_else(|_| self.folder.clone(), |note| note.path)
    }

    fn name(&self) -> String {
        let by = self.note().ok().and_then(|note| note.by);
        by.map_or_else(
            || quoted_path(&self.path()),
            |by| format!("part of {} that {} removed", quoted_path(&self.path()), quoted(&by)),
        )
    }

    fn worth(&self) -> Worth {
        let note = self.note();
        match note.as_ref().map(|note| note.action.as_str()) {
            Ok("run") => note.ok().and_then(|note| note.worth).unwrap_or(Worth::Deleted),
            Ok("edit" | "append to") => Worth::Edited,
            // What cannot be read may be a deletion.
            Ok("delete") | Err(_) if !self.is_undone => Worth::Deleted,
            _ => Worth::Replaced,
        }
    }
}

impl Keep<'_> {
    /// Drops what is too old. Returns a text on the deleted files that soon will be, once for each.
    pub fn expire(&self, limits: &Undo) -> Result<Option<String>> {
        let (mut due, warning) = (Vec::new(), WARNING.min(limits.keep / 2));
        for kept in Kept::within(&self.folder)?.iter().rev().take_while(|kept| kept.age() + warning > limits.keep) {
            if kept.is_running {
                continue;
            } else if kept.age() > limits.keep {
                self.forget(kept);
            } else if kept.worth() == Worth::Deleted && std::fs::File::create_new(kept.folder.join("told")).is_ok() {
                due.push(format!("{} (deskgate undo {})", kept.name(), kept.id));
            }
        }
        let more = due.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1));
        let (named, within) =
            (due.into_iter().take(MOST_NAMED).chain(more).join(", "), humantime::format_duration(warning));
        Ok((!named.is_empty()).then(|| format!("Within {within}, these can no longer be put back: {named}.")))
    }

    /// Gives up what is in the way of so many bytes, unless some is worth more than `dearest`. Returns what is free.
    pub(super) fn make_room(&self, bytes: u64, dearest: Worth, limits: &Undo) -> Result<u64> {
        let going = in_the_way(Kept::within(&self.folder)?, bytes, limits);
        if bytes <= limits.most && going.iter().all(|kept| kept.worth() <= dearest) {
            going.iter().for_each(|kept| self.forget(kept));
        }
        let held = Kept::within(&self.folder)?.into_iter().filter(|kept| kept.age() <= limits.keep);
        Ok(limits.most.saturating_sub(held.map(|kept| kept.bytes).sum()))
    }

    fn forget(&self, kept: &Kept) {
        log_failure("removing a kept copy", Place::at(&kept.folder).and_then(|folder| self.intents.remove(&folder)));
    }
}

pub fn too_large_to_keep(kind: Kind, path: &Path) -> Finding {
    only_by_name(kind, "it is larger than files.keep_mb, so it cannot be undone".into(), path)
}

fn only_by_name(kind: Kind, reason: String, path: &Path) -> Finding {
    Finding { lowering: Lowering::ByName, ..Finding::new(Level::L3, Some(kind), reason).at(path) }
}
