//! What the system's own git may do in a sandbox without a question.

use std::path::Path;

use itertools::Itertools;

use crate::policy::shell::{Harm, judge};
use crate::policy::{KNOWN_FILES, Policy};
use crate::process;
use crate::text::shell_quoted;
use crate::tools::files::Place;
use crate::trap::{Change, Operation};

/// Unless they are forced, these replace only files that a commit has.
const BETWEEN_COMMITS: [&str; 7] = ["checkout", "cherry-pick", "merge", "pull", "rebase", "revert", "switch"];

/// Whether it is git that destroys `path`, and nothing of the person's is lost by that.
pub fn is_in_history(policy: &Policy, thread: u32, path: &Path) -> bool {
    (is_in_git(path) || goes_between_commits(thread)) && is_git(policy, thread)
}

/// Whether it is git that changes a guarded file, and that can make nothing run here.
pub fn runs_nothing(policy: &Policy, thread: u32, Operation { change, path }: &Operation) -> bool {
    let is_config = |path: &Path| is_in_git(path) && (path.ends_with("config") || path.ends_with("config.worktree"));
    let read =
        |path: &Path| Place::at(path).and_then(|it| it.read(1_000_000)).ok().and_then(|it| String::from_utf8(it).ok());
    is_git(policy, thread)
        && match change {
            Change::Mode => is_config(path),
            Change::Rename { to, exchanges: false, .. } if is_config(to) => {
                read(path).is_some_and(|new| KNOWN_FILES.is_plain_git_config(&read(to).unwrap_or_default(), &new))
            }
            Change::Create | Change::Remove { .. } => {
                let is_ruled = policy.user_rules.iter().chain(&policy.profile_rules).any(|rule| rule.guards(path));
                KNOWN_FILES.runs_once_pushed(path) && !is_ruled && goes_between_commits(thread)
            }
            _ => false,
        }
}

fn goes_between_commits(thread: u32) -> bool {
    let words = process::strings(thread, "cmdline");
    let is_harmless = || Harm::of(&judge(&words.iter().map(|word| shell_quoted(word)).join(" "))).findings.is_empty();
    let mut pairs = words.iter().map(String::as_str).tuple_windows();
    let subcommand = pairs.find(|(before, word)| !word.starts_with('-') && !["-C", "-c"].contains(before));
    subcommand.is_some_and(|(_, word)| BETWEEN_COMMITS.contains(&word)) && is_harmless()
}

fn is_in_git(path: &Path) -> bool {
    path.iter().any(|name| name == ".git")
}

fn is_git(policy: &Policy, thread: u32) -> bool {
    let program = process::identify(thread);
    program.name == "git" && program.path.is_some_and(|path| !policy.files.contains(&path))
}
