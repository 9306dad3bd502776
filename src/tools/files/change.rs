//! `file_write` and `file_edit`.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::difference::{difference, loss, replacement};
use super::place::{Place, stamp};
use super::tally::spare;
use super::undo::{CREATE, Keep, Note, Room, Splice};
use super::{Target, in_roots};
use crate::encoding;
use crate::gate::Step;
use crate::outcome::{Reply, Result, Status, invalid};
use crate::policy::{Finding, Kind, Level};
use crate::text::{quoted_path, size};
use crate::tools::{Effect, Plan, PlanContext};

/// The most that is written at once, and the largest file that is edited or compared.
const LARGEST: u64 = 16_000_000;
/// The card of an edit to a larger file shows what is replaced, since comparing takes many times the file's size.
const COMPARED: usize = 1_000_000;

/// Create a file and its folders, or append to one. Overwriting may wait for a person: use file_edit to change a part.
#[derive(Deserialize, JsonSchema)]
pub struct FileWrite {
    path: String,
    content: String,
    #[serde(default)]
    append: bool,
    /// Such as gbk. By default UTF-8, or the file's own for an append
    encoding: Option<String>,
}

/// Replace one exact piece of a text file.
#[derive(Deserialize, JsonSchema)]
pub struct FileEdit {
    path: String,
    /// Has to occur once
    old_text: String,
    new_text: String,
    #[serde(default)]
    replace_all: bool,
    /// If the guess is wrong, such as gbk
    encoding: Option<String>,
}

impl Plan for FileWrite {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let target = Target::new(&cx.settings.policy, &self.path, true)?;
        in_roots(cx, &[&target], Level::L2, || write(cx, &target, self))
    }
}

impl Plan for FileEdit {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let target = Target::new(&cx.settings.policy, &self.path, true)?;
        in_roots(cx, &[&target], Level::L2, || edit(cx, &target, self))
    }
}

/// A file as it was found.
struct Before {
    place: Place,
    found: Option<cap_std::fs::Metadata>,
    /// `None` if it is too large to hold, or is only appended to.
    bytes: Option<Vec<u8>>,
}

struct Change {
    verb: &'static str,
    /// Why it amounts to overwriting, if it does.
    loss: Option<String>,
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    appends: bool,
    /// For the card, in the place of a diff.
    shown: Option<String>,
}

fn write(cx: &PlanContext, target: &Target, writing: &FileWrite) -> Result<Step<Effect>> {
    if writing.path.ends_with(std::path::is_separator) {
        return Err(invalid("`path` names a folder. Write a file in it, and the folder is made."));
    }
    let (before, content) = (Before::read(target, !writing.append)?, &writing.content);
    let named = writing.encoding.as_deref().map(encoding::named).transpose()?;
    if writing.append && before.found.is_some() {
        let mut sample = Vec::new();
        before.place.open()?.take(encoding::SAMPLE as u64).read_to_end(&mut sample)?;
        let appended = encoding_of(&sample, named, content).and_then(|encoding| {
            let fitted = if has_crlf(&encoding.decode(&sample).0) { with_crlf(content) } else { content.clone() };
            let bytes = encoding::encode(&fitted, encoding)?;
            Ok(Change { verb: "append to", loss: None, bytes, encoding, appends: true, shown: None })
        });
        return step_or_error(cx, target, before, appended);
    }
    let encoding = named.unwrap_or(UTF_8);
    let (bytes, length) = (encoding::encode(content, encoding)?, before.found.as_ref().map(|found| found.len()));
    let lost = length.filter(|length| *length > 0 && before.bytes.as_ref() != Some(&bytes));
    let loss = lost.map(|length| format!("it replaces all that is in the file ({})", size(length)));
    let verb = if length.is_some() { "overwrite" } else { CREATE };
    step(cx, target, before, Change { verb, loss, bytes, encoding, appends: false, shown: None })
}

fn edit(cx: &PlanContext, target: &Target, editing: &FileEdit) -> Result<Step<Effect>> {
    let (before, named) = (Before::read(target, true)?, editing.encoding.as_deref().map(encoding::named).transpose()?);
    let (bytes, path) = (before.place.existing().map(|_| before.bytes.as_deref())?, quoted_path(&target.path));
    let bytes = bytes.ok_or_else(|| Status::TooLarge.because(format!("{path} is larger than {}.", size(LARGEST))))?;
    let edited = encoding_of(bytes, named, &editing.new_text).and_then(|encoding| {
        let text = encoding::decode_exactly(bytes, encoding).filter(|text| !text.contains('\0')).ok_or_else(|| {
            let what = format!("{path} is no text in {} that can be edited without damage.", encoding.name());
            invalid(what)
        })?;
        let (old, new, count) = editing.locate(&text, encoding)?;
        let (after, loss) = (text.replace(&old, &new), loss(&text, &old, &new, count));
        let bytes = if encoding == UTF_8 { after.into_bytes() } else { encoding::encode(&after, encoding)? };
        let shown = (text.len() > COMPARED).then(|| replacement(&old, &new, count));
        Ok(Change { verb: "edit", loss, bytes, encoding, appends: false, shown })
    });
    step_or_error(cx, target, before, edited)
}

/// What `new` is to be written in. As for a read, a byte order mark overrides the caller.
fn encoding_of(old: &[u8], named: Option<&'static Encoding>, new: &str) -> Result<&'static Encoding> {
    if let Some(known) = Encoding::for_bom(old).map(|(marked, _)| marked).or(named) {
        return Ok(known);
    }
    let guessed = encoding::guess(old, None).unwrap_or(UTF_8);
    encoding::check_guess(old, guessed, new).map(|()| guessed)
}

/// Why a change does not fit a file says something of its contents, so the error waits for leave like the change.
fn step_or_error(cx: &PlanContext, target: &Target, before: Before, change: Result<Change>) -> Result<Step<Effect>> {
    match change {
        Ok(change) => step(cx, target, before, change),
        Err(refusal) => {
            let mut step = target.step("edit", target.facts(Finding::new(Level::L2, None, "it edits a file")));
            step.binding.unseen.push(stamp(before.found.as_ref()));
            Ok(step.doing(|_| Err(refusal)))
        }
    }
}

impl FileEdit {
    /// The old and the new text with the file's line ends, and how often the old one occurs.
    fn locate(&self, text: &str, encoding: &'static Encoding) -> Result<(String, String, usize)> {
        // Models write `\n` whatever the file has.
        let converts = has_crlf(text) || (!text.contains(&self.old_text) && text.contains("\r\n"));
        let fit = |part: &str| if converts { with_crlf(part) } else { part.to_owned() };
        let (old, new) = (fit(&self.old_text), fit(&self.new_text));
        match text.matches(&old).count() {
            _ if old.is_empty() => Err(invalid("`old_text` is empty.")),
            0 => Err(Status::NotFound.because(format!(
                "`old_text` is not in the file, with the encoding {}. It has to match exactly, spaces included.",
                encoding.name()
            ))),
            count if count > 1 && !self.replace_all => {
                Err(invalid(format!("`old_text` is in the file {count} times. Give more of it, or set replace_all.")))
            }
            count if count.saturating_mul(new.len()) as u64 > LARGEST => Err(too_large()),
            count => Ok((old, new, count)),
        }
    }
}

fn has_crlf(text: &str) -> bool {
    text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count()
}

fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

fn step(cx: &PlanContext, target: &Target, before: Before, change: Change) -> Result<Step<Effect>> {
    let Before { mut place, found, bytes: old } = before;
    let Change { verb, loss, bytes, encoding, appends, shown } = change;
    if bytes.len() as u64 > LARGEST {
        return Err(too_large());
    }
    let (was, length) = (stamp(found.as_ref()), found.as_ref().map_or(0, |found| found.len()));
    let splice = old.as_ref().and_then(|old| Splice::between(old, &bytes));
    let displaced = if appends { 0 } else { splice.as_ref().map_or(length, |(_, part)| part.len() as u64) };
    let is_kept = found.is_some() && displaced <= cx.settings.undo.most;
    let is_read_only = found.as_ref().is_some_and(|found| found.permissions().readonly());
    let read_only = is_read_only.then(|| "the file is marked read-only".to_owned());
    let mut facts = target.facts(match loss.or(read_only) {
        Some(reason) => Finding::new(Level::L3, Some(Kind::Overwrite), reason),
        None => Finding::new(Level::L2, None, "it is an ordinary change to a file"),
    });
    if found.is_some() && !is_kept {
        facts.findings.push(super::undo::too_large_to_keep(Kind::Overwrite, &target.path));
    }

    let mut step = target.step(verb, facts);
    step.description.paths.push(target.path.clone());
    step.binding.unseen.extend([was.clone(), hex::encode(Sha256::digest(&bytes))]);
    let total = bytes.len() as u64 + if appends { length } else { 0 };
    let before = found.as_ref().map(|_| format!("{} becomes ", size(length)));
    step.binding.selection.push(before.unwrap_or_default() + &size(total));
    let old = if appends { Some(Vec::new()) } else { old };
    let (secret, known) = (step.description.secret, (verb == "edit").then_some(encoding));
    let compared = || old.as_ref().map(|old| difference(old, &encoding.decode(&bytes).0, known, secret));
    step.description.detail = shown.filter(|_| !secret).or_else(compared).unwrap_or_default();
    let part = splice.as_ref().zip(old).and_then(|((_, part), old)| Some(old.get(part.clone())?.to_vec()));
    let count = is_kept.then(|| spare(cx, &mut step, vec![target.path.clone()]));
    let room = is_kept.then(|| Room::plan(cx, displaced, &mut step)).transpose()?;
    Ok(step.doing(move |cx| {
        let keep = Keep::open_for(cx)?;
        place.expect(&was)?;
        let splice = if appends { Some(Splice::at_end(&place, length)?) } else { splice.map(|(splice, _)| splice) };
        let (is_whole, note) = (splice.is_none(), Note::new(verb, &place.path, splice).of(cx, &place));
        let write =
            |place: &mut Place| if appends { place.append(&bytes) } else { keep.intents.write(place, &bytes[..]) };
        let kept = match room {
            Some(room) => Some(room.fill(cx, &keep, (note, &was), |intents, kept| {
                match is_whole {
                    true => intents.copy(&place, kept, false)?,
                    false => intents.write(kept, part.as_deref().unwrap_or_default())?,
                }
                write(&mut place)
            })?),
            None if found.is_some() => write(&mut place).map(|()| None)?,
            None => write(&mut place).map(|()| keep.add_created(cx, &note))?,
        };
        count.into_iter().for_each(|count| count(cx));
        let mut reply = Reply::of(
            json!({"path": place.path.to_string_lossy(), "bytes": total, "encoding": encoding.name().to_lowercase()}),
        );
        kept.into_iter().for_each(|id| reply.set("undo", id));
        Ok(reply)
    }))
}

impl Before {
    fn read(target: &Target, whole: bool) -> Result<Self> {
        let place = Place::at(&target.path)?;
        let found = place.found()?;
        let bytes = match found.as_ref().map(|_| place.read(if whole { LARGEST } else { 0 })) {
            None => Some(Vec::new()),
            Some(Err(refusal)) if refusal.status == Status::TooLarge => None,
            Some(read) => Some(read?),
        };
        Ok(Self { place, found, bytes })
    }
}

fn too_large() -> crate::outcome::Refusal {
    Status::TooLarge.because(format!("At most {} can be written at once.", size(LARGEST)))
}
