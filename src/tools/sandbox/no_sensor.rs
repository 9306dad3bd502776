//! Only Linux lets a program's changes be seen and held.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::Watches;
use crate::config::Settings;
use crate::desktop::{Confine, Seat};
use crate::outcome::{Result, Status};
use crate::policy::App;

const ABSENT: &str = "only Linux has one";

pub fn try_journal(_: &Settings) -> Result<(), String> {
    Err(ABSENT.into())
}

#[cfg(unix)]
pub(super) fn start(
    _: &Arc<super::watch::Watch>,
    _: &mut Command,
    _: &super::Sandbox,
    _: &super::layout::Layout,
    _: impl Sized,
) -> Result<()> {
    Ok(())
}

impl Watches {
    pub fn for_app(self: &Arc<Self>, _: &App, _: &Seat, _: Option<String>, _: &str) -> Result<Confine> {
        Err(Status::Unavailable.because(format!("A confined app needs the journal, and {ABSENT}.")))
    }

    pub fn for_server(self: &Arc<Self>, _: &str, _: &Path, _: &[String], _: Option<&Path>) -> Result<Command> {
        Err(Status::Unavailable.because(format!("A server in the sandbox needs the journal, and {ABSENT}.")))
    }
}
