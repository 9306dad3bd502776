//! Which text of the config is in force: the one first seen, or the one that a person last accepted.

use std::path::Path;

use crate::config::{ConfigError, Settings, Source, read_text};
use crate::outcome::Failure;
use crate::store::{Change, Store};

/// The settings as they are on the disk, and how their files differ from what is in force.
pub struct Loaded {
    pub settings: Settings,
    pub changes: Vec<Change>,
    unseen: Vec<Change>,
    tools: Vec<&'static str>,
}

impl Loaded {
    /// `tools` are the names of the built-in tools.
    pub fn read(store: &Store, source: &Source, tools: Vec<&'static str>) -> Result<Self, Failure> {
        let mut files = Vec::new();
        let settings = Settings::load(source, &tools, &mut |path| {
            let text = read_text(path)?;
            files.push((source.key(path), text.clone()));
            Ok(text)
        })?;
        let (mut changes, mut unseen) = (Vec::new(), Vec::new());
        for (path, found) in files {
            match store.accepted(&path)? {
                None => unseen.push(Change { path, accepted: None, found }),
                Some(accepted) if accepted != found => changes.push(Change { path, accepted, found }),
                Some(_) => {}
            }
        }
        // A new profile file that a changed config points to is part of the change.
        if !changes.is_empty() {
            changes.append(&mut unseen);
        }
        Ok(Self { settings, changes, unseen, tools })
    }

    /// What there is to accept. A server that began without a config learns of a new one only by its being accepted.
    pub fn into_changes(self) -> Vec<Change> {
        self.changes.into_iter().chain(self.unseen.into_iter().filter(|file| file.found.is_some())).collect()
    }

    /// The settings that a server starts with. Files that are seen for the first time count as accepted.
    pub fn for_serving(self, store: &Store, source: &Source) -> Result<Settings, Failure> {
        // That there is no config matters only once an app is allowed, with which an agent could write one.
        for file in self.unseen.iter().filter(|file| file.found.is_some() || !source.allow.is_empty()) {
            store.first_sight(&file.path, file.found.as_deref())?;
        }
        if source.trusted || self.changes.is_empty() { Ok(self.settings) } else { in_force(store, source, &self.tools) }
    }
}

pub(super) fn in_force(store: &Store, source: &Source, tools: &[&str]) -> Result<Settings, Failure> {
    let mut read = |path: &Path| match source.trusted {
        true => read_text(path),
        false => {
            Ok(store.accepted(&source.key(path)).map_err(|refusal| ConfigError::new(path, None, refusal))?.flatten())
        }
    };
    Ok(Settings::load(source, tools, &mut read)?)
}
