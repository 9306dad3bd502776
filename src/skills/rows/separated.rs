//! CSV as spreadsheets really save it.

use encoding_rs::{UTF_8, WINDOWS_1252};
use itertools::Itertools;

use super::table::{Line, Lines, Reading, Wanted};
use crate::encoding;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// A line after the last, which only a quote that is never closed can swallow.
const END: &str = "\u{0}";

/// The rows that are not empty, and the delimiter.
pub(super) fn read(bytes: &[u8], reading: &Reading, wanted: &Wanted, remarks: &mut Vec<String>) -> Lines<u8> {
    let text = decode(bytes, reading.encoding.as_deref(), remarks)?.replace("\r\n", "\n").replace('\r', "\n");
    // Excel's way for a file to name its delimiter.
    let (first, rest) = text.split_once('\n').unwrap_or_default();
    let declared = first.trim_matches('"').strip_prefix("sep=").and_then(|it| it.bytes().exactly_one().ok());
    let known = reading.delimiter.or(declared);
    let text = if declared.is_some() { rest } else { &text };
    let candidates = known.map_or_else(|| DELIMITERS.to_vec(), |known| vec![known]);
    let splits = candidates.into_iter().map(|delimiter| (delimiter, split(text, delimiter)));
    let mut ranked: Vec<_> = splits.map(|it| (fitness(&it.1.0, wanted), it)).collect();
    ranked.sort_by_key(|(fitness, _)| std::cmp::Reverse(*fitness));
    if let [(best, (one, _)), (next, (other, _)), ..] = ranked.as_slice()
        && best == next
        && best.1 > 0
    {
        let [one, other] = [*one, *other].map(char::from);
        return Err(format!("both {one:?} and {other:?} could be its delimiter; say which with --delimiter"));
    }
    match ranked.into_iter().next() {
        Some((_, (_, (_, Some(row))))) => Err(format!("a quote in row {row} is never closed")),
        Some((_, (delimiter, (lines, None)))) if !lines.is_empty() => Ok((tidy(lines, wanted), delimiter)),
        _ => Err("it is empty".into()),
    }
}

fn decode(bytes: &[u8], named: Option<&str>, remarks: &mut Vec<String>) -> Result<String, String> {
    let named = named.map(encoding::named).transpose().map_err(|refusal| refusal.what)?;
    // Rows are typed into apps, so of the legacy encodings only the usual one of spreadsheets is taken on a guess.
    let encoding =
        named.or_else(|| encoding::guess(bytes, Some("de"))).ok_or("it is neither text nor an .xlsx workbook")?;
    let name = encoding.name();
    if named.is_none() && encoding == WINDOWS_1252 {
        remarks.push("it is not UTF-8, so it is read as windows-1252; --encoding overrides that".into());
    } else if named.is_none() && encoding.output_encoding() != UTF_8 {
        return Err(format!("it is not UTF-8, and looks like {name}; say which it is, as with --encoding {name}"));
    }
    let (text, _, is_damaged) = encoding.decode(bytes);
    match text.lines().position(|line| line.contains('\0') || (is_damaged && line.contains('\u{fffd}'))) {
        Some(at) => Err(format!("line {} is no text in {name}; say what it is in with --encoding", at + 1)),
        None => Ok(text.into_owned()),
    }
}

/// The rows that are not empty, and the one with a quote that is never closed.
fn split(text: &str, delimiter: u8) -> (Vec<Line>, Option<u32>) {
    let text = format!("{text}\n{END}");
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut lines, mut number) = (Vec::<Line>::new(), 0);
    for record in reader.records().flatten() {
        // The reader skips empty lines, which a spreadsheet counts.
        let from = record.position().and_then(|position| text.get(position.byte() as usize..)).unwrap_or_default();
        number += 1 + from.chars().take_while(|c| *c == '\n').count() as u32;
        let has_text = record.iter().any(|cell| !cell.trim().is_empty());
        lines.extend(has_text.then(|| (number, record.iter().map(str::to_owned).collect())));
    }
    let unclosed = lines.pop().filter(|(_, cells)| cells != &[END]).map(|(number, _)| number);
    (lines, unclosed)
}

/// How many inputs the header names, and how many rows are as wide as it is, if that is more than one cell.
fn fitness(lines: &[Line], wanted: &Wanted) -> (usize, usize) {
    let Some(table @ [(_, header), ..]) = wanted.header(lines).and_then(|at| lines.get(at..)) else { return (0, 0) };
    (wanted.matches(header), table.iter().filter(|(_, cells)| cells.len() == header.len() && header.len() > 1).count())
}

/// Without the spaces of a file that has them around every delimiter, and without Excel's `="007"` for a text.
fn tidy(mut lines: Vec<Line>, wanted: &Wanted) -> Vec<Line> {
    let header = wanted.header(&lines).and_then(|at| lines.get(at));
    let is_padded =
        header.is_some_and(|(_, cells)| cells.len() > 1 && cells.iter().skip(1).all(|cell| cell.starts_with(' ')));
    for cell in lines.iter_mut().flat_map(|(_, cells)| cells) {
        let bare = if is_padded { cell.trim() } else { cell.as_str() };
        let start = if is_padded && cell.starts_with(" \"") { "\"" } else { "=\"" };
        let inner = bare.strip_prefix(start).and_then(|rest| rest.strip_suffix('"'));
        *cell = inner.filter(|inner| !inner.contains('"')).unwrap_or(bare).to_owned();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_rows_are_numbered_in_order_and_none_is_empty() {
        let seeds = [
            "Title\r\n\r\nname;zip\r\n\"a;\"\"b\";=\"007\"\r\n",
            "sep=|\na|b\n1|\"2\n3\"\n",
            "a, b\n1, \"2\"\n",
            "a\tb\n\n1\t2",
        ];
        crate::fuzz::texts(&seeds, |text| {
            let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [text.as_bytes(), &wide, wide.get(1..).unwrap_or_default()] {
                if let Ok((lines, _)) = read(bytes, &Reading::default(), &Wanted(Vec::new()), &mut Vec::new()) {
                    assert!(lines.is_sorted_by(|a, b| a.0 < b.0) && lines.iter().all(|(_, cells)| !cells.is_empty()));
                }
            }
        });
    }
}
