//! GNOME, through deskgate's Shell extension, which is in `assets/gnome`.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wayland_client::protocol::wl_seat::WlSeat;
use xkeysym::Keysym;

use super::copies::Copies;
use super::keymap::{CAPS_LOCK, Layout, NUM_LOCK, OFFSET};
use super::link::Link;
use super::{Compositor, Expected, Input, PATIENCE, Survey, broken};
use crate::desktop::person::{InputMonitor, InputSeen};
use crate::desktop::{Seat, changed};
use crate::geometry::{Point, Rect};
use crate::outcome::{Refusal, Result, Status};
use crate::policy::{Chord, Modifiers};
use crate::scene::WindowId;

/// Of what is asked and answered. The extension that runs may be older than this program.
const VERSION: u32 = 1;
const STRIP: i32 = 128;

pub struct Gnome {
    link: Link,
    seat: WlSeat,
    extension: Extension,
}

struct Extension(BufReader<UnixStream>);

impl Extension {
    fn connect(link: &Link) -> Result<Self> {
        let absent = || {
            Seat::unsupported(
                "Either the screen is locked, or deskgate's GNOME extension is not running: `deskgate doctor --fix` installs it.",
            )
        };
        let stream = UnixStream::connect(link.socket.with_added_extension("deskgate")).map_err(|_| absent())?;
        stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE)))?;
        let mut extension = Self(BufReader::new(stream));
        (extension.ask::<u32>(json!({"version": null}))? == VERSION).then_some(extension).ok_or_else(absent)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: Value) -> Result<T> {
        self.tell(request).and_then(|()| self.hear())
    }

    fn tell(&mut self, request: Value) -> Result<()> {
        self.0.get_mut().write_all(format!("{request}\n").as_bytes()).map_err(silent)
    }

    fn hear<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        self.0.read_line(&mut line).map_err(silent)?;
        serde_json::from_str(&line)
            .map_err(|_| broken("the screen has been locked, or deskgate's extension has failed"))
    }
}

fn silent(error: std::io::Error) -> Refusal {
    broken(format!("GNOME does not answer ({error})"))
}

impl Gnome {
    pub fn open(link: Link) -> Result<Self> {
        Ok(Self { extension: Extension::connect(&link)?, seat: link.bind(1)?, link })
    }
}

impl Compositor for Gnome {
    fn survey(&mut self, at: Option<Point>) -> Result<Survey> {
        self.extension.ask(json!({"survey": at.map(|at| [at.x, at.y])}))
    }

    fn layout(&mut self) -> Result<Layout> {
        let (group, modifiers): (u32, u32) = self.extension.ask(json!({"layout": null}))?;
        Ok(Layout { keymap: self.link.keymap(&self.seat)?, group, locks: modifiers & (CAPS_LOCK | NUM_LOCK) })
    }

    fn takes_text(&mut self) -> Result<bool> {
        self.extension.ask(json!({"takes_text": null}))
    }

    fn is_taken(&mut self, chord: Chord, code: u32) -> Result<bool> {
        self.extension.ask(json!({"is_taken": [code + OFFSET, mask(chord.modifiers)]}))
    }

    fn send(&mut self, expected: Option<Expected>, input: &[Input]) -> Result<()> {
        match self.extension.ask::<String>(json!({"send": {"expected": expected, "input": input}}))?.as_str() {
            "sent" => self.link.deliver(),
            "changed" => Err(changed()),
            _ => Err(Status::Failed
                .because("The keyboard layout has no key for that character, and the app takes no other text.")),
        }
    }

    fn capture(&mut self, area: Rect, paint: &mut dyn FnMut(Rect, image::RgbaImage) -> Result<()>) -> Result<()> {
        // GNOME hands a picture out only as PNG, which is slow to make. It makes those of strips on several cores.
        let strip = |y: i32| Rect::new(area.x, y, area.w, STRIP.min(area.bottom() - y));
        self.extension.tell(json!({"capture": [area.x, area.y, area.w, area.h, STRIP]}))?;
        for place in (area.y..area.bottom()).step_by(STRIP as usize).map(strip) {
            let mut png = vec![0; self.extension.hear()?];
            self.extension.0.read_exact(&mut png).map_err(broken)?;
            let mut picture = image::load_from_memory(&png).map_err(broken)?.into_rgba8();
            picture.pixels_mut().for_each(|pixel| pixel.0.swap(0, 2));
            paint(place, picture)?;
        }
        self.extension.hear()
    }

    fn copies(&mut self) -> Result<Option<Copies>> {
        self.extension.ask(json!({"copies": null}))
    }

    fn activate(&mut self, window: WindowId) -> Result<()> {
        self.extension.ask(json!({"activate": window}))
    }

    fn place(&mut self, window: WindowId, frame: Option<Rect>) -> Result<()> {
        self.extension.ask(json!({"place": [window, frame.map(|it| [it.x, it.y, it.w, it.h])]}))
    }
}

fn mask(Modifiers { ctrl, alt, shift, logo }: Modifiers) -> u32 {
    u32::from(shift) | u32::from(ctrl) << 2 | u32::from(alt) << 3 | u32::from(logo) << 6
}

pub struct Monitor {
    extension: Extension,
    last: Touch,
}

/// The person's input. The extension names a key only if it is no text.
#[derive(Default, Deserialize)]
struct Touch {
    key: bool,
    button: bool,
    chord: Option<(u32, u32)>,
}

impl Monitor {
    pub fn open(link: &Link) -> Result<Self> {
        let extension = Extension::connect(link)?;
        extension.0.get_ref().set_read_timeout(None)?;
        Ok(Self { extension, last: Touch::default() })
    }
}

impl InputMonitor for Monitor {
    fn listen(&mut self, _: Duration) -> Result<Option<InputSeen>> {
        self.last = self.extension.ask(json!({"listen": null}))?;
        Ok(Some(InputSeen { is_persons: true, is_remote_move: false, key: self.last.key, button: self.last.button }))
    }

    fn are_down(&self, keys: &[Keysym]) -> Result<bool> {
        let Some((pressed, held)) = self.last.chord else { return Ok(false) };
        let lower = |key: Keysym| key.key_char().map_or(key, |c| Keysym::from_char(c.to_ascii_lowercase()));
        let modifiers =
            Modifiers { shift: held & 1 != 0, ctrl: held & 4 != 0, alt: held & 8 != 0, logo: held & 64 != 0 };
        let down: Vec<Keysym> = modifiers.keys().map(|(_, key)| key).chain([lower(Keysym::new(pressed))]).collect();
        Ok(keys.iter().all(|key| down.contains(&lower(*key))))
    }
}
