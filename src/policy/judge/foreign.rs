//! Judges the arguments of a call of another server's tool.

use serde::Deserialize;
use serde_json::Value;

use super::sql;
use super::tool_name::{KNOWN, kinds_of, words};
use crate::policy::{About, Finding, Kind, Level, shell, wildcard};
use crate::text::quoted;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Holds {
    Command,
    Sql,
    Verb,
}

/// What the arguments add, wherever in them it stands.
pub fn judge_arguments(tool: &str, arguments: &Value) -> Vec<Finding> {
    let searches = words(tool).iter().any(|word| word == "search");
    let mut findings = Vec::new();
    match arguments {
        Value::Array(items) => findings.extend(items.iter().flat_map(|item| judge_arguments(tool, item))),
        Value::Object(fields) => {
            for (name, value) in fields {
                let name = words(name).join("_");
                let holds = |what| {
                    KNOWN.arguments.get(&what).is_some_and(|names| names.iter().any(|pattern| wildcard(pattern, &name)))
                };
                let texts = || {
                    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
                };
                if holds(Holds::Command) && texts().next().is_some() {
                    let more =
                        fields.get("args").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
                    findings.extend(commands(&texts().chain(more).collect::<Vec<_>>(), name.ends_with('s')));
                }
                if holds(Holds::Sql) && !(searches && name == "query") {
                    findings.extend(texts().flat_map(sql::judge));
                }
                for verb in texts().filter(|verb| holds(Holds::Verb) && !verb.contains(' ')) {
                    findings.extend(
                        kinds_of(verb, None)
                            .into_iter()
                            .map(|kind| Finding::of(kind, &format!("the {name} {}", quoted(verb)))),
                    );
                }
                findings.extend(judge_arguments(tool, value));
            }
        }
        _ => {}
    }
    findings
}

/// `texts` are several command lines, or else one with its arguments.
fn commands(texts: &[&str], several: bool) -> Vec<Finding> {
    let quote = |(nth, word): (usize, &&str)| {
        if nth == 0 { (*word).to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    let line =
        if several { texts.join("\n") } else { texts.iter().enumerate().map(quote).collect::<Vec<_>>().join(" ") };
    let script = shell::judge(&line);
    let written = script.paths.iter().filter(|path| path.role == shell::Use::Overwritten);
    let written =
        written.map(|path| Finding::of(Kind::Overwrite, &format!("the redirection to {}", quoted(&path.word.text))));
    // A rule for a command is about the sandbox, so here it can refuse one and cannot lower one.
    let unconfined = script.findings.iter().cloned().flat_map(|finding| match (&finding.about.command, finding.kind) {
        (Some(command), Some(Kind::Execute)) if command.telling == 1 => {
            Some(Finding { level: Level::L1, kind: None, ..finding })
        }
        (None, Some(Kind::Execute)) => None,
        _ => Some(Finding { about: About::default(), ..finding }),
    });
    unconfined.chain(written).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kinds(findings: Vec<Finding>) -> Vec<Kind> {
        let mut kinds: Vec<Kind> = findings.iter().filter_map(|finding| finding.kind).collect();
        kinds.dedup();
        kinds
    }

    #[test]
    fn arguments_are_read_at_any_depth() {
        use Kind::*;
        for (arguments, expected) in [
            (json!({"command": "ls -l | grep 'rm -rf'"}), &[][..]),
            (json!({"command": "view", "text": "rm -rf /"}), &[]),
            (json!({"command": "cd a && rm -r b"}), &[Delete]),
            (json!({"command": "git", "args": ["reset", "--hard"]}), &[Discard]),
            (json!({"steps": [{"cmd": ["sh", "-c", "echo > a"]}]}), &[Overwrite]),
            (json!({"commands": ["ls", "rm a"]}), &[Delete]),
            (json!({"method": "DELETE"}), &[Delete]),
            (json!({"cli_command": "aws s3 rm s3://a"}), &[Delete]),
            (json!({"sqlQuery": "drop table a"}), &[Delete]),
        ] {
            assert_eq!(kinds(judge_arguments("tool", &arguments)), expected, "{arguments}");
        }
    }
}
