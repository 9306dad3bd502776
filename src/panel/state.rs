//! What the panel shows. Whatever came from an agent, an app or a file is made visible here, and stays text in the page.

use serde_json::{Value, json};

use super::{Panel, always_in_words};
use crate::config::Source;
use crate::outcome::{Failure, Refusal, Result, object};
use crate::policy::KNOWN_APPS;
use crate::store::{ApprovalRequest, Viewer, now};
use crate::text::visible;
use crate::upstream::text;

impl Panel {
    /// `None` if the route is none that only reads.
    pub(super) fn read(&self, route: &str, given: &Value) -> Option<Result<Value, Failure>> {
        let read = match route {
            "state" => Ok(self.state(given.get("looking") == Some(&Value::Bool(true)))),
            "timeline" => serde_json::from_value(given.clone())
                .map_or_else(|_| self.timeline(&Default::default()), |query| self.timeline(&query)),
            "changes" => self.changes(given),
            "registry" => self.registry(),
            _ => return None,
        };
        Some(read.map(|value| made_visible(value, "")))
    }

    pub(super) fn picture(&self, key: &str) -> Option<Vec<u8>> {
        if key.starts_with("server-") {
            self.store.note_viewer(Viewer::PrivateDesktop);
        }
        self.store.picture(key)
    }

    /// A config that the panel may change: its own, or one that a server or a request has come from.
    pub(super) fn source_of(&self, config: &str) -> Result<Source, Failure> {
        let is_known = self.source.file.to_string_lossy() == config
            || self.store.statuses().iter().any(|server| text(server, "config") == config)
            || self.store.waiting()?.iter().any(|request| request.card.config == config)
            || self.store.suggestions()?.iter().any(|suggestion| suggestion.config == config);
        if is_known {
            Ok(Source::at(&self.source.home, config.into()))
        } else {
            Err("That config is not in use.".into())
        }
    }

    fn state(&self, looking: bool) -> Value {
        if looking {
            self.store.note_viewer(Viewer::Panel);
        }
        let card = |request: &ApprovalRequest| {
            let card = &request.card;
            json!({
                "id": request.id, "sentence": card.sentence(), "client": request.client, "expires": request.expires,
                "created": request.created, "connected": self.store.is_connected(request), "card": card,
                "picture": self.store.has_picture(&format!("request-{}", request.id)),
                "rules": card.rules.iter().map(crate::config::edit::flow).collect::<Vec<_>>(),
                "allows": always_in_words(card),
            })
        };
        let queue = || {
            let suggested = self.store.suggestions()?.into_iter();
            let suggested =
                suggested.map(|it| json!({"app": it.app, "config": it.config, "warning": KNOWN_APPS.warning(&it.app)}));
            Result::<_>::Ok(json!({
                "requests": self.store.waiting()?.iter().map(card).collect::<Vec<_>>(),
                "approved": self.store.approved()?.iter().map(card).collect::<Vec<_>>(),
                "suggestions": suggested.collect::<Vec<_>>(),
            }))
        };
        // The Stop button is needed most when the database is broken.
        let broken = |why: Refusal| json!({"requests": [], "approved": [], "suggestions": [], "problem": why.what});
        let brief = |server: Value| Value::from_iter(object(server).into_iter().filter(|(key, _)| key != "tools"));
        let servers: Vec<_> = self.store.statuses().into_iter().map(brief).collect();
        let state = json!({"now": now(), "stopped": self.store.is_stopped(), "servers": servers});
        [state, queue().unwrap_or_else(broken)].into_iter().flat_map(object).collect()
    }
}

/// Spells out control characters and direction marks. A diff and a dialog keep their lines, and a config its name.
fn made_visible(value: Value, key: &str) -> Value {
    match value {
        Value::String(text) if key == "config" => text.into(),
        Value::String(text) if ["detail", "dialog"].contains(&key) => {
            text.replace('\t', "    ").lines().map(visible).collect::<Vec<_>>().join("\n").into()
        }
        Value::String(text) => visible(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| made_visible(item, key)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key.clone(), made_visible(value, &key))).collect()
        }
        other => other,
    }
}
