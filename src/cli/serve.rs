//! `deskgate serve`.

use clap::Args;

use super::{ConfigOptions, Outcome, warn};
use crate::config::Home;
use crate::desktop::{PrivateDesktop, Program, Seat};
use crate::policy::AppName;
use crate::router::{self, Router};
use crate::server;
use crate::store::Store;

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

    let loaded = router::load(&store, &source)?;
    if !loaded.changes.is_empty() && !options.trust_config {
        let flag = if source.named { format!(" --config {}", source.file.display()) } else { String::new() };
        warn(&format!(
            "the config has changed; the earlier one stays in force until you run `deskgate policy accept{flag}`"
        ));
    }
    let settings = loaded.for_serving(&store, &source, options.trust_config)?;
    settings.warnings.iter().for_each(|warning| warn(warning));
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
        let router = Router::new(store, source, options.trust_config, settings, seat)?;
        Ok(server::serve(router).await?)
    });
    // The thread that reads standard input would keep an orderly shutdown waiting.
    runtime.shutdown_background();
    served
}
