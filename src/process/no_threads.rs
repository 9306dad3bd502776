//! Windows and macOS do not say whether an app has run out of work, so a browser gets a fixed time to catch up.

use crate::policy::KNOWN_APPS;

const BROWSER_FRAMES: u32 = 8;

#[derive(Default)]
pub struct Threads {
    is_browser: bool,
}

impl Threads {
    pub fn of(app: u32) -> Self {
        Self { is_browser: KNOWN_APPS.is_browser(&super::identify(app)) }
    }

    pub fn lag(&self) -> u32 {
        if self.is_browser { BROWSER_FRAMES } else { 0 }
    }

    pub fn are_idle(&self) -> bool {
        true
    }

    pub fn await_idle(&mut self, _: &dyn Fn() -> bool) -> bool {
        true
    }
}
