//! What stands around a control: its dialog, its form, the selection, and the other controls that a key can reach.

use std::path::Path;

use super::roles::{self, State};
use super::tree::{Node, Tree};
use super::{Reader, Scope, Sight, Wish};
use crate::policy::{Control, Dialog, Role, Surroundings};
use crate::text::{clip, digest};

const MOST_SELECTED: usize = 200;
const QUOTES: [char; 5] = ['"', '“', '„', '«', '»'];
const PROMPT_NODES: usize = 20;

/// The dialog, form, page or window around a control, read whole.
pub struct Region {
    tree: Tree,
    /// The control's position in it, if it is there.
    at: Option<usize>,
    is_dialog: bool,
    is_web: bool,
}

impl Reader {
    /// With `keys`, the region is the dialog or else the whole window, since mnemonics reach that far.
    pub fn region(&self, sight: &Sight, keys: bool) -> Region {
        let (tree, at) = (&sight.tree, sight.at());
        let dialog = tree.dialog(at);
        let form =
            || tree.within(at, Role::Form).or_else(|| tree.within(at, Role::Document).filter(|_| tree.is_web(at)));
        let root = dialog.or_else(|| form().filter(|_| !keys)).and_then(|root| tree.nodes.get(root));
        let scope = if keys { Scope::Shown } else { Scope::Present };
        let wish = Wish { scope, keys, contents: !keys, pages: keys || tree.is_web(at) };
        let whole = self.part(tree, root.map_or(&tree.top.id, |root| &root.id), wish);
        let (is_dialog, is_web) = (dialog.is_some(), tree.is_web(at));
        Region { at: sight.node().and_then(|node| whole.find(&node.id)), tree: whole, is_dialog, is_web }
    }

    /// The items of the window's menus, open or not. `None` if they could not all be read.
    pub fn folded(&self, region: &Region) -> Option<Vec<Control>> {
        let bars = region.tree.all().filter(|(_, node)| node.role == Role::MenuBar);
        let menus =
            bars.map(|(_, bar)| self.part(&region.tree, &bar.id, Wish { keys: true, ..Wish::just(Scope::Folded) }));
        menus.map(|menus| menus.complete.then(|| menus.commands(0))).collect::<Option<Vec<_>>>().map(|all| all.concat())
    }

    /// What is selected in the focused or else the largest list. Where the list does not say, its status bar usually does.
    pub fn selection(&self, window: &Tree) -> Vec<String> {
        let lists =
            window.all().filter(|(at, node)| node.role == Role::List && window.within(*at, Role::ComboBox).is_none());
        let has_focus =
            |at: usize, list: &Node| list.is_focused() || window.below(at).any(|(_, node)| node.is_focused());
        let best = lists.max_by_key(|(at, list)| (has_focus(*at, list), list.bounds.map_or(0, |it| it.area())));
        let Some((at, list)) = best else {
            return Vec::new();
        };
        // Rows that are scrolled away are not in the tree, but may be selected.
        if (window.below(at).filter(|(_, node)| node.parent == Some(at)).count() as i32) < list.child_count
            && let Some(names) = self.selected_names(list, MOST_SELECTED).filter(|names| !names.is_empty())
        {
            return names;
        }
        let mut rows: Vec<(i32, String)> = Vec::new();
        for (item, node) in window.below(at).filter(|(_, node)| node.role == Role::Item && node.is_selected()) {
            let (row, label) = (node.bounds.map_or(0, |bounds| bounds.y), window.control(item).label().to_owned());
            // The cells of one row are one thing, while icons side by side are several.
            let same_row =
                rows.last().is_some_and(|(last, _)| *last == row) && node.bounds.is_some_and(|bounds| bounds.h < 48);
            if !label.is_empty() && !same_row && rows.last().is_none_or(|(_, last)| *last != label) {
                rows.push((row, clip(&label, 200)));
            }
        }
        let bar = window.all().find(|(_, node)| node.role == Role::StatusBar);
        let texts =
            bar.into_iter().flat_map(|(at, bar)| [bar].into_iter().chain(window.below(at).map(|(_, node)| node)));
        let status = texts.map(|node| node.name.clone()).find(|text| !text.is_empty());
        match rows.as_slice() {
            [] if !window.below(at).any(|(_, node)| node.role == Role::Item) => status.into_iter().collect(),
            // A GTK 3 row can keep its old name when the list is sorted again.
            [(_, row)]
                if status
                    .as_ref()
                    .is_some_and(|text| text.starts_with(QUOTES) && !text.contains(row.trim_end_matches('…'))) =>
            {
                vec![format!("{} (the list calls it {row})", status.unwrap_or_default())]
            }
            _ => rows.into_iter().map(|(_, label)| label).take(MOST_SELECTED).collect(),
        }
    }
}

impl Tree {
    /// Everything below `root` that a key can press.
    pub fn commands(&self, root: usize) -> Vec<Control> {
        let pressable =
            |node: &Node| node.role.is_command() || matches!(node.role, Role::Menu | Role::CheckBox | Role::Radio);
        self.below(root).filter(|(_, node)| pressable(node)).map(|(at, _)| self.control(at)).collect()
    }

    /// The item of an open menu that Enter would press.
    pub fn highlighted(&self, menu: usize) -> Option<usize> {
        let items = || self.below(menu).filter(|(_, node)| node.role.is_operable());
        let focused = items().find(|(_, item)| item.is_focused());
        focused.or_else(|| items().find(|(_, item)| item.is_selected())).map(|(at, _)| at)
    }
}

impl Region {
    pub fn is_complete(&self) -> bool {
        self.tree.complete
    }

    pub fn commands(&self) -> Vec<Control> {
        self.tree.commands(0).into_iter().map(|control| Control { in_dialog: self.is_dialog, ..control }).collect()
    }

    /// The buttons that Enter could press: not those of another form on the page.
    pub fn buttons(&self) -> Vec<Control> {
        let own = |at: usize| self.tree.within(at, Role::Form).is_none_or(|form| form == 0 || self.is_dialog);
        let buttons = self.tree.all().filter(|(at, node)| node.role == Role::Button && own(*at));
        buttons.map(|(at, _)| Control { in_dialog: self.is_dialog, ..self.tree.control(at) }).collect()
    }

    /// The buttons in the smallest group that the control shares with any.
    pub fn nearby(&self) -> Vec<Control> {
        let groups = self.at.into_iter().flat_map(|at| self.tree.upwards(at).skip(1).take(4));
        let buttons = |group| {
            self.tree.commands(group).into_iter().filter(|control| control.role == Role::Button).collect::<Vec<_>>()
        };
        groups.map(|(group, _)| buttons(group)).find(|buttons| !buttons.is_empty()).unwrap_or_default()
    }

    pub fn surroundings(&self) -> Surroundings {
        let tree = &self.tree;
        let fields =
            || tree.all().filter(|(_, node)| matches!(node.role, Role::Field | Role::Password | Role::ComboBox));
        let ticks = tree.nodes.iter().filter(|node| matches!(node.role, Role::CheckBox | Role::Radio));
        let values = fields()
            .map(|(_, node)| node.text.as_str())
            .chain(ticks.map(|node| if node.is_checked() { "x" } else { "" }));
        Surroundings {
            dialog: self.is_dialog.then(|| self.dialog()),
            prompt: self.prompt(),
            fields: fields().map(|(at, _)| tree.control(at).label().to_owned()).collect(),
            selection: self.row().into_iter().collect(),
            fingerprint: digest(values).chars().take(4).collect(),
            incomplete: !tree.complete,
        }
    }

    /// The text of the row or card that holds the control, which says what its "Delete" is about.
    fn row(&self) -> Option<String> {
        let mut above = self.tree.upwards(self.at?).skip(1);
        let in_table = above.clone().find(|(_, node)| node.number == roles::TABLE_ROW);
        let (row, _) = in_table.or_else(|| above.find(|(_, node)| node.role == Role::Item))?;
        let is_free = |at| self.tree.upwards(at).all(|(_, node)| !node.role.is_command());
        let texts = self.tree.below(row).filter(|(at, node)| node.role == Role::Label && is_free(*at));
        Some(clip(&texts.map(|(_, node)| node.name.as_str()).collect::<Vec<_>>().join(" "), 200))
            .filter(|text| !text.is_empty())
    }

    /// The words above a row of buttons, from their heading on. A browser leaves out the plain boxes that hold them.
    fn prompt(&self) -> Option<Dialog> {
        let (tree, at) = (&self.tree, self.at.filter(|_| self.is_web && !self.is_dialog)?);
        let is_button = |at: usize| tree.within(at, Role::Button).is_some();
        let is_in_row = |(at, node): &(usize, &Node)| is_button(*at) || node.name.is_empty();
        let before = || tree.all().rev().skip_while(|(other, _)| *other >= at);
        let mut row = before().take_while(is_in_row).chain(tree.all().skip(at + 1).take_while(is_in_row));
        row.find(|(_, node)| node.role == Role::Button)?;
        let mut words = Vec::new();
        for (at, node) in before().skip_while(is_in_row).take_while(|(at, _)| !is_button(*at)).take(PROMPT_NODES) {
            words.push((at, node));
            if node.number == roles::HEADING {
                break;
            }
        }
        let text = self.words(words.into_iter().rev().filter(|(at, _)| *at > 0));
        Some(Dialog { text, buttons: self.buttons(), existing_file: None })
    }

    fn dialog(&self) -> Dialog {
        Dialog { text: self.words(self.tree.all()), buttons: self.buttons(), existing_file: self.existing_file() }
    }

    fn words<'n>(&self, nodes: impl Iterator<Item = (usize, &'n Node)>) -> String {
        let tree = &self.tree;
        let says = |(at, node): &(usize, &Node)| match node.role {
            Role::Label => tree.upwards(*at).all(|(_, above)| !above.role.is_operable() && above.role != Role::List),
            // A ticked "Delete the originals" is part of what OK will do.
            Role::CheckBox | Role::Radio => node.is_checked() && !node.states.has(State::Pressed),
            _ => *at == 0,
        };
        let nodes = nodes.filter(says).map(|(_, node)| node);
        let mut lines: Vec<&str> = nodes.map(|it| if it.name.is_empty() { it.text.trim() } else { &it.name }).collect();
        lines.retain(|line| !line.is_empty());
        lines.dedup();
        clip(&lines.join("\n"), 4000)
    }

    /// A name in one of the dialog's fields that is a file's: a path on the disk, or a row of the folder shown.
    fn existing_file(&self) -> Option<String> {
        let tree = &self.tree;
        let listed = |name: &str| {
            tree.nodes.iter().any(|node| node.role == Role::Item && node.name == name && name.contains('.'))
        };
        let on_disk = |name: &str| match name.strip_prefix("~/") {
            Some(rest) => std::env::home_dir().is_some_and(|home| home.join(rest).is_file()),
            None => Path::new(name).is_absolute() && Path::new(name).is_file(),
        };
        let chooses = tree.nodes.iter().any(|node| node.number == roles::FILE_CHOOSER || node.role == Role::List);
        let names = tree.nodes.iter().filter(|node| chooses && node.role == Role::Field).map(|node| node.text.trim());
        names.filter(|name| !name.is_empty()).find(|name| on_disk(name) || listed(name)).map(str::to_owned)
    }
}
