//! Building the step for an action on the screen.

use itertools::Itertools;

use super::Step;
use crate::a11y::Nudge;
use crate::config::Bucket;
use crate::desktop::Action;
use crate::gate::{Binding, Stage};
use crate::geometry::Rect;
use crate::policy::{Control, Facts, Finding, Judge, Kind, Role, Surroundings};
use crate::scene::{InputTarget, Scene, Window};
use crate::secrets::REMOVED;
use crate::text::clip;
use crate::tools::spec::COMPUTER;

const MOST_ENTRIES: usize = 60;

impl Step {
    pub(super) fn look(verb: &str) -> Self {
        Step::new(verb, "", Facts::of(Finding::look())).with(Action::Look)
    }

    /// Ordinary input to a window, until reading its controls finds more.
    pub(super) fn input(verb: &str, scene: &Scene, window: &Window, action: Action) -> Self {
        // A menu is a new window each time that it opens, and belongs to the one in front.
        let main =
            Some(window).filter(|window| window.is_main()).or(scene.focused().filter(|front| front.pid == window.pid));
        let (title, reaches) = (main.map(|main| main.title.clone()).unwrap_or_default(), vec![window.app.clone()]);
        let facts = Facts { same_as: vec![COMPUTER], reaches, title: title.clone(), ..Facts::of(Finding::input()) };
        let mut step = Step::new(verb, "the window", facts).with(action);
        let (app, pid, window) = (window.app.name.clone(), window.pid, main.map(|main| main.id));
        step.binding = Binding { app, pid, title, window, ..step.binding };
        step.open = scene.windows.iter().filter(|window| window.shown).map(|window| window.id).collect();
        step
    }

    pub(super) fn aimed(verb: &str, scene: &Scene, aim: &InputTarget, action: Action) -> Self {
        let mut step = Self::input(verb, scene, &aim.window, action);
        step.reach(aim);
        step.hints.spot = aim.at.map(|at| Rect::new(at.x - 14, at.y - 14, 28, 28));
        step
    }

    pub(super) fn nudge(verb: &str, scene: &Scene, aim: &InputTarget, nudge: Nudge) -> Self {
        Self::aimed(verb, scene, aim, Action::Nudge(aim.clone(), nudge))
    }

    pub(super) fn reach(&mut self, aim: &InputTarget) {
        for app in [&aim.window.app, &aim.app] {
            if !self.facts.reaches.contains(app) {
                self.facts.reaches.push(app.clone());
            }
        }
    }

    pub(super) fn costing(mut self, bucket: Bucket, count: u32) -> Self {
        self.hints.cost = Some((bucket, count));
        self
    }

    pub(super) fn preparing(self) -> Self {
        Self { stage: Stage::Prepares, ..self }
    }

    /// Makes `control` what the step is about.
    pub(super) fn name(&mut self, control: &Control) {
        let is_nothing = control.label().is_empty() && matches!(control.role, Role::Group | Role::Window);
        self.description.object = if is_nothing { "the window".into() } else { control.to_string() };
        (self.description.label, self.facts.label) = (control.label().into(), control.label().into());
        if control.is_doubtful {
            (self.description.object, self.description.label) = ("a row of the list".into(), String::new());
        }
        let is_bar = control.in_browser && !control.in_page && !control.in_dialog && control.role == Role::Field;
        self.hints.is_aside = is_bar || control.in_chooser || control.opens_picker;
        self.hints.disabled = control.role == Role::Button && control.disabled;
        self.facts.browsing.touches_secret = control.holds_secret;
        self.binding.role = Some(control.role);
        self.binding.unseen.extend([control.name.clone(), control.text.clone()]);
        // Apps make a menu's items anew each time that it opens, and a list's rows whenever they like.
        if !matches!(control.role, Role::MenuItem | Role::Item) {
            self.binding.unseen.push(control.identity.clone());
        }
    }

    pub(super) fn surround(&mut self, judge: &Judge, around: &Surroundings) {
        let sends = self.facts.findings.iter().any(|finding| matches!(finding.kind, Some(Kind::Send | Kind::Pay)));
        let entries = around.entries.iter().filter(|_| sends).take(MOST_ENTRIES).map(|(control, value)| {
            let is_private = judge.is_secret(control) || judge.lexicon.is_card_field(control.label());
            format!(
                "{}: {}",
                clip(control.label(), 100),
                if is_private { REMOVED.into() } else { clip(value, 500).replace('\n', " / ") }
            )
        });
        let more = (sends && around.entries.len() > MOST_ENTRIES)
            .then(|| format!("and {} more", around.entries.len() - MOST_ENTRIES));
        self.description.detail =
            around.address.iter().map(|address| clip(address, 500)).chain(entries).chain(more).join("\n");
        let binding = &mut self.binding;
        binding.dialog = around.dialog.as_ref().map(|dialog| dialog.text.clone());
        binding.selection.clone_from(&around.selection);
        binding.selection.extend(around.dialog.as_ref().and_then(|dialog| dialog.existing_file.clone()));
        binding.unseen.push(around.fingerprint.clone());
    }
}
