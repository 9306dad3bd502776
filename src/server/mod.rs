//! The MCP server, on standard input and output or over HTTP.

mod handler;
mod http;
mod logs;
mod notifications;
mod relay;
mod results;
mod stdio;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::ServiceExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::handler::Handler;
pub use self::http::Listener;
pub use self::logs::start_logs;
use crate::router::Router;
use crate::skills::Skills;

/// How long a call that is out of time, or shutting down, gets to say how far it got.
const GRACE: Duration = Duration::from_millis(1500);
/// As large as what `file_write` takes, with room for escapes.
const LARGEST_REQUEST: usize = 40 << 20;

/// What all clients of a server share.
struct Shared {
    router: Arc<Router>,
    /// Every call goes to the router by way of these.
    skills: Arc<Skills>,
    calls: TaskTracker,
    watching: Arc<AtomicBool>,
}

/// Serves until a signal comes or, without a `listener`, until the one client hangs up.
pub async fn serve(router: Arc<Router>, listener: Option<Listener>) -> std::io::Result<()> {
    let (calls, hung_up) = (TaskTracker::new(), CancellationToken::new());
    let ending = ending()?;
    let warming = Arc::clone(&router);
    calls.spawn_blocking(move || warming.warm_up());
    router.has_many_clients.store(listener.is_some(), Ordering::Relaxed);
    router.keep_tending();

    let skills = Arc::new(Skills::new(Arc::clone(&router)));
    let shared =
        Arc::new(Shared { router: Arc::clone(&router), skills, calls: calls.clone(), watching: Arc::default() });
    let mut serving = match listener {
        Some(listener) => tokio::spawn(listener.serve(shared)?),
        None => {
            let transport = stdio::transport(hung_up.clone());
            tokio::spawn(async move {
                if let Ok(running) = Handler::new(shared, false).serve(transport).await {
                    let _ = running.waiting().await;
                }
            })
        }
    };
    tokio::select! {
        _ = &mut serving => {}
        () = hung_up.cancelled() => {}
        () = ending => {}
    }

    router.begin_closing();
    calls.close();
    let _ = tokio::time::timeout(GRACE * 2, calls.wait()).await;
    if hung_up.is_cancelled() && !serving.is_finished() {
        // A client may close its end and still read the answers.
        let _ = tokio::time::timeout(GRACE / 3, serving).await;
    }
    router.shut_down().await;
    Ok(())
}

/// From now on, a signal to end does not end the process but this.
pub fn ending() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut term, mut int, mut hup) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?)
    };
    #[cfg(windows)]
    let (mut term, mut int, mut hup) = {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        (ctrl_break()?, ctrl_c()?, ctrl_close()?)
    };
    Ok(async move {
        tokio::select! {
            _ = term.recv() => {}
            _ = int.recv() => {}
            _ = hup.recv() => {}
        }
    })
}

impl Shared {
    fn watch_held_button(&self) {
        if self.router.is_holding() && !self.watching.swap(true, Ordering::Relaxed) {
            let (router, watching) = (Arc::clone(&self.router), Arc::clone(&self.watching));
            std::thread::spawn(move || {
                while router.watch_held() {
                    std::thread::sleep(Duration::from_millis(20));
                }
                watching.store(false, Ordering::Relaxed);
            });
        }
    }
}
