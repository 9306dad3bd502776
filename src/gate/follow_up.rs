//! One consequence, one question: when an app's "Are you sure?", or a page's request, repeats what was just approved.

use super::Step;
use crate::policy::{Finding, Kind, Lexicon, Role};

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
    let is_in_new = step.binding.window.is_some_and(|window| !after.open.contains(&window));
    !step.sends_input() || (only_moves(step) && is_in_new)
}

/// The request of an approved input may still be to come after moving about, and after a bare OK. After any other
/// input, a request may be that one's.
pub(super) fn leaves_coming(lexicon: &Lexicon, step: &Step, by: &Step) -> bool {
    let agrees = || {
        step.binding.pid == by.binding.pid && !step.has_kind() && lexicon.label(&step.description.label, None).submits()
    };
    !step.sends_input() || only_moves(step) || agrees() || answers(lexicon, step, by)
}

fn only_moves(step: &Step) -> bool {
    step.facts.keys.map_or(step.binding.role.is_none() && step.hints.cost.is_none(), |chord| chord.only_moves())
}

/// Whether `step` is a browser's requests, and each does what the card of the input `by` said.
pub(super) fn is_caused_by(lexicon: &Lexicon, step: &Step, by: &Step) -> bool {
    use Kind::*;
    // Typing a password, pasting and handing over a key are `access` too, and say nothing of a request.
    let is_button = by.binding.role.is_some_and(Role::is_command) && !lexicon.pastes(&by.description.label);
    let is_covered = |request: &Finding| {
        let covers = |approved: &Finding| match (request.kind, approved.kind) {
            // Revoking, discarding and wiping are all sent as a deletion.
            (Some(Delete), Some(Access | Discard | Format)) | (Some(Access), Some(Access)) => {
                is_button && approved.about.path.is_none()
            }
            (Some(Send), Some(Send)) => approved.about.host == request.about.host,
            (kind, approved) => kind.is_some() && kind == approved,
        };
        request.about.method.is_some() && by.facts.findings.iter().any(covers)
    };
    let is_same_browser = by.binding.pid.is_none_or(|pid| step.binding.pid == Some(pid));
    is_same_browser && step.has_kind() && step.facts.findings.iter().all(is_covered)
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
    // Digits inside a word, as in "report2.txt" or "localhost:8080", are part of a name.
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-:".contains(c));
    let has_port =
        |word: &&str| word.split_once(':').is_some_and(|(host, _)| host == "localhost" || host.contains('.'));
    let words = words.filter(move |word| !has_port(word)).flat_map(|word| word.split(':'));
    words
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty() && word.bytes().all(|b| b.is_ascii_digit()))
}
