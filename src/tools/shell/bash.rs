//! A bash script: each part of it is judged, and it runs in a sandbox.

use std::path::{Path, PathBuf};

use super::run::{environment, on_path, run};
use super::sandbox::{self, Sandbox};
use super::touched::Touched;
use super::{ShellExec, confiner, repository, running};
use crate::gate::{Step, assess};
use crate::outcome::{Reply, Result, Status};
use crate::policy::{Finding, Kind, Level, Verdict, shell};
use crate::process::reaper;
use crate::secrets::without_values;
use crate::tools::{Context, Effect, PlanContext};

const MOST_NAMED: usize = 20;

pub fn plan(
    cx: &PlanContext,
    ShellExec { command, network, .. }: ShellExec,
    cwd: Option<PathBuf>,
) -> Result<Step<Effect>> {
    let (settings, policy) = (cx.settings, &cx.settings.policy);
    let confiner = sandbox::find(settings);
    let (mut script, confined) = (shell::judge(&command), confiner.is_some() || cx.explains());
    environment(settings).iter().for_each(|(name, _)| script.inherits(name));
    let network = network || settings.shell.network;
    let step = running(&command, cwd.as_deref(), format!("{network} {confined}"));
    let mut touched = Touched { cx, confined, cwd: cwd.unwrap_or_else(|| "/tmp".into()), step, named: Vec::new() };
    script.paths.iter().try_for_each(|mention| touched.add(mention))?;
    let Touched { mut step, named, cwd, .. } = touched;
    step.facts.findings.splice(0..0, script.findings);
    if !confined {
        let reason = "it is unconfined: there is no working sandbox, so it can reach all that you can";
        step.facts.findings.insert(0, Finding::grave(Kind::System, reason));
    } else if network && !settings.shell.network {
        step.facts.findings.push(Finding::new(Level::L3, Some(Kind::Send), "it asks for the network"));
    }
    step.description.object += if network && confined { ", with the network" } else { "" };

    if step.description.secret {
        let reasons = step.facts.findings.iter_mut().map(|finding| &mut finding.reason);
        reasons
            .chain([&mut step.description.label, &mut step.description.detail])
            .for_each(|text| *text = without_values(text));
    }

    let unasked = assess(policy, &step.facts).verdict() <= Verdict::Notify;
    let sandbox = confiner.map(|program| Sandbox { program, network, unasked, named });
    Ok(step.doing(move |cx| start(cx, sandbox, &cwd, &command)))
}

fn start(cx: &Context, sandbox: Option<Sandbox>, cwd: &Path, script: &str) -> Result<Reply> {
    let bash = on_path(&cx.settings, "bash").ok_or_else(|| Status::Unavailable.because("bash is not installed."))?;
    let (scratch, layout) =
        (tempfile::tempdir_in(cx.home().folder("")?)?, sandbox.as_ref().map(|it| it.layout(&cx.settings, cwd)));
    // The reaper's own input is its lifeline, and bubblewrap takes a filter only as an open descriptor.
    let mut command = reaper::attached("/bin/sh", false);
    command.args(["-c", r#"[ ! -e "$0" ] || exec 3<"$0"; exec "$@" </dev/null"#]).arg(scratch.path().join("3"));
    if let Some((sandbox, layout)) = sandbox.as_ref().zip(layout.as_ref()) {
        command.arg(&sandbox.program).args(confiner::arguments(layout, sandbox.network, cwd, scratch.path())?);
    }
    command.arg(bash).args(["--noprofile", "--norc", "-c", "--", script]).current_dir(cwd);
    let mut reply = run(cx, command, sandbox.is_some())?;
    // That is where an agent would otherwise look for the cause in vain.
    let failed = layout.filter(|_| reply.fields.get("exit_code").is_none_or(|code| code != 0)).unwrap_or_default();
    let mut words = script.split(|c: char| !c.is_alphanumeric());
    if !failed.access.is_empty() && words.any(|word| word == "git") {
        repository::advice(&cx.settings.policy.files, cwd).into_iter().for_each(|advice| reply.set("warning", advice));
    }
    for (name, paths) in
        [("hidden", failed.hidden), ("read_only", failed.read_only)].iter().filter(|it| !it.1.is_empty())
    {
        reply.set(name, paths.iter().take(MOST_NAMED).map(|path| path.to_string_lossy()).collect::<Vec<_>>());
    }
    Ok(reply)
}
