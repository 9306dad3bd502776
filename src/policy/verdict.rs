//! The words of a decision: levels, kinds of consequence and verdicts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much an action can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Level {
    /// Looks and changes nothing.
    L1,
    /// A controlled change, such as ordinary input.
    L2,
    /// Hard to take back.
    L3,
}

/// What happens to a call. The order matters: the strictest verdict wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Allow,
    Notify,
    Ask,
    Deny,
}

/// A consequence that a person may want a say in.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Delete,
    Overwrite,
    Format,
    Discard,
    Pay,
    Execute,
    System,
    Access,
    Send,
    Unknown,
}

impl Kind {
    pub fn level(self) -> Level {
        match self {
            Self::Send | Self::Unknown => Level::L2,
            _ => Level::L3,
        }
    }

    /// Completes "it ..." in a reason.
    pub fn effect(self) -> &'static str {
        match self {
            Self::Delete => "deletes something",
            Self::Overwrite => "overwrites something",
            Self::Format => "formats or wipes a disk",
            Self::Discard => "can discard work",
            Self::Pay => "spends money",
            Self::Execute => "runs a command or program",
            Self::System => "changes the system",
            Self::Access => "affects passwords, permissions or sharing",
            Self::Send => "sends something",
            Self::Unknown => "does something that cannot be read",
        }
    }
}
