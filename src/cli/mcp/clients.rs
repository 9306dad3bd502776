//! Where other MCP clients keep their servers, and what their entries mean in deskgate's config.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::cli::install::{CLAUDE_DESKTOP, claude_from_store};
use crate::links;
use crate::outcome::Object;

/// Each client's files. A relative one is a project's, in the working directory.
const FILES: [(&str, &[&str]); 7] = [
    ("claude-code", &["~/.claude.json", ".mcp.json"]),
    (
        "claude-desktop",
        &[
            "~/.config/Claude/claude_desktop_config.json",
            "~/Library/Application Support/Claude/claude_desktop_config.json",
            "~/AppData/Roaming/Claude/claude_desktop_config.json",
        ],
    ),
    ("codex", &["~/.codex/config.toml", ".codex/config.toml"]),
    ("cursor", &["~/.cursor/mcp.json", ".cursor/mcp.json"]),
    ("gemini", &["~/.gemini/settings.json", ".gemini/settings.json"]),
    ("hermes", &["~/.hermes/config.yaml", "~/AppData/Local/hermes/config.yaml"]),
    (
        "vscode",
        &[
            "~/.config/Code/User/mcp.json",
            "~/Library/Application Support/Code/User/mcp.json",
            "~/AppData/Roaming/Code/User/mcp.json",
            ".vscode/mcp.json",
        ],
    ),
];

/// The files that exist of those that `sources` stand for.
pub fn files(sources: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let of = |client: Option<&Path>| {
        let is_meant = |name: &str, client: &Path| client == name || (client == "claude" && name.starts_with("claude"));
        let known = FILES.iter().filter(|(name, _)| client.is_none_or(|client| is_meant(name, client)));
        let stored = known.clone().find(|(name, _)| *name == "claude-desktop").and_then(|_| claude_from_store());
        let usual = known.flat_map(|(_, files)| files.iter().map(|file| links::expand(file)));
        usual.chain(stored.map(|folder| folder.join(CLAUDE_DESKTOP))).collect::<Vec<_>>()
    };
    let mut all = if sources.is_empty() { of(None) } else { Vec::new() };
    for source in sources {
        match of(Some(source)) {
            known if !known.is_empty() => all.extend(known),
            _ if source.is_file() => all.push(source.clone()),
            _ => {
                let known = FILES.map(|(name, _)| name).join(", ");
                return Err(format!("{} is neither a file nor one of {known}", source.display()));
            }
        }
    }
    Ok(all.iter().filter_map(|path| path.canonicalize().ok()).unique().collect())
}

/// The maps of servers in a client's config, as JSON pointers.
pub fn sections(config: &Value) -> Vec<String> {
    let all = ["/mcpServers", "/mcp_servers", "/servers", "/mcp/servers", &of_project("mcpServers")].map(str::to_owned);
    all.into_iter().filter(|pointer| config.pointer(pointer).is_some_and(Value::is_object)).collect()
}

/// Where Claude Code keeps a key for the working directory.
fn of_project(key: &str) -> String {
    let project = std::env::current_dir().unwrap_or_default().to_string_lossy().replace('~', "~0").replace('/', "~1");
    format!("/projects/{project}/{key}")
}

/// The servers of `file` that are switched off in a list apart from their entries.
pub fn switched_off(file: &Path, config: &Value) -> Vec<Value> {
    let list = |config: &Value, pointer: &str| config.pointer(pointer).and_then(Value::as_array).cloned();
    let read = |name: &str| serde_json::from_slice(&std::fs::read(links::expand(name)).ok()?).ok();
    let mut lists = vec![list(config, "/mcp/excluded"), list(config, &of_project("disabledMcpServers"))];
    if file.ends_with(".mcp.json") {
        let settings =
            ["~/.claude.json", "~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"];
        let pointers =
            [of_project("disabledMcpjsonServers"), of_project("disabledMcpServers"), "/disabledMcpjsonServers".into()];
        for settings in settings.into_iter().filter_map(read) {
            lists.extend(pointers.iter().map(|pointer| list(&settings, pointer)));
        }
    }
    lists.into_iter().flatten().flatten().collect()
}

pub fn is_deskgate(name: &str, entry: &Value) -> bool {
    let arguments = entry.get("args").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let words: Vec<&str> = entry.get("command").into_iter().chain(arguments).filter_map(Value::as_str).collect();
    let is_us = |word: &str| Path::new(word).file_stem().is_some_and(|stem| stem == env!("CARGO_PKG_NAME"));
    is_us(name)
        || words.first().is_some_and(|command| is_us(command))
        || words.windows(2).any(|pair| matches!(pair, [program, "serve"] if is_us(program)))
}

/// The entry in deskgate's words, and the keys that have no meaning there.
pub fn translate(file: &Path, entry: &Object) -> (Object, Vec<String>) {
    let (mut ours, mut dropped) = (Object::new(), Vec::new());
    let counts_millis = file.extension().is_some_and(|ending| ending == "json");
    let variable = |name: &Value| format!("${{{}}}", name.as_str().unwrap_or_default());
    for (key, value) in entry.iter().filter(|(_, value)| !value.is_null()) {
        let mut add = |section: &str, key: &str, value: Value| {
            ours.entry(section).or_insert(json!({})).as_object_mut().map(|fields| fields.insert(key.into(), value));
        };
        let pairs = value.as_object().into_iter().flatten();
        match key.as_str() {
            "tools" if pairs.clone().any(|(_, it)| it.is_object()) => dropped.push(key.clone()),
            "env" | "headers" | "tools" => pairs.for_each(|(name, value)| add(key, name, value.clone())),
            "http_headers" => pairs.for_each(|(name, value)| add("headers", name, value.clone())),
            "env_http_headers" => pairs.for_each(|(name, value)| add("headers", name, variable(value).into())),
            "bearer_token_env_var" => add("headers", "Authorization", format!("Bearer {}", variable(value)).into()),
            "env_vars" => value
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|name| add("env", name.as_str().unwrap_or_default(), variable(name).into())),
            "includeTools" | "enabled_tools" => add("tools", "allow", value.clone()),
            "excludeTools" | "disabled_tools" | "disabledTools" => add("tools", "deny", value.clone()),
            "oauth" if counts_millis => {
                for (theirs, key) in
                    [("clientId", "client_id"), ("clientSecret", "client_secret"), ("callbackPort", "redirect_port")]
                {
                    value.get(theirs).into_iter().for_each(|value| add("oauth", key, value.clone()));
                }
                ours.insert("auth".into(), "oauth".into());
            }
            other => {
                let name = match other {
                    "httpUrl" | "serverUrl" => "url",
                    "timeout" if counts_millis => "timeout_ms",
                    "tool_timeout_sec" => "timeout",
                    "startup_timeout_sec" => "connect_timeout",
                    "command" | "args" | "cwd" | "url" | "type" | "transport" | "auth" | "oauth" | "enabled"
                    | "disabled" | "sampling" | "timeout" | "connect_timeout" | "description" => other,
                    _ => {
                        dropped.push(key.clone());
                        continue;
                    }
                };
                ours.insert(name.into(), value.clone());
            }
        }
    }
    // The editors' own variables are known now, and would not be later.
    let is_editors = |folder: &&Path| folder.ends_with(".vscode") || folder.ends_with(".cursor");
    let project = file.parent().filter(is_editors).and_then(Path::parent);
    let project = project.map_or_else(|| std::env::current_dir().unwrap_or_default(), Path::to_owned);
    let is_gemini = file.components().any(|part| part.as_os_str() == ".gemini");
    let is_there = |word: &str| word.contains('.') && Path::new(word).is_relative() && project.join(word).exists();
    let is_relative = |word: &Value| word.as_str().is_some_and(is_there);
    if ours.get("args").and_then(Value::as_array).into_iter().flatten().chain(ours.get("command")).any(is_relative) {
        ours.entry("cwd").or_insert(json!(project));
    }
    let (mut ours, bare) = (Value::from(ours), regex::Regex::new(r"\$([A-Z_][A-Z0-9_]*)").ok());
    each_text(&mut ours, &|text| {
        let text = text.replace("${workspaceFolder}", &project.to_string_lossy());
        let text = text.replace("${userHome}", "${HOME}").replace("${input:", "${");
        bare.as_ref().filter(|_| is_gemini).map_or(text.clone(), |bare| bare.replace_all(&text, "$${$1}").into_owned())
    });
    (ours.as_object().cloned().unwrap_or_default(), dropped)
}

fn each_text(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, change)),
        _ => {}
    }
}
