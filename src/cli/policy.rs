//! `deskgate policy check`, `accept` and `explain`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{ConfigOptions, Outcome, confirm, say, store};
use crate::config::{Home, Settings, read_text};
use crate::desktop::process;
use crate::policy::{
    App, AppName, Chord, Control, Facts, Finding, Judge, KNOWN_APPS, Others, Reach, Role, Surroundings, decide,
};
use crate::router;
use crate::store::Change;
use crate::text::visible;
use crate::tools::tool_names;

#[derive(Args)]
pub struct Question {
    #[command(flatten)]
    about: About,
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
}

pub fn check(options: ConfigOptions) -> Outcome {
    let source = options.source(&Home::find()?, Vec::new())?;
    let loaded = router::load(&store()?, &source)?;
    let (settings, apps) = (&loaded.settings, &loaded.settings.policy.apps);
    let names = |names: &[AppName]| names.iter().map(AppName::as_str).collect::<Vec<_>>().join(", ");
    say(format!(
        "{}: {}",
        source.file.display(),
        if source.file.exists() { "ok" } else { "not there, so the defaults apply" }
    ))?;
    say(format!("  profile  {}", settings.profile))?;
    say(format!("  allowed  {}", if apps.allow.is_empty() { "no app".into() } else { names(&apps.allow) }))?;
    let rest = if apps.others == Others::Hide { "every app that is not allowed" } else { "password managers" };
    say(format!(
        "  hidden   {}{rest}",
        apps.hide.iter().map(|name| format!("{}, ", name.as_str())).collect::<String>()
    ))?;
    say(format!("  rules    {}", settings.policy.user_rules.len()))?;
    for warning in &settings.warnings {
        say(format!("Warning: {warning}"))?;
    }
    if !loaded.changes.is_empty() {
        say("It has changed since it was last accepted, and is not in force until you run `deskgate policy accept`.")?;
    }
    Ok(())
}

pub fn accept(options: ConfigOptions) -> Outcome {
    let (store, source) = (store()?, options.source(&Home::find()?, Vec::new())?);
    let changes = router::load(&store, &source)?.into_changes();
    if changes.is_empty() {
        return Ok(say("Nothing has changed.")?);
    }
    confirm(&changes.iter().map(difference).collect::<String>(), "Put this in force?")?;
    store.accept(&changes)?;
    Ok(say("Accepted. Running servers use it from their next call.")?)
}

fn difference(change: &Change) -> String {
    let (old, new) = (change.accepted.as_deref().unwrap_or_default(), change.found.as_deref().unwrap_or_default());
    let lines = similar::TextDiff::from_lines(old, new).unified_diff().missing_newline_hint(false).to_string();
    format!(
        "{}\n{}",
        visible(&change.path.to_string_lossy()),
        lines.split('\n').map(|line| visible(line) + "\n").collect::<String>()
    )
}

pub fn explain(question: Question) -> Outcome {
    let source = question.config.source(&Home::find()?, vec![question.app.clone()])?;
    let settings = Settings::load(&source, &tool_names(), &mut read_text)?;
    let named = std::path::Path::new(question.app.as_str());
    let (app, locale) = (
        App::at(named.canonicalize().ok().filter(|_| question.app.is_path()).as_deref().unwrap_or(named)),
        process::locale(None),
    );
    let judge = Judge { lexicon: &settings.lexicon, locale: &locale, terminal: KNOWN_APPS.is_terminal(&app) };

    let answer = |label: &str, keys: Option<Chord>, found: Vec<Finding>| {
        let findings = [Finding::input()].into_iter().chain(found).collect();
        let facts = Facts {
            tool: "computer".into(),
            reaches: vec![app.clone()],
            label: label.into(),
            keys,
            findings,
            ..Facts::default()
        };
        let decision = decide(&settings.policy, &facts);
        let (verdict, level) = (decision.verdict(), decision.level);
        say(match question.json {
            true => json!({"verdict": verdict, "level": level, "kinds": decision.kinds, "reasons": decision.reasons})
                .to_string(),
            false => format!("{verdict} ({level}): {}", decision.reasons.join("; ")),
        })
    };
    if let Some(keys) = question.about.keys {
        let found =
            if let Reach::Known(found) = judge.reach(keys, Some(&Control::default())) { found } else { Vec::new() };
        return Ok(answer("", Some(keys), found)?);
    }
    let file = question
        .about
        .labels
        .map(|path| std::fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display())));
    let file = file.transpose()?.unwrap_or_default();
    for label in question.about.label.as_deref().into_iter().chain(file.lines()) {
        let button = Control { role: Role::Button, name: label.trim().into(), ..Control::default() };
        answer(label, None, judge.press(&button, &Surroundings::default()))?;
    }
    Ok(())
}
