//! The narrowest rules that would let an action run without a question from now on.

use serde_json::{Value, json};

use super::{assess, findings, weigh};
use crate::outcome::Object;
use crate::policy::shell::Word;
use crate::policy::{About, Facts, Finding, Policy, Rule, Verdict};

/// More than a person would read before saying yes.
const MOST_RULES: usize = 5;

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
    }
    let Ok(parsed) = rules.iter().cloned().map(serde_json::from_value).collect::<Result<Vec<Rule>, _>>() else {
        return Vec::new();
    };
    let amended = Policy { user_rules: [policy.user_rules.clone(), parsed].concat(), ..policy.clone() };
    if rules.len() <= MOST_RULES && assess(&amended, facts).verdict() <= Verdict::Notify { rules } else { Vec::new() }
}

fn matching(facts: &Facts, finding: &Finding) -> Option<Object> {
    let mut when: Vec<(&str, Value)> = match (&finding.about, facts.reaches.as_slice()) {
        (About { via: Some(tool), .. }, _) => vec![("tool", tool.as_str().into())],
        (About { path: Some(path), .. }, _) => {
            vec![("tool", facts.tool.as_str().into()), ("path", globset::escape(path.to_str()?).into())]
        }
        (About { host: Some(host), .. }, _) => vec![("host", host.to_string().into())],
        (About { command: Some(command), .. }, _) => {
            let words: Vec<&str> = command.words.iter().map_while(Word::as_literal).collect();
            // A rule for `rm -r` alone would cover far more than `rm -r *.tmp`.
            vec![("command", Some(words).filter(|words| words.len() == command.words.len())?.into())]
        }
        (_, [app]) => {
            let label = Some(facts.label.as_str()).filter(|label| !label.is_empty() && !label.contains('*'));
            let keys =
                facts.keys.filter(|keys| keys.character().is_none()).map(|keys| ("keys", keys.to_string().into()));
            let label = label.map(|label| ("label", label.into()));
            [("app", app.name.as_str().into())].into_iter().chain(label).chain(keys).collect()
        }
        (_, []) if facts.tool != "shell_exec" => vec![("tool", facts.tool.as_str().into())],
        _ => return None,
    };
    when.extend(finding.kind.map(|kind| ("kind", json!(kind))));
    Some(when.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}
