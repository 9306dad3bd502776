//! `fill_form`: each field is focused, cleared and typed as a person would, in steps that are judged like any other.

use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::json;
use xkeysym::Keysym;

use super::job::{Place, Preparation, Then};
use super::ops::{Field, Gesture, Target};
use super::target::{self, Found, Located, plain};
use super::values::{flag, holds, keys_of_date};
use super::{Context, Step, keyboard, pointer};
use crate::a11y::{Node, Nudge, Scope, Tree, Wish};
use crate::config::Bucket;
use crate::desktop::{Action, Button};
use crate::outcome::{Refusal, Reply, Result, Status, invalid};
use crate::policy::{Chord, Modifiers, Role};
use crate::scene::{Scene, Window};
use crate::text::{quoted, suggestion};

/// How long an app may take to move the focus, or to show a value.
const CATCH_UP: Duration = Duration::from_millis(1000);

/// The phases of one field, as they are stored with a request.
const START: u8 = 0;
const CLICK: u8 = 1;
const FOCUSED: u8 = 2;
const CLEARED: u8 = 3;
const OPENED: u8 = 4;
const FINISHED: u8 = 5;

pub struct Form {
    fields: Vec<Field>,
    found: Vec<Option<Found>>,
    /// The window in front, as it was when labels were last looked up.
    read: Option<(Window, Rc<Tree>)>,
}

impl Form {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { found: vec![None; fields.len()], fields, read: None }
    }

    /// The next step for the current field. `None` once it has its value.
    pub fn step(&mut self, cx: &Context, place: &mut Place) -> Result<Option<Step>> {
        let (nth, phase) = (place.progress.op, place.progress.phase);
        if nth == 0 && phase == START {
            self.check_all(cx)?;
        }
        let (found, value) = (self.find(cx, nth)?, self.value(nth));
        let node = found.node();
        let mut step = match (phase, node.role) {
            (START, _) => return start(cx, place, &found, &value),
            (CLICK, role) if role.takes_text() => click(cx, place, cx.scene()?, &found, FOCUSED)?,
            (CLICK, Role::ComboBox) => click(cx, place, cx.scene()?, &found, OPENED)?,
            (CLICK, _) => click(cx, place, cx.scene()?, &found, FINISHED)?,
            (OPENED, _) => {
                let option =
                    until(cx, || Ok(option_in_popup(cx, &value)))?.ok_or_else(|| no_option(&found, &value, &[]))?;
                click(cx, place, cx.scene()?, &option, FINISHED)?
            }
            (FOCUSED, role) => {
                // Most fields select their text as they get the focus. Typing checks again where the focus is.
                if role.takes_text() && current(cx, &found, &value).is_some_and(|it| it.is_focused() && it.is_cleared())
                {
                    place.progress.phase = CLEARED;
                    return self.step(cx, place);
                }
                let (chord, next) = match role.takes_text() {
                    true => (Chord::shortcut(Keysym::a), CLEARED),
                    false => (Chord::plain(Keysym::space), FINISHED),
                };
                let unfocused =
                    || Status::Stale.because(format!("{} did not take the focus.", found.tree.control(found.at)));
                let step = until(cx, || keyboard::key_in(cx, chord, &node.id))?.ok_or_else(unfocused)?;
                let is_empty = || current(cx, &found, &value).is_some_and(|now| now.text.is_empty());
                if node.is_date() || (role.takes_text() && is_empty()) {
                    place.progress.phase = CLEARED;
                    return self.step(cx, place);
                }
                place.then = Then::Phase(next, next);
                step
            }
            (CLEARED, _) => {
                let value = if node.is_date() { date_keys(cx, &found, &value)? } else { value };
                let text: Vec<char> = if value.is_empty() { vec!['\x08'] } else { value.chars().collect() };
                let Some(step) = keyboard::text(cx, place, &text, Some(&node.id))? else { return Ok(None) };
                step
            }
            _ => return Ok(None),
        };
        step.description.secret |= is_private(cx, &found);
        Ok(Some(step))
    }

    /// Reads every field again at the end, since a later field can change an earlier one.
    pub fn read_back(&mut self, cx: &Context, reply: &mut Reply) -> Result<()> {
        cx.scene()?;
        let (start, mut results, mut wrong) = (Instant::now(), Vec::new(), Vec::new());
        for nth in 0..self.fields.len() {
            let (found, value) = (self.find(cx, nth)?, self.value(nth));
            let id = found.node().id;
            // Only the last value for a field, and the last choice among radio buttons, is meant to stay.
            if (nth + 1..self.fields.len()).any(|later| self.find(cx, later).is_ok_and(|later| later.node().id == id)) {
                continue;
            }
            let mut now = current(cx, &found, &value);
            while !now.as_ref().is_some_and(|now| holds(now, &value)) && start.elapsed() < CATCH_UP {
                cx.sleep(Duration::from_millis(10))?;
                now = current(cx, &found, &value);
            }
            let (label, right) =
                (found.tree.control(found.at).label().to_owned(), now.as_ref().is_some_and(|now| holds(now, &value)));
            let shown = now
                .filter(|_| !is_private(cx, &found))
                .map(|now| if is_choice(&now) { json!(now.is_checked()) } else { json!(now.text) });
            results.push(json!({"label": label, "value": shown, "matches": right}));
            wrong.extend((!right).then(|| quoted(&label)));
        }
        if !wrong.is_empty() {
            let what = format!("Every field was filled in, but these now hold something else: {}.", wrong.join(", "));
            return Err(Status::Failed.because(what).with("fields", results));
        }
        reply.set("fields", results);
        Ok(())
    }

    /// Finds what is wrong with the call before the first key. A field that a choice brings up cannot be found yet.
    fn check_all(&mut self, cx: &Context) -> Result<()> {
        let mut may_appear = false;
        for nth in 0..self.fields.len() {
            match self.find(cx, nth) {
                Ok(found) => {
                    check(&found, &self.value(nth))?;
                    may_appear |= !found.node().role.takes_text();
                }
                Err(refusal) if may_appear && refusal.status == Status::NotFound => {}
                Err(refusal) => return Err(refusal),
            }
        }
        Ok(())
    }

    fn value(&self, nth: usize) -> String {
        let value = self.fields.get(nth).map(|field| field.value.clone()).unwrap_or_default();
        // {label: Size, value: Large} means the radio button "Large".
        let names_it = |found: &Found| found.node().role == Role::Radio && plain(&found.node().name) == plain(&value);
        if self.found.get(nth).is_some_and(|found| found.as_ref().is_some_and(names_it)) {
            "true".into()
        } else {
            value
        }
    }

    fn find(&mut self, cx: &Context, nth: usize) -> Result<Found> {
        if let Some(Some(found)) = self.found.get(nth) {
            return Ok(found.clone());
        }
        let field = self.fields.get(nth).cloned().ok_or_else(|| Status::Failed.because("There is no such field."))?;
        let found = match &field.target {
            Target::Label(label, _) => match self.read.is_some().then(|| self.by_label(cx, label, &field.value)) {
                Some(Ok(found)) => found,
                _ => {
                    let scene = cx.scene()?;
                    let (window, wish) =
                        (target::in_front(cx, &scene)?, Wish { contents: true, ..Wish::just(Scope::Present) });
                    let tree = cx.desktop().reader(Some(window)).and_then(|reader| reader.window(&scene, window, wish));
                    self.read = Some((window.clone(), tree.map_err(target::unreadable)?.into()));
                    self.by_label(cx, label, &field.value)?
                }
            },
            Target::Ref(name) => target::by_ref(cx, &cx.scene()?, name)?,
            _ => return Err(invalid("A field needs `label` or `ref`.")),
        };
        self.found.iter_mut().skip(nth).take(1).for_each(|slot| *slot = Some(found.clone()));
        Ok(found)
    }

    fn by_label(&self, cx: &Context, label: &str, value: &str) -> Result<Found> {
        let Some((window, tree)) = &self.read else { return Err(target::not_found(label, [])) };
        let mut matches = target::labelled(tree, label, is_fillable);
        if matches.is_empty() {
            // The label may be that of a group of radio buttons: take the nearest one after it that has the value.
            let radios = target::labelled(tree, value, |node| node.role == Role::Radio);
            let group = tree.all().find(|(_, node)| plain(&node.name) == plain(label)).map(|(at, _)| at);
            matches.extend(group.and_then(|group| radios.iter().find(|radio| **radio > group).or(radios.last())));
        }
        let only = match matches.len() {
            ..2 => matches.pop(),
            _ => target::one_of(cx, &cx.scene()?, window, tree, label, &matches)?,
        };
        let fields = tree.all().filter(|(_, node)| only.is_none() && is_fillable(node));
        let labels: Vec<String> = fields.map(|(at, _)| tree.control(at).label().to_owned()).collect();
        let at = only.ok_or_else(|| target::not_found(label, labels.iter().map(String::as_str)))?;
        Ok(Found { window: window.clone(), tree: tree.clone(), at })
    }
}

fn start(cx: &Context, place: &mut Place, found: &Found, value: &str) -> Result<Option<Step>> {
    check(found, value)?;
    let (scene, node, mut first_part) = (cx.scene()?, found.node(), None);
    let window =
        scene.window(found.window.id).ok_or_else(|| Status::Stale.because("The form's window has been closed."))?;
    if scene.focus != Some(window.id) && window.is_main() && !place.prepared.contains(&Preparation::Raise) {
        place.then = Then::Prepared(Preparation::Raise);
        return Ok(Some(Step::input("focus", &scene, window, Action::Activate(window.clone())).preparing()));
    }
    let (scene, aim) = cx.aim(scene.clone(), None)?;
    if cx.may_drive(&aim) {
        if aim.window.pid != window.pid {
            return Err(Status::Stale.because("Another app has come to the front."));
        }
        let now = current(cx, found, value)
            .ok_or_else(|| Status::Stale.because(format!("{} is gone.", found.tree.control(found.at))))?;
        if holds(&now, value) && !is_private(cx, found) {
            return Ok(None);
        }
        if !now.is_enabled() {
            return Err(Status::Failed.because(format!("{} is disabled.", found.tree.control(found.at))));
        }
        first_part = now.first_part;
    }
    let (verb, nudge, then) = match node.role {
        Role::ComboBox => match choose(cx, found, value)? {
            Some(nudge) => ("choose in", nudge, Then::Phase(FINISHED, CLICK)),
            None => ("focus", Nudge::Focus(node.id), Then::Phase(CLICK, CLICK)),
        },
        _ => ("focus", Nudge::Focus(first_part.unwrap_or(node.id)), Then::Phase(FOCUSED, CLICK)),
    };
    place.then = then;
    let mut step = Step::aimed(verb, &scene, &aim, Action::Nudge(aim.clone(), nudge)).costing(Bucket::Keystrokes, 1);
    step.name(&found.tree.control(found.at));
    Ok(Some(step))
}

/// `None` if the drop-down has to be opened before its options can be seen.
fn choose(cx: &Context, found: &Found, value: &str) -> Result<Option<Nudge>> {
    let list = found.node().id;
    let wish = Wish { contents: true, ..Wish::just(Scope::Folded) };
    let tree =
        cx.desktop().reader(None).map(|reader| reader.part(&found.tree, &list, wish)).map_err(target::unreadable)?;
    let options: Vec<&Node> =
        tree.nodes.iter().filter(|node| matches!(node.role, Role::MenuItem | Role::Item)).collect();
    let exact = options.iter().position(|option| option.name == value);
    match exact.or_else(|| options.iter().position(|option| plain(&option.name) == plain(value))) {
        Some(nth) => Ok(options.get(nth).map(|option| Nudge::Choose { list, nth, option: option.id.clone() })),
        None if options.iter().all(|option| option.name.is_empty()) => Ok(None),
        None => Err(no_option(found, value, &options.iter().map(|option| option.name.as_str()).collect::<Vec<_>>())),
    }
}

fn option_in_popup(cx: &Context, value: &str) -> Option<Found> {
    target::by_label(cx, &cx.scene().ok()?, value, None).ok().filter(|option| !option.window.is_main())
}

fn click(cx: &Context, place: &mut Place, scene: Scene, found: &Found, next: u8) -> Result<Step> {
    // It may have been scrolled since it was found.
    let window = scene.window(found.window.id).unwrap_or(&found.window).clone();
    let fresh = cx.desktop().reader(Some(&window)).and_then(|reader| reader.again(&scene, &window, &found.node().id));
    let found =
        fresh.ok().flatten().map_or_else(|| found.clone(), |(tree, at)| Found { window, tree: tree.into(), at });
    let mut step = match target::reach(cx, place, &scene, &found)? {
        Located::At(point, wanted) => {
            pointer::at(cx, place, scene, Gesture::Click(Button::Left, 1), (point, wanted), Modifiers::default())?
        }
        Located::After(step) => *step,
    };
    if !step.only_prepares() {
        place.then = Then::Phase(next, next);
        step.hints.glow = None;
    }
    Ok(step)
}

fn check(found: &Found, value: &str) -> Result<()> {
    let (node, control) = (found.node(), found.tree.control(found.at));
    let problem = match node.role {
        _ if !is_fillable(&node) => "is no field, check box, radio button or drop-down",
        Role::CheckBox if flag(value).is_none() => "takes true or false",
        Role::Radio if flag(value) != Some(true) => "can only be set to true; choose another to clear it",
        // There it would be the Enter key, and submit.
        _ if value.contains('\n') && !control.multiline => "takes a single line",
        _ => return Ok(()),
    };
    Err(invalid(format!("Nothing more was filled in: {control} {problem}.")))
}

fn date_keys(cx: &Context, found: &Found, value: &str) -> Result<String> {
    current(cx, found, value).and_then(|now| keys_of_date(&now.date_parts, value)).ok_or_else(|| {
        let (control, form) = (found.tree.control(found.at), "as it shows one, or a date as 2031-12-24");
        invalid(format!("Nothing more was filled in: {control} takes a value {form}."))
    })
}

fn no_option(found: &Found, value: &str, options: &[&str]) -> Refusal {
    let hint = suggestion(value, options.iter().copied());
    let what = format!("There is no option {} in {}.{hint}", quoted(value), found.tree.control(found.at));
    Status::NotFound.because(what).with("options", options.iter().take(100).collect::<Vec<_>>())
}

fn current(cx: &Context, found: &Found, value: &str) -> Option<Node> {
    cx.desktop().reader(None).ok()?.value(&found.tree, &found.node().id, value.chars().count() + 200)
}

fn is_choice(node: &Node) -> bool {
    matches!(node.role, Role::CheckBox | Role::Radio)
}

fn is_fillable(node: &Node) -> bool {
    is_choice(node) || matches!(node.role, Role::Field | Role::Password | Role::ComboBox)
}

fn is_private(cx: &Context, found: &Found) -> bool {
    let (lexicon, control) = (&cx.settings.lexicon, found.tree.control(found.at));
    control.role == Role::Password
        || (control.role == Role::Field
            && (lexicon.is_password_field(control.label()) || lexicon.is_card_field(control.label())))
}

fn until<T>(cx: &Context, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let start = Instant::now();
    loop {
        match ready()? {
            None if start.elapsed() < CATCH_UP => cx.sleep(Duration::from_millis(2))?,
            done => return Ok(done),
        }
    }
}
