//! What servers and panels show each other, as files beside the database. None of it decides anything.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::Store;
use crate::outcome::log_failure;

const MOST_PICTURES: usize = 300;
/// A page that is in sight asks more often than this.
const LOOKING: Duration = Duration::from_secs(3);

/// What a person may be looking at.
#[derive(Clone, Copy)]
pub enum Viewer {
    Panel,
    PrivateDesktop,
    /// `queue --watch`.
    Terminal,
}

impl Store {
    pub fn note_viewer(&self, viewer: Viewer) {
        self.post(&format!("gaze-{}", viewer as u8), b"");
    }

    pub fn has_viewer(&self, viewer: Viewer) -> bool {
        let noted = self.cached(&format!("gaze-{}", viewer as u8)).metadata().and_then(|found| found.modified());
        noted.is_ok_and(|when| when.elapsed().is_ok_and(|since| since < LOOKING))
    }

    /// What a server says of itself while a panel is being looked at.
    pub fn post_status(&self, server: &str, status: &Value) {
        self.post(&format!("server-{server}.json"), status.to_string().as_bytes());
    }

    /// Of the servers that still run. What the others left is removed.
    pub fn statuses(&self) -> Vec<Value> {
        let mut all = Vec::new();
        for (name, path) in self.posted("server-") {
            match name.split_once('.') {
                Some((server, _)) if !self.is_running(server) => drop(std::fs::remove_file(path)),
                Some((_, "json")) => {
                    all.extend(std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok()))
                }
                _ => {}
            }
        }
        all
    }

    /// `key` is `request-ID`, `call-ID` or `server-ID`.
    pub fn post_picture(&self, key: &str, bytes: &[u8]) {
        self.post(&format!("{key}.picture"), bytes);
    }

    pub fn picture(&self, key: &str) -> Option<Vec<u8>> {
        let is_key = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_key.then(|| std::fs::read(self.cached(&format!("{key}.picture"))).ok()).flatten()
    }

    pub fn has_picture(&self, key: &str) -> bool {
        self.cached(&format!("{key}.picture")).exists()
    }

    /// Keeps the newest pictures, and none that is older than `keep`.
    pub fn prune_pictures(&self, keep: Duration) {
        let age = |path: PathBuf| Some((path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(), path));
        let pictures = self.posted("").into_iter().filter(|(name, _)| name.ends_with(".picture"));
        let mut all: Vec<(Duration, PathBuf)> = pictures.filter_map(|(_, path)| age(path)).collect();
        all.sort();
        for (_, (_, path)) in all.iter().enumerate().filter(|(nth, (age, _))| *nth >= MOST_PICTURES || *age > keep) {
            log_failure("removing a picture", std::fs::remove_file(path));
        }
    }

    /// A new record gives out the ids of calls again.
    pub(super) fn forget_pictures(&self) {
        self.prune_pictures(Duration::ZERO);
    }

    fn cached(&self, name: &str) -> PathBuf {
        self.folder.join("board").join(name)
    }

    /// The files whose name has this start, by the rest of their name.
    fn posted(&self, start: &str) -> Vec<(String, PathBuf)> {
        let entries = std::fs::read_dir(self.cached("")).into_iter().flatten().flatten();
        let mut all: Vec<_> = entries
            .filter_map(|entry| Some((entry.file_name().to_str()?.strip_prefix(start)?.to_owned(), entry.path())))
            .collect();
        all.sort();
        all
    }

    /// A reader never sees half of it. If it fails, the panel shows less, and nothing else comes of that.
    fn post(&self, name: &str, bytes: &[u8]) {
        let _ = std::fs::create_dir_all(self.cached("")).and_then(|()| {
            let mut draft = tempfile::NamedTempFile::new_in(self.cached(""))?;
            draft.write_all(bytes)?;
            Ok(draft.persist(self.cached(name))?)
        });
    }
}
