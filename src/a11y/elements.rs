//! The reader of controls on Windows and macOS. The system tells of one element at a time, and this makes trees of that.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::roles::{self, State, States};
use super::sight::holder;
use super::top::{Toolkit, Top};
use super::{
    Blind, Cell, DEEPEST, GLANCE, MANY, MOST_NODES, Node, NodeId, Nudge, Range, SURVEY, Scope, Sight, Tree, Wish,
};
use crate::gate::Permit;
use crate::geometry::{Point, Rect};
use crate::policy::{Chord, Control, KNOWN_APPS, Role};
use crate::scene::{Scene, Window};

/// Beyond this many, all that have been seen are forgotten, and their refs are stale.
const MOST_KNOWN: usize = 50_000;

/// What the system says of one element.
#[derive(Clone, Default)]
pub struct Told {
    /// The same for as long as the element is there.
    pub identity: String,
    pub pid: u32,
    pub number: u32,
    pub states: States,
    pub name: String,
    pub description: String,
    /// Its value. For a password, as many characters of any kind.
    pub text: String,
    pub bounds: Option<Rect>,
    pub mnemonic: Option<char>,
    pub shortcut: Option<Chord>,
    /// How many characters of its text are selected, of how many.
    pub selected: (usize, usize),
}

/// UI Automation, or the Accessibility API. `None` is whatever cannot be read, and no call may hang.
pub trait System: Sized {
    type Element: Clone;
    /// Whether the items of closed menus are there to be read.
    const LISTS_SHORTCUTS: bool;

    fn connect() -> Option<Self>;
    fn of_window(&self, window: &Window) -> Option<Self::Element>;
    fn at(&self, point: Point) -> Option<Self::Element>;
    fn focused(&self) -> Option<Self::Element>;
    /// `None` above a window or a menu bar.
    fn parent(&self, of: &Self::Element) -> Option<Self::Element>;
    fn children(&self, of: &Self::Element, most: usize) -> Option<Vec<Self::Element>>;
    fn read(&self, element: &Self::Element) -> Option<Told>;
    /// The app's menus, where they are no part of its window.
    fn menu_bar(&self, window: &Window) -> Option<Self::Element>;
    fn focus(&self, element: &Self::Element) -> bool;
    fn reveal(&self, element: &Self::Element) -> bool;
}

pub struct Reader<S: System> {
    system: S,
    known: RefCell<HashMap<NodeId, S::Element>>,
    /// Of the window that was read last, by the id of its element.
    menu_bar: Option<(NodeId, S::Element)>,
}

impl<S: System> Reader<S> {
    pub fn open(_: &tokio::runtime::Handle, _: Option<String>, _: Option<String>) -> Result<Self, Blind> {
        Ok(Self { system: S::connect().ok_or(Blind::NoBus)?, known: RefCell::default(), menu_bar: None })
    }

    pub fn is_closed(&self) -> bool {
        false
    }

    /// The controls of a window or an open menu.
    pub fn window(&mut self, _: &Scene, window: &Window, wish: Wish) -> Result<Tree, Blind> {
        let top = self.top(window)?;
        Some(self.walk(&top, &top.id, wish, SURVEY)).filter(|tree| !tree.nodes.is_empty()).ok_or(Blind::Frozen)
    }

    pub fn popup(&mut self, scene: &Scene, popup: &Window, wish: Wish) -> Result<(Tree, usize), Blind> {
        self.window(scene, popup, wish).and_then(|tree| tree.complete.then_some((tree, 0)).ok_or(Blind::NoMatch))
    }

    /// The controls below a node of an earlier reading.
    pub fn part(&self, of: &Tree, root: &NodeId, wish: Wish) -> Tree {
        self.walk(&of.top, root, wish, SURVEY)
    }

    pub fn at(&mut self, _: &Scene, window: &Window, point: Point) -> Result<Sight, Blind> {
        let top = self.top(window)?;
        let (tree, leaf) = self.lineage(&top, window, self.system.at(point).ok_or(Blind::NoMatch)?)?;
        // Any control of the right app could be the answer to a hit-test that the app has got wrong.
        let is_there =
            tree.nodes.get(leaf).is_some_and(|leaf| leaf.bounds.is_some_and(|it| it.grown(2, 2).contains(point)));
        // A hit-test that stops at a container has not said what is in it.
        let (owner, role) = (tree.owner(leaf), tree.control(tree.owner(leaf)).role);
        let is_container =
            matches!(role, Role::Group | Role::Window | Role::Document | Role::Dialog | Role::Form | Role::List)
                || (role == Role::Menu && !window.is_main());
        (is_there && !is_container).then(|| Sight { targets: vec![owner], tree }).ok_or(Blind::NoMatch)
    }

    pub fn lists_shortcuts(&self) -> bool {
        S::LISTS_SHORTCUTS
    }

    pub fn unlisted_menus(&mut self, _: &Scene, _: &Window) -> Vec<Window> {
        Vec::new()
    }

    pub fn focus(&mut self, _: &Scene, window: &Window, _: Option<&NodeId>) -> Result<Sight, Blind> {
        let top = self.top(window)?;
        let (tree, leaf) = self.lineage(&top, window, self.system.focused().ok_or(Blind::NoMatch)?)?;
        Ok(Sight { targets: vec![holder(&tree, leaf)], tree })
    }

    /// A control as it is now, with its ancestors. `None` if it is gone.
    pub fn again(&mut self, _: &Scene, window: &Window, id: &NodeId) -> Result<Option<(Tree, usize)>, Blind> {
        let top = self.top(window)?;
        Ok(self.element(id).and_then(|element| self.lineage(&top, window, element).ok()))
    }

    pub fn value(&self, _: &Tree, id: &NodeId, _: usize) -> Option<Node> {
        let (mut node, told) = self.node(&self.element(id)?)?;
        if node.role == Role::Password {
            node.text = "•".repeat(told.text.chars().count());
        }
        Some(node)
    }

    pub fn largest_selection(&self, window: &Tree) -> Option<Control> {
        let largest = window.all().max_by_key(|(_, node)| node.selection.0);
        Some(largest.map(|(at, _)| window.control(at)).unwrap_or_default())
    }

    /// No control has the role of a sheet here.
    pub fn cells(&self, _: &NodeId, _: Range) -> Result<Vec<String>, Blind> {
        Err(Blind::NotOnBus)
    }

    pub fn cells_in_view(&self, _: &Tree, _: &Node) -> Option<Range> {
        None
    }

    pub fn selected_cells(&self, _: &Tree, _: &Node) -> Option<(Range, usize)> {
        None
    }

    pub fn number(&self, _: &NodeId, _: Cell) -> Option<f64> {
        None
    }

    pub fn paragraphs(&self, _: &NodeId) -> (String, bool) {
        (String::new(), false)
    }

    pub fn is_cursor_on(&self, _: &NodeId, _: Cell) -> bool {
        false
    }

    pub(super) fn selected_rows(&self, _: &Node) -> Option<(usize, usize)> {
        None
    }

    pub fn controlled_by(&self, _: &NodeId) -> Option<NodeId> {
        None
    }

    pub(super) fn announced_focus(&self, _: &Tree) -> Vec<NodeId> {
        Vec::new()
    }

    pub(super) fn address(&self, _: &NodeId) -> Option<String> {
        None
    }

    /// A walk has the rows that say that they are selected.
    pub(super) fn selected_labels(
        &self,
        _: &Tree,
        _: &Node,
        _: impl Fn(usize) -> usize,
    ) -> Option<(usize, Vec<String>)> {
        None
    }

    /// Whether the app says that it did it. A drop-down is opened and clicked instead.
    pub fn nudge<A>(&self, nudge: &Nudge, _: &Permit<A>) -> bool {
        match nudge {
            Nudge::Focus(id) => self.element(id).is_some_and(|element| self.system.focus(&element)),
            Nudge::Reveal(id) => self.element(id).is_some_and(|element| self.system.reveal(&element)),
            Nudge::Choose { .. } | Nudge::Slide(..) | Nudge::Cursor(..) => false,
        }
    }

    fn top(&mut self, window: &Window) -> Result<Top, Blind> {
        if self.known.get_mut().len() > MOST_KNOWN {
            self.known.get_mut().clear();
        }
        let (Node { id, .. }, _) =
            self.system.of_window(window).and_then(|element| self.node(&element)).ok_or(Blind::NotOnBus)?;
        self.menu_bar = self.system.menu_bar(window).filter(|_| window.is_main()).map(|bar| (id.clone(), bar));
        let (kind, bounds, title, offset) = (window.kind, window.bounds, window.title.clone(), Point::default());
        let (toolkit, of_browser) = (Toolkit::System, KNOWN_APPS.is_browser(&window.app));
        Ok(Top {
            id,
            toolkit,
            kind,
            bounds,
            title,
            own_title: true,
            scale: 1.0,
            offset,
            behind_dialog: false,
            of_browser,
        })
    }

    fn element(&self, id: &NodeId) -> Option<S::Element> {
        self.known.borrow().get(id).cloned()
    }

    fn node(&self, element: &S::Element) -> Option<(Node, Told)> {
        let told = self.system.read(element)?;
        let id = NodeId { owner: told.pid.to_string(), path: told.identity.clone() };
        let role = roles::role(told.number, told.states, 0);
        self.known.borrow_mut().insert(id.clone(), element.clone());
        let (Told { number, states, bounds, mnemonic, shortcut, selected: (selected, length), .. }, name) =
            (told.clone(), told.name.trim().into());
        let text = if role == Role::Password { String::new() } else { crate::secrets::concealed(told.text.clone()) };
        let (description, selection) = (told.description.trim().into(), (selected, selected > 0 && selected == length));
        let node = Node { id, role, name, description, text, bounds, number, states, ..Node::default() };
        Some((Node { mnemonic, shortcut, selection, ..node }, told))
    }

    /// The line of ancestors down to `leaf`, what is inside the control that it is part of, and its own position.
    fn lineage(&self, top: &Top, window: &Window, leaf: S::Element) -> Result<(Tree, usize), Blind> {
        let (deadline, mut nodes, mut next) = (Instant::now() + GLANCE, Vec::<Node>::new(), Some(leaf));
        while let Some(element) = next.take().filter(|_| nodes.first().is_none_or(|last| last.id != top.id)) {
            let has_room = || Instant::now() < deadline && nodes.len() < DEEPEST;
            let (node, told) = self.node(&element).filter(|_| has_room()).ok_or(Blind::Frozen)?;
            next = self.system.parent(&element);
            // Only a menu may hang from something other than the window.
            let is_own_menu = Some(told.pid) == window.pid && matches!(node.role, Role::Menu | Role::MenuBar);
            if next.is_none() && node.id != top.id && !is_own_menu && window.is_main() {
                return Err(Blind::NoMatch);
            }
            let child_count =
                if nodes.is_empty() { self.system.children(&element, 1).ok_or(Blind::Frozen)?.len() as i32 } else { 1 };
            nodes.insert(0, Node { child_count, ..node });
        }
        nodes.iter_mut().enumerate().for_each(|(at, node)| node.parent = at.checked_sub(1));
        let (last, mut tree) = (nodes.len().saturating_sub(1), Tree { top: top.clone(), nodes, complete: true });
        let (owner, leaf) = (tree.owner(last), tree.nodes.last().map(|leaf| leaf.id.clone()).unwrap_or_default());
        let has_parts = |it: &&Node| it.child_count > 0 && (it.role.is_command() || it.role == Role::Item);
        if let Some(control) = tree.nodes.get(owner).filter(has_parts) {
            let parts = self.walk(top, &control.id, Wish::just(Scope::Shown), GLANCE);
            let moved = |part: Node| Node { parent: part.parent.map(|it| it + owner), ..part };
            tree.nodes.truncate(owner + 1);
            tree.nodes.extend(parts.nodes.into_iter().skip(1).map(moved));
            parts.complete.then_some(()).ok_or(Blind::Frozen)?;
        }
        let leaf = tree.find(&leaf).unwrap_or(owner);
        Ok((tree, leaf))
    }

    fn walk(&self, top: &Top, root: &NodeId, wish: Wish, limit: Duration) -> Tree {
        let (deadline, mut tree) =
            (Instant::now() + limit, Tree { top: top.clone(), nodes: Vec::new(), complete: true });
        let mut open: Vec<_> = self.element(root).map(|root| (root, None, 0)).into_iter().collect();
        while let Some((element, parent, depth)) = open.pop() {
            if tree.nodes.len() == MOST_NODES || depth == DEEPEST || Instant::now() > deadline {
                tree.complete = false;
                break;
            }
            let Some((node, _)) = self.node(&element) else {
                tree.complete = false;
                continue;
            };
            let is_folded = parent
                .and_then(|parent| tree.nodes.get(parent))
                .is_some_and(|it: &Node| matches!(it.role, Role::Menu | Role::ComboBox));
            let is_wanted = node.states.has(State::Showing)
                || wish.scope == Scope::Folded
                || (wish.scope == Scope::Present && !is_folded);
            if !is_wanted && parent.is_some() {
                continue;
            }
            let is_closed = node.role == Role::Password
                || (node.number == roles::WEB_DOCUMENT && !wish.pages)
                || (node.role == Role::List && !wish.contents);
            let most = if node.role == Role::List { MANY as usize } else { MOST_NODES };
            let children = if is_closed { Some(Vec::new()) } else { self.system.children(&element, most) };
            tree.complete &= children.is_some();
            let bar = self.menu_bar.clone().filter(|(window, _)| *window == node.id).map(|(_, bar)| bar);
            let (at, children) = (tree.nodes.len(), children.unwrap_or_default());
            tree.nodes.push(Node { parent, child_count: children.len().max(is_closed.into()) as i32, ..node });
            open.extend(children.into_iter().chain(bar).rev().map(|child| (child, Some(at), depth + 1)));
        }
        tree.complete &= !tree.nodes.is_empty();
        tree
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each element's parent, role, name and place. The seventh is in another window, and the last cannot be read.
    const ELEMENTS: [(Option<usize>, u32, &str, [i32; 4]); 8] = [
        (None, 23, "Notes", [0, 0, 400, 300]),
        (Some(0), 43, "", [10, 100, 100, 30]),
        (Some(1), 29, "Delete", [20, 105, 50, 20]),
        (Some(0), 40, "Password", [10, 150, 100, 30]),
        (Some(0), roles::PANEL, "", [200, 100, 200, 200]),
        (None, 23, "Bank", [0, 200, 100, 100]),
        (Some(5), 43, "Refresh", [0, 200, 100, 100]),
        (Some(0), 43, "", [0, 0, 0, 0]),
    ];

    struct Model;

    impl System for Model {
        type Element = usize;
        const LISTS_SHORTCUTS: bool = false;

        fn connect() -> Option<Self> {
            Some(Self)
        }
        fn of_window(&self, _: &Window) -> Option<usize> {
            Some(0)
        }
        fn at(&self, point: Point) -> Option<usize> {
            (0..7).rfind(|at| self.read(at).unwrap().bounds.unwrap().contains(point)).or(Some(3))
        }
        fn focused(&self) -> Option<usize> {
            Some(3)
        }
        fn parent(&self, of: &usize) -> Option<usize> {
            ELEMENTS[*of].0
        }
        fn children(&self, of: &usize, most: usize) -> Option<Vec<usize>> {
            Some((0..8).filter(|at| ELEMENTS[*at].0 == Some(*of)).take(most).collect())
        }
        fn read(&self, at: &usize) -> Option<Told> {
            let (_, number, name, [x, y, w, h]) = *ELEMENTS[..7].get(*at)?;
            let (states, text) =
                (States::default().with(State::Showing, true), if number == 40 { "hunter2" } else { "" }.into());
            let (identity, bounds) = (at.to_string(), Some(Rect::new(x, y, w, h)));
            Some(Told { identity, number, states, name: name.into(), text, bounds, ..Told::default() })
        }
        fn menu_bar(&self, _: &Window) -> Option<usize> {
            None
        }
        fn focus(&self, _: &usize) -> bool {
            false
        }
        fn reveal(&self, _: &usize) -> bool {
            false
        }
    }

    #[test]
    fn a_hit_is_believed_only_in_its_own_window_and_place() {
        let mut reader = Reader { system: Model, known: RefCell::default(), menu_bar: None };
        let (scene, window) = (Scene::default(), Window { bounds: Rect::new(0, 0, 400, 300), ..Window::default() });
        let named = |control: crate::policy::Control| (control.role, control.label().to_owned());
        let mut at = |x, y| reader.at(&scene, &window, Point { x, y }).map(|sight| named(sight.control()));
        let delete = Ok((Role::Button, "Delete".into()));
        assert_eq!([at(30, 110), at(100, 110)], [delete.clone(), delete]);
        assert_eq!(at(300, 200), Ok((Role::Canvas, String::new())));
        // In another window, far from what the app names, and on the window itself.
        assert!([at(50, 250), at(900, 900), at(300, 20)].iter().all(|it| *it == Err(Blind::NoMatch)));

        let tree = reader.window(&scene, &window, Wish::just(Scope::Shown)).unwrap();
        assert!(!tree.complete && tree.nodes.len() == 5 && tree.nodes.iter().all(|node| node.text.is_empty()));
        let focus = reader.focus(&scene, &window, None).unwrap();
        assert_eq!(reader.value(&tree, &focus.node().unwrap().id, 0).unwrap().text, "•••••••");
    }
}
