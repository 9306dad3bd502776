//! Real apps of six toolkits. In each, an ordinary task asks nothing, and destructive ones park with the data intact,
//! by mouse and by keyboard.

mod admin;
mod browser;
mod editors;
mod file_managers;
mod office;
mod workbench;

use serde_json::json;

use crate::support::{Desk, Gate};

/// A desktop on which the browsers start offline, and no app greets a new user.
pub fn desk() -> Desk {
    let mut desk = Desk::new().with_offline_browsers(false);
    desk.file(".config/libreoffice/4/user/registrymodifications.xcu", include_str!("../../fixtures/office.xcu"));
    desk.home.env.push(("SAL_USE_VCLPLUGIN".into(), "gtk3".into()));
    desk
}

/// A server with the default policy, except that a test clicks faster than the default budget.
fn gate<'a>(desk: &'a Desk, app: &str) -> Gate<'a> {
    desk.gate(json!({"apps": {"allow": [app]}, "limits": {"clicks": {"per_minute": 6000}}}))
}

pub fn read(desk: &Desk, name: &str) -> String {
    std::fs::read_to_string(desk.home.path(name)).unwrap_or_default()
}
