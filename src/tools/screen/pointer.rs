//! Observes clicks, drags, scrolls and movements.

use std::time::{Duration, Instant};

use super::job::{Place, Preparation, Then};
use super::ops::{Gesture, Target};
use super::reading::Reading;
use super::target::{Located, locate, once_started};
use super::{Context, Step, clipboard};
use crate::a11y::{Blind, NodeId, Sight};
use crate::config::Bucket;
use crate::desktop::{Action, Button, Event};
use crate::gate::Hints;
use crate::geometry::Point;
use crate::outcome::{Result, Status, invalid};
use crate::policy::{Control, Finding, KNOWN_APPS, Kind, Modifiers, Role, Surroundings};
use crate::scene::{InputTarget, Scene, WindowKind};
use crate::text::quoted;

/// Two clicks this close together are a double click to the app.
const DOUBLE_CLICK: Duration = Duration::from_millis(500);

pub fn step(cx: &Context, place: &mut Place, gesture: Gesture, target: &Target, held: Modifiers) -> Result<Step> {
    let (located, scene) =
        once_started(cx, || cx.scene().and_then(|scene| Ok((locate(cx, place, &scene, target)?, scene))))?;
    match located {
        Located::At(point, wanted) => at(cx, place, scene, gesture, (point, wanted), held),
        Located::After(step) => Ok(*step),
    }
}

/// `goal` is the point, and the control that has to be there if one was named.
pub fn at(
    cx: &Context,
    place: &mut Place,
    scene: Scene,
    gesture: Gesture,
    goal: (Point, Option<NodeId>),
    held: Modifiers,
) -> Result<Step> {
    let (point, wanted) = goal;
    let holding = cx.desktop().is_holding();
    let pressed = cx.session().pressed.clone().filter(|_| holding);
    match (gesture, place.progress.from) {
        (Gesture::Up, Some(from)) if !holding => return drag_between(cx, place, scene, from, point, held),
        (Gesture::Up, _) if !holding => return Err(invalid("The left button is not down.")),
        (Gesture::Click(..) | Gesture::Down, _) if holding => return Err(still_down()),
        _ => {}
    }
    let (scene, aim) = cx.aim(scene, Some(point))?;
    // Some file managers count clicks by their time alone, and would take these for a triple click.
    let early = cx.session().last_click.and_then(|(_, when)| DOUBLE_CLICK.checked_sub(when.elapsed()));
    let is_double = matches!(gesture, Gesture::Click(_, 2..)) && KNOWN_APPS.is_file_manager(&aim.app);
    if let Some(early) = early.filter(|_| is_double) {
        cx.sleep(early)?;
        return at(cx, place, cx.scene()?, gesture, (point, wanted), held);
    }
    let (verb, cost, events) = match gesture {
        Gesture::Move => ("move the pointer to", None, Vec::new()),
        Gesture::Scroll(direction, notches) => {
            ("scroll", Some((Bucket::Scrolls, 1)), vec![Event::Wheel(direction); notches as usize])
        }
        Gesture::Down => ("press", Some((Bucket::Clicks, 1)), vec![Event::Press(Button::Left)]),
        Gesture::Up => ("drop on", None, vec![Event::Release(Button::Left)]),
        Gesture::Click(button, count) => {
            let verb = match (button, count) {
                (Button::Right, _) => "right-click",
                (Button::Middle, _) => "middle-click",
                (_, 1) => "click",
                (_, 2) => "double-click",
                _ => "triple-click",
            };
            (verb, Some((Bucket::Clicks, 1)), clicks(button, count.into()))
        }
    };
    let events = holding_keys(held, point, events);
    let action = if holding { Action::Carry(aim.clone(), events) } else { Action::Send(aim.clone(), events) };
    let mut step = Step::aimed(&with_keys(held, verb), &scene, &aim, action);
    step.hints.cost = cost;
    if !cx.may_drive(&aim) {
        return Ok(step);
    }
    refuse_system_keys(held)?;
    if matches!(gesture, Gesture::Move | Gesture::Scroll(..)) {
        return Ok(step);
    }

    let reading = Reading::new(cx, &scene, &aim);
    if aim.on_frame {
        judge_frame(&mut step, &aim, point, gesture);
    } else {
        let sight = reading.sight();
        let missed = wanted.as_ref().is_some_and(|wanted| !sight.as_ref().is_ok_and(|sight| sight.reaches(wanted)));
        let is_plain = matches!(gesture, Gesture::Click(Button::Left, _)) && held == Modifiers::default();
        let row = sight.as_ref().ok().map(Sight::control).filter(|row| row.is_doubtful && wanted.is_some());
        place.named_row = row.map(|row| (row.label().to_owned(), is_plain));
        if (missed || matches!(sight, Err(Blind::Skewed)))
            && !matches!(sight, Err(Blind::Unplaced))
            && let Some(hover) = hover_first(cx, place, &scene, &aim)
        {
            return Ok(hover);
        }
        if let (true, Err(why @ Blind::Unplaced)) = (missed, &sight) {
            return Err(Status::Failed.because(format!("That cannot be clicked: {why}.")));
        } else if missed {
            return Err(Status::Stale.because("Something else is now in front of that control."));
        }
        // Chromium ignores a click on a dialog of its own that is younger than a double click.
        let is_own_button = |it: Control| it.role == Role::Button && it.in_dialog && !it.in_page;
        if KNOWN_APPS.is_chromium(&aim.window.app.name)
            && sight.as_ref().is_ok_and(|sight| is_own_button(sight.control()))
            && !std::mem::replace(&mut place.has_waited, true)
        {
            cx.sleep(DOUBLE_CLICK)?;
            return at(cx, place, cx.scene()?, gesture, (point, wanted), held);
        }
        match (gesture, pressed) {
            (Gesture::Up, pressed) => {
                place.progress.from = pressed.as_ref().map(|(from, _)| *from);
                let same = |(from, control): &(Point, Vec<String>)| match &sight {
                    Ok(sight) => *control == signature(&sight.control()),
                    Err(_) => control.is_empty() && from.is_near(point, 4),
                };
                // Letting go on the control that was pressed completes the click, which was judged then.
                if !pressed.as_ref().is_some_and(same) {
                    judge_drop(&reading, &mut step, &sight);
                }
            }
            _ => {
                let last = cx.session().last_click;
                let again = last.is_some_and(|(last, when)| last.is_near(point, 5) && when.elapsed() < DOUBLE_CLICK);
                if let Gesture::Click(button, count @ 2..) = gesture
                    && let Some(now) = one_by_one(cx, place, &sight, count.into())?
                {
                    step.action = Action::Send(aim.clone(), holding_keys(held, point, clicks(button, now)));
                    let is_first = place.progress.sent == 0;
                    judge_press(&reading, &mut step, &sight, Gesture::Click(button, 1), !is_first);
                    place.first_click.get_or_insert_with(Instant::now);
                    return Ok(step);
                }
                judge_press(&reading, &mut step, &sight, gesture, again);
            }
        }
        if gesture == Gesture::Down {
            place.then = Then::Pressed(point, sight.map(|sight| signature(&sight.control())).unwrap_or_default());
        }
    }
    match gesture {
        Gesture::Click(Button::Left, _) => place.then = Then::Clicked(point),
        Gesture::Down if aim.on_frame => place.then = Then::Pressed(point, Vec::new()),
        _ => {}
    }
    Ok(step)
}

pub fn drag(cx: &Context, place: &mut Place, from: &Target, to: &Target, held: Modifiers) -> Result<Step> {
    if cx.desktop().is_holding() {
        return Err(still_down());
    }
    let scene = cx.scene()?;
    match (locate(cx, place, &scene, from)?, locate(cx, place, &scene, to)?) {
        (Located::At(from, _), Located::At(to, _)) => drag_between(cx, place, scene, from, to, held),
        (_, Located::After(step)) | (Located::After(step), _) => Ok(*step),
    }
}

fn drag_between(
    cx: &Context,
    place: &mut Place,
    scene: Scene,
    from: Point,
    to: Point,
    held: Modifiers,
) -> Result<Step> {
    let (scene, start) = cx.aim(scene, Some(from))?;
    // While a window is dragged by its frame, the window manager has the pointer and no app gets anything.
    let end = if start.on_frame || !cx.may_drive(&start) { None } else { Some(cx.aim(scene.clone(), Some(to))?.1) };
    let keys = held.keys().map(|(_, key)| Event::KeyDown(key));
    let press = keys.chain([Event::Move(from), Event::Press(Button::Left)]).collect();
    let action = Action::Drag { from: start.clone(), press, to, onto: end.clone().map(Box::new) };
    let mut step = Step::aimed(&with_keys(held, "drop on"), &scene, end.as_ref().unwrap_or(&start), action)
        .costing(Bucket::Drags, 1);
    step.reach(&start);
    if ![&start].into_iter().chain(&end).all(|aim| cx.may_drive(aim)) {
        return Ok(step);
    }
    refuse_system_keys(held)?;
    let Some(end) = end else {
        step.binding.verb = "drag".into();
        judge_frame(&mut step, &start, from, Gesture::Down);
        return Ok(step);
    };

    let source = Reading::new(cx, &scene, &start);
    let grabbed = source.sight();
    if matches!(grabbed, Err(Blind::Skewed))
        && let Some(hover) = hover_first(cx, place, &scene, &start)
    {
        return Ok(hover);
    }
    // A split press that is being made up for was judged when it went down, and this step is about its release.
    if place.progress.from.is_none() {
        let mut pressing = Step::aimed("drag", &scene, &start, Action::Look);
        judge_press(&source, &mut pressing, &grabbed, Gesture::Down, false);
        if pressing.has_kind() {
            step.facts.findings.append(&mut pressing.facts.findings);
            (step.binding, step.description, step.facts.label) =
                (pressing.binding, pressing.description, pressing.facts.label);
            step.hints = Hints { cost: step.hints.cost, ..pressing.hints };
        }
    }
    let target = Reading::new(cx, &scene, &end);
    let first = step.has_kind().then(|| (step.binding.digest(), step.description.object.clone()));
    if !end.on_frame {
        judge_drop(&target, &mut step, &target.sight());
    }
    if let Some((digest, object)) = first {
        step.binding.unseen.push(digest);
        step.description.object = format!("{}, dragged from {object}", step.description.object);
    } else if let Some(grabbed) = grabbed.ok().filter(|_| step.has_kind() && place.progress.from.is_none()) {
        // Dragging something that is not selected leaves the selection where it is.
        let (item, selection) = (grabbed.control(), &mut step.binding.selection);
        if hides_items(&grabbed) && !grabbed.node().is_some_and(|node| node.is_selected() && item.is_doubtful) {
            *selection = vec!["the item where the drag starts, which the app does not name".into()];
            source.bind_unseen(&mut step);
        } else if item.role == Role::Item && !item.is_doubtful && !selection.iter().any(|name| name == item.label()) {
            *selection = vec![item.label().to_owned()];
        }
    }
    Ok(step)
}

/// After a click on a row that was named, in a list whose names cannot be believed: whether it is the one selected.
pub fn confirm_row(cx: &Context, name: &str) -> Result<()> {
    let (scene, aim) = cx.aim(cx.scene()?, None)?;
    let said = Reading::new(cx, &scene, &aim).selection().map(|it| it.said).unwrap_or_default();
    if said == [name] {
        return Ok(());
    }
    let what = format!(
        "The list had an old name on that row: the click has selected {}, and not {}.",
        quoted(&said.join("; ")),
        quoted(name)
    );
    Err(Status::Failed.because(what).followed_by("Use the app's Reload, and click again."))
}

/// How many of a double or triple click's clicks to send now, if the first has to be looked at before the next: a button
/// may give way to another, and a view that does not list its icons says what is there only once it is selected.
fn one_by_one(cx: &Context, place: &mut Place, sight: &Result<Sight, Blind>, count: usize) -> Result<Option<usize>> {
    let (sent, is_command) = (place.progress.sent, sight.as_ref().is_ok_and(|sight| sight.control().role.is_command()));
    if sent == 0 && !is_command && !sight.as_ref().is_ok_and(hides_items) {
        return Ok(None);
    }
    if sent == 0 || is_command {
        place.then = Then::Sent(1, count);
        return Ok(Some(1));
    }
    // Looking takes about as long as an app allows between two clicks, so the double click is made anew.
    place.then = Then::Sent(count - sent, count);
    cx.sleep(place.first_click.map_or(Duration::ZERO, |first| DOUBLE_CLICK.saturating_sub(first.elapsed())))?;
    Ok(Some(count))
}

fn hides_items(sight: &Sight) -> bool {
    let control = sight.control();
    control.is_doubtful
        || (matches!(control.role, Role::List | Role::Group) && sight.tree.within(sight.at(), Role::List).is_some())
}

fn clicks(button: Button, count: usize) -> Vec<Event> {
    [Event::Press(button), Event::Release(button)].repeat(count)
}

fn judge_press(reading: &Reading, step: &mut Step, sight: &Result<Sight, Blind>, gesture: Gesture, again: bool) {
    let (judge, control) = (reading.judge(), sight.as_ref().ok().map(Sight::control));
    if judge.is_shell(control.as_ref()) && reading.aim.window.is_main() {
        // The other buttons select text or open a menu, unless Shift or Ctrl turn them into something else.
        let pastes = match gesture {
            Gesture::Click(Button::Right, _) => KNOWN_APPS.pastes_on_right_click(&reading.aim.app),
            other => matches!(other, Gesture::Click(Button::Middle, _)),
        };
        step.description.object = "the terminal".into();
        step.facts
            .findings
            .extend(pastes.then(|| Finding::of(Kind::Execute, "in this terminal, that click pastes, which")));
        return reading.bind_unseen(step);
    }
    let (sight, control) = match (sight, control) {
        (Ok(sight), Some(control)) => (sight, control),
        (sight, _) => return reading.blind(step, sight.as_ref().err().copied()),
    };
    let controls: Vec<Control> = sight.targets.iter().map(|at| sight.tree.control(*at)).collect();
    // A right click opens a menu, except in a menu, where any button chooses.
    let is_right = matches!(gesture, Gesture::Click(Button::Right, _));
    if is_right && reading.aim.window.is_main() && control.role != Role::Canvas {
        return step.name(&control);
    }
    reading.press(step, sight, &controls);
    if matches!(gesture, Gesture::Click(Button::Middle, _)) && control.role.takes_text() {
        clipboard::paste(reading.cx, step, true);
    }
    step.hints.glow = sight.node().filter(|node| node.role.is_command()).and_then(|node| node.bounds);
    if again || matches!(gesture, Gesture::Click(Button::Left, 2..)) {
        let item = match control.role {
            // A view that does not name its items names the selected one in its status bar.
            _ if hides_items(sight) => reading.selection().and_then(|it| it.said.into_iter().next()),
            Role::Item => Some(control.label().to_owned()),
            _ => None,
        };
        if let Some(finding) = item.as_ref().and_then(|item| judge.open(item)) {
            step.facts.findings.push(finding);
            // What is selected until this click lands is something else.
            step.binding.selection.extend(item.filter(|_| !hides_items(sight)));
        }
        if control.in_chooser && control.role == Role::Item {
            reading.upload(step, &control, &[]);
        }
    }
    reading.conclude(step);
    // A status bar shows the highlighted item's help instead of the selection.
    step.binding.fleeting |= step.binding.selection == [control.description];
}

fn judge_drop(reading: &Reading, step: &mut Step, sight: &Result<Sight, Blind>) {
    let judge = reading.judge();
    match sight {
        Ok(sight) => {
            step.name(&sight.control());
            let controls = sight.targets.iter().map(|at| sight.tree.control(*at));
            step.facts.findings.extend(controls.flat_map(|control| judge.drop_on(&control, &Surroundings::default())));
            reading.conclude(step);
        }
        Err(_) if judge.terminal => {
            step.facts.findings.extend(judge.drop_on(&Control::default(), &Surroundings::default()))
        }
        Err(why) => reading.blind(step, Some(*why)),
    }
}

/// The title bar is the window manager's, and in no tree. A close button sits at one of its ends.
fn judge_frame(step: &mut Step, aim: &InputTarget, point: Point, gesture: Gesture) {
    let (inner, bar) = (aim.window.bounds, aim.window.bounds.y - aim.window.outer.y);
    let at_an_end = aim.on_close || point.y < inner.y && (point.x - inner.x).min(inner.right() - point.x) < bar * 3 / 2;
    step.description.object = if at_an_end { "the title bar's close button" } else { "the window's frame" }.into();
    step.binding.unseen.push(step.description.object.clone());
    step.facts.findings.extend(match gesture {
        Gesture::Click(Button::Right | Button::Middle, _) => {
            Some(Finding::unknown("what the window manager makes of this button cannot be read"))
        }
        Gesture::Up => None,
        // Closing a dialog is the same as Cancel.
        _ => (at_an_end && aim.window.kind != WindowKind::Dialog)
            .then(|| Finding::of(Kind::Discard, "closing the window")),
    });
}

/// A movement into the window, after which an app that was wrong about its positions is right. It is tried once.
fn hover_first(cx: &Context, place: &mut Place, scene: &Scene, aim: &InputTarget) -> Option<Step> {
    if !aim.window.is_main() || place.prepared.contains(&Preparation::Hover) {
        return None;
    }
    let middle = cx.desktop().aim(scene, Some(aim.window.bounds.centre())).ok().flatten();
    let aim = middle.as_ref().filter(|middle| middle.window.id == aim.window.id).unwrap_or(aim);
    let point = aim.at?;
    place.then = Then::Prepared(Preparation::Hover);
    let moves = vec![Event::Move(Point { x: point.x + 1, ..point }), Event::Move(point)];
    Some(Step::aimed("move the pointer to", scene, aim, Action::Send(aim.clone(), moves)).preparing())
}

fn signature(control: &Control) -> Vec<String> {
    vec![control.identity.clone(), control.label().to_owned()]
}

fn holding_keys(held: Modifiers, point: Point, events: Vec<Event>) -> Vec<Event> {
    let keys = || held.keys().map(|(_, key)| key);
    itertools::chain!([Event::Move(point)], keys().map(Event::KeyDown), events, keys().map(Event::KeyUp)).collect()
}

fn with_keys(held: Modifiers, verb: &str) -> String {
    held.keys().map(|(name, _)| name).chain([verb]).collect::<Vec<_>>().join("+")
}

fn refuse_system_keys(held: Modifiers) -> Result<()> {
    let refusal =
        || Status::AppNotAllowed.because("With Super held, the input would go to the desktop and not to the app.");
    if held.logo && !cfg!(target_os = "macos") { Err(refusal()) } else { Ok(()) }
}

fn still_down() -> crate::outcome::Refusal {
    invalid("The left button is still down: send left_mouse_up first.")
}
