//! Config files as a person last accepted them. An allowed editor can save a config; it cannot put it in force.

use std::path::{Path, PathBuf};

use rusqlite::OptionalExtension;

use super::Store;
use crate::outcome::Result;

/// A file that differs from its accepted text. `None` is a file that does not exist.
pub struct Change {
    pub path: PathBuf,
    pub accepted: Option<String>,
    pub found: Option<String>,
}

impl Store {
    /// `None` if the file has never been seen.
    pub fn accepted(&self, path: &Path) -> Result<Option<Option<String>>> {
        let sql = "SELECT text FROM accepted WHERE path = ?";
        Ok(self.db().query_row(sql, [path.to_string_lossy()], |row| row.get(0)).optional()?)
    }

    /// Notes a file's text the first time that it is seen.
    pub fn first_sight(&self, path: &Path, text: Option<&str>) -> Result<()> {
        self.db().execute("INSERT OR IGNORE INTO accepted VALUES (?, ?)", (path.to_string_lossy(), text))?;
        Ok(())
    }

    /// Puts the changes in force, in running servers too.
    pub fn accept(&self, changes: &[Change]) -> Result<()> {
        self.durably(|db| {
            let transaction = db.unchecked_transaction()?;
            for Change { path, found, .. } in changes {
                transaction
                    .execute("INSERT OR REPLACE INTO accepted VALUES (?, ?)", (path.to_string_lossy(), found))?;
            }
            transaction.execute("UPDATE flags SET generation = generation + 1", [])?;
            transaction.commit()
        })
    }
}
