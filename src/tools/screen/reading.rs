//! Joins what the app says about a control to what the policy makes of it, and notes both on a step.

use super::{Context, Step, clipboard};
use crate::a11y::{Blind, Node, NodeId, Scope, Selection, Sight, Tree, Wish};
use crate::desktop::{Fresh, needs_switch};
use crate::picture::ocr;
use crate::policy::{Control, Finding, Judge, KNOWN_APPS, Kind, Role, Surroundings};
use crate::process;
use crate::scene::{InputTarget, Scene, Window, WindowKind};

/// Reads and judges the controls of one window.
pub struct Reading<'a> {
    pub cx: &'a Context<'a>,
    pub scene: &'a Scene,
    pub aim: &'a InputTarget,
    locale: String,
}

impl<'a> Reading<'a> {
    pub fn new(cx: &'a Context, scene: &'a Scene, aim: &'a InputTarget) -> Self {
        Self { cx, scene, aim, locale: process::locale(aim.window.pid) }
    }

    pub fn judge(&self) -> Judge<'_> {
        let (terminal, file_manager) =
            (KNOWN_APPS.is_terminal(&self.aim.app), KNOWN_APPS.is_file_manager(&self.aim.app));
        Judge { lexicon: &self.cx.settings.lexicon, locale: &self.locale, terminal, file_manager }
    }

    /// What is under the aim's point, or else has the focus.
    pub fn sight(&self) -> Result<Sight, Blind> {
        self.sight_expecting(None)
    }

    /// `expected` is where to look for the focus first.
    pub fn sight_expecting(&self, expected: Option<&NodeId>) -> Result<Sight, Blind> {
        let (mut desktop, window) = (self.cx.desktop(), &self.aim.window);
        // An app that is embedded in another's window has a tree of its own, which does not say where it is.
        if self.aim.app.path != window.app.path {
            return Err(Blind::NoMatch);
        }
        let reader = desktop.reader(Some(window))?;
        match self.aim.at {
            Some(point) => reader.at(self.scene, window, point),
            None => reader.focus(self.scene, window, expected),
        }
    }

    pub fn surroundings(&self, sight: &Sight) -> Surroundings {
        match self.cx.desktop().reader(None) {
            Ok(reader) => reader.region(sight, false).surroundings(),
            Err(_) => Surroundings { incomplete: true, ..Surroundings::default() },
        }
    }

    /// Judges a press of each of `controls`, which are in `sight`'s window, and names the step after the gravest.
    pub fn press(&self, step: &mut Step, sight: &Sight, controls: &[Control]) {
        let judge = self.judge();
        // What a menu item does is not changed by the form or dialog that the menu belongs to.
        let wanted = |control: &Control| control.role != Role::MenuItem && judge.needs_surroundings(control);
        let around =
            controls.iter().find(|it| wanted(it)).map(|first| judge.with_prompt(first, self.surroundings(sight)));
        let none = Surroundings::default();
        let judged = controls.iter().map(|control| {
            (control, judge.press(control, around.as_ref().filter(|_| wanted(control)).unwrap_or(&none)))
        });
        let judged: Vec<(&Control, Vec<Finding>)> = judged.collect();
        let gravest = judged.iter().rev().max_by_key(|(_, findings)| findings.iter().map(|it| it.level).max());
        if let Some((gravest, _)) = gravest {
            step.name(gravest);
        }
        step.facts.findings.extend(judged.into_iter().flat_map(|(_, findings)| findings));
        if controls.iter().any(|control| judge.pastes(control)) {
            clipboard::paste(self.cx, step, false);
        }
        if controls.iter().any(|control| judge.replaces_selection(control)) {
            self.replace_selection(step);
        }
        if controls.iter().any(|control| judge.opens_selection(control)) {
            self.open_selection(step);
        }
        if let Some(around) = around {
            step.surround(&judge, &around);
        }
        if controls.iter().any(|control| control.in_chooser && control.role == Role::Button) {
            self.upload(step, &sight.control(), controls);
        }
    }

    /// Adds the window's selection to a step with a consequence, unless its dialog or row already says what it is about.
    pub fn add_selection(&self, step: &mut Step) {
        let about_things = |finding: &Finding| {
            finding.kind.is_some_and(|kind| !matches!(kind, Kind::Discard | Kind::Access | Kind::Unknown))
        };
        let is_vague = step.binding.dialog.is_none() && step.binding.selection.is_empty();
        if step.facts.findings.iter().any(about_things) && is_vague && !self.judge().terminal {
            let Some(window) = self.window(true) else { return self.bind_unseen(step) };
            let selection = self.selection_in(&window);
            step.binding.unseen.extend(selection.unsaid);
            step.binding.selection = selection.said;
            // If that turns out to have been old, the same input must not bring it back. A menu closes by itself.
            step.binding.fleeting |= selection.is_summary && self.scene.popups(self.aim.window.pid).next().is_none();
            let is_trash = |node: &Node| self.cx.settings.lexicon.is_trash(&node.name);
            let deletes = step.facts.findings.iter_mut().find(|finding| finding.kind == Some(Kind::Delete));
            if let Some(finding) =
                deletes.filter(|_| KNOWN_APPS.is_file_manager(&self.aim.app) && !window.nodes.iter().any(is_trash))
            {
                finding.reason += ", and the window shows no trash, so that may be for good";
            }
        }
    }

    pub fn selection(&self) -> Option<Selection> {
        self.window(true).map(|window| self.selection_in(&window))
    }

    pub fn open_selection(&self, step: &mut Step) {
        step.facts.findings.extend(match self.selection() {
            Some(Selection { said, has_unnamed: false, is_partial, .. })
                if !(is_partial && self.judge().file_manager) =>
            {
                said.iter().filter_map(|item| self.judge().open(item)).collect()
            }
            _ => vec![Finding::unknown("what is selected cannot be read")],
        });
    }

    fn selection_in(&self, window: &Tree) -> Selection {
        self.cx.desktop().reader(None).map(|reader| reader.selection(window)).unwrap_or_default()
    }

    /// The controls of the aim's window, or of the one that its menu belongs to. `summed_up` is for a selection that
    /// a list or the status bar has to tell.
    fn window(&self, summed_up: bool) -> Option<Tree> {
        let main = |window: &&Window| window.is_main() && window.pid == self.aim.window.pid;
        let window = Some(&self.aim.window).filter(main).or(self.scene.focused().filter(main))?;
        let summaries = if KNOWN_APPS.is_file_manager(&self.aim.app) { Fresh::SelectedFiles } else { Fresh::Summaries };
        self.cx.catch_up(if summed_up { summaries } else { Fresh::States });
        let wish = Wish { contents: summed_up, ..Wish::just(Scope::Shown) };
        self.cx.desktop().reader(Some(window)).and_then(|reader| reader.window(self.scene, window, wish)).ok()
    }

    /// Judges a command that replaces what is selected, wherever the focus is meanwhile.
    pub fn replace_selection(&self, step: &mut Step) {
        let window = self.window(false);
        let largest = window.as_ref().and_then(|window| self.cx.desktop().reader(None).ok()?.largest_selection(window));
        let is_known = largest.is_some() && window.is_some_and(|window| !window.may_hide_selection());
        let unknown = || (!is_known).then(|| Finding::unknown("what is selected cannot be read"));
        step.facts.findings.extend(largest.and_then(|field| self.judge().replace(&field)).or_else(unknown));
    }

    /// Marks a step whose target cannot be read.
    pub fn blind(&self, step: &mut Step, why: Option<Blind>) {
        let app = &self.aim.app;
        if let Some(why) = why {
            step.facts.findings.retain(|finding| finding.kind != Some(Kind::Unknown));
            let hidden_tree =
                why != Blind::Frozen && app.path.as_deref().is_some_and(|path| needs_switch(&app.name, path));
            let switch = " (Chromium and Electron need --force-renderer-accessibility, which the launch action sets)";
            step.facts.findings.push(Finding::unknown(format!("{why}{}", if hidden_tree { switch } else { "" })));
            step.description.object = "a control that cannot be read".into();
        }
        let rule = format!("{{match: {{app: {}, kind: unknown}}, then: notify}}", app.name);
        step.description.advice = format!("To let this app be driven blind, add this to `rules`: {rule}");
        self.bind_unseen(step);
        if self.aim.at.is_some() {
            self.read_pixels(step);
        }
    }

    /// Binds an approval to everything that is left when the effect cannot be read: the spot, and no input in between.
    pub fn bind_unseen(&self, step: &mut Step) {
        let window = self.aim.window.outer;
        let spot = self.aim.at.map(|at| (at.x - window.x, at.y - window.y));
        let menu = self.aim.window.kind == WindowKind::Popup;
        step.binding.unseen.push(format!("{spot:?} {menu} {}x{} {}", window.w, window.h, self.cx.session().inputs));
        step.binding.fleeting = true;
    }

    /// A second opinion from the pixels, which counts even where a rule lets the app be driven blind.
    fn read_pixels(&self, step: &mut Step) {
        let Some(point) = self.aim.at.filter(|_| ocr::is_installed()) else { return };
        let area = ocr::field_of_view(point).overlap(self.aim.window.outer);
        let Some(area) = area.and_then(|area| area.overlap(self.scene.screen)) else {
            return;
        };
        let picture = self
            .cx
            .desktop()
            .capture_to_show(area, &self.cx.settings.policy.apps, |frame| Ok(ocr::cut_out(&frame, point)));
        if let Some(words) = picture.ok().flatten().as_ref().and_then(ocr::words) {
            let found = self.judge().seen(&words);
            if !found.is_empty() {
                step.description.object = format!("what looks like {}", crate::text::quoted(&words));
                step.facts.label.clone_from(&words);
                step.description.label = words;
            }
            step.facts.findings.extend(found);
        }
    }

    /// Finishes a step whose control was read.
    pub fn conclude(&self, step: &mut Step) {
        if step.facts.findings.iter().any(|finding| finding.kind == Some(Kind::Unknown)) {
            let app = &self.aim.app;
            let is_blank = step.binding.role == Some(Role::Canvas)
                && app.path.as_deref().is_some_and(|path| needs_switch(&app.name, path));
            self.blind(step, is_blank.then_some(Blind::NotOnBus));
        }
        self.add_selection(step);
    }
}
