//! Standard input and output as an MCP transport.

use std::pin::Pin;
use std::task::{Context, Poll};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::LARGEST_REQUEST;

type Ends = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>);

/// `ended` is cancelled when the client hangs up.
pub fn transport(ended: CancellationToken) -> impl Transport<RoleServer> {
    let (input, output) = polled().unwrap_or_else(|| (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())));
    let (refuse, too_long) = mpsc::unbounded_channel();
    let watched = Watched { input, ended, line: Line::default(), refuse };
    Limited { inner: AsyncRwTransport::new(watched, output).with_max_line_length(LARGEST_REQUEST + 1), too_long }
}

/// Answers the requests that are too long. rmcp would not say why, or not at all if the id comes last.
struct Limited<T> {
    inner: T,
    too_long: mpsc::UnboundedReceiver<RequestId>,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Limited<T> {
    type Error = T::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let id = tokio::select! {
                message = self.inner.receive() => return message,
                Some(id) = self.too_long.recv() => id,
            };
            let why = format!("The message is larger than {} MB. Send it in smaller parts.", LARGEST_REQUEST >> 20);
            tokio::spawn(self.inner.send(ServerJsonRpcMessage::error(ErrorData::invalid_request(why, None), Some(id))));
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}

/// Pipes and sockets, which clients use, need no thread for each read and write as files and terminals do.
#[cfg(unix)]
fn polled() -> Option<Ends> {
    use std::os::fd::{AsFd, BorrowedFd};

    use rustix::fs::FileType;
    use tokio::net::unix::pipe::{Receiver, Sender};

    let (input, output) = (std::io::stdin(), std::io::stdout());
    let ends = [input.as_fd(), output.as_fd()];
    let is_stream = |end: &BorrowedFd| {
        let kind = rustix::fs::fstat(end).map(|found| FileType::from_raw_mode(found.st_mode));
        matches!(kind, Ok(FileType::Fifo | FileType::Socket))
    };
    let [input, output] = ends.iter().all(is_stream).then_some(ends)?.map(|end| end.try_clone_to_owned().ok());
    let input = Box::new(Receiver::from_owned_fd_unchecked(input?).ok()?);
    let polled: Ends = (input, Box::new(Sender::from_owned_fd_unchecked(output?).ok()?));
    ends.into_iter().try_for_each(|end| rustix::io::ioctl_fionbio(end, true)).ok().map(|()| polled)
}

#[cfg(not(unix))]
fn polled() -> Option<Ends> {
    None
}

/// Says when its input ends. rmcp lets running calls go on for seconds after that, and they must stop at once.
struct Watched<R> {
    input: R,
    ended: CancellationToken,
    line: Line,
    refuse: mpsc::UnboundedSender<RequestId>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<std::io::Result<()>> {
        let (room, before) = (buffer.remaining(), buffer.filled().len());
        let read = Pin::new(&mut self.input).poll_read(context, buffer);
        if read.is_ready() && room > 0 && buffer.remaining() == room {
            self.ended.cancel();
        }
        for byte in buffer.filled_mut().iter_mut().skip(before) {
            if *byte != b'\n' {
                self.line.take(byte);
            } else if let Some(id) = std::mem::take(&mut self.line).id_if_too_long() {
                // It fails only once the server has ended.
                let _ = self.refuse.send(id);
            }
        }
        read
    }
}

/// The message that is being read.
#[derive(Default)]
struct Line {
    length: usize,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// Its start without what is nested in it.
    outline: Vec<u8>,
}

impl Line {
    const PARSED: usize = 100;
    const LONGEST_OUTLINE: usize = 1000;

    fn take(&mut self, byte: &mut u8) {
        let before = self.depth;
        match *byte {
            _ if std::mem::take(&mut self.escaped) => {}
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.escaped = true,
            b'[' | b'{' if !self.in_string => self.depth += 1,
            b']' | b'}' if !self.in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        let depth = before.min(self.depth);
        self.outline.extend((depth < 2 && self.outline.len() < Self::LONGEST_OUTLINE).then_some(*byte));
        self.length += 1;
        // rmcp drops a message that is nested too deeply to parse, and its client would wait for good. With the
        // innermost part blanked it parses, and is still so deep that the router refuses it. One that is too long is
        // cut off, so that rmcp drops it.
        if self.length == LARGEST_REQUEST + 1 {
            *byte = b'\n';
        } else if depth >= Self::PARSED || self.length > LARGEST_REQUEST {
            *byte = b' ';
        }
    }

    fn id_if_too_long(self) -> Option<RequestId> {
        let outline = (self.length > LARGEST_REQUEST).then(|| serde_json::from_slice(&self.outline).ok())?;
        let request = outline.filter(|it: &serde_json::Value| it.get("method").is_some())?;
        serde_json::from_value(request.get("id")?.clone()).ok()
    }
}
