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
    plain_variables: Vec<String>,
    pub system: Vec<String>,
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
    /// The targets of the `cd` commands so far.
    folders: Vec<Word>,
}

#[derive(Debug)]
pub struct Mention {
    pub word: Word,
    pub role: Use,
    /// The folders changed to before it, if all of those commands run and succeed.
    pub folders: Vec<Word>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Argument,
    Deleted,
    Overwritten,
    Appended,
}

impl Mention {
    pub fn writes(&self) -> bool {
        matches!(self.role, Use::Overwritten | Use::Appended)
    }
}

pub fn judge(source: &str) -> Script {
    let mut script = Script::default();
    script.read(source, 0);
    script
}

impl Script {
    /// Whether relative paths start where the script does, whichever way it runs.
    pub fn stays_put(&self) -> bool {
        self.folders.is_empty()
    }

    fn read(&mut self, source: &str, depth: usize) {
        let parts = parse(source).unwrap_or_else(|why| {
            self.findings.push(Finding::grave(Kind::Unknown, format!("the command cannot be read: {why}")));
            Vec::new()
        });
        for part in parts {
            match part {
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
            about: About::Command(command(telling)),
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
        let deletes = ["rm", "rmdir", "unlink", "shred"].contains(&program);
        let recursive =
            (program == "rm" && has(&["-r", "-R", "--recursive"])) || (program == "find" && has(&["-delete"]));
        let unsure = |word: &&Word| word.known == Known::Expanded || word.text.is_empty();
        let may_be_lost = self.folders.iter().any(|folder| folder.known != Known::Literal);
        if recursive && (may_be_lost || operands().any(|word| unsure(&word))) {
            let reason = format!("{shown} deletes everything below a path that may turn out empty or unset");
            self.findings.push(Finding::grave(Kind::Delete, reason));
        }
        for (nth, word) in operands().enumerate() {
            let is_start = program == "find" && recursive && nth == 0;
            self.mention(word.clone(), if deletes || is_start { Use::Deleted } else { Use::Argument });
        }
        if ["cd", "pushd", "popd"].contains(&program) {
            let back = Word { text: "$OLDPWD".into(), known: Known::Expanded };
            let bare = if program == "cd" && arguments.is_empty() { Word::literal("~") } else { back };
            self.folders.push(operands().next().cloned().unwrap_or(bare));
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
            for inner in
                arguments.split(|word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.text.as_str())).skip(1)
            {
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
        self.paths.push(Mention { word, role, folders: self.folders.clone() });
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
        let rest = || arguments.iter().zip(2..).skip(from);
        let given = rest().find(|(word, _)| self.with.iter().any(|flag| is_flag(flag, &word.text)));
        // A value that has text before its expansion cannot become an option, and nor can anything after `--`.
        let may_become =
            |(word, _): &(&Word, usize)| word.known == Known::Expanded && word.text.starts_with(['$', '`', '-', '{']);
        let possible =
            || rest().take_while(|(word, _)| word.text != "--").find(may_become).map(|(_, at)| (at, Known::Expanded));
        given.map(|(_, at)| (at, Known::Literal)).or_else(possible)
    }
}
