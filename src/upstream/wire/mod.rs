//! The three transports, each as a pair of channels that carry JSON-RPC messages.

mod child;
mod http;
mod pace;
mod post;
mod sse;

use encoding_rs::Encoding;
use serde_json::Value;
use tokio::sync::mpsc;

pub use self::child::{Stderr, spawn};
pub use self::http::Endpoint;
pub use self::pace::Pace;

/// The largest message that is taken from a server.
const LARGEST: usize = 32 << 20;
/// How many messages may wait for a server to read them.
const MOST_UNREAD: usize = 2000;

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
    pub out: mpsc::Sender<Outgoing>,
    pub heard: mpsc::Receiver<Heard>,
}

/// A wire, and the ends that its transport holds. A server that floods has to wait.
fn wire() -> (Wire, mpsc::Receiver<Outgoing>, mpsc::Sender<Heard>) {
    let ((out, outgoing), (tell, heard)) = (mpsc::channel(MOST_UNREAD), mpsc::channel(16));
    (Wire { out, heard }, outgoing, tell)
}
