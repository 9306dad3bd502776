//! The sections `browser` and `secrets`, and where a secret's value comes from.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::Settings;
use super::variables::Variables;
use crate::outcome::{Result, Status};
use crate::policy::{AppName, Hosts};
use crate::text::{quoted, suggestion};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct BrowserFile {
    /// The sites whose pages are shown without a question, written as in `web.allow`.
    pub sites: Hosts,
}

/// A `browser:` with nothing after it is there too.
pub(super) fn present<'de, D: Deserializer<'de>>(given: D) -> Result<Option<BrowserFile>, D::Error> {
    Option::deserialize(given).map(|file| Some(file.unwrap_or_default()))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SecretFile {
    /// `${VAR}`. Without it, the value is the one from `deskgate secret set`.
    pub value: Option<String>,
    /// The sites into whose password fields it may be typed.
    pub sites: Hosts,
    /// The same for apps.
    pub apps: Vec<AppName>,
}

impl SecretFile {
    pub fn warning(&self) -> Option<&'static str> {
        if self.value.as_ref().is_some_and(|value| !value.contains("${")) {
            return Some(
                "its value stands in the config, and in every copy of that. Use ${VAR} or `deskgate secret set`",
            );
        }
        (self.sites.is_empty() && self.apps.is_empty()).then_some("it lists no site and no app, so it is typed nowhere")
    }
}

/// A secret's place in the system's keyring.
pub fn keyring_entry(name: &str) -> keyring::Result<keyring::Entry> {
    keyring::Entry::new(env!("CARGO_PKG_NAME"), name)
}

impl Settings {
    pub fn expect_secret(&self, name: &str) -> Result<()> {
        let hint = || suggestion(name, self.secrets.keys().map(String::as_str));
        let unknown = || Status::NotFound.because(format!("The config has no secret {}.{}", quoted(name), hint()));
        self.secrets.contains_key(name).then_some(()).ok_or_else(unknown)
    }

    /// From now on it is kept out of whatever is read, shown or recorded.
    pub fn secret(&self, name: &str) -> Result<String> {
        self.expect_secret(name)?;
        let folder = self.files.first().and_then(|file| file.parent()).unwrap_or(Path::new("/"));
        let value = match self.secrets.get(name).and_then(Option::as_ref) {
            Some(value) => Variables::read(&folder.join(".env")).and_then(|variables| variables.expand(value)),
            None => keyring_entry(name).and_then(|entry| entry.get_password()).map_err(|error| match error {
                keyring::Error::NoEntry => format!("the keyring lacks it, until `deskgate secret set {name}` is run"),
                error => format!("the keyring cannot be used ({error})"),
            }),
        };
        let value = value.and_then(|value| match value.is_empty() || value.contains(char::is_control) {
            true => Err("it is empty, or has a line break or another control character".into()),
            false => Ok(value),
        });
        let unusable =
            |why| Status::Unavailable.because(format!("The secret {} cannot be typed: {why}.", quoted(name)));
        value.inspect(|value| crate::secrets::remember_typed(value)).map_err(unusable)
    }
}
