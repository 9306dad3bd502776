//! The built-in tools. A call becomes a [`Job`], which observes one [`Step`] at a time and acts only with a permit.

mod adapt;
mod catalog;
mod context;
mod form;
mod job;
mod keyboard;
mod look;
mod ops;
mod outline;
mod pointer;
mod reading;
mod redact;
mod step;
mod target;
mod windows;

pub use adapt::adapt;
pub use catalog::{Tool, tool, tool_names, tools};
pub use context::{Context, Session};
pub use job::Job;
pub use redact::redact;
pub use step::{Step, Subject};
