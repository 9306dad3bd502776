//! What a command sees: the system read-only, the roots writable, and nothing else of this computer.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use itertools::Itertools;

use super::confiner::{PROGRAM, TRIAL, arguments};
use super::repository;
use crate::config::Settings;
use crate::links;
use crate::policy::Level;
use crate::policy::shell::KNOWN_COMMANDS;
use crate::tools::files::{is_open, stands_out};

/// How many names are looked at for secrets to hide, nearest to the working folder and the roots first.
const MOST_SEARCHED: usize = 20_000;

pub struct Sandbox {
    pub program: PathBuf,
    pub network: bool,
    /// No person has seen the command, so it may not change files that run on their own.
    pub unasked: bool,
    pub named: Vec<PathBuf>,
}

/// The program that confines commands, if there is one and it works.
pub fn find(settings: &Settings) -> Option<PathBuf> {
    static WORKING: OnceLock<PathBuf> = OnceLock::new();
    if WORKING.get().is_none() {
        let program = super::run::on_path(settings, PROGRAM)?;
        if Command::new(&program).args(TRIAL).stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
        {
            let _ = WORKING.set(program);
        }
    }
    WORKING.get().cloned()
}

/// Runs an empty command in the sandbox that these settings give.
pub fn try_sandbox(settings: &Settings) -> Result<(), String> {
    let program = super::run::on_path(settings, PROGRAM).ok_or(format!("{PROGRAM} is not installed"))?;
    let (cwd, scratch) = (Path::new("/tmp"), tempfile::tempdir().map_err(|error| error.to_string())?);
    let layout =
        Sandbox { program: program.clone(), network: false, unasked: true, named: Vec::new() }.layout(settings, cwd);
    let arguments = arguments(&layout, false, cwd, scratch.path()).map_err(|refusal| refusal.what)?;
    let output =
        Command::new(program).args(arguments).args(["bash", "-c", ":"]).output().map_err(|error| error.to_string())?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It is there, with nothing in it but what is added later.
    Empty,
    Read,
    Write,
    /// It cannot be renamed, which would take deskgate's own files out from under their cover.
    Pinned,
    Hidden,
}

#[derive(Default)]
pub struct Layout {
    /// Each holds for all that is in its path, unless a later one says otherwise.
    pub access: Vec<(Access, PathBuf)>,
    /// The roots that the config reaches through a link which is not seen otherwise: each as it is spelt, and as it is.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The secrets in the roots that the command cannot open.
    pub hidden: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
}

impl Sandbox {
    pub fn layout(&self, settings: &Settings, cwd: &Path) -> Layout {
        let (files, mut layout) = (&settings.policy.files, Layout::default());
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        layout.add(Access::Empty, &home);

        let in_root = |path: &Path| files.roots.iter().any(|root| path.starts_with(root));
        let extra: Vec<PathBuf> =
            home.iter().flat_map(|home| toolchains(home)).chain(settings.shell.read.clone()).collect();
        let mut seen: Vec<PathBuf> = KNOWN_COMMANDS.system.iter().map(PathBuf::from).chain(extra.clone()).collect();
        seen.extend(files.roots.iter().filter_map(|root| repository::shared_by(root, files)));
        seen.retain(|path| path.exists() && !in_root(path));
        layout.add(Access::Read, &seen);
        // A root inside another could have been swapped for a link by an earlier command.
        let is_outermost = |root: &&PathBuf| root.is_dir() && !root.parent().is_some_and(in_root);
        let roots: Vec<&PathBuf> = files.roots.iter().filter(is_outermost).collect();
        layout.add(Access::Write, &roots);

        let closed = KNOWN_COMMANDS.closed.iter().filter_map(|path| match path.strip_prefix('$') {
            Some(variable) => links::resolve(Path::new(&std::env::var_os(variable)?)).ok(),
            None => Some(PathBuf::from(path)),
        });
        let mut hidden: Vec<PathBuf> = closed.chain(files.own.iter().cloned()).collect();
        let is_seen = |path: &Path| in_root(path) || seen.iter().any(|seen| path.starts_with(seen));
        hidden.retain(|path| is_seen(path) && path.exists() && !roots.iter().any(|root| root.starts_with(path)));
        for (spelt, root) in settings.spelt_roots.iter().zip(&files.roots).sorted() {
            let is_taken = |(_, path): &(Access, PathBuf)| path.starts_with(spelt);
            let is_linked = layout.links.iter().any(|(link, _)| spelt.starts_with(link));
            if !is_seen(spelt)
                && !is_linked
                && !layout.access.iter().any(is_taken)
                && spelt.iter().all(|part| part != "..")
            {
                layout.links.push((spelt.clone(), root.clone()));
            }
        }
        let mut pinned: Vec<&Path> = files.own.iter().flat_map(|own| own.ancestors().skip(1)).collect();
        pinned.retain(|folder| folder.is_dir() && folder.parent().is_some_and(in_root));
        pinned.sort();
        pinned.dedup();
        layout.add(Access::Pinned, pinned);

        let starts = [cwd].into_iter().filter(|cwd| in_root(cwd)).chain(roots.iter().map(|root| root.as_path()));
        let (secrets, fixed) = self.search(settings, starts, &extra, &hidden);
        layout.add(Access::Read, &fixed);
        layout.read_only = fixed;
        layout.hidden = secrets.iter().filter(|path| in_root(path)).cloned().collect();
        hidden.extend(secrets);
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        layout.add(Access::Hidden, hidden);
        layout
    }

    /// What has to be hidden, and what has to be read-only. Of the `extra` folders only the top is looked at.
    fn search<'a>(
        &self,
        settings: &Settings,
        starts: impl Iterator<Item = &'a Path>,
        extra: &[PathBuf],
        skipped: &[PathBuf],
    ) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let (policy, mut secrets, mut fixed) = (&settings.policy, Vec::new(), Vec::new());
        let mut folders: VecDeque<PathBuf> = extra.iter().cloned().chain(starts.map(Path::to_owned)).collect();
        let (mut done, mut looked_at) = (std::collections::HashSet::new(), 0);
        while let Some(folder) = folders.pop_front().filter(|_| looked_at < MOST_SEARCHED) {
            if !done.insert(folder.clone()) {
                continue;
            }
            for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
                let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
                looked_at += 1;
                let is_named = self.named.iter().any(|named| named.starts_with(&path) || path.starts_with(named));
                let guarded = !is_named && stands_out(policy, &path);
                if kind.is_symlink() || skipped.contains(&path) {
                    continue;
                } else if !policy.files.contains(&path) {
                    secrets.extend((guarded && crate::policy::KNOWN_FILES.is_secret(&path)).then_some(path));
                } else if std::os::unix::fs::FileTypeExt::is_socket(&kind)
                    || (guarded && !is_open(policy, "file_read", &path, Level::L1))
                {
                    secrets.push(path);
                } else {
                    if guarded && self.unasked && !is_open(policy, "file_edit", &path, Level::L2) {
                        fixed.push(path.clone());
                    }
                    if kind.is_dir() && !KNOWN_COMMANDS.unsearched.iter().any(|name| entry.file_name() == name.as_str())
                    {
                        folders.push_back(path);
                    }
                }
            }
        }
        fixed.sort();
        fixed.dedup_by(|inner, outer| inner.starts_with(outer));
        (secrets, fixed)
    }
}

impl Layout {
    fn add(&mut self, access: Access, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.access.extend(paths.into_iter().map(|path| (access, path.as_ref().to_owned())));
    }
}

fn toolchains(home: &Path) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_used = |name: &str| std::env::split_paths(&path).any(|folder| folder.starts_with(home.join(name)));
    let used = KNOWN_COMMANDS.toolchains.iter().filter(|(name, _)| is_used(name));
    let names = used.flat_map(|(name, more)| [name].into_iter().chain(more)).chain(&KNOWN_COMMANDS.home);
    names.map(|name| home.join(name)).collect()
}
