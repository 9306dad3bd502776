//! The sections that say what may be reached: by the file, web and shell tools, and as context.

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::limits::Span;
use crate::links;
use crate::policy::Hosts;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FilesFile {
    /// The folders that file tools and commands may use.
    pub roots: Vec<String>,
    /// How long a change can be undone.
    keep: Span,
    /// How much is kept for that.
    keep_mb: u32,
    /// Under `workspace`, a task asks before it deletes or replaces more of your files than this.
    ask_after: usize,
}

impl Default for FilesFile {
    fn default() -> Self {
        Self { roots: Vec::new(), keep: Span::secs(7 * 24 * 3600), keep_mb: 2000, ask_after: 50 }
    }
}

/// How long, and how many bytes in all, are kept for `deskgate undo`.
#[derive(Clone, Copy)]
pub struct Undo {
    pub keep: Duration,
    pub most: u64,
    pub ask_after: usize,
}

impl FilesFile {
    pub fn undo(&self) -> Undo {
        Undo { keep: self.keep.0, most: u64::from(self.keep_mb) * 1_000_000, ask_after: self.ask_after }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WebFile {
    /// Hosts that are fetched without a question.
    pub allow: Hosts,
    /// The address of a SearXNG, or an upstream tool.
    pub search: Option<Search>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Search {
    Searxng(Url),
    Tool(String),
}

impl TryFrom<String> for Search {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Url::parse(&text) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(Self::Searxng(url)),
            _ if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) => {
                Ok(Self::Tool(text))
            }
            _ => Err(format!("{text:?} is neither the http(s) address of a SearXNG nor the name of a tool")),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shell {
    /// `true` gives every command the network, and a list those hosts.
    pub network: Network,
    /// More folders that commands may read.
    pub read: Vec<PathBuf>,
    /// More variables that they get.
    pub env: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenNetwork")]
#[schemars(with = "WrittenNetwork")]
pub enum Network {
    #[default]
    None,
    Whole,
    Listed(Hosts),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "true, false or a list of hosts")]
enum WrittenNetwork {
    Switch(bool),
    List(Vec<String>),
}

impl TryFrom<WrittenNetwork> for Network {
    type Error = String;

    fn try_from(written: WrittenNetwork) -> Result<Self, String> {
        Ok(match written {
            WrittenNetwork::Switch(is_on) => {
                if is_on {
                    Self::Whole
                } else {
                    Self::None
                }
            }
            WrittenNetwork::List(hosts) => {
                Self::Listed(Hosts(hosts.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?))
            }
        })
    }
}

impl Network {
    #[cfg(unix)]
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Whole)
    }

    /// For the proxy. A confined app has that even where commands have the whole network.
    pub(super) fn hosts(&self) -> Option<Hosts> {
        match self {
            Self::None => None,
            Self::Whole => Some(crate::policy::built_in("['*']")),
            Self::Listed(hosts) => Some(hosts.clone()),
        }
    }
}

/// Project notes that are offered to agents.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContextFiles {
    pub enabled: bool,
    pub filenames: Vec<String>,
    /// Up to the git root.
    pub search_upward: bool,
    pub max_total_chars: usize,
}

impl Default for ContextFiles {
    fn default() -> Self {
        let filenames = [".hermes.md", "AGENTS.md", "CLAUDE.md", ".cursorrules"].map(String::from).into();
        Self { enabled: true, filenames, search_upward: true, max_total_chars: 24_000 }
    }
}

/// A path from a config in `folder`, as the OS would report it.
pub(super) fn place(folder: &Path, given: &str) -> PathBuf {
    let path = folder.join(links::expand(given));
    links::resolve(&path).unwrap_or(path)
}

/// The same for a rule's `path`. One that starts with a name matches at any depth, and stays as it is.
pub(super) fn place_pattern(folder: &Path, pattern: &str) -> String {
    let pattern = &if cfg!(windows) { pattern.replace('\\', "/") } else { pattern.to_owned() };
    if !["/", "~", "./", "../"].iter().any(|start| pattern.starts_with(start)) && !Path::new(pattern).is_absolute() {
        return pattern.to_owned();
    }
    let wild = pattern.find(['*', '?', '[', '{']).and_then(|at| pattern.get(..at)?.rfind('/'));
    let (fixed, rest) = pattern.split_at(wild.map_or(pattern.len(), |slash| slash + 1));
    let fixed = globset::escape(&place(folder, fixed).to_string_lossy());
    if rest.is_empty() { fixed } else { format!("{}/{rest}", fixed.trim_end_matches('/')) }
}
