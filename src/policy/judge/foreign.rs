//! Judges a call of another server's tool, by its name, its annotations and its arguments.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::sql;
use crate::policy::{About, Finding, Kind, Level, built_in, shell, wildcard};
use crate::text::quoted;

/// The contents of `policies/tools.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownWords {
    looks: Vec<String>,
    nouns: Vec<String>,
    last: Vec<String>,
    kinds: BTreeMap<Kind, Vec<String>>,
    except: Vec<String>,
    arguments: HashMap<Holds, Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Holds {
    Command,
    Sql,
    Verb,
}

static KNOWN: LazyLock<KnownWords> = LazyLock::new(|| built_in(include_str!("../../../policies/tools.yaml")));

/// What holds for every call of the tool. `configured` is its level in the config.
pub fn judge_tool(definition: &Value, configured: Option<Level>, trusted: bool) -> Vec<Finding> {
    let name = definition.get("name").and_then(Value::as_str).unwrap_or_default();
    let says = |hint: &str| definition.get("annotations").and_then(|hints| hints.get(hint)) == Some(&Value::Bool(true));
    let base = match configured {
        Some(level) => Finding::new(level, None, format!("the config sets the tool to {level}")),
        None if trusted && says("readOnlyHint") => {
            Finding::new(Level::L1, None, "its trusted server says that it only looks")
        }
        None => Finding::new(Level::L2, None, "it is another server's tool"),
    };
    let mut findings = vec![base];
    findings.extend(kinds_of(name).map(|kind| Finding::of(kind, &format!("by its name, {}", quoted(name)))));
    if says("destructiveHint") && !says("readOnlyHint") && findings.len() == 1 {
        findings.push(Finding::new(Level::L3, Some(Kind::Overwrite), "its server says that it can destroy data"));
    }
    findings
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
                    findings
                        .extend(kinds_of(verb).map(|kind| Finding::of(kind, &format!("the {name} {}", quoted(verb)))));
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

fn kinds_of(name: &str) -> impl Iterator<Item = Kind> {
    let mut words = words(name);
    let has_all = |words: &[String], entry: &str| entry.split(' ').all(|part| words.iter().any(|word| word == part));
    let is_grave = |word: &String| KNOWN.kinds.values().flatten().any(|entry| entry == word);
    for pair in KNOWN.except.iter().filter(|pair| has_all(&words, pair)).collect::<Vec<_>>() {
        words.retain(|word| !pair.split(' ').any(|part| part == word));
    }
    let ends_in_verb = words.last().is_some_and(|last| KNOWN.last.contains(last));
    let looks = |word: &String| KNOWN.looks.contains(word) || (KNOWN.nouns.contains(word) && !ends_in_verb);
    let first_verb = words.iter().find(|word| is_grave(word) || looks(word));
    if first_verb.is_some_and(looks) {
        words = words.split(|word| ["and", "or", "then"].contains(&word.as_str())).skip(1).flatten().cloned().collect();
    }
    let named = KNOWN.kinds.iter().filter(move |(_, entries)| entries.iter().any(|entry| has_all(&words, entry)));
    named.map(|(kind, _)| *kind)
}

fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let letters: Vec<char> = name.chars().collect();
    for (at, c) in letters.iter().enumerate() {
        let is_lower = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|c| c.is_lowercase());
        if c.is_uppercase() && (is_lower(at.checked_sub(1)) || is_lower(Some(at + 1))) {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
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
    fn a_name_is_read_as_words() {
        use Kind::*;
        for (expected, names) in [
            (
                &[Delete][..],
                "delete_note notes.remove deleteAllNotes DBDropTable API-delete-a-block task_list_delete flush_db find_and_delete",
            ),
            (&[Execute], "run_command execute-sql browser_evaluate start_process bash"),
            (&[Format], "format_disk"),
            (&[Pay], "create_refund"),
            (
                &[],
                "echo can_delete list_trash list_deleted get_workflow_run github_get_command format_date dropbox_upload drag_and_drop runtime",
            ),
        ] {
            for name in names.split(' ') {
                assert_eq!(kinds(judge_tool(&json!({"name": name}), None, false)), expected, "{name}");
            }
        }
    }

    #[test]
    fn an_annotation_raises_always_and_lowers_only_if_trusted() {
        let level = |name, hint: &str, trusted| {
            let findings = judge_tool(&json!({"name": name, "annotations": {hint: true}}), None, trusted);
            findings.iter().map(|finding| finding.level).max().unwrap()
        };
        assert_eq!(level("note", "readOnlyHint", false), Level::L2);
        assert_eq!(level("note", "readOnlyHint", true), Level::L1);
        assert_eq!(level("drop_note", "readOnlyHint", true), Level::L3);
        assert_eq!(level("note", "destructiveHint", false), Level::L3);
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
