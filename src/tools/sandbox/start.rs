//! Finds the program that confines, and has it run another.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;

use super::confiner::{PROGRAM, TRIAL, arguments};
use super::layout::Layout;
use super::watch::Watch;
use crate::config::Settings;
use crate::outcome::Result;
use crate::tools::shell::on_path;

#[derive(Default)]
pub struct Sandbox {
    pub program: PathBuf,
    /// It has the whole network.
    pub network: bool,
    /// It reaches hosts through the proxy.
    pub has_proxy: bool,
    pub is_journaled: bool,
    /// What it does to guarded files, and to many files, asks when it happens.
    pub by_effect: bool,
    /// No person has seen the command, so it may not change files that run on their own.
    pub unasked: bool,
    /// Guarded files that have been judged as a part of the command.
    pub named: Vec<PathBuf>,
}

/// The program that confines commands, if there is one and it works.
pub fn find(settings: &Settings) -> Option<PathBuf> {
    static WORKING: OnceLock<PathBuf> = OnceLock::new();
    if WORKING.get().is_none() {
        let program = on_path(settings, PROGRAM)?;
        if Command::new(&program).args(TRIAL).stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
        {
            let _ = WORKING.set(program);
        }
    }
    WORKING.get().cloned()
}

/// Runs an empty command in the sandbox that these settings give.
pub fn try_sandbox(settings: &Settings) -> Result<(), String> {
    let program = on_path(settings, PROGRAM).ok_or(format!("{PROGRAM} is not installed"))?;
    let (cwd, scratch) = (Path::new("/tmp"), tempfile::tempdir().map_err(|error| error.to_string())?);
    let layout = Sandbox { unasked: true, ..Sandbox::default() }.layout(settings, cwd, &[]);
    let arguments = arguments(&layout, false, cwd, scratch.path()).map_err(|refusal| refusal.what)?;
    let output =
        Command::new(program).args(arguments).args(["bash", "-c", ":"]).output().map_err(|error| error.to_string())?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()) }
}

impl Sandbox {
    /// Adds to a reaper's `command` all that goes before the program. The folder that it returns is the program's own.
    pub fn wrap(&self, command: &mut Command, watch: &Arc<Watch>, layout: &Layout, cwd: &Path) -> Result<Arc<TempDir>> {
        let scratch = Arc::new(tempfile::tempdir_in(watch.home().folder("")?)?);
        // bubblewrap takes a filter only as an open descriptor.
        if self.network {
            command.args(["/bin/sh", "-c", r#"[ ! -e "$0" ] || exec 3<"$0"; exec "$@""#]).arg(scratch.path().join("3"));
        }
        command.arg(&self.program).args(arguments(layout, self.network, cwd, scratch.path())?);
        if self.is_journaled {
            super::sensor::start(watch, command, self, layout, Arc::clone(&scratch))?;
        }
        Ok(scratch)
    }
}
