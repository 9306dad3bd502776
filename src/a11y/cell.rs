//! The addresses of a sheet's cells.

use std::fmt;

/// Both count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    pub row: i32,
    pub column: i32,
}

/// From the top left cell to the bottom right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range(pub Cell, pub Cell);

impl Cell {
    /// Reads `B7` or `$b$7`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().replace('$', "").to_ascii_uppercase();
        let (letters, digits) = name.split_at(name.find(|c: char| !c.is_ascii_uppercase())?);
        let row = digits.parse::<i32>().ok().filter(|row| (1..=1 << 24).contains(row) && !digits.starts_with('+'))?;
        let column = || letters.bytes().fold(0, |sum, letter| sum * 26 + i32::from(letter - b'A') + 1);
        (1..=3).contains(&letters.len()).then(|| Self { row: row - 1, column: column() - 1 })
    }

    pub fn moved(self, rows: usize, columns: usize) -> Self {
        Self { row: self.row + rows as i32, column: self.column + columns as i32 }
    }
}

impl Range {
    /// Reads `A1:C9`, in either order, or one cell.
    pub fn named(name: &str) -> Option<Self> {
        let (from, to) = name.split_once(':').unwrap_or((name, name));
        Some(Self::between(Cell::named(from)?, Cell::named(to)?))
    }

    pub fn between(a: Cell, b: Cell) -> Self {
        let corner = |pick: fn(i32, i32) -> i32| Cell { row: pick(a.row, b.row), column: pick(a.column, b.column) };
        Self(corner(i32::min), corner(i32::max))
    }

    pub fn width(self) -> usize {
        (self.1.column - self.0.column + 1) as usize
    }

    pub fn count(self) -> usize {
        self.width() * (self.1.row - self.0.row + 1) as usize
    }

    /// Row by row.
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (self.0.row..=self.1.row)
            .flat_map(move |row| (self.0.column..=self.1.column).map(move |column| Cell { row, column }))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = std::iter::successors(Some(self.column), |rest| (*rest >= 26).then(|| rest / 26 - 1));
        let letters: Vec<char> = places.map(|place| char::from(b'A' + (place % 26) as u8)).collect();
        write!(f, "{}{}", letters.iter().rev().collect::<String>(), self.row + 1)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == self.1 { self.0.fmt(f) } else { write!(f, "{}:{}", self.0, self.1) }
    }
}

#[test]
fn an_address_is_read_as_people_write_it() {
    for (given, shown, count) in
        [("b7", "B7", 1), ("$C$9:a1", "A1:C9", 27), ("Z1:AA1", "Z1:AA1", 2), ("XFD2", "XFD2", 1)]
    {
        let range = Range::named(given).unwrap();
        assert_eq!((range.to_string().as_str(), range.count(), range.cells().count()), (shown, count, count));
    }
    assert_eq!(["", "A", "7", "A0", "A+1", "A1:", "ABCD1", "É1", "A99999999999"].map(Range::named), [None; 9]);
}
