//! The daily log files: one JSON object a line.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tracing::Level;
use tracing_appender::rolling::{Builder, InitError, RollingFileAppender, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// A day's file that has grown beyond this becomes [`EARLIER`], in the place of the one before.
const LARGEST: u64 = 10_000_000;
const EARLIER: &str = "earlier.log";
const LOOK_EVERY: usize = 100_000;

/// Sends the router's events to `folder`. Those of libraries are dropped, since some of them log what is typed.
pub fn start_logs(folder: &Path, keep: Duration) -> Result<(), Box<dyn Error + Send + Sync>> {
    let files = Files { today: open(folder, keep)?, folder: folder.to_owned(), keep, unlooked: 0 };
    let lines =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).log_internal_errors(false);
    let debug = std::env::var("DESKGATE_DEBUG").is_ok_and(|value| !["", "0"].contains(&value.as_str()));
    let only_ours = Targets::new().with_target("deskgate::router", if debug { Level::DEBUG } else { Level::INFO });
    let subscriber = tracing_subscriber::registry().with(lines.with_writer(Mutex::new(files))).with(only_ours);
    Ok(tracing::subscriber::set_global_default(subscriber)?)
}

struct Files {
    today: RollingFileAppender,
    folder: PathBuf,
    keep: Duration,
    /// The bytes written since the file's size was looked at.
    unlooked: usize,
}

/// Opens today's file, after moving it away if it is full. Another server may have done that already.
fn open(folder: &Path, keep: Duration) -> Result<RollingFileAppender, InitError> {
    let (today, earlier) = (jiff::Timestamp::now().strftime("deskgate.%Y-%m-%d.log").to_string(), folder.join(EARLIER));
    let age = earlier.metadata().and_then(|found| found.modified()).ok().and_then(|at| at.elapsed().ok());
    if folder.join(&today).metadata().is_ok_and(|found| found.len() > LARGEST) {
        // The log cannot report its own failures.
        let _ = std::fs::rename(folder.join(&today), earlier);
    } else if age.is_some_and(|age| age > keep) {
        let _ = std::fs::remove_file(earlier);
    }
    let days = keep.as_secs().div_ceil(24 * 3600) as usize + 1;
    let daily = Builder::new().rotation(Rotation::DAILY).max_log_files(days);
    daily.filename_prefix("deskgate").filename_suffix("log").build(folder)
}

impl Write for Files {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.unlooked += line.len();
        if self.unlooked > LOOK_EVERY {
            (self.today, self.unlooked) = (open(&self.folder, self.keep).map_err(io::Error::other)?, 0);
        }
        self.today.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.today.flush()
    }
}
