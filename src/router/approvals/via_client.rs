//! `approval.via_client`: puts a request to the person in the client's own dialog too.

use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::outcome::{Refusal, Result, Status};
use crate::router::call::Call;
use crate::store::{ApprovalRequest, State};
use crate::text::random;
use crate::upstream::{Era, Relayed, text};

/// What a `requestState` of this kind starts with, and the key of the question.
pub const APPROVAL: &str = "approval";

pub(super) type Asked = oneshot::Receiver<Result<Value, Value>>;

impl Call<'_> {
    /// Asks once for each request. A modern client is asked by ending the call, and answers by making it again.
    pub(super) fn ask_client(&mut self, request: &ApprovalRequest) -> Result<Option<Asked>> {
        if !self.rules.settings.approval.via_client || !self.caller.capabilities.contains_key("elicitation") {
            return Ok(None);
        }
        let mut remembered = self.router.remembered.lock();
        let Some(parked) = remembered.get_mut(&request.id) else { return Ok(None) };
        if let Some(state) = &parked.asked {
            if let Some((_, answer)) = self.client_answer.take().filter(|(given, _)| given == state) {
                self.take_answer(&request.id, &answer)?;
            }
            return Ok(None);
        }
        let state = parked.asked.insert(format!("{APPROVAL}-{}", random::<16>()?));
        // Some clients accept every form unseen, and then leave it empty.
        let form = json!({"type": "object", "required": ["allow"], "properties": {"allow": {"type": "boolean", "title": "Allow this, once"}}});
        let question = json!({"method": "elicitation/create", "params": {"message": request.card.in_words(), "requestedSchema": form}});
        if self.caller.era == Era::Modern {
            let asking =
                json!({"resultType": "input_required", "inputRequests": {APPROVAL: question}, "requestState": state});
            return Err(Status::Pending.because("").with(APPROVAL, asking));
        }
        let (reply, asked) = oneshot::channel();
        Ok(self.caller.relay.try_send(Relayed::Ask(question, reply)).ok().map(|()| asked))
    }

    /// Only a ticked box approves. A dialog that was closed leaves the request in the queue.
    pub(super) fn take_answer(&self, id: &str, answer: &Value) -> Result<(), Refusal> {
        match (text(answer, "action"), answer.pointer("/content/allow").and_then(Value::as_bool)) {
            ("accept", Some(true)) => self.router.store.advance(id, &[State::Waiting], State::Approved).map(drop),
            ("accept", Some(false)) | ("decline", _) => self.router.store.deny(id, None).map(drop),
            _ => Ok(()),
        }
    }
}
