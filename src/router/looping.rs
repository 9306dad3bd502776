//! Notices an agent that repeats one action while nothing changes on the screen.

use std::time::{Duration, Instant};

use crate::gate::{Invoked, Step};
use crate::outcome::{Result, Status};
use crate::picture::Print;
use crate::text::digest;
use crate::tools::{Context, glimpse};

/// The screen is looked at before the third repeat and before the tenth. An odd number of actions lies between, so
/// that something which toggles counts as a change, and most calls pay for no picture.
const FIRST_LOOK: u32 = 2;
const LAST_LOOK: u32 = 9;
/// What the first action sets off, such as a window taking the focus, has faded after this long.
const FADE: Duration = Duration::from_millis(350);
const REPAINT: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct Repeats {
    action: String,
    /// How often it has been done in a row.
    times: u32,
    since: Option<Instant>,
    screen: Option<Print>,
}

impl Repeats {
    pub fn count(&mut self, action: String) {
        if self.action != action {
            *self = Self { action, since: Some(Instant::now()), ..Self::default() };
        }
        self.times += 1;
    }

    /// Refuses a step that is one repeat too many. Returns what to [count](Self::count) once its call has succeeded.
    pub fn check(&mut self, cx: &Context, invoked: &Invoked, step: &Step) -> Result<String> {
        let (arguments, caret) = (invoked.arguments.to_string(), step.hints.caret.to_string());
        let action = digest(
            [&invoked.tool, &arguments, &step.description.label, &step.binding.title, &caret].map(String::as_str),
        );
        let glimpse = || glimpse(cx, step);
        if self.action == action && self.times == FIRST_LOOK {
            cx.pause(FADE.saturating_sub(self.since.map_or(FADE, |since| since.elapsed())))?;
            self.screen = Some(glimpse()?);
        } else if self.action == action && self.times >= LAST_LOOK {
            let is_same = |now: &Print| self.screen.as_ref().is_some_and(|before| before.resembles(now));
            let mut now = glimpse()?;
            if is_same(&now) {
                cx.pause(REPAINT)?;
                now = glimpse()?;
            }
            if is_same(&now) {
                return Err(Status::Looping
                    .because("This is the tenth time in a row for this action, and the screen has not changed."));
            }
            (self.times, self.screen) = (FIRST_LOOK, Some(now));
        }
        Ok(action)
    }
}
