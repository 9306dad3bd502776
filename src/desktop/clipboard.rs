//! The clipboard, as far as it is the same on every back end.

use std::time::{Duration, Instant};

use xkeysym::Keysym;

use super::{Desktop, Event, Fresh};
use crate::outcome::{Refusal, Result, Status};

const TEXT: [&str; 2] = ["UTF8_STRING", "text/plain;charset=utf-8"];
/// What is put back after deskgate has used the clipboard for itself. The last keeps a password out of histories.
const KEPT: [&str; 5] =
    ["text/html", "image/png", "text/uri-list", "x-special/gnome-copied-files", "x-kde-passwordManagerHint"];
const PASTING: Duration = Duration::from_secs(5);
const COPYING: Duration = Duration::from_millis(400);

/// Contents, by the name of their format.
pub type Formats = Vec<(String, Vec<u8>)>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holder {
    /// The agent wrote it, or its input made an app copy it.
    pub is_agents: bool,
    /// Differs for each copy.
    pub copy: u64,
}

impl Holder {
    /// For a system that does not say which app has copied.
    pub(super) fn unknown(copy: u64) -> Self {
        Self { is_agents: false, copy }
    }
}

impl Desktop {
    /// Who has filled the clipboard, or the selection that a middle click pastes. `None` if it is empty.
    pub fn clipboard_holder(&mut self, is_primary: bool) -> Result<Option<Holder>> {
        let holder = self.with(|backend| backend.clipboard_holder(is_primary))?;
        Ok(holder.map(|it| Holder { is_agents: it.is_agents || (!is_primary && holder == self.own_copy), ..it }))
    }

    /// Has `send` send these events. Only X11 says who has copied, so elsewhere a new copy is the agent's if it comes
    /// right after its Ctrl+C or Ctrl+X.
    pub(super) fn noting_copy(&mut self, events: &[Event], send: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let has = |keys: [Keysym; 2]| keys.into_iter().any(|key| events.contains(&Event::KeyDown(key)));
        let is_x11 = cfg!(target_os = "linux") && self.seat.wayland.is_none();
        if is_x11 || !has([Keysym::Control_L, Keysym::Super_L]) || !has([Keysym::c, Keysym::x]) {
            return send(self);
        }
        let holder = |desktop: &mut Self| desktop.with(|backend| backend.clipboard_holder(false));
        let before = holder(self);
        send(self)?;
        let (Ok(before), sent) = (before, Instant::now()) else { return Ok(()) };
        while sent.elapsed() < COPYING {
            std::thread::sleep(COPYING / 20);
            if let Some(now) = holder(self).ok().filter(|now| now.is_some() && *now != before) {
                self.own_copy = now;
                break;
            }
        }
        Ok(())
    }

    /// Fails unless it is still the copy that was `judged`.
    pub(super) fn read_clipboard(&mut self, judged: Option<Holder>) -> Result<String> {
        let found = self.with(|backend| backend.read_clipboard(&TEXT))?;
        if self.clipboard_holder(false)? != judged {
            return Err(Status::Stale.because("Something else has been copied meanwhile."));
        }
        Ok(found.first().map(|(_, bytes)| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default())
    }

    pub(super) fn write_clipboard(&mut self, text: &str) -> Result<()> {
        let formats = TEXT.map(|name| (name.to_owned(), text.into())).into();
        self.with(|backend| backend.offer_clipboard(formats, true)).map(drop)
    }

    /// Has the clipboard hold `formats` while `paste` sends the key, and then what it held before.
    pub(super) fn pasting(&mut self, formats: Formats, paste: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let was_agents = self.clipboard_holder(false)?.is_some_and(|holder| holder.is_agents);
        let kept = self.with(|backend| backend.read_clipboard(&[&TEXT[..], &KEPT].concat()))?;
        let pastes = self.with(|backend| backend.offer_clipboard(formats, true))?;
        let sent = paste(self);
        if sent.is_ok() {
            // An app that asks later still must not get what the person has copied.
            pastes
                .recv_timeout(PASTING)
                .map_err(|_| Status::Failed.because("The app has not taken what was pasted."))?;
            self.catch_up(Fresh::States, &|| true);
        }
        self.with(|backend| backend.offer_clipboard(kept, was_agents))?;
        sent
    }
}

pub(super) fn lacking(what: &str) -> Refusal {
    Status::Failed.because(format!("On this system deskgate cannot {what}."))
}
