//! `deskgate mcp import`: moves servers from other clients' configs into deskgate's.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::clients;
use crate::cli::{Outcome, amended, confirm, say};
use crate::config::{Settings, Source, edit, read_text};
use crate::outcome::Object;
use crate::panel::Amendment;
use crate::router;
use crate::secrets::{is_secret_name, scrub};
use crate::store::Store;
use crate::text::{quoted, visible};
use crate::tools::tool_names;
use crate::upstream::text;

/// A client's config, and its data without the servers that are now behind deskgate.
struct Original {
    path: PathBuf,
    text: String,
    without: Value,
    names: Vec<String>,
}

struct Import<'a> {
    source: &'a Source,
    config: Object,
    /// The `.env` beside the config, where secrets go instead of the config.
    variables: String,
}

pub fn run(store: &Store, source: &Source, sources: &[PathBuf]) -> Outcome {
    let (before, env_file) = (Amendment::draft(store, source, |_| Ok(()))?.before, source.file.with_file_name(".env"));
    let variables = read_text(&env_file)?.unwrap_or_default();
    let mut import = Import { source, config: edit::read(&source.file, &before)?, variables: variables.clone() };
    let mut originals = Vec::new();
    let own = source.file.canonicalize().ok();
    for path in clients::files(sources)?.into_iter().filter(|path| own.as_ref() != Some(path)) {
        match import.take_from(&path) {
            Ok(original) => originals.extend((!original.names.is_empty()).then_some(original)),
            Err(error) => say(format!("Skipped {error}"))?,
        }
    }

    let amendment = Amendment::draft(store, source, |config| {
        config.clone_from(&import.config);
        Ok(())
    })?;
    if edit::read(&source.file, &before)? == import.config {
        say("There is no new server to import.")?;
    } else {
        let moved = (import.variables != variables).then(|| format!("Their secrets go to {}.\n", env_file.display()));
        confirm(&(amended(&amendment) + &moved.unwrap_or_default()), "Add these servers?")?;
        if import.variables != variables {
            edit::replace(&env_file, &import.variables)?;
        }
        amendment.apply(store)?;
        say("Imported. `deskgate mcp test` tries them.")?;
        let settings = router::load(store, source)?.settings;
        settings.unset_variables().try_for_each(|unset| say(format!("Warning: {unset}")))?;
    }
    originals.iter().try_for_each(offer_removal)
}

impl Import<'_> {
    fn take_from(&mut self, path: &Path) -> Outcome<Original> {
        let text = read_text(path)?.unwrap_or_default();
        let mut original =
            Original { path: path.into(), without: edit::read(path, &text)?.into(), text, names: Vec::new() };
        let excluded = clients::switched_off(path, &original.without);
        for section in clients::sections(&original.without) {
            let Some(servers) = original.without.pointer_mut(&section).and_then(Value::as_object_mut) else { continue };
            for (name, entry) in servers.clone().iter().filter(|(name, entry)| !clients::is_deskgate(name, entry)) {
                let (mut ours, dropped) = clients::translate(path, entry.as_object().unwrap_or(&Object::new()));
                let shown = format!("{} in {}", quoted(name), path.display());
                if excluded.contains(&name.as_str().into()) {
                    ours.insert("enabled".into(), false.into());
                }
                self.carry_variables(path, &ours)?;
                if entry.get("envFile").is_some() {
                    say(format!("Skipped {shown}: it needs its envFile; put those variables under env first"))?;
                    continue;
                } else if let Err(why) = self.add(name, ours) {
                    say(format!("Skipped {shown}: {why}"))?;
                    continue;
                } else if !dropped.is_empty() {
                    say(visible(&format!("Of {shown}, these keys have no meaning here: {}", dropped.join(", "))))?;
                }
                servers.shift_remove(name);
                original.names.push(name.clone());
            }
        }
        Ok(original)
    }

    /// Hermes and Gemini have a `.env` of their own.
    fn carry_variables(&mut self, file: &Path, entry: &Object) -> Outcome {
        let (theirs, entry) = (read_text(&file.with_file_name(".env"))?.unwrap_or_default(), json!(entry).to_string());
        let assigned = |line: &str| Some(line.trim_start_matches("export ").split_once('=')?.0.to_owned());
        for (line, name) in theirs.lines().filter_map(|line| Some((line, assigned(line)?))) {
            if entry.contains(&format!("${{{name}}}")) && !self.variables.contains(&format!("{name}=")) {
                self.variables = format!("{}\n{line}\n", self.variables.trim_end()).trim_start().to_owned();
            }
        }
        Ok(())
    }

    /// Succeeds too if the same server is there already.
    fn add(&mut self, name: &str, mut entry: Object) -> Result<(), String> {
        let variables = self.without_secrets(name, &mut entry)?;
        let mut config = self.config.clone();
        let servers = config.entry("mcp_servers").or_insert(Value::Null);
        let listed = servers.as_array().and_then(|list| list.iter().find(|server| text(server, "name") == name));
        if let Some(known) = listed.or(servers.get(name)) {
            let keys = ["command", "args", "env", "cwd", "url", "headers", "tools"];
            let is_same = keys.iter().all(|key| known.get(key) == entry.get(*key));
            return if is_same { Ok(()) } else { Err("another server has that name".into()) };
        }
        match servers {
            Value::Array(list) => list.push([("name".to_owned(), json!(name))].into_iter().chain(entry).collect()),
            Value::Object(map) => drop(map.insert(name.into(), entry.into())),
            empty => *empty = json!({name: entry}),
        }
        let saved = Value::from(config.clone()).to_string();
        let mut read = |path: &Path| if path == self.source.file { Ok(Some(saved.clone())) } else { read_text(path) };
        Settings::load(self.source, &tool_names(), &mut read).map_err(|error| error.message)?;
        (self.config, self.variables) = (config, variables);
        Ok(())
    }

    /// Puts variables in the place of literal secrets, and returns the `.env` with them.
    fn without_secrets(&self, server: &str, entry: &mut Object) -> Result<String, String> {
        let mut variables = self.variables.clone();
        // Each text, with the name that it stands under: its key, or the option before it.
        let mut texts: Vec<(String, &mut Value)> = Vec::new();
        for (key, value) in entry.iter_mut() {
            match value {
                Value::Object(fields) => texts.extend(fields.iter_mut().map(|(name, value)| (name.clone(), value))),
                Value::Array(words) => {
                    let before = [Value::Null].into_iter().chain(words.clone()).enumerate();
                    let name = |(at, word): (usize, Value)| {
                        word.as_str().and_then(|word| word.strip_prefix("--")).map_or(format!("arg{at}"), str::to_owned)
                    };
                    texts.extend(before.map(name).zip(words));
                }
                value => texts.push((key.clone(), value)),
            }
        }
        for (name, value) in texts {
            let is_named = is_secret_name(&name) || ["_KEY", "_PAT"].iter().any(|ending| name.ends_with(ending));
            let is_secret =
                |text: &&str| (is_named || scrub(text) != *text) && !text.contains("${") && !text.contains('\n');
            let Some(secret) = value.as_str().filter(is_secret) else { continue };
            let variable = format!("{server}_{name}").replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
            let line = format!("{variable}='{secret}'");
            match variables.lines().find(|known| known.starts_with(&format!("{variable}="))) {
                Some(known) if known != line => {
                    return Err(format!("another server has that name, or the .env another value for {variable}"));
                }
                Some(_) => {}
                None => variables = format!("{}\n{line}\n", variables.trim_end()).trim_start().to_owned(),
            }
            *value = format!("${{{variable}}}").into();
        }
        Ok(variables)
    }
}

fn offer_removal(original: &Original) -> Outcome {
    let (path, names) = (&original.path, original.names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", "));
    let mut without = original.without.as_object().cloned().unwrap_or_default();
    // TOML has no empty table that was only implied.
    without.retain(|key, value| key != "mcp_servers" || *value != json!({}));
    let after = match edit::rewrite(path, &original.text, &without) {
        Ok(after) => after,
        Err(error) => return Ok(say(format!("{error}: remove {names}."))?),
    };
    let matter = format!("{} still starts {names} by itself, which is a way around deskgate.", path.display());
    if confirm(&matter, "Remove them there?").is_err() {
        return Ok(say(format!("Left in {}: {names}.", path.display()))?);
    } else if read_text(path)?.as_ref() != Some(&original.text) {
        return Ok(say(format!("{} has changed meanwhile, and was left alone. Run this again.", path.display()))?);
    }
    let backup = edit::back_up(path)?;
    edit::replace(path, &after)?;
    say(format!("Removed. The file as it was is {}.", backup.display()))?;
    if !after.contains(env!("CARGO_PKG_NAME")) {
        say("This file has no entry for deskgate. Its client gets the servers back with `deskgate install CLIENT`.")?;
    }
    Ok(())
}
