//! Finds the accessible top-level that is a given window. Wrong answers come without an error, so any doubt is `Blind`.

use futures_util::future::join_all;

use super::Blind;
use super::bus::{ACCESSIBLE, Asker, COMPONENT};
use super::roles::{self, State, States};
use super::tree::{Node, NodeId};
use crate::desktop::{Point, Rect, Window, WindowKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolkit {
    /// GTK 3, and whatever else speaks through ATK, such as LibreOffice.
    Atk,
    Gtk4,
    Qt,
    Chromium,
}

#[derive(Clone, Debug)]
pub struct Application {
    pub root: NodeId,
    pub toolkit: Toolkit,
}

/// A top-level, and how its coordinates relate to the screen's.
#[derive(Clone, Debug)]
pub struct Top {
    pub id: NodeId,
    pub toolkit: Toolkit,
    pub kind: WindowKind,
    pub bounds: Rect,
    title: String,
    /// The app draws its own title bar.
    own_title: bool,
    scale: f64,
    offset: Point,
    /// The app has a modal dialog open that is not this window.
    pub behind_dialog: bool,
}

impl Top {
    /// LibreOffice's own widgets hang from a second node for the same window.
    pub fn is(&self, root: &Node) -> bool {
        root.id == self.id
            || (self.toolkit == Toolkit::Atk
                && !self.title.is_empty()
                && root.name == self.title
                && root.bounds.is_some_and(|bounds| bounds.contains(self.bounds.centre())))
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

    pub fn is_corner(&self, button: Rect) -> bool {
        let (reach, at) = ((50.0 * self.scale) as i32, button.centre());
        self.own_title
            && at.y < self.bounds.y + reach * 4 / 5
            && (at.x < self.bounds.x + reach || at.x > self.bounds.right() - reach)
    }
}

impl Toolkit {
    /// GTK 4 knows positions only within its window.
    fn coordinates(self) -> u32 {
        u32::from(self == Self::Gtk4)
    }
}

impl Asker<'_> {
    pub async fn application(&self, root: NodeId) -> Option<Application> {
        let toolkit = match self.get::<String>(&root, "org.a11y.atspi.Application", "ToolkitName").await?.as_str() {
            "GTK" => Toolkit::Gtk4,
            "Qt" => Toolkit::Qt,
            "Chromium" => Toolkit::Chromium,
            _ => Toolkit::Atk,
        };
        if toolkit == Toolkit::Chromium {
            // Chromium fills its tree only once somebody asks this.
            self.call::<std::collections::HashMap<String, String>>(&root, ACCESSIBLE, "GetAttributes", &()).await;
        }
        Some(Application { root, toolkit })
    }

    pub async fn extents(&self, node: &NodeId, toolkit: Toolkit) -> Option<Rect> {
        let (x, y, w, h): (i32, i32, i32, i32) =
            self.call(node, COMPONENT, "GetExtents", &toolkit.coordinates()).await?;
        Some(Rect::new(x, y, w, h))
    }

    pub async fn states(&self, node: &NodeId) -> Option<States> {
        let words: Vec<u32> = self.call(node, ACCESSIBLE, "GetState", &()).await?;
        Some(States::from_words(&words)).filter(|states| !states.has(State::Defunct))
    }

    /// `focused` is whether the window has the focus, which tells twins of one size and title apart.
    pub async fn top(&self, app: &Application, window: &Window, focused: bool) -> Result<Top, Blind> {
        let toolkit = app.toolkit;
        let read = async |id: NodeId| {
            let (extents, states) = tokio::join!(self.extents(&id, toolkit), self.states(&id));
            Some((id, extents?, states.filter(|states| toolkit == Toolkit::Gtk4 || states.has(State::Showing))?))
        };
        let all: Vec<_> =
            join_all(self.children(&app.root).await.into_iter().map(read)).await.into_iter().flatten().collect();
        let mut fitting: Vec<_> = all
            .iter()
            .filter_map(|(id, extents, states)| Some((id, *states, fit(toolkit, *extents, window)?)))
            .collect();
        if fitting.len() > 1 {
            let names = join_all(fitting.iter().map(|(id, ..)| self.get::<String>(id, ACCESSIBLE, "Name"))).await;
            let titled = fitting.iter().zip(names).filter(|(_, name)| name.as_ref() == Some(&window.title));
            fitting = Some(titled.map(|(top, _)| *top).collect::<Vec<_>>())
                .filter(|titled| !titled.is_empty())
                .unwrap_or(fitting);
        }
        if fitting.len() > 1 {
            fitting.retain(|(_, states, _)| states.has(State::Active) == focused);
        }
        let [(id, states, (scale, offset))] = fitting[..] else {
            return Err(if self.is_late() { Blind::Frozen } else { Blind::NoMatch });
        };
        // A list's search box is a modal top-level too, but never gets the focus.
        let modals = all
            .iter()
            .filter(|(other, extents, states)| other != id && states.has(State::Modal) && !extents.is_empty());
        let roles = join_all(modals.map(|(other, ..)| self.call::<u32>(other, ACCESSIBLE, "GetRole", &()))).await;
        let modal = roles.iter().any(|role| *role != Some(roles::BARE_WINDOW));
        Ok(Top {
            id: id.clone(),
            toolkit,
            kind: window.kind,
            bounds: window.bounds,
            title: window.title.clone(),
            own_title: window.bounds.y - window.outer.y < 10 || window.frame == window.id || toolkit == Toolkit::Gtk4,
            scale,
            offset,
            behind_dialog: modal && !states.has(State::Modal) && window.kind == WindowKind::Normal,
        })
    }
}

fn scaled(rect: Rect, scale: f64) -> Rect {
    let [x, y, w, h] = [rect.x, rect.y, rect.w, rect.h].map(|n| (f64::from(n) * scale).round() as i32);
    Rect::new(x, y, w, h)
}

/// The scale and offset under which a top-level with these extents is the window, if there are any.
fn fit(toolkit: Toolkit, extents: Rect, window: &Window) -> Option<(f64, Point)> {
    let (inner, outer) = (window.bounds, window.outer);
    if extents.is_empty() {
        return None;
    }
    if toolkit == Toolkit::Gtk4 {
        // Without a compositor, a border of a few pixels stands where the shadow would be.
        let scale = (inner.w / extents.w).max(1);
        let (dx, dy) = (inner.w - extents.w * scale, inner.h - extents.h * scale);
        let fits = (0..=16 * scale).contains(&dx) && (dx - dy).abs() <= 2 * scale;
        return fits.then(|| {
            (
                f64::from(scale),
                Point { x: inner.x + dx / 2 - extents.x * scale, y: inner.y + dy / 2 - extents.y * scale },
            )
        });
    }
    // Some report the frame and some what is inside it; on a scaled screen, in units larger than pixels.
    let fractions = [inner, outer].map(|rect| (f64::from(rect.w) / f64::from(extents.w) * 20.0).round() / 20.0);
    [1.0, 2.0, 3.0].into_iter().chain(fractions).filter(|scale| (1.0..=4.0).contains(scale)).find_map(|scale| {
        let (rect, slack) = (scaled(extents, scale), (2.0 * scale) as i32);
        (rect.grown(slack, slack).encloses(inner) && outer.grown(slack, slack).encloses(rect))
            .then(|| (scale, Point::default()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_matching_geometry_fits() {
        let window =
            Window { bounds: Rect::new(200, 240, 600, 400), outer: Rect::new(198, 200, 604, 450), ..Window::default() };
        for (toolkit, extents, scale) in [
            (Toolkit::Atk, Rect::new(198, 200, 604, 450), Some(1.0)),
            (Toolkit::Qt, Rect::new(200, 240, 600, 400), Some(1.0)),
            (Toolkit::Atk, Rect::new(99, 100, 302, 225), Some(2.0)),
            (Toolkit::Qt, Rect::new(133, 160, 400, 267), Some(1.5)),
            (Toolkit::Gtk4, Rect::new(0, 0, 590, 390), Some(1.0)),
            (Toolkit::Gtk4, Rect::new(0, 0, 590, 300), None),
            (Toolkit::Atk, Rect::new(230, 200, 604, 450), None),
        ] {
            assert_eq!(fit(toolkit, extents, &window).map(|(scale, _)| scale), scale, "{toolkit:?} {extents:?}");
        }
    }
}
