//! Listing, finding, focusing and launching windows.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::job::{Place, Then};
use super::{Context, Step};
use crate::config::Bucket;
use crate::desktop::{Action, Program};
use crate::outcome::{Reply, Result, Status};
use crate::picture::View;
use crate::policy::{App, AppName, Facts, Finding, Standing};
use crate::scene::{Scene, Window, WindowId};
use crate::text::{clip, quoted};
use crate::tools::spec::COMPUTER;

const LAUNCH_LIMIT: Duration = Duration::from_secs(15);

pub fn describe(cx: &Context, scene: &Scene, window: &Window) -> Value {
    let allowed = cx.standing(&window.app) == Standing::Allowed && !cx.settings.policy.observe_only;
    let bounds = View::of(scene.screen).region(window.bounds);
    let (id, app, title, focused) =
        (window.id, &window.app.name, clip(&window.title, 300), scene.focus == Some(window.id));
    json!({"id": id, "app": app, "title": title, "bounds": bounds, "focused": focused, "minimized": !window.shown, "allowed": allowed})
}

/// The frontmost window with this id, app or title, or else with this in its title. Hidden apps are not there to find.
pub fn find<'s>(cx: &Context, scene: &'s Scene, wanted: &str) -> Result<&'s Window> {
    let lower = wanted.trim().to_lowercase();
    let id = lower.strip_prefix("0x").map_or_else(|| lower.parse().ok(), |hex| WindowId::from_str_radix(hex, 16).ok());
    let app = wanted.parse::<AppName>().ok();
    let tests: [&dyn Fn(&Window) -> bool; 4] = [
        &|window| Some(window.id) == id,
        &|window| app.as_ref().is_some_and(|app| app.is(&window.app) || app.as_str() == window.app.name),
        &|window| window.title.to_lowercase() == lower,
        &|window| window.title.to_lowercase().contains(&lower),
    ];
    let found =
        tests.into_iter().filter(|_| !lower.is_empty()).find_map(|test| cx.visible(scene).find(|window| test(window)));
    found.ok_or_else(|| Status::NotFound.because(format!("No window has the id, app or title {}.", quoted(wanted))))
}

pub fn focus(cx: &Context, wanted: &str) -> Result<Step> {
    let scene = cx.scene()?;
    let window = find(cx, &scene, wanted)?;
    Ok(Step::input("focus", &scene, window, Action::Activate(window.clone())))
}

pub fn launch(cx: &Context, place: &mut Place, name: &str) -> Result<Step> {
    let program = Program::named(name, cx.profiles);
    let app = program.as_ref().map_or_else(|_| App::at(name), Program::app);
    let allow = &cx.settings.policy.apps.allow;
    // A name stands for the program on the PATH, and not for any file that is called the same.
    let is_other = name.contains(std::path::is_separator) && !allow.iter().any(|it| it.is_path() && it.is(&app));
    let app = if is_other { App { path: None, claims: vec![name.into()], ..app } } else { app };
    let action = if cx.standing(&app) == Standing::Allowed { Action::Launch(program?) } else { Action::Look };
    place.then = Then::Launched(cx.scene()?.windows.iter().map(|window| window.id).collect());
    let (name, facts) =
        (app.name.clone(), Facts { same_as: Some(COMPUTER), reaches: vec![app], ..Facts::of(Finding::input()) });
    let mut step = Step::new("launch", quoted(&name), facts).with(action);
    step.binding.app = name;
    Ok(step.costing(Bucket::Clicks, 1))
}

/// Waits for an allowed window that is not among those from `before`.
pub fn await_launched(cx: &Context, before: &[WindowId], reply: &mut Reply) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < LAUNCH_LIMIT {
        let scene = cx.scene()?;
        let is_new = |window: &&Window| {
            window.shown && !before.contains(&window.id) && cx.standing(&window.app) == Standing::Allowed
        };
        if let Some(window) = cx.visible(&scene).find(is_new) {
            // The window manager gives it the focus a moment after showing it.
            if scene.focus == Some(window.id) || start.elapsed() > LAUNCH_LIMIT / 5 {
                cx.saw(&scene);
                reply.set("window", describe(cx, &scene, window));
                return Ok(());
            }
        }
        cx.sleep(Duration::from_millis(30))?;
    }
    Err(Status::Timeout
        .because("The program was started, but has shown no new window. It may have used one that was open."))
}
