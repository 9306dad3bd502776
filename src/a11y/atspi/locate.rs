//! Finds the accessible top-level that is a given window. Wrong answers come without an error, so any doubt is `Blind`.

use futures_util::future::join_all;
use itertools::Itertools;

use super::Blind;
use super::bus::{ACCESSIBLE, ACTION, APPLICATION, Asker, COMPONENT, Hints};
use super::roles::{self, State, States};
use super::top::{Toolkit, Top, scaled};
use super::tree::{Node, NodeId};
use crate::a11y::{DEEPEST, Scope, Wish};
use crate::geometry::{Point, Rect};
use crate::policy::KNOWN_APPS;
use crate::scene::{Window, WindowKind};

#[derive(Clone, Debug)]
pub struct Application {
    pub root: NodeId,
    pub toolkit: Toolkit,
    /// Firefox has been asked about a page, and so keeps its facts.
    pub is_primed: bool,
}

impl Asker<'_> {
    pub async fn application(&self, root: NodeId) -> Option<Application> {
        let toolkit = match self.get::<String>(&root, APPLICATION, "ToolkitName").await?.as_str() {
            "GTK" => Toolkit::Gtk4,
            "Qt" => Toolkit::Qt,
            "Chromium" => Toolkit::Chromium,
            "Gecko" => Toolkit::Gecko,
            _ => Toolkit::Atk,
        };
        if toolkit == Toolkit::Chromium {
            // Chromium fills its tree only once somebody asks this.
            self.attributes(&root).await;
        }
        Some(Application { root, toolkit, is_primed: toolkit != Toolkit::Gecko })
    }

    pub async fn extents(&self, node: &NodeId, toolkit: Toolkit) -> Option<Rect> {
        let (x, y, w, h): (i32, i32, i32, i32) =
            self.call(node, COMPONENT, "GetExtents", &toolkit.coordinates()).await?;
        Some(Rect::new(x, y, w, h))
    }

    /// `None` also if it is not shown.
    pub async fn showing_extents(&self, node: &NodeId, toolkit: Toolkit) -> Option<Rect> {
        let (extents, states) = tokio::join!(self.extents(node, toolkit), self.states(node));
        extents.filter(|it| !it.is_empty() && states.is_some_and(|states| states.has(State::Showing)))
    }

    /// What `node` says that it has at a point.
    pub async fn hit(&self, top: &Top, node: &NodeId, point: Point) -> Option<NodeId> {
        self.node(node, COMPONENT, "GetAccessibleAtPoint", &top.to_app(point)).await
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
        let mut ids = self.children(&app.root).await;
        if toolkit == Toolkit::Chromium && window.kind == WindowKind::Dialog {
            ids.extend(self.unlisted_tops(app).await);
        }
        let all: Vec<_> = join_all(ids.into_iter().unique().map(read)).await.into_iter().flatten().collect();
        let fitting =
            all.iter().filter_map(|(id, extents, states)| Some((id, *states, fit(toolkit, *extents, window)?)));
        let mut fitting = fitting.collect::<Vec<_>>();
        if window.is_relative && fitting.is_empty() {
            for (id, extents, states) in &all {
                let inside = self.without_shadow(id, *extents, toolkit).await;
                fitting.extend(inside.and_then(|inside| Some((id, *states, fit(toolkit, inside, window)?))));
            }
        }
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
        // A browser leaves choosing files and colours to GTK.
        let is_gtk = toolkit.shows_pages() && kind == WindowKind::Dialog && {
            let attributes = self.attributes(&id).await;
            attributes.get("toolkit").is_some_and(|name| name == "gtk")
        };
        let (toolkit, of_browser) = (if is_gtk { Toolkit::Atk } else { toolkit }, KNOWN_APPS.is_browser(&window.app));
        Ok(Top { id, toolkit, kind, bounds, title, own_title, scale, offset, behind_dialog, of_browser })
    }

    /// sway does not say how wide a shadow is, but a window's parts fill what is inside it. Chromium wraps them twice.
    async fn without_shadow(&self, top: &NodeId, whole: Rect, toolkit: Toolkit) -> Option<Rect> {
        let mut holder = top.clone();
        for _ in 0..3 {
            let parts = self.children(&holder).await;
            let places = join_all(parts.iter().map(|part| self.showing_extents(part, toolkit))).await;
            match parts.into_iter().zip(&places).find(|(_, place)| **place == Some(whole)) {
                Some((wrapper, _)) => holder = wrapper,
                None => return Rect::around(&places.into_iter().flatten().collect_vec()),
            }
        }
        None
    }

    /// Chromium does not list the dialogs that it leaves to GTK, but their parts announce themselves.
    async fn unlisted_tops(&self, app: &Application) -> Vec<NodeId> {
        let Hints { focused, shown, dialog } = self.bus.hints(&app.root.owner);
        if let Some(known) = dialog
            && self.states(&known).await.is_some_and(|states| states.has(State::Showing))
        {
            return vec![known];
        }
        let climb = async |mut node: NodeId| {
            let mut outermost = None;
            for _ in 0..DEEPEST {
                if self.call(&node, ACCESSIBLE, "GetRole", &()).await == Some(roles::FILE_CHOOSER) {
                    outermost = Some(node.clone());
                }
                let Some(parent) = self.parent(&node).await else { break };
                node = parent;
            }
            outermost
        };
        let found: Vec<_> = join_all(focused.into_iter().chain(shown).map(climb)).await.into_iter().flatten().collect();
        self.bus.note_dialog(&app.root.owner, found.last().cloned());
        found
    }

    /// Firefox starts to keep each kind of fact about pages only once it is asked for it, and until then answers that
    /// there is none. False if the window has no page yet.
    pub async fn prime(&self, top: &Top) -> bool {
        let tree = self.walk(top, &top.id, Wish { pages: false, ..Wish::just(Scope::Shown) }).await;
        let Some(Node { id: page, .. }) = tree.nodes.iter().find(|node| node.number == roles::WEB_DOCUMENT) else {
            return false;
        };
        tokio::join!(
            self.attributes(page),
            self.text(page, 0, 1),
            self.call::<String>(page, ACTION, "GetName", &0i32),
            self.call::<String>(page, ACTION, "GetKeyBinding", &0i32),
            self.related(page, 0),
            self.hit(top, page, top.bounds.centre()),
        );
        true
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
    if window.is_relative {
        // Only the size tells. Some count their shadow, and a browser may count a scaled screen's own pixels.
        return [outer, inner].into_iter().find_map(|rect| {
            let scale = if toolkit.shows_pages() { f64::from(rect.w) / f64::from(extents.w) } else { 1.0 };
            let scale = if (scale - 1.0).abs() < 0.02 { 1.0 } else { scale };
            let own = scaled(extents, scale);
            let (dx, dy) = (rect.w - own.w, rect.h - own.h);
            // Qt leaves out the border and the title bar that it draws.
            let has_frame =
                toolkit == Toolkit::Qt && window.is_main() && (0..=16).contains(&dx) && (20..=64).contains(&dy);
            let (left, top) = if has_frame { (dx / 2, dy - dx / 2) } else { (0, 0) };
            let fits =
                (has_frame && rect == inner) || (dx.abs() <= 1 && dy.abs() <= 1 && (0.25..=1.0).contains(&scale));
            fits.then_some((scale, Point { x: rect.x + left - own.x, y: rect.y + top - own.y }))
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

    #[test]
    fn on_wayland_the_size_says_where_the_controls_start() {
        let (bounds, outer) = (Rect::new(320, 158, 640, 517), Rect::new(294, 135, 692, 569));
        let window = Window { bounds, outer, is_relative: true, ..Window::default() };
        for (toolkit, (w, h), origin) in [
            (Toolkit::Atk, (692, 569), Some((294, 135))),
            (Toolkit::Qt, (634, 484), Some((323, 188))),
            (Toolkit::Chromium, (960, 776), Some((320, 158))),
            (Toolkit::Atk, (634, 484), None),
        ] {
            let found = fit(toolkit, Rect::new(0, 0, w, h), &window);
            assert_eq!(found.map(|(_, offset)| (offset.x, offset.y)), origin, "{toolkit:?} {w}x{h}");
        }
    }
}
