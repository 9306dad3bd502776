//! The policy, and the judges that turn what was observed into findings for it. Everything here is pure.

mod apps;
mod browsing;
mod chord;
mod control;
mod finding;
mod hosts;
mod judge;
mod lexicon;
mod paths;
mod rule;
#[cfg_attr(windows, allow(dead_code, reason = "there only other servers' commands are read as bash"))]
pub mod shell;
mod verdict;

use std::collections::HashMap;

pub use apps::{App, AppName, Apps, KNOWN_APPS, Others, PANEL_MARK, Standing, is_panel};
pub use browsing::{Browsing, SITES, SecretPlaces, SecretUse};
pub use chord::{Chord, Modifiers};
pub use control::{Control, Dialog, Role, Surroundings};
pub use finding::{About, Ceiling, Facts, Finding, Lowering};
pub use hosts::{Host, HostPattern, Hosts, SHELL_NETWORK, WEB_ALLOW, is_public};
pub use judge::{Judge, Reach, WebRequest, judge_arguments, judge_request, judge_sql, judge_tool, pick};
pub use lexicon::{Lexicon, Words};
pub use paths::{KNOWN_FILES, PathPattern, Roots, glob};
pub use rule::{Rule, wildcard};
pub use shell::{Invocation, Prefix};
pub use verdict::{Kind, Level, Verdict};

#[derive(Clone, Debug)]
pub struct Policy {
    pub observe_only: bool,
    /// What can be taken back counts as an ordinary change.
    pub by_effect: bool,
    pub apps: Apps,
    pub files: Roots,
    pub web: Hosts,
    /// What a sandbox reaches through the proxy, if it has that.
    pub network: Option<Hosts>,
    /// `None` if browsers are not guarded.
    pub sites: Option<Hosts>,
    /// The ntfy servers that have the cards' buttons, which nothing of an agent's may reach.
    pub answering_hosts: Vec<Host>,
    pub secrets: HashMap<String, SecretPlaces>,
    /// The verdict of an L2 finding that no rule matches.
    pub l2: Verdict,
    pub user_rules: Vec<Rule>,
    pub profile_rules: Vec<Rule>,
    /// The least level of every call of a tool.
    pub tool_levels: HashMap<String, Level>,
}

impl Policy {
    /// Whether the config speaks of this very tool, and not only of all tools.
    pub fn has_rule_for(&self, tool: &str) -> bool {
        self.user_rules.iter().chain(&self.profile_rules).any(|rule| rule.names_tool(tool))
    }
}

/// Parses one of the files in `policies/` that are built into the binary.
#[expect(clippy::expect_used, reason = "the text is fixed at build time, and a test loads each file")]
pub fn built_in<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    serde_saphyr::from_str(yaml).expect("a built-in policy file is malformed")
}
