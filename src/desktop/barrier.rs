//! Waits until an app has handled the last input, and has had the frames that it takes to report what came of it.

use std::time::{Duration, Instant};

use super::Backend;
use crate::outcome::Result;
use crate::process::{FRAME, Threads};
use crate::scene::Window;

/// Toolkits show a button that a key has pressed as down for a moment, and only then act.
const BUTTON_FLASH: Duration = Duration::from_millis(280);
/// How long an app may take over an input, and how much longer each later look gives one that is still at it.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(500);
const PING: Duration = Duration::from_millis(200);
/// Nobody watched when an idle app finished, so only this part of the time since the input counts as waited.
const UNWATCHED: u32 = 10;

/// What has to be up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fresh {
    /// Nothing is read that could have changed, but the next input must not overtake the last.
    Order,
    /// The focus, states and values.
    States,
    /// Also where things are, which toolkits work out in their next frame.
    Layout,
    /// Also what an app sums up on a timer, such as its status bar.
    Summaries,
    /// Also what a file manager says of its selection, for which some take 200 ms.
    SelectedFiles,
}

/// The last input, and how far its app is known to have got with it.
pub(super) struct Barrier {
    pub window: Window,
    pub presses_button: bool,
    /// The last wait gave up, so whatever the app reports is old.
    pub is_late: bool,
    sent: Instant,
    /// Its threads, and since when its timers have been running.
    handled: Option<(Threads, Instant)>,
    frames: u32,
}

impl Barrier {
    pub fn after_input(window: Window) -> Self {
        Self { window, presses_button: false, is_late: false, sent: Instant::now(), handled: None, frames: 0 }
    }

    pub fn age(&self) -> Duration {
        self.sent.elapsed()
    }

    pub fn wait(&mut self, backend: &mut dyn Backend, fresh: Fresh, goes_on: &dyn Fn() -> bool) -> Result<()> {
        let deadline = (self.sent + PATIENCE).max(Instant::now() + RETRY);
        let goes_on = || Instant::now() < deadline && goes_on();
        self.is_late = !(self.await_handling(backend, &goes_on)? && self.await_frames(fresh, &goes_on));
        Ok(())
    }

    fn await_handling(&mut self, backend: &mut dyn Backend, goes_on: &dyn Fn() -> bool) -> Result<bool> {
        if self.handled.is_some() {
            return Ok(true);
        }
        let mut threads = self.window.pid.map(Threads::of).unwrap_or_default();
        let was_idle = !self.is_late && self.age() > FRAME * UNWATCHED && threads.are_idle();
        while !backend.drain(&self.window, PING)? {
            if !goes_on() {
                return Ok(false);
            }
        }
        let is_idle = threads.await_idle(goes_on);
        self.handled = is_idle.then(|| (threads, if was_idle { self.sent } else { Instant::now() }));
        Ok(is_idle)
    }

    fn await_frames(&mut self, fresh: Fresh, goes_on: &dyn Fn() -> bool) -> bool {
        let Some((threads, since)) = &mut self.handled else { return false };
        if std::mem::take(&mut self.presses_button) && since.elapsed() < BUTTON_FLASH * 2 {
            std::thread::sleep(BUTTON_FLASH.saturating_sub(since.elapsed()));
            if !threads.await_idle(goes_on) {
                return false;
            }
            *since = Instant::now();
        }
        let wanted = match fresh {
            Fresh::Order => 0,
            Fresh::States => threads.lag(),
            Fresh::Layout => threads.lag().max(1),
            Fresh::Summaries => 8,
            Fresh::SelectedFiles => 24,
        };
        self.frames = self.frames.max(since.elapsed().div_duration_f64(FRAME * UNWATCHED) as u32);
        while self.frames < wanted {
            std::thread::sleep(FRAME);
            if !threads.await_idle(goes_on) {
                return false;
            }
            self.frames += 1;
        }
        true
    }
}
