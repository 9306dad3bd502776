//! Standard input and output as an MCP transport.

use std::pin::Pin;
use std::task::{Context, Poll};

use rmcp::RoleServer;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::sync::CancellationToken;

type Ends = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>);

/// `ended` is cancelled when the client hangs up.
pub fn transport(ended: CancellationToken) -> impl Transport<RoleServer> {
    let (input, output) = polled().unwrap_or_else(|| (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())));
    AsyncRwTransport::new(Watched { input, ended, nesting: Nesting::default() }, output)
        .with_max_line_length(super::LARGEST_REQUEST)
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
    nesting: Nesting,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<std::io::Result<()>> {
        let (room, before) = (buffer.remaining(), buffer.filled().len());
        let read = Pin::new(&mut self.input).poll_read(context, buffer);
        if read.is_ready() && room > 0 && buffer.remaining() == room {
            self.ended.cancel();
        }
        buffer.filled_mut().iter_mut().skip(before).for_each(|byte| self.nesting.flatten(byte));
        read
    }
}

/// rmcp drops a message that is nested too deeply to parse, and its client would wait for good. With the innermost part
/// blanked it parses, and is still so deep that the router refuses it.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    const PARSED: usize = 100;

    fn flatten(&mut self, byte: &mut u8) {
        let before = self.depth;
        match *byte {
            b'\n' => return *self = Self::default(),
            _ if std::mem::take(&mut self.escaped) => {}
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.escaped = true,
            b'[' | b'{' if !self.in_string => self.depth += 1,
            b']' | b'}' if !self.in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if before.min(self.depth) >= Self::PARSED {
            *byte = b' ';
        }
    }
}
