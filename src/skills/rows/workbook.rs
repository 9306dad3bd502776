//! An .xlsx workbook, with each cell as the spreadsheet shows it, which is also what it would save as CSV.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use itertools::Itertools;
use ssfmt::{DateSystem, FormatOptions};

use super::table::{Line, Lines, Reading, Wanted};
use crate::text::quoted;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

const MOST_COLUMNS: u32 = 1000;
const MOST_CELLS: usize = 5_000_000;

/// What stands for a formula whose result is not in the file, as when a program has written it.
pub(super) const UNCALCULATED: &str = "#FORMULA";

/// The lines, and the numbers of those that are hidden.
pub(super) fn read(
    bytes: &[u8],
    reading: &Reading,
    wanted: &Wanted,
    remarks: &mut Vec<String>,
) -> Lines<BTreeSet<u32>> {
    let mut book = Xlsx::new(Cursor::new(bytes))
        .map_err(|error| format!("it cannot be read as .xlsx ({error}); save it as that or as CSV"))?;
    let sheets: Vec<_> =
        book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let is_meant = |sheet: &&calamine::Sheet| match &reading.sheet {
        Some(name) => name.eq_ignore_ascii_case(&sheet.name),
        None => sheet.visible == SheetVisible::Visible,
    };
    let names = || sheets.iter().map(|sheet| quoted(&sheet.name)).join(", ");
    let mut found = Vec::new();
    for sheet in sheets.iter().filter(is_meant) {
        let mut doubts = BTreeSet::new();
        let lines = cells(&mut book, &sheet.name, &mut doubts)
            .map_err(|error| format!("the sheet {} cannot be read: {error}", quoted(&sheet.name)))?;
        let header = wanted.header(&lines).and_then(|at| lines.get(at));
        found.extend(header.map(|(_, header)| wanted.matches(header)).map(|fit| (fit, &sheet.name, lines, doubts)));
    }
    let (best, count) = (found.iter().map(|(fitness, ..)| *fitness).max(), found.len());
    found.retain(|(fitness, ..)| Some(*fitness) == best);
    match found.pop() {
        Some((_, name, lines, doubts)) if found.is_empty() => {
            remarks
                .extend((count > 1).then(|| format!("the sheet {} is read", quoted(name))).into_iter().chain(doubts));
            let nth = book.sheets_metadata().iter().position(|sheet| sheet.name == *name).unwrap_or_default();
            let hidden = super::hidden::rows(bytes, nth).unwrap_or_else(|error| {
                remarks.push(format!("hidden rows cannot be told from the others ({error})"));
                BTreeSet::new()
            });
            Ok((lines, hidden))
        }
        None if reading.sheet.is_none() => Err("it is empty".into()),
        _ => Err(format!("say with --sheet which sheet has the rows: {}", names())),
    }
}

fn uncalculated(book: &mut Book, sheet: &str) -> Result<BTreeSet<(u32, u32)>, XlsxError> {
    let (mut reader, mut found) = (book.worksheet_cells_reader(sheet)?, BTreeSet::new());
    while let Some(cell) = reader.next_cell_with_formula()?.filter(|_| found.len() <= MOST_CELLS) {
        found.extend((cell.formula.is_some() && cell.value == DataRef::Empty).then_some(cell.pos));
    }
    Ok(found)
}

fn cells(book: &mut Book, sheet: &str, doubts: &mut BTreeSet<String>) -> Result<Vec<Line>, XlsxError> {
    let uncalculated = uncalculated(book, sheet)?;
    let date_system = if book.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let (options, mut reader) =
        (FormatOptions { date_system, ..Default::default() }, book.worksheet_cells_reader(sheet)?);
    let (mut rows, mut count) = (BTreeMap::<u32, Vec<String>>::new(), 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let mut number = |value: f64| {
            // These two are shown in the order of whichever computer opens the file.
            let code = match format.map(|format| (format.format_id, format.format_code.as_str())) {
                Some((Some(id @ (14 | 22)), _)) => {
                    doubts.insert("dates that have no format of their own are written as 2031-12-24".into());
                    if id == 14 { "yyyy-mm-dd" } else { "yyyy-mm-dd hh:mm" }
                }
                Some((_, code)) if !["general", "@", ""].contains(&code.to_lowercase().as_str()) => code,
                _ => return plainly(value),
            };
            ssfmt::format(value, code, &options).map(|shown| shown.trim().to_owned()).unwrap_or_else(|_| {
                let code = quoted(code);
                doubts.insert(format!("the number format {code} is not understood, so such cells are plain numbers"));
                plainly(value)
            })
        };
        let text = match cell.get_value() {
            DataRef::Empty if uncalculated.contains(&cell.get_position()) => UNCALCULATED.into(),
            DataRef::Empty => continue,
            DataRef::Int(value) => number(*value as f64),
            DataRef::Float(value) => number(*value),
            DataRef::DateTime(value) => number(value.as_f64()),
            DataRef::Bool(flag) => flag.to_string().to_uppercase(),
            DataRef::Error(error) => error.to_string(),
            DataRef::SharedString(text) => (*text).to_owned(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        };
        let (row, column) = cell.get_position();
        let cells = rows.entry(row.saturating_add(1)).or_default();
        count += (column as usize + 1).saturating_sub(cells.len()) + text.len() / 20;
        if column >= MOST_COLUMNS || count > MOST_CELLS {
            return Err(XlsxError::Unexpected("it has over 1,000 columns or 5 million cells"));
        }
        cells.resize(cells.len().max(column as usize + 1), String::new());
        cells.iter_mut().skip(column as usize).take(1).for_each(|cell| *cell = text.replace("\r\n", "\n"));
    }
    Ok(rows.into_iter().filter(|(_, cells)| cells.iter().any(|cell| !cell.trim().is_empty())).collect())
}

/// A spreadsheet keeps 15 digits. A longer whole number has lost some, and is written so that this shows.
fn plainly(value: f64) -> String {
    let rounded = format!("{value:.14e}");
    if value.abs() >= 1e15 { rounded.replace('e', "E+") } else { rounded.parse().unwrap_or(value).to_string() }
}
