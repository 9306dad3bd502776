//! What stands around a control: its dialog, its form, the selection, and the other controls that a key can reach.

use std::path::Path;

use itertools::Itertools;

use super::roles::{self, State};
use super::tree::{Node, Tree};
use super::{Reader, Scope, Sight, Wish};
use crate::policy::{Chord, Control, Dialog, Role, Surroundings};
use crate::text::{clip, counted, digest};

/// How much of a prompt is read, from each end.
const PROMPT_NODES: usize = 20;

/// The dialog, form, page or window around a control, read whole.
pub struct Region {
    tree: Tree,
    /// The control's position in it, if it is there.
    at: Option<usize>,
    is_dialog: bool,
    is_web: bool,
    /// Of its page.
    address: Option<String>,
    /// The page around a form that has no heading of its own.
    page: Option<Tree>,
}

impl Reader {
    /// With `keys`, the region is the dialog or else the whole window, since mnemonics reach that far.
    pub fn region(&self, sight: &Sight, keys: bool) -> Region {
        let (tree, at) = (&sight.tree, sight.at());
        let dialog = tree.dialog(at);
        let page = tree.upwards(at).find(|(_, node)| node.number == roles::WEB_DOCUMENT).map(|(at, _)| at);
        let form = || tree.within(at, Role::Form).max(page);
        let root = dialog.or_else(|| form().filter(|_| !keys)).and_then(|root| tree.nodes.get(root));
        let scope = if keys { Scope::Shown } else { Scope::Present };
        let wish = Wish { keys, contents: !keys, pages: keys || tree.is_web(at), ..Wish::just(scope) };
        let whole = self.part(tree, root.map_or(&tree.top.id, |root| &root.id), wish);
        let (is_dialog, is_web) = (dialog.is_some(), tree.is_web(at));
        let address =
            page.and_then(|page| tree.nodes.get(page)).filter(|_| !keys).and_then(|page| self.address(&page.id));
        let at = sight.node().and_then(|node| whole.find(&node.id));
        let is_headless = root.is_some_and(|root| root.role == Role::Form)
            && !whole.nodes.iter().take(at.unwrap_or(0)).any(|node| node.number == roles::HEADING);
        let page = page.and_then(|page| tree.nodes.get(page)).filter(|_| is_headless);
        let page = page.map(|page| self.part(tree, &page.id, Wish { pages: true, ..Wish::just(Scope::Present) }));
        Region { address, at, tree: whole, is_dialog, is_web, page }
    }

    /// The URL of the very frame that a control is in.
    pub fn frame_of(&self, tree: &Tree, at: usize) -> Option<String> {
        self.address(&tree.upwards(at).find(|(_, node)| node.number == roles::WEB_DOCUMENT)?.1.id)
    }

    /// The items of the window's menus, open or not. `None` if they could not all be read.
    pub fn folded(&self, region: &Region, wanted: &[Chord]) -> Option<Vec<Control>> {
        let may_be_shortcut = |chord: &Chord| chord.modifiers.ctrl || chord.modifiers.alt || chord.letter().is_none();
        (self.lists_shortcuts() || !wanted.iter().any(may_be_shortcut)).then_some(())?;
        let bars = region.tree.all().filter(|(_, node)| node.role == Role::MenuBar);
        let menus =
            bars.map(|(_, bar)| self.part(&region.tree, &bar.id, Wish { keys: true, ..Wish::just(Scope::Folded) }));
        menus.map(|menus| menus.complete.then(|| menus.commands(0))).collect::<Option<Vec<_>>>().map(|all| all.concat())
    }
}

impl Tree {
    /// Everything below `root` that a key can press.
    pub fn commands(&self, root: usize) -> Vec<Control> {
        let pressable =
            |node: &Node| node.role.is_command() || matches!(node.role, Role::Menu | Role::CheckBox | Role::Radio);
        self.below(root).filter(|(_, node)| pressable(node)).map(|(at, _)| self.control(at)).collect()
    }

    /// What these nodes say, a line each.
    fn words<'n>(&self, nodes: impl Iterator<Item = (usize, &'n Node)>) -> String {
        let says = |(at, node): &(usize, &Node)| match node.role {
            Role::Label => self.upwards(*at).all(|(_, above)| !above.role.is_operable() && above.role != Role::List),
            // A ticked "Delete the originals" is part of what OK will do.
            Role::CheckBox | Role::Radio => node.is_checked() && !node.states.has(State::Pressed),
            _ => *at == 0,
        };
        let nodes = nodes.filter(says).map(|(_, node)| node);
        // In Firefox a dialog may have both a name and a text of its own.
        let both = |it: &Node| {
            [it.name.clone(), if it.role == Role::Dialog || it.name.is_empty() { it.own_text() } else { String::new() }]
        };
        let mut lines: Vec<String> = nodes.flat_map(both).collect();
        lines.retain(|line| !line.is_empty());
        lines.dedup();
        clip(&lines.join("\n"), 4000)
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

    /// The buttons that Enter could press: not those of another form on the page, nor of a docked dialog.
    pub fn buttons(&self) -> Vec<Control> {
        let apart = if self.is_web { Role::Form } else { Role::Dialog };
        let own = |at: usize| {
            self.is_dialog
                || [Role::Form, apart].iter().all(|it| self.tree.within(at, *it).is_none_or(|part| part == 0))
        };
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
        let attached = tree.nodes.iter().filter_map(|node| node.attached.as_deref());
        let values = fields().map(|(_, node)| node.text.as_str()).chain(attached);
        let values = values.chain(ticks.map(|node| if node.is_checked() { "x" } else { "" }));
        let (heading, prompt) = self.prompt().unzip();
        let title = || self.page.as_ref().unwrap_or(tree).nodes.first().map(|root| root.name.clone());
        Surroundings {
            dialog: self.is_dialog.then(|| self.dialog()),
            prompt: prompt.map(|text| Dialog { text, buttons: self.buttons(), existing_file: None }),
            topic: heading.flatten().or_else(title).unwrap_or_default(),
            is_form: tree.nodes.first().is_some_and(|root| root.role == Role::Form),
            fields: fields().map(|(at, _)| tree.control(at).label().to_owned()).collect(),
            selection: self.at.and_then(|at| self.row(at)).map_or_else(|| self.chosen_rows(), |row| vec![row]),
            fingerprint: digest(values).chars().take(4).collect(),
            incomplete: !tree.complete,
            address: self.address.clone(),
            entries: self.entries(),
        }
    }

    /// Each control that has a value, with that value.
    fn entries(&self) -> Vec<(Control, String)> {
        let tree = &self.tree;
        let value = |(at, node): (usize, &Node)| {
            let value = match node.role {
                Role::Field | Role::ComboBox if tree.date_around(at).is_none_or(|date| date == at) => node.own_text(),
                Role::CheckBox | Role::Radio if node.is_checked() => "yes".into(),
                Role::Item if node.is_selected() && self.is_web => "yes".into(),
                _ => node.attached.clone()?,
            };
            (!value.is_empty()).then(|| (tree.control(at), value))
        };
        tree.all().filter_map(value).collect()
    }

    /// The rows of a page's table that are ticked or selected, which a button beside the table may be about.
    fn chosen_rows(&self) -> Vec<String> {
        let is_heading = |at: usize| self.tree.upwards(at).any(|(_, it)| roles::COLUMN_HEADERS.contains(&it.number));
        let is_chosen = |(at, node): &(usize, &Node)| match node.number {
            roles::TABLE_ROW => node.is_selected(),
            _ => node.role == Role::CheckBox && node.is_checked() && !is_heading(*at),
        };
        let row = |(at, _)| self.tree.upwards(at).find(|(_, it)| it.number == roles::TABLE_ROW).map(|(row, _)| row);
        let rows = self.tree.all().filter(|_| self.is_web && !self.is_dialog).filter(is_chosen).filter_map(row);
        let rows = rows.unique().filter_map(|row| self.text_of_row(row)).collect_vec();
        let count = (!rows.is_empty()).then(|| format!("a page with {}", counted(rows.len(), "marked row")));
        count.into_iter().chain(rows).collect()
    }

    /// The text of the row or card that holds a control, which says what its "Delete" is about.
    fn row(&self, control: usize) -> Option<String> {
        let mut above = self.tree.upwards(control).skip(1);
        let in_table = above.clone().find(|(_, node)| node.number == roles::TABLE_ROW);
        self.text_of_row(in_table.or_else(|| above.find(|(_, node)| node.role == Role::Item))?.0)
    }

    fn text_of_row(&self, row: usize) -> Option<String> {
        let is_free = |at| self.tree.upwards(at).all(|(_, node)| !node.role.is_command());
        // In Firefox a cell holds its text itself.
        let says = |node: &Node| node.role == Role::Label || (node.role == Role::Item && !node.own_text().is_empty());
        let parts = self.tree.all().skip(row).take(1).chain(self.tree.below(row));
        let texts = parts.filter(|(at, node)| says(node) && is_free(*at));
        let mut texts = texts.map(|(_, node)| if node.text.is_empty() { node.name.clone() } else { node.own_text() });
        Some(clip(texts.join(" ").trim(), 200)).filter(|text| !text.is_empty())
    }

    /// In a page: the heading above the control, and the words from there on. A browser leaves out the plain boxes
    /// that hold them, so they end at the first button above that is of another row and of another form.
    fn prompt(&self) -> Option<(Option<String>, String)> {
        let id = &self.tree.nodes.get(self.at.filter(|_| self.is_web && !self.is_dialog)?)?.id;
        let (tree, at) = self.page.iter().chain([&self.tree]).find_map(|tree| Some((tree, tree.find(id)?)))?;
        let is_button = |at: usize| tree.within(at, Role::Button).is_some();
        let form = tree.within(at, Role::Form);
        let before =
            tree.all().rev().skip_while(|(other, node)| *other >= at || is_button(*other) || node.words().is_empty());
        let is_own = |(at, _): &(usize, &Node)| {
            *at > 0 && (!is_button(*at) || (form.is_some() && tree.within(*at, Role::Form) == form))
        };
        let above =
            before.take_while(is_own).take_while_inclusive(|(_, node)| node.number != roles::HEADING).collect_vec();
        let heading = above.last().filter(|(_, node)| node.number == roles::HEADING);
        let ends = above.iter().enumerate().filter(|(nth, _)| *nth < PROMPT_NODES || nth + PROMPT_NODES >= above.len());
        Some((heading.map(|(at, _)| tree.control(*at).label().to_owned()), tree.words(ends.rev().map(|(_, it)| *it))))
    }

    fn dialog(&self) -> Dialog {
        Dialog { text: self.tree.words(self.tree.all()), buttons: self.buttons(), existing_file: self.existing_file() }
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
