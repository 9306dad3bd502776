//! A change to the config that a person makes through deskgate. It keeps their comments, and counts as accepted.

use std::path::Path;

use serde_json::Value;

use crate::config::{Settings, Source, edit, read_text};
use crate::outcome::{Failure, Object};
use crate::router::load;
use crate::store::{Card, Change, Store};
use crate::text::visible;
use crate::tools::tool_names;

pub struct Amendment {
    pub source: Source,
    pub before: String,
    pub after: String,
}

impl Amendment {
    /// Works out the new text, and checks that it loads. Nothing is written yet.
    pub fn draft(
        store: &Store,
        source: &Source,
        change: impl FnOnce(&mut Object) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        // An edit by somebody else would be accepted along with it, unseen.
        let loaded = source.file.exists().then(|| load(store, source)).transpose()?;
        if loaded.is_some_and(|loaded| !loaded.changes.is_empty()) {
            let file = source.file.display();
            return Err(format!("{file} has a change that is not accepted; run `deskgate policy accept` first").into());
        }
        let before = read_text(&source.file)?.unwrap_or_default();
        let mut data = edit::read(&source.file, &before)?;
        change(&mut data)?;
        let after = edit::rewrite(&source.file, &before, &data)?;
        Settings::load(source, &tool_names(), &mut |path: &Path| {
            if path == source.file { Ok(Some(after.clone())) } else { read_text(path) }
        })?;
        Ok(Self { source: source.clone(), before, after })
    }

    pub fn allowing(store: &Store, source: &Source, app: &str) -> Result<Self, Failure> {
        Self::draft(store, source, |config| append(config, &["apps", "allow"], app.into()))
    }

    /// What a card offers, and never what a page or an agent sends.
    pub fn always(store: &Store, source: &Source, card: &Card) -> Result<Self, Failure> {
        if !card.wanted_app.is_empty() {
            return Self::allowing(store, source, &card.wanted_app);
        }
        Self::draft(store, source, |config| {
            card.rules.iter().try_for_each(|rule| append(config, &["rules"], rule.clone()))
        })
    }

    /// Takes out of the list at `path` the item that the panel shows as `shown`.
    pub fn removing(store: &Store, source: &Source, path: &[&str], shown: &str) -> Result<Self, Failure> {
        let is_it = |item: &Value| visible(&item.as_str().map_or_else(|| edit::flow(item), str::to_owned)) == shown;
        Self::draft(store, source, |config| {
            let items = slot(config, path)?.as_array_mut().filter(|items| items.iter().any(is_it));
            items.ok_or("That is not in the config.")?.retain(|item| !is_it(item));
            Ok(())
        })
    }

    pub fn apply(self, store: &Store) -> Result<(), Failure> {
        let file = &self.source.file;
        if read_text(file)?.unwrap_or_default() != self.before {
            return Err(format!("{} has changed meanwhile, and was left alone", file.display()).into());
        }
        edit::replace(file, &self.after)?;
        let loaded = load(store, &self.source)?;
        for app in &loaded.settings.policy.apps.allow {
            store.close_suggestion(&file.to_string_lossy(), app.as_str())?;
        }
        let mut changes = loaded.into_changes();
        // Only the text that was drafted is accepted, whatever has been saved since, and a profile seen for the first time.
        let is_new_profile =
            |it: &Change| it.accepted.is_none() && it.path.with_extension("") != file.with_extension("");
        changes.retain(|change| change.found.as_ref() == Some(&self.after) || is_new_profile(change));
        Ok(store.accept(&changes)?)
    }
}

/// The value at `path`, made `null` if it is not there.
pub fn slot<'a>(config: &'a mut Object, path: &[&str]) -> Result<&'a mut Value, Failure> {
    let (first, rest) = path.split_first().ok_or("no key is named")?;
    rest.iter().try_fold(config.entry(*first).or_insert(Value::Null), |value, key| {
        if value.is_null() {
            *value = Object::new().into();
        }
        Ok(value.as_object_mut().ok_or("the config has no map there")?.entry(*key).or_insert(Value::Null))
    })
}

/// Adds an item to the list at `path`, unless it is in it.
fn append(config: &mut Object, path: &[&str], item: Value) -> Result<(), Failure> {
    match slot(config, path)? {
        Value::Array(items) if items.contains(&item) => {}
        Value::Array(items) => items.push(item),
        empty => *empty = vec![item].into(),
    }
    Ok(())
}
