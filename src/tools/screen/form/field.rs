//! The steps that give one field its value.

use std::time::{Duration, Instant};

use xkeysym::Keysym;

use super::is_fillable;
use super::values::{self, flag};
use crate::a11y::{Node, NodeId, Nudge, Scope, Wish};
use crate::config::Bucket;
use crate::desktop::{Action, Button, Fresh};
use crate::outcome::{Refusal, Result, Status, invalid};
use crate::policy::{Chord, Control, Modifiers, Role};
use crate::text::{quoted, suggestion};
use crate::tools::screen::job::{Place, Preparation, Then};
use crate::tools::screen::ops::Gesture;
use crate::tools::screen::reading::Reading;
use crate::tools::screen::target::{self, Found, Located, plain};
use crate::tools::screen::{Context, Step, handing, keyboard, pointer};

/// How long an app may take to move the focus, or to show a value.
pub const CATCH_UP: Duration = Duration::from_millis(1000);

/// Pages shrink a file field to this many pixels, to show a label of their own in its place.
const HIDDEN: i32 = 4;

/// The phases of one field, as they are stored with a request. Those of a picker lie between these and the parts'.
pub const START: u8 = 0;
const CLICK: u8 = 1;
const FOCUSED: u8 = 2;
const CLEARED: u8 = 3;
const OPENED: u8 = 4;
pub const FINISHED: u8 = 5;
pub const PICKER: u8 = 6;
/// Two for each part of a date, and one for each option of a list.
const PARTS: u8 = 32;

pub struct Filling<'a> {
    pub cx: &'a Context<'a>,
    pub found: &'a Found,
    pub value: &'a str,
}

impl Filling<'_> {
    /// `None` once it has its value.
    pub fn step(&self, place: &mut Place) -> Result<Option<Step>> {
        let (cx, found, node) = (self.cx, self.found, self.found.node());
        Ok(Some(match (place.progress.phase, node.role) {
            (START, _) => return self.start(place),
            (CLICK, role) if role.takes_text() => self.click(place, found, FOCUSED)?,
            (CLICK, Role::ComboBox) => self.click(place, found, OPENED)?,
            (CLICK, Role::Slider) => return Err(Status::Failed.because(format!("{} cannot be set.", found.control()))),
            (CLICK, _) => self.click(place, found, FINISHED)?,
            (OPENED, _) => {
                let in_popup = || Ok(target::option_in_popup(cx, self.value)?.or_else(|| self.option_in_page()));
                let option = self.until(CATCH_UP, in_popup)?.ok_or_else(|| self.no_option(self.value, &[]))?;
                self.click(place, &option, FINISHED)?
            }
            (FOCUSED, role) if role.takes_text() => match self.select_all(place, found, CLEARED)? {
                Some(step) => step,
                None => return self.go_to(place, CLEARED),
            },
            (FOCUSED, _) => {
                let next = if found.control().opens_picker { PICKER } else { FINISHED };
                place.then = Then::Phase(next, next);
                self.key_in(found, Chord::plain(Keysym::space))?
            }
            (CLEARED, _) => return self.write(place, self.value, Some(&node.id)),
            (FINISHED, _) => return Ok(None),
            (PARTS.., Role::List) => return self.next_option(place),
            (PARTS.., _) => return self.next_part(place),
            _ => return self.pick(place),
        }))
    }

    /// Finds what is wrong with the value without touching the field.
    pub fn check(&self) -> Result<()> {
        let (node, control, value) = (self.found.node(), self.found.control(), self.value);
        let problem = match node.role {
            _ if !is_fillable(&node) => "is no field, check box, radio button or drop-down",
            Role::Radio if flag(value) != Some(true) => "can only be set to true; choose another to clear it",
            _ if node.is_choice() && flag(value).is_none() => "takes true or false",
            Role::Slider if values::number(value).is_none() => "takes a number",
            Role::List => return self.options().and_then(|options| self.chosen(&options)).map(drop),
            _ if node.is_swatch && values::colour(value).is_none() => "takes a colour as #1a2b3c",
            _ if node.attached.is_some() && value.is_empty() => return Ok(()),
            _ if node.attached.is_some() && handing::named_file(self.cx, value)?.path.is_dir() => "takes a file",
            _ if node.is_date() && self.current().is_none_or(|now| values::date(&now.date_parts, value).is_none()) => {
                "takes a value as it shows one, or as 2031-12-24, 21:30, 2031-12-24T21:30, 2031-12 or 2031-W52"
            }
            // There it would be the Enter key, and submit.
            _ if value.contains('\n') && !control.multiline => "takes a single line",
            _ => return Ok(()),
        };
        Err(invalid(format!("Nothing more was filled in: {control} {problem}.")))
    }

    pub fn current(&self) -> Option<Node> {
        self.read(self.found)
    }

    pub fn holds(&self, now: &Node) -> bool {
        match now.attached.as_deref() {
            // An empty value leaves the field alone, since a browser has no way to clear it.
            Some(_) if self.value.is_empty() => true,
            // Firefox cuts the name to the width of a hidden field. The chooser was seen to take it.
            Some("…") => true,
            Some(state) => handing::named_file(self.cx, self.value)
                .is_ok_and(|file| file.path.file_name().is_some_and(|name| state.ends_with(&*name.to_string_lossy()))),
            // Only its pixels tell, and they were looked at while it was in view.
            None if now.is_swatch => true,
            None => values::holds(now, self.value),
        }
    }

    pub fn is_private(&self) -> bool {
        let (lexicon, control) = (&self.cx.settings.lexicon, self.found.control());
        let is_named = || lexicon.is_password_field(control.label()) || lexicon.is_card_field(control.label());
        control.role == Role::Password || (control.role == Role::Field && is_named())
    }

    fn start(&self, place: &mut Place) -> Result<Option<Step>> {
        self.check()?;
        let (cx, found, node) = (self.cx, self.found, self.found.node());
        let scene = cx.scene_with(Fresh::States)?;
        let closed = || Status::Stale.because("The form's window has been closed.");
        let window = scene.window(found.window.id).ok_or_else(closed)?;
        if scene.focus != Some(window.id) && window.is_main() && !place.prepared.contains(&Preparation::Raise) {
            place.then = Then::Prepared(Preparation::Raise);
            return Ok(Some(Step::input("focus", &scene, window, Action::Activate(window.clone())).preparing()));
        }
        let (scene, aim) = cx.aim(scene.clone(), None)?;
        let picks = found.control().opens_picker && !self.value.is_empty();
        if cx.may_drive(&aim) {
            if aim.window.pid != window.pid {
                return Err(Status::Stale.because("Another app has come to the front."));
            }
            let now = self.current().ok_or_else(|| Status::Stale.because(format!("{} is gone.", found.control())))?;
            if self.holds(&now) && (self.value.is_empty() || !self.is_private()) && !picks {
                return Ok(None);
            } else if !now.is_enabled() {
                return Err(Status::Failed.because(format!("{} is disabled.", found.control())));
            } else if picks && now.bounds.is_none_or(|it| it.w.min(it.h) <= HIDDEN) {
                return self.focus(place, &node.id, FOCUSED).map(Some);
            } else if picks {
                return self.click(place, found, PICKER).map(Some);
            } else if node.is_date() || node.role == Role::List {
                return self.go_to(place, PARTS);
            }
        }
        let (verb, nudge, then) = match (node.role, values::number(self.value)) {
            (Role::ComboBox, _) => match self.choose()? {
                Some(nudge) => ("choose in", nudge, Then::Phase(FINISHED, CLICK)),
                None => ("focus", Nudge::Focus(node.id), Then::Phase(CLICK, CLICK)),
            },
            (Role::Slider, Some(to)) => ("set", Nudge::Slide(node.id, to), Then::Phase(FINISHED, CLICK)),
            _ => ("focus", Nudge::Focus(node.id), Then::Phase(FOCUSED, CLICK)),
        };
        place.then = then;
        let mut step = Step::nudge(verb, &scene, &aim, nudge).costing(Bucket::Keystrokes, 1);
        step.name(&found.control());
        if node.role == Role::ComboBox && found.tree.is_outside_forms(found.at) {
            let option =
                Control { role: Role::Item, name: self.value.into(), may_act_at_once: true, ..Control::default() };
            let findings = Reading::new(cx, &scene, &aim).judge().press(&option, &Default::default());
            // The option of a home-made one is judged when it is clicked.
            if !findings.is_empty() && !self.options()?.is_empty() {
                step.facts.findings.extend(findings);
                step.binding.verb = format!("choose {} in", quoted(self.value));
            }
        }
        Ok(Some(step))
    }

    /// `None` if the drop-down has to be opened.
    fn choose(&self) -> Result<Option<Nudge>> {
        let (list, options) = (self.found.node().id, self.options()?);
        let names: Vec<String> = options.iter().map(|option| option.node().name).collect();
        if names.iter().all(String::is_empty) {
            return Ok(None);
        }
        let exact = names.iter().position(|name| name == self.value);
        let nth = exact.or_else(|| names.iter().position(|name| plain(name) == plain(self.value)));
        let nth = nth.ok_or_else(|| self.no_option(self.value, &names))?;
        if let Some(option) = options.get(nth).filter(|option| !option.node().is_enabled()) {
            return Err(Status::Failed.because(format!("The option {} is disabled.", quoted(option.control().label()))));
        }
        let option = options.get(nth).filter(|_| self.found.tree.chooses_unopened());
        Ok(option.map(|option| Nudge::Choose { list, nth, option: option.node().id }))
    }

    /// A page draws the list of a home-made drop-down itself, and says which that is.
    fn option_in_page(&self) -> Option<Found> {
        let (of, wish) = (self.found, Wish { contents: true, ..Wish::just(Scope::Present) });
        let mut desktop = self.cx.desktop();
        let reader = desktop.reader(None).ok()?;
        let tree = reader.part(&of.tree, &reader.controlled_by(&of.node().id)?, wish);
        let at = *target::labelled(&tree, self.value, |node| node.parent.is_some()).first()?;
        Some(Found { window: of.window.clone(), tree: tree.into(), at })
    }

    fn options(&self) -> Result<Vec<Found>> {
        let tree = self.parts(Scope::Folded)?;
        let options = tree.tree.all().filter(|(_, node)| matches!(node.role, Role::MenuItem | Role::Item));
        Ok(options.map(|(at, _)| Found { at, ..tree.clone() }).collect())
    }

    /// The field with all that is in it.
    pub fn parts(&self, scope: Scope) -> Result<Found> {
        let (of, wish) = (self.found, Wish { contents: true, ..Wish::just(scope) });
        let tree = self.cx.desktop().reader(None).map(|reader| reader.part(&of.tree, &of.node().id, wish));
        Ok(Found { window: of.window.clone(), tree: tree.map_err(target::unreadable)?.into(), at: 0 })
    }

    /// The names of the options that a list is to have selected.
    fn chosen(&self, options: &[Found]) -> Result<Vec<String>> {
        let names: Vec<String> = options.iter().map(|option| option.node().name).collect();
        let chosen = values::choices(self.value, &names);
        match chosen.iter().find(|one| !names.iter().any(|name| plain(name) == **one)) {
            Some(missing) => Err(self.no_option(missing, &names)),
            None if chosen.len() > 1 && !self.found.node().takes_several() => {
                Err(invalid(format!("Nothing more was filled in: {} takes one option.", self.found.control())))
            }
            None => Ok(chosen),
        }
    }

    /// Clicks the next option that is not as it should be, with Ctrl if the others are to stay.
    fn next_option(&self, place: &mut Place) -> Result<Option<Step>> {
        self.cx.catch_up(Fresh::States);
        let (options, several) = (self.options()?, self.found.node().takes_several());
        let chosen = self.chosen(&options)?;
        let is_wrong = |option: &&Found| {
            let (is_wanted, is_selected) = (chosen.contains(&plain(&option.node().name)), option.node().is_selected());
            is_wanted != is_selected && (is_wanted || several)
        };
        let next = place.progress.phase.checked_add(1).filter(|next| usize::from(next - PARTS) <= options.len());
        let Some((option, next)) = options.iter().find(is_wrong).zip(next) else { return Ok(None) };
        let held = if several { Chord::shortcut(Keysym::a).modifiers } else { Modifiers::default() };
        self.click_with(place, option, held, next).map(Some)
    }

    /// Focuses the next part of a date, or types it. The year goes first, since it alone is not done once it is typed.
    fn next_part(&self, place: &mut Place) -> Result<Option<Step>> {
        let (phase, mut parts) = (place.progress.phase, self.current().map(|now| now.date_parts).unwrap_or_default());
        parts = values::date(&parts, self.value).unwrap_or_default();
        parts.sort_by_key(|part| part.unit);
        let Some(part) = parts.get(usize::from(phase - PARTS) / 2) else { return Ok(None) };
        if (phase - PARTS).is_multiple_of(2) {
            return self.focus(place, &part.id, phase + 1).map(Some);
        }
        self.await_focus(place, &part.id)?;
        place.after_text = Some(phase + 1);
        // The last digit may have passed the focus on, but there is none after it.
        self.write(place, &values::keys(part), None)
    }

    pub fn focus(&self, place: &mut Place, id: &NodeId, next: u8) -> Result<Step> {
        let (scene, aim) = self.cx.aim(self.cx.scene_with(Fresh::Order)?, None)?;
        place.then = Then::Phase(next, next);
        let mut step = Step::nudge("focus", &scene, &aim, Nudge::Focus(id.clone())).costing(Bucket::Keystrokes, 1);
        step.name(&self.found.control());
        Ok(step)
    }

    fn await_focus(&self, place: &Place, id: &NodeId) -> Result<()> {
        let has_it = || Ok((place.progress.sent > 0 || keyboard::has_focus(self.cx, id)?).then_some(()));
        self.until(CATCH_UP, has_it)?.ok_or_else(|| self.unfocused())
    }

    /// `None` if typing would replace all that it holds anyway: most fields select their text as they get the focus.
    pub fn select_all(&self, place: &mut Place, field: &Found, next: u8) -> Result<Option<Step>> {
        let is_ready = || self.read(field).is_some_and(|now| now.is_focused() && now.is_cleared());
        if is_ready() {
            return Ok(None);
        }
        let step = self.key_in(field, Chord::shortcut(Keysym::a))?;
        place.then = Then::Phase(next, next);
        Ok((!is_ready()).then_some(step))
    }

    fn key_in(&self, field: &Found, chord: Chord) -> Result<Step> {
        self.until(CATCH_UP, || keyboard::key_in(self.cx, chord, &field.node().id))?.ok_or_else(|| self.unfocused())
    }

    pub fn write(&self, place: &mut Place, text: &str, field: Option<&NodeId>) -> Result<Option<Step>> {
        let text: Vec<char> = if text.is_empty() { vec!['\x08'] } else { text.chars().collect() };
        keyboard::text(self.cx, place, &text, field)
    }

    pub fn click(&self, place: &mut Place, on: &Found, next: u8) -> Result<Step> {
        self.click_with(place, on, Modifiers::default(), next)
    }

    fn click_with(&self, place: &mut Place, on: &Found, held: Modifiers, next: u8) -> Result<Step> {
        let (cx, scene) = (self.cx, self.cx.scene()?);
        let mut step = match target::reach(cx, place, &scene, &on.afresh(cx, &scene))? {
            Located::At(point, wanted) => {
                pointer::at(cx, place, scene, Gesture::Click(Button::Left, 1), (point, wanted), held)?
            }
            Located::After(step) => *step,
        };
        if !step.only_prepares() {
            place.then = Then::Phase(next, next);
            step.hints.glow = None;
        }
        Ok(step)
    }

    pub fn go_to(&self, place: &mut Place, phase: u8) -> Result<Option<Step>> {
        place.progress.phase = phase;
        self.step(place)
    }

    pub fn until<T>(&self, limit: Duration, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        let start = Instant::now();
        loop {
            match ready()? {
                None if start.elapsed() < limit => self.cx.sleep(Duration::from_millis(2) + start.elapsed() / 10)?,
                done => return Ok(done),
            }
        }
    }

    fn read(&self, field: &Found) -> Option<Node> {
        self.cx.desktop().reader(None).ok()?.value(&field.tree, &field.node().id, self.value.chars().count() + 200)
    }

    fn unfocused(&self) -> Refusal {
        Status::Stale.because(format!("{} did not take the focus.", self.found.control()))
    }

    fn no_option(&self, value: &str, options: &[String]) -> Refusal {
        let hint = suggestion(value, options.iter().map(String::as_str));
        let what = format!("There is no option {} in {}.{hint}", quoted(value), self.found.control());
        Status::NotFound.because(what).with("options", options.iter().take(100).collect::<Vec<_>>())
    }
}
