//! Only Linux has a journal.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use super::{Changed, Difference, Kept, Note};
use crate::config::Home;
use crate::outcome::Result;

pub const LOG: &str = "log";

pub enum Changes {}

pub struct Recorder;

impl Changes {
    pub fn of(_: &Kept) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn yield_to(&mut self, _: &mut HashMap<PathBuf, i64>) {}

    pub fn spare_history(&mut self, _: &Kept) {}

    pub fn changed_since(&self, _: &Kept) -> Vec<PathBuf> {
        match *self {}
    }

    pub fn compare(&self, _: &Kept) -> io::Result<Vec<(PathBuf, Option<Difference>)>> {
        match *self {}
    }

    pub fn replay(&self, _: &Kept, _: &[Kept], _: &mut Recorder) -> Result<Vec<PathBuf>> {
        match *self {}
    }
}

impl Recorder {
    pub fn new(_: &Home, _: Note) -> Self {
        Self
    }

    pub fn seal(&mut self, _: bool) -> Option<(String, Changed)> {
        None
    }
}

impl Kept {
    pub(super) fn seal(&self) -> io::Result<()> {
        Ok(())
    }
}
