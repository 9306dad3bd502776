//! Changes the data in a YAML, JSON or TOML file, and keeps its comments and layout.

use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::parse::parse;
use crate::outcome::Object;

/// The data in a file of any of the three formats.
pub fn read(path: &Path, text: &str) -> Result<Object, String> {
    match is_toml(path) {
        true => toml_edit::de::from_str(text).map_err(|error| format!("{}: {}", path.display(), error.message())),
        false => parse(path, text).map_err(|error| error.to_string()),
    }
}

/// The text with its data changed to `new`. In TOML, keys can only be taken away.
pub fn rewrite(path: &Path, text: &str, new: &Object) -> Result<String, String> {
    let old = read(path, text)?;
    let is_json = text.trim_start().starts_with(['{', '/'])
        || (text.trim().is_empty() && path.extension().is_some_and(|it| it == "json"));
    let edited = if is_toml(path) {
        text.parse::<toml_edit::DocumentMut>().ok().map(|mut document| {
            prune_toml(document.as_table_mut(), new);
            document.to_string()
        })
    } else if is_json {
        CstRootNode::parse(text, &Default::default()).ok().map(|root| {
            edit_json(&root.object_value_or_set(), &old, new);
            root.to_string()
        })
    } else {
        Some(edit_yaml(&text.lines().collect::<Vec<_>>(), 0, &old, new))
    };
    // Anchors, several documents and the like are beyond this, and reading the result back shows that.
    let unsafe_to_edit =
        || format!("{} is written in a way that cannot be edited safely; change it yourself", path.display());
    edited.filter(|edited| read(path, edited).as_ref() == Ok(new)).ok_or_else(unsafe_to_edit)
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "toml")
}

fn prune_toml(table: &mut dyn toml_edit::TableLike, new: &Object) {
    for key in table.iter().map(|(key, _)| key.to_owned()).collect::<Vec<_>>() {
        match (new.get(&key), table.get_mut(&key).and_then(toml_edit::Item::as_table_like_mut)) {
            (None, _) => drop(table.remove(&key)),
            (Some(Value::Object(inner)), Some(table)) => prune_toml(table, inner),
            _ => {}
        }
    }
}

fn edit_json(object: &CstObject, old: &Object, new: &Object) {
    old.keys().filter(|key| !new.contains_key(*key)).filter_map(|key| object.get(key)).for_each(|gone| gone.remove());
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (object.get(key), old.get(key), value) {
            (None, ..) => drop(object.append(key, input(value))),
            (Some(property), Some(Value::Object(old)), Value::Object(new)) => {
                edit_json(&property.object_value_or_set(), old, new)
            }
            (Some(property), Some(Value::Array(old)), Value::Array(new)) if new.starts_with(old) => {
                new.iter().skip(old.len()).for_each(|item| drop(property.array_value_or_set().append(input(item))));
            }
            (Some(property), ..) => property.set_value(input(value)),
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

/// `lines` are a block mapping whose keys stand at `depth`.
fn edit_yaml(lines: &[&str], depth: usize, old: &Object, new: &Object) -> String {
    let joined = |lines: &[&str]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
    let key_of = |line: &str| {
        let starts = |key: &&String| {
            [(*key).clone(), format!("\"{key}\""), format!("'{key}'")]
                .iter()
                .any(|key| line.trim_start().starts_with(&format!("{key}:")))
        };
        old.keys().find(starts).filter(|_| indent(line) == Some(depth))
    };
    let mut text = String::new();
    for entry in lines.chunk_by(|_, next| key_of(next).is_none()) {
        // Comments at its end are about what follows.
        let (entry, after) =
            entry.split_at(entry.iter().rposition(|line| indent(line).is_some()).map_or(0, |last| last + 1));
        let (head, body) = entry.split_at(entry.len().min(1));
        let opens_block = head.iter().any(|line| line.split(" #").next().unwrap_or_default().trim_end().ends_with(':'));
        let inner = body.iter().find_map(|line| indent(line)).filter(|_| opens_block);
        text += &match head.first().and_then(|line| key_of(line)).map(|key| (key, old.get(key), new.get(key), inner)) {
            None => joined(entry),
            Some((_, old, new, _)) if old == new => joined(entry),
            Some((_, _, None, _)) => String::new(),
            Some((_, Some(Value::Object(old)), Some(Value::Object(new)), Some(inner))) if !new.is_empty() => {
                joined(head) + &edit_yaml(body, inner, old, new)
            }
            Some((_, Some(Value::Array(old)), Some(Value::Array(new)), Some(inner))) if new.starts_with(old) => {
                joined(entry)
                    + &new
                        .iter()
                        .skip(old.len())
                        .map(|item| format!("{:inner$}- {}\n", "", flow(item)))
                        .collect::<String>()
            }
            Some((key, _, Some(new), _)) => block(key, new, depth),
        };
        text += &joined(after);
    }
    text + &new
        .iter()
        .filter(|(key, _)| !old.contains_key(*key))
        .map(|(key, value)| block(key, value, depth))
        .collect::<String>()
}

/// `None` for an empty line or a comment.
fn indent(line: &str) -> Option<usize> {
    line.find(|c| c != ' ').filter(|_| !line.trim_start().starts_with('#'))
}

fn block(key: &str, value: &Value, depth: usize) -> String {
    let head = format!("{:depth$}{}:", "", flow(&key.into()));
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => {
            format!("{head}\n{}", fields.iter().map(|(key, value)| block(key, value, depth + 2)).collect::<String>())
        }
        None => format!("{head} {}\n", flow(value)),
    }
}

/// JSON, which is YAML, with spaces and without the quotes that a plain word does not need.
fn flow(value: &Value) -> String {
    let is_word = |text: &str| {
        text.starts_with(|c: char| c.is_alphabetic() || c == '/')
            && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
            && serde_saphyr::from_str::<Value>(text).is_ok_and(|read| read == text)
    };
    match value {
        Value::String(text) if is_word(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let pairs = fields.iter().map(|(key, value)| format!("{}: {}", flow(&key.as_str().into()), flow(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edited(name: &str, text: &str, new: Value) -> Result<String, String> {
        rewrite(Path::new(name), text, new.as_object().unwrap())
    }

    #[test]
    fn yaml_keeps_what_is_not_changed() {
        let text =
            "# mine\na:   1 # one\nm:\n    x: [1]\n    # about y\n    y:\n      z: 2\n\n# lists\nl:\n- p\nf: {k: 1}\n";
        let new = json!({"a": 1, "m": {"y": {"z": 2}, "n": {"on": "no", "v": ["-y", "a b"]}}, "l": ["p", {"q": 1}], "f": {"k": 2}});
        let expected = "# mine\na:   1 # one\nm:\n    # about y\n    y:\n      z: 2\n    \"n\":\n      \"on\": \"no\"\n      v: [\"-y\", \"a b\"]\n\n# lists\nl:\n- p\n- {q: 1}\nf:\n  k: 2\n";
        assert_eq!(
            edited("c.yaml", &text.replace("    y:", "    \"y\":"), new).unwrap(),
            expected.replace("    y:", "    \"y\":")
        );
        assert!(edited("c.yaml", "a: &x {k: 1}\nb: *x\n", json!({"b": {"k": 1}})).is_err());
    }

    #[test]
    fn json_and_toml_keep_their_comments() {
        let json = edited("c.json", "{\n  // why\n  \"m\": {\"a\": 1, \"b\": 2},\n}", json!({"m": {"b": 2}, "l": [1]}))
            .unwrap();
        assert!(json.contains("// why") && !json.contains("\"a\""), "{json}");
        let toml =
            edited("c.toml", "# why\nk = 1\n\n[m.a]\nx = 1\n\n[m.b]\nx = 2\n", json!({"k": 1, "m": {"b": {"x": 2}}}));
        assert_eq!(toml.unwrap(), "# why\nk = 1\n\n[m.b]\nx = 2\n");
    }
}
