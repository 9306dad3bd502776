//! What a tool has answered.

use base64::Engine;
use serde_json::Value;

/// A tool's result. Indexing it reads the JSON object in its first block.
#[derive(Debug)]
pub struct Answer {
    pub head: Value,
    pub raw: Value,
}

impl From<Value> for Answer {
    fn from(raw: Value) -> Self {
        let head = serde_json::from_str(raw["content"][0]["text"].as_str().unwrap_or_default()).unwrap_or_default();
        Self { head, raw }
    }
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: &str) -> Self {
        assert_eq!(self.head["status"], status, "{}", self.raw["content"][0]);
        assert_eq!(self.raw["isError"] == true, status != "ok");
        assert!(status == "ok" || self.head["message"].is_string());
        self
    }

    #[track_caller]
    pub fn ok(self) {
        self.is("ok");
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.head["message"].as_str().unwrap_or_default().contains(words), "no {words:?} in {}", self.head);
        self
    }

    #[track_caller]
    pub fn id(&self) -> &str {
        self.head["id"].as_str().unwrap_or_else(|| panic!("not parked: {}", self.head))
    }

    /// The text block that follows the first.
    pub fn text(&self) -> String {
        self.raw["content"][1]["text"].as_str().unwrap().to_owned()
    }

    /// About what a model is charged for it: a token for 4 bytes of text, and for 750 pixels.
    pub fn tokens(&self) -> u32 {
        let cost = |block: &Value| match block["text"].as_str() {
            Some(text) => text.len() as u32 / 4,
            None => self.picture().pixels().len() as u32 / 750,
        };
        self.raw["content"].as_array().unwrap().iter().map(cost).sum()
    }

    pub fn picture(&self) -> image::RgbImage {
        let bytes = base64::engine::general_purpose::STANDARD.decode(self.raw["content"][1]["data"].as_str().unwrap());
        image::load_from_memory(&bytes.unwrap()).unwrap().into_rgb8()
    }
}

impl std::ops::Index<&str> for Answer {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.head[key]
    }
}
