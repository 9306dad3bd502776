//! Finding calls in the whole record.

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallRecord, Store};
use crate::outcome::{Result, Status};
use crate::policy::Verdict;

const PAGE: usize = 300;
/// A call is found by this many characters of its texts. They are few, since a search reads those of every call.
const LONGEST_TEXT: usize = 120;
const LONGEST_WORDS: usize = 400;
const NOTICE: u8 = 16;

/// Each is a bit of a summary's `marks`.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Changes = 1,
    Questions = 2,
    Kept = 4,
    Problems = 8,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    /// Words that all have to occur, in any case.
    pub search: String,
    pub filter: Option<Filter>,
    /// Only calls with a lower id.
    pub before: Option<i64>,
}

#[derive(Serialize)]
pub struct Counts {
    calls: u32,
    notices: u32,
    questions: u32,
}

impl Filter {
    const ALL: [Self; 4] = [Self::Changes, Self::Questions, Self::Kept, Self::Problems];

    pub fn holds(self, call: &CallRecord) -> bool {
        match self {
            Self::Changes => matches!(call.verdict, Some(Verdict::Notify | Verdict::Ask)),
            Self::Questions => call.request.is_some(),
            Self::Kept => call.undo.is_some(),
            Self::Problems => {
                !matches!(call.status, Some(Status::Ok | Status::Pending)) || call.exit_code.is_some_and(|it| it != 0)
            }
        }
    }
}

impl CallRecord {
    /// One that has asked may still end in any way, so it has every filter's mark.
    pub(super) fn marks(&self) -> u8 {
        let marked = Filter::ALL.into_iter().filter(|filter| self.request.is_some() || filter.holds(self));
        marked.map(|filter| filter as u8).sum::<u8>() + if self.verdict == Some(Verdict::Notify) { NOTICE } else { 0 }
    }

    pub(super) fn words(&self) -> String {
        let action = self.steps.last().map_or("", |step| &step.action);
        let given = self.arguments.as_object().into_iter().flat_map(|it| it.values()).filter_map(Value::as_str);
        let own = [&self.tool, action, &self.client, &self.task, &self.app];
        // The end of a path says more than its beginning.
        let label = self.label.chars().skip(self.label.chars().count().saturating_sub(LONGEST_TEXT));
        let mut words = format!("{} {}", own.join(" "), String::from_iter(label));
        for text in given.map(|text| text.chars().take(LONGEST_TEXT).collect::<String>()) {
            if !words.contains(&text) && words.len() < LONGEST_WORDS {
                words.extend([" ", &text]);
            }
        }
        words.to_lowercase()
    }
}

impl Store {
    /// Shows `each` the calls that have the words and may pass the filter, newest first, until it returns false.
    pub fn search(&self, query: &Query, each: &mut dyn FnMut(CallRecord) -> Result<bool>) -> Result<()> {
        let search = query.search.to_lowercase();
        let has_words = |text: &str| search.split_whitespace().all(|word| text.contains(word));
        let (mark, summarised) = (query.filter.map_or(0, |it| it as u8), self.last_summarised()?);
        let mut before = query.before.unwrap_or(i64::MAX);
        loop {
            let recent = "SELECT id, entry FROM calls WHERE id < ? AND id > ? ORDER BY id DESC LIMIT ?";
            let mut page = self.select_entries(recent, (before, summarised, PAGE as i64))?;
            let mut is_last = false;
            if page.is_empty() {
                let ids = self.summaries_with(before, mark, &has_words)?;
                let older = "SELECT id, entry FROM calls WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id DESC";
                page = self.select_entries(older, [serde_json::to_string(&ids)?])?;
                is_last = page.len() < PAGE;
            }
            for call in page {
                before = call.id;
                if call.marks() & mark == mark && has_words(&call.words()) && !each(call)? {
                    return Ok(());
                }
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// A page of ids. SQLite's own `instr` takes three times as long.
    fn summaries_with(&self, before: i64, mark: u8, has_words: &dyn Fn(&str) -> bool) -> Result<Vec<i64>> {
        let db = self.db()?;
        let mut query =
            db.prepare_cached("SELECT id, words FROM summaries WHERE id < ?1 AND marks & ?2 = ?2 ORDER BY id DESC")?;
        let found = |row: &rusqlite::Row| has_words(row.get_ref(1)?.as_str()?).then(|| row.get(0)).transpose();
        Ok(query.query_map((before, mark), found)?.filter_map(Result::transpose).take(PAGE).try_collect()?)
    }

    /// Of all that the record holds of each task.
    pub fn count_tasks<'a>(&self, tasks: impl Iterator<Item = &'a str>) -> Result<HashMap<&'a str, Counts>> {
        let sql =
            "SELECT (SELECT count(*) FROM calls WHERE task = ?1), (SELECT count(*) FROM requests WHERE task = ?1),
                       (SELECT count(*) FROM summaries WHERE task = ?1 AND marks >= ?2)
                       + (SELECT count(*) FROM calls WHERE task = ?1 AND id > ?3 AND entry ->> 'verdict' = 'notify')";
        let read =
            |row: &rusqlite::Row| Ok(Counts { calls: row.get(0)?, questions: row.get(1)?, notices: row.get(2)? });
        let (summarised, db) = (self.last_summarised()?, self.db()?);
        tasks.map(|task| Ok((task, db.prepare_cached(sql)?.query_row((task, NOTICE, summarised), read)?))).collect()
    }

    pub(super) fn last_summarised(&self) -> Result<i64> {
        Ok(self.db()?.query_row("SELECT coalesce(max(id), 0) FROM summaries", [], |row| row.get(0))?)
    }
}
