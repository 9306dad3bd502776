//! Paths: where the file tools may go, which files ask even there, and how a rule names some.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{About, Finding, Kind, Lowering, built_in};
use crate::links::{IGNORES_CASE, is_within};
use crate::text::quoted_path;

/// All paths in it have their links resolved, like the paths that it is asked about.
#[derive(Clone, Debug, Default)]
pub struct Roots {
    pub roots: Vec<PathBuf>,
    /// deskgate's home, config and program, which no root opens.
    pub own: Vec<PathBuf>,
    /// A client's own tools are not bound to the roots.
    pub are_everywhere: bool,
}

impl Roots {
    pub fn contains(&self, path: &Path) -> bool {
        self.refusal(path).is_none()
    }

    pub fn refusal(&self, path: &Path) -> Option<String> {
        if self.own.iter().any(|own| is_within(path, own)) {
            Some("it would touch deskgate's own files".into())
        } else if self.are_everywhere {
            None
        } else if self.roots.is_empty() {
            Some("the config lists no folder under files.roots".into())
        } else if self.roots.iter().any(|root| path.starts_with(root)) {
            None
        } else {
            // Where a link leads is itself something outside the roots, so the path is not named.
            let roots: Vec<String> = self.roots.iter().map(|root| quoted_path(root)).collect();
            Some(format!("the path leads outside files.roots ({})", roots.join(", ")))
        }
    }
}

/// The contents of `policies/files.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFiles {
    secret: Names,
    not_secret: Names,
    runs: Names,
    trash: Names,
    inert: Names,
    once_pushed: Names,
    installed: Names,
    built: Names,
    plain_git_keys: Vec<String>,
}

pub static KNOWN_FILES: LazyLock<KnownFiles> = LazyLock::new(|| built_in(include_str!("../../policies/files.yaml")));

impl KnownFiles {
    pub fn is_secret(&self, path: &Path) -> bool {
        let harmless = self.not_secret.is(path) && !self.secret.holds(path.parent().unwrap_or(path));
        self.secret.holds(path) && !harmless
    }

    /// Whether it is listed itself, whatever folder it is in.
    pub fn names(&self, path: &Path) -> bool {
        self.secret.is(path) || self.runs.is(path)
    }

    pub fn runs(&self, path: &Path) -> bool {
        self.runs.holds(path)
    }

    pub fn is_trash(&self, path: &Path) -> bool {
        self.trash.holds(path)
    }

    /// What touching `path` means beyond the touch itself. `spelt` is how it was named, which may be a link to it.
    pub fn findings(&self, path: &Path, spelt: &Path, changes: bool) -> Vec<Finding> {
        let secret = self.is_secret(path) || self.is_secret(spelt);
        let runs = changes && (self.runs(path) || self.runs(spelt));
        let secret = secret.then(|| by_name(path, Kind::Access, "may hold keys or passwords"));
        secret.into_iter().chain(runs.then(|| self.running(path))).collect()
    }

    pub fn running(&self, path: &Path) -> Finding {
        by_name(path, Kind::Execute, "can make programs run on their own")
    }
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "these are for the journal"))]
impl KnownFiles {
    pub fn is_inert(&self, path: &Path) -> bool {
        self.inert.is(path)
    }

    pub fn runs_once_pushed(&self, path: &Path) -> bool {
        self.once_pushed.holds(path) && !self.is_secret(path)
    }

    /// Whether it is in a folder of packages other than the person's own for all projects.
    pub fn is_installed(&self, path: &Path) -> bool {
        path.parent().is_some_and(|it| self.installed.holds(it)) && path.iter().all(|name| name != ".local")
    }

    pub fn is_built(&self, path: &Path) -> bool {
        path.parent().is_some_and(|it| it.iter().any(|name| self.built.is_name(name) || self.installed.is_name(name)))
    }

    /// Whether it is a folder such as `.vscode`, in whose place a link would bring in files that run.
    pub fn leads_to_guarded(&self, path: &Path) -> bool {
        let start = format!("{}/", path.file_name().unwrap_or_default().to_string_lossy().to_lowercase());
        start.starts_with('.') && self.runs.1.iter().any(|name| name.starts_with(&start))
    }

    /// Whether each setting that is `new` in a config of git's is one that runs nothing.
    pub fn is_plain_git_config(&self, old: &str, new: &str) -> bool {
        let settings = |text: &str| {
            let (mut section, mut all) = (String::new(), Vec::new());
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                match line.strip_prefix('[').and_then(|it| it.strip_suffix(']')).filter(|it| !it.contains(']')) {
                    Some(header) => section = header.split([' ', '.']).next().unwrap_or_default().to_lowercase(),
                    None => all.push((section.clone(), line.to_owned())),
                }
            }
            all
        };
        let (old, key) = (settings(old), |line: &str| line.split('=').next().unwrap_or_default().trim().to_lowercase());
        let is_plain =
            |(section, line): &(String, String)| self.plain_git_keys.contains(&format!("{section}.{}", key(line)));
        settings(new).iter().all(|setting| old.contains(setting) || is_plain(setting))
    }
}

fn by_name(path: &Path, kind: Kind, what: &str) -> Finding {
    let finding = Finding::new(kind.level(), Some(kind), format!("{} {what}", quoted_path(path)));
    Finding { about: About::path(path.to_owned()), lowering: Lowering::ByName, ..finding }
}

/// Patterns for the last components of a path.
#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Names(GlobSet, Vec<String>);

impl TryFrom<Vec<String>> for Names {
    type Error = globset::Error;

    fn try_from(names: Vec<String>) -> Result<Self, Self::Error> {
        let globs = names.iter().map(|name| glob(&format!("**/{}", name.to_lowercase())));
        GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?).map(|set| Self(set, names))
    }
}

impl Names {
    fn is(&self, path: &Path) -> bool {
        self.0.is_match(path.to_string_lossy().to_lowercase())
    }

    /// For a list of plain names.
    fn is_name(&self, name: &std::ffi::OsStr) -> bool {
        self.1.iter().any(|known| name == known.as_str())
    }

    fn holds(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.is(path))
    }
}

/// A rule's `path`: a file, or a folder with all that is in it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct PathPattern {
    text: String,
    matcher: GlobSet,
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = if cfg!(windows) { text.replace('\\', "/") } else { text };
        let bare = if text.len() > 1 { text.trim_end_matches('/') } else { &text };
        let anchored = if Path::new(bare).is_absolute() { bare.to_owned() } else { format!("**/{bare}") };
        match glob(&anchored).and_then(|glob| GlobSet::new([glob])) {
            _ if text.trim().is_empty() => Err("a path cannot be empty".into()),
            Ok(matcher) => Ok(Self { text, matcher }),
            Err(error) => Err(format!("{text:?} is no path pattern: {}", error.kind())),
        }
    }
}

impl PathPattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.matcher.is_match(path))
    }

    /// Whether it picks out this very file, and does not just cover it.
    pub fn names(&self, path: &Path) -> bool {
        let last = self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        self.matcher.is_match(path) && last.contains(char::is_alphanumeric)
    }
}

/// `*` stays within one name, and `**` crosses folders.
pub fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).literal_separator(true).case_insensitive(IGNORES_CASE).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_holds_only_what_is_below_it() {
        let roots = Roots { roots: vec!["/w/root".into()], own: vec!["/w/root/gate".into()], are_everywhere: false };
        for (path, inside) in [
            ("/w/root", true),
            ("/w/root/a/b", true),
            ("/w/root/gateway", true),
            ("/w/root-other/a", false),
            ("/w", false),
            ("/w/root/gate/db", false),
        ] {
            assert_eq!(roots.contains(Path::new(path)), inside, "{path}");
        }
    }

    #[test]
    fn keys_and_start_up_files_are_known_at_any_depth() {
        use Kind::{Access, Execute};
        for (path, kinds) in [
            ("/w/app/.env", &[Access][..]),
            ("/w/.ENV.production", &[Access]),
            ("/w/.env.example", &[]),
            ("/w/.ssh/deep/.env.example", &[Access]),
            ("/w/.ssh/authorized_keys", &[Access]),
            ("/w/environment.rs", &[]),
            ("/w/repo/.git/hooks/pre-commit", &[Execute]),
            ("/w/repo/.git/HEAD", &[]),
            ("/w/repo/src/hooks/a.js", &[]),
            ("/w/.cursor/mcp.json", &[Execute]),
            ("/w/.bashrc", &[Execute]),
        ] {
            let found = KNOWN_FILES.findings(Path::new(path), Path::new(path), true);
            assert_eq!(found.iter().filter_map(|finding| finding.kind).collect::<Vec<_>>(), kinds, "{path}");
        }
        assert!(KNOWN_FILES.findings(Path::new("/w/.bashrc"), Path::new("/w/.bashrc"), false).is_empty());
    }

    #[test]
    fn a_pattern_covers_a_folder_and_what_is_in_it() {
        for (pattern, path, holds) in [
            ("/w/build/", "/w/build/a/b", true),
            ("/w/build", "/w/builder", false),
            ("/w/*.log", "/w/a/b.log", false),
            ("/w/**/*.log", "/w/a/b.log", true),
            ("*.log", "/w/a/b.log", true),
            ("out/tmp", "/w/out/tmp/a", true),
        ] {
            let parsed = PathPattern::try_from(pattern.to_owned()).unwrap();
            assert_eq!(parsed.holds(Path::new(path)), holds, "{pattern} {path}");
        }
    }
}
