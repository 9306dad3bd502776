//! Repairs a verb that a label misspells.
//!
//! With forty languages at once, one changed letter mostly makes another real word ("tentang", "tendang"), so only
//! the slips that seldom do are repaired.

use std::sync::LazyLock;

use unicode_normalization::char::decompose_canonical;

use super::grammar::{Role, Verb};
use super::index::{BUILT_IN, Hit};
use super::text::{self, BREAK};
use crate::policy::Kind;

/// The shortest verb that is read without its accents, or with a letter doubled or not doubled.
const SHORT: usize = 6;
/// The shortest verb of destroying that is read with a letter dropped or added. Any longer verb is also read with two
/// letters swapped.
const LONG: usize = 7;
/// A change in this many final letters makes another form of the verb: "deleted", "installer".
const ENDING: usize = 2;

struct Spelling {
    letters: Vec<char>,
    destroys: bool,
}

/// The verbs of one word that have a consequence.
static VERBS: LazyLock<Vec<Spelling>> = LazyLock::new(|| {
    let verbs = BUILT_IN.entries().filter_map(|entry| {
        let Role::Verb(verb @ (Verb::Always(_) | Verb::Mostly(_) | Verb::Erase | Verb::Clear)) = entry.role else {
            return None;
        };
        let word = entry.pattern.word().filter(|word| !word.contains(text::is_unspaced))?;
        let destroys = verb.deletes() || verb == Verb::Always(Kind::Overwrite);
        Some(Spelling { letters: word.chars().collect(), destroys })
    });
    verbs.filter(|verb| verb.letters.len() >= SHORT).collect()
});

/// Folded `text` with each verb that its first or last word may be meant as. A known word is no slip.
pub fn repairs(text: &str) -> Vec<String> {
    let mut words = text.split([' ', BREAK]);
    let first = words.next().map(|word| (0, word));
    let last = words.next_back().map(|word| (text.len() - word.len(), word));
    let mut repaired = Vec::new();
    for (at, word) in first.into_iter().chain(last) {
        let letters: Vec<char> = word.chars().collect();
        let is_stem = |hit: &Hit| matches!(hit.entry.role, Role::About(_));
        let is_unknown = || BUILT_IN.find(word).iter().all(|hit| hit.end < word.len() || is_stem(hit));
        for verb in VERBS.iter().filter(|verb| verb.is_meant_by(&letters) && is_unknown()) {
            let mut text = text.to_owned();
            text.replace_range(at..at + word.len(), &String::from_iter(&verb.letters));
            repaired.push(text);
        }
    }
    repaired
}

impl Spelling {
    fn is_meant_by(&self, word: &[char]) -> bool {
        let verb = self.letters.as_slice();
        if word.len().abs_diff(verb.len()) > 1 {
            return false;
        }
        if word.len() == verb.len() && word.iter().zip(verb).all(|(got, meant)| passes_for(*got, *meant)) {
            return true;
        }
        let start = word.iter().zip(verb).take_while(|(got, meant)| got == meant).count();
        let ((before, word), (_, rest)) = (word.split_at(start), verb.split_at(start));
        let end = word.iter().rev().zip(rest.iter().rev()).take_while(|(got, meant)| got == meant).count();
        let is_long = verb.len() >= LONG && start > 0 && end >= ENDING;
        match (word.split_at(word.len() - end).0, rest.split_at(rest.len() - end).0) {
            ([], [letter]) | ([letter], []) => before.last() == Some(letter) || is_long && self.destroys,
            ([a, b], [c, d]) => is_long && verb.len() > LONG && a == d && b == c,
            _ => false,
        }
    }
}

/// Whether `got` is the letter `meant`, that letter without its accent, or a Latin letter of the same shape.
fn passes_for(got: char, meant: char) -> bool {
    const SHAPES: [(char, &str); 8] =
        [('a', "аα"), ('c', "с"), ('e', "еε"), ('i', "іι"), ('k', "кκ"), ('l', "ł"), ('o', "оο"), ('p', "рρ")];
    if got == meant || meant.is_ascii() {
        return got == meant;
    }
    let mut is_base = false;
    decompose_canonical(meant, |part| is_base |= part == got);
    is_base || SHAPES.iter().any(|(latin, others)| *latin == got && others.contains(meant))
}
