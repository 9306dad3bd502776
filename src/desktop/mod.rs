//! The desktop: its windows, its pixels, and input. Back ends report and send; they decide nothing.

mod barrier;
mod clipboard;
mod connection;
mod guarantees;
mod input;
mod launch;
mod person;
#[cfg(any(feature = "portable", not(target_os = "linux")))]
mod portable;
#[cfg_attr(not(target_os = "linux"), path = "no_private.rs")]
mod private;
mod seat;
#[cfg(any(test, not(target_os = "linux")))]
mod strokes;
#[cfg(target_os = "linux")]
mod wayland;
#[cfg(target_os = "linux")]
mod x11;

use std::sync::mpsc::Receiver;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use xkeysym::Keysym;

pub use self::barrier::Fresh;
pub use self::clipboard::Holder;
use self::clipboard::{Formats, lacking};
pub use self::connection::Desktop;
pub use self::guarantees::Guarantee;
pub use self::input::{Action, Done};
pub use self::launch::{Confine, Program, needs_switch, root_switch};
pub use self::person::{Person, Stops};
pub use self::private::PrivateDesktop;
pub use self::seat::{Seat, has_screen};
#[cfg(target_os = "linux")]
pub use self::wayland::Setup;
use crate::geometry::{Point, Rect};
use crate::outcome::{Refusal, Result, Status};
use crate::picture::Frame;
use crate::policy::Chord;
use crate::scene::{InputTarget, Scene, Window, WindowId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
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
    aim: &'a InputTarget,
    /// The frame that has to have the focus.
    front: Option<WindowId>,
    /// A button is down, so the app that it went down in has the pointer.
    dragging: bool,
}

/// A back end. It is private to this module, so input reaches it only through [`Desktop::act`] and its permit.
trait Backend: Send {
    fn scene(&mut self) -> Result<Scene>;

    fn monitors(&mut self) -> Result<Vec<Rect>>;

    /// Where a click at `at`, or else a key, would go. `None` if that is no app's window.
    fn aim(&mut self, scene: &Scene, at: Option<Point>) -> Result<Option<InputTarget>>;

    fn pointer(&mut self) -> Result<Point>;

    /// Whether the window manager or a hotkey daemon would take this chord on its way to `window`.
    fn is_taken(&mut self, chord: Chord, window: &Window) -> Result<bool>;

    /// What an app gets when this chord is sent, and then the other names that its shortcuts may have for that.
    fn received(&mut self, chord: Chord) -> Result<Vec<Chord>> {
        Ok(vec![chord])
    }

    /// The pixels of `area`, and every arrangement of windows that they may show.
    fn capture(&mut self, area: Rect) -> Result<(Vec<Scene>, Frame<'_>)>;

    /// Asks for the window to come to the front, without waiting for it.
    fn activate(&mut self, window: &Window) -> Result<()>;

    /// Whether the window's own process has taken all of its input from the queue within `limit`.
    fn drain(&mut self, window: &Window, limit: Duration) -> Result<bool>;

    /// How many of these keys, from the first, one `send` can take.
    fn room(&mut self, keys: &[Keysym]) -> Result<usize>;

    /// Sends all of the events, or none and `stale` if the guard no longer holds.
    fn send(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()>;

    /// Asks for the window to have these bounds, or with none to be maximised, without waiting for it.
    fn place(&mut self, _: &Window, _: Option<Rect>) -> Result<()> {
        Err(lacking("move windows"))
    }

    fn clipboard_holder(&mut self, is_primary: bool) -> Result<Option<Holder>>;

    /// What the clipboard has in each of these formats.
    fn read_clipboard(&mut self, _: &[&str]) -> Result<Formats> {
        Err(lacking("use the clipboard"))
    }

    /// What it returns hears of each paste.
    fn offer_clipboard(&mut self, _: Formats, _is_agents: bool) -> Result<Receiver<()>> {
        Err(lacking("use the clipboard"))
    }

    /// Undoes what typing changed about the keyboard.
    fn tidy(&mut self) -> Result<()> {
        Ok(())
    }

    /// The address of this desktop's accessibility bus, if it gives one.
    fn accessibility_bus(&mut self) -> Option<String> {
        None
    }
}

fn changed() -> Refusal {
    Status::Stale.because("The windows changed just before the input was to be sent, so it was not.")
}

fn modifier_is_held() -> Refusal {
    Status::HumanActive.because("A modifier key is being held, which would change what the input does.")
}
