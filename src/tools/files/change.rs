//! `file_write` and `file_edit`.

use std::io::Read;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;
use sha2::{Digest, Sha256};
use similar::{ChangeTag, TextDiff};

use super::place::{Place, stamp};
use super::undo::{Keep, Note};
use super::{Target, in_roots};
use crate::encoding;
use crate::gate::Step;
use crate::outcome::{Reply, Result, Status, invalid};
use crate::policy::{Finding, Kind, Level};
use crate::text::{counted, quoted_path, size};
use crate::tools::{Effect, Plan, PlanContext};

/// The most that is written at once, and the largest file that is edited or compared.
const LARGEST: u64 = 16_000_000;
const DIFF_TIME: Duration = Duration::from_secs(1);
const LONGEST_DIFF: usize = 60_000;

/// Create a file and its folders, or append to one. Overwriting waits for a person: use file_edit to change a part.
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
    /// `None` if it is too large to hold.
    bytes: Option<Vec<u8>>,
}

struct Change {
    verb: &'static str,
    /// Why it amounts to overwriting, if it does.
    loss: Option<String>,
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    appends: bool,
}

fn write(cx: &PlanContext, target: &Target, writing: &FileWrite) -> Result<Step<Effect>> {
    if writing.path.ends_with(std::path::is_separator) {
        return Err(invalid("`path` names a folder. Write a file in it, and the folder is made."));
    }
    let (before, content) = (Before::read(target)?, &writing.content);
    let named = writing.encoding.as_deref().map(encoding::named).transpose()?;
    if writing.append && before.found.is_some() {
        let mut sample = Vec::new();
        before.place.open()?.take(encoding::SAMPLE as u64).read_to_end(&mut sample)?;
        let appended = encoding_of(&sample, named, content).and_then(|encoding| {
            let fitted = if has_crlf(&encoding.decode(&sample).0) { with_crlf(content) } else { content.clone() };
            let bytes = encoding::encode(&fitted, encoding)?;
            Ok(Change { verb: "append to", loss: None, bytes, encoding, appends: true })
        });
        return step_or_error(cx, target, before, appended);
    }
    let encoding = named.unwrap_or(UTF_8);
    let (bytes, length) = (encoding::encode(content, encoding)?, before.found.as_ref().map(|found| found.len()));
    let lost = length.filter(|length| *length > 0 && before.bytes.as_ref() != Some(&bytes));
    let loss = lost.map(|length| format!("it replaces all that is in the file ({})", size(length)));
    let verb = if length.is_some() { "overwrite" } else { "create" };
    step(cx, target, before, Change { verb, loss, bytes, encoding, appends: false })
}

fn edit(cx: &PlanContext, target: &Target, editing: &FileEdit) -> Result<Step<Effect>> {
    let (before, named) = (Before::read(target)?, editing.encoding.as_deref().map(encoding::named).transpose()?);
    let (bytes, shown) = (before.place.read(LARGEST)?, quoted_path(&target.path));
    let edited = encoding_of(&bytes, named, &editing.new_text).and_then(|encoding| {
        let is_text = |text: &String| !text.contains('\0');
        let text = encoding::decode_exactly(&bytes, encoding).filter(is_text).ok_or_else(|| {
            let what = format!("{shown} is no text in {} that can be edited without damage.", encoding.name());
            invalid(what)
        })?;
        let after = editing.apply(&text, encoding)?;
        let bytes = encoding::encode(&after, encoding)?;
        Ok(Change { verb: "edit", loss: loss(&text, &after), bytes, encoding, appends: false })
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
    fn apply(&self, text: &str, encoding: &'static Encoding) -> Result<String> {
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
            _ => Ok(text.replace(&old, &new)),
        }
    }
}

fn has_crlf(text: &str) -> bool {
    text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count()
}

fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

/// An edit amounts to overwriting if it leaves next to nothing of the text, or takes half of one that is not tiny.
fn loss(before: &str, after: &str) -> Option<String> {
    let weight = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
    let is_too_much = |lost: usize, all: usize| lost > 0 && (lost * 10 >= all * 9 || (lost * 2 >= all && lost >= 200));
    let same =
        |a: &mut dyn Iterator<Item = (char, char)>| a.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let start: usize = same(&mut before.chars().zip(after.chars()));
    let (old, new) = (before.get(start..)?, after.get(start..)?);
    let end: usize = same(&mut old.chars().rev().zip(new.chars().rev()));
    let (old, new) = (old.get(..old.len() - end)?, new.get(..new.len() - end)?);
    let all = weight(before);
    if !is_too_much(weight(old), all) {
        return None;
    }
    let words = TextDiff::configure().timeout(DIFF_TIME).diff_words(old, new);
    let deleted = words.iter_all_changes().filter(|change| change.tag() == ChangeTag::Delete);
    let lost = deleted.map(|change| weight(change.value())).sum();
    is_too_much(lost, all).then(|| format!("the edit takes away {}% of the file", lost * 100 / all.max(1)))
}

fn step(cx: &PlanContext, target: &Target, before: Before, change: Change) -> Result<Step<Effect>> {
    let Before { mut place, found, bytes: old } = before;
    let Change { verb, loss, bytes, encoding, appends } = change;
    if bytes.len() as u64 > LARGEST {
        return Err(too_large());
    }
    let (was, length) = (stamp(found.as_ref()), found.as_ref().map_or(0, |found| found.len()));
    let is_kept = found.is_some() && length <= cx.settings.undo.most && (old.is_some() || !appends);
    let is_read_only = found.as_ref().is_some_and(|found| found.permissions().readonly());
    let read_only = is_read_only.then(|| "the file is marked read-only".to_owned());
    let mut facts = target.facts(match loss.or(read_only) {
        Some(reason) => Finding::new(Level::L3, Some(Kind::Overwrite), reason),
        None => Finding::new(Level::L2, None, "it is an ordinary change to a file"),
    });
    if found.is_some() && !is_kept && !appends {
        facts.findings.push(super::undo::too_large_to_keep(Kind::Overwrite, &target.path));
    }

    let mut step = target.step(verb, facts);
    step.description.paths.push(target.path.clone());
    step.binding.unseen.extend([was.clone(), hex::encode(Sha256::digest(&bytes))]);
    let total = bytes.len() as u64 + if appends { length } else { 0 };
    let before = found.as_ref().map(|_| format!("{} becomes ", size(length)));
    step.binding.selection.push(before.unwrap_or_default() + &size(total));
    let old = if appends { Some(Vec::new()) } else { old };
    let (new, kept_encoding) = (encoding.decode(&bytes).0, (verb == "edit").then_some(encoding));
    step.description.detail =
        old.map(|old| difference(&old, &new, kept_encoding, step.description.secret)).unwrap_or_default();
    Ok(step.doing(move |cx| {
        let keep = Keep::open(cx.home(), &cx.settings.undo)?;
        place.expect(&was)?;
        let note = Note::new(verb, &place.path);
        let kept = is_kept.then(|| keep.put(&note, length, |copy| place.copy_to(copy))).transpose()?;
        let written = if appends { place.append(&bytes) } else { place.write(&bytes) };
        written.inspect_err(|_| kept.iter().for_each(|id| keep.forget(id)))?;
        let mut reply = Reply::of(
            json!({"path": place.path.to_string_lossy(), "bytes": total, "encoding": encoding.name().to_lowercase()}),
        );
        kept.into_iter().for_each(|id| reply.set("undo", id));
        Ok(reply)
    }))
}

impl Before {
    fn read(target: &Target) -> Result<Self> {
        let place = Place::at(&target.path)?;
        let found = place.found()?;
        let bytes = match found.as_ref().map(|_| place.read(LARGEST)) {
            None => Some(Vec::new()),
            Some(Err(refusal)) if refusal.status == Status::TooLarge => None,
            Some(read) => Some(read?),
        };
        Ok(Self { place, found, bytes })
    }
}

/// For a card. Of a file that holds secrets it only counts the lines.
fn difference(old: &[u8], new: &str, known: Option<&'static Encoding>, secret: bool) -> String {
    let Some(was) = encoding::guess(old, None) else { return "The file is not text.".into() };
    let old = known.unwrap_or(was).decode(old).0;
    let [old, new] = [&old, new].map(|text| text.replace("\r\n", "\n"));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
    let count = |tag| counted(diff.iter_all_changes().filter(|change| change.tag() == tag).count(), "line");
    let summary = || format!("{} removed and {} added", count(ChangeTag::Delete), count(ChangeTag::Insert));
    if secret {
        return format!("{}. They are not shown, since they may be secret.", summary());
    }
    let text = diff.unified_diff().missing_newline_hint(false).to_string();
    match text.get(..text.floor_char_boundary(LONGEST_DIFF)).filter(|shown| shown.len() < text.len()) {
        Some(shown) => format!("{shown}\n… the rest is not shown. In all: {}.", summary()),
        None => text,
    }
}

fn too_large() -> crate::outcome::Refusal {
    Status::TooLarge.because(format!("At most {} can be written at once.", size(LARGEST)))
}

#[cfg(test)]
mod tests {
    use super::loss;

    #[test]
    fn an_edit_is_an_overwrite_when_little_is_left() {
        let page: String = (0..100).map(|nth| format!("line number {nth}\n")).collect();
        for (before, after, overwrites) in [
            ("x = 1\n", "x = 2\n", false),
            ("hello world", "hello there", false),
            ("你好,世界", "你好,朋友", false),
            ("all of it", "", true),
            ("precious notes", "gone", true),
            (&page, &page.replace("line", "row"), false),
            (&page, &page.replace('\n', "\n    "), false),
            (&page, &page[..400], true),
            ("", "new", false),
        ] {
            assert_eq!(loss(before, after).is_some(), overwrites, "{before:?} {after:?}");
        }
    }
}
