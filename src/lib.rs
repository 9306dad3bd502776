//! deskgate: the seat belt for agents that use a computer.
//!
//! The program is the product. This crate's Rust API is [`main`] and nothing more; `docs/architecture.md` has a map
//! of what is inside.

mod a11y;
mod browser;
mod cli;
mod clock;
mod config;
mod desktop;
mod encoding;
#[cfg(test)]
mod fuzz;
mod gate;
mod geometry;
mod handoff;
mod http;
mod json;
mod links;
mod outcome;
mod panel;
mod picture;
mod policy;
mod process;
mod router;
#[cfg(target_os = "linux")]
mod runtime;
mod scene;
mod secrets;
mod server;
mod skills;
mod store;
mod telemetry;
mod text;
mod tools;
#[cfg(target_os = "linux")]
mod trap;
mod upstream;

/// Runs deskgate with this process's command line.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
