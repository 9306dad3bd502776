//! The `x11` back end: one connection, on which the last check and the input share one server grab.

mod capture;
mod inject;
mod journal;
mod keymap;
mod link;
mod manager;
mod monitor;
mod survey;
mod target;

use itertools::Itertools;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt as _, ModMask};
use x11rb::protocol::{self, xkb};
use xkeysym::Keysym;

use self::capture::Camera;
use self::inject::Held;
pub(super) use self::inject::XRequest;
use self::journal::{Change, Journal};
use self::keymap::Keymap;
pub(super) use self::link::Link;
pub(super) use self::monitor::InputMonitor;
use super::{Backend, Event, Guard, Seat};
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::picture::Frame;
use crate::policy::Chord;
use crate::scene::{InputTarget, Scene, Window};

pub(super) struct X11 {
    link: Link,
    camera: Camera,
    journal: Journal,
    /// Dropped whenever the server says that the layout changed.
    keymap: Option<Keymap>,
    held: Held,
    /// Spare keycodes that carry a symbol which the layout lacks.
    borrowed: Vec<(u8, Keysym)>,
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
        let (camera, held) = Default::default();
        Ok(Self { link, camera, journal, keymap: None, held, borrowed: Vec::new(), typed_into: None, pings: 0 })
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
        let sent = self.plan(events, into).and_then(|orders| self.note().and_then(|()| deliver(&self.link, orders)));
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
        }
        Ok(())
    }

    fn ping(&mut self, window: u32) -> Result<()> {
        self.pings = self.pings.wrapping_add(1);
        self.link.drain(window, self.pings ^ self.link.own, |event| forget_if_changed(&mut self.keymap, &event))
    }

    /// Binds the keys that the layout lacks to spare keycodes, and returns the requests for `events`.
    fn plan(&mut self, events: &[Event], into: Option<u32>) -> Result<Vec<XRequest>> {
        let keys: Vec<Keysym> =
            events.iter().filter_map(|event| if let Event::KeyDown(key) = event { Some(*key) } else { None }).collect();
        // This waits for the server, so a change of the layout has been heard of by now.
        let mut locks = self.link.locks()?;
        let mut keymap = self.take_keymap_heard()?;
        let lacking = keys.iter().filter(|key| keymap.stroke(**key, 0).is_none()).copied().unique().collect_vec();
        if let Some(short) = lacking.len().checked_sub(keymap.spare.len()).filter(|short| *short > 0) {
            self.wait_for_reader()?;
            let reusable = self.borrowed.extract_if(.., |(_, key)| !keys.contains(key)).take(short);
            keymap.spare.extend(reusable.map(|(keycode, _)| keycode));
        }
        if !lacking.is_empty() {
            let bound: Vec<(u8, Keysym)> = keymap.spare.iter().copied().zip(lacking).collect();
            self.borrowed.extend(&bound);
            self.note()?;
            for (keycode, key) in bound {
                // The same symbol on both levels, or X would make a letter's two cases of it.
                self.link.x.change_keyboard_mapping(1, keycode, 2, &[key.raw(); 2])?;
            }
            locks = self.link.locks()?;
            keymap = self.take_keymap_heard()?;
        }
        let orders = self.held.plan(events, &keymap, locks, into);
        self.keymap = Some(keymap);
        orders
    }

    /// An app looks a keycode up when it handles the event, so the binding has to stay until it has.
    fn wait_for_reader(&mut self) -> Result<()> {
        self.typed_into.take().map_or(Ok(()), |window| self.ping(window))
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
        let held = chord.modifiers;
        let masks = [
            (held.ctrl, ModMask::CONTROL),
            (held.alt, ModMask::M1),
            (held.shift, ModMask::SHIFT),
            (held.logo, ModMask::M4),
        ];
        let mask =
            masks.into_iter().filter(|(on, _)| *on).fold(stroke.modifiers, |all, (_, mask)| all | u16::from(mask));
        self.link.is_key_taken(stroke.keycode, mask.into(), window)
    }

    fn capture(&mut self, area: Rect) -> Result<(Vec<Scene>, Frame<'_>)> {
        let (link, camera) = (&self.link, &mut self.camera);
        camera.prepare(link, area)?;
        link.exclusively(|| Ok((vec![link.scene()?], Frame { area, pixels: camera.take(link, area)? })))
    }

    fn activate(&mut self, window: &Window) -> Result<()> {
        self.link.activate(window)
    }

    fn drain(&mut self, window: &Window) -> Result<()> {
        self.typed_into.take_if(|typed| u64::from(*typed) == window.id);
        self.ping(window.id as u32)
    }

    fn room(&mut self, keys: &[Keysym]) -> Result<usize> {
        let keymap = self.take_keymap_heard()?;
        let (mut needed, free) = (Vec::new(), keymap.spare.len() + self.borrowed.len());
        let fits = |key: &&Keysym| {
            let own = keymap.stroke(**key, 0).is_some() && self.borrowed.iter().all(|(_, borrowed)| borrowed != *key);
            if !own && !needed.contains(*key) {
                needed.push(**key);
            }
            needed.len() <= free
        };
        let room = keys.iter().take_while(fits).count();
        self.keymap = Some(keymap);
        Ok(room.max(1))
    }

    fn send(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()> {
        self.send_by(guard, events, |link, orders| {
            link.exclusively(|| {
                guard.map_or(Ok(()), |guard| link.check(guard, &orders))?;
                orders.into_iter().try_for_each(|order| link.carry_out(order))
            })
        })
    }

    fn tidy(&mut self) -> Result<()> {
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
