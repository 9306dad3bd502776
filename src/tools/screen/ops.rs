//! What a call asks for, parsed once into operations.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use xkeysym::Keysym;

use super::Step;
use super::arguments::{
    Batch, Computer, FillForm, FormField, ReadText, ReadUi, Screenshot, Verb, WaitFor, Windows, WriteCells,
};
use super::cells::Block;
use crate::desktop::{Button, Direction};
use crate::outcome::{Refusal, Result, Status, invalid};
use crate::picture::Spot;
use crate::policy::{Chord, Modifiers, Role};

const LONGEST_TEXT: usize = 20_000;
const LONGEST_COPY: usize = 1_000_000;

#[derive(Clone, Debug)]
pub enum Target {
    /// Wherever the pointer is.
    Here,
    Spot(Spot),
    /// In thousandths of the screenshot.
    Share(Spot),
    Ref(String),
    /// With no label, it is the one control of that role that has none.
    Label(String, Option<Role>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    Move,
    Click(Button, u8),
    Down,
    Up,
    Scroll(Direction, u32),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub target: Target,
    pub value: String,
    /// The name of the secret that is its value.
    pub secret: Option<String>,
}

/// Operations that change nothing.
#[derive(Clone, Debug)]
pub enum Look {
    Screenshot(Screenshot),
    /// The screenshot that follows an action.
    Aftermath,
    Windows,
    Outline(ReadUi),
    /// The changes of the outline that follow an action.
    Changes,
    Text(ReadText, Target),
    WaitFor(WaitFor),
    Cursor,
    Wait(Duration),
    ReadBack,
    CellsBack(Block),
}

#[derive(Clone, Debug)]
pub enum Op {
    Look(Look),
    Pointer(Gesture, Target, Modifiers),
    Drag(Target, Target, Modifiers),
    Type(Vec<char>),
    TypeSecret(String),
    Key(Vec<Chord>),
    Hold(Chord, Duration),
    Focus(String),
    /// An app, and what it is to open.
    Launch(String, Option<String>),
    /// A window, and its region. Without one it is maximised.
    Place(Option<String>, Option<[i32; 4]>),
    ReadClipboard,
    WriteClipboard(String),
    Fill(Field),
    Cells(Block),
}

impl Op {
    /// Whether a step of it can have done what must not be done twice, such as sending a form.
    pub(super) fn may_submit(&self, step: &Step<()>) -> bool {
        use Role::*;
        let only_goes = |chord: Chord| {
            chord.only_moves() || [Keysym::a, Keysym::l, Keysym::t].map(Chord::shortcut).contains(&chord)
        };
        !step.only_prepares()
            && !step.hints.is_aside
            && match self {
                Self::Pointer(Gesture::Move | Gesture::Scroll(..), ..) => false,
                Self::Pointer(..) => {
                    !matches!(step.binding.role, Some(Field | Password | CheckBox | Radio | ComboBox | Tab))
                }
                Self::Type(_) | Self::Key(..) | Self::Hold(..) => {
                    step.facts.keys.is_some_and(|chord| !only_goes(chord))
                }
                Self::Drag(..) | Self::Cells(_) => true,
                _ => false,
            }
    }
}

/// The operations of a call, each with the number of the action or field that it is part of.
pub struct Script {
    pub(super) ops: Vec<(usize, Op)>,
    pub(super) shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Single,
    Batch,
    Form,
}

/// The arguments of a screen tool.
pub trait Operations {
    fn operations(self) -> Result<Script>;
}

fn only(look: Look) -> Result<Script> {
    Ok(Script { ops: vec![(0, Op::Look(look))], shape: Shape::Single })
}

impl Operations for Screenshot {
    fn operations(self) -> Result<Script> {
        match [self.window.is_some(), self.region.is_some(), self.monitor.is_some()].map(u8::from).iter().sum() {
            0..=1u8 => only(Look::Screenshot(self)),
            _ => Err(invalid("Give at most one of `window`, `region` and `monitor`.")),
        }
    }
}

impl Operations for Windows {
    fn operations(self) -> Result<Script> {
        only(Look::Windows)
    }
}

impl Operations for ReadUi {
    fn operations(self) -> Result<Script> {
        if self.find.is_some() && self.changes == Some(true) {
            return Err(invalid("Give only one of `find` and `changes`."));
        }
        only(Look::Outline(self))
    }
}

impl Operations for ReadText {
    fn operations(self) -> Result<Script> {
        let target = target(None, &self.r#ref, &self.label, &None)?;
        only(Look::Text(self, target))
    }
}

impl Operations for WriteCells {
    fn operations(self) -> Result<Script> {
        let block = Block::new(self)?;
        Ok(Script {
            ops: vec![(0, Op::Cells(block.clone())), (0, Op::Look(Look::CellsBack(block)))],
            shape: Shape::Single,
        })
    }
}

impl Operations for WaitFor {
    fn operations(self) -> Result<Script> {
        only(Look::WaitFor(self))
    }
}

impl Operations for Computer {
    fn operations(self) -> Result<Script> {
        Ok(Script { ops: action(0, &self)?, shape: Shape::Single })
    }
}

impl Operations for Batch {
    fn operations(self) -> Result<Script> {
        let one = |(nth, given)| action(nth, given).map_err(|it| it.preceded_by(&format!("In actions[{nth}]:")));
        let ops = self.actions.iter().enumerate().map(one).collect::<Result<Vec<_>>>()?.concat();
        Ok(Script { ops, shape: Shape::Batch })
    }
}

impl Operations for FillForm {
    fn operations(self) -> Result<Script> {
        let one = |(nth, given)| Ok((nth, field(given).map_err(|it| it.preceded_by(&format!("In fields[{nth}]:")))?));
        let mut ops: Vec<_> = self.fields.iter().enumerate().map(one).collect::<Result<_>>()?;
        ops.push((ops.len(), Op::Look(Look::ReadBack)));
        Ok(Script { ops, shape: Shape::Form })
    }
}

fn action(nth: usize, given: &Computer) -> Result<Vec<(usize, Op)>> {
    let point = |spot| if given.thousandths == Some(true) { Target::Share(spot) } else { Target::Spot(spot) };
    let target = || target(given.coordinate.map(point), &given.r#ref, &given.label, &given.role);
    let needs = |name: &str| invalid(format!("{} needs `{name}`.", given.action));
    let text = || given.text.as_deref().ok_or_else(|| needs("text"));
    let wrong = |error| invalid(format!("In `text`, {error}."));
    let chord = || text()?.parse::<Chord>().map_err(wrong);
    let duration = || given.duration.map(Duration::from_secs_f64).ok_or_else(|| needs("duration"));
    let modifiers = || match given.text.as_deref().filter(|text| !text.is_empty()).map(|_| chord()).transpose()? {
        Some(Chord { key: Some(_), .. }) => {
            Err(invalid(format!("For {}, `text` may only name modifiers to hold.", given.action)))
        }
        chord => Ok(chord.map(|chord| chord.modifiers).unwrap_or_default()),
    };
    let pointer = |gesture| Ok::<_, Refusal>(Op::Pointer(gesture, target()?, modifiers()?));
    let aimed = || {
        target().and_then(|target| if matches!(target, Target::Here) { Err(needs("coordinate")) } else { Ok(target) })
    };
    let window = || given.window.clone().or(given.app.clone());
    let is_key = matches!(given.action, Verb::Type | Verb::Key | Verb::HoldKey);
    if is_key && !matches!(target()?, Target::Here) {
        return Err(invalid("Keys go to the control that has the focus. Click it first, or use fill_form."));
    }
    if given.secret.is_some() && (given.text.is_some() || !matches!(given.action, Verb::Type)) {
        return Err(invalid("`secret` is for the action type, in place of `text`."));
    }
    let op = match given.action {
        Verb::Screenshot => {
            Op::Look(Look::Screenshot(Screenshot { window: given.window.clone(), region: given.region, monitor: None }))
        }
        Verb::Zoom => Op::Look(Look::Screenshot(Screenshot {
            region: Some(given.region.ok_or_else(|| needs("region"))?),
            ..Screenshot::default()
        })),
        Verb::CursorPosition => Op::Look(Look::Cursor),
        Verb::Wait => Op::Look(Look::Wait(duration().unwrap_or(Duration::from_secs(1)))),
        Verb::MouseMove => Op::Pointer(Gesture::Move, aimed()?, Modifiers::default()),
        Verb::LeftClick => pointer(Gesture::Click(Button::Left, 1))?,
        Verb::RightClick => pointer(Gesture::Click(Button::Right, 1))?,
        Verb::MiddleClick => pointer(Gesture::Click(Button::Middle, 1))?,
        Verb::DoubleClick => pointer(Gesture::Click(Button::Left, 2))?,
        Verb::TripleClick => pointer(Gesture::Click(Button::Left, 3))?,
        Verb::LeftMouseDown => pointer(Gesture::Down)?,
        Verb::LeftMouseUp => pointer(Gesture::Up)?,
        Verb::Scroll => pointer(Gesture::Scroll(
            given.scroll_direction.ok_or_else(|| needs("scroll_direction"))?,
            given.scroll_amount.unwrap_or(3),
        ))?,
        Verb::LeftClickDrag => Op::Drag(given.start_coordinate.map_or(Target::Here, point), aimed()?, modifiers()?),
        Verb::Type => match &given.secret {
            Some(name) => Op::TypeSecret(name.clone()),
            None => Op::Type(characters(text()?)?),
        },
        Verb::Key => Op::Key(Chord::sequence(text()?).map_err(wrong)?.repeat(given.repeat.unwrap_or(1))),
        Verb::HoldKey => Op::Hold(chord()?, duration()?),
        Verb::Focus => Op::Focus(window().ok_or_else(|| needs("window` or `app"))?),
        Verb::Launch => Op::Launch(given.app.clone().ok_or_else(|| needs("app"))?, given.open.clone()),
        Verb::MoveWindow => Op::Place(window(), Some(given.region.ok_or_else(|| needs("region"))?)),
        Verb::Maximize => Op::Place(window(), None),
        Verb::ClipboardRead => Op::ReadClipboard,
        Verb::ClipboardWrite if text()?.len() > LONGEST_COPY => {
            return Err(Status::TooLarge.because("The clipboard takes a text of up to 1 MB."));
        }
        Verb::ClipboardWrite => Op::WriteClipboard(text()?.into()),
    };
    let pictured = matches!(op, Op::Look(Look::Screenshot(_)));
    let after = (given.screenshot_after && !pictured).then_some(Op::Look(Look::Aftermath));
    let changes = (given.changes_after == Some(true)).then_some(Op::Look(Look::Changes));
    Ok([op].into_iter().chain(after).chain(changes).map(|op| (nth, op)).collect())
}

fn field(given: &FormField) -> Result<Op> {
    if given.value.is_some() == given.secret.is_some() {
        return Err(invalid("A field needs either `value` or `secret`."));
    }
    let value: String = characters(given.value.as_deref().unwrap_or_default())?.into_iter().collect();
    match target(None, &given.r#ref, &given.label, &None)? {
        Target::Here => Err(invalid("A field needs `label` or `ref`.")),
        _ if value.contains(|c: char| c.is_control() && c != '\n') => {
            Err(invalid("A value cannot hold tabs or other control characters."))
        }
        target => Ok(Op::Fill(Field { target, value, secret: given.secret.clone() })),
    }
}

fn target(
    spot: Option<Target>,
    name: &Option<String>,
    label: &Option<String>,
    role: &Option<String>,
) -> Result<Target> {
    let named = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let wrong = |_| invalid("`role` is none that read_ui shows, such as button, link, menu item or field.");
    let parse =
        |name: String| Role::deserialize(Value::from(name.trim().to_lowercase().replace(' ', "_"))).map_err(wrong);
    let role = named(role).map(parse).transpose()?;
    match (spot, named(name), named(label)) {
        (None, None, None) if role.is_some() => Ok(Target::Label(String::new(), role)),
        (None, None, None) if name.is_some() || label.is_some() => Err(invalid("`ref` or `label` is empty.")),
        (None, None, None) => Ok(Target::Here),
        (Some(spot), None, None) => Ok(spot),
        (None, Some(name), None) => Ok(Target::Ref(name)),
        (None, None, Some(label)) => Ok(Target::Label(label, role)),
        _ => Err(invalid("Give only one of `coordinate`, `ref` and `label`.")),
    }
}

fn characters(text: &str) -> Result<Vec<char>> {
    let characters: Vec<char> = text.replace("\r\n", "\n").chars().collect();
    if characters.len() > LONGEST_TEXT {
        let what =
            format!("The text has {} characters, and one action types at most {LONGEST_TEXT}.", characters.len());
        return Err(Status::TooLarge.because(what));
    }
    let is_keyless =
        |c: &char| matches!(c, '\0' | '\u{80}'..='\u{9f}') || Chord::typing(*c).is(xkeysym::Keysym::NoSymbol);
    match characters.iter().position(is_keyless) {
        Some(at) => Err(invalid(format!("Character {} of the text is on no keyboard.", at + 1))),
        None => Ok(characters),
    }
}
