//! A job away from the screen. Its plan looks at the world and yields a step; the step's deed does the work.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Context, Job, Step, Subject, Tool, ToolFamily, files, shell, web};
use crate::config::Settings;
use crate::outcome::{Reply, Result, Status};
use crate::policy::{Facts, Permit};

/// All that a plan may use, which is nothing that acts.
pub struct PlanContext<'a> {
    pub settings: &'a Settings,
    /// Fails once the call must not go on.
    pub check: &'a dyn Fn() -> Result<()>,
}

pub type Effect = Box<dyn FnOnce(&Context) -> Result<Next>>;
/// It is also given the errand's progress, which is `null` at first.
type Plan = Box<dyn Fn(&PlanContext, &Value) -> Result<Step<Effect>>>;

pub enum Next {
    Done(Reply),
    /// There is another step, from this progress.
    Again(Value),
}

pub struct PlannedJob {
    tool: String,
    plan: Plan,
    progress: Value,
    reply: Option<Reply>,
}

impl PlannedJob {
    pub fn new(tool: &str, plan: impl Fn(&PlanContext, &Value) -> Result<Step<Effect>> + 'static) -> Self {
        Self { tool: tool.into(), plan: Box::new(plan), progress: Value::Null, reply: None }
    }

    /// A call of a file, web or shell tool. Without a session nothing will be run, and a sandbox is assumed.
    pub fn built_in(tool: &Tool, arguments: &Value, session: Option<&super::Session>) -> Self {
        let (name, arguments) = (tool.name.clone(), arguments.clone());
        match tool.family {
            ToolFamily::Web => {
                let read = session.and_then(|session| session.page.clone());
                Self::new(&tool.name, move |ground, progress| {
                    web::plan(ground, &name, &arguments, progress, read.as_ref())
                })
            }
            ToolFamily::Shell => {
                let assumed = session.is_none();
                Self::new(&tool.name, move |ground, _| shell::plan(ground, &arguments, assumed))
            }
            _ => Self::new(&tool.name, move |ground, _| files::plan(ground, &name, &arguments)),
        }
    }

    pub fn resumed(self, progress: Option<&Value>) -> Self {
        Self { progress: progress.cloned().unwrap_or_default(), ..self }
    }

    pub fn next_step(&self, ground: &PlanContext) -> Result<Step<Effect>> {
        let mut step = (self.plan)(ground, &self.progress)?;
        step.facts.tool.clone_from(&self.tool);
        // Nothing here can be brought back as it was, so an approval does not wait for that.
        step.subject.fleeting = true;
        Ok(step)
    }
}

impl Job for PlannedJob {
    type Action = Effect;
    const IS_ERRAND: bool = true;

    fn observe(&mut self, cx: &Context) -> Result<Option<Step<Effect>>> {
        self.reply.is_none().then(|| self.next_step(&cx.ground())).transpose()
    }

    fn act(&mut self, cx: &Context, permit: Permit<Effect>, _: &Subject) -> Result<()> {
        match permit.into_action()(cx)? {
            Next::Done(reply) => self.reply = Some(reply),
            Next::Again(progress) => self.progress = progress,
        }
        Ok(())
    }

    fn progress(&self) -> Value {
        self.progress.clone()
    }

    /// What has been done is reported as done, even if the call was stopped a moment later.
    fn finish(self, _: &Context, ending: Result<()>) -> Reply {
        self.reply.unwrap_or_else(|| ending.map_or_else(Reply::from, |()| Reply::ok()))
    }
}

impl Step<Effect> {
    pub fn doing(facts: Facts, subject: Subject, deed: impl FnOnce(&Context) -> Result<Reply> + 'static) -> Self {
        Self { facts, subject, cost: None, action: Box::new(|cx| deed(cx).map(Next::Done)) }
    }
}

/// The arguments as a type. They have been fitted to the tool's schema already.
pub(super) fn typed<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    T::deserialize(arguments)
        .map_err(|error| Status::InvalidArguments.because(format!("The arguments are wrong: {error}.")))
}
