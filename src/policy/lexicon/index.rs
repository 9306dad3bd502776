//! Finds every known phrase in a folded text, in all languages at once.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::grammar::Role;
use super::languages::{LANGUAGES, Language, WordOrder};
use super::pattern::Pattern;
use super::text;

/// Phrases are filed under this many of their first characters.
const KEY_CHARS: usize = 4;

pub static BUILT_IN: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index::default();
    for language in LANGUAGES {
        let order = language.order();
        for (key, value) in language.lines() {
            let Some(role) = Role::named(key) else { continue };
            for pattern in value.split(',').flat_map(Pattern::parse) {
                index.add(Phrase { pattern, role, order, language: Some(language) });
            }
        }
    }
    index
});

pub struct Phrase {
    pub pattern: Pattern,
    pub role: Role,
    pub order: WordOrder,
    /// `None` for a user's own phrase.
    pub language: Option<&'static Language>,
}

/// A phrase, and the bytes of the text that it covers.
#[derive(Clone, Copy)]
pub struct Hit<'a> {
    pub entry: &'a Phrase,
    pub start: usize,
    pub end: usize,
}

impl Hit<'_> {
    pub fn is(&self, role: Role) -> bool {
        self.entry.role == role
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn language(&self) -> Option<&'static str> {
        self.entry.language.map(|language| language.name)
    }
}

#[derive(Default)]
pub struct Index {
    entries: Vec<Phrase>,
    /// Positions in `entries`, by a hash of the first characters.
    by_prefix: HashMap<u64, Vec<usize>>,
}

/// The keys of the first one, two, ... characters of `text`.
fn keys(text: &str) -> impl Iterator<Item = u64> {
    text.chars().take(KEY_CHARS).scan(0, |key: &mut u64, c| {
        *key = key.rotate_left(16) ^ u64::from(c);
        Some(*key)
    })
}

impl Index {
    pub fn add(&mut self, entry: Phrase) {
        if let Some(key) = keys(entry.pattern.prefix()).last() {
            self.by_prefix.entry(key).or_default().push(self.entries.len());
            self.entries.push(entry);
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Phrase> {
        self.entries.iter()
    }

    pub fn find<'a>(&'a self, text: &str) -> Vec<Hit<'a>> {
        let mut hits = Vec::new();
        let mut word = 0;
        for (at, c) in text.char_indices().filter(|(_, c)| *c != ' ' && *c != text::BREAK) {
            let starts_word = text::is_unspaced(c) || text::is_boundary(text, at);
            if starts_word {
                word = at;
            }
            let filed = keys(text.get(at..).unwrap_or_default()).filter_map(|key| self.by_prefix.get(&key)).flatten();
            for entry in filed.filter_map(|position| self.entries.get(*position)) {
                if (starts_word || entry.pattern.inside_word)
                    && let Some(end) = entry.pattern.end(text, at)
                {
                    hits.push(Hit { entry, start: word, end });
                }
            }
        }
        hits
    }
}
