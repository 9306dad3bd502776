//! A skill's inputs: their types and checks, and the values of one run.

use std::collections::HashMap;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Skill;
use crate::outcome::{Object, Result, invalid};
use crate::secrets::{self, REMOVED};
use crate::text::{quoted, suggestion};

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default, rename = "type")]
    pub kind: Type,
    /// True: it cannot be empty either. False: it may be left out.
    pub required: Option<bool>,
    pub default: Option<String>,
    pub pattern: Option<String>,
    #[serde(default)]
    pub choices: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    #[default]
    #[serde(alias = "string")]
    Text,
    /// Text whose line breaks and tabs may be typed.
    Lines,
    #[serde(alias = "password")]
    Secret,
    Number,
    Integer,
    Boolean,
    /// Labels with their values, as `fill_form` takes them.
    Fields,
}

/// What placeholders stand for, by the [`key`] of their name.
#[derive(Clone, Default)]
pub struct Values(HashMap<String, Known>);

#[derive(Clone)]
pub enum Known {
    /// `null` if it was left out.
    Input(Value, Type),
    /// A step's text, and its fields.
    Result(String, Value),
}

/// A name without its case, spaces and punctuation, so that "First name" is `first_name`.
pub fn key(name: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Input {
    pub fn is_needed(&self) -> bool {
        self.default.is_none() && self.required != Some(false)
    }

    pub fn summary(&self) -> Value {
        let mut summary = Object::from_iter([("name".into(), json!(self.name)), ("type".into(), json!(self.kind))]);
        summary.insert("required".into(), self.is_needed().into());
        summary.extend((!self.description.is_empty()).then(|| ("description".into(), json!(self.description))));
        summary.extend((!self.choices.is_empty()).then(|| ("choices".into(), json!(self.choices))));
        summary.into()
    }

    /// What is wrong with how it is declared.
    pub(super) fn flaw(&self) -> Option<String> {
        if key(&self.name).is_empty() || self.name.contains('.') {
            return Some("needs a name of letters and digits, without a dot".into());
        } else if self.pattern.as_deref().is_some_and(|pattern| Regex::new(pattern).is_err()) {
            return Some("has a pattern that is no regular expression".into());
        }
        self.default.as_ref().and_then(|_| self.fit(None).err()).map(|what| format!("has a default that {what}"))
    }

    fn fit(&self, given: Option<Value>) -> Result<Value, String> {
        let given = given.filter(|given| !given.is_null() && (*given != "" || self.default.is_none()));
        let text = match given.or_else(|| self.default.clone().map(Value::from)) {
            None if self.is_needed() => return Err("is missing".into()),
            None => return Ok(Value::Null),
            Some(given) if self.kind == Type::Fields => {
                return fields(given).ok_or_else(|| "has to give each label with its value".into());
            }
            Some(Value::Array(_) | Value::Object(_)) => return Err("has to be a single value".into()),
            Some(given) => as_text(&given),
        };
        let (bare, shown) =
            (text.trim(), if self.kind == Type::Secret { String::new() } else { format!(": {}", quoted(&text)) });
        let matches =
            |pattern: &str, text: &str| Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|whole| whole.is_match(text));
        match self.kind {
            _ if bare.is_empty() && self.required == Some(true) => Err("is empty".into()),
            Type::Text | Type::Lines | Type::Secret if text.is_empty() && self.required == Some(false) => {
                Ok(text.into())
            }
            Type::Number | Type::Integer if bare.is_empty() && self.required == Some(false) => Ok("".into()),
            _ if self.pattern.as_ref().is_some_and(|pattern| !matches(pattern, &text)) => {
                Err(format!("does not match its pattern{shown}"))
            }
            _ if !self.choices.is_empty() => {
                let chosen = self.choices.iter().find(|choice| choice.to_lowercase() == bare.to_lowercase());
                chosen
                    .map(|choice| json!(choice))
                    .ok_or_else(|| format!("is none of {}{shown}", self.choices.join(", ")))
            }
            Type::Integer if !matches("[+-]?[0-9]+", bare) => Err(format!("is no whole number{shown}")),
            Type::Number if !matches(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)", bare) => {
                Err(format!("is no number with a decimal point and without thousands separators{shown}"))
            }
            Type::Number | Type::Integer => Ok(bare.into()),
            Type::Boolean => {
                crate::tools::flag(bare).map(Value::from).ok_or_else(|| format!("is neither true nor false{shown}"))
            }
            _ => Ok(text.into()),
        }
    }
}

fn fields(given: Value) -> Option<Value> {
    match given {
        Value::String(text) => serde_json::from_str(&text).ok().filter(|it: &Value| !it.is_string()).and_then(fields),
        Value::Object(pairs) => {
            Some(pairs.iter().map(|(label, value)| json!({"label": label, "value": as_text(value)})).collect())
        }
        list => list.is_array().then_some(list),
    }
}

pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Values {
    pub fn checked(skill: &Skill, mut given: Object) -> Result<Self> {
        let names = || skill.inputs.iter().map(|input| input.name.as_str());
        if let Some(name) = given.keys().find(|name| !names().any(|known| key(known) == key(name))) {
            return Err(invalid(format!("The skill has no input {}.{}", quoted(name), suggestion(name, names()))));
        }
        let mut values = Self::default();
        for input in &skill.inputs {
            let found = given.iter_mut().find(|(name, _)| key(name) == key(&input.name)).map(|(_, value)| value.take());
            let value =
                input.fit(found).map_err(|what| invalid(format!("The input {} {what}.", quoted(&input.name))))?;
            if input.kind == Type::Secret {
                secrets::remember(&as_text(&value));
            }
            values.0.insert(key(&input.name), Known::Input(value, input.kind));
        }
        Ok(values)
    }

    /// For showing what would be done: without secrets, and with each result left as its placeholder.
    pub fn masked(&self) -> Self {
        let mask = |known: &Known| match known {
            Known::Input(_, Type::Secret) => Known::Input(REMOVED.into(), Type::Secret),
            other => other.clone(),
        };
        Self(self.0.iter().map(|(name, known)| (name.clone(), mask(known))).collect())
    }

    pub(super) fn get(&self, name: &str) -> Option<&Known> {
        self.0.get(&key(name))
    }

    pub(super) fn add_result(&mut self, name: &str, text: String, fields: Value) {
        self.0.insert(key(name), Known::Result(text, fields));
    }
}
