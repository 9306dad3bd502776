//! Reads the facts of one node.

use std::collections::HashMap;

use futures_util::future::join_all;
use zbus::OwnedVariant;

use super::bus::{ACCESSIBLE, ACTION, Asker, PROPERTIES, SELECTION, TABLE, TEXT, VALUE};
use super::roles::{self, State};
use super::top::{Toolkit, Top};
use super::tree::{Node, NodeId};
use crate::a11y::{LONGEST, MANY, Scope, WHOLE_TEXT, Wish};
use crate::policy::Role;
use crate::secrets::{CONCEALED, any_typed, concealed, is_secret_field};
use crate::text::clip;

const LABELLED_BY: u32 = 2;

impl Asker<'_> {
    /// One node, without its children.
    pub async fn read(&self, top: &Top, id: &NodeId) -> Option<Node> {
        let mut node = Node { id: id.clone(), states: self.states(id).await?, ..Node::default() };
        let (extents, described) = tokio::join!(self.extents(id, top.toolkit), self.describe(top, &mut node));
        described?;
        node.bounds = extents.map(|extents| top.to_screen(extents));
        self.add_details(top, &mut node, Wish::just(Scope::Shown)).await;
        Some(node)
    }

    /// Fills in the role, the name, the description and the number of children.
    pub(super) async fn describe(&self, top: &Top, node: &mut Node) -> Option<()> {
        let id = &node.id;
        let basics = async {
            // Qt has no GetAll.
            if top.toolkit == Toolkit::Qt {
                let text = async |name| self.get::<String>(id, ACCESSIBLE, name).await;
                let (name, description, count) =
                    tokio::join!(text("Name"), text("Description"), self.get(id, ACCESSIBLE, "ChildCount"));
                return Some((name?, description?, count?));
            }
            let mut all: HashMap<String, OwnedVariant> = self.call(id, PROPERTIES, "GetAll", &ACCESSIBLE).await?;
            let mut text = |name| all.remove(name).and_then(|value| String::try_from(value).ok()).unwrap_or_default();
            Some((text("Name"), text("Description"), all.remove("ChildCount")?.try_into().ok()?))
        };
        let (number, basics) = tokio::join!(self.call::<u32>(id, ACCESSIBLE, "GetRole", &()), basics);
        let (name, description, child_count): (String, String, i32) = basics?;
        (node.number, node.child_count) = (number?, child_count);
        // Firefox has no role for a time.
        if top.toolkit == Toolkit::Gecko
            && node.number == roles::PANEL
            && node.states.has(State::Editable)
            && self.attributes(id).await.contains_key("text-input-type")
        {
            node.number = roles::DATE_EDITOR;
        }
        node.role = roles::role(node.number, node.states, child_count);
        if top.toolkit == Toolkit::Gecko && node.role == Role::Menu && name.is_empty() {
            node.suggests = self.attributes(id).await.get("tag").is_some_and(|tag| tag == "richlistbox");
        }
        (node.name, node.description) =
            (clip(concealed(name).trim(), LONGEST as usize), clip(concealed(without_tags(&description)).trim(), 300));
        match top.toolkit {
            Toolkit::Atk => tidy_atk(node),
            Toolkit::Gtk4 => tidy_gtk4(node),
            Toolkit::Qt => tidy_qt(node),
            _ => {}
        }
        Some(())
    }

    /// What only some roles have: a label elsewhere, text, key bindings.
    pub(super) async fn add_details(&self, top: &Top, node: &mut Node, wish: Wish) {
        let id = node.id.clone();
        let is_field =
            matches!(node.role, Role::Field | Role::Password | Role::ComboBox) && node.number != roles::PARAGRAPH;
        if node.role == Role::ComboBox && wish.contents {
            node.text = self.choice(top, node).await;
        }
        // Outside browsers, a drop-down's name is its value.
        let name_is_value = node.role == Role::ComboBox && !top.toolkit.shows_pages();
        if is_field && (node.name.is_empty() || name_is_value) {
            match self.label(top, &id).await {
                Some(label) => node.name = label,
                None if name_is_value && node.name == node.text => node.name.clear(),
                None => {}
            }
        }
        // GTK 4.18 names neither the entries of a menu nor their labels, but the labels have a text.
        if top.toolkit == Toolkit::Gtk4
            && node.role.is_operable()
            && node.name.is_empty()
            && let Some(label) = self.related(&id, LABELLED_BY).await
        {
            node.name = self.text(&label, 0, LONGEST).await;
        }
        // In Firefox, plain text is no node of its own, but part of what holds it.
        let may_hold_text = top.toolkit == Toolkit::Gecko
            && matches!(node.role, Role::Group | Role::Form | Role::Document | Role::Dialog);
        let has_text = match node.role {
            Role::Field => wish.contents || any_typed(),
            Role::Terminal => wish.whole_texts,
            Role::Item if top.toolkit == Toolkit::Gecko => true,
            Role::Item => wish.contents && top.toolkit == Toolkit::Atk && node.states.has(State::Editable),
            Role::Label => {
                wish.whole_texts
                    || top.toolkit == Toolkit::Gecko
                    || (node.name.is_empty() && top.toolkit != Toolkit::Chromium)
            }
            // An `aria-label` replaces the name, and the text inside a button is no node of its own.
            role => may_hold_text || (role.is_command() && top.toolkit.shows_pages()),
        };
        if has_text && node.is_date() {
            self.read_date(top, node).await;
        } else if has_text {
            node.text = self.text(&id, 0, if wish.whole_texts { WHOLE_TEXT } else { LONGEST }).await;
        }
        // Firefox names a label after the value of the field in it too, which may be a password.
        if top.toolkit == Toolkit::Gecko && node.number == roles::LABEL && node.text.contains('\u{fffc}') {
            node.name = node.own_text();
        }
        if node.role == Role::Button && top.toolkit.shows_pages() {
            self.read_picker(top, node).await;
        } else if node.is_scale() && wish.contents {
            node.text = self.position(&id).await;
        } else if may_hold_text && node.role == Role::Group && !node.own_text().is_empty() {
            node.role = Role::Label;
        }
        let pressable = node.role.is_command() || matches!(node.role, Role::Menu | Role::CheckBox | Role::Radio);
        if wish.keys && pressable && top.toolkit != Toolkit::Gtk4 {
            let binding: Option<String> = self.call(&id, ACTION, "GetKeyBinding", &0i32).await;
            (node.mnemonic, node.shortcut) = roles::bindings(&binding.unwrap_or_default());
        }
    }

    /// Notes whether a web page has a click listener on this very node.
    pub(super) async fn read_listener(&self, node: &mut Node) {
        if matches!(node.role, Role::Group | Role::Image | Role::Label) || node.role == Role::Item {
            node.listens =
                self.call::<String>(&node.id, ACTION, "GetName", &0i32).await.is_some_and(|name| name == "click");
        }
    }

    /// What typing would act on: the selection in a field, the line in a terminal.
    pub(super) async fn read_caret(&self, node: &mut Node) {
        let id = node.id.clone();
        match node.role {
            Role::Sheet => {
                let cells = self.get::<i32>(&id, SELECTION, "NSelectedChildren");
                let (cells, column) = tokio::join!(cells, self.call(&id, TABLE, "IsColumnSelected", &0i32));
                // A whole sheet has so many cells that their count wraps around to nothing.
                let all = column == Some(true) && cells <= Some(0);
                node.selection = (if all { node.child_count } else { cells.unwrap_or(0) }.unsigned_abs() as usize, all);
            }
            Role::Terminal => {
                let caret = self.get::<i32>(&id, TEXT, "CaretOffset").await.unwrap_or(0);
                let before = self.text(&id, (caret - 500).max(0), caret).await;
                node.text = before.trim_end().rsplit('\n').next().unwrap_or_default().to_owned();
            }
            Role::Field => {
                let ((selected, length), caret) = tokio::join!(self.selected(&id), self.get(&id, TEXT, "CaretOffset"));
                (node.selection, node.caret) = ((selected, selected > 0 && selected == length), caret.unwrap_or(0));
                // In a word processor each paragraph knows only its own part of the selection.
                if node.number == roles::PARAGRAPH && (selected > 0 || node.caret == 0) {
                    let Some(page) = self.parent(&id).await else { return };
                    if self.get::<i32>(&page, ACCESSIBLE, "ChildCount").await.is_some_and(|count| count <= MANY) {
                        let parts =
                            join_all(self.children(&page).await.iter().map(|paragraph| self.selected(paragraph))).await;
                        let (selected, length) =
                            parts.iter().fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
                        node.selection = (selected, selected > 0 && selected == length);
                    }
                }
            }
            _ => {}
        }
    }

    /// The characters between two offsets. An end beyond the text is an error in some toolkits.
    pub(super) async fn text(&self, id: &NodeId, from: i32, to: i32) -> String {
        let Some(length) = Some(self.length(id).await).filter(|length| *length > from) else { return String::new() };
        match any_typed() && is_secret_field(&id.identity()) {
            true => CONCEALED.into(),
            false => {
                let text: String = self.call(id, TEXT, "GetText", &(from, to.min(length))).await.unwrap_or_default();
                // Firefox puts this after each emoji, to make its offsets fit.
                concealed(text.replace('\u{feff}', ""))
            }
        }
    }

    pub(super) async fn length(&self, id: &NodeId) -> i32 {
        self.get(id, TEXT, "CharacterCount").await.unwrap_or(0)
    }

    /// The value of a slider.
    pub(super) async fn position(&self, id: &NodeId) -> String {
        self.get::<f64>(id, VALUE, "CurrentValue").await.map(|value| value.to_string()).unwrap_or_default()
    }

    /// The value of a drop-down.
    pub(super) async fn choice(&self, top: &Top, list: &Node) -> String {
        if top.toolkit.shows_pages() {
            // The options are the children of a menu inside it.
            for menu in self.children(&list.id).await {
                if let Some(option) = self.node(&menu, SELECTION, "GetSelectedChild", &0i32).await {
                    return self.get(&option, ACCESSIBLE, "Name").await.unwrap_or_default();
                }
            }
            return self.text(&list.id, 0, LONGEST).await;
        }
        if top.toolkit == Toolkit::Gtk4 {
            // Its button shows the value.
            let parts = Box::pin(self.walk(top, &list.id, Wish::just(Scope::Shown))).await.nodes;
            let label = parts.into_iter().find(|part| part.role == Role::Label && part.name != list.name);
            return label.map(|part| part.name).unwrap_or_default();
        }
        let chosen = match self.node(&list.id, SELECTION, "GetSelectedChild", &0i32).await {
            Some(option) => self.get::<String>(&option, ACCESSIBLE, "Name").await,
            None => None,
        };
        match chosen.filter(|name| !name.is_empty()) {
            Some(name) => name,
            None => self.get(&list.id, ACCESSIBLE, "Name").await.unwrap_or_default(),
        }
    }

    /// How many characters are selected, of how many.
    async fn selected(&self, id: &NodeId) -> (usize, usize) {
        let count = self.call::<i32>(id, TEXT, "GetNSelections", &());
        let (count, length) = tokio::join!(count, self.get::<i32>(id, TEXT, "CharacterCount"));
        let range: Option<(i32, i32)> =
            if count > Some(0) { self.call(id, TEXT, "GetSelection", &0i32).await } else { None };
        (range.map_or(0, |(from, to)| to.abs_diff(from) as usize), length.unwrap_or(0).unsigned_abs() as usize)
    }

    /// The text of the label that is tied to a field, or else its placeholder.
    async fn label(&self, top: &Top, id: &NodeId) -> Option<String> {
        let label = match self.related(id, LABELLED_BY).await {
            Some(label) => self.get::<String>(&label, ACCESSIBLE, "Name").await,
            None if top.toolkit == Toolkit::Qt => None,
            None => self.attributes(id).await.remove("placeholder-text"),
        };
        label.map(|label| clip(label.trim(), 300)).filter(|label| !label.is_empty())
    }
}

/// An icon view's files, and LibreOffice's slides and shapes, are items in all but their role.
fn tidy_atk(node: &mut Node) {
    node.role = match node.number {
        roles::ICON if node.states.has(State::Focusable) => Role::Item,
        roles::PANEL if node.states.has(State::Selectable) && !node.name.is_empty() => Role::Item,
        roles::DOCUMENT_FRAME if node.states.has(State::MultiSelectable) => Role::List,
        _ => node.role,
    };
}

fn tidy_qt(node: &mut Node) {
    match node.role {
        Role::MenuItem if node.child_count > 0 => node.role = Role::Menu,
        // After a tab comes its shortcut.
        Role::MenuItem => node.name.truncate(node.name.find('\t').unwrap_or(node.name.len())),
        Role::Label => node.name = without_tags(&node.name).trim().to_owned(),
        // Here it is a stack of pages, and no icon view.
        Role::List if node.number == roles::LAYERED_PANE => node.role = Role::Group,
        _ => {}
    }
}

/// GTK 4 names an unnamed widget after its class, and a button both with and without its mnemonic: `_Open Open`.
fn tidy_gtk4(node: &mut Node) {
    let is_class = node.name.starts_with(|c: char| c.is_ascii_uppercase())
        && node.name.bytes().all(|b| b.is_ascii_alphanumeric())
        && node.name.as_bytes().windows(2).any(|pair| matches!(pair, [b'a'..=b'z', b'A'..=b'Z']));
    if node.name == "GtkDrawingArea" || node.name == "GtkGLArea" {
        node.role = Role::Canvas;
    } else if node.name == "GtkMenuButton" || (is_class && node.name.ends_with("Popover")) {
        node.role = Role::Menu;
    }
    if is_class && node.role != Role::Label {
        node.name.clear();
    } else if let Some((_, after)) =
        node.name.split_once('_').filter(|_| !matches!(node.role, Role::Label | Role::Item))
    {
        node.mnemonic = after.chars().next().and_then(|c| c.to_lowercase().next());
        node.name = node.name.replacen('_', "", 1);
    }
    let half = node.name.len() / 2;
    let is_doubled = node.name.get(..half) == node.name.get(half..).and_then(|rest| rest.strip_prefix(' '));
    if node.role != Role::Label && half > 0 && is_doubled {
        node.name.truncate(node.name.floor_char_boundary(half));
    }
}

/// Qt gives rich text as HTML.
fn without_tags(text: &str) -> String {
    if !text.contains("</") {
        return text.to_owned();
    }
    let mut parts = text.split('<');
    parts.next().into_iter().chain(parts.map(|part| part.split_once('>').map_or(part, |(_, rest)| rest))).collect()
}
