//! Judges a shell script: a finding for each command in it, and one more for each destructive form.

mod command;
mod destructive;
mod form;
mod here_document;
mod inline;
mod parse;
mod sed;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

pub use self::command::{Invocation, Known, Prefix, Word};
use self::command::{follows, is_flag};
pub use self::destructive::{DESTRUCTIVE, Harm};
use self::form::Form;
use self::parse::{Mode, Part, parse};
use self::variables::Variables;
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
    outputs: HashMap<String, Vec<String>>,
    take_values: HashMap<String, String>,
    take_text: Vec<String>,
    plain_variables: Vec<String>,
    shell_variables: Vec<String>,
    pub system: Vec<String>,
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "only Linux confines apps"))]
    pub desktop: Vec<String>,
    pub home: Vec<String>,
    pub closed: Vec<String>,
    pub unsearched: Vec<String>,
    pub toolchains: BTreeMap<String, Vec<String>>,
    pub environment: Vec<String>,
}

pub static KNOWN_COMMANDS: LazyLock<KnownCommands> =
    LazyLock::new(|| built_in(include_str!("../../../policies/shell.yaml")));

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
    /// Each with its here-document. Those of a script that does not parse are guessed.
    commands: Vec<(Vec<Word>, String)>,
    /// The here-document of the next command.
    input: String,
    /// The `cd` commands that bear on the present command.
    moves: Vec<Move>,
    /// What the script sets, and what an earlier reading of all of it has found it to set.
    assigned: Variables,
    known: Variables,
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
    /// The program that is given it, if any, and whether it is the last such word.
    pub program: String,
    pub is_last: bool,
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
    pub fn of(word: Word, role: Use) -> Self {
        Self { word, role, moves: Vec::new(), if_there: None, program: String::new(), is_last: false }
    }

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
    // In a loop, a variable can get its value further down than it is used.
    if script.findings.iter().any(|finding| finding.kind == Some(Kind::Unknown)) && source.contains('$') {
        script = Script { known: script.assigned.with_usual(), ..Script::default() };
        script.read(source, 0);
    }
    script
}

impl Script {
    /// For PowerShell and cmd: it goes by quotes and separators alone.
    pub fn roughly(source: &str, depth: usize) -> Self {
        let mut script = Self::default();
        inline::commands(source).iter().for_each(|words| script.run(words, depth));
        script
    }

    /// Whether it runs `program` with these very words itself, and not on another host or in a container.
    pub fn runs(&self, program: &str, words: &[Word]) -> bool {
        words.first().is_some_and(|first| first.text == program) && self.commands.iter().any(|(own, _)| own == words)
    }

    /// Commands get the new value of whatever is in their environment already, though the script does not export it.
    pub fn inherits(&mut self, name: &str) {
        if self.assigned.has(name) {
            self.export(name);
        }
    }

    fn read(&mut self, source: &str, depth: usize) {
        let parts = parse(source).unwrap_or_else(|why| {
            self.findings.push(Finding::grave(Kind::Unknown, format!("the command cannot be read: {why}")));
            self.commands.extend(Self::roughly(source, depth + 1).commands);
            Vec::new()
        });
        let mut begun = Vec::new();
        for part in parts {
            match part {
                Part::Begin => begun.push(self.moves.len()),
                Part::Doubt => self.moves.iter_mut().skip(begun.pop().unwrap_or(0)).for_each(|it| it.doubtful = true),
                Part::Undo => self.moves.truncate(begun.pop().unwrap_or(usize::MAX)),
                Part::Input(text) => self.input = text,
                Part::Run(words) => {
                    self.run(&words, depth);
                    self.input.clear();
                }
                Part::Set { name, exported, values } => self.set(&name, exported, values),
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
        self.commands.push((words.to_vec(), self.input.clone()));

        let program = first.program();
        let forms = KNOWN_COMMANDS.forms.iter().filter_map(|form| form.find(program, arguments, &self.known));
        let in_script = ["sed", "gsed"].contains(&program).then(|| sed::find(arguments, &self.known)).flatten();
        self.findings.extend(forms.chain(in_script).map(|(kind, telling, does)| finding(kind, telling, does)));
        for output in
            KNOWN_COMMANDS.outputs.get(program).into_iter().flat_map(|it| form::values(program, it, arguments))
        {
            if !output.as_literal().is_some_and(|path| path == "-" || NOWHERE.contains(&path)) {
                self.mention(output, Use::Overwritten);
            }
        }
        let operands = || arguments.iter().filter(|word| !word.text.starts_with('-'));
        let has = |flags: &[&str]| arguments.iter().any(|word| flags.iter().any(|flag| is_flag(flag, &word.text)));
        let role = match program {
            "rm" if has(&["-r", "-R", "--recursive"]) => Use::Emptied,
            "rm" | "rmdir" | "unlink" | "shred" => Use::Deleted,
            "find" if has(&["-delete"]) => Use::Sifted,
            "sed" | "gsed" | "perl" if has(&["-i", "--in-place"]) => Use::Changed,
            _ if KNOWN_COMMANDS.writers.iter().any(|writer| writer == program) => Use::Changed,
            _ => Use::Argument,
        };
        let starts = || arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).cloned();
        let is_excluded = |word: &Word| {
            role == Use::Argument
                && arguments
                    .windows(2)
                    .any(|it| matches!(it, [option, value] if option.text == "--exclude" && std::ptr::eq(value, word)))
        };
        let paths: Vec<Word> = match role {
            Use::Sifted if starts().next().is_none() => vec![Word::literal(".")],
            Use::Sifted => starts().collect(),
            _ if ["echo", "printf"].contains(&program) => Vec::new(),
            _ => operands().filter(|word| !is_excluded(word)).cloned().collect(),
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
        for (left, word) in (0..paths.len()).rev().zip(paths) {
            let (moves, if_there, program) = (self.moves.clone(), if_there.clone(), program.into());
            self.paths.push(Mention { word, role, moves, if_there, program, is_last: left == 0 });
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
                        self.set(name, true, None);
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
            // `read -aNAME` fills NAME.
            if program == "read" && arguments.iter().any(|word| is_flag("-a", &word.text) && !word.text.ends_with('a'))
            {
                self.opaque("read with an array");
            }
            let has_option = program != "read" && arguments.iter().any(|word| word.text.starts_with('-'));
            for word in arguments.iter().filter(|word| !word.text.starts_with('-')) {
                self.set(word.text.split('=').next().unwrap_or_default(), program == "export" || has_option, None);
            }
        }
    }

    fn read_words(&mut self, words: &[Word], depth: usize) {
        match words.iter().map(Word::as_literal).collect::<Option<Vec<_>>>() {
            Some(texts) => self.read(&texts.join(" "), depth),
            None => self.opaque("a script that is put together when it runs"),
        }
    }

    /// `values` are those that it may get, or `None` if that can be any.
    fn set(&mut self, name: &str, exported: bool, values: Option<Vec<Word>>) {
        self.assigned.add(name, values);
        let mut read_by_others = KNOWN_COMMANDS.environment.iter().chain(&KNOWN_COMMANDS.shell_variables);
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if exported || !is_name || read_by_others.any(|pattern| wildcard(pattern, name)) {
            self.export(name);
        }
    }

    /// `PATH=. cat` is not the `cat` that a rule names.
    fn export(&mut self, name: &str) {
        if !KNOWN_COMMANDS.plain_variables.iter().any(|plain| wildcard(plain, name)) {
            let reason = format!("setting {} can change what a command runs", quoted(name));
            self.findings.push(Finding::new(Level::L3, Some(Kind::Execute), reason));
        }
    }

    fn opaque(&mut self, what: &str) {
        self.findings.push(Finding::new(Level::L3, Some(Kind::Unknown), format!("what {what} does cannot be read")));
    }

    fn mention(&mut self, word: Word, role: Use) {
        self.paths.push(Mention { moves: self.moves.clone(), ..Mention::of(word, role) });
    }
}
