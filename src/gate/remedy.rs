//! The rules that would let an action run without a question from now on, and as little else as rules can.

use serde_json::{Value, json};

use super::{assess, findings, weigh};
use crate::outcome::Object;
use crate::policy::{About, Facts, Finding, Invocation, Kind, Policy, Rule, Verdict};

/// More than a person would read before saying yes.
const MOST_RULES: usize = 5;
const LONGEST_SCRIPT: usize = 1000;

/// As they would stand in the config. Empty if no rule would do it.
pub(super) fn remedy(policy: &Policy, facts: &Facts) -> Vec<Value> {
    let mut rules: Vec<Value> = Vec::new();
    for finding in findings(policy, facts).iter().filter(|finding| weigh(policy, facts, finding).0 == Verdict::Ask) {
        let Some(rule) = matching(facts, finding).map(|when| json!({"match": when, "then": "notify"})) else {
            return Vec::new();
        };
        if !rules.contains(&rule) {
            rules.push(rule);
        }
        if rules.len() > MOST_RULES {
            return Vec::new();
        }
    }
    let Ok(parsed) = rules.iter().cloned().map(serde_json::from_value).collect::<Result<Vec<Rule>, _>>() else {
        return Vec::new();
    };
    let amended = Policy { user_rules: [policy.user_rules.clone(), parsed].concat(), ..policy.clone() };
    if assess(&amended, facts).verdict() <= Verdict::Notify { rules } else { Vec::new() }
}

fn matching(facts: &Facts, finding: &Finding) -> Option<Object> {
    let mut when: Vec<(&str, Value)> = match (&finding.about, facts.reaches.as_slice()) {
        (About { via: Some(tool), .. }, _) => vec![("tool", tool.as_str().into())],
        (About { command, path, .. }, _) if facts.script.is_some() => {
            // What a pattern or a variable stands for next time has not been shown.
            let is_literal = |command: &Invocation| command.words.iter().all(|word| word.as_literal().is_some());
            let is_known = command.as_ref().map_or(path.is_some(), is_literal);
            let script = facts.script.as_deref().filter(|script| is_known && script.len() <= LONGEST_SCRIPT)?;
            [("script", script.into())]
                .into_iter()
                .chain(facts.cwd().map(|cwd| ("cwd", cwd.to_string_lossy().into())))
                .collect()
        }
        (About { path: Some(path), .. }, _) => {
            vec![("tool", facts.tool.as_str().into()), ("path", globset::escape(path.to_str()?).into())]
        }
        (About { method: Some(method), url: Some(url), .. }, _) if finding.kind != Some(Kind::Send) => {
            vec![
                ("method", method.as_str().into()),
                ("url", Some(url.as_str()).filter(|url| !url.contains('*'))?.into()),
            ]
        }
        (About { host: Some(host), .. }, _) => vec![("host", host.to_string().into())],
        // Another server's command. A rule for its words would cover any that follow them.
        (About { command: Some(_), .. }, _) => return None,
        (_, [app]) => {
            let label = Some(facts.label.as_str()).filter(|label| !label.is_empty() && !label.contains('*'));
            let keys =
                facts.keys.filter(|keys| keys.character().is_none()).map(|keys| ("keys", keys.to_string().into()));
            let target: Vec<_> = label.map(|label| ("label", label.into())).into_iter().chain(keys).collect();
            // Without either, it would cover every control of the app.
            target.first()?;
            [("app", app.name.as_str().into())].into_iter().chain(target).collect()
        }
        (_, []) => vec![("tool", facts.tool.as_str().into())],
        _ => return None,
    };
    when.extend(finding.kind.map(|kind| ("kind", json!(kind))));
    Some(when.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}
