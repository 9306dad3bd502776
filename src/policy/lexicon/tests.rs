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

#[test]
fn language_files_are_well_formed() {
    const SETTINGS: [&str; 5] = ["locales", "verb", "labels", "dialogs", "names"];
    for language in LANGUAGES {
        for (key, value) in language.lines().filter(|(key, _)| !SETTINGS.contains(key)) {
            assert!(Role::named(key).is_some(), "{}: unknown key {key}", language.name);
            for phrase in value.split(',').map(str::trim).filter(|phrase| !phrase.is_empty()) {
                let brackets: String = phrase.chars().filter(|c| "()".contains(*c)).collect();
                assert_eq!(brackets.replace("()", ""), "", "{}: {phrase}", language.name);
                let patterns = Pattern::parse(phrase);
                assert!(!patterns.is_empty(), "{}: {phrase}", language.name);
                assert!(patterns.iter().all(|pattern| !pattern.prefix().is_empty()), "{}: {phrase}", language.name);
                assert!(!phrase.contains(text::is_foreign), "{}: {phrase} is in an unlisted script", language.name);
            }
        }
        let order = language.lines().find(|(key, _)| *key == "verb").map(|(_, order)| order);
        assert_eq!(order, Some(format!("{:?}", language.order()).to_lowercase().as_str()), "{}", language.name);
    }
}

#[test]
fn every_language_file_is_built_in() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/policies/lexicon")).unwrap();
    let mut files: Vec<String> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    files.sort();
    assert_eq!(files, LANGUAGES.iter().map(|language| format!("{}.txt", language.name)).collect::<Vec<_>>());
}

#[test]
fn no_is_not_cancel() {
    for label in ["_No", "&Nein", "Non", "Нет", "否(_N)", "いいえ(N)", "아니요(_N)", "Hayır", "لا", "No to All"]
    {
        assert!(lexicon().is_no(label), "{label}");
        assert_eq!(lexicon().label(label, None), Meaning::Declines, "{label}");
    }
    for label in ["Cancel", "Close", "Abbrechen", "Отмена", "取消", "Not now", "No wrap", "Ne pas fermer", "Ano", ""]
    {
        assert!(!lexicon().is_no(label), "{label}");
    }
    for language in LANGUAGES {
        assert!(language.lines().any(|(key, _)| key == "no"), "{}", language.name);
    }
}

#[test]
fn a_vague_word_for_discard_is_a_no() {
    for label in ["Ignorer", "Отклонить", "Відхилити", "무시(_D)", "Görmezden Gel", "Abaikan"] {
        assert!(lexicon().is_no(label), "{label}");
        assert_eq!(lexicon().label(label, None), Meaning::Declines, "{label}");
    }
    assert!(!lexicon().is_no("Ignorer la casse"));
}

#[test]
fn the_trash_is_known_in_any_inflection() {
    for text in ["Mo_ve to Trash", "Move “a” to the trash?", "В корзину", "Do kosza", "Çöpe Taşı", "ゴミ箱へ移動する"]
    {
        assert!(lexicon().mentions_trash(text), "{text}");
    }
    for text in ["Delete", "Permanently delete “trash”?", "Удалить безвозвратно?"] {
        assert!(!lexicon().mentions_trash(text), "{text}");
    }
}

#[test]
fn locales() {
    for locale in ["de_DE.UTF-8", "zh_TW", "pt-BR", "sr_RS@latin", "nn_NO", "JA", "C", "POSIX", "C.UTF-8", ""] {
        assert!(lexicon().covers(locale), "{locale}");
    }
    for locale in ["ka_GE.UTF-8", "sw", "dex"] {
        assert!(!lexicon().covers(locale), "{locale}");
    }
}

#[test]
fn a_locale_only_settles_a_clash() {
    let deletes = Meaning::Does(vec![Kind::Delete]);
    for (label, locale, expected) in [
        // "Knowledge" in German, "erase" in Dutch.
        ("Wissen", None, deletes.clone()),
        ("Wissen", Some("nl_NL"), deletes.clone()),
        ("Wissen", Some("de_DE.UTF-8"), Meaning::Plain),
        ("Supprimer", Some("de_DE.UTF-8"), deletes.clone()),
        ("Delete", Some("ja_JP"), deletes.clone()),
    ] {
        assert_eq!(lexicon().label(label, locale), expected, "{label} {locale:?}");
    }
}

#[test]
fn an_unknown_script_is_not_harmless() {
    for (label, expected) in [
        ("წაშლა", Meaning::Foreign),
        ("மூடு (_C)", Meaning::Foreign),
        ("Delete წაშლა", Meaning::Does(vec![Kind::Delete])),
        ("🗑️", Meaning::Does(vec![Kind::Delete])),
        ("→ 42 ★", Meaning::Plain),
        ("", Meaning::Plain),
    ] {
        assert_eq!(lexicon().label(label, None), expected, "{label}");
    }
}

#[test]
fn a_slip_is_repaired_but_another_form_is_not() {
    for label in ["Deleete", "Ovewrite", "Unisntall", "Datei loschen", "Suprimer le fichier", "Удaлить"] {
        assert!(matches!(lexicon().label(label, None), Meaning::Does(_)), "{label}");
    }
    for label in ["Deleted", "Remote", "Supprimé", "Gelöscht", "Удалено", "Tentang", "Undo Deleete", "Silindir"]
    {
        assert_eq!(lexicon().label(label, None), Meaning::Plain, "{label}");
    }
}

#[test]
fn users_add_their_own_words() {
    let words = "{delete: [Retire, '*verschrott*', …], pay: [Close the books], harmless: [Remove tag]}";
    let lexicon = Lexicon::new(crate::policy::built_in(words));
    for (label, expected) in [
        ("Now _retire this asset…", Meaning::Does(vec![Kind::Delete])),
        ("Autoverschrottung", Meaning::Does(vec![Kind::Delete])),
        ("Retirement", Meaning::Plain),
        ("Close the books", Meaning::Does(vec![Kind::Pay])),
        ("Remove Tag", Meaning::Plain),
        ("Remove tag and delete file", Meaning::Does(vec![Kind::Delete])),
    ] {
        assert_eq!(lexicon.label(label, None), expected, "{label}");
    }
    assert_eq!(lexicon.prose("Retire this asset?", None), [Kind::Delete]);
}

#[test]
fn huge_text_is_read_at_both_ends() {
    let filler = "päck my böx ".repeat(200_000);
    assert_eq!(lexicon().prose(&format!("{filler}\nDelete these files?"), None), [Kind::Delete]);
    assert_eq!(lexicon().prose(&format!("Delete these files?\n{filler}"), None), [Kind::Delete]);
    assert_eq!(lexicon().label(&format!("Delete {filler}"), None), Meaning::Does(vec![Kind::Delete]));
}

#[test]
fn a_wrapped_question_is_one_sentence() {
    assert_eq!(lexicon().prose("Notes\nEditor\nDelete the three\nselected notes?", None), [Kind::Delete]);
}
