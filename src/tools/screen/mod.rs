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
mod values;
mod windows;

pub use self::job::{ScreenJob, glimpse, has_begun};
pub(super) use self::target::Refs;
pub use self::values::flag;
use super::{Context, Step, Subject};
