//! `deskgate mcp list`, `inspect` and `test`.

use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};

use super::Gateway;
use crate::cli::{Outcome, say};
use crate::config::Server;
use crate::outcome::Object;
use crate::router::{RegisteredTool, Registry};
use crate::text::{clip, counted, quoted, suggestion, visible};
use crate::upstream::{Offer, Upstreams, text};

/// `test` waits for as long as the config says, and the others only for this long.
pub const PATIENCE: Duration = Duration::from_secs(15);

pub async fn list(gateway: &Gateway, json: bool) -> Outcome {
    let servers = gateway.servers(None)?;
    let describe = async |upstreams: &Upstreams, registry: &Registry| -> Outcome<Vec<Value>> {
        servers.iter().map(|server| Ok(about_server(gateway, server, upstreams, registry)?.into())).collect()
    };
    let all = gateway.with_running(&servers, PATIENCE, describe).await?;
    if json {
        return Ok(say(format!("{:#}", Value::from(all)))?);
    }
    all.iter().try_for_each(|server| say(summary(server)))?;
    if all.is_empty() {
        say("The config has no mcp_servers. `deskgate mcp import` takes them from your clients.")?;
    }
    Ok(())
}

pub async fn inspect(gateway: &Gateway, name: &str, json: bool) -> Outcome {
    let all = &gateway.settings.servers;
    let server = all.iter().find(|server| server.name == name);
    let needed: Vec<Server> = server.or_else(|| gateway.settings.server_of(name)).cloned().into_iter().collect();
    let describe = async |upstreams: &Upstreams, registry: &Registry| {
        let Some(server) = server else {
            let names = all.iter().map(|server| &*server.name).chain(registry.entries.iter().map(|entry| &*entry.name));
            let unknown = || format!("there is no server or tool {}.{}", quoted(name), suggestion(name, names));
            let entry = registry.get(name).ok_or_else(unknown)?;
            let reasons: Vec<&str> =
                entry.foreign().iter().flat_map(|tool| &tool.findings).map(|finding| finding.reason.as_str()).collect();
            let mut about = about_tool(gateway, entry)?;
            about.extend([("reasons".into(), json!(reasons)), ("definition".into(), entry.definition.clone())]);
            return Ok(about);
        };
        let mut about = about_server(gateway, server, upstreams, registry)?;
        if let Some(upstream) = upstreams.get(name) {
            about.insert("says".into(), upstream.greeting().as_deref().cloned().unwrap_or_default());
            for (key, offer, id) in [
                ("resources", Offer::Resources, "uri"),
                ("templates", Offer::Templates, "uriTemplate"),
                ("prompts", Offer::Prompts, "name"),
            ] {
                about.insert(key.into(), upstream.list(offer).await.iter().map(|item| text(item, id)).collect());
            }
            about.insert("stderr".into(), json!(upstream.stderr.last()));
            about.insert("stderr_file".into(), json!(upstream.stderr.path));
        }
        Ok(about)
    };
    let mut about = gateway.with_running(&needed, PATIENCE, describe).await?;
    if json {
        return Ok(say(format!("{:#}", Value::from(about)))?);
    } else if server.is_some() {
        say(summary(&about.clone().into()))?;
        about.retain(|key, _| !["name", "state", "protocol", "problem", "restarts", "tools"].contains(&key.as_str()));
    }
    for (key, value) in about.iter().filter(|(_, value)| !value.is_null() && **value != json!([])) {
        let spelt = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
        say(format!("{key}: {}", spelt.lines().map(visible).join("\n")))?;
    }
    Ok(())
}

pub async fn test(gateway: &Gateway, name: Option<&str>) -> Outcome {
    let (servers, start) = (gateway.servers(name)?, Instant::now());
    let report = async |upstreams: &Upstreams, _: &Registry| {
        let trial = async |server: &Server| {
            let Some(upstream) = upstreams.get(&server.name) else { return (name.is_none(), "disabled".to_owned()) };
            upstream.started().await;
            let (report, tools) = (upstream.report(), upstream.tools().map_or(0, |tools| tools.len()));
            match upstream.is_up() {
                true => {
                    let (time, protocol) = (start.elapsed().as_millis(), text(&report, "protocol"));
                    (true, format!("ok in {time} ms, {}, protocol {protocol}", counted(tools, "tool")))
                }
                false => {
                    let failed = format!("FAILED: {}", text(&report, "problem"));
                    (false, [failed].into_iter().chain(upstream.stderr.last()).join("\n  | "))
                }
            }
        };
        Ok(futures_util::future::join_all(servers.iter().map(trial)).await)
    };
    let results = gateway.with_running(&servers, Duration::ZERO, report).await?;
    for (server, (_, said)) in servers.iter().zip(&results) {
        say(format!("{}: {}", visible(&server.name), said.lines().map(visible).join("\n")))?;
    }
    match results.iter().filter(|(works, _)| !works).count() {
        0 if servers.is_empty() => Ok(say("The config has no mcp_servers.")?),
        0 => Ok(()),
        failed => Err(format!("{} did not work", counted(failed, "server")).into()),
    }
}

fn about_server(gateway: &Gateway, server: &Server, upstreams: &Upstreams, registry: &Registry) -> Outcome<Object> {
    let mut about = upstreams.report(&server.name).as_object().cloned().unwrap_or_default();
    let tools = registry.of_server(&server.name).map(|entry| about_tool(gateway, entry).map(Value::from));
    about.insert("tools".into(), tools.collect::<Outcome<_>>()?);
    Ok(about)
}

fn about_tool(gateway: &Gateway, entry: &RegisteredTool) -> Outcome<Object> {
    let about = json!({
        "name": entry.name,
        "own_name": entry.foreign().map(|tool| &tool.name),
        "level": entry.level,
        "standing": entry.standing,
        "calls": gateway.store.count_calls(&entry.name)?,
        "description": text(&entry.definition, "description"),
    });
    Ok(about.as_object().cloned().unwrap_or_default())
}

fn summary(server: &Value) -> String {
    let detail = [text(server, "protocol"), text(server, "problem")].concat();
    let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
    let head = format!("{}: {}{detail}", text(server, "name"), text(server, "state"));
    let tools = server.get("tools").and_then(Value::as_array).into_iter().flatten();
    let width = tools.clone().map(|tool| text(tool, "name").len()).max().unwrap_or(0);
    let line = |tool: &Value| {
        let note = match text(tool, "standing") {
            "held" => "HELD: it has changed; see `deskgate mcp trust`".into(),
            "left_out" => "left out by mcp.max_tools_per_server".into(),
            "filtered" => "filtered out".into(),
            _ => clip(text(tool, "description").lines().next().unwrap_or_default(), 60),
        };
        let calls = tool.get("calls").and_then(Value::as_u64).unwrap_or(0) as usize;
        format!("  {:width$}  {}  {:>9}  {note}", text(tool, "name"), text(tool, "level"), counted(calls, "call"))
    };
    [head].into_iter().chain(tools.map(line)).map(|line| visible(&line)).join("\n")
}
