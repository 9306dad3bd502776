//! The `handoff` section: other agents that work can be handed to.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::limits::Span;
use super::reach::place;
use super::servers::Names;
use super::variables::Variables;

/// What a Hermes server calls its key. If the config names no variable, there need not be a key.
const USUAL_KEY: &str = "API_SERVER_KEY";

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recipient {
    /// Of its OpenAI-compatible API.
    #[schemars(with = "String")]
    #[serde(deserialize_with = "endpoint")]
    pub url: Url,
    /// The variable that holds the key.
    key_env: Option<String>,
    /// Where to look if the environment lacks it: `.env` by default.
    #[serde(default)]
    env_file: PathBuf,
    pub model: Option<String>,
    /// Its memory scope.
    pub session_key: Option<String>,
    pub timeout: Option<Span>,
    /// A command prefix that leads to where the URL can be reached.
    #[schemars(with = "Names")]
    #[serde(default, deserialize_with = "words")]
    pub exec: Vec<String>,
    /// The folder that `handoff --inbox` takes from.
    pub inbox: Option<PathBuf>,
    /// A file in place of the write-up's outline.
    pub template: Option<PathBuf>,
    /// The skill for write-ups, by its path over there.
    pub skill_file: Option<String>,
    /// Say when a draft is ready.
    #[serde(default)]
    pub notify: bool,
}

impl Recipient {
    pub(super) fn place(&mut self, folder: &Path) {
        if self.env_file.as_os_str().is_empty() {
            self.env_file = ".env".into();
        }
        for path in [&mut self.env_file].into_iter().chain(&mut self.inbox).chain(&mut self.template) {
            *path = place(folder, &path.to_string_lossy());
        }
    }

    /// What no tool may reach.
    pub(super) fn own_files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.env_file].into_iter().chain(&self.template)
    }

    /// Read anew each time. From now on it is taken out of whatever is recorded.
    pub fn key(&self) -> Result<Option<String>, String> {
        let name = self.key_env.as_deref().unwrap_or(USUAL_KEY);
        let key = Variables::read(&self.env_file)?.get(name).map(|key| key.trim().to_owned());
        match key.filter(|key| !key.is_empty()) {
            None if self.key_env.is_some() => Err(format!(
                "the variable that key_env names is set neither in the environment nor in {}",
                self.env_file.display()
            )),
            key => Ok(key.inspect(|key| crate::secrets::remember(key))),
        }
    }
}

/// The server's address, its `/v1`, or the whole path.
fn endpoint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let parsed = Url::parse(&String::deserialize(deserializer)?).ok();
    let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.password().is_none();
    let mut url = parsed
        .filter(is_plain)
        .ok_or_else(|| de::Error::custom("url has to be an http(s) address without a password"))?;
    let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    let is_whole = url.path().contains("/chat/completions") || base.ends_with("/v1");
    url.set_path(&format!("{base}{}/chat/completions", if is_whole { "" } else { "/v1" }));
    Ok(url)
}

fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Names::deserialize(deserializer)?.as_slice() {
        [line] => line.split_whitespace().map(str::to_owned).collect(),
        words => words.to_vec(),
    })
}
