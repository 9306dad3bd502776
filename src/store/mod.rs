//! The SQLite file that all deskgate processes of a user share: requests, the record, the stop flag, accepted configs.

mod accepted;
mod card;
mod conversations;
mod database;
mod definitions;
mod panel_cache;
mod record;
mod requests;
mod rows;
mod suggestions;
#[cfg(test)]
mod tests;

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;

pub use self::accepted::Change;
pub use self::card::Card;
pub use self::conversations::Conversation;
use self::database::Database;
pub use self::definitions::Drift;
pub use self::panel_cache::Viewer;
pub use self::record::{CallRecord, RecordedStep};
pub use self::requests::{ApprovalRequest, State};
pub use self::rows::{RowNote, RowState};
pub use self::suggestions::Suggestion;
use crate::outcome::{Refusal, Result, Status, log_failure};

const FILE: &str = "deskgate.db";

pub struct Store {
    database: Mutex<Database>,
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
        log_failure("removing a lock", std::fs::remove_file(&self.path));
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Status::Failed.because(format!("Stored data is malformed: {error}."))
    }
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { database: Mutex::new(Database::open(&folder.join(FILE))?), folder: folder.to_owned() })
    }

    /// Also takes up a database that has been put in the place of the open one.
    pub fn flags(&self) -> Result<Flags> {
        let (mut db, path) = (self.db(), self.folder.join(FILE));
        if !db.is_at(&path) {
            *db = Database::open(&path)?;
        }
        let read = |row: &rusqlite::Row| Ok(Flags { stopped: row.get(0)?, generation: row.get(1)? });
        Ok(db.prepare_cached("SELECT stopped, generation FROM flags")?.query_row([], read)?)
    }

    pub fn stop(&self) -> Result<()> {
        self.durably(|db| db.execute("UPDATE flags SET stopped = 1", [])).map(drop)
    }

    pub fn resume(&self) -> Result<()> {
        self.durably(|db| db.execute("UPDATE flags SET stopped = 0", [])).map(drop)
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

    fn db(&self) -> MutexGuard<'_, Database> {
        self.database.lock()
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
