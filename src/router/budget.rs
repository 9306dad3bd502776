//! Token buckets for input, pictures and calls.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::clock::{Clock, MonotonicClock, Reference};
use governor::middleware::StateInformationMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use parking_lot::Mutex;
use serde_json::json;

use crate::config::{Bucket, Limits, Rate};
use crate::gate::Step;
use crate::outcome::{Object, Refusal, Result, Status};
use crate::tools::{Context, Job};

const RUN_WAIT: Duration = Duration::from_millis(250);

pub struct Budgets<C: Clock = MonotonicClock>(Vec<(Bucket, Budget<C>)>);

struct Budget<C: Clock> {
    rate: Rate,
    limiter: RateLimiter<NotKeyed, InMemoryState, C, StateInformationMiddleware>,
    /// What was left after the last spending, and when. governor cannot be asked without spending.
    left: Mutex<(u32, C::Instant)>,
}

#[derive(Debug, PartialEq, Eq)]
enum Spent {
    Yes,
    After(Duration),
    /// More than the burst at once, which no waiting helps.
    Never,
}

impl Budgets {
    pub fn new(limits: &Limits) -> Self {
        Self::on(&limits.rates, &MonotonicClock)
    }
}

impl<C: Clock + Clone> Budgets<C> {
    fn on(rates: &[(Bucket, Rate)], clock: &C) -> Self {
        let budget = |rate: Rate| {
            let quota = Quota::per_minute(rate.per_minute).allow_burst(rate.burst);
            let limiter = RateLimiter::direct_with_clock(quota, clock.clone()).with_middleware();
            Budget { rate, limiter, left: Mutex::new((rate.burst.get(), clock.now())) }
        };
        Self(rates.iter().map(|(bucket, rate)| (*bucket, budget(*rate))).collect())
    }

    /// At least this many tokens are there now.
    pub fn remaining(&self, bucket: Bucket) -> u32 {
        self.get(bucket).map_or(0, |budget| {
            let (left, when) = *budget.left.lock();
            let since = Duration::from(budget.limiter.clock().now().duration_since(when));
            left.saturating_add(since.div_duration_f64(interval(budget.rate)) as u32).min(budget.rate.burst.get())
        })
    }

    pub fn report(&self) -> Object {
        let of = |(bucket, Budget { rate, .. }): &(Bucket, Budget<C>)| {
            let left = self.remaining(*bucket);
            (bucket.to_string(), json!({"per_minute": rate.per_minute, "burst": rate.burst, "remaining": left}))
        };
        self.0.iter().map(of).collect()
    }

    fn spend(&self, bucket: Bucket, count: u32) -> Spent {
        let (Some(budget), Some(count)) = (self.get(bucket), NonZeroU32::new(count)) else { return Spent::Never };
        let now = budget.limiter.clock().now();
        match budget.limiter.check_n(count) {
            Ok(Ok(state)) => {
                *budget.left.lock() = (state.remaining_burst_capacity(), now);
                Spent::Yes
            }
            Ok(Err(not_until)) => Spent::After(not_until.wait_time_from(now)),
            Err(_) => Spent::Never,
        }
    }

    fn get(&self, wanted: Bucket) -> Option<&Budget<C>> {
        self.0.iter().find(|(bucket, _)| *bucket == wanted).map(|(_, budget)| budget)
    }
}

fn interval(rate: Rate) -> Duration {
    (Duration::from_secs(60) / rate.per_minute.get()).max(Duration::from_nanos(1))
}

/// One call's use of the budgets.
pub struct Spending {
    pub budgets: Arc<Budgets>,
    /// How long it has waited for the tokens of the present step.
    delayed: Duration,
}

impl Spending {
    pub fn new(budgets: Arc<Budgets>) -> Self {
        Self { budgets, delayed: Duration::ZERO }
    }

    /// False if it has waited instead.
    pub fn pay_step(&mut self, cx: &Context, job: &impl Job, step: &Step) -> Result<bool> {
        self.refuse_unpaceable(&cx.settings.limits, job.keystrokes_ahead())?;
        step.hints.cost.map_or(Ok(true), |(bucket, count)| self.pay(cx, bucket, count))
    }

    pub fn pay(&mut self, cx: &Context, bucket: Bucket, count: u32) -> Result<bool> {
        match self.budgets.spend(bucket, count) {
            Spent::Yes => {
                self.delayed = Duration::ZERO;
                Ok(true)
            }
            Spent::After(wait) if self.delayed + wait <= cx.settings.limits.max_delay => {
                self.delayed += wait;
                cx.pause(wait).map(|()| false)
            }
            Spent::After(wait) => Err(limited(bucket, wait)),
            Spent::Never => Err(Status::TooLarge
                .because(format!("This takes {count} {bucket} at once, which is more than their burst."))),
        }
    }

    /// How long a run of text may be. Waiting a moment for several keys is far cheaper than looking again for each.
    pub fn keystrokes_at_hand(&self, limits: &Limits) -> u32 {
        let Some(rate) = self.budgets.get(Bucket::Keystrokes).map(|budget| budget.rate) else { return 0 };
        let patience = if self.delayed.is_zero() { limits.max_delay.min(RUN_WAIT) } else { Duration::ZERO };
        let soon = patience.div_duration_f64(interval(rate)) as u32;
        self.budgets.remaining(Bucket::Keystrokes).max(soon).min(rate.burst.get())
    }

    /// Text that would run out of budget half-way, with too long a wait for each key, is refused before the first.
    fn refuse_unpaceable(&self, limits: &Limits, keys: usize) -> Result<()> {
        let Some(rate) = self.budgets.get(Bucket::Keystrokes).map(|budget| budget.rate) else { return Ok(()) };
        let short = u32::try_from(keys).unwrap_or(u32::MAX).saturating_sub(self.budgets.remaining(Bucket::Keystrokes));
        if short == 0 || interval(rate) <= limits.max_delay {
            return Ok(());
        }
        let refusal = limited(Bucket::Keystrokes, interval(rate).saturating_mul(short));
        let parts =
            format!("This text is longer than the {} keys that can be sent at once: send it in parts.", rate.burst);
        Err(if keys > rate.burst.get() as usize { refusal.followed_by(&parts) } else { refusal })
    }
}

fn limited(bucket: Bucket, wait: Duration) -> Refusal {
    Status::RateLimited
        .because(format!("The budget for {bucket} is used up."))
        .with("retry_after_ms", wait.as_millis() as u64 + 1)
}

#[cfg(test)]
mod tests {
    use governor::clock::FakeRelativeClock;

    use super::*;

    #[test]
    fn a_bucket_empties_refuses_and_refills() {
        let clock = FakeRelativeClock::default();
        let rate = Rate { per_minute: 60.try_into().unwrap(), burst: 3.try_into().unwrap() };
        let budgets = Budgets::on(&[(Bucket::Clicks, rate)], &clock);
        assert_eq!(budgets.spend(Bucket::Clicks, 4), Spent::Never);
        assert_eq!((budgets.spend(Bucket::Clicks, 2), budgets.remaining(Bucket::Clicks)), (Spent::Yes, 1));
        assert_eq!(budgets.spend(Bucket::Clicks, 2), Spent::After(Duration::from_secs(1)));
        clock.advance(Duration::from_secs(1));
        assert_eq!((budgets.remaining(Bucket::Clicks), budgets.spend(Bucket::Clicks, 2)), (2, Spent::Yes));
        clock.advance(Duration::from_secs(60));
        assert_eq!((budgets.remaining(Bucket::Clicks), budgets.spend(Bucket::Clicks, 3)), (3, Spent::Yes));
        assert!(matches!(budgets.spend(Bucket::Clicks, 1), Spent::After(_)));
    }
}
