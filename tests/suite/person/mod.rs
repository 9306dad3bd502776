//! The person's side: the panel, alerts, taking over, and setting up.

mod alerts;
mod first_run;
pub mod page;
mod panel;
mod panel_truth;
mod recover;
mod remote;
mod setup;
mod stops;
mod takeover;
