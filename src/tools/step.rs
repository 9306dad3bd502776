//! One action, observed and ready to be judged.

use crate::config::Bucket;
use crate::desktop::Action;
use crate::geometry::Rect;
use crate::policy::{Control, Facts, Finding, Role, Surroundings};
use crate::scene::{InputTarget, Scene, Window, WindowId};
use crate::text::digest;

pub struct Step<A = Action> {
    pub facts: Facts,
    pub subject: Subject,
    pub cost: Option<(Bucket, u32)>,
    pub action: A,
}

/// What the action is about: what a card shows, and what an approval is bound to.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// `click`, `press Return on`, `type into`.
    pub verb: String,
    /// `the button "Delete"`.
    pub object: String,
    pub app: String,
    pub pid: Option<u32>,
    pub title: String,
    /// The window to bring forward again after the person has answered.
    pub window: Option<WindowId>,
    pub role: Option<Role>,
    pub label: String,
    pub dialog: Option<String>,
    pub selection: Vec<String>,
    /// The files that it changes.
    pub paths: Vec<std::path::PathBuf>,
    /// A diff, a command or a URL, in full.
    pub detail: String,
    /// Whatever else must be unchanged for an approval to hold.
    pub binding: Vec<String>,
    pub hint: String,
    /// The windows that were open.
    pub open: Vec<WindowId>,
    /// What lights up under the pointer, and where the caret is. Loop detection needs both.
    pub glow: Option<Rect>,
    pub caret: i32,
    /// Around the point of a click, for a card's picture where the control's bounds are not known.
    pub spot: Option<Rect>,
    /// It only gets ready for the action that was asked for, by hovering or scrolling.
    pub prepares: bool,
    /// It is a key that works a button.
    pub presses_button: bool,
    /// It is about a button that is disabled.
    pub disabled: bool,
    /// It is more of the text that the step before began.
    pub continues: bool,
    /// Its context cannot be read well enough to recognise it again, so an approval must not wait for it.
    pub fleeting: bool,
    /// Which action of a batch, or which field of a form, it belongs to.
    pub part: usize,
    /// What it types must not be recorded.
    pub secret: bool,
}

impl Subject {
    pub fn action(&self) -> String {
        format!("{} {}", self.verb, self.object).trim_end().to_owned()
    }

    /// Which field text goes into, apart from all that typing changes.
    pub fn field(&self) -> String {
        format!("{:?} {:?} {}", self.window, self.role, self.label)
    }

    pub fn digest(&self) -> String {
        let place = format!("{:?} {:?} {:?}", self.pid, self.window, self.role);
        let fixed = [&self.verb, &self.app, &self.title, &place].into_iter().chain(&self.dialog);
        digest(fixed.chain(&self.selection).chain(&self.binding).map(String::as_str))
    }
}

impl<A> Step<A> {
    pub fn sends_input(&self) -> bool {
        !self.facts.reaches.is_empty()
    }
}

impl Step {
    pub fn look(verb: &str, cost: Option<Bucket>) -> Self {
        Self {
            facts: Facts { findings: vec![Finding::look()], ..Facts::default() },
            subject: Subject { verb: verb.into(), ..Subject::default() },
            cost: cost.map(|bucket| (bucket, 1)),
            action: Action::Look,
        }
    }

    /// Ordinary input to a window, until reading its controls finds more.
    pub fn input(verb: &str, scene: &Scene, window: &Window, action: Action) -> Self {
        // A menu is a new window each time that it opens, and belongs to the one in front.
        let main =
            Some(window).filter(|window| window.is_main()).or(scene.focused().filter(|front| front.pid == window.pid));
        let title = main.map(|main| main.title.clone()).unwrap_or_default();
        Self {
            facts: Facts {
                reaches: vec![window.app.clone()],
                title: title.clone(),
                findings: vec![Finding::input()],
                ..Facts::default()
            },
            subject: Subject {
                verb: verb.into(),
                object: "the window".into(),
                app: window.app.name.clone(),
                pid: window.pid,
                title,
                window: main.map(|main| main.id),
                open: scene.windows.iter().filter(|window| window.shown).map(|window| window.id).collect(),
                ..Subject::default()
            },
            cost: None,
            action,
        }
    }

    pub fn aimed(verb: &str, scene: &Scene, aim: &InputTarget, action: Action) -> Self {
        let mut step = Self::input(verb, scene, &aim.window, action);
        step.reach(aim);
        step.subject.spot = aim.at.map(|at| Rect::new(at.x - 14, at.y - 14, 28, 28));
        step
    }

    pub fn reach(&mut self, aim: &InputTarget) {
        for app in [&aim.window.app, &aim.app] {
            if !self.facts.reaches.contains(app) {
                self.facts.reaches.push(app.clone());
            }
        }
    }

    pub fn costing(self, bucket: Bucket, count: u32) -> Self {
        Self { cost: Some((bucket, count)), ..self }
    }

    pub fn preparing(mut self) -> Self {
        self.subject.prepares = true;
        self
    }

    /// Whether a finding names a consequence.
    pub fn has_kind(&self) -> bool {
        self.facts.findings.iter().any(|finding| finding.kind.is_some())
    }

    /// Makes `control` what the step is about.
    pub(super) fn name(&mut self, control: &Control) {
        let subject = &mut self.subject;
        let is_nothing = control.label().is_empty() && matches!(control.role, Role::Group | Role::Window);
        subject.object = if is_nothing { "the window".into() } else { control.to_string() };
        (subject.role, subject.label) = (Some(control.role), control.label().to_owned());
        subject.disabled = control.role == Role::Button && control.disabled;
        self.facts.label.clone_from(&subject.label);
        subject.binding.extend([control.name.clone(), control.text.clone()]);
        // Apps make a menu's items anew each time that it opens, and a list's rows whenever they like.
        if !matches!(control.role, Role::MenuItem | Role::Item) {
            subject.binding.push(control.identity.clone());
        }
    }

    pub(super) fn surround(&mut self, around: &Surroundings) {
        let subject = &mut self.subject;
        subject.dialog = around.dialog.as_ref().map(|dialog| dialog.text.clone());
        subject.selection.clone_from(&around.selection);
        subject.selection.extend(around.dialog.as_ref().and_then(|dialog| dialog.existing_file.clone()));
        subject.binding.push(around.fingerprint.clone());
    }
}
