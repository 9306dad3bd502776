//! What the router does for the person beside the calls: pictures, the server's state for the panel, and alerts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{ClientState, Router, TASK_GAP};
use crate::browser::Event;
use crate::desktop::Stops;
use crate::gate::{Decision, Step};
use crate::geometry::Rect;
use crate::outcome::{Block, Status, log_failure, object};
use crate::policy::{App, Chord, Standing};
use crate::scene::WindowId;
use crate::store::{Suggestion, Viewer};

/// The picture of what was done is taken once the agent has paused for this long, so that it holds up no call.
const LULL: Duration = Duration::from_millis(400);
/// How often an idle server looks whether a person has accepted a config, or is at the panel.
const REFRESH: Duration = Duration::from_millis(500);
const UPKEEP: Duration = Duration::from_secs(3600);
const MARGIN: i32 = 12;

/// What the person may want to hear of.
#[derive(Clone, Debug)]
pub enum Alert {
    Parked(String),
    Refused(Suggestion),
    /// A call has changed something without a question. `place` is its app, or else its tool.
    Noticed {
        client: String,
        task: String,
        place: String,
    },
    /// A summary and its text, which stay until they are dismissed.
    Warning(&'static str, String),
    /// The same, but quiet.
    Notice(&'static str, String),
}

/// The last input that has no picture yet.
pub(super) struct Unpictured {
    call: i64,
    window: WindowId,
    at: Instant,
}

impl Stops for Router {
    fn stop_key(&self) -> Chord {
        self.settings().stop_key
    }

    fn pressed(&self, is_key: bool) {
        if !self.browsers.all().is_empty() {
            let _ = self.browsers.events.send(Event::Pressed { is_key, at: Instant::now() });
        }
    }

    fn stop(&self) {
        if let Some(warning) = self.gate.stop().unwrap_or_else(|refusal| Some(refusal.what)) {
            log_failure("stopping", Err::<(), _>(&warning));
            self.alert(Alert::Warning("the stop may not hold everywhere", warning));
        }
    }
}

impl Router {
    /// Has the work between calls done, for as long as the router lives.
    pub fn keep_tending(self: &Arc<Self>) {
        let (router, runtime) = (Arc::downgrade(self), tokio::runtime::Handle::current());
        std::thread::spawn(move || {
            let _inside = runtime.enter();
            while router.upgrade().map(|router| router.tend()).is_some() {
                std::thread::sleep(REFRESH);
            }
        });
    }

    fn tend(&self) {
        // A failure shows in the next call.
        let _ = self.gate.current().and_then(|_| self.apply_settings());
        self.tend_paused();
        if self.kept_up.lock().elapsed() > UPKEEP {
            self.keep_up();
        }
        let due = self.unpictured.lock().take_if(|last| last.at.elapsed() > LULL);
        if let Some(Unpictured { call, window, .. }) = due {
            self.take_picture(&format!("call-{call}"), Some(window), None);
            self.store.prune_pictures(self.settings().record.keep.0);
        }
        if self.store.has_viewer(Viewer::Panel) {
            self.store.post_status(self.gate.server(), &self.about());
            if self.seat.private.is_some() && self.store.has_viewer(Viewer::PrivateDesktop) {
                self.take_picture(&format!("server-{}", self.gate.server()), None, None);
            }
        }
    }

    fn about(&self) -> Value {
        let registry = self.registry().unwrap_or_default();
        let mut about = registry.overview(&self.settings(), &self.upstreams);
        let http = self.has_many_clients.load(Ordering::Relaxed);
        let is_there =
            |client: &ClientState| !http || client.heard.lock().is_some_and(|when| when.elapsed() < TASK_GAP);
        let clients: BTreeSet<String> =
            self.clients.lock().iter().filter(|(_, client)| is_there(client)).map(|(name, _)| name.clone()).collect();
        let (id, private, budgets) =
            (self.gate.server(), self.seat.private.is_some(), self.spending().budgets.report());
        about.extend(object(
            json!({"id": id, "clients": clients, "http": http, "private": private, "budgets": budgets}),
        ));
        about.into()
    }

    /// Of a window, or else the screen, masked like a screenshot. Returns where `target` is in it, as fractions.
    fn take_picture(&self, key: &str, window: Option<WindowId>, target: Option<Rect>) -> Option<[f64; 4]> {
        let (settings, mut desktop) = (self.settings(), self.desktop.lock());
        let scene = desktop.scene().ok()?;
        let outer = window.map_or(Some(scene.screen), |id| {
            scene.window(id).filter(|window| window.shown).map(|window| window.outer)
        })?;
        // A menu may reach beyond its window.
        let area = Rect::around(&[outer, target.map_or(outer, |target| target.grown(MARGIN, MARGIN))])?
            .overlap(scene.screen)?;
        let mut pixels =
            desktop.capture_to_show(area, &settings.policy.apps, |frame| Ok(frame.pixels.to_vec())).ok()?;
        drop(desktop);
        if let Block::Image { bytes, .. } = (crate::picture::Frame { area, pixels: &mut pixels }).picture().ok()?.block
        {
            self.store.post_picture(key, &bytes);
        }
        let share = |part: i32, whole: i32| f64::from(part) / f64::from(whole);
        target.map(|it| {
            [share(it.x - area.x, area.w), share(it.y - area.y, area.h), share(it.w, area.w), share(it.h, area.h)]
        })
    }

    pub fn alert(&self, alert: Alert) {
        // It fails only if nobody listens.
        let _ = self.alerts.send(alert);
    }

    /// The picture for a card. Returns where its target is.
    pub(super) fn picture_request(&self, id: &str, step: &Step) -> Option<[f64; 4]> {
        let window = step.binding.window.filter(|_| self.settings().record.pictures)?;
        self.take_picture(&format!("request-{id}"), Some(window), step.hints.glow.or(step.hints.spot))
    }

    /// Asks for a picture of the window that a call's input went to.
    pub(super) fn picture_later(&self, call: i64, window: Option<WindowId>) {
        let wanted = window.filter(|_| self.settings().record.pictures);
        *self.unpictured.lock() = wanted.map(|window| Unpictured { call, window, at: Instant::now() });
    }

    /// Suggests allowing an app that the agent can see and was refused.
    pub(super) fn suggest(&self, step: &Step, decision: &Decision) {
        let is_candidate = |app: &&App| {
            let apps = &self.settings().policy.apps;
            app.path.is_some() && apps.standing(app) == Standing::Observed && !apps.is_at_large(app)
        };
        let refused = step.binding.window.is_some() && decision.refusal().status == Status::AppNotAllowed;
        if let Some(app) = step.facts.reaches.iter().filter(|_| refused).find(is_candidate) {
            let suggestion = Suggestion { config: self.source().file.to_string_lossy().into(), app: app.name.clone() };
            if self.store.suggest(&suggestion).unwrap_or(false) {
                self.alert(Alert::Refused(suggestion));
            }
        }
    }
}
