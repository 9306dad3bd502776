//! Hears the mouse and the keyboard themselves, whoever has the focus or a grab.

use std::collections::HashSet;
use std::time::Duration;

use rustix::event::PollFlags;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{self, XIEventMask};
use x11rb::protocol::xproto::ConnectionExt as _;
use xkeysym::Keysym;

use super::link::Link;
use crate::desktop::Seat;
use crate::desktop::person::InputSeen;
use crate::outcome::Result;

const ALL_DEVICES: u16 = 0;
const ALL_MASTER_DEVICES: u16 = 1;

pub struct InputMonitor {
    link: Link,
    /// The devices that programs send input through, deskgate among them.
    synthetic: HashSet<u16>,
    down: HashSet<(u16, u32)>,
}

impl InputMonitor {
    pub fn open(seat: &Seat) -> Result<Self> {
        let link = Link::open(seat)?;
        let keys = XIEventMask::RAW_KEY_PRESS | XIEventMask::RAW_KEY_RELEASE;
        let touch = XIEventMask::RAW_TOUCH_BEGIN | XIEventMask::RAW_TOUCH_UPDATE | XIEventMask::RAW_TOUCH_END;
        let raw = keys | XIEventMask::RAW_BUTTON_PRESS | XIEventMask::RAW_MOTION | touch;
        let masks = [(ALL_MASTER_DEVICES, raw), (ALL_DEVICES, XIEventMask::HIERARCHY)];
        let masks = masks.map(|(deviceid, mask)| xinput::EventMask { deviceid, mask: vec![mask] });
        xinput::xi_select_events(&link.x, link.root, &masks)?.check()?;
        Ok(Self { synthetic: synthetic(&link)?, link, down: HashSet::new() })
    }

    /// The next input, or `None` if there has been none for a while.
    pub fn listen(&mut self, patience: Duration) -> Result<Option<InputSeen>> {
        loop {
            let (source, key) = match self.link.x.poll_for_event()? {
                Some(Event::XinputRawKeyPress(event)) => {
                    (event.sourceid, self.down.insert((event.sourceid, event.detail)))
                }
                Some(Event::XinputRawKeyRelease(event)) => {
                    self.down.remove(&(event.sourceid, event.detail));
                    (event.sourceid, false)
                }
                Some(Event::XinputRawButtonPress(event) | Event::XinputRawMotion(event)) => (event.sourceid, false),
                Some(Event::XinputRawTouchBegin(event) | Event::XinputRawTouchUpdate(event)) => (event.sourceid, false),
                Some(Event::XinputHierarchy(_)) => {
                    (self.synthetic, self.down) = (synthetic(&self.link)?, HashSet::new());
                    continue;
                }
                Some(_) => continue,
                None if self.link.x.stream().wait(PollFlags::IN, patience)? => continue,
                None => return Ok(None),
            };
            return Ok(Some(InputSeen { physical: !self.synthetic.contains(&source), key }));
        }
    }

    /// Whether all of `keys` are down. A modifier on the right counts for the one on the left.
    pub fn are_down(&self, keys: &[Keysym]) -> Result<bool> {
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

fn synthetic(link: &Link) -> Result<HashSet<u16>> {
    let devices = xinput::xi_query_device(&link.x, ALL_DEVICES)?.reply()?.infos;
    let synthetic = devices.iter().filter(|device| String::from_utf8_lossy(&device.name).contains("XTEST"));
    Ok(synthetic.map(|device| device.deviceid).collect())
}
