//! The `portable` back end on X11: enigo sends, xcap captures, and active-win-pos-rs names the foreground window.
//!
//! The three cannot see menus, grabs or who really owns a window, so those facts come from the OS, through the
//! same code as in `x11`. That code also picks the keycodes, because enigo's own text entry loses characters.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use enigo::{Coordinate, Enigo, Keyboard, Mouse};
use x11rb::protocol::xproto::{BUTTON_PRESS_EVENT, KEY_PRESS_EVENT, KEY_RELEASE_EVENT};
use xkeysym::Keysym;

use super::{broken, paint};
use crate::desktop::clipboard::{Formats, Holder};
use crate::desktop::x11::{X11, XRequest};
use crate::desktop::{Backend, Event, Guard, Seat};
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::picture::Frame;
use crate::policy::Chord;
use crate::scene::{InputTarget, Scene, Window};

pub struct Portable {
    os: X11,
    enigo: Enigo,
    pixels: Vec<u8>,
}

impl Portable {
    pub fn open(seat: &Seat) -> Result<Self> {
        if seat.private.is_some() {
            return Err(Status::Unavailable.because("A private desktop needs `desktop.backend: x11` or `auto`."));
        }
        let os = X11::open(seat)?;
        let settings =
            enigo::Settings { linux_delay: 0, x11_display: Some(seat.display.clone()), ..Default::default() };
        Ok(Self { os, enigo: Enigo::new(&settings).map_err(broken)?, pixels: Vec::new() })
    }
}

impl Backend for Portable {
    fn scene(&mut self) -> Result<Scene> {
        let mut scene = self.os.scene()?;
        // The crate reports what the window manager and the window claim, and panics on some malformed claims. A
        // window is in front only if that agrees with where the OS sends keys.
        let claimed = std::panic::catch_unwind(active_win_pos_rs::get_active_window).ok().and_then(Result::ok);
        if let Some(id) = claimed.and_then(|window| window.window_id.parse::<u64>().ok()) {
            scene.focus.take_if(|focus| *focus != id);
        }
        Ok(scene)
    }

    fn monitors(&mut self) -> Result<Vec<Rect>> {
        self.os.monitors()
    }

    fn aim(&mut self, scene: &Scene, at: Option<Point>) -> Result<Option<InputTarget>> {
        Ok(self.os.aim(scene, at)?.filter(|aim| at.is_some() || scene.focus == Some(aim.window.id)))
    }

    fn pointer(&mut self) -> Result<Point> {
        self.enigo.location().map(|(x, y)| Point { x, y }).map_err(broken)
    }

    fn is_taken(&mut self, chord: Chord, window: &Window) -> Result<bool> {
        self.os.is_taken(chord, window)
    }

    fn received(&mut self, chord: Chord) -> Result<Vec<Chord>> {
        self.os.received(chord)
    }

    fn capture(&mut self, area: Rect) -> Result<(Vec<Scene>, Frame<'_>)> {
        // Windows can move while the picture is taken, so it is masked for where they were before and after.
        let before = self.os.scene()?;
        paint(area, &self.os.monitors()?, &mut self.pixels)?;
        Ok((vec![before, self.os.scene()?], Frame { area, pixels: &mut self.pixels }))
    }

    fn activate(&mut self, window: &Window) -> Result<()> {
        self.os.activate(window)
    }

    fn drain(&mut self, window: &Window, limit: Duration) -> Result<bool> {
        self.os.drain(window, limit)
    }

    /// Without a grab, each key needs a check of its own.
    fn room(&mut self, keys: &[Keysym]) -> Result<usize> {
        self.os.room(keys).map(|_| 1)
    }

    fn send(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()> {
        let enigo = &mut self.enigo;
        self.os.send_by(guard, events, |link, orders| {
            guard.map_or(Ok(()), |guard| link.check(guard, &orders))?;
            // enigo has a connection of its own.
            link.announce(&orders).and_then(|()| link.sync())?;
            orders.into_iter().try_for_each(|order| match order {
                XRequest::Move(at) => enigo.move_mouse(at.x, at.y, Coordinate::Abs).map_err(broken),
                XRequest::Fake(kind @ (KEY_PRESS_EVENT | KEY_RELEASE_EVENT), keycode) => {
                    enigo.raw(keycode.into(), direction(kind == KEY_PRESS_EVENT)).map_err(broken)
                }
                XRequest::Fake(kind, number @ ..=7) => {
                    enigo.button(button(number), direction(kind == BUTTON_PRESS_EVENT)).map_err(broken)
                }
                XRequest::Fake(..) | XRequest::Lock(_) | XRequest::Catch(_) | XRequest::Pass => {
                    link.carry_out(order).and_then(|()| link.sync())
                }
            })
        })
    }

    fn place(&mut self, window: &Window, bounds: Option<Rect>) -> Result<()> {
        self.os.place(window, bounds)
    }

    fn clipboard_holder(&mut self, is_primary: bool) -> Result<Option<Holder>> {
        self.os.clipboard_holder(is_primary)
    }

    fn read_clipboard(&mut self, wanted: &[&str]) -> Result<Formats> {
        self.os.read_clipboard(wanted)
    }

    fn offer_clipboard(&mut self, formats: Formats, is_agents: bool) -> Result<Receiver<()>> {
        self.os.offer_clipboard(formats, is_agents)
    }

    fn tidy(&mut self) -> Result<()> {
        self.os.tidy()
    }

    fn accessibility_bus(&mut self) -> Option<String> {
        self.os.accessibility_bus()
    }
}

/// See [`crate::desktop::Desktop::capture_unmasked`].
pub fn capture_wayland<T>(look: impl FnOnce(Frame, &[Rect]) -> Result<T>) -> Result<T> {
    // Otherwise xcap would take XWayland's picture, which has only some of the windows.
    let says = |name| std::env::var(name).is_ok_and(|value| value.contains("wayland"));
    if !says("XDG_SESSION_TYPE") && !says("WAYLAND_DISPLAY") {
        return Err(
            Status::Unavailable.because("The compositor cannot be found: pass WAYLAND_DISPLAY in the client's `env`.")
        );
    }
    let all =
        xcap::Monitor::all().map_err(|error| broken(format!("it finds the monitors through XWayland, and {error}")))?;
    let mut monitors = all.iter().map(super::place).collect::<Result<Vec<_>>>()?;
    monitors.sort_by_key(|monitor| (monitor.x, monitor.y));
    let (area, mut pixels) = (Rect::around(&monitors).ok_or_else(|| broken("there is no monitor"))?, Vec::new());
    paint(area, &monitors, &mut pixels)?;
    look(Frame { area, pixels: &mut pixels }, &monitors)
}

fn direction(down: bool) -> enigo::Direction {
    if down { enigo::Direction::Press } else { enigo::Direction::Release }
}

fn button(number: u8) -> enigo::Button {
    use enigo::Button::*;
    match number {
        1 => Left,
        2 => Middle,
        3 => Right,
        4 => ScrollUp,
        5 => ScrollDown,
        6 => ScrollLeft,
        _ => ScrollRight,
    }
}
