//! What a call asks for, parsed once into operations.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::desktop::{Button, Direction};
use crate::outcome::{Refusal, Result, Status};
use crate::picture::Spot;
use crate::policy::{Chord, Modifiers, Role};

const LONGEST_TEXT: usize = 20_000;

#[derive(Clone, Debug)]
pub enum Target {
    /// Wherever the pointer is.
    Here,
    Spot(Spot),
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
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Part {
    pub window: Option<String>,
    pub region: Option<[i32; 4]>,
    pub monitor: Option<usize>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Awaited {
    pub text: Option<String>,
    pub window: Option<String>,
    pub settled: Option<bool>,
    pub timeout: f64,
}

/// Operations that change nothing.
#[derive(Clone, Debug)]
pub enum Look {
    Screenshot(Part),
    /// The screenshot that follows an action.
    Aftermath,
    Windows,
    Outline {
        window: Option<String>,
        find: Option<String>,
    },
    WaitFor(Awaited),
    Cursor,
    Wait(Duration),
    ReadBack,
}

#[derive(Clone, Debug)]
pub enum Op {
    Look(Look),
    Pointer(Gesture, Target, Modifiers),
    Drag(Target, Target, Modifiers),
    Type(Vec<char>),
    Key(Chord, usize),
    Hold(Chord, Duration),
    Focus(String),
    Launch(String),
    Fill(Field),
}

/// The arguments of `computer`, and of one field of `fill_form`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    action: String,
    coordinate: Option<Spot>,
    r#ref: Option<String>,
    label: Option<String>,
    role: Option<String>,
    text: Option<String>,
    value: String,
    repeat: Option<usize>,
    start_coordinate: Option<Spot>,
    scroll_direction: Option<Direction>,
    scroll_amount: Option<u32>,
    duration: Option<f64>,
    region: Option<[i32; 4]>,
    window: Option<String>,
    app: Option<String>,
    find: Option<String>,
    screenshot_after: bool,
}

/// The operations of a call whose arguments have been adapted, each with the number of the action that it is part of.
pub fn parse(tool: &str, arguments: &Value) -> Result<Vec<(usize, Op)>> {
    let list = |name: &str| arguments.get(name).and_then(Value::as_array).into_iter().flatten().enumerate();
    let within = |name: &'static str, nth: usize| {
        move |refusal: Refusal| Refusal { what: format!("In {name}[{nth}]: {}", refusal.what), ..refusal }
    };
    let look = match tool {
        "computer" => return action(0, arguments),
        "computer_batch" => {
            let actions = list("actions").map(|(nth, one)| action(nth, one).map_err(within("actions", nth)));
            return Ok(actions.collect::<Result<Vec<_>>>()?.concat());
        }
        "fill_form" => {
            let mut ops: Vec<_> = list("fields")
                .map(|(nth, one)| Ok((nth, field(one).map_err(within("fields", nth))?)))
                .collect::<Result<_>>()?;
            ops.push((ops.len(), Op::Look(Look::ReadBack)));
            return Ok(ops);
        }
        "screenshot" => match Part::deserialize(arguments)? {
            part if [part.window.is_some(), part.region.is_some(), part.monitor.is_some()]
                .iter()
                .filter(|given| **given)
                .count()
                > 1 =>
            {
                return Err(invalid("Give at most one of `window`, `region` and `monitor`."));
            }
            part => Look::Screenshot(part),
        },
        "read_ui" => {
            Arguments::deserialize(arguments).map(|given| Look::Outline { window: given.window, find: given.find })?
        }
        "wait_for" => Look::WaitFor(Awaited::deserialize(arguments)?),
        _ => Look::Windows,
    };
    Ok(vec![(0, Op::Look(look))])
}

fn action(nth: usize, arguments: &Value) -> Result<Vec<(usize, Op)>> {
    let given = Arguments::deserialize(arguments)?;
    let needs = |name: &str| invalid(&format!("{} needs `{name}`.", given.action));
    let text = || given.text.as_deref().ok_or_else(|| needs("text"));
    let chord = || text()?.parse::<Chord>().map_err(|error| invalid(&format!("In `text`, {error}.")));
    let duration = || given.duration.map(Duration::from_secs_f64).ok_or_else(|| needs("duration"));
    let modifiers = || match given.text.as_deref().filter(|text| !text.is_empty()).map(|_| chord()).transpose()? {
        Some(Chord { key: Some(_), .. }) => {
            Err(invalid(&format!("For {}, `text` may only name modifiers to hold.", given.action)))
        }
        chord => Ok(chord.map(|chord| chord.modifiers).unwrap_or_default()),
    };
    let pointer = |gesture| Ok::<_, Refusal>(Op::Pointer(gesture, target(&given)?, modifiers()?));
    let aimed = || {
        target(&given)
            .and_then(|target| if matches!(target, Target::Here) { Err(needs("coordinate")) } else { Ok(target) })
    };
    let is_key = matches!(given.action.as_str(), "type" | "key" | "hold_key");
    if is_key && !matches!(target(&given)?, Target::Here) {
        return Err(invalid("Keys go to the control that has the focus. Click it first, or use fill_form."));
    }
    let op = match given.action.as_str() {
        "screenshot" => {
            Op::Look(Look::Screenshot(Part { window: given.window.clone(), region: given.region, monitor: None }))
        }
        "zoom" => Op::Look(Look::Screenshot(Part {
            region: Some(given.region.ok_or_else(|| needs("region"))?),
            ..Part::default()
        })),
        "cursor_position" => Op::Look(Look::Cursor),
        "wait" => Op::Look(Look::Wait(duration().unwrap_or(Duration::from_secs(1)))),
        "mouse_move" => Op::Pointer(Gesture::Move, aimed()?, Modifiers::default()),
        "left_click" => pointer(Gesture::Click(Button::Left, 1))?,
        "right_click" => pointer(Gesture::Click(Button::Right, 1))?,
        "middle_click" => pointer(Gesture::Click(Button::Middle, 1))?,
        "double_click" => pointer(Gesture::Click(Button::Left, 2))?,
        "triple_click" => pointer(Gesture::Click(Button::Left, 3))?,
        "left_mouse_down" => pointer(Gesture::Down)?,
        "left_mouse_up" => pointer(Gesture::Up)?,
        "scroll" => pointer(Gesture::Scroll(
            given.scroll_direction.ok_or_else(|| needs("scroll_direction"))?,
            given.scroll_amount.unwrap_or(3),
        ))?,
        "left_click_drag" => {
            Op::Drag(given.start_coordinate.map_or(Target::Here, Target::Spot), aimed()?, modifiers()?)
        }
        "type" => Op::Type(characters(text()?)?),
        "key" => Op::Key(chord()?, given.repeat.unwrap_or(1)),
        "hold_key" => Op::Hold(chord()?, duration()?),
        "focus" => Op::Focus(given.window.clone().or(given.app.clone()).ok_or_else(|| needs("window` or `app"))?),
        _ => Op::Launch(given.app.clone().ok_or_else(|| needs("app"))?),
    };
    let pictured = matches!(op, Op::Look(Look::Screenshot(_)));
    let after = (given.screenshot_after && !pictured).then_some(Op::Look(Look::Aftermath));
    Ok([op].into_iter().chain(after).map(|op| (nth, op)).collect())
}

fn field(arguments: &Value) -> Result<Op> {
    let given = Arguments::deserialize(arguments)?;
    let value: String = characters(&given.value)?.into_iter().collect();
    match target(&given)? {
        Target::Here => Err(invalid("A field needs `label` or `ref`.")),
        _ if value.contains(|c: char| c.is_control() && c != '\n') => {
            Err(invalid("A value cannot hold tabs or other control characters."))
        }
        target => Ok(Op::Fill(Field { target, value })),
    }
}

fn target(given: &Arguments) -> Result<Target> {
    let named = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let role = |name: String| {
        Role::deserialize(Value::from(name.trim().to_lowercase().replace(' ', "_")))
            .map_err(|_| invalid("`role` is none that read_ui shows, such as button, link, menu item or field."))
    };
    let role = named(&given.role).map(role).transpose()?;
    match (given.coordinate, named(&given.r#ref), named(&given.label)) {
        (None, None, None) if role.is_some() => Ok(Target::Label(String::new(), role)),
        (None, None, None) if given.r#ref.is_some() || given.label.is_some() => {
            Err(invalid("`ref` or `label` is empty."))
        }
        (None, None, None) => Ok(Target::Here),
        (Some(spot), None, None) => Ok(Target::Spot(spot)),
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
    match characters
        .iter()
        .position(|c| matches!(c, '\0' | '\u{80}'..='\u{9f}') || Chord::typing(*c).is(xkeysym::Keysym::NoSymbol))
    {
        Some(at) => Err(invalid(&format!("Character {} of the text is on no keyboard.", at + 1))),
        None => Ok(characters),
    }
}

fn invalid(what: &str) -> Refusal {
    Status::InvalidArguments.because(what)
}
