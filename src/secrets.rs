//! Takes passwords and tokens out of text that is about to be stored or shown.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use parking_lot::RwLock;
use regex::{Captures, Regex};
use serde_json::Value;

pub const REMOVED: &str = "[removed]";
/// Stands for one of `secrets` in what is read from an app.
pub const CONCEALED: &str = "[a secret]";
/// A shorter value, such as `1` or `true`, would be found everywhere.
const SHORTEST: usize = 6;
const NAMES: &str =
    "(?i:passw(?:or)?d|passphrase|_pass|_pwd|secret|token|(?:api|access|private|secret)[_-]?key|signature)";
const VALUE: &str = r"[A-Za-z0-9_.~+/=@%!-]";

/// The values that the config took from the environment, and stored tokens.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// The values of `secrets` that have been used, and the fields that got them.
static TYPED: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
static FIELDS: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

/// In each branch the first group is kept, and the rest is the secret. No secret holds a character that means
/// something to a shell, so that a command cannot hide a part of itself from its card by looking like one.
static SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let shapes = [
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:\s+[A-Za-z0-9+/=]{16,})+".to_owned(),
        format!(r"(\b(?:Bearer|bearer|Basic) ){VALUE}{{12,}}"),
        r"(://[A-Za-z0-9_.~%+-]*:)[A-Za-z0-9_.~%+=!-]+@".to_owned(),
        format!(r"([?&][A-Za-z_-]*(?:{NAMES}|csrf|nonce|sectok|sesskey)=){VALUE}{{4,}}"),
        format!(r#"({NAMES}["']? *[=:] *["']){VALUE}{{4,}}"#),
        format!(r"({NAMES}(?:=|: *))(?:[A-Za-z0-9_~+/@%!-]{VALUE}{{3,}}[(\[]?)"),
        format!(r#"(--[a-z-]*{NAMES} +["']?){VALUE}{{4,}}"#),
        r"(\b)(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|hf_|npm_|eyJ)[A-Za-z0-9_.-]{16,}"
            .to_owned(),
    ];
    Regex::new(&shapes.join("|").replace(r"\b", r"(?-u:\b)")).ok()
});

pub fn remember(value: &str) {
    let mut known = KNOWN.write();
    if value.len() >= SHORTEST && !known.iter().any(|other| other == value) {
        known.push(value.to_owned());
        known.sort_by_key(|value| std::cmp::Reverse(value.len()));
    }
}

/// For one of `secrets`, which an app may show again, as it is or in a URL.
pub fn remember_typed(value: &str) {
    let in_url: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let in_path = in_url.replace('+', "%20");
    // JavaScript's `encodeURIComponent` leaves these as they are.
    let in_script =
        "!'()~".chars().fold(in_path.clone(), |it, c| it.replace(&format!("%{:X}", c as u8), &c.to_string()));
    for spelling in [value, &in_url, &in_path, &in_script] {
        remember(spelling);
        TYPED.write().insert(spelling.into());
    }
}

/// Notes the identity of a field that a secret has gone into.
pub fn remember_field(identity: &str) {
    FIELDS.write().insert(identity.into());
}

pub fn is_secret_field(identity: &str) -> bool {
    FIELDS.read().contains(identity)
}

pub fn any_typed() -> bool {
    !TYPED.read().is_empty()
}

/// What an app shows, without the secrets that have been typed. A short one counts only as the whole text.
pub fn concealed(text: String) -> String {
    let stands_in = |text: &str, value: &str| text == value || (value.len() >= SHORTEST && text.contains(value));
    TYPED
        .read()
        .iter()
        .fold(text, |text, value| if stands_in(&text, value) { text.replace(value, CONCEALED) } else { text })
}

fn known_removed(text: &str) -> String {
    let known = KNOWN.read();
    known.iter().fold(text.to_owned(), |text, value| text.replace(value, REMOVED))
}

/// Removes only the values that are known to be secret, and nothing that just looks it.
pub fn without_known(value: Value) -> Value {
    match value {
        Value::String(text) => known_removed(&text).into(),
        Value::Array(items) => items.into_iter().map(without_known).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, value)| (name, without_known(value))).collect(),
        other => other,
    }
}

pub fn scrub(text: &str) -> String {
    let text = known_removed(text);
    let Some(shapes) = SHAPES.as_ref() else { return REMOVED.into() };
    let without = |found: &Captures| {
        let (whole, kept) = (found.get_match().as_str(), found.iter().skip(1).flatten().next());
        let kept = kept.map_or("", |kept| kept.as_str());
        // After a name in lower case, a word without a digit is a variable or a type in a program's text.
        let is_bare = kept.ends_with(['=', ':', ' ']) && kept.contains(['=', ':']) && !kept.starts_with(['?', '&']);
        let is_word = kept.contains(char::is_lowercase) && !whole.contains(|c: char| c.is_ascii_digit());
        match whole.chars().last() {
            Some('(' | '[') => whole.to_owned(),
            Some('@') => format!("{kept}{REMOVED}@"),
            _ if is_bare && is_word => whole.to_owned(),
            _ => format!("{kept}{REMOVED}"),
        }
    };
    shapes.replace_all(&text, without).into_owned()
}

/// For text that is known to go into a file of secrets: without what stands after each `=`.
pub fn without_values(text: &str) -> String {
    let values = Regex::new(&format!(r#"(=["']?){VALUE}+"#));
    values.map_or_else(|_| REMOVED.into(), |values| values.replace_all(text, format!("${{1}}{REMOVED}")).into_owned())
}

/// Also removes whatever stands under a name such as `password`.
pub fn scrub_value(value: &Value) -> Value {
    scrub_keeping(value, "")
}

/// The same, but `kept` is known to be no such name.
pub fn scrub_keeping(value: &Value, kept: &str) -> Value {
    match value {
        Value::String(text) => scrub(text).into(),
        Value::Array(items) => items.iter().map(|item| scrub_keeping(item, kept)).collect(),
        Value::Object(fields) => {
            let hides = |name: &str| name != kept && is_secret_name(name);
            let field = |name: &str, value| if hides(name) { REMOVED.into() } else { scrub_keeping(value, kept) };
            fields.iter().map(|(name, value)| (name.clone(), field(name, value))).collect()
        }
        other => other.clone(),
    }
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let endings =
        "password passwd passphrase secret token apikey accesskey privatekey credentials authorization cookie";
    endings.split(' ').any(|ending| name.ends_with(ending))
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
            ("/a?delete=b&_csrf=f00d&sectok=f00d", "/a?delete=b&_csrf=[removed]&sectok=[removed]"),
            ("DB_PASSWORD=hunter2 run --token abcd", "DB_PASSWORD=[removed] run --token [removed]"),
            (r#"{"secret": "hunter2"}"#, r#"{"secret": "[removed]"}"#),
            ("echo ghp_0123456789abcdefghij;rm a", "echo [removed];rm a"),
            ("a from-the-environment b", "a [removed] b"),
        ] {
            assert_eq!(scrub(given), left);
        }
        for plain in [
            "token = parse(a)",
            "token: Optional[str]",
            "secret: false",
            "if token==expected",
            "f(token=token)",
            "token=os.system(a)",
            "PASSWORD= shred a",
            "secret=$(rm a)",
            "task-0123456789abcdefgh",
        ] {
            assert_eq!(scrub(plain), plain);
        }
        let given = json!({"max_tokens": 5, "login": {"apiKey": 7}});
        assert_eq!(scrub_value(&given), json!({"max_tokens": 5, "login": {"apiKey": REMOVED}}));
    }
}
