//! `write_cells`: a block of cells is pasted in one step, as a SYLK table, which says of each what it is.
//!
//! Typing would be slow, and would let the sheet complete, correct and convert the text.

use std::time::Duration;

use itertools::Itertools;
use xkeysym::Keysym;

use super::arguments::WriteCells;
use super::job::{Place, Then};
use super::reading::Reading;
use super::target::{in_front, unreadable, unreadable_window};
use super::{Context, Step, keyboard};
use crate::a11y::{Cell, NodeId, Nudge, Range, Scope, Wish};
use crate::config::Bucket;
use crate::desktop::Action;
use crate::outcome::{Reply, Result, Status, invalid};
use crate::policy::{Chord, Control, Role};
use crate::scene::Scene;
use crate::text::{clip, counted, digest, quoted};

pub const MOST_CELLS: usize = 10_000;
const LONGEST_CELL: usize = 32_000;
const MOST_BYTES: usize = 4_000_000;
const SYLK: &str = "application/x-openoffice-sylk;windows_formatname=\"Sylk\"";

#[derive(Clone, Debug)]
pub struct Block {
    range: Range,
    cells: Vec<(Cell, Content)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Content {
    Text(String),
    Number(String),
    Formula(String),
}

impl Block {
    pub fn new(WriteCells { start, rows, formulas }: WriteCells) -> Result<Self> {
        let start = Range::named(&start).ok_or_else(|| invalid("`start` has to name a cell, such as B2."))?.0;
        let width =
            rows.iter().map(Vec::len).max().unwrap_or(0).checked_sub(1).ok_or_else(|| invalid("`rows` is empty."))?;
        let (range, texts) = (Range(start, start.moved(rows.len() - 1, width)), || rows.iter().flatten());
        if range.count() > MOST_CELLS
            || texts().any(|it| it.len() > LONGEST_CELL)
            || texts().map(String::len).sum::<usize>() > MOST_BYTES
        {
            return Err(
                Status::TooLarge.because(format!("A call writes {MOST_CELLS} cells and 4 MB, and 32 kB to a cell."))
            );
        }
        let mut cells = Vec::new();
        for (row, texts) in rows.iter().enumerate() {
            for (column, text) in texts.iter().enumerate() {
                let (cell, text) = (start.moved(row, column), text.replace("\r\n", "\n"));
                if text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
                    return Err(invalid(format!("The text for {cell} holds a control character.")));
                }
                cells.push((cell, Content::of(text, formulas == Some(true))));
            }
        }
        Ok(Self { range, cells })
    }

    /// First the cursor goes to the block's corner, and then it is pasted.
    pub fn step(&self, cx: &Context, place: &mut Place) -> Result<Step> {
        let (scene, aim) = cx.aim(cx.scene()?, None)?;
        if !cx.may_drive(&aim) {
            return Ok(Step::aimed("write cells in", &scene, &aim, Action::Look));
        }
        let (sheet, reading) = (sheet_in_front(cx, &scene)?, Reading::new(cx, &scene, &aim));
        let focus = reading.sight().map_err(unreadable)?;
        let is_editing = focus.control().role == Role::Field && focus.tree.within(focus.at(), Role::Document).is_some();
        if is_editing || scene.popups(aim.window.pid).next().is_some() {
            return Err(
                Status::Stale.because("A cell is being edited, or a menu is open: press Enter or Escape first.")
            );
        } else if place.progress.phase == 0 {
            place.then = Then::Phase(1, 1);
            return Ok(Step::nudge("move the cursor in", &scene, &aim, Nudge::Cursor(sheet, self.range.0)).preparing());
        }
        let is_there = cx.desktop().reader(None).is_ok_and(|reader| reader.is_cursor_on(&sheet, self.range.0));
        if !is_there || focus.node().is_none_or(|node| node.id != sheet) {
            return Err(Status::Stale.because(format!("The sheet's cursor is not on {}.", self.range.0)));
        }
        let old = self.shown(cx, &sheet)?;
        let lost = self.cells.iter().zip(&old).filter(|((_, new), old)| !old.is_empty() && new.text() != *old);
        let keys = keyboard::tap(Chord::shortcut(Keysym::v));
        let paste = Action::Paste(aim.clone(), keys, vec![(SYLK.into(), self.sylk().into())]);
        let mut step =
            Step::aimed(&format!("write {} in", self.range), &scene, &aim, paste).costing(Bucket::Keystrokes, 1);
        step.name(&focus.control());
        step.facts.findings.extend(reading.judge().replace(&Control {
            role: Role::Sheet,
            selected: lost.clone().count(),
            ..Control::default()
        }));
        let change = |((cell, new), old): (&(Cell, Content), &String)| {
            format!("{cell}: {} becomes {}", quoted(old), quoted(new.text()))
        };
        step.description.detail = lost.take(20).map(change).join("\n");
        step.binding.unseen.push(digest(old.iter().map(String::as_str)));
        Ok(step)
    }

    pub fn read_back(&self, cx: &Context, reply: &mut Reply) -> Result<()> {
        let mut wrong = self.wrong(cx, reply)?;
        // A busy sheet pastes late.
        for _ in 0..10 {
            if wrong.is_empty() {
                break;
            }
            cx.sleep(Duration::from_millis(300))?;
            wrong = self.wrong(cx, reply)?;
        }
        if !wrong.is_empty() {
            let what = format!("It was pasted, but the sheet holds something else in {}", counted(wrong.len(), "cell"));
            return Err(Status::Failed.because(format!("{what}: {}.", wrong.iter().take(10).join(", "))));
        }
        reply.set("range", self.range.to_string());
        reply.set("cells", self.cells.len());
        Ok(())
    }

    fn wrong(&self, cx: &Context, reply: &mut Reply) -> Result<Vec<Cell>> {
        let sheet = sheet_in_front(cx, &cx.scene()?)?;
        let (shown, mut wrong, mut errors) = (self.shown(cx, &sheet)?, Vec::new(), Vec::new());
        for ((cell, content), shown) in self.cells.iter().zip(shown) {
            let number = || cx.desktop().reader(None).ok()?.number(&sheet, *cell);
            match content {
                Content::Formula(_) if shown.starts_with('#') || shown.starts_with("Err:") => {
                    errors.push(format!("{cell} shows {}", clip(&shown, 20)))
                }
                Content::Formula(_) => {}
                _ if content.text() == shown => {}
                Content::Number(text) if !shown.is_empty() && number() == text.parse().ok() => {}
                _ => wrong.push(*cell),
            }
        }
        if !errors.is_empty() {
            reply.set("warning", format!("{}.", errors.iter().take(10).join(", ")));
        }
        Ok(wrong)
    }

    /// What each of its cells shows now.
    fn shown(&self, cx: &Context, sheet: &NodeId) -> Result<Vec<String>> {
        let all = cx.desktop().reader(None).and_then(|reader| reader.cells(sheet, self.range)).map_err(unreadable)?;
        let (corner, width) = (self.range.0, self.range.width() as i32);
        let at = |cell: &Cell| all.get(((cell.row - corner.row) * width + cell.column - corner.column) as usize);
        Ok(self.cells.iter().map(|(cell, _)| at(cell).cloned().unwrap_or_default()).collect())
    }

    fn sylk(&self) -> String {
        let record = |(cell, content): &(Cell, Content)| {
            let value = match content {
                Content::Text(text) => format!("\"{}\"", text.replace(';', ";;").replace('\n', "\x1b :")),
                Content::Number(number) => number.clone(),
                Content::Formula(formula) => format!("0;E{}", with_semicolons(formula).replace(';', ";;")),
            };
            format!("C;X{};Y{};K{value}\r\n", cell.column - self.range.0.column + 1, cell.row - self.range.0.row + 1)
        };
        format!("ID;PCALCOOO32\r\n{}E\r\n", self.cells.iter().map(record).join(""))
    }
}

impl Content {
    fn of(text: String, formulas: bool) -> Self {
        match text.strip_prefix('\'') {
            Some(digits) if is_number(digits) => Self::Text(digits.into()),
            _ if formulas && text.len() > 1 && text.starts_with('=') => Self::Formula(text),
            _ if is_number(&text) => Self::Number(text),
            _ => Self::Text(text),
        }
    }

    fn text(&self) -> &str {
        let (Self::Text(text) | Self::Number(text) | Self::Formula(text)) = self;
        text
    }
}

/// Not `007`, `+4930` or a card's 16 digits, which a sheet would change.
fn is_number(text: &str) -> bool {
    let bare = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = bare.split_once('.').unwrap_or((bare, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole) && is_digits(fraction) && whole.len() <= 15 && (whole == "0" || !whole.starts_with('0'))
}

/// A formula on one line, without its `=`, and with the separator that SYLK has between arguments.
fn with_semicolons(formula: &str) -> String {
    let formula = formula.strip_prefix('=').unwrap_or(formula).replace('\n', " ");
    formula
        .split('"')
        .enumerate()
        .map(|(nth, part)| if nth % 2 == 0 { part.replace(',', ";") } else { part.into() })
        .join("\"")
}

fn sheet_in_front(cx: &Context, scene: &Scene) -> Result<NodeId> {
    let window = in_front(cx, scene)?;
    let tree =
        cx.desktop().reader(Some(window)).and_then(|reader| reader.window(scene, window, Wish::just(Scope::Shown)));
    let sheet =
        tree.map_err(|why| unreadable_window(window, why))?.nodes.into_iter().find(|node| node.role == Role::Sheet);
    sheet
        .map(|sheet| sheet.id)
        .ok_or_else(|| Status::NotFound.because(format!("{} has no sheet that can be read.", quoted(&window.title))))
}
