//! Finds the statements in SQL that change or destroy data. It has to hold for every dialect, and for text that is
//! no SQL at all, so it looks at keywords and does not parse.

use crate::policy::{Finding, Kind, Level};

const OBJECTS: [&str; 17] = [
    "table",
    "database",
    "schema",
    "index",
    "view",
    "column",
    "user",
    "role",
    "function",
    "procedure",
    "trigger",
    "sequence",
    "type",
    "materialized",
    "extension",
    "keyspace",
    "owned",
];

pub fn judge(sql: &str) -> Vec<Finding> {
    // Dialects disagree on what a backslash, a `#` and `--` without a space do, and so on where a string ends.
    let mut findings: Vec<Finding> = Vec::new();
    for finding in [false, true].into_iter().flat_map(|mysql| statements(&bare(sql, mysql))) {
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    }
    findings
}

fn statements(bare: &str) -> Vec<Finding> {
    let spaced = bare.to_lowercase().replace([';', '('], " ; ").replace(')', " ) ");
    let words: Vec<&str> = [";"].into_iter().chain(spaced.split_whitespace()).collect();
    let judge = |at: usize| {
        let rest = words.get(at..)?;
        let soon =
            |wanted: &str| rest.iter().skip(2).take_while(|word| **word != ";").take(12).any(|word| *word == wanted);
        let kind = match rest {
            [_, "drop", object, ..] if OBJECTS.contains(object) => Kind::Delete,
            [_, "delete", "from", ..] | [_, "detach" | "then", "delete", ..] | [_, "truncate", "table", ..] => {
                Kind::Delete
            }
            [";", "truncate" | "delete", _] | [";", "truncate", _, ";" | "cascade" | "restart", ..] => Kind::Delete,
            [";", "delete", ..] if soon("from") || soon("where") => Kind::Delete,
            [";", "truncate", first, ..] if first.contains(',') || *first == "only" => Kind::Delete,
            [_, "update", ..] if soon("set") => Kind::Overwrite,
            [_, "replace" | "merge", "into", ..] | [_, "or", "replace", ..] | [_, "insert", "overwrite", ..] => {
                Kind::Overwrite
            }
            [_, "alter", object, ..] if OBJECTS.contains(object) => Kind::Overwrite,
            [";", "grant", ..] if soon("to") => Kind::Access,
            [";", "revoke", ..] if soon("from") => Kind::Access,
            [";", "exec" | "execute", ..] | [";", "call", _, ";", ..] | [_, "to" | "from", "program", "'", ..] => {
                Kind::Execute
            }
            [";", "do", next, ..] if next.starts_with(['$', '\'']) => Kind::Execute,
            [_, "insert", "into", ..] => return Some(Finding::new(Level::L2, None, "its SQL adds data")),
            [";", "create", object, ..] if OBJECTS.contains(object) => {
                return Some(Finding::new(Level::L2, None, "its SQL adds data"));
            }
            _ => return None,
        };
        Some(Finding::of(kind, "its SQL"))
    };
    (0..words.len()).filter_map(judge).collect()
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
                    "select 1; delete from \"a\"",
                    "with gone as (delete from a returning *) select 1",
                    "-- tidy\nTRUNCATE a;",
                    r"select 'a\'; drop table b; --'",
                    r"select 'a\''; drop table b; -- '",
                    "/*!50000 drop table a */",
                ][..],
            ),
            (Some(Kind::Overwrite), &["UPDATE a SET b = 1", "alter table a add b int"]),
            (
                None,
                &[
                    "select 'drop table a', deleted from b -- delete from c",
                    "select * from a for update",
                    "select truncate(a, 2), replace(b, 'x', 'y') from c",
                    "how to delete a file",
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
