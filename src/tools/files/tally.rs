//! How many of the person's files a task has destroyed. What it has made itself, and what git ignores, is not counted.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::gate::Step;
use crate::policy::{Finding, Kind, Lowering};
use crate::tools::{Context, PlanContext};

/// Folders beyond this many are read again when they are needed.
const MOST_FOLDERS: usize = 20_000;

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
}

impl Ignores {
    pub fn has(&mut self, file: &Path) -> bool {
        file.parent().is_some_and(|folder| self.folder(folder).ignores(file, false))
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
        let mut rules = match is_ignored {
            true => Vec::new(),
            false if path.join(".git").exists() => vec![read(".git/info/exclude")],
            false if path.ends_with(".git") => Vec::new(),
            false => above.rules.clone(),
        };
        rules.extend((!rules.is_empty()).then(|| read(".gitignore")).filter(|it| !it.is_empty()));
        Rc::clone(self.0.entry(path.into()).or_insert(Rc::new(Folder { is_ignored, rules })))
    }
}

impl Folder {
    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.rules.iter().rev().map(|rules| rules.matched(path, is_folder));
        self.is_ignored || matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}
