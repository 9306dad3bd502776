//! The `status` tool.

use std::collections::BTreeSet;

use serde_json::json;

use super::registry::Standing;
use super::{Router, load};
use crate::browser::UNHELD;
use crate::config::Server;
use crate::gate::{CallGate, Client, Invoked};
use crate::outcome::{Reply, Result};
use crate::store::now;
use crate::tools::Context;

const CHANGED: &str =
    "The config has changed. The last accepted one stays in force until the person accepts the change.";
const BROKEN: &str = "The config has an error, so the last accepted one stays in force. The person should check it.";

impl Router {
    pub(super) fn status(&self, cx: &Context, client: &Client, task: &str) -> Result<Reply> {
        let (settings, gate) = (&cx.settings, CallGate::new(&self.gate, client.clone(), Invoked::default()));
        let waiting = self.store.waiting()?.into_iter().filter(|request| gate.owns(request)).map(|request| {
            json!({"id": request.id, "action": request.card.action, "kinds": request.card.kinds, "expires_in_ms": request.expires - now()})
        });
        let mut desktop = self.desktop.lock();
        let problem = desktop.scene().err().map(|refusal| refusal.what);
        let (backend, private, guarantees) =
            (desktop.backend_name(), self.seat.private.is_some(), desktop.guarantees());
        let about = json!({"backend": backend, "private": private, "problem": problem});
        drop(desktop);

        let registry = self.registry()?;
        let report = |server: &Server| {
            let mut report = self.upstreams.report(&server.name).as_object().cloned().unwrap_or_default();
            let tools = || registry.of_server(&server.name);
            let names = |standing| tools().filter(|it| it.standing == standing).map(|it| &it.name).collect::<Vec<_>>();
            report.insert("tools".into(), names(Standing::Available).len().into());
            let aside = [("held", names(Standing::Held)), ("left_out", names(Standing::LeftOut))];
            report.extend(
                aside.into_iter().filter(|(_, names)| !names.is_empty()).map(|(key, names)| (key.into(), json!(names))),
            );
            report
        };
        let roots: Vec<_> = settings.policy.files.roots.iter().map(|root| root.to_string_lossy()).collect();
        let mut reply = Reply::of(json!({
            "profile": settings.profile, "task": task, "stopped": self.gate.current()?.stopped,
            "allowed_apps": settings.policy.apps.allow, "roots": roots, "desktop": about, "guarantees": guarantees,
            "upstreams": Vec::from_iter(settings.servers.iter().map(report)),
            "capabilities": Vec::from_iter(settings.capabilities.keys()),
            "handoff_targets": Vec::from_iter(settings.handoff.keys()),
            "budgets": self.spending().budgets.report(), "waiting": Vec::from_iter(waiting),
        }));
        if let Some(sites) = &settings.policy.sites {
            let guarded = Vec::from_iter(self.browsers.all().iter().map(|browser| browser.app.clone()));
            reply.set("browser_guard", json!({"sites": sites, "running": guarded, "not_held": UNHELD}));
        }
        if !settings.policy.secrets.is_empty() {
            reply.set("secrets", BTreeSet::from_iter(settings.policy.secrets.keys()));
        }
        match load(&self.store, &self.source().found_again()) {
            Err(_) => reply.set("notice", BROKEN),
            Ok(loaded) if !self.source().trusted && !loaded.changes.is_empty() => reply.set("notice", CHANGED),
            Ok(_) => {}
        }
        Ok(reply)
    }
}
