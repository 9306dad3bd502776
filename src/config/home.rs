//! Where deskgate keeps its config, state and logs.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::links::expand;

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
}

impl Home {
    /// `DESKGATE_HOME` if it is set, else the platform's folders.
    pub fn find() -> io::Result<Self> {
        if let Some(home) = std::env::var_os("DESKGATE_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(expand(&home.to_string_lossy()))?;
            return Ok(Self::at(home));
        }
        let base = etcetera::choose_base_strategy().map_err(io::Error::other)?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        Ok(Self { config: base.config_dir().join("deskgate"), state: state.join("deskgate") })
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { config: folder.clone(), state: folder }
    }

    /// The config that is used when none is named.
    pub fn config_file(&self) -> PathBuf {
        config_in(&self.config)
    }

    /// A file or folder that the user keeps beside the usual config.
    pub fn beside_config(&self, name: &str) -> PathBuf {
        self.config.join(name)
    }

    /// That of the config, and that of the state.
    pub fn folders(&self) -> [PathBuf; 2] {
        [self.config.clone(), self.state.clone()]
    }

    /// A folder for state, made on first use and open to this user alone. `""` is the top one.
    pub fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.state.join(name);
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        match builder.recursive(true).create(&path) {
            Ok(()) => Ok(path),
            Err(error) => Err(io::Error::new(error.kind(), format!("{}: {error}", path.display()))),
        }
    }
}

pub(super) fn config_in(folder: &Path) -> PathBuf {
    let names = ["config.yaml", "config.yml", "config.json"];
    let found = names.into_iter().map(|name| folder.join(name)).find(|path| path.exists());
    found.unwrap_or_else(|| folder.join("config.yaml"))
}
