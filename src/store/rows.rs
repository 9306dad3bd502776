//! How far each row of a spreadsheet has got, so that a run can go on after a crash.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Store;
use crate::outcome::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RowState {
    Done,
    /// It may have been submitted.
    InDoubt,
    /// A person said no.
    Denied,
    /// It needs a person, and none could be asked or none answered.
    NotAsked,
    Invalid,
    Failed,
    NotRun,
}

impl RowState {
    /// Whether a later run leaves the row alone.
    pub fn is_final(self) -> bool {
        self <= Self::Denied
    }
}

#[derive(Clone)]
pub struct RowNote {
    /// As a spreadsheet counts.
    pub number: u32,
    pub state: RowState,
    pub message: String,
}

impl Store {
    /// By key.
    pub fn rows(&self, job: &str) -> Result<HashMap<String, RowNote>> {
        let read = |row: &rusqlite::Row| {
            let state = serde_json::from_value(row.get::<_, String>(2)?.into())?;
            Ok((row.get(0)?, RowNote { number: row.get(1)?, state, message: row.get(3)? }))
        };
        let db = self.trust_db()?;
        db.prepare("SELECT key, number, state, message FROM sheet_rows WHERE job = ?")?
            .query_and_then([job], read)?
            .collect()
    }

    pub fn note_row(&self, job: &str, key: &str, RowNote { number, state, message }: &RowNote) -> Result<()> {
        let values = (job, key, number, state.to_string(), message);
        self.trust_db()?.durably(|db| db.execute("REPLACE INTO sheet_rows VALUES (?, ?, ?, ?, ?)", values)).map(drop)
    }

    pub fn forget_rows(&self, job: &str) -> Result<()> {
        self.trust_db()?.durably(|db| db.execute("DELETE FROM sheet_rows WHERE job = ?", [job])).map(drop)
    }
}
