//! What a person is shown of a request.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::policy::Kind;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    pub kinds: BTreeSet<Kind>,
    /// What will happen, as an order: `click the button "Delete"`.
    pub action: String,
    pub app: String,
    pub window: String,
    pub label: String,
    pub dialog: String,
    pub selection: Vec<String>,
    /// The files that it would change.
    pub paths: Vec<String>,
    /// A diff, a command or a URL.
    pub detail: String,
    pub reasons: Vec<String>,
    /// What the person can do so as not to be asked this again.
    pub hint: String,
    /// The rules that would let it run from now on, and the config that they would go into.
    pub rules: Vec<Value>,
    pub config: String,
    /// The app that the agent asks for, which "always" would allow in that config.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub wanted_app: String,
    /// Its detail must not leave the computer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub holds_secret: bool,
    /// The tools through which it was called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<String>,
    /// Where the target is in its picture: left, top, width and height, as fractions.
    pub mark: Option<[f64; 4]>,
    /// Its client has ended its session, so nobody can come for the answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
}

impl Card {
    /// Whether a change of the config would spare the person this question.
    pub fn offers_always(&self) -> bool {
        !self.rules.is_empty() || !self.wanted_app.is_empty()
    }

    pub fn sentence(&self) -> String {
        let mut letters = self.action.chars();
        let start: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        if self.app.is_empty() { start } else { format!("{start} in {}", self.app) }
    }

    /// All of it, for a dialog or a notification that shows nothing but text.
    pub fn in_words(&self) -> String {
        let facts = [
            ("Window", self.window.clone()),
            ("Dialog", self.dialog.replace('\n', " / ")),
            ("About", self.selection.join("; ")),
            ("Why", self.reasons.join("; ")),
        ];
        let facts =
            facts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}: {text}"));
        let lines =
            [self.sentence()].into_iter().chain(self.detail.lines().map(|line| format!("| {line}"))).chain(facts);
        lines.map(|line| crate::text::visible(&line)).collect::<Vec<_>>().join("\n")
    }
}
