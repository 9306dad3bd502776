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
pub struct PlannedJob<P, R> {
    plan: P,
    run: R,
    progress: Value,
    reply: Option<Reply>,
}

impl<P, R> PlannedJob<P, R> {
    pub fn new<A>(progress: Value, plan: P, run: R) -> Self
    where
        P: Fn(&Context, &Value) -> Result<Step<A>>,
        R: Fn(&Context, Permit<A>) -> Result<Next>,
    {
        Self { plan, run, progress, reply: None }
    }
}

impl<A, P, R> Job for PlannedJob<P, R>
where
    P: Fn(&Context, &Value) -> Result<Step<A>>,
    R: Fn(&Context, Permit<A>) -> Result<Next>,
{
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
