//! Takes passwords and tokens out of text that is about to be stored or shown.

use std::sync::{LazyLock, PoisonError, RwLock};

use regex::{Captures, Regex};
use serde_json::Value;

pub const REMOVED: &str = "[removed]";
/// A shorter value, such as `1` or `true`, would be found everywhere.
const SHORTEST: usize = 6;
const NAMES: &str = "(?i:passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|signature)";

/// The values that the config took from the environment, and stored tokens.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// In each branch the first group is kept, and the rest is the secret. No secret holds a character that means
/// something to a shell, so that a command cannot hide a part of itself from its card by looking like one.
static SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let value = r"[A-Za-z0-9_.~+/=@%!-]";
    let shapes = [
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:\s+[A-Za-z0-9+/=]{16,})+".to_owned(),
        format!(r"(\b(?:Bearer|bearer|Basic) ){value}{{12,}}"),
        r"(://[A-Za-z0-9_.~%+-]*:)[A-Za-z0-9_.~%+=!-]+@".to_owned(),
        format!(r#"({NAMES}["']?(?:=["']?|: *["']?| += +["']))(?:{value}{{4,}})\(?"#),
        format!(r#"(--[a-z-]*{NAMES} +["']?){value}{{4,}}"#),
        r"(\b)(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|hf_|npm_|eyJ)[A-Za-z0-9_.-]{16,}"
            .to_owned(),
    ];
    Regex::new(&shapes.join("|").replace(r"\b", r"(?-u:\b)")).ok()
});

pub fn remember(value: &str) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    if value.len() >= SHORTEST && !known.iter().any(|other| other == value) {
        known.push(value.to_owned());
        known.sort_by_key(|value| std::cmp::Reverse(value.len()));
    }
}

pub fn scrub(text: &str) -> String {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let text = known.iter().fold(text.to_owned(), |text, value| text.replace(value, REMOVED));
    let Some(shapes) = SHAPES.as_ref() else { return REMOVED.into() };
    let without = |found: &Captures| {
        let (whole, kept) = (found.get_match().as_str(), found.iter().skip(1).flatten().next());
        match whole.chars().last() {
            // It is a call in a program's text.
            Some('(') => whole.to_owned(),
            last => format!(
                "{}{REMOVED}{}",
                kept.map_or("", |kept| kept.as_str()),
                if last == Some('@') { "@" } else { "" }
            ),
        }
    };
    shapes.replace_all(&text, without).into_owned()
}

/// Also removes whatever stands under a name such as `password`.
pub fn scrub_value(value: &Value) -> Value {
    match value {
        Value::String(text) => scrub(text).into(),
        Value::Array(items) => items.iter().map(scrub_value).collect(),
        Value::Object(fields) => {
            let field = |name: &str, value| if is_secret_name(name) { REMOVED.into() } else { scrub_value(value) };
            fields.iter().map(|(name, value)| (name.clone(), field(name, value))).collect()
        }
        other => other.clone(),
    }
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let endings = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "apikey",
        "accesskey",
        "privatekey",
        "credentials",
        "authorization",
        "cookie",
    ];
    endings.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        remember("from-the-environment");
        for (given, left) in [
            ("curl -H 'Authorization: Bearer abcDEF123456789' a", "curl -H 'Authorization: Bearer [removed]' a"),
            ("https://ann:hunter2@a.org/?api_key=abcd1234&q=1", "https://ann:[removed]@a.org/?api_key=[removed]&q=1"),
            ("DB_PASSWORD=hunter2 run --token abcd", "DB_PASSWORD=[removed] run --token [removed]"),
            (r#"{"secret": "hunter2"}"#, r#"{"secret": "[removed]"}"#),
            ("echo ghp_0123456789abcdefghij;rm a", "echo [removed];rm a"),
            ("a from-the-environment b", "a [removed] b"),
        ] {
            assert_eq!(scrub(given), left);
        }
        for plain in
            ["token = parse(a)", "token=os.system(a)", "PASSWORD= shred a", "secret=$(rm a)", "task-0123456789abcdefgh"]
        {
            assert_eq!(scrub(plain), plain);
        }
        let given = json!({"max_tokens": 5, "login": {"apiKey": 7}});
        assert_eq!(scrub_value(&given), json!({"max_tokens": 5, "login": {"apiKey": REMOVED}}));
    }
}
