//! `deskgate secret`.

use std::io::{self, IsTerminal};

use clap::Subcommand;

use super::{Outcome, say};
use crate::config::keyring_entry;
use crate::text::quoted;

#[derive(Subcommand)]
pub enum Command {
    /// Put a value into the system's keyring. It is asked for, or read from standard input
    #[command(after_help = "Examples:\n  deskgate secret set crm\n  pass show crm | deskgate secret set crm")]
    Set {
        /// As it is called under `secrets` in the config
        name: String,
    },
}

pub fn run(Command::Set { name }: Command) -> Outcome {
    let value = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("The value of {}: ", quoted(&name)))?,
        false => io::stdin().lines().next().transpose()?.unwrap_or_default(),
    };
    if value.is_empty() || value.contains(char::is_control) {
        return Err("a secret cannot be empty, or hold a control character".into());
    }
    let unusable = |error| format!("the keyring cannot be used ({error}); give the secret a `value: ${{VAR}}` instead");
    keyring_entry(&name).and_then(|entry| entry.set_password(&value)).map_err(unusable)?;
    Ok(say(format!("{} is in the keyring. It is typed only where `secrets` in the config says.", quoted(&name)))?)
}
