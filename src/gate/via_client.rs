//! `approval.via_client`: the person may also answer in the client's own dialog.

use serde_json::{Value, json};

use super::CallGate;
use crate::outcome::Result;
use crate::text::random;

impl CallGate<'_> {
    /// What a dialog's state starts with, and the key of its question.
    pub const DIALOG: &'static str = "approval";

    /// The question about the awaited request, and the secret state that its answer has to come with.
    /// `None` unless the config lets clients ask, and for a request that has been put to its client before.
    pub fn client_question(&self) -> Result<Option<(String, Value)>> {
        let mut all = self.gate.parked.lock();
        let Some(request) = self.awaited.as_ref().filter(|_| self.settings.approval.via_client) else {
            return Ok(None);
        };
        let Some(parked) = all.get_mut(&request.id).filter(|parked| parked.dialog.is_none()) else { return Ok(None) };
        let state = parked.dialog.insert(format!("{}-{}", Self::DIALOG, random::<16>()?)).clone();
        // Some clients accept every form unseen, and then leave it empty.
        let allow = json!({"type": "boolean", "title": "Allow this, once"});
        let form = json!({"type": "object", "required": ["allow"], "properties": {"allow": allow}});
        let params = json!({"message": request.card.in_words(), "requestedSchema": form});
        Ok(Some((state, json!({"method": "elicitation/create", "params": params}))))
    }

    /// Only a ticked box approves. A dialog that was closed leaves the request in the queue.
    #[expect(clippy::disallowed_methods, reason = "the person has chosen to answer in the client")]
    pub fn client_answered(&mut self, state: &str, answer: &Value) -> Result<()> {
        let is_allowed = self.gate.current()?.settings.approval.via_client;
        let (store, all) = (&self.gate.store, self.gate.parked.lock());
        let found = all.iter().find(|(_, parked)| parked.dialog.as_deref() == Some(state));
        let Some((id, _)) = found.filter(|_| is_allowed) else { return Ok(()) };
        self.known.push(id.clone());
        match (answer.get("action").and_then(Value::as_str), answer.pointer("/content/allow").and_then(Value::as_bool))
        {
            (Some("accept"), Some(true)) => store.approve(id).map(drop),
            (Some("accept"), Some(false)) | (Some("decline"), _) => store.deny(id, None).map(drop),
            _ => Ok(()),
        }
    }
}
