//! `deskgate recover`.

use itertools::Itertools;

use super::{Outcome, confirm, say};
use crate::config::Home;
use crate::store::Store;
use crate::tools::files::Keep;

const LOST: &str = "\
deskgate no longer knows for sure which configs and tools you have accepted, or which rows of a spreadsheet have run.
If you go on, what cannot be read is forgotten: such a config or tool counts as accepted when it is next seen, and such
a row runs again. So deskgate stays stopped until you have read your config and your results files.";

pub fn run() -> Outcome {
    let home = Home::find()?;
    let store = Store::unopened(&home);
    let damage = store.damage()?;
    if damage.trust {
        confirm(LOST, "Go on?")?;
    }
    if damage.main || damage.trust {
        let (aside, saved) = store.recover(&damage)?;
        let saved = saved.iter().map(|(table, count)| format!("{table} {count}")).join(", ").replace('_', " ");
        let saved = if saved.is_empty() { "no row could be read" } else { &saved };
        say(format!("Recovered: {saved}. What was damaged is in {}.", aside.display()))?;
    }
    drop(Keep::open(&home)?);
    Ok(say(match (damage.trust, damage.main) {
        (true, _) => "Start your agents again, and run `deskgate resume` when you are ready.",
        (_, true) => "Open requests are gone, so agents ask again. A stop and all that you have accepted still hold.",
        _ => "Nothing is damaged.",
    })?)
}
