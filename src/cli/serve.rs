//! `deskgate serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use tokio_util::sync::CancellationToken;

use super::{ConfigOptions, Outcome, address, in_force, warn};
use crate::config::Home;
use crate::desktop::{PrivateDesktop, Program, Seat};
use crate::panel;
use crate::policy::AppName;
use crate::router::Router;
use crate::server::{self, Listener};
use crate::store::Store;

const TOKEN: &str = "DESKGATE_TOKEN";

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    config: ConfigOptions,
    /// Also allow input to this app, by its executable's name or path (can be repeated)
    #[arg(long, value_name = "APP")]
    allow: Vec<AppName>,
    /// Use the config as it is, even if it has changed and nobody has accepted that
    #[arg(long)]
    trust_config: bool,
    /// Serve streamable HTTP at this address or port, in place of standard input and output
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8931", value_parser = address)]
    http: Option<SocketAddr>,
    /// A name besides localhost that HTTP clients may call this computer by (can be repeated)
    #[arg(long, value_name = "NAME", requires = "http")]
    http_host: Vec<String>,
    /// Work on a desktop of the agent's own, which is taken down on exit
    #[arg(long)]
    private_desktop: bool,
    /// Programs to start and allow on the private desktop, each with its arguments
    #[arg(last = true, value_name = "APP", requires = "private_desktop")]
    apps: Vec<String>,
}

pub fn run(options: Options) -> Outcome {
    let home = Home::find()?;
    let mut programs = Program::list(&options.apps, &home.folder("")?)?;
    let mut allow = options.allow;
    allow.extend(programs.iter().flat_map(Program::names).filter_map(|name| name.parse().ok()));
    let (source, store) = (options.config.source(&home, allow)?, Store::open(&home.folder("")?)?);

    let settings = in_force(&store, &source, options.trust_config)?;
    let listener = options.http.map(|address| listen(&home, address, options.http_host)).transpose()?;
    if let Err(error) =
        home.folder("logs").map_err(Into::into).and_then(|folder| server::start_logs(&folder, settings.record.keep.0))
    {
        warn(&format!("the log files cannot be written: {error}"));
    }

    let mut private = options.private_desktop.then(PrivateDesktop::start).transpose()?;
    if let Some(desktop) = &mut private {
        let folder = desktop.seat.private.as_ref().map(|private| private.folder.clone()).unwrap_or_default();
        programs.iter_mut().for_each(|program| program.profiles.clone_from(&folder));
        desktop.run(&programs)?;
    }
    let seat = private.as_ref().map_or_else(Seat::host, |desktop| desktop.seat.clone());

    // On one thread, calls are taken up in the order in which they arrive. Each then gets a thread of its own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let (router, ending) =
            (Router::start(store, source, options.trust_config, settings, seat)?, CancellationToken::new());
        let alerts = tokio::spawn(panel::raise_alerts(Arc::clone(&router), ending.clone()));
        let served = server::serve(router, listener).await;
        ending.cancel();
        let _ = tokio::time::timeout(Duration::from_secs(2), alerts).await;
        Ok(served?)
    });
    // The thread that reads standard input would keep an orderly shutdown waiting.
    runtime.shutdown_background();
    served
}

fn listen(home: &Home, address: SocketAddr, names: Vec<String>) -> Outcome<Listener> {
    let file = home.folder("")?.join("http-token");
    let (token, place) = match std::env::var(TOKEN) {
        Ok(token) => (token, TOKEN.to_owned()),
        Err(_) => {
            if !file.exists() {
                let mut draft = tempfile::NamedTempFile::new_in(home.folder("")?)?;
                draft.write_all(crate::text::random::<32>()?.as_bytes())?;
                // If another server has just made one, that one holds.
                let _ = draft.persist_noclobber(&file);
            }
            (std::fs::read_to_string(&file)?, file.display().to_string())
        }
    };
    if token.trim().is_empty() {
        return Err(format!("the token in {place} is empty").into());
    }
    let listener = Listener::bind(address, token.trim().to_owned(), names)?;
    warn(&format!("listening on http://{}/mcp, with the bearer token in {place}", listener.address()?));
    if !address.ip().is_loopback() {
        warn("this address is not loopback, and HTTP is not encrypted: whoever can listen in gets the token");
    }
    Ok(listener)
}
