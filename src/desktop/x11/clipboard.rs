//! The clipboard and the primary selection: who filled them, reading one, and offering something in one.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xfixes::{self, SelectionEventMask};
use x11rb::protocol::xproto::{
    self, Atom, AtomEnum, ChangeWindowAttributesAux, ConnectionExt as _, EventMask, PropMode, Property,
};
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use super::link::Link;
use crate::desktop::Seat;
use crate::desktop::clipboard::{Formats, Holder};
use crate::outcome::{Result, Status, log_failure};

/// What an app copies within this many milliseconds of the agent's input to it, the agent has copied.
const CAUSED_WITHIN: u32 = 2000;
const ANSWER: Duration = Duration::from_secs(2);
const MOST_BYTES: usize = 8_000_000;

/// Follows who fills the selections. What was there before deskgate came is the person's.
#[derive(Default)]
pub struct Copies {
    /// Of the clipboard, and of the primary selection.
    holders: [Holder; 2],
    /// The window that got the last input, and the server's time then.
    input: (u32, u32),
    /// The window through which deskgate offers something, and whether that is the agent's.
    offer: (u32, bool),
}

impl Copies {
    pub fn watch(link: &Link) -> Result<Self> {
        xfixes::query_version(&link.x, 2, 0)?.reply()?;
        for selection in [link.atoms.CLIPBOARD, AtomEnum::PRIMARY.into()] {
            xfixes::select_selection_input(&link.x, link.own, selection, SelectionEventMask::SET_SELECTION_OWNER)?;
        }
        hear_properties(link).map(|()| Self::default())
    }

    /// Has the server tell its time, in order with the changes of the selections.
    pub fn note_input(&mut self, link: &Link, window: u32) -> Result<()> {
        self.input.0 = window;
        link.x.change_property8(PropMode::APPEND, link.own, AtomEnum::WM_NAME, AtomEnum::STRING, &[])?;
        Ok(())
    }

    pub fn see(&mut self, link: &Link, event: &Event) {
        match event {
            Event::PropertyNotify(event) if event.window == link.own => self.input.1 = event.time,
            Event::XfixesSelectionNotify(event) => {
                let is_caused = link.same_owner(event.owner, self.input.0)
                    && event.timestamp.wrapping_sub(self.input.1) < CAUSED_WITHIN;
                let is_agents = if event.owner == self.offer.0 { self.offer.1 } else { is_caused };
                let [clipboard, primary] = &mut self.holders;
                let holder = if event.selection == link.atoms.CLIPBOARD { clipboard } else { primary };
                *holder = Holder { is_agents, copy: holder.copy + 1 };
            }
            _ => {}
        }
    }

    pub fn holder(&self, is_primary: bool) -> Holder {
        let [clipboard, primary] = self.holders;
        if is_primary { primary } else { clipboard }
    }

    /// Takes the clipboard, and serves it until another program does. What it returns hears of each paste.
    pub fn offer(&mut self, seat: &Seat, formats: Formats, is_agents: bool) -> Result<Receiver<()>> {
        let (link, (pasted, pastes)) = (Link::open(seat)?, channel());
        let formats = formats.into_iter().map(|(name, bytes)| Ok((atom(&link, &name)?, bytes)));
        let formats = formats.collect::<Result<Vec<_>>>()?;
        self.offer = (link.own, is_agents);
        link.x.set_selection_owner(link.own, link.atoms.CLIPBOARD, CURRENT_TIME)?;
        link.sync()?;
        // With nothing to offer, the end of the connection leaves the clipboard empty.
        if !formats.is_empty() {
            std::thread::spawn(move || log_failure("serving the clipboard", serve(&link, &formats, &pasted)));
        }
        Ok(pastes)
    }
}

pub fn is_empty(link: &Link, is_primary: bool) -> Result<bool> {
    let selection = if is_primary { AtomEnum::PRIMARY.into() } else { link.atoms.CLIPBOARD };
    Ok(link.x.get_selection_owner(selection)?.reply()?.owner == NONE)
}

/// What the clipboard has in each of the `wanted` formats.
pub fn read(seat: &Seat, wanted: &[&str]) -> Result<Formats> {
    let (link, mut found) = (Link::open(seat)?, Vec::new());
    hear_properties(&link)?;
    let offered = convert(&link, link.atoms.TARGETS)?.unwrap_or_default();
    for name in wanted {
        let format = atom(&link, name)?;
        if offered.as_chunks().0.contains(&format.to_ne_bytes()) {
            found.extend(convert(&link, format)?.map(|bytes| (name.to_string(), bytes)));
        }
    }
    Ok(found)
}

fn convert(link: &Link, format: Atom) -> Result<Option<Vec<u8>>> {
    let (x, place) = (&link.x, link.atoms.CLIPBOARD);
    let take = || Result::<_>::Ok(x.get_property(true, link.own, place, AtomEnum::ANY, 0, u32::MAX / 4)?.reply()?);
    x.convert_selection(link.own, link.atoms.CLIPBOARD, format, place, CURRENT_TIME)?;
    await_event(link, |event| matches!(event, Event::SelectionNotify(_)))?;
    let first = take()?;
    if first.type_ != link.atoms.INCR {
        return Ok((first.type_ != NONE).then_some(first.value));
    }
    // Much comes in pieces, each once the one before has been taken.
    let mut bytes = Vec::new();
    while bytes.len() <= MOST_BYTES {
        await_event(link, |event| matches!(event, Event::PropertyNotify(it) if it.state == Property::NEW_VALUE))?;
        match take()?.value {
            piece if piece.is_empty() => return Ok(Some(bytes)),
            piece => bytes.extend(piece),
        }
    }
    Err(Status::TooLarge.because("The clipboard holds more than 8 MB."))
}

fn await_event(link: &Link, is_it: impl Fn(&Event) -> bool) -> Result<()> {
    let start = Instant::now();
    link.x.flush()?;
    while let Some(left) = ANSWER.checked_sub(start.elapsed()) {
        match link.x.poll_for_event()? {
            Some(event) if is_it(&event) => return Ok(()),
            Some(_) => {}
            None => drop(link.x.stream().wait(PollFlags::IN, left)?),
        }
    }
    Err(Status::Timeout.because("The app that holds the clipboard does not answer."))
}

fn serve(link: &Link, formats: &[(Atom, Vec<u8>)], pasted: &Sender<()>) -> Result<()> {
    loop {
        let request = match link.x.poll_for_event()? {
            Some(Event::SelectionRequest(request)) => request,
            Some(Event::SelectionClear(_)) => return Ok(()),
            Some(_) => continue,
            None => {
                link.x.stream().wait(PollFlags::IN, Duration::from_secs(3600))?;
                continue;
            }
        };
        let xproto::SelectionRequestEvent { time, requestor, selection, target, mut property, .. } = request;
        if let Some((_, bytes)) = formats.iter().find(|(format, _)| *format == target) {
            link.x.change_property8(PropMode::REPLACE, requestor, property, target, bytes)?;
            // Mostly nobody listens.
            let _ = pasted.send(());
        } else if target == link.atoms.TARGETS {
            let all: Vec<Atom> = formats.iter().map(|(format, _)| *format).chain([target]).collect();
            link.x.change_property32(PropMode::REPLACE, requestor, property, AtomEnum::ATOM, &all)?;
        } else {
            property = NONE;
        }
        let response_type = xproto::SELECTION_NOTIFY_EVENT;
        let answer =
            xproto::SelectionNotifyEvent { response_type, sequence: 0, time, requestor, selection, target, property };
        link.x.send_event(false, requestor, EventMask::NO_EVENT, answer)?;
        // The server drops what a connection has sent just before it ends, and the app would wait for ever.
        link.sync()?;
    }
}

fn hear_properties(link: &Link) -> Result<()> {
    link.x
        .change_window_attributes(link.own, &ChangeWindowAttributesAux::new().event_mask(EventMask::PROPERTY_CHANGE))?;
    Ok(())
}

fn atom(link: &Link, name: &str) -> Result<Atom> {
    Ok(link.x.intern_atom(false, name.as_bytes())?.reply()?.atom)
}
