//! Fits arguments to another server's schema, which may be any JSON Schema, and then validates them.

use std::sync::OnceLock;

use itertools::Itertools;
use serde_json::Value;

use super::adapt::{IGNORED, unquote};
use crate::json::canonical;
use crate::outcome::{Result, invalid};
use crate::text::clip;

/// How many `$ref` and `anyOf` deep a schema is followed for one value.
const DEEPEST: usize = 8;

pub struct Schema {
    root: Value,
    /// `None` inside if the schema is none that can be checked, which is then left to its server.
    validator: OnceLock<Option<jsonschema::Validator>>,
}

impl Schema {
    pub fn new(mut root: Value) -> Self {
        admit_null(&mut root);
        Self { root, validator: OnceLock::new() }
    }

    pub fn adapt(&self, mut arguments: Value) -> Result<Value> {
        let is_foreign = self.root.pointer(&format!("/properties/{IGNORED}")).is_none();
        if let Some(fields) = arguments.as_object_mut().filter(|_| is_foreign) {
            fields.shift_remove(IGNORED);
        }
        let fitted = self.fit(&self.root, arguments.clone(), true);
        let Some(validator) = self.validator.get_or_init(|| jsonschema::validator_for(&canonical(&self.root)).ok())
        else {
            return Ok(fitted);
        };
        if validator.is_valid(&canonical(&fitted)) {
            return Ok(fitted);
        }
        // A schema's own defaults do not always pass it.
        let fitted = self.fit(&self.root, arguments, false);
        let wrong = |error: jsonschema::ValidationError| match error.instance_path().as_str() {
            "" => error.masked_with("the arguments").to_string(),
            path => error.masked_with(format!("`{}`", path.trim_start_matches('/'))).to_string(),
        };
        let errors: Vec<String> =
            validator.iter_errors(&canonical(&fitted)).take(5).map(|error| clip(&wrong(error), 300)).collect();
        if errors.is_empty() { Ok(fitted) } else { Err(invalid(errors.join("; ") + ".")) }
    }

    /// The argument that a search takes its words in.
    pub fn query_name(&self) -> &str {
        let has = |name: &&str| self.root.pointer(&format!("/properties/{name}")).is_some();
        ["query", "q"].into_iter().find(has).or_else(|| self.root.pointer("/required/0")?.as_str()).unwrap_or("query")
    }

    fn fit(&self, schema: &Value, value: Value, defaults: bool) -> Value {
        let choices = self.choices(schema, DEEPEST);
        let types = self.types(&choices);
        let value = match value {
            value if types.is_empty() || types.iter().any(|wanted| is(&value, wanted)) => value,
            Value::String(text) => {
                let read = |wanted: &&str| Some(whole(unquote(wanted, text.clone()))).filter(|read| is(read, wanted));
                let alone = || if types.contains(&"array") { vec![text.clone()].into() } else { text.clone().into() };
                types.iter().find_map(read).unwrap_or_else(alone)
            }
            Value::Number(_) if types.contains(&"integer") && is(&whole(value.clone()), "integer") => whole(value),
            Value::Number(_) | Value::Bool(_) if types.contains(&"string") => value.to_string().into(),
            value => value,
        };
        // Where several shapes could be meant, none of them is imposed.
        let only = |key: &str| choices.iter().filter_map(|choice| choice.get(key)).exactly_one().ok();
        match (value, only("items"), only("properties").and_then(Value::as_object)) {
            (Value::Array(items), Some(schema), _) => {
                items.into_iter().map(|item| self.fit(schema, item, defaults)).collect()
            }
            (Value::Object(mut fields), _, Some(properties)) => {
                for (name, schema) in properties {
                    let types = self.types(&self.choices(schema, DEEPEST));
                    let takes_null = types.is_empty() || types.contains(&"null");
                    let given = fields.shift_remove(name).filter(|given| !given.is_null() || takes_null);
                    let default = || schema.get("default").filter(|default| defaults && !default.is_null()).cloned();
                    let value = given.map(|given| self.fit(schema, given, defaults)).or_else(default);
                    fields.extend(value.map(|value| (name.clone(), value)));
                }
                fields.into()
            }
            (value, ..) => value,
        }
    }

    /// The schema itself, and those that it refers to or offers.
    fn choices<'a>(&'a self, schema: &'a Value, depth: usize) -> Vec<&'a Value> {
        let referred =
            schema.get("$ref").and_then(Value::as_str).and_then(|path| self.root.pointer(path.strip_prefix('#')?));
        let offered = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema.get(key)?.as_array()).flatten();
        let inner =
            referred.into_iter().chain(offered).filter(|_| depth > 0).flat_map(|inner| self.choices(inner, depth - 1));
        [schema].into_iter().chain(inner).take(200).collect()
    }

    fn types<'a>(&self, choices: &[&'a Value]) -> Vec<&'a str> {
        let listed = |said: &'a Value| said.as_array().map_or(std::slice::from_ref(said), Vec::as_slice);
        choices.iter().filter_map(|choice| choice.get("type")).flat_map(listed).filter_map(Value::as_str).collect()
    }
}

/// OpenAPI's `nullable`, which JSON Schema does not know.
fn admit_null(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    if fields.get("nullable") == Some(&Value::Bool(true)) {
        if let Some(one @ Value::String(_)) = fields.get_mut("type") {
            *one = vec![one.take(), "null".into()].into();
        }
        fields.get_mut("enum").and_then(Value::as_array_mut).into_iter().for_each(|choices| choices.push(Value::Null));
    }
    fields.values_mut().for_each(admit_null);
}

fn is(value: &Value, wanted: &str) -> bool {
    match value {
        Value::Null => wanted == "null",
        Value::Bool(_) => wanted == "boolean",
        Value::Number(number) => wanted == "number" || (wanted == "integer" && !number.is_f64()),
        Value::String(_) => wanted == "string",
        Value::Array(_) => wanted == "array",
        Value::Object(_) => wanted == "object",
    }
}

/// `3.0` as `3`.
fn whole(value: Value) -> Value {
    let float = value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0 && number.abs() < 9e15);
    float.map_or(value, |number| (number as i64).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Schema {
        Schema::new(json!({
            "type": "object",
            "required": ["count"],
            "$defs": {"point": {"type": "object", "properties": {"x": {"type": "number"}, "on": {"type": "boolean", "default": true}}}},
            "properties": {
                "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
                "code": {"type": "string"},
                "either": {"type": ["integer", "string"]},
                "owner": {"type": "string", "nullable": true},
                "tags": {"type": "array", "items": {"type": "string"}},
                "points": {"type": "array", "items": {"$ref": "#/$defs/point"}},
                "mode": {"enum": ["a", "b"], "default": "a"},
            }
        }))
    }

    #[test]
    fn what_is_sent_as_a_string_gets_its_type() {
        let given = json!({
            "count": "3", "code": "007", "either": "4", "tags": "[\"a\", 2]", "wait_for_previous": true,
            "points": [{"x": "1.5", "on": "False"}, "{\"x\": 2}"], "other": "5",
        });
        let expected = json!({
            "count": 3, "code": "007", "either": "4", "tags": ["a", "2"], "mode": "a",
            "points": [{"x": 1.5, "on": false}, {"x": 2, "on": true}], "other": "5",
        });
        assert_eq!(schema().adapt(given).unwrap(), expected);
        let sparse = schema().adapt(json!({"count": null, "code": null, "owner": null, "tags": "one"})).unwrap();
        assert_eq!(sparse, json!({"count": null, "owner": null, "tags": ["one"], "mode": "a"}));
    }

    #[test]
    fn an_error_names_the_argument_and_not_its_value() {
        for (given, named) in
            [(json!({}), "count"), (json!({"count": "hunter2"}), "`count`"), (json!({"count": 1.5}), "`count`")]
        {
            let what = schema().adapt(given).unwrap_err().what;
            assert!(what.contains(named) && !what.contains("hunter2"), "{what}");
        }
    }
}
