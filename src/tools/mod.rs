//! The built-in tools. A call becomes a [`Job`], which observes one [`Step`] at a time and acts only with a permit.

mod adapt;
mod catalog;
mod coerce;
mod context;
mod errand;
pub mod files;
mod redact;
mod screen;
mod shell;
mod step;
mod web;

use serde_json::Value;

pub use self::adapt::adapt;
pub use self::catalog::{Tool, ToolFamily, tool, tool_names, tools};
pub use self::coerce::Schema;
pub use self::context::{Context, Session};
pub use self::errand::{PlanContext, PlannedJob};
pub use self::redact::{is_storable, redact, reveal};
pub use self::screen::{ScreenJob, flag, glimpse, has_begun};
pub use self::shell::try_sandbox;
pub use self::step::{Step, Subject};
use crate::outcome::{Reply, Result};
use crate::policy::Permit;

/// A call in progress. Only work on the screen needs the methods that have a default.
pub trait Job {
    type Action;
    /// Errands run side by side, as many as `limits.parallel` lets.
    const IS_ERRAND: bool = false;

    /// Looks at what the next action would touch. `None` when all is done.
    fn observe(&mut self, cx: &Context) -> Result<Option<Step<Self::Action>>>;

    /// Carries out the step that was observed last.
    fn act(&mut self, cx: &Context, permit: Permit<Self::Action>, subject: &Subject) -> Result<()>;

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

    /// The step that brings a parked action's window back to the front, if it is no longer there.
    fn refocus(&mut self, _: &Context) -> Result<Option<Step<Self::Action>>> {
        Ok(None)
    }

    /// Leaves the mouse and the keyboard fit for a person to use.
    fn hand_over(&mut self, _: &Context) {}
}
