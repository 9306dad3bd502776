//! What every command that routes calls starts from: the settings, the desktop, the router and its alerts.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use tokio_util::sync::CancellationToken;

use super::{ConfigOptions, Outcome, in_force, queue, warn, watch};
use crate::browser::{Browsers, can_guard};
use crate::clock::Clock;
use crate::config::{Home, Source};
use crate::desktop::{PrivateDesktop, Program, Seat};
use crate::policy::AppName;
use crate::router::{Alert, Router};
use crate::store::{Store, Viewer};
use crate::tools::sandbox::Watches;
use crate::upstream::Era;
use crate::{panel, server};

/// How long a command waits for upstream servers to start.
const STARTING: Duration = Duration::from_secs(20);

#[derive(Args, Default)]
pub struct Session {
    #[command(flatten)]
    pub config: ConfigOptions,
    /// Also allow input to this app, by its executable's name or path (can be repeated)
    #[arg(long, value_name = "APP")]
    pub allow: Vec<AppName>,
    /// Use the config as it is, even if it has changed and nobody has accepted that
    #[arg(long)]
    pub trust_config: bool,
    /// Work on a desktop of the agent's own, which is taken down on exit
    #[arg(long)]
    pub private_desktop: bool,
    /// Programs to start and allow on the private desktop, each with its arguments
    #[arg(last = true, value_name = "APP", requires = "private_desktop")]
    pub apps: Vec<String>,
}

impl Session {
    pub fn run<T>(self, work: impl AsyncFnOnce(Arc<Router>) -> Outcome<T>) -> Outcome<T> {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        super::allocator::share_arenas();
        let home = Home::find()?;
        let mut programs = Program::list(&self.apps, &home.folder("")?)?;
        let mut allow = self.allow;
        allow.extend(programs.iter().flat_map(Program::names).filter_map(|name| name.parse().ok()));
        let source = Source { trusted: self.trust_config, ..self.config.source(&home, allow)? };
        let store = Store::open(&home)?;

        let settings = Arc::new(in_force(&store, &source)?);
        let logs = home.folder("logs").map_err(Into::into);
        if let Err(error) = logs.and_then(|folder| server::start_logs(&folder, settings.record.keep.0)) {
            warn(&format!("the log files cannot be written: {error}"));
        }

        crate::telemetry::start().unwrap_or_else(|error| warn(&error.to_string()));
        scopeguard::defer!(crate::telemetry::finish());

        let (browsers, watches) = (Arc::<Browsers>::default(), Watches::new(&home, Arc::clone(&settings)));
        let mut private = self.private_desktop.then(PrivateDesktop::start).transpose()?;
        if let Some(desktop) = &mut private {
            let folder = desktop.seat.private.as_ref().map(|private| private.folder.clone()).unwrap_or_default();
            for program in &mut programs {
                let is_guarded = settings.policy.sites.is_some() && can_guard(&program.app());
                (program.profiles, program.guard) = (folder.clone(), is_guarded.then(|| Arc::clone(&browsers)));
                if settings.policy.apps.is_at_large(&program.app()) {
                    let bus = desktop.accessibility_bus();
                    program.confine = Some(watches.for_app(&program.app(), &desktop.seat, bus, "")?);
                }
            }
            desktop.run(&programs)?;
        }
        let seat = private.as_ref().map_or_else(Seat::host, |desktop| desktop.seat.clone());

        // On one thread, calls are taken up in the order in which they arrive. Each then gets a thread of its own.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let done = runtime.block_on(async {
            let (router, ending) =
                (Router::new(store, source, watches, seat)?.watching(browsers), CancellationToken::new());
            let alerts = tokio::spawn(panel::raise_alerts(Arc::clone(&router), ending.clone()));
            let done = work(router).await;
            ending.cancel();
            let _ = tokio::time::timeout(Duration::from_secs(2), alerts).await;
            done
        });
        // The thread that reads standard input would keep an orderly shutdown waiting.
        runtime.shutdown_background();
        done
    }

    /// For a command that makes its own calls. A signal cancels the clock, and a request is put to the terminal too.
    pub fn attend(self, work: impl FnOnce(&Router, &Clock) -> Outcome + Send + 'static) -> Outcome {
        self.run(async |router| {
            let (clock, ending) = (Arc::new(Clock::start(Duration::MAX)), server::ending()?);
            router.keep_tending();
            put_to_terminal(&router);
            let (working, cancelling) = (Arc::clone(&router), Arc::clone(&clock));
            tokio::spawn(futures_util::FutureExt::map(ending, move |()| cancelling.cancel()));
            let done = tokio::task::spawn_blocking(move || work(&working, &clock)).await;
            router.shut_down().await;
            done?
        })
    }
}

/// Starts the upstream servers, if one of these capabilities needs any.
pub fn start_upstreams<'a>(router: &Router, capabilities: impl Iterator<Item = &'a String>) {
    let settings = router.settings();
    let is_foreign = |name: &String| crate::tools::tool(name).is_none() || name == "web_search";
    if capabilities.filter_map(|it| settings.capabilities.get(it)).flatten().any(is_foreign) {
        router.upstreams.begin(Era::Legacy);
        tokio::runtime::Handle::current().block_on(router.upstreams.settle(STARTING, |_| true));
    }
}

fn put_to_terminal(router: &Arc<Router>) {
    let (mut alerts, router, mut lines) = (router.alerts(), Arc::downgrade(router), None);
    let is_watched = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    std::thread::spawn(move || {
        loop {
            let (alert, Some(router)) = (alerts.blocking_recv(), router.upgrade()) else { return };
            let Ok(Alert::Parked(id)) = alert else { continue };
            let Ok(Some(request)) = router.store.request(&id) else { continue };
            if is_watched {
                router.store.note_viewer(Viewer::Terminal);
                let answered = watch::ask(&router.store, &request, lines.get_or_insert_with(watch::lines));
                warn(&answered.map_or_else(|error| error.to_string(), |said| said.trim().to_owned()));
            } else {
                warn(&format!("this waits for `deskgate approve {id}`:\n{}", queue::card(&router.store, &request)));
            }
        }
    });
}
