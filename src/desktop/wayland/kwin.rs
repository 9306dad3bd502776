//! KDE Plasma: a script in KWin reports the windows, and KWin's own interfaces send input and take pictures.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wayland_client::delegate_noop;
use wayland_client::protocol::wl_seat::WlSeat;
use wayland_protocols_plasma::fake_input::client::org_kde_kwin_fake_input::OrgKdeKwinFakeInput;
use wayland_protocols_plasma::keystate::client::org_kde_kwin_keystate::{Event, OrgKdeKwinKeystate};
use xkeysym::Keysym;
use zbus::{Connection, DynamicType, Message, MessageStream, OwnedVariant, Type};

use super::keymap::{CAPS_LOCK, Layout, NUM_LOCK, SHIFT};
use super::link::{Heard, Link, on_events};
use super::{Compositor, Expected, Input, PATIENCE, Survey, broken};
use crate::desktop::{Seat, x11};
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::policy::Chord;
use crate::runtime::Local;
use crate::scene::{Window, WindowId, WindowKind};

const SCRIPT: &str = include_str!("../../../assets/kwin/script.js");
const KWIN: &str = "org.kde.KWin";
/// The script unloads itself after 20 s without a question, before its call would time out.
const LASTS: Duration = Duration::from_secs(15);
/// One notch of a wheel.
const NOTCH: f64 = 15.0;

pub struct Kwin {
    link: Link,
    seat: WlSeat,
    input: OrgKdeKwinFakeInput,
    keys: OrgKdeKwinKeystate,
    bus: Connection,
    /// A script cannot be called. It calls, and gets the next question as the answer.
    calls: MessageStream,
    waiting: Option<(Message, Instant)>,
    session: Seat,
    x11: Option<x11::Link>,
    runtime: Local,
}

impl Kwin {
    pub fn open(link: Link, session: Seat) -> Result<Self> {
        let refused =
            |_| Seat::unsupported("KWin has not been told to trust deskgate: `deskgate doctor --fix` does that.");
        let (input, keys): (OrgKdeKwinFakeInput, _) = (link.bind(4).map_err(refused)?, link.bind(5).map_err(refused)?);
        input.authenticate(env!("CARGO_PKG_NAME").into(), env!("CARGO_PKG_DESCRIPTION").into());
        let runtime = Local::new()?;
        let (bus, calls) = within(&runtime, async {
            let bus = Connection::session().await?;
            let name = "org.freedesktop.DBus";
            let owner = bus.call_method(Some(name), "/org/freedesktop/DBus", Some(name), "GetNameOwner", &KWIN).await?;
            let rule = format!("type='method_call',sender='{}',member='Next'", owner.body().deserialize::<&str>()?);
            Ok((bus.clone(), MessageStream::for_match_rule(rule.as_str(), &bus, None).await?))
        })?;
        Ok(Self { seat: link.bind(1)?, link, input, keys, runtime, bus, calls, waiting: None, session, x11: None })
    }

    /// `method` is the name of the interface and its own, with a dot between them.
    fn call<R: DeserializeOwned + Type>(
        &self,
        to: (&str, &str),
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Result<R> {
        let (interface, method) = method.rsplit_once('.').unwrap_or_default();
        let call = self.bus.call_method(Some(to.0), to.1, Some(interface), method, body);
        within(&self.runtime, async { call.await?.body().deserialize() })
    }

    fn ask<T: DeserializeOwned>(&mut self, request: Value) -> Result<T> {
        let waiting = match self.waiting.take().filter(|(_, since)| since.elapsed() < LASTS) {
            Some((waiting, _)) => waiting,
            None => self.load()?,
        };
        within(&self.runtime, self.bus.reply(&waiting.header(), &request.to_string()))?;
        let next = self.next()?;
        let answer = serde_json::from_str(next.body().deserialize().map_err(broken)?).map_err(broken);
        self.waiting = Some((next, Instant::now()));
        answer
    }

    fn next(&mut self) -> Result<Message> {
        within(&self.runtime, async { self.calls.next().await.transpose() })?
            .ok_or_else(|| broken("the session bus has gone"))
    }

    fn load(&mut self) -> Result<Message> {
        let mut file = tempfile::Builder::new().prefix("deskgate-").suffix(".js").tempfile()?;
        let (path, own) = (file.path().display().to_string(), self.bus.unique_name().map(ToString::to_string));
        write!(file, "{SCRIPT}\nserve({}, {});\n", json!(own), json!(path))?;
        self.call::<i32>((KWIN, "/Scripting"), "org.kde.kwin.Scripting.loadScript", &(&path, &path))?;
        self.call::<()>((KWIN, "/Scripting"), "org.kde.kwin.Scripting.start", &())?;
        self.next()
    }

    fn modifiers(&mut self) -> Result<u32> {
        self.keys.fetchStates();
        self.link.sync().map(|()| self.link.heard.modifiers)
    }
}

impl Compositor for Kwin {
    fn survey(&mut self, at: Option<Point>) -> Result<Survey> {
        let modifiers = self.modifiers()?;
        let mut survey = Survey { modifiers, ..self.ask(json!({"survey": at.map(|at| [at.x, at.y])}))? };
        // KWin believes the pid that a window of XWayland claims, and does not say which window of the X server it is.
        if survey.windows.iter().any(|told| told.surface.is_none()) {
            let link = self.x11.take().map_or_else(|| x11::Link::open_xwayland(&self.session), Ok)?;
            let real = self.x11.insert(link).scene()?.windows;
            for told in survey.windows.iter_mut().filter(|told| told.surface.is_none()) {
                let has_class = |it: &Window| {
                    told.class.is_empty() || it.app.claims.iter().any(|claim| claim.eq_ignore_ascii_case(&told.class))
                };
                let is_popup = |kind| matches!(kind, WindowKind::Popup | WindowKind::Passive);
                let may_be = |it: &&Window| {
                    has_class(it)
                        && is_popup(it.kind) == is_popup(told.kind)
                        && (is_popup(it.kind) || told.title.starts_with(it.title.trim()))
                };
                let pid = real.iter().filter(may_be).map(|it| it.pid).all_equal_value();
                told.pid = pid.ok().flatten().unwrap_or_default().into();
            }
        }
        Ok(survey)
    }

    fn layout(&mut self) -> Result<Layout> {
        // With a single layout, nothing answers there.
        let group = self.call((KWIN, "/Layouts"), "org.kde.KeyboardLayouts.getLayout", &()).unwrap_or(0);
        Ok(Layout { keymap: self.link.keymap(&self.seat)?, group, locks: self.modifiers()? & (CAPS_LOCK | NUM_LOCK) })
    }

    fn takes_text(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn is_taken(&mut self, chord: Chord, _: u32) -> Result<bool> {
        let Some(key) = chord.key.and_then(qt_key) else { return Ok(chord.key != Some(Keysym::Menu)) };
        let held = chord.modifiers;
        let key = key | i32::from(held.shift) << 25 | i32::from(held.ctrl) << 26 | i32::from(held.alt) << 27;
        let method = "org.kde.KGlobalAccel.action";
        Ok(!self.call::<Vec<String>>(("org.kde.kglobalaccel", "/kglobalaccel"), method, &key)?.is_empty())
    }

    fn send(&mut self, _: Option<Expected>, input: &[Input]) -> Result<()> {
        for input in input {
            match *input {
                Input::Move(x, y) => self.input.pointer_motion_absolute(x.into(), y.into()),
                Input::Button(code, down) => self.input.button(code, down.into()),
                Input::Wheel(0, down) => self.input.axis(0, f64::from(down) * NOTCH),
                Input::Wheel(right, _) => self.input.axis(1, f64::from(right) * NOTCH),
                Input::Key(code, down) => self.input.keyboard_key(code, down.into()),
                Input::Text(_) => return Err(super::keymap::missing(Keysym::a)),
            }
        }
        self.link.deliver()
    }

    fn capture(&mut self, area: Rect, paint: &mut dyn FnMut(Rect, image::RgbaImage) -> Result<()>) -> Result<()> {
        let ((mut ours, theirs), mut bytes) = (UnixStream::pair()?, Vec::new());
        let body = (
            area.x,
            area.y,
            area.w as u32,
            area.h as u32,
            HashMap::<&str, zbus::Variant>::new(),
            zbus::Fd::from(theirs.as_fd()),
        );
        let about: HashMap<String, OwnedVariant> = self
            .call((KWIN, "/org/kde/KWin/ScreenShot2"), "org.kde.KWin.ScreenShot2.CaptureArea", &body)
            .map_err(|why| {
                Status::Failed.because("KWin takes pictures only when it draws with OpenGL.").followed_by(&why.what)
            })?;
        drop(theirs);
        ours.set_read_timeout(Some(PATIENCE)).and_then(|()| ours.read_to_end(&mut bytes)).map_err(broken)?;
        let number = |name| about.get(name).and_then(|value| u32::try_from(value).ok()).unwrap_or_default();
        let mut picture = image::RgbaImage::from_raw(number("width"), number("height"), bytes)
            .filter(|picture| number("stride") == picture.width() * 4)
            .ok_or_else(|| broken("its picture is cut short"))?;
        // Qt's numbers for formats with blue first, and with red first.
        match number("format") {
            4..=6 => {}
            16..=18 => picture.pixels_mut().for_each(|pixel| pixel.0.swap(0, 2)),
            other => return Err(broken(format!("its picture has the format {other}"))),
        }
        paint(area, picture)
    }

    fn activate(&mut self, window: WindowId) -> Result<()> {
        self.ask(json!({"activate": window}))
    }

    fn place(&mut self, window: WindowId, frame: Option<Rect>) -> Result<()> {
        self.ask(json!({"place": [window, frame.map(|it| [it.x, it.y, it.w, it.h])]}))
    }
}

fn within<T>(runtime: &Local, work: impl Future<Output = zbus::Result<T>>) -> Result<T> {
    let done = runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await });
    done.map_err(|_| broken("KWin does not answer"))?.map_err(broken)
}

/// Qt's number for a key.
fn qt_key(key: Keysym) -> Option<i32> {
    use Keysym as K;
    const FIRST: [Keysym; 10] = [
        K::Escape,
        K::Tab,
        K::ISO_Left_Tab,
        K::BackSpace,
        K::Return,
        K::KP_Enter,
        K::Insert,
        K::Delete,
        K::Pause,
        K::Print,
    ];
    const MOVING: [Keysym; 8] = [K::Home, K::End, K::Left, K::Up, K::Right, K::Down, K::Page_Up, K::Page_Down];
    let nth = |keys: &[Keysym], from: usize| keys.iter().position(|it| *it == key).map(|nth| (from + nth) as u32);
    let function = key.is_function_key().then(|| 0x30 + key.raw() - K::F1.raw());
    let named = nth(&FIRST, 0).or(nth(&MOVING, 0x10)).or(function).map(|number| 0x0100_0000 + number);
    named.or_else(|| key.key_char()?.to_uppercase().next().map(u32::from)).map(|number| number as i32)
}

delegate_noop!(Heard: OrgKdeKwinFakeInput);
on_events!(OrgKdeKwinKeystate, (), |heard, event, _| {
    // Caps Lock, Num Lock, Scroll Lock, Alt, Control, Shift, Meta and AltGr.
    const MASKS: [u32; 8] = [CAPS_LOCK, NUM_LOCK, 0, 8, 4, SHIFT, 64, 128];
    if let Event::StateChanged { key, state } = event {
        let mask = MASKS.get(key as usize).copied().unwrap_or_default();
        heard.modifiers = heard.modifiers & !mask | if state == 0 { 0 } else { mask };
    }
});
