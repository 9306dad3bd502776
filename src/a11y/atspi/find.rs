//! Finds the control under a point, the one with the focus, and the contents of an open menu.

use futures_util::future::join_all;

use super::bus::Asker;
use super::roles::{self, State, States};
use super::sight::{Sight, holder, under};
use super::top::{Toolkit, Top};
use super::tree::{Node, NodeId, Tree};
use super::{Blind, GLANCE, Reader, SURVEY, let_answer};
use crate::a11y::{Scope, Wish};
use crate::geometry::Point;
use crate::policy::Role;
use crate::scene::{Scene, Window, WindowKind};

impl Reader {
    pub fn at(&mut self, scene: &Scene, window: &Window, point: Point) -> Result<Sight, Blind> {
        if scene.lacks_popups && scene.popups(window.pid).next().is_some() {
            return Err(Blind::Unplaced);
        }
        let (top, root) = self.root(scene, window)?;
        let sight = self.glance(async |ask| {
            if window.kind == WindowKind::Popup {
                // Menus are small, and a submenu's items lie outside their parent.
                let wish = Wish { keys: true, ..Wish::just(Scope::Shown) };
                return Ok(under(ask.rooted(&top, &root, wish).await, point, None, Some(&root)));
            }
            // In a page, boxes overflow and overlap freely, and only the browser knows what is on top.
            // A popover of GTK 4 that the system does not list may lie over anything, and outside what it belongs to.
            let may_overlap = scene.lacks_popups && top.toolkit == Toolkit::Gtk4;
            let scope = if may_overlap { Scope::Shown } else { Scope::At(point) };
            let wish = Wish { pages: !top.toolkit.shows_pages(), ..Wish::just(scope) };
            let tree = ask.walk(&top, &root, wish).await;
            if !wish.pages && tree.nodes.iter().any(|node| node.number == roles::WEB_DOCUMENT) {
                let mut leaf =
                    ask.page_hit(&top, point, window.pid).await.filter(|leaf| *leaf != root).ok_or(Blind::NoMatch)?;
                let mut tree = ask.lineage(&top, &leaf).await;
                // Chromium now and then stops at a list of options.
                if tree.nodes.last().is_some_and(Node::is_list_box) {
                    let options = ask.walk(&top, &leaf, Wish::just(Scope::At(point))).await.nodes;
                    leaf = options
                        .into_iter()
                        .find(|it| it.role == Role::Item && it.contains(point))
                        .map_or(leaf, |it| it.id);
                    tree = ask.lineage(&top, &leaf).await;
                }
                // When the leaf was inside a control, the tree now ends with that control's parts.
                let leaf = tree.find(&leaf).unwrap_or(tree.nodes.len().saturating_sub(1));
                return Ok(Sight { targets: vec![tree.owner(leaf)], tree });
            }
            if tree.is_skewed() {
                return Err(Blind::Skewed);
            }
            // GTK 4's own hit-test is exact, but knows only the widgets that a walk has touched.
            let picked = match top.toolkit {
                Toolkit::Gtk4 if !may_overlap => ask.hit(&top, &root, point).await,
                _ => None,
            };
            Ok(under(tree, point, picked.filter(|picked| *picked != root), None))
        })??;
        if sight.tree.complete && !sight.targets.is_empty() { Ok(sight) } else { Err(Blind::NoMatch) }
    }

    /// `likely` is where to look first.
    pub fn focus(&mut self, scene: &Scene, window: &Window, likely: Option<&NodeId>) -> Result<Sight, Blind> {
        let top = self.top(scene, window)?;
        if top.behind_dialog {
            return Err(Blind::Opening);
        }
        let last = self.last_focus.take().filter(|tree| tree.top.id == top.id);
        let sight = self.ask(SURVEY, async |ask| {
            let mut sight = match ask.focus_by_hint(&top, last, likely).await {
                Some(sight) if may_have_lost_focus(&sight) => {
                    ask.focus_by_search(&top).await.filter(|found| found.control().role.takes_text()).unwrap_or(sight)
                }
                Some(sight) => sight,
                None => ask.focus_by_search(&top).await?,
            };
            let at = sight.at();
            ask.name_from_beside(&mut sight.tree, at).await;
            ask.read_caret(sight.tree.nodes.get_mut(at)?).await;
            // Once the text of a shape is no longer being edited, its paragraph has lost the caret but not the focus.
            let is_left = sight.node().is_some_and(|node| node.number == roles::PARAGRAPH && node.caret < 0);
            if let Some(shape) = sight.tree.within(at, Role::Item).filter(|_| is_left) {
                sight.targets = vec![shape];
            }
            Some(sight).filter(|_| !ask.is_late())
        });
        let sight = sight.ok_or(Blind::Frozen)?;
        self.last_focus = Some(sight.tree.clone());
        Ok(sight)
    }

    /// The nodes that have last announced the focus in a window of Qt, each after its parent, the latest last.
    pub(in crate::a11y) fn announced_focus(&self, window: &Tree) -> Vec<NodeId> {
        let mut all = self.bus.hints(&window.top.id.owner).focused;
        all.retain(|_| window.top.toolkit == Toolkit::Qt);
        let read = self.ask(GLANCE, async |ask| join_all(all.iter().map(|id| ask.parent(id))).await);
        read.into_iter().zip(all).flat_map(|(parent, id)| parent.into_iter().chain([id])).collect()
    }

    /// The controls in a popup, below those that it hangs from, and the position of its own root.
    pub fn popup(&mut self, scene: &Scene, popup: &Window, wish: Wish) -> Result<(Tree, usize), Blind> {
        let (top, root) = self.root(scene, popup)?;
        let tree = self.glance(async |ask| ask.rooted(&top, &root, wish).await)?;
        tree.find(&root).filter(|_| tree.complete).map(|at| (tree, at)).ok_or(Blind::NoMatch)
    }

    /// The node that holds what a window shows. A popup's may be anywhere, in coordinates of its own.
    pub(super) fn root(&mut self, scene: &Scene, window: &Window) -> Result<(Top, NodeId), Blind> {
        let own = self.top(scene, window).map(|top| (top.clone(), top.id));
        // A page's drop-down list has a top-level of its own, which is empty.
        let is_it = |(top, id): &(Top, NodeId)| {
            top.toolkit != Toolkit::Gtk4 && self.glance(async |ask| ask.children(id).await.len()) != Ok(0)
        };
        if window.kind != WindowKind::Popup || own.as_ref().is_ok_and(is_it) || matches!(own, Err(Blind::Frozen)) {
            return own;
        }
        // A submenu hangs from the menu before it, and the first menu from the window in front.
        let menus = scene.popups(window.pid).take_while(|popup| popup.id != window.id);
        let holders: Vec<&Window> = menus.chain(scene.focused().filter(|front| front.pid == window.pid)).collect();
        let mut blind = own.err().unwrap_or(Blind::NoMatch);
        for holder in holders {
            match self.top(scene, holder) {
                Ok(top) => match self.ask(SURVEY, async |ask| ask.menu_in(&top, window).await) {
                    Some(found) => return Ok(found),
                    None => blind = Blind::NoMatch,
                },
                Err(Blind::Frozen) => return Err(Blind::Frozen),
                Err(_) => {}
            }
        }
        Err(blind)
    }
}

impl Asker<'_> {
    /// Names a field after the label next to it, which a line of ancestors does not hold. It may say "Password".
    pub(super) async fn name_from_beside(&self, tree: &mut Tree, at: usize) {
        let nameless = |node: &&Node| node.role == Role::Field && node.name.is_empty() && !tree.control(at).multiline;
        let Some(field) = tree.nodes.get(at).filter(nameless) else { return };
        let Some((_, group)) = tree.upwards(at).skip(1).take(2).last() else { return };
        let around = self.walk(&tree.top, &group.id, Wish::just(Scope::Shown)).await;
        let name = around.find(&field.id).map(|found| around.control(found).name);
        tree.nodes.iter_mut().skip(at).zip(name).for_each(|(field, name)| field.name = name);
    }

    /// A walk from `root` that also has its ancestors, which say whether a menu is a drop-down list.
    async fn rooted(&self, top: &Top, root: &NodeId, wish: Wish) -> Tree {
        let (mut tree, below) =
            tokio::join!(self.lineage(top, root), self.walk(top, root, Wish { contents: true, ..wish }));
        let at = tree.find(root).unwrap_or(tree.nodes.len());
        tree.nodes.truncate(at);
        let parent = |node: &Node| node.parent.map(|parent| parent + at).or(at.checked_sub(1));
        tree.nodes.extend(below.nodes.into_iter().map(|node| Node { parent: parent(&node), ..node }));
        Tree { complete: below.complete, ..tree }
    }

    /// The innermost node at a point. Chromium answers with a guess and asks the page meanwhile, so it is asked again.
    async fn page_hit(&self, top: &Top, point: Point, pid: Option<u32>) -> Option<NodeId> {
        let descend = async || {
            let mut node = top.id.clone();
            for _ in 0..32 {
                match self.hit(top, &node, point).await {
                    Some(inner) if inner != node => node = inner,
                    _ => break,
                }
            }
            node
        };
        let mut last = descend().await;
        for _ in 0..10 {
            if top.toolkit == Toolkit::Chromium {
                let_answer(pid, 0);
            }
            let node = descend().await;
            if std::mem::replace(&mut last, node) == last {
                return Some(last);
            }
        }
        None
    }

    /// The latest node to announce the focus that still has it in this window, or else the last one found.
    async fn focus_by_hint(&self, top: &Top, last: Option<Tree>, likely: Option<&NodeId>) -> Option<Sight> {
        let known = last.as_ref().and_then(|tree| tree.nodes.iter().rfind(|node| node.is_focused()));
        let mut ids: Vec<NodeId> = known.map(|node| node.id.clone()).into_iter().collect();
        for announced in likely.cloned().into_iter().chain(self.bus.hints(&top.id.owner).focused) {
            ids.retain(|id| *id != announced);
            ids.push(announced);
        }
        let states = join_all(ids.iter().map(|id| self.states(id))).await;
        // Qt's tables announce the focus, and never have its state.
        let is_announced_table = |id: &NodeId, states: States| {
            top.toolkit == Toolkit::Qt && ids.last() == Some(id) && states.has(State::ManagesDescendants)
        };
        let claims = |id, states: States| states.has(State::Focused) || is_announced_table(id, states);
        let claimants = ids.iter().zip(states).rev().filter(|(id, states)| states.is_some_and(|it| claims(*id, it)));
        let mut nodes: Vec<Node> =
            join_all(claimants.map(|(id, _)| self.read(top, id))).await.into_iter().flatten().collect();
        nodes.sort_by_key(|node| !outranks_others(top, node));
        for node in nodes {
            let id = &node.id.clone();
            // Containers announce the focus along with the control inside them that has it.
            if node.child_count > 0 && matches!(node.role, Role::Group | Role::Window | Role::Menu) {
                continue;
            }
            let same_field =
                |tree: &&Tree| node.role.takes_text() && tree.nodes.last().is_some_and(|leaf| leaf.id == *id);
            let tree = match last.as_ref().filter(same_field).cloned() {
                Some(mut tree) => {
                    let known = tree.nodes.pop()?;
                    let name = if node.name.is_empty() { known.name } else { node.name };
                    tree.nodes.push(Node { parent: known.parent, name, ..node });
                    tree
                }
                None => self.lineage(top, id).await,
            };
            let is_whole = tree.complete && tree.nodes.first().is_some_and(|root| top.is(root));
            if let Some(at) = tree.find(id).filter(|_| is_whole) {
                return Some(Sight { targets: vec![holder(&tree, at)], tree });
            }
        }
        None
    }

    async fn focus_by_search(&self, top: &Top) -> Option<Sight> {
        let scope = if top.toolkit.shows_pages() { Scope::Present } else { Scope::Shown };
        let all = self.walk(top, &top.id, Wish::just(scope)).await;
        // Pages, their fields, tabs and containers all claim the focus while something else has it.
        let rank = |node: &Node| match node.role {
            Role::Tab | Role::Document | Role::Window | Role::Menu | Role::MenuItem => 0,
            _ if outranks_others(top, node) => 4,
            role if role.is_command() => 3,
            role if role.is_operable() => 2,
            _ => 1,
        };
        let focused = all.all().filter(|(_, node)| node.is_focused());
        let claimant = focused.max_by_key(|(at, node)| (rank(node) > 1, !all.is_web(*at), rank(node)));
        let id = match claimant.filter(|(_, node)| all.complete || rank(node) > 0) {
            Some((_, node)) => &node.id,
            None if all.complete => &top.id,
            None => return None,
        };
        let tree = self.lineage(top, id).await;
        Some(Sight { targets: vec![holder(&tree, tree.find(id)?)], tree })
    }
}

/// While keys go to a text, a LibreOffice toolbar button that was clicked claims the focus too, and so do Qt's buttons
/// that pass theirs on.
fn outranks_others(top: &Top, node: &Node) -> bool {
    node.role.takes_text() && matches!(top.toolkit, Toolkit::Atk | Toolkit::Qt)
}

/// A list's current item goes on claiming the focus after the list has lost it.
fn may_have_lost_focus(sight: &Sight) -> bool {
    let list = sight.tree.within(sight.at(), Role::List).and_then(|list| sight.tree.nodes.get(list));
    matches!(sight.tree.top.toolkit, Toolkit::Atk | Toolkit::Qt)
        && sight.control().role == Role::Item
        && list.is_some_and(|list| !list.is_focused())
}
