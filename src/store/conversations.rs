//! Which conversation with another agent a handoff continues.

use rusqlite::OptionalExtension;

use super::Store;
use crate::outcome::Result;

#[derive(Clone)]
pub struct Conversation {
    pub session: String,
    /// The last answer to a write-up, until it is published.
    pub draft: Option<String>,
}

impl Store {
    pub fn conversation(&self, target: &str, name: &str) -> Result<Option<Conversation>> {
        let read = |row: &rusqlite::Row| Ok(Conversation { session: row.get(0)?, draft: row.get(1)? });
        let sql = "SELECT session, draft FROM conversations WHERE target = ? AND name = ?";
        Ok(self.db()?.query_row(sql, [target, name], read).optional()?)
    }

    pub fn keep_conversation(
        &self,
        target: &str,
        name: &str,
        Conversation { session, draft }: &Conversation,
    ) -> Result<()> {
        self.db()?
            .durably(|db| db.execute("REPLACE INTO conversations VALUES (?, ?, ?, ?)", (target, name, session, draft)))
            .map(drop)
    }
}
