//! Takes out of a call's arguments whatever could be a secret. Where text will land is not known until it is typed.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{ToolFamily, tool};
use crate::policy::{Chord, KNOWN_FILES};
use crate::secrets::{REMOVED, scrub_keeping, scrub_value};

/// Arguments that say where and how, and never carry what is typed.
const HARMLESS: &str = "action app append capability changes changes_after conversation coordinate duration encoding \
                        formulas id label mode monitor network_idle new offset range secret start thousandths \
    path ref region repeat replace_all role screenshot_after scroll_amount scroll_direction settled start_coordinate \
    target timeout window withdraw";

/// What may be recorded of a call before it is known where its text goes.
pub fn redact(name: &str, arguments: &Value) -> Value {
    match tool(name) {
        Some(tool) if tool.family == ToolFamily::Skills => {
            serde_json::json!({"name": scrub_value(arguments.get("name").unwrap_or(&Value::Null))})
        }
        Some(tool) if tool.carries_text => without_text(arguments),
        _ => scrub_value(arguments),
    }
}

/// What may be recorded of a call that has succeeded. `secret` are the actions or fields that went somewhere private.
pub fn reveal(name: &str, arguments: &Value, secret: &BTreeSet<usize>) -> Value {
    // A screen tool's `secret` is only the name of one.
    let is_on_screen = tool(name).is_some_and(|tool| tool.family == ToolFamily::Screen);
    let mut shown = if is_on_screen { scrub_keeping(arguments, "secret") } else { scrub_value(arguments) };
    if secret.is_empty() {
        return shown;
    }
    let list = ["actions", "fields"].into_iter().find(|list| tool(name).is_some() && arguments.get(list).is_some());
    let Some(parts) = list.and_then(|list| shown.get_mut(list)?.as_array_mut()) else { return redact(name, arguments) };
    let secret_parts = parts.iter_mut().enumerate().filter(|(nth, _)| secret.contains(nth));
    secret_parts.for_each(|(_, part)| *part = without_text(part));
    shown
}

/// Whether a request may keep these arguments on the disk, and so outlive its server.
pub fn is_storable(name: &str, arguments: &Value) -> bool {
    match tool(name).map(|tool| tool.family) {
        Some(ToolFamily::Skills) => false,
        Some(ToolFamily::Screen) => without_text(arguments) == *arguments,
        _ => {
            let path = arguments.get("path").and_then(Value::as_str).unwrap_or_default();
            !KNOWN_FILES.is_secret(path.as_ref()) && scrub_value(arguments) == *arguments
        }
    }
}

fn without_text(arguments: &Value) -> Value {
    match arguments {
        Value::Array(items) => items.iter().map(without_text).collect(),
        Value::Object(given) => {
            let action = given.get("action").and_then(Value::as_str);
            let types = action.is_none_or(|action| action.trim().eq_ignore_ascii_case("type"));
            // A password can also be entered one key at a time.
            let chord = |text: &Value| text.as_str()?.parse::<Chord>().ok();
            let is_command = |text: &Value| chord(text).is_some_and(|chord| chord.character().is_none());
            let keeps = |name: &str, value: &Value| {
                HARMLESS.split(' ').any(|known| known == name) || (name == "text" && !types && is_command(value))
            };
            let kept = |name, value| if keeps(name, value) { Value::clone(value) } else { without_text(value) };
            given.iter().map(|(name, value)| (name.clone(), kept(name, value))).collect()
        }
        _ => REMOVED.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nothing_that_could_be_typed_stays() {
        for given in [
            json!({"action": "type", "text": "Return"}),
            json!({"action": "key", "text": "7"}),
            json!({"action": "key", "text": "hunter7"}),
            json!({"action": "type", "txet": "hunter7"}),
            json!({"actions": "[{\"text\": \"hunter7\"}]"}),
            json!({"fields": [{"label": "PIN", "value": 7}]}),
        ] {
            let kept = redact("computer", &given).to_string();
            assert!(!kept.contains('7') && !kept.contains("Return"), "{kept}");
        }
        let plain =
            json!({"actions": [{"action": "key", "text": "ctrl+s"}, {"action": "left_click", "coordinate": [1, 2]}]});
        assert_eq!(redact("computer", &plain), plain);
    }
}
