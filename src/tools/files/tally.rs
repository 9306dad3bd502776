//! How many of the person's files a task has destroyed. What it has made itself, and what git ignores, is not counted.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Place;
use crate::gate::Step;
use crate::policy::{Finding, Kind, Lowering};
use crate::tools::{Context, PlanContext};

/// Folders beyond this many are read again when they are needed.
const MOST_FOLDERS: usize = 20_000;
const LARGEST_INDEX: u64 = 200_000_000;

#[derive(Default)]
pub struct Tally {
    /// Hashes of paths, since an install makes very many.
    made: HashSet<u64>,
    /// Since the person was last asked.
    pub destroyed: HashSet<PathBuf>,
}

impl Tally {
    pub fn has_made(&self, path: &Path) -> bool {
        self.made.contains(&self.made.hasher().hash_one(path.as_os_str()))
    }

    pub fn set_made(&mut self, path: &Path, is_made: bool) {
        let hash = self.made.hasher().hash_one(path.as_os_str());
        _ = if is_made { self.made.insert(hash) } else { self.made.remove(&hash) };
    }

    /// The question, if destroying so many more takes it over the limit.
    pub fn excess(&self, more: usize, limit: usize) -> Option<Finding> {
        let all = self.destroyed.len() + more;
        let reason =
            || format!("it makes {all} of your files that this task deletes or replaces (files.ask_after is {limit})");
        (more > 0 && all > limit).then(|| Finding::grave(Kind::Delete, reason()))
    }
}

/// For a file tool that keeps the `lost` files, where that spares a question. Returns what to do once it has acted.
pub(super) fn spare(cx: &PlanContext, step: &mut Step, mut lost: Vec<PathBuf>) -> impl FnOnce(&Context) + use<> {
    let mut is_asked = false;
    if cx.goes_by_effect() {
        let is_loss = |it: &&mut Finding| matches!(it.kind, Some(Kind::Delete | Kind::Overwrite));
        let losses = step.facts.findings.iter_mut().filter(is_loss).filter(|it| it.lowering == Lowering::Usual);
        if losses.map(|finding| finding.is_undoable = true).count() == 0 {
            lost.clear();
        }
        let (tally, mut ignores) = (cx.tally(), Ignores::default());
        let tally = tally.lock();
        lost.retain(|path| !tally.has_made(path) && !tally.destroyed.contains(path) && !ignores.has(path));
        let excess = tally.excess(lost.len(), cx.settings.undo.ask_after);
        is_asked = excess.is_some();
        step.facts.findings.extend(excess);
    } else {
        lost.clear();
    }
    move |cx| if is_asked { cx.tally().lock().destroyed.clear() } else { cx.tally().lock().destroyed.extend(lost) }
}

/// What git ignores, going by each folder's rules as they were when it was first looked at.
#[derive(Default)]
pub struct Ignores(HashMap<PathBuf, Rc<Folder>>);

#[derive(Default)]
struct Folder {
    is_ignored: bool,
    /// The innermost last. There are none outside a repository.
    rules: Vec<Rc<Gitignore>>,
    repository: Option<Rc<Repository>>,
}

struct Repository {
    top: PathBuf,
    /// What git tracks, it does not ignore.
    tracked: OnceCell<HashSet<PathBuf>>,
}

impl Ignores {
    pub fn has(&mut self, file: &Path) -> bool {
        let folder = file.parent().map(|folder| self.folder(folder)).filter(|folder| folder.ignores(file, false));
        folder.is_some_and(|folder| !folder.repository.as_ref().is_some_and(|it| it.tracks(file)))
    }

    fn folder(&mut self, path: &Path) -> Rc<Folder> {
        if let Some(known) = self.0.get(path) {
            return Rc::clone(known);
        } else if self.0.len() > MOST_FOLDERS {
            self.0.clear();
        }
        let above = path.parent().map(|above| self.folder(above)).unwrap_or_default();
        let read = |name: &str| {
            let (mut rules, file) = (GitignoreBuilder::new(path), path.join(name));
            // A line that is no pattern is passed over, as git does.
            file.symlink_metadata().is_ok_and(|it| it.is_file()).then(|| rules.add(file));
            Rc::new(rules.build().unwrap_or_else(|_| Gitignore::empty()))
        };
        let is_ignored = above.ignores(path, true);
        let is_top = !is_ignored && path.join(".git").exists();
        let own = is_top.then(|| Rc::new(Repository { top: path.into(), tracked: OnceCell::new() }));
        let repository = own.or(above.repository.clone());
        let mut rules = match is_ignored {
            true => Vec::new(),
            false if is_top => vec![read(".git/info/exclude")],
            false if path.ends_with(".git") => Vec::new(),
            false => above.rules.clone(),
        };
        rules.extend((!rules.is_empty()).then(|| read(".gitignore")).filter(|it| !it.is_empty()));
        Rc::clone(self.0.entry(path.into()).or_insert(Rc::new(Folder { is_ignored, rules, repository })))
    }
}

impl Folder {
    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.rules.iter().rev().map(|rules| rules.matched(path, is_folder));
        self.is_ignored || matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}

impl Repository {
    fn tracks(&self, file: &Path) -> bool {
        let read = || {
            let index =
                Place::at(&self.top.join(".git/index")).and_then(|it| it.read(LARGEST_INDEX)).unwrap_or_default();
            let mut rest = index.strip_prefix(b"DIRC").and_then(|it| it.get(8..)).unwrap_or_default();
            // In git's usual formats, an entry has 62 bytes, two more if a flag says so, and its name up to a multiple of 8.
            let next = || {
                let start = if rest.get(60)? & 0x40 == 0 { 62 } else { 64 };
                let name = rest.get(start..)?.split(|byte| *byte == 0).next()?;
                rest = rest.get((start + name.len() + 8) / 8 * 8..)?;
                Some(self.top.join(&*String::from_utf8_lossy(name)))
            };
            std::iter::from_fn(next).collect()
        };
        self.tracked.get_or_init(read).contains(file)
    }
}
