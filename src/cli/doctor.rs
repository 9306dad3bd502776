//! `deskgate doctor`: tries each thing that a server depends on, and names the fix for what fails.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::{ConfigOptions, Outcome, say, store};
use crate::a11y::{Blind, Scope, Wish};
use crate::config::{Alert, Home, Settings, Source};
use crate::desktop::{Desktop, Guarantee, Person, PrivateDesktop, Seat};
use crate::panel::Notifier;
use crate::picture::ocr;
use crate::policy::Standing;
use crate::router;
use crate::scene::Scene;
use crate::text::{counted, quoted, visible};
use crate::tools::sandbox::{Watches, try_journal, try_sandbox};
use crate::upstream::{Era, Upstreams, text};

const LINUX: bool = cfg!(target_os = "linux");
/// What to do when the desktop cannot be seen or heard.
const ACCESS: &str = if LINUX {
    "Run this on X11, GNOME, KDE Plasma or sway, or serve with --private-desktop."
} else if cfg!(windows) {
    "Run this in your own session, while the screen is not locked."
} else {
    "In System Settings, Privacy & Security, switch on both Screen Recording and Accessibility for the app that starts \
     deskgate: this terminal, and your client too. Then restart that app."
};
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Serialize)]
struct Check {
    name: String,
    status: &'static str,
    detail: String,
    fix: Option<String>,
}

impl Check {
    /// `failing` is `fail`, or `warn` if deskgate is of use without it.
    fn of(name: &str, failing: &'static str, tried: Result<String, (String, String)>) -> Self {
        match tried {
            Ok(detail) => Self { name: name.into(), status: "ok", detail, fix: None },
            Err((detail, fix)) => Self { name: name.into(), status: failing, detail, fix: Some(fix) },
        }
    }
}

fn fix<E: ToString>(fix: &str) -> impl Fn(E) -> (String, String) {
    move |error| (error.to_string(), fix.to_owned())
}

pub fn run(options: ConfigOptions, json: bool) -> Outcome {
    let source = options.source(&Home::find()?, Vec::new())?;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let (mut checks, settings) = state(&source)?;
    checks.extend(desktop(&mut Desktop::new(Seat::host(), settings.backend, runtime.handle().clone()), &settings));
    let private = || PrivateDesktop::start().map(|desktop| format!("one was started on {}", desktop.seat.display));
    let needs = "Install what it names. Only --private-desktop needs it.";
    checks.extend(LINUX.then(|| Check::of("private desktop", "warn", private().map_err(fix(needs)))));
    let unconfined = match LINUX {
        true => {
            "apt install bubblewrap, and let it use user namespaces (on Ubuntu 24.04 that takes an AppArmor profile). Until then every command asks."
        }
        false => "There is none. Every command asks.",
    };
    let sandbox = try_sandbox(&settings).map(|()| "a command ran in it".into());
    checks.push(Check::of("sandbox", "warn", sandbox.map_err(fix(unconfined))));
    let journal = try_journal(&settings).map(|()| "a command's change to a file was seen".into());
    let unseen = "It needs the sandbox, on Linux 5.8 or later. Until then commands cannot be undone, and `workspace` asks as `default` does.";
    checks.push(Check::of("journal", "warn", journal.map_err(fix(unseen))));
    let reads = ocr::is_installed().then(|| "tesseract is installed".to_owned()).ok_or("tesseract is missing");
    let install = fix("apt install tesseract-ocr. Only apps that are driven blind need it.");
    checks.push(Check::of("OCR", "warn", reads.map_err(install)));
    checks.extend(LINUX.then(|| Check::of("notifications", "warn", runtime.block_on(notifications(&settings)))));
    for client in <super::hook::entry::Client as clap::ValueEnum>::value_variants() {
        let again = format!("Mend what it names, and run `deskgate install {client} --hooks` again.");
        checks.extend(
            client.check().map(|tried| Check::of(&format!("{client} hook"), "fail", tried.map_err(fix(&again)))),
        );
    }
    let hooks = checks.iter().filter(|check| check.name.ends_with(" hook")).map(|check| check.name.clone());
    let (hooks, served) = (hooks.collect_vec(), super::install::installed());
    // The hook needs no screen.
    let is_spared = |check: &&mut Check| check.name == "screenshot" && check.status == "fail";
    checks
        .iter_mut()
        .filter(is_spared)
        .filter(|_| served.is_empty() && !hooks.is_empty())
        .for_each(|it| it.status = "warn");
    let clients = Some(served.into_iter().chain(hooks).join(", ")).filter(|all| !all.is_empty());
    let none = || fix("deskgate install CLIENT, unless you have added it by hand")("no client's config names deskgate");
    checks.push(Check::of("clients", "warn", clients.ok_or_else(none)));
    let roots =
        Some(settings.policy.files.roots.iter().map(|root| root.display()).join(", ")).filter(|all| !all.is_empty());
    let none = "there is no root, so the file tools reach nothing. Name your folders under files.roots";
    checks.push(Check::of("files", "warn", Ok(roots.unwrap_or(none.into()))));
    checks.extend(runtime.block_on(servers(&source.home, Arc::new(settings))));

    if json {
        say(serde_json::to_string_pretty(&checks)?)?;
    }
    for Check { name, status, detail, fix } in checks.iter().filter(|_| !json) {
        say(visible(&format!("{status:<4}  {name:<16} {detail}")))?;
        fix.iter().try_for_each(|fix| say(visible(&format!("{:23}Fix: {fix}", ""))))?;
    }
    match checks.iter().filter(|check| check.status == "fail").count() {
        0 => Ok(()),
        failed => Err(format!("{} failed", counted(failed, "check")).into()),
    }
}

/// `--fix`.
pub fn install() -> Outcome {
    #[cfg(target_os = "linux")]
    if let Some(setup) = crate::desktop::Setup::of(&Seat::host())? {
        let files: String = setup.files.iter().map(|(path, _)| format!("  {}\n", path.display())).collect();
        super::confirm(&format!("{} This writes:\n{files}", setup.what), "Install it?")?;
        return Ok(say(format!("Installed. {} Then `deskgate selftest` tries it.", setup.install()?))?);
    }
    Ok(say("This desktop needs nothing installed. `deskgate doctor` names the fix for anything else.")?)
}

/// With the settings in force, or the defaults if they do not load.
fn state(source: &Source) -> Outcome<(Vec<Check>, Settings)> {
    let defaults = || Settings::load(&Source::usual(&source.home), &[], &mut |_| Ok(None));
    let opened = store().and_then(|store| Ok((store.try_writing().map(|()| store.is_stopped())?, store)));
    let (stopped, store) = match opened {
        Ok(opened) => opened,
        Err(error) => {
            let advice = "Make the state folder writable, with room on its disk, or name another in DESKGATE_HOME. \
                          If a database is damaged: deskgate recover";
            return Ok((vec![Check::of("database", "fail", Err(fix(advice)(error)))], defaults()?));
        }
    };
    let running =
        if stopped { Err(fix("deskgate resume")("deskgate is stopped")) } else { Ok("it can be written".into()) };
    let loaded = router::load(&store, source)
        .and_then(|loaded| Ok((loaded.changes.is_empty(), loaded.for_serving(&store, source)?)));
    let warning_of = |advice, what: &str| Check::of("config", "warn", Err(fix(advice)(what)));
    let config = match &loaded {
        Err(error) => {
            Check::of("config", "fail", Err(fix("Correct that line; `deskgate policy check` tries it again.")(error)))
        }
        Ok((false, _)) => warning_of("deskgate policy accept", "it has a change that is not in force"),
        Ok((_, settings)) => match settings.warnings.first() {
            Some(warning) => warning_of("Correct it in the config.", warning),
            None if settings.policy.apps.allow.is_empty() => {
                warning_of("deskgate apps, and then deskgate allow APP", "no app is allowed")
            }
            None => Check::of("config", "warn", Ok(source.file.display().to_string())),
        },
    };
    let settings = loaded.map_or_else(|_| defaults(), |(_, settings)| Ok(settings))?;
    Ok((vec![Check::of("database", "warn", running), config], settings))
}

fn desktop(desktop: &mut Desktop, settings: &Settings) -> Vec<Check> {
    let scene = desktop.scene();
    let capture = |scene: Scene| {
        let picture = desktop.capture(scene.screen, &settings.policy.apps, |frame| frame.picture())?;
        let (w, h) = (scene.screen.w, scene.screen.h);
        Ok((format!("{w}x{h}, which an agent gets as {}x{}", picture.width, picture.height), scene))
    };
    let (detail, scene) = match scene.and_then(capture) {
        Ok(captured) => captured,
        Err(refusal) => return vec![Check::of("screenshot", "fail", Err(fix(ACCESS)(refusal)))],
    };
    let has_stop_key = desktop.guarantees().contains(&Guarantee::Takeover);
    let heard = match Person::can_be_heard(&Seat::host()) {
        Ok(()) if has_stop_key => Ok(format!("your input pauses agents, and {} stops them", settings.stop_key)),
        Err(why) if has_stop_key => Err(fix(if LINUX { "Use an X server with XInput 2.2." } else { ACCESS })(why)),
        heard => {
            let pauses = if heard.is_ok() { "pauses agents between their inputs" } else { "cannot be heard" };
            Err(fix("Bind `deskgate stop` to a key in your desktop's settings.")(format!(
                "your input {pauses}, and there is no stop key"
            )))
        }
    };
    let lacking = Guarantee::ALL.into_iter().filter(|it| !desktop.guarantees().contains(it));
    let detail = lacking.fold(detail, |detail, it| format!("{detail}. Not on this back end: {}", it.words()));
    let controls = controls(desktop, &scene, settings);
    vec![
        Check::of("screenshot", "fail", Ok(detail)),
        controls,
        Check::of("takeover", if has_stop_key { "fail" } else { "warn" }, heard),
    ]
}

/// Reads the allowed apps that are open, or else any app.
fn controls(desktop: &mut Desktop, scene: &Scene, settings: &Settings) -> Check {
    let shown = || scene.windows.iter().rev().filter(|it| it.shown && it.is_main());
    let standing = |wanted| shown().filter(move |it| settings.policy.apps.standing(&it.app) == wanted);
    let mut read = |window: &crate::scene::Window| {
        let tree =
            desktop.reader(Some(window)).and_then(|reader| reader.window(scene, window, Wish::just(Scope::Shown)));
        let tree = tree.map_err(|why| (why, window.app.name.clone()))?;
        let count = tree.all().filter(|(_, node)| node.role.is_operable()).count();
        Ok::<_, (Blind, String)>(format!("{} in {}", counted(count, "control"), quoted(&window.app.name)))
    };
    let allowed: Result<Vec<String>, _> = standing(Standing::Allowed).map(&mut read).collect();
    let any_other = || standing(Standing::Observed).take(5).find_map(|window| read(window).ok());
    let found = allowed.map(|all| (!all.is_empty()).then(|| all.join(", ")).or_else(any_other));
    let switches = "Restart it with QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1 (Qt) or --force-renderer-accessibility (Chromium, Electron).";
    let install = if LINUX { "apt install at-spi2-core, and log in again." } else { ACCESS };
    let (failing, tried) = match found {
        Ok(Some(read)) => ("fail", Ok(format!("read {read}"))),
        Err((why, app)) if why != Blind::NoBus => ("fail", Err(fix(switches)(format!("{}: {why}", quoted(&app))))),
        _ if desktop.reader(None).is_err() => ("fail", Err(fix(install)(Blind::NoBus))),
        _ => ("warn", Err(fix("Open an app, and run this again.")("no open window has controls to read"))),
    };
    Check::of("controls", failing, tried)
}

async fn notifications(settings: &Settings) -> Result<String, (String, String)> {
    let instead =
        fix("Run a notification daemon that has buttons, such as dunst. Until then the panel opens for each request.");
    match Notifier::connect().await {
        _ if settings.approval.alert == Alert::None => Ok("they are off in the config".into()),
        Some(notifier) if notifier.has_buttons() => Ok("the daemon has buttons".into()),
        Some(_) => Err(instead("the daemon has no buttons")),
        None => Err(instead("no daemon answers")),
    }
}

async fn servers(home: &Home, settings: Arc<Settings>) -> Vec<Check> {
    let upstreams = Upstreams::new(home, &settings.servers, Watches::new(home, Arc::clone(&settings)).for_servers());
    upstreams.begin(Era::Legacy);
    upstreams.settle(PATIENCE, |_| true).await;
    let check = |upstream: Arc<crate::upstream::Upstream>| {
        let tried = match upstream.tools().filter(|_| upstream.is_up()) {
            Some(tools) => Ok(counted(tools.len(), "tool")),
            None => {
                let advice =
                    format!("Correct its entry; `deskgate mcp inspect {}` shows what it printed.", upstream.name);
                Err((text(&upstream.report(), "problem").to_owned(), advice))
            }
        };
        Check::of(&format!("server {}", upstream.name), "fail", tried)
    };
    let checks = settings.servers.iter().filter_map(|server| upstreams.get(&server.name)).map(check).collect();
    upstreams.close().await;
    checks
}
