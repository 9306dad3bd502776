//! What a compositor says of its windows, and the scene that follows from it.

use std::collections::HashMap;

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use serde::Deserialize;

use super::broken;
use crate::geometry::{Point, Rect};
use crate::outcome::Result;
use crate::picture::Frame;
use crate::policy::{App, KNOWN_APPS, is_panel};
use crate::process;
use crate::scene::{InputTarget, Scene, Window, WindowId, WindowKind};

/// What lies under a window can show in its rounded corners.
const CORNER: i32 = 16;
/// Shift, Control, Alt, Super and AltGr, as XKB has them.
const MODIFIERS: u32 = 0b1100_1101;

/// Left, top, width and height, which are not whole numbers on a screen with a fractional scale.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Place(pub [f64; 4]);

impl From<Place> for Rect {
    fn from(Place([x, y, w, h]): Place) -> Self {
        let [left, top, right, bottom] = [x, y, x + w, y + h].map(|edge| edge.round() as i32);
        Self::between(left, top, right, bottom)
    }
}

impl From<Rect> for Place {
    fn from(rect: Rect) -> Self {
        Self([rect.x, rect.y, rect.w, rect.h].map(f64::from))
    }
}

#[derive(Default, Deserialize)]
pub struct Survey {
    /// From the bottom to the top.
    pub windows: Vec<Told>,
    pub monitors: Vec<Place>,
    /// The windows that would get a key, and a click at the point that was asked about. Not the compositor's own.
    pub focus: Option<WindowId>,
    pub under: Option<WindowId>,
    /// An app's menu has all input.
    pub grabbed: bool,
    pub pointer: Option<(f64, f64)>,
    pub modifiers: u32,
    #[serde(default)]
    pub lacks_popups: bool,
}

#[derive(Default, Deserialize)]
pub struct Told {
    pub id: WindowId,
    pub pid: i64,
    pub title: String,
    pub class: String,
    pub kind: WindowKind,
    pub shown: bool,
    /// With the title bar that the compositor may draw, and without it.
    pub frame: Place,
    pub bounds: Place,
    /// What the app draws, shadow included. A window of XWayland has none.
    pub surface: Option<Place>,
    pub drawn: Option<Place>,
    pub opaque: bool,
    /// It may be showing anywhere, as in an overview.
    pub roams: bool,
}

impl Survey {
    pub fn has_modifier(&self) -> bool {
        self.modifiers & MODIFIERS != 0
    }

    /// From left to right.
    pub fn monitors(&self) -> Vec<Rect> {
        let mut monitors: Vec<Rect> = self.monitors.iter().map(|place| Rect::from(*place)).collect();
        monitors.sort_by_key(|monitor| (monitor.x, monitor.y));
        monitors
    }

    pub fn scene(&self) -> Scene {
        let (screen, mut apps) = (Rect::around(&self.monitors()).unwrap_or_default(), HashMap::new());
        let mut windows: Vec<Window> = self.windows.iter().map(|told| told.window(screen, &mut apps)).collect();
        if self.windows.iter().any(|told| told.roams) {
            windows.iter_mut().for_each(|window| window.solid.clear());
        }
        Scene { screen, windows, focus: self.focus, lacks_popups: self.lacks_popups }
    }

    pub fn aim(&self, at: Option<Point>) -> Option<InputTarget> {
        // The compositor would move a point between monitors onto one of them.
        let is_shown = |at| self.monitors().iter().any(|monitor| monitor.contains(at));
        let id = at.map_or(self.focus, |at| self.under.filter(|_| is_shown(at)))?;
        let told = self.windows.iter().find(|told| told.id == id)?;
        let window = told.window(Rect::default(), &mut HashMap::new());
        let on_frame = window.is_main() && at.is_some_and(|at| !window.bounds.contains(at));
        let place = at.into_iter().flat_map(|_| [window.bounds.x.into(), window.bounds.y.into()]);
        let trail = [id as i64, told.pid].into_iter().chain(place).collect();
        let (app, in_front, grabbed) = (window.app.clone(), self.focus == Some(id), self.grabbed);
        Some(InputTarget { at, window, app, on_frame, on_close: false, in_front, grabbed, trail })
    }

    /// The frame with which a window has these bounds.
    pub fn frame_around(&self, id: WindowId, bounds: Option<Rect>) -> Option<Rect> {
        let (told, to) = self.windows.iter().find(|told| told.id == id).zip(bounds)?;
        let (frame, now) = (Rect::from(told.frame), Rect::from(told.bounds));
        Some(Rect::new(to.x + frame.x - now.x, to.y + frame.y - now.y, to.w + frame.w - now.w, to.h + frame.h - now.h))
    }
}

impl Told {
    fn window(&self, screen: Rect, apps: &mut HashMap<u32, App>) -> Window {
        let pid = u32::try_from(self.pid).ok().filter(|pid| *pid > 0);
        let mut app =
            pid.map(|pid| apps.entry(pid).or_insert_with(|| process::identify(pid)).clone()).unwrap_or_default();
        // An id such as org.keepassxc.KeePassXC ends with the app's name.
        app.claims.extend([&*self.class, self.class.rsplit('.').next().unwrap_or_default()].map(str::to_owned));
        app.claims.retain(|claim| !claim.is_empty());
        if app.name.is_empty() {
            app.name.clone_from(&self.class);
        }
        let app = if is_panel(&self.title) { App::own() } else { app };
        let (frame, bounds) = (Rect::from(self.frame), Rect::from(self.bounds));
        let outer = Rect::around(&[frame, self.surface.map_or(frame, Rect::from)]).unwrap_or(frame);
        let painted = if self.roams { Some(screen) } else { self.drawn.map(|drawn| Rect::from(drawn).grown(1, 1)) };
        // No compositor says which of an app's own pixels are see-through. A terminal's often are.
        let is_solid = self.shown && self.opaque && self.kind != WindowKind::Passive && !KNOWN_APPS.is_terminal(&app);
        let solid = [bounds.grown(-CORNER, 0), bounds.grown(0, -CORNER)].into_iter().filter(|_| is_solid).collect();
        let (id, title, kind, shown, painted) =
            (self.id, self.title.clone(), self.kind, self.shown, Vec::from_iter(painted));
        let is_relative = self.surface.is_some();
        Window { id, frame: id, pid, app, title, kind, shown, bounds, outer, painted, solid, is_relative }
    }
}

/// Copies what `frame` has room for of a picture of `place`, which on a scaled screen has more pixels than that.
pub fn paste(frame: &mut Frame, place: Rect, picture: &image::RgbaImage) -> Result<()> {
    let Some(part) = place.overlap(frame.area) else { return Ok(()) };
    let (size, mut scaled) = ((place.w as u32, place.h as u32), None);
    if picture.dimensions() != size {
        let source = ImageRef::new(picture.width(), picture.height(), picture, PixelType::U8x4).map_err(broken)?;
        // A wider filter would carry a hidden window's pixels beyond its mask.
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Box)).use_alpha(false);
        let target = scaled.insert(Image::new(size.0, size.1, PixelType::U8x4));
        Resizer::new().resize(&source, target, &options).map_err(broken)?;
    }
    let from = scaled.as_ref().map_or(&**picture, Image::buffer).chunks_exact(place.w as usize * 4);
    let to = frame.pixels.chunks_exact_mut(frame.area.w as usize * 4).skip((part.y - frame.area.y) as usize);
    let span = |whole: Rect| (part.x - whole.x) as usize * 4..(part.right() - whole.x) as usize * 4;
    for (to, from) in to.zip(from.skip((part.y - place.y) as usize)).take(part.h as usize) {
        to.get_mut(span(frame.area))
            .zip(from.get(span(place)))
            .into_iter()
            .for_each(|(to, from)| to.copy_from_slice(from));
    }
    Ok(())
}
