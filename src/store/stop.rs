//! The stop. It is an empty file, so it takes no database, no free block and no lock.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Store;
use super::database::connect;
use super::files::MAIN;
use crate::outcome::{Result, Status, log_failure};

impl Store {
    /// Stops every server. Returns a warning if it may not have reached one, or may not last.
    pub fn stop(&self) -> Result<Option<String>> {
        let marked = self.mark_stopped();
        // A server of format 1 that has been running since before an upgrade reads nothing else.
        let flag = connect(&self.folder.join(MAIN)).and_then(|db| {
            db.busy_timeout(Duration::from_millis(200))?;
            Ok(db.execute("UPDATE flags SET stopped = 1", [])?)
        });
        log_failure("noting a stop in the database", flag);
        marked
    }

    pub fn resume(&self) -> Result<()> {
        self.db()?.durably(|db| db.execute("UPDATE flags SET stopped = 0", []))?;
        self.stop_files.iter().filter(|file| is_own(file)).try_for_each(|file| {
            let stays = |error| Status::Failed.because(format!("{} cannot be removed: {error}.", file.display()));
            std::fs::remove_file(file).or_else(|error| if is_own(file) { Err(stays(error)) } else { Ok(()) })
        })
    }

    /// Also if only the database says so.
    pub fn is_stopped(&self) -> bool {
        self.is_marked_stopped() || self.flags().is_ok_and(|flags| flags.stopped)
    }

    pub fn is_marked_stopped(&self) -> bool {
        self.stop_files.iter().any(|file| is_own(file))
    }

    /// As [`Self::stop`], for servers of this format.
    pub fn mark_stopped(&self) -> Result<Option<String>> {
        let [state, config, spare] = &self.stop_files;
        let (Err(error), Err(_)) = (mark(state), mark(config)) else { return Ok(None) };
        let (why, shown) = (format!("{} cannot be written ({error})", self.folder.display()), spare.display());
        match mark(spare) {
            Ok(()) => Ok(Some(format!(
                "{why}, so the stop is kept in {shown}. A server in a container may not see it there, and it may not \
                 outlast a restart of the computer."
            ))),
            Err(error) => Err(Status::Failed.because(format!(
                "The stop has not reached every server: {why}, nor can {shown} ({error}). Press the stop key, or quit \
                 your agents."
            ))),
        }
    }
}

/// Any of them is a stop. The second outlasts the state folder. The third is for when neither can be made, and does
/// not depend on a variable, since clients start servers without most of them.
pub(super) fn stop_files(state: &Path, config: &Path, name: &str) -> [PathBuf; 3] {
    let spare = match std::env::consts::OS {
        "linux" => "/dev/shm".into(),
        "macos" => "/tmp".into(),
        _ => std::env::temp_dir(),
    };
    [state.join("stopped"), config.join("stopped"), spare.join(format!("deskgate-stopped-{name}"))]
}

/// Makes an empty file, unless it is there.
pub(super) fn mark(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    match File::create_new(file) {
        Ok(made) => log_failure("flushing a stop", made.sync_all()),
        Err(error) if !is_own(file) => return Err(error),
        Err(_) => {}
    }
    Ok(())
}

/// Whether it is there. One that another user has put in a shared folder does not count.
fn is_own(file: &Path) -> bool {
    #[cfg(unix)]
    let counts = |found: std::fs::Metadata| {
        let owner = std::os::unix::fs::MetadataExt::uid(&found);
        file.ends_with("stopped") || [0, rustix::process::geteuid().as_raw()].contains(&owner)
    };
    #[cfg(not(unix))]
    let counts = |_| true;
    file.symlink_metadata().is_ok_and(counts)
}
