//! Hears the mouse and the keyboard themselves, whoever has the focus or a grab.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{self, XIEventMask};
use x11rb::protocol::xproto::{ChangeWindowAttributesAux, ClientMessageEvent, ConnectionExt as _, EventMask};
use xkeysym::Keysym;

use super::link::Link;
use crate::desktop::Seat;
use crate::desktop::person::{InputMonitor, InputSeen};
use crate::outcome::Result;

const ALL_DEVICES: u16 = 0;
const ALL_MASTER_DEVICES: u16 = 1;
/// No event has this mask, so listening for it brings the announcements alone.
const ANNOUNCEMENTS: EventMask = EventMask::OWNER_GRAB_BUTTON;
/// Input that has not come this long after its announcement was not sent after all.
const ANNOUNCED_FOR: Duration = Duration::from_secs(1);
const MOST_ANNOUNCED: u32 = 4096;
/// Apps and window managers put the pointer somewhere too, but only a remote desktop does so again and again.
const JUMPS: (usize, Duration) = (3, Duration::from_secs(1));

/// Tells every deskgate on the display that the next `count` injected events are not a person's.
pub fn announce(link: &Link, count: usize) -> Result<()> {
    if count > 0 {
        let message = ClientMessageEvent::new(32, link.root, link.atoms._DESKGATE_SENDS, [count as u32, 0, 0, 0, 0]);
        link.x.send_event(false, link.root, ANNOUNCEMENTS, message)?;
    }
    Ok(())
}

pub struct Monitor {
    link: Link,
    /// The devices that programs send input through, deskgate among them.
    synthetic: HashSet<u16>,
    down: HashSet<(u16, u32)>,
    /// When each event that is still to come was announced.
    announced: VecDeque<Instant>,
    /// When the pointer has moved since the last input of any device.
    jumps: VecDeque<Instant>,
}

impl Monitor {
    pub fn open(seat: &Seat) -> Result<Self> {
        let link = Link::open(seat)?;
        link.x.change_window_attributes(link.root, &ChangeWindowAttributesAux::new().event_mask(ANNOUNCEMENTS))?;
        let keys = XIEventMask::RAW_KEY_PRESS | XIEventMask::RAW_KEY_RELEASE;
        let pointer = XIEventMask::RAW_BUTTON_PRESS | XIEventMask::RAW_BUTTON_RELEASE | XIEventMask::RAW_MOTION;
        let touch = XIEventMask::RAW_TOUCH_BEGIN | XIEventMask::RAW_TOUCH_UPDATE | XIEventMask::RAW_TOUCH_END;
        let masks =
            [(ALL_MASTER_DEVICES, keys | pointer | touch), (ALL_DEVICES, XIEventMask::HIERARCHY | XIEventMask::MOTION)];
        let masks = masks.map(|(deviceid, mask)| xinput::EventMask { deviceid, mask: vec![mask] });
        xinput::xi_select_events(&link.x, link.root, &masks)?.check()?;
        let (down, announced, jumps) = Default::default();
        Ok(Self { synthetic: synthetic(&link)?, link, down, announced, jumps })
    }

    /// The first movement after an input is that input's own.
    fn jumps_again(&mut self) -> bool {
        forget(&mut self.jumps, JUMPS.1);
        self.jumps.push_back(Instant::now());
        self.jumps.len() > JUMPS.0
    }
}

impl InputMonitor for Monitor {
    fn listen(&mut self, patience: Duration) -> Result<Option<InputSeen>> {
        loop {
            let event = self.link.x.poll_for_event()?;
            let moves = matches!(event, Some(Event::XinputRawMotion(_)));
            let button = matches!(event, Some(Event::XinputRawButtonPress(_) | Event::XinputRawTouchBegin(_)));
            let (device, key) = match event {
                Some(Event::XinputRawKeyPress(event)) => {
                    (event.sourceid, self.down.insert((event.sourceid, event.detail)))
                }
                Some(Event::XinputRawKeyRelease(event)) => {
                    self.down.remove(&(event.sourceid, event.detail));
                    (event.sourceid, false)
                }
                Some(
                    Event::XinputRawButtonPress(event)
                    | Event::XinputRawButtonRelease(event)
                    | Event::XinputRawMotion(event),
                ) => (event.sourceid, false),
                Some(Event::XinputRawTouchBegin(event) | Event::XinputRawTouchUpdate(event)) => (event.sourceid, false),
                Some(Event::XinputMotion(event)) if event.deviceid == event.sourceid && self.jumps_again() => {
                    return Ok(Some(InputSeen { is_persons: true, is_remote_move: true, key: false, button: false }));
                }
                Some(Event::ClientMessage(message)) if message.type_ == self.link.atoms._DESKGATE_SENDS => {
                    let [count, ..] = message.data.as_data32();
                    self.announced.extend(std::iter::repeat_n(Instant::now(), count.min(MOST_ANNOUNCED) as usize));
                    continue;
                }
                Some(Event::XinputHierarchy(_)) => {
                    (self.synthetic, self.down) = (synthetic(&self.link)?, HashSet::new());
                    continue;
                }
                Some(_) => continue,
                None => {
                    // Whatever has been sent has been read by now, however late this thread was.
                    forget(&mut self.announced, ANNOUNCED_FOR);
                    let is_due = !self.announced.is_empty();
                    if self.link.x.stream().wait(PollFlags::IN, if is_due { ANNOUNCED_FOR } else { patience })?
                        || is_due
                    {
                        continue;
                    }
                    return Ok(None);
                }
            };
            self.jumps.clear();
            let is_injected = self.synthetic.contains(&device);
            let is_persons = !is_injected || self.announced.pop_back().is_none();
            return Ok(Some(InputSeen { is_persons, is_remote_move: is_injected && moves, key, button }));
        }
    }

    fn are_down(&self, keys: &[Keysym]) -> Result<bool> {
        if self.down.len() < keys.len() {
            return Ok(false);
        }
        let mut symbols = Vec::new();
        for (_, keycode) in &self.down {
            symbols.extend(self.link.x.get_keyboard_mapping(*keycode as u8, 1)?.reply()?.keysyms);
        }
        Ok(keys
            .iter()
            .all(|key| symbols.contains(&key.raw()) || (key.is_modifier_key() && symbols.contains(&(key.raw() + 1)))))
    }
}

fn forget(times: &mut VecDeque<Instant>, older_than: Duration) {
    times.retain(|time| time.elapsed() < older_than);
}

fn synthetic(link: &Link) -> Result<HashSet<u16>> {
    let devices = xinput::xi_query_device(&link.x, ALL_DEVICES)?.reply()?.infos;
    let synthetic = devices.iter().filter(|device| String::from_utf8_lossy(&device.name).contains("XTEST"));
    Ok(synthetic.map(|device| device.deviceid).collect())
}
