//! AT-SPI's numbers for roles and states, and the ways in which toolkits write key bindings.

use crate::policy::{Chord, Role};

#[cfg(not(target_os = "linux"))]
pub mod common {
    //! The numbers that other systems' roles are given, besides those that have a quirk.
    pub const CANVAS: u32 = 6;
    pub const CHECK_BOX: u32 = 7;
    pub const COMBO_BOX: u32 = 11;
    pub const DIALOG: u32 = 16;
    pub const FRAME: u32 = 23;
    pub const IMAGE: u32 = 27;
    pub const LABEL: u32 = super::LABEL;
    pub const LIST: u32 = 31;
    pub const MENU: u32 = 33;
    pub const MENU_BAR: u32 = 34;
    pub const MENU_ITEM: u32 = 35;
    pub const TAB: u32 = 37;
    pub const PASSWORD: u32 = 40;
    pub const BUTTON: u32 = 43;
    pub const RADIO: u32 = 44;

    pub const SLIDER: u32 = super::SLIDER;
    pub const STATUS_BAR: u32 = 54;
    pub const CELL: u32 = 56;
    pub const TEXT: u32 = 61;
    pub const FORM: u32 = 87;
    pub const LINK: u32 = 88;
    pub const GROUP: u32 = 99;
}

pub const DATE_EDITOR: u32 = 12;
pub const DIRECTORY_PANE: u32 = 17;
pub const FILLER: u32 = 20;
pub const ICON: u32 = 26;
pub const LABEL: u32 = 29;
pub const LAYERED_PANE: u32 = 30;
pub const LIST_ITEM: u32 = 32;
pub const PANEL: u32 = 39;
pub const ROOT_PANE: u32 = 46;
pub const SCROLL_PANE: u32 = 49;
pub const SLIDER: u32 = 51;
pub const TAB_LIST: u32 = 38;
pub const UNKNOWN: u32 = 67;
pub const TOGGLE_BUTTON: u32 = 62;
pub const BARE_WINDOW: u32 = 69;
pub const FILE_CHOOSER: u32 = 19;
pub const PARAGRAPH: u32 = 73;
pub const DOCUMENT_FRAME: u32 = 82;
pub const HEADING: u32 = 83;
pub const TABLE_ROW: u32 = 90;
pub const TREE_ITEM: u32 = 91;
pub const TEXT_DOCUMENT: u32 = 94;
pub const WEB_DOCUMENT: u32 = 95;
pub const LIST_BOX: u32 = 98;
pub const COLUMN_HEADERS: [u32; 2] = [10, 57];
pub const POPUP_MENUS: [u32; 2] = [33, 41];

#[derive(Clone, Copy)]
pub enum State {
    Active = 1,
    Checked = 4,
    Defunct = 6,
    Editable = 7,
    Enabled = 8,
    Expanded = 10,
    Focusable = 11,
    Focused = 12,
    Modal = 16,
    MultiLine = 17,
    MultiSelectable = 18,
    Pressed = 20,
    Selectable = 22,
    Selected = 23,
    Sensitive = 24,
    Showing = 25,
    Visible = 30,
    ManagesDescendants = 31,
    Invalid = 36,
    IsDefault = 39,
    HasPopup = 42,
    ReadOnly = 43,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct States(u64);

impl States {
    pub fn from_words(words: &[u32]) -> Self {
        Self(words.iter().take(2).rev().fold(0, |all, word| all << 32 | u64::from(*word)))
    }

    #[cfg(any(test, not(target_os = "linux")))]
    pub fn with(self, state: State, on: bool) -> Self {
        Self(self.0 | u64::from(on) << state as u32)
    }

    pub fn has(self, state: State) -> bool {
        self.0 >> state as u32 & 1 == 1
    }
}

/// Whether it is a password field, a text, an entry or a spin button that cannot be edited, or says that it is read-only.
pub fn is_read_only(number: u32, states: States) -> bool {
    let is_field = matches!(number, 40 | 52 | 61 | 79);
    (is_field && !states.has(State::Editable)) || ((is_field || number == PARAGRAPH) && states.has(State::ReadOnly))
}

pub fn role(number: u32, states: States, children: i32) -> Role {
    let editable = states.has(State::Editable) && !states.has(State::ReadOnly);
    match number {
        40 => Role::Password,
        60 => Role::Terminal,
        55 if children > 1_000_000 && editable => Role::Sheet,
        // Text, entries, spin buttons, paragraphs and web sections are fields when they can be edited.
        11 | 52 | 61 | 73 | 77 | 79 | 85 | 95 if editable => Role::Field,
        DATE_EDITOR => Role::Field,
        43 | 62 => Role::Button,
        88 => Role::Link,
        35 if states.has(State::HasPopup) => Role::Menu,
        35 => Role::MenuItem,
        33 | 41 | 129 => Role::Menu,
        34 => Role::MenuBar,
        7 | 8 | 130 => Role::CheckBox,
        44 | 45 => Role::Radio,
        11 => Role::ComboBox,
        37 => Role::Tab,
        15 | 48 | 51 | 52 => Role::Slider,
        17 | 30 | 31 | 55 | 65 | 66 | 98 => Role::List,
        10 | 13 | 32 | 47 | 56 | 57 | 58 | 91 => Role::Item,
        29 | 61 | 73 | 79 | 81 | 83 | 116 => Role::Label,
        26 | 27 => Role::Image,
        6 | 18 => Role::Canvas,
        2 | 9 | 16 | 19 | 22 | 36 | 102 => Role::Dialog,
        23 | 69 => Role::Window,
        87 => Role::Form,
        82 | 92..=96 => Role::Document,
        54 => Role::StatusBar,
        _ => Role::Group,
    }
}

/// The mnemonic and the shortcut in a binding such as `d;<Alt>f:d;<Primary>q`, `<Alt>d` or `Ctrl+Q`.
pub fn bindings(text: &str) -> (Option<char>, Option<Chord>) {
    let (mut mnemonic, mut shortcut) = (None, None);
    for (part, nth) in text.split(';').zip(0..).filter(|(part, nth)| !part.is_empty() && *nth != 1) {
        let Ok(chord) = part.replace('<', "").replace('>', "+").parse::<Chord>() else { continue };
        match chord.letter().filter(|_| nth == 0 && !chord.modifiers.ctrl && !chord.modifiers.shift) {
            Some(letter) => mnemonic = letter.to_lowercase().next(),
            None => shortcut = Some(chord),
        }
    }
    (mnemonic, shortcut)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_toolkits_bindings_are_understood() {
        for (text, mnemonic, shortcut) in [
            ("q;<Alt>f:q;<Primary>q", Some('q'), "ctrl+q"),
            (";;<Shift>Delete", None, "shift+Delete"),
            ("<Alt>d", Some('d'), ""),
            ("Alt+F", Some('f'), ""),
            ("Ctrl+Shift+A", None, "ctrl+shift+a"),
            ("<VoidSymbol>", None, ""),
        ] {
            assert_eq!(bindings(text), (mnemonic, shortcut.parse().ok()), "{text}");
        }
    }
}
