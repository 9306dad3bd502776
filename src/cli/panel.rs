//! `deskgate panel`.

use std::io::IsTerminal;
use std::net::SocketAddr;

use clap::Args;

use super::{ConfigOptions, Outcome, address, say};
use crate::config::Home;
use crate::panel::{Panel, open_window};
use crate::policy::PANEL_MARK;

#[derive(Args)]
pub struct Options {
    /// A port, or an address on loopback [default: a free port]
    #[arg(long, value_name = "ADDR", default_value = "0", hide_default_value = true, value_parser = address)]
    listen: SocketAddr,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    config: ConfigOptions,
}

pub fn run(options: Options) -> Outcome {
    let home = Home::find()?;
    let source = options.config.source(&home, Vec::new())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let panel = Panel::start(source, options.listen).await?;
        let is_watched = std::io::stdout().is_terminal();
        let window = (is_watched && !options.no_open).then(|| open_window(&home, &panel.link().ok()?)).flatten();
        if window.is_some() {
            say("The panel is open in a window of its own. Ctrl+C ends it; --no-open prints a link instead.")?;
        } else {
            // With this title, the terminal is hidden from agents for as long as it shows the link.
            let title = if is_watched { format!("\x1b]0;{PANEL_MARK}\x07") } else { String::new() };
            let link = panel.link()?;
            say(format!("{title}{link}\nThe link lets one browser in, within ten minutes. Ctrl+C ends the panel."))?;
        }
        Ok(tokio::signal::ctrl_c().await?)
    });
    runtime.shutdown_background();
    served
}
