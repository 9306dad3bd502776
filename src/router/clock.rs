//! A call's time-out and cancellation. Waiting for a person or for budget does not count.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::lock;
use crate::outcome::{Refusal, Result, Status};

pub struct Clock {
    limit: Duration,
    /// The time used before the last pause, and since when the clock runs, if it does.
    used: Mutex<(Duration, Option<Instant>)>,
    cancelled: AtomicBool,
}

impl Clock {
    pub fn start(limit: Duration) -> Self {
        Self { limit, used: Mutex::new((Duration::ZERO, Some(Instant::now()))), cancelled: AtomicBool::new(false) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn left(&self) -> Duration {
        let (before, since) = *lock(&self.used);
        self.limit.saturating_sub(before + since.map_or(Duration::ZERO, |since| since.elapsed()))
    }

    pub fn timeout(&self) -> Refusal {
        Status::Timeout.because(format!("The call ran for longer than its limit of {} ms.", self.limit.as_millis()))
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

    pub(super) fn paused<T>(&self, wait: impl FnOnce() -> T) -> T {
        let used = self.limit - self.left();
        *lock(&self.used) = (used, None);
        let waited = wait();
        *lock(&self.used) = (used, Some(Instant::now()));
        waited
    }
}
