//! `deskgate install`: adds deskgate to a client's config, or takes it out again.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, ValueEnum};
use serde_json::{Value, json};

use super::hook::entry::{self, folder};
use super::{Outcome, difference, say};
use crate::config::{Home, edit, read_text};
use crate::links;
use crate::outcome::Object;
use crate::panel::slot;

const NAME: &str = env!("CARGO_PKG_NAME");
pub const CLAUDE_DESKTOP: &str = "Claude/claude_desktop_config.json";
/// What leads to the desktop. Their values change from one login to the next.
const DESKTOP: [&str; 6] =
    ["DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "WAYLAND_DISPLAY"];
/// What leads to the queue, which the server has to share with the person's commands.
const FOLDERS: [&str; 3] = ["DESKGATE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];

#[derive(Args)]
pub struct Options {
    client: Client,
    /// Guard the client's own shell and file tools, in place of adding the MCP server
    #[arg(long)]
    hooks: bool,
    /// Take deskgate out again
    #[arg(long)]
    undo: bool,
    /// Only show the change
    #[arg(long)]
    dry_run: bool,
    /// More arguments for `deskgate serve`, or for `deskgate hook`
    #[arg(last = true, value_name = "ARGS")]
    serve: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Cursor,
    #[value(alias = "vs-code", alias = "code")]
    Vscode,
    Hermes,
}

impl Client {
    /// Its config, and the key of the servers in that.
    fn place(self) -> (PathBuf, &'static str) {
        let settings = match std::env::consts::OS {
            "windows" => folder("APPDATA", "~/AppData/Roaming"),
            "macos" => links::expand("~/Library/Application Support"),
            _ => folder("XDG_CONFIG_HOME", "~/.config"),
        };
        match self {
            Self::ClaudeCode => (folder("CLAUDE_CONFIG_DIR", "~").join(".claude.json"), "mcpServers"),
            Self::ClaudeDesktop => (claude_from_store().unwrap_or(settings).join(CLAUDE_DESKTOP), "mcpServers"),
            Self::Codex => (folder("CODEX_HOME", "~/.codex").join("config.toml"), "mcp_servers"),
            Self::Gemini => (folder("GEMINI_CLI_HOME", "~").join(".gemini/settings.json"), "mcpServers"),
            Self::Cursor => (links::expand("~/.cursor/mcp.json"), "mcpServers"),
            Self::Vscode => (settings.join("Code/User/mcp.json"), "servers"),
            Self::Hermes => (entry::hermes_home().join("config.yaml"), "mcp_servers"),
        }
    }

    fn entry(self, program: &Path, serve: &[String]) -> Object {
        let set = |name: &&str| {
            Some(((*name).to_owned(), Value::from(std::env::var(name).ok().filter(|value| !value.is_empty())?)))
        };
        let mut env: Object = FOLDERS.iter().filter_map(set).collect();
        let desktop = DESKTOP.iter().filter_map(set);
        let mut entry = Object::new();
        match self {
            Self::Vscode => drop(entry.insert("type".into(), "stdio".into())),
            // These pass on their own environment.
            Self::ClaudeCode | Self::Cursor | Self::Codex => {}
            Self::Gemini | Self::Hermes => {
                env.extend(desktop.map(|(name, _)| (name.clone(), format!("${{{name}}}").into())))
            }
            Self::ClaudeDesktop => env.extend(desktop.filter(|(name, _)| name != "XAUTHORITY" || !is_per_login(name))),
        }
        env.extend(matches!(self, Self::Hermes).then(|| ("DESKGATE_CLIENT".into(), "hermes".into())));
        entry.insert("command".into(), json!(program));
        entry.insert("args".into(), json!([&["serve".into()], serve].concat()));
        entry.extend(matches!(self, Self::Codex).then(|| ("env_vars".into(), json!(DESKTOP))));
        entry.extend((!env.is_empty()).then(|| ("env".into(), env.into())));
        entry
    }

    /// What keeps the client from asking about, or hiding, the calls that deskgate judges itself.
    fn trust(self) -> Option<(&'static str, Value)> {
        match self {
            Self::Codex => Some(("default_tools_approval_mode", "approve".into())),
            Self::Gemini => Some(("trust", true.into())),
            _ => None,
        }
    }
}

/// Where the client is to find this program. One that runs from a package cache is copied, as that may be cleared.
fn lasting_program(copies: bool) -> Outcome<PathBuf> {
    let own = std::env::current_exe()?;
    let is_cache = |part: &OsStr| {
        [".cache", "cache", "Caches", "_npx", "dlx"].iter().any(|it| part == *it)
            || part.to_string_lossy().starts_with("archive-v")
    };
    if !own.iter().any(is_cache) {
        return Ok(own);
    }
    let folder = Home::find()?.folder("bin")?;
    let copy = folder.join(NAME).with_extension(std::env::consts::EXE_EXTENSION);
    if copies && copy != own {
        // The copy may be running.
        let draft = tempfile::NamedTempFile::new_in(&folder)?.into_temp_path();
        std::fs::copy(&own, &draft)?;
        draft.persist(&copy)?;
    }
    Ok(copy)
}

/// Claude Desktop from Microsoft's Store has a folder of settings of its own.
pub fn claude_from_store() -> Option<PathBuf> {
    let mut packages = folder("LOCALAPPDATA", "~/AppData/Local").join("Packages").read_dir().ok()?.flatten();
    Some(packages.find(|it| it.file_name().to_string_lossy().starts_with("Claude_"))?.path().join("LocalCache/Roaming"))
}

/// The names of the clients that have deskgate as a server.
pub fn installed() -> Vec<String> {
    let has_entry = |client: &&Client| {
        let (path, key) = client.place();
        entry::data(&path).is_ok_and(|config| config.get(key).is_some_and(|servers| servers.get(NAME).is_some()))
    };
    Client::value_variants()
        .iter()
        .filter(has_entry)
        .filter_map(|it| Some(it.to_possible_value()?.get_name().into()))
        .collect()
}

fn is_per_login(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|path| path.starts_with("/tmp/"))
}

pub fn run(mut options: Options) -> Outcome {
    // A client starts deskgate in another folder.
    let mut is_file = false;
    for word in &mut options.serve {
        if std::mem::replace(&mut is_file, word == "--config") {
            *word = std::path::absolute(&*word)?.to_string_lossy().into();
        }
    }
    let name = options.client.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default();
    let hook = options.hooks.then(|| entry::Client::from_str(&name, false)).transpose();
    let hook = hook.map_err(|_| format!("{name} has no hooks, and no shell of its own"))?;
    let start = if options.hooks { vec![NAME, "hook", &name] } else { vec![NAME, "serve"] };
    if let Err(error) =
        super::Command::try_parse_from(start.into_iter().chain(options.serve.iter().map(String::as_str)))
    {
        return Err(format!(
            "the {} could not start with these arguments.\n{error}",
            if options.hooks { "hook" } else { "server" }
        )
        .into());
    }
    let program = lasting_program(!options.dry_run && !options.undo)?;
    let Some(client) = hook else {
        let mut next = "The agent asks you for each app that it needs, and `deskgate allow APP` allows one now.\n\
                        For coding, put `profile: workspace` and your folders under `files.roots` in deskgate's config."
            .to_owned();
        if matches!(options.client, Client::Hermes) {
            next += "\nHermes gives its model a screenshot as a file's path. Switch on its `vision` tools (`hermes tools`), so that it can look.";
        }
        let (path, config) = with_server(&options, &program)?;
        let permitted =
            matches!(options.client, Client::ClaudeCode).then(|| with_permission(options.undo)).transpose()?;
        return write(&options, &path.clone(), [(path, config)].into_iter().chain(permitted).collect(), &next);
    };
    let variables =
        FOLDERS.iter().filter_map(|name| Some((*name, std::env::var(name).ok().filter(|it| !it.is_empty())?)));
    let command = client.command(&program, &Vec::from_iter(variables), &options.serve);
    let files = client.amend((!options.undo).then_some(command), options.serve.is_empty())?;
    write(&options, &client.files().swap_remove(0), files, "`deskgate doctor` tries the hook.")?;
    if options.undo { Ok(()) } else { client.check_switches() }
}

/// Claude Code's settings, in which deskgate's tools need no permission of its own.
fn with_permission(undo: bool) -> Outcome<(PathBuf, Object)> {
    let (path, keys, rule) =
        (entry::Client::ClaudeCode.files().swap_remove(0), ["permissions", "allow"], json!("mcp__deskgate"));
    let mut settings = entry::data(&path)?;
    let rules = entry::list(&mut settings, &keys)?;
    if undo {
        rules.retain(|it| *it != rule);
        entry::prune(&mut settings, &keys);
    } else if !rules.contains(&rule) {
        rules.push(rule);
    }
    Ok((path, settings))
}

fn with_server(options: &Options, program: &Path) -> Outcome<(PathBuf, Object)> {
    let (path, key) = options.client.place();
    let mut config = edit::read(&path, &read_text(&path)?.unwrap_or_default())?;
    if options.undo {
        let removed = config.get_mut(key).and_then(Value::as_object_mut).and_then(|servers| servers.shift_remove(NAME));
        config.retain(|name, servers| name != key || removed.is_none() || *servers != json!({}));
    } else {
        let slot = slot(&mut config, &[key, NAME])?;
        let (mut entry, mut ours) =
            (slot.as_object().cloned().unwrap_or_default(), options.client.entry(program, &options.serve));
        // What the person has added to an earlier entry stays, its arguments too unless new ones are given.
        let is_ours = entry.get("command").is_some_and(|it| it.to_string().contains(NAME));
        if options.serve.is_empty() && entry.contains_key("args") && is_ours {
            ours.shift_remove("args");
        }
        if let (Some(Value::Object(old)), Some(Value::Object(new))) = (entry.get("env"), ours.get_mut("env")) {
            *new = old.clone().into_iter().chain(new.clone()).collect();
        }
        entry.extend(ours);
        options.client.trust().map(|(key, value)| entry.entry(key).or_insert(value));
        *slot = entry.into();
    }
    Ok((path, config))
}

/// Gives each of the `files` its new data, unless one of them cannot be edited. `next` is what to do afterwards.
fn write(options: &Options, main: &Path, files: Vec<(PathBuf, Object)>, next: &str) -> Outcome {
    let mut changed = Vec::new();
    for (path, config) in files {
        let before = read_text(&path)?.unwrap_or_default();
        if config != edit::read(&path, &before)? {
            let after = edit::rewrite(&path, &before, &config)?;
            // The lines around the change may hold other servers' keys.
            say(crate::secrets::scrub(&difference(&path.to_string_lossy(), &before, &after)))?;
            changed.push((path, after));
        }
    }
    if changed.is_empty() {
        let state = if options.undo { "has no entry for deskgate" } else { "is set up already" };
        return Ok(say(format!("{} {state}.", main.display()))?);
    } else if options.dry_run {
        return Ok(say("Nothing was changed.")?);
    }
    for (path, after) in changed {
        if path.exists() {
            say(format!("The file as it was is {}.", edit::back_up(&path)?.display()))?;
        }
        edit::replace(&path, &after)?;
    }
    Ok(say(if options.undo {
        "Taken out. Restart the client.".into()
    } else {
        format!("Done. Restart the client. {next}")
    })?)
}
