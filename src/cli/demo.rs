//! `deskgate demo`: an MCP client drives a real editor and file manager, and meets each of the guards.

use std::path::Path;
use std::process::Stdio;

use base64::Engine;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use super::{Outcome, queue, say};
use crate::desktop::{PrivateDesktop, Program};
use crate::store::Store;
use crate::upstream::text;

const NOTE: &str = "Typed by an agent, through deskgate.\nGrüße, 25 €.\n";
const CONFIG: &str = "apps: {allow: [mousepad, thunar]}
limits: {clicks: {per_minute: 30, burst: 5}, max_delay: 0s}
approval: {wait: 1s, alert: none}
";

struct Agent<'a> {
    client: RunningService<RoleClient, ()>,
    pictures: &'a Path,
}

pub fn run(pictures: &Path) -> Outcome {
    let folder = tempfile::tempdir()?;
    let (home, files) = (folder.path(), folder.path().join("files"));
    std::fs::create_dir_all(pictures)?;
    std::fs::create_dir(&files)?;
    std::fs::write(home.join("config.yaml"), CONFIG)?;
    std::fs::write(files.join("note.txt"), "")?;

    say("Starting a private desktop with mousepad and Thunar, which are allowed, and xmessage, which is not.")?;
    let mut desktop = PrivateDesktop::start()?;
    let (place, note) = (files.display().to_string(), files.join("note.txt").display().to_string());
    let commands: [&[&str]; 3] =
        [&["xmessage", "-geometry", "300x90+1100+660", "Online banking"], &["thunar", &place], &["mousepad", &note]];
    // The apps get a home of their own, so that the demo neither reads nor changes the user's settings.
    let homes =
        ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"].map(|name| format!("{name}={}", home.display()));
    let mut programs = Vec::new();
    for command in commands {
        Program::named(command.first().unwrap_or(&""), home)
            .map_err(|missing| format!("{missing} scripts/demo installs what the demo needs."))?;
        let words = ["LC_ALL=C.UTF-8", "LANGUAGE=en"].iter().chain(command).map(ToString::to_string);
        let arguments = homes.iter().cloned().chain(words).collect();
        programs.push(Program { arguments, ..Program::named("env", home)? });
    }
    desktop.run(&programs)?;

    let mut serve = std::process::Command::new(std::env::current_exe()?);
    desktop.seat.seat(serve.arg("serve").env("DESKGATE_HOME", home).stdin(Stdio::piped()).stdout(Stdio::piped()));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut server = tokio::process::Command::from(serve).kill_on_drop(true).spawn()?;
        let pipes = server.stdout.take().zip(server.stdin.take()).ok_or("the server has no pipes")?;
        let agent = Agent { client: ().serve(pipes).await?, pictures };
        agent.perform(home, &files.join("note.txt")).await?;
        agent.client.cancel().await?;
        server.wait().await?;
        Ok(say(format!("\nThe pictures are in {}.", pictures.display()))?)
    })
}

impl Agent<'_> {
    async fn perform(&self, home: &Path, note: &Path) -> Outcome {
        say("\n1. The agent types into mousepad and saves. Nobody is asked.")?;
        self.expect("ok", "computer", json!({"action": "focus", "app": "mousepad"})).await?;
        self.expect("ok", "computer", json!({"action": "type", "text": NOTE})).await?;
        self.expect("ok", "computer", json!({"action": "key", "text": "ctrl+s"})).await?;
        self.picture("1-typed").await?;
        let saved = std::fs::read_to_string(note)?;
        ensure(saved == NOTE, "the file does not hold what was typed")?;
        say(format!("   On the disk: {saved:?}"))?;

        say("\n2. It clicks into an app that is not allowed.")?;
        let bank = self.centre_of("xmessage").await?;
        let refused =
            self.expect("app_not_allowed", "computer", json!({"action": "left_click", "coordinate": bank})).await?;
        say(format!("   app_not_allowed: {}", text(&refused, "message")))?;

        say("\n3. It clicks eight times at once, with a budget of five.")?;
        let (editor, mut statuses) = (self.centre_of("mousepad").await?, Vec::new());
        for _ in 0..8 {
            let (head, _) = self.call("computer", json!({"action": "left_click", "coordinate": editor})).await?;
            statuses.push(text(&head, "status").to_owned());
        }
        ensure(statuses.iter().any(|status| status == "rate_limited"), "the burst was not throttled")?;
        say(format!("   {}", statuses.join(", ")))?;

        say("\n4. It selects the file in Thunar and presses Shift+Delete. That waits for a person:\n")?;
        self.expect("ok", "computer", json!({"action": "focus", "app": "thunar"})).await?;
        self.expect("ok", "computer", json!({"action": "key", "text": "ctrl+a"})).await?;
        self.picture("2-selected").await?;
        let parked = self.expect("pending", "computer", json!({"action": "key", "text": "shift+Delete"})).await?;
        let store = Store::open(&crate::config::Home::at(home.into()))?;
        say(queue::cards(&store)?.concat())?;
        store.deny(text(&parked, "id"), Some("This is only a demo."))?;
        let denied = self.expect("denied_by_person", "approval_wait", json!({"id": text(&parked, "id")})).await?;
        self.picture("3-still-there").await?;
        ensure(note.exists(), "the file is gone")?;
        let message = text(&denied, "message");
        Ok(say(format!("   The demo says no, and the file is still there.\n   denied_by_person: {message}"))?)
    }

    /// The result's first block, and its picture with the file ending for it.
    async fn call(&self, tool: &'static str, arguments: Value) -> Outcome<(Value, Option<(Vec<u8>, String)>)> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let content = self.client.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments)).await?.content;
        let head = content.first().and_then(|block| block.as_text()).ok_or("the result has no text")?;
        let decoded = |data| base64::engine::general_purpose::STANDARD.decode(data).ok();
        let image = content.iter().find_map(|block| block.as_image());
        let picture = image.and_then(|image| Some((decoded(&image.data)?, image.mime_type.replace("image/", ""))));
        Ok((serde_json::from_str(&head.text)?, picture))
    }

    async fn expect(&self, status: &str, tool: &'static str, arguments: Value) -> Outcome<Value> {
        let (head, _) = self.call(tool, arguments).await?;
        ensure(text(&head, "status") == status, &format!("expected {status}, and got {head}"))?;
        Ok(head)
    }

    async fn picture(&self, name: &str) -> Outcome {
        let (head, picture) =
            self.call("computer", json!({"action": "wait", "duration": 0.3, "screenshot_after": true})).await?;
        let (bytes, ending) = picture.ok_or_else(|| format!("there is no picture in {head}"))?;
        Ok(std::fs::write(self.pictures.join(format!("{name}.{ending}")), bytes)?)
    }

    async fn centre_of(&self, app: &str) -> Outcome<[i64; 2]> {
        let listing = self.expect("ok", "windows", json!({})).await?;
        let mut windows = listing.get("windows").and_then(Value::as_array).into_iter().flatten();
        let bounds = windows.find(|window| text(window, "app") == app).and_then(|window| window.get("bounds"));
        let [left, top, right, bottom]: [i64; 4] =
            serde_json::from_value(bounds.ok_or_else(|| format!("{app} has no window"))?.clone())?;
        Ok([(left + right) / 2, (top + bottom) / 2])
    }
}

fn ensure(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(format!("the demo went wrong: {otherwise}").into()) }
}
