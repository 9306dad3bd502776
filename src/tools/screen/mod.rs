//! The tools that look at the screen and drive apps.

mod arguments;
mod form;
mod imagined;
mod job;
mod keyboard;
mod look;
mod ops;
mod outline;
mod pointer;
mod reading;
mod step;
mod target;
mod values;
mod windows;

pub(super) use self::arguments::{Batch, Computer, FillForm, ReadUi, Screenshot, WaitFor, Windows};
pub use self::imagined::Imagined;
pub use self::job::{ScreenJob, glimpse, has_begun};
pub(super) use self::ops::{Operations, Script};
pub(super) use self::target::Refs;
pub use self::values::flag;
use super::Context;

type Step<A = crate::desktop::Action> = crate::gate::Step<A>;
