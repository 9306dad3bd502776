//! `handoff_send` as a job of one step.

use serde_json::Value;

use super::call::Call;
use super::{Alert, Router};
use crate::handoff::{self, Handoff, Mode, Post};
use crate::outcome::{Block, Refusal, Reply, Result, Status};
use crate::policy::Permit;
use crate::store::Conversation;
use crate::text::{counted, quoted, random};
use crate::tools::{Context, Job, Step, Subject};

pub(super) struct Handing<'a> {
    router: &'a Router,
    order: Handoff,
    /// As it was when the step was observed.
    conversation: Option<Conversation>,
    reply: Option<Reply>,
}

impl<'a> Call<'a> {
    pub(super) fn handing(&self) -> Result<Handing<'a>> {
        let order = Handoff::new(&self.rules.settings, &self.arguments)?;
        self.clock.set_limit(order.timeout());
        Ok(Handing { router: self.router, order, conversation: None, reply: None })
    }
}

impl Job for Handing<'_> {
    type Action = Post;
    const IS_ERRAND: bool = true;

    fn observe(&mut self, _: &Context) -> Result<Option<Step<Post>>> {
        if self.reply.is_some() {
            return Ok(None);
        }
        let (order, given) = (&self.order, &self.order.given);
        let earlier = self.router.store.conversation(&given.target, &given.conversation)?.filter(|_| !given.new);
        let binding =
            earlier.iter().flat_map(|it| [it.session.clone(), it.draft.clone().unwrap_or_default()]).collect();
        // Left to itself, Hermes names a conversation after its first words, and the same words would join an old one.
        let fresh = Conversation { session: format!("deskgate-{}", random::<16>()?), draft: None };
        let conversation = self.conversation.insert(earlier.unwrap_or(fresh));
        let (verb, detail) = match (given.mode, &conversation.draft) {
            (Mode::Publish, Some(draft)) => {
                ("have this draft published by", format!("{draft}\n\n{}", order.material.text))
            }
            (Mode::Publish, None) => {
                return Err(Status::NotFound.because("This conversation has no draft. Ask for a write-up first."));
            }
            (Mode::WriteUp, _) => ("have this written up by", order.material.text.clone()),
            (Mode::Message, _) => ("send this to", order.material.text.clone()),
        };
        let removed =
            order.material.removed.iter().map(|(kind, count)| format!("taken out: {}", counted(*count, kind)));
        let subject = Subject {
            verb: verb.into(),
            object: format!("{} at {}", quoted(&given.target), order.recipient.url.origin().ascii_serialization()),
            label: given.target.clone(),
            selection: removed.collect(),
            binding: [binding, vec![order.recipient.url.to_string(), detail.clone()]].concat(),
            detail: detail.trim_end().into(),
            fleeting: true,
            // The material as it was given.
            secret: true,
            ..Subject::default()
        };
        Ok(Some(Step { facts: order.facts(), subject, cost: None, action: order.post(conversation)? }))
    }

    fn act(&mut self, cx: &Context, permit: Permit<Post>, _: &Subject) -> Result<()> {
        let (given, store) = (&self.order.given, &self.router.store);
        let mut conversation =
            self.conversation.take().ok_or_else(|| Status::Failed.because("Nothing was observed."))?;
        // If the answer is lost, the next message can still ask for it.
        store.keep_conversation(&given.target, &given.conversation, &conversation)?;
        let unknown =
            |refusal| Refusal { what: format!("{refusal} The target may still be working on it."), ..refusal };
        let answer = cx.wait(handoff::send(permit)).map_err(unknown)??;

        let is_draft = given.mode == Mode::WriteUp || (given.mode == Mode::Message && conversation.draft.is_some());
        conversation.session = answer.session.unwrap_or(conversation.session);
        if answer.flaw.is_none() {
            conversation.draft = is_draft.then(|| crate::secrets::scrub(&answer.text));
        }
        store.keep_conversation(&given.target, &given.conversation, &conversation)?;
        let mut reply = match &answer.flaw {
            Some(flaw) => Status::Failed.because(format!("It was sent, but the answer broke off ({flaw}).")).into(),
            None => Reply::ok(),
        };
        reply.set("session", &conversation.session);
        reply.set("removed", &self.order.material.removed);
        reply.blocks.push(Block::Text(answer.text));
        if is_draft && answer.flaw.is_none() && self.order.recipient.notify {
            self.router.alert(Alert::Drafted(given.target.clone()));
        }
        self.reply = Some(reply);
        Ok(())
    }

    fn progress(&self) -> Value {
        Value::Null
    }

    fn finish(self, _: &Context, ending: Result<()>) -> Reply {
        self.reply.unwrap_or_else(|| ending.map_or_else(Reply::from, |()| Reply::ok()))
    }
}
