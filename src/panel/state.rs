//! What the panel shows. Whatever came from an agent, an app or a file is made visible here, and stays text in the page.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Panel;
use crate::config::{Settings, Source};
use crate::desktop::Desktop;
use crate::outcome::{Failure, Result, Status, object};
use crate::policy::{Apps, KNOWN_APPS, Standing};
use crate::router::{self, Registry};
use crate::store::{ApprovalRequest, CallRecord, Viewer, now};
use crate::text::{clip, visible};
use crate::upstream::{Upstreams, text};

const TIMELINE: usize = 300;

impl Panel {
    /// `None` if the route is none that only reads.
    pub(super) fn read(&self, route: &str, given: &Value) -> Option<Result<Value, Failure>> {
        let read = match route {
            "state" => self.state(given.get("looking") == Some(&Value::Bool(true))),
            "timeline" => self.timeline(),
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

    fn state(&self, looking: bool) -> Result<Value, Failure> {
        if looking {
            self.store.note_viewer(Viewer::Panel);
        }
        let card = |request: &ApprovalRequest| {
            let card = &request.card;
            json!({
                "id": request.id, "sentence": card.sentence(), "client": request.client, "expires": request.expires,
                "created": request.created, "connected": self.store.is_running(&request.server), "card": card,
                "picture": self.store.has_picture(&format!("request-{}", request.id)),
                "rules": card.rules.iter().map(crate::config::edit::flow).collect::<Vec<_>>(),
            })
        };
        let suggested = self.store.suggestions()?.into_iter();
        let suggested =
            suggested.map(|it| json!({"app": it.app, "config": it.config, "warning": KNOWN_APPS.warning(&it.app)}));
        let is_brief = |(key, _): &(String, Value)| !["tools", "upstreams"].contains(&key.as_str());
        let brief = |server: Value| Value::from_iter(object(server).into_iter().filter(is_brief));
        Ok(json!({
            "now": now(),
            "stopped": self.store.flags()?.stopped,
            "requests": self.store.waiting()?.iter().map(card).collect::<Vec<_>>(),
            "suggestions": suggested.collect::<Vec<_>>(),
            "servers": self.store.statuses().into_iter().map(brief).collect::<Vec<_>>(),
        }))
    }

    /// The latest calls by task, the newest first.
    fn timeline(&self) -> Result<Value, Failure> {
        let mut tasks: Vec<(String, String, Vec<Value>)> = Vec::new();
        for entry in self.store.latest(TIMELINE)? {
            let CallRecord { id, time, tool, app, verdict, status, duration_ms, undo, reasons, request, .. } = &entry;
            let asked_for = || text(&entry.arguments, "action").replace('_', " ");
            let action = entry.steps.last().map_or_else(asked_for, |step| step.action.clone());
            let pictures = [Some(format!("call-{id}")), request.as_ref().map(|request| format!("request-{request}"))];
            let asked = request.as_ref().filter(|_| *status == Some(Status::Pending));
            let state = asked.map(|id| self.store.request(id)).transpose()?.flatten().map(|request| request.state);
            let call = json!({
                "id": id, "time": time, "tool": tool, "action": action, "label": clip(&entry.label, 160), "app": app,
                "verdict": verdict, "status": status, "duration": duration_ms, "undo": undo, "reasons": reasons,
                "request": request, "answer": state.filter(|state| !state.is_open()),
                "picture": pictures.into_iter().flatten().find(|key| self.store.has_picture(key)),
            });
            match tasks.iter_mut().find(|(task, ..)| *task == entry.task) {
                Some((.., calls)) => calls.push(call),
                None => tasks.push((entry.task, entry.client, vec![call])),
            }
        }
        let about = |(task, client, calls)| json!({"task": task, "client": client, "calls": calls});
        Ok(tasks.into_iter().map(about).collect())
    }

    /// One entry for each config in use, as a server of it sees things now, or else as they were last seen.
    fn registry(&self) -> Result<Value, Failure> {
        let mut configs: BTreeMap<String, Value> =
            self.store.statuses().into_iter().map(|server| (text(&server, "config").to_owned(), server)).collect();
        if configs.is_empty() {
            let settings = self.settings(&self.source)?;
            let upstreams = Upstreams::new(&self.source.home, &settings.servers);
            let overview = Registry::build(&settings, &upstreams, &self.store)?.overview(&settings, &upstreams);
            configs.insert(self.source.file.to_string_lossy().into(), overview.into());
        }
        for (config, about) in &mut configs {
            for tool in about.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten() {
                let calls = self.store.count_calls(text(tool, "name"))?;
                tool.as_object_mut().map(|fields| fields.insert("calls".into(), calls.into()));
            }
            let mut apps =
                self.settings(&self.source_of(config)?).map(|settings| settings.policy.apps).unwrap_or_default();
            apps.allow = serde_json::from_value(about.get("allowed").cloned().unwrap_or_default())?;
            let open = open_apps(&mut self.desktop.lock(), &apps).unwrap_or_default();
            about.as_object_mut().map(|fields| fields.insert("open".into(), open.into()));
        }
        Ok(configs.into_values().collect())
    }

    fn settings(&self, source: &Source) -> Result<Settings, Failure> {
        router::load(&self.store, source)?.for_serving(&self.store, source)
    }
}

/// The apps that have a window, by the name to allow them under: `app`, `standing`, `titles` and `warning`.
pub fn open_apps(desktop: &mut Desktop, apps: &Apps) -> Result<Vec<Value>> {
    let scene = desktop.scene()?;
    let mut found: BTreeMap<&str, (Standing, Vec<String>)> = BTreeMap::new();
    for window in scene.windows.iter().filter(|it| it.is_main() && it.app.path.is_some() && !it.app.is_own()) {
        let (standing, titles) = found.entry(&window.app.name).or_insert((apps.standing(&window.app), Vec::new()));
        // This list may be on a screen that an agent sees.
        titles.extend((*standing != Standing::Hidden).then(|| clip(&window.title, 100)));
    }
    let about = |(app, (standing, titles))| json!({"app": app, "standing": standing, "titles": titles, "warning": KNOWN_APPS.warning(app)});
    Ok(found.into_iter().map(about).collect())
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
