//! The tools that look at the screen and drive apps.

mod arguments;
mod browser;
mod cells;
mod clipboard;
mod focus;
mod form;
mod handing;
mod imagined;
mod job;
mod keyboard;
mod look;
mod ops;
mod outline;
mod pointer;
mod reading;
mod request_app;
mod secret;
mod step;
mod target;

mod launch;
mod text;
mod windows;

pub(super) use self::arguments::{
    Batch, Computer, FillForm, ReadText, ReadUi, Screenshot, WaitFor, Windows, WriteCells,
};
pub use self::form::flag;
pub use self::imagined::Imagined;
pub use self::job::{ScreenJob, glimpse, has_begun};
pub(super) use self::ops::{Operations, Script};
pub use self::request_app::RequestApp;
pub(super) use self::target::Refs;
use super::Context;

type Step<A = crate::desktop::Action> = crate::gate::Step<A>;
