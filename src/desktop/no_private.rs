//! Windows and macOS have no desktop for an agent alone.

use super::{Program, Seat};
use crate::outcome::{Result, Status};

pub struct PrivateDesktop {
    pub seat: Seat,
}

impl PrivateDesktop {
    pub fn start() -> Result<Self> {
        Err(Status::Unavailable.because("A private desktop needs Linux."))
    }

    pub fn accessibility_bus(&self) -> Option<String> {
        None
    }

    pub fn run(&mut self, _: &[Program]) -> Result<()> {
        Self::start().map(drop)
    }
}
