//! What no rule can lift in a browser: which pages it shows, and where a secret goes.

use std::net::IpAddr;

use url::Url;

use super::{AppName, Facts, Host, Hosts, Policy};
use crate::text::quoted;

pub const SITES: &str = "browser.sites";

/// The browser's own pages that hold nothing and change nothing.
const BLANK: [&str; 4] = ["about:blank", "about:newtab", "about:home", "chrome://newtab/"];

#[derive(Clone, Debug, Default)]
pub struct Browsing {
    /// The page that would be shown, or get input.
    pub page: Option<Url>,
    /// Where its site is.
    pub addresses: Vec<(Host, IpAddr)>,
    /// The input would go to a browser that could be guarded, and is not.
    pub is_unguarded: bool,
    /// It would confirm a file chooser whose file could be anywhere.
    pub is_path_unread: bool,
    pub secret: Option<SecretUse>,
    /// It would change or copy a field that holds a secret.
    pub touches_secret: bool,
}

/// A secret, and the field that it would be typed into.
#[derive(Clone, Debug, Default)]
pub struct SecretUse {
    pub name: String,
    pub is_password: bool,
    /// The field's identity.
    pub field: String,
    /// Of the field's own frame.
    pub site: Option<Host>,
}

/// Where one of `secrets` may go.
#[derive(Clone, Debug, Default)]
pub struct SecretPlaces {
    pub sites: Hosts,
    pub apps: Vec<AppName>,
}

impl Policy {
    pub fn browsing_refusal(&self, facts: &Facts) -> Option<String> {
        let Browsing { page, addresses, secret, touches_secret, is_path_unread, .. } = &facts.browsing;
        let inward = |(host, address): &(Host, IpAddr)| self.sites.as_ref()?.refusal(SITES, host, *address);
        let is_web =
            |page: &Url| ["http", "https", "file", "blob"].contains(&page.scheme()) || BLANK.contains(&page.as_str());
        if let Some(page) = page.as_ref().filter(|page| !is_web(page)) {
            return Some(format!(
                "a guarded browser shows web pages and files, and no {}: address (launch opens another tab)",
                page.scheme()
            ));
        }
        match secret {
            Some(secret) => self.secret_refusal(facts, secret),
            None if *touches_secret => {
                Some("the field holds a secret, which only a secret may replace. Tab or a click leaves it".into())
            }
            None if *is_path_unread => {
                Some("the file may be outside files.roots. Type its whole path, or use fill_form".into())
            }
            None => addresses.iter().find_map(inward),
        }
    }

    fn secret_refusal(&self, facts: &Facts, SecretUse { name, is_password, site, .. }: &SecretUse) -> Option<String> {
        let is_listed = self.secrets.get(name).is_some_and(|places| {
            let lists = |app| places.apps.iter().any(|listed| listed.is(app));
            site.as_ref().is_some_and(|site| places.sites.lists(site))
                || (!facts.reaches.is_empty() && facts.reaches.iter().all(lists))
        });
        let place = site.as_ref().map_or_else(|| "this app or frame".into(), Host::to_string);
        match is_password {
            true => (!is_listed).then(|| format!("{place} is not listed for the secret {}", quoted(name))),
            false => Some(format!("the secret {} goes only into a password field", quoted(name))),
        }
    }
}
