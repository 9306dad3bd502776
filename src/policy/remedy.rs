//! The narrowest rules that would let an action run without a question from now on.

use serde_json::{Value, json};

use super::shell::Word;
use super::{About, Facts, Finding, Policy, Rule, Verdict, decide, findings, weigh};
use crate::outcome::Object;

/// More than a person would read before saying yes.
const MOST_RULES: usize = 5;

/// As they would stand in the config. Empty if no rule would do it.
pub fn remedy(policy: &Policy, facts: &Facts) -> Vec<Value> {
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
    if rules.len() <= MOST_RULES && decide(&amended, facts).verdict() <= Verdict::Notify { rules } else { Vec::new() }
}

fn matching(facts: &Facts, finding: &Finding) -> Option<Object> {
    let mut when: Vec<(&str, Value)> = match (&finding.about, facts.reaches.as_slice()) {
        (About::Path(path), _) => {
            vec![("tool", facts.tool.as_str().into()), ("path", globset::escape(path.to_str()?).into())]
        }
        (About::Host(host), _) => vec![("host", host.to_string().into())],
        (About::Command(command), _) => {
            let words: Vec<&str> = command.words.iter().map_while(Word::as_literal).collect();
            // A rule for `rm -r` alone would cover far more than `rm -r *.tmp`.
            vec![("command", Some(words).filter(|words| words.len() == command.words.len())?.into())]
        }
        (About::Nothing, [app]) => {
            let label = Some(facts.label.as_str()).filter(|label| !label.is_empty() && !label.contains('*'));
            let keys =
                facts.keys.filter(|keys| keys.character().is_none()).map(|keys| ("keys", keys.to_string().into()));
            [("app", app.name.as_str().into())]
                .into_iter()
                .chain(label.map(|label| ("label", label.into())))
                .chain(keys)
                .collect()
        }
        (About::Nothing, []) if facts.tool != "shell_exec" => vec![("tool", facts.tool.as_str().into())],
        _ => return None,
    };
    when.extend(finding.kind.map(|kind| ("kind", json!(kind))));
    Some(when.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::decide::tests::{facts, policy};
    use crate::policy::{Kind, shell};

    #[test]
    fn a_rule_is_offered_only_if_it_is_narrow_and_works() {
        let clicked = remedy(&policy("[]"), &facts(&["notes"], &[Kind::Delete]));
        assert_eq!(clicked, [json!({"match": {"app": "notes", "label": "Go", "kind": "delete"}, "then": "notify"})]);
        assert!(remedy(&policy("[{match: {app: notes}, then: ask}]"), &facts(&["notes"], &[Kind::Delete])).is_empty());
        let run = |script| {
            remedy(
                &policy("[]"),
                &Facts { tool: "shell_exec".into(), findings: shell::judge(script).findings, ..Facts::default() },
            )
        };
        assert_eq!(run("cargo test")[0]["match"], json!({"command": ["cargo", "test"], "kind": "execute"}));
        assert!(["rm -r *.tmp", "rm -rf $a", "PATH=. ls", "ls 'a"].into_iter().all(|script| run(script).is_empty()));
    }
}
