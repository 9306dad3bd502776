//! Finds the commands of a sed script that write to a file or run a program.

use std::iter::Peekable;
use std::str::Chars;

use super::command::is_flag;
use super::form::{Found, unread, values};
use super::{Known, Variables, Word};
use crate::policy::Kind;

const WRITES: (Kind, &str) = (Kind::Overwrite, "writes to a file");
const RUNS: (Kind, &str) = (Kind::Execute, "runs another program");
const UNREAD: (Kind, &str) = (Kind::Unknown, "has a script that cannot be read");

pub fn find(arguments: &[Word], variables: &Variables) -> Option<Found> {
    let mut scripts = values("sed", &["-e".into(), "--expression".into()], arguments);
    if scripts.is_empty() {
        let is_length = |at: usize| {
            arguments.get(at).is_some_and(|it| is_flag("--line-length", &it.text) || is_flag("-l", &it.text))
        };
        let operand = |(at, word): &(usize, &Word)| {
            let is_value = is_length(at.wrapping_sub(1)) && word.text.parse::<u32>().is_ok();
            !is_value && !word.text.starts_with('-')
        };
        scripts.extend(arguments.iter().enumerate().find(operand).map(|(_, word)| word.clone()));
    }
    if let Some(lines) = scripts.iter().map(Word::as_literal).collect::<Option<Vec<_>>>() {
        scripts = vec![Word::literal(&lines.join("\n"))];
    }
    scripts.iter().find_map(|script| {
        let at = arguments.iter().position(|word| word.text.ends_with(&script.text)).unwrap_or(arguments.len());
        // If it turns into no word at all, the next one is the script.
        let stays = |texts: &Vec<String>| script.known != Known::Expanded || !texts.contains(&String::new());
        let Some(texts) = variables.texts(script, false).filter(stays) else { return Some(unread(at)) };
        // With a variable that is still empty, sed may refuse the script, and then does nothing.
        let mut effects: Vec<_> = texts.iter().map(|text| effect(&mut text.chars().peekable())).collect();
        if effects.contains(&None) {
            effects.retain(|effect| *effect != Some(UNREAD));
        }
        effects.into_iter().flatten().next().map(|(kind, does)| (kind, at + 2, does))
    })
}

fn effect(script: &mut Peekable<Chars>) -> Option<(Kind, &'static str)> {
    while let Some(command) = script.next() {
        let mut is_whole = true;
        match command {
            'w' | 'W' if ["/dev/stdout", "/dev/stderr"].contains(&rest(script, &['\n']).trim_start()) => {}
            'w' | 'W' => return Some(WRITES),
            'e' => return Some(RUNS),
            '/' => is_whole = part(script, '/', true),
            '\\' => is_whole = script.next().is_some_and(|end| part(script, end, true)),
            's' | 'y' => {
                is_whole =
                    script.next().is_some_and(|end| part(script, end, command == 's') && part(script, end, false));
                // The flags `w` and `e` do what those commands do.
                while script.next_if(|flag| "gpiImM0123456789 \t".contains(*flag)).is_some() {}
            }
            'a' | 'i' | 'c' => drop(part(script, '\n', false)),
            '#' | 'r' | 'R' => drop(rest(script, &['\n'])),
            ':' | 'b' | 't' | 'T' | 'v' => {
                while script.next_if(|c| " \t".contains(*c)).is_some() {}
                rest(script, &['\n', ';', ' ', '\t']);
            }
            _ => is_whole = command.is_ascii_digit() || " \t\n;,~+$!{}=IMdDgGhHlnNpPqQxzF".contains(command),
        }
        if !is_whole {
            return Some(UNREAD);
        }
    }
    None
}

fn rest(script: &mut Peekable<Chars>, ends: &[char]) -> String {
    script.take_while(|c| !ends.contains(c)).collect()
}

/// Skips to just after `end`. In a regular expression, that may also stand inside brackets.
fn part(script: &mut Peekable<Chars>, end: char, is_regex: bool) -> bool {
    while let Some(c) = script.next() {
        match c {
            _ if c == end => return true,
            '\\' => drop(script.next()),
            '[' if is_regex => {
                script.next_if_eq(&'^');
                script.next_if_eq(&']');
                while let Some(inner) = script.next().filter(|inner| *inner != ']') {
                    if inner == '[' && script.next_if(|next| ":.=".contains(*next)).is_some() {
                        rest(script, &[']']);
                    }
                }
            }
            _ => {}
        }
    }
    false
}
