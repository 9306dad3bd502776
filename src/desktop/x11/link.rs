//! The connection to the X server.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::{ConnectionError, ReplyError, ReplyOrIdError};
use x11rb::protocol::xinput;
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt as _, GetPropertyReply};
use x11rb::reexports::x11rb_protocol::{
    parse_display::{ConnectAddress, parse_display},
    xauth,
};
use x11rb::rust_connection::{DefaultStream, PollMode, RustConnection, Stream};
use x11rb::utils::RawFdContainer;

use crate::desktop::Seat;
use crate::outcome::{Refusal, Result, Status};

/// An X server that is silent for this long is taken for dead.
const PATIENCE: Duration = Duration::from_secs(4);

x11rb::atom_manager! {
    pub Atoms: AtomsCookie {
        AT_SPI_BUS,
        CLIPBOARD,
        INCR,
        TARGETS,
        WM_PROTOCOLS,
        _DESKGATE_SENDS,
        _GTK_FRAME_EXTENTS,
        _NET_ACTIVE_WINDOW,
        _NET_CLIENT_LIST,
        _NET_CURRENT_DESKTOP,
        _NET_MOVERESIZE_WINDOW,
        _NET_SUPPORTING_WM_CHECK,
        _NET_WM_CM_S0,
        _NET_WM_DESKTOP,
        _NET_WM_NAME,
        _NET_WM_OPAQUE_REGION,
        _NET_WM_PING,
        _NET_WM_STATE,
        _NET_WM_STATE_MAXIMIZED_HORZ,
        _NET_WM_STATE_MAXIMIZED_VERT,
        _NET_WM_WINDOW_OPACITY,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DESKTOP,
        _NET_WM_WINDOW_TYPE_DIALOG,
        _NET_WM_WINDOW_TYPE_DND,
        _NET_WM_WINDOW_TYPE_DOCK,
        _NET_WM_WINDOW_TYPE_NOTIFICATION,
        _NET_WM_WINDOW_TYPE_TOOLTIP,
    }
}

pub type Wire = RustConnection<Impatient>;
pub type Cookie<'a, R> = x11rb::cookie::Cookie<'a, Wire, R>;

pub struct Link {
    pub x: Wire,
    pub root: xproto::Window,
    pub atoms: Atoms,
    /// A window of ours that is never mapped.
    pub own: xproto::Window,
    pub(super) xtest: Devices,
    /// The windows that the last way to the focus, and to a point, led through. Asking about them all at once saves
    /// round trips; no answer is ever reused.
    pub(super) way_to_focus: RefCell<Vec<xproto::Window>>,
    pub(super) way_to_point: RefCell<Vec<xproto::Window>>,
}

/// The devices that injected input comes from. Their mappings can differ from those of the physical ones.
pub struct Devices {
    pub pointer: u16,
    pub keyboard: u16,
}

impl Link {
    pub fn open(seat: &Seat) -> Result<Self> {
        let link = Self::open_xwayland(seat)?;
        match seat.private.is_none() && is_xwayland(&link.x)? {
            true => Err(Seat::unsupported(
                "XWayland shows only some of its windows: pass WAYLAND_DISPLAY in the client's `env`, and leave desktop.backend out.",
            )),
            false => Ok(link),
        }
    }

    /// Also takes an X server that has only some of a desktop's windows.
    pub fn open_xwayland(seat: &Seat) -> Result<Self> {
        let (x, screen) = connect(seat).map_err(|error| {
            Status::Unavailable.because(format!("The display {} cannot be opened: {error}.", seat.display))
        })?;
        for extension in ["XTEST", "X-Resource", "XKEYBOARD", "XInputExtension", "SHAPE", "XFIXES"] {
            if x.extension_information(extension)?.is_none() {
                return Err(Status::Unavailable.because(format!("The X server lacks the {extension} extension.")));
            }
        }
        let root = x.setup().roots.get(screen).map_or(x11rb::NONE, |screen| screen.root);
        let (atoms, own) = (Atoms::new(&x)?.reply()?, x.generate_id()?);
        x.create_window(0, own, root, 0, 0, 1, 1, 0, xproto::WindowClass::INPUT_ONLY, 0, &Default::default())?;
        xinput::xi_query_version(&x, 2, 2)?.reply()?;
        x11rb::protocol::xkb::use_extension(&x, 1, 0)?.reply()?;
        let devices = xinput::xi_query_device(&x, 0u16)?.reply()?.infos;
        let find = |name: &[u8]| {
            let missing = || Status::Unavailable.because("The X server has no XTEST devices.");
            devices.iter().find(|device| device.name.ends_with(name)).map(|device| device.deviceid).ok_or_else(missing)
        };
        let xtest = Devices { pointer: find(b"XTEST pointer")?, keyboard: find(b"XTEST keyboard")? };
        Ok(Self { x, root, atoms, own, xtest, way_to_focus: RefCell::default(), way_to_point: RefCell::default() })
    }

    pub fn property(
        &self,
        window: xproto::Window,
        name: impl Into<xproto::Atom>,
    ) -> Result<Cookie<'_, GetPropertyReply>> {
        Ok(self.x.get_property(false, window, name.into(), AtomEnum::ANY, 0, 4096)?)
    }

    /// Runs `work` while the server listens to nobody else, so that no window can move, appear or take the focus.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.x.grab_server()?;
        let done = work();
        self.x.ungrab_server()?;
        self.sync()?;
        done
    }

    /// Returns once the server has handled everything sent so far.
    pub fn sync(&self) -> Result<()> {
        self.x.get_input_focus()?.reply()?;
        Ok(())
    }

    /// Whether two windows were made by the same connection.
    pub fn same_owner(&self, a: xproto::Window, b: xproto::Window) -> bool {
        (a ^ b) & !self.x.setup().resource_id_mask == 0
    }
}

/// Before version 23, XWayland gives itself away only by the names of its monitors.
fn is_xwayland(x: &Wire) -> Result<bool> {
    let root = x.setup().roots.first().map_or(x11rb::NONE, |screen| screen.root);
    let listed = x11rb::protocol::randr::get_monitors(x, root, false).ok().and_then(|cookie| cookie.reply().ok());
    let name =
        |monitor: &x11rb::protocol::randr::MonitorInfo| Some(x.get_atom_name(monitor.name).ok()?.reply().ok()?.name);
    let is_named =
        listed.iter().flat_map(|reply| &reply.monitors).filter_map(name).any(|name| name.starts_with(b"XWAYLAND"));
    Ok(is_named || x.extension_information("XWAYLAND")?.is_some())
}

/// A reply, or `None` if the window that it is about has gone.
pub fn if_there<R: x11rb::x11_utils::TryParse>(cookie: Cookie<R>) -> Result<Option<R>> {
    match cookie.reply() {
        Ok(reply) => Ok(Some(reply)),
        Err(ReplyError::X11Error(_)) => Ok(None),
        Err(ReplyError::ConnectionError(error)) => Err(error.into()),
    }
}

pub fn numbers(cookie: Cookie<GetPropertyReply>) -> Result<Vec<u32>> {
    Ok(if_there(cookie)?.and_then(|reply| Some(reply.value32()?.collect())).unwrap_or_default())
}

pub fn text(cookie: Cookie<GetPropertyReply>) -> Result<String> {
    let bytes = if_there(cookie)?.map(|reply| reply.value).unwrap_or_default();
    Ok(String::from_utf8(bytes).unwrap_or_else(|latin| latin.as_bytes().iter().copied().map(char::from).collect()))
}

fn connect(seat: &Seat) -> Result<(Wire, usize), Box<dyn std::error::Error>> {
    let display = parse_display(Some(&seat.display))?;
    // Only the first kind of address: a local display that is dead must not be looked for on the network.
    let address = display.connect_instruction().next().ok_or("it names no address")?;
    // Apps try the abstract socket first, and the file of that name may be missing or another server's.
    let by_name =
        |path: &str| DefaultStream::from_unix_stream(UnixStream::connect_addr(&SocketAddr::from_abstract_name(path)?)?);
    let named = if let ConnectAddress::Socket(path) = &address { by_name(path).ok() } else { None };
    let (stream, (family, peer)) = named.map_or_else(|| DefaultStream::connect(&address), Ok)?;
    let (scheme, secret) = match &seat.private {
        Some(private) => (b"MIT-MAGIC-COOKIE-1".to_vec(), private.cookie.to_vec()),
        None => xauth::get_auth(family, &peer, display.display).ok().flatten().unwrap_or_default(),
    };
    let screen = display.screen.into();
    let stream = Impatient { stream, is_full: AtomicBool::new(false) };
    Ok((RustConnection::connect_to_stream_with_auth_info(stream, screen, scheme, secret)?, screen))
}

/// A socket that gives up, where x11rb's own would wait for ever.
pub struct Impatient {
    stream: DefaultStream,
    /// x11rb asks before each request whether it may write. That is worth a system call only after it could not.
    is_full: AtomicBool,
}

impl Impatient {
    /// False if nothing happened within `limit`.
    pub fn wait(&self, flags: PollFlags, limit: Duration) -> io::Result<bool> {
        let limit = Timespec::try_from(limit).map_err(io::Error::other)?;
        Ok(rustix::io::retry_on_intr(|| rustix::event::poll(&mut [PollFd::new(&self.stream, flags)], Some(&limit)))?
            > 0)
    }

    fn noting(&self, written: io::Result<usize>) -> io::Result<usize> {
        self.is_full.store(written.is_err(), Ordering::Relaxed);
        written
    }
}

impl Stream for Impatient {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, mode.readable());
        flags.set(PollFlags::OUT, mode.writable());
        if (mode.writable() && !self.is_full.load(Ordering::Relaxed)) || self.wait(flags, PATIENCE)? {
            Ok(())
        } else {
            Err(io::Error::new(io::ErrorKind::TimedOut, "it does not answer"))
        }
    }

    fn read(&self, buffer: &mut [u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.read(buffer, fds)
    }

    fn write(&self, buffer: &[u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.noting(self.stream.write(buffer, fds))
    }

    fn write_vectored(&self, buffers: &[IoSlice<'_>], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.noting(self.stream.write_vectored(buffers, fds))
    }
}

impl From<ConnectionError> for Refusal {
    fn from(error: ConnectionError) -> Self {
        Status::Unavailable.because(format!("The display is gone: {error}."))
    }
}

impl From<ReplyError> for Refusal {
    fn from(error: ReplyError) -> Self {
        match error {
            ReplyError::ConnectionError(error) => error.into(),
            ReplyError::X11Error(error) => {
                let request = error.request_name.unwrap_or("a request");
                Status::Failed.because(format!("The X server refused {request}: {:?}.", error.error_kind))
            }
        }
    }
}

impl From<ReplyOrIdError> for Refusal {
    fn from(error: ReplyOrIdError) -> Self {
        Status::Unavailable.because(format!("The display is gone: {error}."))
    }
}
