//! The three transports, each as a pair of channels that carry JSON-RPC messages.

mod child;
mod http;
mod sse;

use encoding_rs::Encoding;
use serde_json::Value;
use tokio::sync::mpsc;

pub use self::child::{Stderr, spawn};
pub use self::http::Endpoint;

/// The largest message that is taken from a server.
const LARGEST: usize = 32 << 20;

/// A message, and the encoding that it is to be written in if that is not the wire's own.
pub type Outgoing = (Value, Option<&'static Encoding>);

pub enum Heard {
    Message(Value),
    /// The message with this id could not be sent, or its answer cannot come.
    Undelivered(Value, String),
    /// The server has turned this one request away, and is still there.
    TurnedAway(Value, String),
    Closed(String),
}

/// Dropping `out` closes it.
pub struct Wire {
    pub out: mpsc::UnboundedSender<Outgoing>,
    pub heard: mpsc::Receiver<Heard>,
}

/// A wire, and the ends that its transport holds. A server that floods has to wait.
fn wire() -> (Wire, mpsc::UnboundedReceiver<Outgoing>, mpsc::Sender<Heard>) {
    let ((out, outgoing), (tell, heard)) = (mpsc::unbounded_channel(), mpsc::channel(16));
    (Wire { out, heard }, outgoing, tell)
}
