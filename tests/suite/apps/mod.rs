//! Real apps of six toolkits. In each, an ordinary task asks nothing, and destructive ones park with the data intact,
//! by mouse and by keyboard.

mod browser;
mod editors;
mod file_managers;
mod office;

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Desk, Gate};

/// No update checks, no reports and no name look-ups: the tests use files and loopback alone.
const CHROMIUM: &str = "exec /usr/bin/chromium --disable-background-networking --disable-component-update \
    --disable-sync --disable-quic --disable-breakpad --disable-gpu --password-store=basic --no-sandbox --no-first-run \
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \"$@\"";
const FIREFOX: &str = "exec /usr/bin/firefox-esr --profile \"$HOME/.firefox\" \"$@\"";

/// A desktop on which the browsers start offline, and no app greets a new user.
pub fn desk() -> Desk {
    let mut desk = Desk::new();
    for (name, line) in [("chromium", CHROMIUM), ("firefox-esr", FIREFOX)] {
        let wrapper = desk.file(&format!("bin/{name}"), &format!("#!/bin/sh\n{line}\n"));
        std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    }
    desk.file(".firefox/user.js", include_str!("../../fixtures/firefox.prefs"));
    desk.file(".config/libreoffice/4/user/registrymodifications.xcu", include_str!("../../fixtures/office.xcu"));
    let path = format!("{}:/usr/bin:/bin", desk.home.path("bin").display());
    let env = [("PATH", path.as_str()), ("SAL_USE_VCLPLUGIN", "gtk3"), ("GNOME_ACCESSIBILITY", "1")];
    desk.home.env.extend(env.map(|(name, value)| (name.into(), value.into())));
    desk
}

/// A server with the default policy, except that a test clicks faster than the default budget.
fn gate<'a>(desk: &'a Desk, app: &str) -> Gate<'a> {
    desk.gate(json!({"apps": {"allow": [app]}, "limits": {"clicks": {"per_minute": 6000}}}))
}

pub fn read(desk: &Desk, name: &str) -> String {
    std::fs::read_to_string(desk.home.path(name)).unwrap_or_default()
}
