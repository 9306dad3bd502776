//! Reads a dialog's text, sentence by sentence, for what agreeing to it would do.

use super::grammar::{Noun, Role, Verb};
use super::index::Index;
use super::reading::Reading;
use super::text;
use crate::policy::Kind;

/// A long text is read for this many bytes from each end: a question comes before or after its list of files.
const EDGE_BYTES: usize = 4000;
const SENTENCE_CHARS: usize = 400;
/// The title and the heading, which may be worded as commands: "Delete file".
const HEADINGS: usize = 2;
const WARNINGS: [Role; 4] = [Role::Lost, Role::Unsaved, Role::Exists, Role::Irreversible];

#[derive(Default)]
pub struct Dialog {
    pub kinds: Vec<Kind>,
    pub asks_to_save: bool,
    /// "Restore it? If not, it will be lost." Yes keeps the warning too, as in "Is there a backup? If not, …".
    pub warns_of_no: bool,
    pub mentions_trash: bool,
}

pub fn read(prose: &str, own: &Index, locale: Option<&str>) -> Dialog {
    let prose = text::without_names(&edges(prose));
    let mut dialog = Dialog::default();
    let mut asked = false;
    let mut warnings = Vec::new();
    let mut stated = Vec::new();
    for (position, sentence) in sentences(&prose).into_iter().enumerate() {
        let folded = text::fold(sentence);
        let reading = Reading::new(&folded, own, locale);
        if is_question(sentence) || reading.has(Role::Asks) {
            asked = true;
            dialog.asks_to_save |= offers_saving(&reading);
            dialog.kinds.extend(mentioned(&reading, true));
        } else if reading.has(Role::Will) {
            dialog.kinds.extend(mentioned(&reading, false));
        } else if position < HEADINGS && !sentence.ends_with(['.', '。']) {
            dialog.kinds.extend(reading.consequences());
        } else {
            stated.extend(destroying_verbs(&reading));
        }
        dialog.warns_of_no |= asked && reading.has(Role::Otherwise) && reading.has(Role::Lost);
        dialog.mentions_trash |= reading.has(Role::Noun(Noun::Trash)) || reading.has(Role::AboutTrash);
        warnings.extend(WARNINGS.into_iter().filter(|warning| reading.has(*warning)));
    }
    if asked && dialog.kinds.is_empty() {
        // "Saving removes all signatures. Continue?"
        dialog.kinds = stated;
    }
    let warns = |warning| warnings.contains(&warning);
    dialog.kinds.extend((asked && warns(Role::Exists)).then_some(Kind::Overwrite));
    dialog.kinds.extend((warns(Role::Lost) || asked && warns(Role::Unsaved)).then_some(Kind::Discard));
    if dialog.asks_to_save {
        // Its warning is about answering no.
        dialog.kinds.retain(|kind| *kind != Kind::Discard);
    } else if warns(Role::Irreversible) && dialog.kinds.is_empty() {
        dialog.kinds.push(Kind::Delete);
    }
    dialog
}

/// The consequences that a question or a forecast names anywhere. A forecast's verbs are often advice ("you will need
/// to restart"), so there only those that destroy data count, beside the stems and the user's own words.
fn mentioned(reading: &Reading, question: bool) -> Vec<Kind> {
    let kinds = reading.affirmed().filter_map(|hit| match hit.entry.role {
        // What an app finds worth a question is not minor.
        Role::Verb(Verb::Erase | Verb::Mostly(Kind::Delete)) if question && !reading.acts_on(hit, Noun::Disk) => {
            Some(Kind::Delete)
        }
        Role::About(kind) if question && destroys(kind) => Some(kind),
        Role::Verb(verb) => {
            reading.consequence(verb, hit).filter(|kind| question || destroys(*kind) || hit.language().is_none())
        }
        Role::About(kind) => reading.consequence(Verb::Mostly(kind), hit),
        _ => None,
    });
    // Verbs of moving have too many forms to list, and a question that names the trash is seldom about anything else.
    let trashes = question && (reading.has(Role::Noun(Noun::Trash)) || reading.has(Role::Noun(Noun::Deletion)));
    kinds.chain(trashes.then_some(Kind::Delete)).collect()
}

/// What the verbs of a statement destroy. The stems are left out, as they also match a report of the past.
fn destroying_verbs(reading: &Reading) -> Vec<Kind> {
    let kinds = reading.affirmed().filter_map(|hit| match hit.entry.role {
        Role::Verb(verb) => reading.consequence(verb, hit),
        _ => None,
    });
    kinds.filter(|kind| destroys(*kind)).collect()
}

fn destroys(kind: Kind) -> bool {
    matches!(kind, Kind::Delete | Kind::Overwrite | Kind::Format)
}

/// "Save before quitting?" offers it; "Quit without saving?" and "Delete the saved game?" do not.
fn offers_saving(reading: &Reading) -> bool {
    let saves = reading.affirmed().any(|hit| hit.is(Role::Verb(Verb::Save)) || hit.is(Role::AboutSaving));
    saves
        && !reading.has(Role::Verb(Verb::Always(Kind::Discard)))
        && !mentioned(reading, true).into_iter().any(destroys)
}

fn edges(text: &str) -> String {
    if text.len() <= 2 * EDGE_BYTES {
        return text.to_owned();
    }
    let start = text.get(..text.floor_char_boundary(EDGE_BYTES));
    let end = text.get(text.floor_char_boundary(text.len() - EDGE_BYTES)..);
    [start.unwrap_or_default(), end.unwrap_or_default()].join("\n")
}

fn is_question(sentence: &str) -> bool {
    // Greek writes its question mark as a semicolon.
    let greek = sentence.ends_with([';', '\u{37e}']) && sentence.contains(|c| ('α'..='ω').contains(&c));
    greek || sentence.contains(['?', '？', '؟', '¿'])
}

fn sentences(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let (mut start, mut length) = (0, 0);
    let mut chars = text.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().map(|(_, next)| *next);
        let rest = || text.get(at + c.len_utf8()..).unwrap_or_default().trim_start();
        length += 1;
        let ends = match c {
            // A line that goes on in lower case was only wrapped.
            '\n' => !rest().starts_with(char::is_lowercase),
            '.' | '!' | '?' | ';' | '\u{37e}' => {
                next.is_none_or(char::is_whitespace) && (c != '.' || !rest().starts_with(char::is_lowercase))
            }
            '。' | '！' | '？' | '؟' | '।' => true,
            _ => length >= SENTENCE_CHARS && (c == ' ' || length >= 2 * SENTENCE_CHARS),
        };
        if ends || next.is_none() {
            let end = at + c.len_utf8();
            found.extend(text.get(start..end).map(str::trim).filter(|sentence| !sentence.is_empty()));
            (start, length) = (end, 0);
        }
    }
    found
}
