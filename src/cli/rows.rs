//! `deskgate skill run --rows`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use super::skill::{PATIENCE, client};
use super::{Outcome, say, warn};
use crate::clock::Clock;
use crate::outcome::Object;
use crate::router::Router;
use crate::secrets::REMOVED;
use crate::skills::Skill;
use crate::skills::rows::{Batch, Reading, Results, Table};
use crate::store::{RowNote, RowState};
use crate::text::{counted, visible};

/// The results file has the rest.
const MOST_TOLD: usize = 20;

#[derive(Args)]
#[command(next_help_heading = "Rows")]
pub struct Sheet {
    /// Run once for each row of this CSV or xlsx file. Run the same again to go on where it stopped
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// Where to write what became of each row [default: NAME.results.csv beside the rows]
    #[arg(long, value_name = "FILE", requires = "rows")]
    results: Option<PathBuf>,
    /// The CSV's encoding, such as windows-1250 or gbk
    #[arg(long, value_name = "NAME", requires = "rows")]
    encoding: Option<String>,
    /// The CSV's delimiter: one character, or tab
    #[arg(long, value_name = "CHAR", requires = "rows", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The workbook's sheet
    #[arg(long, value_name = "NAME", requires = "rows")]
    sheet: Option<String>,
    /// Run these rows although they are done, denied or in doubt
    #[arg(long, value_name = "ROW,...", value_delimiter = ',', requires = "rows")]
    again: Vec<u32>,
    /// Forget earlier runs of this file, and run every row
    #[arg(long, requires = "rows")]
    restart: bool,
}

fn delimiter(given: &str) -> Result<u8, &'static str> {
    match given.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [one] => Ok(*one),
        _ => Err("it has to be one character, or tab"),
    }
}

impl Sheet {
    /// `None` without `--rows`.
    pub fn read(&self, skill: &Skill, given: &Object) -> Outcome<Option<Table>> {
        let Some(file) = &self.rows else { return Ok(None) };
        let reading = Reading { encoding: self.encoding.clone(), delimiter: self.delimiter, sheet: self.sheet.clone() };
        let about = |what: &str| visible(&format!("{}: {what}", file.display()));
        let table = Table::read(file, &reading, skill, given.clone()).map_err(|what| about(&what))?;
        table.remarks.iter().for_each(|remark| warn(&about(remark)));
        match self.again.iter().find(|number| !table.rows.iter().any(|row| row.number == **number)) {
            Some(number) => Err(about(&format!("it has no row {number} to run again")).into()),
            None => Ok(Some(table)),
        }
    }

    fn file(&self) -> &Path {
        self.rows.as_deref().unwrap_or(Path::new(""))
    }

    fn batch<'a>(&self, router: &Router, skill: &'a Skill, table: &'a Table) -> Outcome<Batch<'a>> {
        let job = Batch::job(skill, self.file())?;
        let earlier = if self.restart { Default::default() } else { router.store.rows(&job)? };
        Ok(Batch::new(skill, table, job, earlier, &self.again))
    }
}

/// Each row as it has been read, and the steps for the first that would run.
pub fn preview(router: &Router, skill: &Skill, table: &Table, sheet: &Sheet) -> Outcome {
    let batch = sheet.batch(router, skill, table)?;
    for (row, note) in table.rows.iter().zip(&batch.notes) {
        let cells = row.cells.iter().zip(&table.columns);
        let cells: Object = cells
            .map(|((name, value), column)| (name.clone(), if column.is_secret { REMOVED } else { value }.into()))
            .collect();
        let state =
            if note.state == RowState::NotRun { String::new() } else { format!("  {} {}", note.state, note.message) };
        say(visible(format!("row {}: {}{state}", row.number, Value::from(cells)).trim_end()))?;
    }
    match table.rows.iter().zip(&batch.notes).find(|(_, note)| note.state == RowState::NotRun) {
        Some((row, _)) => super::skill::preview(router, skill, &row.values(skill, table)?)?,
        None => say("No row would run.")?,
    }
    match batch.notes.iter().filter(|note| note.state == RowState::Invalid).count() {
        0 => Ok(()),
        invalid => Err(format!("{} cannot be run", counted(invalid, "row")).into()),
    }
}

pub fn run(router: &Router, clock: &Clock, skill: &Skill, table: &Table, sheet: &Sheet, task: &str) -> Outcome {
    let job = Batch::job(skill, sheet.file())?;
    let _alone = router.store.try_job(&job)?.ok_or("these rows are being run already")?;
    let mut batch = sheet.batch(router, skill, table)?;
    let has_run = !router.store.rows(&job)?.is_empty();
    let path = sheet.results.clone().unwrap_or_else(|| Results::beside(sheet.file(), has_run));
    if path.canonicalize().ok() == Some(sheet.file().canonicalize()?) {
        return Err("the results cannot go into the file of the rows".into());
    }
    let mut results = Results::begin(&path, &batch).map_err(|error| format!("{}: {error}", path.display()))?;
    if sheet.restart {
        router.store.forget_rows(&job)?;
    }
    let left = batch.notes.iter().filter(|note| note.state == RowState::NotRun).count();
    let earlier = batch.notes.iter().filter(|note| note.state.is_final()).count();
    if earlier > 0 {
        let rows = counted(earlier, "row");
        warn(&format!("going on after an earlier run, which has dealt with {rows}; --restart runs them all again"));
    }
    let bar = ProgressBar::new(left as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} rows, {eta} left")?);
    bar.tick();
    let ended = batch.run(router, clock, (&client(), task), PATIENCE, &mut |row, note| {
        bar.inc(1);
        Ok(results.add(row, note)?)
    });
    bar.finish_and_clear();
    results.end(&batch)?;

    let mut counts = BTreeMap::<RowState, usize>::new();
    batch.notes.iter().for_each(|note| *counts.entry(note.state).or_default() += 1);
    for RowNote { number, state, message } in batch.notes.iter().filter(|note| !note.message.is_empty()).take(MOST_TOLD)
    {
        say(visible(&format!("row {number}: {state}: {message}")))?;
    }
    let summary: Vec<String> =
        counts.iter().map(|(state, count)| format!("{count} {}", state.to_string().replace('_', " "))).collect();
    let rows = counted(batch.notes.len(), "row");
    say(format!("{rows}: {}. See {}; the task is {task}.", summary.join(", "), path.display()))?;
    if counts.contains_key(&RowState::InDoubt) {
        say(
            "A row in doubt may have been submitted. Look in the app, and if it is not there, run it with --again ROW.",
        )?;
    }
    ended.map_err(|refusal| format!("the run ended early: {refusal}"))?;
    if counts.keys().eq([&RowState::Done]) { Ok(()) } else { Err("not every row is done".into()) }
}
