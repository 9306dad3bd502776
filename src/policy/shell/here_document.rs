//! Here-documents in `$(`, in which agents write commit messages. The parser and bash disagree on where those end.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::parse::Part;

const PARENTHESES: [char; 2] = ['(', ')'];
/// They are for private use, and mean nothing to a shell.
const STAND_INS: [char; 2] = ['\u{e000}', '\u{e001}'];

static MESSAGE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?s)(\$\(cat <<-? ?'([A-Z_]+)'\n)(.*?)(\n\t*[A-Z_]+\n[ \t]*\))"#).ok());

/// Whether one may end at a line such as `EOF)`. bash runs what follows that, and the parser takes it for text.
pub fn may_end_early(script: &str) -> bool {
    let Some(inner) =
        ["$(", "<(", ">("].iter().filter_map(|start| script.get(script.find(start)?..)).max_by_key(|it| it.len())
    else {
        return false;
    };
    let closing = inner.lines().skip(1).filter(|line| line.contains(')')).map(str::trim_start).collect_vec();
    let names = inner.split("<<").skip(1).filter(|rest| !rest.starts_with('<')).filter_map(|rest| {
        let name = rest.trim_start_matches(['-', ' ', '\t', '\'', '"', '\\']);
        name.split(|c: char| !c.is_alphanumeric() && c != '_').next()
    });
    names.unique().any(|name| closing.iter().any(|line| line.trim_start_matches('-').starts_with(name)))
}

/// The parser ends the `$(` at a `)` in the text, so this has `parse` read the script with stand-ins for parentheses.
/// `None` unless all turn out to be in here-documents.
pub fn parse_with(script: &str, parse: impl Fn(&str) -> Result<Vec<Part>, String>) -> Option<Vec<Part>> {
    if !script.contains("$(cat <<") || script.contains(STAND_INS) {
        return None;
    }
    let masked = MESSAGE.as_ref()?.replace_all(script, |found: &Captures| {
        let (whole, [start, name, text, end]) = found.extract();
        // If it is no quoted here-document after all, `$(` runs a command.
        let is_plain = end.trim_matches(['\n', '\t', ' ', ')']) == name
            && !text.lines().any(|line| line.trim_start() == name)
            && !text.contains("$(");
        if is_plain { [start, &swap(text, PARENTHESES, STAND_INS), end].concat() } else { whole.into() }
    });
    let (mut parts, mut found) = (parse(&masked).ok()?, 0);
    for part in &mut parts {
        let texts = match part {
            Part::Input(text) => {
                found += text.matches(STAND_INS).count();
                vec![text]
            }
            Part::Run(words) => words.iter_mut().map(|word| &mut word.text).collect(),
            _ => Vec::new(),
        };
        texts.into_iter().for_each(|text| *text = swap(text, STAND_INS, PARENTHESES));
    }
    (found == masked.matches(STAND_INS).count()).then_some(parts)
}

fn swap(text: &str, from: [char; 2], to: [char; 2]) -> String {
    text.chars().map(|c| from.into_iter().zip(to).find(|(from, _)| *from == c).map_or(c, |(_, to)| to)).collect()
}
