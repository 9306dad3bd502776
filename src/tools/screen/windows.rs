//! Listing, finding, focusing and placing windows.

use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};

use super::job::{Place, Then};
use super::target::in_front;
use super::{Context, Step, browser};
use crate::browser::can_guard;
use crate::config::Bucket;
use crate::desktop::Action;
use crate::geometry::Rect;
use crate::outcome::{Reply, Result, Status, object};
use crate::picture::View;
use crate::policy::{AppName, Standing};
use crate::scene::{Scene, Window, WindowId};
use crate::text::{clip, quoted};

const PLACING: Duration = Duration::from_millis(700);

pub fn describe(cx: &Context, scene: &Scene, window: &Window) -> Value {
    let is_unguarded = browser::guards(cx) && can_guard(&window.app) && cx.browsers.of(window.pid).is_none();
    let allowed = cx.standing(&window.app) == Standing::Allowed && !cx.settings.policy.observe_only && !is_unguarded;
    let bounds = View::of(scene.screen).region(window.bounds);
    let (id, app, title, focused) =
        (window.id, &window.app.name, clip(&window.title, 300), scene.focus == Some(window.id));
    let mut about = object(json!({
        "id": id, "app": app, "title": title, "bounds": bounds, "focused": focused, "minimized": !window.shown,
        "allowed": allowed,
    }));
    about.extend(browser::url(cx, window).map(|url| ("url".into(), url.into())));
    about.into()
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

/// Names what lies over a part of this window, its own menus and tooltips aside.
pub fn covers(cx: &Context, scene: &Scene, window: &Window) -> Option<String> {
    let above = scene.windows.iter().skip_while(|it| it.id != window.id).skip(1);
    let overlaps = |it: &&Window| it.painted.iter().any(|part| part.overlap(window.bounds).is_some());
    let name = |it: &Window| match cx.standing(&it.app) {
        Standing::Hidden => "a hidden app".to_owned(),
        _ if it.title.is_empty() => format!("a window of {}", quoted(&it.app.name)),
        _ => format!("the window {} of {}", quoted(&it.title), quoted(&it.app.name)),
    };
    let others = above.filter(|it| it.is_main() || it.pid != window.pid).filter(overlaps);
    Some(others.map(name).unique().join(" and ")).filter(|names| !names.is_empty())
}

pub fn focus(cx: &Context, wanted: &str) -> Result<Step> {
    let scene = cx.scene()?;
    let window = find(cx, &scene, wanted)?;
    Ok(Step::input("focus", &scene, window, Action::Activate(window.clone())))
}

/// `region` is in the screenshot. Without one, the window is maximised.
pub fn place(cx: &Context, place: &mut Place, wanted: Option<&str>, region: Option<[i32; 4]>) -> Result<Step> {
    let scene = cx.scene()?;
    let window = wanted.map_or_else(|| in_front(cx, &scene), |wanted| find(cx, &scene, wanted))?;
    let bounds = region.map(|region| View::of(scene.screen).rect(region)).transpose()?;
    place.then = Then::Placed(window.id, window.bounds, bounds);
    let verb = if bounds.is_some() { "move" } else { "maximise" };
    Ok(Step::input(verb, &scene, window, Action::Place(window.clone(), bounds)).costing(Bucket::Drags, 1))
}

/// Waits for the window manager. It or the app may settle for other bounds than the `wanted` ones.
pub fn await_placed(cx: &Context, id: WindowId, before: Rect, wanted: Option<Rect>, reply: &mut Reply) -> Result<()> {
    let start = Instant::now();
    loop {
        let scene = cx.scene()?;
        let window = scene.window(id).ok_or_else(|| Status::Failed.because("The window has been closed."))?;
        let is_there = wanted.map_or(window.bounds != before, |wanted| window.bounds == wanted);
        if is_there || start.elapsed() > PLACING {
            reply.set("window", describe(cx, &scene, window));
            if !is_there && wanted.is_some() {
                reply.set("warning", "The app or the window manager has chosen other bounds.");
            }
            return Ok(());
        }
        cx.sleep(Duration::from_millis(10))?;
    }
}
