//! `deskgate serve`.

use std::io::Write;
use std::net::SocketAddr;

use clap::Args;

use super::session::Session;
use super::{Outcome, address, warn};
use crate::config::Home;
use crate::server::{self, Listener};

const TOKEN: &str = "DESKGATE_TOKEN";

#[derive(Args)]
pub struct Options {
    /// Serve streamable HTTP at this address or port, in place of standard input and output
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8931", value_parser = address)]
    http: Option<SocketAddr>,
    /// A name besides localhost that HTTP clients may call this computer by (can be repeated)
    #[arg(long, value_name = "NAME", requires = "http")]
    http_host: Vec<String>,
    #[command(flatten)]
    session: Session,
}

pub fn run(Options { http, http_host, session }: Options) -> Outcome {
    session.run(async |router| {
        let listener = http.map(|address| listen(&router.source().home, address, http_host)).transpose()?;
        Ok(server::serve(router, listener).await?)
    })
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
