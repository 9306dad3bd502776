//! A call that works on the screen: which operation is next, and how far it has got.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xkeysym::Keysym;

use super::form::{self, Form};
use super::ops::{Field, Gesture, Look, Op, Script, Shape, Target};
use super::{Context, Step, browser, clipboard, handing, keyboard, launch, look, pointer, secret, windows};
use crate::desktop::{Action, Done};
use crate::gate::Permit;
use crate::geometry::{Point, Rect};
use crate::outcome::{Block, Cause, Refusal, Reply, Result, Status};
use crate::picture::Print;
use crate::policy::{Chord, Role};
use crate::scene::{InputTarget, WindowId};
use crate::secrets::concealed;
use crate::text::{clip, quoted};
use crate::tools::Job;

/// Apps enable a button only a moment after the input that completes its form.
const ENABLING: Duration = Duration::from_millis(800);
/// Of the clipboard, in characters.
const MOST_READ: usize = 24_000;

/// Where a call stands. It is stored with a request, so that an approval goes on from there and repeats nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Progress {
    pub op: usize,
    /// Within a field of a form.
    pub phase: u8,
    /// Characters or repeats of this operation.
    pub sent: usize,
    /// Where the pointer was, for an action without a target: answering moves it.
    pub here: Option<Point>,
    /// Where a drag began whose button had to be let go for the person.
    pub from: Option<Point>,
    pub window: Option<WindowId>,
}

/// What delivering the observed step achieves.
#[derive(Clone, Debug, Default)]
pub(super) enum Then {
    #[default]
    Done,
    /// It was a preparation, which is tried only once.
    Prepared(Preparation),
    Sent(usize, usize),
    /// The next phase, and the one to go to instead if the app declines.
    Phase(u8, u8),
    Clicked(Point),
    Pressed(Point, Vec<String>),
    Held(Duration, Box<InputTarget>),
    Launched(Vec<(WindowId, Option<String>)>),
    /// The window, its bounds before, and those that are wanted.
    Placed(WindowId, Rect, Option<Rect>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Preparation {
    Raise,
    Reveal,
    Hover,
}

/// The part of a job that observing a step reads and writes.
#[derive(Default)]
pub(super) struct Place {
    pub progress: Progress,
    pub prepared: Vec<Preparation>,
    pub then: Then,
    /// When the first of several clicks was about to be sent.
    pub first_click: Option<Instant>,
    /// A dialog has been given its time to take clicks.
    pub has_waited: bool,
    /// The window that the text so far has gone to.
    pub typing_in: Option<WindowId>,
    /// The phase of a field that follows the text at hand, if that is not its last.
    pub after_text: Option<u8>,
    /// The name of the secret that the text at hand is.
    pub secret: Option<String>,
    /// What a doubtful list calls the row that is about to be clicked, and whether that click will select it alone.
    pub named_row: Option<(String, bool)>,
}

pub struct ScreenJob {
    shape: Shape,
    ops: Vec<(usize, Op)>,
    place: Place,
    form: Form,
    reply: Reply,
    /// For a batch: what each finished action answered.
    results: Vec<Value>,
    typed: bool,
    may_have_submitted: bool,
    /// The next step only brings the window back, and is none of the operations.
    refocusing: bool,
}

impl ScreenJob {
    /// `progress` is that of a request which is being resumed, or `null`.
    pub fn new(Script { ops, shape }: Script, progress: &Value) -> Result<Self> {
        let place = Place { progress: Option::deserialize(progress)?.unwrap_or_default(), ..Place::default() };
        let fields = ops.iter().filter_map(|(_, op)| if let Op::Fill(field) = op { Some(field.clone()) } else { None });
        let (form, reply) = (Form::new(fields.collect()), Reply::ok());
        // What was sent before the call was parked is no longer known.
        let may_have_submitted = has_begun(progress) && shape != Shape::Form;
        Ok(Self {
            shape,
            ops,
            place,
            form,
            reply,
            results: Vec::new(),
            typed: false,
            may_have_submitted,
            refocusing: false,
        })
    }

    fn back_to_window(&self, cx: &Context) -> Result<Option<Step>> {
        let Some(id) = self.place.progress.window else { return Ok(None) };
        let scene = cx.scene()?;
        let window = scene.window(id).ok_or_else(|| Status::Stale.because("The window has been closed."))?;
        cx.session().front = Some(window.app.name.clone());
        let step = || Step::input("focus", &scene, window, Action::Activate(window.clone())).preparing();
        Ok((scene.focus != Some(id)).then(step))
    }

    fn partial(&self, mut refusal: Refusal) -> Refusal {
        let sent = self.place.progress.sent;
        let (total, unit) = match self.ops.get(self.place.progress.op) {
            Some((_, Op::Type(text))) => (text.len(), "characters"),
            Some((_, Op::TypeSecret(_) | Op::Fill(Field { secret: Some(_), .. }))) if sent > 0 => {
                return refusal.followed_by("A part of the secret was typed.").with("sent", 1);
            }
            Some((_, Op::Fill(field))) if sent > 0 && self.place.after_text.is_none() => {
                (field.value.chars().count(), "characters of this field")
            }
            Some((_, Op::Key(chords))) if chords.len() > 1 => (chords.len(), "key presses"),
            Some((_, Op::Look(Look::Changes))) => {
                return refusal.preceded_by("The action was delivered, but the controls were not read.");
            }
            Some((_, Op::Look(Look::Aftermath))) => {
                return refusal.preceded_by("The action was delivered, but no screenshot was taken.");
            }
            _ => return refusal,
        };
        if sent > 0 {
            refusal.what = format!("{} The first {sent} of {total} {unit} were sent.", refusal.what);
            let is_refused = matches!(refusal.status, Status::AppNotAllowed | Status::Stale | Status::RateLimited);
            if is_refused && !refusal.details.contains_key("id") {
                refusal.status = Status::Interrupted;
            }
        }
        refusal.with("sent", sent)
    }

    fn advance(&mut self) {
        let nth = |op: usize| self.ops.get(op).map(|(nth, _)| *nth);
        let op = self.place.progress.op;
        if self.shape == Shape::Batch && nth(op + 1) != nth(op) {
            self.results.push(std::mem::take(&mut self.reply.fields).into());
        }
        let progress = Progress { op: op + 1, window: self.place.progress.window, ..Progress::default() };
        self.place = Place { progress, ..Place::default() };
    }
}

impl Job for ScreenJob {
    type Action = Action;
    const ON_SCREEN: bool = true;

    fn is_done(&self) -> bool {
        self.place.progress.op >= self.ops.len()
    }

    fn wants_turn(&self) -> bool {
        self.ops.get(self.place.progress.op).is_some_and(|(_, op)| !matches!(op, Op::Look(_)))
    }

    fn keystrokes_ahead(&self) -> usize {
        match self.ops.get(self.place.progress.op).filter(|_| self.place.progress.sent == 0) {
            Some((_, Op::Type(text))) => text.len(),
            Some((_, Op::Key(chords))) => chords.len(),
            Some((_, Op::Fill(field))) if self.place.progress.phase == 0 => field.value.chars().count() + 1,
            _ => 0,
        }
    }

    fn observe(&mut self, cx: &Context) -> Result<Option<Step>> {
        if let Some(step) = self.refocusing.then(|| self.back_to_window(cx)).transpose()?.flatten() {
            return Ok(Some(step));
        }
        self.refocusing = false;
        while let Some((part, op)) = self.ops.get(self.place.progress.op) {
            let place = &mut self.place;
            place.then = Then::Done;
            let step = match op {
                Op::Look(look) => Some(look::step(look)),
                Op::Pointer(gesture, target, held) => Some(pointer::step(cx, place, *gesture, target, *held)?),
                Op::Drag(from, to, held) => Some(pointer::drag(cx, place, from, to, *held)?),
                Op::Type(text) => keyboard::text(cx, place, text, None)?,
                Op::TypeSecret(name) => {
                    place.secret = Some(name.clone());
                    keyboard::text(cx, place, &Vec::from_iter(cx.settings.secret(name)?.chars()), None)?
                }
                Op::Key(chords) => keyboard::key(cx, place, chords)?,
                Op::Hold(chord, span) => Some(keyboard::hold(cx, place, *chord, *span)?),
                Op::Focus(wanted) => Some(windows::focus(cx, wanted)?),
                Op::Launch(app, open) => Some(launch::step(cx, place, app, open.as_deref())?),
                Op::Place(window, region) => Some(windows::place(cx, place, window.as_deref(), *region)?),
                Op::ReadClipboard => Some(clipboard::read(cx)?),
                Op::WriteClipboard(text) => Some(clipboard::write(cx, text)?),
                Op::Cells(block) => Some(block.step(cx, place)?),
                Op::Fill(_) => self.form.step(cx, place)?,
            };
            let is_named = matches!(op, Op::Pointer(_, Target::Ref(_) | Target::Label(..), _));
            let disabled = step.as_ref().filter(|step| step.hints.disabled);
            if let Some(button) = disabled.filter(|it| it.hints.presses_button || matches!(op, Op::Pointer(..))) {
                if cx.desktop().has_sent_within(ENABLING) {
                    cx.sleep(ENABLING / 20)?;
                    continue;
                } else if is_named {
                    return Err(
                        Status::Stale.because(format!("Nothing was sent: {} is disabled.", button.description.object))
                    );
                }
                self.reply
                    .set("warning", format!("It may have done nothing: {} is disabled.", button.description.object));
            }
            match step {
                Some(mut step) => {
                    let mut within = step.facts.files.iter().filter(|file| cx.settings.policy.files.contains(file));
                    within
                        .try_for_each(|file| if step.hints.is_saving { Ok(()) } else { handing::expect_file(file) })?;
                    step.facts.browsing.touches_secret &= !secret::is_left_alone(op, &step);
                    browser::review(cx, &mut step)?;
                    browser::upload_warning(&step).into_iter().for_each(|warning| self.reply.set("warning", warning));
                    step.hints.part = *part;
                    self.place.progress.window = step.binding.window;
                    return Ok(Some(step));
                }
                None => self.advance(),
            }
        }
        Ok(None)
    }

    fn refocus(&mut self) {
        self.refocusing = true;
    }

    fn act(&mut self, cx: &Context, permit: Permit<Action>, step: &Step<()>) -> Result<()> {
        if std::mem::take(&mut self.refocusing) {
            return cx.desktop().act(permit).map(drop);
        }
        let op = self.ops.get(self.place.progress.op).map(|(_, op)| op);
        self.typed |= matches!(op, Some(Op::Type(_) | Op::TypeSecret(_) | Op::Key(..) | Op::Hold(..) | Op::Fill(_)));
        secret::note(cx, step);
        let done = cx.desktop().act(permit)?;
        self.may_have_submitted |= op.is_some_and(|op| op.may_submit(step));
        let is_click = matches!(op, Some(Op::Pointer(Gesture::Click(..), ..)));
        if is_click && step.binding.role == Some(Role::Button) && !step.only_prepares() {
            form::confirm_sent(cx)?;
        }
        if let Some(Op::Look(wanted)) = op {
            look::run(cx, wanted, &mut self.form, &mut self.reply)?;
        } else if let Done::Read(text) = &done {
            self.reply.set("characters", text.chars().count());
            self.reply.blocks.push(Block::Text(clip(&concealed(text.clone()), MOST_READ)));
        } else {
            let mut session = cx.session();
            session.inputs += 1;
            if !step.only_prepares() {
                let presses = step.binding.role.is_some_and(Role::is_command);
                let saves = step.facts.keys == Some(Chord::shortcut(Keysym::s))
                    || (presses && cx.settings.lexicon.saves(&step.facts.label));
                session.saved = saves.then(|| (step.binding.pid, Instant::now()));
            }
            if step.hints.read_only {
                self.reply.set("warning", "The field is read-only, so its text has not changed.");
            }
            session.front = Some(step.binding.app.clone());
            if !step.only_prepares() && !step.description.label.is_empty() && self.shape != Shape::Form {
                self.reply.set("target", &step.description.object);
            }
        }
        match self.place.named_row.take().filter(|_| self.place.progress.sent == 0 && !step.only_prepares()) {
            Some((name, true)) => {
                pointer::confirm_row(cx, &name)?;
                self.reply.set("target", format!("the item {}", quoted(&name)));
            }
            Some(_) => self.reply.set("warning", "This list can keep old names on its rows, so it may be another row."),
            None => {}
        }
        let progress = &mut self.place.progress;
        match std::mem::take(&mut self.place.then) {
            Then::Done => {}
            Then::Prepared(done) => {
                self.place.prepared.push(done);
                return cx.sleep(Duration::from_millis(if done == Preparation::Raise { 0 } else { 60 }));
            }
            Then::Sent(count, total) => {
                if step.hints.presses_button {
                    cx.desktop().expect_button();
                }
                progress.sent += count;
                if progress.sent < total {
                    return Ok(());
                }
                if let Some(phase) = self.place.after_text.take() {
                    (progress.phase, progress.sent, self.place.typing_in) = (phase, 0, None);
                    return Ok(());
                } else if matches!(op, Some(Op::Type(_) | Op::Key(..))) {
                    self.reply.set("sent", total);
                }
            }
            Then::Phase(next, instead) => {
                progress.phase = if done == Done::Declined { instead } else { next };
                self.place.prepared.clear();
                return Ok(());
            }
            Then::Clicked(point) => cx.session().last_click = Some((point, Instant::now())),
            Then::Pressed(point, control) => cx.session().pressed = Some((point, control)),
            Then::Held(span, aim) => {
                let held = keyboard::watch_held(cx, span, &aim);
                cx.desktop().let_go();
                held?;
            }
            Then::Launched(before) => launch::await_window(cx, &before, step, &mut self.reply)?,
            Then::Placed(id, before, wanted) => windows::await_placed(cx, id, before, wanted, &mut self.reply)?,
        }
        self.advance();
        Ok(())
    }

    fn progress(&self) -> Value {
        serde_json::to_value(&self.place.progress).unwrap_or_default()
    }

    fn hand_over(&mut self, cx: &Context) {
        let mut desktop = cx.desktop();
        desktop.let_go();
        desktop.tidy();
    }

    fn finish(mut self, cx: &Context, ending: Result<()>) -> Reply {
        if self.typed {
            cx.desktop().tidy();
        }
        let counted = self.shape != Shape::Single;
        let completed = self.ops.get(self.place.progress.op).map(|(nth, _)| *nth);
        let mut reply = match ending {
            Ok(()) => self.reply,
            // Another call did the work, and knows how far it got.
            Err(refusal) if refusal.cause == Some(Cause::AlreadyRan) => return refusal.into(),
            Err(refusal) => Reply { blocks: std::mem::take(&mut self.reply.blocks), ..self.partial(refusal).into() },
        };
        reply.submitted_nothing = !self.may_have_submitted;
        if counted && let Some(completed) = completed {
            reply.set("completed", completed);
        }
        if self.shape == Shape::Batch {
            reply.fields.entry("completed").or_insert(self.ops.last().map_or(0, |(nth, _)| nth + 1).into());
            reply.set("results", self.results);
        }
        reply
    }
}

/// What the screen looks like, apart from the control that lights up under the pointer.
pub fn glimpse(cx: &Context, step: &Step<()>) -> Result<Print> {
    look::print(cx, step.hints.glow)
}

/// Whether repeating the call would repeat input that has been sent.
pub fn has_begun(progress: &Value) -> bool {
    Progress::deserialize(progress).is_ok_and(|progress| progress.op > 0 || progress.sent > 0 || progress.phase > 0)
}
