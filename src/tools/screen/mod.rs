//! The tools that look at the screen and drive apps.

mod form;
mod job;
mod keyboard;
mod look;
mod ops;
mod outline;
mod pointer;
mod reading;
mod target;
mod windows;

pub use self::form::flag;
pub use self::job::{ScreenJob, glimpse, has_begun};
pub(super) use self::target::Refs;
use super::{Context, Step, Subject};
