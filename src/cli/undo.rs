//! `deskgate undo`.

use clap::Args;

use super::{Outcome, say, store, warn};
use crate::config::Home;
use crate::store::timestamp;
use crate::text::{counted, quoted, quoted_path, visible};
use crate::tools::files::{Keep, Kept, Preview};

#[derive(Args)]
pub struct Options {
    /// The `undo` of a result, or the id of its request or of its call in the record
    #[arg(group = "what")]
    id: Option<String>,
    /// Take back all that this task changed, the newest first
    #[arg(long, value_name = "ID", group = "what")]
    task: Option<String>,
    /// Only show what would be taken back
    #[arg(long, requires = "what")]
    dry_run: bool,
}

pub fn run(Options { id, task, dry_run }: Options) -> Outcome {
    let home = Home::find()?;
    let ids = match (id, task) {
        (Some(id), _) => {
            let all = Kept::all(&home)?;
            let is_kept = |id: &str| all.iter().any(|kept| kept.id == id);
            // The id of a kept change needs no database.
            vec![if is_kept(&id) { None } else { kept_as(&id)?.filter(|found| is_kept(found)) }.unwrap_or(id)]
        }
        (_, Some(task)) => {
            let recorded = store().ok().and_then(|store| store.task(&task).ok()).unwrap_or_default();
            let (all, gone) =
                Kept::of_task(&home, &task, &Vec::from_iter(recorded.into_iter().filter_map(|it| it.undo)))?;
            if gone > 0 {
                warn(&format!("{} of this task can no longer be taken back", counted(gone, "change")));
            }
            if all.is_empty() {
                return Err(
                    format!("nothing is kept of the task {}; `deskgate undo` lists what is", quoted(&task)).into()
                );
            }
            all.into_iter().map(|kept| kept.id).collect()
        }
        _ => return list(&Keep::open(&home).and_then(|_turn| Kept::all(&home))?),
    };
    let chosen = Vec::from_iter(Kept::all(&home)?.into_iter().filter(|kept| !kept.is_undone && ids.contains(&kept.id)));
    match Preview::of(&chosen) {
        Ok(_) if chosen.is_empty() && dry_run => return Err("nothing is kept under that id".into()),
        Ok(preview) if !chosen.is_empty() => show(&preview)?,
        Err(refusal) if dry_run => return Err(refusal.into()),
        // The undo itself says what is wrong.
        _ => {}
    }
    if dry_run { Ok(()) } else { Ok(Keep::restore(&home, &ids)?.iter().try_for_each(say)?) }
}

fn show(Preview { changed, files, more }: &Preview) -> Outcome {
    say(format!("To take back: {changed}."))?;
    for file in files {
        say(format!("{} {}", file.way, visible(&file.path)))?;
        file.detail.replace('\t', "    ").lines().try_for_each(|line| say(format!("    {}", visible(line))))?;
    }
    Ok((*more > 0).then(|| say(format!("and {more} more"))).transpose().map(drop)?)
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
        let by = note.by.map(|by| format!("{} in ", quoted(&by))).unwrap_or_default();
        let task =
            note.task.filter(|task| !task.is_empty()).map(|task| format!("  ({})", visible(&task))).unwrap_or_default();
        say(format!("{}  {time}  {} {by}{from}{}{task}", kept.id, note.action, quoted_path(&note.path)))?;
    }
    Ok(say(if all.is_empty() {
        "Nothing is kept."
    } else {
        "Take one back with `deskgate undo ID`, or a task with `--task ID`."
    })?)
}
