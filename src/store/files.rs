//! The two databases. Losing `deskgate.db` loses history and open requests, so a new one is simply begun. Losing
//! `trust.db` would accept configs and repeat rows, so only `deskgate recover` may begin that again.

use std::fs::File;
use std::path::PathBuf;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::database::{Database, connect, damaged, unusable};
use super::{Store, private_file};
use crate::outcome::Result;

pub(super) const MAIN: &str = "deskgate.db";
pub(super) const TRUST: &str = "trust.db";
/// A released migration never changes.
const MAIN_MIGRATIONS: [&str; 2] = [include_str!("format-1.sql"), include_str!("format-2.sql")];
const TRUST_MIGRATIONS: [&str; 1] = [include_str!("trust-1.sql")];

type Open<'a> = MappedMutexGuard<'a, Database>;

impl Store {
    pub(super) fn db(&self) -> Result<Open<'_>> {
        self.current(&self.main, MAIN, Self::open_main)
    }

    pub(super) fn trust_db(&self) -> Result<Open<'_>> {
        // Until the main one has been migrated, this one lacks what format 1 kept there.
        drop(self.db()?);
        self.current(&self.trust, TRUST, Self::open_trust)
    }

    /// Opens it on first use, and again if another file has been put in its place.
    fn current<'a>(
        &self,
        slot: &'a Mutex<Option<Database>>,
        name: &str,
        open: fn(&Self) -> Result<Database>,
    ) -> Result<Open<'a>> {
        let mut slot = slot.lock();
        if slot.as_mut().map(|db| db.is_at(&self.folder.join(name))).transpose()? != Some(true) {
            *slot = None;
            let _alone = self.lock_files()?;
            *slot = Some(open(self)?);
        }
        MutexGuard::try_map(slot, Option::as_mut).map_err(|_| unusable("it is closed"))
    }

    /// While this is held, no other process opens or makes a database.
    pub(super) fn lock_files(&self) -> Result<File> {
        let path = self.folder.join("database.lock");
        let lock = private_file(&path).map_err(|error| unusable(format!("{}: {error}", self.folder.display())))?;
        Ok(lock.lock().map(|()| lock)?)
    }

    pub(super) fn open_main(&self) -> Result<Database> {
        Database::open(&self.folder.join(MAIN), &MAIN_MIGRATIONS, |format| {
            match format {
                0 => self.forget_pictures(),
                1 => self.take_over_format_1()?,
                _ => {}
            }
            Ok(())
        })
    }

    pub(super) fn open_trust(&self) -> Result<Database> {
        let (path, witnesses) = (self.folder.join(TRUST), self.witnesses());
        let is_lost = || match witnesses.iter().any(|file| file.exists()) {
            true => Err(damaged(format!("{} is gone", path.display()))),
            false => Ok(()),
        };
        let database = Database::open(&path, &TRUST_MIGRATIONS, |format| if format == 0 { is_lost() } else { Ok(()) })?;
        // Nothing stays in the log alone, which people take for a temporary file.
        database.execute_batch("PRAGMA wal_autocheckpoint = 1; PRAGMA wal_checkpoint")?;
        // The config's folder may be read-only.
        witnesses.iter().filter(|file| !file.exists()).for_each(|file| drop(super::stop::mark(file)));
        Ok(database)
    }

    /// Empty files that show that there has been a `trust.db`. One outlasts the whole state folder.
    pub(super) fn witnesses(&self) -> [PathBuf; 2] {
        [self.folder.join("trust.made"), self.config_folder.join(format!(".state-{}", self.name))]
    }

    /// Format 1 has the stop and the tables of `trust.db` in the main database.
    fn take_over_format_1(&self) -> Result<()> {
        let main = self.folder.join(MAIN);
        if connect(&main)?.query_row("SELECT stopped FROM flags", [], |row| row.get(0))? {
            self.mark_stopped()?;
        }
        let (trust, tables) = (self.open_trust()?, ["accepted", "definitions", "sheet_rows"]);
        trust.execute("ATTACH ? AS old", [main.to_string_lossy()])?;
        let copies = tables.map(|table| format!("INSERT OR IGNORE INTO {table} SELECT * FROM old.{table};")).concat();
        Ok(trust.execute_batch(&format!("BEGIN; {copies} COMMIT"))?)
    }
}
