//! The self-test's window on macOS: a dialog of AppleScript's.

use std::path::Path;
use std::process::Command;

use super::{BUTTONS, TITLE};
use crate::cli::Outcome;

pub const NEEDS: &str = "osascript did not show its dialog";

pub fn command(_: &Path) -> Outcome<(&'static str, Command)> {
    let [first, second] = BUTTONS;
    let dialog = format!(r#"set it_ to display dialog "{TITLE}" default answer "" buttons {{"{first}", "{second}"}}"#);
    let mut command = Command::new("/usr/bin/osascript");
    command.args(["-e", "activate", "-e", &dialog, "-e", "(button returned of it_) & tab & (text returned of it_)"]);
    Ok(("osascript", command))
}
