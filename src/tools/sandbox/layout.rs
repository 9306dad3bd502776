//! What a command sees: the system read-only, the roots writable, and nothing else of this computer.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Sandbox, Watches, repository};
use crate::config::Settings;
use crate::links;
use crate::policy::shell::KNOWN_COMMANDS;
use crate::text::digest;

/// Where a sandbox with the proxy has the packages that earlier ones have fetched.
const CACHE: &str = "/var/cache/deskgate";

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
    /// What stands in for some of those paths.
    pub sources: HashMap<PathBuf, PathBuf>,
    pub variables: Vec<(&'static str, OsString)>,
    /// X clients draw into memory that they share with the server.
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    pub shares_memory: bool,
}

impl Sandbox {
    /// It can read `more` too.
    pub fn layout(&self, settings: &Settings, cwd: &Path, more: &[PathBuf]) -> Layout {
        let (files, mut layout) = (&settings.policy.files, Layout::default());
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        layout.add(Access::Empty, &home);

        let in_root = |path: &Path| files.roots.iter().any(|root| path.starts_with(root));
        let extra: Vec<PathBuf> =
            home.iter().flat_map(|home| toolchains(home)).chain(settings.shell.read.clone()).collect();
        let mut seen: Vec<PathBuf> = KNOWN_COMMANDS.system.iter().map(PathBuf::from).chain(extra.clone()).collect();
        seen.extend(files.roots.iter().filter_map(|root| repository::shared_by(root, files)));
        seen.retain(|path| path.exists() && !in_root(path));
        for path in more.iter().filter(|path| path.exists() && !in_root(path)) {
            seen.extend((!seen.iter().any(|seen| path.starts_with(seen))).then(|| path.clone()));
        }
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
        let (secrets, fixed) =
            self.search(&settings.policy, extra.into_iter().chain(starts.map(Path::to_owned)).collect(), &hidden);
        layout.add(Access::Read, &fixed);
        layout.read_only = fixed;
        layout.hidden = secrets.iter().filter(|path| in_root(path)).cloned().collect();
        hidden.extend(secrets);
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        layout.add(Access::Hidden, hidden);
        layout
    }
}

impl Layout {
    /// The person's own caches are read-only or absent, and what a sandbox has fetched must not get into them.
    pub fn lend_cache(&mut self, settings: &Settings, watches: &Watches, sandbox: &Sandbox) -> std::io::Result<()> {
        let Some(hosts) = settings.policy.network.as_ref().filter(|_| sandbox.has_proxy) else { return Ok(()) };
        let name: String = digest([format!("{:?}", settings.policy.files.roots).as_str()]).chars().take(12).collect();
        self.sources.insert(CACHE.into(), watches.home.folder(&format!("cache/{name}"))?);
        self.add(Access::Write, [CACHE]);
        let cargo = std::env::var_os("CARGO_HOME").map_or_else(|| links::expand("~/.cargo"), PathBuf::from);
        for name in ["config", "config.toml"].into_iter().filter(|name| cargo.join(name).is_file()) {
            let lent = Path::new(CACHE).join("cargo").join(name);
            self.sources.insert(lent.clone(), cargo.join(name));
            self.add(Access::Read, [lent]);
        }
        let caches =
            [("XDG_CACHE_HOME", ""), ("CARGO_HOME", "cargo"), ("npm_config_cache", "npm"), ("GOMODCACHE", "go")];
        self.variables.extend(caches.map(|(name, folder)| (name, Path::new(CACHE).join(folder).into())));
        // Without a listed one, these mean the servers that the command has started itself.
        let own = if hosts.has_loopback() { "" } else { "localhost,127.0.0.1,::1" };
        self.variables.extend(
            [("no_proxy", own), ("NO_PROXY", own), ("NODE_USE_ENV_PROXY", "1")]
                .map(|(name, value)| (name, value.into())),
        );
        Ok(())
    }

    pub(super) fn add(&mut self, access: Access, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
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
