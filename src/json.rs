//! JSON as other programs write it.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Turns each escape that is half of a surrogate pair into that of U+FFFD. JavaScript and Python write those for a text
/// that was cut in the middle of an emoji, and serde refuses the whole message.
pub fn mend(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(next) = json.get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\')) {
        at += next;
        match (unit(json, at), unit(json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 6,
            (Some(0xd800..=0xdfff), _) => json.iter_mut().skip(at + 2).zip(b"fffd").for_each(|(old, new)| *old = *new),
            _ => {}
        }
        at += 2;
    }
}

pub fn mended(json: String) -> String {
    let mut bytes = json.into_bytes();
    mend(&mut bytes);
    String::from_utf8(bytes).unwrap_or_default()
}

/// As `from_value`, which fails on an integer of over 64 bits if the type has to look ahead, as rmcp's do.
pub fn typed<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    serde_json::from_str(&value.to_string())
}

/// With each number as one of 64 bits, or else null, so that `1e3` equals `1000.0` and a validator can take it.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() && !number.is_u64() => number.as_f64().into(),
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), canonical(value))).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_half_a_pair_is_replaced() {
        for (json, text) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE00\ud83d\ud83d\ude00\n""#, "\u{fffd}\u{fffd}😀\n"),
            (r#""\\ud83d \u00e9""#, "\\ud83d é"),
        ] {
            assert_eq!(serde_json::from_str::<String>(&super::mended(json.into())).unwrap(), text);
        }
    }
}
