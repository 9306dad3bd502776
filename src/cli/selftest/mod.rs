//! `deskgate selftest`: drives a window of its own on the person's desktop, through a server like any agent's.

#[cfg_attr(target_os = "linux", path = "gtk.rs")]
#[cfg_attr(windows, path = "win32.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
pub mod window;

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::agent::{Agent, middle};
use super::{Outcome, say};
use crate::config::Home;
use crate::desktop::Seat;
use crate::store::Store;
use crate::upstream::text;

#[cfg(not(target_os = "macos"))]
pub const WINDOW_SUBCOMMAND: &str = "selftest-window";
const TITLE: &str = "Self-test: please do not touch the mouse or the keyboard";
/// The window ends at a press of either, and prints which it was and then its text.
const BUTTONS: [&str; 2] = ["Delete", "Done"];
const PLAIN: &str = "The quick (brown) FOX: 25 & 7!";
const FOREIGN: &str = " Zoë, Привет, 长城";
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn row<T>(&mut self, name: &str, proof: &str, tried: Outcome<T>) -> Outcome<Option<T>> {
        match &tried {
            Ok(_) => say(format!("ok    {name:<10} {proof}"))?,
            Err(error) => say(format!("FAIL  {name:<10} {}", without_private(&error.to_string())))?,
        }
        self.failures += usize::from(tried.is_err());
        Ok(tried.ok())
    }
}

/// Messages put what is on the screen in quotes.
fn without_private(message: &str) -> String {
    let home = crate::links::expand("~").display().to_string();
    message.replace(&home, "~").split('"').step_by(2).collect::<Vec<_>>().join("…")
}

pub fn run() -> Outcome {
    let (folder, mut report) = (tempfile::tempdir()?, Report::default());
    let desktop = std::env::var("XDG_CURRENT_DESKTOP").unwrap_or_default();
    say(format!(
        "deskgate {} on {} {} {desktop}",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::OS,
        std::env::consts::ARCH
    ))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if let Err(error) = runtime.block_on(prove(folder.path(), &mut report)) {
        report.row::<()>("start", "", Err(error))?;
    }
    if report.failures == 0 {
        Ok(())
    } else {
        Err("the self-test failed. Its report has nothing private, and can go into a bug".into())
    }
}

async fn prove(folder: &Path, report: &mut Report) -> Outcome {
    let (seat, (app, mut command)) = (Seat::host(), window::command(folder)?);
    let agent = async |name: &str, apps: Value| {
        // Where no control can be read, the other rows are still worth knowing.
        let blind = json!({"match": {"app": app, "kind": "unknown"}, "then": "notify"});
        let config = json!({"apps": apps, "rules": [blind], "approval": {"wait": "0s", "alert": "none"}});
        Agent::start("deskgate selftest", &seat, &folder.join(name), &config.to_string()).await
    };
    let allowed = agent("allowed", json!({"allow": [app]})).await?;
    let status = allowed.expect("ok", "status", json!({})).await?.head;
    let about = |pointer| status.pointer(pointer).cloned().unwrap_or_default();
    say(format!("back end {}, which gives {}", about("/desktop/backend"), about("/guarantees")))?;
    allowed.expect("ok", "windows", json!({})).await?;

    seat.seat(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()));
    let (mut window, start) = (tokio::process::Command::from(command).kill_on_drop(true).spawn()?, Instant::now());
    // The person has just pressed Enter, and the agent gives way to that for a moment.
    while allowed.expect("ok", "computer", json!({"action": "focus", "app": app})).await.is_err()
        && start.elapsed() < PATIENCE
    {
        window.try_wait()?.map_or(Ok(()), |_| Err(window::NEEDS))?;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    allowed.expect("ok", "computer", json!({"action": "wait", "duration": 0.7})).await?;
    let bounds = allowed.bounds_of(app).await?;

    let (other, hiding) = (agent("other", json!({})).await?, agent("hiding", json!({"hide": [app]})).await?);
    report.row("boundary", "an app that is not allowed got no click and no key", boundary(&other, bounds).await)?;
    report.row("masking", "a hidden app is not in the picture", masking(&allowed, &hiding, bounds).await)?;
    other.end().await.and(hiding.end().await)?;
    let done = report.row("reading", "a click on Delete was held for approval", reading(&allowed).await)?;
    report.row(
        "stop",
        "after a stop, no key was sent",
        stop(agent("stopped", json!({"allow": [app]})).await?, folder).await,
    )?;

    let write = async |text| allowed.expect("ok", "computer", json!({"action": "type", "text": text})).await;
    let typed = match (write(PLAIN).await, write(FOREIGN).await) {
        (Ok(_), Err(why)) if why.to_string().contains("layout has no key") => {
            Ok((PLAIN.into(), "; characters beyond the layout are refused"))
        }
        (plain, foreign) => plain.and(foreign).map(|_| ([PLAIN, FOREIGN].concat(), ", also beyond the layout")),
    };
    let [.., right, bottom] = bounds;
    let click = json!({"action": "left_click", "coordinate": done.unwrap_or([right - 35, bottom - 25])});
    let (clicked, mut said) = (allowed.expect("ok", "computer", click).await, String::new());
    let mut output = window.stdout.take().ok_or("the window has no pipe")?;
    let has_ended =
        clicked.is_ok() && tokio::time::timeout(PATIENCE / 4, output.read_to_string(&mut said)).await.is_ok();
    let (button, got) = said.trim_end_matches(['\r', '\n']).split_once('\t').unwrap_or_default();
    let landed = clicked.and_then(|_| ensure(has_ended && button == "Done", "the click did not press Done"));
    report.row("scaling", "a click landed where the picture shows its button", landed)?;
    let more = typed.as_ref().map_or("", |(_, more)| more);
    // What the window has got is not shown, since the person may have typed into it.
    let exact = typed.and_then(|(text, _)| ensure(text == got, "the window does not have exactly what was typed"));
    report.row("typing", &format!("the text arrived exactly{more}"), exact)?;
    allowed.end().await
}

async fn boundary(agent: &Agent, bounds: [i64; 4]) -> Outcome {
    agent.expect("app_not_allowed", "computer", json!({"action": "type", "text": "boundary"})).await?;
    agent
        .expect("app_not_allowed", "computer", json!({"action": "left_click", "coordinate": middle(bounds)}))
        .await
        .map(drop)
}

async fn masking(open: &Agent, hiding: &Agent, [left, top, right, bottom]: [i64; 4]) -> Outcome {
    let is_blank = async |agent: &Agent| -> Outcome<bool> {
        let region = json!({"region": [left + 1, top + 1, right - 1, bottom - 1]});
        let (bytes, _) = agent.expect("ok", "screenshot", region).await?.picture.ok_or("there is no picture")?;
        let picture = image::load_from_memory(&bytes)?.into_luma8();
        Ok(picture.iter().max().zip(picture.iter().min()).is_some_and(|(most, least)| most - least < 8))
    };
    ensure(!is_blank(open).await?, "the picture does not show the window")?;
    ensure(is_blank(hiding).await?, "the picture shows the hidden window")
}

/// Returns where Done is.
async fn reading(agent: &Agent) -> Outcome<[i64; 2]> {
    let outline = agent.expect("ok", "read_ui", json!({})).await?.text;
    let [delete, done] = BUTTONS.map(|label| {
        let (_, spot) = outline.lines().find(|line| line.contains(&format!("\"{label}\"")))?.rsplit_once('@')?;
        serde_json::from_str::<[i64; 2]>(&format!("[{spot}]")).ok()
    });
    let (delete, done) = delete.zip(done).ok_or("the outline lacks the window's buttons")?;
    let held = agent.expect("pending", "computer", json!({"action": "left_click", "coordinate": delete})).await?;
    agent.expect("withdrawn", "approval_wait", json!({"id": text(&held.head, "id"), "withdraw": true})).await?;
    Ok(done)
}

async fn stop(agent: Agent, folder: &Path) -> Outcome {
    Store::unopened(&Home::at(folder.join("stopped"))).stop()?;
    agent.expect("stopped", "computer", json!({"action": "type", "text": "stop"})).await?;
    agent.end().await
}

fn ensure(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// This program under another name, since a window of deskgate itself gets no input.
#[cfg(not(target_os = "macos"))]
fn renamed(folder: &Path) -> Outcome<(&'static str, std::process::Command)> {
    let copy = folder.join(WINDOW_SUBCOMMAND).with_extension(std::env::consts::EXE_EXTENSION);
    std::fs::copy(std::env::current_exe()?, &copy)?;
    let mut command = std::process::Command::new(copy);
    command.arg(WINDOW_SUBCOMMAND);
    Ok((WINDOW_SUBCOMMAND, command))
}

#[test]
fn the_report_has_nothing_from_the_screen() {
    assert_eq!(
        without_private(r#"got stale. "Tax return.odt" has come to the front."#),
        "got stale. … has come to the front."
    );
}
