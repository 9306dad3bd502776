//! Whether a command has one of the forms in `policies/shell.yaml`.

use serde::Deserialize;

use super::command::{follows, is_flag};
use super::{KNOWN_COMMANDS, Known, Variables, Word};
use crate::policy::{Kind, wildcard};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    command: Vec<String>,
    #[serde(default)]
    with: Vec<String>,
    /// The option counts only before the first subcommand.
    #[serde(default)]
    leading: bool,
    #[serde(default)]
    operands: usize,
    kind: Kind,
    does: String,
}

/// A form's kind, how many words make it so, and what it does.
pub type Found = (Kind, usize, &'static str);

pub fn unread(at: usize) -> Found {
    (Kind::Unknown, at + 2, "has options that are known only when it runs")
}

impl Form {
    pub fn find(&'static self, program: &str, arguments: &[Word], variables: &Variables) -> Option<Found> {
        let (name, subcommands) = self.command.split_first()?;
        let is = |wanted: &str, text: &str| wanted.split('|').any(|choice| wildcard(choice, text));
        if !is(name, program) {
            return None;
        }
        let from = follows(arguments, subcommands.iter().map(String::as_str), |wanted, word| is(wanted, &word.text))?;
        let found = |telling| (self.kind, telling, self.does.as_str());
        if self.operands > 0 {
            return (operands(arguments) >= self.operands).then(|| found(arguments.len() + 1));
        } else if self.with.is_empty() {
            return Some(found(from + 1));
        }
        let is_option = |at: usize| arguments.get(at).is_some_and(|word| word.text.starts_with('-'));
        let is_leading = |at: usize| at == 0 || is_option(at) || is_option(at - 1);
        let rest = || arguments.iter().enumerate().skip(from).take_while(|(at, _)| !self.leading || is_leading(*at));
        let gives = |at: usize, text: &str| {
            // The first options of tar need no dash.
            let is_bare = at == 0 && program.ends_with("tar") && !text.starts_with('-');
            let text = if is_bare { &format!("-{text}") } else { without_value(program, text) };
            self.with.iter().any(|flag| is_flag(flag, text))
        };
        let given = rest().find(|(at, word)| gives(*at, &word.text));
        // Text before an expansion keeps it from becoming an option, and so do quotes after an option that takes text.
        let in_script = self.with.iter().any(|pattern| pattern.starts_with('*') && pattern.ends_with('*'));
        let may_become = |(at, word): &(usize, &Word)| {
            let takes_text = |it: &Word| {
                KNOWN_COMMANDS.take_text.contains(&it.text)
                    || without_value(program, &format!("{}.", it.text)) == it.text
            };
            let is_value = word.known == Known::Quoted
                && (["test", "["].contains(&program) || arguments.get(at.wrapping_sub(1)).is_some_and(takes_text));
            let is_open = (in_script && is_leading(*at)) || word.text.starts_with(['$', '`', '-', '{']);
            // The other checks read a word as it is written, so it may turn into no option and no subcommand.
            let is_operand = |text: &String| !gives(*at, text) && (!text.starts_with('-') || *text == word.text);
            let is_known = || {
                !has_subcommands(program) && variables.texts(word, true).is_some_and(|all| all.iter().all(is_operand))
            };
            word.known >= Known::Quoted && is_open && !is_value && !is_known()
        };
        let possible = || rest().take_while(|(_, word)| in_script || word.text != "--").find(may_become);
        given.map(|(at, _)| found(at + 2)).or_else(|| possible().map(|(at, _)| unread(at)))
    }
}

fn has_subcommands(program: &str) -> bool {
    KNOWN_COMMANDS.forms.iter().any(|form| matches!(&form.command[..], [name, _, ..] if name == program))
}

/// `-sH` of `-sHost:a`, if that is how the program reads it.
fn without_value<'a>(program: &str, word: &'a str) -> &'a str {
    let letters = KNOWN_COMMANDS.take_values.get(program).filter(|_| word.starts_with('-') && !word.starts_with("--"));
    letters.and_then(|letters| word.get(..=word.find(|c| letters.contains(c))?)).unwrap_or(word)
}

/// How many files a command may be given. A number after an option is its value, and a pattern may be several.
fn operands(arguments: &[Word]) -> usize {
    let is_option = |word: &Word| word.text.len() > 1 && word.text.starts_with('-');
    let count = |(at, word): (usize, &Word)| match word.known {
        Known::Pattern | Known::Expanded => 2,
        _ if is_option(word) || word.text == "-" && at > 0 && at + 1 == arguments.len() => 0,
        _ => usize::from(
            !(word.text.starts_with(char::is_numeric)
                && !word.text.contains('.')
                && arguments.get(at.wrapping_sub(1)).is_some_and(is_option)),
        ),
    };
    arguments.iter().enumerate().map(count).sum()
}

/// The values that `arguments` give these options: as the next word, after `=`, or right after the letter.
pub fn values(program: &str, options: &[String], arguments: &[Word]) -> Vec<Word> {
    let value = |(at, word): (usize, &Word)| {
        let option = options.iter().find(|option| is_flag(option, without_value(program, &word.text)))?;
        let attached = match option.strip_prefix("--") {
            Some(_) => word.text.split_once('='),
            None => word.text.split_once(option.trim_start_matches('-')).filter(|(_, rest)| !rest.is_empty()),
        };
        attached
            .map(|(_, text)| Word { text: text.into(), known: word.known })
            .or_else(|| arguments.get(at + 1).cloned())
    };
    arguments.iter().enumerate().filter_map(value).collect()
}
