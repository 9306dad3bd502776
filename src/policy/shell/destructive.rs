//! Which commands of a script do what cannot be taken back, by `policies/destructive.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;

use super::command::{follows, is_flag};
use super::inline::{self, Program};
use super::{DEEPEST, Invocation, Known, Script, Word, judge};
use crate::policy::{About, Finding, Kind, Level, built_in, judge_sql, wildcard};
use crate::text::{clip, quoted, shell_quoted};

/// How far into a command its verb, or the command that it carries, may begin.
const VERB_WITHIN: usize = 4;
const CARRIED_WITHIN: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destructive {
    groups: Vec<Group>,
    verbs: BTreeMap<Kind, Patterns>,
    options: BTreeMap<Kind, Patterns>,
    replaceable: Patterns,
    before_names: Patterns,
    lookups: Patterns,
    verbless: Patterns,
    trials: Patterns,
    litter: Patterns,
    bypasses: BTreeMap<String, Vec<Form>>,
    carriers: Vec<Form>,
    databases: Patterns,
    interpreters: Patterns,
    calls: BTreeMap<Kind, Patterns>,
    input_calls: Patterns,
    pub readers: Patterns,
    reading: Vec<Form>,
    pub listers: Patterns,
}

pub static DESTRUCTIVE: LazyLock<Destructive> =
    LazyLock::new(|| built_in(include_str!("../../../policies/destructive.yaml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    kind: Kind,
    does: String,
    /// It acts on another computer, where no journal reaches.
    #[serde(default)]
    remote: bool,
    forms: Vec<Form>,
}

/// With spaces between them.
#[derive(Deserialize)]
pub struct Patterns(String);

/// `PROGRAM SUBCOMMAND... + ONE OF THESE ! NONE OF THESE`.
#[derive(Deserialize)]
struct Form(String);

#[derive(Default)]
pub struct Harm {
    pub findings: Vec<Finding>,
    /// Those of them that act on another computer.
    pub remote: Vec<Finding>,
    /// Why it would go around deskgate, if it would.
    pub bypass: Option<String>,
    /// The strings in its inline programs, which may be paths.
    pub strings: Vec<String>,
}

impl Destructive {
    pub fn only_reads(&self, words: &[Word]) -> bool {
        let Some((first, arguments)) = words.split_first() else { return false };
        self.readers.has(&first.text) || self.reading.iter().any(|form| form.find(&first.text, arguments).is_some())
    }
}

impl Patterns {
    pub fn has(&self, word: &str) -> bool {
        self.0.split_whitespace().any(|pattern| wildcard(pattern, word))
    }

    fn is_in(&self, text: &str) -> Option<&str> {
        self.0.split_whitespace().find(|pattern| text.contains(pattern))
    }
}

impl Form {
    /// How many words make it so.
    fn find(&self, program: &str, arguments: &[Word]) -> Option<usize> {
        let is = |wanted: &str, text: &str| wanted.split('|').any(|choice| wildcard(choice, text));
        self.0.split(' ').next().filter(|name| is(name, program))?;
        let (rest, unless) = self.0.split_once(" ! ").unwrap_or((&self.0, ""));
        let (command, with) = rest.split_once(" + ").unwrap_or((rest, ""));
        let from =
            follows(arguments, command.split(' ').skip(1), |wanted, word| is(wanted, &word.text.to_lowercase()))?;
        let gives = |wanted: &str, word: &Word| match wanted.strip_prefix('=') {
            Some(exact) => wildcard(exact, &word.text.to_lowercase()),
            None if wanted.starts_with('-') => is_flag(wanted, &word.text),
            None => wildcard(wanted, &word.text.to_lowercase()),
        };
        let given = |list: &str| {
            let mut options = arguments.iter().take_while_inclusive(|word| word.text != "--");
            options.position(|word| list.split_whitespace().any(|wanted| gives(wanted, word)))
        };
        let end = if with.is_empty() { from } else { from.max(given(with)? + 1) };
        given(unless).is_none().then_some(end + 1)
    }
}

impl Harm {
    pub fn of(script: &Script) -> Self {
        let mut harm = Self::default();
        harm.script(script, 0);
        harm
    }

    /// A program in Python, JavaScript or the like.
    pub fn of_code(code: &str) -> Self {
        let mut harm = Self::default();
        harm.code(code, 0);
        harm
    }

    fn script(&mut self, script: &Script, depth: usize) {
        let (mut piped, mut follows_sweep) = (String::new(), false);
        for (words, input) in &script.commands {
            let is_its_rm = std::mem::replace(&mut follows_sweep, sweeps(words))
                && texts(words).filter(|word| !word.starts_with('-')).eq(["rm", "{}"])
                && words.iter().all(|word| word.known <= Known::Pattern);
            if follows_sweep || is_its_rm {
                continue;
            }
            self.command(words, if input.is_empty() { &piped } else { input }, depth);
            if let Some(spelt) = spelt_out(script, words) {
                self.inner(&spelt, depth);
            }
            piped = match words.split_first() {
                Some((first, rest)) if ["echo", "printf"].contains(&first.program()) => texts(rest).join("\n"),
                Some((first, _)) if first.program() == "cat" => input.clone(),
                _ => String::new(),
            };
        }
        for mention in script.paths.iter().filter(|it| it.writes() && is_disk(&it.word.text)) {
            let reason = format!("the redirection to {} overwrites a disk", quoted(&mention.word.text));
            self.findings.push(Finding::new(Level::L3, Some(Kind::Format), reason));
        }
    }

    fn inner(&mut self, source: &str, depth: usize) {
        if depth < DEEPEST {
            self.script(&judge(source), depth + 1);
        }
    }

    fn command(&mut self, words: &[Word], input: &str, depth: usize) {
        let (known, Some((first, arguments))) = (&*DESTRUCTIVE, words.split_first()) else { return };
        let program = name(first);
        if self.by_name(words, input, depth) || known.readers.has(&program) {
            return;
        }
        let carried = known.carriers.iter().find_map(|form| form.find(&program, arguments));
        let rest = carried.and_then(|at| words.get(at..)).unwrap_or_default();
        for (before, inner) in (0..rest.len().min(CARRIED_WITHIN)).map(|at| rest.split_at(at)) {
            match inner.first() {
                Some(word) if word.text.contains(' ') && !known.interpreters.has(&program) => {
                    self.inner(&word.text, depth)
                }
                Some(word) if word.text.starts_with('-') => {}
                // The program stands after the options and a host, a container or an image.
                _ if texts(before).filter(|it| !it.contains(['-', '=', '/', ':'])).count() > 2 => {}
                _ if self.by_name(inner, input, depth + 1) => return,
                Some(word) if known.readers.has(word.program()) || known.verbless.has(word.program()) => return,
                _ => {}
            }
        }
        if !known.verbless.has(&program) && !super::KNOWN_COMMANDS.wrappers.contains_key(&program) {
            self.add(words, by_verb(&program, arguments));
        }
    }

    /// Whether the lists have something on it.
    fn by_name(&mut self, words: &[Word], input: &str, depth: usize) -> bool {
        let (known, Some((first, arguments))) = (&*DESTRUCTIVE, words.split_first()) else { return false };
        let (program, before) = (name(first), self.findings.len());
        let is_found = |forms: &[Form]| forms.iter().find_map(|form| form.find(&program, arguments));
        if let Some((does, _)) = known.bypasses.iter().find(|(_, forms)| is_found(forms).is_some()) {
            self.bypass = Some(format!("{} {does}", shown(words)));
        } else if is_trial(arguments)
            || (program != "shutdown" && matches!(texts(arguments).last(), Some("-h" | "--version")))
        {
            return true;
        }
        for group in &known.groups {
            self.add(words, is_found(&group.forms).map(|telling| (group.kind, telling, group.does.clone())));
            if group.remote && is_found(&group.forms).is_some() {
                self.remote.extend(self.findings.last().cloned());
            }
        }
        let given = || texts(arguments).map(without_option);
        let (is_database, start) = (known.databases.has(&program), self.findings.len());
        if is_database {
            given().chain([input]).for_each(|text| self.statements(text, &shown(words)));
            self.remote.extend(self.findings.iter().skip(start).cloned());
        }
        let reads_script =
            || super::KNOWN_COMMANDS.shells.contains(&program) && texts(arguments).all(|it| it.starts_with('-'));
        if known.interpreters.has(&program) {
            inline::given(arguments, input).into_iter().for_each(|code| self.code(code, depth));
        } else if ["cmd", "powershell", "pwsh"].contains(&program.as_str()) && depth < DEEPEST {
            let is_switch = |word: &&str| word.starts_with(['-', '/']) || word.eq_ignore_ascii_case("bypass");
            self.script(&Script::roughly(&texts(arguments).skip_while(is_switch).join(" "), depth), depth + 1);
        } else if !input.is_empty() && (program == "ssh" || reads_script()) {
            self.inner(input, depth);
        }
        self.findings.len() > before || self.bypass.is_some()
    }

    fn statements(&mut self, text: &str, cause: &str) {
        let lower = text.to_lowercase().replace("drop not null", "").replace("drop default", "");
        let loses = ["update ", "drop ", "replace into", "overwrite"].iter().any(|word| lower.contains(word));
        let kinds = judge_sql(text).into_iter().filter_map(|finding| finding.kind);
        let kinds = kinds.filter(|kind| *kind == Kind::Delete || (*kind == Kind::Overwrite && loses));
        self.findings.extend(kinds.map(|kind| Finding::of(kind, &format!("the SQL in {cause}"))));
    }

    fn code(&mut self, code: &str, depth: usize) {
        let (known, Program { bare, strings }) = (&*DESTRUCTIVE, Program::read(code));
        for (kind, call) in
            known.calls.iter().filter_map(|(kind, calls)| Some((kind, calls.is_in(&bare.replace(' ', ""))?)))
        {
            let call = call.trim_matches(|c: char| !c.is_alphanumeric());
            self.findings.push(Finding::of(*kind, &format!("the call of {} in its program", quoted(call))));
        }
        if let Some(call) = known.input_calls.is_in(&bare) {
            self.bypass = Some(format!("its program sends input to the desktop with {}", quoted(call)));
        }
        let lower = bare.to_lowercase();
        if ["system(", "subprocess", "exec", "popen", "spawn", "terminal("].iter().any(|call| lower.contains(call)) {
            // The words of a command may be strings of their own.
            let commands = strings.iter().map(|run| run.join(" "));
            commands.filter(|it| it.contains(' ')).for_each(|command| self.inner(&command, depth));
        }
        if ["exec", "query", ".run(", ".sql("].iter().any(|call| lower.contains(call)) {
            strings.iter().flatten().for_each(|text| self.statements(text, "its program"));
        }
        self.strings.extend(strings.into_iter().flatten().filter(|text| !text.contains(char::is_whitespace)));
    }

    fn add(&mut self, words: &[Word], found: Option<(Kind, usize, String)>) {
        self.findings.extend(found.map(|(kind, telling, does)| Finding {
            about: About::command(Invocation { words: words.to_vec(), telling }),
            ..Finding::new(Level::L3, Some(kind), format!("{} {does}", shown(words)))
        }));
    }
}

/// The command with the values that the script gives its variables, if it has one that holds several words.
fn spelt_out(script: &Script, words: &[Word]) -> Option<String> {
    let value = |word: &Word| {
        let quoted = Some(Word { known: Known::Quoted, ..word.clone() }).filter(|_| word.known >= Known::Quoted);
        let texts = script.assigned.texts(&quoted?, false)?;
        texts.into_iter().find(|text| text.contains(' '))
    };
    let spell = |word: &Word| match value(word) {
        Some(text) if word.known == Known::Expanded => text,
        text => shell_quoted(text.as_ref().unwrap_or(&word.text)),
    };
    words.iter().any(|word| value(word).is_some()).then(|| words.iter().map(spell).join(" "))
}

/// For any other program: a subcommand such as `delete` or `db:drop`, or an option such as `--erase`.
fn by_verb(program: &str, arguments: &[Word]) -> Option<(Kind, usize, String)> {
    let (known, is_mark) = (&*DESTRUCTIVE, |c: char| "-:_".contains(c));
    let is_bare = |word: &Word| {
        word.known == Known::Literal && word.text.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c))
    };
    let operands = arguments.iter().enumerate().filter(|(_, word)| !word.text.starts_with('-')).take(VERB_WITHIN);
    let leading = operands.filter(|(_, word)| is_bare(word)).map(|(at, word)| (at + 2, word.text.to_lowercase()));
    let is_lookup = leading.clone().any(|(_, word)| known.lookups.has(&word));
    let leading = leading.take_while(|(_, word)| !known.before_names.has(word));
    let leading = program.contains('-').then(|| (1, program.to_owned())).into_iter().chain(leading).collect_vec();
    let long = arguments.iter().zip(2..).filter(|(word, _)| word.text.starts_with('-') && word.text.len() > 2);
    let long = long.map(|(word, at)| (at, word.text.split('=').next().unwrap_or_default().trim_start_matches('-')));
    let is_spared = |word: &str| known.replaceable.has(word);
    let said = |kinds: &BTreeMap<Kind, Patterns>, (at, word): (usize, &str)| {
        let kind = *kinds.iter().find(|(_, patterns)| patterns.has(&word.replace(is_mark, "-")))?.0;
        // `plugin remove a` and `remove plugin a` are about a plugin, but not `volume remove plugin` or `-c plugin remove`.
        let is_value = |own: usize| arguments.get(own.wrapping_sub(3)).is_some_and(|it| it.text.starts_with('-'));
        let is_object =
            |own: usize, word: &str| own == at + 1 && (word == "help" || (at <= 2 && own <= arguments.len()));
        let is_beside = |(own, other): &(usize, String)| {
            is_spared(other) && ((own + 1 == at && !is_value(*own)) || is_object(*own, other))
        };
        let is_noun = is_lookup && matches!(kind, Kind::Send | Kind::Discard);
        let is_harmless = is_noun || word.split(is_mark).any(is_spared) || leading.iter().any(is_beside);
        (!is_harmless).then(|| (kind, at, format!("says {}", quoted(word))))
    };
    let by_subcommand = leading.iter().find_map(|(at, word)| said(&known.verbs, (*at, word)));
    by_subcommand.or_else(|| long.into_iter().find_map(|option| said(&known.options, option)))
}

/// Whether it is a `find` that acts only on files such as `*.pyc`.
fn sweeps(words: &[Word]) -> bool {
    let tests = texts(words).take_while(|word| !["-delete", "-exec"].contains(word));
    let is_litter = |name| DESTRUCTIVE.litter.0.split_whitespace().contains(&name);
    texts(words).next() == Some("find")
        && tests.tuple_windows().any(|(test, name)| test == "-name" && is_litter(name))
        && !texts(words).any(|word| ["-o", "-or", "!", "-not", ","].contains(&word))
}

/// The value in `--command=VALUE` or `-eVALUE`.
fn without_option(word: &str) -> &str {
    match word.strip_prefix("--") {
        Some(long) => long.split_once('=').map_or(word, |(_, value)| value),
        None => word.strip_prefix('-').and_then(|short| short.get(1..)).unwrap_or(word),
    }
}

fn is_trial(arguments: &[Word]) -> bool {
    texts(arguments).take_while(|word| *word != "--").any(|word| DESTRUCTIVE.trials.has(&word.to_lowercase()))
}

fn is_disk(path: &str) -> bool {
    ["/dev/sd", "/dev/hd", "/dev/vd", "/dev/xvd", "/dev/nvme", "/dev/mmcblk", "/dev/disk", "/dev/rdisk", "/dev/mapper"]
        .iter()
        .any(|start| path.starts_with(start))
}

fn name(word: &Word) -> String {
    let name = word.program().rsplit('\\').next().unwrap_or_default().to_lowercase();
    name.trim_end_matches(".exe").split('@').find(|part| !part.is_empty()).unwrap_or_default().into()
}

fn shown(words: &[Word]) -> String {
    quoted(&clip(&Invocation { words: words.to_vec(), telling: 0 }.to_string(), 200))
}

fn texts(words: &[Word]) -> impl Iterator<Item = &str> + Clone {
    words.iter().map(|word| word.text.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn examples() -> impl Iterator<Item = (&'static str, String)> {
        let lines = include_str!("../../../policies/destructive.examples").lines();
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.filter_map(|line| line.split_once(' ')).map(|(outcome, it)| (outcome, it.trim().replace('⏎', "\n")))
    }

    #[test]
    fn each_example_is_judged_as_it_says() {
        let outcome = |command: &str| match Harm::of(&judge(command)) {
            Harm { bypass: Some(_), .. } => "refused".to_owned(),
            harm => harm.findings.first().and_then(|it| it.kind).map_or("passes".into(), |kind| kind.to_string()),
        };
        let wrong = examples().map(|(expected, command)| (outcome(&command), expected, command));
        assert_eq!(wrong.filter(|(got, expected, _)| got != expected).collect_vec(), []);
    }

    #[test]
    fn each_group_has_an_example() {
        let reasons = examples().flat_map(|(_, it)| Harm::of(&judge(&it)).findings).map(|it| it.reason).collect_vec();
        for group in &DESTRUCTIVE.groups {
            assert!(reasons.iter().any(|reason| reason.ends_with(&group.does)), "{}", group.does);
        }
    }
}
