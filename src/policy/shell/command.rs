//! One command as its words, and the prefixes of them that rules name.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// Where the system's own programs are, so that `/bin/cat` is `cat` and `./cat` is not.
const SYSTEM_FOLDERS: [&str; 2] = ["/bin/", "/usr/bin/"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// Without its quotes. What is expanded stands as it was written.
    pub text: String,
    pub known: Known,
}

/// How much of a word is known before the command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    Literal,
    /// It stands for the files that match it.
    Pattern,
    /// It holds a variable or the output of a command, in quotes, and so stays one word.
    Quoted,
    /// The same without quotes, so that it may become any number of words.
    Expanded,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), known: Known::Literal }
    }

    pub fn as_literal(&self) -> Option<&str> {
        (self.known == Known::Literal).then_some(&self.text)
    }

    /// Its text with `value` for each plain variable. `None` if one has none, or if there are other expansions.
    pub fn with_variables(&self, value: &mut dyn FnMut(&str) -> Option<String>) -> Option<String> {
        let mut parts = self.text.split('$');
        let first = parts.next()?.to_owned();
        let expanded = parts.try_fold(first, |text, part| {
            let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let (name, rest) = match part.strip_prefix('{') {
                Some(inner) => inner.split_once('}')?,
                None if part.starts_with("(pwd)") => ("PWD", part.strip_prefix("(pwd)")?),
                None => part.split_at(part.find(|c| !in_name(c)).unwrap_or(part.len())),
            };
            Some(text + &value(Some(name).filter(|name| !name.is_empty() && name.chars().all(in_name))?)? + rest)
        });
        expanded.filter(|text| !text.contains('`') && (self.known == Known::Quoted || !text.contains('{')))
    }

    /// The file name of the program that it names.
    pub fn program(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub words: Vec<Word>,
    /// How many of them it takes to say what a finding is about.
    pub telling: usize,
}

impl Invocation {
    #[cfg(test)]
    pub fn literal<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { words: words.into_iter().map(Word::literal).collect(), telling: 1 }
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelt = |word: &Word| match word.as_literal() {
            Some(text) if text.is_empty() || text.contains([' ', ';', '|', '&', '$']) => format!("'{text}'"),
            _ => word.text.clone(),
        };
        f.write_str(&self.words.iter().map(spelt).collect::<Vec<_>>().join(" "))
    }
}

/// A rule's `command`: a list of words, or one text of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value")]
#[schemars(extend("type" = ["string", "array"]))]
pub struct Prefix(Vec<String>);

impl TryFrom<serde_json::Value> for Prefix {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        use serde_json::Value;
        let spelt = |word: &Value| word.as_str().map_or_else(|| word.to_string(), str::to_owned);
        let words: Vec<String> = match &value {
            Value::String(text) => text.split_whitespace().map(str::to_owned).collect(),
            Value::Array(words) => words.iter().map(spelt).collect(),
            _ => Vec::new(),
        };
        if words.first().is_none_or(|program| program.is_empty() || program.contains(['*', ' '])) {
            return Err("a command is a program and its first arguments, without wildcards, such as [git, status]");
        }
        Ok(Self(words))
    }
}

impl Prefix {
    /// To lower, the words have to be these very ones. To tighten, it is enough that they could be.
    pub fn matches(&self, command: &Invocation, lowers: bool) -> bool {
        let (Some((program, wanted)), Some((first, words))) = (self.0.split_first(), command.words.split_first())
        else {
            return false;
        };
        if lowers {
            let is_it = |name: &str| {
                name == program || SYSTEM_FOLDERS.iter().any(|folder| name.strip_prefix(folder) == Some(program))
            };
            first.as_literal().is_some_and(is_it)
                && wanted.len() <= words.len()
                && wanted.iter().zip(words).all(|(wanted, word)| word.as_literal() == Some(wanted))
        } else {
            let could_be = |wanted: &str, word: &Word| word.known >= Known::Quoted || word.text == wanted;
            let is_given = |flag: &str| words.iter().any(|word| could_be(flag, word) || is_flag(flag, &word.text));
            // `-rf` is also given as `-f -r`.
            let letters =
                |flag: &str| flag.chars().skip(1).map(|letter| format!("-{letter}")).collect::<Vec<_>>().into_iter();
            let anywhere = |wanted: &&String| wanted.starts_with('-');
            let subcommands = wanted.iter().filter(|wanted| !anywhere(wanted)).map(String::as_str);
            (first.known != Known::Literal || first.program() == Word::literal(program).program())
                && follows(words, subcommands, could_be).is_some()
                && wanted
                    .iter()
                    .filter(anywhere)
                    .all(|flag| is_given(flag) || (flag.len() == 3 && letters(flag).all(|letter| is_given(&letter))))
        }
    }

    /// Whether it goes as far as the word that makes the finding.
    pub fn reaches(&self, command: &Invocation) -> bool {
        self.0.len() >= command.telling
    }
}

/// If `wanted` are the first of `words`, options and their values aside: how many words that takes.
pub(super) fn follows<'a>(
    words: &[Word],
    mut wanted: impl Iterator<Item = &'a str>,
    is: impl Fn(&str, &Word) -> bool,
) -> Option<usize> {
    wanted.try_fold(0, |from, wanted| {
        let mut after_option = false;
        for (at, word) in words.iter().enumerate().skip(from) {
            if is(wanted, word) {
                return Some(at + 1);
            } else if !after_option && !word.text.starts_with('-') {
                break;
            }
            after_option = word.text.starts_with('-') && !word.text.contains('=');
        }
        None
    })
}

/// Whether `word` gives this option: alone, with a value, shortened, or among other letters.
pub(super) fn is_flag(flag: &str, word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default();
    match (flag.strip_prefix('-'), word.strip_prefix('-')) {
        (Some(long), Some(_)) if long.starts_with('-') => {
            let (flag, open) = flag.strip_suffix('*').map_or((flag, false), |flag| (flag, true));
            name == flag || (name.len() > 3 && flag.starts_with(name)) || (open && name.starts_with(flag))
        }
        (Some(letters), Some(given)) if letters.len() <= 2 && !given.starts_with('-') => {
            letters.chars().all(|letter| given.contains(letter))
        }
        _ => crate::policy::wildcard(flag, word),
    }
}
