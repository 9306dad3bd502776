//! The first program in a sandbox is deskgate itself. It sets the filter, hands its listener and the proxy's socket out,
//! and then becomes the real program.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};

/// The hidden subcommand that runs [`enter`].
pub const SUBCOMMAND: &str = "enter-sandbox";
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];

/// Where the listener will come out.
pub struct Door(UnixStream);

impl Door {
    /// Adds to a sandbox's `command` the words that go before its program.
    pub fn open(command: &mut Command, has_proxy: bool) -> io::Result<Self> {
        // The sandbox cannot see this program, but it can run what it has open.
        let ((outer, inner), own) = (UnixStream::pair()?, File::open("/proc/self/exe")?);
        command.arg(format!("/proc/self/fd/{}", own.as_raw_fd())).arg(SUBCOMMAND);
        command.args([inner.as_raw_fd(), own.as_raw_fd()].map(|it| it.to_string()));
        command.args(has_proxy.then_some("--proxy")).arg("--");
        let pass_on = move || Ok(fcntl_setfd(&inner, FdFlags::empty()).and(fcntl_setfd(&own, FdFlags::empty()))?);
        // SAFETY: between fork and exec it makes two system calls, and allocates nothing.
        unsafe { command.pre_exec(pass_on) };
        Ok(Self(outer))
    }

    /// Waits for the listener and the proxy's socket. `None` if the sandbox did not get that far.
    pub fn receive(self) -> Option<(OwnedFd, Option<TcpListener>)> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut beside = RecvAncillaryBuffer::new(&mut space);
        let receive = || recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut beside, RecvFlags::CMSG_CLOEXEC);
        rustix::io::retry_on_intr(receive).ok()?;
        let RecvAncillaryMessage::ScmRights(mut received) = beside.drain().next()? else { return None };
        Some((received.next()?, received.next().map(TcpListener::from)))
    }
}

/// Returns only if it fails. `descriptors` are the door and this program.
pub fn enter(descriptors: [RawFd; 2], has_proxy: bool, words: &[OsString]) -> io::Result<()> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    let proxy = has_proxy.then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).transpose()?;
    if let Some(address) = proxy.as_ref().map(TcpListener::local_addr).transpose()? {
        command.envs(PROXY_VARIABLES.map(|name| (name, format!("http://{address}"))));
    }
    // SAFETY: `Door::open` has passed these on, and nothing else in this process knows of them.
    let [door, own] = descriptors.map(|it| unsafe { OwnedFd::from_raw_fd(it) });
    let listener = set_filters()?;
    let handed = Vec::from_iter([listener.as_fd()].into_iter().chain(proxy.as_ref().map(AsFd::as_fd)));
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut beside = SendAncillaryBuffer::new(&mut space);
    beside.push(SendAncillaryMessage::ScmRights(&handed));
    sendmsg(&door, &[IoSlice::new(&[0])], &mut beside, SendFlags::empty())?;
    drop((door, own));
    let error = command.args(arguments).exec();
    Err(io::Error::other(format!("{} cannot be started: {error}", program.display())))
}

fn set_filters() -> io::Result<OwnedFd> {
    let [refusing, mut pausing] = super::calls::filters().map_err(io::Error::other)?;
    seccompiler::apply_filter(&refusing).map_err(io::Error::other)?;
    let program = libc::sock_fprog { len: pausing.len() as u16, filter: pausing.as_mut_ptr().cast() };
    // With the first, which needs Linux 5.19, a signal does not fail a call that is being answered.
    let set = [libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0].into_iter().find_map(|more| {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | more;
        // SAFETY: the program outlives the call, and its steps are laid out as the kernel's.
        let listener =
            unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
        // SAFETY: the kernel has just made it.
        (listener >= 0).then(|| unsafe { OwnedFd::from_raw_fd(listener as RawFd) })
    });
    set.ok_or_else(|| io::Error::other(format!("seccomp gives no listener: {}", io::Error::last_os_error())))
}
