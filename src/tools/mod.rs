//! The built-in tools. A call becomes a [`Job`], which observes one [`Step`] at a time and acts only with a permit.

mod adapt;
mod aliases;
mod coerce;
mod context;
pub mod files;
mod hooked;
mod planned;
mod redact;
mod request;
pub mod requests;
pub mod sandbox;
mod screen;
mod shell;
pub mod spec;
mod web;

use serde_json::Value;

pub use self::adapt::adapt;
pub use self::coerce::Schema;
pub use self::context::{Context, PlanContext, Session};
pub use self::hooked::Hooked;
pub use self::planned::{Effect, Next, Plan, PlannedJob};
pub use self::redact::{is_storable, redact, reveal};
pub use self::request::{METHODS, Request, ResourceRead, SkillRun};
pub use self::screen::{Imagined, ScreenJob, flag, glimpse};
pub use self::spec::{ToolFamily, ToolSpec, tool, tool_names, tools};
use crate::gate::{Permit, Step};
use crate::outcome::{Reply, Result};

/// In a call's progress, or the arguments of `sandbox/change`: the token of the program that is paused.
pub const PAUSED: &str = "paused";

/// Whether repeating a call that has got this far would repeat something.
pub fn has_begun(progress: &Value) -> bool {
    progress.get(PAUSED).is_some() || screen::has_begun(progress)
}

/// A call in progress. Only work on the screen needs the items that have a default.
pub trait Job {
    type Action;
    /// Other jobs run side by side, as many as `limits.parallel` lets.
    const ON_SCREEN: bool = false;

    /// What has been done is reported as done, even if the call is stopped a moment later.
    fn is_done(&self) -> bool;

    /// Looks at what the next action would touch. `None` if nothing turns out to be left.
    fn observe(&mut self, cx: &Context) -> Result<Option<Step<Self::Action>>>;

    /// Carries out the step that was observed last.
    fn act(&mut self, cx: &Context, permit: Permit<Self::Action>, step: &Step) -> Result<()>;

    /// Where it stands, so that an approval goes on from there and repeats nothing.
    fn progress(&self) -> Value;

    /// The result, which says how far the job got if that is not to its end.
    fn finish(self, cx: &Context, ending: Result<()>) -> Reply;

    /// Whether the next operation sends input, and so needs the display to itself.
    fn wants_turn(&self) -> bool {
        false
    }

    /// The keystrokes of the next operation, if it has not begun.
    fn keystrokes_ahead(&self) -> usize {
        0
    }

    /// Makes the next step bring a parked action's window back to the front, if it is no longer there.
    fn refocus(&mut self) {}

    /// Leaves the mouse and the keyboard fit for a person to use.
    fn hand_over(&mut self, _: &Context) {}
}
