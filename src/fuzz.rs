//! Property tests of the parsers, on seeded mutations of good examples. `ENDURE=1` makes ten times as many.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// What parsers tend to stumble over, with a `~` between each two.
const TRAPS: &str = "\"~'~`~\\~\n~\r~\t~ ~\0~(~)~[~]~{~}~{{~}}~${~$(~$((~<<~<(~#~;~:~,~+~-~*~/*~--~&~_~..~=~|~@~é~ß~İ~删~🗑~\
    \u{301}~\u{202e}~\u{feff}~0~-1~99999999999999999999";

/// Runs `check` on the same values each time. If it panics, the smallest such value is named.
pub fn for_all<S: Strategy>(values: S, check: impl Fn(S::Value)) {
    let cases = if std::env::var_os("ENDURE").is_some() { 5_000 } else { 500 };
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let checked = TestRunner::new(config).run(&values, |value| {
        check(value);
        Ok(())
    });
    checked.unwrap_or_else(|failure| panic!("{failure}"));
}

pub fn texts(seeds: &[&str], check: impl Fn(&str)) {
    let seed = select(seeds.iter().map(|seed| seed.to_string()).collect::<Vec<_>>());
    let piece = (seed.clone(), 0..20usize, 0..40usize);
    let new = prop_oneof![
        3 => Just(String::new()),
        8 => select(TRAPS.split('~').collect::<Vec<_>>()).prop_map(String::from),
        2 => piece.prop_map(|(seed, from, length)| seed.chars().skip(from).take(length).collect()),
        1 => any::<char>().prop_map(String::from),
    ];
    let removed = prop_oneof![9 => Just(0), 5 => 1..12usize, 1 => Just(10_000)];
    let edits = prop::collection::vec((any::<Index>(), removed, new, prop_oneof![9 => Just(1), 1 => 2..60usize]), 1..6);
    let mutated = (seed, edits).prop_map(|(seed, edits)| {
        let mut text: Vec<char> = seed.chars().collect();
        for (at, removed, new, times) in edits {
            let from = at.index(text.len() + 1);
            text.splice(from..text.len().min(from + removed), new.repeat(times).chars());
        }
        String::from_iter(text)
    });
    for_all(mutated, |text| check(&text));
}

mod tests {
    use std::cell::Cell;
    use std::path::Path;

    use serde_json::{Value, json};

    use super::texts;
    use crate::config::edit;
    use crate::policy::{Chord, Finding, HostPattern, Kind, Lexicon, Words, judge_arguments, shell};

    #[test]
    fn a_chord_that_parses_is_read_back_from_its_own_spelling() {
        texts(&["ctrl+shift+Delete", "Alt-F4", "F4+alt", "ctrl+-", "super+KP_Enter", "é", "\u{301}"], |text| {
            if let Ok(chord) = text.parse::<Chord>() {
                assert_eq!(chord.to_string().parse::<Chord>().ok(), Some(chord));
            }
        });
    }

    #[test]
    fn no_script_hides_a_deletion_before_it() {
        let seeds = [
            "cat f | wc -l && echo \"$(date) ${a:-b}\" > g",
            "for f in *.rs; do head -n $((2*5)) \"${f%.rs}\"; done",
            "cat <<EOF\n$(x) `y`\nEOF",
            "sudo -u a env A=1 bash -c 'find . -exec rm {} +'; case a in b) c;; esac",
            "if [[ -f a ]]; then (cd b; xargs -n1 git push -f) <(c); fi",
        ];
        let is_grave = |finding: &Finding| matches!(finding.kind, Some(Kind::Delete | Kind::Unknown));
        texts(&seeds, |text| assert!(shell::judge(&format!("rm x\n{text}")).findings.iter().any(is_grave)));
    }

    #[test]
    fn no_sql_hides_a_drop_before_it() {
        let seeds = [
            "SELECT 'a''b', \"c\" /* d */ FROM e -- f\n; UPDATE g SET h = $$i$$",
            "WITH a AS (DELETE FROM b) SELECT `c`, [d]",
        ];
        texts(&seeds, |text| {
            assert!(!judge_arguments("query", &json!({"sql": format!("DROP TABLE a; {text}")})).is_empty())
        });
    }

    #[test]
    fn a_label_means_the_same_with_spaces_around_it() {
        let lexicon = Lexicon::new(Words::default());
        let seeds = [
            "_Delete \"a\"…\tCtrl+D",
            "Konto löschen",
            "删除(&D)",
            "Не сохранять",
            "حذف الملف",
            "Pay $5? It can't be undone.",
        ];
        texts(&seeds, |text| {
            assert_eq!(lexicon.label(&format!("  {text}"), None), lexicon.label(text, None));
            lexicon.prose(text, Some("de"));
        });
    }

    #[test]
    fn only_a_star_is_a_pattern_for_every_host() {
        texts(&["*.example.org:8080", "[::1]:80", "10.0.0.0/8", "bücher.example.", "*"], |text| {
            let pattern = serde_json::from_value::<HostPattern>(text.into());
            assert!(!pattern.is_ok_and(|pattern| pattern.is_any()) || text.contains(['*', '/']));
        });
    }

    #[test]
    fn a_config_that_is_edited_holds_the_new_data() {
        let seeds = [
            "# a\napps:\n  allow: [a, 'b'] # c\nrules:\n- {then: ask}\n",
            "{\n// a\n\"apps\": {\"allow\": [\"a\"]}, /* b */}",
        ];
        let (path, loaded, edited) = (Path::new("config.yaml"), Cell::new(0), Cell::new(0));
        texts(&seeds, |text| {
            let Ok(mut data) = edit::read(path, text) else { return };
            data.insert("apps".into(), json!({"allow": ["a", "b", text]}));
            loaded.update(|count| count + 1);
            // An edit may be declined, but not often.
            if let Ok(text) = edit::rewrite(path, text, &data) {
                assert_eq!(edit::read(path, &text), Ok(data));
                edited.update(|count| count + 1);
            }
        });
        assert!(loaded.get() > 50 && edited.get() * 4 > loaded.get() * 3, "{edited:?} of {loaded:?}");
    }

    #[test]
    fn a_skill_that_does_not_load_names_its_file() {
        texts(
            &[include_str!("../assets/skills/page-to-note.yaml"), include_str!("../assets/skills/form-from-row.yaml")],
            |text| {
                let error = crate::skills::Skill::parse(Path::new("mine.yaml"), text).err();
                assert!(error.is_none_or(|error| error.to_string().starts_with("mine.yaml")));
            },
        );
    }

    #[test]
    fn a_token_is_removed_whatever_follows_it() {
        let seeds = [
            "password = 'a1b2c3' at https://u:p@h.local:8080/a?token=abcd",
            "C:\\Users\\a b\\c ~/d 10.0.0.1 fe80::1 密码是x",
        ];
        texts(&seeds, |text| {
            let text = format!("ghp_0123456789abcdefghij {text}");
            let left = crate::secrets::scrub(&text) + &crate::handoff::scrub::scrub(&text).text;
            assert!(!left.contains("abcdefghij"));
        });
    }

    #[test]
    fn adapting_arguments_twice_changes_nothing() {
        let seeds = ["left_click", "key", "scroll", "zoom"].map(|action| {
            let more = r#""coordinate": "[5, 6.0]", "text": "ctrl", "scroll_direction": "up", "scroll_amount": "3", "region": [1, 2, 30, 40]"#;
            format!(r#"{{"action": "{action}", {more}}}"#)
        });
        texts(&seeds.each_ref().map(String::as_str), |text| {
            let adapt = |arguments| crate::tools::adapt(crate::tools::tool("computer").unwrap(), arguments).ok();
            if let Some(adapted) = serde_json::from_str::<Value>(text).ok().and_then(adapt) {
                drop(crate::tools::Request::parse("computer", &adapted));
                assert_eq!(adapt(adapted.clone()), Some(adapted));
            }
        });
    }
}
