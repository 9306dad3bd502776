//! Reads a YAML or JSON file however it was saved, and says where it is wrong.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use serde::de::DeserializeOwned;

use crate::encoding;
use crate::text::{suggestion, visible};

const LARGEST: u64 = 4 << 20;
/// The parser's words, and a user's.
const PLAINER: [(&str, &str); 5] = [
    ("invalid u64", "expected a whole number, without quotes"),
    ("a nonzero u32", "a whole number above 0"),
    ("expected sequence start", "expected a list, such as [one, two]"),
    ("expected mapping start", "expected keys with values, such as {key: value}"),
    ("null is not allowed here", "a value is missing; ~ and null count as none unless they are in quotes"),
];

#[derive(Debug, derive_more::Display, derive_more::Error)]
#[display("{}{}: {}", file.display(), line.map(|at| format!(", line {at}")).unwrap_or_default(), visible(message))]
pub struct ConfigError {
    file: PathBuf,
    pub line: Option<u64>,
    pub message: String,
}

impl ConfigError {
    pub fn new(file: &Path, line: Option<u64>, message: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line, message: message.to_string() }
    }
}

/// A file's text with Unix line ends, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, ConfigError> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(ConfigError::new(path, None, error)),
        Ok(size) if size as u64 > LARGEST => return Err(ConfigError::new(path, None, "it is larger than 4 MB")),
        Ok(_) => {}
    }
    // A policy is never read in a legacy encoding on a guess.
    let unicode = encoding::guess(&bytes, None).filter(|guessed| guessed.output_encoding() == UTF_8);
    let (text, _, damaged) = unicode.unwrap_or(UTF_8).decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if damaged || text.contains('\0') {
        let line = line_of(&text, if damaged { "\u{fffd}" } else { "\0" });
        return Err(ConfigError::new(path, line, "this is neither UTF-8 nor UTF-16; save the file as UTF-8"));
    }
    Ok(Some(text))
}

pub(super) fn parse<T: DeserializeOwned + Default>(path: &Path, text: &str) -> Result<T, ConfigError> {
    parse_text(path, text).map(Option::unwrap_or_default)
}

/// `None` if the text holds nothing.
pub fn parse_text<T: DeserializeOwned>(path: &Path, text: &str) -> Result<Option<T>, ConfigError> {
    serde_saphyr::from_str(&without_json_comments(text)).map_err(|error| {
        let line = error.location().map(|location| location.line());
        ConfigError::new(path, line, explain(error.without_snippet()))
    })
}

pub(super) fn line_of(text: &str, word: &str) -> Option<u64> {
    text.lines().zip(1..).find(|(line, _)| line.contains(word) && !line.trim_start().starts_with('#')).map(|(_, at)| at)
}

/// The first line with `word` from where `start` first stands.
pub fn line_after(text: &str, start: &str, word: &str) -> Option<u64> {
    Some(line_of(text, start)? + line_of(text.split_once(start)?.1, word)? - 1)
}

/// JSON is YAML once its comments and tabs are blanked, so one parser reads both and counts lines alike.
pub(super) fn without_json_comments(text: &str) -> String {
    if !text.trim_start().starts_with(['{', '/']) {
        return text.to_owned();
    }
    let mut scanner = jsonc_parser::Scanner::new(text, &jsonc_parser::ScannerOptions::default());
    let (mut kept, mut end) = (String::new(), 0);
    let blank = |part: &str| part.chars().map(|c| if c == '\n' { c } else { ' ' }).collect::<String>();
    loop {
        use jsonc_parser::tokens::Token;
        let token = match scanner.scan() {
            Ok(Some(token)) => token,
            Ok(None) => return kept,
            // No JSON, but perhaps YAML's own braces.
            Err(_) => return text.to_owned(),
        };
        kept += &blank(text.get(end..scanner.token_start()).unwrap_or_default());
        end = scanner.token_end();
        let source = text.get(scanner.token_start()..end).unwrap_or_default();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => kept += &blank(source),
            // YAML knows no surrogate pairs, so a string is written again without them.
            Token::String(value) => kept += &serde_json::Value::from(value.as_ref()).to_string(),
            Token::Word(_) => return text.to_owned(),
            _ => kept += source,
        }
    }
}

fn explain(error: &serde_saphyr::Error) -> String {
    let unknown = |what: &str, word: &str, known: &[&str]| {
        let hint = suggestion(word, known.iter().copied());
        format!("unknown {what} \"{word}\".{hint} Known here: {}", known.join(", "))
    };
    match error {
        serde_saphyr::Error::SerdeUnknownField { field, expected, .. } => unknown("key", field, expected),
        serde_saphyr::Error::SerdeUnknownVariant { variant, expected, .. } => unknown("value", variant, expected),
        other => {
            let message = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = message.split(" at line ").next().unwrap_or_default().to_owned();
            PLAINER.iter().fold(message, |message, (theirs, ours)| message.replace(theirs, ours))
        }
    }
}
