//! The apps, rules, upstreams and tools of each config in use.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Panel, in_words};
use crate::config::{Settings, Source, edit, read_text};
use crate::desktop::Desktop;
use crate::outcome::{Failure, Object, Result, object};
use crate::policy::{Apps, KNOWN_APPS, Standing};
use crate::router::{self, Registry};
use crate::text::clip;
use crate::upstream::{Upstreams, text};

impl Panel {
    /// One entry for each config in use, as a server of it sees things now, or else as they were last seen.
    pub(super) fn registry(&self) -> Result<Value, Failure> {
        let mut configs: BTreeMap<String, Object> = BTreeMap::new();
        for server in self.store.statuses() {
            // Each server has its own copy of an upstream, and the page names the agents whose copy is down.
            let copies = json!({"clients": server.get("clients"), "upstreams": server.get("upstreams")});
            let about = configs.entry(text(&server, "config").to_owned()).or_insert_with(|| object(server));
            about
                .entry("servers")
                .or_insert(json!([]))
                .as_array_mut()
                .into_iter()
                .for_each(|all| all.push(copies.clone()));
        }
        if configs.is_empty() {
            let settings = self.settings(&self.source)?;
            // They are only listed.
            let unstarted = Box::new(|_: &str, _: &_, _: &_, _: Option<&_>| {
                Err(crate::outcome::invalid("It is not to be started."))
            });
            let upstreams = Upstreams::new(&self.source.home, &settings.servers, unstarted);
            let overview = Registry::build(&settings, &upstreams, &self.store)?.overview(&settings, &upstreams);
            configs.insert(self.source.file.to_string_lossy().into(), overview);
        }
        for (config, about) in &mut configs {
            for tool in about.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten() {
                let calls = self.store.count_calls(text(tool, "name"))?;
                tool.as_object_mut().map(|fields| fields.insert("calls".into(), calls.into()));
            }
            let source = self.source_of(config)?;
            let mut apps = self.settings(&source).map(|settings| settings.policy.apps).unwrap_or_default();
            let allowed = serde_json::from_value(about.get("allowed").cloned().unwrap_or_default())?;
            let written = std::mem::replace(&mut apps.allow, allowed);
            let open = open_apps(&mut self.desktop.lock(), &apps).unwrap_or_default();
            about.extend(object(json!({"open": open, "written": written, "rules": self.rules(&source)?})));
        }
        Ok(configs.into_values().collect())
    }

    /// Those in the config itself that are in force.
    fn rules(&self, source: &Source) -> Result<Vec<Value>, Failure> {
        let accepted = self.store.accepted(&source.key(&source.file))?;
        let written = accepted.map_or_else(|| read_text(&source.file), Ok)?.unwrap_or_default();
        let rules = edit::read(&source.file, &written)?.shift_remove("rules").unwrap_or_default();
        let about =
            |rule: &Value| json!({"text": edit::flow(rule), "sentence": in_words(std::slice::from_ref(rule)).concat()});
        Ok(rules.as_array().into_iter().flatten().map(about).collect())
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
