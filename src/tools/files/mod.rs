//! The file tools. A path is resolved once, judged, and then used only through the handle of its folder.

mod ahead;
mod browse;
mod change;
mod difference;
mod disk;
mod lookalike;
mod place;
mod read;
mod remove;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some of it is for the journal"))]
mod tally;
mod tree;
mod undo;

use std::path::{Path, PathBuf, is_separator};

pub(super) use self::ahead::Ahead;
pub(super) use self::browse::{FileList, FileSearch};
pub(super) use self::change::{FileEdit, FileWrite};
pub(super) use self::place::Place;
pub(super) use self::read::{FileRead, picture};
pub(super) use self::remove::{FileDelete, FileMove};
pub(super) use self::tally::Ignores;
pub use self::tally::Tally;
pub(super) use self::tree::Survey;
#[cfg(target_os = "linux")]
pub(super) use self::undo::{Found, Spot, Worth};
pub use self::undo::{Keep, Kept, Preview};
pub(super) use self::undo::{Note, Recorder};
use super::{Effect, PlanContext};
use crate::gate::{Step, assess};
use crate::links;
use crate::outcome::{Result, Status, invalid};
use crate::policy::{Facts, Finding, KNOWN_FILES, Level, Policy, Verdict};
use crate::text::quoted_path;

const LONGEST_PATH: usize = 4096;

/// The step that `plan` makes, if all of `targets` are in the roots. `level` is the least that the tool does to them.
fn in_roots(
    cx: &PlanContext,
    targets: &[&Target],
    level: Level,
    plan: impl FnOnce() -> Result<Step<Effect>>,
) -> Result<Step<Effect>> {
    let files: Vec<PathBuf> = targets.iter().map(|target| target.path.clone()).collect();
    if files.iter().all(|path| cx.settings.policy.files.contains(path)) {
        return plan();
    }
    // Nothing is looked at, so that the refusal tells nothing about what is there.
    let mut step = Step::new("open", "", Facts { files, ..Facts::of(Finding::new(level, None, "it opens a file")) });
    step.description.label = targets.first().map(|target| target.spelt.display().to_string()).unwrap_or_default();
    Ok(step.doing(|_| Err(Status::DeniedByPolicy.because("The path is out of reach."))))
}

/// A path as it was given, and where it leads.
pub(super) struct Target {
    pub spelt: PathBuf,
    pub path: PathBuf,
}

impl Target {
    /// A relative path starts at the first root.
    pub fn new(policy: &Policy, given: &str, follow: bool) -> Result<Self> {
        if given.trim().is_empty() || given.contains('\0') || given.len() > LONGEST_PATH {
            return Err(invalid("A path cannot be empty, hold a NUL or be over 4096 bytes long."));
        }
        let base = policy.files.roots.first().map_or(Path::new("/"), PathBuf::as_path);
        let spelt: PathBuf = base.join(links::expand(given)).components().collect();
        if let Some(flaw) = links::windows_flaw(given).filter(|_| cfg!(windows)) {
            return Err(invalid(format!("{} is no usable path: {flaw}.", quoted_path(&spelt))));
        }
        // Even looking at a path on another computer would sign in there.
        let share: PathBuf = spelt.components().take(2).collect();
        let has_root = || policy.files.roots.iter().any(|root| links::is_within(root, &share));
        if cfg!(windows) && spelt.to_string_lossy().starts_with(is_separator) && !has_root() {
            return Ok(Self { path: spelt.clone(), spelt });
        }
        let path = if follow { links::resolve(&spelt) } else { links::resolve_folder(&spelt) };
        Ok(Self { path: path.map_err(place::failed(&spelt))?, spelt })
    }

    /// The facts of a step that does `finding` to it.
    pub fn facts(&self, finding: Finding) -> Facts {
        let more = KNOWN_FILES.findings(&self.path, &self.spelt, finding.level > Level::L1);
        let findings = [finding.at(&self.path)].into_iter().chain(more).collect();
        Facts { files: vec![self.path.clone()], findings, ..Facts::default() }
    }

    fn step(&self, verb: &str, facts: Facts) -> Step {
        let mut step = Step::new(verb, quoted_path(&self.path), facts);
        step.description.label = self.path.display().to_string();
        step.description.secret = KNOWN_FILES.is_secret(&self.path) || KNOWN_FILES.is_secret(&self.spelt);
        step.binding.unseen.push(step.description.label.clone());
        step
    }
}

/// Whether `path` has to be judged apart from the folder that it is in.
pub(super) fn stands_out(policy: &Policy, path: &Path) -> bool {
    KNOWN_FILES.names(path)
        || policy.files.own.iter().any(|own| own == path)
        || policy.user_rules.iter().chain(&policy.profile_rules).any(|rule| rule.guards(path))
}

/// For `tool` reading or changing `path`.
pub(super) fn verdict(policy: &Policy, tool: &str, path: &Path, level: Level) -> Verdict {
    let target = Target { spelt: path.to_owned(), path: path.to_owned() };
    let facts = Facts { tool: tool.into(), ..target.facts(Finding::new(level, None, "")) };
    assess(policy, &facts).verdict()
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::gate::tests::policy as test_policy;
    use crate::policy::Roots;

    /// The kernel is the judge: whatever a path is said to lead to has to be the file that opening it gives.
    #[test]
    fn no_path_through_any_links_reads_outside_the_root() {
        let (mut random, mut inside, mut outside) = (fastrand::Rng::with_seed(11), 0, 0);
        let names = ["a", "b", "f", "l", "m", "..", "..", ".", "root", "root-other", "gone"];
        for _ in 0..40 {
            let folder = tempfile::tempdir().unwrap();
            let top = folder.path().canonicalize().unwrap().join("1/2/3/4/5/6");
            let mut some_path = |longest| {
                let words: Vec<_> = (0..random.usize(1..longest)).map(|_| random.choice(names).unwrap()).collect();
                if random.u8(..4) == 0 { format!("{}/{}", top.display(), words.join("/")) } else { words.join("/") }
            };
            for folder in ["", "root", "root/a", "root/a/b", "root-other", "root-other/a"].map(|name| top.join(name)) {
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(folder.join("f"), folder.join("f").to_str().unwrap()).unwrap();
                for link in ["l", "m"] {
                    symlink(some_path(3), folder.join(link)).unwrap();
                }
            }
            let policy =
                Policy { files: Roots { roots: vec![top.join("root")], ..Roots::default() }, ..test_policy("[]") };
            for given in (0..150).map(|_| some_path(4) + "/f") {
                let Ok(target) = Target::new(&policy, &given, true) else { continue };
                if let Ok(real) = std::fs::read_to_string(top.join("root").join(&given)) {
                    assert_eq!(target.path, Path::new(&real), "{given}");
                }
                if !policy.files.contains(&target.path) {
                    outside += 1;
                } else if let Ok(file) = Place::at(&target.path).and_then(|place| place.open()) {
                    let found = std::io::read_to_string(file).unwrap();
                    assert!(Path::new(&found).starts_with(top.join("root")), "{given}");
                    inside += 1;
                }
            }
        }
        assert!(inside > 100 && outside > 100, "{inside} {outside}");
    }

    #[test]
    fn a_link_that_is_swapped_in_after_resolving_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().canonicalize().unwrap().join(name);
        for name in ["in", "out"] {
            std::fs::create_dir(path(name)).unwrap();
            std::fs::write(path(name).join("f"), name).unwrap();
        }
        let held = Place::at(&path("in/f")).unwrap();
        std::fs::rename(path("in"), path("was")).unwrap();
        symlink(path("out"), path("in")).unwrap();
        assert_eq!(std::io::read_to_string(held.open().unwrap()).unwrap(), "in");
        assert!(Place::at(&path("in/f")).is_err());
        std::fs::remove_file(path("was/f")).unwrap();
        symlink(path("out/f"), path("was/f")).unwrap();
        assert!(held.open().is_err());
    }
}
