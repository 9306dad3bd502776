//! The clipboard, as far as it is the same on every back end.

use std::time::Duration;

use super::{Desktop, Fresh};
use crate::outcome::{Refusal, Result, Status};

const TEXT: [&str; 2] = ["UTF8_STRING", "text/plain;charset=utf-8"];
/// What is put back after deskgate has used the clipboard for itself. The last keeps a password out of histories.
const KEPT: [&str; 5] =
    ["text/html", "image/png", "text/uri-list", "x-special/gnome-copied-files", "x-kde-passwordManagerHint"];
const PASTING: Duration = Duration::from_secs(5);

/// Contents, by the name of their format.
pub type Formats = Vec<(String, Vec<u8>)>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holder {
    /// The agent wrote it, or its input made an app copy it.
    pub is_agents: bool,
    /// Differs for each copy.
    pub copy: u64,
}

impl Desktop {
    /// Who has filled the clipboard, or the selection that a middle click pastes. `None` if nobody is known to have.
    pub fn clipboard_holder(&mut self, is_primary: bool) -> Result<Option<Holder>> {
        self.with(|backend| backend.clipboard_holder(is_primary))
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
