//! `deskgate mcp`: the servers behind the gateway.

mod clients;
mod import;
mod show;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::{ConfigOptions, Outcome, confirm, difference, in_force, say, store};
use crate::config::{Home, Server, Settings};
use crate::router::Registry;
use crate::store::{Drift, Store};
use crate::text::{quoted, suggestion, visible};
use crate::tools::sandbox::Watches;
use crate::upstream::{Era, Upstreams, oauth};

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    config: ConfigOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Start each server, and list its state and its tools with their levels and call counts
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show all that is known of one server or one tool
    Inspect {
        name: String,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Connect to one server or to all, and fail if any does not answer
    Test { server: Option<String> },
    /// Sign in to a server that has `auth: oauth`
    Login { server: String },
    /// Show the tools whose definition has changed, and let them be used again (needs a terminal)
    Trust { server: Option<String> },
    /// Take over the servers from other clients' configs (needs a terminal)
    Import {
        /// claude, codex, cursor, gemini, hermes, vscode, or a config file [default: all that are found]
        #[arg(value_name = "CLIENT")]
        sources: Vec<PathBuf>,
    },
}

pub fn run(options: Options) -> Outcome {
    let (home, store) = (Home::find()?, store()?);
    let source = options.config.source(&home, Vec::new())?;
    if let Command::Import { sources } = &options.command {
        return import::run(&store, &source, sources);
    }
    let gateway = Gateway { settings: in_force(&store, &source)?.into(), home, store };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match &options.command {
            Command::List { json } => show::list(&gateway, *json).await,
            Command::Inspect { name, json } => show::inspect(&gateway, name, *json).await,
            Command::Test { server } => show::test(&gateway, server.as_deref()).await,
            Command::Login { server } => gateway.login(server).await,
            Command::Trust { server } => gateway.trust(server.as_deref()).await,
            Command::Import { .. } => Ok(()),
        }
    })
}

struct Gateway {
    home: Home,
    store: Store,
    settings: Arc<Settings>,
}

impl Gateway {
    /// The one that is named, or all.
    fn servers(&self, name: Option<&str>) -> Outcome<Vec<Server>> {
        let all = &self.settings.servers;
        let chosen: Vec<Server> =
            all.iter().filter(|server| name.is_none_or(|name| name == server.name)).cloned().collect();
        match name.filter(|_| chosen.is_empty()) {
            Some(name) => {
                let hint = suggestion(name, all.iter().map(|server| server.name.as_str()));
                Err(format!("there is no server {}.{hint}", quoted(name)).into())
            }
            None => Ok(chosen),
        }
    }

    /// Runs the servers for as long as `look` takes, once each has answered or `patience` is over.
    async fn with_running<T>(
        &self,
        servers: &[Server],
        patience: Duration,
        look: impl AsyncFnOnce(&Upstreams, &Registry) -> Outcome<T>,
    ) -> Outcome<T> {
        let upstreams =
            Upstreams::new(&self.home, servers, Watches::new(&self.home, Arc::clone(&self.settings)).for_servers());
        upstreams.begin(Era::Legacy);
        upstreams.settle(patience, |_| true).await;
        let seen = match Registry::build(&self.settings, &upstreams, &self.store) {
            Ok(registry) => look(&upstreams, &registry).await,
            Err(refusal) => Err(refusal.into()),
        };
        upstreams.close().await;
        seen
    }

    async fn login(&self, name: &str) -> Outcome {
        for server in self.servers(Some(name))? {
            oauth::login(&self.home, &server, |url| {
                let _ = say(format!("Sign in here:\n{}", visible(url)));
                super::open_in_browser(url);
            })
            .await?;
        }
        Ok(say("Signed in.")?)
    }

    async fn trust(&self, name: Option<&str>) -> Outcome {
        let servers = self.servers(name)?;
        let is_meant = |drift: &Drift| servers.iter().any(|server| server.name == drift.server);
        let held = || self.store.drifts().map(|all| Vec::from_iter(all.into_iter().filter(is_meant)));
        // A running server may have been shown what a fresh start would not show, so what it noted comes first.
        if held()?.is_empty() {
            self.with_running(&servers, show::PATIENCE, async |_, _| Ok(())).await?;
        }
        let held = held()?;
        if held.is_empty() {
            return Ok(say("No tool is held.")?);
        }
        for server in held.chunk_by(|a, b| a.server == b.server) {
            let shown = |drift: &Drift| {
                let title = format!("{} of the server {}", quoted(&drift.tool), quoted(&drift.server));
                difference(&title, &format!("{:#}\n", drift.trusted), &format!("{:#}\n", drift.found))
            };
            confirm(&server.iter().map(shown).collect::<String>(), "Trust this?")?;
            self.store.trust(&server.iter().collect::<Vec<_>>())?;
        }
        Ok(say("Trusted. Running servers list it again.")?)
    }
}
