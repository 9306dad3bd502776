//! Observes keys and text: who would get them, and which control they would press.

use std::time::{Duration, Instant};

use itertools::Itertools;
use xkeysym::Keysym;

use super::focus::Focus;
use super::job::{Place, Then};
use super::reading::Reading;
use super::{Context, Step, browser, clipboard, secret};
use crate::a11y::{Blind, NodeId, Sight};
use crate::config::Bucket;
use crate::desktop::{Action, Event, Fresh};
use crate::gate::Stage;
use crate::outcome::{Result, Status};
use crate::policy::{Chord, Control, Finding, Kind, Modifiers, Reach, Role, pick};
use crate::scene::InputTarget;

/// The most characters sent on one look at the focus.
const RUN: usize = 64;
/// How many the back end is told of, so that it can get ready for them all at once.
const AHEAD: usize = 1000;
const LONGEST_ADDRESS: usize = 4096;

/// The next of `chords`.
pub fn key(cx: &Context, place: &mut Place, chords: &[Chord]) -> Result<Option<Step>> {
    let Some(&chord) = chords.get(place.progress.sent) else { return Ok(None) };
    place.then = Then::Sent(1, chords.len());
    press(cx, &Focus::read(cx, Fresh::States, None)?, chord, tap(chord), true).map(Some)
}

/// A key for the control that a form has just given the focus.
pub fn key_in(cx: &Context, chord: Chord, field: &NodeId) -> Result<Option<Step>> {
    let focus = Focus::read(cx, Fresh::States, Some(field))?;
    (focus.is_on(field) || !cx.may_drive(&focus.aim)).then(|| press(cx, &focus, chord, tap(chord), true)).transpose()
}

/// Also true if input is going to be refused anyway.
pub fn has_focus(cx: &Context, field: &NodeId) -> Result<bool> {
    Focus::read(cx, Fresh::Order, Some(field)).map(|focus| focus.is_on(field) || !cx.may_drive(&focus.aim))
}

pub fn hold(cx: &Context, place: &mut Place, chord: Chord, span: Duration) -> Result<Step> {
    let focus = Focus::read(cx, Fresh::States, None)?;
    place.then = Then::Held(span, Box::new(focus.aim.clone()));
    let mut step = press(cx, &focus, chord, down(chord).collect(), true)?;
    step.binding.verb = step.binding.verb.replacen("press", "hold", 1);
    // A key that is held repeats, and the repeats reach whatever the first press brings up.
    let in_text = focus
        .control()
        .is_some_and(|control| control.role.takes_text() && (control.multiline || !chord.is(Keysym::Return)));
    let activates = chord.is(Keysym::Return) || chord.letter().is_some() || step.has_kind();
    if activates && span > Duration::from_millis(200) && (!in_text || chord.modifiers.command()) {
        step.facts
            .findings
            .push(Finding::unknown("a held key repeats, and what the repeats would press cannot be read"));
    }
    let repeats = if chord.key.is_some() { (span.as_secs_f64() * 25.0) as u32 } else { 0 };
    Ok(step.costing(Bucket::Keystrokes, 1 + repeats))
}

/// A key that is down repeats into whatever has the focus, so it has to come up as soon as that changes.
pub fn watch_held(cx: &Context, span: Duration, aim: &InputTarget) -> Result<()> {
    let start = Instant::now();
    let let_go = |why: &str| format!("{why} after {} ms, so the key was let go.", start.elapsed().as_millis());
    while let Some(left) = span.checked_sub(start.elapsed()) {
        cx.sleep(left.min(Duration::from_millis(5)))?;
        if cx.person.is_active() {
            // Their input may have been the stop key.
            cx.check()?;
            return Err(Status::HumanActive.because(let_go("The person took over")));
        } else if cx.is_outdated()? {
            return Err(Status::Interrupted.because(let_go("The config changed")));
        } else if !cx.desktop().still_holds(aim) {
            return Err(Status::Interrupted
                .because(format!("The focus moved after {} ms, so the key was let go.", start.elapsed().as_millis())));
        }
    }
    Ok(())
}

/// The next run of characters, or the next control character. `field` has to have the focus, if it is given.
pub fn text(cx: &Context, place: &mut Place, text: &[char], field: Option<&NodeId>) -> Result<Option<Step>> {
    let (before, rest) = text.split_at(place.progress.sent.min(text.len()));
    let Some(&first) = rest.first() else { return Ok(None) };
    let continues = before.last().is_some_and(|last| !last.is_control());
    // Wherever the characters before have sent the focus, only a space or a control character presses anything there.
    let is_inert = continues && first != ' ' && !first.is_control();
    let focus = Focus::read(cx, if is_inert { Fresh::Order } else { Fresh::States }, field)?;
    let moved =
        place.typing_in.replace(focus.aim.window.id).is_some_and(|last| continues && last != focus.aim.window.id);
    if moved || field.is_some_and(|field| cx.may_drive(&focus.aim) && !focus.is_on(field)) {
        return Err(Status::Stale.because("The focus moved away."));
    }

    let (reading, control) = (Reading::new(cx, &focus.scene, &focus.aim), focus.control());
    let judge = reading.judge();
    let shell = judge.is_shell(control.as_ref());
    let takes_text = control.as_ref().is_none_or(|control| control.role.takes_text() || control.role == Role::Canvas);
    let field = focus.sight.as_ref().ok().filter(|_| focus.menu.is_none()).map(|sight| (&sight.tree, sight.at()));
    let secret = place.secret.as_ref().map(|name| secret::using(cx, name, field));
    if secret.is_none() && (first.is_control() || !(shell || takes_text)) {
        place.then = Then::Sent(1, text.len());
        return press(cx, &focus, Chord::typing(first), tap(Chord::typing(first)), false).map(Some);
    }

    // A field for a code may pass the focus on to a button once it is full, and a space would press that.
    let follows_digit =
        |at: usize| at.checked_sub(1).and_then(|before| rest.get(before)).is_some_and(char::is_ascii_digit);
    let is_one_line = control.as_ref().is_some_and(|field| !field.multiline && !shell);
    let ends_run = |(at, c): &(usize, &char)| c.is_control() || (**c == ' ' && follows_digit(*at) && is_one_line);
    let run = rest.iter().enumerate().take_while(|next| !ends_run(next)).take(RUN.min(cx.keystrokes.max(1) as usize));
    let ahead = rest.iter().take(AHEAD).filter(|c| !c.is_control());
    let mut keys: Vec<Keysym> = ahead.map(|c| Keysym::from_char(*c)).collect();
    keys.truncate(cx.desktop().room(&keys)?.min(run.count()));
    place.then = Then::Sent(keys.len(), text.len());
    let events = keys.iter().flat_map(|key| [Event::KeyDown(*key), Event::KeyUp(*key)]).collect();
    let step = Step::aimed("type into", &focus.scene, &focus.aim, Action::Send(focus.aim.clone(), events));
    let mut step = step.costing(Bucket::Keystrokes, keys.len() as u32);
    (step.description.secret, step.facts.browsing.secret) = (secret.is_some(), secret);
    step.stage = if continues { Stage::Continues } else { Stage::Acts };
    if !cx.may_drive(&focus.aim) {
        return Ok(Some(step));
    }
    focus.describe(&reading, &mut step);
    match control.filter(|control| control.role != Role::Canvas) {
        // The config has said where a secret goes, and the gate holds it to that.
        _ if shell || place.secret.is_some() => {}
        Some(field) => step.facts.findings.extend(judge.edit(&field).into_iter().filter(|_| field.role != Role::Sheet)),
        None => reading.blind(&mut step, Some(focus.sight.as_ref().err().copied().unwrap_or(Blind::NotOnBus))),
    }
    // An approval to type is for this text alone.
    step.binding.fleeting = true;
    Ok(Some(step))
}

/// `named` is false for a character of typed text, which no card or record may show.
fn press(cx: &Context, focus: &Focus, sent: Chord, events: Vec<Event>, named: bool) -> Result<Step> {
    let Focus { scene, aim, .. } = focus;
    let mut step =
        Step::aimed("press a key on", scene, aim, Action::Send(aim.clone(), events)).costing(Bucket::Keystrokes, 1);
    if !cx.may_drive(aim) {
        return Ok(step);
    }
    let spellings = if sent.modifiers == Modifiers::default() { Vec::new() } else { cx.desktop().received(sent)? };
    let chord = spellings.first().copied().filter(|_| !sent.belongs_to_system()).unwrap_or(sent);
    step.facts.keys = Some(chord);
    if chord.belongs_to_system() {
        return Ok(step);
    }
    let (reading, control) = (Reading::new(cx, scene, aim), focus.control());
    let judge = reading.judge();
    let mut reach = judge.reach(chord, control.as_ref());
    // The window manager takes Alt+F4 too, but only to close the window in front.
    let closes =
        matches!(&reach, Reach::Known(found) if found.iter().any(|finding| finding.kind == Some(Kind::Discard)));
    let may_be_taken = chord.character().is_none() && !closes;
    if may_be_taken && cx.desktop().is_taken(sent, &aim.window)? {
        return Err(Status::AppNotAllowed
            .because(format!("The desktop takes {chord} for itself, so it would not reach the app.")));
    }
    let is_saved =
        cx.session().saved.is_some_and(|(pid, when)| pid == aim.window.pid && !cx.person.has_acted_since(when));
    if is_saved && judge.closes_saved(chord, control.as_ref(), &aim.window.title) {
        reach = Reach::Known(Vec::new());
    }

    focus.describe(&reading, &mut step);
    step.hints.read_only &= chord.character().is_some() || chord.pastes();
    step.description.secret |=
        !named && chord.character().is_some() && !control.as_ref().is_some_and(|it| it.in_chooser);
    if chord.character().is_none() || !step.description.secret {
        step.binding.verb = format!("press {chord} on");
    }
    let opens = matches!(reach, Reach::Default | Reach::Selection);
    if chord.pastes() {
        clipboard::paste(cx, &mut step, false);
    }
    let is_bar = step.hints.is_aside && control.as_ref().is_some_and(|it| it.role == Role::Field && !it.in_chooser);
    let reaches_control = !matches!(reach, Reach::Known(_));
    match (reach, &focus.sight, control) {
        (_, Ok(sight), _) if chord.character().is_some() && sight.tree.upwards(sight.at()).any(|it| it.1.suggests) => {
            step.facts.findings.push(Finding::unknown("a suggestion is highlighted, so its field cannot be read"))
        }
        (Reach::Known(found), Err(why), _) => {
            step.facts.findings.extend(found);
            if step.facts.findings.iter().any(|finding| finding.kind == Some(Kind::Unknown)) {
                reading.blind(&mut step, Some(*why));
            }
            return Ok(step);
        }
        (Reach::Known(found), ..) => step.facts.findings.extend(found),
        (Reach::Fills, Ok(_), _) => reading.replace_selection(&mut step),
        (Reach::Focus, Ok(sight), _) => reading.press(&mut step, sight, &[sight.control()]),
        (Reach::Selection, Ok(sight), _) => {
            if chord.is(Keysym::space) {
                reading.press(&mut step, sight, &[sight.control()]);
            }
            reading.open_selection(&mut step);
        }
        // Enter closes Chromium's colour picker, and does not reach the form around it.
        (Reach::Default, Ok(sight), _) if sight.tree.upwards(sight.at()).skip(1).any(|it| it.1.is_swatch) => {}
        (Reach::Default, Ok(sight), Some(control)) => {
            press_default(&reading, &mut step, sight, chord, &control);
            // Ctrl+Enter may be a shortcut too, such as the one that runs a query.
            if chord.modifiers.command() && !control.in_page && !control.in_dialog && !step.has_kind() {
                press_binding(&reading, &mut step, sight, &spellings, None);
            }
        }
        (Reach::Binding, Ok(sight), _) => {
            press_binding(&reading, &mut step, sight, &[&[chord], &spellings[..]].concat(), focus.menu.as_deref())
        }
        _ => step.facts.findings.push(Finding::unknown("the control that has the focus cannot be read")),
    }
    if let Some(sight) = focus.sight.as_ref().ok().filter(|_| is_bar && chord.is(Keysym::Return) && browser::guards(cx))
    {
        let id = sight.node().map(|node| node.id.clone()).unwrap_or_default();
        let bar = cx.desktop().reader(None).ok().and_then(|reader| reader.value(&sight.tree, &id, LONGEST_ADDRESS));
        browser::enter(cx, &mut step, &bar.unwrap_or_default().text);
    }
    if let Some(chooser) = focus.control().filter(|control| control.in_chooser && opens) {
        reading.upload(&mut step, &chooser, &[]);
    }
    // A shape is in no list, so the window's selected rows are something else.
    let is_listed =
        |sight: &Sight| sight.tree.within(sight.at(), Role::List).is_some() || sight.tree.is_web(sight.at());
    if step.binding.role == Some(Role::Item) && step.has_kind() && focus.sight.as_ref().is_ok_and(|it| !is_listed(it)) {
        step.binding.selection = vec!["what is selected in the document".into()];
        reading.bind_unseen(&mut step);
    }
    reading.conclude(&mut step);
    step.hints.presses_button =
        reaches_control && step.binding.role == Some(Role::Button) && chord.character().is_none_or(|c| c == ' ');
    // A status bar shows the highlighted item's help instead of the selection.
    step.binding.fleeting |=
        focus.sight.as_ref().is_ok_and(|sight| step.binding.selection == [sight.control().description]);
    Ok(step)
}

/// Enter on something that is no button: it opens the item, and presses the default button or submits the form.
fn press_default(reading: &Reading, step: &mut Step, sight: &Sight, chord: Chord, focus: &Control) {
    let judge = reading.judge();
    let Ok(region) = reading.cx.desktop().reader(None).map(|reader| reader.region(sight, false)) else {
        return step.facts.findings.push(Finding::unknown(Blind::NoBus.to_string()));
    };
    let (mut around, buttons, nearby) = (region.surroundings(), region.buttons(), region.nearby());
    if judge.breaks_line(chord, focus, &around) {
        return step.facts.findings.extend(judge.edit(focus));
    }
    let defaults = judge.defaults(chord, focus, &buttons, &nearby);
    if let Some(first) = defaults.first() {
        around = judge.with_prompt(first, around);
    }
    for button in &defaults {
        let found = judge.press(button, &around);
        if !step.has_kind() && (!found.is_empty() || defaults.len() == 1) {
            step.name(button);
        }
        step.facts.findings.extend(found);
    }
    if focus.multiline {
        step.facts.findings.extend(judge.edit(focus));
    } else if focus.role.takes_text() || around.incomplete {
        step.facts.findings.extend(judge.submit(&around));
    }
    step.surround(&judge, &around);
    // Some icon views never say that they have the focus.
    let is_in_list = sight.tree.within(sight.at(), Role::List).is_some();
    if !focus.in_dialog && (matches!(focus.role, Role::Window | Role::Group) || is_in_list) {
        reading.open_selection(step);
    }
}

/// A key that may be some control's mnemonic or shortcut, by any of its `spellings`.
fn press_binding(reading: &Reading, step: &mut Step, sight: &Sight, spellings: &[Chord], menu: Option<&[Control]>) {
    let picked = |shown: &[Control], folded: &[Control]| -> Vec<Control> {
        let all = spellings.iter().flat_map(|chord| pick(*chord, menu.is_some(), shown, folded));
        all.unique_by(|control| std::ptr::from_ref(*control)).cloned().collect()
    };
    let (shown, folded) = match menu {
        Some(items) => (items.to_vec(), Vec::new()),
        None => {
            let mut desktop = reading.cx.desktop();
            let read = desktop.reader(None).ok().and_then(|reader| {
                let region = Some(reader.region(sight, true)).filter(|region| region.is_complete())?;
                let shown = region.commands();
                // The closed menus take long to read, and matter only if nothing on the screen has the key.
                let folded =
                    if picked(&shown, &[]).is_empty() { reader.folded(&region, spellings)? } else { Vec::new() };
                Some((shown, folded))
            });
            let Some(read) = read else {
                return step.facts.findings.push(Finding::unknown("the window's shortcuts could not be read in full"));
            };
            read
        }
    };
    let picked = picked(&shown, &folded);
    if picked.is_empty() && menu.is_none() {
        step.facts.findings.extend(spellings.first().and_then(|it| reading.judge().unlisted(*it, &sight.control())));
    }
    reading.press(step, sight, &picked);
}

fn down(chord: Chord) -> impl Iterator<Item = Event> {
    chord.modifiers.keys().map(|(_, key)| key).chain(chord.key).map(Event::KeyDown)
}

pub fn tap(chord: Chord) -> Vec<Event> {
    let up = chord.key.into_iter().chain(chord.modifiers.keys().map(|(_, key)| key)).map(Event::KeyUp);
    down(chord).chain(up).collect()
}
