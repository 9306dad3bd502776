//! The person's side: the panel, alerts, taking over, and setting up.

mod alerts;
mod panel;
mod setup;
mod takeover;
