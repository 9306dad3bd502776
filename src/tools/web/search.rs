//! `web_search` on a SearXNG instance.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;

use super::get::{Answer, get};
use crate::config::Search;
use crate::gate::Step;
use crate::outcome::{Block, Refusal, Reply, Result, Status, invalid};
use crate::policy::Host;
use crate::text::clip;
use crate::tools::{Effect, Plan, PlanContext};

const MOST_RESULTS: usize = 10;

/// Search the web.
#[derive(Deserialize, JsonSchema)]
pub struct WebSearch {
    pub query: String,
}

#[derive(Deserialize)]
struct Found {
    results: Vec<Hit>,
    /// The name of each, and why.
    #[serde(default)]
    unresponsive_engines: Vec<Vec<Value>>,
}

#[derive(Deserialize)]
struct Hit {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

impl Plan for WebSearch {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let query = &self.query;
        let none = || Status::NotFound.because("There is no web_search, since the config has no web.search.");
        let Some(Search::Searxng(mut url)) = cx.settings.search.clone() else { return Err(none()) };
        if query.trim().is_empty() || query.len() > 2000 {
            return Err(invalid("`query` has from 1 to 2000 bytes."));
        }
        let host = Host::of(&url).ok_or_else(none)?;
        let folder = url.path().trim_end_matches('/').trim_end_matches("/search").to_owned();
        url.set_path(&format!("{folder}/search"));
        url.query_pairs_mut().append_pair("q", query).append_pair("format", "json");

        Ok(super::reaching("search the web through", &host, query).doing(move |cx| {
            let hint = "SearXNG has to have `json` among its search.formats.";
            let with_hint = |refusal: Refusal| match refusal.details.contains_key("http_status") {
                true => Status::Failed.because(format!("{refusal} {hint}")),
                false => refusal,
            };
            let found = match get(cx, &url, &host, None).map_err(with_hint)? {
                Answer::Body { bytes, .. } => serde_json::from_slice::<Found>(&bytes).ok(),
                Answer::Redirect(_) => None,
            };
            let found =
                found.ok_or_else(|| Status::Failed.because(format!("{host} gave no search results. {hint}")))?;
            let line =
                |text: &Option<String>, most| clip(&text.as_deref().unwrap_or_default().replace('\n', " "), most);
            let hits = found.results.iter().take(MOST_RESULTS).zip(1..);
            let hits: Vec<String> = hits
                .map(|(hit, nth)| {
                    format!("{nth}. {}\n{}\n{}\n", line(&hit.title, 200), line(&hit.url, 2000), line(&hit.content, 500))
                })
                .collect();
            let mut reply = Reply::of(json!({"results": hits.len()})).with(Block::Text(hits.join("\n")));
            let engine = |said: &Vec<Value>| said.iter().filter_map(Value::as_str).join(": ");
            let failed = clip(&found.unresponsive_engines.iter().map(engine).join(", "), 500);
            if hits.is_empty() && !failed.is_empty() {
                return Err(Status::Unavailable
                    .because(format!("{host} found nothing, because its engines failed ({failed}).")));
            } else if !failed.is_empty() {
                reply.set("warning", format!("Some engines failed ({failed})."));
            }
            Ok(reply)
        }))
    }
}
