//! The connection to the compositor, on which no wait is without an end.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use wayland_client::protocol::{wl_callback, wl_keyboard, wl_registry, wl_seat};
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle, WEnum, delegate_noop};

use super::{Kind, PATIENCE, broken};
use crate::desktop::Seat;
use crate::outcome::Result;

pub struct Link {
    pub socket: PathBuf,
    /// Of the compositor, or of what has started it.
    pub pid: u32,
    pub heard: Heard,
    connection: Connection,
    queue: EventQueue<Heard>,
    registry: wl_registry::WlRegistry,
}

/// What the compositor's events have said.
#[derive(Default)]
pub struct Heard {
    /// The interface and the version, by name.
    globals: HashMap<u32, (String, u32)>,
    syncs: u64,
    has_keyboard: bool,
    keyboard: Option<wl_keyboard::WlKeyboard>,
    keymap: String,
    /// As XKB has them.
    pub modifiers: u32,
    pub has_resumed: bool,
    pub copies: super::copies::Copies,
    pub copy: super::sway::Copy,
}

impl Link {
    pub fn open(seat: &Seat) -> Result<Self> {
        let socket = seat.wayland.clone().ok_or_else(|| broken("this is no Wayland session"))?;
        let stream = UnixStream::connect(&socket).map_err(|error| {
            Seat::unsupported(&format!("Its socket {} cannot be opened ({error}).", socket.display()))
        })?;
        let pid = rustix::net::sockopt::socket_peercred(&stream).map_or(0, |peer| peer.pid.as_raw_pid() as u32);
        let connection = Connection::from_socket(stream).map_err(broken)?;
        let queue = connection.new_event_queue();
        let registry = connection.display().get_registry(&queue.handle(), ());
        let mut link = Self { socket, pid, heard: Heard::default(), connection, queue, registry };
        link.sync()?;
        Ok(link)
    }

    pub fn kind(&self) -> Result<Kind> {
        let has = |name: &str| self.heard.globals.values().any(|(interface, _)| interface == name);
        match () {
            () if has("kde_output_order_v1") || has("org_kde_plasma_shell") => Ok(Kind::Kwin),
            () if has("zwlr_virtual_pointer_manager_v1") && super::sway::socket(self).is_some() => Ok(Kind::Sway),
            () if has("gtk_shell1") && !has("zwlr_layer_shell_v1") => Ok(Kind::Gnome),
            () => Err(Seat::unsupported("It is not GNOME, KDE Plasma or sway.")),
        }
    }

    pub fn handle(&self) -> QueueHandle<Heard> {
        self.queue.handle()
    }

    /// The names of the compositor's objects of one kind.
    pub fn all<I: Proxy>(&self) -> Vec<u32> {
        self.heard.globals.iter().filter(|(_, it)| it.0 == I::interface().name).map(|(name, _)| *name).collect()
    }

    pub fn bind<I: Proxy + 'static>(&self, version: u32) -> Result<I>
    where
        Heard: Dispatch<I, ()>,
    {
        let first = self.all::<I>().into_iter().min().and_then(|name| self.bind_named(name, version, ()));
        first.ok_or_else(|| broken(format!("it does not offer {} in version {version}", I::interface().name)))
    }

    pub fn bind_named<I: Proxy + 'static, U: Send + Sync + 'static>(
        &self,
        name: u32,
        version: u32,
        data: U,
    ) -> Option<I>
    where
        Heard: Dispatch<I, U>,
    {
        let is_offered = self.heard.globals.get(&name).is_some_and(|(_, offered)| *offered >= version);
        is_offered.then(|| self.registry.bind(name, version, &self.handle(), data))
    }

    /// The keymap that apps have now.
    pub fn keymap(&mut self, seat: &wl_seat::WlSeat) -> Result<String> {
        self.sync()?;
        if self.heard.has_keyboard && self.heard.keyboard.is_none() {
            self.heard.keyboard = Some(seat.get_keyboard(&self.handle(), ()));
            self.sync()?;
        }
        Some(self.heard.keymap.clone()).filter(|it| !it.is_empty()).ok_or_else(|| broken("it has no keyboard"))
    }

    /// Returns once the compositor has handled all that was sent.
    pub fn sync(&mut self) -> Result<()> {
        let before = self.heard.syncs;
        self.connection.display().sync(&self.handle(), ());
        self.wait(PATIENCE, |heard| heard.syncs > before)?.then_some(()).ok_or_else(|| broken("it does not answer"))
    }

    /// Returns once the compositor has also passed on what that has caused, which it does before it reads again.
    pub fn deliver(&mut self) -> Result<()> {
        self.sync().and_then(|()| self.sync())
    }

    /// False if the time is up first.
    pub fn wait(&mut self, limit: Duration, is_done: impl Fn(&Heard) -> bool) -> Result<bool> {
        let deadline = Instant::now() + limit;
        loop {
            self.queue.dispatch_pending(&mut self.heard).map_err(broken)?;
            self.queue.flush().map_err(broken)?;
            let left = deadline.saturating_duration_since(Instant::now());
            if is_done(&self.heard) || left.is_zero() {
                return Ok(is_done(&self.heard));
            }
            let Some(reading) = self.queue.prepare_read() else { continue };
            let ready =
                poll(&mut [PollFd::new(&reading.connection_fd(), PollFlags::IN)], left.try_into().ok().as_ref());
            if ready == Ok(1) {
                reading.read().map_err(broken)?;
            }
        }
    }
}

/// Says what to do with the events of an interface.
macro_rules! on_events {
    ($interface:ty, $data:ty, |$heard:ident, $event:ident, $given:pat_param| $body:expr) => {
        impl wayland_client::Dispatch<$interface, $data> for $crate::desktop::wayland::link::Heard {
            fn event(
                $heard: &mut Self,
                _: &$interface,
                $event: <$interface as wayland_client::Proxy>::Event,
                $given: &$data,
                _: &wayland_client::Connection,
                _: &wayland_client::QueueHandle<Self>,
            ) {
                $body
            }
        }
    };
}
pub(super) use on_events;

on_events!(wl_registry::WlRegistry, (), |heard, event, _| match event {
    wl_registry::Event::Global { name, interface, version } => drop(heard.globals.insert(name, (interface, version))),
    wl_registry::Event::GlobalRemove { name } => drop(heard.globals.remove(&name)),
    _ => {}
});

on_events!(wl_callback::WlCallback, (), |heard, _event, _| heard.syncs += 1);

on_events!(wl_seat::WlSeat, (), |heard, event, _| {
    if let wl_seat::Event::Capabilities { capabilities: WEnum::Value(capabilities) } = event {
        heard.has_keyboard = capabilities.contains(wl_seat::Capability::Keyboard);
        heard.keyboard.take_if(|_| !heard.has_keyboard);
    }
});

on_events!(wl_keyboard::WlKeyboard, (), |heard, event, _| {
    if let wl_keyboard::Event::Keymap { fd, size, .. } = event {
        let mut bytes = vec![0; size as usize];
        let text = File::from(fd).read_exact_at(&mut bytes, 0).map(|()| String::from_utf8_lossy(&bytes));
        heard.keymap = text.unwrap_or_default().trim_end_matches('\0').to_owned();
    }
});

delegate_noop!(Heard: ignore wayland_client::protocol::wl_shm::WlShm);
