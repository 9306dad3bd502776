//! One run of a skill: each step is a call of the router, under one task id.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::inputs::Values;
use super::skill::Stage;
use super::{Skill, template, tools_for};
use crate::clock::Clock;
use crate::gate::Client;
use crate::outcome::{Block, Cause, Reply, Result, Status, invalid, log_failure};
use crate::policy::{Ceiling, Level};
use crate::router::{Incoming, Router};
use crate::text::{clip, quoted};
use crate::tools::spec::{APPROVAL_WAIT, BROWSER_REQUEST, CAPABILITY_CALL, COMPUTER};
use crate::upstream::{Caller, text};

/// How long a window or a control may take to appear.
const APPEARING: Duration = Duration::from_secs(5);
const SETTLING: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(200);
/// A dialog may have a list of completions open, or another dialog.
const MOST_ESCAPES: usize = 4;

pub struct Run {
    pub skill: Skill,
    values: Values,
    pub client: Client,
    task: String,
    /// How long it waits for budget, or for a person who is working.
    patience: Duration,
    /// The step at hand, from 0.
    pub next: usize,
    /// The open request of that step.
    pub waits_for: Option<String>,
    /// Something has been done that must not be done twice, or that is not known.
    pub may_have_submitted: bool,
}

/// It is told before each step its number, from 1, and whether something may have been submitted once it has begun.
pub type Before<'a> = dyn FnMut(usize, bool) -> Result<()> + 'a;

impl Run {
    /// Fails if it is plain already that a step could not be made.
    pub fn new(
        router: &Router,
        skill: Skill,
        values: Values,
        (client, task): (&Client, &str),
        patience: Duration,
    ) -> Result<Self> {
        if !skill.runs() {
            return Err(invalid(format!("{} is guidance, and is served as a prompt.", quoted(&skill.name))));
        }
        for (nth, stage) in skill.workflow.iter().enumerate() {
            arguments(&skill, nth, &values)?;
            // A server that is down may be up by then.
            let lacking = tools_for(router, &stage.capability).err();
            if let Some(refusal) = lacking.filter(|refusal| refusal.status != Status::Unavailable) {
                return Err(refusal);
            }
        }
        Ok(Self {
            skill,
            values,
            client: client.clone(),
            task: task.into(),
            patience,
            next: 0,
            waits_for: None,
            may_have_submitted: false,
        })
    }

    fn ceiling(&self) -> Ceiling {
        Ceiling { skill: self.skill.name.clone(), level: self.skill.level() }
    }

    /// Goes on until the end, or a step that is not `ok`. `answer` is how waiting for the step at hand has ended.
    pub fn go_on(&mut self, router: &Router, clock: &Clock, mut answer: Option<Reply>, before: &mut Before) -> Reply {
        let _steps_have_their_own_time = clock.pause();
        loop {
            let reply = match (answer.take(), &self.waits_for) {
                (Some(reply), _) => reply,
                (None, Some(id)) => self.call(router, clock, APPROVAL_WAIT, json!({"id": id})),
                (None, None) => self.step(router, clock, before).unwrap_or_else(Reply::from),
            };
            let is_unsure = matches!(
                reply.status,
                Status::Stopped | Status::Interrupted | Status::Timeout | Status::Unavailable | Status::Failed
            );
            let has_acted = reply.status == Status::Ok || has_sent(&reply) || is_unsure;
            self.may_have_submitted |= has_acted && !reply.submitted_nothing && self.could_submit(router);
            if reply.status != Status::Ok {
                return self.halt(router, reply);
            }
            let (words, fields) = contents(&reply);
            if let Some(name) = self.skill.workflow.get(self.next).and_then(|stage| stage.result.as_ref()) {
                self.values.add_result(name, words.clone(), fields.clone());
            }
            (self.next, self.waits_for) = (self.next + 1, None);
            if self.next == self.skill.workflow.len() {
                self.let_settle(router, clock);
                let blocks = if reply.passed.is_some() { vec![Block::Text(words)] } else { reply.blocks };
                let mut whole = self.placed(Reply { blocks, ..Reply::ok() });
                whole.set("result", fields);
                return whole;
            }
        }
    }

    /// For a person who watches: waits for as long as a request is open, and leaves none behind.
    pub fn finish(&mut self, router: &Router, clock: &Clock, before: &mut Before) -> Reply {
        loop {
            let reply = self.go_on(router, clock, None, before);
            match (&self.waits_for, reply.status) {
                (Some(id), Status::Pending | Status::HumanActive) => router.await_answer(id, clock),
                (Some(id), _) => {
                    log_failure("withdrawing a request", router.store.withdraw(id));
                    return reply;
                }
                (None, _) => return reply,
            }
        }
    }

    fn step(&self, router: &Router, clock: &Clock, before: &mut Before) -> Result<Reply> {
        let capability = self.skill.workflow.get(self.next).map_or("", |stage| &stage.capability);
        let arguments = arguments(&self.skill, self.next, &self.values)?;
        before(self.next + 1, self.may_have_submitted || self.could_submit(router))?;
        let start = Instant::now();
        loop {
            let reply =
                self.call(router, clock, CAPABILITY_CALL, json!({"capability": capability, "arguments": arguments}));
            // A request that an earlier step has caused comes first, and nobody else will let it go.
            let is_held =
                |id: &&str| router.store.request(id).is_ok_and(|it| it.is_some_and(|it| it.tool == BROWSER_REQUEST));
            if let Some(id) = reply.request().filter(|_| reply.status == Status::WaitingForPerson).filter(is_held) {
                let answer = self.call(router, clock, APPROVAL_WAIT, json!({"id": id}));
                match answer.status {
                    Status::Ok if !has_sent(&reply) => continue,
                    Status::Ok | Status::Pending => {}
                    _ => return Ok(answer),
                }
            }
            let limit = match reply.status {
                // An app that is starting cannot be read yet. Any other outage may have come after the input was sent.
                _ if matches!(reply.cause, Some(Cause::Unreadable | Cause::Starting)) => APPEARING,
                Status::NotFound | Status::Stale if capability.starts_with("desktop.") && reply.request().is_none() => {
                    APPEARING
                }
                Status::RateLimited | Status::HumanActive if reply.request().is_none() => self.patience,
                Status::WaitingForPerson => self.patience,
                _ => return Ok(reply),
            };
            // A form can be filled in again, but no text can be typed twice.
            if start.elapsed() > limit || (has_sent(&reply) && capability != "desktop.fill_form") {
                return Ok(reply);
            }
            std::thread::sleep(if reply.status == Status::WaitingForPerson { RETRY * 5 } else { RETRY });
        }
    }

    /// Whether the step at hand could submit something, by its arguments alone. Steps that only find their way to a
    /// form, before any input has been used, cannot.
    fn could_submit(&self, router: &Router) -> bool {
        let uses_input = |stage: &Stage| !template::names_in(&json!(stage.with)).is_ok_and(|names| names.is_empty());
        let Some(stage) = self.skill.workflow.get(self.next) else { return false };
        let (tools, given) = (
            router.settings().capabilities.get(&stage.capability).cloned(),
            arguments(&self.skill, self.next, &self.values),
        );
        self.skill.workflow.iter().take(self.next + 1).any(uses_input)
            && given.is_ok_and(|given| tools.iter().flatten().any(|tool| may_submit(router, tool, &given)))
    }

    /// The windows that are open, and the one in front. `None` for a skill that does not use the desktop.
    pub fn windows(&self, router: &Router, clock: &Clock) -> Option<(Vec<Value>, Value)> {
        self.skill.capabilities.iter().find(|capability| capability.starts_with("desktop."))?;
        let reply = self.unasked(router, clock, "windows", json!({}));
        let all = reply.fields.get("windows")?.as_array()?;
        let id = |window: &Value| window.get("id").cloned();
        let front = all.iter().find(|window| window.get("focused") == Some(&Value::Bool(true))).and_then(id);
        Some((all.iter().filter_map(id).collect(), front.unwrap_or_default()))
    }

    /// Leaves the dialogs that are in front and were not open `before`, so that the next run starts clean.
    pub fn dismiss(&self, router: &Router, clock: &Clock, before: &[Value]) {
        for _ in 0..MOST_ESCAPES {
            self.let_settle(router, clock);
            let is_new = self.windows(router, clock).is_some_and(|(_, front)| !before.contains(&front));
            if !is_new
                || self.unasked(router, clock, COMPUTER, json!({"action": "key", "text": "Escape"})).status
                    != Status::Ok
            {
                return;
            }
        }
    }

    /// A call that is not worth a person's time.
    fn unasked(&self, router: &Router, clock: &Clock, tool: &str, arguments: Value) -> Reply {
        let reply = self.call(router, clock, tool, arguments);
        if reply.status == Status::Pending {
            log_failure("withdrawing a request", router.store.withdraw(reply.request().unwrap_or_default()));
        }
        reply
    }

    /// The next row, or the end of a private desktop, must not overtake the last input.
    fn let_settle(&self, router: &Router, clock: &Clock) {
        let (settings, last) = (router.settings(), self.skill.workflow.last());
        let mut tools = last.and_then(|stage| settings.capabilities.get(&stage.capability)).into_iter().flatten();
        if tools.any(|tool| tool.starts_with("computer")) {
            self.unasked(router, clock, "wait_for", json!({"settled": true, "timeout": SETTLING.as_secs()}));
        }
    }

    fn call(&self, router: &Router, clock: &Clock, tool: &str, arguments: Value) -> Reply {
        call(router, (&self.client, &self.task), self.ceiling(), clock, tool, arguments)
    }

    fn halt(&mut self, router: &Router, mut reply: Reply) -> Reply {
        // The id in `waiting_for_person` is another call's.
        let id = reply.request().filter(|_| reply.status != Status::WaitingForPerson);
        let is_open =
            |id: &String| router.store.request(id).is_ok_and(|request| request.is_some_and(|it| it.state.is_open()));
        self.waits_for = id.map(str::to_owned).or(self.waits_for.take()).filter(is_open);
        if reply.passed.is_some() && reply.status == Status::Failed {
            reply = Status::Failed.because(format!("The tool said: {}", clip(&contents(&reply).0, 2000))).into();
        }
        let step = self.skill.workflow.get(self.next).map_or("", |stage| &stage.step);
        let message =
            format!("Step {} of {}, {}: {}", self.next + 1, self.skill.workflow.len(), quoted(step), reply.message());
        reply.set("message", message);
        self.placed(reply)
    }

    fn placed(&self, mut reply: Reply) -> Reply {
        reply.set("skill", &self.skill.name);
        reply.set("task", &self.task);
        reply.set("steps_done", self.next);
        reply
    }
}

/// A call on a skill's behalf. `by` is the client and the task.
pub(super) fn call(
    router: &Router,
    by: (&Client, &str),
    ceiling: Ceiling,
    clock: &Clock,
    tool: &str,
    arguments: Value,
) -> Reply {
    let incoming = Incoming::new(Caller::silent(by.0.clone()), tool, arguments);
    let incoming = Incoming { task: Some(by.1.into()), ceiling: Some(ceiling), ..incoming };
    router.call(incoming, None, &clock.inner(router.settings().timeout(tool, None)))
}

impl Skill {
    /// Each step's arguments, for showing.
    pub fn preview(&self, values: &Values) -> Result<Vec<Value>> {
        (0..self.workflow.len())
            .map(|nth| arguments(self, nth, values).and_then(|_| arguments(self, nth, &values.masked())))
            .collect()
    }
}

fn arguments(skill: &Skill, nth: usize, values: &Values) -> Result<Value> {
    let with = skill.workflow.get(nth).and_then(|stage| stage.with.clone()).unwrap_or_default();
    template::fill(&with.into(), values)
        .map_err(|what| invalid(format!("An argument of step {} cannot be made: {what}.", nth + 1)))
}

/// Whether doing it twice could do more than doing it once.
fn may_submit(router: &Router, tool: &str, arguments: &Value) -> bool {
    let (words, role) = (text(arguments, "text"), text(arguments, "role"));
    match (tool, text(arguments, "action")) {
        ("computer" | "computer_batch", "") => arguments
            .get("actions")
            .and_then(Value::as_array)
            .is_none_or(|all| all.iter().any(|one| may_submit(router, "computer", one))),
        ("fill_form", _)
        | ("computer", "screenshot" | "zoom" | "wait" | "focus" | "launch" | "mouse_move" | "scroll") => false,
        ("computer", "type") => words.contains(char::is_control),
        ("computer", "key") => !["tab", "shift+tab", "ctrl+a"].contains(&words.to_lowercase().as_str()),
        ("computer", "left_click" | "double_click" | "triple_click") => {
            !["field", "password", "combo box"].contains(&role)
        }
        _ => router.registry().ok().and_then(|all| Some(all.get(tool)?.level)) != Some(Level::L1),
    }
}

/// Whether a part of a step that did not end well has been carried out.
pub(super) fn has_sent(reply: &Reply) -> bool {
    ["sent", "completed"].iter().any(|count| reply.fields.get(*count).and_then(Value::as_u64) > Some(0))
}

/// A result's text, and its fields.
pub(super) fn contents(reply: &Reply) -> (String, Value) {
    let (parts, fields): (Vec<&str>, _) = match &reply.passed {
        Some(Ok(result)) => {
            let blocks = result.get("content").and_then(Value::as_array).into_iter().flatten();
            (blocks.filter_map(|block| block.get("text")?.as_str()).collect(), result.get("structuredContent").cloned())
        }
        Some(Err(error)) => (vec![text(error, "message")], None),
        None => (reply.texts().collect(), Some(reply.fields.clone().into())),
    };
    let words = parts.join("\n");
    let fields = fields.or_else(|| serde_json::from_str(&words).ok()).unwrap_or_default();
    (words, fields)
}
