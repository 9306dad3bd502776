//! `file_list` and `file_search`. Neither opens what `file_read` would ask about.

use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;

use super::place::Place;
use super::tree::{Go, Visited, walk};
use super::{Target, in_roots, stands_out, verdict};
use crate::encoding;
use crate::gate::Step;
use crate::outcome::{Block, Reply, Result, invalid};
use crate::policy::{Finding, Level, Policy, Verdict};
use crate::text::{quoted, quoted_path, size, visible};
use crate::tools::{Effect, Plan, PlanContext};

const MOST_BYTES: usize = 40_000;
const LARGEST_SEARCHED: u64 = 20_000_000;
/// How much of a line is shown on each side of a match.
const AROUND: usize = 150;

/// List a folder, with sizes.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct FileList {
    path: Option<String>,
    #[schemars(range(min = 1, max = 20), extend("default" = 1))]
    depth: usize,
    /// next_offset of the last call
    #[schemars(range(min = 1))]
    offset: Option<usize>,
}

/// Find text in the files below a folder, or files by name. It skips what .gitignore lists.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct FileSearch {
    path: Option<String>,
    /// Text to find; in any case unless it has a capital
    query: Option<String>,
    #[serde(default)]
    regex: bool,
    /// Only these files, such as *.rs
    glob: Option<String>,
    /// next_offset of the last call
    #[schemars(range(min = 1))]
    offset: Option<usize>,
}

impl Plan for FileList {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let target = Target::new(&cx.settings.policy, self.path.as_deref().unwrap_or("."), true)?;
        in_roots(cx, &[&target], Level::L1, || list(&target, self.clone()))
    }
}

impl Plan for FileSearch {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let target = Target::new(&cx.settings.policy, self.path.as_deref().unwrap_or("."), true)?;
        in_roots(cx, &[&target], Level::L1, || search(&target, self.clone()))
    }
}

fn list(target: &Target, listing: FileList) -> Result<Step<Effect>> {
    let top = Place::at(&target.path)?;
    Ok(target.step("list", target.facts(Finding::look())).doing(move |cx| {
        if !top.existing()?.is_dir() {
            return Err(invalid(format!("{} is no folder.", quoted_path(&top.path))));
        }
        let (policy, mut page) = (&cx.settings.policy, Page::starting_at(listing.offset));
        page.unread = walk(&cx.for_plan(), &top, &mut |entry| {
            let (name, found) = (relative(&top, entry.path), &entry.found);
            let line = match found {
                _ if !policy.files.contains(entry.path) => return Ok(Go::Past),
                found if found.is_dir() => format!("{name}/"),
                found if found.is_symlink() => format!("{name}\tlink"),
                found => format!("{name}\t{}", size(found.len())),
            };
            let descends = entry.depth < listing.depth && found.is_dir() && !entry.path.ends_with(".git");
            Ok(match page.add(line) {
                Go::Into if !descends || !page.may_open(policy, "file_list", entry.path) => Go::Past,
                go => go,
            })
        })?;
        Ok(page.reply(&top, "entries"))
    }))
}

fn search(target: &Target, search: FileSearch) -> Result<Step<Effect>> {
    let (top, query, names) = (Place::at(&target.path)?, search.pattern()?, search.names(target)?);
    if query.is_none() && names.is_none() {
        return Err(invalid("Give a `query` to find text, a `glob` to find names, or both."));
    }
    let mut step = target.step("search", target.facts(Finding::look()));
    step.binding.unseen.extend(search.query);
    Ok(step.doing(move |cx| {
        let (policy, mut page, mut ignored) =
            (&cx.settings.policy, Page::starting_at(search.offset), Ignored::default());
        if let Some(query) = query.as_ref().filter(|_| top.existing().is_ok_and(|found| !found.is_dir())) {
            let name = visible(&top.path.file_name().unwrap_or_default().to_string_lossy());
            page.add_matches(query, &top.read(LARGEST_SEARCHED)?, &name);
            return Ok(page.reply(&top, "matches"));
        }
        let unread = walk(&cx.for_plan(), &top, &mut |entry| {
            let name = relative(&top, entry.path);
            let wanted = names.as_ref().is_none_or(|names| names.0.is_match(&name) == names.1);
            if ignored.covers(&entry) || !policy.files.contains(entry.path) {
                return Ok(Go::Past);
            }
            Ok(match &query {
                _ if entry.found.is_dir() && !page.may_open(policy, "file_search", entry.path) => Go::Past,
                None if wanted => page.add(if entry.found.is_dir() { name + "/" } else { name }),
                Some(query) if wanted && entry.found.is_file() && page.may_open(policy, "file_search", entry.path) => {
                    cx.check()?;
                    let read = Place::within(entry.folder, entry.path)?.read(LARGEST_SEARCHED);
                    page.unread += usize::from(read.is_err());
                    read.map_or(Go::Past, |bytes| page.add_matches(query, &bytes, &name))
                }
                _ => Go::Into,
            })
        })?;
        page.unread += unread;
        Ok(page.reply(&top, "matches"))
    }))
}

impl FileSearch {
    /// A query without a capital letter matches in any case.
    fn pattern(&self) -> Result<Option<Regex>> {
        let Some(query) = self.query.as_ref().filter(|query| !query.is_empty()) else { return Ok(None) };
        let mut builder = RegexBuilder::new(&if self.regex { query.clone() } else { regex::escape(query) });
        let built = builder.case_insensitive(!query.contains(char::is_uppercase)).build();
        built.map(Some).map_err(|error| invalid(format!("`query` is no pattern: {error}")))
    }

    /// The glob, and whether a file has to match it or must not.
    fn names(&self, top: &Target) -> Result<Option<(GlobMatcher, bool)>> {
        let Some(given) = &self.glob else { return Ok(None) };
        let glob = given.trim_start_matches('!');
        let within =
            [&top.path, &top.spelt].into_iter().find_map(|top| Path::new(glob).strip_prefix(top).ok()?.to_str());
        let anchored = within.or(glob.strip_prefix("./")).or(glob.contains('/').then_some(glob));
        let wrong = |error: globset::Error| invalid(format!("{} is no glob: {}.", quoted(glob), error.kind()));
        let pattern = anchored.map_or_else(|| format!("**/{glob}"), str::to_owned);
        Ok(Some((crate::policy::glob(&pattern).map_err(wrong)?.compile_matcher(), !given.starts_with('!'))))
    }
}

fn relative(top: &Place, path: &Path) -> String {
    // Only what would break the line is spelt out, so that a name can be given back as it is.
    let name = path.strip_prefix(&top.path).unwrap_or(path).to_string_lossy();
    if name.contains(char::is_control) { visible(&name) } else { name.into_owned() }
}

/// The `.gitignore` files of the folders that the walk is in, outermost first.
#[derive(Default)]
struct Ignored(Vec<(PathBuf, Option<Gitignore>)>);

impl Ignored {
    fn covers(&mut self, entry: &Visited) -> bool {
        let folder = entry.path.parent().unwrap_or(entry.path);
        self.0.retain(|(open, _)| folder.starts_with(open));
        if self.0.last().is_none_or(|(open, _)| open != folder) {
            let file = Place::within(entry.folder, &folder.join(".gitignore")).and_then(|place| place.read(1 << 20));
            let rules = file.ok().and_then(|bytes| {
                let mut rules = GitignoreBuilder::new(folder);
                String::from_utf8_lossy(&bytes).lines().for_each(|line| drop(rules.add_line(None, line)));
                rules.build().ok()
            });
            self.0.push((folder.to_owned(), rules));
        }
        let nearest_first = self.0.iter().rev().flat_map(|(_, rules)| rules);
        let mut said = nearest_first.map(|rules| rules.matched(entry.path, entry.found.is_dir()));
        entry.path.ends_with(".git") || said.find(|said| !said.is_none()).is_some_and(|said| said.is_ignore())
    }
}

/// As many lines of a result as fit, and what was left out.
#[derive(Default)]
struct Page {
    text: String,
    first: usize,
    /// The number of the last line that was skipped or added.
    seen: usize,
    is_full: bool,
    guarded: usize,
    unread: usize,
}

impl Page {
    fn starting_at(offset: Option<usize>) -> Self {
        Self { first: offset.unwrap_or(1), ..Self::default() }
    }

    fn add(&mut self, line: String) -> Go {
        self.is_full = self.text.len() + line.len() > MOST_BYTES;
        if self.is_full {
            return Go::Stop;
        }
        self.seen += 1;
        if self.seen >= self.first {
            self.text += &(line + "\n");
        }
        Go::Into
    }

    fn add_matches(&mut self, query: &Regex, bytes: &[u8], name: &str) -> Go {
        let Some(encoding) = encoding::guess(bytes, None) else { return Go::Past };
        for (line, number) in encoding.decode(bytes).0.lines().zip(1..) {
            let Some(found) = query.find(line) else { continue };
            let start = line.floor_char_boundary(found.start().saturating_sub(AROUND));
            let shown = line.get(start..line.floor_char_boundary(found.start() + AROUND)).unwrap_or_default();
            if let Go::Stop = self.add(format!("{name}:{number}:{shown}")) {
                return Go::Stop;
            }
        }
        Go::Past
    }

    fn may_open(&mut self, policy: &Policy, tool: &str, path: &Path) -> bool {
        let open = !stands_out(policy, path)
            || [tool, "file_read"].iter().all(|tool| verdict(policy, tool, path, Level::L1) <= Verdict::Notify);
        self.guarded += usize::from(!open);
        open
    }

    fn reply(self, top: &Place, noun: &str) -> Reply {
        let mut reply = Reply::of(json!({"path": top.path.to_string_lossy(), noun: self.text.lines().count()}));
        let next = if self.is_full { self.seen + 1 } else { 0 };
        let counts = [("next_offset", next), ("skipped_guarded", self.guarded), ("skipped_unreadable", self.unread)];
        counts.into_iter().filter(|(_, count)| *count > 0).for_each(|(name, count)| reply.set(name, count));
        reply.with(Block::Text(self.text))
    }
}
