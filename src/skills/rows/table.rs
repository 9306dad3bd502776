//! From a file's cells to a table: which row is the header, and which column is which input.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;

use super::strays::{damage, has_units, is_fence, total};
use super::{separated, workbook};
use crate::outcome::Object;
use crate::skills::Skill;
use crate::skills::inputs::{Input, Type, key};
use crate::text::{quoted, suggestion};

const LARGEST: u64 = 50_000_000;
/// How far down the header may be.
const PREAMBLE: usize = 50;

/// A row's number as a spreadsheet counts, and its cells.
pub(super) type Line = (u32, Vec<String>);
pub(super) type Lines<With> = Result<(Vec<Line>, With), String>;

/// What the person has said about the file.
#[derive(Default)]
pub struct Reading {
    pub encoding: Option<String>,
    pub delimiter: Option<u8>,
    pub sheet: Option<String>,
}

pub struct Table {
    /// Those that are used.
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    /// The headings of all the others.
    pub(super) unused: Vec<String>,
    /// The inputs that are the same for each row.
    pub(super) given: Object,
    /// The input that takes the columns that no other does.
    pub(super) rest: Option<String>,
    pub(super) delimiter: u8,
    /// What was taken for granted, to be said aloud.
    pub remarks: Vec<String>,
}

pub struct Column {
    pub heading: String,
    pub(super) input: Option<String>,
    pub is_secret: bool,
    at: usize,
}

pub struct Row {
    pub number: u32,
    /// Each column's heading and value.
    pub cells: Vec<(String, String)>,
    pub(super) flaw: Option<String>,
    /// Its values in the columns that are not used.
    pub(super) unused: Vec<String>,
}

/// The inputs that columns may give.
pub(super) struct Wanted<'a>(pub(super) Vec<&'a Input>);

impl Wanted<'_> {
    fn named(&self, heading: &str) -> Option<&Input> {
        self.0.iter().copied().find(|input| input.kind != Type::Fields && key(&input.name) == key(heading))
    }

    pub(super) fn matches(&self, cells: &[String]) -> usize {
        cells.iter().filter(|cell| self.named(cell).is_some()).count()
    }

    /// The first row that names the most inputs, or else the first that reaches as far as most rows below it.
    pub(super) fn header(&self, lines: &[Line]) -> Option<usize> {
        let top = || lines.iter().take(PREAMBLE).enumerate();
        let best = top().map(|(_, (_, cells))| self.matches(cells)).max()?;
        if best > 0 && self.0.iter().any(|input| input.kind != Type::Fields && input.is_needed()) {
            return top().position(|(_, (_, cells))| self.matches(cells) == best);
        }
        let is_filled = |cell: &String| !cell.trim().is_empty();
        let reach = |cells: &[String]| cells.iter().rposition(is_filled);
        let has_several = |cells: &[String]| cells.iter().filter(|cell| is_filled(cell)).count() > 1;
        let is_wide = lines.iter().filter(|(_, cells)| has_several(cells)).count() > 1;
        top().position(|(at, (_, cells))| {
            let below = lines.iter().skip(at + 1).take(PREAMBLE);
            let wider = below.clone().filter(|(_, other)| reach(other) > reach(cells)).count();
            (has_several(cells) || !is_wide) && wider * 2 <= below.count()
        })
    }
}

impl Table {
    /// `given` are the inputs that do not come from the file.
    pub fn read(file: &Path, reading: &Reading, skill: &Skill, given: Object) -> Result<Self, String> {
        let (mut bytes, mut remarks) = (Vec::new(), Vec::new());
        let size = std::fs::File::open(file).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
        if size.map_err(|error| error.to_string())? as u64 > LARGEST {
            return Err("it is larger than 50 MB".into());
        }
        let is_given = |input: &Input| given.keys().any(|name| key(name) == key(&input.name));
        let wanted = Wanted(skill.inputs.iter().filter(|input| !is_given(input)).collect());
        let mut hidden = BTreeSet::new();
        let (lines, delimiter) = match bytes.as_slice() {
            [b'P', b'K', 3, 4, ..] => {
                let lines;
                (lines, hidden) = workbook::read(&bytes, reading, &wanted, &mut remarks)?;
                (lines, b',')
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(
                    "it is an old or an encrypted workbook; save it as .xlsx without a password, or as CSV".into()
                );
            }
            _ => separated::read(&bytes, reading, &wanted, &mut remarks)?,
        };
        let at = wanted.header(&lines).ok_or("it has no header row")?;
        let ((number, header), body) = lines.get(at..).and_then(<[_]>::split_first).ok_or("it is empty")?;
        remarks
            .extend((at > 0).then(|| format!("row {number} is taken as the header, and what is above it is left out")));

        let rest = wanted.0.iter().find(|input| input.kind == Type::Fields).map(|input| input.name.clone());
        let columns = columns(header, &wanted, &mut remarks)?;
        let is_unused = |at: &usize| {
            columns.iter().all(|it| it.at != *at) && header.get(*at).is_some_and(|it| !it.trim().is_empty())
        };
        let of_unused = |cells: &[String]| {
            (0..header.len()).filter(is_unused).map(|at| cells.get(at).cloned().unwrap_or_default()).collect()
        };
        let (unused, mut rows) = (of_unused(header), Vec::new());
        for (number, cells) in body {
            if is_fence(cells) {
                remarks.push(format!("row {number} ends a Markdown block, and is left out with what is below it"));
                break;
            } else if Some(number) == body.first().map(|(first, _)| first) && has_units(cells, body) {
                remarks.push(format!("row {number} gives the units of the columns, and is left out"));
                continue;
            } else if cells == header {
                remarks.push(format!("row {number} repeats the header, and is left out"));
                continue;
            }
            let value = |column: &Column| (column.heading.clone(), cells.get(column.at).cloned().unwrap_or_default());
            let is_unheaded = |at: usize| header.get(at).is_none_or(|it| it.trim().is_empty() && rest.is_some());
            let is_stray = |(at, cell): (usize, &String)| !cell.trim().is_empty() && is_unheaded(at);
            if let Some(at) = cells.iter().enumerate().position(is_stray) {
                let advice = "give it one, or put quotes around a value that holds the delimiter";
                return Err(format!("row {number} has a value in column {}, which has no heading; {advice}", at + 1));
            }
            let (unused, cells): (_, Vec<(String, String)>) = (of_unused(cells), columns.iter().map(value).collect());
            let is_blank = cells.iter().all(|(_, value)| value.trim().is_empty());
            let flaw = match hidden.contains(number) {
                true => Some("The row is hidden or filtered out; show it if it is to run.".to_owned()),
                false if is_blank => Some("The row has no value in any column that the skill uses.".to_owned()),
                false => cells.iter().find_map(damage),
            };
            rows.push(Row { number: *number, flaw, cells, unused });
        }
        if let [_, .., last] = rows.as_mut_slice() {
            last.flaw = last.flaw.take().or_else(|| total(&last.cells));
        }
        if rows.is_empty() {
            return Err(format!("it has no row below the header in row {number}"));
        }
        Ok(Self { columns, rows, unused, given, rest, delimiter, remarks })
    }
}

fn columns(header: &[String], wanted: &Wanted, remarks: &mut Vec<String>) -> Result<Vec<Column>, String> {
    let takes_rest = wanted.0.iter().any(|input| input.kind == Type::Fields);
    let (mut columns, mut unused) = (Vec::<Column>::new(), Vec::new());
    for (at, heading) in header.iter().map(|it| it.trim()).enumerate().filter(|(_, it)| !it.is_empty()) {
        let input = wanted.named(heading);
        let is_same = |it: &&Column| it.heading == heading || (input.is_some() && key(&it.heading) == key(heading));
        if input.is_none() && !takes_rest {
            unused.push(quoted(heading));
        } else if let Some(other) = columns.iter().find(is_same) {
            return Err(format!("columns {} and {} are both {}; rename one", other.at + 1, at + 1, quoted(heading)));
        } else {
            let is_secret =
                input.is_some_and(|input| input.kind == Type::Secret) || crate::secrets::is_secret_name(heading);
            let (heading, input) = (heading.into(), input.map(|input| input.name.clone()));
            columns.push(Column { heading, input, is_secret, at });
        }
    }
    let has_column = |input: &Input| columns.iter().any(|column| column.input.as_ref() == Some(&input.name));
    let is_lacking = |input: &&&Input| input.is_needed() && input.kind != Type::Fields && !has_column(input);
    if let Some(Input { name, .. }) = wanted.0.iter().find(is_lacking) {
        let hint = suggestion(name, header.iter().map(String::as_str));
        let (name, all) = (quoted(name), header.iter().map(|it| quoted(it)).join(", "));
        return Err(format!("no column is {name}, and no --input gives it.{hint} The header has {all}"));
    } else if columns.is_empty() {
        return Err("no column is an input of the skill, so each row would do the same".into());
    }
    remarks.extend((!unused.is_empty()).then(|| format!("the skill has no use for {}", unused.join(", "))));
    Ok(columns)
}
