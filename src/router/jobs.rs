//! Which job each kind of request is.

use serde_json::Value;

use super::pipeline::Call;
use super::{OWN_URI, Own, forward, handoff};
use crate::gate::{Permit, Step, assess};
use crate::handoff::Handoff;
use crate::outcome::{Reply, Result, Status};
use crate::policy::{Facts, Finding};
use crate::text::quoted;
use crate::tools::spec::{RESOURCE_READ, SANDBOX_CHANGE};
use crate::tools::{
    Context, Effect, Next, PAUSED, Plan, PlanContext, PlannedJob, Request, ResourceRead, ScreenJob, requests,
};
use crate::upstream::text;

/// Facts that are all there is to a call, for `policy explain`.
pub(super) struct Known(pub Facts);

impl Plan for Known {
    fn plan(&self, _: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        Ok(Step::new("", "", self.0.clone()).doing(|_| Ok(Reply::ok())))
    }
}

impl Call<'_> {
    /// The result, and what is left for the skills to do if that is `ok`.
    pub(super) fn start(&mut self, request: Request) -> Result<(Reply, Option<Own>)> {
        let (router, caller, invoked) = (self.router, self.caller.clone(), self.gate.invoked().clone());
        let progress = self.gate.awaited().map(|request| request.progress.clone()).unwrap_or_default();
        let (tool, arguments) = (&invoked.tool, &invoked.arguments);
        let called = matches!(request, Request::Upstream).then(|| router.find(&self.cx, tool)).transpose()?;
        let server = called.as_ref().and_then(|tool| Some(tool.foreign()?.upstream.name.as_str()));
        self.cx.clock.set_limit(self.cx.settings.timeout(tool, server));
        let uri = text(arguments, "uri");
        if progress.get(PAUSED).is_some() || tool == SANDBOX_CHANGE {
            return Ok((self.resume(text(if tool == SANDBOX_CHANGE { arguments } else { &progress }, PAUSED))?, None));
        }

        let reply = match (request, self.cx.imagined) {
            (Request::Screen(script), Some(imagined)) => {
                let (policy, steps) = (&self.cx.settings.policy, imagined.facts(&self.cx.settings, &script));
                let steps = steps.into_iter().map(|facts| Facts { tool: tool.clone(), ..facts });
                let strictest = steps.max_by_key(|facts| assess(policy, facts).verdict());
                self.run_plan(&Known(strictest.unwrap_or_default()), progress)
            }
            (Request::Resource(_) | Request::Method(_) | Request::Wait(_), Some(_)) if !uri.starts_with(OWN_URI) => {
                let same_as = Vec::from_iter((tool == "resources/read").then_some(RESOURCE_READ));
                self.run_plan(&Known(Facts { same_as, ..Facts::of(Finding::look()) }), progress)
            }
            (Request::Browser(given), Some(_)) => {
                let sent = given.read(&self.cx.settings.lexicon);
                self.run_plan(&Known(requests::step(&self.cx.settings.policy, [&sent].into_iter()).facts), progress)
            }
            (Request::Browser(given), None) => self.run_held(given.held.as_deref().unwrap_or_default())?,
            (Request::Screen(script), None) => self.run_job(ScreenJob::new(script, &progress)?),
            (Request::Planned(plan), _) => self.run_plan(plan.as_ref(), progress),
            (Request::App(given), _) => {
                let task = self.gate.task.clone();
                let lend = |_: &Context, permit| router.gate.lend(permit, &task).map(|()| Next::Done(Reply::ok()));
                self.run_job(PlannedJob::new(progress, &|cx, _| given.plan(cx, &task), &lend))
            }
            (Request::Search(search), _) => self.run_plan(&search, progress),
            (Request::Handoff(given), _) => {
                self.cx.clock.set_limit(Handoff::new(&self.cx.settings, given.clone())?.timeout());
                let plan = |cx: &Context, _: &Value| handoff::plan(router, cx, &given);
                self.run_job(PlannedJob::new(progress, &plan, &|cx, permit| handoff::send(router, cx, permit)))
            }
            (Request::Upstream, _) => {
                let plan = |cx: &Context, _: &Value| forward::tool_call(router, cx, &caller, &invoked);
                let reply = self.run_job(PlannedJob::new(progress, &plan, &forward::send));
                router.note_links(server.unwrap_or_default(), &reply);
                reply
            }
            (Request::Status(_), _) => {
                let task = self.trace.task().to_owned();
                let reply = self.run_look(look("read the status", ""), |cx| router.status(cx, &caller.client, &task));
                return Ok((reply, Some(Own::Status)));
            }
            (Request::Skill(skill), _) => {
                let mut step = own("run the skill", &skill.name, arguments);
                step.description.secret = true;
                return Ok((self.run_look(step, |_| Ok(Reply::ok())), Some(Own::Skill(skill))));
            }
            (request @ (Request::Resource(_) | Request::Method(_)), _) if uri.starts_with(OWN_URI) => {
                let (mut step, is_prompt) =
                    (own("read", uri, arguments), matches!(request, Request::Method("prompts/get")));
                step.facts.same_as.extend((!is_prompt).then_some(RESOURCE_READ));
                let reply = self.run_look(step, |_| Ok(Reply::ok()));
                return Ok((reply, Some(if is_prompt { Own::Prompt } else { Own::Resource })));
            }
            (Request::Resource(ResourceRead { uri: None, server }), _) => {
                self.run_look(look("list resources", ""), |cx| router.list_resources(cx, server.as_deref()))
            }
            (request @ (Request::Resource(_) | Request::Method(_)), _) => {
                let method = if let Request::Method(method) = request { method } else { "resources/read" };
                let plan = |cx: &Context, _: &Value| forward::method_call(router, cx, &caller, method, arguments);
                self.run_job(PlannedJob::new(progress, &plan, &forward::send))
            }
            (Request::Capability(_) | Request::Wait(_), _) => {
                return Err(Status::Failed.because(format!("{} cannot stand for itself.", quoted(tool))));
            }
        };
        Ok((self.cx.paused.take().map_or(reply, |watch| self.answer_questions(watch)), None))
    }

    pub(super) fn run_plan(&mut self, plan: &dyn Plan, progress: Value) -> Reply {
        let run = |cx: &Context, permit: Permit<Effect>| permit.into_action()(cx);
        self.run_job(PlannedJob::new(progress, &|cx, progress| plan.plan(&cx.for_plan(), progress), &run))
    }

    /// One step that reads something of deskgate's own.
    fn run_look(&mut self, step: Step, read: impl Fn(&Context) -> Result<Reply>) -> Reply {
        self.run_job(PlannedJob::new(Value::Null, &|_, _| Ok(step.clone()), &|cx, _| read(cx).map(Next::Done)))
    }
}

fn look(verb: &str, object: &str) -> Step {
    Step::new(verb, object, Facts::of(Finding::look()))
}

/// Starting a skill, or reading what deskgate offers itself. Here it is only judged and recorded.
fn own(verb: &str, label: &str, arguments: &Value) -> Step {
    let mut step = look(verb, &quoted(label));
    (step.facts.label, step.description.label) = (label.into(), label.into());
    step.binding.unseen.push(arguments.to_string());
    step
}
