//! Judges a shell script: a finding for each command in it, and one more for each destructive form.

mod command;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

pub use self::command::{Invocation, Known, Prefix, Word};
use self::command::{follows, is_flag};
use self::parse::{Mode, Part, parse};
use super::{About, Finding, Kind, Level, built_in, wildcard};
use crate::text::quoted;

/// How many wrappers and inner scripts deep a command is followed.
const DEEPEST: usize = 8;
const NOWHERE: [&str; 5] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/zero"];

/// The contents of `policies/shell.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownCommands {
    forms: Vec<Form>,
    wrappers: HashMap<String, Wrapper>,
    shells: Vec<String>,
    writers: Vec<String>,
    take_text: Vec<String>,
    plain_variables: Vec<String>,
    pub system: Vec<String>,
    pub home: Vec<String>,
    pub closed: Vec<String>,
    pub unsearched: Vec<String>,
    pub toolchains: BTreeMap<String, Vec<String>>,
    pub environment: Vec<String>,
}

pub static KNOWN_COMMANDS: LazyLock<KnownCommands> =
    LazyLock::new(|| built_in(include_str!("../../../policies/shell.yaml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    command: Vec<String>,
    #[serde(default)]
    with: Vec<String>,
    /// The option counts only before the first subcommand.
    #[serde(default)]
    leading: bool,
    kind: Kind,
    does: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Wrapper {
    values: Vec<String>,
    skips: usize,
}

#[derive(Debug, Default)]
pub struct Script {
    pub findings: Vec<Finding>,
    /// The words that may be paths. What they lead to is for the caller to look up.
    pub paths: Vec<Mention>,
    /// The `cd` commands that bear on the present command.
    moves: Vec<Move>,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub to: Word,
    /// It may not have run.
    pub doubtful: bool,
}

#[derive(Debug)]
pub struct Mention {
    pub word: Word,
    pub role: Use,
    pub moves: Vec<Move>,
    /// What the command does if the word is a path that exists.
    pub if_there: Option<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Argument,
    /// An argument of a program that writes to its arguments.
    Changed,
    Deleted,
    /// Deleted with all that is below it.
    Emptied,
    /// Some of what is below it is deleted.
    Sifted,
    /// By a redirection, like the next.
    Overwritten,
    Appended,
}

impl Mention {
    pub fn writes(&self) -> bool {
        matches!(self.role, Use::Overwritten | Use::Appended)
    }

    pub fn deletes(&self) -> bool {
        matches!(self.role, Use::Deleted | Use::Emptied | Use::Sifted)
    }
}

pub fn judge(source: &str) -> Script {
    let mut script = Script::default();
    script.read(source, 0);
    script
}

impl Script {
    fn read(&mut self, source: &str, depth: usize) {
        let parts = parse(source).unwrap_or_else(|why| {
            self.findings.push(Finding::grave(Kind::Unknown, format!("the command cannot be read: {why}")));
            Vec::new()
        });
        let mut begun = Vec::new();
        for part in parts {
            match part {
                Part::Begin => begun.push(self.moves.len()),
                Part::Doubt => self.moves.iter_mut().skip(begun.pop().unwrap_or(0)).for_each(|it| it.doubtful = true),
                Part::Undo => self.moves.truncate(begun.pop().unwrap_or(usize::MAX)),
                Part::Run(words) => self.run(&words, depth),
                Part::Set { name, exported } => self.set(&name, exported),
                Part::Open { target, .. } if target.as_literal().is_some_and(|path| NOWHERE.contains(&path)) => {}
                // bash makes a connection of these.
                Part::Open { target, .. }
                    if ["/dev/tcp", "/dev/udp"].iter().any(|net| target.text.starts_with(net)) =>
                {
                    self.opaque(&format!("the connection {}", quoted(&target.text)));
                }
                Part::Open { target, mode: Mode::Read } => self.mention(target, Use::Argument),
                Part::Open { target, mode: Mode::Write } => self.mention(target, Use::Overwritten),
                Part::Open { target, mode: Mode::Append } => self.mention(target, Use::Appended),
                Part::Opaque(what) => self.opaque(&crate::text::visible(&crate::text::clip(&what, 120))),
            }
        }
    }

    fn run(&mut self, words: &[Word], depth: usize) {
        let Some((first, arguments)) = words.split_first() else { return };
        if depth > DEEPEST {
            return self.findings.push(Finding::grave(Kind::Unknown, "commands are nested too deeply"));
        }
        let command = |telling| Invocation { words: words.to_vec(), telling };
        let shown = quoted(&command(0).to_string());
        let finding = |kind, telling, does: &str| Finding {
            about: About::command(command(telling)),
            ..Finding::new(Level::L3, Some(kind), format!("{shown} {does}"))
        };
        self.findings.push(finding(Kind::Execute, 1, "is a command"));

        let program = first.program();
        for form in &KNOWN_COMMANDS.forms {
            match form.find(program, arguments) {
                Some((telling, Known::Expanded)) => {
                    self.findings.push(finding(Kind::Unknown, telling, "has options that are known only when it runs"));
                }
                Some((telling, _)) => self.findings.push(finding(form.kind, telling, &form.does)),
                None => {}
            }
        }
        let operands = || arguments.iter().filter(|word| !word.text.starts_with('-'));
        let has = |flags: &[&str]| arguments.iter().any(|word| flags.iter().any(|flag| is_flag(flag, &word.text)));
        let role = match program {
            "rm" if has(&["-r", "-R", "--recursive"]) => Use::Emptied,
            "rm" | "rmdir" | "unlink" | "shred" => Use::Deleted,
            "find" if has(&["-delete"]) => Use::Sifted,
            _ if KNOWN_COMMANDS.writers.iter().any(|writer| writer == program) => Use::Changed,
            _ => Use::Argument,
        };
        let starts = || arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).cloned();
        let paths: Vec<Word> = match role {
            Use::Sifted if starts().next().is_none() => vec![Word::literal(".")],
            Use::Sifted => starts().collect(),
            _ => operands().filter(|_| !["echo", "printf"].contains(&program)).cloned().collect(),
        };
        let is_unsure = |word: &Word| word.known >= Known::Quoted || word.text.is_empty();
        let is_lost = self.moves.iter().any(|it| it.to.known != Known::Literal);
        if matches!(role, Use::Emptied | Use::Sifted) && (is_lost || paths.iter().any(is_unsure)) {
            let reason = format!("{shown} deletes below a path that may turn out empty or unset");
            self.findings.push(Finding::grave(Kind::Delete, reason));
        }
        // Whether `git checkout a` changes the branch or throws edits away depends on whether there is a file `a`.
        let checks_out = (program == "git")
            .then(|| follows(arguments, ["checkout"].into_iter(), |wanted, word| word.text == wanted));
        let if_there = checks_out.flatten().filter(|_| !has(&["-b", "-B"]));
        let if_there =
            if_there.map(|at| finding(Kind::Discard, at + 2, "can throw away changes that are not committed"));
        for word in paths {
            self.paths.push(Mention { word, role, moves: self.moves.clone(), if_there: if_there.clone() });
        }
        if ["cd", "pushd", "popd", "eval"].contains(&program) {
            let unknown = Word { text: "$OLDPWD".into(), known: Known::Expanded };
            let bare = if program == "cd" && arguments.is_empty() { Word::literal("~") } else { unknown };
            let to = operands().next().filter(|_| ["cd", "pushd"].contains(&program)).cloned().unwrap_or(bare);
            self.moves.push(Move { to, doubtful: depth > 0 });
        }
        self.run_inner(program, arguments, depth + 1);
    }

    /// Judges the command or script that `program` is given.
    fn run_inner(&mut self, program: &str, arguments: &[Word], depth: usize) {
        let found = || Word { text: "{}".into(), known: Known::Pattern };
        if let Some(wrapper) = KNOWN_COMMANDS.wrappers.get(program) {
            let (mut rest, mut skips) = (arguments, wrapper.skips);
            while let Some((word, after)) = rest.split_first() {
                match word.text.split_once('=') {
                    _ if program == "command" && ["-v", "-V"].contains(&word.text.as_str()) => return,
                    _ if wrapper.values.contains(&word.text) => rest = after.get(1..).unwrap_or_default(),
                    _ if program == "env"
                        && word.text.starts_with('-')
                        && !["-i", "--"].contains(&word.text.as_str()) =>
                    {
                        return self.opaque(&format!("the option {} of env", quoted(&word.text)));
                    }
                    _ if word.text.starts_with('-') => rest = after,
                    Some((name, _)) => {
                        self.set(name, true);
                        rest = after;
                    }
                    None if skips > 0 => (rest, skips) = (after, skips - 1),
                    None => break,
                }
            }
            let piped = (program == "xargs" && !rest.is_empty()).then(|| Word { known: Known::Expanded, ..found() });
            self.run(&rest.iter().cloned().chain(piped).collect::<Vec<_>>(), depth);
        } else if program == "find" {
            let starts_inner = |word: &Word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.text.as_str());
            for inner in arguments.split(starts_inner).skip(1) {
                let words = inner.iter().take_while(|word| ![";", "+"].contains(&word.text.as_str()));
                let words = words.map(|word| if word.text == "{}" { found() } else { word.clone() });
                self.run(&words.collect::<Vec<_>>(), depth);
            }
        } else if ["eval", "trap"].contains(&program) {
            self.read_words(if program == "trap" { arguments.get(..1).unwrap_or_default() } else { arguments }, depth);
        } else if KNOWN_COMMANDS.shells.iter().any(|shell| shell == program) {
            let mut after = arguments.iter().skip_while(|word| !is_flag("-c", &word.text));
            self.read_words(after.find(|word| !word.text.starts_with('-')).cloned().as_slice(), depth);
        } else if ["export", "declare", "typeset", "local", "readonly", "read", "unset"].contains(&program) {
            for word in arguments.iter().filter(|word| !word.text.starts_with('-')) {
                self.set(word.text.split('=').next().unwrap_or_default(), program == "export");
            }
        }
    }

    fn read_words(&mut self, words: &[Word], depth: usize) {
        match words.iter().map(Word::as_literal).collect::<Option<Vec<_>>>() {
            Some(texts) => self.read(&texts.join(" "), depth),
            None => self.opaque("a script that is put together when it runs"),
        }
    }

    /// `PATH=. cat` is not the `cat` that a rule names.
    fn set(&mut self, name: &str, exported: bool) {
        let is_own = !exported && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
        if !is_own && !KNOWN_COMMANDS.plain_variables.iter().any(|plain| wildcard(plain, name)) {
            let reason = format!("setting {} can change what a command runs", quoted(name));
            self.findings.push(Finding::new(Level::L3, Some(Kind::Execute), reason));
        }
    }

    fn opaque(&mut self, what: &str) {
        self.findings.push(Finding::new(Level::L3, Some(Kind::Unknown), format!("what {what} does cannot be read")));
    }

    fn mention(&mut self, word: Word, role: Use) {
        self.paths.push(Mention { word, role, moves: self.moves.clone(), if_there: None });
    }
}

impl Form {
    /// If the command has this form, or may have: how many words make it so, and how well the last is known.
    fn find(&self, program: &str, arguments: &[Word]) -> Option<(usize, Known)> {
        let (name, subcommands) = self.command.split_first()?;
        if !wildcard(name, program) {
            return None;
        }
        let is = |wanted: &str, word: &Word| wildcard(wanted, &word.text);
        let from = follows(arguments, subcommands.iter().map(String::as_str), is)?;
        if self.with.is_empty() {
            return Some((from + 1, Known::Literal));
        }
        let is_option = |at: usize| arguments.get(at).is_some_and(|word| word.text.starts_with('-'));
        let is_leading = |at: usize| at == 0 || is_option(at) || is_option(at - 1);
        let rest = || arguments.iter().enumerate().skip(from).take_while(|(at, _)| !self.leading || is_leading(*at));
        let given = rest().find(|(_, word)| self.with.iter().any(|flag| is_flag(flag, &word.text)));
        // Text before an expansion keeps it from becoming an option, and so do quotes after an option that takes text.
        let may_become = |(at, word): &(usize, &Word)| {
            let takes_text = |before: &Word| KNOWN_COMMANDS.take_text.contains(&before.text);
            let is_value = word.known == Known::Quoted
                && (["test", "["].contains(&program) || arguments.get(at.wrapping_sub(1)).is_some_and(takes_text));
            word.known >= Known::Quoted && word.text.starts_with(['$', '`', '-', '{']) && !is_value
        };
        let possible = || rest().take_while(|(_, word)| word.text != "--").find(may_become);
        given.map(|(at, _)| (at + 2, Known::Literal)).or_else(|| possible().map(|(at, _)| (at + 2, Known::Expanded)))
    }
}
