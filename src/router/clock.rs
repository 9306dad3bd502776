//! A call's time-out and cancellation. Waiting for a person or for budget does not count.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::lock;
use crate::outcome::{Refusal, Result, Status};

pub struct Clock {
    limit: Mutex<Duration>,
    /// The time used before the last pause, and since when the clock runs, if it does.
    used: Mutex<(Duration, Option<Instant>)>,
    cancelled: AtomicBool,
}

impl Clock {
    pub fn start(limit: Duration) -> Self {
        Self {
            limit: Mutex::new(limit),
            used: Mutex::new((Duration::ZERO, Some(Instant::now()))),
            cancelled: AtomicBool::new(false),
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn left(&self) -> Duration {
        let (before, since) = *lock(&self.used);
        lock(&self.limit).saturating_sub(before + since.map_or(Duration::ZERO, |since| since.elapsed()))
    }

    pub fn timeout(&self) -> Refusal {
        Status::Timeout
            .because(format!("The call ran for longer than its limit of {} ms.", lock(&self.limit).as_millis()))
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.left().is_zero() {
            Err(self.timeout())
        } else if self.cancelled.load(Ordering::Relaxed) {
            Err(Status::Interrupted.because("The call was cancelled."))
        } else {
            Ok(())
        }
    }

    /// For a call that turns out to stand for another tool's.
    pub(super) fn set_limit(&self, limit: Duration) {
        *lock(&self.limit) = limit;
    }

    pub(super) fn paused<T>(&self, wait: impl FnOnce() -> T) -> T {
        let was_running = {
            let (used, since) = &mut *lock(&self.used);
            since.take().inspect(|since| *used += since.elapsed()).is_some()
        };
        let waited = wait();
        lock(&self.used).1 = was_running.then(Instant::now);
        waited
    }
}
