//! The fields of a request, however they are encoded, and the names of its GraphQL mutations.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

const MOST_FIELDS: usize = 5000;

static PART: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"; name="([^"]*)"\r\n\r\n((?s).*?)\r\n--"#).ok());
/// Strings and comments, which say nothing, then names and brackets.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?s)""".*?"""|"(?:\\.|[^"\\])*"|#[^\n]*|[A-Za-z_][A-Za-z0-9_]*:?|[{}()]"#).ok());

pub struct Field {
    /// The innermost: `_destroy` of `note[_destroy]`.
    pub name: String,
    pub value: String,
    /// 1 at the top. Lists do not count.
    pub depth: usize,
}

/// Those of the query, and of a body that is JSON, GraphQL, a form or in parts. Its stated type is often wrong.
pub fn fields(url: Option<&Url>, body: &str) -> Vec<Field> {
    let (mut all, start) = (Vec::new(), body.trim_start());
    let mut pairs: Vec<(String, String)> = url.iter().flat_map(|url| url.query_pairs().into_owned()).collect();
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(body) {
        flatten("", &json, 0, &mut all);
    } else if start.starts_with("--") {
        let parts = PART.iter().flat_map(|part| part.captures_iter(body)).map(|it| it.extract().1);
        pairs.extend(parts.map(|[name, value]| (name.into(), value.into())));
    } else if start.starts_with("mutation") && start.contains('{') {
        pairs.push(("query".into(), body.into()));
    } else if start.contains('=') {
        pairs.extend(url::form_urlencoded::parse(body.as_bytes()).into_owned());
    }
    for (name, value) in pairs.into_iter().take(MOST_FIELDS) {
        let names: Vec<&str> = name.split(['[', ']']).filter(|part| part.contains(char::is_alphabetic)).collect();
        // A button may have its verb as a key: `do[delete]`.
        if let [outer, inner] = names[..] {
            all.push(Field { name: outer.into(), value: inner.into(), depth: 2 });
        }
        let name = names.last().copied().unwrap_or_default();
        match serde_json::from_str(&value) {
            Ok(json @ (Value::Object(_) | Value::Array(_))) => flatten(name, &json, 1, &mut all),
            _ => all.push(Field { name: name.into(), value, depth: names.len() }),
        }
    }
    all
}

fn flatten(name: &str, value: &Value, depth: usize, all: &mut Vec<Field>) {
    match value {
        _ if all.len() >= MOST_FIELDS => {}
        Value::Object(inner) => inner.iter().for_each(|(name, value)| flatten(name, value, depth + 1, all)),
        Value::Array(items) => items.iter().for_each(|item| flatten(name, item, depth, all)),
        Value::String(text) if text.is_empty() => {}
        Value::String(text) => all.push(Field { name: name.into(), value: text.clone(), depth }),
        other => all.push(Field { name: name.into(), value: other.to_string(), depth }),
    }
}

/// The fields that a document's mutations call, and not what they call them.
pub fn mutations(document: &str) -> Vec<String> {
    let (mut braces, mut parentheses, mut mutates, mut names) = (0, 0, false, Vec::new());
    let tokens = TOKEN.iter().filter(|_| document.contains("mutation")).flat_map(|token| token.find_iter(document));
    for token in tokens.map(|token| token.as_str()) {
        match token {
            "(" => parentheses += 1,
            ")" => parentheses -= 1,
            _ if parentheses > 0 || token.starts_with(['"', '#']) || token.ends_with(':') => {}
            "{" => braces += 1,
            "}" => braces -= 1,
            // A fragment may hold the fields of a mutation.
            "mutation" | "Mutation" | "query" | "fragment" if braces == 0 => mutates = token.ends_with("utation"),
            name if mutates && braces == 1 && names.len() < MOST_FIELDS => names.push(name.to_owned()),
            _ => {}
        }
    }
    names
}
