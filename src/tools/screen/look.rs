//! The operations that only look or wait.

use std::time::{Duration, Instant};

use super::arguments::{ReadUi, Screenshot, WaitFor};
use super::form::Form;
use super::ops::Look;
use super::{Context, Step, browser, outline, text, windows};
use crate::config::Bucket;
use crate::geometry::Rect;
use crate::outcome::{Block, Cause, Reply, Result, Status};
use crate::picture::{Frame, Print, View};

use crate::tools::spec::SCREENSHOT;

/// The screen has settled once it has been the same for this long.
const STILL: Duration = Duration::from_millis(200);
const SETTLE_LIMIT: Duration = Duration::from_secs(2);
/// The network is idle once nothing has loaded for this long.
const IDLE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(40);

pub fn step(look: &Look) -> Step {
    match look {
        Look::Screenshot(_) | Look::Aftermath => {
            let mut step = Step::look("take a screenshot").costing(Bucket::Screenshots, 1);
            step.facts.same_as = vec![SCREENSHOT];
            step
        }
        Look::Windows => Step::look("list the windows"),
        Look::Text(..) | Look::CellsBack(_) => Step::look("read the text"),
        Look::Outline(_) | Look::Changes | Look::ReadBack => Step::look("read the controls"),
        Look::Cursor => Step::look("find the pointer"),
        Look::Wait(_) | Look::WaitFor(_) => Step::look("wait"),
    }
}

pub fn run(cx: &Context, look: &Look, form: &mut Form, reply: &mut Reply) -> Result<()> {
    match look {
        Look::Screenshot(part) => screenshot(cx, part, reply)?,
        Look::Aftermath => {
            reply.set("settled", settle(cx, SETTLE_LIMIT)?);
            screenshot(cx, &Screenshot::default(), reply)?;
        }
        Look::Windows => {
            let scene = cx.scene()?;
            cx.saw(&scene);
            reply.set("windows", Vec::from_iter(cx.visible(&scene).map(|it| windows::describe(cx, &scene, it))));
        }
        Look::Outline(given) => outline::run(cx, given, reply)?,
        Look::Changes => {
            reply.set("settled", settle(cx, SETTLE_LIMIT)?);
            outline::run(cx, &ReadUi { changes: Some(true), ..ReadUi::default() }, reply)?;
        }
        Look::Text(given, target) => text::run(cx, given, target, reply)?,
        Look::CellsBack(block) => block.read_back(cx, reply)?,
        Look::Cursor => {
            let view = View::of(cx.scene()?.screen);
            reply.set("coordinate", view.spot(cx.desktop().pointer()?));
        }
        Look::Wait(span) => cx.sleep(*span)?,
        Look::WaitFor(awaited) => wait_for(cx, awaited, reply)?,
        Look::ReadBack => form.read_back(cx, reply)?,
    }
    Ok(())
}

pub fn print(cx: &Context, ignored: Option<Rect>) -> Result<Print> {
    let screen = cx.scene()?.screen;
    cx.desktop().capture(screen, &cx.settings.policy.apps, |mut frame| {
        // A focus ring or a shadow reaches a little beyond the control.
        ignored.iter().for_each(|rect| frame.mask(rect.grown(4, 4)));
        Ok(frame.print())
    })
}

fn screenshot(cx: &Context, part: &Screenshot, reply: &mut Reply) -> Result<()> {
    let (picture, area, screen) = match cx.scene() {
        Err(refusal)
            if refusal.cause == Some(Cause::Wayland) && cx.settings.unmasked_on_wayland && part.window.is_none() =>
        {
            reply.set("masked", false);
            cx.desktop().capture_unmasked(|whole, monitors| {
                let area = area_of(part, whole.area, || Ok(monitors.to_vec()))?;
                Ok((Frame { area, pixels: &mut whole.cut(area) }.picture()?, area, whole.area))
            })?
        }
        scene => {
            let scene = scene?;
            let away = || Status::NotFound.because("That window is minimised or off the screen. Use the focus action.");
            let area = match part.window.as_ref().map(|wanted| windows::find(cx, &scene, wanted)).transpose()? {
                Some(window) => {
                    if let Some(covers) = windows::covers(cx, &scene, window) {
                        reply.set(
                            "warning",
                            format!("The picture shows {covers} in front of that window. Use the focus action."),
                        );
                    }
                    window.outer.overlap(scene.screen).filter(|_| window.shown).ok_or_else(away)?
                }
                None => area_of(part, scene.screen, || cx.desktop().monitors())?,
            };
            let picture = cx.desktop().capture_to_show(area, &cx.settings.policy.apps, |frame| frame.picture())?;
            cx.saw(&scene);
            (picture, area, scene.screen)
        }
    };
    reply.set("width", picture.width);
    reply.set("height", picture.height);
    if area != screen {
        reply.set("region", View::of(screen).region(area));
    }
    // One picture a result keeps it under what clients accept.
    reply.blocks.retain(|block| matches!(block, Block::Text(_)));
    reply.blocks.insert(0, picture.block);
    Ok(())
}

/// The region, the monitor, or else all of the screen.
fn area_of(part: &Screenshot, screen: Rect, monitors: impl FnOnce() -> Result<Vec<Rect>>) -> Result<Rect> {
    let Some(nth) = part.monitor.filter(|_| part.region.is_none()) else {
        return part.region.map_or(Ok(screen), |region| View::of(screen).rect(region));
    };
    let monitors = Some(monitors()?).filter(|all| !all.is_empty()).unwrap_or_else(|| vec![screen]);
    let missing = || {
        Status::NotFound.because(format!("There is no monitor {nth}: there are {}, counted from 0.", monitors.len()))
    };
    monitors.get(nth).and_then(|monitor| monitor.overlap(screen)).ok_or_else(missing)
}

/// False if the screen was still changing when `limit` was up.
fn settle(cx: &Context, limit: Duration) -> Result<bool> {
    let (start, mut last) = (Instant::now(), print(cx, None)?);
    let mut since = Instant::now();
    while since.elapsed() < STILL {
        if start.elapsed() > limit.max(STILL * 2) {
            return Ok(false);
        }
        cx.sleep(POLL)?;
        let now = print(cx, None)?;
        if !now.resembles(&last) {
            (last, since) = (now, Instant::now());
        }
    }
    Ok(true)
}

fn wait_for(cx: &Context, awaited: &WaitFor, reply: &mut Reply) -> Result<()> {
    let (start, limit) = (Instant::now(), Duration::from_secs_f64(awaited.timeout));
    let late = |what: &str| Status::Timeout.because(format!("After {} s, {what}.", awaited.timeout));
    let is_named = awaited.window.is_some() || awaited.text.is_some();
    while is_named && let Some(missing) = missing(cx, awaited, reply)? {
        if start.elapsed() >= limit {
            return Err(late(&missing));
        }
        cx.sleep(POLL * 2)?;
        if cx.is_outdated()? {
            return Err(Status::Stale.because("The config changed during the wait."));
        }
    }
    let is_loading = awaited.network_idle == Some(true);
    if is_loading && cx.browsers.all().is_empty() {
        return Err(Status::NotFound.because("`network_idle` needs a guarded browser, and none is open."));
    } else if is_loading && !browser::await_quiet(cx, IDLE, limit.saturating_sub(start.elapsed()))? {
        return Err(Status::Timeout.because("The browser is still loading, or a request of its is held."));
    }
    if awaited.settled.unwrap_or(!is_named && !is_loading) && !settle(cx, limit.saturating_sub(start.elapsed()))? {
        return Err(late("the screen is still changing"));
    }
    reply.set("waited_ms", start.elapsed().as_millis() as u64);
    Ok(())
}

/// What is still to come, if anything.
fn missing(cx: &Context, awaited: &WaitFor, reply: &mut Reply) -> Result<Option<String>> {
    let scene = cx.scene()?;
    let window = match &awaited.window {
        Some(wanted) => windows::find(cx, &scene, wanted).ok().filter(|window| window.shown),
        None => super::target::in_front(cx, &scene).ok(),
    };
    let Some(window) = window else { return Ok(Some("no such window is open".into())) };
    if let Some(lack) = awaited.text.as_ref().and_then(|text| outline::lacks(cx, &scene, window, text)) {
        return Ok(Some(lack));
    }
    reply.set("window", windows::describe(cx, &scene, window));
    cx.saw(&scene);
    Ok(None)
}
