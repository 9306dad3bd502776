//! What the paths in a script lead to: what it would delete or write, and which guarded files it names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::run;
use crate::gate::Step;
use crate::links;
use crate::outcome::Result;
use crate::policy::shell::{KNOWN_COMMANDS, Known, Mention, Use};
use crate::policy::{Finding, KNOWN_FILES, Kind, Level, Verdict};
use crate::text::{quoted, quoted_path};
use crate::tools::PlanContext;
use crate::tools::files::{Place, Survey, stands_out, verdict};
use crate::tools::spec::SHELL_EXEC;

const MOST_MATCHES: usize = 1000;
const MOST_FOLDERS: usize = 16;

pub struct Touched<'a> {
    pub cx: &'a PlanContext<'a>,
    pub confined: bool,
    /// What would be deleted is looked through.
    pub counts: bool,
    pub cwd: PathBuf,
    pub step: Step,
    /// Guarded files that have been judged as part of the command, so that the sandbox need not hide them.
    pub named: Vec<PathBuf>,
}

impl Touched<'_> {
    /// Returns the paths that it leads to.
    pub fn add(&mut self, mention: &Mention) -> Result<Vec<PathBuf>> {
        let (word, mut all) = (&mention.word, Vec::new());
        let folders =
            if word.text.starts_with(['/', '~']) { Some(vec![self.cwd.clone()]) } else { self.folders(mention) };
        let Some(folders) = folders.filter(|_| word.known < Known::Quoted && !word.text.is_empty()) else {
            return self.add_unknown(mention).map(|()| all);
        };
        if mention.role == Use::Emptied && folders.len() > 1 {
            let reason =
                format!("a `cd` may fail or be skipped, so it is not sure where {} is deleted", quoted(&word.text));
            self.step.facts.findings.push(Finding::grave(Kind::Delete, reason));
        }
        for spelt in folders.iter().map(|folder| folder.join(links::expand(&word.text))) {
            for spelt in if word.known == Known::Pattern { matches(&spelt) } else { vec![spelt.clone()] } {
                let follows = !mention.deletes() || word.text.ends_with('/');
                let Ok(path) = (if follows { links::resolve(&spelt) } else { links::resolve_folder(&spelt) }) else {
                    continue;
                };
                self.step.facts.findings.extend(mention.if_there.clone().filter(|_| path.exists()));
                match mention.role {
                    Use::Deleted | Use::Emptied | Use::Sifted => {
                        self.add_deleted(&path, mention.role == Use::Sifted)?
                    }
                    Use::Argument => self.add_guarded(&path, &spelt, None),
                    Use::Changed | Use::Overwritten | Use::Appended => {
                        self.add_guarded(&path, &spelt, Some(Kind::Overwrite))
                    }
                }
                all.push(path.clone());
                if mention.role != Use::Argument {
                    self.step.description.paths.push(path);
                }
            }
            if mention.writes() {
                self.add_redirection(mention, links::resolve(&spelt).unwrap_or(spelt), folders.len() == 1);
            }
        }
        Ok(all)
    }

    /// Each folder that the script may be in at this point. `None` if that is known only when it runs.
    fn folders(&self, mention: &Mention) -> Option<Vec<PathBuf>> {
        let start = BTreeSet::from([self.cwd.clone()]);
        let all = mention.moves.iter().try_fold(start, |folders, next| {
            let to = links::expand(next.to.as_literal().filter(|_| folders.len() <= MOST_FOLDERS)?);
            let after = |from: PathBuf| {
                let there = from.join(&to);
                // A folder that is not there yet may be made by the script, or else the script goes on where it was.
                let stays = next.doubtful || !there.is_dir();
                [there].into_iter().chain(stays.then_some(from))
            };
            Some(folders.into_iter().flat_map(after).collect())
        });
        all.map(Vec::from_iter)
    }

    fn add_redirection(&mut self, mention: &Mention, path: PathBuf, is_sure: bool) {
        let (kind, verb) = match mention.role {
            Use::Overwritten if path.exists() => (Kind::Overwrite, "overwrites"),
            Use::Overwritten => (Kind::Overwrite, "writes"),
            _ => (Kind::Execute, "appends to"),
        };
        let reason = format!("the redirection to {} {verb} {}", quoted(&mention.word.text), quoted_path(&path));
        let finding = Finding::new(Level::L3, Some(kind), reason);
        // A rule for a path lowers this only if there is no doubt that the path is right.
        let is_known = is_sure && mention.word.known == Known::Literal;
        self.step.facts.findings.push(if is_known { finding.at(path) } else { finding });
    }

    fn add_unknown(&mut self, mention: &Mention) -> Result<()> {
        let text = &mention.word.text;
        if mention.writes() {
            let reason =
                format!("the redirection to {} writes to a file that is known only when it runs", quoted(text));
            self.step.facts.findings.push(Finding::new(Level::L3, Some(Kind::Overwrite), reason));
        } else if mention.deletes() {
            let environment = run::environment(self.cx.settings);
            let value = |name: &str| match name {
                "PWD" => Some(self.cwd.display().to_string()),
                name => environment.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()),
            };
            let bare = mention.word.with_variables(&mut |name| Some(value(name).unwrap_or_default()));
            let Some(bare) = bare.filter(|bare| bare.starts_with('/') || mention.moves.is_empty()) else {
                self.step.binding.selection.push(format!("where {} is, is known only when it runs", quoted(text)));
                return Ok(());
            };
            let note = if bare.is_empty() { "nothing".to_owned() } else { quoted(&bare) };
            self.step.binding.selection.push(format!("unless the command sets it, {} is {note}", quoted(text)));
            let paths = if bare.is_empty() { Vec::new() } else { matches(&self.cwd.join(links::expand(&bare))) };
            for path in paths.iter().filter_map(|path| links::resolve_folder(path).ok()) {
                self.add_deleted(&path, mention.role == Use::Sifted)?;
            }
        }
        Ok(())
    }

    /// `sifted`: only some of what is below it goes, and what the sandbox hides is not among that.
    fn add_deleted(&mut self, path: &Path, sifted: bool) -> Result<()> {
        let (cx, files) = (self.cx, &self.cx.settings.policy.files);
        // Of all that is below the path, a confined command can change only the roots.
        let below = files.roots.iter().filter(|root| root.starts_with(path)).cloned().collect();
        let reached: Vec<PathBuf> = if files.contains(path) { vec![path.into()] } else { below };
        if !files.contains(path) && std::fs::symlink_metadata(path).is_ok() {
            let rest = if self.confined { "which the sandbox keeps it from changing" } else { "and not counted" };
            self.step.binding.selection.push(format!("{} is outside the roots, {rest}", quoted_path(path)));
        }
        for top in reached.into_iter().filter(|_| self.counts).collect::<Vec<_>>() {
            let mut guarded = vec![top.clone()];
            let mut each = |path: &Path| guarded.extend(stands_out(&cx.settings.policy, path).then(|| path.to_owned()));
            match Place::at(&top).and_then(|place| Survey::of(cx, &place, &mut each)) {
                Ok(survey) => {
                    let some = if sifted { "some of " } else { "" };
                    self.step.binding.selection.push(format!("{}: {some}{survey}", quoted_path(&top)));
                    self.step.binding.unseen.push(survey.stamp);
                }
                Err(_) => cx.check()?,
            }
            for path in guarded {
                self.add_ruled(&path, Some(Kind::Delete));
                let is_foreign =
                    path.iter().any(|name| KNOWN_COMMANDS.unsearched.iter().any(|folder| name == folder.as_str()));
                if !sifted && (path == top || !is_foreign) {
                    self.add_guarded(&path, &path, None);
                    self.named.extend((!KNOWN_FILES.is_secret(&path) && KNOWN_FILES.runs(&path)).then_some(path));
                }
            }
        }
        Ok(())
    }

    /// A file that the file tools would ask about asks here too. `change` is `None` if it is only read.
    fn add_guarded(&mut self, path: &Path, spelt: &Path, change: Option<Kind>) {
        let (policy, changes) = (&self.cx.settings.policy, change.is_some());
        if !policy.files.contains(path) || !(changes || path.exists()) {
            return;
        }
        self.add_ruled(path, change);
        if verdict(policy, SHELL_EXEC, path, if changes { Level::L2 } else { Level::L1 }) > Verdict::Notify {
            self.step.facts.findings.extend(KNOWN_FILES.findings(path, spelt, changes));
            self.named.push(path.to_owned());
        }
        self.step.description.secret |= changes && KNOWN_FILES.is_secret(path);
    }

    /// Gives a rule that guards the path something to match. Without one, this finding changes nothing.
    fn add_ruled(&mut self, path: &Path, kind: Option<Kind>) {
        let policy = &self.cx.settings.policy;
        if policy.user_rules.iter().chain(&policy.profile_rules).any(|rule| rule.guards(path)) {
            let finding = Finding::new(Level::L1, kind, format!("it touches {}", quoted_path(path)));
            self.step.facts.findings.push(finding.at(path));
        }
    }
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
