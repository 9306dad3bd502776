//! `mcp_servers`, in both of the shapes that people already have: a map by name, and a list of entries with `name`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::Encoding;
use schemars::JsonSchema;
use schemars::Schema;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::limits::Span;
use crate::encoding;
use crate::policy::{Level, wildcard};
use crate::text::quoted;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// Before each server's name.
    prefix: String,
    pub max_tools_per_server: Option<std::num::NonZeroUsize>,
}

impl Default for Mcp {
    fn default() -> Self {
        Self { prefix: "mcp_".into(), max_tools_per_server: None }
    }
}

#[derive(Clone)]
pub struct Server {
    pub name: String,
    pub contact: Contact,
    pub prefix: String,
    pub level: Option<Level>,
    /// Its annotations may lower a tool's level.
    pub trusted: bool,
    pub enabled: bool,
    pub tools: Filter,
    pub timeout: Option<Duration>,
}

/// How a server is reached, with its `${VAR}` still in place. A change to this restarts it.
#[derive(Clone, Debug, PartialEq)]
pub struct Contact {
    pub way: Way,
    pub sampling: bool,
    /// Set if it runs in the sandbox, to a text that differs if that does.
    pub sandbox: Option<String>,
    pub connect_timeout: Duration,
    /// The config's folder, where a `.env` may be.
    pub folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    Child {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<String>,
        encoding: Option<&'static Encoding>,
    },
    /// `sse` is `None` if the config does not say which of the two transports it is.
    Web { url: String, headers: BTreeMap<String, String>, sse: Option<bool>, oauth: Option<OAuth> },
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_name: Option<String>,
    pub scope: Option<String>,
    pub redirect_port: Option<u16>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    allow: Option<Names>,
    deny: Option<Names>,
    include: Option<Names>,
    exclude: Option<Names>,
    pub resources: Option<bool>,
    pub prompts: Option<bool>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a name or a list of names")]
pub enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

impl Filter {
    /// `deny` wins over `allow`. As in Hermes, `include` wins over `exclude`, and an empty one is none.
    pub fn lets(&self, names: [&str; 2]) -> bool {
        let has = |list: &Names| list.as_slice().iter().any(|pattern| names.iter().any(|name| wildcard(pattern, name)));
        let include = self.include.as_ref().filter(|include| !include.as_slice().is_empty());
        self.allow.as_ref().is_none_or(has)
            && !self.deny.as_ref().is_some_and(has)
            && include.map_or_else(|| !self.exclude.as_ref().is_some_and(has), has)
    }
}

/// The name of a legacy encoding that JSON can be written in.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct Charset(pub &'static Encoding);

impl TryFrom<String> for Charset {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        let found = encoding::named(&label).ok().filter(|encoding| encoding.is_ascii_compatible());
        found.map(Self).ok_or_else(|| format!("{label:?} is no encoding such as gbk, big5, shift_jis or windows-1252"))
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(extend("enum" = ["stdio", "http", "streamable-http", "streamable_http", "streamableHttp", "sse"]))]
enum Transport {
    Stdio,
    #[serde(alias = "streamable-http", alias = "streamable_http", alias = "streamableHttp")]
    Http,
    Sse,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Auth {
    Oauth,
    Header,
    None,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(transform = with_alias)]
pub(super) struct ServerEntry {
    /// Needed in a list.
    name: Option<String>,
    description: Option<String>,
    /// The program of a server on stdio.
    command: Option<String>,
    #[schemars(with = "Option<Vec<Value>>")]
    args: Option<Vec<String>>,
    #[schemars(with = "Option<BTreeMap<String, Value>>")]
    env: Option<BTreeMap<String, String>>,
    cwd: Option<String>,
    /// The address of a server on HTTP.
    url: Option<String>,
    #[schemars(with = "Option<BTreeMap<String, Value>>")]
    headers: Option<BTreeMap<String, String>>,
    #[serde(alias = "transport")]
    r#type: Option<Transport>,
    /// `oauth` needs `deskgate mcp login`.
    auth: Option<Auth>,
    oauth: Option<OAuth>,
    /// `mcp_NAME_` by default.
    tool_prefix: Option<String>,
    permission_level: Option<Level>,
    /// Its `readOnlyHint` may lower a tool to L1.
    trusted: bool,
    /// It runs in the sandbox, and what it changes can be undone.
    sandbox: bool,
    enabled: Option<bool>,
    disabled: bool,
    tools: Option<Filter>,
    /// It may use the client's model.
    sampling: Value,
    timeout: Option<Span>,
    timeout_ms: Option<std::num::NonZeroU32>,
    connect_timeout: Option<Span>,
    param_encoding: Option<Charset>,
    // Hermes' own tuning, which loads and has no meaning here.
    keepalive_interval: Value,
    idle_timeout_seconds: Value,
    max_lifetime_seconds: Value,
    lifecycle: Value,
    skip_preflight: Value,
    supports_parallel_tool_calls: Value,
    elicitation: Value,
}

/// schemars leaves aliases out.
fn with_alias(entry: &mut Schema) {
    let properties = &mut entry.ensure_object()["properties"];
    properties["transport"] = properties["type"].clone();
}

/// By name, or as a list.
#[derive(Default, JsonSchema)]
#[schemars(extend("type" = ["object", "array", "null"], "additionalProperties" = generator.subschema_for::<ServerEntry>()))]
pub(super) struct ServerEntries(Vec<ServerEntry>);

impl<'de> Deserialize<'de> for ServerEntries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Vec<ServerEntry>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map of servers by name, or a list of servers")
            }

            fn visit_unit<E>(self) -> Result<Self::Value, E> {
                Ok(Vec::new())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                let named = BTreeMap::<String, ServerEntry>::deserialize(MapAccessDeserializer::new(map))?;
                Ok(named.into_iter().map(|(name, entry)| ServerEntry { name: Some(name), ..entry }).collect())
            }
        }
        deserializer.deserialize_any(Either).map(Self)
    }
}

impl ServerEntries {
    /// The error is a word to find its line by, and what is wrong.
    pub fn into_servers(self, mcp: &Mcp, folder: &Path) -> Result<Vec<Server>, (String, String)> {
        let mut servers: Vec<Server> = Vec::new();
        for entry in self.0 {
            let name = entry.name.clone().filter(|name| !name.trim().is_empty());
            let name = name.ok_or(("mcp_servers".to_owned(), "a server in the list has no name".to_owned()))?;
            let twice = servers.iter().any(|server| server.name == name).then_some("is there twice");
            let server = twice.map_or_else(|| entry.into_server(&name, mcp, folder), Err);
            servers.push(server.map_err(|what| (name.clone(), format!("the server {} {what}", quoted(&name))))?);
        }
        Ok(servers)
    }
}

impl ServerEntry {
    fn into_server(self, name: &str, mcp: &Mcp, folder: &Path) -> Result<Server, &'static str> {
        let way = match (self.command, self.url, self.r#type) {
            (Some(command), None, None | Some(Transport::Stdio)) if self.auth != Some(Auth::Oauth) => Way::Child {
                command,
                args: self.args.unwrap_or_default(),
                env: self.env.unwrap_or_default(),
                cwd: self.cwd,
                encoding: self.param_encoding.map(|charset| charset.0),
            },
            (None, Some(url), transport) if transport != Some(Transport::Stdio) => Way::Web {
                url,
                headers: self.headers.unwrap_or_default(),
                sse: transport.map(|transport| transport == Transport::Sse),
                oauth: (self.auth == Some(Auth::Oauth)).then(|| self.oauth.unwrap_or_default()),
            },
            _ => return Err("needs either a command (stdio) or a url (http, sse, oauth)"),
        };
        if self.sandbox && matches!(way, Way::Web { .. }) {
            return Err("has a url, and only a command can run in the sandbox");
        }
        let sampling = match self.sampling.get("enabled").unwrap_or(&self.sampling) {
            Value::Null => false,
            Value::Bool(enabled) => *enabled,
            Value::Object(_) => true,
            _ => return Err("has a `sampling` that is neither true, false nor a map"),
        };
        let plain: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        let prefix = self.tool_prefix.unwrap_or_else(|| format!("{}{plain}_", mcp.prefix));
        if prefix.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-') {
            return Err("has a prefix with other characters than letters, digits, _ and -");
        }
        let connect_timeout = self.connect_timeout.map_or(CONNECT_TIMEOUT, |span| span.0);
        let in_millis = self.timeout_ms.map(|millis| Duration::from_millis(millis.get().into()));
        Ok(Server {
            name: name.into(),
            contact: Contact {
                way,
                sampling,
                sandbox: self.sandbox.then(String::new),
                connect_timeout,
                folder: folder.into(),
            },
            prefix,
            level: self.permission_level,
            trusted: self.trusted,
            enabled: self.enabled.unwrap_or(!self.disabled),
            tools: self.tools.unwrap_or_default(),
            timeout: in_millis.or(self.timeout.map(|span| span.0)).filter(|span| !span.is_zero()),
        })
    }
}
