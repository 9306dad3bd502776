//! Apps that an agent was refused, each put to the person once.

use serde::Serialize;

use super::{Store, now};
use crate::outcome::Result;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    /// The config that would allow it.
    pub config: String,
    pub app: String,
}

impl Store {
    /// False if it has been suggested before.
    pub fn suggest(&self, suggestion: &Suggestion) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO suggestions VALUES (?, ?, ?, 0)";
        Ok(self.db()?.prepare_cached(sql)?.execute((&suggestion.config, &suggestion.app, now()))? == 1)
    }

    pub fn suggestions(&self) -> Result<Vec<Suggestion>> {
        let db = self.db()?;
        let mut query = db.prepare_cached("SELECT config, app FROM suggestions WHERE NOT answered ORDER BY time")?;
        query.query_and_then([], |row| Ok(Suggestion { config: row.get(0)?, app: row.get(1)? }))?.collect()
    }

    pub fn close_suggestion(&self, config: &str, app: &str) -> Result<()> {
        self.db()?.execute("UPDATE suggestions SET answered = 1 WHERE config = ? AND app = ?", (config, app))?;
        Ok(())
    }
}
