//! Replaces a damaged database by a new one with every row that can still be read.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value;

use super::database::{Database, damaged, side_files};
use super::files::{MAIN, TRUST};
use super::{Store, now};
use crate::outcome::{Cause, Result};

/// An old page may show a used approval as open, so no open request is taken over.
const MAIN_TABLES: [(&str, &str); 5] = [
    ("calls", "true"),
    ("requests", "state NOT IN ('waiting', 'approved', 'held')"),
    ("listings", "true"),
    ("suggestions", "true"),
    ("conversations", "true"),
];
const TRUST_TABLES: [(&str, &str); 3] = [("accepted", "true"), ("definitions", "true"), ("sheet_rows", "true")];

pub struct Damage {
    pub main: bool,
    /// What a person has accepted, and which rows have run, is no longer known for sure.
    pub trust: bool,
}

impl Store {
    /// Reads all of both. Any other reason why one cannot be used is an error.
    pub fn damage(&self) -> Result<Damage> {
        let is_damaged = |opened: Result<Database>| {
            let said = opened.and_then(|db| Ok(db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?));
            match said.and_then(|said: String| if said == "ok" { Ok(()) } else { Err(damaged(said)) }) {
                Err(refusal) if refusal.cause == Some(Cause::Damaged) => Ok(true),
                checked => checked.map(|()| false),
            }
        };
        let open = |open: fn(&Self) -> Result<Database>| self.lock_files().and_then(|_alone| open(self));
        let main = is_damaged(open(Self::open_main))?;
        // Until a main one of format 1 has been migrated, it has all that belongs in the other.
        let sql = "SELECT NOT EXISTS (SELECT 1 FROM accepted UNION ALL SELECT 1 FROM definitions UNION ALL SELECT 1 FROM sheet_rows)";
        let is_empty = || Result::<bool>::Ok(open(Self::open_trust)?.query_row(sql, [], |row| row.get(0))?);
        Ok(Damage { main, trust: is_damaged(open(Self::open_trust))? || (main && is_empty()?) })
    }

    /// Returns the folder that has the damaged files, and how many rows were saved of each table.
    pub fn recover(&self, damage: &Damage) -> Result<(PathBuf, Vec<(&'static str, usize)>)> {
        let (_alone, aside) = (self.lock_files()?, self.folder.join(format!("damaged-{}", now())));
        std::fs::create_dir(&aside)?;
        let move_aside = |name: &str| {
            let path = self.folder.join(name);
            let mut files = side_files(&path).into_iter().chain([path]).filter(|file| file.exists());
            files.try_for_each(|file| std::fs::rename(&file, aside.join(file.file_name().unwrap_or_default())))
        };
        let mut saved = Vec::new();
        if damage.trust {
            // Nothing runs until the person has looked, and no running server loads its config from what is missing.
            self.mark_stopped()?;
            self.end_presences()?;
            move_aside(TRUST)?;
        }
        if damage.main {
            move_aside(MAIN)?;
        }
        if damage.trust {
            self.witnesses().iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file)?;
            let trust = self.open_trust()?;
            for old in [TRUST, MAIN] {
                saved.extend(salvage(&aside.join(old), &trust, &TRUST_TABLES)?);
            }
        }
        if damage.main {
            saved.extend(salvage(&aside.join(MAIN), &*self.open_main()?, &MAIN_TABLES)?);
        }
        Ok((aside, saved))
    }
}

fn salvage(old: &Path, new: &Connection, tables: &[(&'static str, &str)]) -> Result<Vec<(&'static str, usize)>> {
    let old = old.metadata().is_ok_and(|found| found.len() > 0).then(|| Connection::open(old).ok()).flatten();
    // This setting makes SQLite read a file that is shorter than its header says.
    let old = old.filter(|old| old.execute_batch("PRAGMA writable_schema = ON").is_ok());
    let (transaction, mut saved) = (new.unchecked_transaction()?, Vec::new());
    for (table, wanted) in tables {
        let (mut after, mut leap, mut count) = (0_i64, 1_i64, 0);
        let sql = format!("SELECT rowid, * FROM {table} WHERE rowid > ? AND {wanted} ORDER BY rowid");
        let mut query = old.as_ref().and_then(|old| old.prepare(&sql).ok());
        // After a page that cannot be read, it goes on ever further behind it.
        while let Some(query) = query.as_mut().filter(|_| leap < 1 << 32) {
            let columns = query.column_count();
            let insert = format!("INSERT OR IGNORE INTO {table} VALUES ({})", vec!["?"; columns - 1].join(","));
            let read = |row: &rusqlite::Row| {
                Ok((row.get(0)?, (1..columns).map(|at| row.get(at)).collect::<rusqlite::Result<Vec<Value>>>()?))
            };
            for (id, values) in query.query_map([after], read).into_iter().flatten().map_while(|row| row.ok()) {
                count += new.prepare_cached(&insert)?.execute(rusqlite::params_from_iter(values))?;
                (after, leap) = (after.max(id), 1);
            }
            (after, leap) = (after.saturating_add(leap), leap + 1 + leap / 8);
        }
        saved.extend((count > 0).then_some((*table, count)));
    }
    Ok(transaction.commit().map(|()| saved)?)
}
