//! `fill_form`: each field is focused, cleared and typed as a person would, in steps that are judged like any other.

mod field;
mod picker;
mod values;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::json;

use self::field::{CATCH_UP, Filling, START};
pub use self::values::flag;
use super::focus::Focus;
use super::job::Place;
use super::ops::{Field, Target};
use super::target::{self, Found, plain};
use super::{Context, Step, secret};
use crate::a11y::{Node, NodeId, Scope, Sight, Tree, Wish};
use crate::desktop::Fresh;
use crate::outcome::{Reply, Result, Status, invalid};
use crate::policy::{Role, SecretUse};
use crate::scene::Window;
use crate::text::quoted;

#[derive(Clone)]
pub struct Form {
    fields: Vec<Field>,
    found: Vec<Option<Found>>,
    /// By field: where its secret goes.
    secrets: HashMap<usize, SecretUse>,
    /// The window in front, as it was when labels were last looked up.
    read: Option<(Window, Rc<Tree>)>,
}

impl Form {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { found: vec![None; fields.len()], fields, secrets: HashMap::new(), read: None }
    }

    /// The next step for the current field. `None` once it has its value.
    pub fn step(&mut self, cx: &Context, place: &mut Place) -> Result<Option<Step>> {
        let (nth, phase) = (place.progress.op, place.progress.phase);
        if nth == 0 && phase == START {
            target::once_started(cx, || self.check_all(cx))?;
        }
        let found = if phase == START { self.find_again(cx, nth) } else { self.find(cx, nth) }?;
        let value = self.value(nth);
        let filling = Filling { cx, found: &found, value: &value };
        place.secret = self.secrets.get(&nth).map(|secret| secret.name.clone());
        let mut step = filling.step(place)?;
        if let Some(Step { description, facts, .. }) = &mut step {
            description.secret |= filling.is_private();
            facts.browsing.secret = facts.browsing.secret.take().or(self.secrets.get(&nth).cloned());
        }
        Ok(step)
    }

    /// Reads every field again at the end, since a later field can change an earlier one.
    pub fn read_back(&mut self, cx: &Context, reply: &mut Reply) -> Result<()> {
        cx.scene()?;
        let (start, mut results, mut wrong) = (Instant::now(), Vec::new(), Vec::new());
        let mut doubtful = Vec::new();
        for nth in 0..self.fields.len() {
            let (found, value) = (self.find_again(cx, nth).or_else(|_| self.find(cx, nth))?, self.value(nth));
            let id = found.node().id;
            // Only the last value for a field, and the last choice among radio buttons, is meant to stay.
            if (nth + 1..self.fields.len()).any(|later| self.find(cx, later).is_ok_and(|later| later.node().id == id)) {
                continue;
            }
            let filling = Filling { cx, found: &found, value: &value };
            let mut now = filling.current();
            while !now.as_ref().is_some_and(|now| filling.holds(now)) && start.elapsed() < CATCH_UP {
                cx.sleep(Duration::from_millis(10))?;
                now = filling.current();
            }
            let (label, right) =
                (found.control().label().to_owned(), now.as_ref().is_some_and(|now| filling.holds(now)));
            let is_doubtful = |now: &&Node| now.is_invalid() || (now.role.takes_text() && now.text.is_empty());
            let in_page = now.as_ref().filter(|_| found.control().in_page);
            doubtful.extend(in_page.filter(is_doubtful).map(|now| (id, now.text.clone())));
            let shown =
                now.filter(|_| !filling.is_private() && !self.secrets.contains_key(&nth)).map(|now| match now {
                    _ if now.is_choice() => json!(now.is_checked()),
                    _ if now.is_swatch => json!(value),
                    _ => json!(now.text),
                });
            results.push(json!({"label": label, "value": shown, "matches": right}));
            wrong.extend((!right).then(|| quoted(&label)));
        }
        cx.session().doubtful_fields = doubtful;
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
                    Filling { cx, found: &found, value: &self.value(nth) }.check()?;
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

    /// A page may make a field anew when another one changes.
    fn find_again(&mut self, cx: &Context, nth: usize) -> Result<Found> {
        cx.catch_up(Fresh::States);
        let found = self.find(cx, nth)?;
        let by_label = self.fields.get(nth).is_some_and(|it| matches!(it.target, Target::Label(..)));
        if nth == 0 || !by_label || (Filling { cx, found: &found, value: "" }).current().is_some() {
            return Ok(found);
        }
        let mut again = Self { found: vec![None; self.fields.len()], read: None, ..self.clone() };
        let (gone, found) = (found, again.find(cx, nth)?);
        // With a value of its own, it may be another record's.
        if !["", &gone.node().text, &self.value(nth)].contains(&&*found.node().text) {
            return Ok(gone);
        }
        self.found.iter_mut().skip(nth).take(1).for_each(|slot| *slot = Some(found.clone()));
        self.read = again.read;
        Ok(found)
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
                    self.read =
                        Some((window.clone(), tree.map_err(|why| target::unreadable_window(window, why))?.into()));
                    self.by_label(cx, label, &field.value)?
                }
            },
            Target::Ref(name) => target::by_ref(cx, &cx.scene()?, name)?,
            _ => return Err(invalid("A field needs `label` or `ref`.")),
        };
        if let Some((name, field)) = field.secret.zip(self.fields.get_mut(nth)) {
            let (using, value) = secret::for_field(cx, &name, &found)?;
            field.value = value;
            self.secrets.insert(nth, using);
        }
        self.found.iter_mut().skip(nth).take(1).for_each(|slot| *slot = Some(found.clone()));
        Ok(found)
    }

    fn by_label(&self, cx: &Context, label: &str, value: &str) -> Result<Found> {
        let Some((window, tree)) = &self.read else { return Err(target::not_found(label, [])) };
        // A toolbar's toggle may be named as a field is.
        let mut matches =
            target::labelled(tree, label, |it| is_fillable(it) && !(it.role == Role::Button && it.is_choice()));
        if matches.is_empty() {
            matches = target::labelled(tree, label, is_fillable);
        }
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

/// After a press of a page's button: a browser that refuses to send a form puts the focus on the field that is wrong.
pub fn confirm_sent(cx: &Context) -> Result<()> {
    let doubtful = std::mem::take(&mut cx.session().doubtful_fields);
    let focus = (!doubtful.is_empty()).then(|| Focus::read(cx, Fresh::States, None).ok()?.sight.ok()).flatten();
    // A page that has sent its form may empty it, and put the focus there too.
    let is_refused = |sight: &Sight| {
        let is_focus = |(id, _): &&(NodeId, String)| sight.node().is_some_and(|focus| focus.id == *id);
        doubtful.iter().find(is_focus).is_some_and(|(id, text)| {
            let now = cx.desktop().reader(None).ok().and_then(|reader| reader.value(&sight.tree, id, text.len() + 1));
            now.is_some_and(|now| now.is_invalid() && now.text == *text)
        })
    };
    let Some(field) = focus.filter(is_refused).map(|sight| sight.control()) else { return Ok(()) };
    cx.session().doubtful_fields = doubtful;
    Err(Status::Failed
        .because(format!("The form was most likely not sent: the page does not accept what {field} holds.")))
}

fn is_fillable(node: &Node) -> bool {
    let is_picker = node.attached.is_some() || node.is_swatch;
    let is_field = matches!(node.role, Role::Field | Role::Password | Role::ComboBox);
    is_field || node.is_choice() || is_picker || node.is_scale() || node.is_list_box()
}
