//! The notation of one phrase in a language file, and how it is matched against folded text.
//!
//! `*` is any letters within a word, `..` any words within a clause, `(a|b|)` a choice and `&` any punctuation.
//! `^` and `$` tie a phrase to the start and end of its clause, and `~` lets it count wherever it stands.

use super::text::{self, BREAK};

const LETTERS: char = '*';
const WORDS: char = '…';

#[derive(Debug)]
pub struct Pattern {
    body: Box<str>,
    /// Starts with `*`: the last part of a compound.
    pub inside_word: bool,
    pub at_start: bool,
    pub at_end: bool,
    pub anywhere: bool,
}

impl Pattern {
    /// Every phrase that `source` stands for.
    pub fn parse(source: &str) -> Vec<Self> {
        let source: String = text::letters(source).into_iter().collect();
        let mut phrases = Vec::new();
        expand(source.replace("..", "…"), &mut phrases);
        phrases.iter().filter_map(|phrase| Self::single(phrase.trim())).collect()
    }

    /// A phrase that a user wrote the way that the label shows it; only a `*` at either end is notation.
    pub fn literal(phrase: &str) -> Option<Self> {
        let star = |present| if present { "*" } else { "" };
        let mut body = text::fold_label(phrase);
        if body.is_empty() {
            return None;
        }
        body.push_str(star(phrase.ends_with(LETTERS)));
        let inside_word = phrase.starts_with(LETTERS);
        Some(Self { body: body.into(), inside_word, at_start: false, at_end: false, anywhere: true })
    }

    fn single(phrase: &str) -> Option<Self> {
        let bare = phrase.trim_start_matches(['^', '~']);
        let mut body = String::with_capacity(bare.len());
        let mut gap = None;
        for c in bare.trim_start_matches(LETTERS).chars() {
            if c == WORDS || body.ends_with(WORDS) && text::is_letter(c) {
                body.push(c);
                gap = None;
            } else if text::is_letter(c) || c == LETTERS || c == '¤' {
                text::push(&mut body, gap.take(), c);
            } else if c == '&' {
                gap = Some(BREAK);
            } else if !body.ends_with(WORDS) {
                gap = gap.or(Some(' '));
            }
        }
        let (inside_word, anywhere) = (bare.starts_with(LETTERS), phrase.starts_with('~'));
        let (at_start, at_end) = (phrase.starts_with('^'), phrase.ends_with('$'));
        (!body.is_empty()).then(|| Self { body: body.into(), inside_word, at_start, at_end, anywhere })
    }

    /// Whether the phrase reaches over a gap to its object.
    pub fn has_gap(&self) -> bool {
        self.body.contains(WORDS)
    }

    /// The phrase, if it is one plain word.
    pub fn word(&self) -> Option<&str> {
        self.body.chars().all(text::is_letter).then_some(&self.body)
    }

    /// The letters that every match starts with.
    pub fn prefix(&self) -> &str {
        self.body.split([LETTERS, WORDS]).next().unwrap_or_default()
    }

    /// Where a match that starts at byte `at` of `text` ends.
    pub fn end(&self, text: &str, at: usize) -> Option<usize> {
        glob(&self.body, text, at)
    }
}

fn expand(source: String, out: &mut Vec<String>) {
    match source.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?))) {
        Some((before, (choices, after))) => {
            choices.split('|').for_each(|choice| expand([before, choice, after].concat(), out));
        }
        None => out.push(source),
    }
}

fn glob(pattern: &str, text: &str, at: usize) -> Option<usize> {
    let (literal, rest) = pattern.split_at(pattern.find([LETTERS, WORDS]).unwrap_or(pattern.len()));
    let tail = text.get(at..)?.strip_prefix(literal)?;
    let at = at + literal.len();
    // The places from here up to and including the first character that `stops`.
    let places = |stops: fn(char) -> bool| {
        let end = tail.find(stops).unwrap_or(tail.len());
        (at..=at + end).filter(|place| text.is_char_boundary(*place))
    };
    if let Some(rest) = rest.strip_prefix(LETTERS) {
        places(|c| c == ' ' || c == BREAK).find_map(|place| glob(rest, text, place))
    } else if let Some(rest) = rest.strip_prefix(WORDS) {
        let mut starts = places(|c| c == BREAK).filter(|place| text::is_boundary(text, *place));
        starts.find_map(|place| glob(rest, text, place)).filter(|_| text::is_boundary(text, at))
    } else {
        text::is_boundary(text, at).then_some(at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notation() {
        for (source, label, matches) in [
            ("delete", "Delete all", true),
            ("delete", "Deleted", false),
            ("delet*", "Deleted", true),
            ("log(| )out", "Log-out", true),
            ("shut .. down", "Shut the server down", true),
            ("shut .. down", "Shut down", true),
            ("shut .. down", "Shut up, sit down", false),
            ("shut .. down", "Shutter down", false),
            ("корзин* очист*", "Корзину очистить", true),
            ("find & replace", "Find/Replace", true),
            ("저장 안 함", "저장안함", true),
            ("移到..回收站", "移到系统回收站", true),
        ] {
            let text = text::fold(label);
            assert_eq!(Pattern::parse(source).iter().any(|p| p.end(&text, 0).is_some()), matches, "{source} {label}");
        }
    }
}
