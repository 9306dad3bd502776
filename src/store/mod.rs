//! What all deskgate processes of a user share: requests, the record, the stop, and what a person has accepted.

mod accepted;
mod card;
mod conversations;
mod database;
mod definitions;
mod files;
mod panel_cache;
mod record;
mod recover;
mod requests;
mod rows;
mod search;
mod stop;
mod suggestions;
#[cfg(test)]
mod tests;
mod upkeep;

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;

pub use self::accepted::Change;
pub use self::card::Card;
pub use self::conversations::Conversation;
use self::database::Database;
pub use self::database::wait_at_most;
pub use self::definitions::Drift;
pub use self::panel_cache::Viewer;
pub use self::record::{CallRecord, RecordedStep};
pub use self::requests::{ApprovalRequest, State};
pub use self::rows::{RowNote, RowState};
pub use self::search::{Filter, Query};
pub use self::suggestions::Suggestion;
use crate::config::Home;
use crate::outcome::{Refusal, Result, Status, log_failure};

pub struct Store {
    main: Mutex<Option<Database>>,
    trust: Mutex<Option<Database>>,
    folder: PathBuf,
    config_folder: PathBuf,
    /// Stands for `folder` in the names of files outside it.
    name: String,
    stop_files: [PathBuf; 3],
}

/// What every call looks up first.
pub struct Flags {
    /// Set beside the stop's own file, and alone by a process of format 1.
    pub stopped: bool,
    /// Changes whenever a person accepts a config or trusts a tool.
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
    pub fn open(home: &Home) -> Result<Self> {
        home.folder("")?;
        let store = Self::unopened(home);
        drop(store.db()?);
        Ok(store)
    }

    /// For what has to work without a database. One is opened when it is first needed.
    pub fn unopened(home: &Home) -> Self {
        let [config_folder, folder] = home.folders();
        // If it cannot be made, whatever needs it says so.
        let real = home.folder("").and_then(|folder| folder.canonicalize()).unwrap_or(folder.clone());
        let name: String = crate::text::digest([&*real.to_string_lossy()]).chars().take(16).collect();
        let stop_files = stop::stop_files(&folder, &config_folder, &name);
        Self { main: Mutex::default(), trust: Mutex::default(), folder, config_folder, name, stop_files }
    }

    pub fn flags(&self) -> Result<Flags> {
        let read = |row: &rusqlite::Row| Ok(Flags { stopped: row.get(0)?, generation: row.get(1)? });
        Ok(self.db()?.prepare_cached("SELECT stopped, generation FROM flags")?.query_row([], read)?)
    }

    /// Whether both databases can be written just now.
    pub fn try_writing(&self) -> Result<()> {
        self.db()?.durably(|db| db.execute_batch("UPDATE flags SET stopped = stopped"))?;
        drop(self.trust_db()?);
        let written = tempfile::tempfile_in(&self.folder).and_then(|mut file| file.write_all(&[0; 8192]));
        written.map_err(|error| database::unusable(format!("{}: {error}", self.folder.display())))
    }

    /// Leaves what has been written in SQLite's log when this process ends. Moving it over takes four disk flushes.
    pub fn skip_checkpoint(&self) -> Result<()> {
        Ok(self.db()?.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map(drop)?)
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
        // A file that was made a moment ago may not be locked yet.
        self.remove_presences(|server, age| age > Duration::from_secs(60) && !self.is_running(server))
    }

    /// Makes every running server refuse all calls until it is started again.
    fn end_presences(&self) -> Result<()> {
        self.remove_presences(|_, _| true)?;
        // If that one is damaged too, the new one has another generation.
        let changed = database::connect(&self.folder.join(files::MAIN)).map(|db| db.execute(accepted::CHANGED, []));
        log_failure("telling running servers", changed.and_then(|changed| Ok(changed?)));
        Ok(())
    }

    fn remove_presences(&self, is_due: impl Fn(&str, Duration) -> bool) -> Result<()> {
        for entry in std::fs::read_dir(&self.folder)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let Some(server) = name.strip_prefix("server-").and_then(|name| name.strip_suffix(".lock"))
                && is_due(server, entry.metadata()?.modified()?.elapsed().unwrap_or_default())
            {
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
