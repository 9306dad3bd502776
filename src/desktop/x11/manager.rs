//! Talking to the window manager and to apps: activation, pings, monitors.

use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use x11rb::CURRENT_TIME;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask,
    GetWindowAttributesReply, InputFocus, MapState, StackMode,
};
use x11rb::protocol::{Event, randr};

use super::link::{Link, if_there, numbers, text};
use crate::geometry::Rect;
use crate::outcome::Result;
use crate::scene::Window;

/// What an app that answers no pings gets to work through its input.
const GRACE: Duration = Duration::from_millis(30);

impl Link {
    pub fn has_manager(&self) -> Result<bool> {
        Ok(!numbers(self.property(self.root, self.atoms._NET_SUPPORTING_WM_CHECK)?)?.is_empty())
    }

    pub fn activate(&self, window: &Window) -> Result<()> {
        let id = window.id as u32;
        if self.has_manager()? {
            // Not every window manager goes to the window's workspace by itself. `MAX` stands for all of them.
            let workspace = numbers(self.property(id, self.atoms._NET_WM_DESKTOP)?)?;
            if let Some(&workspace) = workspace.first().filter(|it| !window.shown && **it != u32::MAX) {
                self.tell_manager(self.root, self.atoms._NET_CURRENT_DESKTOP, [workspace, CURRENT_TIME, 0, 0, 0])?;
            }
            // Source 2 is a pager, which window managers obey without their focus-stealing checks.
            self.tell_manager(id, self.atoms._NET_ACTIVE_WINDOW, [2, CURRENT_TIME, 0, 0, 0])?;
        } else {
            self.x.configure_window(id, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?;
            self.x.set_input_focus(InputFocus::PARENT, id, CURRENT_TIME)?;
        }
        self.sync()
    }

    pub fn place(&self, window: &Window, bounds: Option<Rect>) -> Result<()> {
        let (id, atoms) = (window.id as u32, &self.atoms);
        let (across, down) = (atoms._NET_WM_STATE_MAXIMIZED_HORZ, atoms._NET_WM_STATE_MAXIMIZED_VERT);
        self.tell_manager(id, atoms._NET_WM_STATE, [bounds.is_none().into(), across, down, 2, 0])?;
        if let Some(to) = bounds {
            // A shadow that the app draws is part of its window, and not of its bounds.
            let shadow = numbers(self.property(id, atoms._GTK_FRAME_EXTENTS)?)?;
            let [left, right, top, bottom] =
                <[u32; 4]>::try_from(shadow).unwrap_or_default().map(|it| it.min(500) as i32);
            // Static gravity, so that the place is the window's and not its frame's; all four numbers; from a pager.
            let how = 10 | 0xf << 8 | 2 << 12;
            let numbers = [how, to.x - left, to.y - top, to.w + left + right, to.h + top + bottom];
            self.tell_manager(id, atoms._NET_MOVERESIZE_WINDOW, numbers.map(|number| number as u32))?;
        }
        self.sync()
    }

    fn tell_manager(&self, window: u32, what: u32, data: [u32; 5]) -> Result<()> {
        let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        self.x.send_event(false, self.root, to_manager, ClientMessageEvent::new(32, window, what, data))?;
        Ok(())
    }

    /// An app answers a ping after the events before it. Other events that arrive meanwhile go to `seen`.
    pub fn drain(&self, window: u32, serial: u32, limit: Duration, mut seen: impl FnMut(Event)) -> Result<bool> {
        let ping = self.atoms._NET_WM_PING;
        let protocols = if_there(self.property(window, self.atoms.WM_PROTOCOLS)?)?;
        let Some(protocols) = protocols else { return Ok(true) };
        if !protocols.value32().is_some_and(|mut all| all.any(|protocol| protocol == ping)) {
            std::thread::sleep(GRACE);
            return Ok(true);
        }
        // The answer goes to the root window. Listening there only now keeps an idle server free of events.
        let listen = |mask: EventMask| {
            self.x.change_window_attributes(self.root, &ChangeWindowAttributesAux::new().event_mask(mask))
        };
        listen(EventMask::SUBSTRUCTURE_NOTIFY | EventMask::STRUCTURE_NOTIFY)?;
        let message = ClientMessageEvent::new(32, window, self.atoms.WM_PROTOCOLS, [ping, serial, window, 0, 0]);
        self.x.send_event(false, window, EventMask::NO_EVENT, message)?;
        self.x.flush()?;
        let (deadline, mut drained) = (Instant::now() + limit, false);
        while !drained && let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.x.poll_for_event()? {
                Some(Event::ClientMessage(answer)) => drained = answer.data.as_data32().starts_with(&[ping, serial]),
                Some(event) => seen(event),
                None => {
                    let quiet = !self.x.stream().wait(PollFlags::IN, left.min(Duration::from_millis(20)))?;
                    // A dialog or menu that the input closed may never answer.
                    let is_shown = |found: GetWindowAttributesReply| found.map_state == MapState::VIEWABLE;
                    drained = quiet && !if_there(self.x.get_window_attributes(window)?)?.is_some_and(is_shown);
                }
            }
        }
        listen(EventMask::NO_EVENT)?;
        self.x.flush()?;
        Ok(drained)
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
