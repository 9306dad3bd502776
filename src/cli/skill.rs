//! `deskgate skill`.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::rows::{self, Sheet};
use super::session::{Session, start_upstreams};
use super::{ConfigOptions, Outcome, in_force, say, store, warn};
use crate::config::Home;
use crate::gate::Client;
use crate::outcome::{Object, Status, object};
use crate::router::Router;
use crate::skills::{self, Library, Run, Skill, Values};
use crate::text::{counted, quoted, random, visible};

/// How long a run waits for budget, or for a person who is working.
pub const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Subcommand)]
pub enum Command {
    /// List the skills
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: ConfigOptions,
    },
    /// Say what is wrong with a skill or missing for it here; without one, do that for all of yours
    Check {
        /// A file, or a skill's name
        skill: Option<String>,
        #[command(flatten)]
        config: ConfigOptions,
    },
    /// Print a recorded task as a skill
    Record {
        /// As `deskgate log` shows it
        #[arg(long, value_name = "ID")]
        task: String,
        /// [default: the task's id]
        #[arg(long)]
        name: Option<String>,
        /// Make all that was typed an input, and not only passwords
        #[arg(long)]
        inputs: bool,
        /// Put it into the skills folder
        #[arg(long)]
        save: bool,
        #[command(flatten)]
        config: ConfigOptions,
    },
    /// Run a skill, once or for each row of a spreadsheet
    #[command(
        after_help = "Examples:\n  deskgate skill run page-to-note --input url=https://example.com --input note=example.md\n  deskgate skill run form-from-row --profile form-fill --input window=chromium --rows people.csv"
    )]
    Run(Box<Running>),
}

#[derive(Args)]
pub struct Running {
    /// A file, or a skill's name
    skill: String,
    /// An input's value; with the name alone, that of the environment variable (can be repeated)
    #[arg(long, value_name = "NAME=VALUE")]
    input: Vec<String>,
    /// Show what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    sheet: Sheet,
    #[command(flatten)]
    session: Session,
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::List { json, .. } => list(json),
        Command::Check { skill, config } => check(skill.as_deref(), config),
        Command::Record { task, name, inputs, save, config } => record(&task, name, inputs, save, config),
        Command::Run(running) => start(*running),
    }
}

pub fn client() -> Client {
    Client { name: "deskgate skill".into(), anonymous: false }
}

fn open(given: &str) -> Outcome<Skill> {
    let path = Path::new(given);
    let is_file =
        path.is_file() || path.components().count() > 1 || given.ends_with(".yaml") || given.ends_with(".yml");
    Ok(if is_file { Library::open(path)? } else { Library::read(&Home::find()?).named(given)? })
}

fn list(json: bool) -> Outcome {
    let (library, mut all) = (Library::read(&Home::find()?), Vec::new());
    let width = library.skills().map(|skill| skill.name.chars().count()).max().unwrap_or(0);
    for (file, skill) in &library.0 {
        let Ok(skill) = skill.as_ref().inspect_err(|error| warn(&error.to_string())) else { continue };
        let (mut summary, kind) = (object(skill.summary()), if skill.runs() { "runs" } else { "guidance" });
        let (level, capabilities) = (skill.level(), &skill.capabilities);
        let more = json!({"kind": kind, "permission_level": level, "capabilities": capabilities, "file": file});
        summary.extend(object(more));
        all.push(summary);
        if !json {
            let about = skill.description.lines().next().unwrap_or_default();
            say(visible(&format!("{:width$}  {kind:8}  {level}  {about}", skill.name)))?;
        }
    }
    let hint = format!("Your own go into {}.", Library::folder(&Home::find()?).display());
    Ok(say(if json { format!("{:#}", Value::from(all)) } else { hint })?)
}

fn check(given: Option<&str>, config: ConfigOptions) -> Outcome {
    let all: Vec<Outcome<Skill>> = match given {
        Some(given) => vec![Ok(open(given)?)],
        None => Library::read(&Home::find()?).0.into_iter().filter(|it| it.0.is_some()).map(|it| Ok(it.1?)).collect(),
    };
    if all.is_empty() {
        return Ok(say(format!("There is no skill in {}.", Library::folder(&Home::find()?).display()))?);
    }
    Session { config, ..Session::default() }.attend(move |router, _| {
        start_upstreams(router, all.iter().flatten().flat_map(|skill| &skill.capabilities));
        let mut unfit = 0;
        for skill in &all {
            let name = skill.as_ref().map_or_else(ToString::to_string, |skill| skill.name.clone());
            let lacks = skill.as_ref().ok().map(|skill| skills::missing(router, skill));
            let is_ready = lacks.as_ref().is_some_and(Vec::is_empty);
            unfit += usize::from(!is_ready);
            say(visible(&format!("{:4}  {name}", if is_ready { "ok" } else { "fail" })))?;
            lacks.iter().flatten().try_for_each(|lack| say(visible(&format!("      {lack}"))))?;
        }
        if unfit == 0 { Ok(()) } else { Err(format!("{} cannot be used here", counted(unfit, "skill")).into()) }
    })
}

fn record(task: &str, name: Option<String>, inputs: bool, save: bool, config: ConfigOptions) -> Outcome {
    let (home, store, name) = (Home::find()?, store()?, name.as_deref().unwrap_or(task));
    let (settings, entries) = (in_force(&store, &config.source(&home, Vec::new())?)?, store.task(task)?);
    if entries.is_empty() {
        return Err(format!("the record has no task {}; `deskgate log` shows them", quoted(task)).into());
    }
    let (text, warnings) =
        skills::record(&settings, name, entries, inputs).ok_or("the task did nothing that could be done again")?;
    let path =
        Library::folder(&home).join(format!("{}.yaml", name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-")));
    if let Err(error) = Skill::parse(Path::new("the skill"), &text) {
        warn(&error.to_string());
    }
    warnings.iter().for_each(|warning| warn(warning));
    if !save {
        return Ok(say(text)?);
    }
    std::fs::create_dir_all(Library::folder(&home))?;
    writeln!(std::fs::File::create_new(&path).map_err(|error| format!("{}: {error}", path.display()))?, "{text}")?;
    Ok(say(format!("Saved as {}.", path.display()))?)
}

fn start(Running { skill, input, dry_run, sheet, mut session }: Running) -> Outcome {
    let (skill, task) = (open(&skill)?, format!("skill-{}", random::<4>()?));
    let pair = |given: &String| -> Outcome<(String, Value)> {
        let unset = || format!("--input {} has no =VALUE, and no such variable is set", quoted(given));
        let (name, value) = given.split_once('=').unzip();
        let value = value.map(str::to_owned).or_else(|| std::env::var(given).ok());
        Ok((name.unwrap_or(given).into(), value.ok_or_else(unset)?.into()))
    };
    let given: Object = input.iter().map(pair).collect::<Outcome<_>>()?;
    if !skill.runs() {
        let why = "its steps have no `with`, so it is served to agents as a prompt";
        return Err(format!("{} is guidance: {why}", quoted(&skill.name)).into());
    }
    session.private_desktop &= !dry_run;
    if let Some(table) = sheet.read(&skill, &given)? {
        return session.attend(move |router, clock| {
            start_upstreams(router, skill.capabilities.iter());
            match dry_run {
                true => rows::preview(router, &skill, &table, &sheet),
                false => rows::run(router, clock, &skill, &table, &sheet, &task),
            }
        });
    }
    let values = Values::checked(&skill, given)?;
    session.attend(move |router, clock| {
        start_upstreams(router, skill.capabilities.iter());
        if dry_run {
            return preview(router, &skill, &values);
        }
        let (mut run, total) =
            (Run::new(router, skill.clone(), values, (&client(), &task), PATIENCE)?, skill.workflow.len());
        let reply = run.finish(router, clock, &mut |step, _| {
            let what = skill.workflow.get(step - 1).map_or("", |stage| &stage.step);
            Ok(writeln!(std::io::stderr(), "{step}/{total} {}", visible(what))?)
        });
        if reply.status != Status::Ok {
            return Err(super::refused(&reply));
        }
        reply.texts().try_for_each(super::say_foreign)?;
        Ok(writeln!(std::io::stderr(), "Done, as task {task}.")?)
    })
}

/// Each step with its tool and its arguments.
pub fn preview(router: &Router, skill: &Skill, values: &Values) -> Outcome {
    for ((stage, arguments), nth) in skill.workflow.iter().zip(skill.preview(values)?).zip(1..) {
        let tool = skills::tools_for(router, &stage.capability).ok().and_then(|tools| tools.into_iter().next());
        say(visible(&format!("{nth}. {}", stage.step)))?;
        let arguments = crate::secrets::scrub_value(&arguments);
        say(visible(&format!("   {} {arguments}", tool.as_ref().unwrap_or(&stage.capability))))?;
    }
    skills::missing(router, skill).iter().for_each(|lack| warn(lack));
    Ok(say("Nothing was done.")?)
}
