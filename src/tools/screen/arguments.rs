//! The arguments of the screen tools. Their doc comments are what an agent reads.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::desktop::Direction;
use crate::picture::Spot;

/// Take a picture of the screen, or of one part of it. Hidden apps are masked. Coordinates in other tools are always
/// pixels of the full screenshot; a part comes with the region that it shows.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Screenshot {
    /// Only this window: its id, app or title
    pub window: Option<String>,
    /// Only [left, top, right, bottom], in more detail
    pub region: Option<[i32; 4]>,
    /// Only this monitor, counted from 0 at the left
    pub monitor: Option<usize>,
}

/// List the open windows, front first: id, app, title, bounds, focus, and whether each may be driven.
#[derive(Deserialize, JsonSchema)]
pub struct Windows {}

/// Use the mouse and keyboard in allowed apps. A pointer action takes one of coordinate, ref or label, or else acts
/// where the pointer is. A destructive action waits for a person. The action names of OpenAI's and Gemini's
/// computer-use models work too.
#[derive(Deserialize, JsonSchema)]
pub struct Computer {
    pub action: Verb,
    /// [x, y] in the full screenshot
    #[schemars(with = "Option<[i32; 2]>")]
    pub coordinate: Option<Spot>,
    /// A control from read_ui, such as e7
    pub r#ref: Option<String>,
    /// A control's label in the window in front
    pub label: Option<String>,
    /// Narrows label, such as button; alone, the one such control without a label
    pub role: Option<String>,
    /// type, clipboard_write: the text. key, hold_key: a chord such as ctrl+s or Return. Clicks, drags, scroll: modifiers to hold
    pub text: Option<String>,
    /// type: in place of text, a secret that status lists, for a password field
    pub secret: Option<String>,
    /// key: how many times
    #[schemars(range(min = 1, max = 200))]
    pub repeat: Option<usize>,
    /// left_click_drag: where it starts
    #[schemars(with = "Option<[i32; 2]>")]
    pub start_coordinate: Option<Spot>,
    pub scroll_direction: Option<Direction>,
    /// Wheel notches; 3 if not given
    #[schemars(range(min = 1, max = 100))]
    pub scroll_amount: Option<u32>,
    /// wait, hold_key: seconds
    #[schemars(range(min = 0, max = 600))]
    pub duration: Option<f64>,
    /// zoom, move_window: [left, top, right, bottom]
    pub region: Option<[i32; 4]>,
    /// focus, move_window, maximize: a window's id or title
    pub window: Option<String>,
    /// focus, launch: an allowed app
    pub app: Option<String>,
    /// launch: a URL, or a file or folder in the roots
    pub open: Option<String>,
    /// Coordinates are in thousandths of the screenshot
    pub thousandths: Option<bool>,
    /// Add what has changed among the controls, as read_ui does. It is far cheaper than a screenshot
    pub changes_after: Option<bool>,
    /// Add a screenshot once the screen has settled
    #[serde(default)]
    pub screenshot_after: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    Screenshot,
    Zoom,
    CursorPosition,
    MouseMove,
    LeftClick,
    RightClick,
    MiddleClick,
    DoubleClick,
    TripleClick,
    LeftClickDrag,
    LeftMouseDown,
    LeftMouseUp,
    Scroll,
    Type,
    Key,
    HoldKey,
    Wait,
    Focus,
    Launch,
    MoveWindow,
    Maximize,
    ClipboardRead,
    ClipboardWrite,
}

/// Run several computer actions in order. Each is judged alone, and the batch stops at the first that is not ok. Only
/// the last picture is returned.
#[derive(Deserialize, JsonSchema)]
pub struct Batch {
    #[schemars(length(min = 1, max = 200))]
    #[schemars(extend("items" = {"type": "object", "description": "The arguments of one computer call"}))]
    pub actions: Vec<Computer>,
}

/// List a window's controls, one a line: ref, role, label, value, state and centre. Open menus come first.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ReadUi {
    /// Its id, app or title; the one in front if not given
    pub window: Option<String>,
    /// Only lines that contain this, including controls that are scrolled away
    pub find: Option<String>,
    /// Only what is new or different since the last outline of this window, and the refs that are gone
    pub changes: Option<bool>,
}

/// Read the whole text of a window's document, page or terminal, or of one field. From a spreadsheet, cells as CSV.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ReadText {
    /// Its id, app or title; the one in front if not given
    pub window: Option<String>,
    pub r#ref: Option<String>,
    pub label: Option<String>,
    /// Such as A1:D20; what is in view if not given
    pub range: Option<String>,
    /// To go on: next_offset
    #[schemars(range(min = 0))]
    pub offset: Option<usize>,
}

/// Write a block of cells in the spreadsheet in front, and read it back. Plain numbers such as 12.5 become numbers, and
/// all else stays text.
#[derive(Deserialize, JsonSchema)]
pub struct WriteCells {
    /// The top left cell, such as B2
    pub start: String,
    #[schemars(length(min = 1, max = 10_000))]
    pub rows: Vec<Vec<String>>,
    /// Take what starts with = as a formula
    pub formulas: Option<bool>,
}

/// Set any kind of field in the window in front, and read each back. It does not submit.
#[derive(Deserialize, JsonSchema)]
pub struct FillForm {
    #[schemars(length(min = 1, max = 200))]
    pub fields: Vec<FormField>,
}

#[derive(Deserialize, JsonSchema)]
pub struct FormField {
    pub label: Option<String>,
    pub r#ref: Option<String>,
    /// The text, the option, true or false, a date as 2031-12-24, or for a file field a path in the roots
    pub value: Option<String>,
    /// In place of value, a secret that status lists
    pub secret: Option<String>,
}

/// Wait until a window is open, a text is shown, or the screen has stopped changing.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct WaitFor {
    /// Shown in that window, or else in the one in front
    pub text: Option<String>,
    /// Its id, app or title
    pub window: Option<String>,
    pub settled: Option<bool>,
    /// Until a guarded browser loads nothing more
    pub network_idle: Option<bool>,
    /// Seconds
    #[schemars(range(min = 0, max = 600), extend("default" = 10))]
    pub timeout: f64,
}
