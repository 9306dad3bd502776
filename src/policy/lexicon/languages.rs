//! The built-in language files, and their format: `key: phrase, phrase`, continued on indented lines.

pub struct Language {
    /// The name of its file.
    pub name: &'static str,
    source: &'static str,
}

macro_rules! languages {
    ($($name:literal)*) => {
        &[$(Language { name: $name, source: include_str!(concat!("../../../policies/lexicon/", $name, ".txt")) }),*]
    };
}

pub const ENGLISH: &str = "en";

pub static LANGUAGES: &[Language] = languages!(
    "ar" "bg" "ca" "cs" "da" "de" "el" "en" "es" "et" "fa" "fi" "fr" "gl" "he" "hi" "hr" "hu" "id" "it" "ja" "ko"
    "lt" "lv" "ms" "nb" "nl" "pl" "pt" "ro" "ru" "sk" "sl" "sr" "sv" "th" "tr" "uk" "vi" "zh-Hans" "zh-Hant"
);

/// Where a language puts the verb of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordOrder {
    First,
    Last,
    Either,
    Anywhere,
}

impl Language {
    /// Each line's key and value.
    pub fn lines(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let lines = self.source.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.scan("", |key, line| {
            let value = match line.split_once(':') {
                Some((name, value)) if !line.starts_with(' ') => {
                    *key = name;
                    value
                }
                _ => line,
            };
            Some((*key, value.trim()))
        })
    }

    fn value(&self, key: &str) -> &'static str {
        self.lines().find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    }

    pub fn order(&self) -> WordOrder {
        match self.value("verb") {
            "first" => WordOrder::First,
            "last" => WordOrder::Last,
            "either" => WordOrder::Either,
            _ => WordOrder::Anywhere,
        }
    }

    /// Whether a POSIX locale or a BCP 47 tag names this language.
    pub fn speaks(&self, locale: &str) -> bool {
        let code = locale.trim().split(['_', '-', '.', '@']).next().unwrap_or_default();
        let code = if code.is_empty() { ENGLISH } else { code };
        self.value("locales").split(',').any(|name| name.trim().eq_ignore_ascii_case(code))
    }
}
