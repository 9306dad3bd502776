//! `handoff_send` as a step.

use super::{Alert, Router};
use crate::gate::{Permit, Step};
use crate::handoff::{self, Handoff, HandoffSend, Mode, Prepared};
use crate::outcome::{Block, Reply, Result, Status};
use crate::store::Conversation;
use crate::text::{counted, quoted, random};
use crate::tools::{Context, Next};

pub(super) fn plan(router: &Router, cx: &Context, given: &HandoffSend) -> Result<Step<Prepared>> {
    let handoff = Handoff::new(&cx.settings, given.clone())?;
    let (material, url) = (&handoff.material, &handoff.recipient.url);
    let earlier = router.store.conversation(&given.target, &given.conversation)?.filter(|_| !given.new);
    let unseen = earlier.iter().flat_map(|it| [it.session.clone(), it.draft.clone().unwrap_or_default()]).collect();
    // Left to itself, Hermes names a conversation after its first words, and the same words would join an old one.
    let conversation =
        earlier.unwrap_or(Conversation { session: format!("deskgate-{}", random::<16>()?), draft: None });
    let (verb, detail) = match (given.mode, &conversation.draft) {
        (Mode::Publish, None) if cx.imagined.is_none() => {
            return Err(Status::NotFound.because("This conversation has no draft. Ask for a write-up first."));
        }
        (Mode::Publish, draft) => {
            ("have this draft published by", format!("{}\n\n{}", draft.as_deref().unwrap_or_default(), material.text))
        }
        (Mode::WriteUp, _) => ("have this written up by", material.text.clone()),
        (Mode::Message, _) => ("send this to", material.text.clone()),
    };
    let object = format!("{} at {}", quoted(&given.target), url.origin().ascii_serialization());
    let mut step = Step::new(verb, object, handoff.facts());
    let removed = material.removed.iter().map(|(kind, count)| format!("taken out: {}", counted(*count, kind)));
    step.binding.selection.extend(removed);
    step.binding.unseen = [unseen, vec![url.to_string(), detail.clone()]].concat();
    (step.description.label, step.description.detail) = (given.target.clone(), detail.trim_end().into());
    // The arguments have the material as it was given.
    step.description.secret = true;
    Ok(step.with(Prepared { post: handoff.post(&conversation)?, handoff, conversation }))
}

pub(super) fn send(router: &Router, cx: &Context, permit: Permit<Prepared>) -> Result<Next> {
    let Prepared { handoff: Handoff { given, recipient, material, .. }, conversation, .. } = &permit.action().clone();
    let keep =
        |conversation: &Conversation| router.store.keep_conversation(&given.target, &given.conversation, conversation);
    // If the answer is lost, the next message can still ask for it.
    keep(conversation)?;
    let unknown = "The target may still be working on it.";
    let answer = cx.wait(handoff::send(permit)).map_err(|refusal| refusal.followed_by(unknown))??;

    let is_draft = given.mode == Mode::WriteUp || (given.mode == Mode::Message && conversation.draft.is_some());
    let session = answer.session.unwrap_or_else(|| conversation.session.clone());
    let (mut reply, draft) = match &answer.flaw {
        Some(flaw) => {
            let refusal = Status::Failed.because(format!("It was sent, but the answer broke off ({flaw})."));
            (refusal.into(), conversation.draft.clone())
        }
        None => (Reply::ok(), is_draft.then(|| crate::secrets::scrub(&answer.text))),
    };
    reply.set("session", &session);
    reply.set("removed", &material.removed);
    reply.blocks.push(Block::Text(answer.text));
    keep(&Conversation { session, draft })?;
    if is_draft && answer.flaw.is_none() && recipient.notify {
        let text = format!("{} has written a draft. Nothing is published until you say so.", quoted(&given.target));
        router.alert(Alert::Notice("the draft is ready", text));
    }
    Ok(Next::Done(reply))
}
