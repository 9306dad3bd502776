//! A call's time-out and cancellation. Waiting for a person or for budget does not count.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::outcome::{Refusal, Result, Status};

pub struct Clock {
    limit: Mutex<Duration>,
    spent: Mutex<Spent>,
    cancelled: Arc<AtomicBool>,
}

struct Spent {
    /// The time used before `since`.
    before: Duration,
    since: Instant,
    pauses: usize,
}

impl Spent {
    fn total(&self) -> Duration {
        if self.pauses > 0 { self.before } else { self.before + self.since.elapsed() }
    }
}

impl Clock {
    pub fn start(limit: Duration) -> Self {
        let spent = Spent { before: Duration::ZERO, since: Instant::now(), pauses: 0 };
        Self { limit: Mutex::new(limit), spent: Mutex::new(spent), cancelled: Arc::default() }
    }

    /// For a call that this one makes. It has a time-out of its own, and is cancelled with this one.
    pub fn inner(&self, limit: Duration) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), ..Self::start(limit) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn left(&self) -> Duration {
        self.limit.lock().saturating_sub(self.spent.lock().total())
    }

    pub fn timeout(&self) -> Refusal {
        Status::Timeout
            .because(format!("The call ran for longer than its limit of {} ms.", self.limit.lock().as_millis()))
    }

    pub fn check(&self) -> Result<()> {
        if self.left().is_zero() {
            Err(self.timeout())
        } else if self.is_cancelled() {
            Err(Status::Interrupted.because("The call was cancelled."))
        } else {
            Ok(())
        }
    }

    /// For a call that turns out to stand for another tool's.
    pub fn set_limit(&self, limit: Duration) {
        *self.limit.lock() = limit;
    }

    /// For a call that goes on with what another has begun.
    pub fn leave_at_most(&self, left: Duration) {
        let surplus = self.left().saturating_sub(left);
        self.spent.lock().before += surplus;
    }

    /// The clock stands still until this is dropped.
    pub fn pause(&self) -> impl Sized {
        let mut spent = self.spent.lock();
        (spent.before, spent.pauses) = (spent.total(), spent.pauses + 1);
        scopeguard::guard(&self.spent, |spent| {
            let mut spent = spent.lock();
            (spent.pauses, spent.since) = (spent.pauses - 1, Instant::now());
        })
    }
}
