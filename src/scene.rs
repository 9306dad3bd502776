//! The windows on a desktop at one moment, and where input would land among them.

use crate::geometry::{Point, Rect};
use crate::policy::{App, Apps, KNOWN_APPS, Standing};

pub type WindowId = u64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WindowKind {
    #[default]
    Normal,
    Dialog,
    /// A menu or drop-down list: it takes input, but never the focus.
    Popup,
    /// A tooltip, notification or drag icon.
    Passive,
    /// A panel or the desktop's background.
    Furniture,
}

#[derive(Clone, Debug, Default)]
pub struct Window {
    pub id: WindowId,
    /// The window manager's frame around it, or `id` again if it has none.
    pub frame: WindowId,
    pub pid: Option<u32>,
    pub app: App,
    pub title: String,
    pub kind: WindowKind,
    /// False while it is minimised or on another workspace.
    pub shown: bool,
    /// The app's own area, without a shadow that it draws.
    pub bounds: Rect,
    /// With the frame or shadow.
    pub outer: Rect,
    /// Where it may paint, and the part of that through which nothing shows.
    pub painted: Vec<Rect>,
    pub solid: Vec<Rect>,
    /// Its app does not know where it is, as on Wayland.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub is_relative: bool,
}

impl Window {
    /// Whether a person would call it a window.
    pub fn is_main(&self) -> bool {
        matches!(self.kind, WindowKind::Normal | WindowKind::Dialog)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub screen: Rect,
    /// From the bottom to the top.
    pub windows: Vec<Window>,
    pub focus: Option<WindowId>,
    /// The system lists no menus. Those of the window in front may have been added as its app reports them.
    pub lacks_popups: bool,
}

impl Scene {
    pub fn window(&self, id: WindowId) -> Option<&Window> {
        self.windows.iter().find(|window| window.id == id)
    }

    pub fn focused(&self) -> Option<&Window> {
        self.window(self.focus?)
    }

    /// The open menus and drop-down lists of a process, the innermost last.
    pub fn popups(&self, pid: Option<u32>) -> impl DoubleEndedIterator<Item = &Window> {
        let open = |window: &Window| window.kind == WindowKind::Popup && !window.painted.is_empty();
        self.windows
            .iter()
            .filter(move |window| open(window) && window.pid == pid && window.outer.overlap(self.screen).is_some())
    }

    pub fn is_locked(&self) -> bool {
        let large = |window: &Window| window.shown && window.outer.area() * 4 >= self.screen.area();
        self.windows.iter().any(|window| large(window) && KNOWN_APPS.is_locker(&window.app))
    }

    /// The parts of the screen in which a hidden app may show.
    pub fn masks(&self, apps: &Apps) -> Vec<Rect> {
        let mut masks: Vec<Rect> = Vec::new();
        for window in &self.windows {
            if apps.standing(&window.app) == Standing::Hidden {
                // Its menu may be open anywhere.
                let is_unbounded = self.lacks_popups && self.focus == Some(window.id);
                masks.extend(window.painted.iter().chain(is_unbounded.then_some(&self.screen)));
            } else {
                for cover in &window.solid {
                    masks = masks.into_iter().flat_map(|mask| mask.without(*cover)).collect();
                }
            }
        }
        masks
    }
}

/// Where a click at one point, or else the next key, would go.
#[derive(Clone, Debug)]
pub struct InputTarget {
    pub at: Option<Point>,
    pub window: Window,
    /// The window's app, unless another has a window embedded at that place.
    pub app: App,
    /// The point is on the window manager's title bar or border.
    pub on_frame: bool,
    /// The system says that this part of the frame closes the window. On X11, only its place tells.
    pub on_close: bool,
    /// The window had the focus when this was worked out.
    pub in_front: bool,
    /// Some program has taken all input of this device for itself, as a menu does.
    pub grabbed: bool,
    /// The back end's evidence. It compares this again at the moment of sending.
    pub trail: Vec<i64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_solid_above_a_hidden_window_lifts_its_mask() {
        let window = |name: &str, rect: Rect, solid: bool| Window {
            app: App::at(name),
            painted: vec![rect],
            solid: if solid { vec![rect] } else { Vec::new() },
            ..Window::default()
        };
        let (left, right) = (Rect::new(0, 0, 10, 10), Rect::new(5, 0, 10, 10));
        let masks = |windows| Scene { windows, ..Scene::default() }.masks(&Apps::default());
        let vault = window("keepassxc", left, true);
        assert_eq!(masks(vec![vault.clone(), window("notes", right, true)]), [Rect::new(0, 0, 5, 10)]);
        assert_eq!(masks(vec![vault.clone(), window("notes", right, false)]), [left]);
        assert_eq!(masks(vec![window("notes", right, true), vault]), [left]);
    }
}
