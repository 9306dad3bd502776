//! Reads a part of an app's tree, many nodes at a time, within limits of size and time.

use std::cell::Cell;

use futures_util::future::{LocalBoxFuture, join_all};
use tokio::sync::Semaphore;

use super::bus::{ACCESSIBLE, Asker};
use super::roles::{self, State};
use super::top::{Toolkit, Top};
use super::tree::{Node, NodeId, Tree};
use crate::a11y::{DEEPEST, MANY, MOST_NODES, Scope, Wish};
use crate::geometry::Rect;
use crate::policy::Role;

/// Nodes being read at once. It bounds what an app still has to answer after we have given up.
const IN_FLIGHT: usize = 24;

struct Branch(Node, Vec<Branch>);

struct Walk<'a> {
    ask: &'a Asker<'a>,
    top: &'a Top,
    is_from_top: bool,
    room: Cell<usize>,
    cut: Cell<bool>,
    gate: Semaphore,
}

impl Asker<'_> {
    /// The tree from `root`, which is read whether or not it is in scope.
    pub async fn walk(&self, top: &Top, root: &NodeId, wish: Wish) -> Tree {
        let (room, gate) = (Cell::new(MOST_NODES), Semaphore::new(IN_FLIGHT));
        let walk = Walk { ask: self, top, is_from_top: *root == top.id, room, cut: Cell::new(false), gate };
        let mut nodes = Vec::new();
        if let Some(branch) = walk.visit(root.clone(), None, wish, 0).await {
            flatten(branch, None, &mut nodes);
        }
        Tree { top: top.clone(), complete: !nodes.is_empty() && !walk.cut.get() && !self.is_late(), nodes }
    }

    /// The line of ancestors down to `leaf`, and what is inside the control that it is part of.
    pub async fn lineage(&self, top: &Top, leaf: &NodeId) -> Tree {
        let mut ids = vec![leaf.clone()];
        while let Some(last) = ids.last().filter(|last| **last != top.id && ids.len() < DEEPEST) {
            let Some(parent) = self.parent(last).await else { break };
            ids.push(parent);
        }
        let read = join_all(ids.iter().rev().map(|id| self.read(top, id))).await;
        let complete = read.iter().all(Option::is_some);
        let mut tree = Tree { top: top.clone(), complete, nodes: read.into_iter().flatten().collect() };
        for (at, node) in tree.nodes.iter_mut().enumerate() {
            node.parent = at.checked_sub(1);
        }
        let Some(last) = tree.nodes.len().checked_sub(1) else { return tree };
        if tree.is_web(last) {
            join_all(tree.nodes.iter_mut().rev().take(5).map(|node| self.read_listener(node))).await;
        }
        let owner = tree.owner(last);
        let has_parts =
            |node: &&Node| node.child_count > 0 && (node.role.is_command() || node.listens || node.role == Role::Item);
        if let Some(control) = tree.nodes.get(owner).filter(has_parts).cloned() {
            let parts = self.walk(top, &control.id, Wish::just(Scope::Present)).await.nodes.into_iter().skip(1);
            tree.nodes.truncate(owner + 1);
            tree.nodes.extend(parts.map(|part| Node { parent: part.parent.map(|parent| parent + owner), ..part }));
        }
        tree.complete &= !self.is_late();
        tree
    }
}

impl Walk<'_> {
    /// `above` is the parent's AT-SPI role.
    fn visit(&self, id: NodeId, above: Option<u32>, wish: Wish, depth: usize) -> LocalBoxFuture<'_, Option<Branch>> {
        Box::pin(async move {
            let turn = self.gate.acquire().await;
            let mut node = self.admit(id, above, wish.scope).await?;
            if self.room.get() == 0 || depth == DEEPEST {
                self.cut.set(true);
                return None;
            }
            self.room.set(self.room.get() - 1);
            if self.ask.describe(self.top, &mut node).await.is_none() {
                // Without this node, a click on it would pass for a click on the blank around it.
                self.cut.set(self.cut.get() || matches!(wish.scope, Scope::At(_)));
                return None;
            }
            // Firefox has a pane for each tab, and calls those in the background visible too.
            let is_tab = self.top.toolkit == Toolkit::Gecko && node.number == roles::SCROLL_PANE;
            if is_tab && self.is_from_top && depth <= 3 && !node.states.has(State::Showing) {
                return None;
            }
            let scope = match wish.scope {
                Scope::At(_)
                    if node.role.is_command() || (node.role == Role::Item && self.top.toolkit != Toolkit::Gtk4) =>
                {
                    Scope::Shown
                }
                Scope::At(point)
                    if node.role == Role::Item && node.bounds.is_some_and(|b| b.h < 200 && b.contains(point)) =>
                {
                    Scope::Shown
                }
                scope => scope,
            };
            let wish = Wish { scope, ..wish };
            let children = self.children(&node, wish).await;
            self.ask.add_details(self.top, &mut node, wish).await;
            drop(turn);
            let branches =
                join_all(children.into_iter().map(|child| self.visit(child, Some(node.number), wish, depth + 1))).await;
            Some(Branch(node, branches.into_iter().flatten().collect()))
        })
    }

    /// Reads just enough to tell whether a node is in scope.
    async fn admit(&self, id: NodeId, above: Option<u32>, scope: Scope) -> Option<Node> {
        let (ask, toolkit) = (self.ask, self.top.toolkit);
        // A GTK 3 notebook's page is the child of its tab, and lies outside it.
        let exempt = above.is_none() || (above == Some(roles::TAB_LIST) && toolkit == Toolkit::Atk);
        let bounds = async || ask.extents(&id, toolkit).await.map(|extents| self.top.to_screen(extents));
        let (states, bounds) = match scope {
            Scope::At(point) if !exempt => {
                let bounds = bounds().await;
                if bounds.is_some_and(|bounds| bounds.is_empty() || !self.top.reach(bounds).contains(point)) {
                    return None;
                }
                (ask.states(&id).await?, bounds)
            }
            _ => {
                let states = ask.states(&id).await?;
                let is_placed = states.has(State::Visible) || states.has(State::Showing) || toolkit == Toolkit::Gtk4;
                (states, if is_placed { bounds().await } else { None })
            }
        };
        let flat = bounds.is_some_and(Rect::is_empty) && !exempt && !toolkit.shows_pages();
        let wanted = match scope {
            _ if above.is_none() => true,
            Scope::Folded => true,
            _ if toolkit == Toolkit::Gtk4 => !flat,
            Scope::Present if toolkit.shows_pages() => states.has(State::Visible),
            Scope::Present if !states.has(State::Showing) => {
                states.has(State::Visible) && above.is_some_and(holds_widgets)
            }
            _ => states.has(State::Showing) && !flat,
        };
        wanted.then(|| Node { id, states, bounds, ..Node::default() })
    }

    async fn children(&self, node: &Node, wish: Wish) -> Vec<NodeId> {
        let (ask, id) = (self.ask, &node.id);
        let is_table = node.states.has(State::ManagesDescendants) && matches!(node.role, Role::List | Role::Sheet);
        let is_closed_list =
            self.top.toolkit == Toolkit::Gecko && node.role == Role::ComboBox && !node.states.has(State::Expanded);
        let many = node.child_count > if self.top.toolkit.shows_pages() { MOST_NODES as i32 } else { MANY };
        match wish.scope {
            _ if node.child_count <= 0 || matches!(node.role, Role::Password | Role::Terminal) => Vec::new(),
            _ if node.number == roles::WEB_DOCUMENT && !wish.pages => Vec::new(),
            // Firefox says that a closed list's options are there to be seen.
            scope if scope != Scope::Folded && is_closed_list => Vec::new(),
            Scope::At(_) if node.role == Role::Sheet => Vec::new(),
            Scope::At(point) if is_table || many => ask.hit(self.top, id, point).await.into_iter().collect(),
            _ if is_table && !wish.contents => Vec::new(),
            _ if !many => ask.children(id).await,
            _ if is_table => {
                let (cells, is_whole) = ask.visible_cells(self.top, node, wish.cell).await;
                self.cut.set(self.cut.get() || !is_whole);
                cells
            }
            _ => {
                self.cut.set(true);
                let some = (0..(MOST_NODES as i32 / 4).min(node.child_count))
                    .map(async |nth| ask.node(id, ACCESSIBLE, "GetChildAtIndex", &nth).await);
                join_all(some).await.into_iter().flatten().collect()
            }
        }
    }
}

/// Whether children of this role that are visible but not showing are merely scrolled away, and not in a closed menu.
fn holds_widgets(number: u32) -> bool {
    [roles::PANEL, roles::FILLER].contains(&number)
}

fn flatten(Branch(node, children): Branch, parent: Option<usize>, nodes: &mut Vec<Node>) {
    // A page's contents are no part of its tab, though GTK 3 says so.
    let is_page =
        |Branch(child, _): &Branch| node.bounds.zip(child.bounds).is_none_or(|(tab, page)| !tab.encloses(page));
    let (beside, inside): (Vec<_>, Vec<_>) =
        children.into_iter().partition(|child| node.role == Role::Tab && is_page(child));
    let at = nodes.len();
    nodes.push(Node { parent, ..node });
    inside.into_iter().for_each(|child| flatten(child, Some(at), nodes));
    beside.into_iter().for_each(|child| flatten(child, parent, nodes));
}
