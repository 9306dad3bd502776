//! Runs a skill once for each row of a spreadsheet, so that no row is submitted twice or dropped without a word.

mod hidden;
mod results;
mod separated;
mod strays;
mod table;
mod workbook;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;

pub use self::results::Results;
pub use self::table::{Reading, Row, Table};

use super::{Run, Skill, Values};
use crate::clock::Clock;
use crate::gate::Client;
use crate::outcome::{Cause, Reply, Result, Status, invalid};
use crate::router::Router;
use crate::store::{RowNote, RowState, Store};
use crate::text::{digest, quoted};

/// After this many rows in a row have gone wrong, the rest would too.
const MOST_MISSES: usize = 3;

type Notes = HashMap<String, RowNote>;

/// The rows of one file for one skill, and how far each has got in this run and in earlier ones.
pub struct Batch<'a> {
    skill: &'a Skill,
    pub table: &'a Table,
    job: String,
    /// A row is known by what is in it, so the file may be sorted or added to between runs.
    keys: Vec<String>,
    pub notes: Vec<RowNote>,
}

impl<'a> Batch<'a> {
    pub fn job(skill: &Skill, file: &Path) -> Result<String> {
        Ok(digest([skill.name.as_str(), &file.canonicalize()?.to_string_lossy()]).chars().take(32).collect())
    }

    /// `earlier` is what the store has of this job. The rows in `again` are run whatever became of them.
    pub fn new(skill: &'a Skill, table: &'a Table, job: String, mut earlier: Notes, again: &[u32]) -> Self {
        let mut seen = HashMap::<String, usize>::new();
        let key = |row: &Row| {
            let cells = row.cells.iter().map(|(name, value)| format!("{}={value}", super::inputs::key(name)));
            let contents = digest(cells.sorted().as_slice().iter().map(String::as_str));
            format!("{contents}-{}", seen.entry(contents.clone()).and_modify(|count| *count += 1).or_insert(1))
        };
        let keys: Vec<String> = table.rows.iter().map(key).collect();
        let known: Vec<_> = keys.iter().map(|key| earlier.remove(key).filter(|note| note.state.is_final())).collect();
        let gone: Vec<u32> =
            earlier.values().filter(|note| note.state <= RowState::InDoubt).map(|note| note.number).collect();
        let note = |(row, known): (&Row, Option<RowNote>)| {
            let (state, message) = match (known, row.values(skill, table)) {
                (Some(known), _) if !again.contains(&row.number) => (known.state, known.message),
                (_, Err(refusal)) => (RowState::Invalid, refusal.what),
                (None, _) if gone.contains(&row.number) && !again.contains(&row.number) => {
                    (RowState::InDoubt, "This row was run, and has been changed since.".into())
                }
                _ => (RowState::NotRun, String::new()),
            };
            RowNote { number: row.number, state, message }
        };
        Self { notes: table.rows.iter().zip(known).map(note).collect(), skill, table, job, keys }
    }

    /// `by` is the client and the task. `ended` is told of each row. An error says why it ended early.
    pub fn run(
        &mut self,
        router: &Router,
        clock: &Clock,
        by: (&Client, &str),
        patience: Duration,
        ended: &mut dyn FnMut(&Row, &RowNote) -> Result<()>,
    ) -> Result<()> {
        let mut misses = 0;
        let all = self.table.rows.iter().zip(&self.keys).zip(&mut self.notes);
        for ((row, key), note) in all.filter(|(_, note)| note.state == RowState::NotRun) {
            let mut run = Run::new(router, self.skill.clone(), row.values(self.skill, self.table)?, by, patience)?;
            let mut journal =
                Journal { store: &router.store, job: &self.job, key, number: row.number, in_doubt: false };
            let windows = run.windows(router, clock);
            let reply = run.finish(router, clock, &mut |step, submits| journal.before(self.skill, step, submits));
            *note = journal.end(&reply, run.may_have_submitted)?;
            ended(row, note)?;
            if let Some((before, _)) = windows.filter(|_| reply.status != Status::Ok) {
                run.dismiss(router, clock, &before);
            }
            misses = if matches!(note.state, RowState::Failed | RowState::InDoubt) { misses + 1 } else { 0 };
            if clock.is_cancelled() || reply.status == Status::Stopped {
                return Err(Status::Stopped.because("it was stopped"));
            } else if misses == MOST_MISSES {
                return Err(Status::Failed.because(format!("{MOST_MISSES} rows in a row went wrong")));
            }
        }
        Ok(())
    }
}

struct Journal<'a> {
    store: &'a Store,
    job: &'a str,
    key: &'a str,
    number: u32,
    /// What the store has of the row.
    in_doubt: bool,
}

impl Journal<'_> {
    /// While something may have been submitted, a crash leaves the row in doubt.
    fn before(&mut self, skill: &Skill, step: usize, in_doubt: bool) -> Result<()> {
        let what = quoted(skill.workflow.get(step - 1).map_or("", |stage| &stage.step));
        match (std::mem::replace(&mut self.in_doubt, in_doubt), in_doubt) {
            (false, true) => {
                self.write(RowState::InDoubt, format!("The run was cut off in or after step {step}, {what}.")).map(drop)
            }
            (true, false) => self.write(RowState::NotRun, String::new()).map(drop),
            _ => Ok(()),
        }
    }

    fn end(&self, reply: &Reply, may_have_submitted: bool) -> Result<RowNote> {
        use Status::*;
        let state = match reply.status {
            Ok => RowState::Done,
            _ if may_have_submitted => RowState::InDoubt,
            DeniedByPerson => RowState::Denied,
            Expired | WaitingForPerson => RowState::NotAsked,
            DeniedByPolicy if reply.cause == Some(Cause::Unattended) => RowState::NotAsked,
            _ => RowState::Failed,
        };
        self.write(state, crate::secrets::scrub(reply.status.for_a_person(reply.message())))
    }

    fn write(&self, state: RowState, message: String) -> Result<RowNote> {
        let note = RowNote { number: self.number, state, message };
        self.store.note_row(self.job, self.key, &note).map(|()| note)
    }
}

impl Row {
    pub fn values(&self, skill: &Skill, table: &Table) -> Result<Values> {
        if let Some(flaw) = &self.flaw {
            return Err(invalid(flaw));
        }
        let (mut given, mut fields) = (table.given.clone(), crate::outcome::Object::new());
        for (column, (name, value)) in table.columns.iter().zip(&self.cells) {
            match &column.input {
                Some(input) => given.insert(input.clone(), value.as_str().into()),
                None => fields.insert(name.clone(), value.as_str().into()),
            };
        }
        given.extend(table.rest.clone().map(|name| (name, Value::from(fields))));
        let values = Values::checked(skill, given)?;
        skill.preview(&values).map(|_| values)
    }
}
