//! Fits arguments to a tool's schema before anything judges them: models send numbers and lists as strings.

use itertools::Itertools;
use serde_json::{Value, json};

use super::aliases::translate;
use super::spec::COMPUTER;
use super::{ToolSpec, tool};
use crate::outcome::{Object, Refusal, Result, invalid};
use crate::text::{quoted, suggestion};

/// Gemini CLI adds this to every call.
pub(super) const IGNORED: &str = "wait_for_previous";

/// The arguments with the schema's types and defaults, or what is wrong with them. No error repeats a free text.
pub fn adapt(called: &ToolSpec, arguments: Value) -> Result<Value> {
    let Some(computer) = tool(COMPUTER).map(ToolSpec::schema) else { return fit(called.schema(), arguments, "") };
    let own = |action: Value, path: &str| -> Result<Vec<Value>> {
        translate(action).into_iter().map(|action| fit(computer, with_chord_joined(action), path)).collect()
    };
    if called.name == COMPUTER {
        // An alias that stands for several actions makes a batch of the call.
        return Ok(own(arguments, "")?
            .into_iter()
            .exactly_one()
            .unwrap_or_else(|all| json!({"actions": all.collect_vec()})));
    }
    let mut arguments = fit(called.schema(), arguments, "")?;
    if let Some(actions) = arguments.get_mut("actions").and_then(Value::as_array_mut) {
        let each = actions.drain(..).enumerate().map(|(nth, action)| own(action, &format!("actions[{nth}]")));
        *actions = each.flatten_ok().collect::<Result<_>>()?;
    }
    Ok(arguments)
}

/// Some models give a chord as a list of its keys.
fn with_chord_joined(mut arguments: Value) -> Value {
    let types =
        arguments.get("action").and_then(Value::as_str).is_none_or(|action| action.trim().eq_ignore_ascii_case("type"));
    if let Some(text) = arguments.get_mut("text").filter(|text| !types && text.is_array()) {
        *text = text.to_string().into();
    }
    arguments
}

fn fit(schema: &Value, value: Value, path: &str) -> Result<Value> {
    let wrong = |what: String| misfit(path, &what);
    let kind = schema.get("type").and_then(Value::as_str).unwrap_or_default();
    let value = match value {
        Value::String(text) if kind != "string" => unquote(kind, text),
        value => value,
    };
    let limit = |name: &str| schema.get(name).and_then(Value::as_f64);
    match (kind, value) {
        ("string", Value::Number(number)) => fit(schema, number.to_string().into(), path),
        // An empty cell.
        ("string", Value::Null) => Ok("".into()),
        ("string", Value::Bool(flag)) => fit(schema, flag.to_string().into(), path),
        // Some clients parse a text that is JSON before they send it.
        ("string", json @ (Value::Object(_) | Value::Array(_))) if path == "content" => {
            Ok(format!("{json:#}\n").into())
        }
        ("string", Value::String(text)) => match schema.get("enum").and_then(Value::as_array) {
            None => Ok(text.into()),
            Some(choices) => {
                let mut names = choices.iter().filter_map(Value::as_str);
                let all = format!("must be one of {}.{}", names.clone().join(", "), suggestion(&text, names.clone()));
                names.find(|name| name.eq_ignore_ascii_case(text.trim())).map(Value::from).ok_or_else(|| wrong(all))
            }
        },
        ("integer" | "number", Value::Number(number)) => {
            let number = number.as_f64().unwrap_or(f64::MAX);
            let (low, high) = (limit("minimum").unwrap_or(-1e9), limit("maximum").unwrap_or(1e9));
            if !(low..=high).contains(&number) {
                return Err(wrong(format!("must be from {low} to {high}.")));
            }
            Ok(if kind == "integer" { (number.round() as i64).into() } else { number.into() })
        }
        ("boolean", Value::Bool(flag)) => Ok(flag.into()),
        ("boolean", Value::Number(number)) if number.as_u64() <= Some(1) && number.is_u64() => {
            Ok((number.as_u64() == Some(1)).into())
        }
        ("array", Value::Array(items)) => {
            let (fewest, most) = (limit("minItems").unwrap_or(0.0), limit("maxItems").unwrap_or(f64::MAX));
            if !(fewest..=most).contains(&(items.len() as f64)) {
                let count = if fewest == most { format!("{most}") } else { format!("from {fewest} to {most}") };
                return Err(wrong(format!("must have {count} items, and has {}.", items.len())));
            }
            let schema = schema.get("items").unwrap_or(&Value::Null);
            items.into_iter().enumerate().map(|(nth, item)| fit(schema, item, &format!("{path}[{nth}]"))).collect()
        }
        ("object", Value::Object(given)) => fit_object(schema, given, path).map(Value::Object),
        ("object", Value::Null) => fit_object(schema, Object::new(), path).map(Value::Object),
        _ => Err(wrong(format!("must be of type {kind}."))),
    }
}

/// The result has its keys in the schema's order, so that one call has one spelling.
fn fit_object(schema: &Value, mut given: Object, path: &str) -> Result<Object> {
    let Some(properties) = schema.get("properties").and_then(Value::as_object) else { return Ok(given) };
    let inside = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    given.retain(|name, value| !value.is_null() && name != IGNORED);
    // A misspelt `coordinate` that was merely ignored would click somewhere else.
    if let Some(name) = given.keys().find(|name| !properties.contains_key(*name)) {
        let hint = suggestion(name, properties.keys().map(String::as_str));
        return Err(invalid(format!("There is no argument {}.{hint}", quoted(&inside(name)))));
    }
    let mut fitted = Object::new();
    for (name, property) in properties {
        let required =
            schema.get("required").and_then(Value::as_array).is_some_and(|all| all.iter().any(|one| one == name));
        match given.remove(name).or_else(|| property.get("default").cloned()) {
            Some(value) => drop(fitted.insert(name.clone(), fit(property, value, &inside(name))?)),
            None if required => return Err(misfit(&inside(name), "is missing.")),
            None => {}
        }
    }
    Ok(fitted)
}

/// What a string stands for where the schema wants something else.
pub(super) fn unquote(kind: &str, text: String) -> Value {
    let bare = text.trim();
    let spelt = match kind {
        "boolean" => match bare.to_lowercase().as_str() {
            "yes" | "on" => "true".into(),
            "no" | "off" => "false".into(),
            other => other.to_owned(),
        },
        "array" if !bare.starts_with('[') => format!("[{}]", bare.trim_matches(['(', ')'])),
        _ => bare.to_owned(),
    };
    serde_json::from_str(&spelt).unwrap_or(Value::String(text))
}

fn misfit(path: &str, what: &str) -> Refusal {
    invalid(format!("{} {what}", if path.is_empty() { "The arguments".into() } else { format!("`{path}`") }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::outcome::Status;

    fn computer(arguments: Value) -> Result<Value> {
        adapt(tool("computer").unwrap(), arguments)
    }

    #[test]
    fn every_spelling_of_a_point_is_one_call() {
        let expected = json!({"action": "left_click", "coordinate": [500, 500], "screenshot_after": false}).to_string();
        for point in
            [json!("[500, 500]"), json!(["500", "500"]), json!([500.0, 500.0]), json!("(500, 500)"), json!("500,500")]
        {
            let given = json!({"coordinate": point, "action": "Left_Click", "text": null, "wait_for_previous": true});
            assert_eq!(computer(given).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn a_batch_is_adapted_action_by_action() {
        let given = json!({"actions": r#"[{"action": "key", "text": ["alt", "f4"], "repeat": "2"}]"#});
        let adapted = adapt(tool("computer_batch").unwrap(), given).unwrap();
        let expected = json!({"action": "key", "text": r#"["alt","f4"]"#, "repeat": 2, "screenshot_after": false});
        assert_eq!(adapted["actions"][0], expected);
    }

    #[test]
    fn errors_name_the_argument() {
        for (given, expected) in [
            (json!({}), "`action` is missing"),
            (json!({"action": "left_clik"}), "Did you mean \"left_click\"?"),
            (json!({"action": "left_click", "cordinate": [1, 2]}), "Did you mean \"coordinate\"?"),
            (json!({"action": "left_click", "coordinate": [1]}), "`coordinate` must have 2 items"),
            (json!({"action": "left_click", "coordinate": [1, "x"]}), "`coordinate[1]` must be of type integer"),
            (json!({"action": "wait", "duration": -1}), "`duration` must be from 0 to 600"),
            (json!({"action": "type", "text": ["a"]}), "`text` must be of type string"),
        ] {
            let refusal = computer(given).unwrap_err();
            assert!(refusal.status == Status::InvalidArguments && refusal.what.contains(expected), "{refusal}");
        }
    }
}
