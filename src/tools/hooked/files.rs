//! A client's own file tools: which files they name, and keeping those before they change.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use super::{Class, Hooked, KNOWN, texts};
use crate::gate::Step;
use crate::links;
use crate::outcome::{Reply, Result, invalid};
use crate::policy::{Facts, Finding, KNOWN_FILES, Kind, Level};
use crate::text::{clip, quoted, quoted_path};
use crate::tools::files::{Ahead, Target};
use crate::tools::{Effect, PlanContext};

/// The lines of a patch that name a file, and whether that file goes.
const IN_PATCH: [(&str, bool); 5] =
    [("Add File:", false), ("Update File:", false), ("Move to:", false), ("Move File:", false), ("Delete File:", true)];

impl Hooked {
    /// Each with whether a patch deletes it.
    pub(super) fn files(&self) -> Vec<(PathBuf, bool)> {
        let named = texts(&self.input, &|key| KNOWN.paths.iter().any(|known| known == key)).into_iter();
        let patches = texts(&self.input, &|key| ["command", "input", "patch"].contains(&key));
        let heads = patches.into_iter().flat_map(str::lines).filter_map(|line| line.trim().strip_prefix("***"));
        let patched = heads.cartesian_product(IN_PATCH).filter_map(|(line, (start, goes))| {
            Some(line.trim_start().strip_prefix(start)?.split(" -> ").map(move |name| (name.trim(), goes)))
        });
        let all = named.map(|name| (name, false)).chain(patched.flatten()).filter(|(name, _)| !name.is_empty());
        let all = all.map(|(name, goes)| (self.folder().join(links::expand(name.trim_start_matches("file://"))), goes));
        // To delete a file and add it again is to rewrite it.
        all.sorted().dedup_by(|one, other| one.0 == other.0).collect()
    }

    /// `step` is what has been found out about the call so far.
    pub(super) fn touch_files(&self, cx: &PlanContext, class: Class, step: Option<Step>) -> Result<Step<Effect>> {
        let (files, changes) = (self.files(), class != Class::Read);
        if changes && files.is_empty() {
            return Err(invalid(format!("{} names no file in a way that deskgate knows.", quoted(&self.tool))));
        }
        let (verb, same_as) = match class {
            Class::Read => ("read", "file_read"),
            Class::Delete => ("delete", "file_delete"),
            _ => ("change", "file_write"),
        };
        let names = clip(&files.iter().map(|(path, _)| quoted_path(path)).join(", "), 300);
        let facts = Facts { same_as: vec![same_as], ..Facts::of(Finding::look()) };
        let (mut step, mut ahead) = (step.unwrap_or_else(|| Step::new(verb, names, facts)), Vec::new());
        step.description.label = files.iter().map(|(path, _)| path.display()).join(", ");
        for (path, goes) in files {
            let goes = goes || class == Class::Delete;
            let target = target(cx, &path, !goes)?;
            step.facts.findings.extend(
                target
                    .facts(match changes {
                        _ if goes => Finding::of(Kind::Delete, &format!("deleting {}", quoted_path(&target.path))),
                        true => Finding::new(
                            Level::L2,
                            target.path.exists().then_some(Kind::Overwrite),
                            "it changes a file",
                        ),
                        false => Finding::look(),
                    })
                    .findings,
            );
            self.guard(cx, &mut step, &target.path, changes, goes);
            step.description.secret |= KNOWN_FILES.is_secret(&target.path);
            if changes && step.facts.bypass.is_none() && cx.settings.policy.files.contains(&target.path) {
                ahead.extend(Ahead::plan(cx, &mut step, &target.path, goes)?);
                step.description.paths.push(target.path);
            }
        }
        if changes && !step.description.secret {
            let shown = texts(&self.input, &|key| !KNOWN.paths.iter().any(|known| known == key));
            step.description.detail = clip(&shown.join("\n"), 20_000);
        }
        Ok(step.doing(move |cx| {
            let kept = ahead.into_iter().map(|file| file.keep(cx)).collect::<Result<Vec<_>>>()?;
            Ok(kept.first().map_or_else(Reply::ok, |id| Reply::of(json!({"undo": id}))))
        }))
    }

    /// Has the gate refuse deskgate's own files, and a change of the hook's entry.
    pub(super) fn guard(&self, cx: &PlanContext, step: &mut Step, path: &Path, changes: bool, removes: bool) {
        let is_hit = |file: &PathBuf| file == path || (removes && file.starts_with(path));
        let own = cx.settings.policy.files.own.iter().filter(|own| is_hit(own) || path.starts_with(own));
        step.facts.files.extend(own.cloned());
        let entry = self.entry.iter().filter(|_| changes);
        if let Some(file) = entry.flat_map(|it| [links::resolve(it), links::resolve_folder(it)]).flatten().find(is_hit)
        {
            step.facts.bypass = Some(format!("{} is what makes the client ask deskgate", quoted_path(&file)));
        }
    }
}

pub fn target(cx: &PlanContext, path: &Path, follow: bool) -> Result<Target> {
    Target::new(&cx.settings.policy, &path.to_string_lossy(), follow)
}
