//! One label or sentence with its known phrases: which of its verbs are commands, and what they act on.

use std::ops::Range;

use super::grammar::{Noun, Role, Verb};
use super::index::{BUILT_IN, Hit, Index};
use super::languages::{ENGLISH, WordOrder};
use super::text::{self, BREAK};
use crate::policy::Kind;

pub struct Reading<'a> {
    text: &'a str,
    hits: Vec<Hit<'a>>,
    masked: bool,
}

impl<'a> Reading<'a> {
    /// Reads folded `text` with the built-in phrases and the user's `own`.
    pub fn new(text: &'a str, own: &'a Index, locale: Option<&str>) -> Self {
        let mut all = Self { text, hits: BUILT_IN.find(text), masked: false };
        all.hits.extend(own.find(text));
        let placed: Vec<Hit> = all.hits.iter().filter(|hit| all.is_anchored(hit)).copied().collect();
        let masks: Vec<&Hit> = placed.iter().filter(|hit| hit.is(Role::Harmless) || hit.is(Role::Lookalike)).collect();
        let hits = placed.iter().filter(|hit| !masks.iter().any(|mask| hides(mask, hit, locale))).copied().collect();
        Self { text, hits, masked: masks.iter().any(|mask| mask.is(Role::Harmless)) }
    }

    /// Whether a harmless phrase covers some of the text.
    pub fn is_masked(&self) -> bool {
        self.masked
    }

    pub fn with(&self, role: Role) -> impl Iterator<Item = &Hit<'a>> {
        self.hits.iter().filter(move |hit| hit.is(role))
    }

    pub fn has(&self, role: Role) -> bool {
        self.with(role).next().is_some()
    }

    /// The phrases that nothing beside them negates.
    pub fn affirmed(&self) -> impl Iterator<Item = &Hit<'a>> {
        let matters = |hit: &&Hit| matches!(hit.entry.role, Role::Verb(_) | Role::About(_) | Role::AboutSaving);
        self.hits.iter().filter(matters).filter(|hit| hit.language().is_none() || !self.is_negated(hit))
    }

    /// The verbs that stand where their language puts a command.
    pub fn commands(&self) -> impl Iterator<Item = (Verb, &Hit<'a>)> {
        self.affirmed().filter_map(|hit| match hit.entry.role {
            Role::Verb(verb) if self.is_command(hit) => Some((verb, hit)),
            _ => None,
        })
    }

    /// What the commands do.
    pub fn consequences(&self) -> Vec<Kind> {
        self.commands().filter_map(|(verb, hit)| self.consequence(verb, hit)).collect()
    }

    pub fn consequence(&self, verb: Verb, hit: &Hit) -> Option<Kind> {
        if verb == Verb::Clear && self.is_alone(hit) && !self.acts_on(hit, Noun::All) {
            return None;
        }
        match verb {
            Verb::Start if self.is_alone(hit) => return Some(Kind::Execute),
            // "Start transfer wizard" starts no transfer.
            Verb::Begin | Verb::Start if !self.names_only(hit, &[Noun::Purchase, Noun::Money, Noun::Contract]) => {
                return verb.consequence(|noun| {
                    matches!(noun, Noun::Code | Noun::Program | Noun::Mode | Noun::Minor) && self.acts_on(hit, noun)
                });
            }
            Verb::Tidy if self.is_alone(hit) => return Some(Kind::Delete),
            _ => {}
        }
        // A search engine is no search: a deletion is let off only if the minor thing is all that it names.
        let is_strict = verb.deletes() && !matches!(verb, Verb::Clear | Verb::Tidy);
        verb.consequence(|noun| {
            self.acts_on(hit, noun) && (noun != Noun::Minor || !is_strict || self.is_all_minor(hit))
        })
    }

    pub fn acts_on(&self, verb: &Hit, noun: Noun) -> bool {
        let mut nouns = self.with(Role::Noun(noun)).filter(|hit| verb.entry.pattern.has_gap() || !is_within(hit, verb));
        nouns.any(|hit| self.clause(verb).contains(&hit.start))
    }

    fn is_all_minor(&self, verb: &Hit) -> bool {
        let clause = self.clause(verb);
        self.with(Role::Noun(Noun::Minor)).any(|hit| hit.entry.pattern.anywhere && clause.contains(&hit.start))
            || self.names_only(verb, &[Noun::Minor, Noun::All])
    }

    /// Whether the clause has nothing but the verb and such nouns.
    fn names_only(&self, verb: &Hit, nouns: &[Noun]) -> bool {
        let clause = self.clause(verb);
        let is_known = |at: usize| {
            let known = |hit: &&Hit| hit.is(Role::Filler) || nouns.iter().any(|noun| hit.is(Role::Noun(*noun)));
            self.hits.iter().filter(known).chain([verb]).any(|hit| (hit.start..hit.end).contains(&at))
        };
        let chars = self.text.get(clause.clone()).unwrap_or_default().char_indices();
        let rest: String = chars.map(|(at, c)| if is_known(clause.start + at) { ' ' } else { c }).collect();
        // What is left may be articles and particles, which are short in every language.
        rest.split(' ').all(|word| word.chars().count() <= if word.contains(text::is_unspaced) { 1 } else { 3 })
    }

    /// Whether the phrase is all that its clause says.
    pub fn is_alone(&self, hit: &Hit) -> bool {
        self.opens(hit) && self.closes(hit)
    }

    fn is_anchored(&self, hit: &Hit) -> bool {
        let pattern = &hit.entry.pattern;
        (!pattern.at_start || self.opens(hit)) && (!pattern.at_end || self.closes(hit))
    }

    fn is_command(&self, hit: &Hit) -> bool {
        hit.entry.pattern.anywhere
            || match hit.entry.order {
                WordOrder::First => self.opens(hit),
                WordOrder::Last => self.closes(hit),
                WordOrder::Either => self.opens(hit) || self.closes(hit) || self.has_tail(hit),
                WordOrder::Anywhere => true,
            }
    }

    fn is_negated(&self, verb: &Hit) -> bool {
        let touch = |from: usize, to: usize| matches!(self.text.get(from..to), Some("" | " "));
        self.hits.iter().any(|other| match other.entry.role {
            // "Nu" is "not" in Romanian and "now" in Dutch.
            Role::NotBefore => touch(other.end, verb.start) && !self.is_filled(other.start, verb),
            Role::NotAfter => touch(verb.end, other.start),
            Role::Compound if !verb.entry.pattern.has_gap() => {
                touch(verb.end, other.start) && matches!(verb.entry.role, Role::Verb(verb) if !verb.deletes())
            }
            Role::Failure => self.clause(verb).contains(&other.start),
            // "Undo: Delete" names the deletion in a clause of its own.
            Role::Undo if !other.overlaps(verb) && other.language() == verb.language() => {
                let leads = other.start == 0 && self.text.get(other.end..).is_some_and(|rest| rest.starts_with(BREAK));
                leads || self.clause(verb).contains(&other.start)
            }
            _ => false,
        })
    }

    /// The bytes of the clause around `hit`. Only its own language's conjunctions count: "a" is "and" in Czech.
    fn clause(&self, hit: &Hit) -> Range<usize> {
        let before = self.text.get(..hit.start).and_then(|text| text.rfind(BREAK)).map_or(0, |at| at + 1);
        let after =
            self.text.get(hit.end..).and_then(|text| text.find(BREAK)).map_or(self.text.len(), |at| hit.end + at);
        let joins = || self.with(Role::Join).filter(|join| join.language() == hit.language());
        let start = joins().map(|join| join.end).filter(|end| *end <= hit.start).fold(before, usize::max);
        let end = joins().map(|join| join.start).filter(|start| *start >= hit.end).fold(after, usize::min);
        start..end
    }

    fn opens(&self, hit: &Hit) -> bool {
        self.is_filler(self.clause(hit).start..hit.start, hit)
    }

    fn closes(&self, hit: &Hit) -> bool {
        self.is_filler(hit.end..self.clause(hit).end, hit)
    }

    fn has_tail(&self, hit: &Hit) -> bool {
        let follows = |tail: &Hit| self.text.get(hit.end..tail.start) == Some(" ");
        self.with(Role::Tail).any(|tail| tail.language() == hit.language() && follows(tail))
    }

    /// Whether `range` holds only numbers and fillers of the language of `hit`.
    fn is_filler(&self, range: Range<usize>, hit: &Hit) -> bool {
        let mut chars = self.text.get(range.clone()).unwrap_or_default().char_indices();
        chars.all(|(at, c)| matches!(c, ' ' | '.' | '¤') || c.is_numeric() || self.is_filled(range.start + at, hit))
    }

    fn is_filled(&self, at: usize, hit: &Hit) -> bool {
        self.with(Role::Filler)
            .any(|filler| filler.language() == hit.language() && (filler.start..filler.end).contains(&at))
    }
}

fn is_within(inner: &Hit, outer: &Hit) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn hides(mask: &Hit, hit: &Hit, locale: Option<&str>) -> bool {
    if !mask.overlaps(hit) {
        return false;
    }
    match (hit.entry.role, mask.entry.language, hit.language()) {
        // These are read for other purposes, or only ever make a verb stricter.
        (
            Role::Noun(Noun::Data | Noun::Card | Noun::Trash)
            | Role::Filler
            | Role::Asks
            | Role::Will
            | Role::Fills
            | Role::Opens
            | Role::Pastes,
            ..,
        ) => false,
        // "Export" can be "send out": listed as both, it is no sending and still saves.
        (Role::Verb(Verb::Save), Some(_), _) if is_within(mask, hit) => false,
        (_, None, _) => true,
        (_, _, None) => false,
        (_, Some(language), Some(other)) if mask.is(Role::Lookalike) => {
            other != ENGLISH && other != language.name && locale.is_some_and(|locale| language.speaks(locale))
        }
        // A longer phrase outranks the harmless one inside it.
        _ => is_within(hit, mask) || !is_within(mask, hit),
    }
}
