//! Talking to the window manager and to apps: activation, pings, monitors.

use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use x11rb::CURRENT_TIME;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask, InputFocus,
    StackMode,
};
use x11rb::protocol::{Event, randr};

use super::link::{Link, if_there, numbers, text};
use crate::geometry::Rect;
use crate::outcome::Result;
use crate::scene::Window;

/// How long a busy app may take to work through its input.
const PING_LIMIT: Duration = Duration::from_millis(1500);
/// What an app gets instead if it does not answer pings.
const GRACE: Duration = Duration::from_millis(30);

impl Link {
    pub fn has_manager(&self) -> Result<bool> {
        Ok(!numbers(self.property(self.root, self.atoms._NET_SUPPORTING_WM_CHECK)?)?.is_empty())
    }

    pub fn activate(&self, window: &Window) -> Result<()> {
        let id = window.id as u32;
        if self.has_manager()? {
            // Source 2 is a pager, which window managers obey without their focus-stealing checks.
            let message = ClientMessageEvent::new(32, id, self.atoms._NET_ACTIVE_WINDOW, [2, CURRENT_TIME, 0, 0, 0]);
            let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
            self.x.send_event(false, self.root, to_manager, message)?;
        } else {
            self.x.configure_window(id, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?;
            self.x.set_input_focus(InputFocus::PARENT, id, CURRENT_TIME)?;
        }
        self.sync()
    }

    /// An app answers a ping after the events before it. Other events that arrive meanwhile go to `seen`.
    pub fn drain(&self, window: u32, serial: u32, mut seen: impl FnMut(Event)) -> Result<()> {
        let ping = self.atoms._NET_WM_PING;
        let protocols = if_there(self.property(window, self.atoms.WM_PROTOCOLS)?)?;
        let Some(protocols) = protocols else { return Ok(()) };
        if !protocols.value32().is_some_and(|mut all| all.any(|protocol| protocol == ping)) {
            std::thread::sleep(GRACE);
            return Ok(());
        }
        // The answer goes to the root window. Listening there only now keeps an idle server free of events.
        let listen = |mask: EventMask| {
            self.x.change_window_attributes(self.root, &ChangeWindowAttributesAux::new().event_mask(mask))
        };
        listen(EventMask::SUBSTRUCTURE_NOTIFY | EventMask::STRUCTURE_NOTIFY)?;
        let message = ClientMessageEvent::new(32, window, self.atoms.WM_PROTOCOLS, [ping, serial, window, 0, 0]);
        self.x.send_event(false, window, EventMask::NO_EVENT, message)?;
        self.x.flush()?;
        let deadline = Instant::now() + PING_LIMIT;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.x.poll_for_event()? {
                Some(Event::ClientMessage(answer)) if answer.data.as_data32().starts_with(&[ping, serial]) => break,
                Some(event) => seen(event),
                None => {
                    let quiet = !self.x.stream().wait(PollFlags::IN, left.min(Duration::from_millis(20)))?;
                    // A dialog that the input closed will never answer.
                    if quiet && if_there(self.x.get_geometry(window)?)?.is_none() {
                        break;
                    }
                }
            }
        }
        listen(EventMask::NO_EVENT)?;
        Ok(self.x.flush()?)
    }

    /// From left to right.
    pub fn monitors(&self) -> Result<Vec<Rect>> {
        let reply = randr::get_monitors(&self.x, self.root, true).ok().and_then(|cookie| cookie.reply().ok());
        let listed = reply.map(|reply| reply.monitors).unwrap_or_default();
        let mut monitors: Vec<Rect> = listed.iter().map(|m| Rect::new(m.x, m.y, m.width, m.height)).collect();
        monitors.sort_by_key(|monitor| (monitor.x, monitor.y));
        Ok(monitors)
    }

    pub fn accessibility_bus(&self) -> Option<String> {
        text(self.property(self.root, self.atoms.AT_SPI_BUS).ok()?).ok().filter(|address| !address.is_empty())
    }
}
