//! The clipboard. What the person has copied may be a password, so reading or pasting it is `access`.

use super::target::in_front;
use super::{Context, Step};
use crate::config::Bucket;
use crate::desktop::{Action, Fresh, Holder};
use crate::outcome::Result;
use crate::policy::{Finding, Kind, Level};
use crate::tools::spec::COMPUTER;

pub fn read(cx: &Context) -> Result<Step> {
    cx.catch_up(Fresh::States);
    let (mut step, holder) = (Step::look("read the clipboard"), cx.desktop().clipboard_holder(false)?);
    step.facts.same_as.push(COMPUTER);
    guard(&mut step, holder, "reads");
    Ok(Step { action: Action::ReadClipboard(holder), ..step })
}

/// It counts as input to the app in front, which is where it is going to be pasted.
pub fn write(cx: &Context, text: &str) -> Result<Step> {
    let scene = cx.scene()?;
    let mut step = Step::input("copy a text for", &scene, in_front(cx, &scene)?, Action::WriteClipboard(text.into()));
    step.description.secret = true;
    Ok(step.costing(Bucket::Keystrokes, 1))
}

/// Judges a step that pastes the clipboard, or the selection that a middle click does.
pub fn paste(cx: &Context, step: &mut Step, is_primary: bool) {
    let holder = cx.desktop().clipboard_holder(is_primary).unwrap_or(Some(Holder::default()));
    guard(step, holder, "pastes");
}

fn guard(step: &mut Step, holder: Option<Holder>, does: &str) {
    if let Some(Holder { is_agents: false, copy }) = holder {
        let reason = format!("it {does} what the person has copied, which may be a password");
        step.facts.findings.push(Finding::new(Level::L3, Some(Kind::Access), reason));
        step.binding.unseen.push(format!("copy {copy}"));
        step.binding.fleeting = true;
    }
}
