//! The config file and the profile, merged into the settings that a server runs with.

mod browser;
pub mod edit;
mod handoff;
mod home;
mod limits;
mod notify;
mod parse;
mod reach;
mod servers;
mod variables;
mod written;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};

pub use self::browser::keyring_entry;
use self::browser::{BrowserFile, SecretFile};
pub use self::handoff::Recipient;
pub use self::home::Home;
use self::limits::LimitsFile;
pub use self::limits::{Bucket, Limits, Rate, Span};
pub use self::notify::Notify;
use self::notify::NotifyFile;
pub use self::parse::{ConfigError, line_after, parse_text, read_text};
pub use self::reach::{ContextFiles, Search, Shell, Undo};
use self::reach::{FilesFile, WebFile, place, place_pattern};
use self::servers::{Charset, Names, ServerEntries};
pub use self::servers::{Contact, Mcp, OAuth, Server, Way};
pub use self::written::as_written;
use crate::links;
use crate::policy::{
    AppName, Apps, Chord, Host, Level, Lexicon, Policy, Roots, Rule, SecretPlaces, Verdict, Words, built_in,
};
use crate::text::{quoted, quoted_path, suggestion};

const PROFILES: [(&str, &str); 4] = [
    ("default", include_str!("../../policies/default.yaml")),
    ("form-fill", include_str!("../../policies/form-fill.yaml")),
    ("observe", include_str!("../../policies/observe.yaml")),
    ("workspace", include_str!("../../policies/workspace.yaml")),
];
const STOP_KEY: &str = "ctrl+alt+shift+Escape";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "deskgate config")]
struct ConfigFile {
    /// For editors.
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// `default`, `workspace`, `observe`, `form-fill`, or the path of a policy file.
    profile: Option<String>,
    apps: Apps,
    limits: LimitsFile,
    approval: Approval,
    levels: Levels,
    rules: Vec<Rule>,
    files: FilesFile,
    web: WebFile,
    /// With this key, a browser that deskgate launches is guarded.
    #[serde(deserialize_with = "browser::present")]
    browser: Option<BrowserFile>,
    /// Passwords that an agent can have typed, by name, and never gets.
    secrets: BTreeMap<String, SecretFile>,
    shell: Shell,
    mcp: Mcp,
    mcp_servers: ServerEntries,
    /// The tools to try for each name.
    capabilities: BTreeMap<String, Names>,
    lexicon: Words,
    /// By the name of a tool.
    tools: BTreeMap<String, ToolSettings>,
    desktop: DesktopFile,
    record: Record,
    context_files: ContextFiles,
    /// Other agents that work can be handed to, by name.
    handoff: BTreeMap<String, Recipient>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProfileFile {
    observe_only: bool,
    by_effect: bool,
    levels: Levels,
    limits: LimitsFile,
    rules: Vec<Rule>,
}

/// L1 always runs and L3 has no blanket switch, so there is one level to set.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Levels {
    /// For ordinary changes.
    #[serde(rename = "L2")]
    l2: Option<Verdict>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approval {
    /// How long a call waits before it answers `pending`.
    pub wait: Span,
    /// How long a request lasts.
    pub expire: Span,
    /// `auto` is a notification, or else the panel.
    pub alert: Alert,
    /// Whatever would ask is denied.
    pub unattended: bool,
    /// The client's own dialog may answer too.
    pub via_client: bool,
    /// Where each card is sent too.
    notify: Vec<NotifyFile>,
}

impl Default for Approval {
    fn default() -> Self {
        Self {
            wait: Span::secs(45),
            expire: Span::secs(600),
            alert: Alert::Auto,
            unattended: false,
            via_client: false,
            notify: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Alert {
    Auto,
    None,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ToolSettings {
    /// 30000 by default.
    timeout_ms: Option<std::num::NonZeroU32>,
    permission_level: Option<Level>,
    param_encoding: Option<Charset>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BackendChoice {
    #[default]
    Auto,
    X11,
    Wayland,
    Portable,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct DesktopFile {
    backend: BackendChoice,
    /// The chord that stops every agent: ctrl+alt+shift+Escape by default.
    stop_key: Option<Chord>,
    /// Take screenshots of a Wayland desktop that deskgate cannot drive, though nothing in them can be hidden.
    unmasked_on_wayland: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Record {
    /// Also for logs and pictures.
    pub keep: Span,
    pub max_calls: std::num::NonZeroU32,
    /// Keep pictures for cards and the timeline.
    pub pictures: bool,
}

impl Default for Record {
    fn default() -> Self {
        let max_calls = std::num::NonZeroU32::MIN.saturating_add(999_999);
        Self { keep: Span::secs(30 * 24 * 3600), max_calls, pictures: true }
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
    /// `--trust-config`: it counts as it is on the disk.
    pub trusted: bool,
    /// It is for the calls of a client's own tools.
    pub is_hook: bool,
    pub profile: Option<String>,
    pub allow: Vec<AppName>,
    pub home: Home,
}

impl Source {
    /// What a file's accepted text is stored under. The default config is one file under any of its endings, so that a
    /// new one beside it is a change.
    pub fn key(&self, path: &Path) -> PathBuf {
        if path == self.file && self.is_default { path.with_extension("") } else { path.to_owned() }
    }

    pub fn usual(home: &Home) -> Self {
        let (file, home) = (home.config_file(), home.clone());
        Self {
            file,
            named: false,
            is_default: true,
            trusted: false,
            is_hook: false,
            profile: None,
            allow: Vec::new(),
            home,
        }
    }

    pub fn at(home: &Home, file: PathBuf) -> Self {
        let usual = Self::usual(home);
        if file == usual.file { usual } else { Self { file, named: true, is_default: false, ..usual } }
    }

    /// As a server that started now would find it.
    pub fn found_again(&self) -> Self {
        let folder = self.file.parent().filter(|_| !self.named);
        Self { file: folder.map_or_else(|| self.file.clone(), home::config_in), ..self.clone() }
    }
}

pub struct Settings {
    pub profile: String,
    pub policy: Policy,
    /// As the config has them, with their links.
    #[cfg_attr(windows, expect(dead_code, reason = "it is for the sandbox"))]
    pub spelt_roots: Vec<PathBuf>,
    pub lexicon: Lexicon,
    pub limits: Limits,
    pub approval: Approval,
    pub notify: Vec<Notify>,
    pub backend: BackendChoice,
    pub stop_key: Chord,
    pub unmasked_on_wayland: bool,
    pub record: Record,
    pub undo: Undo,
    pub context_files: ContextFiles,
    pub handoff: BTreeMap<String, Recipient>,
    pub search: Option<Search>,
    pub shell: Shell,
    pub mcp: Mcp,
    pub servers: Vec<Server>,
    /// The tools to try for each, in order.
    pub capabilities: BTreeMap<String, Vec<String>>,
    /// The files that it was read from.
    pub files: Vec<PathBuf>,
    /// What loads, but does less than its author probably meant.
    pub warnings: Vec<String>,
    /// Each one's `value` as it is written.
    secrets: BTreeMap<String, Option<String>>,
    timeouts: HashMap<String, Duration>,
    encodings: HashMap<String, &'static encoding_rs::Encoding>,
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

        let in_section = |section, (word, what): (String, String)| {
            ConfigError::new(&source.file, parse::line_after(&text, section, &word), what)
        };
        let mut servers =
            config.mcp_servers.into_servers(&config.mcp, folder).map_err(|wrong| in_section("mcp_servers", wrong))?;
        let is_unknown = |name: &&String| {
            !tools.contains(&name.as_str()) && !servers.iter().any(|server| name.starts_with(&server.prefix))
        };
        let mut capabilities = BTreeMap::<String, Vec<String>>::new();
        let usual: BTreeMap<String, Names> = built_in(include_str!("../../policies/capabilities.yaml"));
        for (capability, names) in config.capabilities.iter().chain(&usual) {
            capabilities.entry(capability.clone()).or_default().extend_from_slice(names.as_slice());
        }
        let searching = if let Some(Search::Tool(name)) = &config.web.search { Some(name) } else { None };
        let is_indirect = |name: &str| ["capability_call", "skill_run", "approval_wait"].contains(&name);
        let is_circle =
            |name: &&String| is_indirect(name) || (Some(*name) == searching && tools.contains(&name.as_str()));
        if let Some(name) = capabilities.values().flatten().chain(searching).find(is_circle) {
            return Err(at(name, format!("{} cannot stand for a capability or a search", quoted(name))));
        }
        // A rule may also name a pattern, or a request such as `resources/read`.
        let ruled = config.rules.iter().filter_map(|rule| rule.when.tool.as_ref());
        let ruled = ruled.filter(|name| !name.contains(['*', '/']) && is_unknown(&&name.to_lowercase()));
        let mapped = config.capabilities.values().flat_map(Names::as_slice).map(|name| ("capabilities", name));
        let named = mapped.chain(searching.map(|name| ("web.search", name))).chain(ruled.map(|name| ("rules", name)));
        let lacking = |name| format!("there is no tool {}.{}", quoted(name), suggestion(name, tools.iter().copied()));
        if let Some(name) = config.tools.keys().find(is_unknown) {
            return Err(at(name, lacking(name)));
        }
        let unknown: Vec<String> =
            named.filter(|(_, name)| is_unknown(name)).map(|(key, name)| format!("{key}: {}", lacking(name))).collect();

        let mut files = vec![source.file.clone()];
        let name = source.profile.as_ref().or(config.profile.as_ref()).map_or("default", String::as_str);
        let mut profile: ProfileFile = match PROFILES.iter().find(|(known, _)| *known == name) {
            Some((_, yaml)) => built_in(yaml),
            None => {
                let given = source.profile.as_ref().map(|name| std::path::absolute(name).unwrap_or_default());
                let path = given.unwrap_or_else(|| folder.join(links::expand(name)));
                let hint = suggestion(name, PROFILES.map(|(known, _)| known));
                let missing = || at(name, format!("{} is neither a built-in profile nor a file.{hint}", quoted(name)));
                files.push(path.clone());
                parse::parse(&path, &read(&path)?.ok_or_else(missing)?)?
            }
        };

        for app in &source.allow {
            if config.apps.allow.iter().all(|listed| listed.as_str() != app.as_str()) {
                config.apps.allow.push(app.clone());
            }
        }
        let in_rules = config.rules.iter_mut().chain(&mut profile.rules).filter_map(|rule| rule.when.app.as_mut());
        let elsewhere = in_rules.chain(config.secrets.values_mut().flat_map(|secret| &mut secret.apps));
        for app in config
            .apps
            .allow
            .iter_mut()
            .chain(&mut config.apps.hide)
            .chain(&mut config.apps.confine)
            .chain(elsewhere)
            .filter(|it| it.is_path())
        {
            *app = place(folder, app.as_str()).to_string_lossy().parse().map_err(|error| at(app.as_str(), error))?;
        }
        if config.files.roots.iter().any(|root| root.trim().is_empty()) {
            return Err(at("roots", "a root cannot be empty".into()));
        }
        let spelt_roots =
            config.files.roots.iter().map(|root| folder.join(links::expand(root)).components().collect()).collect();
        let roots: Vec<PathBuf> = config.files.roots.iter().map(|root| place(folder, root)).collect();
        // A sandbox keeps what it was started with.
        let given = format!("{roots:?} {:?} {:?}", config.shell.read, config.shell.network);
        config.shell.read.iter_mut().for_each(|path| *path = place(folder, &path.to_string_lossy()));
        for rule in config.rules.iter_mut().chain(&mut profile.rules) {
            if let Some(pattern) = &mut rule.when.path {
                *pattern =
                    place_pattern(folder, pattern.as_str()).try_into().map_err(|error| at(pattern.as_str(), error))?;
            }
            let base = roots.first().map_or(folder, |root| root);
            if let Some((example, what)) = rule.failing_example(&|path| place(base, path)) {
                return Err(ConfigError::new(&source.file, parse::line_after(&text, "examples", example), what));
            }
        }
        config.handoff.values_mut().for_each(|recipient| recipient.place(folder));
        let notify = config.approval.notify.iter().map(|entry| entry.read(folder).map_err(|what| at("notify", what)));
        let notify: Vec<Notify> = notify.collect::<Result<_, _>>()?;
        let answering_hosts = notify.iter().filter(|it| it.is_ntfy).filter_map(|it| Host::of(&it.url)).collect();
        // Both names of a link are closed: writing to one follows it, and deleting it does not.
        let own = source.home.folders().into_iter().chain(files.clone()).chain(std::env::current_exe());
        let has_variables = servers.iter().any(|server| server.contact.has_variables())
            || !config.secrets.is_empty()
            || !notify.is_empty();
        let own = own.chain(has_variables.then(|| folder.join(".env")));
        let own = own.chain(config.handoff.values().flat_map(Recipient::own_files).cloned());
        let own = own.flat_map(|path| [links::resolve(&path), links::resolve_folder(&path)]).flatten().collect();

        servers.iter_mut().filter_map(|it| it.contact.sandbox.as_mut()).for_each(|sandbox| sandbox.clone_from(&given));

        let idle =
            config.rules.iter().zip(1..).filter_map(|(rule, nth)| Some(format!("rule {nth}: {}", rule.warning()?)));
        let missing = roots.iter().filter(|root| !root.is_dir());
        let missing = missing.map(|root| format!("the root {} is no folder", quoted_path(root)));
        let secrets = &config.secrets;
        let open =
            secrets.iter().filter_map(|(name, it)| Some(format!("the secret {}: {}", quoted(name), it.warning()?)));
        let stray = config
            .apps
            .confine
            .iter()
            .filter(|it| config.apps.allow.iter().all(|app| !app.as_str().ends_with(it.as_str())));
        let stray = Vec::from_iter(
            stray.map(|it| format!("apps.confine names {}, and apps.allow does not", quoted(it.as_str()))),
        );
        let warnings = idle.chain(stray).chain(missing).chain(unknown).chain(open);
        let places = |it: &SecretFile| SecretPlaces { sites: it.sites.clone(), apps: it.apps.clone() };
        let network = config.shell.network.hosts();
        let base: ProfileFile = built_in(PROFILES[0].1);
        Ok(Self {
            profile: name.to_owned(),
            warnings: warnings.collect(),
            limits: Limits::merged([&base.limits, &profile.limits, &config.limits]),
            approval: config.approval,
            notify,
            backend: config.desktop.backend,
            stop_key: config.desktop.stop_key.unwrap_or_else(|| built_in(STOP_KEY)),
            unmasked_on_wayland: config.desktop.unmasked_on_wayland,
            record: config.record,
            undo: config.files.undo(),
            context_files: config.context_files,
            handoff: config.handoff,
            search: config.web.search,
            shell: config.shell,
            mcp: config.mcp,
            servers,
            capabilities,
            encodings: per_tool(&config.tools, |tool| Some(tool.param_encoding?.0)),
            secrets: secrets.iter().map(|(name, secret)| (name.clone(), secret.value.clone())).collect(),
            files,
            spelt_roots,
            lexicon: Lexicon::new(config.lexicon),
            timeouts: per_tool(&config.tools, |tool| Some(Duration::from_millis(tool.timeout_ms?.get().into()))),
            policy: Policy {
                observe_only: profile.observe_only,
                by_effect: profile.by_effect,
                network,
                answering_hosts,
                apps: config.apps,
                files: Roots { roots, own, are_everywhere: source.is_hook },
                web: config.web.allow,
                sites: config.browser.map(|browser| browser.sites),
                secrets: secrets.iter().map(|(name, secret)| (name.clone(), places(secret))).collect(),
                l2: config.levels.l2.or(profile.levels.l2).unwrap_or(Verdict::Notify),
                user_rules: config.rules,
                profile_rules: profile.rules,
                tool_levels: per_tool(&config.tools, |tool| tool.permission_level),
            },
        })
    }

    /// `server` is the name of the tool's own, if it has one.
    pub fn timeout(&self, tool: &str, server: Option<&str>) -> Duration {
        let of_server = || self.servers.iter().find(|known| Some(known.name.as_str()) == server)?.timeout;
        self.timeouts.get(tool).copied().or_else(of_server).unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn encoding(&self, tool: &str) -> Option<&'static encoding_rs::Encoding> {
        self.encodings.get(tool).copied()
    }

    /// The server that a tool would be of, going by its prefix.
    pub fn server_of(&self, tool: &str) -> Option<&Server> {
        let fitting = self.servers.iter().rev().filter(|server| tool.starts_with(&server.prefix));
        fitting.max_by_key(|server| server.prefix.len())
    }

    /// A sentence on each server that cannot start, because a `${VAR}` has no value.
    pub fn unset_variables(&self) -> impl Iterator<Item = String> {
        let wanted = self.servers.iter().filter(|server| server.enabled);
        wanted.filter_map(|server| {
            Some(format!("the server {} cannot start: {}", quoted(&server.name), server.contact.expanded().err()?))
        })
    }
}

/// The JSON schema of the config file, for editors.
pub fn schema() -> serde_json::Value {
    let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<ConfigFile>().to_value()
}

fn per_tool<T>(tools: &BTreeMap<String, ToolSettings>, get: impl Fn(&ToolSettings) -> Option<T>) -> HashMap<String, T> {
    tools.iter().filter_map(|(name, tool)| Some((name.clone(), get(tool)?))).collect()
}
