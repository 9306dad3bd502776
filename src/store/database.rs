//! One SQLite file: opening it, bringing it to the present format, and noticing that it has been replaced or damaged.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::outcome::{Cause, Refusal, Result, Status};

/// How long a lock is waited for.
static BUSY: Mutex<Duration> = Mutex::new(Duration::from_secs(3));
/// For this long after one wait for a lock has failed, the calls that were in line behind it do not wait again.
const STILL_BUSY: Duration = Duration::from_millis(500);
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000";

#[derive(derive_more::Deref, derive_more::DerefMut)]
pub struct Database {
    #[deref]
    #[deref_mut]
    connection: Connection,
    /// The file, as it was when it was last found sound.
    seen: Option<Seen>,
}

#[derive(Clone, Copy, PartialEq)]
struct Seen {
    identity: (u64, u64),
    length: u64,
    modified: Option<SystemTime>,
}

impl Database {
    /// Entry `n` of `migrations` takes the file from format `n` to `n + 1`. `before` is told the format that it has, if
    /// that is an older one. No two processes may be in here at once.
    pub fn open(path: &Path, migrations: &[&str], before: impl FnOnce(u32) -> Result<()>) -> Result<Self> {
        if !path.exists() {
            // SQLite would apply them to the new file, and it gives new ones the mode of this one.
            side_files(path).iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file)?;
            super::private_file(path).map_err(unusable)?;
        }
        let mut connection = connect(path)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.execute_batch(SETTINGS)?;
        let format = |db: &Connection| db.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0));
        if format(&connection)? != migrations.len() as u32 {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let from = format(&transaction)?;
            let Some(steps) = migrations.get(from as usize..) else {
                let what = format!("{} has format {from}, from a newer deskgate. Upgrade this one.", path.display());
                return Err(Status::Unavailable.because(what));
            };
            before(from)?;
            steps.iter().try_for_each(|step| transaction.execute_batch(step))?;
            transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
            transaction.commit()?;
        }
        Ok(Self { connection, seen: Seen::at(path) })
    }

    /// False if it has been moved away or deleted, and an error if it has been emptied or overwritten.
    pub fn is_at(&mut self, path: &Path) -> Result<bool> {
        let now = Seen::at(path);
        if now.map(|it| it.identity) != self.seen.map(|it| it.identity) {
            return Ok(false);
        } else if now != self.seen {
            check_start(path)?;
        }
        self.seen = now;
        Ok(true)
    }

    /// Every write survives a killed process. These also survive a power cut, at the price of a disk flush.
    pub fn durably<T>(&self, write: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.pragma_update(None, "synchronous", "FULL")?;
        let written = write(self);
        self.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(written?)
    }
}

impl Seen {
    fn at(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        #[cfg(unix)]
        let identity = (std::os::unix::fs::MetadataExt::dev(&found), std::os::unix::fs::MetadataExt::ino(&found));
        // A database that is open cannot be moved here.
        #[cfg(not(unix))]
        let identity = (0, 0);
        Some(Self { identity, length: found.len(), modified: found.modified().ok() })
    }
}

/// Opens a file that exists, as it is.
pub fn connect(path: &Path) -> Result<Connection> {
    check_start(path)?;
    Ok(Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?)
}

pub fn side_files(path: &Path) -> [PathBuf; 2] {
    ["db-wal", "db-shm"].map(|ending| path.with_extension(ending))
}

/// SQLite reads recent pages from its log, and so would not notice a file that has been overwritten. An empty one it
/// would take for new, and throw away the log that running servers are using.
fn check_start(path: &Path) -> Result<()> {
    let is_empty = |file: &Path| Seen::at(file).is_none_or(|it| it.length == 0);
    if !is_empty(&side_files(path)[0]) && is_empty(path) {
        return Err(damaged("it has been emptied"));
    }
    // Through SQLite, because closing the file in any other way would release this process's locks on it.
    let alone = |url| {
        Connection::open_with_flags(
            format!("{url}?immutable=1"),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )
    };
    match url::Url::from_file_path(path).map(|url| alone(url)?.execute_batch("PRAGMA schema_version")) {
        Ok(Err(error)) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn wait_at_most(patience: Duration) {
    *BUSY.lock() = patience;
}

fn wait_for_lock(tries: i32) -> bool {
    static GAVE_UP: Mutex<Option<Instant>> = Mutex::new(None);
    thread_local!(static BEGAN: Cell<Instant> = Cell::new(Instant::now()));
    if tries == 0 {
        BEGAN.set(Instant::now());
    }
    std::thread::sleep(Duration::from_millis(1));
    let mut gave_up = GAVE_UP.lock();
    if BEGAN.get().elapsed() > *BUSY.lock() {
        *gave_up = Some(Instant::now());
    }
    gave_up.is_none_or(|when| when.elapsed() > STILL_BUSY)
}

pub fn unusable(why: impl std::fmt::Display) -> Refusal {
    Status::Unavailable.because(format!("deskgate's database cannot be used ({why}), and nothing runs without it."))
}

pub fn damaged(why: impl std::fmt::Display) -> Refusal {
    unusable(why).followed_by("It is damaged: the person has to run `deskgate recover`.").caused_by(Cause::Damaged)
}

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
            Some(ErrorCode::DatabaseBusy) => unusable(error).followed_by("Another program holds a lock on it."),
            _ => unusable(error),
        }
    }
}
