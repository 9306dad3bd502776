//! What a control's label or a dialog's text means, in any language. The words are data, in `policies/lexicon/`.

mod grammar;
mod index;
mod languages;
mod pattern;
mod prose;
mod reading;
mod spelling;
#[cfg(test)]
mod tests;
mod text;

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::Deserialize;

use self::grammar::{Noun, Role, Verb};
use self::index::{BUILT_IN, Hit, Index, Phrase};
use self::languages::{LANGUAGES, WordOrder};
use self::pattern::Pattern;
use self::reading::Reading;
use crate::policy::Kind;

/// A label is read up to this many characters.
const LABEL_CHARS: usize = 400;
const NEED_OBJECT: [Verb; 2] = [Verb::Disable, Verb::Block];

/// A user's own phrases: the config key `lexicon`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Words {
    delete: Vec<String>,
    overwrite: Vec<String>,
    format: Vec<String>,
    discard: Vec<String>,
    pay: Vec<String>,
    execute: Vec<String>,
    system: Vec<String>,
    access: Vec<String>,
    send: Vec<String>,
    harmless: Vec<String>,
}

impl Words {
    fn index(&self) -> Index {
        let does = |kind| Role::Verb(Verb::Always(kind));
        let mut index = Index::default();
        for (role, phrases) in [
            (does(Kind::Delete), &self.delete),
            (does(Kind::Overwrite), &self.overwrite),
            (does(Kind::Format), &self.format),
            (does(Kind::Discard), &self.discard),
            (does(Kind::Pay), &self.pay),
            (does(Kind::Execute), &self.execute),
            (does(Kind::System), &self.system),
            (does(Kind::Access), &self.access),
            (does(Kind::Send), &self.send),
            (Role::Harmless, &self.harmless),
        ] {
            for pattern in phrases.iter().filter_map(|phrase| Pattern::literal(phrase)) {
                index.add(Phrase { pattern, role, order: WordOrder::Anywhere, language: None });
            }
        }
        index
    }
}

/// What pressing a control with some label means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The label names these consequences, at least one.
    Does(Vec<Kind>),
    /// OK, Yes, or a bare Clear, Reset or Format: it means whatever its dialog or form says.
    Confirms,
    /// Cancel, No, Close, Keep.
    Declines,
    /// Save, Save As, Export.
    Saves,
    /// Anything else that was readable.
    Plain,
    /// Written in a script that no language of the lexicon uses.
    Foreign,
}

impl Meaning {
    /// Whether it hands in a form, and says no more about what that does.
    pub fn submits(&self) -> bool {
        *self == Self::Confirms || *self == Self::Does(vec![Kind::Send])
    }
}

/// Reads labels and dialogs in all its languages at once, since an app's language is often not the desktop's. A
/// locale only settles a word that is harmless in that language and a consequence in another.
pub struct Lexicon {
    words: Words,
    own: OnceLock<Index>,
}

impl Lexicon {
    pub fn new(words: Words) -> Self {
        Self { words, own: OnceLock::new() }
    }

    /// Whether the language of a locale such as `de_DE.UTF-8` or `pt-BR` is built in.
    pub fn covers(&self, locale: &str) -> bool {
        LANGUAGES.iter().any(|language| language.speaks(locale))
    }

    /// Reads a button, link, menu item, tooltip or icon name.
    pub fn label(&self, text: &str, locale: Option<&str>) -> Meaning {
        let text = text::head(text.trim_start(), LABEL_CHARS);
        let folded = text::fold_label(text);
        let reading = Reading::new(&folded, self.own(), locale);
        let mut kinds = reading.consequences();
        for spelling in other_spellings(text) {
            kinds.extend(Reading::new(&text::fold_label(&spelling), self.own(), locale).consequences());
        }
        // A guess never overrules a phrase that is listed as harmless.
        if kinds.is_empty() && !reading.is_masked() {
            for repaired in spelling::repairs(&folded) {
                kinds.extend(Reading::new(&repaired, self.own(), locale).consequences());
            }
            kinds.extend(self.acts_on_app(text, locale));
        }
        if folded.is_empty() && text.contains('🗑') {
            kinds.push(Kind::Delete);
        }
        if !kinds.is_empty() {
            Meaning::Does(distinct(kinds))
        } else if folded.chars().filter(|c| text::is_foreign(*c)).count() > 1 {
            Meaning::Foreign
        } else {
            answer(&reading)
        }
    }

    /// What saying OK or Yes to a dialog with this text would do.
    pub fn prose(&self, text: &str, locale: Option<&str>) -> Vec<Kind> {
        distinct(prose::read(text, self.own(), locale).kinds)
    }

    pub fn asks_to_save(&self, text: &str, locale: Option<&str>) -> bool {
        prose::read(text, self.own(), locale).asks_to_save
    }

    /// Whether a dialog offers to save, or warns that answering no loses something.
    pub fn no_discards(&self, text: &str, locale: Option<&str>) -> bool {
        let dialog = prose::read(text, self.own(), locale);
        dialog.asks_to_save || dialog.warns_of_no
    }

    /// Whether this is the plain answer "No", and not Cancel or Close.
    pub fn is_no(&self, label: &str) -> bool {
        self.read(label, |reading| reading.with(Role::Verb(Verb::No)).any(|hit| reading.is_alone(hit)))
    }

    pub fn declines(&self, label: &str) -> bool {
        self.label(label, None) == Meaning::Declines
    }

    pub fn saves(&self, label: &str) -> bool {
        self.label(label, None) == Meaning::Saves
    }

    /// Whether this says "Close", and not Cancel or Back.
    pub fn is_close(&self, label: &str) -> bool {
        self.read(label, |reading| reading.has(Role::Verb(Verb::Close)))
    }

    pub fn responds(&self, label: &str) -> bool {
        self.commands(label, Verb::Respond, |_, _| true)
    }

    pub fn submits(&self, label: &str) -> bool {
        self.commands(label, Verb::Submit, |_, _| true)
    }

    /// Whether this says Replace, with no object that is data. With `all`, it has to say Replace All.
    pub fn replaces(&self, label: &str, all: bool) -> bool {
        let fits = |reading: &Reading, hit: &Hit| {
            !reading.acts_on(hit, Noun::Data) && (!all || reading.acts_on(hit, Noun::All))
        };
        self.commands(label, Verb::Mostly(Kind::Overwrite), fits)
    }

    /// Whether its Replace is the English one. Many other languages say Overwrite with the same word.
    pub fn replaces_in_english(&self, label: &str) -> bool {
        self.commands(label, Verb::Mostly(Kind::Overwrite), |_, hit| hit.language() == Some(languages::ENGLISH))
    }

    /// Whether a field with this label takes the new text of a search: "Replace with".
    pub fn is_replacement_field(&self, label: &str) -> bool {
        let folded = text::fold_label(text::head(label, LABEL_CHARS));
        BUILT_IN.find(&folded).iter().any(|hit| hit.is(Role::Verb(Verb::Mostly(Kind::Overwrite))))
    }

    /// Whether this is a bare Disable or Block, which does whatever the page around it is about.
    pub fn lacks_object(&self, label: &str) -> bool {
        NEED_OBJECT.into_iter().any(|verb| self.commands(label, verb, |reading, hit| reading.is_alone(hit)))
    }

    /// What such a label does under this heading or title.
    pub fn under(&self, label: &str, topic: &str) -> Option<Kind> {
        let is_grave = |noun| [Noun::Account, Noun::Contract, Noun::Secret, Noun::Guard, Noun::Sharing].contains(&noun);
        let has = |noun| is_grave(noun) && self.read(topic, |reading| reading.has(Role::Noun(noun)));
        let is_bare = |verb: &Verb| self.commands(label, *verb, |reading, hit| reading.is_alone(hit));
        NEED_OBJECT.into_iter().filter(is_bare).find_map(|verb| verb.consequence(has))
    }

    /// Whether a command with this label takes away or writes over what is selected, as Cut and Fill Down do.
    pub fn fills(&self, label: &str) -> bool {
        self.read(label, |reading| reading.has(Role::Fills))
    }

    pub fn opens(&self, label: &str) -> bool {
        self.read(label, |reading| reading.has(Role::Opens))
    }

    pub fn pastes(&self, label: &str) -> bool {
        self.read(label, |reading| reading.has(Role::Pastes))
    }

    /// Whether a label or a sentence speaks of the trash. A quoted name does not.
    pub fn mentions_trash(&self, text: &str) -> bool {
        prose::read(text, self.own(), None).mentions_trash
    }

    /// Whether a field with this label takes the details of a card or a bank account.
    pub fn is_card_field(&self, label: &str) -> bool {
        self.read(label, |reading| reading.has(Role::Noun(Noun::Card)))
    }

    /// Whether this is the name of the trash as a place.
    pub fn is_trash(&self, label: &str) -> bool {
        self.read(label, |reading| reading.with(Role::Noun(Noun::Trash)).any(|hit| reading.is_alone(hit)))
    }

    /// Whether a field with this label takes a password or another secret.
    pub fn is_password_field(&self, label: &str) -> bool {
        self.read(label, |reading| reading.has(Role::Noun(Noun::Secret)))
    }

    /// What a label does that says only Close, Leave, Start or Stop, and the name of an app.
    fn acts_on_app(&self, label: &str, locale: Option<&str>) -> Option<Kind> {
        let rest = text::fold_label(&text::without_product(label)?);
        let reading = Reading::new(&rest, self.own(), locale);
        let mut whole = reading.commands().filter(|(_, hit)| hit.start == 0 && hit.end == rest.len());
        whole.find_map(|(verb, _)| match verb {
            Verb::Close | Verb::Always(Kind::Discard) | Verb::Mostly(Kind::Discard) => Some(Kind::Discard),
            Verb::Start => Some(Kind::Execute),
            Verb::Stop => Some(Kind::System),
            _ => None,
        })
    }

    fn commands(&self, label: &str, verb: Verb, fits: impl Fn(&Reading, &Hit) -> bool) -> bool {
        self.read(label, |reading| reading.commands().any(|(said, hit)| said == verb && fits(reading, hit)))
    }

    fn read(&self, label: &str, test: impl Fn(&Reading) -> bool) -> bool {
        let label = text::head(label.trim_start(), LABEL_CHARS);
        let mut spellings = std::iter::once(label.to_owned()).chain(other_spellings(label));
        spellings.any(|spelling| test(&Reading::new(&text::fold_label(&spelling), self.own(), None)))
    }

    fn own(&self) -> &Index {
        self.own.get_or_init(|| self.words.index())
    }
}

/// Other ways to take a label, each of which can only add a consequence.
fn other_spellings(label: &str) -> impl Iterator<Item = String> {
    let unquoted = Some(text::without_names(label)).filter(|unquoted| unquoted != label);
    // In "delete_account" the underscore is no mnemonic.
    let is_identifier = label.contains('_') && label.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let spaced = is_identifier.then(|| label.replace('_', " "));
    [unquoted, spaced, text::without_humps(label), text::without_glyph(label)].into_iter().flatten()
}

/// The meaning of a label that names no consequence. Where languages disagree, the more careful reading wins.
fn answer(reading: &Reading) -> Meaning {
    let meanings: Vec<Meaning> = reading
        .commands()
        .filter_map(|(verb, hit)| match verb {
            Verb::Save => Some(Meaning::Saves),
            // "Apply coupon" and "Continue editing" answer no dialog or form.
            Verb::Confirm | Verb::Commit if reading.acts_on(hit, Noun::Minor) || reading.acts_on(hit, Noun::Mode) => {
                None
            }
            Verb::Confirm | Verb::Commit | Verb::Submit => Some(Meaning::Confirms),
            Verb::Clear | Verb::Reset | Verb::Format if reading.is_alone(hit) => Some(Meaning::Confirms),
            Verb::No | Verb::Decline | Verb::Cancel | Verb::Close => Some(Meaning::Declines),
            _ => None,
        })
        .collect();
    let mut by_care = [Meaning::Saves, Meaning::Confirms, Meaning::Declines].into_iter();
    by_care.find(|meaning| meanings.contains(meaning)).unwrap_or(Meaning::Plain)
}

fn distinct(mut kinds: Vec<Kind>) -> Vec<Kind> {
    kinds.sort_unstable();
    kinds.dedup();
    kinds
}
