//! Carries out permitted actions, and lets go of whatever they hold.

use std::time::{Duration, Instant};

use super::barrier::Barrier;
use super::clipboard::{Formats, Holder};
use super::{Button, Desktop, Event, Fresh, Guard, Program};
use crate::a11y::Nudge;
use crate::gate::Permit;
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status, log_failure};
use crate::scene::{InputTarget, Window, WindowKind};
use crate::text::quoted;

const ACTIVATION: Duration = Duration::from_millis(1500);
/// Apps tell a drag from a click by a stream of movements, and need time to answer each.
const DRAG_STEPS: i32 = 12;
const DRAG_PAUSE: Duration = Duration::from_millis(12);
const AGREEING: Duration = Duration::from_millis(700);

pub enum Action {
    /// Nothing is sent: the permit is for looking.
    Look,
    Activate(Window),
    Launch(Program),
    /// Pointer events at the aim's point, or key events. Whatever they leave down stays down until [`Desktop::let_go`].
    Send(InputTarget, Vec<Event>),
    /// Moves to the aim's point with the button that is down, and sends the events there.
    Carry(InputTarget, Vec<Event>),
    /// Sends `press` at `from`, moves, and lets go. `onto` is missing when a window is dragged by its frame.
    Drag {
        from: InputTarget,
        press: Vec<Event>,
        to: Point,
        onto: Option<Box<InputTarget>>,
    },
    Nudge(InputTarget, Nudge),
    /// Gives a window these bounds, or with none maximises it.
    Place(Window, Option<Rect>),
    /// Reads the copy that has been judged.
    ReadClipboard(Option<Holder>),
    WriteClipboard(String),
    /// Sends the keys that paste, while the clipboard holds this.
    Paste(InputTarget, Vec<Event>, Formats),
}

#[derive(PartialEq, Eq)]
pub enum Done {
    Sent,
    /// The app has declined a nudge.
    Declined,
    Read(String),
}

impl Desktop {
    /// The only way to change anything on the desktop.
    pub fn act(&mut self, permit: Permit<Action>) -> Result<Done> {
        match permit.action() {
            Action::Look => {}
            Action::Activate(window) => drop(self.bring_forward(window, true)?),
            Action::Launch(program) => {
                self.launched.retain_mut(|kept| !kept.has_ended());
                self.launched.extend(program.start(&self.seat)?);
            }
            Action::Send(aim, events) => self.noting_copy(events, |desktop| desktop.deliver(aim, events))?,
            Action::Carry(aim, events) => self.carry(aim.at.unwrap_or_default(), Some(aim), events)?,
            Action::Drag { from, press, to, onto } => {
                self.deliver(from, press)?;
                let release: Vec<Event> =
                    self.undo.iter().copied().filter(|event| !matches!(event, Event::Move(_))).collect();
                self.carry(*to, onto.as_deref(), &release)?;
            }
            Action::Nudge(aim, nudge) => {
                self.deliver(aim, &[])?;
                if !self.reader(None).is_ok_and(|reader| reader.nudge(nudge, &permit)) {
                    return Ok(Done::Declined);
                }
            }
            Action::Place(window, bounds) => {
                self.with(|backend| backend.place(window, *bounds))?;
                self.barrier = Some(Barrier::after_input(window.clone()));
            }
            Action::ReadClipboard(judged) => return self.read_clipboard(*judged).map(Done::Read),
            Action::WriteClipboard(text) => self.write_clipboard(text)?,
            Action::Paste(aim, keys, formats) => self.pasting(formats.clone(), |desktop| desktop.deliver(aim, keys))?,
        }
        Ok(Done::Sent)
    }

    /// Brings the panel to the front, which is the one window that no agent can. False if it is not open.
    pub fn raise_own(&mut self) -> bool {
        let is_panel = |window: &Window| window.app.is_own() && window.title.ends_with(crate::policy::PANEL_MARK);
        let own = self.scene().ok().and_then(|scene| scene.windows.into_iter().rfind(is_panel));
        own.is_some_and(|window| self.with(|backend| backend.activate(&window).and_then(|()| backend.scene())).is_ok())
    }

    /// Releases every key and button. A button is released where it went down, so that nothing is dropped anywhere.
    pub fn let_go(&mut self) {
        if self.is_holding() {
            let undo = self.undo.clone();
            // If this fails the connection is gone, and the next one repairs it.
            log_failure("letting go of keys", self.emit(None, &undo));
        }
    }

    /// Whether keys would still go where they went.
    pub fn still_holds(&mut self, aim: &InputTarget) -> bool {
        self.with(|backend| backend.send(Some(Guard { aim, front: None, dragging: false }), &[])).is_ok()
    }

    /// Lets go of a button that has been down for longer than any drag takes.
    pub fn let_go_after(&mut self, limit: Duration) {
        if self.held_since.is_some_and(|since| since.elapsed() >= limit) {
            self.let_go();
        }
    }

    /// Puts the keyboard's layout back as it was.
    pub fn tidy(&mut self) {
        if self.is_connected() {
            log_failure("restoring the keymap", self.with(|backend| backend.tidy()));
        }
    }

    /// Leaves nothing behind: nothing held, no changed layout, no launched program.
    pub fn leave(&mut self) {
        self.let_go();
        self.tidy();
        self.launched.clear();
    }

    fn deliver(&mut self, aim: &InputTarget, events: &[Event]) -> Result<()> {
        // A key's aim is the focus itself, and popups and panels never get it.
        let front = match aim.at.is_some() && aim.window.is_main() {
            true if aim.in_front => Some(aim.window.frame),
            true => Some(self.bring_forward(&aim.window, false)?.frame),
            false => None,
        };
        self.emit(Some(Guard { aim, front, dragging: false }), events)
    }

    fn carry(&mut self, to: Point, onto: Option<&InputTarget>, events: &[Event]) -> Result<()> {
        let from = self.pointer()?;
        for step in (1..=DRAG_STEPS).filter(|_| from != to) {
            let along = |from: i32, to: i32| from + (to - from) * step / DRAG_STEPS;
            self.emit(None, &[Event::Move(Point { x: along(from.x, to.x), y: along(from.y, to.y) })])?;
            std::thread::sleep(DRAG_PAUSE);
        }
        if from != to {
            // The app under the pointer has to agree to the drop before it happens.
            let arrived = Instant::now();
            for pauses in [8, 2, 2] {
                self.emit(None, &[Event::Move(to)])?;
                std::thread::sleep(DRAG_PAUSE * pauses);
                if let Some(aim) = onto {
                    self.barrier = Some(Barrier::after_input(aim.window.clone()));
                    self.catch_up(Fresh::Order, &|| arrived.elapsed() < AGREEING);
                }
            }
        }
        let sent = self.emit(onto.map(|aim| Guard { aim, front: None, dragging: true }), events);
        sent.inspect_err(|_| self.let_go()).map_err(|refusal| {
            Status::Interrupted.because(refusal.what).followed_by("The button was let go where it went down.")
        })
    }

    fn emit(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()> {
        self.with(|backend| backend.send(guard, events))?;
        let mut pointer = Point::default();
        for event in events {
            match *event {
                Event::Move(at) => pointer = at,
                Event::Press(button) => drop(self.undo.splice(..0, [Event::Move(pointer), Event::Release(button)])),
                Event::KeyDown(key) => self.undo.insert(0, Event::KeyUp(key)),
                Event::Release(Button::Left | Button::Middle | Button::Right) => {
                    self.undo.retain(|undo| !matches!(undo, Event::Move(_) | Event::Release(_)));
                }
                Event::KeyUp(_) => self.undo.retain(|undo| undo != event),
                Event::Wheel(_) => {}
            }
        }
        self.held_since = self.held_since.or_else(|| Some(Instant::now())).filter(|_| self.is_holding());
        if let Some(guard) = guard {
            self.barrier = Some(Barrier::after_input(guard.aim.window.clone()));
        }
        let keys = events.iter().filter(|event| matches!(event, Event::KeyDown(_))).count();
        self.last_run = Some((keys, Instant::now()));
        Ok(())
    }

    /// Returns the window of the same app that has the focus afterwards: this one, or its modal dialog.
    /// Unless `insist`, a dialog that is already in front is left there.
    fn bring_forward(&mut self, window: &Window, insist: bool) -> Result<Window> {
        let (start, mut asked) = (Instant::now(), false);
        loop {
            let front =
                self.with(|backend| backend.scene())?.focused().filter(|front| front.pid == window.pid).cloned();
            // The window manager needs a moment to show whether the dialog keeps the focus.
            let settled = asked && start.elapsed() > ACTIVATION / 10;
            let arrived =
                |front: &Window| front.id == window.id || (front.kind == WindowKind::Dialog && (settled || !insist));
            if let Some(front) = front.filter(arrived) {
                if asked {
                    self.barrier = Some(Barrier::after_input(front.clone()));
                }
                return Ok(front);
            }
            if start.elapsed() > ACTIVATION {
                return Err(
                    Status::Stale.because(format!("The window {} did not come to the front.", quoted(&window.title)))
                );
            }
            if !std::mem::replace(&mut asked, true) {
                self.with(|backend| backend.activate(window))?;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
