//! One consequence, one question: when an app's "Are you sure?" only repeats what the person has just approved.

use crate::policy::Lexicon;

/// Whether a dialog that says `question` asks about the approved press of `label` on `selection`, and no more.
/// The caller has checked that it names no other kind of consequence.
pub fn confirmed_by(lexicon: &Lexicon, label: &str, selection: &[String], question: &str) -> bool {
    // What the card showed as a move to the trash must not turn into deletion for good.
    if lexicon.mentions_trash(label) && !lexicon.mentions_trash(question) {
        return false;
    }
    let shown = format!("{label} {}", selection.join(" "));
    let name = question.split(QUOTES).nth(1);
    let unquoted: String = question.split(QUOTES).step_by(2).collect::<Vec<_>>().join(" ");
    let same_count =
        |number: &str| number == "1" || number == selection.len().to_string() || numbers(&shown).any(|n| n == number);
    // With no selection on the card, a name is the app's word for what the button stood for, but a count says more.
    numbers(&unquoted).all(same_count) && (selection.is_empty() || name.is_none_or(|name| shown.contains(name.trim())))
}

const QUOTES: &[char] = &['"', '“', '”', '„', '«', '»', '「', '」', '『', '』'];

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    // Digits inside a word, as in "report2.txt", are part of a name.
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    words
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty() && word.bytes().all(|b| b.is_ascii_digit()))
}
