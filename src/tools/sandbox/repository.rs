//! Where git keeps the history of a root that does not hold it: a linked worktree, or a folder inside a repository.

use std::path::{Path, PathBuf};

use crate::policy::Roots;
use crate::text::quoted_path;

/// The `.git` folder that a linked worktree shares. A command can rewrite the root's own pointer to it, so that counts
/// only if the folder points back.
pub fn shared_by(root: &Path, roots: &Roots) -> Option<PathBuf> {
    let own = follow(&root.join(".git")).filter(|own| !roots.roots.iter().any(|root| own.starts_with(root)))?;
    let shared = follow(&own.join("commondir")).filter(|shared| own.starts_with(shared))?;
    (follow(&own.join("gitdir"))? == root.join(".git")).then_some(shared)
}

/// Why git may have failed in `cwd`, and what the person can do about it.
pub fn advice(roots: &Roots, cwd: &Path) -> Option<String> {
    let top = cwd.ancestors().find(|folder| folder.join(".git").exists())?;
    let (needed, what) = match shared_by(top, roots) {
        _ if !roots.contains(top) => (top.to_owned(), "cannot see that this folder is in a repository"),
        Some(shared) => (shared, "can read this worktree's history, but not change it"),
        None => {
            (follow(&top.join(".git")).filter(|own| own.join("HEAD").is_file())?, "cannot see this folder's history")
        }
    };
    let advice = format!("git {what}, because {} is outside files.roots. The person can add it.", quoted_path(&needed));
    (!roots.contains(&needed)).then_some(advice)
}

/// The path that one of git's small files holds.
fn follow(file: &Path) -> Option<PathBuf> {
    file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 5000)?;
    let text = std::fs::read_to_string(file).ok()?;
    file.parent()?.join(text.trim_start_matches("gitdir: ").trim_end_matches(['\r', '\n'])).canonicalize().ok()
}
