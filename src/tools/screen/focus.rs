//! Which control has the keyboard: the focused one, or the highlighted item of an open menu.

use std::time::{Duration, Instant};

use super::reading::Reading;
use super::{Context, Step};
use crate::a11y::{Blind, NodeId, Scope, Sight, Wish};
use crate::desktop::Fresh;
use crate::outcome::{Result, Status};
use crate::policy::{Control, Role};
use crate::scene::{InputTarget, Scene};
use crate::text::quoted;

/// How long a dialog may take from being opened to having the focus.
const OPENING: Duration = Duration::from_millis(700);

/// What has the keyboard.
pub struct Focus {
    pub scene: Scene,
    pub aim: InputTarget,
    /// The focused control or, in an open menu, the highlighted item.
    pub sight: Result<Sight, Blind>,
    /// The items that a letter can reach, if a menu is open.
    pub menu: Option<Vec<Control>>,
}

impl Focus {
    pub fn read(cx: &Context, fresh: Fresh, expected: Option<&NodeId>) -> Result<Self> {
        let start = Instant::now();
        loop {
            let (scene, aim) = cx.aim(cx.scene_with(fresh)?, None)?;
            if !cx.may_drive(&aim) {
                return Ok(Self { scene, aim, sight: Err(Blind::NotOnBus), menu: None });
            }
            if cx.session().front.as_ref().is_some_and(|expected| *expected != aim.window.app.name) {
                let what = format!("{} has come to the front since you last looked.", quoted(&aim.window.app.name));
                return Err(Status::Stale.because(what));
            }
            let (sight, menu) = match open_menu(cx, &scene, &aim) {
                Some(Ok((sight, items))) => (Ok(sight), Some(items)),
                Some(Err(why)) => (Err(why), None),
                None => (Reading::new(cx, &scene, &aim).sight_expecting(expected), None),
            };
            if !matches!(sight, Err(Blind::Opening | Blind::NoMatch)) || start.elapsed() > OPENING {
                return Ok(Self { scene, aim, sight, menu });
            }
            cx.sleep(Duration::from_millis(25))?;
        }
    }

    /// What the policy takes for the focus: in an open menu, the menu.
    pub fn control(&self) -> Option<Control> {
        let control = self.sight.as_ref().ok()?.control();
        Some(if self.menu.is_some() { Control { role: Role::Menu, ..Control::default() } } else { control })
    }

    pub fn is_on(&self, id: &NodeId) -> bool {
        let holds = |sight: &Sight| sight.tree.upwards(sight.at()).any(|(_, node)| node.id == *id);
        self.menu.is_none() && self.sight.as_ref().is_ok_and(holds)
    }

    /// Names the step after the focused control, and says whether what is typed there may be recorded.
    pub fn describe(&self, reading: &Reading, step: &mut Step) {
        let (judge, control) = (reading.judge(), self.control());
        let node = self.sight.as_ref().ok().and_then(Sight::node);
        if judge.is_shell(control.as_ref()) {
            step.description.object = "the terminal".into();
            // The line as the terminal shows it, where a password is not echoed.
            step.binding.selection.extend(node.map(|node| node.text.clone()).filter(|line| !line.is_empty()));
            reading.bind_unseen(step);
        } else if let Ok(sight) = &self.sight {
            step.name(&sight.control());
        }
        step.hints.read_only = control.as_ref().is_some_and(|control| control.read_only);
        step.hints.caret = node.map_or(0, |node| node.caret);
        let is_private = |field: &Control| {
            judge.is_secret(field) || judge.lexicon.is_card_field(field.label()) || field.role == Role::Canvas
        };
        step.description.secret = judge.is_shell(control.as_ref()) || control.as_ref().is_none_or(is_private);
    }
}

/// The highlighted item and the reachable items of the app's open menu. `None` if keys go to the window as usual.
fn open_menu(cx: &Context, scene: &Scene, aim: &InputTarget) -> Option<Result<(Sight, Vec<Control>), Blind>> {
    let (mut desktop, mut items, mut innermost) = (cx.desktop(), Vec::new(), None);
    for popup in scene.popups(aim.window.pid).rev() {
        let read = desktop
            .reader(Some(popup))
            .and_then(|reader| reader.popup(scene, popup, Wish { keys: true, ..Wish::just(Scope::Shown) }));
        let (tree, root) = match read {
            Ok(read) => read,
            Err(why) if aim.grabbed => return Some(Err(why)),
            Err(_) => continue,
        };
        // A list of completions leaves the keys with its field, and a popover with a field in it is a small window.
        let has = |wanted: &dyn Fn(Role) -> bool| tree.all().skip(root).any(|(_, node)| wanted(node.role));
        if !has(&|role| matches!(role, Role::Menu | Role::MenuItem | Role::Button)) || has(&Role::takes_text) {
            continue;
        }
        let highlighted = tree.highlighted(root);
        if highlighted.is_none() && tree.all().skip(root).any(|(_, node)| node.suggests) {
            continue;
        }
        items.extend(tree.commands(root));
        let sight = Sight { targets: vec![highlighted.unwrap_or(root)], tree };
        // Until an item of a submenu is highlighted, the menu before it still has the keys.
        if highlighted.is_some() {
            return Some(Ok((sight, items)));
        }
        innermost.get_or_insert(sight);
    }
    innermost.map(|sight| Ok((sight, items)))
}
