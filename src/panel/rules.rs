//! Rules in words, so that a person knows what they add or take back.

use itertools::Itertools;
use serde_json::Value;

use crate::outcome::object;
use crate::store::Card;
use crate::text::visible;
use crate::upstream::text;

/// Each key of a rule's `match`, with the words before and after its value.
const PHRASES: [(&str, &str, &str); 12] = [
    ("script", "exactly the command", ""),
    ("cwd", "in the folder", ""),
    ("command", "every command that starts with", ""),
    ("tool", "every call of", ""),
    ("path", "on", " or what is in it"),
    ("host", "whatever goes to", ""),
    ("method", "requests with the method", ""),
    ("keys", "the keys", ""),
    ("label", "any control called", ""),
    ("app", "in the app", ""),
    ("title", "in a window called", ""),
    ("url", "at the address", ""),
];

/// What "always" on a card would do.
pub fn always_in_words(card: &Card) -> Vec<String> {
    let app = (!card.wanted_app.is_empty()).then(|| format!("Let every agent drive “{}”.", visible(&card.wanted_app)));
    app.into_iter().chain(in_words(&card.rules)).collect()
}

/// One sentence for each rule, or for several in a row that differ only in their kind.
pub fn in_words(rules: &[Value]) -> Vec<String> {
    let parts = rules.iter().map(|rule| {
        let when = object(rule.get("match").cloned().unwrap_or_default());
        let spelt = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let phrase = |(key, before, after): &(&str, &str, &str)| {
            let value = when.get(*key)?;
            let value = value.as_array().map_or_else(|| spelt(value), |words| words.iter().map(spelt).join(" "));
            Some(format!("{before} “{}”{after}", visible(&value)))
        };
        let what = PHRASES.iter().filter_map(phrase).join(" ");
        let what = if what.is_empty() || ["in ", "on ", "at "].iter().any(|word| what.starts_with(word)) {
            format!("anything {what}")
        } else {
            what
        };
        let verb = match text(rule, "then") {
            "deny" => "Refuse",
            "ask" => "Ask before",
            _ => "Allow, without a question,",
        };
        (format!("{verb} {}", what.trim_end()), when.get("kind").map(spelt))
    });
    let mut sentences = Vec::new();
    for ((start, has_kind), alike) in &parts.chunk_by(|(start, kind)| (start.clone(), kind.is_some())) {
        let kinds = alike.filter_map(|(_, kind)| kind).join(" or ");
        sentences.push(if has_kind {
            format!("{start}, as far as it counts as {kinds}.")
        } else {
            format!("{start}.")
        });
    }
    sentences
}
