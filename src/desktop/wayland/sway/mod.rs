//! sway: its IPC reports the windows and clicks, and a virtual keyboard with a keymap of its own types.

mod screencopy;
mod tree;

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::time::{ClockId, clock_gettime};
use wayland_client::delegate_noop;
use wayland_client::protocol::wl_pointer::Axis;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_v1::ZwlrVirtualPointerV1;
use xkeysym::Keysym;

pub use self::screencopy::Copy;
use super::keymap::{Layout, NUM_LOCK};
use super::link::{Heard, Link};
use super::{Compositor, Expected, Input, PATIENCE, Survey, broken};
use crate::desktop::changed;
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status, log_failure};
use crate::policy::Chord;
use crate::scene::WindowId;

const SYMBOLS: &str = "pc+us";
/// The keys that stand for characters which the keymap lacks: the letters' three rows, by name and first code.
const ROWS: [(&str, u32, u32); 3] = [("AD", 16, 10), ("AC", 30, 9), ("AB", 44, 7)];
pub const SPARE_KEYS: usize = 26;
/// Each modifier's code, its mask, and its name in a binding.
const MODIFIERS: [(u32, u32, &str); 4] = [(42, 1, "Shift"), (29, 4, "Control"), (56, 8, "Mod1"), (125, 64, "Mod4")];
/// A button that no mouse has.
const PROBE: &str = "BTN_TASK";
/// Marks of the window under the pointer, of the same if it has the focus too, and with a server's pid, of the window in
/// which that holds a button down.
const UNDER: &str = "_deskgate_under";
const READY: &str = "_deskgate_ready";
const PRESSED: &str = "_deskgate_pressed_";
/// One notch of a wheel.
const NOTCH: f64 = 15.0;

pub struct Sway {
    link: Link,
    ipc: swayipc::Connection,
    keyboard: ZwpVirtualKeyboardV1,
    pointer: ZwlrVirtualPointerV1,
    /// The keys that the keymap has in place of its own.
    spares: String,
    held: u32,
    is_pressed: bool,
    at: Option<(f64, f64)>,
    screen: Rect,
}

/// Where sway listens, which clients often do not pass on.
pub fn socket(link: &Link) -> Option<PathBuf> {
    let usual = std::fs::read_dir(link.socket.parent()?).ok()?.flatten().map(|entry| entry.path());
    let is_its = |path: &PathBuf| {
        path.to_str().is_some_and(|it| it.contains("/sway-ipc.") && it.ends_with(&format!(".{}.sock", link.pid)))
    };
    usual.filter(is_its).chain(std::env::var_os("SWAYSOCK").map(PathBuf::from)).next()
}

pub fn keymap(symbols: &str, keys: &str) -> String {
    format!(
        "xkb_keymap {{ xkb_keycodes {{ include \"evdev+aliases(qwerty)\" }}; xkb_types {{ include \"complete\" }};\n\
         xkb_compat {{ include \"complete\" }}; xkb_symbols {{ include \"{symbols}\" {keys} }}; }};"
    )
}

impl Sway {
    pub fn open(link: Link) -> Result<Self> {
        let stream = UnixStream::connect(socket(&link).unwrap_or_default()).map_err(broken)?;
        stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE)))?;
        let (seat, handle) = (link.bind(1)?, link.handle());
        let keyboard = link.bind::<ZwpVirtualKeyboardManagerV1>(1)?.create_virtual_keyboard(&seat, &handle, ());
        let pointer = link.bind::<ZwlrVirtualPointerManagerV1>(1)?.create_virtual_pointer(Some(&seat), &handle, ());
        let (spares, held, is_pressed, at, screen) = Default::default();
        let mut sway = Self { link, ipc: stream.into(), keyboard, pointer, spares, held, is_pressed, at, screen };
        let has_ended =
            |mark: &String| mark.strip_prefix(PRESSED).is_some_and(|pid| !Path::new("/proc").join(pid).exists());
        for mark in sway.ipc.get_marks().map_err(broken)?.into_iter().filter(has_ended) {
            sway.run(&format!("seat - cursor release BTN_LEFT; unmark {mark}"))?;
        }
        sway.upload()?;
        sway.link.deliver()?;
        Ok(sway)
    }

    fn upload(&mut self) -> Result<()> {
        let text = keymap(SYMBOLS, &self.spares) + "\0";
        let mut file = std::fs::File::from(memfd_create("keymap", MemfdFlags::CLOEXEC).map_err(broken)?);
        file.write_all(text.as_bytes())?;
        self.keyboard.keymap(1, file.as_fd(), text.len() as u32);
        Ok(())
    }

    fn use_spares(&mut self, spares: String) -> Result<()> {
        if std::mem::replace(&mut self.spares, spares) == self.spares { Ok(()) } else { self.upload() }
    }

    /// sway's bindings need exactly their own modifiers. Num Lock, which apps ignore, is held so that none matches.
    fn hold(&self, shields: bool) {
        self.keyboard.modifiers(self.held | if shields { NUM_LOCK } else { 0 }, 0, 0, 0);
    }

    /// Whether each command was carried out. sway runs them all before it listens to anyone else.
    fn run(&mut self, commands: &str) -> Result<Vec<bool>> {
        Ok(self.ipc.run_command(commands).map_err(broken)?.iter().map(Result::is_ok).collect())
    }

    /// The tree shows neither panels nor notifications. So a binding for a button that no app knows marks the window
    /// that sway itself finds at the point, and the `clicks` depend on that mark. The pointer always moves a little, since
    /// XWayland has it in the wrong place once a window has been put under it.
    fn click(&mut self, Expected { at, under, focus }: Expected, clicks: &str) -> Result<()> {
        let ((x, y), window) = at.zip(under).ok_or_else(changed)?;
        // sway counts from the corner of all monitors here.
        let (x, y) = (x - self.screen.x, y - self.screen.y);
        let held = MODIFIERS.iter().filter(|(_, mask, _)| self.held & mask != 0).map(|(.., name)| *name);
        let chord = held.chain(["Mod2", PROBE]).join("+");
        let (press, release) = (format!("--whole-window {chord}"), format!("--whole-window --release {chord}"));
        let focused = if focus.is_some() { "con_id=__focused__" } else { "" };
        let done = self.run(&format!(
            "bindsym {press} mark --add {UNDER}; bindsym {release} nop; \
             seat - cursor set {x}.5 {y}.5; seat - cursor set {x}.25 {y}.25; \
             seat - cursor press {PROBE}; seat - cursor release {PROBE}; unbindsym {press}; unbindsym {release}; \
             [con_mark=^{UNDER}$ {focused}] mark --add {READY}; [con_mark=^{READY}$ con_id={window}] {clicks}; \
             unmark {UNDER}; unmark {READY}"
        ))?;
        if done.iter().all(|is_done| *is_done) {
            return Ok(());
        }
        // An older sway gives up at criteria that match nothing.
        self.run(&format!("unmark {UNDER}; unmark {READY}"))?;
        Err(Status::Stale.because("Something else is over that point, such as a notification, so nothing was sent."))
    }

    fn carry_out(&mut self, input: &Input) -> Result<()> {
        let now = clock_gettime(ClockId::Monotonic);
        let time = (now.tv_sec * 1000 + now.tv_nsec / 1_000_000) as u32;
        match *input {
            Input::Move(x, y) => {
                let Rect { x: left, y: top, w, h } = self.screen;
                // The middle of the pixel, so that rounding cannot take it to the one before.
                let [x, y, w, h] = [(x - left) * 4 + 1, (y - top) * 4 + 1, w * 4, h * 4].map(|n| n as u32);
                self.pointer.motion_absolute(time, x, y, w, h);
                self.pointer.frame();
            }
            Input::Wheel(right, down) => {
                let (axis, notches) =
                    if right == 0 { (Axis::VerticalScroll, down) } else { (Axis::HorizontalScroll, right) };
                self.pointer.axis_discrete(time, axis, f64::from(notches) * NOTCH, notches);
                self.pointer.frame();
            }
            Input::Button(..) => {
                self.link.sync().and_then(|()| self.run(&button(input).unwrap_or_default())).map(drop)?
            }
            Input::Key(code, down) => {
                self.use_spares(String::new())?;
                self.hold(true);
                self.keyboard.key(time, code, down.into());
                let mask = MODIFIERS.iter().find(|(own, ..)| *own == code).map_or(0, |(_, mask, _)| *mask);
                self.held = if down { self.held | mask } else { self.held & !mask };
                self.hold(true);
            }
            Input::Text(ref text) => {
                let keys =
                    ROWS.iter().flat_map(|(row, first, count)| (0..*count).map(move |nth| (row, nth + 1, first + nth)));
                let keys: Vec<_> = text.chars().unique().zip(keys).collect();
                let line = |(c, (row, nth, _)): &(char, _)| {
                    format!(
                        "replace key <{row}{nth:02}> {{ type = \"ONE_LEVEL\", [{:#x}] }};",
                        Keysym::from_char(*c).raw()
                    )
                };
                self.use_spares(keys.iter().map(line).join("\n"))?;
                self.hold(true);
                for (_, (.., code)) in text.chars().filter_map(|c| keys.iter().find(|(own, _)| *own == c)) {
                    [1, 0].into_iter().for_each(|state| self.keyboard.key(time, *code, state));
                }
            }
        }
        Ok(())
    }
}

impl Drop for Sway {
    /// A button that was pressed through the IPC would outlast the connection.
    fn drop(&mut self) {
        if self.is_pressed {
            let release = format!("seat - cursor release BTN_LEFT; unmark {PRESSED}{}", std::process::id());
            log_failure("letting go of a button", self.run(&release));
        }
    }
}

fn button(input: &Input) -> Option<String> {
    let Input::Button(code, down) = *input else { return None };
    let name = ["BTN_LEFT", "BTN_RIGHT", "BTN_MIDDLE"].get(code as usize & 3)?;
    Some(format!("seat - cursor {} {name}", if down { "press" } else { "release" }))
}

impl Compositor for Sway {
    fn survey(&mut self, at: Option<Point>) -> Result<Survey> {
        let survey = tree::survey(&self.ipc.get_tree().map_err(broken)?, at);
        self.screen = Rect::around(&survey.monitors()).unwrap_or_default();
        Ok(Survey { pointer: self.at, ..survey })
    }

    fn layout(&mut self) -> Result<Layout> {
        Ok(Layout { keymap: keymap(SYMBOLS, ""), group: 0, locks: NUM_LOCK })
    }

    fn takes_text(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn is_taken(&mut self, _: Chord, _: u32) -> Result<bool> {
        Ok(false)
    }

    fn send(&mut self, expected: Option<Expected>, input: &[Input]) -> Result<()> {
        let (held, mut rest) = (self.held, input.iter().collect_vec());
        if let Some(expected) = expected.filter(|expected| expected.at.is_some() && !self.is_pressed) {
            let pressed = rest.extract_if(.., |input| matches!(input, Input::Key(_, true))).collect_vec();
            pressed.iter().try_for_each(|key| self.carry_out(key))?;
            self.hold(true);
            self.link.sync()?;
            let clicks = rest.extract_if(.., |input| button(input).is_some()).filter_map(button).collect_vec();
            if let Err(refusal) = self.click(expected, &["nop".into()].into_iter().chain(clicks).join(", ")) {
                let released =
                    pressed.iter().filter_map(|key| if let Input::Key(code, _) = key { Some(*code) } else { None });
                released.rev().try_for_each(|code| self.carry_out(&Input::Key(code, false)))?;
                self.held = held;
                self.hold(false);
                return self.link.sync().and(Err(refusal));
            }
        }
        rest.into_iter().try_for_each(|input| self.carry_out(input))?;
        self.hold(false);
        let was_pressed = self.is_pressed;
        for input in input {
            match *input {
                Input::Move(x, y) => self.at = Some((x.into(), y.into())),
                Input::Button(_, down) => self.is_pressed = down,
                _ => {}
            }
        }
        if self.is_pressed != was_pressed {
            let verb = if self.is_pressed { "mark --add" } else { "unmark" };
            self.run(&format!("{verb} {PRESSED}{}", std::process::id()))?;
        }
        self.link.deliver()
    }

    fn capture(&mut self, area: Rect, paint: &mut dyn FnMut(Rect, image::RgbaImage) -> Result<()>) -> Result<()> {
        for output in self.ipc.get_outputs().map_err(broken)?.into_iter().filter(|output| output.active) {
            let place = tree::rect(output.rect);
            if place.overlap(area).is_some() {
                paint(place, screencopy::take(&mut self.link, &output.name, output.transform.as_deref())?)?;
            }
        }
        Ok(())
    }

    fn activate(&mut self, window: WindowId) -> Result<()> {
        self.run(&format!("[con_id={window}] focus")).map(drop)
    }

    /// A tiled window is made to float, as it can have no place of its own otherwise.
    fn place(&mut self, window: WindowId, frame: Option<Rect>) -> Result<()> {
        let to =
            |Rect { x, y, w, h }| format!("floating enable, resize set {w} px {h} px, move absolute position {x} {y}");
        self.run(&format!("[con_id={window}] {}", frame.map_or("floating disable".into(), to))).map(drop)
    }
}

delegate_noop!(Heard: ZwpVirtualKeyboardManagerV1);
delegate_noop!(Heard: ZwpVirtualKeyboardV1);
delegate_noop!(Heard: ZwlrVirtualPointerManagerV1);
delegate_noop!(Heard: ZwlrVirtualPointerV1);
