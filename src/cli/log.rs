//! `deskgate log`.

use std::time::Duration;

use clap::Args;

use super::{Outcome, say};
use crate::store::{CallRecord, Store};
use crate::text::{quoted, visible};

#[derive(Args)]
pub struct Options {
    /// Only the calls of this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Keep printing calls as they end
    #[arg(long)]
    follow: bool,
}

pub fn show(store: &Store, options: &Options) -> Outcome {
    let print = |entry: &CallRecord| -> Outcome {
        if options.json {
            return Ok(say(serde_json::to_string(entry)?)?);
        }
        // A call ends as `pending` before its request is answered.
        let request = entry.request.as_ref().map(|id| store.request(id)).transpose()?.flatten();
        let answer = request.map(|request| format!(" request {} {}", request.id, request.state));
        Ok(say(line(entry) + &answer.unwrap_or_default())?)
    };
    let (mut last, mut running, mut caught_up) = (0, Vec::new(), false);
    loop {
        let page = store.entries(options.task.as_deref(), last)?;
        for entry in &page {
            // When following, a call is printed once, with its ending.
            match entry.status {
                None if caught_up => running.push(entry.id),
                _ => print(entry)?,
            }
            last = entry.id;
        }
        if !page.is_empty() {
            continue;
        }
        if !options.follow {
            return Ok(());
        }
        caught_up = true;
        std::thread::sleep(Duration::from_millis(200));
        for id in std::mem::take(&mut running) {
            match store.entries(options.task.as_deref(), id - 1)?.first().filter(|entry| entry.id == id) {
                Some(entry) if entry.status.is_some() => print(entry)?,
                Some(_) => running.push(id),
                None => {}
            }
        }
    }
}

pub fn line(entry: &CallRecord) -> String {
    let time = entry.time.parse().map(super::local_time);
    let status = entry.status.map_or_else(|| "unfinished".into(), |status| status.to_string());
    let verdict = entry.verdict.map_or_else(|| "-".into(), |verdict| verdict.to_string());
    let mut what = vec![entry.tool.clone()];
    let argument = |name| entry.arguments.get(name).and_then(|value| value.as_str()).map(str::to_owned);
    what.extend(argument("action"));
    what.extend(argument("text").filter(|_| argument("action").is_some_and(|action| action.ends_with("key"))));
    what.extend((!entry.label.is_empty()).then(|| quoted(&entry.label)));
    what.extend((!entry.app.is_empty()).then(|| format!("in {}", entry.app)));
    what.extend(entry.duration_ms.map(|ms| format!("({ms} ms)")));
    what.extend(entry.undo.as_ref().map(|id| format!("undo {id}")));
    visible(&format!("{}  {}  {verdict:<6}  {status:<16}  {}", time.unwrap_or_default(), entry.task, what.join(" ")))
}
