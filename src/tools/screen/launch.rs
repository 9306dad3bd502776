//! Starting an allowed app, with a page or a file for it to open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use url::Url;

use super::job::{Place, Then};
use super::{Context, Step, browser, handing, windows};
use crate::a11y::Blind;
use crate::browser::can_guard;
use crate::config::Bucket;
use crate::desktop::{Action, Desktop, Program};
use crate::outcome::{Reply, Result, Status, invalid};
use crate::policy::{About, App, Facts, Finding, Host, Judge, KNOWN_APPS, Kind, Standing};
use crate::scene::{Window, WindowId};
use crate::text::quoted;
use crate::tools::requests::page;
use crate::tools::spec::COMPUTER;

const LIMIT: Duration = Duration::from_secs(15);
/// A guarded browser's page has loaded once nothing more has for this long.
const LOADED: Duration = Duration::from_millis(150);

pub fn step(cx: &Context, place: &mut Place, name: &str, open: Option<&str>) -> Result<Step> {
    let is_path = name.contains(std::path::is_separator);
    let others = if is_path { Vec::new() } else { KNOWN_APPS.other_names(name) };
    let named = |name: &str| Program::named(name, cx.profiles);
    let program = named(name).or_else(|missing| others.iter().find_map(|other| named(other).ok()).ok_or(missing));
    let mut app = program.as_ref().map_or_else(|_| App::at(name), Program::app);
    // It is judged as it will run.
    app.is_confined = true;
    // A name stands for the program on the PATH, and not for any file that is called the same.
    if is_path && !cx.settings.policy.apps.allow.iter().any(|it| it.is_path() && it.is(&app)) {
        app = App { path: None, claims: vec![name.into()], ..app };
    } else if let Some(executable) = KNOWN_APPS.executable(&app.name).filter(|_| cx.standing(&app) != Standing::Allowed)
    {
        app.name = executable.into();
    }
    // A running app may open it in a window that it has, which then gets another title.
    let title = |window: &Window| open.map(|_| window.title.clone());
    place.then = Then::Launched(cx.scene()?.windows.iter().map(|window| (window.id, title(window))).collect());
    let facts = Facts { same_as: vec![COMPUTER], reaches: vec![app.clone()], ..Facts::of(Finding::input()) };
    let mut step = Step::new("launch", quoted(&app.name), facts).with(Action::Look).costing(Bucket::Clicks, 1);
    step.binding.app.clone_from(&app.name);
    if cx.standing(&app) == Standing::Allowed {
        step.hints.is_guarded = browser::guards(cx) && can_guard(&app);
        let guard = step.hints.is_guarded.then(|| Arc::clone(cx.browsers));
        let arguments = open.map(|open| judge_open(cx, &mut step, &app, open)).transpose()?.into_iter().collect();
        let is_confined = cx.settings.policy.apps.is_at_large(&App { is_confined: false, ..app.clone() });
        let confine = |desktop: &mut Desktop| {
            let bus = desktop.accessibility_bus();
            cx.watches.for_app(&app, &desktop.seat, bus, &cx.task)
        };
        let confine = is_confined.then(|| confine(&mut cx.desktop())).transpose()?;
        step.action = Action::Launch(Program { arguments, guard, confine, ..program? });
    }
    Ok(step)
}

/// Returns the argument for it, which is a URL or an absolute path, and so never an option.
fn judge_open(cx: &Context, step: &mut Step, app: &App, open: &str) -> Result<String> {
    let url = Url::parse(open.trim()).ok().filter(|url| url.scheme().len() > 1);
    let argument = match &url {
        Some(url) if ["http", "https"].contains(&url.scheme()) => {
            let about = Host::of(url).map(About::host).unwrap_or_default();
            step.facts.findings = vec![Finding { about, ..Finding::input() }];
            if step.hints.is_guarded {
                let Facts { findings, browsing, .. } = page(&cx.settings.policy, url);
                step.facts.findings.extend(findings);
                step.facts.browsing = browsing;
            }
            step.binding.unseen.push(url.to_string());
            url.to_string()
        }
        Some(url) if url.scheme() != "file" && step.hints.is_guarded => {
            step.facts.browsing.page = Some(url.clone());
            url.to_string()
        }
        Some(url) if url.scheme() != "file" => return Err(invalid("`open` takes an http or https URL, or a path.")),
        _ => {
            let path = url.and_then(|url| url.to_file_path().ok()).map(|path| path.to_string_lossy().into_owned());
            let file = handing::named_file(cx, path.as_deref().unwrap_or(open))?;
            handing::hand(step, &file);
            file.path.to_string_lossy().into_owned()
        }
    };
    if KNOWN_APPS.is_terminal(app) || KNOWN_APPS.is_interpreter(&app.name) {
        step.facts.findings.push(Finding::of(Kind::Execute, &format!("giving {} to {}", quoted(open), app.name)));
    } else if KNOWN_APPS.is_file_manager(app) {
        step.facts.findings.extend(
            Judge { lexicon: &cx.settings.lexicon, locale: "", terminal: false, file_manager: false }.open(&argument),
        );
    }
    step.description.detail.clone_from(&argument);
    Ok(argument)
}

/// Waits for an allowed window that is not among those from `before`, or no longer has the title given there.
pub fn await_window(
    cx: &Context,
    before: &[(WindowId, Option<String>)],
    step: &Step<()>,
    reply: &mut Reply,
) -> Result<()> {
    if step.hints.is_guarded {
        browser::await_quiet(cx, LOADED, LIMIT / 3)?;
    }
    let start = Instant::now();
    while start.elapsed() < LIMIT {
        let scene = cx.scene()?;
        let was_there = |window: &Window| {
            !(step.hints.is_guarded && cx.browsers.of(window.pid).is_some())
                && before
                    .iter()
                    .any(|(id, title)| *id == window.id && title.as_ref().is_none_or(|it| *it == window.title))
        };
        let is_new =
            |window: &&Window| window.shown && !was_there(window) && cx.standing(&window.app) == Standing::Allowed;
        // It gets the focus a moment after it is shown, and its controls may come later still.
        let lacks_controls = |window: &Window| {
            let focus = cx.desktop().reader(Some(window)).and_then(|reader| reader.focus(&scene, window, None));
            matches!(focus, Err(Blind::NotOnBus | Blind::NoMatch)) && !KNOWN_APPS.is_terminal(&window.app)
        };
        let is_ready = |window: &&Window| {
            (scene.focus == Some(window.id) && !lacks_controls(window)) || start.elapsed() > LIMIT / 5
        };
        if let Some(window) = cx.visible(&scene).find(is_new).filter(is_ready) {
            cx.saw(&scene);
            reply.set("window", windows::describe(cx, &scene, window));
            return Ok(());
        }
        cx.sleep(Duration::from_millis(30))?;
    }
    Err(Status::Timeout
        .because("The program was started, but has shown no new window. It may have used one that was open."))
}
