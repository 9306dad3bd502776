//! `${VAR}`, `${env:VAR}` and `${VAR:-default}`, from the environment or else the `.env` beside the config.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::read_text;
use super::servers::{Contact, OAuth, Way};
use crate::secrets;

/// Their values are in every path, and are no secret.
const PLAIN: [&str; 7] = ["HOME", "USER", "LOGNAME", "PATH", "PWD", "TMPDIR", "LANG"];

pub(super) struct Variables(HashMap<String, String>);

impl Contact {
    pub fn has_variables(&self) -> bool {
        format!("{:?}", self.way).contains("${")
    }

    /// With the values in place. From now on they are taken out of whatever is recorded.
    pub fn expanded(&self) -> Result<Way, String> {
        let variables =
            if self.has_variables() { Variables::read(&self.folder.join(".env"))? } else { Variables(HashMap::new()) };
        let text = |text: &String| variables.expand(text);
        let maybe = |given: &Option<String>| given.as_ref().map(text).transpose();
        let map = |map: &BTreeMap<String, String>| -> Result<BTreeMap<String, String>, String> {
            let expanded: BTreeMap<_, _> =
                map.iter().map(|(name, value)| Ok((name.clone(), text(value)?))).collect::<Result<_, String>>()?;
            let secret = expanded.iter().filter(|(name, _)| secrets::is_secret_name(name));
            secret.for_each(|(_, value)| secrets::remember(value.strip_prefix("Bearer ").unwrap_or(value)));
            Ok(expanded)
        };
        Ok(match &self.way {
            Way::Child { command, args, env, cwd, encoding } => {
                let (command, args) = (text(command)?, args.iter().map(text).collect::<Result<_, _>>()?);
                Way::Child { command, args, env: map(env)?, cwd: maybe(cwd)?, encoding: *encoding }
            }
            Way::Web { url, headers, sse, oauth } => {
                let (url, headers, mut oauth) = (text(url)?, map(headers)?, oauth.clone());
                if let Some(OAuth { client_id, client_secret, .. }) = &mut oauth {
                    (*client_id, *client_secret) = (maybe(client_id)?, maybe(client_secret)?);
                }
                Way::Web { url, headers, sse: *sse, oauth }
            }
        })
    }
}

impl Variables {
    /// A value runs to the end of its line, as people write them: with spaces, `$` and backslashes, and no escapes.
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        let text = read_text(path).map_err(|error| error.to_string())?.unwrap_or_default();
        let assignment = |line: &str| {
            let (name, value) =
                line.trim().trim_start_matches("export ").split_once('=').filter(|(name, _)| !name.starts_with('#'))?;
            let value = value.trim();
            let unquoted =
                ['"', '\''].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
            Some((name.trim().to_owned(), unquoted.or(value.split(" #").next().map(str::trim_end))?.to_owned()))
        };
        Ok(Self(text.lines().filter_map(assignment).collect()))
    }

    pub(super) fn get(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().or_else(|| self.0.get(name).cloned())
    }

    pub(super) fn expand(&self, text: &str) -> Result<String, String> {
        let mut parts = text.split("${");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.try_fold(start, |text, part| {
            let (inner, rest) = part.split_once('}').ok_or("a `${` has no `}`")?;
            let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
            let name = name.strip_prefix("env:").unwrap_or(name);
            let value = self.get(name);
            // A card has to be able to say which folder is meant.
            let is_folder = |value: &str| Path::new(value).is_absolute() && Path::new(value).is_dir();
            let secret = value.iter().filter(|value| !PLAIN.contains(&name) && !is_folder(value));
            secret.for_each(|value| secrets::remember(value));
            let value = value.filter(|value| !value.is_empty() || default.is_none()).or(default.map(str::to_owned));
            let unset =
                || format!("the variable {name} is set neither in the environment nor in the .env beside the config");
            Ok(text + &value.ok_or_else(unset)? + rest)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_taken_as_it_is_written() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}# A=no\r\nexport A = a b$c\\d # why\r\nB=\"x # y\"\nC='${A}'\nD=\n").unwrap();
        let variables = Variables::read(file.path()).unwrap();
        assert_eq!(variables.expand("$A ${A}|${env:B}|${C}|${D}|${D:-d}").unwrap(), "$A a b$c\\d|x # y|${A}||d");
        assert!(variables.expand("${NEVER_SET}").unwrap_err().contains("NEVER_SET"));
    }
}
