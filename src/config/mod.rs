//! The config file and the profile, merged into the settings that a server runs with.

mod home;
mod limits;
mod parse;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

pub use self::home::Home;
pub use self::limits::{Bucket, Limits, Rate};
use self::limits::{LimitsFile, Span};
pub use self::parse::{ConfigError, read_text};
use crate::desktop::Backend;
use crate::policy::{AppName, Apps, Level, Lexicon, Policy, Rule, Verdict, Words, built_in};
use crate::text::{quoted, suggestion};

const PROFILES: [(&str, &str); 3] = [
    ("default", include_str!("../../policies/default.yaml")),
    ("form-fill", include_str!("../../policies/form-fill.yaml")),
    ("observe", include_str!("../../policies/observe.yaml")),
];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    profile: Option<String>,
    apps: Apps,
    limits: LimitsFile,
    approval: Approval,
    levels: Levels,
    rules: Vec<Rule>,
    lexicon: Words,
    tools: BTreeMap<String, ToolSettings>,
    desktop: Desktop,
    record: Record,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProfileFile {
    observe_only: bool,
    levels: Levels,
    limits: LimitsFile,
    rules: Vec<Rule>,
}

/// L1 always runs and L3 has no blanket switch, so there is one level to set.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Levels {
    #[serde(rename = "L2")]
    l2: Option<Verdict>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approval {
    pub wait: Span,
    pub expire: Span,
    pub alert: Alert,
    pub unattended: bool,
}

impl Default for Approval {
    fn default() -> Self {
        Self { wait: Span::secs(45), expire: Span::secs(600), alert: Alert::Auto, unattended: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Alert {
    Auto,
    None,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ToolSettings {
    timeout_ms: Option<std::num::NonZeroU32>,
    permission_level: Option<Level>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Desktop {
    backend: Backend,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Record {
    pub keep: Span,
    pub max_calls: std::num::NonZeroU32,
}

impl Default for Record {
    fn default() -> Self {
        Self { keep: Span::secs(30 * 24 * 3600), max_calls: std::num::NonZeroU32::MIN.saturating_add(999_999) }
    }
}

/// Where the settings come from: the command line's part.
#[derive(Clone, Debug)]
pub struct Source {
    pub file: PathBuf,
    /// The file was named by the user, so it has to exist.
    pub named: bool,
    /// It is the one in the config folder.
    pub is_default: bool,
    pub profile: Option<String>,
    pub allow: Vec<AppName>,
}

impl Source {
    /// As a server that started now would find it.
    pub fn found_again(&self) -> Self {
        let folder = self.file.parent().filter(|_| !self.named);
        Self { file: folder.map_or_else(|| self.file.clone(), home::config_in), ..self.clone() }
    }
}

pub struct Settings {
    pub profile: String,
    pub policy: Policy,
    pub lexicon: Lexicon,
    pub limits: Limits,
    pub approval: Approval,
    pub backend: Backend,
    pub record: Record,
    /// What loads, but does less than its author probably meant.
    pub warnings: Vec<String>,
    timeouts: HashMap<String, Duration>,
}

/// Gives a file's text, or `None` if there is no such file.
pub type Reader<'a> = dyn FnMut(&Path) -> Result<Option<String>, ConfigError> + 'a;

impl Settings {
    /// `tools` are the names that the `tools` section may use.
    pub fn load(source: &Source, tools: &[&str], read: &mut Reader) -> Result<Self, ConfigError> {
        let text = match read(&source.file)? {
            None if source.named => return Err(ConfigError::new(&source.file, None, "there is no such file")),
            text => text.unwrap_or_default(),
        };
        let mut config: ConfigFile = parse::parse(&source.file, &text)?;
        let folder = source.file.parent().unwrap_or(Path::new("/"));
        let at = |word: &str, message: String| ConfigError::new(&source.file, parse::line_of(&text, word), message);

        if let Some(name) = config.tools.keys().find(|name| !tools.contains(&name.as_str())) {
            return Err(at(
                name,
                format!("there is no tool {}.{}", quoted(name), suggestion(name, tools.iter().copied())),
            ));
        }

        let name = source.profile.as_ref().or(config.profile.as_ref()).map_or("default", String::as_str);
        let mut profile: ProfileFile = match PROFILES.iter().find(|(known, _)| *known == name) {
            Some((_, yaml)) => built_in(yaml),
            None => {
                let path = if source.profile.is_some() {
                    std::path::absolute(name).unwrap_or_default()
                } else {
                    folder.join(home::expand(name))
                };
                let hint = suggestion(name, PROFILES.map(|(known, _)| known));
                let missing = || at(name, format!("{} is neither a built-in profile nor a file.{hint}", quoted(name)));
                parse::parse(&path, &read(&path)?.ok_or_else(missing)?)?
            }
        };

        config.apps.allow.extend(source.allow.iter().cloned());
        let in_rules = config.rules.iter_mut().chain(&mut profile.rules).filter_map(|rule| rule.when.app.as_mut());
        for app in config.apps.allow.iter_mut().chain(&mut config.apps.hide).chain(in_rules).filter(|app| app.is_path())
        {
            // The OS reports an executable with its links resolved.
            let path = folder.join(home::expand(app.as_str()));
            *app = path
                .canonicalize()
                .unwrap_or(path)
                .to_string_lossy()
                .parse()
                .map_err(|error| at(app.as_str(), error))?;
        }

        let warnings =
            config.rules.iter().zip(1..).filter_map(|(rule, nth)| Some(format!("rule {nth}: {}", rule.warning()?)));
        let base: ProfileFile = built_in(PROFILES[0].1);
        Ok(Self {
            profile: name.to_owned(),
            warnings: warnings.collect(),
            limits: Limits::merged([&base.limits, &profile.limits, &config.limits]),
            approval: config.approval,
            backend: config.desktop.backend,
            record: config.record,
            lexicon: Lexicon::new(config.lexicon),
            timeouts: per_tool(&config.tools, |tool| Some(Duration::from_millis(tool.timeout_ms?.get().into()))),
            policy: Policy {
                observe_only: profile.observe_only,
                apps: config.apps,
                l2: config.levels.l2.or(profile.levels.l2).unwrap_or(Verdict::Notify),
                user_rules: config.rules,
                profile_rules: profile.rules,
                tool_levels: per_tool(&config.tools, |tool| tool.permission_level),
            },
        })
    }

    pub fn timeout(&self, tool: &str) -> Duration {
        self.timeouts.get(tool).copied().unwrap_or(DEFAULT_TIMEOUT)
    }
}

fn per_tool<T>(tools: &BTreeMap<String, ToolSettings>, get: impl Fn(&ToolSettings) -> Option<T>) -> HashMap<String, T> {
    tools.iter().filter_map(|(name, tool)| Some((name.clone(), get(tool)?))).collect()
}
