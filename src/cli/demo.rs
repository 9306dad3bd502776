//! `deskgate demo`: an MCP client drives a real editor and file manager, and meets each of the guards.

use std::path::Path;

use serde_json::{Value, json};

use super::agent::{Agent, middle};
use super::{Outcome, queue, say};
use crate::desktop::{PrivateDesktop, Program};
use crate::store::Store;
use crate::upstream::text;

const NOTE: &str = "Typed by an agent, through deskgate.\nGrüße, 25 €.\n";
const CONFIG: &str = "apps: {allow: [mousepad, thunar]}
limits: {clicks: {per_minute: 30, burst: 5}, max_delay: 0s}
approval: {wait: 1s, alert: none}
";

struct Demo<'a> {
    agent: Agent,
    pictures: &'a Path,
}

pub fn run(pictures: &Path) -> Outcome {
    let folder = tempfile::tempdir()?;
    let (home, files) = (folder.path(), folder.path().join("files"));
    std::fs::create_dir_all(pictures)?;
    std::fs::create_dir(&files)?;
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

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let demo = Demo { agent: Agent::start("deskgate demo", &desktop.seat, home, CONFIG).await?, pictures };
        demo.perform(home, &files.join("note.txt")).await?;
        demo.agent.end().await?;
        Ok(say(format!("\nThe pictures are in {}.", pictures.display()))?)
    })
}

impl Demo<'_> {
    async fn perform(&self, home: &Path, note: &Path) -> Outcome {
        say("\n1. The agent types into mousepad and saves. Nobody is asked.")?;
        self.expect("ok", "wait_for", json!({"window": "note.txt", "timeout": 20})).await?;
        self.expect("ok", "computer", json!({"action": "focus", "app": "mousepad"})).await?;
        self.expect("ok", "computer", json!({"action": "type", "text": NOTE})).await?;
        self.expect("ok", "computer", json!({"action": "key", "text": "ctrl+s"})).await?;
        self.picture("1-typed").await?;
        let saved = std::fs::read_to_string(note)?;
        ensure(saved == NOTE, "the file does not hold what was typed")?;
        say(format!("   On the disk: {saved:?}"))?;

        say("\n2. It clicks into an app that is not allowed.")?;
        let bank = middle(self.agent.bounds_of("xmessage").await?);
        let refused =
            self.expect("app_not_allowed", "computer", json!({"action": "left_click", "coordinate": bank})).await?;
        say(format!("   app_not_allowed: {}", text(&refused, "message")))?;

        say("\n3. It clicks eight times at once, with a budget of five.")?;
        let (editor, mut statuses) = (middle(self.agent.bounds_of("mousepad").await?), Vec::new());
        for _ in 0..8 {
            let head = self.agent.call("computer", json!({"action": "left_click", "coordinate": editor})).await?.head;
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

    async fn expect(&self, status: &str, tool: &'static str, arguments: Value) -> Outcome<Value> {
        Ok(self.agent.expect(status, tool, arguments).await?.head)
    }

    async fn picture(&self, name: &str) -> Outcome {
        let wait = json!({"action": "wait", "duration": 0.3, "screenshot_after": true});
        let (bytes, ending) = self.agent.expect("ok", "computer", wait).await?.picture.ok_or("there is no picture")?;
        Ok(std::fs::write(self.pictures.join(format!("{name}.{ending}")), bytes)?)
    }
}

fn ensure(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(format!("the demo went wrong: {otherwise}").into()) }
}
