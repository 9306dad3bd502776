//! Hosts and addresses: which ones the config lists, and which are not on the public internet.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Finding, Kind, Level};

pub const WEB_ALLOW: &str = "web.allow";
pub const SHELL_NETWORK: &str = "shell.network";

/// Names with these endings cannot belong to a stranger, who could point them at any address.
const LOCAL_ENDINGS: [&str; 5] = [".localhost", ".local", ".lan", ".internal", ".home.arpa"];

/// Where a request goes, as its URL says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    name: url::Host,
    port: u16,
}

impl Host {
    pub fn of(url: &url::Url) -> Option<Self> {
        let name = match url.host()?.to_owned() {
            url::Host::Domain(name) => url::Host::Domain(name.trim_end_matches('.').to_owned()),
            address => address,
        };
        Some(Self { name, port: url.port_or_known_default()? })
    }

    /// Whether they are the same server, by http or by https.
    pub fn is_same_name(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn domain(&self) -> Option<&str> {
        if let url::Host::Domain(name) = &self.name { Some(name) } else { None }
    }

    /// The address that it has without anybody being asked.
    pub fn address(&self) -> Option<IpAddr> {
        match &self.name {
            url::Host::Ipv4(address) => Some((*address).into()),
            url::Host::Ipv6(address) => Some(address.to_canonical()),
            url::Host::Domain(name) => {
                (name == "localhost" || name.ends_with(".localhost")).then_some(Ipv4Addr::LOCALHOST.into())
            }
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            80 | 443 => write!(f, "{}", self.name),
            port => write!(f, "{}:{port}", self.name),
        }
    }
}

/// An entry of `web.allow`, or a rule's `host`. Without a port it stands for every port.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct HostPattern {
    written: String,
    names: Names,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Names {
    Any,
    Exactly(String),
    /// Holds the ending, with its dot.
    Below(String),
    Addresses(IpNet),
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wrong = || format!("{text:?} is no host such as example.com, *.example.org, 127.0.0.1:8080 or 10.0.0.0/8");
        if let Ok(range) = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self { names: Names::Addresses(range), port: None, written: text });
        }
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| wrong())?)),
            None => (text.as_str(), None),
        };
        let (below, bare) = name.strip_prefix("*.").map_or((false, name), |rest| (true, rest));
        let names = match url::Host::parse(bare.trim_end_matches('.')) {
            _ if name == "*" => Names::Any,
            _ if bare.contains('*') => return Err(wrong()),
            Ok(url::Host::Domain(name)) if below => Names::Below(format!(".{name}")),
            Ok(url::Host::Domain(name)) => Names::Exactly(name),
            Ok(url::Host::Ipv4(address)) if !below => Names::Addresses(IpAddr::from(address).into()),
            Ok(url::Host::Ipv6(address)) if !below => Names::Addresses(IpAddr::from(address).into()),
            _ => return Err(wrong()),
        };
        Ok(Self { names, port, written: text })
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.written
    }
}

impl HostPattern {
    pub fn matches(&self, host: &Host) -> bool {
        self.port.is_none_or(|port| port == host.port)
            && match &self.names {
                Names::Any => true,
                Names::Exactly(name) => host.domain() == Some(name),
                Names::Below(ending) => host.domain().is_some_and(|name| name.ends_with(ending)),
                Names::Addresses(range) => host.address().is_some_and(|address| range.contains(&address)),
            }
    }

    pub fn is_any(&self) -> bool {
        matches!(self.names, Names::Any)
    }

    /// Whether it lets `host` be reached at an address that is not public.
    fn opens(&self, host: &Host, address: IpAddr) -> bool {
        let is_local = |name: &str| !name.contains('.') || LOCAL_ENDINGS.iter().any(|ending| name.ends_with(ending));
        match &self.names {
            Names::Any => false,
            Names::Exactly(name) | Names::Below(name) => self.matches(host) && is_local(name),
            Names::Addresses(range) => {
                self.port.is_none_or(|port| port == host.port) && range.contains(&address.to_canonical())
            }
        }
    }
}

/// A list such as `web.allow`. Its methods take its `key` in the config, to name it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Hosts(pub Vec<HostPattern>);

impl Hosts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it is listed, and not just by `*`.
    pub fn names(&self, host: &Host) -> bool {
        self.0.iter().any(|pattern| !pattern.is_any() && pattern.matches(host))
    }

    #[cfg(unix)]
    pub fn has_loopback(&self) -> bool {
        self.0.iter().any(|pattern| match &pattern.names {
            Names::Exactly(name) => name == "localhost",
            Names::Addresses(range) => range.network().is_loopback(),
            _ => false,
        })
    }

    pub fn lists(&self, host: &Host) -> bool {
        self.0.iter().any(|pattern| pattern.matches(host))
    }

    /// A URL can carry anything that the agent has read, so fetching one from a stranger is sending.
    pub fn finding(&self, key: &str, host: &Host) -> Finding {
        let finding = match self.lists(host) {
            true => Finding::new(Level::L1, None, format!("{host} is in {key}")),
            false => {
                let what = if key == SHELL_NETWORK { "whatever is sent" } else { "the URL" };
                Finding::new(Level::L3, Some(Kind::Send), format!("{host} is not in {key}, and would get {what}"))
            }
        };
        Finding { about: About::host(host.clone()), ..finding }
    }

    pub fn refusal(&self, key: &str, host: &Host, address: IpAddr) -> Option<String> {
        let class = class(address).filter(|_| !self.0.iter().any(|pattern| pattern.opens(host, address)))?;
        Some(format!("{host} is at the {class} address {address}, which {key} does not list"))
    }
}

pub fn is_public(address: IpAddr) -> bool {
    class(address).is_none()
}

/// What an address is, unless it is public.
fn class(address: IpAddr) -> Option<&'static str> {
    match address.to_canonical() {
        IpAddr::V4(address) => match address.octets() {
            [0 | 127, ..] => Some("loopback"),
            [169, 254, ..] => Some("link-local"),
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Some("private"),
            // The last of these is a cloud's own service, at what looks like a public address.
            [192, 0, 0 | 2, _]
            | [198, 18 | 19, ..]
            | [198, 51, 100, _]
            | [203, 0, 113, _]
            | [224..=255, ..]
            | [168, 63, 129, 16] => Some("reserved"),
            _ => None,
        },
        IpAddr::V6(address) => {
            let inner = |high: u16, low: u16| class(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
            match address.segments() {
                _ if address == Ipv6Addr::LOCALHOST || address.is_unspecified() => Some("loopback"),
                // NAT64 and 6to4 lead to the IPv4 address inside them.
                [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => inner(high, low),
                [0xfe80..=0xfebf, ..] => Some("link-local"),
                [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Some("private"),
                [0x2001, 0 | 0xdb8, ..] | [..=0x1fff | 0x4000.., ..] => Some("reserved"),
                _ => None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::built_in;

    fn host(name: &str) -> Host {
        Host::of(&format!("http://{name}/").parse().unwrap()).unwrap()
    }

    #[test]
    fn every_address_has_its_class() {
        for (expected, addresses) in [
            (Some("loopback"), "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1"),
            (Some("link-local"), "169.254.0.7 fe80::1 ::ffff:169.254.0.7 2002:a9fe:7::"),
            (Some("private"), "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd12::1"),
            (Some("reserved"), "224.0.0.1 255.255.255.255 198.18.0.1 192.0.2.1 ff02::1 ::7f00:1 2001::1"),
            (None, "9.9.9.9 172.32.0.1 172.15.0.1 100.128.0.1 2a00:1450::1 64:ff9b::909:909 ::ffff:9.9.9.9"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(class(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_pattern_matches_whole_names() {
        let hosts: Hosts = built_in("['*.example.org', Example.com, 'bücher.de', '127.0.0.1:8080', '[::1]:81']");
        for name in "a.example.org a.b.EXAMPLE.org. example.com:81 xn--bcher-kva.de 0x7f.1:8080 [::1]:81".split(' ') {
            assert!(hosts.lists(&host(name)), "{name}");
        }
        for name in ["badexample.org", "example.org", "a.example.com", "example.com@b.net", "127.0.0.1:8081", "[::1]"] {
            assert!(!hosts.lists(&host(name)), "{name}");
        }
        for wrong in ["https://example.com", "example.com/a", "a*.org", "", "a:b"] {
            assert!(HostPattern::try_from(wrong.to_owned()).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_public_name_does_not_open_a_private_address() {
        let hosts: Hosts = built_in("['*', example.com, nas.lan, 10.1.0.0/16, '127.0.0.1:8080']");
        for (name, address, refused) in [
            ("example.com", "9.9.9.9", false),
            ("example.com", "127.0.0.1", true),
            ("example.com", "10.2.0.1", true),
            ("example.com", "10.1.0.1", false),
            ("nas.lan", "192.168.0.2", false),
            ("other.lan", "192.168.0.2", true),
            ("localhost:8080", "127.0.0.1", false),
            ("localhost:8081", "127.0.0.1", true),
        ] {
            assert_eq!(
                hosts.refusal(WEB_ALLOW, &host(name), address.parse().unwrap()).is_some(),
                refused,
                "{name} {address}"
            );
        }
    }
}
