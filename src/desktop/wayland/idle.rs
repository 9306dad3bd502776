//! Notices the person where the compositor says only that there has been input, and not whose.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use wayland_client::delegate_noop;
use wayland_protocols::ext::idle_notify::v1::client::ext_idle_notification_v1::{Event, ExtIdleNotificationV1};
use wayland_protocols::ext::idle_notify::v1::client::ext_idle_notifier_v1::ExtIdleNotifierV1;
use xkeysym::Keysym;

use super::link::{Heard, Link, on_events};
use crate::desktop::Seat;
use crate::desktop::person::{InputMonitor, InputSeen};
use crate::outcome::{Result, log_failure};

/// In milliseconds. Input is heard of if there was none for this long, which holds even between a mouse's reports.
const GAP: u32 = 2;
/// Input that is heard of this soon after a deskgate has sent some is taken for that.
const ECHO: Duration = Duration::from_millis(150);

pub struct Monitor {
    link: Link,
}

/// Its time of change is when any deskgate last sent input.
fn stamp(socket: &Path) -> PathBuf {
    socket.with_added_extension("deskgate-sent")
}

/// Tells every deskgate on the desktop that the input of `send` is not the person's.
pub fn sending<T>(seat: &Seat, send: impl FnOnce() -> Result<T>) -> Result<T> {
    let file = File::create(stamp(seat.wayland.as_deref().unwrap_or(Path::new(""))))?;
    file.set_modified(SystemTime::now() + super::PATIENCE)?;
    let sent = send();
    log_failure("noting the time of an input", file.set_modified(SystemTime::now()));
    sent
}

impl Monitor {
    pub fn open(link: Link) -> Result<Self> {
        let seat = link.bind(1)?;
        // The first version is silent while a video keeps the screen on.
        match link.bind::<ExtIdleNotifierV1>(2) {
            Ok(notifier) => notifier.get_input_idle_notification(GAP, &seat, &link.handle(), ()),
            Err(_) => link.bind::<ExtIdleNotifierV1>(1)?.get_idle_notification(GAP, &seat, &link.handle(), ()),
        };
        Ok(Self { link })
    }
}

impl InputMonitor for Monitor {
    fn listen(&mut self, patience: Duration) -> Result<Option<InputSeen>> {
        self.link.wait(patience, |heard| heard.has_resumed)?;
        let sent = std::fs::metadata(stamp(&self.link.socket)).and_then(|file| file.modified());
        let is_persons = sent.ok().is_none_or(|sent| sent + ECHO < SystemTime::now());
        let seen = InputSeen { is_persons, is_remote_move: false, key: false, button: false };
        Ok(std::mem::take(&mut self.link.heard.has_resumed).then_some(seen))
    }

    fn are_down(&self, _: &[Keysym]) -> Result<bool> {
        Ok(false)
    }
}

delegate_noop!(Heard: ExtIdleNotifierV1);
on_events!(ExtIdleNotificationV1, (), |heard, event, _| heard.has_resumed |= matches!(event, Event::Resumed));
