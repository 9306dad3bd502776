//! A job away from the screen. Its plan looks at the world and yields a step, whose action does the work.

use serde_json::Value;

use super::{Context, Job, PlanContext};
use crate::gate::{Permit, Step};
use crate::outcome::{Reply, Result};

/// The work of a file, web or shell tool, which its permit owns.
pub type Effect = Box<dyn FnOnce(&Context) -> Result<Next>>;

/// The arguments of a tool that works away from the screen.
pub trait Plan {
    /// Only looks. `progress` is `null` at first.
    fn plan(&self, cx: &PlanContext, progress: &Value) -> Result<Step<Effect>>;
}

pub enum Next {
    Done(Reply),
    /// There is another step, from this progress.
    Again(Value),
}

/// It is planned afresh each time that it is observed, so it never acts on what an earlier policy said.
pub struct PlannedJob<'a, A> {
    plan: Planner<'a, A>,
    run: Runner<'a, A>,
    progress: Value,
    reply: Option<Reply>,
}

type Planner<'a, A> = &'a dyn Fn(&Context, &Value) -> Result<Step<A>>;
type Runner<'a, A> = &'a dyn Fn(&Context, Permit<A>) -> Result<Next>;

impl<'a, A> PlannedJob<'a, A> {
    pub fn new(progress: Value, plan: Planner<'a, A>, run: Runner<'a, A>) -> Self {
        Self { plan, run, progress, reply: None }
    }
}

impl<A> Job for PlannedJob<'_, A> {
    type Action = A;

    fn is_done(&self) -> bool {
        self.reply.is_some()
    }

    fn observe(&mut self, cx: &Context) -> Result<Option<Step<A>>> {
        (self.plan)(cx, &self.progress).map(Some)
    }

    fn act(&mut self, cx: &Context, permit: Permit<A>, _: &Step) -> Result<()> {
        match (self.run)(cx, permit)? {
            Next::Done(reply) => self.reply = Some(reply),
            Next::Again(progress) => self.progress = progress,
        }
        Ok(())
    }

    fn progress(&self) -> Value {
        self.progress.clone()
    }

    fn finish(self, _: &Context, ending: Result<()>) -> Reply {
        self.reply.unwrap_or_else(|| ending.map_or_else(Reply::from, |()| Reply::ok()))
    }
}

impl Step {
    pub fn doing(self, effect: impl FnOnce(&Context) -> Result<Reply> + 'static) -> Step<Effect> {
        self.with(Box::new(|cx| effect(cx).map(Next::Done)))
    }
}
