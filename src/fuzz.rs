//! Inputs for the parsers' fuzz tests: seeded mutations of good examples. `ENDURE=1` makes ten times as many.

/// What parsers tend to stumble over.
const TRAPS: [&str; 48] = [
    "\"",
    "'",
    "`",
    "\\",
    "\n",
    "\r",
    "\t",
    " ",
    "\0",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "{{",
    "}}",
    "${",
    "$(",
    "$((",
    "<<",
    "<(",
    "#",
    ";",
    ":",
    ",",
    "+",
    "-",
    "*",
    "/*",
    "--",
    "&",
    "_",
    "..",
    "=",
    "|",
    "@",
    "é",
    "ß",
    "İ",
    "删",
    "🗑",
    "\u{301}",
    "\u{202e}",
    "\u{feff}",
    "0",
    "-1",
    "99999999999999999999",
];

/// Runs `check` on mutations of `seeds`, and names the input if it panics.
pub fn texts(seeds: &[&str], check: impl Fn(&str)) {
    let mut dice = fastrand::Rng::with_seed(1);
    for _ in 0..if std::env::var_os("ENDURE").is_some() { 5_000 } else { 500 } {
        let mut text: Vec<char> = dice.choice(seeds).unwrap().chars().collect();
        for _ in 0..dice.u8(1..6) {
            let from = dice.usize(..=text.len());
            let to = dice.usize(from..=text.len().min(from + 12));
            let (end, new): (usize, Vec<char>) = match dice.u8(..16) {
                0..3 => (to, Vec::new()),
                3..9 => (from, dice.choice(TRAPS).unwrap().chars().collect()),
                9..11 => (to, dice.choice(TRAPS).unwrap().chars().collect()),
                11..13 => {
                    (from, dice.choice(seeds).unwrap().chars().skip(dice.usize(..20)).take(dice.usize(..40)).collect())
                }
                13 => (text.len(), Vec::new()),
                14 => (from, vec![dice.char(..)]),
                _ => (from, text[from..to].repeat(dice.usize(..60))),
            };
            text.splice(from..end, new);
        }
        let text = String::from_iter(text);
        assert!(
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&text))).is_ok(),
            "the input was {text:?}"
        );
    }
}

mod tests {
    use std::path::Path;

    use serde_json::{Value, json};

    use super::texts;
    use crate::config::edit;
    use crate::policy::{Chord, HostPattern, Lexicon, Words, judge_arguments, shell};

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
        texts(&seeds, |text| {
            let found = shell::judge(&format!("rm x\n{text}")).findings;
            assert!(found.iter().any(|finding| matches!(
                finding.kind,
                Some(crate::policy::Kind::Delete | crate::policy::Kind::Unknown)
            )));
        });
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
        texts(&seeds, |text| {
            let path = Path::new("config.yaml");
            let Ok(mut data) = edit::read(path, text) else { return };
            data.insert("apps".into(), json!({"allow": ["a", "b", text]}));
            assert!(edit::rewrite(path, text, &data).map_or(true, |edited| edit::read(path, &edited) == Ok(data)));
        });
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
            assert!(
                ![crate::secrets::scrub(&text), crate::handoff::scrub::scrub(&text).text]
                    .concat()
                    .contains("abcdefghij")
            );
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
                let _ = crate::tools::ScreenJob::new("computer", &adapted, None);
                assert_eq!(adapt(adapted.clone()), Some(adapted));
            }
        });
    }
}
