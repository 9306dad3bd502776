//! Windows and macOS give buttons only to the notifications of an installed app, so there the panel opens instead.

use super::alerts::Notice;

pub enum Notifier {}

impl Notifier {
    pub async fn connect() -> Option<Self> {
        None
    }

    pub fn has_buttons(&self) -> bool {
        match *self {}
    }

    pub(super) async fn show(&self, _: Notice<'_>) -> Option<u32> {
        match *self {}
    }

    pub(super) async fn close(&self, _: u32) {
        match *self {}
    }

    pub(super) async fn click(&mut self) -> Option<(u32, String)> {
        match *self {}
    }
}
