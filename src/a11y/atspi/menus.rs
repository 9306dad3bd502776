//! Finds the node of an open menu, which toolkits put anywhere in their tree, or in none.

use futures_util::future::join_all;
use itertools::Itertools;

use super::bus::{ACCESSIBLE, Asker};
use super::roles::{self, State};
use super::top::{Toolkit, Top};
use super::tree::{Node, NodeId, Tree};
use super::{Reader, SURVEY};
use crate::a11y::{Scope, Wish};
use crate::geometry::{Point, Rect};
use crate::policy::Role;
use crate::scene::{Scene, Window, WindowKind};

/// The most that a menu is larger than its items.
const PADDING: i32 = 24;

impl Reader {
    /// The open menus of a window, for a system that lists none. Their sizes are right, and their places may not be.
    pub fn unlisted_menus(&mut self, scene: &Scene, window: &Window) -> Vec<Window> {
        let Ok(top) = self.top(scene, window) else { return Vec::new() };
        let root = window.pid.and_then(|pid| Some(self.apps.get(&pid)?.root.clone())).unwrap_or_default();
        let places = self.ask(SURVEY, async |ask| {
            let (inside, mut apart) = tokio::join!(ask.open_menus(&top), ask.bare_tops(&top, &root));
            let inside = inside.filter(|_| !ask.is_late()).map(|menus| menus.into_iter().map(|(_, place)| place));
            // What cannot be told is taken for a menu that cannot be read.
            apart.extend(inside.map_or(vec![Rect::new(window.bounds.x, window.bounds.y, 1, 1)], Vec::from_iter));
            apart
        });
        let menu = |(place, nth): (Rect, u64)| {
            let bounds =
                if window.is_relative { Rect { x: window.bounds.x, y: window.bounds.y, ..place } } else { place };
            let (id, kind, painted) = (window.id | nth << 48, WindowKind::Popup, vec![bounds]);
            Window { id, frame: id, kind, bounds, outer: bounds, painted, solid: Vec::new(), ..window.clone() }
        };
        places.into_iter().zip(1..).map(menu).collect()
    }
}

impl Asker<'_> {
    pub(super) async fn menu_in(&self, top: &Top, popup: &Window) -> Option<(Top, NodeId)> {
        if popup.is_relative && top.toolkit != Toolkit::Gtk4 {
            return self.menu_by_size(top, popup).await;
        }
        let same_size = |bounds: Rect| (bounds.w - popup.outer.w).abs() <= 4 && (bounds.h - popup.outer.h).abs() <= 4;
        let is_there =
            |(_, bounds): &(NodeId, Rect)| same_size(*bounds) && bounds.centre().is_near(popup.outer.centre(), 4);
        if let Some((id, _)) = self.announced(top).await.into_iter().rfind(is_there) {
            return Some((top.clone(), id));
        }
        let tree =
            self.walk(top, &top.id, Wish { contents: top.toolkit == Toolkit::Qt, ..Wish::just(Scope::Shown) }).await;
        if top.toolkit == Toolkit::Gtk4 {
            // A popover is placed as if its window were at the widget that it belongs to, and without its margins.
            let roughly = |bounds: Rect| {
                (0..=40).contains(&(popup.outer.w - bounds.w)) && (0..=40).contains(&(popup.outer.h - bounds.h))
            };
            let fits = |node: &Node| {
                node.bounds.is_some_and(|bounds| same_size(bounds) || (node.role == Role::Menu && roughly(bounds)))
            };
            let (at, menu) = tree.all().skip(1).find(|(_, node)| fits(node))?;
            let (own, anchor) = (menu.bounds?, tree.upwards(at).skip(1).find_map(|(_, above)| above.bounds)?);
            let has_margins =
                !same_size(own) && (0..=40).contains(&(own.x - anchor.x)) && (0..=40).contains(&(own.y - anchor.y));
            return Some((top.shifted(if has_margins { anchor } else { own }, popup), menu.id.clone()));
        }
        let fills = |at: usize| {
            let mut places = items(&tree, at).filter(|place| !same_size(*place));
            places.any(|b| popup.outer.contains(Point { x: b.x + 12, y: b.centre().y }))
        };
        tree.all().rfind(|(at, _)| is_open(&tree, *at) && fills(*at)).map(|(_, menu)| (top.clone(), menu.id.clone()))
    }

    /// On Wayland an app only guesses where its menu is. So the one menu of the popup's size is taken to be in its middle.
    async fn menu_by_size(&self, top: &Top, popup: &Window) -> Option<(Top, NodeId)> {
        let spare = |place: &Rect| [popup.bounds.w - place.w, popup.bounds.h - place.h];
        let fits = |(_, place): &(NodeId, Rect)| spare(place).iter().all(|spare| (0..=PADDING).contains(spare));
        let (id, place) = self.open_menus(top).await?.into_iter().filter(fits).exactly_one().ok()?;
        let [dx, dy] = spare(&place).map(|spare| spare / 2);
        let claimed = place.moved(popup.outer.x - popup.bounds.x - dx, popup.outer.y - popup.bounds.y - dy);
        Some((top.shifted(claimed, popup), id))
    }

    /// Each with the place that its items take, the innermost last. `None` if there may be more.
    async fn open_menus(&self, top: &Top) -> Option<Vec<(NodeId, Rect)>> {
        let wish = Wish { contents: top.toolkit == Toolkit::Qt, pages: false, ..Wish::just(Scope::Shown) };
        let (tree, announced) = tokio::join!(self.walk(top, &top.id, wish), self.announced(top));
        let place = |(at, node): (usize, &Node)| match top.toolkit {
            Toolkit::Gtk4 | Toolkit::Qt if roles::POPUP_MENUS.contains(&node.number) => node.bounds,
            Toolkit::Qt if node.role == Role::Menu => None,
            _ => Rect::around(&items(&tree, at).collect_vec()).filter(|_| is_open(&tree, at)),
        };
        let listed = tree.all().filter_map(|(at, node)| Some((node.id.clone(), place((at, node))?)));
        let roles = join_all(announced.iter().map(|(id, _)| self.call::<u32>(id, ACCESSIBLE, "GetRole", &()))).await;
        let menus = announced
            .into_iter()
            .zip(roles)
            .filter(|(_, role)| role.is_some_and(|it| roles::POPUP_MENUS.contains(&it)));
        tree.complete.then(|| menus.map(|(menu, _)| menu).chain(listed).unique_by(|(id, _)| id.clone()).collect())
    }

    /// What Qt has announced and still shows. Its context menus are in no tree.
    async fn announced(&self, top: &Top) -> Vec<(NodeId, Rect)> {
        let shown = if top.toolkit == Toolkit::Qt { self.bus.hints(&top.id.owner).shown } else { Vec::new() };
        let places = join_all(shown.iter().map(|id| self.showing_extents(id, top.toolkit))).await;
        shown.into_iter().zip(places).filter_map(|(id, place)| Some((id, top.to_screen(place?)))).collect()
    }

    /// The places of the app's top-levels that are shown and are neither windows nor tooltips.
    async fn bare_tops(&self, top: &Top, app: &NodeId) -> Vec<Rect> {
        let place = async |id: NodeId| {
            let number = self.call::<u32>(&id, ACCESSIBLE, "GetRole", &()).await?;
            let is_bare = number == roles::BARE_WINDOW || roles::POPUP_MENUS.contains(&number);
            Some(top.to_screen(self.showing_extents(is_bare.then_some(&id)?, top.toolkit).await?))
        };
        let others = self.children(app).await.into_iter().filter(|id| *id != top.id);
        join_all(others.map(place)).await.into_iter().flatten().collect()
    }
}

/// Whether a node is a menu or list whose items are in a popup, if they are shown.
fn is_open(tree: &Tree, at: usize) -> bool {
    let Some(node) = tree.nodes.get(at) else { return false };
    match node.role {
        Role::Menu if tree.top.toolkit == Toolkit::Atk => {
            node.is_selected() || tree.within(at, Role::ComboBox).is_some()
        }
        Role::Menu if matches!(tree.top.toolkit, Toolkit::Qt | Toolkit::Gecko) => true,
        Role::Menu | Role::List if tree.top.toolkit != Toolkit::Gtk4 => {
            tree.upwards(at).any(|(_, above)| above.role == Role::ComboBox || above.states.has(State::Expanded))
        }
        _ => false,
    }
}

fn items(tree: &Tree, at: usize) -> impl Iterator<Item = Rect> {
    let items = tree.below(at).filter(move |(_, item)| item.parent == Some(at) && item.role.is_operable());
    items.filter_map(|(_, item)| item.bounds)
}
