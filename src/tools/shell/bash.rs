//! A bash script: each part of it is judged, and it runs in a sandbox.

use std::path::{Path, PathBuf};

use super::run::{self, environment, on_path};
use super::{ShellExec, Touched, conceal, running};
use crate::gate::{Step, assess};
use crate::outcome::{Reply, Result, Status};
use crate::policy::shell::{self, Harm};
use crate::policy::{Finding, Kind, Level, Lowering, Verdict};
use crate::process::reaper;
use crate::secrets::scrub;
use crate::tools::sandbox::{self, MANY, Sandbox, Subject, UNKEPT, key_of, repository};
use crate::tools::{Context, Effect, PlanContext};

const MOST_NAMED: usize = 20;

pub fn plan(cx: &PlanContext, call: ShellExec, cwd: Option<PathBuf>) -> Result<Step<Effect>> {
    let (settings, policy, confiner) = (cx.settings, &cx.settings.policy, sandbox::find(cx.settings));
    let (network, is_journaled) = (call.network || settings.shell.network.is_whole(), cx.has_journal());
    let has_proxy = is_journaled && !network && policy.network.is_some();
    let mut sandbox =
        Sandbox { network, has_proxy, is_journaled, by_effect: cx.goes_by_effect(), ..Sandbox::default() };
    let is_unasked = |step: &Step| assess(policy, &step.facts).verdict() <= Verdict::Notify;
    let confined = confiner.is_some() || cx.explains();
    // Only a card needs to have what would be deleted counted beforehand.
    let counts = !sandbox.by_effect;
    let mut step = judge(cx, &call.command, cwd.as_deref(), (confined, counts), &mut sandbox)?;
    if !counts && !is_unasked(&step) {
        step = judge(cx, &call.command, cwd.as_deref(), (confined, true), &mut sandbox)?;
    }
    sandbox.unasked = is_unasked(&step);

    // What the person is about to approve is not asked again when it happens.
    let findings = || step.facts.findings.iter();
    let named = findings().filter(|it| it.lowering == Lowering::ByName).filter_map(|it| it.about.path.as_deref());
    let is_destructive = findings().any(|it| matches!(it.kind, Some(Kind::Delete | Kind::Discard)));
    let approved =
        [(MANY, is_destructive), (UNKEPT, !sandbox.by_effect)].into_iter().filter(|it| it.1 && !sandbox.unasked);
    let granted = Vec::from_iter(named.map(key_of).chain(approved.map(|(key, _)| key.into())));

    let (shown, cwd) = (scrub(&step.description.label), cwd.unwrap_or_else(|| "/tmp".into()));
    let sandbox = confiner.map(|program| Sandbox { program, ..sandbox });
    Ok(step.doing(move |cx| start(cx, sandbox, &cwd, &call.command, (shown, granted))))
}

fn judge(
    cx: &PlanContext,
    command: &str,
    cwd: Option<&Path>,
    (confined, counts): (bool, bool),
    sandbox: &mut Sandbox,
) -> Result<Step> {
    let (mut script, network) = (shell::judge(command), sandbox.network);
    environment(cx.settings).iter().for_each(|(name, _)| script.inherits(name));
    let step = running(command, cwd, format!("{network} {confined}"));
    let cwd = cwd.unwrap_or(Path::new("/tmp")).into();
    let mut touched = Touched { cx, confined, counts, cwd, step, named: Vec::new() };
    script.paths.iter().try_for_each(|mention| touched.add(mention).map(drop))?;
    let mut step;
    Touched { step, named: sandbox.named, .. } = touched;
    // Without a rule for its words, all else would run unasked.
    let is_online = network || sandbox.has_proxy;
    let remote = if is_online && sandbox.by_effect { Harm::of(&script).remote } else { Vec::new() };
    step.facts.findings.splice(0..0, script.findings);
    for finding in step.facts.findings.iter_mut().filter(|it| it.level == Level::L3 && it.lowering != Lowering::ByName)
    {
        finding.is_undoable = sandbox.is_journaled && !(is_online && finding.kind == Some(Kind::Send));
    }
    step.facts.findings.extend(remote);
    if !confined {
        let reason = "it is unconfined: there is no working sandbox, so it can reach all that you can";
        step.facts.findings.insert(0, Finding::grave(Kind::System, reason));
    } else if network && !cx.settings.shell.network.is_whole() {
        step.facts.findings.push(Finding::new(Level::L3, Some(Kind::Send), "it asks for the network"));
    }
    step.description.object += if network && confined { ", with the network" } else { "" };

    conceal(&mut step);
    Ok(step)
}

fn start(
    cx: &Context,
    sandbox: Option<Sandbox>,
    cwd: &Path,
    script: &str,
    (shown, granted): (String, Vec<String>),
) -> Result<Reply> {
    let bash = on_path(&cx.settings, "bash").ok_or_else(|| Status::Unavailable.because("bash is not installed."))?;
    let watch = cx.watches.add(Subject::Command(shown), cwd, &cx.task)?;
    watch.grant(granted);
    let begin = || -> Result<_> {
        // The reaper's own input is its lifeline.
        let mut command = reaper::attached("/bin/sh", false);
        command.args(["-c", r#"exec "$@" </dev/null"#, "sh"]);
        let mut layout = sandbox.as_ref().map(|it| it.layout(&cx.settings, cwd, &[]));
        let scratch = sandbox.as_ref().zip(layout.as_mut()).map(|(sandbox, layout)| {
            layout.lend_cache(&cx.settings, cx.watches, sandbox)?;
            sandbox.wrap(&mut command, &watch, layout, cwd)
        });
        let scratch = scratch.transpose()?;
        command.arg(bash).args(["--noprofile", "--norc", "-c", "--", script]).current_dir(cwd);
        Ok((run::start(cx, command, sandbox.is_some())?, layout, scratch))
    };
    let (mut wait, layout, scratch) = match begin() {
        Ok(begun) => begun,
        Err(refusal) => return Ok(watch.attend(cx, Box::new(move |_| Some(refusal.clone().into())))),
    };
    let (uses_git, cwd) = (script.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git"), cwd.to_owned());
    let work = move |cx: &Context| {
        let (mut reply, _kept) = (wait(cx)?, &scratch);
        // That is where an agent would otherwise look for the cause in vain.
        let Some(failed) = layout.as_ref().filter(|_| reply.fields.get("exit_code").is_none_or(|code| code != 0))
        else {
            return Some(reply);
        };
        let advice = uses_git.then(|| repository::advice(&cx.settings.policy.files, &cwd)).flatten();
        advice.into_iter().for_each(|advice| reply.set("warning", advice));
        for (name, paths) in [("hidden", &failed.hidden), ("read_only", &failed.read_only)] {
            let named = Vec::from_iter(paths.iter().take(MOST_NAMED).map(|path| path.to_string_lossy()));
            (!named.is_empty()).then(|| reply.set(name, named));
        }
        Some(reply)
    };
    Ok(watch.attend(cx, Box::new(work)))
}
