//! The trusted core. Whatever acts needs a [`Permit`], and only this module can make one.
//!
//! Read it in this order: `step` (what is proposed), `assess` (what the policy says), `authorize` (whether a person's
//! approval covers it), `call` (those two under the policy in force, and the permit), `ask` (getting an approval).

mod ask;
mod assess;
mod authorize;
mod call;
mod follow_up;
mod remedy;
mod step;
#[cfg(test)]
pub mod tests;
mod trust;
mod via_client;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use self::ask::Parked;
pub use self::ask::{Answer, closed, half_done};
pub use self::assess::{Decision, assess, findings, weigh};
use self::authorize::Grant;
pub use self::call::{Acted, CallGate, Client, Invoked, Judged, Outlook, STATUS, Suspended};
pub use self::step::{Binding, Hints, Stage, Step};
pub use self::trust::Loaded;
use crate::config::{Settings, Source};
use crate::outcome::{Reply, Result, Status};
use crate::policy::{AppName, Verdict};
use crate::store::{Presence, Store};
use crate::text::random;

/// Leave to carry out one action, once. It cannot be cloned, and acting consumes it.
#[must_use]
pub struct Permit<A>(A);

impl<A> Permit<A> {
    pub fn action(&self) -> &A {
        &self.0
    }

    pub fn into_action(self) -> A {
        self.0
    }
}

/// The display that a server sends input to.
pub struct Display {
    pub name: String,
    pub is_private: bool,
}

/// What settings were loaded at: the counts of accepted changes and of lent apps, and with `--trust-config` each
/// file's bytes.
type Version = (i64, usize, Vec<Option<Vec<u8>>>);

/// What one server's calls share.
pub struct Gate {
    store: Arc<Store>,
    presence: Presence,
    display: Display,
    source: Source,
    /// The names of the built-in tools, which a config is checked against.
    tools: Vec<&'static str>,
    /// Never held while anything is waited for, since the stop key is looked up in it.
    settings: Mutex<Arc<Settings>>,
    version: Mutex<Version>,
    /// The apps that a person has allowed for one task. They are in no file, and end with the server.
    lent: Mutex<Vec<(AppName, String)>>,
    /// The stop key was pressed, and the stop could not be stored yet.
    stopping: AtomicBool,
    /// By request id. Arguments that may hold a secret are kept here and nowhere else.
    parked: Mutex<HashMap<String, Parked>>,
    /// Keeps digests of such arguments from being guessed.
    salt: String,
    /// By client: the grants that outlast their call.
    follow_ups: Mutex<HashMap<String, Vec<Grant>>>,
}

/// The settings in force at one moment, and whether a person has stopped deskgate.
pub struct Current {
    pub settings: Arc<Settings>,
    pub stopped: bool,
}

impl Gate {
    pub fn new(
        store: Arc<Store>,
        source: Source,
        tools: Vec<&'static str>,
        settings: Arc<Settings>,
        display: Display,
    ) -> Result<Self> {
        let version = Mutex::new((store.flags()?.generation, 0, saved(&source, &settings)));
        let (presence, salt, settings) = (store.announce()?, random::<16>()?, Mutex::new(settings));
        let (parked, follow_ups, stopping, lent) = Default::default();
        Ok(Self {
            store,
            presence,
            display,
            source,
            tools,
            settings,
            version,
            lent,
            stopping,
            parked,
            salt,
            follow_ups,
        })
    }

    /// The id by which other processes know this server.
    pub fn server(&self) -> &str {
        &self.presence.id
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// As they were when [`Self::current`] was last called. Nothing acts on these.
    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.lock())
    }

    /// Loads the config again if another is in force by now.
    pub fn current(&self) -> Result<Current> {
        let mut loaded = self.version.lock();
        let flags = self.store.flags().or_else(|refusal| self.check().and(Err(refusal)))?;
        let lent = self.lent.lock().clone();
        let version = (flags.generation, lent.len(), saved(&self.source, &self.settings()));
        if version != *loaded {
            if !self.store.is_running(self.server()) {
                return Err(Status::Unavailable.because("deskgate's state has been lost. Start this server again."));
            }
            match trust::in_force(&self.store, &self.source, &self.tools) {
                Ok(mut settings) => {
                    settings.policy.apps.lent = lent;
                    *self.settings.lock() = Arc::new(settings);
                }
                // A broken edit leaves the policy as it is, and `status` says so.
                Err(_) if self.source.trusted => {}
                Err(error) => {
                    return Err(Status::Unavailable.because(format!("The accepted config does not load: {error}")));
                }
            }
            *loaded = version;
            self.judge_parked(&self.settings())?;
        }
        Ok(Current { settings: self.settings(), stopped: flags.stopped || self.check().is_err() })
    }

    /// Allows an app for one task. Only a person's approval gives a permit that names one.
    pub fn lend(&self, permit: Permit<Option<AppName>>, task: &str) -> Result<()> {
        // With an app, an agent could write the config that there is not yet.
        self.store.first_sight(&self.source.key(&self.source.file), None)?;
        self.lent.lock().extend(permit.into_action().map(|app| (app, task.into())));
        Ok(())
    }

    /// Stops this server whatever happens, and all others as [`Store::stop`] does.
    pub fn stop(&self) -> Result<Option<String>> {
        self.stopping.store(true, Ordering::SeqCst);
        self.store.stop().inspect(|_| self.stopping.store(false, Ordering::SeqCst))
    }

    /// Fails while deskgate is stopped. It needs no database.
    pub fn check(&self) -> Result<()> {
        let stopping = self.stopping.load(Ordering::SeqCst);
        if stopping && self.store.mark_stopped().is_ok() {
            self.stopping.store(false, Ordering::SeqCst);
        }
        Current { stopped: stopping || self.store.is_marked_stopped(), settings: self.settings() }.check()
    }

    /// A new policy can refuse a request that waits. It never releases one.
    fn judge_parked(&self, settings: &Settings) -> Result<()> {
        for (id, parked) in self.parked.lock().iter() {
            let decision = assess(&settings.policy, &parked.facts);
            if decision.verdict() == Verdict::Deny {
                let refusal = decision.refusal().preceded_by("The config has changed.");
                self.store.refuse(id, &Reply::from(refusal).head())?;
            }
        }
        Ok(())
    }
}

impl Current {
    pub fn check(&self) -> Result<()> {
        if self.stopped { Err(Status::Stopped.because("A person has stopped deskgate.")) } else { Ok(()) }
    }
}

/// Two saves within one tick of the clock have the same time, so the bytes are compared.
fn saved(source: &Source, settings: &Settings) -> Vec<Option<Vec<u8>>> {
    settings.files.iter().filter(|_| source.trusted).map(|path| std::fs::read(path).ok()).collect()
}
