//! `deskgate undo`.

use super::{Outcome, say, store};
use crate::config::{Home, Settings, Source};
use crate::store::timestamp;
use crate::text::quoted_path;
use crate::tools::PlanContext;
use crate::tools::files::Keep;

pub fn run(id: Option<&str>) -> Outcome {
    // Nothing is dropped here, so the defaults do, and a broken config cannot stand in the way.
    let home = Home::find()?;
    let settings = Settings::load(&Source::usual(&home), &[], &mut |_| Ok(None))?;
    let keep = Keep::open(&home, &settings.undo)?;
    let Some(id) = id else { return list(&keep) };
    let (note, displaced) = keep.restore(&PlanContext::detached(&settings), &kept_as(&keep, id)?)?;
    say(format!("Put back {}.", quoted_path(note.moved_from.as_ref().unwrap_or(&note.path))))?;
    Ok(displaced.iter().try_for_each(|id| say(format!("What was there is kept as {id}.")))?)
}

/// A change is also known by the id of its request, and by that of its call in the record.
fn kept_as(keep: &Keep, id: &str) -> Outcome<String> {
    let store = store()?;
    let result =
        store.request(id)?.and_then(|request| serde_json::from_str::<serde_json::Value>(&request.answer?).ok());
    let by_request = result.and_then(|result| Some(result.get("undo")?.as_str()?.to_owned()));
    let call = id.parse::<i64>().ok().filter(|call| *call > 0);
    let entries = call.map(|call| store.entries(None, call - 1)).transpose()?.unwrap_or_default();
    let by_call = entries.into_iter().next().filter(|entry| Some(entry.id) == call).and_then(|entry| entry.undo);
    let all = keep.all()?;
    Ok(by_request.or(by_call).filter(|found| all.iter().any(|kept| kept.id == *found)).unwrap_or_else(|| id.to_owned()))
}

fn list(keep: &Keep) -> Outcome {
    let all = keep.all()?;
    for (kept, note) in all.iter().rev().filter_map(|kept| Some((kept, kept.note().ok()?))) {
        let time = super::local_time(timestamp(kept.time));
        let from = note.moved_from.map(|from| format!("{} to ", quoted_path(&from))).unwrap_or_default();
        say(format!("{}  {time}  {} {from}{}", kept.id, note.action, quoted_path(&note.path)))?;
    }
    Ok(say(if all.is_empty() { "Nothing is kept." } else { "Take one back with `deskgate undo ID`." })?)
}
