//! `deskgate handoff`.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use itertools::Itertools;
use serde_json::{Value, json};

use super::session::Session;
use super::{ConfigOptions, Outcome, refused, say, say_foreign, warn};
use crate::clock::Clock;
use crate::encoding;
use crate::handoff::{self, Handoff, LARGEST};
use crate::outcome::{Reply, Status, log_failure};
use crate::router::{Incoming, Router};
use crate::text::{counted, quoted, visible};
use crate::tools::spec::{APPROVAL_WAIT, HANDOFF_SEND};
use crate::tools::{adapt, tool};
use crate::upstream::Caller;

#[derive(Args)]
pub struct Options {
    /// A name under `handoff` in the config [default: the only one]
    target: Option<String>,
    /// Send this file, and not standard input
    #[arg(long, group = "material")]
    file: Option<PathBuf>,
    /// Send the oldest file of the target's inbox or of this folder, and archive it if that succeeds
    #[arg(long, value_name = "DIR", num_args = 0..=1, group = "material")]
    inbox: Option<Option<PathBuf>>,
    /// Send the record of this task
    #[arg(long, value_name = "ID", group = "material")]
    task: Option<String>,
    /// Have the conversation's draft published; this always asks
    #[arg(long, group = "material", conflicts_with_all = ["write_up", "new"])]
    publish: bool,
    /// Ask for the draft of a write-up
    #[arg(long)]
    write_up: bool,
    /// Keep this conversation apart from the usual one
    #[arg(long, value_name = "NAME")]
    conversation: Option<String>,
    /// Start the conversation anew
    #[arg(long)]
    new: bool,
    /// In place of the config's
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Such as 90s or 20m
    #[arg(long, value_name = "TIME", value_parser = span)]
    timeout: Option<Duration>,
    /// Show what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    config: ConfigOptions,
}

fn span(given: &str) -> Result<Duration, serde_json::Error> {
    serde_json::from_value(given.into()).map(|span: crate::config::Span| span.0)
}

pub fn run(mut options: Options) -> Outcome {
    // Before a signal is made to wait for the call.
    let is_piped = options.file.is_none() && options.inbox.is_none() && options.task.is_none() && !options.publish;
    if is_piped && std::io::stdin().is_terminal() {
        warn("type the text, and end it with Ctrl+D");
    }
    let piped = is_piped.then(|| text_of(std::io::stdin())).transpose()?;
    Session { config: std::mem::take(&mut options.config), ..Session::default() }.attend(move |router, clock| {
        let settings = router.settings();
        let target = match (&options.target, settings.handoff.keys().map(String::as_str).collect::<Vec<_>>().as_slice()) {
            (Some(named), _) => named.clone(),
            (None, [only]) => (*only).to_owned(),
            (None, []) => return Err("the config has no target under `handoff`".into()),
            (None, all) => return Err(format!("say which target: {}", all.join(", ")).into()),
        };
        let usual = handoff::recipient(&settings, &target)?.inbox.clone();
        let inbox = options.inbox.clone().map(|given| given.or(usual).ok_or("name the folder, here or as the target's inbox")).transpose()?;
        let _alone = inbox.as_ref().map(|inbox| hold(router, inbox)).transpose()?;
        let file = match &inbox {
            Some(inbox) => match oldest(inbox).map_err(|error| format!("{}: {error}", inbox.display()))? {
                None => return Ok(say("The inbox is empty, so nothing was sent.")?),
                found => found,
            },
            None => options.file.clone(),
        };
        let text = match (&file, &options.task) {
            (Some(file), _) => read(file)?,
            (_, Some(task)) => record_of(router, task)?,
            _ => piped.unwrap_or_default(),
        };
        let mode = if options.publish { "publish" } else if options.write_up { "write_up" } else { "message" };
        let timeout = options.timeout.map(|timeout| timeout.as_secs_f64());
        let arguments = json!({"target": target, "text": text, "mode": mode, "conversation": options.conversation, "new": options.new, "model": options.model, "timeout": timeout});
        if options.dry_run {
            return preview(router, arguments);
        }
        let reply = send(router, clock, arguments);
        // Before the answer is printed, which fails if nobody reads it.
        let archived = file.filter(|file| inbox.is_some() && reply.status == Status::Ok && read(file).is_ok_and(|now| now == text)).map(|file| archive(&file));
        reply.texts().try_for_each(say_foreign)?;
        archived.transpose()?.iter().for_each(|path| warn(&format!("sent, and moved to {}", path.display())));
        if reply.status == Status::Ok { Ok(()) } else { Err(refused(&reply)) }
    })
}

fn preview(router: &Router, arguments: Value) -> Outcome {
    let given = serde_json::from_value(adapt(tool(HANDOFF_SEND).ok_or(HANDOFF_SEND)?, arguments)?)?;
    let order = Handoff::new(&router.settings(), given)?;
    let conversation =
        router.store.conversation(&order.given.target, &order.given.conversation)?.filter(|_| !order.given.new);
    let (constraints, message) = order.messages(conversation.is_some_and(|it| it.draft.is_some()))?;
    say_foreign(&constraints.into_iter().chain([message]).join("\n\n"))?;
    order.material.removed.iter().for_each(|(kind, count)| warn(&format!("taken out: {}", counted(*count, kind))));
    warn("nothing was sent");
    Ok(())
}

fn send(router: &Router, clock: &Clock, arguments: Value) -> Reply {
    let call = |tool: &str, arguments| {
        let incoming = Incoming::new(Caller::named("deskgate handoff"), tool, arguments);
        router.call(incoming, None, &clock.inner(router.settings().timeout(tool, None)))
    };
    let mut reply = call(HANDOFF_SEND, arguments);
    while let Some(id) = reply.request().map(str::to_owned) {
        if reply.status == Status::Pending {
            router.await_answer(&id, clock);
            reply = call(APPROVAL_WAIT, json!({"id": id}));
        }
        if reply.status != Status::Pending {
            log_failure("withdrawing a request", router.store.withdraw(&id));
            break;
        }
    }
    reply
}

fn text_of(source: impl Read) -> Outcome<String> {
    let mut bytes = Vec::new();
    if source.take(LARGEST as u64 + 1).read_to_end(&mut bytes)? > LARGEST {
        return Err("it is larger than 1 MB".into());
    }
    Ok(encoding::guess(&bytes, None).ok_or("it is no text")?.decode(&bytes).0.into_owned())
}

fn read(file: &Path) -> Outcome<String> {
    let text = std::fs::File::open(file).map_err(Into::into).and_then(text_of);
    Ok(text.map_err(|error| format!("{}: {error}", file.display()))?)
}

/// Two runs at once would send the same file.
fn hold(router: &Router, inbox: &Path) -> Outcome<std::fs::File> {
    let whole = inbox.canonicalize().map_err(|error| format!("{}: {error}", inbox.display()))?;
    let job = crate::text::digest([whole.to_string_lossy().as_ref()]);
    Ok(router.store.try_job(&job)?.ok_or("another handoff is working on this inbox")?)
}

/// Hidden files and links are not material, and an empty file would hold up the others.
fn oldest(inbox: &Path) -> std::io::Result<Option<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(inbox)?.flatten().filter(|it| !it.file_name().to_string_lossy().starts_with('.')) {
        let about = entry.metadata()?;
        files.extend(about.is_file().then_some((about.modified()?, entry.path())));
    }
    files.sort();
    let has_words = |file: &PathBuf| match read(file) {
        Ok(text) if text.trim().is_empty() => Err(format!("{} is empty", file.display()).into()),
        read => read,
    };
    let passed_over = |why: &_| warn(&visible(&format!("passed over: {why}")));
    Ok(files.into_iter().map(|(_, file)| file).find(|file| has_words(file).inspect_err(passed_over).is_ok()))
}

fn archive(file: &Path) -> Outcome<PathBuf> {
    let (folder, name) = (file.with_file_name("archive"), file.file_name().unwrap_or_default().to_string_lossy());
    let failed = |error: std::io::Error| format!("it was sent, but {} cannot be archived: {error}", file.display());
    std::fs::create_dir_all(&folder).map_err(failed)?;
    let mut free =
        (1..u32::MAX).map(|nth| folder.join(if nth == 1 { name.to_string() } else { format!("{nth}-{name}") }));
    let path = free.find(|path| !path.exists()).unwrap_or(folder);
    std::fs::rename(file, &path).map_err(failed)?;
    Ok(path)
}

fn record_of(router: &Router, task: &str) -> Outcome<String> {
    let entries = router.store.task(task)?;
    if entries.is_empty() {
        return Err(format!("the record has no task {}; `deskgate log` shows them", quoted(task)).into());
    }
    let lines = entries.iter().map(|entry| {
        let is_plain = entry.request.is_none() && entry.status == Some(Status::Ok);
        let reasons = if is_plain { String::new() } else { entry.reasons.join("; ") };
        let arguments = crate::text::clip(&entry.arguments.to_string(), 2000);
        format!("{}\n    {arguments} {reasons}", super::log::line(entry)).trim_end().to_owned()
    });
    let head = "What an agent did, call by call: time, task, verdict, ending, tool and arguments.";
    Ok(format!("{head}\n\n{}", lines.format("\n")))
}
