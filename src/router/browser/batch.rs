//! Requests that are held for one answer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Input;
use crate::browser::Browser;
use crate::gate::{Invoked, Permit, Step};
use crate::outcome::{Reply, Result, Status};
use crate::policy::Policy;
use crate::text::{counted, random};
use crate::tools::requests::{self, Sent};

/// Dropping it fails the request in its page, unless it has been let go.
pub(super) struct Paused {
    pub browser: Arc<Browser>,
    pub at: Instant,
    id: String,
    sent: Sent,
    is_answered: AtomicBool,
}

impl Paused {
    pub fn new(browser: &Arc<Browser>, id: String, sent: Sent) -> Self {
        Self { browser: Arc::clone(browser), at: Instant::now(), id, sent, is_answered: AtomicBool::new(false) }
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        if !*self.is_answered.get_mut() {
            self.browser.answer(&self.id, false);
        }
    }
}

pub(in crate::router) struct Batch {
    /// What its call knows it by.
    pub token: String,
    pub browser: Arc<Browser>,
    pub(super) input: Input,
    all: Vec<Paused>,
    /// The id in the queue, once it has a card.
    pub request: OnceLock<String>,
    /// The agent has been given that id.
    pub is_told: AtomicBool,
    /// The call that it has interrupted, and how far that had got.
    pub rest: Mutex<Option<(Invoked, Value)>>,
}

impl Batch {
    pub(super) fn new(browser: Arc<Browser>, input: Input, all: Vec<Paused>) -> Self {
        let (request, is_told, rest) = Default::default();
        Self { token: random::<8>().unwrap_or_default(), browser, input, all, request, is_told, rest }
    }

    pub fn arguments(&self) -> Value {
        let (method, url) = self.all.first().map(|first| (&first.sent.method, first.sent.shown_url())).unzip();
        json!({"method": method, "url": url, "count": self.all.len(), "held": self.token})
    }

    pub fn unsent(&self) -> String {
        let first = self.all.first().map(|first| format!("{} {}", first.sent.method, first.sent.shown_url()));
        format!("The browser did not send {}: {}.", counted(self.all.len(), "request"), first.unwrap_or_default())
    }

    /// Its card shows the control that has caused it.
    pub fn step(&self, policy: &Policy) -> Step {
        let (mut step, cause) = (requests::step(policy, self.all.iter().map(|paused| &paused.sent)), &self.input.step);
        let after = format!("After this input: {} {}", cause.binding.verb, cause.description.object);
        step.description.detail = format!("{}\n\n{after}", step.description.detail);
        step.description.label.clone_from(&cause.description.label);
        (step.binding.app, step.binding.pid) = (self.browser.app.clone(), Some(self.browser.pid()));
        (step.binding.window, step.binding.title) = (cause.binding.window, cause.binding.title.clone());
        (step.hints.glow, step.hints.spot) = (cause.hints.glow, cause.hints.spot);
        step
    }

    pub fn release(&self, policy: &Policy, _: Permit<()>) -> Result<Reply> {
        self.all.iter().try_for_each(|paused| paused.sent.check_address(policy))?;
        let goes =
            |paused: &&Paused| !paused.is_answered.swap(true, Ordering::SeqCst) && self.browser.release(&paused.id);
        match self.all.iter().filter(goes).count() {
            0 => Err(Status::Stale.because("The page no longer waits for its request, so nothing was sent.")),
            count => Ok(Reply::of(json!({"requests": count}))),
        }
    }
}
