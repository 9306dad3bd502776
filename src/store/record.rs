//! The record: one entry for each call, written before it acts and completed when it ends.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Store, now};
use crate::outcome::{Result, Status};
use crate::policy::{Kind, Level, Verdict};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallRecord {
    /// 0 until it has been written.
    pub id: i64,
    pub time: String,
    pub client: String,
    pub task: String,
    pub tool: String,
    /// What the tool was called through.
    pub capability: Option<String>,
    pub arguments: Value,
    /// Of the strictest step, like `level`, `app`, `label` and `reasons`.
    pub verdict: Option<Verdict>,
    pub level: Option<Level>,
    pub app: String,
    pub label: String,
    pub reasons: Vec<String>,
    pub steps: Vec<RecordedStep>,
    pub request: Option<String>,
    /// What `deskgate undo` takes to put its change back.
    pub undo: Option<String>,
    /// How often it had to look again before acting.
    pub retries: u32,
    /// Missing while the call runs, and for good if its server was killed.
    pub status: Option<Status>,
    /// Of a command.
    pub exit_code: Option<i64>,
    pub duration_ms: Option<f64>,
    pub result_bytes: Option<usize>,
}

impl CallRecord {
    /// Its app, or else its tool.
    pub fn place(&self) -> &str {
        if self.app.is_empty() { &self.tool } else { &self.app }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedStep {
    /// Which action of a batch, or which field of a form. Missing if it only got ready for one.
    pub part: Option<usize>,
    pub action: String,
    pub app: String,
    pub window: String,
    pub window_id: Option<u64>,
    pub role: String,
    pub label: String,
    pub verdict: Verdict,
    pub kinds: BTreeSet<Kind>,
    /// What it typed is not recorded.
    pub secret: bool,
}

impl Store {
    /// Adds the entry, or brings it up to date.
    pub fn write(&self, entry: &mut CallRecord) -> Result<()> {
        let (db, json) = (self.db()?, serde_json::to_string(entry)?);
        let sql = "INSERT INTO calls VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET entry = ?5";
        db.prepare_cached(sql)?.execute((entry.id, now(), &entry.task, &entry.tool, json))?;
        if entry.id == 0 {
            entry.id = db.last_insert_rowid();
        }
        Ok(())
    }

    /// How many calls of a tool the record holds.
    pub fn count_calls(&self, tool: &str) -> Result<u32> {
        let sql = "SELECT count(*) FROM calls WHERE tool = ?";
        Ok(self.db()?.prepare_cached(sql)?.query_row([tool], |row| row.get(0))?)
    }

    /// The next page of entries after the id `after`, oldest first.
    pub fn entries(&self, task: Option<&str>, after: i64) -> Result<Vec<CallRecord>> {
        let sql = match task {
            Some(_) => "SELECT id, entry FROM calls WHERE id > ?1 AND task = ?2 ORDER BY id LIMIT 1000",
            None => "SELECT id, entry FROM calls WHERE id > ?1 AND ?2 IS NULL ORDER BY id LIMIT 1000",
        };
        self.select_entries(sql, (after, task))
    }

    /// All the entries of a task, oldest first.
    pub fn task(&self, task: &str) -> Result<Vec<CallRecord>> {
        self.select_entries("SELECT id, entry FROM calls WHERE task = ? ORDER BY id", [task])
    }

    /// Newest first.
    pub fn latest(&self, count: usize) -> Result<Vec<CallRecord>> {
        self.select_entries("SELECT id, entry FROM calls ORDER BY id DESC LIMIT ?", [count as i64])
    }

    pub(super) fn select_entries(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<CallRecord>> {
        let db = self.db()?;
        let read = |row: &rusqlite::Row| {
            Ok(CallRecord { id: row.get(0)?, ..serde_json::from_str(&row.get::<_, String>(1)?)? })
        };
        db.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }
}
