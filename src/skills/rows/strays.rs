//! Rows and cells that are no data: errors, sums, units, and the end of a Markdown block.

use super::table::Line;
use super::workbook;
use crate::skills::inputs::key;
use crate::text::quoted;

const TOTALS: &str = "total totals grandtotal sum summe gesamt gesamtergebnis totale totaal summa razem celkem итого всего разом toplam 合计 总计 合計 總計 합계";
const UNITS: &str = "% ‰ € $ £ ¥ °c °f eur usd gbp chf jpy cny mg g kg t lb lbs oz mm cm m km in ft mi m2 m3 m² m³ ml l \
                     ms s sec min h hrs hours days years w kw kwh v a kb mb gb pcs pieces qty units stk km/h mph";

/// What a spreadsheet leaves where it has lost a value.
pub fn damage((heading, value): &(String, String)) -> Option<String> {
    if value == workbook::UNCALCULATED {
        return Some(format!("The formula under {} has no result; save the file from a spreadsheet.", quoted(heading)));
    }
    let is_error = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"].contains(&value.as_str());
    let is_rounded = value.split_once("E+").is_some_and(|(digits, power)| {
        let is_large = power.len() == 2 && power.parse().is_ok_and(|power: u8| power > 10);
        is_large && digits.replace(',', ".").parse::<f64>().is_ok()
    });
    let rounded = "a number that has lost its last digits; format the column as text";
    let what = if is_error { "an error of the spreadsheet" } else { rounded };
    (is_error || is_rounded).then(|| format!("{} under {} is {what}.", quoted(value), quoted(heading)))
}

/// A sheet's last row may add up the others: a word for that, and then only numbers and gaps.
pub fn total(cells: &[(String, String)]) -> Option<String> {
    let filled: Vec<&str> = cells.iter().map(|(_, value)| value.trim()).filter(|value| !value.is_empty()).collect();
    let (word, sums) = filled.split_first()?;
    let is_total = TOTALS.split(' ').any(|total| total == key(word));
    (is_total && sums.iter().all(|sum| sum.contains(|c: char| c.is_ascii_digit())))
        .then(|| format!("{} looks like the sum of the rows above; delete the row, or move it up.", quoted(word)))
}

pub fn is_fence(cells: &[String]) -> bool {
    cells.first().is_some_and(|first| ["```", "~~~"].contains(&first.trim()))
        && cells.iter().skip(1).all(|it| it.trim().is_empty())
}

/// Whether the first row of `body` has a unit or a format above a column of numbers, and no number itself.
pub fn has_units(first: &[String], body: &[Line]) -> bool {
    let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
    let is_unit = |cell: &str| {
        let cell = cell.trim().to_lowercase();
        let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']) && cell.chars().count() <= 16;
        let is_format = cell.contains("mm") && cell.chars().all(|c| "ymdhsjt-./: ".contains(c));
        is_bracketed || is_format || UNITS.split(' ').any(|unit| unit == cell.trim_start_matches("in "))
    };
    let is_numeric = |at: usize| {
        let mut below =
            body.iter().skip(1).filter_map(|(_, cells)| cells.get(at).filter(|_| !is_fence(cells))).peekable();
        below.peek().is_some() && below.all(|cell| has_digit(cell) || cell.trim().is_empty())
    };
    first.iter().all(|cell| is_unit(cell) || !has_digit(cell))
        && first.iter().enumerate().any(|(at, cell)| is_unit(cell) && is_numeric(at))
}
