//! `web_fetch` and `web_search`. Each redirect is a step of its own, and is judged like the first URL.

mod get;
mod page;
mod search;

use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use serde::Serialize;
use serde_json::Value;
use url::Url;

use self::get::Answer;
pub(super) use self::get::known_addresses;
pub use self::search::WebSearch;
use crate::gate::Step;
use crate::outcome::{Block, Reply, Result, Status, invalid};
use crate::policy::{About, Facts, Finding, Host, WEB_ALLOW};
use crate::text::{counted, quoted};
use crate::tools::{Effect, Next, Plan, PlanContext};

const MOST_REDIRECTS: usize = 10;
const LONGEST_URL: usize = 8000;
const PAGE: usize = 30_000;
/// How long the later pages of a document come from memory.
const FRESH: Duration = Duration::from_secs(600);

/// Get a web page as Markdown. A host that is not listed waits for a person.
#[derive(Deserialize, JsonSchema)]
pub struct WebFetch {
    url: String,
    /// Of a long document
    #[schemars(range(min = 1), extend("default" = 1))]
    page: usize,
}

#[derive(Serialize, Deserialize)]
struct Hop {
    url: String,
    redirects: usize,
}

/// The document that a client fetched last.
pub struct Document {
    asked: Url,
    found: Url,
    at: Instant,
    title: String,
    text: String,
}

impl Plan for WebFetch {
    fn plan(&self, cx: &PlanContext, progress: &Value) -> Result<Step<Effect>> {
        let (asked, page, hop) = (parse(&self.url)?, self.page, Option::<Hop>::deserialize(progress)?);
        let (url, redirects) =
            hop.map_or(Ok((asked.clone(), 0)), |hop| parse(&hop.url).map(|url| (url, hop.redirects)))?;
        let host = Host::of(&url).ok_or_else(|| invalid("The URL has no host."))?;
        let verb = if redirects > 0 { "follow a redirect to" } else { "fetch a page from" };
        let mut step = reaching(verb, &host, url.as_str());
        if let Some(read) = cx.last_page().filter(|read| page > 1 && read.asked == asked && read.at.elapsed() < FRESH) {
            return Ok(step.doing(move |_| read.page(page)));
        }

        // Asking a name server already tells somebody the name, so that waits for the permit.
        let addresses = get::known_addresses(&host).into_iter().map(|address| (host.clone(), address)).collect();
        step.facts = Facts { addresses, ..Facts::of(cx.settings.policy.web.finding(WEB_ALLOW, &host)) };
        let action: Effect = Box::new(move |cx| match get::get(cx, &url, &host, Some(&cx.settings.policy.web))? {
            Answer::Redirect(_) if redirects == MOST_REDIRECTS => {
                Err(Status::Failed.because(format!("The page redirects more than {MOST_REDIRECTS} times.")))
            }
            Answer::Redirect(next) if !is_web(&next) => {
                Err(Status::DeniedByPolicy.because(format!("The page redirects to a {} URL.", quoted(next.scheme()))))
            }
            Answer::Redirect(next) => {
                Ok(Next::Again(serde_json::to_value(Hop { url: next.into(), redirects: redirects + 1 })?))
            }
            Answer::Body { kind, bytes } if kind.starts_with("image/") && !kind.contains("svg") => {
                super::files::picture(&bytes).map(Next::Done)
            }
            Answer::Body { kind, bytes } => {
                let (title, text) = page::read(&url, &kind, &bytes)?;
                let document = Arc::new(Document { asked, found: url, at: Instant::now(), title, text });
                cx.session().page = Some(Arc::clone(&document));
                document.page(page).map(Next::Done)
            }
        });
        Ok(step.with(action))
    }
}

/// A step that only looks at `host`. `what` is the URL or the query.
fn reaching(verb: &str, host: &Host, what: &str) -> Step {
    let facts = Facts::of(Finding { about: About::host(host.clone()), ..Finding::look() });
    let mut step = Step::new(verb, host.to_string(), facts);
    (step.description.label, step.description.detail, step.binding.unseen) =
        (what.into(), what.into(), vec![what.into()]);
    step
}

fn is_web(url: &Url) -> bool {
    ["http", "https"].contains(&url.scheme())
}

fn parse(given: &str) -> Result<Url> {
    if given.len() > LONGEST_URL {
        return Err(Status::TooLarge.because(format!("A URL has at most {LONGEST_URL} bytes.")));
    }
    let wrong = || invalid("`url` has to be a whole http:// or https:// address.");
    let mut url = Url::parse(given).ok().filter(is_web).ok_or_else(wrong)?;
    url.set_fragment(None);
    Ok(url)
}

impl Document {
    fn page(&self, wanted: usize) -> Result<Reply> {
        let (mut pages, mut rest) = (Vec::new(), self.text.as_str());
        while rest.len() > PAGE {
            let most = rest.get(..rest.floor_char_boundary(PAGE)).unwrap_or_default();
            let breaks = ["\n\n", "\n", " "].into_iter().filter_map(|gap| Some(most.rfind(gap)? + gap.len()));
            let page;
            (page, rest) = rest.split_at(breaks.into_iter().find(|end| *end > PAGE / 2).unwrap_or(most.len()));
            pages.push(page);
        }
        pages.push(rest);
        let beyond = || invalid(format!("The document has only {}.", counted(pages.len(), "page")));
        let mut reply = Reply::ok();
        reply.blocks.push(Block::Text((*pages.get(wanted.wrapping_sub(1)).ok_or_else(beyond)?).to_owned()));
        reply.set("url", self.found.as_str());
        reply.set("title", &self.title);
        if self.text.is_empty() {
            reply.set("notice", "The page has no text. It may need scripts, which do not run here.");
        }
        reply.set("page", wanted);
        reply.set("pages", pages.len());
        Ok(reply)
    }
}
