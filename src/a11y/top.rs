//! The accessible top-level that stands for a window.

use super::tree::{Node, NodeId};
use crate::geometry::{Point, Rect};
use crate::scene::{Window, WindowKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolkit {
    /// GTK 3, and whatever else speaks through ATK, such as LibreOffice.
    Atk,
    Gtk4,
    Qt,
    Chromium,
    /// Firefox and its kin.
    Gecko,
    /// Any app on Windows or macOS, where the system stands between.
    #[cfg(any(test, not(target_os = "linux")))]
    System,
}

/// A top-level, and how its coordinates relate to the screen's.
#[derive(Clone, Debug)]
pub struct Top {
    pub id: NodeId,
    pub toolkit: Toolkit,
    pub kind: WindowKind,
    pub bounds: Rect,
    pub title: String,
    /// The app draws its own title bar.
    pub own_title: bool,
    pub scale: f64,
    pub offset: Point,
    /// The app has a modal dialog open that is not this window.
    pub behind_dialog: bool,
    /// The app is a browser, whichever toolkit shows this window.
    pub of_browser: bool,
}

impl Top {
    /// LibreOffice's own widgets hang from a second node for the same window.
    pub fn is(&self, root: &Node) -> bool {
        let is_named = self.toolkit == Toolkit::Atk && !self.title.is_empty() && root.name == self.title;
        root.id == self.id || (is_named && root.bounds.is_some_and(|bounds| bounds.contains(self.bounds.centre())))
    }

    pub fn to_screen(&self, rect: Rect) -> Rect {
        scaled(rect, self.scale).moved(self.offset.x, self.offset.y)
    }

    /// The arguments of `GetAccessibleAtPoint`.
    pub fn to_app(&self, point: Point) -> (i32, i32, u32) {
        let back = |at: i32| (f64::from(at) / self.scale).floor() as i32;
        (back(point.x - self.offset.x), back(point.y - self.offset.y), self.toolkit.coordinates())
    }

    /// For a popup whose nodes are placed as if it were at `claimed`.
    pub fn shifted(&self, claimed: Rect, popup: &Window) -> Self {
        let offset =
            Point { x: self.offset.x + popup.outer.x - claimed.x, y: self.offset.y + popup.outer.y - claimed.y };
        Self { offset, ..self.clone() }
    }

    /// Where a widget, or one inside it, may take a click.
    pub fn reach(&self, bounds: Rect) -> Rect {
        match self.toolkit {
            // It reports a widget without its padding.
            Toolkit::Gtk4 => bounds.grown(32, 12),
            // LibreOffice may place the panes that fill its window too high.
            Toolkit::Atk if bounds.area() * 5 > self.bounds.area() * 4 => bounds.grown(0, (40.0 * self.scale) as i32),
            _ => bounds,
        }
    }

    pub fn is_corner(&self, button: Rect) -> bool {
        let (reach, at) = ((50.0 * self.scale) as i32, button.centre());
        self.own_title
            && at.y < self.bounds.y + reach * 4 / 5
            && (at.x < self.bounds.x + reach || at.x > self.bounds.right() - reach)
    }
}

impl Toolkit {
    pub fn shows_pages(self) -> bool {
        matches!(self, Self::Chromium | Self::Gecko)
    }

    /// GTK 4 knows positions only within its window.
    pub fn coordinates(self) -> u32 {
        u32::from(self == Self::Gtk4)
    }
}

pub fn scaled(rect: Rect, scale: f64) -> Rect {
    let [x, y, w, h] = [rect.x, rect.y, rect.w, rect.h].map(|n| (f64::from(n) * scale).round() as i32);
    Rect::new(x, y, w, h)
}
