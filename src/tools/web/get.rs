//! One HTTP GET, to addresses that have been checked and to no others.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use url::Url;

use crate::http;
use crate::outcome::{Refusal, Result, Status};
use crate::policy::{Host, Hosts, WEB_ALLOW};
use crate::text::{clip, size, visible};
use crate::tools::Context;

/// After unpacking.
const LARGEST: usize = 10_000_000;
const CONNECTING: Duration = Duration::from_secs(10);

pub enum Answer {
    Redirect(Url),
    /// `kind` is the content type in lower case, with its parameters.
    Body {
        kind: String,
        bytes: Vec<u8>,
    },
}

/// The addresses that a host has without a name server being asked.
pub fn known_addresses(host: &Host) -> Vec<IpAddr> {
    if let Some(address) = host.address() {
        return vec![address];
    }
    let table = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let address = |line: &str| {
        let mut words = line.split('#').next()?.split_whitespace();
        let address = words.next()?.parse().ok()?;
        words.any(|name| host.domain().is_some_and(|wanted| wanted.eq_ignore_ascii_case(name))).then_some(address)
    };
    table.lines().filter_map(address).collect()
}

/// `guard` is `None` for an address that the config itself gives.
pub fn get(cx: &Context, url: &Url, host: &Host, guard: Option<&Hosts>) -> Result<Answer> {
    let failed = |error: &dyn std::error::Error| {
        Status::Failed.because(format!("{host} did not answer: {}.", http::cause(error)))
    };
    cx.wait(async {
        // A proxy would connect to an address that cannot be checked.
        let mut client =
            http::client().no_proxy().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECTING);
        if let Some(name) = url.domain() {
            let mut found: Vec<SocketAddr> =
                known_addresses(host).into_iter().map(|ip| (ip, host.port()).into()).collect();
            if found.is_empty() {
                found.extend(tokio::net::lookup_host((name, host.port())).await.map_err(|error| failed(&error))?);
            }
            if let Some(reason) = found.iter().find_map(|address| guard?.refusal(WEB_ALLOW, host, address.ip())) {
                return Err(Status::DeniedByPolicy.because(format!("Refused: {reason}.")));
            }
            client = client.resolve_to_addrs(name, &found);
        }
        let request = client.build().map_err(|error| failed(&error))?.get(url.clone());
        let request = request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5");
        let mut response = request.send().await.map_err(|error| failed(&error.without_url()))?;

        let header =
            |name| response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        let (status, kind) = (response.status(), header(CONTENT_TYPE).unwrap_or_default().to_lowercase());
        if let Some(next) = header(LOCATION).filter(|_| status.is_redirection()) {
            return url.join(&next).map(Answer::Redirect).map_err(|error| failed(&error));
        } else if !status.is_success() {
            let ours = if matches!(status.as_u16(), 404 | 410) { Status::NotFound } else { Status::Failed };
            let start = if kind.contains("html") { None } else { response.chunk().await.ok().flatten() };
            let said = start
                .map(|body| format!(" It said: {}", visible(&clip(&String::from_utf8_lossy(&body), 1000))))
                .unwrap_or_default();
            return Err(ours.because(format!("{host} answered {status}.{said}")).with("http_status", status.as_u16()));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| failed(&error.without_url()))? {
            bytes.extend(chunk);
            if bytes.len() > LARGEST {
                return Err(too_large());
            }
        }
        Ok(Answer::Body { kind, bytes })
    })?
}

fn too_large() -> Refusal {
    Status::TooLarge.because(format!("The page is larger than {}.", size(LARGEST as u64)))
}
