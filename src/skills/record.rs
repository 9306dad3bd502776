//! Turns the record of a task into a skill, which finds each control by its app, role and label.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use serde_json::{Value, json};

use super::inputs::key;
use super::template::escaped;
use crate::config::Settings;
use crate::config::edit::flow;
use crate::outcome::{Object, Status};
use crate::policy::Level;
use crate::secrets::REMOVED;
use crate::store::{CallRecord, RecordedStep};
use crate::text::{clip, visible};
use crate::tools::spec::{BROWSER_REQUEST, SANDBOX_CHANGE};
use crate::upstream::text;

/// An agent needs these to find its way, and a skill does not.
const LOOKS: &str = "screenshot zoom cursor_position windows read_ui read_text clipboard_read status skill_run approval_wait resource_read";

/// Their label does not say where in them a click went.
const AREAS: [&str; 7] = ["window", "dialog", "document", "form", "list", "sheet", "slider"];

struct Recorder<'a> {
    settings: &'a Settings,
    /// Whatever was typed becomes an input, and not only what the record lacks.
    all_inputs: bool,
    steps: Vec<(String, String, Object)>,
    inputs: Vec<(String, &'static str)>,
    warnings: Vec<String>,
    /// Where input went last, and whether it was text.
    last: Option<(RecordedStep, bool)>,
    windows: BTreeSet<u64>,
}

/// The skill's file, and a sentence on each thing in it that needs a look. `None` if the task did nothing.
pub fn record(
    settings: &Settings,
    name: &str,
    entries: Vec<CallRecord>,
    all_inputs: bool,
) -> Option<(String, Vec<String>)> {
    let (steps, inputs, warnings, windows) = Default::default();
    let mut recorder = Recorder { settings, all_inputs, steps, inputs, warnings, last: None, windows };
    let (mut parked, mut level) = (HashMap::<String, CallRecord>::new(), Level::L1);
    for entry in entries.into_iter().filter(|entry| ![BROWSER_REQUEST, SANDBOX_CHANGE].contains(&entry.tool.as_str())) {
        // A call that waited for a person is finished by another.
        let waited_for =
            if entry.tool == "approval_wait" { Some(text(&entry.arguments, "id")) } else { entry.request.as_deref() };
        let entry = match waited_for.and_then(|id| parked.remove(id)) {
            Some(first) => {
                let (steps, level) = ([first.steps.clone(), entry.steps].concat(), first.level.max(entry.level));
                let request = entry.request.or(first.request.clone());
                CallRecord { steps, level, status: entry.status, request, ..first }
            }
            None => entry,
        };
        if entry.status == Some(Status::Ok) {
            level = level.max(entry.level.unwrap_or(Level::L1));
            recorder.call(&entry);
        } else if let Some(id) = entry.request.clone() {
            parked.insert(id, entry);
        } else if entry.steps.iter().any(|step| step.part > Some(0)) {
            recorder.warnings.push(format!("The {} at {} stopped part-way, and is left out.", entry.tool, entry.time));
        }
    }
    (!recorder.steps.is_empty()).then(|| (recorder.file(name, level), recorder.warnings))
}

impl Recorder<'_> {
    fn call(&mut self, entry: &CallRecord) {
        let of_part = |nth: usize| entry.steps.iter().filter(move |step| step.part == Some(nth)).collect::<Vec<_>>();
        let list = |name: &str| entry.arguments.get(name).and_then(Value::as_array).into_iter().flatten().enumerate();
        match entry.tool.as_str() {
            tool if LOOKS.split(' ').contains(&tool) || tool.contains('/') => {}
            tool if !entry.arguments.is_object() => {
                self.warnings.push(format!("A {tool} was too long for the record, and is left out."))
            }
            "computer" if entry.arguments.get("actions").is_none() => self.action(&entry.arguments, &of_part(0)),
            "computer" | "computer_batch" => {
                list("actions").for_each(|(nth, action)| self.action(action, &of_part(nth)))
            }
            "fill_form" => {
                let first = entry.steps.iter().find(|step| !step.app.is_empty());
                first.into_iter().for_each(|step| self.arrive(step, true));
                let fields: Vec<Value> =
                    list("fields").filter_map(|(nth, field)| self.field(field, &of_part(nth))).collect();
                self.add("Fill in the form", "fill_form", json!({"fields": fields}));
            }
            tool => {
                let mut arguments = entry.arguments.as_object().cloned().unwrap_or_default();
                arguments.retain(|name, value| tool != "wait_for" || name != "window" || text_is_no_id(value));
                let arguments =
                    arguments.iter().map(|(name, value)| (name.clone(), self.portable(name, value))).collect();
                let verb = entry.steps.first().map_or(tool, |step| &step.action);
                self.add(&sentence(verb, ""), entry.capability.as_deref().unwrap_or(tool), Value::Object(arguments));
            }
        }
    }

    fn action(&mut self, given: &Value, steps: &[&RecordedStep]) {
        let (action, mut with) = (text(given, "action"), given.as_object().cloned().unwrap_or_default());
        with.retain(|name, _| !name.ends_with("_after"));
        let Some(step) = steps.first().filter(|_| !LOOKS.split(' ').contains(&action)) else { return };
        let what = sentence(&step.action, &step.label);
        match action {
            "wait" => return self.add("Wait", "computer", with.into()),
            "launch" => {
                self.last = Some(((*step).clone(), false));
                let with = with.iter().map(|(name, value)| (name.clone(), self.portable(name, value))).collect();
                return self.add(&sentence(action, text(given, "app")), "computer", Value::Object(with));
            }
            "move_window" | "maximize" => {
                self.arrive(step, false);
                with.retain(|name, value| name != "window" || text_is_no_id(value));
            }
            "focus" => {
                let last = self.last.as_ref().map(|(last, _)| last);
                let is_another = last.is_some_and(|last| last.app == step.app && last.window_id != step.window_id);
                let (key, name) =
                    if is_another { ("window", escaped(&step.window)) } else { ("app", step.app.clone()) };
                self.windows.extend(step.window_id);
                self.last = Some(((*step).clone(), false));
                return self.add(&sentence(action, &name), "computer", json!({"action": action, key: name}));
            }
            "type" if with.contains_key("secret") => self.arrive(step, true),
            "type" | "key" | "hold_key" | "clipboard_write" => {
                let opener =
                    self.last.as_ref().filter(|(last, _)| last.window_id != step.window_id && last.role == "button");
                let opener =
                    opener.map(|(last, _)| last.label.clone()).filter(|_| text(given, "text").starts_with(['/', '~']));
                self.arrive(step, action == "type");
                let words = text(given, "text");
                if action != "type" && !words.contains(REMOVED) {
                    return self.add(&sentence("press", words), "computer", with.into());
                }
                let (typed, rest) = self.typed(words, steps, opener);
                with.insert("text".into(), (typed + &rest).into());
            }
            // A click by label scrolls and moves by itself.
            "scroll" | "mouse_move" if !with.contains_key("label") => return,
            _ => {
                self.arrive(step, false);
                let is_named = (!step.label.is_empty() && !AREAS.contains(&step.role.as_str()))
                    || ["field", "password"].contains(&step.role.as_str());
                if is_named && !["left_click_drag", "left_mouse_down", "left_mouse_up"].contains(&action) {
                    with.retain(|name, _| {
                        !["coordinate", "thousandths", "ref", "label", "role"].contains(&name.as_str())
                    });
                    with.insert("role".into(), step.role.as_str().into());
                    with.extend((!step.label.is_empty()).then(|| ("label".into(), escaped(&step.label).into())));
                } else if !with.contains_key("label") {
                    let why = "has no label to go by, so it works only while the window stays where it was";
                    self.warnings.push(format!("Step {} {why}.", self.steps.len() + 1));
                }
            }
        }
        self.add(&what, "computer", with.into());
    }

    fn field(&mut self, given: &Value, steps: &[&RecordedStep]) -> Option<Value> {
        let read = steps.iter().map(|step| step.label.as_str());
        let Some(label) = [text(given, "label")].into_iter().chain(read).find(|label| !label.is_empty()) else {
            self.warnings
                .push(format!("A field of step {} has no label to go by, and is left out.", self.steps.len() + 1));
            return None;
        };
        if let Some(secret) = given.get("secret") {
            return Some(json!({"label": escaped(label), "secret": secret}));
        }
        let (value, is_secret) = (text(given, "value"), steps.iter().any(|step| step.secret));
        let value =
            if self.all_inputs || value.contains(REMOVED) { self.input(label, is_secret) } else { escaped(value) };
        Some(json!({"label": escaped(label), "value": value}))
    }

    /// The text or its placeholder, and the key that ended it. A path is named after the button that asked for it.
    fn typed(&mut self, words: &str, steps: &[&RecordedStep], opener: Option<String>) -> (String, String) {
        let is_line = !words.trim_end_matches(['\n', '\t']).contains(char::is_control);
        // An address that is entered leads to the form, and is the same for each row.
        let is_address = words.ends_with('\n') && ["http://", "https://"].iter().any(|it| words.starts_with(it));
        if !(words.contains(REMOVED) || (self.all_inputs && is_line && !is_address)) {
            return (escaped(words), String::new());
        }
        let ends_with = |key: &str| steps.last().is_some_and(|step| step.action == format!("press {key} on"));
        let end = [("Return", "\n"), ("Tab", "\t")].into_iter().find(|(key, _)| ends_with(key)).map_or("", |it| it.1);
        if steps.iter().filter(|step| step.action == "type into").count() > 1 {
            let nth = self.steps.len() + 1;
            self.warnings
                .push(format!("Step {nth} typed into several places, and the record lacks its text: split it."));
        }
        let label = opener.as_deref().unwrap_or(steps.first().map_or("", |step| &step.label));
        (self.input(label, steps.iter().any(|step| step.secret)), end.into())
    }

    /// An argument of any other tool, with paths that start at the first root and inputs for what the record lacks.
    fn portable(&mut self, name: &str, value: &Value) -> Value {
        match value {
            Value::String(text) => {
                let root =
                    self.settings.policy.files.roots.first().filter(|_| ["path", "to", "cwd", "open"].contains(&name));
                let inside = root.and_then(|root| std::path::Path::new(text).strip_prefix(root).ok()?.to_str());
                let text = escaped(inside.map_or(text, |inside| if inside.is_empty() { "." } else { inside }));
                let is_secret = text != REMOVED || crate::secrets::is_secret_name(name);
                let parts = text.split(REMOVED).map(str::to_owned);
                parts.reduce(|before, after| before + &self.input(name, is_secret) + &after).into()
            }
            Value::Array(items) => items.iter().map(|item| self.portable(name, item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(name, value)| (name.clone(), self.portable(name, value))).collect()
            }
            other => other.clone(),
        }
    }

    /// Adds what it takes for this step's window to be there and in front.
    fn arrive(&mut self, step: &RecordedStep, types: bool) {
        let is_new = step.window_id.is_some_and(|id| self.windows.insert(id));
        match self.last.replace((step.clone(), types)) {
            Some((last, _)) if last.app == step.app && last.window_id.is_none() => {}
            Some((last, _)) if last.app == step.app && is_new && !step.window.is_empty() => {
                let with = json!({"window": escaped(&step.window), "settled": true});
                self.add(&sentence("wait for", &step.window), "wait_for", with);
            }
            Some((last, typed)) if last.app == step.app => {
                // Some apps ignore a key that comes right behind a click.
                let overtakes = last.action.ends_with("click") && step.action.starts_with("press ");
                if last.window_id != step.window_id || (last.window != step.window && !typed) || overtakes {
                    self.add("Wait for the window", "wait_for", json!({"settled": true}));
                }
            }
            _ => self.add(&sentence("focus", &step.app), "computer", json!({"action": "focus", "app": step.app})),
        }
    }

    /// Declares a new input, and returns its placeholder.
    fn input(&mut self, label: &str, is_secret: bool) -> String {
        let words: Vec<&str> =
            label.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(6).collect();
        let base = if words.is_empty() { "text".to_owned() } else { words.join("_").to_lowercase() };
        let mut names =
            (1..=self.inputs.len() + 1).map(|nth| if nth == 1 { base.clone() } else { format!("{base}_{nth}") });
        let name = names.find(|name| !self.inputs.iter().any(|(other, _)| key(other) == key(name))).unwrap_or_default();
        self.inputs.push((name.clone(), if is_secret { "secret" } else { "text" }));
        format!("{{{{{name}}}}}")
    }

    /// `means` is a tool or a capability.
    fn add(&mut self, what: &str, means: &str, with: Value) {
        let all = &self.settings.capabilities;
        let known = all
            .get_key_value(means)
            .or_else(|| all.iter().find(|(_, tools)| tools.first().is_some_and(|tool| tool == means)));
        let capability = known.map_or_else(|| means.replacen('_', ".", 2), |(name, _)| name.clone());
        let advice = format!("Add `{capability}: {means}` under capabilities in the config.");
        self.warnings.extend((known.is_none() && !self.warnings.contains(&advice)).then_some(advice));
        self.steps.push((what.into(), capability, with.as_object().cloned().unwrap_or_default()));
    }

    fn file(&self, name: &str, level: Level) -> String {
        let capabilities: BTreeSet<&String> = self.steps.iter().map(|(_, capability, _)| capability).collect();
        let mut lines = vec![
            format!("name: {}", flow(&name.into())),
            "description: A recorded task.".into(),
            format!("capabilities: {}", flow(&json!(capabilities))),
            format!("permission_level: {level}"),
        ];
        lines.extend((!self.inputs.is_empty()).then(|| "inputs:".into()));
        lines.extend(
            self.inputs.iter().map(|(name, kind)| format!("  - {}", flow(&json!({"name": name, "type": kind})))),
        );
        lines.push("workflow:".into());
        for (what, capability, with) in &self.steps {
            lines.push(format!("  - step: {}\n    capability: {capability}", flow(&what.as_str().into())));
            lines.push(
                match with.get("fields").and_then(Value::as_array).filter(|_| capability == "desktop.fill_form") {
                    Some(fields) => fields.iter().fold("    with:\n      fields:".into(), |text, field| {
                        format!("{text}\n        - {}", flow(field))
                    }),
                    None => format!("    with: {}", flow(&with.clone().into())),
                },
            );
        }
        lines.join("\n")
    }
}

fn text_is_no_id(window: &Value) -> bool {
    window.as_str().is_some_and(|window| window.parse::<u64>().is_err() && !window.starts_with("0x"))
}

fn sentence(verb: &str, object: &str) -> String {
    let (mut letters, object) = (verb.chars(), visible(&clip(object, 160)));
    let verb: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    format!("{} {}", if object.is_empty() { verb.trim_end_matches(" into") } else { &verb }, object).trim_end().into()
}
