//! Browsers that check for no update, report nothing and look no name up: the tests use files and loopback alone.

use std::os::unix::fs::PermissionsExt;

use super::Desk;

const CHROMIUM: &str = "exec /usr/bin/chromium --disable-background-networking --disable-component-update \
    --disable-sync --disable-quic --disable-breakpad --disable-gpu --password-store=basic --no-sandbox --no-first-run \
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \"$@\"";

impl Desk {
    /// A Firefox that `is_guarded` takes the profile that deskgate gives it.
    pub fn with_offline_browsers(mut self, is_guarded: bool) -> Self {
        let (profile, preferences) = match is_guarded {
            true => ("", ".deskgate/browsers/firefox-esr/prefs.js"),
            false => ("--profile \"$HOME/.firefox\"", ".firefox/user.js"),
        };
        let firefox = format!("exec /usr/bin/firefox-esr {profile} \"$@\"");
        for (name, line) in [("chromium", CHROMIUM), ("firefox-esr", &firefox)] {
            let wrapper = self.file(&format!("bin/{name}"), &format!("#!/bin/sh\n{line}\n"));
            std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
        }
        self.file(preferences, include_str!("../fixtures/firefox.prefs"));
        let path = format!("{}:/usr/bin:/bin", self.home.path("bin").display());
        self.home.env.extend([("PATH".into(), path), ("GNOME_ACCESSIBILITY".into(), "1".into())]);
        self
    }
}
