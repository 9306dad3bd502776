//! One consequence, one question: when an app's "Are you sure?" only repeats what the person has just approved.

use super::Step;
use crate::policy::Lexicon;

/// Whether `step` is in a dialog that the approved step `after` has brought up, and that asks nothing new.
pub(super) fn answers(lexicon: &Lexicon, step: &Step, after: &Step) -> bool {
    let (now, before) = (&step.binding, &after.binding);
    let Some(question) = now.dialog.as_ref().filter(|question| before.dialog.as_ref() != Some(question)) else {
        return false;
    };
    // A page shows its dialog inside the window; any other dialog has to be new.
    let is_new = now.window == before.window || now.window.is_some_and(|window| !after.open.contains(&window));
    let things: Vec<String> = before.selection.iter().chain(&before.dialog).cloned().collect();
    let question = format!("{question}\n{}", step.description.label);
    now.pid == before.pid && is_new && confirmed_by(lexicon, &after.description.label, &things, &question)
}

/// Moving about in the app's question is no reason to ask it again. Any other input is, such as ticking a box.
pub(super) fn leaves_open(step: &Step, after: &Step) -> bool {
    let only_moves =
        step.facts.keys.map_or(step.binding.role.is_none() && step.hints.cost.is_none(), |chord| chord.only_moves());
    !step.sends_input() || (only_moves && step.binding.window.is_some_and(|window| !after.open.contains(&window)))
}

/// Whether a dialog that says `question` asks about the approved press of `label` and no more. `things` are what the
/// card showed it to be about: the selection, and the text of a dialog. The caller has compared the kinds.
pub(super) fn confirmed_by(lexicon: &Lexicon, label: &str, things: &[String], question: &str) -> bool {
    // What the card showed as a move to the trash must not turn into deletion for good.
    if lexicon.mentions_trash(label) && !lexicon.mentions_trash(question) {
        return false;
    }
    let shown = format!("{label} {}", things.join(" "));
    let unquoted: String = question.split(QUOTES).step_by(2).collect::<Vec<_>>().join(" ");
    let same_count =
        |number: &str| number == "1" || number == things.len().to_string() || numbers(&shown).any(|n| n == number);
    let parts = || things.iter().flat_map(|thing| thing.split(QUOTES)).map(str::trim);
    let is_folder = |before: &str| before.is_empty() || before.ends_with('/');
    let is_shown = |name: &str| parts().any(|part| part.strip_suffix(name.trim()).is_some_and(is_folder));
    // If the card showed no thing, a name is the app's word for what the button stood for, but a count says more.
    numbers(&unquoted).all(same_count) && (things.is_empty() || question.split(QUOTES).nth(1).is_none_or(is_shown))
}

const QUOTES: &[char] = &['"', '“', '”', '„', '«', '»', '「', '」', '『', '』'];

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    // Digits inside a word, as in "report2.txt", are part of a name.
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    words
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty() && word.bytes().all(|b| b.is_ascii_digit()))
}
