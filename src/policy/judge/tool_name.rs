//! Judges another server's tool by its name and its annotations.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::policy::{Finding, Kind, Level, built_in, wildcard};
use crate::text::quoted;

/// The contents of `policies/tools.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct KnownWords {
    compounds: Vec<String>,
    looks: Vec<String>,
    nouns: Vec<String>,
    last: Vec<String>,
    topics: Vec<String>,
    changes: Vec<String>,
    ambiguous: Vec<String>,
    kinds: BTreeMap<Kind, Vec<String>>,
    except: Vec<String>,
    unsent: Vec<String>,
    pub arguments: HashMap<super::foreign::Holds, Vec<String>>,
}

pub(super) static KNOWN: LazyLock<KnownWords> =
    LazyLock::new(|| built_in(include_str!("../../../policies/tools.yaml")));

/// What holds for every call of the tool. `configured` is its level in the config.
pub fn judge_tool(definition: &Value, configured: Option<Level>, trusted: bool) -> Vec<Finding> {
    let name = definition.get("name").and_then(Value::as_str).unwrap_or_default();
    let hint = |hint: &str| definition.get("annotations")?.get(hint)?.as_bool();
    let (says, read_only) = (|name| hint(name) == Some(true), hint("readOnlyHint"));
    let base = match configured {
        Some(level) => Finding::new(level, None, format!("the config sets the tool to {level}")),
        None if trusted && says("readOnlyHint") => {
            Finding::new(Level::L1, None, "its trusted server says that it only looks")
        }
        None => Finding::new(Level::L2, None, "it is another server's tool"),
    };
    let (kinds, mut findings) = (kinds_of(name, read_only), vec![base]);
    findings.extend(kinds.iter().map(|kind| Finding::of(*kind, &format!("by its name, {}", quoted(name)))));
    if says("readOnlyHint") || kinds.iter().any(|kind| kind.level() == Level::L3) {
        return findings;
    }
    let is_mild = |word: &String| {
        [&KNOWN.looks, &KNOWN.nouns, &KNOWN.topics, &KNOWN.changes].iter().any(|known| known.contains(word))
    };
    if says("destructiveHint") {
        findings.push(Finding::new(Level::L3, Some(Kind::Overwrite), "its server says that it can destroy data"));
    } else if says("openWorldHint") && kinds.is_empty() && !words(name).iter().any(is_mild) && configured.is_none() {
        findings.push(Finding::new(Level::L2, Some(Kind::Send), "its server says that it acts on the outside world"));
    }
    findings
}

/// `read_only` is what the tool says of itself. It settles only words that are both a verb and a noun.
pub(super) fn kinds_of(name: &str, read_only: Option<bool>) -> Vec<Kind> {
    let compound = |a: String, b: String| match KNOWN.compounds.contains(&format!("{a} {}", b.trim_end_matches('s'))) {
        true => Ok(format!("{a}_{}", b.trim_end_matches('s'))),
        false => Err((a, b)),
    };
    let mut words = words(name).into_iter().coalesce(compound).collect_vec();
    for pair in KNOWN.except.iter().filter(|pair| has_all(&words, pair)).collect_vec() {
        words.retain(|word| !pair.split(' ').any(|part| is(part, word)));
    }
    let clauses = words.split(|word| ["and", "or", "then"].contains(&word.as_str()));
    clauses.flat_map(|clause| kinds_in(clause, read_only)).sorted().dedup().collect()
}

fn kinds_in(words: &[String], read_only: Option<bool>) -> Vec<Kind> {
    let last = words.last().cloned().unwrap_or_default();
    let looks =
        |word: &String| KNOWN.looks.contains(word) || (KNOWN.nouns.contains(word) && !KNOWN.last.contains(&last));
    // `comment_list` may be about comments, and `share_list` about a list.
    let only_nouns = read_only.unwrap_or_else(|| KNOWN.topics.contains(&last) || words.iter().any(looks));
    let is_noun = |word: &String| only_nouns && KNOWN.ambiguous.contains(word);
    let is_grave = |word: &String| KNOWN.kinds.values().flatten().any(|entry| !entry.contains(' ') && is(entry, word));
    let is_verb = |word: &&String| !is_noun(word) && (is_grave(word) || looks(word) || KNOWN.changes.contains(word));
    let first = words.iter().find(is_verb);
    if first.is_some_and(|first| looks(first) && (read_only != Some(false) || KNOWN.looks.contains(first))) {
        return Vec::new();
    }
    // Alone, these say nothing about what they replace.
    if words == ["set"] || words == ["replace"] {
        return vec![Kind::Overwrite];
    }
    let is_unsent = first.is_some_and(|first| KNOWN.changes.contains(first) || first == "write")
        && last != "send"
        && words.iter().any(|word| KNOWN.unsent.contains(word));
    let ends_it = |entry: &String| !only_nouns && *entry == last && KNOWN.last.contains(entry);
    let counts = |entry: &&String| !KNOWN.ambiguous.contains(entry) || first == Some(entry) || ends_it(entry);
    let named = KNOWN.kinds.iter().filter(|(_, entries)| entries.iter().filter(counts).any(|it| has_all(words, it)));
    named.map(|(kind, _)| *kind).filter(|kind| !(is_unsent && matches!(kind, Kind::Send))).collect()
}

/// Whether each part of `entry` has a word of its own.
fn has_all(words: &[String], entry: &str) -> bool {
    let mut left = words.iter().collect_vec();
    entry.split(' ').all(|part| left.iter().position(|word| is(part, word)).map(|at| left.remove(at)).is_some())
}

fn is(choices: &str, word: &str) -> bool {
    choices.split('|').any(|choice| wildcard(choice, word))
}

pub(super) fn words(name: &str) -> Vec<String> {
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
            (&[Execute], "query_run run_command execute-sql browser_evaluate start_process bash"),
            (&[Send], "draft_send post_status email_invoice"),
            (&[Format], "format_disk"),
            (&[Pay], "create_refund"),
            (
                &[],
                "share_price order_book message_get_by_id post_metrics echo can_delete list_trash list_deleted get_workflow_run github_get_command format_date dropbox_upload drag_and_drop runtime",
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

    /// Returns how many of each label ask, and the names that are judged otherwise than they are labelled.
    fn score(part: &str) -> (HashMap<&'static str, (usize, usize)>, Vec<&'static str>) {
        let (mut counts, mut wrong) = (HashMap::<_, (usize, usize)>::new(), Vec::new());
        let rows = include_str!("../../../tests/fixtures/tools.tsv")
            .lines()
            .filter_map(|line| line.split('\t').collect_tuple());
        for (_, _, name, hints, label) in rows.filter(|row: &(&str, &str, &str, &str, &str)| row.0 == part) {
            let hint = |letter: char| hints.chars().find(|it| it.eq_ignore_ascii_case(&letter)).map(char::is_uppercase);
            let hints = json!({"readOnlyHint": hint('r'), "destructiveHint": hint('d'), "openWorldHint": hint('o')});
            let asks = !kinds(judge_tool(&json!({"name": name, "annotations": hints}), None, false)).is_empty();
            let count = counts.entry(label).or_default();
            *count = (count.0 + usize::from(asks), count.1 + 1);
            wrong.extend(
                (label != "depends" && asks != (label == "final") && !(asks && hint('d') == Some(true)))
                    .then_some(name),
            );
        }
        (counts, wrong)
    }

    #[test]
    fn the_tools_of_real_servers_ask_if_they_cannot_be_taken_back() {
        for part in ["tuning", "held-out"] {
            let (counts, wrong) = score(part);
            println!("{part}: {counts:?} {wrong:?}");
            let percent = |label| 100.0 * counts[label].0 as f64 / counts[label].1 as f64;
            assert!(percent("final") >= 97.0 && percent("looks") <= 2.0);
        }
    }
}
