//! Notices an agent that repeats one action while nothing changes on the screen.

use std::time::{Duration, Instant};

use super::call::Call;
use crate::outcome::{Result, Status};
use crate::picture::Print;
use crate::text::digest;
use crate::tools::{Step, glimpse};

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
}

impl Call<'_> {
    pub(super) fn refuse_loop<A>(&mut self, step: &Step<A>) -> Result<()> {
        if !step.sends_input() || self.repeat.is_some() || self.approval.is_some() {
            return Ok(());
        }
        let subject = &step.subject;
        let action = digest(
            [&self.tool, &self.arguments.to_string(), &subject.label, &subject.title, &subject.caret.to_string()]
                .map(String::as_str),
        );
        let mut repeats = self.client.repeats.lock();
        let glimpse = || self.with_context(|cx| glimpse(cx, subject));
        if repeats.action == action && repeats.times == FIRST_LOOK {
            self.pause(FADE.saturating_sub(repeats.since.map_or(FADE, |since| since.elapsed())))?;
            repeats.screen = Some(glimpse()?);
        } else if repeats.action == action && repeats.times >= LAST_LOOK {
            let is_same = |now: &Print| repeats.screen.as_ref().is_some_and(|before| before.resembles(now));
            let mut now = glimpse()?;
            if is_same(&now) {
                self.pause(REPAINT)?;
                now = glimpse()?;
            }
            if is_same(&now) {
                return Err(Status::Looping
                    .because("This is the tenth time in a row for this action, and the screen has not changed."));
            }
            (repeats.times, repeats.screen) = (FIRST_LOOK, Some(now));
        }
        drop(repeats);
        self.repeat = Some(action);
        Ok(())
    }
}
