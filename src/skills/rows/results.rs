//! The file that says what became of each row.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Batch, Row, Table};
use crate::secrets::{REMOVED, is_secret_name, scrub};
use crate::store::{RowNote, RowState};

/// The byte order mark tells Excel that it is UTF-8.
const START: &str = "\u{feff}\"row\"";

pub struct Results<'a> {
    path: PathBuf,
    table: &'a Table,
    file: File,
}

impl<'a> Results<'a> {
    /// `NAME.results.csv`, unless that is for another table of the same name: then `NAME.xlsx.results.csv` or the like.
    pub fn beside(table: &Path, has_run: bool) -> PathBuf {
        let (plain, own) = (table.with_extension("results.csv"), table.with_added_extension("results.csv"));
        let is_twin = |ending: &&str| table.with_extension(ending) != table && table.with_extension(ending).exists();
        let twin = ["csv", "tsv", "txt", "xlsx", "xlsm"].into_iter().find(is_twin);
        let is_taken = twin.is_some_and(|twin| if plain.exists() { !has_run } else { twin == "csv" });
        if is_taken || own.exists() { own } else { plain }
    }

    /// Writes what is known already. Rows that have yet to run are added as they end.
    pub fn begin(path: &Path, batch: &Batch<'a>) -> io::Result<Self> {
        let earlier = std::fs::read(path).unwrap_or_default();
        let first = String::from_utf8_lossy(&earlier).lines().next().unwrap_or_default().replace(['"', '\u{feff}'], "");
        if !earlier.is_empty() && !first.split([',', ';', '\t', '|']).take(3).eq(["row", "status", "message"]) {
            return Err(io::Error::other("it is there and is no results file; name another with --results"));
        }
        Ok(Self { file: write(path, batch, false)?, path: path.into(), table: batch.table })
    }

    pub fn add(&mut self, row: &Row, note: &RowNote) -> io::Result<()> {
        self.file.write_all(line(self.table, row, note).as_bytes())
    }

    /// Puts every row in, in order.
    pub fn end(self, batch: &Batch) -> io::Result<()> {
        write(&self.path, batch, true).map(drop)
    }
}

fn write(path: &Path, batch: &Batch, all: bool) -> io::Result<File> {
    let table = batch.table;
    let headings = table.columns.iter().map(|column| &column.heading).chain(&table.unused).cloned();
    let mut text = joined(table, START, ["status".to_owned(), "message".to_owned()].into_iter().chain(headings));
    let rows = table.rows.iter().zip(&batch.notes).filter(|(_, note)| all || note.state != RowState::NotRun);
    text.extend(rows.map(|(row, note)| line(table, row, note)));
    let mut draft = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    draft.write_all(text.as_bytes())?;
    Ok(draft.persist(path)?)
}

fn line(table: &Table, row: &Row, note: &RowNote) -> String {
    let used = table.columns.iter().zip(&row.cells).map(|(column, (_, value))| (column.is_secret, value));
    let unused = table.unused.iter().zip(&row.unused).map(|(heading, value)| (is_secret_name(heading), value));
    let values = used.chain(unused).map(|(is_secret, value)| if is_secret { REMOVED.into() } else { scrub(value) });
    joined(table, &row.number.to_string(), [note.state.to_string(), note.message.clone()].into_iter().chain(values))
}

fn joined(table: &Table, first: &str, cells: impl Iterator<Item = String>) -> String {
    cells.fold(first.to_owned(), |line, cell| {
        format!("{line}{}\"{}\"", char::from(table.delimiter), inert(&cell, table.delimiter))
    }) + "\r\n"
}

/// A spreadsheet takes nothing in it for a formula, even if it splits the file at another delimiter.
fn inert(text: &str, delimiter: u8) -> String {
    let (mut safe, mut at_start) = (String::new(), true);
    for c in text.chars() {
        safe.extend((at_start && "=+-@＝＋－＠".contains(c)).then_some('\''));
        safe.extend([c].into_iter().chain((c == '"').then_some('"')));
        at_start = (at_start && (c.is_whitespace() || c == '"')) || (",;\t".contains(c) && c != char::from(delimiter));
    }
    safe
}
