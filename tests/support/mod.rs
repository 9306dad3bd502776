//! A real X server with real apps on it, and the real binary as an MCP client and a person meet it.

mod answer;
mod browsers;
pub mod compositor;
mod desk;
mod gate;
mod home;
mod probe;
mod servers;
mod site;
pub mod usage;

use std::time::{Duration, Instant};

pub use answer::Answer;
pub use desk::Desk;
pub use gate::Gate;
pub use home::Home;
pub use probe::Probe;
pub use servers::{Listening, hello, plain};
pub use site::{Asked, Site};

pub const BINARY: &str = env!("CARGO_BIN_EXE_deskgate");

pub fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// What `scripts/test` has installed.
pub fn installed(path: &str) -> String {
    let path = format!("{}/target/{path}", env!("CARGO_MANIFEST_DIR"));
    assert!(std::path::Path::new(&path).exists(), "{path} is missing: run scripts/test");
    path
}

/// Waits for something that has to happen. The limit is generous, since it only matters when a test fails.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(40), "never happened: {what}");
        pause(30);
    }
}

/// The config's `limits` for a run that no budget may slow down.
pub fn unlimited() -> serde_json::Value {
    let rate = serde_json::json!({"per_minute": 10_000_000, "burst": 1_000_000});
    ["clicks", "keystrokes", "screenshots", "calls"].map(|budget| (budget, rate.clone())).into_iter().collect()
}

/// How often to do something: `scripts/endure` asks for the full number.
pub fn times(quick: usize, full: usize) -> usize {
    if std::env::var_os("ENDURE").is_some() { full } else { quick }
}

pub fn pause(millis: u64) {
    std::thread::sleep(Duration::from_millis(millis));
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}
