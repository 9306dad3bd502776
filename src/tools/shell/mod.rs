//! `shell_exec`: what a script would run and touch, and running it.

mod run;
mod sandbox;
mod touched;

use serde::Deserialize;
use serde_json::Value;

use self::sandbox::Sandbox;
pub use self::sandbox::try_sandbox;
use self::touched::Touched;
use super::errand::{Deed, typed};
use super::files::Target;
use super::{Ground, Step, Subject};
use crate::outcome::{Result, Status};
use crate::policy::{Facts, Finding, Kind, Level, Verdict, decide, shell};
use crate::secrets::without_values;
use crate::text::quoted_path;

const TOOL: &str = "shell_exec";
/// Linux takes 128 kB for one argument.
const LONGEST: usize = 100_000;

#[derive(Deserialize)]
struct Order {
    command: String,
    cwd: Option<String>,
    network: bool,
}

pub(super) fn plan(ground: &Ground, arguments: &Value, assume_sandbox: bool) -> Result<Step<Deed>> {
    let (Order { command, cwd, network }, settings) = (typed(arguments)?, ground.settings);
    if command.trim().is_empty() || command.contains('\0') {
        return Err(Status::InvalidArguments.because("`command` cannot be empty or hold a NUL."));
    } else if command.len() > LONGEST {
        return Err(Status::TooLarge.because("A command has at most 100 kB. Write it to a file, and run that."));
    }
    let policy = &settings.policy;
    let cwd = cwd.or_else(|| policy.files.roots.first().map(|_| ".".into()));
    let cwd = cwd.map(|cwd| Target::new(policy, &cwd, true)).transpose()?.map(|target| target.path);
    if let Some(missing) = cwd.as_ref().filter(|cwd| policy.files.contains(cwd) && !cwd.is_dir()) {
        return Err(Status::NotFound.because(format!("There is no folder {}.", quoted_path(missing))));
    }
    let bubblewrap = sandbox::find(settings);
    let (script, confined) = (shell::judge(&command), bubblewrap.is_some() || assume_sandbox);
    let network = network || settings.shell.network;
    let mut touched = Touched {
        ground,
        confined,
        cwd: cwd.clone().unwrap_or_else(|| "/tmp".into()),
        facts: Facts { tool: TOOL.into(), files: cwd.iter().cloned().collect(), ..Facts::default() },
        subject: Subject {
            verb: "run".into(),
            object: format!(
                "a command{}",
                cwd.as_ref().map(|cwd| format!(" in {}", quoted_path(cwd))).unwrap_or_default()
            ),
            label: command.clone(),
            detail: command.clone(),
            binding: vec![command.clone(), format!("{cwd:?} {network} {confined}")],
            ..Subject::default()
        },
        named: Vec::new(),
    };
    script.paths.iter().try_for_each(|mention| touched.add(mention))?;
    let Touched { mut facts, mut subject, named, cwd, .. } = touched;
    facts.findings.splice(0..0, script.findings);
    if !confined {
        let reason = "it is unconfined: there is no working bubblewrap, so it can reach all that you can";
        facts.findings.insert(0, Finding::grave(Kind::System, reason));
    } else if network && !settings.shell.network {
        facts.findings.push(Finding::new(Level::L3, Some(Kind::Send), "it asks for the network"));
    }
    subject.object += if network && confined { ", with the network" } else { "" };

    if subject.secret {
        let reasons = facts.findings.iter_mut().map(|finding| &mut finding.reason);
        reasons.chain([&mut subject.label, &mut subject.detail]).for_each(|text| *text = without_values(text));
    }

    let unasked = decide(policy, &facts).verdict() <= Verdict::Notify;
    Ok(Step::doing(facts, subject, move |cx| {
        let sandbox = bubblewrap.map(|program| Sandbox { program, network, unasked, named });
        run::run(cx, sandbox, &cwd, &command)
    }))
}
