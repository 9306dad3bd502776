//! The sensor in a sandbox: it pauses each system call that changes a file, and takes each connection that leaves.
//!
//! A seccomp filter hands those calls to a listener outside, which lets them go on or fails them.
#![expect(unsafe_code, reason = "seccomp's notifications have no safe wrapper that does without a C library")]

mod calls;
mod enter;
mod paths;
pub mod proxy;

use std::collections::HashSet;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

pub use self::calls::{Change, Operation};
pub use self::enter::{Door, SUBCOMMAND, enter};
use self::paths::View;
use crate::process::Threads;

/// More than this many threads are not remembered, since most have ended.
const MOST_UNDER_WAY: usize = 256;
/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS`, with which the caller and the listener take turns on one processor.
const SET_FLAGS: libc::Ioctl = 0x4008_2104;

pub struct Trap {
    listener: OwnedFd,
    roots: Vec<PathBuf>,
    /// The threads whose last call has been let go. The kernel does not say when such a call is over.
    under_way: HashSet<u32>,
    /// The last call may change where other paths lead.
    is_alone: bool,
}

/// A call that waits for its answer.
pub struct Paused {
    id: u64,
    pub thread: u32,
    /// `None` if it is about nothing that has a path, such as a pipe.
    pub operation: io::Result<Option<Operation>>,
}

impl Trap {
    pub fn new(listener: OwnedFd, roots: Vec<PathBuf>) -> Self {
        // SAFETY: the argument is a number. A kernel before 6.6 declines, and is only slower.
        unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS, 1usize) };
        Self { listener, roots, under_way: HashSet::new(), is_alone: false }
    }

    /// `None` if there has been no call for `patience`. It fails once the sandbox is empty.
    pub fn next(&mut self, patience: Duration) -> io::Result<Option<Paused>> {
        let call = loop {
            let mut wanted = [PollFd::new(&self.listener, PollFlags::IN)];
            if rustix::io::retry_on_intr(|| poll(&mut wanted, patience.try_into().ok().as_ref()))? == 0 {
                return Ok(None);
            } else if !wanted.iter().all(|it| it.revents().contains(PollFlags::IN)) {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            // SAFETY: it is plain numbers, which the kernel wants zeroed.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: the kernel writes one such structure. It fails if the caller has been killed meanwhile.
            if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } == 0 {
                break call;
            }
        };
        self.under_way.remove(&call.pid);
        if std::mem::take(&mut self.is_alone) || self.under_way.len() > MOST_UNDER_WAY {
            self.await_others();
        }
        let operation = calls::read(&View { thread: call.pid, roots: &self.roots }, &call.data);
        Ok(Some(Paused { id: call.id, thread: call.pid, operation }))
    }

    /// Has the present call happen after all earlier ones and before all later ones.
    pub fn isolate(&mut self) {
        self.await_others();
        self.is_alone = true;
    }

    /// Lets it go on, or fails it with that error.
    pub fn answer(&mut self, Paused { id, thread, .. }: Paused, answer: io::Result<()>) {
        let error = answer.err().map_or(0, |error| -Errno::from_io_error(&error).unwrap_or(Errno::IO).raw_os_error());
        let flags = if error == 0 { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
        let mut answer = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: the kernel reads one such structure. It fails if the caller has been killed meanwhile.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
        self.under_way.insert(thread);
    }

    fn await_others(&mut self) {
        Threads::await_calls(self.under_way.drain());
    }
}

/// Reads another process's memory, within one page.
fn read_memory(thread: u32, address: u64, into: &mut [u8]) -> io::Result<()> {
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: into.len() };
    // SAFETY: the kernel writes at most as much as `into` holds, and checks the other address itself.
    let read = unsafe { libc::process_vm_readv(thread as i32, &raw const local, 1, &raw const remote, 1, 0) };
    if read < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Whether a path in the sandbox is the same file outside. Even in the root `/`, it has devices and processes of its own.
pub fn is_in(roots: &[PathBuf], path: &std::path::Path) -> bool {
    roots.iter().any(|root| path.starts_with(root)) && !path.starts_with("/proc") && !path.starts_with("/dev")
}
