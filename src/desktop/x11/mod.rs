//! The `x11` back end: one connection, on which the last check and the input share one server grab.

mod capture;
mod clipboard;
mod inject;
mod journal;
mod keymap;
mod link;
mod manager;
mod monitor;
mod survey;
mod target;

use std::collections::HashSet;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use itertools::Itertools;
use x11rb::connection::Connection;
use x11rb::protocol::{self, xkb};
use xkeysym::Keysym;

use self::capture::Camera;
use self::clipboard::Copies;
use self::inject::Held;
pub(super) use self::inject::XRequest;
use self::journal::{Change, Journal};
use self::keymap::{Keymap, Stroke};
pub(super) use self::link::Link;
pub(super) use self::monitor::Monitor;
use super::clipboard::{Formats, Holder};
use super::{Backend, Event, Guard, Seat};
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::picture::Frame;
use crate::policy::Chord;
use crate::scene::{InputTarget, Scene, Window};

/// How long a busy app may take to look up the keys that it was sent.
const READING: Duration = Duration::from_millis(1500);

pub(super) struct X11 {
    link: Link,
    seat: Seat,
    camera: Camera,
    copies: Copies,
    journal: Journal,
    /// Dropped whenever the server says that the layout changed.
    keymap: Option<Keymap>,
    held: Held,
    /// Spare keycodes that carry symbols which the layout lacks, each with the first of them.
    borrowed: Vec<(u8, Keysym)>,
    /// The rest of the text that is being typed, whose symbols are bound along with the first that needs it.
    upcoming: Vec<Keysym>,
    /// The window that may still have to look borrowed keycodes up.
    typed_into: Option<u32>,
    pings: u32,
}

impl X11 {
    pub fn open(seat: &Seat) -> Result<Self> {
        let link = Link::open(seat)?;
        let (events, parts) =
            (xkb::EventType::NEW_KEYBOARD_NOTIFY | xkb::EventType::MAP_NOTIFY, xkb::MapPart::from(0xffu16));
        let keyboard = xkb::ID::USE_CORE_KBD.into();
        xkb::select_events(&link.x, keyboard, 0u16.into(), events, parts, parts, &Default::default())?;
        let journal = Journal::open(&link)?;
        let ((camera, held, borrowed, upcoming), copies, seat) =
            (Default::default(), Copies::watch(&link)?, seat.clone());
        Ok(Self {
            link,
            seat,
            camera,
            copies,
            journal,
            keymap: None,
            held,
            borrowed,
            upcoming,
            typed_into: None,
            pings: 0,
        })
    }

    /// Plans `events`, notes what they will hold down, and has `deliver` check the guard and send them.
    pub fn send_by(
        &mut self,
        guard: Option<Guard>,
        events: &[Event],
        deliver: impl FnOnce(&Link, Vec<XRequest>) -> Result<()>,
    ) -> Result<()> {
        let before = self.held.clone();
        let into = guard.filter(|guard| !guard.aim.on_frame).map(|guard| guard.aim.window.id as u32);
        let sent = self.plan(events, into).and_then(|orders| {
            self.note()?;
            into.map_or(Ok(()), |window| self.copies.note_input(&self.link, window))?;
            deliver(&self.link, orders)
        });
        if sent.is_err() {
            self.held = before;
            self.note()?;
        } else if let Some(guard) = guard.filter(|guard| guard.aim.at.is_none()) {
            self.typed_into = Some(guard.aim.window.id as u32);
        }
        sent
    }

    fn take_keymap(&mut self) -> Result<Keymap> {
        self.link.sync()?;
        self.take_keymap_heard()
    }

    fn take_keymap_heard(&mut self) -> Result<Keymap> {
        self.read_events()?;
        self.keymap.take().map_or_else(|| Keymap::read(&self.link), Ok)
    }

    fn read_events(&mut self) -> Result<()> {
        while let Some(event) = self.link.x.poll_for_event()? {
            forget_if_changed(&mut self.keymap, &event);
            self.copies.see(&self.link, &event);
        }
        Ok(())
    }

    fn ping(&mut self, window: u32, limit: Duration) -> Result<bool> {
        self.pings = self.pings.wrapping_add(1);
        self.link.drain(window, self.pings ^ self.link.own, limit, |event| {
            forget_if_changed(&mut self.keymap, &event);
            self.copies.see(&self.link, &event);
        })
    }

    /// Binds the keys that the layout lacks to spare keycodes, and returns the requests for `events`.
    fn plan(&mut self, events: &[Event], into: Option<u32>) -> Result<Vec<XRequest>> {
        let keys: Vec<Keysym> =
            events.iter().filter_map(|event| if let Event::KeyDown(key) = event { Some(*key) } else { None }).collect();
        // This waits for the server, so a change of the layout has been heard of by now.
        let mut locks = self.link.locks()?;
        let mut keymap = self.take_keymap_heard()?;
        if keys.iter().any(|key| self.is_foreign(&keymap, *key) && keymap.stroke(*key, 0).is_none()) {
            self.borrow(&keymap, &keys)?;
            (locks, keymap) = (self.link.locks()?, Keymap::read(&self.link)?);
        }
        if let Some(window) = into.filter(|_| keys.iter().any(|key| self.is_foreign(&keymap, *key))) {
            keymap::tell_changed(&self.link, window)?;
        }
        let clicks = events.iter().any(|event| matches!(event, Event::Press(_) | Event::Release(_) | Event::Wheel(_)));
        let buttons = if clicks { self.link.buttons()? } else { Vec::new() };
        let orders = self.held.plan(events, &keymap, &buttons, locks, into);
        self.keymap = Some(keymap);
        orders
    }

    /// Puts `keys` that are not the layout's own on the spare keycodes, and as many of the upcoming ones as fit.
    fn borrow(&mut self, keymap: &Keymap, keys: &[Keysym]) -> Result<()> {
        if !self.borrowed.is_empty() {
            self.wait_for_reader()?;
        }
        let codes =
            self.borrowed.iter().map(|(code, _)| *code).chain(keymap.spare.iter().copied()).unique().collect_vec();
        let foreign = keys.iter().chain(&self.upcoming).filter(|key| self.is_foreign(keymap, **key));
        let symbols = foreign.map(|key| key.raw()).unique().take(codes.len() * keymap.levels).collect_vec();
        // Each keycode gets one before any gets a second, so that a few symbols need no modifier.
        let of = |code: u8| {
            let nth = codes.iter().position(|it| *it == code)?;
            Some(symbols.iter().copied().skip(nth).step_by(codes.len()).collect())
        };
        // Until the change is made, a killed process may have left either the old symbols or the new.
        let new = codes.iter().copied().zip(symbols.iter().copied().map(Keysym::new)).collect_vec();
        self.borrowed.extend(&new);
        self.note()?;
        keymap::rebind(&self.link, |code, _| of(code))?;
        self.borrowed = new;
        Ok(())
    }

    /// A modifier never is: on a spare keycode it would do nothing, and the key after it would arrive bare.
    fn is_foreign(&self, keymap: &Keymap, key: Keysym) -> bool {
        let is_borrowed = |stroke: Stroke| self.borrowed.iter().any(|(code, _)| *code == stroke.keycode);
        !key.is_modifier_key() && keymap.stroke(key, 0).is_none_or(is_borrowed)
    }

    /// An app looks a keycode up when it handles the event, so the binding has to stay until it has.
    fn wait_for_reader(&mut self) -> Result<()> {
        self.typed_into.take().map_or(Ok(()), |window| self.ping(window, READING).map(drop))
    }

    fn note(&mut self) -> Result<()> {
        let borrowed = self.borrowed.iter().map(|(keycode, key)| Change::Borrowed(*keycode, key.raw()));
        self.journal.note(&self.link, self.held.changes().into_iter().chain(borrowed).collect())
    }
}

fn forget_if_changed(keymap: &mut Option<Keymap>, event: &protocol::Event) {
    use protocol::Event::{MappingNotify, XkbMapNotify, XkbNewKeyboardNotify};
    if matches!(event, MappingNotify(_) | XkbMapNotify(_) | XkbNewKeyboardNotify(_)) {
        *keymap = None;
    }
}

impl Backend for X11 {
    fn scene(&mut self) -> Result<Scene> {
        self.read_events()?;
        self.link.scene()
    }

    fn monitors(&mut self) -> Result<Vec<Rect>> {
        self.link.monitors()
    }

    fn aim(&mut self, scene: &Scene, at: Option<Point>) -> Result<Option<InputTarget>> {
        let aim = self.link.aim(scene, at, self.held.is_dragging());
        if aim.as_ref().is_err_and(|refusal| refusal.status == Status::HumanActive) {
            // The modifier may be that of another server, which was killed.
            journal::repair(&self.link)?;
        }
        aim
    }

    fn pointer(&mut self) -> Result<Point> {
        self.link.pointer()
    }

    fn is_taken(&mut self, chord: Chord, window: &Window) -> Result<bool> {
        let keymap = self.take_keymap()?;
        let stroke = chord.key.and_then(|key| keymap.stroke(key, 0));
        self.keymap = Some(keymap);
        let Some(stroke) = stroke else { return Ok(false) };
        self.link.is_key_taken(stroke.keycode, (stroke.modifiers | keymap::mask(chord.modifiers)).into(), window)
    }

    fn received(&mut self, chord: Chord) -> Result<Vec<Chord>> {
        let (group, keymap) = (self.link.locks()?.group, self.take_keymap_heard()?);
        Ok(self.keymap.insert(keymap).received(chord, group))
    }

    fn capture(&mut self, area: Rect) -> Result<(Vec<Scene>, Frame<'_>)> {
        let (link, camera) = (&self.link, &mut self.camera);
        camera.prepare(link, area)?;
        link.exclusively(|| Ok((vec![link.scene()?], Frame { area, pixels: camera.take(link, area)? })))
    }

    fn activate(&mut self, window: &Window) -> Result<()> {
        self.link.activate(window)
    }

    fn drain(&mut self, window: &Window, limit: Duration) -> Result<bool> {
        let drained = self.ping(window.id as u32, limit)?;
        self.typed_into.take_if(|typed| drained && u64::from(*typed) == window.id);
        Ok(drained)
    }

    fn room(&mut self, keys: &[Keysym]) -> Result<usize> {
        let keymap = self.take_keymap_heard()?;
        let (mut needed, free) = (HashSet::new(), (keymap.spare.len() + self.borrowed.len()) * keymap.levels);
        let fits = |key: &&Keysym| {
            needed.extend(self.is_foreign(&keymap, **key).then_some(**key));
            needed.len() <= free
        };
        // What is bound already is used up first.
        let is_bound = |key: &&Keysym| keymap.stroke(**key, 0).is_some();
        let bound = keys.iter().take_while(is_bound).count();
        let room = if bound > 0 && !self.borrowed.is_empty() { bound } else { keys.iter().take_while(fits).count() };
        self.upcoming = keys.to_vec();
        self.keymap = Some(keymap);
        Ok(room.max(1))
    }

    fn send(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()> {
        self.send_by(guard, events, |link, orders| {
            link.exclusively(|| {
                guard.map_or(Ok(()), |guard| link.check(guard, &orders))?;
                link.announce(&orders)?;
                orders.into_iter().try_for_each(|order| link.carry_out(order))
            })
        })
    }

    fn place(&mut self, window: &Window, bounds: Option<Rect>) -> Result<()> {
        self.link.place(window, bounds)
    }

    fn clipboard_holder(&mut self, is_primary: bool) -> Result<Option<Holder>> {
        // This waits for the server, so each copy before it has been heard of.
        let is_empty = clipboard::is_empty(&self.link, is_primary)?;
        self.read_events()?;
        Ok((!is_empty).then(|| self.copies.holder(is_primary)))
    }

    fn read_clipboard(&mut self, wanted: &[&str]) -> Result<Formats> {
        clipboard::read(&self.seat, wanted)
    }

    fn offer_clipboard(&mut self, formats: Formats, is_agents: bool) -> Result<Receiver<()>> {
        self.read_events()?;
        self.copies.offer(&self.seat, formats, is_agents)
    }

    fn tidy(&mut self) -> Result<()> {
        self.upcoming.clear();
        if self.borrowed.is_empty() {
            return Ok(());
        }
        self.wait_for_reader()?;
        journal::undo(&self.link, self.borrowed.drain(..).map(|(keycode, key)| Change::Borrowed(keycode, key.raw())))?;
        self.note()?;
        self.link.sync()
    }

    fn accessibility_bus(&mut self) -> Option<String> {
        self.link.accessibility_bus()
    }
}
