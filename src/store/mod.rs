//! The SQLite file that all deskgate processes of a user share: requests, the record, the stop flag, accepted configs.

mod accepted;
mod board;
mod conversations;
mod definitions;
mod record;
mod requests;
mod rows;
mod suggestions;

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

pub use self::accepted::Change;
pub use self::board::Gaze;
pub use self::conversations::Conversation;
pub use self::definitions::Drift;
pub use self::record::{Entry, RecordedStep};
pub use self::requests::{Card, Request, State};
pub use self::rows::{RowNote, RowState};
pub use self::suggestions::Suggestion;
use crate::outcome::{Refusal, Result, Status};

/// Entry `n` takes the file from format `n` to `n + 1`. A released entry never changes.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];
const BUSY: Duration = Duration::from_secs(3);

pub struct Store {
    connection: Mutex<Connection>,
    folder: PathBuf,
}

/// What every call looks up first.
pub struct Flags {
    pub stopped: bool,
    /// Grows whenever a person accepts a config or trusts a tool.
    pub generation: i64,
}

/// Shows other processes that this server runs, until it is dropped or the process dies.
pub struct Presence {
    pub id: String,
    path: PathBuf,
    _lock: File,
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        Status::Unavailable
            .because(format!("deskgate's database cannot be used ({error}), and nothing runs without it."))
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Status::Failed.because(format!("Stored data is malformed: {error}."))
    }
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("deskgate.db");
        // SQLite gives its side files the mode of this one.
        if !path.exists() {
            private_file(&path)?;
        }
        let mut connection = Connection::open(&path)?;
        connection.busy_timeout(BUSY)?;
        // Switching to WAL does not wait for a lock, so two first starts at once have to take turns here.
        for turns_left in (0..100).rev() {
            match connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL") {
                Err(error) if turns_left > 0 && error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                done => {
                    done?;
                    break;
                }
            }
        }
        migrate(&mut connection, &path)?;
        Ok(Self { connection: Mutex::new(connection), folder: folder.to_owned() })
    }

    pub fn flags(&self) -> Result<Flags> {
        let read = |row: &rusqlite::Row| Ok(Flags { stopped: row.get(0)?, generation: row.get(1)? });
        Ok(self.db().prepare_cached("SELECT stopped, generation FROM flags")?.query_row([], read)?)
    }

    pub fn set_stopped(&self, stopped: bool) -> Result<()> {
        self.durably(|db| db.execute("UPDATE flags SET stopped = ?", [stopped])).map(drop)
    }

    pub fn announce(&self) -> Result<Presence> {
        let id = crate::text::random::<8>()?;
        let path = self.presence_file(&id);
        let lock = private_file(&path)?;
        lock.lock()?;
        Ok(Presence { id, path, _lock: lock })
    }

    pub fn is_running(&self, server: &str) -> bool {
        match File::open(self.presence_file(server)) {
            Ok(file) => file.try_lock_shared().is_err(),
            Err(error) => error.kind() != std::io::ErrorKind::NotFound,
        }
    }

    /// Removes the presence files of servers that were killed.
    pub fn sweep(&self) -> Result<()> {
        for entry in std::fs::read_dir(&self.folder)?.flatten() {
            // A file that was made a moment ago may not be locked yet.
            let old = entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > Duration::from_secs(60));
            let name = entry.file_name().to_string_lossy().into_owned();
            let server = name.strip_prefix("server-").and_then(|name| name.strip_suffix(".lock"));
            if server.is_some_and(|server| old && !self.is_running(server)) {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// The right to send input to a display, if nobody else has it. Dropping the file gives it up.
    /// A private display has its `own` folder, which goes when it does.
    pub fn try_turn(&self, display: &str, own: Option<&Path>) -> Result<Option<File>> {
        let name: String = display.chars().filter(char::is_ascii_alphanumeric).collect();
        try_lock(&own.unwrap_or(&self.folder).join(format!("display-{name}.lock")))
    }

    /// The right to do a job that must not run twice at once, if nobody else has it.
    pub fn try_job(&self, job: &str) -> Result<Option<File>> {
        try_lock(&self.folder.join(format!("job-{job}.lock")))
    }

    fn presence_file(&self, server: &str) -> PathBuf {
        self.folder.join(format!("server-{server}.lock"))
    }

    fn db(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every write survives a killed process. These also survive a power cut, at the price of a disk flush.
    fn durably<T>(&self, write: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let db = self.db();
        db.pragma_update(None, "synchronous", "FULL")?;
        let written = write(&db);
        db.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(written?)
    }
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

fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = private_file(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(std::fs::TryLockError::WouldBlock) => Ok(None),
        Err(std::fs::TryLockError::Error(error)) => Err(error.into()),
    }
}

fn private_file(path: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

/// Milliseconds since 1970, which is how the store keeps time.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn after(span: Duration) -> i64 {
    now().saturating_add(i64::try_from(span.as_millis()).unwrap_or(i64::MAX))
}

pub fn timestamp(millis: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(millis).unwrap_or_default()
}
