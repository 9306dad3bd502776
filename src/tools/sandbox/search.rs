//! Looks through the roots for the files that a sandbox has to hide or to keep from changing.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::FileType;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::Sandbox;
use crate::policy::shell::KNOWN_COMMANDS;
use crate::policy::{KNOWN_FILES, Level, Policy, Verdict};
use crate::tools::files::{stands_out, verdict};

/// How many names are looked at, nearest to the working folder and the roots first.
const MOST_SEARCHED: usize = 20_000;
/// In ms. A folder that has changed more lately could change again within the same tick of its clock.
const SETTLED: i64 = 30;

/// What the last search found in each folder, and under which rules for paths.
static LISTINGS: Mutex<Option<(Vec<String>, Listings)>> = Mutex::new(None);

type Listings = HashMap<PathBuf, Listing>;

struct Listing {
    stamp: Option<(u64, i64, i64)>,
    names: usize,
    /// The folders and sockets, and whatever stands out.
    notable: Vec<(PathBuf, FileType, bool)>,
}

impl Sandbox {
    /// What has to be hidden, and what has to be read-only. Outside the roots only the top of a folder is looked at.
    pub(super) fn search(
        &self,
        policy: &Policy,
        mut folders: VecDeque<PathBuf>,
        skipped: &[PathBuf],
    ) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let (mut secrets, mut fixed, mut looked_at) = (Vec::new(), Vec::new(), 0);
        let rules = policy.user_rules.iter().chain(&policy.profile_rules);
        let rules =
            Vec::from_iter(rules.filter_map(|it| Some(format!("{} {}", it.when.path.as_ref()?.as_str(), it.then))));
        let mut earlier = LISTINGS.lock().take().filter(|(under, _)| *under == rules).unwrap_or_default().1;
        let (mut listings, skipped) =
            (HashMap::new(), HashSet::<_>::from_iter(skipped.iter().map(|it| it.as_os_str())));
        while let Some(folder) = folders.pop_front().filter(|_| looked_at < MOST_SEARCHED) {
            if listings.contains_key(&folder) {
                continue;
            }
            let listing = Listing::of(policy, &folder, earlier.remove(&folder));
            let is_in_roots = policy.files.contains(&folder);
            looked_at += listing.names;
            for (path, kind, stands_out) in listing.notable.iter().filter(|it| !skipped.contains(it.0.as_os_str())) {
                let guarded = *stands_out && !self.named.iter().any(|it| it.starts_with(path) || path.starts_with(it));
                if !is_in_roots {
                    secrets.extend((guarded && KNOWN_FILES.is_secret(path)).then(|| path.clone()));
                } else if kind.is_socket()
                    || (guarded && verdict(policy, "file_read", path, Level::L1) > Verdict::Notify)
                {
                    secrets.push(path.clone());
                } else {
                    let least = if self.by_effect { Verdict::Deny } else { Verdict::Ask };
                    if guarded && self.unasked && verdict(policy, "file_edit", path, Level::L2) >= least {
                        fixed.push(path.clone());
                    }
                    let is_unsearched =
                        |name: &std::ffi::OsStr| KNOWN_COMMANDS.unsearched.iter().any(|it| name == &**it);
                    if kind.is_dir() && !path.file_name().is_some_and(is_unsearched) {
                        folders.push_back(path.clone());
                    }
                }
            }
            listings.insert(folder, listing);
        }
        *LISTINGS.lock() = Some((rules, listings));
        fixed.sort();
        fixed.dedup_by(|inner, outer| inner.starts_with(outer));
        (secrets, fixed)
    }
}

impl Listing {
    fn of(policy: &Policy, folder: &Path, earlier: Option<Self>) -> Self {
        let now = jiff::Timestamp::now().as_millisecond();
        let is_settled = |(_, seconds, nanos): &(u64, i64, i64)| {
            // Some disks count in steps of two seconds.
            now - seconds * 1000 - nanos / 1_000_000 > if *nanos == 0 { 2000 + SETTLED } else { SETTLED }
        };
        let stamp = folder.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).filter(is_settled);
        earlier.filter(|earlier| stamp.is_some() && earlier.stamp == stamp).unwrap_or_else(|| {
            let (mut names, entries) = (0, std::fs::read_dir(folder).into_iter().flatten().flatten());
            let notable = entries.inspect(|_| names += 1).filter_map(|entry| {
                let (path, kind) = (entry.path(), entry.file_type().ok().filter(|kind| !kind.is_symlink())?);
                let stands_out = stands_out(policy, &path);
                (stands_out || kind.is_dir() || kind.is_socket()).then_some((path, kind, stands_out))
            });
            Self { notable: notable.collect(), stamp, names }
        })
    }
}
