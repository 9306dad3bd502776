//! Gets the person's attention: once for each request, once for each refused app, and seldom for the rest.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::broadcast::error::RecvError;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Amendment;
use super::Panel;
use super::bus::Notifier;
use super::window::{Opened, open_window};
use crate::config::Alert as Setting;
use crate::policy::KNOWN_APPS;
use crate::router::{Alert, Router};
use crate::store::{State, Suggestion, Viewer};
use crate::text::{clip, counted, quoted, visible};

/// A card that is longer than a notification shows cannot be approved from one.
const LONGEST_BODY: usize = 400;
const MOST_LINES: usize = 8;
/// What ran without a question is told as one notice this long after it began, and then not for a good while.
const GATHERING: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(600);
/// How long a browser may take to show the panel, during which no second one is opened.
const OPENING: Duration = Duration::from_secs(15);

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "there is nothing to show it with"))]
pub struct Notice<'a> {
    pub summary: &'a str,
    pub body: &'a str,
    /// Pairs of a key and its label.
    pub buttons: &'a [&'a str],
    /// It stays until it is answered. Any other is quiet and passes.
    pub urgent: bool,
}

enum Shown {
    Request(String),
    Suggestion(Suggestion),
}

struct Gathered {
    client: String,
    count: usize,
    places: BTreeSet<String>,
    since: Instant,
}

struct Alerts {
    router: Arc<Router>,
    notifier: Option<Notifier>,
    shown: HashMap<u32, Shown>,
    /// By task: what has not been told yet, and when the last notice was.
    gathered: HashMap<String, Gathered>,
    told: HashMap<String, Instant>,
    panel: Option<Arc<Panel>>,
    windows: Vec<Opened>,
    opened: Option<Instant>,
    sending: TaskTracker,
}

/// Runs until `ending`, and then takes back what it has shown.
pub fn raise_alerts(router: Arc<Router>, ending: CancellationToken) -> impl Future<Output = ()> {
    let mut heard = router.alerts();
    let (shown, gathered, told, sending) = Default::default();
    let mut alerts = Alerts {
        router,
        notifier: None,
        shown,
        gathered,
        told,
        panel: None,
        windows: Vec::new(),
        opened: None,
        sending,
    };
    async move {
        loop {
            let is_busy = !alerts.shown.is_empty() || !alerts.gathered.is_empty();
            let click = async {
                match &mut alerts.notifier {
                    Some(notifier) => notifier.click().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                // What was raised just before the end is still told.
                biased;
                alert = heard.recv() => match alert.inspect(|alert| alerts.send_away(alert, &ending)) {
                    Ok(alert) if alerts.router.settings().approval.alert == Setting::Auto => alerts.raise(alert).await,
                    Ok(alert @ Alert::Warning(..)) => alerts.raise(alert).await,
                    Err(RecvError::Closed) => break,
                    _ => {}
                },
                () = ending.cancelled() => break,
                click = click => match click {
                    Some((id, button)) => alerts.clicked(id, &button).await,
                    None => alerts.notifier = None,
                },
                () = tokio::time::sleep(Duration::from_millis(300)), if is_busy => {}
            }
            alerts.tidy().await;
        }
        if let Some(notifier) = alerts.notifier {
            for id in alerts.shown.into_keys() {
                notifier.close(id).await;
            }
        }
        alerts.sending.close();
        alerts.sending.wait().await;
    }
}

impl Alerts {
    fn send_away(&self, alert: &Alert, ending: &CancellationToken) {
        let Alert::Parked(id) = alert else { return };
        for to in self.router.settings().notify.iter().cloned() {
            self.sending.spawn(super::remote::tell(Arc::clone(&self.router), to, id.clone(), ending.clone()));
        }
    }

    async fn raise(&mut self, alert: Alert) {
        match alert {
            Alert::Parked(id) => {
                let Ok(Some(request)) = self.router.store.request(&id) else { return };
                let words = request.card.in_words();
                let fits = words.len() <= LONGEST_BODY && words.lines().count() <= MOST_LINES;
                let buttons = ["approve", "Approve", "deny", "Deny", "default", "Review"];
                let notice = Notice {
                    summary: &format!("deskgate: {} is waiting for you", visible(&clip(&request.client, 40))),
                    body: &if fits { words } else { visible(&clip(&request.card.sentence(), LONGEST_BODY)) },
                    buttons: buttons.get(if fits { 0.. } else { 2.. }).unwrap_or_default(),
                    urgent: true,
                };
                let shown = self.show(notice).await;
                self.shown.extend(shown.map(|notification| (notification, Shown::Request(id))));
                let can_answer = shown.is_some() && self.notifier.as_ref().is_some_and(Notifier::has_buttons);
                if !can_answer && !self.router.store.has_viewer(Viewer::Terminal) {
                    self.open_panel().await;
                }
            }
            Alert::Refused(suggestion) => {
                // One that needs a warning is allowed only where the warning is.
                let buttons = ["allow", "Allow", "default", "Review"];
                let body = &format!("An agent tried to use {}, and was refused.", quoted(&suggestion.app));
                let first = if KNOWN_APPS.warning(&suggestion.app).is_none() { 0 } else { 2 };
                let buttons = buttons.get(first..).unwrap_or_default();
                let notice = Notice { summary: "deskgate: allow this app?", body, buttons, urgent: false };
                let shown = self.show(notice).await;
                self.shown.extend(shown.map(|notification| (notification, Shown::Suggestion(suggestion))));
            }
            Alert::Warning(summary, ref text) | Alert::Notice(summary, ref text) => {
                let (summary, urgent) = (&format!("deskgate: {summary}"), matches!(alert, Alert::Warning(..)));
                self.show(Notice { summary, body: &visible(text), buttons: &[], urgent }).await;
            }
            Alert::Noticed { client, task, place } => {
                self.told.retain(|_, when| when.elapsed() < SILENCE);
                if !self.told.contains_key(&task) {
                    let first = Gathered { client, count: 0, places: BTreeSet::new(), since: Instant::now() };
                    let gathered = self.gathered.entry(task).or_insert(first);
                    gathered.count += 1;
                    gathered.places.insert(place);
                }
            }
        }
    }

    async fn clicked(&mut self, id: u32, button: &str) {
        let store = &self.router.store;
        // A request that is no longer waiting stays as it is, and its call has been told why.
        let is_done = match (self.shown.get(&id), button) {
            (None, _) => return,
            (Some(Shown::Request(request)), "approve") => store.approve(request).is_ok(),
            (Some(Shown::Request(request)), "deny") => store.deny(request, None).is_ok(),
            (Some(Shown::Suggestion(Suggestion { app, .. })), "allow") => {
                Amendment::allowing(store, self.router.source(), app).and_then(|it| it.apply(store)).is_ok()
            }
            _ => false,
        };
        if !is_done {
            self.open_panel().await;
        }
    }

    /// Takes back what has been answered elsewhere, and tells what has been gathered.
    async fn tidy(&mut self) {
        let store = &self.router.store;
        let is_over = |_: &u32, shown: &mut Shown| match shown {
            Shown::Request(id) => {
                !store.request(id).is_ok_and(|request| request.is_some_and(|it| it.state == State::Waiting))
            }
            Shown::Suggestion(suggestion) => !store.suggestions().is_ok_and(|open| open.contains(suggestion)),
        };
        for (id, _) in self.shown.extract_if(is_over).collect::<Vec<_>>() {
            if let Some(notifier) = &self.notifier {
                notifier.close(id).await;
            }
        }
        for (task, gathered) in self.gathered.extract_if(|_, it| it.since.elapsed() > GATHERING).collect::<Vec<_>>() {
            let places: Vec<&str> = gathered.places.iter().take(5).map(String::as_str).collect();
            let body = visible(&format!("{} so far: {}.", counted(gathered.count, "change"), places.join(", ")));
            let summary = format!("deskgate: {} is at work", visible(&clip(&gathered.client, 40)));
            self.told.insert(task, Instant::now());
            self.show(Notice { summary: &summary, body: &body, buttons: &[], urgent: false }).await;
        }
    }

    async fn show(&mut self, notice: Notice<'_>) -> Option<u32> {
        if let Some(notifier) = &self.notifier
            && let Some(id) = notifier.show(Notice { ..notice }).await
        {
            return Some(id);
        }
        // A daemon that has been started again gives out the old ids anew.
        self.shown.clear();
        self.notifier = Notifier::connect().await;
        self.notifier.as_ref()?.show(notice).await
    }

    async fn open_panel(&mut self) {
        if self.panel.is_none() {
            self.panel = Panel::start(self.router.source().clone(), (Ipv4Addr::LOCALHOST, 0).into()).await.ok();
        }
        let Some(panel) = self.panel.clone() else { return };
        let raising = Arc::clone(&panel);
        let was_open = tokio::task::spawn_blocking(move || raising.desktop.lock().raise_own()).await.unwrap_or(false);
        // One whose server has ended is still a window, and shows nothing.
        let is_live = panel.store.has_viewer(Viewer::Panel) || (was_open && !self.windows.is_empty());
        if !is_live && self.opened.is_none_or(|when| when.elapsed() > OPENING) {
            self.windows.extend(panel.link().ok().and_then(|link| open_window(&panel.source.home, &link)));
            self.opened = Some(Instant::now());
        }
    }
}
