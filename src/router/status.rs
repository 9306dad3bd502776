//! The `status` tool.

use serde_json::json;

use super::call::Call;
use super::load;
use super::registry::Standing;
use crate::config::Server;
use crate::outcome::{Reply, Result};
use crate::policy::{Verdict, decide};
use crate::store::now;
use crate::tools::Step;

const CHANGED: &str =
    "The config has changed. The last accepted one stays in force until the person accepts the change.";
const BROKEN: &str = "The config has an error, so the last accepted one stays in force. The person should check it.";

impl Call<'_> {
    pub(super) fn status(&mut self) -> Result<Reply> {
        let mut step = Step::look("read the status", None);
        step.facts.tool.clone_from(&self.tool);
        let decision = decide(&self.rules.settings.policy, &step.facts);
        self.note(&step, &decision);
        if decision.verdict() == Verdict::Deny {
            return Err(decision.refusal());
        }

        let (router, settings) = (self.router, &self.rules.settings);
        let waiting = router.store.waiting()?.into_iter().filter(|request| self.may_take(request)).map(|request| {
            json!({"id": request.id, "action": request.card.action, "kinds": request.card.kinds, "expires_in_ms": request.expires - now()})
        });
        let mut desktop = router.desktop.lock();
        let problem = desktop.scene().err().map(|refusal| refusal.what);
        let about =
            json!({"backend": desktop.backend_name(), "private": router.seat.private.is_some(), "problem": problem});
        drop(desktop);

        let mut reply = Reply::ok();
        reply.set("profile", &settings.profile);
        reply.set("task", &self.entry.task);
        reply.set("stopped", router.store.flags()?.stopped);
        reply.set("allowed_apps", &settings.policy.apps.allow);
        reply.set("roots", settings.policy.files.roots.iter().map(|root| root.to_string_lossy()).collect::<Vec<_>>());
        reply.set("desktop", about);
        let registry = router.registry()?;
        let report = |server: &Server| {
            let mut report = router.upstreams.report(&server.name).as_object().cloned().unwrap_or_default();
            let names = |standing| {
                registry
                    .of_server(&server.name)
                    .filter(|tool| tool.standing == standing)
                    .map(|tool| &tool.name)
                    .collect::<Vec<_>>()
            };
            report.insert("tools".into(), names(Standing::Available).len().into());
            let aside = [("held", names(Standing::Held)), ("left_out", names(Standing::LeftOut))];
            report.extend(
                aside.into_iter().filter(|(_, names)| !names.is_empty()).map(|(key, names)| (key.into(), json!(names))),
            );
            report
        };
        reply.set("upstreams", settings.servers.iter().map(report).collect::<Vec<_>>());
        reply.set("capabilities", settings.capabilities.keys().collect::<Vec<_>>());
        reply.set("handoff_targets", settings.handoff.keys().collect::<Vec<_>>());
        reply.set("budgets", self.rules.budgets.report());
        reply.set("waiting", waiting.collect::<Vec<_>>());
        match load(&router.store, &router.source.found_again()) {
            Err(_) => reply.set("notice", BROKEN),
            Ok(loaded) if !router.trusting && !loaded.changes.is_empty() => reply.set("notice", CHANGED),
            Ok(_) => {}
        }
        Ok(reply)
    }
}
