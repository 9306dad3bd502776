//! A call of a client's own tool, which the client carries out itself once deskgate has let it pass.

mod files;
mod shell;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Plan, PlanContext, tool};
use crate::config::Settings;
use crate::gate::Step;
use crate::outcome::{Reply, Result, invalid};
use crate::policy::shell::{DESTRUCTIVE, KNOWN_COMMANDS};
use crate::policy::{About, Facts, Finding, Host, KNOWN_FILES, Level, built_in, judge_arguments, judge_tool, wildcard};
use crate::secrets::scrub_value;
use crate::text::{clip, digest, quoted, shell_quoted};

pub struct Hooked {
    pub tool: String,
    pub input: Value,
    pub cwd: PathBuf,
    pub session: String,
    /// The client's files that make it call the hook.
    pub entry: Vec<PathBuf>,
}

/// The contents of `policies/clients.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownTools {
    tools: HashMap<Class, Vec<String>>,
    paths: Vec<String>,
    folders: Vec<String>,
}

static KNOWN: LazyLock<KnownTools> = LazyLock::new(|| built_in(include_str!("../../../policies/clients.yaml")));

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Class {
    Shell,
    Powershell,
    Code,
    Write,
    Delete,
    Read,
    Fetch,
    Desktop,
    Plain,
}

impl Hooked {
    /// Has the lists that it needs read on another thread, while this one opens the databases.
    pub fn warm_up(&self) {
        let is_shell = self.class() == Some(Class::Shell);
        std::thread::spawn(move || {
            is_shell.then(|| (LazyLock::force(&DESTRUCTIVE), LazyLock::force(&KNOWN_COMMANDS)));
            LazyLock::force(&KNOWN_FILES);
        });
    }

    /// Whether it is one of deskgate's MCP tools, which is judged when it arrives there.
    pub fn is_own(&self, settings: &Settings) -> bool {
        let rest = ["mcp__deskgate__", "mcp_deskgate_", "MCP:"].iter().find_map(|start| self.tool.strip_prefix(start));
        rest.is_some_and(|name| tool(name).is_some() || settings.server_of(name).is_some())
    }

    /// What the record keeps of it, and what a retry has in common with it.
    pub fn arguments(&self) -> Value {
        scrub_value(&match self.class() {
            Some(Class::Shell | Class::Powershell | Class::Code) => {
                json!({"command": self.script(), "cwd": self.folder()})
            }
            Some(Class::Write | Class::Delete | Class::Read) => {
                json!({"paths": Vec::from_iter(self.files().into_iter().map(|(path, _)| path))})
            }
            Some(Class::Plain | Class::Desktop) => json!({}),
            _ => self.input.clone(),
        })
    }

    fn class(&self) -> Option<Class> {
        let is_it = |names: &Vec<String>| names.iter().any(|name| wildcard(name, &self.tool));
        KNOWN.tools.iter().find(|(_, names)| is_it(names)).map(|(class, _)| *class)
    }

    /// Its command or its code.
    fn script(&self) -> Option<String> {
        match ["command", "cmd", "code"].into_iter().find_map(|key| self.input.get(key))? {
            Value::Array(words) => {
                Some(Vec::from_iter(words.iter().flat_map(Value::as_str).map(shell_quoted)).join(" "))
            }
            other => other.as_str().map(str::to_owned),
        }
    }

    fn folder(&self) -> PathBuf {
        let given = KNOWN.folders.iter().find_map(|key| self.input.get(key)?.as_str());
        self.cwd.join(crate::links::expand(given.unwrap_or_default())).components().collect()
    }

    /// It would reach past deskgate, for this reason.
    fn bypass(&self, reason: String) -> Step {
        Step::new("call", quoted(&self.tool), Facts { bypass: Some(reason), ..Facts::of(Finding::input()) })
    }

    fn fetch(&self) -> Step {
        let words = texts(&self.input, &|_| true).into_iter().flat_map(str::split_whitespace);
        let urls = Vec::from_iter(words.filter(|word| word.starts_with("http")).flat_map(url::Url::parse));
        let reach = |host| Finding { about: About::host(host), ..Finding::new(Level::L1, None, "it fetches a page") };
        let findings = [Finding::look()].into_iter().chain(urls.iter().flat_map(Host::of).map(reach)).collect();
        let first = urls.first().map(|url| url.to_string()).unwrap_or_default();
        let mut step =
            Step::new("fetch", quoted(&first), Facts { findings, same_as: vec!["web_fetch"], ..Facts::default() });
        step.description.label = first;
        step
    }

    fn other(&self, cx: &PlanContext) -> Result<Step> {
        let name = self.tool.rsplit("__").next().unwrap_or_default().trim_start_matches("MCP:");
        let findings = [judge_tool(&json!({"name": name}), None, false), judge_arguments(name, &self.input)].concat();
        let mut step = Step::new("call", quoted(&self.tool), Facts { findings, ..Facts::default() });
        step.description.detail = clip(&format!("{:#}", scrub_value(&self.input)), 20_000);
        let changes = step.has_kind();
        // What it takes for a path may be none.
        for target in self.files().iter().filter_map(|(path, _)| files::target(cx, path, true).ok()) {
            self.guard(cx, &mut step, &target.path, changes, false);
        }
        Ok(step)
    }
}

impl Plan for Hooked {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let pass = |step: Step| step.doing(|_| Ok(Reply::ok()));
        let mut step = match self.class() {
            Some(class @ (Class::Shell | Class::Powershell | Class::Code)) => {
                let script = self.script().ok_or_else(|| invalid(format!("{} has no command.", quoted(&self.tool))))?;
                match class == Class::Shell && script.starts_with("apply_patch") && !self.files().is_empty() {
                    true => self.touch_files(cx, Class::Write, Some(self.run(cx, class, &script)?))?,
                    false => pass(self.run(cx, class, &script)?),
                }
            }
            Some(class @ (Class::Write | Class::Delete | Class::Read)) => self.touch_files(cx, class, None)?,
            Some(Class::Fetch) => pass(self.fetch()),
            Some(Class::Desktop) => pass(self.bypass(format!("{} sends input to the desktop", quoted(&self.tool)))),
            Some(Class::Plain) => pass(Step::new("call", quoted(&self.tool), Facts::of(Finding::look()))),
            None => pass(self.other(cx)?),
        };
        // A model describes the same command in other words each time.
        let input = if step.facts.script.is_some() { String::new() } else { self.input.to_string() };
        step.binding.unseen.push(digest([&*self.session, &input]));
        Ok(step)
    }
}

/// The texts in `value`, at any depth, under the keys that are `wanted`.
fn texts<'a>(value: &'a Value, wanted: &dyn Fn(&str) -> bool) -> Vec<&'a str> {
    let listed = |value: &'a Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let fields = listed(value).iter().filter_map(Value::as_object).flatten();
    let within = |(key, value): (&String, &'a Value)| {
        let own = listed(value).iter().filter_map(Value::as_str).filter(|_| wanted(key));
        Vec::from_iter(own.chain(texts(value, wanted)))
    };
    fields.flat_map(within).collect()
}
