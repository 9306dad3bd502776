//! One action that has been observed and is ready to be judged.

use std::path::PathBuf;

use crate::config::Bucket;
use crate::geometry::Rect;
use crate::policy::{Facts, Role};
use crate::scene::WindowId;
use crate::text::digest;

#[derive(Clone, Debug, Default)]
pub struct Step<A = ()> {
    /// What the policy judges.
    pub facts: Facts,
    pub binding: Binding,
    pub description: Description,
    pub stage: Stage,
    /// The windows that are open. An app's own "Are you sure?" is in none of those that were open before it.
    pub open: Vec<WindowId>,
    pub hints: Hints,
    pub action: A,
}

/// What an approval is for. If any of it differs, the approval does not hold.
#[derive(Clone, Debug, Default)]
pub struct Binding {
    /// `click`, `press Return on`, `type into`.
    pub verb: String,
    pub app: String,
    pub pid: Option<u32>,
    pub window: Option<WindowId>,
    pub title: String,
    pub role: Option<Role>,
    pub dialog: Option<String>,
    pub selection: Vec<String>,
    /// What a card does not spell out: a control's identity, a file's stamp, the arguments.
    pub unseen: Vec<String>,
    /// It cannot be read well enough to recognise it again, so an approval does not wait for it to come back.
    pub fleeting: bool,
}

/// The words that a card and the record add to the binding.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// `the button "Delete"`.
    pub object: String,
    pub label: String,
    /// The files that it changes.
    pub paths: Vec<PathBuf>,
    /// A diff, a command or a URL, in full.
    pub detail: String,
    /// How not to be asked this again.
    pub advice: String,
    /// What it types or writes must not be stored.
    pub secret: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// It is the action that was asked for, or its start.
    #[default]
    Acts,
    /// It only gets ready for that, by raising a window, hovering or scrolling.
    Prepares,
    /// It is more of what the step before began: the rest of a text, or a call that has had its question answered.
    Continues,
}

/// For budgets, pictures, loop detection and the job itself. None of it is judged or approved.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub cost: Option<(Bucket, u32)>,
    /// Which action of a batch, or which field of a form, it belongs to.
    pub part: usize,
    /// What lights up under the pointer, and where the caret is.
    pub glow: Option<Rect>,
    pub caret: i32,
    /// Around the point of a click, for a card's picture where the control's bounds are not known.
    pub spot: Option<Rect>,
    /// It is a key that works a button.
    pub presses_button: bool,
    /// It is about a button that is disabled.
    pub disabled: bool,
    /// It puts text into a field that cannot be edited.
    pub read_only: bool,
    /// It is about a browser's address bar or file chooser, or opens that.
    pub is_aside: bool,
    /// Its file is to be made, and need not be there.
    pub is_saving: bool,
    /// It goes to a guarded browser, or starts one.
    pub is_guarded: bool,
}

impl Binding {
    /// Requests are stored with this, so what goes into it never changes.
    pub fn digest(&self) -> String {
        let place = format!("{:?} {:?} {:?}", self.pid, self.window, self.role);
        let fixed = [&self.verb, &self.app, &self.title, &place].into_iter().chain(&self.dialog);
        digest(fixed.chain(&self.selection).chain(&self.unseen).map(String::as_str))
    }
}

impl Step {
    pub fn new(verb: &str, object: impl Into<String>, facts: Facts) -> Self {
        let binding = Binding { verb: verb.into(), ..Binding::default() };
        let description = Description { object: object.into(), ..Description::default() };
        Self { facts, binding, description, ..Self::default() }
    }

    pub fn with<A>(self, action: A) -> Step<A> {
        self.replace(action).0
    }
}

impl<A> Step<A> {
    pub fn sends_input(&self) -> bool {
        !self.facts.reaches.is_empty()
    }

    /// Whether a finding names a consequence.
    pub fn has_kind(&self) -> bool {
        self.facts.findings.iter().any(|finding| finding.kind.is_some())
    }

    /// A step that has a consequence is no mere preparation, whatever it says of itself.
    pub fn only_prepares(&self) -> bool {
        self.stage == Stage::Prepares && !self.has_kind()
    }

    /// The step with another action, and the one that it had.
    pub(super) fn replace<B>(self, new: B) -> (Step<B>, A) {
        let Self { facts, binding, description, stage, open, hints, action } = self;
        (Step { facts, binding, description, stage, open, hints, action: new }, action)
    }
}
