//! Standard input and output as an MCP transport.

use std::io::Cursor;

use futures_util::Stream;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use super::LARGEST_REQUEST;

type Ends = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>);

/// `ended` is cancelled when the client hangs up.
pub fn transport(ended: CancellationToken) -> impl Transport<RoleServer> {
    let (input, output) = polled().unwrap_or_else(|| (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())));
    let (refuse, too_long) = mpsc::unbounded_channel();
    let watched = StreamReader::new(Box::pin(lines(input, ended, refuse)));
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

/// Each line in a form that rmcp can parse. It cancels `ended` at the end, where rmcp would let calls run for seconds.
fn lines(
    input: impl AsyncRead + Unpin,
    ended: CancellationToken,
    refuse: mpsc::UnboundedSender<RequestId>,
) -> impl Stream<Item = std::io::Result<Cursor<Vec<u8>>>> {
    let start = (BufReader::new(input), Line::default(), ended.drop_guard(), refuse);
    futures_util::stream::unfold(start, |(mut input, mut line, ended, refuse)| async move {
        let mut bytes = Vec::new();
        (&mut input)
            .take(LARGEST_REQUEST as u64 + 1)
            .read_until(b'\n', &mut bytes)
            .await
            .ok()
            .filter(|read| *read > 0)?;
        crate::json::mend(&mut bytes);
        for byte in &mut bytes {
            if *byte != b'\n' {
                line.take(byte);
            } else if let Some(id) = std::mem::take(&mut line).id_if_too_long() {
                // It fails only once the server has ended.
                let _ = refuse.send(id);
            }
        }
        Some((Ok(Cursor::new(bytes)), (input, line, ended, refuse)))
    })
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
