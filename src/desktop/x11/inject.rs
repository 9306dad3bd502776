//! Turns events into XTEST requests, so that each key gives its symbol under any layout, group and lock.

use x11rb::protocol::xkb::{self, GetStateReply};
use x11rb::protocol::xproto::{self, Allow, ConnectionExt as _, EventMask, GrabMode, ModMask};
use x11rb::protocol::{xinput, xtest};
use x11rb::{CURRENT_TIME, NONE};
use xkeysym::Keysym;

use super::journal::Change;
use super::keymap::{Keymap, Stroke};
use super::link::Link;
use crate::desktop::{Button, Direction, Event};
use crate::geometry::Point;
use crate::outcome::{Result, Status};

/// The locked modifiers and group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Locks {
    modifiers: u16,
    pub group: u8,
}

impl From<GetStateReply> for Locks {
    fn from(state: GetStateReply) -> Self {
        Self { modifiers: state.locked_mods.into(), group: state.locked_group.into() }
    }
}

/// One thing that the server is told to do.
#[derive(Clone, Copy)]
pub enum XRequest {
    Move(Point),
    Fake(u8, u8),
    Lock(Locks),
    /// Catches the next press of a button in this window.
    Catch(u32),
    /// Has the caught press delivered, past every grab on that window and those around it.
    Pass,
}

/// The keys and buttons that are down, with the keycodes that hold them.
#[derive(Clone, Default)]
pub struct Held {
    keys: Vec<(Keysym, Vec<u8>)>,
    buttons: Vec<(u8, Point)>,
    pointer: Point,
}

impl Held {
    pub fn is_dragging(&self) -> bool {
        !self.buttons.is_empty()
    }

    pub fn changes(&self) -> Vec<Change> {
        let buttons = self.buttons.iter().map(|(button, at)| Change::Button(*button, *at));
        buttons
            .chain(self.keys.iter().rev().flat_map(|(_, codes)| codes.iter().rev().copied().map(Change::Key)))
            .collect()
    }

    /// The requests for `events`, which leave the locks as they were found. Clicks go straight `into` an app's window.
    /// `buttons` is what [`Link::buttons`] gives.
    pub fn plan(
        &mut self,
        events: &[Event],
        keymap: &Keymap,
        buttons: &[u8],
        found: Locks,
        into: Option<u32>,
    ) -> Result<Vec<XRequest>> {
        let (mut orders, mut locks) = (Vec::new(), found);
        let mut lock = |orders: &mut Vec<XRequest>, wanted: Locks| {
            if std::mem::replace(&mut locks, wanted) != wanted {
                orders.push(XRequest::Lock(wanted));
            }
        };
        let stroke = |key: Keysym| -> Result<Stroke> {
            let missing =
                || Status::Failed.because("The keyboard layout lacks a key, and has no spare keycode for it.");
            keymap.stroke(key, found.group).ok_or_else(missing)
        };
        // A window manager that grabs clicks replays them after the server grab has ended, onto whatever is there by
        // then. Catching the press first, and replaying it at once, leaves the window manager out.
        let press = |button: u8| {
            let press = XRequest::Fake(xproto::BUTTON_PRESS_EVENT, button);
            into.map_or_else(|| vec![press], |window| vec![XRequest::Catch(window), press, XRequest::Pass])
        };
        let giving = |wanted: u8| {
            let missing = || Status::Failed.because(format!("The mouse has no button that is mapped to {wanted}."));
            buttons
                .iter()
                .zip(1..=u8::MAX)
                .find(|(given, _)| **given == wanted)
                .map(|(_, sent)| sent)
                .ok_or_else(missing)
        };
        let [shift, caps] = [ModMask::SHIFT, ModMask::LOCK].map(u16::from);
        // Sticky keys and Shift Lock would make another shortcut of a key or a click.
        let plain = found.modifiers & !u16::from(ModMask::SHIFT | ModMask::CONTROL | ModMask::M1 | ModMask::M4);
        if !events.is_empty() {
            lock(&mut orders, Locks { modifiers: plain, ..found });
        }
        for event in events {
            match *event {
                Event::Move(at) => {
                    self.pointer = at;
                    orders.push(XRequest::Move(at));
                }
                Event::Press(button) => {
                    let button = giving(number(button))?;
                    self.buttons.push((button, self.pointer));
                    orders.extend(press(button));
                }
                Event::Release(button) => {
                    let button = giving(number(button))?;
                    self.buttons.retain(|(held, _)| *held != button);
                    orders.push(XRequest::Fake(xproto::BUTTON_RELEASE_EVENT, button));
                }
                Event::Wheel(direction) => {
                    let button = giving(match direction {
                        Direction::Up => 4,
                        Direction::Down => 5,
                        Direction::Left => 6,
                        Direction::Right => 7,
                    })?;
                    orders.extend(press(button));
                    orders.push(XRequest::Fake(xproto::BUTTON_RELEASE_EVENT, button));
                }
                Event::KeyDown(key) => {
                    let Stroke { keycode, group, modifiers, matter } = stroke(key)?;
                    // Shift is really pressed, as apps expect. Other levels are locked, which needs no key for them.
                    let locked = (plain & !matter & !caps) | (modifiers & !shift);
                    lock(&mut orders, Locks { modifiers: locked, group: group.unwrap_or(found.group) });
                    let shifted = modifiers & shift != 0 && self.keys.iter().all(|(held, _)| *held != Keysym::Shift_L);
                    let codes = if shifted { vec![stroke(Keysym::Shift_L)?.keycode, keycode] } else { vec![keycode] };
                    orders.extend(codes.iter().map(|code| XRequest::Fake(xproto::KEY_PRESS_EVENT, *code)));
                    self.keys.push((key, codes));
                }
                Event::KeyUp(key) => {
                    let held = self.keys.extract_if(.., |(held, _)| *held == key);
                    let codes = held.flat_map(|(_, codes)| codes.into_iter().rev());
                    orders.extend(codes.map(|code| XRequest::Fake(xproto::KEY_RELEASE_EVENT, code)));
                }
            }
        }
        lock(&mut orders, found);
        Ok(orders)
    }
}

fn number(button: Button) -> u8 {
    match button {
        Button::Left => 1,
        Button::Middle => 2,
        Button::Right => 3,
    }
}

impl Link {
    pub fn locks(&self) -> Result<Locks> {
        Ok(xkb::get_state(&self.x, xkb::ID::USE_CORE_KBD.into())?.reply()?.into())
    }

    /// The button that an app gets for each that is sent, from 1 on. It is mapped by XTEST's device, then by the core's.
    pub fn buttons(&self) -> Result<Vec<u8>> {
        let (own, core) =
            (xinput::get_device_button_mapping(&self.x, self.xtest.pointer as u8)?, self.x.get_pointer_mapping()?);
        let (own, core) = (own.reply()?.map, core.reply()?.map);
        Ok(own.into_iter().map(|button| core.get(usize::from(button).wrapping_sub(1)).copied().unwrap_or(0)).collect())
    }

    /// Has to come just before they are carried out, so that nobody takes them for the person's.
    pub fn announce(&self, orders: &[XRequest]) -> Result<()> {
        let is_input = |order: &&XRequest| matches!(order, XRequest::Move(_) | XRequest::Fake(..));
        super::monitor::announce(self, orders.iter().filter(is_input).count())
    }

    pub fn carry_out(&self, order: XRequest) -> Result<()> {
        match order {
            XRequest::Move(at) => self.move_to(at),
            XRequest::Fake(kind, detail) => self.fake(kind, detail),
            XRequest::Lock(Locks { modifiers, group }) => {
                let (keyboard, all, none) = (xkb::ID::USE_CORE_KBD.into(), ModMask::from(0xffu16), ModMask::from(0u16));
                xkb::latch_lock_state(&self.x, keyboard, all, modifiers.into(), true, group.into(), none, false, 0)?;
                Ok(())
            }
            // While the app has a grab of its own, as in a menu, these do nothing, and no window manager's grab applies.
            XRequest::Catch(window) => {
                let (mask, freezing, free) = (EventMask::BUTTON_PRESS, GrabMode::SYNC, GrabMode::ASYNC);
                self.x.grab_pointer(false, window, mask, freezing, free, NONE, NONE, CURRENT_TIME)?;
                self.x.allow_events(Allow::SYNC_POINTER, CURRENT_TIME)?;
                Ok(())
            }
            XRequest::Pass => {
                self.x.allow_events(Allow::REPLAY_POINTER, CURRENT_TIME)?;
                self.x.ungrab_pointer(CURRENT_TIME)?;
                Ok(())
            }
        }
    }

    pub fn fake(&self, kind: u8, detail: u8) -> Result<()> {
        xtest::fake_input(&self.x, kind, detail, CURRENT_TIME, NONE, 0, 0, 0)?;
        Ok(())
    }

    pub fn move_to(&self, at: Point) -> Result<()> {
        let (x, y) = (at.x as i16, at.y as i16);
        xtest::fake_input(&self.x, xproto::MOTION_NOTIFY_EVENT, 0, CURRENT_TIME, self.root, x, y, 0)?;
        Ok(())
    }
}
