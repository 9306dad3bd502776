//! Which rows of a workbook's sheet are hidden, by hand or by a filter. calamine does not say.

use std::collections::BTreeSet;
use std::error::Error;
use std::io::{BufReader, Cursor, Read};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

type Book<'a> = ZipArchive<Cursor<&'a [u8]>>;
type Found<T> = Result<T, Box<dyn Error>>;

/// Of one part, unpacked.
const LARGEST: u64 = 1 << 30;

/// `nth` counts all the sheets of the workbook, from 0.
pub(super) fn rows(bytes: &[u8], nth: usize) -> Found<BTreeSet<u32>> {
    let (mut book, mut ids, mut part) = (ZipArchive::new(Cursor::new(bytes))?, Vec::new(), None);
    each(&mut book, "xl/workbook.xml", "sheet", |sheet| ids.push(attribute(sheet, "id")))?;
    each(&mut book, "xl/_rels/workbook.xml.rels", "Relationship", |link| {
        if ids.get(nth) == Some(&attribute(link, "Id")) {
            part = attribute(link, "Target");
        }
    })?;
    let part = part.ok_or("the sheet has no part")?;
    let part = part.strip_prefix('/').map_or_else(|| format!("xl/{part}"), str::to_owned);
    let (mut number, mut hidden) = (0_u32, BTreeSet::new());
    each(&mut book, &part, "row", |row| {
        number = attribute(row, "r").and_then(|given| given.parse().ok()).unwrap_or(number.saturating_add(1));
        hidden.extend(matches!(attribute(row, "hidden").as_deref(), Some("1" | "true")).then_some(number));
    })?;
    Ok(hidden)
}

fn each(book: &mut Book, part: &str, name: &str, mut visit: impl FnMut(&BytesStart)) -> Found<()> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(book.by_name(part)?.take(LARGEST)));
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) | Event::Empty(element) if element.local_name().as_ref() == name => visit(&element),
            Event::Eof => return Ok(()),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    element.attributes().flatten().find(|it| it.key.local_name().as_ref() == name).map(|it| it.value.into_owned())
}
