//! The confirmation queue. Every change of state is one conditional update, so that two processes cannot both win.

use std::time::Duration;

use rusqlite::{Params, Row};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Card, Store, after, now, timestamp};
use crate::outcome::{Result, object};

/// How long a "no" answers the same action without a new card.
const DENIAL_LASTS: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Waiting,
    Approved,
    /// Approved, but its control was gone: it holds for a short while in case the same one comes back.
    Held,
    Used,
    Denied,
    Withdrawn,
    Stale,
    /// A new policy has refused it.
    Refused,
    /// Never stored: it is how an open request reads once its time is up.
    Expired,
}

impl State {
    pub const OPEN: [Self; 3] = [Self::Waiting, Self::Approved, Self::Held];

    pub fn is_open(self) -> bool {
        Self::OPEN.contains(&self)
    }
}

#[derive(Clone, Debug)]
pub struct ApprovalRequest {
    pub id: String,
    pub state: State,
    pub created: i64,
    pub expires: i64,
    pub server: String,
    pub client: String,
    pub task: String,
    pub display: String,
    pub tool: String,
    pub arguments: Option<Value>,
    pub call_digest: String,
    pub target_digest: String,
    pub card: Card,
    pub progress: Value,
    pub answer: Option<String>,
}

impl ApprovalRequest {
    /// For `queue --json` and for a webhook.
    pub fn as_json(&self) -> Value {
        let Self { id, client, task, tool, .. } = self;
        let (created, expires) = (timestamp(self.created).to_string(), timestamp(self.expires).to_string());
        let call = json!({"client": client, "task": task, "tool": tool, "created": created, "expires": expires});
        [json!({"id": id}), json!(self.card), call].into_iter().flat_map(object).collect()
    }

    fn read(row: &Row) -> Result<Self> {
        fn json<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
            Ok(serde_json::from_str(row.get::<_, Option<String>>(column)?.as_deref().unwrap_or("null"))?)
        }
        let expires = row.get("expires")?;
        let state = match serde_json::from_value(row.get::<_, String>("state")?.into())? {
            State::Waiting | State::Approved if expires <= now() => State::Expired,
            State::Held if expires <= now() => State::Stale,
            state => state,
        };
        Ok(Self {
            id: row.get("id")?,
            state,
            created: row.get("created")?,
            expires,
            server: row.get("server")?,
            client: row.get("client")?,
            task: row.get("task")?,
            display: row.get("display")?,
            tool: row.get("tool")?,
            arguments: json(row, "arguments")?,
            call_digest: row.get("call_digest")?,
            target_digest: row.get("target_digest")?,
            card: json(row, "card")?,
            progress: json(row, "progress")?,
            answer: row.get("answer")?,
        })
    }
}

impl Store {
    pub fn park(&self, request: &ApprovalRequest) -> Result<()> {
        let ApprovalRequest { id, created, expires, server, client, task, display, tool, .. } = request;
        let (call, target, progress) = (&request.call_digest, &request.target_digest, request.progress.to_string());
        let (given, card) = (request.arguments.as_ref().map(Value::to_string), serde_json::to_string(&request.card)?);
        let row = (id, created, expires, server, client, task, display, tool, given, call, target, card, progress);
        let sql = "INSERT INTO requests VALUES (?, 'waiting', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)";
        self.db()?.durably(|db| db.execute(sql, row)).map(drop)
    }

    pub fn request(&self, id: &str) -> Result<Option<ApprovalRequest>> {
        Ok(self.select("SELECT * FROM requests WHERE id = ?", [id])?.pop())
    }

    /// The requests that still bear on new calls, oldest first: open ones, and recent denials.
    pub fn live_requests(&self) -> Result<Vec<ApprovalRequest>> {
        let sql = "SELECT * FROM requests WHERE expires > ? AND state IN ('waiting', 'approved', 'held', 'denied')";
        let mut requests = self.select(sql, [now()])?;
        requests.sort_by_key(|request| request.created);
        Ok(requests)
    }

    /// Those whose agent is there come first.
    pub fn waiting(&self) -> Result<Vec<ApprovalRequest>> {
        let mut waiting = self.live_requests()?;
        waiting.retain(|request| request.state == State::Waiting);
        waiting.sort_by_cached_key(|request| !self.is_connected(request));
        Ok(waiting)
    }

    /// Those that a person has approved, and that have not run.
    pub fn approved(&self) -> Result<Vec<ApprovalRequest>> {
        let is_approved = |request: &ApprovalRequest| matches!(request.state, State::Approved | State::Held);
        Ok(self.live_requests()?.into_iter().filter(is_approved).collect())
    }

    /// Whether the agent that made it is there to use an answer.
    pub fn is_connected(&self, request: &ApprovalRequest) -> bool {
        !request.card.abandoned && self.is_running(&request.server)
    }

    /// What a yes does, in words for the person.
    pub fn after_approval(&self, request: &ApprovalRequest) -> &'static str {
        match (request.card.abandoned, self.is_connected(request)) {
            (true, _) => "Approved, but its agent has left for good, so it will not run.",
            (_, false) => {
                "Approved, but not run: its agent is not connected. It runs if that comes back for it in time."
            }
            _ => "Approved. It runs when the agent is waiting for it.",
        }
    }

    /// Notes on its open requests that a client has ended its session.
    pub fn abandon(&self, server: &str, client: &str) -> Result<()> {
        let sql = "UPDATE requests SET card = json_set(card, '$.abandoned', json('true')) WHERE id = ?";
        let is_its = |it: &ApprovalRequest| it.state.is_open() && it.server == server && it.client == client;
        self.live_requests()?
            .into_iter()
            .filter(is_its)
            .try_for_each(|it| Ok(self.db()?.execute(sql, [it.id]).map(drop)?))
    }

    /// A person's yes, and the only way to `Approved`. Like each change below, it is false if it comes too late.
    pub fn approve(&self, id: &str) -> Result<bool> {
        self.change(id, &[State::Waiting], State::Approved, None, None)
    }

    /// A person may also take back a yes that has not been used.
    pub fn deny(&self, id: &str, reason: Option<&str>) -> Result<bool> {
        self.change(id, &State::OPEN, State::Denied, Some(after(DENIAL_LASTS)), reason)
    }

    pub fn redeem(&self, id: &str) -> Result<bool> {
        self.change(id, &[State::Approved, State::Held], State::Used, None, None)
    }

    pub fn withdraw(&self, id: &str) -> Result<bool> {
        self.change(id, &State::OPEN, State::Withdrawn, None, None)
    }

    /// What it was about has changed.
    pub fn void(&self, id: &str, from: &[State]) -> Result<bool> {
        self.change(id, from, State::Stale, None, None)
    }

    /// `result` is what its call is told.
    pub fn refuse(&self, id: &str, result: &str) -> Result<bool> {
        self.change(id, &State::OPEN, State::Refused, None, Some(result))
    }

    /// One that is held already keeps its time.
    pub fn hold(&self, id: &str, span: Duration) -> Result<bool> {
        let is_held = || Ok(self.request(id)?.is_some_and(|request| request.state == State::Held));
        if self.change(id, &[State::Approved], State::Held, Some(after(span)), None)? { Ok(true) } else { is_held() }
    }

    /// Keeps the result of a request that was used, for a client that asks again.
    pub fn keep_result(&self, id: &str, result: &str) -> Result<()> {
        self.db()?.execute("UPDATE requests SET answer = ? WHERE id = ? AND state = 'used'", (result, id))?;
        Ok(())
    }

    /// Hands a request from a server that has ended to the one that now serves its client.
    pub fn adopt(&self, id: &str, from: &str, to: &str) -> Result<bool> {
        Ok(self.db()?.execute("UPDATE requests SET server = ? WHERE id = ? AND server = ?", (to, id, from))? == 1)
    }

    /// Moves a request that has not lapsed from one of the states `from` to `to`.
    fn change(&self, id: &str, from: &[State], to: State, expires: Option<i64>, answer: Option<&str>) -> Result<bool> {
        let from = serde_json::to_string(from)?;
        let sql = "UPDATE requests SET state = ?1, expires = coalesce(?2, expires), answer = ?3,
                       arguments = CASE WHEN ?1 IN ('approved', 'held') THEN arguments END
                   WHERE id = ?4 AND expires > ?5 AND state IN (SELECT value FROM json_each(?6))";
        Ok(self.db()?.durably(|db| db.execute(sql, (to.to_string(), expires, answer, id, now(), from)))? == 1)
    }

    fn select(&self, sql: &str, params: impl Params) -> Result<Vec<ApprovalRequest>> {
        let db = self.db()?;
        let mut query = db.prepare_cached(sql)?;
        query.query_and_then(params, ApprovalRequest::read)?.collect()
    }
}
