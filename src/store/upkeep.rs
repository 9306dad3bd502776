//! Trims the record and summarises it for searches, in steps so small that no call waits for long.

use std::time::Duration;

use super::{CallRecord, Store, now};
use crate::config::Record;
use crate::outcome::Result;

const STEP: usize = 250;
/// Between two steps, for whoever waits for the lock.
const PAUSE: Duration = Duration::from_millis(3);
/// A call that has not ended is summarised once it is this old, since its server may have been killed.
const ABANDONED: i64 = 600_000;

impl Store {
    /// Does all that is due, unless another process is at it. It wants a `Store` of its own. Without `limits` nothing
    /// is trimmed.
    pub fn keep_up(&self, limits: Option<&Record>) -> Result<()> {
        let Some(_alone) = self.try_job(if limits.is_some() { "trim" } else { "summarise" })? else { return Ok(()) };
        // Whoever fills the log to its limit has to flush it, and that should be no call.
        self.db()?.pragma_update(None, "wal_autocheckpoint", 200)?;
        while limits.map_or(Ok(false), |limits| self.trim(limits))? || self.summarise()? {
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }

    /// Forgets some of the calls and closed requests that are beyond the limits. True if there may be more.
    pub fn trim(&self, limits: &Record) -> Result<bool> {
        let oldest = now().saturating_sub(i64::try_from(limits.keep.0.as_millis()).unwrap_or(i64::MAX));
        // Ids grow with time.
        let calls = "DELETE FROM calls WHERE id IN (SELECT id FROM (SELECT id, time FROM calls ORDER BY id LIMIT ?1)
                     WHERE time < ?2 OR id <= (SELECT max(id) FROM calls) - ?3)";
        let summaries = "DELETE FROM summaries WHERE id IN
                         (SELECT id FROM summaries WHERE id < coalesce((SELECT min(id) FROM calls), 1e18) LIMIT ?)";
        let requests = "DELETE FROM requests WHERE rowid IN (SELECT rowid FROM requests WHERE expires < ? LIMIT ?)";
        let (db, step) = (self.db()?, STEP as i64);
        let gone = [
            db.execute(calls, (step, oldest, limits.max_calls.get()))?,
            db.execute(summaries, [step])?,
            db.execute(requests, [oldest, step])?,
        ];
        Ok(gone.contains(&STEP))
    }

    /// True if there may be more.
    fn summarise(&self) -> Result<bool> {
        let sql = "SELECT id, entry FROM calls WHERE id > ? ORDER BY id LIMIT ?";
        let calls = self.select_entries(sql, [self.last_summarised()?, STEP as i64])?;
        let is_old = |time: jiff::Timestamp| time.as_millisecond() < now() - ABANDONED;
        let ended = calls.iter().take_while(|call| call.status.is_some() || call.time.parse().is_ok_and(is_old));
        let summary = |call: &CallRecord| (call.id, call.task.clone(), call.marks(), call.words());
        let (summaries, db) = (ended.map(summary).collect::<Vec<_>>(), self.db()?);
        let (transaction, count) = (db.unchecked_transaction()?, summaries.len());
        for summary in summaries {
            db.prepare_cached("INSERT OR IGNORE INTO summaries VALUES (?, ?, ?, ?)")?.execute(summary)?;
        }
        Ok(transaction.commit().map(|()| count == STEP)?)
    }
}
