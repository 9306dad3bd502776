//! The daily log files: one JSON object a line.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use tracing::Level;
use tracing_appender::rolling::{Builder, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Sends the router's events to `folder`. Those of libraries are dropped, since some of them log what is typed.
pub fn start_logs(folder: &Path, keep: Duration) -> Result<(), Box<dyn Error + Send + Sync>> {
    let days = keep.as_secs().div_ceil(24 * 3600) as usize + 1;
    let files =
        Builder::new().rotation(Rotation::DAILY).filename_prefix("deskgate").filename_suffix("log").max_log_files(days);
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(files.build(folder)?);
    let debug = std::env::var("DESKGATE_DEBUG").is_ok_and(|value| !["", "0"].contains(&value.as_str()));
    let only_ours = Targets::new().with_target("deskgate::router", if debug { Level::DEBUG } else { Level::INFO });
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(only_ours))?)
}
