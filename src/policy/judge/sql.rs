//! Finds the statements in SQL that change or destroy data. It has to hold for every dialect, and for text that is
//! no SQL at all, so it looks at keywords and does not parse.

use crate::policy::{Finding, Kind, Level};

const OBJECTS: &str = "table tables database schema index view column user role function procedure trigger sequence type \
    extension keyspace owned policy domain constraint partition event server tablespace";
/// A text that starts with none of these may be a search in plain words.
const STARTS: &str = "select with explain begin start match use set if declare create insert update delete drop alter \
    truncate merge replace grant revoke copy do call exec execute ( ;";

pub fn judge(sql: &str) -> Vec<Finding> {
    // Dialects disagree on what a backslash, a `#` and `--` without a space do, and so on where a string ends.
    let mut findings: Vec<Finding> = Vec::new();
    for mysql in [false, true] {
        let spaced = bare(sql, mysql).to_lowercase().replace(['[', ']', '.'], " ");
        let spaced =
            [";", "(", ")", ","].into_iter().fold(spaced, |text, mark| text.replace(mark, &format!(" {mark} ")));
        let words: Vec<&str> = spaced.split_whitespace().collect();
        let statements = words.split(|word| *word == ";");
        for statement in statements.filter(|words| words.first().is_some_and(|first| is_in(STARTS, first))) {
            for finding in (0..statement.len()).filter_map(|at| judge_from(statement, at)) {
                findings.extend((!findings.contains(&finding)).then_some(finding));
            }
        }
    }
    findings
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// What the word at `at` begins.
fn judge_from(statement: &[&str], at: usize) -> Option<Finding> {
    let (word, rest) = statement.get(at..)?.split_first()?;
    let (is_first, next) = (at == 0, rest.first().copied().unwrap_or_default());
    let later = |wanted: &str| rest.iter().take(500).any(|word| *word == wanted);
    let names_object = rest.iter().take(3).any(|word| is_in(OBJECTS, word));
    let kind = match *word {
        "drop" if names_object => Kind::Delete,
        "delete"
            if next == "from" || later("where") || later("(") || (is_first && (rest.len() == 1 || later("from"))) =>
        {
            Kind::Delete
        }
        "delete" if matches!(statement.first(), Some(&("match" | "merge"))) => Kind::Delete,
        "truncate"
            if next == "table"
                || (is_first && (rest.len() <= 2 || ["'", ",", "cascade", "identity"].into_iter().any(later))) =>
        {
            Kind::Delete
        }
        "update" if later("set") && rest.iter().any(|word| word.contains('=')) => Kind::Overwrite,
        "replace" | "merge" if next == "into" => Kind::Overwrite,
        "or" if next == "replace" => Kind::Overwrite,
        "insert" if next == "overwrite" => Kind::Overwrite,
        "alter" if names_object => Kind::Overwrite,
        "grant" | "revoke" if is_first && (later("to") || later("from")) => Kind::Access,
        "exec" | "execute" if is_first => Kind::Execute,
        "call" if is_first && later("(") => Kind::Execute,
        "do" if is_first && next.starts_with(['$', '\'']) => Kind::Execute,
        "program" if next == "'" && statement.first() == Some(&"copy") => Kind::Execute,
        "insert" if next == "into" => return Some(Finding::new(Level::L2, None, "its SQL adds data")),
        "create" if is_first && names_object => return Some(Finding::new(Level::L2, None, "its SQL adds data")),
        _ => return None,
    };
    Some(Finding::of(kind, "its SQL"))
}

/// Without its comments, and with a lone quote for each string or quoted name.
fn bare(sql: &str, mysql: bool) -> String {
    let (mut kept, mut rest) = (String::new(), sql);
    while let Some(c) = rest.chars().next() {
        let after = |end: &str| rest.get(2..).and_then(|rest| rest.split_once(end)).map_or("", |(_, after)| after);
        let is_comment = if mysql { rest.starts_with("-- ") || c == '#' } else { rest.starts_with("--") };
        let (stand_in, next) = match c {
            // MySQL runs what is in such a comment.
            '/' if rest.starts_with("/*!") => {
                (" ; ", rest.trim_start_matches(|c: char| "/*!".contains(c) || c.is_ascii_digit()))
            }
            '/' if rest.starts_with("/*") => (" ", after("*/")),
            _ if is_comment => (" ", rest.split_once('\n').map_or("", |(_, after)| after)),
            '\'' | '"' | '`' => {
                let mut escaped = false;
                let ends = |(_, next): &(usize, char)| {
                    let ends = !escaped && *next == c;
                    escaped = mysql && !escaped && *next == '\\';
                    ends
                };
                // A quote that does not end is an apostrophe, and hides nothing.
                let end = rest.char_indices().skip(1).find(ends).map_or(0, |(end, _)| end);
                (" ' ", rest.get(end + 1..).unwrap_or_default())
            }
            _ => rest.split_at(c.len_utf8()),
        };
        kept += stand_in;
        rest = next;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_run_counts() {
        for (expected, texts) in [
            (
                Some(Kind::Delete),
                &[
                    "DROP/**/TABLE a",
                    "DROP TABLE[a]",
                    "drop temporary table a",
                    "TRUNCATE \"a\".\"b\", c",
                    "DELETE TOP (1) a",
                    "MATCH (n) DELETE n",
                    "select 1; delete from \"a\"",
                    "with gone as (delete from a returning *) select 1",
                    "-- tidy\nTRUNCATE a;",
                    r"select 'a\'; drop table b; --'",
                    r"select 'a\''; drop table b; -- '",
                    "/*!50000 drop table a */",
                ][..],
            ),
            (
                Some(Kind::Overwrite),
                &["UPDATE a SET b = 1", "UPDATE a JOIN b ON (a.id=b.id) SET a.x=0", "alter table a add b int"],
            ),
            (
                None,
                &[
                    "select 'drop table a', deleted from b -- delete from c",
                    "select * from a for update",
                    "select truncate(a, 2), replace(b, 'x', 'y') from c",
                    "how to delete a file",
                    "python delete from list",
                    "update a set in python",
                    "truncate long text in css",
                    "insert into a values (1)",
                ],
            ),
        ] {
            for text in texts {
                assert_eq!(judge(text).iter().find_map(|finding| finding.kind), expected, "{text}");
            }
        }
    }
}
