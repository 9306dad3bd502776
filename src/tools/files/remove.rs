//! `file_delete` and `file_move`. A folder is judged with all that is in it, and a link is not followed.

use std::path::{Path, PathBuf, is_separator};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;

use super::place::{Place, stamp};
use super::tally::spare;
use super::tree::Survey;
use super::undo::{Keep, Note, Room, too_large_to_keep};
use super::{Target, in_roots, stands_out};
use crate::gate::Step;
use crate::outcome::{Reply, Result, Status, invalid};
use crate::policy::{Facts, Finding, KNOWN_FILES, Kind, Level, Policy};
use crate::text::quoted_path;
use crate::tools::{Effect, Plan, PlanContext};

/// Move or rename a file or folder. Replacing a file may wait for a person.
#[derive(Deserialize, JsonSchema)]
pub struct FileMove {
    path: String,
    to: String,
}

/// Delete a file, or a folder with all that is in it. It may wait for a person, who can undo it.
#[derive(Deserialize, JsonSchema)]
pub struct FileDelete {
    path: String,
}

impl Plan for FileMove {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let source = Target::new(&cx.settings.policy, &self.path, false)?;
        let target = destination(&cx.settings.policy, &source, &self.to)?;
        in_roots(cx, &[&source, &target], Level::L2, || relocate(cx, &source, &target))
    }
}

impl Plan for FileDelete {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let target = Target::new(&cx.settings.policy, &self.path, false)?;
        in_roots(cx, &[&target], Level::L2, || delete(cx, &target))
    }
}

fn delete(cx: &PlanContext, target: &Target) -> Result<Step<Effect>> {
    let (policy, place) = (&cx.settings.policy, Place::at(&target.path)?);
    refuse_root(policy, &target.path)?;
    let deletes =
        |path: &Path| Finding::new(Level::L3, Some(Kind::Delete), format!("it deletes {}", quoted_path(path))).at(path);
    let mut facts = target.facts(deletes(&target.path));
    facts.files.extend(own_below(policy, &target.path));
    let (mut lost, counts) = (vec![target.path.clone()], cx.goes_by_effect());
    let survey = Survey::of(cx, &place, &mut |path| {
        lost.extend(counts.then(|| path.to_owned()));
        if stands_out(policy, path) {
            facts.findings.extend([deletes(path)].into_iter().chain(KNOWN_FILES.findings(path, path, false)));
        }
    })?;
    let is_kept = survey.bytes <= cx.settings.undo.most;
    facts.findings.extend((!is_kept).then(|| too_large_to_keep(Kind::Delete, &target.path)));

    let (mut step, was) = (target.step("delete", facts), stamp(place.found()?.as_ref()));
    step.binding.selection.push(survey.to_string());
    step.description.paths.push(target.path.clone());
    step.binding.unseen.push(survey.stamp.clone());
    lost.retain(|path| path.is_symlink() || !path.is_dir());
    let count = is_kept.then(|| spare(cx, &mut step, lost));
    let room = is_kept.then(|| Room::plan(cx, survey.bytes, &mut step)).transpose()?;
    Ok(step.doing(move |cx| {
        let (keep, change) =
            (Keep::open_for(cx)?, (Note::new("delete", &place.path, None).of(cx, &place), was.as_str()));
        place.expect(&was)?;
        let mut reply = Reply::of(json!({"path": place.path.to_string_lossy(), "files": survey.files}));
        match room {
            Some(room) => {
                reply.set("undo", room.fill(cx, &keep, change, |intents, kept| intents.rename(&place, kept, false))?)
            }
            None => keep.intents.remove(&place)?,
        }
        count.into_iter().for_each(|count| count(cx));
        Ok(reply)
    }))
}

/// As with `mv`, a folder that exists is moved into.
fn destination(policy: &Policy, source: &Target, given: &str) -> Result<Target> {
    let folder = Target::new(policy, given, true)?;
    let is_folder = given.ends_with(is_separator) || (policy.files.contains(&folder.path) && folder.path.is_dir());
    match source.path.file_name() {
        Some(name) if is_folder => Ok(Target { spelt: folder.spelt.join(name), path: folder.path.join(name) }),
        _ => Target::new(policy, given, false),
    }
}

fn relocate(cx: &PlanContext, source: &Target, target: &Target) -> Result<Step<Effect>> {
    let (policy, from, mut to) = (&cx.settings.policy, Place::at(&source.path)?, Place::at(&target.path)?);
    refuse_root(policy, &source.path)?;
    let (moved, replaced, shown) = (from.existing()?, to.found()?, quoted_path(&target.path));
    if target.path.starts_with(&source.path) {
        return Err(invalid("Nothing can be moved onto or into itself."));
    } else if replaced.as_ref().is_some_and(|replaced| replaced.is_dir() || moved.is_dir()) {
        return Err(invalid(format!("{shown} exists, and only a file can replace a file.")));
    }

    let moves = || Finding::new(Level::L2, None, "it moves a file");
    let trashes = KNOWN_FILES.is_trash(&target.path) && !KNOWN_FILES.is_trash(&source.path);
    let leaving = source.facts(if trashes { Finding::of(Kind::Delete, "a move to the trash") } else { moves() });
    let arriving = target.facts(match replaced {
        Some(_) => Finding::new(Level::L3, Some(Kind::Overwrite), format!("it replaces {shown}")),
        None => moves(),
    });
    let own = [source, target].into_iter().flat_map(|end| own_below(policy, &end.path));
    let files = leaving.files.into_iter().chain(arriving.files).chain(own).collect();
    let mut facts = Facts { files, findings: [leaving.findings, arriving.findings].concat(), ..Facts::default() };
    let survey = Survey::of(cx, &from, &mut |old| {
        let new = target.path.join(old.strip_prefix(&source.path).unwrap_or(old));
        if stands_out(policy, old) || stands_out(policy, &new) {
            facts.findings.extend([moves().at(old), moves().at(&new)]);
            // A project's `.env` may go along with it. A key may not lose the name that guards it, nor a hook gain one.
            let [before, after] = [old, &new].map(|path| KNOWN_FILES.findings(path, path, true));
            if !before.iter().map(|finding| finding.kind).eq(after.iter().map(|finding| finding.kind)) {
                facts.findings.extend(before.into_iter().chain(after));
            }
        }
    })?;
    let lost = replaced.as_ref().map(|replaced| replaced.len());
    let keeps = lost.filter(|lost| *lost <= cx.settings.undo.most);
    facts.findings.extend((keeps != lost).then(|| too_large_to_keep(Kind::Overwrite, &target.path)));

    let (mut step, was) = (source.step("move", facts), [Some(&moved), replaced.as_ref()].map(stamp));
    step.description.paths.extend([source.path.clone(), target.path.clone()]);
    step.description.object += &format!(" to {shown}");
    step.binding.selection.push(survey.to_string());
    step.binding.selection.extend(lost.map(|lost| format!("in place of {}", crate::text::size(lost))));
    step.binding.unseen.extend([survey.stamp, target.path.display().to_string()].into_iter().chain(was.clone()));
    let count = (keeps == lost).then(|| spare(cx, &mut step, Vec::from_iter(lost.map(|_| target.path.clone()))));
    let room = Room::plan(cx, keeps.unwrap_or(0), &mut step)?;
    Ok(step.doing(move |cx| {
        let keep = Keep::open_for(cx)?;
        [&from, &to].into_iter().zip(&was).try_for_each(|(place, was)| place.expect(was))?;
        let id = room.fill(cx, &keep, (Note::moving(&from.path, &to.path).of(cx, &to), &was[1]), |intents, kept| {
            keeps.map_or(Ok(()), |_| intents.copy(&to, kept, false))?;
            intents.rename(&from, &mut to, lost.is_some())
        })?;
        count.into_iter().for_each(|count| count(cx));
        let is_made = cx.tally().lock().has_made(&from.path);
        cx.tally().lock().set_made(&to.path, is_made);
        Ok(Reply::of(json!({"path": to.path.to_string_lossy(), "undo": id})))
    }))
}

fn refuse_root(policy: &Policy, path: &Path) -> Result<()> {
    match policy.files.roots.iter().any(|root| root.starts_with(path)) {
        true => Err(Status::DeniedByPolicy
            .because(format!("{} is or holds a root, which stays where it is.", quoted_path(path)))),
        false => Ok(()),
    }
}

fn own_below(policy: &Policy, folder: &Path) -> impl Iterator<Item = PathBuf> {
    policy.files.own.iter().filter(move |own| own.starts_with(folder)).cloned()
}
