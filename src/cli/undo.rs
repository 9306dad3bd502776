//! `deskgate undo`.

use super::{Outcome, say, store};
use crate::config::Home;
use crate::store::timestamp;
use crate::text::quoted_path;
use crate::tools::files::{Keep, Kept};

pub fn run(id: Option<&str>) -> Outcome {
    let home = Home::find()?;
    let Some(id) = id else { return list(&Keep::open(&home).and_then(|_turn| Kept::all(&home))?) };
    let all = Kept::all(&home)?;
    let is_kept = |id: &str| all.iter().any(|kept| kept.id == id);
    // The id of a kept change needs no database.
    let found = if is_kept(id) { None } else { kept_as(id)?.filter(|found| is_kept(found)) };
    Ok(Keep::restore(&home, found.as_deref().unwrap_or(id))?.iter().try_for_each(say)?)
}

/// A change is also known by the id of its request, and by that of its call in the record.
fn kept_as(id: &str) -> Outcome<Option<String>> {
    let store = store()?;
    let result =
        store.request(id)?.and_then(|request| serde_json::from_str::<serde_json::Value>(&request.answer?).ok());
    let by_request = result.and_then(|result| Some(result.get("undo")?.as_str()?.to_owned()));
    let call = id.parse::<i64>().ok().filter(|call| *call > 0);
    let entries = call.map(|call| store.entries(None, call - 1)).transpose()?.unwrap_or_default();
    let by_call = entries.into_iter().next().filter(|entry| Some(entry.id) == call).and_then(|entry| entry.undo);
    Ok(by_request.or(by_call))
}

fn list(all: &[Kept]) -> Outcome {
    let all: Vec<&Kept> = all.iter().filter(|kept| !kept.is_undone).collect();
    for (kept, note) in all.iter().rev().filter_map(|kept| Some((kept, kept.note().ok()?))) {
        let time = super::local_time(timestamp(kept.time));
        let from = note.moved_from.map(|from| format!("{} to ", quoted_path(&from))).unwrap_or_default();
        say(format!("{}  {time}  {} {from}{}", kept.id, note.action, quoted_path(&note.path)))?;
    }
    Ok(say(if all.is_empty() { "Nothing is kept." } else { "Take one back with `deskgate undo ID`." })?)
}
