//! Before an operation goes on: asks about what no undo takes back, and has the journal keep the rest.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::git::{is_in_history, runs_nothing};
use super::touches::{Act, Touch, touches};
use super::watch::{MANY, Subject, UNKEPT, Watch, key_of};
use crate::config::Settings;
use crate::gate::Step;
use crate::policy::{Facts, Finding, KNOWN_FILES, Kind, Level, Policy};
use crate::text::{quoted_path, random, size};
use crate::tools::files::{Found, Ignores, Recorder, Spot, Worth, stands_out};
use crate::trap::{Change, Operation, Trap, is_in};

const MOST_SHOWN: usize = 12;

pub struct Effects<'a> {
    watch: &'a Watch,
    /// As the sandbox has them, and the secrets in them that it covers.
    roots: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    by_effect: bool,
    ignores: Ignores,
    /// The last folder, and the outermost guarded one that it is in.
    near: (PathBuf, Option<PathBuf>),
}

/// With its key.
type Question = (String, Step);

impl<'a> Effects<'a> {
    pub fn new(watch: &'a Watch, roots: Vec<PathBuf>, hidden: Vec<PathBuf>, by_effect: bool) -> Self {
        Self { watch, roots, hidden, by_effect, ignores: Ignores::default(), near: Default::default() }
    }

    pub fn forget(&mut self) {
        (self.ignores, self.near) = Default::default();
    }

    /// The error is the operation's.
    pub fn prepare(&mut self, trap: &mut Trap, thread: u32, operation: &Operation) -> io::Result<()> {
        let to = match &operation.change {
            Change::Rename { to, .. } | Change::HardLink { to } => Some(to.as_path()),
            _ => None,
        };
        if matches!(operation.change, Change::MakeLink) {
            trap.isolate();
        }
        if ![Some(&*operation.path), to].into_iter().flatten().all(|path| is_in(&self.roots, path)) {
            return self.check_outside(operation, to);
        }
        loop {
            drop(self.watch.turn.lock());
            let settings = self.watch.settings();
            // An unpacker sets the mode of each file that it has just made.
            let is_noted =
                matches!(operation.change, Change::Mode) && self.watch.recorder.lock().has_noted(&operation.path);
            if is_noted && !self.watch.has_ended() && self.guarded_top(&settings.policy, &operation.path).is_none() {
                return Ok(());
            }
            let spot = Spot::at(&operation.path)?;
            let mut found = spot.found()?;
            let is_old = found.is_some_and(|found| self.watch.recorder.lock().is_old(&operation.path, found));
            if is_old && matches!(operation.change, Change::Attribute) {
                return Err(Errno::NOTSUP.into());
            } else if to.is_some() && found.is_some_and(|found| is_old || !found.is_file()) {
                // An operation that is still on its way could hit it under its new name.
                trap.isolate();
                found = spot.found()?;
            }
            let touches = touches(operation, spot, found)?;
            let Some((key, step)) = self.judge(&settings, thread, operation, &touches)? else { return Ok(()) };
            if !self.watch.ask(&key, step) {
                return Err(Errno::ACCESS.into());
            }
        }
    }

    /// Outside the roots all is thrown away, and nothing can be renamed into them.
    fn check_outside(&self, Operation { path, change }: &Operation, to: Option<&Path>) -> io::Result<()> {
        let holds_root = |path: &Path| self.roots.iter().any(|root| root.starts_with(path));
        // A document that an app saved there would be lost without a word. Its own files are in hidden folders.
        let is_loose = |top: PathBuf| {
            let Ok(rest) = to.unwrap_or(path).strip_prefix(top) else { return false };
            let is_folder = rest.iter().count() > 1 || matches!(change, Change::MakeFolder);
            !(is_folder && rest.as_os_str().as_encoded_bytes().starts_with(b"."))
        };
        let creates = !matches!(change, Change::Remove { .. } | Change::Mode | Change::Attribute);
        if to.is_some_and(|to| holds_root(to) || holds_root(path)) {
            Err(Errno::BUSY.into())
        } else if creates && matches!(self.watch.subject, Subject::App(_)) && !holds_root(path) {
            let top = std::env::home_dir().filter(|home| to.unwrap_or(path).starts_with(home)).unwrap_or("/tmp".into());
            if is_loose(top) { Err(Errno::ROFS.into()) } else { Ok(()) }
        } else {
            Ok(())
        }
    }

    /// The next question. Without one, all has been kept.
    fn judge(
        &mut self,
        settings: &Settings,
        thread: u32,
        operation: &Operation,
        touches: &[Touch],
    ) -> io::Result<Option<Question>> {
        let policy = &settings.policy;
        let is_covered = |path: &Path| self.hidden.iter().any(|it| path != it && path.starts_with(it));
        if touches.iter().any(|touch| !policy.files.contains(&touch.path)) || is_covered(&operation.path) {
            return Err(Errno::ROFS.into());
        }
        let task = self.watch.state.lock().task.clone();
        let tally = self.watch.watches.tally(&task);
        let is_made = |path: &Path| tally.lock().has_made(path);
        let mut guarded = Vec::new();
        for touch in touches.iter().filter(|_| self.by_effect).collect::<Vec<_>>() {
            guarded.extend(self.guarded(policy, operation, touch, &is_made));
        }
        guarded.retain(|(key, _)| !self.is_granted(key));
        if !guarded.is_empty() && !runs_nothing(policy, thread, operation) {
            return Ok(guarded.into_iter().next());
        }

        // At most one file is lost or written to.
        let target = touches.iter().find_map(|touch| match (&touch.act, touch.found?) {
            (Act::Lose(spot), found) if !found.is_folder() => Some((spot, found, false, true)),
            (Act::Write { spot, truncates }, found) => Some((spot, found, true, *truncates)),
            _ => None,
        });
        let mut recorder = self.watch.recorder.lock();
        let (mut keeps, mut worth) = (true, None);
        if let Some((Spot { path, .. }, found, content, destroys)) =
            target.filter(|it| recorder.is_old(&it.0.path, it.1))
        {
            let is_ignored = self.ignores.has(path);
            let is_theirs = !(is_ignored || is_made(path) || is_in_history(policy, thread, path));
            let counts = self.by_effect && destroys && is_theirs && !self.is_granted(MANY);
            let more = usize::from(counts && !tally.lock().destroyed.contains(path));
            if let Some(finding) = tally.lock().excess(more, settings.undo.ask_after) {
                let mut step = Step::new("delete or replace", "more files", Facts::of(finding));
                step.description.paths = [path].into_iter().chain(&self.watch.state.lock().counted).cloned().collect();
                step.binding.selection =
                    step.description.paths.iter().take(MOST_SHOWN).map(|it| quoted_path(it)).collect();
                return Ok(Some((MANY.into(), step)));
            }
            let is_generated = is_ignored && KNOWN_FILES.is_built(path);
            if recorder.lacks(path, found, content) {
                keeps = recorder.make_room(found.size, is_generated, &settings.undo).unwrap_or(false);
            }
            if !keeps && !is_generated && !self.is_granted(UNKEPT) {
                return Ok(Some(unkept(path, &format!("the undo store has no room for its {}", size(found.size)))));
            }
            let mut state = self.watch.state.lock();
            state.unkept += usize::from(!keeps && !is_generated);
            if more > 0 {
                state.counted.push(path.clone());
                tally.lock().destroyed.insert(path.clone());
            } else if self.by_effect && state.granted.contains(MANY) {
                tally.lock().destroyed.clear();
            }
            worth = Some(match is_generated {
                true => Worth::Generated,
                false if is_theirs && !content => Worth::Deleted,
                false => Worth::Replaced,
            });
        }

        if self.watch.has_ended() {
            return Err(Errno::ACCESS.into());
        }
        recorder.note.task.get_or_insert(task);
        recorder.note.worth = recorder.note.worth.max(worth);
        match record(&mut recorder, touches, keeps) {
            Err(error) if !self.is_granted(UNKEPT) => {
                return Ok(Some(unkept(&operation.path, &format!("the undo store cannot take it ({error})"))));
            }
            Err(_) => self.watch.state.lock().unkept += 1,
            Ok(()) => {}
        }
        for Touch { path, found, act } in touches {
            match act {
                Act::Create => tally.lock().set_made(path, true),
                Act::Move { to, .. } => {
                    let is_made = is_made(path);
                    tally.lock().set_made(to, is_made)
                }
                _ => {}
            }
            let is_cleared = |it: &mut PathBuf| {
                it == path && self.by_effect && self.watch.state.lock().granted.contains(&key_of(it))
            };
            if self.hidden.extract_if(.., is_cleared).count() > 0 {
                found.filter(Found::is_file).map(|found| uncover(&mut recorder, path, found)).transpose()?;
            }
        }
        Ok(None)
    }

    fn is_granted(&self, key: &str) -> bool {
        self.watch.state.lock().granted.contains(key)
    }

    /// The questions about a key, a file that runs on its own, and a path that a rule guards.
    fn guarded(
        &mut self,
        policy: &Policy,
        operation: &Operation,
        touch: &Touch,
        is_made: &dyn Fn(&Path) -> bool,
    ) -> Vec<Question> {
        let kinds = |path| Vec::from_iter(KNOWN_FILES.findings(path, path, true).iter().map(|it| it.kind));
        let (path, is_folder) = (touch.path.as_path(), touch.found.is_some_and(|it| it.is_folder()));
        // Each with its verb, and with whether it counts that it is a known file.
        let ends = match &touch.act {
            Act::Create => vec![(path, "create", !matches!(operation.change, Change::MakeFolder))],
            Act::Lose(_) => vec![(path, "delete or replace", !is_folder && !is_made(path))],
            Act::Mode | Act::Write { .. } => vec![(path, "change", true)],
            Act::Move { to, is_carried, .. } => {
                // A project's `.env` may go along with it.
                let is_named = KNOWN_FILES.names(path) || KNOWN_FILES.names(to);
                let is_known = !is_carried || (is_named && kinds(path) != kinds(to));
                vec![(path, "move or link", is_known), (to, "create", is_known)]
            }
        };
        let is_link = matches!(operation.change, Change::MakeLink)
            || (matches!(touch.act, Act::Move { .. }) && touch.found.is_some_and(|it| it.kind().is_symlink()));
        let mut questions = Vec::new();
        for (path, verb, is_known) in ends {
            let leads = is_link && is_known && KNOWN_FILES.leads_to_guarded(path);
            let Some(top) = self.guarded_top(policy, path).or(leads.then(|| path.into())) else { continue };
            let is_own = is_known && !KNOWN_FILES.is_inert(path) && !self.is_foreign(&top);
            let mut findings = if is_own { KNOWN_FILES.findings(path, path, true) } else { Vec::new() };
            findings.extend((is_own && leads).then(|| KNOWN_FILES.running(path)));
            if policy.user_rules.iter().chain(&policy.profile_rules).any(|rule| rule.guards(path)) {
                let kind = if matches!(touch.act, Act::Lose(_)) { Kind::Delete } else { Kind::Overwrite };
                findings
                    .push(Finding::new(Level::L1, Some(kind), format!("it touches {}", quoted_path(path))).at(path));
            }
            if !findings.is_empty() && !self.is_granted(&key_of(path)) {
                let more = if top == path { String::new() } else { format!(", and others in {}", quoted_path(&top)) };
                let facts = Facts { files: vec![path.into()], findings, ..Facts::default() };
                let mut step = Step::new(verb, quoted_path(path) + &more, facts);
                step.description.paths.push(path.into());
                // What a rule lets pass, or refuses, says nothing about the files beside it.
                let asks = crate::gate::assess(policy, &Facts { tool: self.watch.tool().into(), ..step.facts.clone() });
                questions.push((key_of(if asks.verdict() == crate::policy::Verdict::Ask { &top } else { path }), step));
            }
        }
        questions
    }

    fn guarded_top(&mut self, policy: &Policy, path: &Path) -> Option<PathBuf> {
        let folder = path.parent()?;
        if self.near.0 != folder {
            self.near = (folder.into(), folder.ancestors().filter(|it| stands_out(policy, it)).last().map(Into::into));
        }
        self.near.1.clone().or_else(|| stands_out(policy, path).then(|| path.into()))
    }

    /// Packages and build folders are full of other people's keys for tests and their workflows.
    fn is_foreign(&mut self, top: &Path) -> bool {
        KNOWN_FILES.is_installed(top) || (KNOWN_FILES.is_built(top) && self.ignores.has(top))
    }
}

fn unkept(path: &Path, why: &str) -> Question {
    let reason = format!("{} cannot be put back afterwards: {why}", quoted_path(path));
    let mut step = Step::new("change", "files that cannot be kept", Facts::of(Finding::grave(Kind::Overwrite, reason)));
    step.description.paths.push(path.into());
    (UNKEPT.into(), step)
}

fn record(recorder: &mut Recorder, touches: &[Touch], keeps: bool) -> io::Result<()> {
    for Touch { path, found, act } in touches {
        match (act, found.filter(|_| keeps)) {
            (Act::Lose(spot), Some(found)) => recorder.keep(spot, found, false)?,
            (Act::Write { spot, .. }, Some(found)) => recorder.keep(spot, found, true)?,
            _ => recorder.note(path, *found)?,
        }
    }
    touches.iter().try_for_each(|touch| match (&touch.act, touch.found) {
        (Act::Move { to, there, .. }, Some(found)) => {
            recorder.note(to, *there).and_then(|()| recorder.follow(found, to))
        }
        _ => Ok(()),
    })
}

/// A mount in the sandbox goes when the name that it is on is removed outside.
fn uncover(recorder: &mut Recorder, path: &Path, found: Found) -> io::Result<()> {
    let spot = Spot::at(path)?;
    let aside = spot.beside(format!(".deskgate-{}", random::<6>()?));
    recorder.keep(&spot, found, false)?;
    spot.link(&aside).and_then(|()| spot.remove(false)).and_then(|()| aside.rename(&spot))
}
