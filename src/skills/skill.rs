//! A skill as its file has it, and all that can be checked without running it.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::inputs::{Input, key};
use super::template;
use crate::config::{ConfigError, as_written, line_after, parse_text};
use crate::outcome::Object;
use crate::policy::Level;
use crate::text::{quoted, suggestion};

const FORMAT: u32 = 1;
const MOST_STEPS: usize = 1000;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    format: Option<u32>,
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub capabilities: Vec<String>,
    permission_level: Option<Level>,
    /// More words for a skill that is guidance.
    #[serde(default)]
    pub prompt: String,
    /// Those that it lists, and then those that only a placeholder declares.
    #[serde(default)]
    pub inputs: Vec<Input>,
    pub workflow: Vec<Stage>,
}

/// One step of the workflow.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub step: String,
    #[serde(default)]
    pub capability: String,
    pub with: Option<Object>,
    /// What later steps call its result.
    #[serde(rename = "as")]
    pub result: Option<String>,
}

impl Skill {
    pub fn parse(path: &Path, text: &str) -> Result<Self, ConfigError> {
        // YAML takes such a value for a map, and its own complaint would not help.
        let is_bare = |line: &str| {
            line.trim_start().trim_start_matches("- ").split(": ").skip(1).any(|value| value.starts_with("{{"))
        };
        let parsed = parse_text::<Self>(path, text).map_err(|error| {
            match text.lines().zip(1..).find(|(line, _)| is_bare(line)) {
                Some((_, at)) if error.line == Some(at) => {
                    ConfigError::new(path, Some(at), "a value that starts with {{ needs quotes around it")
                }
                _ => error,
            }
        });
        let mut skill = parsed?.ok_or_else(|| ConfigError::new(path, None, "it is empty"))?;
        // Only the tool knows which argument is a number, and it takes one from text.
        let written = as_written(text).unwrap_or_default();
        for (nth, stage) in skill.workflow.iter_mut().enumerate() {
            if let Some(Value::Object(with)) = written.pointer(&format!("/workflow/{nth}/with")) {
                stage.with = Some(with.clone());
            }
        }
        skill
            .check()
            .map_err(|(section, word, what)| ConfigError::new(path, line_after(text, section, &word), what))?;
        Ok(skill)
    }

    pub fn level(&self) -> Level {
        self.permission_level.unwrap_or(Level::L2)
    }

    /// If not, it is guidance.
    pub fn runs(&self) -> bool {
        self.workflow.iter().any(|stage| stage.with.is_some())
    }

    pub fn summary(&self) -> Value {
        json!({"name": self.name, "description": self.description, "inputs": self.inputs.iter().map(Input::summary).collect::<Vec<_>>()})
    }

    /// An error has its section and a word in its line.
    fn check(&mut self) -> Result<(), (&'static str, String, String)> {
        let wrong = |section, word: &str, what: String| Err((section, word.to_owned(), what));
        if self.format.is_some_and(|format| format > FORMAT) {
            return wrong("format", "", "this skill is for a newer deskgate".into());
        } else if self.name.trim().is_empty() || self.name.contains(char::is_control) || self.name == super::CONTEXT {
            return wrong("name", "", format!("a skill cannot be called {}", quoted(&self.name)));
        } else if !(1..=MOST_STEPS).contains(&self.workflow.len()) {
            return wrong("workflow", "", format!("a workflow has from 1 to {MOST_STEPS} steps"));
        }
        for (nth, input) in self.inputs.iter().enumerate() {
            let is_second = self.inputs.iter().take(nth).any(|other| key(&other.name) == key(&input.name));
            if let Some(what) = is_second.then(|| "is listed twice".to_owned()).or_else(|| input.flaw()) {
                return wrong("inputs:", &input.name, format!("the input {} {what}", quoted(&input.name)));
            }
        }
        let (runs, mut results) = (self.runs(), Vec::new());
        let in_prompt = || template::names("", &self.prompt).map_err(|what| ("prompt", "{{".into(), what));
        let mut used = if runs { Vec::new() } else { in_prompt()? };
        for (Stage { step, capability, with, result }, nth) in self.workflow.iter().zip(1..) {
            let at = |what: String| {
                ("workflow", step.lines().next().unwrap_or_default().to_owned(), format!("step {nth}: {what}"))
            };
            if crate::tools::tool(capability).is_some() {
                let hint = "a skill names a capability, such as file.read or desktop.computer";
                return Err(at(format!("{} is a tool; {hint}", quoted(capability))));
            } else if capability.is_empty() && runs {
                return Err(at("it has no capability".into()));
            } else if !capability.is_empty() && !self.capabilities.contains(capability) {
                let hint = suggestion(capability, self.capabilities.iter().map(String::as_str));
                return Err(at(format!("{} is not among the skill's capabilities.{hint}", quoted(capability))));
            }
            let names = if runs { template::names_in(&json!(with)) } else { template::names("", step) };
            for name in names.map_err(at)? {
                let root = key(name.split('.').next().unwrap_or_default());
                let is_later =
                    self.workflow.iter().any(|other| other.result.as_deref().map(key).as_ref() == Some(&root));
                match results.contains(&root) {
                    true => {}
                    false if is_later || name.contains('.') => {
                        return Err(at(format!("{{{{{name}}}}} is the result of no earlier step")));
                    }
                    false => used.push(name),
                }
            }
            if let Some(name) = result {
                if results.contains(&key(name)) || self.inputs.iter().any(|input| key(&input.name) == key(name)) {
                    return Err(at(format!("the name {} is taken", quoted(name))));
                }
                results.push(key(name));
            }
        }
        for name in used {
            if !self.inputs.iter().any(|input| key(&input.name) == key(&name)) {
                self.inputs.push(Input { name, ..Input::default() });
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_is_not_rewritten_as_a_number_or_a_truth_value() {
        let with = "{a: 01234, b: [1.50, +4930, {c: NO}], d: 12, e: true, f: 0.5, g: null}";
        let text = format!("name: a\ncapabilities: [x.y]\nworkflow:\n  - {{step: Do, capability: x.y, with: {with}}}");
        assert_eq!(
            json!(Skill::parse(Path::new("s"), &text).unwrap().workflow[0].with),
            json!({"a": "01234", "b": ["1.50", "+4930", {"c": "NO"}], "d": 12, "e": true, "f": 0.5, "g": null})
        );
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let start = "name: a\ncapabilities: [file.read]\nworkflow:\n  - step: Read\n    capability: ";
        for (rest, expected) in [
            ("file.write", "line 4: step 1: \"file.write\" is not among"),
            ("file_read", "line 4: step 1: \"file_read\" is a tool"),
            ("file.read\n    whit: {}", "line 6: unknown key \"whit\". Did you mean \"with\"?"),
            ("file.read\n    with:\n      path: {{a}}", "line 7: a value that starts with {{ needs quotes"),
            ("file.read\n    with: {path: '{{a}'}", "line 4: step 1: "),
            ("file.read\n    with: {path: '{{a}}'}\n    as: a", "{{a}} is the result of no earlier step"),
            ("file.read\ninputs: [{name: n, type: integer, default: x}]", "line 6: the input \"n\" has a default that"),
            ("file.read\nformat: 2", "newer deskgate"),
        ] {
            let error = Skill::parse(Path::new("s"), &format!("{start}{rest}\n")).err().unwrap().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
