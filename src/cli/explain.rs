//! `deskgate policy explain`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::{ConfigOptions, Outcome, say, store};
use crate::config::{Home, Settings, Source, read_text};
use crate::desktop::Seat;
use crate::gate::{assess, findings, weigh};
use crate::outcome::Cause;
use crate::policy::{App, AppName, Chord, Facts, Policy, Rule};
use crate::process;
use crate::router::Router;
use crate::store::Store;
use crate::text::{quoted, visible};
use crate::tools::sandbox::Watches;
use crate::tools::spec::{COMPUTER, SHELL_EXEC};
use crate::tools::{Imagined, tool_names};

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
    keys: Option<String>,
    /// A command line for shell_exec
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    shell: Option<String>,
    /// A call of any tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
}

pub fn run(question: Question) -> Outcome {
    let Question { about, arguments, app, json, config } = question;
    // It is about the config as it is saved, accepted or not.
    let source = Source { trusted: true, ..config.source(&Home::find()?, vec![app.clone()])? };
    let settings = Settings::load(&source, &tool_names(), &mut read_text)?;
    let named = Path::new(app.as_str());
    let app = App::at(named.canonicalize().ok().filter(|_| app.is_path()).as_deref().unwrap_or(named));
    let (imagined, policy) = (Imagined { app, locale: process::locale(None) }, settings.policy.clone());
    let answer = |facts: Facts, brief| say(explanation(&policy, &facts, json, brief));

    if let Some(path) = about.labels {
        let file = read_text(&path)?.ok_or_else(|| format!("there is no file {}", path.display()))?;
        return Ok(file.lines().try_for_each(|label| answer(imagined.input(&settings, Some(label), None), true))?);
    }
    let (tool, arguments) = match (about.shell, about.keys, about.tool) {
        (Some(command), ..) => (SHELL_EXEC.into(), json!({"command": command})),
        (_, Some(keys), _) => {
            Chord::sequence(&keys).map(|_| (COMPUTER.into(), json!({"action": "key", "text": keys})))?
        }
        (.., Some(name)) => {
            let given = serde_json::from_str(arguments.as_deref().unwrap_or("{}"));
            (name, given.map_err(|error| format!("--arguments is no JSON: {error}"))?)
        }
        _ => return Ok(answer(imagined.input(&settings, about.label.as_deref(), None), false)?),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let _inside = runtime.enter();
    // Where there is no usable state, only earlier answers and other servers' tools are missing.
    let scratch = tempfile::tempdir()?;
    let home = if store().is_ok() { source.home.clone() } else { Home::at(scratch.path().into()) };
    let watches = Watches::new(&home, settings.into());
    let judged = Router::new(Store::open(&home)?, Source { home, ..source }, watches, Seat::host())?
        .explain(&tool, arguments, &imagined);
    // No server is started: its tools are taken as it listed them last.
    let facts = judged.map_err(|refusal| match refusal.cause {
        Some(Cause::ServerDown) => format!("{} is not known yet; run `deskgate mcp list` first", quoted(&tool)),
        _ => refusal.what,
    });
    Ok(answer(facts?, false)?)
}

fn explanation(policy: &Policy, facts: &Facts, json: bool, brief: bool) -> String {
    let decision = assess(policy, facts);
    let (verdict, level) = (decision.verdict(), decision.level());
    let mut object =
        json!({"verdict": verdict, "level": level, "kinds": decision.kinds(), "reasons": decision.reasons()});
    let mut text = visible(&format!("{verdict} ({level}): {}", decision.reasons().join("; ")));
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
                let outweighed = if decides { "" } else { " (outweighed)" };
                text += &format!("\n         rule {number} of the {source} says {}{outweighed}{because}", rule.then);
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
