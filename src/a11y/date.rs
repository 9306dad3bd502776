//! The parts of a web page's field for a date or a time, which has no text of its own.

use super::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Milli,
    /// 1 before noon, and 2 after it.
    Half,
}

#[derive(Clone, Debug)]
pub struct DatePart {
    pub id: NodeId,
    pub unit: Unit,
    pub value: Option<u32>,
}

/// What a browser says of a part. Firefox gives no `most`.
#[derive(Default)]
pub(super) struct Looks {
    pub name: String,
    pub most: Option<u32>,
    pub width: i32,
    pub is_text: bool,
}

/// The unit of each part of an input of this HTML type. Their order depends on the language.
pub(super) fn units(input_type: &str, parts: &[Looks]) -> Option<Vec<Unit>> {
    let has_time = input_type.contains("time");
    let half = parts.iter().rposition(|part| has_time && (part.is_text || part.most == Some(2)));
    let numbers: Vec<&Looks> = parts.iter().enumerate().filter(|(at, _)| Some(*at) != half).map(|it| it.1).collect();
    let mut units = match (input_type, numbers.as_slice()) {
        ("time", _) => Vec::new(),
        ("month", _) => vec![Unit::Month],
        ("week", _) => vec![Unit::Week],
        (_, [first, second, ..]) => {
            let is_month_first = match first.most.zip(second.most) {
                Some((one, other)) if (one <= 12) != (other <= 12) => one <= 12 || one > 31,
                _ => first.name.starts_with(['M', 'm']) || first.width > second.width * 3 / 2,
            };
            if is_month_first { vec![Unit::Month, Unit::Day] } else { vec![Unit::Day, Unit::Month] }
        }
        _ => return None,
    };
    if !units.is_empty() {
        let (year, _) = numbers.iter().take(units.len() + 1).enumerate().max_by_key(|(_, it)| (it.most, it.width))?;
        units.insert(year, Unit::Year);
    }
    let left = numbers.len().checked_sub(units.len())?;
    units.extend([Unit::Hour, Unit::Minute, Unit::Second, Unit::Milli].into_iter().take(left));
    half.into_iter().for_each(|at| units.insert(at.min(units.len()), Unit::Half));
    (units.len() == parts.len()).then_some(units)
}

#[test]
fn parts_are_told_apart_in_any_order() {
    use Unit::*;
    let chromium = |all: &[u32]| all.iter().map(|most| Looks { most: Some(*most), ..Looks::default() }).collect();
    let part = |(name, width): (&str, i32)| Looks { name: name.into(), width, ..Looks::default() };
    let firefox = |all: [(&str, i32); 3]| all.map(part).into();
    let cases: [(&str, Vec<Looks>, &[Unit]); 8] = [
        ("date", chromium(&[12, 31, 275_760]), &[Month, Day, Year]),
        ("date", chromium(&[9999, 12, 31]), &[Year, Month, Day]),
        ("datetime-local", chromium(&[31, 12, 9999, 23, 59]), &[Day, Month, Year, Hour, Minute]),
        ("time", chromium(&[2, 12, 59]), &[Half, Hour, Minute]),
        ("week", chromium(&[53, 9999]), &[Week, Year]),
        ("date", firefox([("Month", 20), ("Day", 20), ("Year", 36)]), &[Month, Day, Year]),
        ("date", firefox([("Tag", 20), ("Monat", 20), ("Jahr", 36)]), &[Day, Month, Year]),
        ("date", firefox([("年", 36), ("月", 20), ("日", 20)]), &[Year, Month, Day]),
    ];
    for (input_type, parts, expected) in cases {
        assert_eq!(units(input_type, &parts).as_deref(), Some(expected));
    }
}
