//! What a guarded browser is about to show or send, as facts and as a step.

use std::net::{IpAddr, ToSocketAddrs};

use itertools::Itertools;
use serde::Deserialize;
use url::Url;

use super::files::Target;
use super::spec::FILE_READ;
use super::web::known_addresses;
use crate::gate::Step;
use crate::outcome::{Result, Status};
use crate::policy::{About, Facts, Finding, Host, Level, Lexicon, Policy, SITES, WebRequest, judge_request};
use crate::secrets::{concealed, scrub};
use crate::text::{clip, digest};

const LONGEST_URL: usize = 2000;
/// Of the requests on one card.
const MOST_LINES: usize = 100;

/// The arguments of `browser/request`. With `held` it stands for requests that wait, and without it can only be explained.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RequestCall {
    method: Option<String>,
    url: String,
    body: String,
    page: bool,
    count: usize,
    pub held: Option<String>,
}

impl RequestCall {
    pub fn read(self, lexicon: &Lexicon) -> Sent {
        let method = self.method.map_or_else(|| "GET".into(), |method| method.to_uppercase());
        Sent::read(
            lexicon,
            &WebRequest { method, url: self.url, body: Some(self.body), is_page: self.page, headers: Vec::new() },
        )
    }
}

/// All that is kept of a request, however large it is.
#[derive(Clone)]
pub struct Sent {
    pub method: String,
    pub url: String,
    is_page: bool,
    pub changes: bool,
    findings: Vec<Finding>,
    /// The fields that say what it is about, and a digest of all.
    subject: String,
    digest: String,
}

impl Sent {
    pub fn read(lexicon: &Lexicon, request: &WebRequest) -> Self {
        let findings = judge_request(lexicon, request);
        Self {
            method: request.method.clone(),
            url: clip(&request.url, LONGEST_URL),
            is_page: request.is_page,
            changes: request.changes(),
            subject: if findings.is_empty() { String::new() } else { request.subject() },
            digest: digest([&request.method, &request.url, request.body.as_deref().unwrap_or_default()]),
            findings,
        }
    }

    /// It has no findings if it is only a part of a page.
    pub fn facts(&self, policy: &Policy) -> Facts {
        let Ok(url) = Url::parse(&self.url) else { return Facts::of(Finding::unknown("its URL cannot be read")) };
        let mut facts = if self.is_page || url.scheme() == "file" { page(policy, &url) } else { Facts::default() };
        if !self.findings.is_empty() {
            facts.findings.retain(|finding| finding.kind.is_some());
            facts.findings.extend(self.findings.clone());
        } else if self.changes && facts.findings.is_empty() {
            facts.findings.push(Finding::new(Level::L1, None, "nothing in the request names a consequence"));
        }
        for Finding { about, .. } in &mut facts.findings {
            (about.method, about.url, about.host) = (Some(self.method.clone()), Some(self.url.clone()), Host::of(&url));
        }
        facts
    }

    /// Once showing it is allowed, its host's name may be looked up. Fails if that leads to a private address.
    pub fn check_address(&self, policy: &Policy) -> Result<()> {
        let host = Url::parse(&self.url).ok().and_then(|url| Host::of(&url)).filter(|_| self.is_page);
        let unlisted = host.zip(policy.sites.as_ref()).filter(|(host, sites)| !sites.lists(host));
        let refusal = unlisted
            .and_then(|(host, sites)| looked_up(&host).into_iter().find_map(|ip| sites.refusal(SITES, &host, ip)));
        refusal.map_or(Ok(()), |reason| Err(Status::DeniedByPolicy.because(format!("Refused: {reason}."))))
    }

    pub fn shown_url(&self) -> String {
        scrub(&concealed(self.url.clone()))
    }

    fn line(&self) -> String {
        format!("{} {} {}", self.method, clip(&self.shown_url(), 300), concealed(self.subject.clone()))
            .trim_end()
            .into()
    }
}

/// One step for requests that are asked about together.
pub fn step<'a>(policy: &Policy, all: impl Iterator<Item = &'a Sent> + Clone) -> Step {
    let (mut facts, count) = (Facts::default(), all.clone().count());
    for one in all.clone().map(|sent| sent.facts(policy)) {
        facts.findings.extend(one.findings);
        facts.files.extend(one.files);
        facts.same_as.extend(one.same_as);
        facts.browsing.addresses.extend(one.browsing.addresses);
        facts.browsing.page = facts.browsing.page.or(one.browsing.page);
    }
    if facts.findings.is_empty() {
        facts.findings.push(Finding::new(Level::L1, None, "it loads a part of a page"));
    }
    let more = |shown: usize| (count > shown).then(|| format!("and {} more", count - shown));
    let first = all.clone().next().map(|sent| format!("{} {}", sent.method, clip(&sent.shown_url(), 200)));
    let mut step = Step::new("let the browser send", first.into_iter().chain(more(1)).join(" "), facts);
    step.description.detail = all.clone().take(MOST_LINES).map(Sent::line).chain(more(MOST_LINES)).join("\n");
    step.binding.unseen.push(digest(all.map(|sent| sent.digest.as_str())));
    step
}

/// What showing a URL in a guarded browser's tab would do.
pub fn page(policy: &Policy, url: &Url) -> Facts {
    let file = url.to_file_path().ok().filter(|_| url.scheme() == "file");
    let file = file.and_then(|path| Target::new(policy, &path.to_string_lossy(), true).ok());
    let mut facts = Facts::of(Finding::look());
    match (file, Host::of(url).zip(policy.sites.as_ref()).filter(|_| url.scheme().starts_with("http"))) {
        (Some(file), _) => facts = Facts { same_as: vec![FILE_READ], ..file.facts(Finding::look()) },
        // No root holds it.
        (None, _) if url.scheme() == "file" => facts.files.push(Default::default()),
        (None, Some((host, sites))) => {
            // Asking a name server about an unlisted host would already tell somebody its name.
            let addresses = match sites.lists(&host) {
                true if sites.names(&host) => Vec::new(),
                true => looked_up(&host),
                false => known_addresses(&host),
            };
            facts.browsing.addresses = addresses.into_iter().map(|address| (host.clone(), address)).collect();
            facts.findings = vec![Finding { about: About::host(host.clone()), ..sites.finding(SITES, &host) }];
        }
        (None, None) => facts.browsing.page = Some(url.clone()),
    }
    facts
}

fn looked_up(host: &Host) -> Vec<IpAddr> {
    let found = host.domain().filter(|_| host.address().is_none()).and_then(|name| (name, 0).to_socket_addrs().ok());
    found.into_iter().flatten().map(|address| address.ip()).chain(host.address()).collect()
}
