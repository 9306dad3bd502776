//! The trusted core. Everything here is pure: policy and facts in, verdict and reasons out.

mod apps;
mod chord;
mod control;
mod decide;
mod finding;
mod hosts;
mod judge;
mod lexicon;
mod paths;
mod permit;
mod remedy;
mod rule;
#[cfg_attr(windows, allow(dead_code, reason = "there only other servers' commands are read as bash"))]
pub mod shell;
mod verdict;

pub use apps::{App, AppName, Apps, KNOWN_APPS, Others, PANEL_MARK, Standing, is_panel};
pub use chord::{Chord, Modifiers};
pub use control::{Control, Dialog, Role, Surroundings};
#[cfg(test)]
pub use decide::tests::policy as test_policy;
pub use decide::{Decision, Policy, decide, findings, weigh};
pub use finding::{About, Ceiling, Facts, Finding, Lowering};
pub use hosts::{Host, HostPattern, Hosts, is_public};
pub use judge::{Judge, Reach, confirmed_by, judge_arguments, judge_tool, pick};
pub use lexicon::{Lexicon, Words};
pub use paths::{KNOWN_FILES, PathPattern, Roots, glob};
pub use permit::Permit;
pub use remedy::remedy;
pub use rule::{Rule, wildcard};
pub use shell::{Invocation, Prefix};
pub use verdict::{Kind, Level, Verdict};

/// Parses one of the files in `policies/` that are built into the binary.
#[expect(clippy::expect_used, reason = "the text is fixed at build time, and a test loads each file")]
pub fn built_in<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    serde_saphyr::from_str(yaml).expect("a built-in policy file is malformed")
}
