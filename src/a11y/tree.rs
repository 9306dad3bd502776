//! A part of an app's controls as it was read, and what the policy needs to know about each.

use itertools::Itertools;

use super::DatePart;
use super::roles::{self, State, States};
use super::top::{Toolkit, Top};
use crate::geometry::{Point, Rect};
use crate::policy::{Chord, Control, Role};
use crate::scene::WindowKind;
use crate::secrets::{CONCEALED, any_typed, is_secret_field};

/// Text up to this long can be the label of a home-made button.
const SHORT: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeId {
    pub(super) owner: String,
    pub(super) path: String,
}

impl NodeId {
    pub(super) fn identity(&self) -> String {
        format!("{}{}", self.owner, self.path)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: NodeId,
    pub parent: Option<usize>,
    pub role: Role,
    pub name: String,
    pub description: String,
    /// A field's contents, a drop-down's choice, or the visible text of a control. Never a password.
    pub text: String,
    /// On the screen.
    pub bounds: Option<Rect>,
    pub(super) number: u32,
    pub(super) states: States,
    pub(super) child_count: i32,
    pub(super) mnemonic: Option<char>,
    pub(super) shortcut: Option<Chord>,
    /// A web page listens for clicks on it.
    pub(super) listens: bool,
    /// How much of it is selected, and whether that is all.
    pub(super) selection: (usize, bool),
    pub caret: i32,
    pub date_parts: Vec<DatePart>,
    /// It is a page's field for a colour.
    pub is_swatch: bool,
    /// It is a list of suggestions for a field, which Firefox calls a menu. Characters still go to the field.
    pub suggests: bool,
    /// Of a file field: what it says that it holds.
    pub attached: Option<String>,
}

impl Node {
    pub fn is_checked(&self) -> bool {
        self.states.has(State::Checked) || self.states.has(State::Pressed)
    }

    pub fn shows_secret(&self) -> bool {
        (self.text.contains(CONCEALED) || self.name.contains(CONCEALED)) && any_typed()
    }

    pub fn is_focused(&self) -> bool {
        self.states.has(State::Focused)
    }

    /// Whether typing would replace all that it holds.
    pub fn is_cleared(&self) -> bool {
        self.text.is_empty() || self.selection.1
    }

    pub fn is_date(&self) -> bool {
        self.number == roles::DATE_EDITOR
    }

    /// Whether it is a list of options, and not of things.
    pub fn is_list_box(&self) -> bool {
        self.number == roles::LIST_BOX
    }

    pub fn takes_several(&self) -> bool {
        self.states.has(State::MultiSelectable)
    }

    /// Whether it is a slider for a value, and no scroll bar.
    pub fn is_scale(&self) -> bool {
        self.number == roles::SLIDER
    }

    pub fn is_selected(&self) -> bool {
        self.states.has(State::Selected)
    }

    /// Whether its page does not accept its value.
    pub fn is_invalid(&self) -> bool {
        self.states.has(State::Invalid)
    }

    /// Whether it is either on or off: a check box, a radio button, a switch.
    pub fn is_choice(&self) -> bool {
        matches!(self.role, Role::CheckBox | Role::Radio) || self.number == roles::TOGGLE_BUTTON
    }

    pub fn is_enabled(&self) -> bool {
        self.states.has(State::Sensitive) || self.states.has(State::Enabled)
    }

    /// Its text, without the marks that stand for its children.
    pub(super) fn own_text(&self) -> String {
        self.text.replace('\u{fffc}', " ").trim().to_owned()
    }

    /// What a label says.
    pub(super) fn words(&self) -> String {
        if self.name.is_empty() { self.own_text() } else { self.name.clone() }
    }

    pub(super) fn contains(&self, point: Point) -> bool {
        self.bounds.is_some_and(|bounds| bounds.contains(point))
    }
}

/// Nodes in reading order, so that a node's descendants follow it directly.
#[derive(Clone, Debug)]
pub struct Tree {
    pub(super) top: Top,
    pub nodes: Vec<Node>,
    /// False if time or room ran out.
    pub complete: bool,
}

impl Tree {
    pub fn find(&self, id: &NodeId) -> Option<usize> {
        self.nodes.iter().position(|node| node.id == *id)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = (usize, &Node)> + Clone {
        self.nodes.iter().enumerate()
    }

    /// The node itself, then its parent, and so on.
    pub fn upwards(&self, at: usize) -> impl Iterator<Item = (usize, &Node)> + Clone {
        let node = |at: usize| Some((at, self.nodes.get(at)?));
        std::iter::successors(node(at), move |(_, child)| node(child.parent?))
    }

    pub fn below(&self, at: usize) -> impl Iterator<Item = (usize, &Node)> + Clone {
        self.all().skip(at + 1).take_while(move |(_, node)| node.parent.is_some_and(|parent| parent >= at))
    }

    pub fn within(&self, at: usize, role: Role) -> Option<usize> {
        self.upwards(at).find(|(_, node)| node.role == role).map(|(at, _)| at)
    }

    /// Whether it is on the screen, and not in a closed menu or scrolled away.
    pub fn is_shown(&self, node: &Node) -> bool {
        node.states.has(State::Showing)
            || (self.top.toolkit == Toolkit::Gtk4 && node.bounds.is_some_and(|b| !b.is_empty()))
    }

    /// Firefox says that it has chosen from a closed drop-down, and does not.
    pub fn chooses_unopened(&self) -> bool {
        self.top.toolkit != Toolkit::Gecko
    }

    /// Until the pointer has entered it, LibreOffice places its own widgets a menu bar's height too high.
    /// In the Start Center that never ends, but GTK's widgets cover them all and are placed right.
    pub fn is_skewed(&self) -> bool {
        self.all().filter(|(_, node)| node.number == roles::ROOT_PANE).any(|(at, pane)| {
            let holder = pane.parent.and_then(|parent| self.nodes.get(parent)?.bounds);
            let is_moved = |(pane, holder): (Rect, Rect)| (pane.w, pane.h) == (holder.w, holder.h) && pane != holder;
            pane.bounds.zip(holder).is_some_and(is_moved) && self.below(at).all(|(_, inner)| inner.bounds != holder)
        })
    }

    pub fn is_web(&self, at: usize) -> bool {
        self.upwards(at).any(|(_, node)| node.number == roles::WEB_DOCUMENT)
    }

    /// Whether it is in a page, and in no form or dialog of it.
    pub fn is_outside_forms(&self, at: usize) -> bool {
        self.is_web(at) && self.within(at, Role::Form).or(self.dialog(at)).is_none()
    }

    /// Whether it is a row whose name may be another's. Thunar does not tell GTK when it sorts its list again.
    pub fn is_doubtful(&self, at: usize) -> bool {
        self.within(at, Role::Item).is_some() && self.upwards(at).any(|(_, node)| node.number == roles::DIRECTORY_PANE)
    }

    pub fn in_chooser(&self, at: usize) -> bool {
        self.upwards(at).any(|(_, node)| node.number == roles::FILE_CHOOSER)
    }

    /// The buttons that answer a dialog, the default last: not those of a chooser inside it, nor toggles.
    pub fn answers(&self) -> Vec<usize> {
        let is_inside = |at| self.upwards(at).any(|(above, node)| above > 0 && node.number == roles::FILE_CHOOSER);
        let buttons = self
            .all()
            .filter(|(at, node)| node.role == Role::Button && node.number != roles::TOGGLE_BUTTON && !is_inside(*at));
        buttons.sorted_by_key(|(_, node)| node.states.has(State::IsDefault)).map(|(at, _)| at).collect()
    }

    /// The date or time that a node is, or is a part of.
    pub fn date_around(&self, at: usize) -> Option<usize> {
        self.upwards(at).find(|(_, node)| node.is_date()).map(|(at, _)| at)
    }

    /// The dialog that a node is in: a part of the window, or all of it.
    pub(super) fn dialog(&self, at: usize) -> Option<usize> {
        let whole = self.upwards(at).last().map(|(root, _)| root).filter(|_| self.top.kind == WindowKind::Dialog);
        // A file chooser is a dialog inside the one that has the buttons.
        let outermost = self.upwards(at).filter(|(_, node)| node.role == Role::Dialog).last().map(|(at, _)| at);
        self.within(at, Role::Dialog).filter(|inner| self.is_web(*inner)).or(whole).or(outermost)
    }

    /// What a user means by pointing at `leaf`: the button around an icon, the sheet around a cell.
    pub fn owner(&self, leaf: usize) -> usize {
        let operable = || self.upwards(leaf).find(|(_, node)| node.role.is_operable());
        let operable = operable().filter(|(at, node)| node.role != Role::Item || !self.is_web(*at)).map(|(at, _)| at);
        // A page's listener on a whole region says nothing about this spot in it.
        let small = |node: &Node| node.bounds.is_some_and(|bounds| bounds.h <= 80);
        let listening = || self.upwards(leaf).find(|(_, node)| node.listens && small(node)).map(|(at, _)| at);
        // Firefox lays a closed drop-down's list over it.
        let list = self
            .nodes
            .get(leaf)
            .filter(|it| it.role == Role::Menu && self.is_web(leaf))
            .and_then(|_| self.within(leaf, Role::ComboBox));
        self.within(leaf, Role::Sheet).or(list).or(operable).or_else(listening).unwrap_or(leaf)
    }

    pub fn control(&self, at: usize) -> Control {
        let Some(node) = self.nodes.get(at) else { return Control { role: Role::Canvas, ..Control::default() } };
        let in_list = self.upwards(at).skip(1).any(|(_, above)| above.role == Role::ComboBox);
        let role = match node.role {
            // Choosing from a drop-down list sets a value, whatever the words.
            Role::MenuItem if in_list => Role::Item,
            Role::Button if in_list => Role::ComboBox,
            Role::Slider if self.date_around(at).is_some() => Role::Field,
            _ if self.is_opaque(at, node) => Role::Canvas,
            role => role,
        };
        let parent = node.parent.and_then(|parent| self.nodes.get(parent));
        let is_bar = self.top.of_browser && !self.is_web(at);
        let mut control = Control {
            identity: node.id.identity(),
            holds_secret: node.role.takes_text()
                && !is_bar
                && (node.shows_secret() || is_secret_field(&node.id.identity())),
            role,
            name: if node.name.is_empty() { self.label_beside(at, node) } else { node.name.clone() },
            text: self.visible_text(at, node),
            description: node.description.clone(),
            mnemonic: node.mnemonic,
            mnemonic_unknown: node.mnemonic.is_none()
                && match self.top.toolkit {
                    Toolkit::Atk | Toolkit::Gecko => false,
                    // Qt gives an item's shortcut in place of its mnemonic.
                    Toolkit::Qt => node.shortcut.is_some(),
                    Toolkit::Gtk4 => node.role == Role::MenuItem,
                    _ => !self.is_web(at),
                },
            shortcut: node.shortcut,
            is_default: node.states.has(State::IsDefault),
            submits_form: node.states.has(State::IsDefault) && self.top.toolkit.shows_pages(),
            disabled: !node.is_enabled(),
            read_only: roles::is_read_only(node.number, node.states) && self.date_around(at).is_none(),
            multiline: (node.states.has(State::MultiLine) && !node.is_date())
                || role == Role::Sheet
                || node.number == roles::PARAGRAPH,
            in_dialog: self.dialog(at).is_some(),
            in_page: self.is_web(at),
            may_act_at_once: in_list && self.is_outside_forms(at),
            is_doubtful: self.is_doubtful(at),
            opens_picker: node.attached.is_some() || node.is_swatch,
            in_chooser: self.top.of_browser && self.in_chooser(at),
            in_browser: self.top.of_browser,
            may_be_chat: node.states.has(State::MultiLine)
                && self.is_web(at)
                && node.bounds.is_some_and(|b| b.h <= 100),
            acts: false,
            in_corner: role == Role::Button && node.bounds.is_some_and(|bounds| self.top.is_corner(bounds)),
            selected: node.selection.0,
            all_selected: node.selection.1,
        };
        // A toolbar keeps the tooltip on the button's wrapper.
        let is_bare = role == Role::Button && control.description.is_empty();
        if let Some(parent) = parent.filter(|parent| is_bare && wraps(parent, node)) {
            control.description.clone_from(&parent.description);
        }
        let nameless = control.label().is_empty();
        // An arrow that drops a list down has no name, and is a toggle where it does not say that it has a popup.
        if role == Role::Button && nameless && (node.states.has(State::HasPopup) || node.number == roles::TOGGLE_BUTTON)
        {
            control.role = Role::Menu;
        } else if node.listens && nameless && !role.is_operable() {
            control.role = Role::Button;
        }
        control.acts = !in_list && (node.listens && !role.is_operable() || self.may_act(at, node, control.label()));
        control
    }

    /// Whether something that is no button by role may still be one: a short text, a named icon, an action row.
    fn may_act(&self, at: usize, node: &Node, label: &str) -> bool {
        let is_file = label.rsplit_once('.').is_some_and(|(_, ending)| !ending.is_empty() && !ending.contains(' '));
        let leads_on = label.ends_with([':', '：', '?', '？', '.']);
        let short = !label.is_empty() && label.chars().count() <= SHORT && !leads_on && !is_file;
        let heading = self.upwards(at).any(|(_, above)| above.number == roles::HEADING);
        let row = node.number == roles::LIST_ITEM && self.top.toolkit != Toolkit::Qt;
        let choice =
            |(_, node): (usize, &Node)| matches!(node.role, Role::CheckBox | Role::Radio) && node.name.trim() == label;
        short && !heading && (matches!(node.role, Role::Label | Role::Image) || row) && !self.all().any(choice)
    }

    /// A large area without children or an unnamed icon: something is painted there, and the tree does not say what.
    pub(super) fn is_opaque(&self, at: usize, node: &Node) -> bool {
        // Without its switch, Chromium lists its own toolbars and leaves a hole where the page is.
        let is_hole = self.top.toolkit == Toolkit::Chromium
            && self.top.kind == WindowKind::Normal
            && matches!(node.role, Role::Group | Role::Window);
        if is_hole && !self.is_web(at) && node.bounds.is_some_and(|bounds| bounds.area() * 3 >= self.top.bounds.area())
        {
            return true;
        }
        let Some(bounds) = node.bounds.filter(|_| node.child_count == 0 && self.within(at, Role::List).is_none())
        else {
            return false;
        };
        let plain = [roles::PANEL, roles::UNKNOWN].contains(&node.number)
            || (node.number == roles::FILLER && self.top.toolkit == Toolkit::Qt);
        match node.role {
            Role::Window | Role::Document => true,
            Role::Dialog => !self.is_web(at),
            Role::Group => plain && bounds.area() * 10 >= self.top.bounds.area() && !self.is_web(at),
            Role::Image => node.name.is_empty() && node.description.is_empty() && bounds.w.max(bounds.h) <= 40,
            _ => false,
        }
    }

    fn visible_text(&self, at: usize, node: &Node) -> String {
        if node.role.takes_text() || matches!(node.role, Role::Terminal | Role::ComboBox | Role::Menu | Role::List) {
            return String::new();
        }
        let own = node.own_text();
        if !own.is_empty() || !(node.role.is_operable() || node.listens) {
            return own;
        }
        let says =
            |(_, part): &(usize, &Node)| !part.words().is_empty() && (part.role != Role::Image || !self.is_web(at));
        let mut parts: Vec<String> = self.below(at).filter(says).map(|(_, part)| part.words()).take(8).collect();
        parts.dedup();
        // After a GTK 4 menu item's label comes its shortcut, which may well be "Delete".
        parts.truncate(if node.role == Role::MenuItem { 1 } else { parts.len() });
        parts.join(" ")
    }

    /// The label to the left of a field, or above it, for apps that do not tie the two together.
    fn label_beside(&self, at: usize, node: &Node) -> String {
        let is_inner = self.is_web(at) && self.upwards(at).skip(1).any(|(_, above)| above.role == Role::Field);
        let is_paragraph = node.number == roles::PARAGRAPH || (is_inner && self.date_around(at).is_none());
        let wants = matches!(node.role, Role::Field | Role::Password | Role::ComboBox) && !is_paragraph;
        let Some(field) = node.bounds.filter(|bounds| wants && bounds.h < 200) else { return String::new() };
        let list = self.upwards(at).skip(1).find(|(_, above)| above.role == Role::ComboBox && !above.name.is_empty());
        if let Some((_, list)) = list {
            return list.name.clone();
        }
        let distance = |label: Rect| match field.overlap(Rect::new(field.x, label.centre().y, 1, 1)) {
            Some(_) => Some(field.x - label.right()).filter(|gap| (-2..250).contains(gap)),
            None => Some(250 + field.y - label.bottom())
                .filter(|gap| (248..275).contains(gap) && (label.x - field.x).abs() < 20),
        };
        let labels = self.all().filter(|(at, label)| label.role == Role::Label && self.owner(*at) == *at);
        let near = labels.filter_map(|(_, label)| Some((distance(label.bounds?)?, &label.name)));
        near.min_by_key(|(gap, _)| *gap).map(|(_, name)| name.trim().to_owned()).unwrap_or_default()
    }
}

fn wraps(parent: &Node, child: &Node) -> bool {
    parent.bounds.zip(child.bounds).is_some_and(|(outer, inner)| outer.h <= inner.h + 16 && outer.w <= inner.w + 40)
}
