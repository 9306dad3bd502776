//! How much a change to a text takes away, and how it is shown on a card.

use std::time::Duration;

use encoding_rs::Encoding;
use itertools::Itertools;
use similar::{ChangeTag, TextDiff};

use crate::encoding;
use crate::text::{clip, counted};

const DIFF_TIME: Duration = Duration::from_secs(1);
const LONGEST_DIFF: usize = 60_000;

/// Replacing `old` by `new`, `count` times, amounts to overwriting if it leaves next to nothing of `text`, or takes half
/// of one that is not tiny.
pub fn loss(text: &str, old: &str, new: &str, count: usize) -> Option<String> {
    let weight = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
    let is_too_much = |lost: usize, all: usize| lost > 0 && (lost * 10 >= all * 9 || (lost * 2 >= all && lost >= 200));
    let same =
        |a: &mut dyn Iterator<Item = (char, char)>| a.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let start: usize = same(&mut old.chars().zip(new.chars()));
    let (old, new) = (old.get(start..)?, new.get(start..)?);
    let end: usize = same(&mut old.chars().rev().zip(new.chars().rev()));
    let (old, new) = (old.get(..old.len() - end)?, new.get(..new.len() - end)?);
    let all = weight(text);
    if !is_too_much(weight(old) * count, all) {
        return None;
    }
    // A row of a table has no spaces, so any mark ends a word.
    let [old, new] = [old, new].map(|text| text.split_inclusive(|c: char| !c.is_alphanumeric()).collect_vec());
    let words = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    let deleted = words.iter_all_changes().filter(|change| change.tag() == ChangeTag::Delete);
    let lost = deleted.map(|change| weight(change.value())).sum::<usize>() * count;
    is_too_much(lost, all).then(|| format!("the edit takes away {}% of the file", lost * 100 / all.max(1)))
}

/// An edit in the form of a diff, without the lines around it.
pub fn replacement(old: &str, new: &str, count: usize) -> String {
    let marked = |mark, text| clip(text, LONGEST_DIFF / 2).lines().map(|line| format!("{mark}{line}\n")).join("");
    format!("@@ in {} @@\n{}{}", counted(count, "place"), marked('-', old), marked('+', new))
}

/// For a card. Of a file that holds secrets it only counts the lines.
pub fn difference(old: &[u8], new: &str, known: Option<&'static Encoding>, secret: bool) -> String {
    let Some(was) = encoding::guess(old, None) else { return "The file is not text.".into() };
    let old = known.unwrap_or(was).decode(old).0;
    let [old, new] = [&old, new].map(|text| text.replace("\r\n", "\n"));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
    let count = |tag| counted(diff.iter_all_changes().filter(|change| change.tag() == tag).count(), "line");
    let summary = || format!("{} removed and {} added", count(ChangeTag::Delete), count(ChangeTag::Insert));
    if secret {
        return format!("{}. They are not shown, since they may be secret.", summary());
    }
    let text = diff.unified_diff().missing_newline_hint(false).to_string();
    match text.get(..text.floor_char_boundary(LONGEST_DIFF)).filter(|shown| shown.len() < text.len()) {
        Some(shown) => format!("{shown}\n… the rest is not shown. In all: {}.", summary()),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::loss;

    #[test]
    fn an_edit_is_an_overwrite_when_little_is_left() {
        let page: String = (0..100).map(|nth| format!("line number {nth}\n")).collect();
        let table: String =
            (0..50).map(|nth| format!("{nth},Some Person,person{nth}@example.com,2025,open\n")).collect();
        for (text, old, new, overwrites) in [
            ("x = 1\n", "x = 1\n", "x = 2\n", false),
            ("hello world", "hello world", "hello there", false),
            ("你好,世界", "你好,世界", "你好,朋友", false),
            ("all of it", "all of it", "", true),
            ("precious notes", "precious notes", "gone", true),
            (&page, &page, &page.replace("line", "row"), false),
            (&page, &page, &page.replace('\n', "\n    "), false),
            (&page, &page, &page[..400], true),
            (&page, "line number", "", true),
            (&table, ",2025,", ",2026,", false),
            (&table, &table, &table.replace(",2025,", ",2026,"), false),
        ] {
            assert_eq!(loss(text, old, new, text.matches(old).count()).is_some(), overwrites, "{old:?} {new:?}");
        }
    }
}
