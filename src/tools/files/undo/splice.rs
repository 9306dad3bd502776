//! A change of which only the displaced bytes are kept. The rest is taken from the file, so that has to be as it was left.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::super::place::Place;
use crate::outcome::Result;

/// A smaller file is kept whole, which can be put back whatever has become of it.
const SMALL: usize = 1_000_000;
/// How much of a file's end shows that it is still the one that was appended to.
const END: u64 = 64_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Splice {
    /// Where the new bytes are, which take the place of the kept ones.
    new: Range<u64>,
    /// The part of the file that `digest` is of. What follows it did not belong to the file.
    checked: Range<u64>,
    digest: String,
    /// The length and the digest of the whole file before an edit.
    before: Option<(u64, String)>,
}

impl Splice {
    /// With the part of `old` that is displaced, if that is much less than all.
    pub fn between(old: &[u8], new: &[u8]) -> Option<(Self, Range<usize>)> {
        let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let end = old.iter().skip(start).rev().zip(new.iter().skip(start).rev()).take_while(|(a, b)| a == b).count();
        (old.len() > SMALL && start + end > old.len() / 2).then(|| {
            let (digest, length) = (hex::encode(Sha256::digest(new)), new.len() as u64);
            let before = Some((old.len() as u64, hex::encode(Sha256::digest(old))));
            (
                Self { new: start as u64..length - end as u64, checked: 0..length, digest, before },
                start..old.len() - end,
            )
        })
    }

    /// For an append to a file of this length, which displaces nothing.
    pub fn at_end(file: &Place, length: u64) -> Result<Self> {
        let checked = length.saturating_sub(END)..length;
        Ok(Self { new: length..length, digest: digest(file, &checked)?, checked, before: None })
    }

    pub(super) fn fits(&self, file: &Place) -> bool {
        digest(file, &self.checked).is_ok_and(|found| found == self.digest)
    }

    pub(super) fn is_undone(&self, file: &Place) -> bool {
        // One byte more, since the file has to end there too.
        self.before
            .as_ref()
            .is_some_and(|(length, old)| digest(file, &(0..length + 1)).is_ok_and(|found| found == *old))
    }

    /// The length to cut the file to, if all that was done to it was to add to its end.
    pub(super) fn appended_at(&self) -> Option<u64> {
        Some(self.new.start).filter(|start| *start == self.checked.end)
    }

    /// The file as it was before.
    pub(super) fn undone(&self, file: &Place, kept: &Place) -> Result<impl Read + use<>> {
        Ok(part(file, &(0..self.new.start))?.chain(kept.open()?).chain(part(file, &(self.new.end..self.checked.end))?))
    }
}

pub(super) fn part(place: &Place, range: &Range<u64>) -> Result<impl Read + use<>> {
    let mut file = place.open()?;
    file.seek(SeekFrom::Start(range.start))?;
    Ok(file.take(range.end.saturating_sub(range.start)))
}

fn digest(file: &Place, range: &Range<u64>) -> Result<String> {
    let mut bytes = Vec::new();
    part(file, range)?.read_to_end(&mut bytes)?;
    Ok(hex::encode(Sha256::digest(bytes)))
}
