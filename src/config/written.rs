//! Reads YAML without rewriting a value: `01234`, `1.50`, `+49` and `no` stay the text that they are.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::outcome::Object;

/// A number or a truth value is kept only where JSON would spell it the same way. `None` if `text` does not parse.
pub fn as_written(text: &str) -> Option<Value> {
    let text = &super::parse::without_json_comments(text);
    let typed: Value = serde_saphyr::from_str(text).ok()?;
    serde_saphyr::with_deserializer_from_str(text, |reader| Like(&typed).deserialize(reader)).ok()
}

/// The parser gives a scalar's own text only when it is asked for a string, so a first reading says where to ask.
struct Like<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for Like<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        match self.0 {
            Value::Object(_) => reader.deserialize_map(self),
            Value::Array(_) => reader.deserialize_seq(self),
            Value::Number(_) | Value::Bool(_) => {
                let (text, usual) = (String::deserialize(reader)?, self.0.to_string());
                Ok(if text == usual { self.0.clone() } else { text.into() })
            }
            _ => Value::deserialize(reader),
        }
    }
}

impl<'de> Visitor<'de> for Like<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut all = Vec::new();
        while let Some(item) = items.next_element_seed(Like(self.0.get(all.len()).unwrap_or(&Value::Null)))? {
            all.push(item);
        }
        Ok(all.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut all = Object::new();
        while let Some(key) = fields.next_key::<String>()? {
            let value = fields.next_value_seed(Like(self.0.get(&key).unwrap_or(&Value::Null)))?;
            all.insert(key, value);
        }
        Ok(all.into())
    }
}
