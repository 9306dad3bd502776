//! A file that an app is given, by `launch` or in a browser's file chooser, is judged as reading it would be.

use std::path::Path;

use super::reading::Reading;
use super::target::Found;
use super::{Context, Step, browser};
use crate::a11y::{Scope, Wish};
use crate::gate::assess;
use crate::links;
use crate::outcome::{Result, Status};
use crate::policy::{Control, Facts, Finding, Kind, Level, Role, Verdict};
use crate::scene::{Scene, Window};
use crate::text::quoted_path;
use crate::tools::files::Target;
use crate::tools::spec::FILE_READ;

/// A dialog in which something is picked.
pub struct Picker {
    /// The button that takes what has been picked.
    pub accept: Found,
    /// Its first field that is shown.
    pub field: Option<Found>,
}

impl Picker {
    pub fn read(cx: &Context, scene: &Scene, window: &Window) -> Option<Self> {
        let wish = Wish { contents: true, ..Wish::just(Scope::Shown) };
        let tree = cx.desktop().reader(Some(window)).and_then(|reader| reader.window(scene, window, wish)).ok()?;
        let agrees = |at: &usize| !cx.settings.lexicon.declines(tree.control(*at).label());
        let (accept, field) =
            (tree.answers().into_iter().rfind(agrees)?, tree.nodes.iter().position(|it| it.role == Role::Field));
        let accept = Found { window: window.clone(), tree: tree.into(), at: accept };
        Some(Self { field: field.map(|at| Found { at, ..accept.clone() }), accept })
    }
}

/// The file that an agent has named. It is refused at once if `file_read` would refuse it.
pub fn named_file(cx: &Context, given: &str) -> Result<Target> {
    let file = Target::new(&cx.settings.policy, given, true)?;
    let decision = assess(&cx.settings.policy, &Facts { tool: FILE_READ.into(), ..file.facts(Finding::look()) });
    if decision.verdict() == Verdict::Deny {
        return Err(decision.refusal());
    }
    expect_file(&file.path).map(|()| file)
}

/// A browser would take a file that is not there, and fail only once the form is being sent.
pub fn expect_file(path: &Path) -> Result<()> {
    path.exists().then_some(()).ok_or_else(|| Status::NotFound.because(format!("There is no {}.", quoted_path(path))))
}

pub fn hand(step: &mut Step, file: &Target) {
    let Facts { files, findings, .. } = file.facts(Finding::new(Level::L1, None, "it hands a file to the app"));
    step.facts.same_as.push(FILE_READ);
    step.facts.files.extend(files);
    step.facts.findings.extend(findings);
    step.binding.selection = vec![file.path.display().to_string()];
}

impl Reading<'_> {
    /// Judges what may confirm a browser's file chooser: a press of one of `buttons`, or with none, of `focus`.
    pub fn upload(&self, step: &mut Step, focus: &Control, buttons: &[Control]) {
        let asks = |what: String| Finding::new(Level::L3, Some(Kind::Access), format!("it gives a web page {what}"));
        let Some(Picker { accept, field }) = Picker::read(self.cx, self.scene, &self.aim.window) else {
            return step.facts.findings.push(Finding::unknown("the file chooser cannot be read"));
        };
        let accept = accept.control();
        let is_other = !buttons.is_empty() && buttons.iter().all(|button| button.identity != accept.identity);
        let is_guarded = browser::guards(self.cx);
        step.hints.is_saving = self.cx.settings.lexicon.saves(accept.label());
        if is_other || (step.hints.is_saving && !is_guarded) {
            return;
        }
        let (policy, is_row) = (&self.cx.settings.policy, buttons.is_empty() && focus.role != Role::Field);
        let entered = field.map(|field| field.node().text).filter(|text| !is_row && text.starts_with(['/', '~']));
        match entered.and_then(|path| Target::new(policy, &path, true).ok()) {
            Some(file) if step.hints.is_saving => {
                let Facts { files, findings, .. } = file.facts(Finding::input());
                step.facts.files.extend(files);
                step.facts.findings.extend(findings);
            }
            None if is_guarded => step.facts.browsing.is_path_unread = true,
            Some(file)
                if is_guarded
                    || policy.files.contains(&file.path)
                    || policy.files.own.iter().any(|own| links::is_within(&file.path, own)) =>
            {
                hand(step, &file)
            }
            Some(file) => {
                step.facts
                    .findings
                    .push(asks(format!("{}, which is outside files.roots", quoted_path(&file.path))).at(&file.path));
                step.binding.selection = vec![file.path.display().to_string()];
            }
            None => {
                step.facts.findings.push(asks("a file whose folder cannot be read".into()));
                step.description.advice = "A file in the roots needs no question if its whole path is typed.".into();
                step.binding.selection = self.selection().map(|it| it.said).unwrap_or_default();
                self.bind_unseen(step);
            }
        }
    }
}
