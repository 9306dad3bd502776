//! Config files as a person last accepted them. An allowed editor can save a config; it cannot put it in force.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension};

use super::Store;
use crate::outcome::Result;

pub(super) const CHANGED: &str = "UPDATE flags SET generation = generation + 1";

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
        Ok(self.trust_db()?.query_row(sql, [path.to_string_lossy()], |row| row.get(0)).optional()?)
    }

    /// Notes a file's text the first time that it is seen.
    pub fn first_sight(&self, path: &Path, text: Option<&str>) -> Result<()> {
        self.trust_db()?.execute("INSERT OR IGNORE INTO accepted VALUES (?, ?)", (path.to_string_lossy(), text))?;
        Ok(())
    }

    /// Puts the changes in force, in running servers too.
    pub fn accept(&self, changes: &[Change]) -> Result<()> {
        let accept = |db: &Connection, Change { path, found, .. }: &Change| {
            db.execute("INSERT OR REPLACE INTO accepted VALUES (?, ?)", (path.to_string_lossy(), found)).map(drop)
        };
        self.put_in_force(|db| changes.iter().try_for_each(|change| accept(db, change)))
    }

    /// Changes what is trusted, if running servers can be told of it.
    pub(super) fn put_in_force(&self, change: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result<()> {
        let (trust, main) = (self.trust_db()?, self.db()?);
        let telling = main.unchecked_transaction()?;
        telling.execute(CHANGED, [])?;
        trust.durably(|db| db.unchecked_transaction().and_then(|all| change(&all).and_then(|()| all.commit())))?;
        Ok(telling.commit()?)
    }
}
