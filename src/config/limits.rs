//! The `limits` section, and lengths of time as people write them.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize};

/// What is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Bucket {
    Clicks,
    Keystrokes,
    Drags,
    Scrolls,
    Screenshots,
    Calls,
}

impl Bucket {
    pub const ALL: [Self; 6] =
        [Self::Clicks, Self::Keystrokes, Self::Drags, Self::Scrolls, Self::Screenshots, Self::Calls];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Rate {
    pub per_minute: NonZeroU32,
    pub burst: NonZeroU32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    pub rates: [(Bucket, Rate); 6],
    pub max_delay: Duration,
    pub parallel: usize,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RateFile {
    per_minute: Option<NonZeroU32>,
    burst: Option<NonZeroU32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LimitsFile {
    clicks: RateFile,
    keystrokes: RateFile,
    drags: RateFile,
    scrolls: RateFile,
    screenshots: RateFile,
    calls: RateFile,
    /// How long a call may wait for its budget.
    max_delay: Option<Span>,
    /// How many calls away from the screen run at once.
    parallel: Option<NonZeroU32>,
}

impl Limits {
    /// Each number comes from the last layer that sets it.
    pub(super) fn merged(layers: [&LimitsFile; 3]) -> Self {
        let rate = |bucket| {
            let given = layers.map(|file| match bucket {
                Bucket::Clicks => file.clicks,
                Bucket::Keystrokes => file.keystrokes,
                Bucket::Drags => file.drags,
                Bucket::Scrolls => file.scrolls,
                Bucket::Screenshots => file.screenshots,
                Bucket::Calls => file.calls,
            });
            let last =
                |get: fn(&RateFile) -> Option<NonZeroU32>| given.iter().rev().find_map(get).unwrap_or(NonZeroU32::MIN);
            (bucket, Rate { per_minute: last(|rate| rate.per_minute), burst: last(|rate| rate.burst) })
        };
        let max_delay = layers.iter().rev().find_map(|file| file.max_delay).map_or(Duration::ZERO, |span| span.0);
        let parallel = layers.iter().rev().find_map(|file| file.parallel).map_or(1, |count| count.get() as usize);
        Self { rates: Bucket::ALL.map(rate), max_delay, parallel }
    }
}

/// A length of time: `45s`, `10m`, `1h 30m`, or a number of seconds.
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String", extend("type" = ["string", "number"]))]
pub struct Span(pub Duration);

impl Span {
    /// Ten years, which is also far below where adding to a clock would overflow.
    const LONGEST: Duration = Duration::from_secs(3660 * 24 * 3600);

    pub(super) fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let span = seconds.or_else(|| humantime::parse_duration(&text).ok()).filter(|span| *span <= Self::LONGEST);
        span.map(Self)
            .ok_or_else(|| de::Error::custom(format!("{value} is no length of time such as 500ms, 45s or 10m")))
    }
}
