//! Every tool that there is, built in or upstream: its name, definition and level, and whether it can be called.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::config::{Search, Server, Settings};
use crate::outcome::{Cause, Object, Result, Status};
use crate::policy::{Finding, Judge, Level, Role, Surroundings, judge_tool};
use crate::store::Store;
use crate::text::{digest, quoted, suggestion};
use crate::tools::{Schema, ToolSpec, tools};
use crate::upstream::{Health, Upstream, Upstreams, text};

/// Clients put a prefix of their own in front, and allow 64 characters in all.
const LONGEST_NAME: usize = 48;
/// What a model reads of a tool, and what sets its level.
const WATCHED: [&str; 4] = ["title", "description", "inputSchema", "annotations"];

#[derive(Default)]
pub struct Registry {
    pub entries: Vec<Arc<RegisteredTool>>,
    by_name: HashMap<String, usize>,
}

pub struct RegisteredTool {
    pub name: String,
    /// As `tools/list` gives it.
    pub definition: Value,
    /// The least level of a call.
    pub level: Level,
    pub standing: Standing,
    pub origin: Origin,
}

pub enum Origin {
    BuiltIn(&'static ToolSpec),
    Upstream(Foreign),
}

pub struct Foreign {
    pub upstream: Arc<Upstream>,
    /// What its own server calls it.
    pub name: String,
    pub schema: Schema,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Available,
    /// The config's `tools` list does not let it through, or gives it nothing to use.
    Filtered,
    /// It is beyond `mcp.max_tools_per_server`.
    LeftOut,
    /// Its definition has changed.
    Held,
}

impl Registry {
    pub fn build(settings: &Settings, upstreams: &Upstreams, store: &Store) -> Result<Self> {
        let mut registry = Self::default();
        for tool in tools() {
            let standing = if (tool.is_usable)(settings) { Standing::Available } else { Standing::Filtered };
            let level = settings.policy.tool_levels.get(tool.name).map_or(tool.level, |least| tool.level.max(*least));
            let (name, definition) = (tool.name.into(), tool.definition());
            registry.add(RegisteredTool { name, definition, level, standing, origin: Origin::BuiltIn(tool) });
        }
        for (server, upstream) in settings.servers.iter().filter_map(|it| Some((it, upstreams.get(&it.name)?))) {
            // Many clients list the tools only once, so a server that is still starting stands in with those of last time.
            let (listed, is_live) = match (upstream.tools(), upstream.health()) {
                (Some(listed), _) => (listed, true),
                (None, Health::Starting) => {
                    (Arc::new(store.last_listing(&server.name, &upstream.identity)?.unwrap_or_default()), false)
                }
                (None, _) => continue,
            };
            if is_live {
                store.keep_listing(&server.name, &upstream.identity, &listed)?;
            }
            registry.add_server(settings, store, server, &upstream, &listed)?;
        }
        Ok(registry)
    }

    pub fn get(&self, name: &str) -> Option<&Arc<RegisteredTool>> {
        self.entries.get(*self.by_name.get(name)?)
    }

    pub fn listed<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a RegisteredTool> {
        let is_listed = move |entry: &&RegisteredTool| {
            entry.standing == Standing::Available && (entry.level == Level::L1 || !settings.policy.observe_only)
        };
        self.entries.iter().map(Arc::as_ref).filter(is_listed)
    }

    pub fn of_server<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a RegisteredTool> {
        let entries = self.entries.iter().map(Arc::as_ref);
        entries.filter(move |entry| entry.foreign().is_some_and(|tool| tool.upstream.name == name))
    }

    /// For the panel: the settings in short, each server and each tool.
    pub fn overview(&self, settings: &Settings, upstreams: &Upstreams) -> Object {
        let tool = |entry: &Arc<RegisteredTool>| json!({"name": entry.name, "server": entry.foreign().map(|tool| &tool.upstream.name), "level": entry.level, "standing": entry.standing});
        let all = [
            ("config", json!(settings.files.first().map(|file| file.to_string_lossy()))),
            ("profile", json!(settings.profile)),
            ("allowed", json!(settings.policy.apps.allow)),
            ("stop_key", json!(settings.stop_key.to_string())),
            ("upstreams", settings.servers.iter().map(|server| upstreams.report(&server.name)).collect()),
            ("tools", self.entries.iter().map(tool).collect()),
        ];
        all.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// The tool, or why it cannot be called. A refusal has a `reason` for programs.
    pub fn callable(&self, settings: &Settings, upstreams: &Upstreams, name: &str) -> Result<Arc<RegisteredTool>> {
        let refuse = |status: Status, cause: Cause, what: String| status.because(what).caused_by(cause);
        let filtered = |what| refuse(Status::NotFound, Cause::FilteredOut, what);
        let (shown, server) = (quoted(name), settings.server_of(name));
        let Some(entry) = self.get(name) else {
            let state = server.map(|server| (server, upstreams.get(&server.name).map(|upstream| upstream.report())));
            return Err(match state {
                Some((server, None)) => {
                    filtered(format!("The server {} is disabled in the config.", quoted(&server.name)))
                }
                Some((server, Some(report))) if text(&report, "state") != "up" => refuse(
                    Status::Unavailable,
                    Cause::ServerDown,
                    format!("The server {} is down: {}.", quoted(&server.name), text(&report, "problem")),
                ),
                _ => {
                    // The prefix that all other servers' tools share says nothing of what they do.
                    let is_near = |entry: &&RegisteredTool| {
                        let may_be_meant = entry.name.ends_with(name) || strsim::levenshtein(name, &entry.name) <= 3;
                        entry.foreign().is_none() || may_be_meant
                    };
                    let hint = suggestion(name, self.listed(settings).filter(is_near).map(|entry| entry.name.as_str()));
                    refuse(Status::NotFound, Cause::NoSuchTool, format!("There is no tool {shown}.{hint}"))
                }
            });
        };
        match entry.standing {
            Standing::Available => Ok(Arc::clone(entry)),
            Standing::Filtered if entry.foreign().is_none() => {
                Err(refuse(Status::NotFound, Cause::NoMapping, format!("The config has nothing for {shown} to use.")))
            }
            Standing::Filtered => Err(filtered(format!("The tool {shown} is filtered out by the config."))),
            Standing::LeftOut => {
                Err(filtered(format!("The tool {shown} is filtered out by mcp.max_tools_per_server.")))
            }
            Standing::Held => {
                let why = "its definition has changed, and the person has not trusted the new one";
                Err(refuse(Status::DeniedByPolicy, Cause::Held, format!("The tool {shown} is held: {why}.")))
            }
        }
    }

    fn add(&mut self, entry: RegisteredTool) {
        self.by_name.insert(entry.name.clone(), self.entries.len());
        self.entries.push(Arc::new(entry));
    }

    fn add_server(
        &mut self,
        settings: &Settings,
        store: &Store,
        server: &Server,
        upstream: &Arc<Upstream>,
        listed: &[Value],
    ) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        let listed: Vec<&Value> =
            listed.iter().filter(|tool| !text(tool, "name").is_empty() && seen.insert(text(tool, "name"))).collect();
        let field = |tool: &Value, key| Some((key, tool.get(key).filter(|it| !it.is_null())?.clone()));
        let output = |tool: &Value| ("outputSchema", tool.get("outputSchema").cloned().unwrap_or_default());
        let watched =
            |tool: &Value| WATCHED.into_iter().filter_map(|key| field(tool, key)).chain([output(tool)]).collect();
        let definitions: Vec<_> = listed.iter().map(|tool| (text(tool, "name"), watched(tool))).collect();
        let drifted = store.drifted(&server.name, &definitions)?;
        let mut room = settings.mcp.max_tools_per_server.map_or(usize::MAX, usize::from);
        for (tool, drifted) in listed.into_iter().zip(drifted) {
            let own = text(tool, "name");
            let name = public_name(server, own, |name| self.by_name.contains_key(name));
            let standing = match room {
                _ if !server.tools.lets([own, &name]) => Standing::Filtered,
                0 => Standing::LeftOut,
                _ => {
                    room -= 1;
                    if drifted { Standing::Held } else { Standing::Available }
                }
            };
            let searches =
                matches!(&settings.search, Some(Search::Tool(search)) if *search == name).then_some(Level::L1);
            let configured = settings.policy.tool_levels.get(&name).copied().or(searches).or(server.level);
            let mut findings = judge_tool(tool, configured, server.trusted);
            if !own.is_ascii() {
                let button =
                    crate::policy::Control { role: Role::Button, name: own.replace('_', " "), ..Default::default() };
                let judge = Judge { lexicon: &settings.lexicon, locale: "", terminal: false, file_manager: false };
                findings.extend(judge.press(&button, &Surroundings::default()));
            }
            let level = findings.iter().map(|finding| finding.level).max().unwrap_or(Level::L3);
            let definition = public_definition(tool, &name, level);
            let schema = Schema::new(definition.get("inputSchema").cloned().unwrap_or_default());
            let origin =
                Origin::Upstream(Foreign { upstream: Arc::clone(upstream), name: own.into(), schema, findings });
            self.add(RegisteredTool { name, definition, level, standing, origin });
        }
        Ok(())
    }
}

impl RegisteredTool {
    pub fn foreign(&self) -> Option<&Foreign> {
        if let Origin::Upstream(foreign) = &self.origin { Some(foreign) } else { None }
    }

    pub fn built_in(&self) -> Option<&'static ToolSpec> {
        if let Origin::BuiltIn(tool) = self.origin { Some(tool) } else { None }
    }
}

/// A name that any client takes. One that had to be altered ends in a digest, so it does not depend on the others.
pub fn public_name(server: &Server, own: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let wanted = format!("{}{own}", server.prefix);
    let plain: String = wanted.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if plain == wanted && plain.len() <= LONGEST_NAME && !is_taken(&plain) {
        return plain;
    }
    let start: String = plain.chars().take(LONGEST_NAME - 9).collect();
    format!("{start}_{}", digest([server.name.as_str(), own]).get(..8).unwrap_or_default())
}

fn public_definition(tool: &Value, name: &str, level: Level) -> Value {
    let mut fields = tool.as_object().cloned().unwrap_or_default();
    fields.insert("name".into(), name.into());
    // Tasks are not passed on.
    fields.shift_remove("execution");
    let schema = fields.entry("inputSchema").or_insert(Value::Null);
    let mut object = schema.as_object().cloned().unwrap_or_default();
    object.entry("type").or_insert("object".into());
    *schema = object.into();
    // Some clients refuse a tool without annotations.
    if !fields.get("annotations").is_some_and(Value::is_object) {
        let hints = json!({"readOnlyHint": level == Level::L1, "destructiveHint": level == Level::L3});
        fields.insert("annotations".into(), hints);
    }
    fields.into()
}
