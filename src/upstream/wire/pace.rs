//! Slows the reading of a server that floods, so that it leaves the processor to everything else.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

const PER_SECOND: NonZeroU32 = NonZeroU32::new(2000).unwrap();
/// A server that only starts with much output is not held up.
const BURST: NonZeroU32 = NonZeroU32::new(100_000).unwrap();

pub struct Pace(DefaultDirectRateLimiter);

impl Pace {
    pub fn new() -> Self {
        Self(RateLimiter::direct(Quota::per_second(PER_SECOND).allow_burst(BURST)))
    }

    /// For each line or message that nobody has asked for.
    pub async fn step(&self) {
        while self.0.check().is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
