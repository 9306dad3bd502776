//! Seeded random actions, back to back. What deskgate says of each is compared with what the app says that it got.
//!
//! `SEED` chooses another walk, and `WALKED` names another build of deskgate to walk with.

mod forms;
mod selections;

use std::sync::atomic::{AtomicBool, Ordering};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{BINARY, Desk, Gate, times, unlimited};

#[derive(Default)]
struct Tally {
    actions: usize,
    /// deskgate said that it could not tell, or refused.
    unknown: usize,
    wrong: Vec<String>,
}

/// Takes `step` until there are `actions`. Every other hundred of them, threads spin beside it.
fn walk(app: &str, actions: usize, mut step: impl FnMut(&mut Rng, &mut Tally)) {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut random, mut tally) = (Rng::with_seed(seed), Tally::default());
    let round = (actions / 2).min(100);
    for is_loaded in [false, true].into_iter().cycle().take(actions.div_ceil(round)) {
        let (goal, spins) = (tally.actions + round, AtomicBool::new(is_loaded));
        std::thread::scope(|scope| {
            let _stop = scopeguard::guard((), |()| spins.store(false, Ordering::Relaxed));
            for _ in 0..times(1, 2) {
                scope.spawn(|| {
                    while spins.load(Ordering::Relaxed) {
                        std::hint::spin_loop()
                    }
                });
            }
            while tally.actions < goal {
                step(&mut random, &mut tally);
            }
        });
    }
    let Tally { actions, unknown, wrong } = tally;
    println!("{app}, seed {seed}: {actions} actions, {} wrong, {unknown} unknown", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(unknown <= (actions / 50).max(4));
}

fn gate<'a>(desk: &'a Desk, mut config: Value) -> Gate<'a> {
    config["limits"] = unlimited();
    let binary = std::env::var("WALKED").unwrap_or(BINARY.into());
    desk.home.serve_by(&[&binary], &["--config", &desk.home.config(config)])
}

fn key(chord: &str) -> Value {
    json!({"action": "key", "text": chord})
}
