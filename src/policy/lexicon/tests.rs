//! Checks the language files against their own examples, and the behaviour that no one language shows.

use super::*;

fn lexicon() -> Lexicon {
    Lexicon::new(Words::default())
}

fn names(kinds: &[Kind]) -> String {
    kinds.iter().map(Kind::to_string).collect::<Vec<_>>().join("+")
}

/// What the lexicon says of `text`, in the words that follow `=` in an example.
fn reading_of(key: &str, text: &str) -> String {
    let lexicon = lexicon();
    match key {
        "labels" => match lexicon.label(text, None) {
            Meaning::Does(kinds) => names(&kinds),
            other => format!("{other:?}").to_lowercase(),
        },
        "dialogs" => match (lexicon.prose(text, None), lexicon.asks_to_save(text, None)) {
            (kinds, false) if kinds.is_empty() => "plain".into(),
            (kinds, true) if kinds.is_empty() => "saves".into(),
            (kinds, _) => names(&kinds),
        },
        _ if lexicon.is_card_field(text) => "card".into(),
        _ if lexicon.is_password_field(text) => "secret".into(),
        _ if lexicon.is_trash(text) => "trash".into(),
        _ => "plain".into(),
    }
}

#[test]
fn every_language_reads_its_examples() {
    let mut wrong = Vec::new();
    for language in LANGUAGES {
        let mut count = 0;
        for (key, line) in language.lines().filter(|(key, _)| ["labels", "dialogs", "names"].contains(key)) {
            for example in line.split('|').map(str::trim).filter(|example| !example.is_empty()) {
                let (text, expected) = example.split_once(" = ").unwrap_or((example, "an `=`"));
                let got = reading_of(key, text);
                if got != expected {
                    wrong.push(format!("{}: {text}: {got}, not {expected}", language.name));
                }
                count += 1;
            }
        }
        assert!(count >= 8, "{} has {count} examples", language.name);
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
