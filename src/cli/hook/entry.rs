//! The hook's entry in each client's config: adding it, having the client trust it, and trying it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::ValueEnum;
use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::cli::Outcome;
use crate::config::{edit, read_text};
use crate::links;
use crate::outcome::Object;
use crate::panel::slot;
use crate::text::shell_quoted;

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Cursor,
    #[value(alias = "vs-code", alias = "code")]
    Vscode,
    Hermes,
}

/// A client's folder, which a variable may move.
pub fn folder(variable: &str, usual: &str) -> PathBuf {
    std::env::var_os(variable).filter(|it| !it.is_empty()).map_or_else(|| links::expand(usual), PathBuf::from)
}

pub fn hermes_home() -> PathBuf {
    folder("HERMES_HOME", if cfg!(windows) { "~/AppData/Local/hermes" } else { "~/.hermes" })
}

impl Client {
    /// The file with the entry, and the one in which the client notes that it trusts that.
    pub fn files(self) -> Vec<PathBuf> {
        let (folder, names): (_, &[&str]) = match self {
            Self::ClaudeCode => (folder("CLAUDE_CONFIG_DIR", "~/.claude"), &["settings.json"]),
            Self::Codex => (folder("CODEX_HOME", "~/.codex"), &["hooks.json", "config.toml"]),
            Self::Gemini => (folder("GEMINI_CLI_HOME", "~"), &[".gemini/settings.json"]),
            Self::Cursor => (links::expand("~/.cursor"), &["hooks.json"]),
            Self::Vscode => (links::expand("~/.copilot"), &["hooks/deskgate.json"]),
            Self::Hermes => (hermes_home(), &["config.yaml", "shell-hooks-allowlist.json"]),
        };
        names.iter().map(|name| folder.join(name)).collect()
    }

    /// The entry names it too. It is no longer than the client's own default, in case somebody writes one without.
    pub fn timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::ClaudeCode | Self::Codex => 600,
            Self::Gemini | Self::Hermes => 60,
            Self::Cursor | Self::Vscode => 30,
        })
    }

    fn event(self) -> &'static str {
        match self {
            Self::Gemini => "BeforeTool",
            Self::Cursor => "preToolUse",
            Self::Hermes => "pre_tool_call",
            _ => "PreToolUse",
        }
    }

    fn entry(self, command: &str) -> Value {
        let timeout = self.timeout().as_secs();
        match self {
            Self::ClaudeCode => {
                json!({"hooks": [{"type": "command", "command": command, "timeout": timeout, "onFailure": "block"}]})
            }
            Self::Codex => json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
            Self::Gemini => json!({"hooks": [{"type": "command", "command": command, "timeout": timeout * 1000}]}),
            Self::Cursor => json!({"command": command, "timeout": timeout, "failClosed": true}),
            Self::Vscode => json!({"type": "command", "command": command, "timeout": timeout}),
            Self::Hermes => json!({"command": command, "timeout": timeout, "fail_closed": true}),
        }
    }

    /// Where the entry is among the event's, and its command.
    fn find(self, config: &Object) -> Option<(usize, String)> {
        let entries = config.get("hooks")?.get(self.event())?.as_array()?.iter().enumerate();
        let mut commands = entries.filter_map(|(at, entry)| {
            let alone = entry.get("hooks").map_or(Some(entry), |all| all.as_array()?.iter().exactly_one().ok());
            Some((at, alone?.get("command")?.as_str()?.to_owned()))
        });
        commands.find(|(_, command)| command.contains("deskgate") && command.contains(&format!(" hook {self}")))
    }

    /// The command that starts the hook with these `variables` and more `words`.
    pub fn command(self, program: &Path, variables: &[(&str, String)], words: &[String]) -> String {
        let quote = |word: &str| match cfg!(windows) {
            true => Some(word.replace('\\', "/")).map(|it| if it.contains(' ') { format!("\"{it}\"") } else { it }),
            false if word.chars().all(|c| c.is_alphanumeric() || "/-_.=".contains(c)) => Some(word.into()),
            false => Some(shell_quoted(word)),
        };
        let set = variables.iter().filter(|_| cfg!(unix)).map(|(name, value)| format!("{name}={value}")).collect_vec();
        let own = [program.to_string_lossy().into(), "hook".into(), self.to_string()];
        let all = set.first().map(|_| "env".into()).into_iter().chain(set).chain(own).chain(words.iter().cloned());
        all.filter_map(|word| quote(&word)).join(" ")
    }

    /// Each file's data with the entry for `command`, or without an entry. `keeps` leaves one that is there as it is.
    pub fn amend(self, command: Option<String>, keeps: bool) -> Outcome<Vec<(PathBuf, Object)>> {
        let mut files = self.files().into_iter().map(|path| Ok((data(&path)?, path))).collect::<Outcome<Vec<_>>>()?;
        let Some(((config, path), trust)) = files.split_first_mut() else { return Ok(Vec::new()) };
        let old = self.find(config);
        let is_same = |new: &String| keeps && old.as_ref().is_some_and(|(_, old)| old.starts_with(new.as_str()));
        let command = command.map(|new| old.clone().filter(|_| is_same(&new)).map_or(new, |(_, old)| old));
        if old.is_none() && command.is_none() {
            return Ok(Vec::new());
        }
        if self == Self::Cursor {
            config.entry("version").or_insert(1.into());
        }
        let entries = list(config, &["hooks", self.event()])?;
        let at = old.as_ref().map_or(entries.len(), |(at, _)| *at);
        // Codex trusts a hook by its place, so those after it must not move.
        let gap = (self == Self::Codex && at + 1 < entries.len()).then(|| json!({"hooks": []}));
        entries.splice(at..entries.len().min(at + 1), command.as_ref().map(|it| self.entry(it)).or(gap));
        prune(config, &["hooks", self.event()]);
        if let Some((trusted, _)) = trust.first_mut() {
            old.iter().try_for_each(|(at, old)| self.trust(trusted, path, *at, old, false))?;
            command.iter().try_for_each(|command| self.trust(trusted, path, at, command, true))?;
        }
        Ok(files.into_iter().map(|(data, path)| (path, data)).collect())
    }

    /// Notes in `trusted` whether the client is to run the entry that is `at` its place in `file`.
    fn trust(self, trusted: &mut Object, file: &Path, at: usize, command: &str, does: bool) -> Outcome {
        if self == Self::Hermes {
            let all = list(trusted, &["approvals"])?;
            all.retain(|it| {
                it.get("command") != Some(&command.into()) || it.get("event") != Some(&self.event().into())
            });
            all.extend(does.then(|| json!({"event": self.event(), "command": command})));
            return Ok(());
        }
        let handler =
            json!({"async": false, "command": command, "timeout": self.timeout().as_secs(), "type": "command"});
        let hash = hex::encode(Sha256::digest(json!({"event_name": "pre_tool_use", "hooks": [handler]}).to_string()));
        let keys = ["hooks", "state", &format!("{}:pre_tool_use:{at}:0", file.display())];
        *slot(trusted, &keys)? = if does { json!({"trusted_hash": format!("sha256:{hash}")}) } else { json!({}) };
        prune(trusted, &keys);
        Ok(())
    }

    pub fn check_switches(self) -> Outcome {
        let switches = [("disableAllHooks", true), ("hooksConfig/enabled", false), ("features/hooks", false)];
        for (path, (key, off)) in self.files().iter().cartesian_product(switches) {
            if Value::from(data(path)?).pointer(&format!("/{key}")) == Some(&off.into()) {
                return Err(format!("{} in {} switches all hooks off", key.replace('/', "."), path.display()).into());
            }
        }
        Ok(())
    }

    /// Whether the client will run its entry, and that refuses what it has to. `None` if there is none.
    pub fn check(self) -> Option<Result<String, String>> {
        let config = data(self.files().first()?).ok()?;
        let (at, command) = self.find(&config)?;
        let trial = || -> Outcome<String> {
            let whole = Value::from(config.clone());
            self.check_switches()?;
            let matcher = whole.pointer(&format!("/hooks/{}/{at}/matcher", self.event())).and_then(Value::as_str);
            if matcher.is_some_and(|matcher| !["", "*", ".*"].contains(&matcher)) {
                return Err("its `matcher` leaves tools out".into());
            }
            for (path, wanted) in self.amend(Some(command.clone()), true)? {
                let now = Value::from(data(&path)?);
                if !is_part(&wanted.into(), &now) {
                    let what = if now == whole { "has a changed entry" } else { "does not trust it, so it is skipped" };
                    return Err(format!("{} {what}", path.display()).into());
                }
            }
            match [self.tell(&command, "true")?, self.tell(&command, "deskgate approve 0")?] {
                [None, Some(said)] if said.contains("for the person") => {
                    Ok("it is trusted, and has refused a trial".into())
                }
                [Some(said), _] => Err(format!("it refuses everything: {said}").into()),
                _ => Err("it lets an agent approve its own requests".into()),
            }
        };
        Some(trial().map_err(|why| why.to_string()))
    }

    /// Runs `command` as the client would before `script`. Returns the reason if it is refused.
    fn tell(self, command: &str, script: &str) -> Outcome<Option<String>> {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/c") } else { ("sh", "-c") };
        let mut child = Command::new(shell);
        let mut child =
            child.args([flag, command]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let input = json!({"command": script});
        let message = json!({"hook_event_name": self.event(), "session_id": "doctor", "cwd": "/", "tool_name": "Bash", "tool_input": input});
        // One that cannot start says so itself.
        let _ = child.stdin.take().map(|mut input| write!(input, "{message}"));
        let output = child.wait_with_output()?;
        let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        match output.status.code() {
            Some(0) if self == Self::Hermes && !output.stdout.is_empty() => Ok(Some(said)),
            Some(0) => Ok(None),
            Some(2) if self != Self::Hermes => Ok(Some(said)),
            _ => Err(format!("it does not start, which a client may overlook: {said}").into()),
        }
    }
}

pub fn data(path: &Path) -> Outcome<Object> {
    Ok(edit::read(path, &read_text(path)?.unwrap_or_default())?)
}

pub fn list<'a>(config: &'a mut Object, keys: &[&str]) -> Outcome<&'a mut Vec<Value>> {
    let value = slot(config, keys)?;
    if value.is_null() {
        *value = json!([]);
    }
    Ok(value.as_array_mut().ok_or_else(|| format!("the client's {} is no list", keys.join(".")))?)
}

/// Takes out what has become empty along these keys.
pub fn prune(config: &mut Object, keys: &[&str]) {
    let Some((first, rest)) = keys.split_first() else { return };
    config.get_mut(*first).and_then(Value::as_object_mut).into_iter().for_each(|inner| prune(inner, rest));
    config.retain(|key, value| key != first || (*value != json!({}) && *value != json!([])));
}

/// Whether `whole` has all that `part` has. A client adds notes of its own to what it trusts.
fn is_part(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            whole.get("enabled").is_none_or(|it| *it != false || part.contains_key("enabled"))
                && part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| is_part(part, whole)))
        }
        (Value::Array(part), Value::Array(whole)) => part.iter().all(|part| whole.iter().any(|it| is_part(part, it))),
        _ => part == whole,
    }
}
