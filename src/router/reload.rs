//! Takes up a config that a person has accepted, while the server runs.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use super::budget::Budgets;
use super::{Registry, Router, trust};
use crate::config::Settings;
use crate::outcome::{Reply, Result, Status};
use crate::policy::{Verdict, decide};
use crate::tools::files::Keep;
use crate::upstream::Notification;

const PRUNE_EVERY: u32 = 1000;

/// The settings in force, and the budgets that go with them.
#[derive(Clone)]
pub(super) struct Rules {
    generation: i64,
    /// With `--trust-config`: when each file of the config was last changed.
    saved: Vec<Option<SystemTime>>,
    pub settings: Arc<Settings>,
    pub budgets: Arc<Budgets>,
}

impl Rules {
    pub fn new(generation: i64, settings: Settings) -> Self {
        Self {
            generation,
            saved: saved(&settings),
            budgets: Arc::new(Budgets::new(&settings.limits)),
            settings: Arc::new(settings),
        }
    }
}

impl Router {
    /// The rules in force for a call that begins now.
    pub(super) fn rules(&self) -> Result<Rules> {
        self.refresh()?;
        let (rules, nth) = (self.rules.lock().clone(), self.calls.fetch_add(1, Ordering::Relaxed));
        if nth == 0 && !rules.settings.policy.observe_only && !rules.settings.policy.apps.allow.is_empty() {
            // The lexicon takes a moment to load, and an agent looks before it clicks.
            let settings = Arc::clone(&rules.settings);
            std::thread::spawn(move || drop(settings.lexicon.label("OK", None)));
        }
        if nth.is_multiple_of(PRUNE_EVERY) {
            self.store.prune(rules.settings.record.keep.0, rules.settings.record.max_calls.get())?;
            let (home, limits) = (self.home.clone(), rules.settings.undo);
            if !rules.settings.policy.files.roots.is_empty() {
                std::thread::spawn(move || Keep::open(&home, &limits).and_then(|keep| keep.prune(0)));
            }
        }
        Ok(rules)
    }

    /// Loads the config again if another is in force by now. The server also calls this while it is idle.
    pub fn refresh(&self) -> Result<()> {
        let (generation, mut rules) = (self.store.flags()?.generation, self.rules.lock());
        let now_saved = if self.trusting { saved(&rules.settings) } else { rules.saved.clone() };
        if rules.generation == generation && rules.saved == now_saved {
            return Ok(());
        }
        let settings = match trust::in_force(&self.store, &self.source, self.trusting) {
            Ok(settings) => Arc::new(settings),
            // A broken edit leaves the policy as it is, and `status` says so.
            Err(_) if self.trusting => Arc::clone(&rules.settings),
            Err(error) => {
                return Err(Status::Unavailable.because(format!("The accepted config does not load: {error}")));
            }
        };
        if settings.limits.rates != rules.settings.limits.rates {
            rules.budgets = Arc::new(Budgets::new(&settings.limits));
        }
        let before = std::mem::replace(&mut rules.settings, Arc::clone(&settings));
        (rules.generation, rules.saved) = (generation, now_saved);
        drop(rules);
        let names =
            |registry: &Registry, settings| registry.listed(settings).map(|tool| tool.name.clone()).collect::<Vec<_>>();
        let listed = self.registry.lock().as_ref().map(|(_, registry)| names(registry, &before));
        self.upstreams.configure(&settings.servers);
        if listed != Some(names(&*self.registry()?, &settings)) {
            self.upstreams.tell(Notification::Tools);
        }
        if !before.servers.is_empty() {
            [Notification::Resources, Notification::Prompts].into_iter().for_each(|news| self.upstreams.tell(news));
        }
        self.judge_parked(&settings)
    }

    /// A new policy can refuse a request that waits. It never releases one.
    fn judge_parked(&self, settings: &Settings) -> Result<()> {
        for (id, parked) in self.remembered.lock().iter() {
            let decision = decide(&settings.policy, &parked.facts);
            if decision.verdict() == Verdict::Deny {
                let refusal = decision.refusal();
                let refusal = refusal.status.because(format!("The config has changed. {refusal}"));
                self.store.refuse(id, &Reply::from(refusal).head())?;
            }
        }
        Ok(())
    }
}

fn saved(settings: &Settings) -> Vec<Option<SystemTime>> {
    settings.files.iter().map(|path| path.metadata().and_then(|found| found.modified()).ok()).collect()
}
