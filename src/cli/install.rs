//! `deskgate install`: adds deskgate to a client's config, or takes it out again.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};
use serde_json::{Value, json};

use super::{Outcome, difference, say};
use crate::config::{edit, read_text};
use crate::links;
use crate::outcome::Object;
use crate::panel::slot;

const NAME: &str = env!("CARGO_PKG_NAME");
/// What leads to the desktop. Their values change from one login to the next.
const DESKTOP: [&str; 6] =
    ["DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "WAYLAND_DISPLAY"];
/// What leads to the queue, which the server has to share with the person's commands.
const FOLDERS: [&str; 3] = ["DESKGATE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];

#[derive(Args)]
pub struct Options {
    client: Client,
    /// Take deskgate out again
    #[arg(long)]
    undo: bool,
    /// Only show the change
    #[arg(long)]
    dry_run: bool,
    /// More arguments for `deskgate serve`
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
        let given = |variable| std::env::var_os(variable).filter(|it| !it.is_empty());
        let folder = |variable, usual| given(variable).map_or_else(|| links::expand(usual), PathBuf::from);
        let settings = match std::env::consts::OS {
            "windows" => folder("APPDATA", "~/AppData/Roaming"),
            "macos" => links::expand("~/Library/Application Support"),
            _ => folder("XDG_CONFIG_HOME", "~/.config"),
        };
        match self {
            Self::ClaudeCode => (folder("CLAUDE_CONFIG_DIR", "~").join(".claude.json"), "mcpServers"),
            Self::ClaudeDesktop => (settings.join("Claude/claude_desktop_config.json"), "mcpServers"),
            Self::Codex => (folder("CODEX_HOME", "~/.codex").join("config.toml"), "mcp_servers"),
            Self::Gemini => (folder("GEMINI_CLI_HOME", "~").join(".gemini/settings.json"), "mcpServers"),
            Self::Cursor => (links::expand("~/.cursor/mcp.json"), "mcpServers"),
            Self::Vscode => (settings.join("Code/User/mcp.json"), "servers"),
            Self::Hermes => (folder("HERMES_HOME", "~/.hermes").join("config.yaml"), "mcp_servers"),
        }
    }

    fn entry(self, serve: &[String]) -> Outcome<Object> {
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
        // A client starts the server in another folder.
        let is_file =
            |at: usize| at.checked_sub(1).and_then(|before| serve.get(before)).is_some_and(|flag| flag == "--config");
        let whole = |(at, word): (usize, &String)| {
            std::path::absolute(word).ok().filter(|_| is_file(at)).map_or(json!(word), |path| json!(path))
        };
        entry.insert("command".into(), json!(std::env::current_exe()?));
        entry.insert("args".into(), [json!("serve")].into_iter().chain(serve.iter().enumerate().map(whole)).collect());
        entry.extend(matches!(self, Self::Codex).then(|| ("env_vars".into(), json!(DESKTOP))));
        entry.extend((!env.is_empty()).then(|| ("env".into(), env.into())));
        Ok(entry)
    }
}

fn is_per_login(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|path| path.starts_with("/tmp/"))
}

pub fn run(options: Options) -> Outcome {
    let started = [NAME, "serve"].into_iter().chain(options.serve.iter().map(String::as_str));
    if let Err(error) = super::Command::try_parse_from(started) {
        return Err(format!("the server could not start with these arguments.\n{error}").into());
    }
    let (path, key) = options.client.place();
    let before = read_text(&path)?.unwrap_or_default();
    let mut config = edit::read(&path, &before)?;
    if options.undo {
        let removed = config.get_mut(key).and_then(Value::as_object_mut).and_then(|servers| servers.shift_remove(NAME));
        config.retain(|name, servers| name != key || removed.is_none() || *servers != json!({}));
    } else {
        let slot = slot(&mut config, &[key, NAME])?;
        let (mut entry, mut ours) =
            (slot.as_object().cloned().unwrap_or_default(), options.client.entry(&options.serve)?);
        // What the person has added to an earlier entry stays, its arguments too unless new ones are given.
        let is_ours = entry.get("command").is_some_and(|it| it.to_string().contains(NAME));
        if options.serve.is_empty() && entry.contains_key("args") && is_ours {
            ours.shift_remove("args");
        }
        if let (Some(Value::Object(old)), Some(Value::Object(new))) = (entry.get("env"), ours.get_mut("env")) {
            *new = old.clone().into_iter().chain(new.clone()).collect();
        }
        entry.extend(ours);
        *slot = entry.into();
    }
    if config == edit::read(&path, &before)? {
        let state = if options.undo { "has no entry for deskgate" } else { "is set up already" };
        return Ok(say(format!("{} {state}.", path.display()))?);
    }
    let after = edit::rewrite(&path, &before, &config)?;
    // The lines around the change may hold other servers' keys.
    say(crate::secrets::scrub(&difference(&path.to_string_lossy(), &before, &after)))?;
    if options.dry_run {
        return Ok(say("Nothing was changed.")?);
    }
    if path.exists() {
        say(format!("The file as it was is {}.", edit::back_up(&path)?.display()))?;
    }
    edit::replace(&path, &after)?;
    Ok(say(match options.undo {
        true => "Taken out. Restart the client.",
        false => {
            "Done. Restart the client. `deskgate apps` and `deskgate allow APP` choose what it may drive.\n\
             For coding, put `profile: workspace` and your folders under `files.roots` in deskgate's config."
        }
    })?)
}
