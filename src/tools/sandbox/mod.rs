//! The sandbox of commands, confined apps and servers, and the watch that is kept over what they do in it.

#[cfg_attr(target_os = "linux", path = "bubblewrap.rs")]
#[cfg_attr(target_os = "macos", path = "seatbelt.rs")]
#[cfg(unix)]
mod confiner;
#[cfg(target_os = "linux")]
mod effects;
#[cfg(target_os = "linux")]
mod git;
#[cfg(target_os = "linux")]
mod lasting;
#[cfg(unix)]
mod layout;
#[cfg(unix)]
pub mod repository;
#[cfg(unix)]
mod search;
#[cfg(all(test, target_os = "linux"))]
#[expect(dead_code, reason = "on Linux it is only tested")]
mod seatbelt;
#[cfg_attr(not(target_os = "linux"), path = "no_sensor.rs")]
mod sensor;
#[cfg(unix)]
mod start;
#[cfg(target_os = "linux")]
mod touches;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has a sensor that asks"))]
mod watch;

use std::sync::atomic::{AtomicBool, Ordering};

pub use self::sensor::try_journal;
#[cfg(unix)]
pub use self::start::{Sandbox, find, try_sandbox};
pub use self::watch::{Attended, Subject, Watches};
#[cfg(unix)]
pub use self::watch::{MANY, UNKEPT, key_of};
use crate::config::Settings;

#[cfg(windows)]
pub fn try_sandbox(_: &Settings) -> Result<(), String> {
    Err("Windows has no sandbox for commands".into())
}

/// Whether what a sandboxed program does can be seen here. A yes is remembered.
pub fn has_journal(settings: &Settings) -> bool {
    static WORKS: AtomicBool = AtomicBool::new(false);
    let works = WORKS.load(Ordering::Relaxed) || try_journal(settings).is_ok();
    WORKS.store(works, Ordering::Relaxed);
    works
}
