//! The benchmark: round trips over MCP with every guard and the record on, on a busy 1920x1080 screen.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "it fails by panicking"
)]

mod browser;
mod growth;
mod hook;
mod journal;
mod own;
mod peers;
mod record;
mod stage;
#[expect(dead_code, unused_imports, reason = "it is shared with the tests, which use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod wayland;

use std::time::Instant;

use stage::Stage;

/// Runs the parts that are named on the command line, or all.
fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    println!("{:<52}{:>9}{:>9}{:>6}", "milliseconds, unless a unit is given", "median", "worst", "runs");
    if is_wanted("own") || is_wanted("peers") {
        let desk = support::Desk::sized(1920, 1080);
        let stage = Stage::on(&desk);
        if is_wanted("own") {
            own::run(&stage);
        }
        if is_wanted("peers") {
            peers::run(&stage);
        }
    }
    if named == ["wayland"] {
        wayland::run();
    }
    if is_wanted("growth") {
        growth::run();
    }
    if is_wanted("browser") {
        browser::run();
    }
    if is_wanted("hook") {
        hook::run();
    }
    if is_wanted("journal") {
        journal::run();
    }
    if is_wanted("record") {
        record::run();
    }
}

/// Milliseconds before each run, in which the app and the X server finish drawing, as they would between an agent's calls.
const PAUSE: u64 = 300;

fn measure(what: &str, runs: usize, run: impl FnMut(usize)) {
    time(what, runs, PAUSE, run);
}

fn time(what: &str, runs: usize, pause: u64, mut run: impl FnMut(usize)) {
    report(what, (0..runs).map(|nth| once(pause, || run(nth))).collect());
}

fn once(pause: u64, run: impl FnOnce()) -> f64 {
    support::pause(pause);
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64() * 1000.0
}

fn report(what: &str, mut times: Vec<f64>) {
    let runs = times.len();
    times.sort_by(f64::total_cmp);
    println!("  {what:<50}{:>9.2}{:>9.2}{runs:>6}", times[runs / 2], times[runs - 1]);
}

fn state(what: &str, figure: f64) {
    println!("  {what:<50}{figure:>9.2}");
}
