//! The record as the panel shows it: one line for each action, with how it has ended by now.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Panel;
use crate::outcome::{Failure, Result, Status};
use crate::store::{ApprovalRequest, CallRecord, Filter, Query, State};
use crate::text::clip;
use crate::tools::files::{Kept, Preview};
use crate::upstream::text;

/// The page asks for more when it gets this many.
const LINES: usize = 300;

impl Panel {
    /// The lines that a query finds, by task, the newest first.
    pub(super) fn timeline(&self, query: &Query) -> Result<Value, Failure> {
        let kept = Kept::all(&self.source.home).unwrap_or_default().into_iter();
        let undone: HashMap<String, bool> = kept.map(|kept| (kept.id, kept.is_undone)).collect();
        let (mut tasks, mut count): (Vec<(String, String, Vec<Value>)>, _) = (Vec::new(), 0);
        self.store.search(query, &mut |mut call| {
            let request = call.request.as_ref().map(|id| self.store.request(id)).transpose()?.flatten();
            // A call that began after its request was made has only asked after it.
            let began = call.time.parse().map_or(0, |time: jiff::Timestamp| time.as_millisecond());
            if request.as_ref().is_some_and(|request| began > request.created) {
                return Ok(true);
            }
            let answer = request.and_then(|request| follow(&mut call, &request));
            let is_turned_down = answer.is_some_and(|state| !state.is_open());
            let is_problem = is_turned_down && query.filter == Some(Filter::Problems);
            if is_problem || query.filter.is_none_or(|filter| filter.holds(&call)) {
                let line = self.line(&call, answer, call.undo.as_ref().and_then(|id| undone.get(id)));
                match tasks.iter_mut().find(|(task, ..)| *task == call.task) {
                    Some((.., lines)) => lines.push(line),
                    None => tasks.push((call.task, call.client, vec![line])),
                }
                count += 1;
            }
            Ok(count < LINES)
        })?;
        let counts = self.store.count_tasks(tasks.iter().map(|(task, ..)| task.as_str()))?;
        let about = |(task, client, calls): &(String, _, _)| json!({"task": task, "client": client, "calls": calls, "counts": counts.get(task.as_str())});
        Ok(tasks.iter().map(about).collect())
    }

    /// What is kept of the `task` or under the `id` that is given, and how many of a task's changes no longer are.
    pub(super) fn kept(&self, given: &Value) -> Result<(Vec<Kept>, usize)> {
        let (id, task, home) = (text(given, "id"), text(given, "task"), &self.source.home);
        if !id.is_empty() || task.is_empty() {
            return Ok((Kept::all(home)?.into_iter().filter(|kept| kept.id == id && !kept.is_undone).collect(), 0));
        }
        Kept::of_task(home, task, &Vec::from_iter(self.store.task(task)?.into_iter().filter_map(|call| call.undo)))
    }

    pub(super) fn changes(&self, given: &Value) -> Result<Value, Failure> {
        let (kept, gone) = self.kept(given)?;
        Ok(json!({"kept": kept.len(), "gone": gone, "preview": Preview::of(&kept)?}))
    }

    fn line(&self, call: &CallRecord, answer: Option<State>, undone: Option<&bool>) -> Value {
        let CallRecord { id, time, tool, app, verdict, status, duration_ms, undo, reasons, request, .. } = call;
        let asked_for = || text(&call.arguments, "action").replace('_', " ");
        let action = call.steps.last().map_or_else(asked_for, |step| step.action.clone());
        let pictures = [Some(format!("call-{id}")), request.as_ref().map(|request| format!("request-{request}"))];
        json!({
            "id": id, "time": time, "tool": tool, "action": action, "label": clip(&call.label, 160), "app": app,
            "to": (action == "move").then(|| clip(text(&call.arguments, "to"), 160)),
            "verdict": verdict, "status": status, "exit_code": call.exit_code, "duration": duration_ms,
            "undo": undo, "undone": undone, "reasons": reasons, "request": request, "answer": answer,
            "picture": pictures.into_iter().flatten().find(|key| self.store.has_picture(key)),
        })
    }
}

/// Gives the call that made a request the ending of the one that used it. If none has, returns how the request stands.
fn follow(call: &mut CallRecord, request: &ApprovalRequest) -> Option<State> {
    if request.state != State::Used {
        return Some(request.state);
    }
    let result: Value = request.answer.as_deref().and_then(|kept| serde_json::from_str(kept).ok()).unwrap_or_default();
    let field = |name| result.get(name).cloned().unwrap_or_default();
    // If it went on to another question, that has a line of its own.
    let status = serde_json::from_value(field("status")).ok();
    call.status = status.map(|status| if status == Status::Pending { Status::Ok } else { status });
    (call.undo, call.exit_code) = (field("undo").as_str().map(Into::into), field("exit_code").as_i64());
    None
}
