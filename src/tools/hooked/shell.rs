//! A client's own shell. That a command runs or edits a file is an ordinary change here, and only harm asks.

use std::path::{Path, PathBuf};

use super::{Class, Hooked};
use crate::gate::Step;
use crate::links;
use crate::outcome::Result;
use crate::policy::shell::{self, DESTRUCTIVE, Harm, Known, Mention, Script, Use, Word};
use crate::policy::{Finding, KNOWN_FILES, Kind, Level, Lowering};
use crate::tools::PlanContext;
use crate::tools::files::Ignores;
use crate::tools::shell::{Touched, check_length, conceal, running};
use crate::tools::spec::SHELL_EXEC;

/// Those that lead to deskgate's files, to keys, and to files that run on their own.
const FOLDER_VARIABLES: [&str; 7] =
    ["HOME", "DESKGATE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME"];

impl Hooked {
    pub(super) fn run(&self, cx: &PlanContext, class: Class, source: &str) -> Result<Step> {
        check_length(source)?;
        let mut script = match class {
            Class::Shell => shell::judge(source),
            Class::Powershell => Script::roughly(source, 0),
            _ => Script::default(),
        };
        let mut harm = if class == Class::Code { Harm::of_code(source) } else { Harm::of(&script) };
        let named = |text: &String| Mention::of(Word::literal(text), Use::Argument);
        script.paths.extend(harm.strings.iter().map(named));
        script.paths.iter_mut().for_each(|mention| mention.word = expanded(&mention.word));

        // What would be deleted is counted only for a card.
        let mut step = self.look_up(cx, source, &script, false)?;
        let is_refused = step.facts.bypass.is_some() || step.facts.files.len() > 1;
        if !is_refused && script.paths.iter().any(Mention::deletes) {
            step = self.look_up(cx, source, &script, true)?;
        }
        if removes_only_built(&script, &step) {
            let is_own_rm = |it: &Finding| it.about.command.as_ref().is_some_and(|it| script.runs("rm", &it.words));
            harm.findings.retain(|it| !is_own_rm(it));
        }
        let is_write =
            |it: &Finding| it.lowering == Lowering::Usual && it.level == Level::L3 && it.about.command.is_none();
        step.facts.findings.iter_mut().filter(|it| is_write(it)).for_each(|it| *it = ordinary(it.clone()));
        // A path that may turn out empty asks whatever the rules say.
        let is_unsure = |it: &Finding| it.lowering == Lowering::Never && it.kind == Some(Kind::Delete);
        let rest = script.findings.into_iter().map(|it| if is_unsure(&it) { it } else { ordinary(it) });
        step.facts.findings.splice(0..0, harm.findings.into_iter().chain(rest));
        step.facts.findings.push(if class == Class::Shell { Finding::look() } else { Finding::input() });
        step.facts.bypass = step.facts.bypass.or(harm.bypass);
        step.facts.same_as.push(SHELL_EXEC);
        conceal(&mut step);
        Ok(step)
    }

    fn look_up(&self, cx: &PlanContext, source: &str, script: &Script, counts: bool) -> Result<Step> {
        let cwd = links::resolve(&self.folder())?;
        let step = running(source, Some(&cwd), String::new());
        let mut touched = Touched { cx, confined: false, counts, cwd, step, named: Vec::new() };
        for mention in &script.paths {
            let is_read = mention.role == Use::Argument;
            if is_read && DESTRUCTIVE.listers.has(&mention.program) {
                continue;
            }
            let changes = !(is_read && DESTRUCTIVE.readers.has(&mention.program));
            let removes = matches!(mention.role, Use::Emptied) || (mention.program == "mv" && !mention.is_last);
            for path in touched.add(mention)? {
                self.guard(cx, &mut touched.step, &path, changes, removes);
            }
        }
        Ok(touched.step)
    }
}

/// Whether all that it deletes is in folders such as `node_modules` or `target` that git ignores, which a build makes again.
fn removes_only_built(script: &Script, step: &Step) -> bool {
    let is_plain = |it: &Mention| {
        it.word.known <= Known::Pattern
            && it.word.text != "{}"
            && it.moves.iter().all(|it| it.to.known == Known::Literal)
    };
    let (there, mut ignores) =
        (Vec::from_iter(step.description.paths.iter().filter(|it| it.exists())), Ignores::default());
    let is_built = |path: &&PathBuf| {
        // A project may itself lie in such a folder.
        let mut own = path.ancestors().take_while(|it| !step.facts.files.iter().any(|cwd| cwd.starts_with(it)));
        own.any(|it| it.file_name().is_some_and(|name| KNOWN_FILES.is_built(&Path::new(name).join("file"))))
            && ignores.has(&if path.is_dir() { path.join("file") } else { path.into() })
    };
    script.paths.iter().filter(|it| it.deletes()).all(is_plain) && !there.is_empty() && there.iter().all(is_built)
}

/// It keeps what it is about, for the rules.
fn ordinary(finding: Finding) -> Finding {
    let program = finding.about.command.as_ref().filter(|it| it.telling == 1 && finding.kind == Some(Kind::Execute));
    let only_reads = program.is_some_and(|command| DESTRUCTIVE.only_reads(&command.words));
    let kind = finding.kind.filter(|kind| ![Kind::Execute, Kind::Unknown, Kind::Send].contains(kind));
    Finding { level: if only_reads { Level::L1 } else { Level::L2 }, kind, lowering: Lowering::Usual, ..finding }
}

fn expanded(word: &Word) -> Word {
    let mut value = |name: &str| std::env::var(name).ok().filter(|_| FOLDER_VARIABLES.contains(&name));
    match word.with_variables(&mut value).filter(|_| word.known >= Known::Quoted) {
        Some(text) => Word { known: if text.contains(['*', '?']) { Known::Pattern } else { Known::Literal }, text },
        None => word.clone(),
    }
}
