//! `deskgate policy explain`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::{ConfigOptions, Outcome, say, store};
use crate::config::{Home, Search, Settings, read_text};
use crate::handoff::Handoff;
use crate::outcome::{Refusal, Status};
use crate::policy::{
    App, AppName, Chord, Control, Facts, Finding, Judge, KNOWN_APPS, Policy, Reach, Role, Rule, Surroundings, decide,
    findings, weigh,
};
use crate::process;
use crate::router::{Registry, foreign_facts};
use crate::text::{quoted, visible};
use crate::tools::{PlanContext, PlannedJob, ToolFamily, adapt, tool, tool_names};
use crate::upstream::Upstreams;

#[derive(Args)]
pub struct Question {
    #[command(flatten)]
    about: About,
    /// The arguments for --tool, as a JSON object
    #[arg(long, value_name = "JSON", requires = "tool")]
    arguments: Option<String>,
    /// The app that it happens in, for rules that name one
    #[arg(long, default_value = "app", hide_default_value = true)]
    app: AppName,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigOptions,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct About {
    /// A click on a button with this label
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    label: Option<String>,
    /// The same for each line of a file, with one answer a line
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// A chord such as ctrl+q, outside any text field
    #[arg(long, value_name = "CHORD", allow_hyphen_values = true)]
    keys: Option<Chord>,
    /// A command line for shell_exec
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    shell: Option<String>,
    /// A call of any tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
}

pub fn run(question: Question) -> Outcome {
    let Question { about, arguments, app, json, config } = question;
    let settings = Settings::load(&config.source(&Home::find()?, vec![app.clone()])?, &tool_names(), &mut read_text)?;
    let named = Path::new(app.as_str());
    let app = App::at(named.canonicalize().ok().filter(|_| app.is_path()).as_deref().unwrap_or(named));
    let scene = Imagined { settings: &settings, app, locale: process::locale(None) };
    let answer = |facts: Facts, brief| say(explanation(&settings.policy, &facts, json, brief));

    if let Some(path) = about.labels {
        let file = std::fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        return Ok(file.lines().try_for_each(|label| answer(scene.input(Some(label), None), true))?);
    }
    let facts = match (about.shell, about.tool) {
        (Some(command), _) => scene.call("shell_exec", json!({"command": command}))?,
        (_, Some(name)) => {
            let given = serde_json::from_str(arguments.as_deref().unwrap_or("{}"));
            scene.call(&name, given.map_err(|error| format!("--arguments is no JSON: {error}"))?)?
        }
        _ => scene.input(about.label.as_deref(), about.keys),
    };
    Ok(answer(facts, false)?)
}

/// An allowed app whose focus is on a readable control that is no text field, with no dialog around it.
struct Imagined<'a> {
    settings: &'a Settings,
    app: App,
    locale: String,
}

impl Imagined<'_> {
    fn input(&self, label: Option<&str>, keys: Option<Chord>) -> Facts {
        let judge = Judge {
            lexicon: &self.settings.lexicon,
            locale: &self.locale,
            terminal: KNOWN_APPS.is_terminal(&self.app),
        };
        let button = label.map(|label| Control { role: Role::Button, name: label.trim().into(), ..Control::default() });
        let mut findings = vec![Finding::input()];
        findings.extend(button.iter().flat_map(|button| judge.press(button, &Surroundings::default())));
        if let Some(Reach::Known(found)) = keys.map(|keys| judge.reach(keys, Some(&Control::default()))) {
            findings.extend(found);
        }
        let (reaches, label) = (vec![self.app.clone()], label.unwrap_or_default().into());
        Facts { tool: "computer".into(), reaches, label, keys, findings, ..Facts::default() }
    }

    fn call(&self, name: &str, arguments: Value) -> Outcome<Facts> {
        let Some(called) = tool(name) else {
            // No server is started: its tools are taken as it listed them last.
            let upstreams = Upstreams::new(&Home::find()?, &self.settings.servers);
            let entry =
                Registry::build(self.settings, &upstreams, &store()?)?.callable(self.settings, &upstreams, name);
            let unknown = |refusal: Refusal| match refusal.status {
                Status::Unavailable => format!("{} is not known yet; run `deskgate mcp list` first", quoted(name)),
                _ => refusal.what,
            };
            let entry = entry.map_err(unknown)?;
            let fitted = entry.foreign().and_then(|tool| tool.schema.adapt(arguments.clone()).ok());
            return Ok(foreign_facts(&entry, &fitted.unwrap_or(arguments)));
        };
        if name == "capability_call" {
            let capability = arguments.get("capability").and_then(Value::as_str).unwrap_or_default();
            let first = self.settings.capabilities.get(capability).and_then(|tools| tools.first());
            let first =
                first.ok_or_else(|| format!("there is no mapping for the capability {}", quoted(capability)))?;
            return self.call(first, arguments.get("arguments").cloned().unwrap_or(json!({})));
        } else if let Some(Search::Tool(searching)) = self.settings.search.as_ref().filter(|_| name == "web_search") {
            return self.call(searching, arguments);
        }
        if called.family == ToolFamily::Handoff {
            return Ok(Handoff::new(self.settings, &adapt(called, arguments)?)?.facts());
        } else if matches!(called.family, ToolFamily::Files | ToolFamily::Web | ToolFamily::Shell) {
            let ground = PlanContext { settings: self.settings, check: &|| Ok(()) };
            return Ok(PlannedJob::built_in(called, &adapt(called, arguments)?, None).next_step(&ground)?.facts);
        }
        let text = |key| arguments.get(key).and_then(Value::as_str);
        let looks =
            text("action").is_some_and(|action| ["screenshot", "zoom", "cursor_position", "wait"].contains(&action));
        let facts = match text("action") {
            _ if looks || !called.changes || called.family != ToolFamily::Screen => {
                Facts { findings: vec![Finding::look()], ..Facts::default() }
            }
            Some("key" | "hold_key") => self.input(None, Some(text("text").unwrap_or_default().parse()?)),
            _ => self.input(text("label"), None),
        };
        Ok(Facts { tool: name.into(), same_as: (!facts.reaches.is_empty()).then_some("computer"), ..facts })
    }
}

fn explanation(policy: &Policy, facts: &Facts, json: bool, brief: bool) -> String {
    let decision = decide(policy, facts);
    let (verdict, level) = (decision.verdict(), decision.level);
    let mut object = json!({"verdict": verdict, "level": level, "kinds": decision.kinds, "reasons": decision.reasons});
    let mut text = visible(&format!("{verdict} ({level}): {}", decision.reasons.join("; ")));
    let mut all = Vec::new();
    for finding in findings(policy, facts).iter().filter(|_| !brief) {
        let ((verdict, deciding), mut matched) = (weigh(policy, facts, finding), Vec::new());
        text += &format!("\n  {verdict:<6} {} {}", finding.level, visible(&finding.reason));
        for (source, rules) in [("config", &policy.user_rules), ("profile", &policy.profile_rules)] {
            for (rule, number) in rules.iter().zip(1..).filter(|(rule, _): &(&Rule, u32)| rule.applies(facts, finding))
            {
                let decides = deciding.is_some_and(|deciding| std::ptr::eq(deciding, rule));
                let because =
                    rule.because.as_ref().map(|because| format!(": {}", visible(because))).unwrap_or_default();
                text += &format!(
                    "\n         rule {number} of the {source} says {}{}{because}",
                    rule.then,
                    if decides { "" } else { " (outweighed)" }
                );
                matched.push(json!({"source": source, "number": number, "then": rule.then, "because": rule.because, "decides": decides}));
            }
        }
        all.push(json!({"verdict": verdict, "level": finding.level, "kind": finding.kind, "reason": finding.reason, "rules": matched}));
    }
    if let Some(fields) = object.as_object_mut().filter(|_| !brief) {
        fields.insert("findings".into(), all.into());
    }
    if json { object.to_string() } else { text }
}
