//! The trusted core. Everything here is pure: policy and facts in, verdict and reasons out.

mod apps;
mod chord;
mod control;
mod decide;
mod judge;
mod lexicon;
mod permit;
mod rule;
mod verdict;

pub use apps::{App, AppName, Apps, KNOWN_APPS, Others, Standing};
pub use chord::{Chord, Modifiers};
pub use control::{Control, Dialog, Role, Surroundings};
pub use decide::{Decision, Facts, Finding, Policy, decide};
pub use judge::{Judge, Reach, confirmed_by, pick};
pub use lexicon::{Lexicon, Words};
pub use permit::Permit;
pub use rule::Rule;
pub use verdict::{Kind, Level, Verdict};

/// Parses one of the files in `policies/` that are built into the binary.
#[expect(clippy::expect_used, reason = "the text is fixed at build time, and a test loads each file")]
pub fn built_in<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    serde_saphyr::from_str(yaml).expect("a built-in policy file is malformed")
}
