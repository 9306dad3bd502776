//! Commands to a browser and their answers. Both protocols give each an id, and frame it in JSON.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::text;
use crate::outcome::{Result, Status, object};

/// All that the browser says, until the connection ends.
pub type Messages = Box<dyn Iterator<Item = Value> + Send>;
/// False if the message could not be sent.
type Writer = Box<dyn FnMut(String) -> bool + Send>;

pub struct Link {
    writer: Mutex<Option<Writer>>,
    last_id: AtomicU64,
    /// `None` once it is closed.
    waiting: Mutex<Option<HashMap<u64, Sender<Value>>>>,
}

impl Link {
    pub fn new(writer: impl FnMut(String) -> bool + Send + 'static) -> Self {
        let (writer, waiting) = (Mutex::new(Some(Box::new(writer) as Writer)), Mutex::new(Some(HashMap::new())));
        Self { writer, last_id: AtomicU64::new(0), waiting }
    }

    pub fn is_open(&self) -> bool {
        self.waiting.lock().is_some()
    }

    pub fn close(&self) {
        self.waiting.lock().take();
        self.writer.lock().take();
    }

    /// Sends a command whose answer does not matter.
    pub fn tell(&self, method: &str, params: Value, session: Option<&str>) {
        self.send(self.last_id.fetch_add(1, Ordering::Relaxed), method, params, session);
    }

    pub fn ask(&self, method: &str, params: Value, session: Option<&str>, limit: Duration) -> Result<Value> {
        let (id, (answer, answered)) = (self.last_id.fetch_add(1, Ordering::Relaxed), channel());
        self.waiting.lock().as_mut().map(move |waiting| waiting.insert(id, answer));
        self.send(id, method, params, session);
        let reply = answered.recv_timeout(limit);
        self.waiting.lock().as_mut().map(|waiting| waiting.remove(&id));
        match reply {
            Ok(reply) => reply.get("result").cloned().ok_or_else(|| {
                let why = [text(&reply, "/error/message"), text(&reply, "/message")].concat();
                Status::Failed.because(format!("The browser declined {method}: {why}."))
            }),
            Err(RecvTimeoutError::Timeout) => Err(Status::Timeout.because("The browser does not answer its guard.")),
            Err(_) => Err(Status::Unavailable.because("The browser has ended, or its guard has lost the connection.")),
        }
    }

    /// Hands an answer to whoever waits for it. An event is given back.
    pub fn hear(&self, message: Value) -> Option<Value> {
        let Some(id) = message.get("id").and_then(Value::as_u64) else { return Some(message) };
        let _ = self.waiting.lock().as_mut()?.remove(&id)?.send(message);
        None
    }

    fn send(&self, id: u64, method: &str, params: Value, session: Option<&str>) {
        let mut message = object(json!({"id": id, "method": method, "params": params}));
        message.extend(session.map(|session| ("sessionId".into(), session.into())));
        let is_sent = self.writer.lock().as_mut().is_some_and(|write| write(Value::Object(message).to_string()));
        if !is_sent {
            self.close();
        }
    }
}

/// What cannot be read is `null`, and a request in it stays paused.
pub fn parse(message: String) -> Value {
    serde_json::from_str(&crate::json::mended(message)).unwrap_or_default()
}
