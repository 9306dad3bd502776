//! Opens the panel in a window of its own, so that no tab that an agent works in is switched.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::config::Home;
use crate::desktop::{has_screen, root_switch};
use crate::process::find_program;
use crate::process::reaper::{self, Kept};

const CHROMIUMS: &str =
    "Google Chrome,chromium,chromium-browser,google-chrome,google-chrome-stable,brave-browser,microsoft-edge,vivaldi";
const OFFLINE: &str = "--no-first-run --no-default-browser-check --disable-background-networking \
    --disable-component-update --disable-sync --password-store=basic";

/// What opens an address in the person's browser.
pub const OPENER: &str = if cfg!(windows) {
    "explorer"
} else if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

pub enum Opened {
    /// A browser that is deskgate's own, and ends when this is dropped.
    Own(#[expect(dead_code, reason = "it is held for its drop")] Kept),
    /// The person's browser, which is theirs to close.
    Theirs,
}

/// `None` if there is no screen or no browser.
pub fn open_window(home: &Home, link: &str) -> Option<Opened> {
    has_screen().then_some(())?;
    let edge =
        std::env::var("ProgramFiles(x86)").ok().map(|folder| format!(r"{folder}\Microsoft\Edge\Application\msedge"));
    // A snap cannot use a profile in a hidden folder.
    let is_snap = |path: &Path| Path::new("/snap/bin").join(path.file_name().unwrap_or_default()).exists();
    let mut browsers = CHROMIUMS.split(',').chain(edge.as_deref()).filter_map(find_program);
    if let Some(browser) = browsers.find(|path| !is_snap(path)) {
        let mut command = reaper::command(browser, None);
        command.arg(format!("--user-data-dir={}", home.folder("panel-browser").ok()?.display()));
        command.args(OFFLINE.split(' ')).args(root_switch());
        command.args(["--window-size=860,820", &format!("--app={link}")]);
        return command.spawn().ok().map(Kept).map(Opened::Own);
    }
    let windowed = ["firefox", "firefox-esr"].into_iter().chain(CHROMIUMS.split(',')).find_map(find_program);
    let mut command = Command::new(windowed.clone().or_else(|| find_program(OPENER))?);
    command.args(windowed.map(|_| "--new-window")).arg(link);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut browser = command.spawn().ok()?;
    std::thread::spawn(move || browser.wait());
    Some(Opened::Theirs)
}
