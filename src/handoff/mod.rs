//! Hands work on to another agent, through its OpenAI-compatible chat endpoint.

mod post;
pub mod scrub;

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::post::Post;
use self::scrub::Scrubbed;
use crate::config::{Recipient, Settings, read_text};
use crate::gate::Permit;
use crate::outcome::{Result, Status, invalid};
use crate::policy::{About, Facts, Finding, Host, Kind};
use crate::store::Conversation;
use crate::text::{clip, quoted, size, suggestion, visible};

const SESSION_ID: &str = "X-Hermes-Session-Id";
const SESSION_KEY: &str = "X-Hermes-Session-Key";
const MODEL: &str = "hermes-agent";
const TIMEOUT: Duration = Duration::from_secs(600);
pub const LARGEST: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Message,
    WriteUp,
    Publish,
}

/// Pass text to another agent that status lists, and get its answer. Credentials, private addresses, ports and paths
/// are taken out.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct HandoffSend {
    pub target: String,
    text: Option<String>,
    /// write_up asks for a draft from the text; publish has that draft published
    #[schemars(extend("default" = "message"))]
    pub mode: Mode,
    #[schemars(extend("default" = "default"))]
    pub conversation: String,
    /// Start the conversation anew
    #[serde(default)]
    pub new: bool,
    model: Option<String>,
    /// Seconds
    #[schemars(range(min = 0.1, max = 86400))]
    timeout: Option<f64>,
}

/// A handoff that has been checked and scrubbed.
#[derive(Clone)]
pub struct Handoff {
    pub given: HandoffSend,
    pub recipient: Recipient,
    pub material: Scrubbed,
    key: Option<String>,
}

/// All that is sent, and what it is a part of.
#[derive(Clone)]
pub struct Prepared {
    pub handoff: Handoff,
    pub conversation: Conversation,
    pub post: Post,
}

pub struct Answer {
    pub text: String,
    /// The other side may move a conversation to a new id.
    pub session: Option<String>,
    /// Why it is not whole, if it is not.
    pub flaw: Option<String>,
}

impl Handoff {
    pub fn new(settings: &Settings, given: HandoffSend) -> Result<Self> {
        let text = given.text.as_deref().unwrap_or_default();
        let recipient = recipient(settings, &given.target)?.clone();
        if text.len() > LARGEST {
            return Err(Status::TooLarge.because(format!("A handoff has at most {}.", size(LARGEST as u64))));
        } else if given.mode != Mode::Publish && text.trim().is_empty() {
            return Err(invalid("The material is empty, so nothing was sent."));
        }
        // The key comes first, so that it is known if the material holds it.
        let key = recipient.key().map_err(|why| Status::Unavailable.because(format!("There is no key: {why}.")))?;
        Ok(Self { material: scrub::scrub(text.trim()), given, recipient, key })
    }

    pub fn timeout(&self) -> Duration {
        self.given.timeout.map(Duration::from_secs_f64).or(self.recipient.timeout.map(|span| span.0)).unwrap_or(TIMEOUT)
    }

    pub fn facts(&self) -> Facts {
        let finding = match self.given.mode {
            Mode::Publish => Finding::grave(Kind::Send, "it publishes the draft"),
            _ => Finding::of(Kind::Send, "a handoff"),
        };
        let about = Host::of(&self.recipient.url).map_or(About::default(), About::host);
        Facts { label: self.given.target.clone(), ..Facts::of(Finding { about, ..finding }) }
    }

    /// The standing constraints, if they apply, and the message itself.
    pub fn messages(&self, has_draft: bool) -> Result<(Option<String>, String)> {
        let (text, usual) = (&self.material.text, include_str!("../../assets/handoff/constraints.txt"));
        let skill = self.recipient.skill_file.as_ref().map_or_else(
            || "- If you have a skill for write-ups and it is not loaded, read its file first.".to_owned(),
            |file| format!("- If the skill in {file} is not loaded, read that file first."),
        );
        let constraints = format!("{usual}{skill}");
        Ok(match self.given.mode {
            Mode::Message => (has_draft.then_some(constraints), text.clone()),
            Mode::WriteUp => (Some(constraints), format!("{}\n\nThe material:\n\n{text}", self.outline()?.trim_end())),
            Mode::Publish => {
                let order =
                    "The person has approved your last draft. Publish it now, as it stands, and say where it is.";
                (None, format!("{order}\n\n{text}").trim_end().to_owned())
            }
        })
    }

    pub fn post(&self, conversation: &Conversation) -> Result<Post> {
        let (constraints, message) = self.messages(conversation.draft.is_some())?;
        let said = constraints.map(|text| ("system", text)).into_iter().chain([("user", message)]);
        let messages: Vec<Value> = said.map(|(role, content)| json!({"role": role, "content": content})).collect();
        let model = self.given.model.as_ref().or(self.recipient.model.as_ref()).map_or(MODEL, String::as_str);
        let headers = [
            ("Content-Type", Some("application/json".to_owned())),
            ("Authorization", self.key.as_ref().map(|key| format!("Bearer {key}"))),
            (SESSION_ID, Some(conversation.session.clone())),
            (SESSION_KEY, self.recipient.session_key.clone()),
        ];
        let headers: Vec<_> = headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        if let Some((name, _)) = headers.iter().find(|(_, value)| value.contains(char::is_control)) {
            return Err(Status::Unavailable.because(format!("The value for {name} holds a control character.")));
        }
        let body = json!({"model": model, "messages": messages, "stream": false}).to_string();
        Ok(Post { url: self.recipient.url.clone(), headers, body, exec: self.recipient.exec.clone() })
    }

    fn outline(&self) -> Result<String> {
        let Some(path) = &self.recipient.template else {
            return Ok(include_str!("../../assets/handoff/write-up.md").into());
        };
        let missing = || format!("{} is missing", path.display());
        let read = read_text(path).map_err(|error| error.to_string()).and_then(|text| text.ok_or_else(missing));
        read.map_err(|why| Status::Unavailable.because(format!("The template cannot be read: {why}.")))
    }
}

pub fn recipient<'a>(settings: &'a Settings, target: &str) -> Result<&'a Recipient> {
    settings.handoff.get(target).ok_or_else(|| {
        let hint = suggestion(target, settings.handoff.keys().map(String::as_str));
        Status::NotFound.because(format!("The config has no target {} under handoff.{hint}", quoted(target)))
    })
}

/// Sends it once. If the answer is lost, it is not tried again.
pub async fn send(permit: Permit<Prepared>) -> Result<Answer> {
    let failed = |what: String| Status::Failed.because(visible(&clip(&crate::secrets::scrub(&what), 1000)));
    let sent = permit.into_action().post.send().await;
    let response = sent.map_err(|why| failed(format!("The target did not answer: {why}.")))?;
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let field = |path: &str| body.pointer(path).and_then(Value::as_str);
    if !(200..300).contains(&response.status) {
        let said = field("/error/message").map_or_else(|| String::from_utf8_lossy(&response.body), Into::into);
        let hint = if response.status == 401 { " Check key_env and env_file in the config." } else { "" };
        let refusal = failed(format!("The target answered {}.{hint} It said: {said}", response.status));
        return Err(refusal.with("http_status", response.status));
    }
    let parts = body.pointer("/choices/0/message/content").and_then(Value::as_array);
    let parts = || Some(parts?.iter().map(|part| crate::upstream::text(part, "text")).collect());
    let text: Option<String> = field("/choices/0/message/content").map(str::to_owned).or_else(parts);
    let text = text.filter(|text| !text.trim().is_empty());
    let text = text.ok_or_else(|| failed("It was sent, but the answer is no chat completion with a text.".into()))?;
    let flaw =
        field("/choices/0/finish_reason").filter(|reason| ["length", "error", "content_filter"].contains(reason));
    Ok(Answer {
        text: crate::secrets::without_known(text.into()).as_str().unwrap_or_default().to_owned(),
        session: response.header(SESSION_ID).filter(|id| !id.is_empty() && id.len() <= 256).map(str::to_owned),
        flaw: flaw.map(str::to_owned),
    })
}
