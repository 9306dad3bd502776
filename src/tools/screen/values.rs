//! What to type for a value, and whether a field holds it.

use super::target::plain;
use crate::a11y::Node;
use crate::policy::Role;

pub fn holds(now: &Node, value: &str) -> bool {
    match now.role {
        Role::CheckBox | Role::Radio => Some(now.is_checked()) == flag(value),
        Role::ComboBox => plain(&now.text) == plain(value),
        Role::Password => now.text.chars().count() == value.chars().count(),
        _ if now.is_date() => keys_of_date(&now.date_parts, &now.text) == keys_of_date(&now.date_parts, value),
        _ => now.text == value || is_grouped(&now.text, value),
    }
}

/// A yes or no, as people write it.
pub fn flag(value: &str) -> Option<bool> {
    match value.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" | "x" | "checked" => Some(true),
        "false" | "no" | "off" | "0" | "" | "unchecked" => Some(false),
        _ => None,
    }
}

/// Whether the field has only set the digits apart, as for a phone or a card. A point or a sign would change a number.
fn is_grouped(shown: &str, value: &str) -> bool {
    let is_digits = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_negative = shown.starts_with('-') || shown.ends_with(['-', ')']);
    is_digits && !is_negative && shown.replace([' ', '(', ')', '-', '/'], "") == value
}

/// What to type into a date or a time whose parts go up to `limits`: each part so long that the focus moves on by itself.
/// The value is in the field's own order, or is a date that starts with its year. `None` if it does not fit.
pub fn keys_of_date(limits: &[u32], value: &str) -> Option<String> {
    let mut parts: Vec<&str> = value.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() {
        return Some(String::new());
    } else if let [year, month, day] = parts[..]
        && year.len() == 4
    {
        let of = |limit: &u32| match limit {
            ..=12 => month,
            ..=31 => day,
            _ => year,
        };
        parts = limits.iter().map(of).collect();
    }
    let typed = |(part, limit): (&&str, &u32)| match part.parse::<u32>() {
        Ok(number) if number > *limit || (*limit > 999 && part.len() < 4) => None,
        Ok(number) => Some(format!("{number:0width$}", width = limit.to_string().len())),
        Err(_) => part.chars().next().map(|first| first.to_uppercase().collect()),
    };
    parts.iter().zip(limits).map(typed).collect::<Option<String>>().filter(|_| parts.len() == limits.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_typed_in_the_order_of_its_field() {
        let (american, swedish) = (&[12, 31, 275_760][..], &[9999, 12, 31][..]);
        for (limits, value, keys) in [
            (american, "2031-12-04", Some("1204002031")),
            (american, "12/4/2031", Some("1204002031")),
            (swedish, "2031-12-04", Some("20311204")),
            (&[12, 59, 2], "9:30 pm", Some("0930P")),
            (american, "24.12.2031", None),
            (american, "12/24/31", None),
            (american, "soon", None),
        ] {
            assert_eq!(keys_of_date(limits, value).as_deref(), keys, "{value}");
        }
    }

    #[test]
    fn only_grouping_leaves_a_value_the_same() {
        assert!(is_grouped("(555) 123-4567", "5551234567") && is_grouped("4242 4242", "42424242"));
        assert!(
            !is_grouped("1.50", "150") && !is_grouped("-5", "5") && !is_grouped("(5)", "5") && !is_grouped("a b", "ab")
        );
    }
}
