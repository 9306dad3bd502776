//! Reads controls through the system's accessibility API. Every reading has a deadline, and whatever is in doubt is
//! [`Blind`]. Roles and states have AT-SPI's numbers on every system.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some quirks are only those of toolkits on Linux"))]

mod around;
#[cfg(target_os = "linux")]
mod atspi;
mod cell;
mod date;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "there it is only tested"))]
mod elements;
#[cfg(not(target_os = "linux"))]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
#[expect(unsafe_code, reason = "the system is asked through a C API")]
pub mod os;
mod roles;
mod selection;
mod sight;
mod text;
mod top;
mod tree;
mod unread;

use std::fmt;
use std::time::Duration;

#[cfg(target_os = "linux")]
pub use self::atspi::Reader;
pub use self::cell::{Cell, Range};
pub use self::date::{DatePart, Unit};
pub use self::selection::Selection;
pub use self::sight::Sight;
pub use self::tree::{Node, NodeId, Tree};
use crate::geometry::Point;

#[cfg(not(target_os = "linux"))]
pub type Reader = elements::Reader<os::Controls>;

/// For one control, and for a whole window.
const GLANCE: Duration = Duration::from_millis(1500);
const SURVEY: Duration = Duration::from_secs(3);

const MOST_NODES: usize = 4000;
const DEEPEST: usize = 80;
/// A node with more children than this is never asked for all of them.
const MANY: i32 = 200;
/// The most characters that are read of any one text.
const LONGEST: i32 = 2000;
/// The same where a text is wanted whole.
const WHOLE_TEXT: i32 = 2_000_000;

/// Why something cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blind {
    NoBus,
    NotOnBus,
    Frozen,
    NoMatch,
    /// The app's idea of its own position is off, until the pointer has been in its window.
    Skewed,
    /// A dialog is opening and will get the keys.
    Opening,
    /// A menu is open, and the system does not say where.
    Unplaced,
}

impl fmt::Display for Blind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoBus if !cfg!(target_os = "linux") => "the system does not let controls be read",
            Self::NoBus => "the desktop has no accessibility bus (at-spi2-core), so no control can be read",
            Self::NotOnBus => "the app does not expose its controls",
            Self::Frozen => "the app does not answer",
            Self::NoMatch | Self::Skewed => "the controls that the app reports do not match its window",
            Self::Opening => "a dialog that is not in front yet would get the key",
            Self::Unplaced => {
                "sway does not say where an open menu is, so choose from it with the arrow keys and Return"
            }
        })
    }
}

/// What can be done to a control without the mouse or the keyboard.
#[derive(Clone, Debug)]
pub enum Nudge {
    Focus(NodeId),
    Reveal(NodeId),
    /// Moves a slider to a value.
    Slide(NodeId, f64),
    /// Puts a sheet's cursor on a cell, with nothing selected.
    Cursor(NodeId, Cell),
    /// Picks the nth of a drop-down's options, which is `option`.
    Choose {
        list: NodeId,
        nth: usize,
        option: NodeId,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// What lies under a point, and what is inside the control there.
    At(Point),
    /// What is on the screen.
    Shown,
    /// Also what is scrolled out of view.
    Present,
    /// Also what is in closed menus and lists.
    Folded,
}

#[derive(Clone, Copy)]
pub struct Wish {
    pub scope: Scope,
    /// Mnemonics and shortcuts.
    pub keys: bool,
    /// The contents of fields, and the rows of tables.
    pub contents: bool,
    /// What is inside web pages.
    pub pages: bool,
    /// Long texts to their end, and what terminals show.
    pub whole_texts: bool,
    /// A cell of a sheet that is wanted even if it is empty.
    pub cell: Option<Cell>,
}

impl Wish {
    pub const fn just(scope: Scope) -> Self {
        Self { scope, keys: false, contents: false, pages: true, whole_texts: false, cell: None }
    }
}
