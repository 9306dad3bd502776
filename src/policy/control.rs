//! What was read from an app about one control and what stands around it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Chord;
use crate::text::quoted;

/// What a control is, in terms that all toolkits share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Button,
    Link,
    MenuItem,
    /// A menu, or the item that opens one.
    Menu,
    MenuBar,
    CheckBox,
    Radio,
    ComboBox,
    Tab,
    /// Whatever is dragged: a slider, a scroll bar, a splitter.
    Slider,
    Field,
    Password,
    Terminal,
    /// A spreadsheet's grid.
    Sheet,
    /// A list, table, tree or icon view.
    List,
    /// A row, cell or icon.
    Item,
    Label,
    Image,
    /// An area that the app paints itself, so that nothing in it can be read.
    Canvas,
    Dialog,
    Window,
    Form,
    Document,
    StatusBar,
    #[default]
    Group,
}

impl Role {
    /// Whether pressing it carries out what its label says.
    pub fn is_command(self) -> bool {
        matches!(self, Self::Button | Self::Link | Self::MenuItem)
    }

    pub fn takes_text(self) -> bool {
        matches!(self, Self::Field | Self::Password | Self::Sheet)
    }

    /// Whether it is one thing to a user, who presses it and not the label or icon inside it.
    pub fn is_operable(self) -> bool {
        use Role::*;
        self.is_command()
            || self.takes_text()
            || matches!(self, Menu | CheckBox | Radio | ComboBox | Tab | Slider | Terminal | Item)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Control {
    /// The same for as long as the app keeps this very control.
    pub identity: String,
    pub role: Role,
    pub name: String,
    /// What it shows, which an accessible name can hide.
    pub text: String,
    pub description: String,
    /// The letter that presses it, with Alt or in its menu.
    pub mnemonic: Option<char>,
    /// Its toolkit does not say whether it has one.
    pub mnemonic_unknown: bool,
    pub shortcut: Option<Chord>,
    pub is_default: bool,
    /// It is the button that Enter presses in a page's form.
    pub submits_form: bool,
    pub disabled: bool,
    /// It looks like a field, but its text cannot be changed.
    pub read_only: bool,
    pub multiline: bool,
    /// It is a web page's text box of a few lines, in which Enter may send.
    pub may_be_chat: bool,
    pub in_dialog: bool,
    pub in_page: bool,
    /// It is anywhere in a browser, and in one of a browser's file choosers.
    pub in_browser: bool,
    pub in_chooser: bool,
    /// It is a page's field for a file or a colour.
    pub opens_picker: bool,
    /// It is an option of a page's drop-down that is in no form, so that no Submit has to follow.
    pub may_act_at_once: bool,
    /// Its list is known to keep old names on its rows.
    pub is_doubtful: bool,
    /// It is no button by role, yet a click on it does something: a web page's `div`, an action row.
    pub acts: bool,
    /// A secret has been typed into it, or stands in it.
    pub holds_secret: bool,
    /// It sits where a window's close button does.
    pub in_corner: bool,
    /// How much typing here would replace: characters, or cells in a sheet.
    pub selected: usize,
    pub all_selected: bool,
}

impl Control {
    pub fn label(&self) -> &str {
        [&self.name, &self.text, &self.description].into_iter().find(|text| !text.is_empty()).map_or("", String::as_str)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&serde_json::to_value(self).unwrap_or_default().as_str().unwrap_or_default().replace('_', " "))
    }
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match self.role {
            Role::Password => "password field".into(),
            Role::Group => "control".into(),
            role => role.to_string(),
        };
        match self.label() {
            "" => write!(f, "an unlabelled {role}"),
            label => write!(f, "the {role} {}", quoted(label)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Dialog {
    pub text: String,
    pub buttons: Vec<Control>,
    /// In a file chooser: the name that was entered, if a file of that name exists.
    pub existing_file: Option<String>,
}

/// What gives a press its meaning besides the control itself.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub dialog: Option<Dialog>,
    /// In a web page: the words above the control, from their heading on, which may be a dialog in all but its role.
    pub prompt: Option<Dialog>,
    /// That heading, or else the title of the dialog, page or window.
    pub topic: String,
    /// The fields are those of one form, and not all that a page or window has.
    pub is_form: bool,
    /// The labels of the fields in the control's form.
    pub fields: Vec<String>,
    /// Those of its controls that have a value, with that value.
    pub entries: Vec<(Control, String)>,
    /// Of its web page.
    pub address: Option<String>,
    /// What is selected in the window, or the row that the control is in.
    pub selection: Vec<String>,
    /// Changes with the values in the form, and is too short to reveal any.
    pub fingerprint: String,
    /// The app stopped answering, or has more controls than are read.
    pub incomplete: bool,
}
