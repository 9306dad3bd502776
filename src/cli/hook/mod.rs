//! `deskgate hook`: a client's message about a call of its own tool goes in, and no opinion or a refusal comes out.

pub mod entry;

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use self::entry::Client;
use super::{ConfigOptions, Outcome, say, warn};
use crate::clock::Clock;
use crate::config::{Home, Source};
use crate::desktop::Seat;
use crate::outcome::{Reply, Status, log_failure};
use crate::router::{self, Router};
use crate::store::{self, Store};
use crate::text::{quoted, random};
use crate::tools::Hooked;
use crate::tools::sandbox::Watches;
use crate::upstream::text;

const LARGEST: u64 = 16_000_000;
/// Before the client's time-out, the call is ended, and then the process, whatever it is stuck in.
const EARLY: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(2)];
const LOCKED: Duration = Duration::from_millis(600);

#[derive(Args)]
pub struct Options {
    client: Client,
    #[command(flatten)]
    config: ConfigOptions,
}

/// Most clients carry a call out if their hook fails in any other way, so every failure is a refusal.
pub fn run(Options { client, config }: Options) -> ! {
    let clock = Arc::new(Clock::start(Duration::MAX));
    let cancelling = Arc::clone(&clock);
    std::panic::set_hook(Box::new(move |panic| answer(client, Err(format!("it has failed: {panic}").into()))));
    std::thread::spawn(move || {
        std::thread::sleep(client.timeout() - EARLY[0]);
        cancelling.cancel();
        std::thread::sleep(EARLY[0] - EARLY[1]);
        answer(client, Err("the call could not be judged in time".into()))
    });
    let judged = read(client).and_then(|hooked| judge(client, config, hooked, clock));
    let check = "The call has not been judged, so it is refused. The person can run `deskgate doctor`.";
    answer(
        client,
        judged.map_err(|why| format!("{}. {check}", why.to_string().trim_end_matches('.')).into()).and_then(refusal),
    )
}

fn answer(client: Client, verdict: Outcome) -> ! {
    let reason = verdict.as_ref().err().map(|why| format!("deskgate: {why}"));
    verdict.err().into_iter().for_each(|why| warn(&why.to_string()));
    let (said, code) = match (client, reason) {
        (Client::Cursor, None) => (Some(json!({})), 0),
        (_, None) => (None, 0),
        (Client::Hermes, Some(reason)) => (Some(json!({"decision": "block", "reason": reason})), 0),
        (Client::Cursor, Some(it)) => (Some(json!({"permission": "deny", "user_message": it, "agent_message": it})), 2),
        (_, Some(_)) => (None, 2),
    };
    std::process::exit(said.map_or(Ok(()), say).map_or(2, |()| code))
}

fn read(client: Client) -> Outcome<Hooked> {
    let mut bytes = Vec::new();
    if std::io::stdin().take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        // A client that is still writing would take the closed pipe for a failed hook.
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
        return Err("the client's message is larger than 16 MB".into());
    }
    let message: Value = serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
        .map_err(|error| format!("the client's message on standard input is no whole JSON: {error}"))?;
    let field =
        |keys: &[&str]| keys.iter().map(|key| text(&message, key)).find(|it| !it.is_empty()).unwrap_or_default();
    let given = match message.get("tool_input") {
        Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_else(|_| json!({"input": text})),
        other => other.cloned().unwrap_or_default(),
    };
    let (tool, input) = match field(&["hook_event_name", "hookEventName"]) {
        "PreToolUse" | "preToolUse" | "BeforeTool" | "pre_tool_call" => (field(&["tool_name"]).to_owned(), given),
        "beforeMCPExecution" => (format!("MCP:{}", field(&["tool_name"])), given),
        "beforeShellExecution" => ("Shell".into(), json!({"command": message.get("command")})),
        "beforeReadFile" => ("Read".into(), json!({"path": message.get("file_path")})),
        other => return Err(format!("the event {} is none that comes before a tool's call", quoted(other)).into()),
    };
    if tool.is_empty() {
        return Err("the client's message names no tool".into());
    }
    let root = message.pointer("/workspace_roots/0").and_then(Value::as_str);
    let cwd = Some(field(&["cwd"])).filter(|it| !it.is_empty()).or(root).map_or_else(|| ".".into(), PathBuf::from);
    let session = field(&["session_id", "sessionId", "conversation_id"]).to_owned();
    Ok(Hooked { tool, input, cwd: std::path::absolute(cwd)?, session, entry: client.files() })
}

fn judge(client: Client, config: ConfigOptions, hooked: Hooked, clock: Arc<Clock>) -> Outcome<Reply> {
    hooked.warm_up();
    store::wait_at_most(LOCKED);
    let home = Home::find()?;
    let (source, store) = (Source { is_hook: true, ..config.source(&home, Vec::new())? }, Store::open(&home)?);
    let settings = router::load(&store, &source)?.for_serving(&store, &source)?;
    if hooked.is_own(&settings) {
        return Ok(Reply::ok());
    }
    // Whatever a hook prints can be taken for its answer.
    log_failure("starting telemetry", crate::telemetry::start());
    scopeguard::defer!(crate::telemetry::finish());
    let task = if hooked.session.is_empty() { format!("task-{}", random::<4>()?) } else { hooked.session.clone() };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let router = Arc::new(Router::new(store, source, Watches::new(&home, settings.into()), Seat::host())?);
        let ending = CancellationToken::new();
        let alerts = tokio::spawn(crate::panel::raise_alerts(Arc::clone(&router), ending.clone()));
        let reply = tokio::task::spawn_blocking(move || router.hook(&client.to_string(), task, &hooked, &clock)).await;
        ending.cancel();
        let _ = tokio::time::timeout(Duration::from_secs(1), alerts).await;
        Ok(reply?)
    })
}

/// In words for a model that has none of deskgate's tools.
fn refusal(reply: Reply) -> Outcome {
    let what = reply.status.for_a_person(reply.message());
    Err(match (reply.status, reply.request()) {
        (Status::Ok, _) if reply.cause.is_none() => return Ok(()),
        (Status::Pending | Status::Interrupted, Some(id)) => {
            let what = if reply.status == Status::Pending { what } else { "The person has not answered yet." };
            format!(
                "{what} Nothing was done. Ask them to run `deskgate approve {id}`, and then make the same call again."
            )
        }
        (Status::Ok | Status::Stale | Status::Expired, _) => format!("{what} Make the call again to ask anew."),
        _ => format!("{what} Do not look for another way to do it."),
    }
    .into())
}
