//! What to type for a value, and whether a field holds it.

use crate::a11y::{DatePart, Node, Unit};
use crate::policy::Role;
use crate::tools::screen::target::plain;

pub fn holds(now: &Node, value: &str) -> bool {
    match now.role {
        _ if now.is_choice() => Some(now.is_checked()) == flag(value),
        Role::ComboBox => plain(&now.text) == plain(value),
        Role::Password => now.text.chars().count() == value.chars().count(),
        Role::Slider => {
            number(&now.text).zip(number(value)).is_some_and(|(now, to)| (now - to).abs() <= to.abs() * 1e-6)
        }
        Role::List => {
            let selected: Vec<String> = now.text.lines().map(plain).collect();
            let chosen = choices(value, &selected);
            chosen.iter().all(|one| selected.contains(one)) && selected.iter().all(|one| chosen.contains(one))
        }
        _ if now.is_date() => date(&now.date_parts, value)
            .is_some_and(|wanted| wanted.iter().map(|it| it.value).eq(now.date_parts.iter().map(|it| it.value))),
        // Chromium shows a second line end after a last one.
        _ if value.ends_with('\n') && now.text.strip_suffix('\n') == Some(value) => true,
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

pub fn number(value: &str) -> Option<f64> {
    value.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

pub fn colour(value: &str) -> Option<[u8; 3]> {
    hex::decode(value.trim().strip_prefix('#')?).ok()?.try_into().ok()
}

/// The options that a value names: one a line, or with commas between, unless it is one of `options` as a whole.
pub fn choices(value: &str, options: &[String]) -> Vec<String> {
    let is_one = value.contains('\n') || options.iter().any(|option| plain(option) == plain(value));
    value.split(if is_one { '\n' } else { ',' }).map(plain).filter(|choice| !choice.is_empty()).collect()
}

/// The parts with the numbers that `value` gives them. That is in their own order, or starts with its year.
/// `None` if it does not fit.
pub fn date(parts: &[DatePart], value: &str) -> Option<Vec<DatePart>> {
    let value = value.trim().to_lowercase();
    if value.is_empty() {
        return Some(parts.iter().map(|part| DatePart { value: None, ..part.clone() }).collect());
    } else if parts.is_empty() || value.contains(|c: char| c.is_alphabetic() && !"apmtw".contains(c)) {
        return None;
    }
    let words: Vec<&str> = value.split(|c: char| !c.is_ascii_digit()).filter(|word| !word.is_empty()).collect();
    let mut units: Vec<Unit> = parts.iter().map(|part| part.unit).filter(|unit| *unit != Unit::Half).collect();
    if words.first()?.len() == 4 {
        units.sort_unstable();
    }
    let word = |unit: Unit| words.get(units.iter().position(|it| *it == unit)?).copied();
    let within = |unit, least, most| word(unit)?.parse::<u32>().ok().filter(|it| (least..=most).contains(it));
    let hour = || match value.contains(['a', 'p']) {
        true => Some(within(Unit::Hour, 1, 12)? % 12 + if value.contains('p') { 12 } else { 0 }),
        false => within(Unit::Hour, 0, 23),
    };
    let number = |unit: Unit| match unit {
        Unit::Year => within(unit, 1000, 9999),
        Unit::Month => within(unit, 1, 12),
        Unit::Week => within(unit, 1, 53),
        Unit::Day => within(unit, 1, 31),
        Unit::Hour if units.len() < parts.len() => Some((hour()? + 11) % 12 + 1),
        Unit::Hour => hour(),
        Unit::Half => Some(hour()? / 12 + 1),
        Unit::Second | Unit::Milli if word(unit).is_none() => Some(0),
        Unit::Minute | Unit::Second => within(unit, 0, 59),
        Unit::Milli => format!("{:0<3}", word(unit)?).parse().ok().filter(|milli| *milli < 1000),
    };
    // A time may come with seconds that the field has no room for, if they are none.
    words.iter().skip(units.len()).all(|extra| extra.bytes().all(|digit| digit == b'0')).then_some(())?;
    parts.iter().map(|part| Some(DatePart { value: Some(number(part.unit)?), ..part.clone() })).collect()
}

/// What to type into a part. Nothing clears it.
pub fn keys(part: &DatePart) -> String {
    match (part.unit, part.value) {
        (_, None) => String::new(),
        (Unit::Half, Some(half)) => if half == 1 { "a" } else { "p" }.into(),
        (Unit::Milli, Some(number)) => format!("{number:03}"),
        (_, Some(number)) => format!("{number:02}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_typed_in_the_order_of_its_field() {
        use Unit::*;
        let (american, swedish, clock) = (&[Month, Day, Year][..], &[Year, Month, Day][..], &[Hour, Minute, Half][..]);
        for (units, value, expected) in [
            (american, "2031-12-04", Some("12 04 2031")),
            (american, "12/4/2031", Some("12 04 2031")),
            (swedish, "2031-12-04", Some("2031 12 04")),
            (clock, "9:30 pm", Some("09 30 p")),
            (clock, "00:05:00", Some("12 05 a")),
            (&[Hour, Minute], "12:30 AM", Some("00 30")),
            (&[Day, Month, Year, Hour, Minute, Second], "2031-12-04T21:30", Some("04 12 2031 21 30 00")),
            (&[Week, Year], "2031-W05", Some("05 2031")),
            (american, "24.12.2031", None),
            (american, "12/24/31", None),
            (american, "2031-12-04 10:00", None),
            (clock, "13:00 pm", None),
            (american, "soon", None),
        ] {
            let parts: Vec<_> =
                units.iter().map(|&unit| DatePart { id: Default::default(), unit, value: None }).collect();
            let typed = date(&parts, value).map(|parts| parts.iter().map(keys).collect::<Vec<_>>().join(" "));
            assert_eq!(typed.as_deref(), expected, "{value}");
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
