//! `approval.notify`: where a card goes besides this desktop.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::variables::Variables;

/// ntfy's limit, less the ending of the topic for answers.
const LONGEST_TOPIC: usize = 56;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NotifyFile {
    /// A URL that gets each card as JSON.
    webhook: Option<String>,
    /// The URL of a topic. Whoever can read it can answer.
    ntfy: Option<String>,
    /// Sent as a bearer token.
    token: Option<String>,
    /// Send the card's picture too.
    #[serde(default)]
    pictures: bool,
}

#[derive(Clone)]
pub struct Notify {
    pub url: Url,
    pub is_ntfy: bool,
    pub token: Option<String>,
    pub pictures: bool,
}

impl NotifyFile {
    /// With its variables in place. No message repeats the URL, which is a secret.
    pub(super) fn read(&self, folder: &Path) -> Result<Notify, String> {
        let given = self
            .webhook
            .as_ref()
            .xor(self.ntfy.as_ref())
            .ok_or("each entry of `notify` has either `webhook` or `ntfy`")?;
        if self.ntfy.is_some() && given.contains("${") {
            return Err(
                "`ntfy` takes no variable: it says who may approve, so a change of it has to be accepted".into()
            );
        }
        let variables = Variables::read(&folder.join(".env"))?;
        let url = Url::parse(&variables.expand(given)?).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let (mut url, is_ntfy) = (url.ok_or("an entry of `notify` is no http or https URL")?, self.ntfy.is_some());
        if is_ntfy {
            let path = url.path().trim_end_matches('/').to_owned();
            let topic = path.rsplit('/').next().unwrap_or_default();
            let is_plain = topic.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            if !is_plain || !(1..=LONGEST_TOPIC).contains(&topic.len()) {
                return Err(format!("`ntfy` ends with a topic of up to {LONGEST_TOPIC} letters, digits, - and _"));
            }
            url.set_path(&path);
        }
        crate::secrets::remember(url.as_str());
        let token = self.token.as_ref().map(|token| variables.expand(token)).transpose()?;
        Ok(Notify { url, is_ntfy, token, pictures: self.pictures })
    }
}
