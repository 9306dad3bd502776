//! The person's side: the panel, alerts, taking over, and setting up.

mod alerts;
pub mod page;
mod panel;
mod panel_truth;
mod recover;
mod setup;
mod stops;
mod takeover;
