//! Opening the SQLite file, bringing it to the present format, and noticing that it has been replaced.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

use crate::outcome::{Refusal, Result, Status};

/// Entry `n` takes the file from format `n` to `n + 1`. A released entry never changes.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];
const BUSY: Duration = Duration::from_secs(3);
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000";

#[derive(derive_more::Deref, derive_more::DerefMut)]
pub struct Database {
    #[deref]
    #[deref_mut]
    connection: Connection,
    file: Option<Identity>,
}

type Identity = (u64, u64);

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        // SQLite gives its side files the mode of this one.
        if !path.exists() {
            super::private_file(path)?;
        }
        let (file, mut connection) = (identity(path), Connection::open(path)?);
        connection.busy_timeout(BUSY)?;
        // Switching to WAL does not wait for a lock, so two first starts at once have to take turns here.
        for turns_left in (0..100).rev() {
            match connection.execute_batch(SETTINGS) {
                Err(error) if turns_left > 0 && error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                done => {
                    done?;
                    break;
                }
            }
        }
        migrate(&mut connection, path)?;
        Ok(Self { connection, file })
    }

    /// If not, it has been moved away or deleted, and a person's stop or answer would go to another file.
    pub fn is_at(&self, path: &Path) -> bool {
        identity(path) == self.file
    }
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}

/// A database that is open cannot be moved here.
#[cfg(not(unix))]
fn identity(_: &Path) -> Option<Identity> {
    None
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let format = |db: &Connection| db.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0)).optional();
    if format(connection)? == Some(MIGRATIONS.len() as u32) {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let from = format(&transaction)?.unwrap_or_default();
    let Some(steps) = MIGRATIONS.get(from as usize..) else {
        let what = format!("{} has format {from}, from a newer deskgate. Upgrade this one.", path.display());
        return Err(Status::Unavailable.because(what));
    };
    for step in steps {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        let remedy = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                " It is damaged: once the person moves the files deskgate.db* out of deskgate's state folder, a new one is begun."
            }
            Some(ErrorCode::DatabaseBusy) => " Another program holds a lock on it.",
            _ => "",
        };
        Status::Unavailable
            .because(format!("deskgate's database cannot be used ({error}), and nothing runs without it.{remedy}"))
    }
}
