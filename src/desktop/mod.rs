//! The desktop: facts about windows and controls, pictures, and input. Back ends report and send; they decide nothing.

pub mod a11y;
mod desk;
mod geometry;
mod input;
mod jpeg;
pub mod keeper;
mod launch;
pub mod ocr;
mod person;
mod picture;
#[cfg(any(feature = "portable", not(target_os = "linux")))]
mod portable;
#[cfg_attr(not(target_os = "linux"), path = "no_private.rs")]
mod private;
pub mod process;
mod scene;
mod seat;
mod strips;
mod view;
#[cfg(target_os = "linux")]
mod x11;

use serde::{Deserialize, Serialize};
use xkeysym::Keysym;

pub use self::desk::Desk;
pub use self::geometry::{Point, Rect};
pub use self::input::Action;
pub use self::launch::{Program, find as find_program, needs_switch, root_switch};
pub use self::person::{Person, Stops};
pub use self::picture::{Frame, Print};
pub use self::private::PrivateDesktop;
pub use self::scene::{Aim, Scene, Window, WindowId, WindowKind};
pub use self::seat::{Seat, has_screen};
pub use self::view::{Spot, View};
use crate::outcome::Result;
use crate::policy::Chord;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    #[default]
    Auto,
    X11,
    Portable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Move(Point),
    Press(Button),
    Release(Button),
    Wheel(Direction),
    KeyDown(Keysym),
    KeyUp(Keysym),
}

/// What must still be true at the moment of sending.
#[derive(Clone, Copy)]
struct Guard<'a> {
    aim: &'a Aim,
    /// The frame that has to have the focus.
    front: Option<WindowId>,
    /// A button is down, so the app that it went down in has the pointer.
    dragging: bool,
}

/// A back end. It is private to this module, so input reaches it only through [`Desk::act`] and its permit.
trait Desktop: Send {
    fn scene(&mut self) -> Result<Scene>;

    fn monitors(&mut self) -> Result<Vec<Rect>>;

    /// Where a click at `at`, or else a key, would go. `None` if that is no app's window.
    fn aim(&mut self, scene: &Scene, at: Option<Point>) -> Result<Option<Aim>>;

    fn pointer(&mut self) -> Result<Point>;

    /// Whether the window manager or a hotkey daemon would take this chord on its way to `window`.
    fn is_taken(&mut self, chord: Chord, window: &Window) -> Result<bool>;

    /// The pixels of `area`, and every arrangement of windows that they may show.
    fn capture(&mut self, area: Rect) -> Result<(Vec<Scene>, Frame<'_>)>;

    /// Asks for the window to come to the front, without waiting for it.
    fn activate(&mut self, window: &Window) -> Result<()>;

    /// Waits, for a bounded time, until the window's app has handled what it was sent.
    fn drain(&mut self, window: &Window) -> Result<()>;

    /// How many of these keys, from the first, one `send` can take.
    fn room(&mut self, keys: &[Keysym]) -> Result<usize>;

    /// Sends all of the events, or none and `stale` if the guard no longer holds.
    fn send(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()>;

    /// Undoes what typing changed about the keyboard.
    fn tidy(&mut self) -> Result<()> {
        Ok(())
    }

    /// The address of this desktop's accessibility bus, if it gives one.
    fn accessibility_bus(&mut self) -> Option<String> {
        None
    }
}
