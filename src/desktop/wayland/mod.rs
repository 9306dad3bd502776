//! The `wayland` back end. No protocol says whose window is where, so each compositor is asked in its own way.

mod copies;
mod gnome;
mod idle;
mod keymap;
mod kwin;
mod link;
mod setup;
mod survey;
mod sway;

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;
use xkeysym::Keysym;

use self::copies::Copies;
use self::keymap::{Keyboard, Layout};
use self::link::Link;
pub use self::setup::Setup;
use self::survey::{Survey, paste};
use super::clipboard::Holder;
use super::person::InputMonitor;
use super::{Backend, Button, Direction, Event, Guarantee, Guard, Seat, changed, guarantees, modifier_is_held, x11};
use crate::geometry::{Point, Rect};
use crate::outcome::{Refusal, Result, Status};
use crate::picture::Frame;
use crate::policy::Chord;
use crate::scene::{InputTarget, Scene, Window, WindowId};

/// How long a compositor may take over any one answer.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Gnome,
    Kwin,
    Sway,
}

/// Input as a compositor takes it. Codes are the kernel's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    Move(i32, i32),
    Button(u32, bool),
    /// Notches to the right and down.
    Wheel(i32, i32),
    Key(u32, bool),
    /// Characters for which the layout has no key.
    Text(String),
}

/// Where input has just been found to go.
#[derive(Clone, Copy, Serialize)]
struct Expected {
    at: Option<(i32, i32)>,
    under: Option<WindowId>,
    focus: Option<WindowId>,
}

trait Compositor: Send {
    /// With the window that takes a click `at` a point.
    fn survey(&mut self, at: Option<Point>) -> Result<Survey>;

    /// The keymap under which input arrives.
    fn layout(&mut self) -> Result<Layout>;

    /// Whether it can send [`Input::Text`] now.
    fn takes_text(&mut self) -> Result<bool>;

    /// Whether it would keep this chord, whose key has this code, for itself.
    fn is_taken(&mut self, chord: Chord, code: u32) -> Result<bool>;

    /// Returns once the apps have been sent the input. A compositor that can, checks `expected` again in the same step.
    fn send(&mut self, expected: Option<Expected>, input: &[Input]) -> Result<()>;

    /// Hands `paint` pictures that together show `area`, each with its place. Their pixels are blue, green, red.
    fn capture(&mut self, area: Rect, paint: &mut dyn FnMut(Rect, image::RgbaImage) -> Result<()>) -> Result<()>;

    /// `None` if it leaves that to a protocol.
    fn copies(&mut self) -> Result<Option<Copies>> {
        Ok(None)
    }

    fn activate(&mut self, window: WindowId) -> Result<()>;

    /// Gives a window this frame, or with none maximises it.
    fn place(&mut self, window: WindowId, frame: Option<Rect>) -> Result<()>;
}

pub(super) struct Wayland {
    compositor: Box<dyn Compositor>,
    seat: Seat,
    keyboard: Keyboard,
    watch: copies::Watch,
    /// XWayland, once one of its windows has been aimed at.
    x11: Option<x11::Link>,
    is_dragging: bool,
    pixels: Vec<u8>,
}

impl Wayland {
    pub fn open(seat: &Seat) -> Result<Self> {
        let link = Link::open(seat)?;
        if x11::Link::open(seat).is_ok() {
            return Err(Seat::unsupported(
                "DISPLAY names another X server. To drive that one, set XDG_SESSION_TYPE=x11.",
            ));
        }
        let compositor: Box<dyn Compositor> = match link.kind()? {
            Kind::Gnome => Box::new(gnome::Gnome::open(link)?),
            Kind::Kwin => Box::new(kwin::Kwin::open(link, seat.clone())?),
            Kind::Sway => Box::new(sway::Sway::open(link)?),
        };
        let (keyboard, watch, pixels) = Default::default();
        Ok(Self { compositor, seat: seat.clone(), keyboard, watch, x11: None, is_dragging: false, pixels })
    }

    pub fn guarantees(seat: &Seat) -> &'static [Guarantee] {
        match Link::open(seat).and_then(|link| link.kind()) {
            Ok(Kind::Gnome) => guarantees::GNOME,
            Ok(Kind::Kwin) => guarantees::KWIN,
            Ok(Kind::Sway) => guarantees::SWAY,
            Err(_) => &[],
        }
    }

    pub fn monitor(seat: &Seat) -> Result<Box<dyn InputMonitor>> {
        let link = Link::open(seat)?;
        Ok(match link.kind()? {
            Kind::Gnome => Box::new(gnome::Monitor::open(&link)?),
            _ => Box::new(idle::Monitor::open(link)?),
        })
    }

    fn look(&mut self, at: Option<Point>) -> Result<(Survey, Option<InputTarget>)> {
        let survey = self.compositor.survey(at)?;
        let mut aim = survey.aim(at);
        // Among XWayland's windows, the X server has the last word. sway lets one that it does not list take the keys.
        let may_be_unlisted = survey.lacks_popups && at.is_none() && !self.seat.display.is_empty();
        if let Some(aim) = aim.as_mut().filter(|aim| !aim.window.is_relative || may_be_unlisted) {
            let link = self.x11.take().map_or_else(|| x11::Link::open_xwayland(&self.seat), Ok)?;
            aim.grabbed |= link.ask_grabbed(at.is_some())?()?;
            self.x11 = Some(link);
        }
        aim.iter_mut().for_each(|aim| aim.trail.insert(0, aim.grabbed.into()));
        Ok((survey, aim))
    }

    fn check(&mut self, Guard { aim, front, dragging }: Guard, sends: bool) -> Result<Expected> {
        let (survey, now) = self.look(aim.at)?;
        // A drag is a grab of its own.
        let is_same = |now: InputTarget| now.trail.get(dragging.into()..) == aim.trail.get(dragging.into()..);
        let holds = now.is_some_and(is_same)
            && (dragging || !sends || !survey.has_modifier())
            && front.is_none_or(|front| survey.focus == Some(front));
        let (at, window) = (aim.at.map(|at| (at.x, at.y)), aim.window.id);
        let expected =
            Expected { at, under: at.and(Some(window)), focus: if at.is_some() { front } else { Some(window) } };
        holds.then_some(expected).ok_or_else(changed)
    }

    fn plan(&mut self, events: &[Event]) -> Result<Vec<Input>> {
        let code = |button| match button {
            Button::Left => 0x110,
            Button::Right => 0x111,
            Button::Middle => 0x112,
        };
        if events.iter().any(|event| matches!(event, Event::KeyDown(_))) {
            self.keyboard.learn(self.compositor.layout()?)?;
        }
        if let Some(text) = self.keyboard.foreign_text(events) {
            return Ok(vec![Input::Text(text)]);
        }
        let mut input = Vec::new();
        for event in events {
            match *event {
                Event::Move(Point { x, y }) => input.push(Input::Move(x, y)),
                Event::Press(button) => input.push(Input::Button(code(button), true)),
                Event::Release(button) => input.push(Input::Button(code(button), false)),
                Event::Wheel(Direction::Up) => input.push(Input::Wheel(0, -1)),
                Event::Wheel(Direction::Down) => input.push(Input::Wheel(0, 1)),
                Event::Wheel(Direction::Left) => input.push(Input::Wheel(-1, 0)),
                Event::Wheel(Direction::Right) => input.push(Input::Wheel(1, 0)),
                Event::KeyDown(key) => input.extend(self.keyboard.press(key)?),
                Event::KeyUp(key) => input.extend(self.keyboard.release(key)),
            }
        }
        Ok(input)
    }
}

impl Backend for Wayland {
    fn scene(&mut self) -> Result<Scene> {
        Ok(self.compositor.survey(None)?.scene())
    }

    fn monitors(&mut self) -> Result<Vec<Rect>> {
        Ok(self.compositor.survey(None)?.monitors())
    }

    fn aim(&mut self, scene: &Scene, at: Option<Point>) -> Result<Option<InputTarget>> {
        let (survey, aim) = self.look(at)?;
        if survey.has_modifier() && !self.is_dragging {
            return Err(modifier_is_held());
        }
        let Some(aim) = aim else { return Ok(None) };
        let seen = scene.window(aim.window.id).filter(|seen| seen.bounds == aim.window.bounds).ok_or_else(changed)?;
        let grabbed = aim.grabbed || (scene.lacks_popups && scene.popups(seen.pid).next().is_some());
        Ok(Some(InputTarget { window: seen.clone(), grabbed, ..aim }))
    }

    fn pointer(&mut self) -> Result<Point> {
        let unknown = || Status::Failed.because("sway does not say where the pointer is. Move it first.");
        self.compositor.survey(None)?.pointer.map(|(x, y)| Point { x: x as i32, y: y as i32 }).ok_or_else(unknown)
    }

    fn is_taken(&mut self, chord: Chord, _: &Window) -> Result<bool> {
        self.keyboard.learn(self.compositor.layout()?)?;
        let Some(stroke) = chord.key.and_then(|key| self.keyboard.shortcut(key)) else { return Ok(false) };
        let mut sent = chord;
        sent.modifiers.shift |= stroke.shift;
        // KWin has Alt+Shift+` as Alt+~.
        let mut names = [sent].into_iter().chain(self.keyboard.received(chord)).unique_by(Chord::to_string);
        names.try_fold(false, |is_taken, name| Ok(is_taken || self.compositor.is_taken(name, stroke.code)?))
    }

    fn received(&mut self, chord: Chord) -> Result<Vec<Chord>> {
        self.keyboard.learn(self.compositor.layout()?)?;
        Ok(self.keyboard.received(chord))
    }

    fn capture(&mut self, area: Rect) -> Result<(Vec<Scene>, Frame<'_>)> {
        // Windows can move while the picture is taken, so it is masked for where they were before and after.
        let before = self.scene()?;
        self.pixels.clear();
        self.pixels.resize(area.area() as usize * 4, 0);
        let mut frame = Frame { area, pixels: &mut self.pixels };
        self.compositor.capture(area, &mut |place, picture| paste(&mut frame, place, &picture))?;
        Ok((vec![before, self.compositor.survey(None)?.scene()], frame))
    }

    fn activate(&mut self, window: &Window) -> Result<()> {
        self.compositor.activate(window.id)
    }

    /// No client can ping another. The app has been woken by now, so its threads tell when it is done.
    fn drain(&mut self, _: &Window, _: Duration) -> Result<bool> {
        Ok(true)
    }

    fn room(&mut self, keys: &[Keysym]) -> Result<usize> {
        self.keyboard.learn(self.compositor.layout()?)?;
        match keys.iter().find(|key| !self.keyboard.can_type(**key)) {
            Some(key) if !self.compositor.takes_text()? => Err(keymap::missing(*key)),
            Some(_) => Ok(keys.len().min(sway::SPARE_KEYS)),
            None => Ok(keys.len()),
        }
    }

    fn send(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()> {
        let held = self.keyboard.held.clone();
        let sent = self.plan(events).and_then(|input| {
            let expected = guard.map(|guard| self.check(guard, !input.is_empty())).transpose()?;
            if input.is_empty() { Ok(()) } else { idle::sending(&self.seat, || self.compositor.send(expected, &input)) }
        });
        if sent.is_err() {
            self.keyboard.held = held;
        } else if let Some(last) = events.iter().rfind(|event| matches!(event, Event::Press(_) | Event::Release(_))) {
            self.is_dragging = matches!(last, Event::Press(_));
        }
        sent
    }

    fn place(&mut self, window: &Window, bounds: Option<Rect>) -> Result<()> {
        let frame = self.compositor.survey(None)?.frame_around(window.id, bounds);
        self.compositor.place(window.id, frame)
    }

    fn clipboard_holder(&mut self, is_primary: bool) -> Result<Option<Holder>> {
        let [clipboard, primary] = self.compositor.copies()?.map_or_else(|| self.watch.copies(&self.seat), Ok)?;
        Ok(if is_primary { primary } else { clipboard }.map(Holder::unknown))
    }
}

fn broken(error: impl std::fmt::Display) -> Refusal {
    Status::Unavailable.because(format!("The Wayland compositor cannot be used: {error}."))
}
