//! Finds the accessible top-level that is a given window. Wrong answers come without an error, so any doubt is `Blind`.

use futures_util::future::join_all;

use super::Blind;
use super::bus::{ACCESSIBLE, APPLICATION, Asker, COMPONENT};
use super::roles::{self, State, States};
use super::top::{Toolkit, Top, scaled};
use super::tree::NodeId;
use crate::geometry::{Point, Rect};
use crate::scene::{Window, WindowKind};

#[derive(Clone, Debug)]
pub struct Application {
    pub root: NodeId,
    pub toolkit: Toolkit,
}

impl Asker<'_> {
    pub async fn application(&self, root: NodeId) -> Option<Application> {
        let toolkit = match self.get::<String>(&root, APPLICATION, "ToolkitName").await?.as_str() {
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
        let fitting =
            all.iter().filter_map(|(id, extents, states)| Some((id, *states, fit(toolkit, *extents, window)?)));
        let mut fitting = fitting.collect::<Vec<_>>();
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
        let (id, kind, bounds, title) = (id.clone(), window.kind, window.bounds, window.title.clone());
        let own_title = bounds.y - window.outer.y < 10 || window.frame == window.id || toolkit == Toolkit::Gtk4;
        let behind_dialog = modal && !states.has(State::Modal) && kind == WindowKind::Normal;
        Ok(Top { id, toolkit, kind, bounds, title, own_title, scale, offset, behind_dialog })
    }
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
        let offset = || Point { x: inner.x + dx / 2 - extents.x * scale, y: inner.y + dy / 2 - extents.y * scale };
        return fits.then(|| (f64::from(scale), offset()));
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
