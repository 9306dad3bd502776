//! Changes the data in a YAML, JSON or TOML file, and keeps its comments and layout.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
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

/// The text with its data changed to `new`.
pub fn rewrite(path: &Path, text: &str, new: &Object) -> Result<String, String> {
    let old = read(path, text)?;
    let is_json = text.trim_start().starts_with(['{', '/'])
        || (text.trim().is_empty() && path.extension().is_some_and(|it| it == "json"));
    let edited = if is_toml(path) {
        text.parse::<toml_edit::DocumentMut>().ok().map(|mut document| {
            edit_toml(document.as_table_mut(), &old, new);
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

/// Writes a file at once. It keeps its permissions and line ends, and a new one is for its owner alone.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = crate::links::resolve(path)?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let has_crlf = std::fs::read(&path).is_ok_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(if has_crlf { text.replace('\n', "\r\n") } else { text.into() }.as_bytes())?;
    path.metadata().map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(&path).map(drop)?)
}

/// Copies a file to a name beside it that is still free.
pub fn back_up(path: &Path) -> io::Result<PathBuf> {
    let ending = |nth| if nth > 1 { format!("-{nth}") } else { String::new() };
    let named = |nth| PathBuf::from(format!("{}.before-deskgate{}", path.display(), ending(nth)));
    let backup = (1..10_000).map(named).find(|backup| !backup.exists()).ok_or(io::ErrorKind::AlreadyExists)?;
    std::fs::copy(path, &backup).map(|_| backup)
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "toml")
}

fn edit_toml(table: &mut dyn toml_edit::TableLike, old: &Object, new: &Object) {
    old.keys().filter(|key| !new.contains_key(*key)).for_each(|key| drop(table.remove(key)));
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        if let Value::Object(new) = value {
            let mut fresh = toml_edit::Table::new();
            fresh.set_implicit(true);
            let old = old.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
            let inner = table.entry(key).or_insert(fresh.into()).as_table_like_mut();
            inner.into_iter().for_each(|inner| edit_toml(inner, &old, new));
        } else if let Some(value) = toml(value) {
            table.insert(key, value.into());
        }
    }
}

/// Through serde, a number would become a table, since it keeps all of its digits.
fn toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Array(items) => items.iter().filter_map(toml).collect(),
        Value::Object(fields) => fields.iter().filter_map(|(key, value)| Some((key, toml(value)?))).collect(),
        Value::String(text) => text.into(),
        other => other.to_string().parse().ok()?,
    })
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
            (Some(property), Some(Value::Array(old)), Value::Array(new)) if is_thinned(old, new) => {
                let items = property.array_value_or_set().elements().into_iter().zip(old);
                items.filter(|(_, item)| !new.contains(item)).for_each(|(gone, _)| gone.remove());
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
        let spellings = |key: &str| [format!("{key}:"), format!("\"{key}\":"), format!("'{key}':")];
        let starts = |key: &&String| spellings(key).iter().any(|key| line.trim_start().starts_with(key));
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
                let added = new.iter().skip(old.len()).map(|item| format!("{:inner$}- {}\n", "", flow(item)));
                joined(entry) + &String::from_iter(added)
            }
            Some((key, Some(Value::Array(old)), Some(Value::Array(new)), None))
                if new.starts_with(old) && !old.is_empty() =>
            {
                append_flow(&joined(entry), new.get(old.len()..).unwrap_or_default())
                    .unwrap_or_else(|| block(key, &new.clone().into(), depth))
            }
            Some((_, Some(Value::Array(old)), Some(Value::Array(new)), Some(inner)))
                if is_thinned(old, new) && !new.is_empty() =>
            {
                let (mut items, mut stays) = (old.iter(), true);
                let is_kept = |line: &&&str| {
                    if indent(line) == Some(inner) {
                        stays = items.next().is_none_or(|item| new.contains(item));
                    }
                    stays || indent(line).is_none()
                };
                joined(head) + &joined(&body.iter().filter(is_kept).copied().collect_vec())
            }
            // It stays on its line, with the comment after it.
            Some((key, Some(old @ (Value::Object(_) | Value::Array(_))), Some(new), None))
                if body.is_empty() && *old != Value::Array(Vec::new()) =>
            {
                let end = if old.is_object() { '}' } else { ']' };
                let comment = head.first().and_then(|line| line.rsplit_once(end)).map_or("", |(_, rest)| rest);
                format!("{:depth$}{}: {}{comment}\n", "", flow(&key.as_str().into()), flow(new))
            }
            Some((key, _, Some(new), _)) => block(key, new, depth),
        };
        text += &joined(after);
    }
    text + &new.iter().filter(|(key, _)| !old.contains_key(*key)).map(|(key, value)| block(key, value, depth)).join("")
}

/// Whether `new` is `old` with some items taken out.
fn is_thinned(old: &[Value], new: &[Value]) -> bool {
    old.iter().filter(|item| new.contains(item)).eq(new)
}

/// Adds items before the last bracket that is in no comment.
fn append_flow(entry: &str, items: &[Value]) -> Option<String> {
    let is_code = |(at, _): &(usize, &str)| {
        entry.get(..*at).and_then(|before| before.rsplit('\n').next()).is_some_and(|line| !line.contains(" #"))
    };
    let (before, after) = entry.split_at(entry.rmatch_indices(']').find(is_code)?.0);
    let mut code = before.lines().rev().filter_map(|line| line.split(" #").next());
    let has_comma = code.find(|line| !line.trim().is_empty())?.trim_end().ends_with(',');
    let gap = if before.ends_with('\n') { "  " } else { "" };
    Some(format!("{before}{gap}{}{}{after}", if has_comma { "" } else { ", " }, items.iter().map(flow).join(", ")))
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
        None => match value.as_array().filter(|items| items.iter().any(Value::is_object)) {
            Some(items) => {
                head + "\n" + &items.iter().map(|item| format!("{:depth$}  - {}\n", "", flow(item))).join("")
            }
            None => format!("{head} {}\n", flow(value)),
        },
    }
}

/// JSON, which is YAML, with spaces and without the quotes that a plain word does not need.
pub fn flow(value: &Value) -> String {
    let is_word = |text: &str| {
        text.starts_with(|c: char| c.is_alphabetic() || c == '/')
            && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
            && serde_saphyr::from_str::<Value>(text).is_ok_and(|read| read == text)
    };
    match value {
        Value::String(text) if is_word(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).join(", ")),
        Value::Object(fields) => {
            let mut pairs =
                fields.iter().map(|(key, value)| format!("{}: {}", flow(&key.as_str().into()), flow(value)));
            format!("{{{}}}", pairs.join(", "))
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
        let expected = "# mine\na:   1 # one\nm:\n    # about y\n    y:\n      z: 2\n    \"n\":\n      \"on\": \"no\"\n      v: [\"-y\", \"a b\"]\n\n# lists\nl:\n- p\n- {q: 1}\nf: {k: 2}\n";
        let quoted = |text: &str| text.replace("    y:", "    \"y\":");
        assert_eq!(edited("c.yaml", &quoted(text), new).unwrap(), quoted(expected));
        for (text, expected) in
            [("a: [b] # why [c]\n", "a: [b, d] # why [c]\n"), ("a: [\n  b, # why\n  ]\n", "a: [\n  b, # why\n  d]\n")]
        {
            assert_eq!(edited("c.yaml", text, json!({"a": ["b", "d"]})).unwrap(), expected);
        }
        for (text, expected) in [
            ("a: [b, c] # why\n", "a: [c] # why\n"),
            ("a:\n  # mine\n  - k: 1\n    l: 2\n  # why\n  - c # so\n", "a:\n  # mine\n  # why\n  - c # so\n"),
        ] {
            assert_eq!(edited("c.yaml", text, json!({"a": ["c"]})).unwrap(), expected);
        }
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
