//! Makes the budgets, the upstream servers and the list of tools follow the settings that the gate has in force.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::budget::{Budgets, Spending};
use super::{Alert, Registry, Router};
use crate::config::Settings;
use crate::outcome::{Result, log_failure};
use crate::store::Store;
use crate::tools::files::Keep;
use crate::upstream::Notification;

const PRUNE_EVERY: u32 = 1000;

/// The settings that were followed last, and the budgets that go with them.
pub(super) struct Applied {
    pub settings: Arc<Settings>,
    pub budgets: Arc<Budgets>,
}

impl Router {
    pub(super) fn spending(&self) -> Spending {
        Spending::new(Arc::clone(&self.applied.lock().budgets))
    }

    /// Returns the budgets in force.
    pub(super) fn apply_settings(&self) -> Result<Arc<Budgets>> {
        let mut applied = self.applied.lock();
        let settings = self.settings();
        if !Arc::ptr_eq(&applied.settings, &settings) {
            let before = std::mem::replace(&mut applied.settings, Arc::clone(&settings));
            *self.watches.settings.lock() = Arc::clone(&settings);
            if settings.limits.rates != before.limits.rates {
                applied.budgets = Arc::new(Budgets::new(&settings.limits));
            }
            let names =
                |registry: &Registry, settings| Vec::from_iter(registry.listed(settings).map(|it| it.name.clone()));
            let listed = self.registry.lock().as_ref().map(|(_, registry)| names(registry, &before));
            self.upstreams.configure(&settings.servers);
            if listed != Some(names(&*self.registry()?, &settings)) {
                self.upstreams.tell(Notification::Tools);
            }
            if !before.servers.is_empty() {
                [Notification::Resources, Notification::Prompts].into_iter().for_each(|it| self.upstreams.tell(it));
            }
        }
        Ok(Arc::clone(&applied.budgets))
    }

    /// Does what is due at the first call, and after every thousand.
    pub(super) fn count_call(&self, settings: &Arc<Settings>) {
        let (nth, policy) = (self.calls.fetch_add(1, Ordering::Relaxed), &settings.policy);
        if nth == 0 && !policy.observe_only && !policy.apps.allow.is_empty() {
            // The lexicon takes a moment to load, and an agent looks before it clicks.
            let settings = Arc::clone(settings);
            std::thread::spawn(move || drop(settings.lexicon.label("OK", None)));
        }
        if nth.is_multiple_of(PRUNE_EVERY) {
            log_failure("trimming the record", self.store.trim(&settings.record));
            self.keep_up();
        }
    }

    /// Trims the record and the undo store, on a thread of its own.
    pub(super) fn keep_up(&self) -> std::thread::JoinHandle<()> {
        *self.kept_up.lock() = Instant::now();
        let (home, settings, alerts) = (self.source().home.clone(), self.settings(), self.alerts.clone());
        std::thread::spawn(move || {
            if !settings.policy.files.roots.is_empty() || settings.policy.files.are_everywhere {
                let notice = Keep::open(&home).and_then(|keep| keep.expire(&settings.undo));
                let tell = |text| alerts.send(Alert::Notice("deleted files will soon be gone for good", text));
                log_failure("removing old copies", notice.map(|notice| notice.map(tell)));
            }
            log_failure("trimming the record", Store::unopened(&home).keep_up(Some(&settings.record)));
        })
    }
}
