//! `read_text`: the text of a document or a field, or a range of cells.

use super::arguments::ReadText;
use super::cells::MOST_CELLS;
use super::ops::Target;
use super::target::{self, Found, unreadable};
use super::{Context, outline, windows};
use crate::a11y::{Range, Scope, Tree, Wish};
use crate::outcome::{Block, Reply, Result, Status, invalid};
use crate::policy::{Control, Role};

const MANY_EMPTY: usize = 8;
const LAYOUT_TRIES: usize = 4;
const MOST_CHARACTERS: usize = 24_000;

pub fn run(cx: &Context, given: &ReadText, named: &Target, reply: &mut Reply) -> Result<()> {
    let wish = Wish { contents: true, whole_texts: true, ..Wish::just(Scope::Present) };
    let (scene, mut trees) = outline::read_when_ready(cx, given.window.as_deref(), wish)?;
    let (window, tree) = trees.pop().ok_or_else(|| Status::Failed.because("Nothing was read."))?;
    reply.set("window", windows::describe(cx, &scene, &window));
    let at = match named {
        Target::Ref(name) => tree.find(&target::by_ref(cx, &scene, name)?.node().id),
        Target::Label(label, _) => {
            let fields = target::labelled(&tree, label, |node| node.role != Role::Label);
            target::one_of(cx, &scene, &window, &tree, label, &fields)?
        }
        _ => Some(main_text(&tree)),
    };
    let at = at.ok_or_else(|| Status::NotFound.because("The window has no such control."))?;
    let found = Found { window, tree: tree.into(), at };
    let (text, is_whole) = match found.node().role {
        Role::Sheet => (cells(cx, &found, given.range.as_deref(), reply)?, true),
        _ if given.range.is_some() => return Err(Status::NotFound.because("The window has no sheet that can be read.")),
        _ => running_text(cx, &found, reply)?,
    };
    let unread = found.tree.unread(false);
    if at == 0 && !unread.is_empty() {
        reply.set("warning", unread.join(" "));
    }
    let (offset, length) = (given.offset.unwrap_or(0), text.chars().count());
    reply.set("characters", length);
    reply.set("truncated", !is_whole);
    if offset + MOST_CHARACTERS < length {
        reply.set("next_offset", offset + MOST_CHARACTERS);
    }
    reply.blocks.push(Block::Text(text.chars().skip(offset).take(MOST_CHARACTERS).collect()));
    cx.saw(&scene);
    Ok(())
}

/// The sheet, or else the largest document, text area or terminal, or else the window.
fn main_text(tree: &Tree) -> usize {
    let is_long = |at: usize, role: Role| match role {
        Role::Sheet | Role::Document | Role::Terminal => true,
        Role::Field => tree.control(at).multiline && tree.within(at, Role::Document).is_none(),
        _ => false,
    };
    let candidates = tree.all().rev().filter(|(at, node)| tree.is_shown(node) && is_long(*at, node.role));
    candidates.max_by_key(|(_, it)| (it.role == Role::Sheet, it.bounds.map_or(0, |it| it.area()))).map_or(0, |it| it.0)
}

fn running_text(cx: &Context, Found { tree, at, .. }: &Found, reply: &mut Reply) -> Result<(String, bool)> {
    let mut paragraphs = tree.below(*at).filter(|(_, node)| node.role.takes_text() || node.role == Role::Label);
    // A page's header comes first, and is not part of what runs on.
    let first = paragraphs.clone().find(|(_, node)| node.parent == Some(*at)).or_else(|| paragraphs.next());
    if let Some((_, paragraph)) = first.filter(|_| tree.is_paged(*at)) {
        // Writer gives a paragraph as empty until it has laid that out.
        let mut tries = 0..LAYOUT_TRIES;
        loop {
            let (text, is_whole) = cx.desktop().reader(None).map_err(unreadable)?.paragraphs(&paragraph.id);
            if !text.contains(&"\n".repeat(MANY_EMPTY)) {
                return Ok((text, is_whole));
            } else if tries.next().is_none() {
                reply.set("warning", "Many paragraphs in a row are empty. The app may not have laid them out yet.");
                return Ok((text, is_whole));
            }
            cx.pause(std::time::Duration::from_millis(250))?;
        }
    }
    let is_secret =
        |field: &Control| field.role == Role::Password || cx.settings.lexicon.is_password_field(field.label());
    Ok((tree.text(*at, &is_secret), tree.complete))
}

/// As CSV, without the empty rows and columns at its end.
fn cells(cx: &Context, sheet: &Found, range: Option<&str>, reply: &mut Reply) -> Result<String> {
    let mut desktop = cx.desktop();
    let reader = desktop.reader(Some(&sheet.window)).map_err(unreadable)?;
    let range = range.map_or_else(|| reader.cells_in_view(&sheet.tree, &sheet.node()), Range::named);
    let range = range.ok_or_else(|| invalid("`range` has to name cells, such as A1:D20."))?;
    if range.count() > MOST_CELLS {
        return Err(
            Status::TooLarge.because(format!("{range} has {} cells, and a call reads {MOST_CELLS}.", range.count()))
        );
    }
    let texts = reader.cells(&sheet.node().id, range).map_err(unreadable)?;
    let filled = || texts.iter().enumerate().filter(|(_, text)| !text.is_empty()).map(|(nth, _)| nth);
    let height = filled().next_back().map_or(0, |last| last / range.width() + 1);
    let width = filled().map(|nth| nth % range.width() + 1).max().unwrap_or(0);
    let mut csv = csv::Writer::from_writer(Vec::new());
    for row in texts.chunks(range.width()).take(height) {
        csv.write_record(row.iter().take(width)).map_err(std::io::Error::from)?;
    }
    reply.set("range", range.to_string());
    Ok(String::from_utf8_lossy(&csv.into_inner().map_err(|error| error.into_error())?).into_owned())
}
