//! `shell_exec`: what a script would run and touch, and running it.

mod run;
mod sandbox;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use self::sandbox::Sandbox;
use super::errand::{Deed, typed};
use super::files::{Place, Survey, Target, is_open, stands_out};
use super::{Ground, Step, Subject};
use crate::links;
use crate::outcome::{Result, Status};
use crate::policy::shell::{self, Known, Mention, Script, Use};
use crate::policy::{Facts, Finding, KNOWN_FILES, Kind, Level, Verdict, decide};
use crate::text::{quoted, quoted_path};

const TOOL: &str = "shell_exec";
/// Linux takes 128 kB for one argument.
const LONGEST: usize = 100_000;
const MOST_MATCHES: usize = 1000;

#[derive(Deserialize)]
struct Order {
    command: String,
    cwd: Option<String>,
    network: bool,
}

pub(super) fn plan(ground: &Ground, arguments: &Value, assume_sandbox: bool) -> Result<Step<Deed>> {
    let (Order { command, cwd, network }, settings) = (typed(arguments)?, ground.settings);
    if command.trim().is_empty() || command.contains('\0') {
        return Err(Status::InvalidArguments.because("`command` cannot be empty or hold a NUL."));
    } else if command.len() > LONGEST {
        return Err(Status::TooLarge.because("A command has at most 100 kB. Write it to a file, and run that."));
    }
    let policy = &settings.policy;
    let cwd = cwd.or_else(|| policy.files.roots.first().map(|_| ".".into()));
    let cwd = cwd.map(|cwd| Target::new(policy, &cwd, true)).transpose()?.map(|target| target.path);
    if let Some(missing) = cwd.as_ref().filter(|cwd| policy.files.contains(cwd) && !cwd.is_dir()) {
        return Err(Status::NotFound.because(format!("There is no folder {}.", quoted_path(missing))));
    }
    let bubblewrap = sandbox::find(settings);
    let (script, confined) = (shell::judge(&command), bubblewrap.is_some() || assume_sandbox);
    let network = network || settings.shell.network;
    let mut touched = Touched {
        ground,
        confined,
        cwd: cwd.clone().unwrap_or_else(|| "/tmp".into()),
        facts: Facts { tool: TOOL.into(), files: cwd.iter().cloned().collect(), ..Facts::default() },
        subject: Subject {
            verb: "run".into(),
            object: format!(
                "a command{}",
                cwd.as_ref().map(|cwd| format!(" in {}", quoted_path(cwd))).unwrap_or_default()
            ),
            label: command.clone(),
            detail: command.clone(),
            binding: vec![command.clone(), format!("{cwd:?} {network} {confined}")],
            ..Subject::default()
        },
        named: Vec::new(),
    };
    script.paths.iter().try_for_each(|mention| touched.add(&script, mention))?;
    let Touched { mut facts, mut subject, named, cwd, .. } = touched;
    facts.findings.splice(0..0, script.findings);
    if !confined {
        let reason = "it is unconfined: there is no working bubblewrap, so it can reach all that you can";
        facts.findings.insert(0, Finding::grave(Kind::System, reason));
    } else if network && !settings.shell.network {
        facts.findings.push(Finding::new(Level::L3, Some(Kind::Send), "it asks for the network"));
    }
    subject.object += if network && confined { ", with the network" } else { "" };

    let unasked = decide(policy, &facts).verdict() <= Verdict::Notify;
    Ok(Step::doing(facts, subject, move |cx| {
        let sandbox = bubblewrap.map(|program| Sandbox { program, network, unasked, named });
        run::run(cx, sandbox, &cwd, &command)
    }))
}

/// Collects what the paths in a script lead to.
struct Touched<'a> {
    ground: &'a Ground<'a>,
    confined: bool,
    cwd: PathBuf,
    facts: Facts,
    subject: Subject,
    /// Guarded files that have been judged as part of the command, so that the sandbox need not hide them.
    named: Vec<PathBuf>,
}

impl Touched<'_> {
    fn add(&mut self, script: &Script, mention: &Mention) -> Result<()> {
        let word = &mention.word;
        let is_absolute = word.text.starts_with(['/', '~']);
        let is_lost = !is_absolute && mention.folders.iter().any(|folder| folder.known != Known::Literal);
        if word.known == Known::Expanded || word.text.is_empty() || is_lost {
            return self.add_unknown(mention);
        }
        let folder = mention.folders.iter().fold(self.cwd.clone(), |at, next| at.join(links::expand(&next.text)));
        let spelt = folder.join(links::expand(&word.text));
        for spelt in if word.known == Known::Pattern { matches(&spelt) } else { vec![spelt.clone()] } {
            let follows = mention.role != Use::Deleted || word.text.ends_with('/');
            let Ok(path) = (if follows { links::resolve(&spelt) } else { links::resolve_folder(&spelt) }) else {
                continue;
            };
            match mention.role {
                Use::Deleted => self.add_deleted(&path)?,
                Use::Argument => self.add_guarded(&path, &spelt, false),
                Use::Overwritten | Use::Appended => self.add_guarded(&path, &spelt, true),
            }
        }
        if mention.writes() {
            let path = links::resolve(&spelt).unwrap_or(spelt);
            let (kind, verb) = match mention.role {
                Use::Overwritten if path.exists() => (Kind::Overwrite, "overwrites"),
                Use::Overwritten => (Kind::Overwrite, "writes"),
                _ => (Kind::Execute, "appends to"),
            };
            let finding = Finding::new(
                Level::L3,
                Some(kind),
                format!("the redirection to {} {verb} {}", quoted(&word.text), quoted_path(&path)),
            );
            // A rule for a path lowers this only if there is no doubt that the path is right.
            let is_sure = word.known == Known::Literal && (is_absolute || script.stays_put());
            self.facts.findings.push(if is_sure { finding.at(path) } else { finding });
        }
        Ok(())
    }

    fn add_unknown(&mut self, mention: &Mention) -> Result<()> {
        let text = &mention.word.text;
        if mention.writes() {
            let reason =
                format!("the redirection to {} writes to a file that is known only when it runs", quoted(text));
            self.facts.findings.push(Finding::new(Level::L3, Some(Kind::Overwrite), reason));
        } else if mention.role == Use::Deleted {
            let environment = run::environment(self.ground.settings);
            let value = |name: &str| match name {
                "PWD" => Some(self.cwd.display().to_string()),
                name => environment.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()),
            };
            let Some(bare) = with_variables(text, &value) else {
                self.subject.selection.push(format!("{} is known only when it runs", quoted(text)));
                return Ok(());
            };
            let note = if bare.is_empty() { "nothing".to_owned() } else { quoted(&bare) };
            self.subject.selection.push(format!("unless the command sets it, {} is {note}", quoted(text)));
            let paths = if bare.is_empty() { Vec::new() } else { matches(&self.cwd.join(links::expand(&bare))) };
            for path in paths.iter().filter_map(|path| links::resolve_folder(path).ok()) {
                self.add_deleted(&path)?;
            }
        }
        Ok(())
    }

    fn add_deleted(&mut self, path: &Path) -> Result<()> {
        let (ground, files) = (self.ground, &self.ground.settings.policy.files);
        // Of all that is below the path, a confined command can change only the roots.
        let below = files.roots.iter().filter(|root| root.starts_with(path)).cloned().collect();
        let reached: Vec<PathBuf> = if files.contains(path) { vec![path.into()] } else { below };
        if !files.contains(path) && std::fs::symlink_metadata(path).is_ok() {
            let rest = if self.confined { "which the sandbox keeps it from changing" } else { "and not counted" };
            self.subject.selection.push(format!("{} is outside the roots, {rest}", quoted_path(path)));
        }
        for top in reached {
            let mut guarded = vec![top.clone()];
            let mut each =
                |path: &Path| guarded.extend(stands_out(&ground.settings.policy, path).then(|| path.to_owned()));
            match Place::at(&top).and_then(|place| Survey::of(ground, &place, &mut each)) {
                Ok(survey) => {
                    self.subject.selection.push(format!("{}: {survey}", quoted_path(&top)));
                    self.subject.binding.push(survey.stamp);
                }
                Err(_) => (ground.check)()?,
            }
            for path in guarded {
                self.add_guarded(&path, &path, false);
                self.named
                    .extend((!KNOWN_FILES.is_secret(&path) && path != top && KNOWN_FILES.runs(&path)).then_some(path));
            }
        }
        Ok(())
    }

    /// A file that the file tools would ask about asks here too.
    fn add_guarded(&mut self, path: &Path, spelt: &Path, changes: bool) {
        let policy = &self.ground.settings.policy;
        let level = if changes { Level::L2 } else { Level::L1 };
        if !policy.files.contains(path) || !(changes || path.exists()) || is_open(policy, TOOL, path, level) {
            return;
        }
        let is_ruled = policy.user_rules.iter().chain(&policy.profile_rules).any(|rule| rule.guards(path));
        let ruled = is_ruled.then(|| Finding::new(level, None, format!("it names {}", quoted_path(path))).at(path));
        self.facts.findings.extend(KNOWN_FILES.findings(path, spelt, changes).into_iter().chain(ruled));
        self.subject.secret |= changes && KNOWN_FILES.is_secret(path);
        self.named.push(path.to_owned());
    }
}

/// The word with its plain variables replaced, or `None` if it has other expansions.
fn with_variables(word: &str, value: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let mut parts = word.split('$');
    let first = parts.next()?.to_owned();
    let expanded = parts.try_fold(first, |text, part| {
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (name, rest) = match part.strip_prefix('{') {
            Some(inner) => inner.split_once('}')?,
            None => part.split_at(part.find(|c| !in_name(c)).unwrap_or(part.len())),
        };
        (!name.is_empty() && name.chars().all(in_name)).then(|| text + &value(name).unwrap_or_default() + rest)
    });
    expanded.filter(|text| !text.contains(['`', '{']))
}

/// The paths that a pattern stands for, as the shell would find them.
fn matches(pattern: &Path) -> Vec<PathBuf> {
    pattern.components().fold(vec![PathBuf::new()], |folders, component| {
        let part = component.as_os_str().to_string_lossy();
        let Some(glob) = part.contains(['*', '?', '[']).then(|| crate::policy::glob(&part).ok()).flatten() else {
            return folders.into_iter().map(|folder| folder.join(component)).collect();
        };
        let (glob, entries) = (glob.compile_matcher(), folders.iter().flat_map(std::fs::read_dir).flatten().flatten());
        let is_shown = |name: &std::ffi::OsStr| part.starts_with('.') || !name.as_encoded_bytes().starts_with(b".");
        let found = entries.filter(|entry| is_shown(&entry.file_name()) && glob.is_match(entry.file_name()));
        let mut found: Vec<PathBuf> = found.map(|entry| entry.path()).collect();
        found.sort();
        found.truncate(MOST_MATCHES);
        found
    })
}
