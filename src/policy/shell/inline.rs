//! Text that has no parser here: a short program in another language, PowerShell, cmd, and bash that does not parse.

use std::sync::LazyLock;

use regex::Regex;

use super::Word;

/// After these an interpreter takes its program.
const BEFORE_CODE: [&str; 10] = ["-c", "-e", "-E", "-p", "-r", "--eval", "--print", "eval", "runner", "--execute"];
/// The subcommands with which a framework reads a program from its input.
const CONSOLES: [&str; 3] = ["console", "shell", "tinker"];

/// A program's strings, and what is left without them and without its comments.
pub struct Program {
    pub bare: String,
    /// In runs that have only commas and brackets between them.
    pub strings: Vec<Vec<String>>,
}

impl Program {
    pub fn read(code: &str) -> Self {
        static PIECE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r#"(?s)"""(.*?)"""|'''(.*?)'''|"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`([^`]*)`|(?:^|\s)(?:#|//) [^\n]*"#).ok()
        });
        let (mut bare, mut strings, mut end) = (String::new(), Vec::<Vec<String>>::new(), 0);
        for piece in PIECE.iter().flat_map(|pattern| pattern.captures_iter(code)) {
            let between = code.get(end..piece.get_match().start()).unwrap_or_default();
            (bare, end) = (bare + between + "''", piece.get_match().end());
            let Some(text) = piece.iter().skip(1).flatten().next().map(|it| it.as_str().to_owned()) else { continue };
            match strings.last_mut().filter(|_| between.chars().all(|c| ", [\n".contains(c))) {
                Some(run) => run.push(text),
                None => strings.push(vec![text]),
            }
        }
        Self { bare: bare + code.get(end..).unwrap_or_default(), strings }
    }
}

/// The program that an interpreter is given: as an argument, or on its `input` if it is given no file.
pub fn given<'a>(arguments: &'a [Word], input: &'a str) -> Option<&'a str> {
    let is_cluster = |word: &str| word.len() <= 5 && word.starts_with('-') && word.ends_with(['c', 'e']);
    let mut rest = arguments.iter().map(|word| word.text.as_str());
    let is_inline =
        rest.clone().take_while(|word| *word != "-").all(|word| word.starts_with('-') || CONSOLES.contains(&word));
    let attached = rest.clone().find_map(|word| word.split_once('=').filter(|it| BEFORE_CODE.contains(&it.0)));
    rest.find(|word| BEFORE_CODE.contains(word) || is_cluster(word))
        .and_then(|_| rest.next())
        .or(attached.map(|(_, code)| code))
        .or(is_inline.then_some(input))
}

/// Each command's words, going by quotes and separators alone.
pub fn commands(script: &str) -> Vec<Vec<Word>> {
    let (mut all, mut words, mut word, mut quote) = (Vec::new(), Vec::new(), String::new(), None);
    for c in script.chars().chain(['\n']) {
        match quote {
            Some(open) if open == c => quote = None,
            Some(_) if c != '\n' => word.push(c),
            None if "'\"".contains(c) => quote = Some(c),
            _ if c.is_whitespace() || ";|&(){}".contains(c) => {
                let is_keyword = words.is_empty() && ["do", "then", "else", "if", "call"].contains(&word.as_str());
                words.extend((!word.is_empty() && !is_keyword).then(|| Word::literal(&word)));
                (word, quote) = (String::new(), None);
                all.extend((!" \t".contains(c) && !words.is_empty()).then(|| std::mem::take(&mut words)));
            }
            _ => word.push(c),
        }
    }
    all
}
