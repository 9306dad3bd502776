//! Says where a secret would go, so that the gate can refuse it.

use super::ops::{Gesture, Op};
use super::target::Found;
use super::{Context, Step};
use crate::a11y::Tree;
use crate::desktop::Button;
use crate::gate::assess;
use crate::outcome::Result;
use crate::policy::{Chord, Facts, Finding, Host, Role, SecretUse, Verdict};

const HARMLESS: &str = "Tab shift+Tab Return Escape F5 ctrl+a ctrl+l ctrl+r ctrl+t super+a super+l super+r super+t";

/// `field` is the control that would get it, if that can be read.
pub fn using(cx: &Context, name: &str, field: Option<(&Tree, usize)>) -> SecretUse {
    let frame = field.and_then(|(tree, at)| cx.desktop().reader(None).ok()?.frame_of(tree, at));
    let site = frame.and_then(|url| url.parse().ok()).filter(|url: &url::Url| url.scheme().starts_with("http"));
    let control = field.map(|(tree, at)| tree.control(at)).unwrap_or_default();
    let (is_password, site) = (control.role == Role::Password, site.and_then(|url| Host::of(&url)));
    SecretUse { name: name.into(), is_password, site, field: control.identity }
}

/// The value for a field of a form. It is refused at once if typing it there would be.
pub fn for_field(cx: &Context, name: &str, found: &Found) -> Result<(SecretUse, String)> {
    cx.settings.expect_secret(name)?;
    let using = using(cx, name, Some((&found.tree, found.at)));
    let mut facts = Facts { reaches: vec![found.window.app.clone()], ..Facts::of(Finding::input()) };
    facts.browsing.secret = Some(using.clone());
    match assess(&cx.settings.policy, &facts) {
        decision if decision.verdict() == Verdict::Deny => Err(decision.refusal()),
        _ => Ok((using, cx.settings.secret(name)?)),
    }
}

/// Before a step acts: keeps its field out of outlines and pictures, should the app ever show it.
pub fn note(cx: &Context, step: &Step<()>) {
    if let Some(secret) = &step.facts.browsing.secret {
        crate::secrets::remember_field(&secret.field);
        cx.desktop().with_secrets.extend(step.binding.pid);
    }
}

/// Whether an input to a field that holds a secret neither changes nor copies that.
pub fn is_left_alone(op: &Op, step: &Step) -> bool {
    let is_harmless = |keys| HARMLESS.split(' ').any(|harmless| harmless.parse::<Chord>().ok() == Some(keys));
    matches!(op, Op::Pointer(Gesture::Click(Button::Left, _), ..)) || step.facts.keys.is_some_and(is_harmless)
}
