//! The desktop's notification daemon.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use zbus::{Connection, MessageStream};

use super::alerts::Notice;

const NAME: &str = "org.freedesktop.Notifications";
const PATH: &str = "/org/freedesktop/Notifications";
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Notifier {
    connection: Connection,
    /// The daemon's own address on the bus. A click counts only if it comes from there.
    daemon: String,
    capabilities: Vec<String>,
    clicks: MessageStream,
}

impl Notifier {
    /// `None` if there is no session bus, or no daemon on it.
    pub async fn connect() -> Option<Self> {
        let connecting = async {
            let connection = Connection::session().await?;
            let reply = connection.call_method(Some(NAME), PATH, Some(NAME), "GetCapabilities", &()).await?;
            let daemon = reply.header().sender().map(ToString::to_string).unwrap_or_default();
            let rule = format!("type='signal',sender='{daemon}',interface='{NAME}',member='ActionInvoked'");
            let clicks = MessageStream::for_match_rule(rule.as_str(), &connection, None).await?;
            zbus::Result::Ok(Self { capabilities: reply.body().deserialize()?, connection, daemon, clicks })
        };
        tokio::time::timeout(PATIENCE, connecting).await.ok()?.ok()
    }

    pub fn has_buttons(&self) -> bool {
        self.can("actions")
    }

    /// Returns its id.
    pub(super) async fn show(&self, notice: Notice<'_>) -> Option<u32> {
        let body = match self.can("body-markup") {
            true => notice.body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            false => notice.body.to_owned(),
        };
        let hints: HashMap<&str, zbus::Variant> =
            [("urgency", (if notice.urgent { 2u8 } else { 0 }).into()), ("suppress-sound", (!notice.urgent).into())]
                .into();
        let lasts = if notice.urgent { 0 } else { -1i32 };
        let message =
            (env!("CARGO_PKG_NAME"), 0u32, "dialog-question", notice.summary, body, notice.buttons, hints, lasts);
        let showing = self.connection.call_method(Some(self.daemon.as_str()), PATH, Some(NAME), "Notify", &message);
        tokio::time::timeout(PATIENCE, showing).await.ok()?.ok()?.body().deserialize().ok()
    }

    pub(super) async fn close(&self, id: u32) {
        let closing =
            self.connection.call_method(Some(self.daemon.as_str()), PATH, Some(NAME), "CloseNotification", &id);
        let _ = tokio::time::timeout(PATIENCE, closing).await;
    }

    /// The id of a notification and the key of its button. `None` once the bus is gone.
    pub(super) async fn click(&mut self) -> Option<(u32, String)> {
        loop {
            let message = self.clicks.next().await?.ok()?;
            let is_daemon = message.header().sender().is_some_and(|sender| sender.as_str() == self.daemon);
            if let Some(click) = message.body().deserialize().ok().filter(|_| is_daemon) {
                return Some(click);
            }
        }
    }

    fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|known| known == capability)
    }
}
