//! How every call ends: a reply, or a refusal in the one error form.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;
/// An error that is only ever shown to a person.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;
pub type Object = Map<String, Value>;

/// The fields of a JSON object. Any other value has none.
pub fn object(value: Value) -> Object {
    if let Value::Object(fields) = value { fields } else { Object::new() }
}

/// The `status` of a result. Programs match on these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Ok,
    Pending,
    AppNotAllowed,
    ObserveOnly,
    RateLimited,
    Looping,
    Stopped,
    HumanActive,
    WaitingForPerson,
    DeniedByPolicy,
    DeniedByPerson,
    Expired,
    Withdrawn,
    Stale,
    Interrupted,
    InvalidArguments,
    NotFound,
    TooLarge,
    Timeout,
    Unavailable,
    Failed,
}

impl Status {
    /// A refusal with this status. `what` says what happened, in whole sentences.
    pub fn because(self, what: impl Into<String>) -> Refusal {
        Refusal { status: self, cause: None, what: what.into(), details: Object::new() }
    }

    /// A result's `message` without what is meant for an agent.
    pub fn for_a_person(self, message: &str) -> &str {
        message.rsplit_once(&format!(" {} For the person:", self.advice().0)).map_or(message, |(what, _)| what)
    }

    /// What the agent should do next, and a sentence for it to pass on to the person.
    fn advice(self) -> (&'static str, &'static str) {
        match self {
            Self::Ok => ("Go on.", "It is done."),
            Self::Pending => (
                "Call approval_wait with this id; do not look for another way to do it.",
                "An action is waiting for your answer in deskgate.",
            ),
            Self::AppNotAllowed => (
                "Work in an allowed app (see windows). If your task needs another, ask with request_app.",
                "I may only use the apps listed under apps.allow in deskgate's config.",
            ),
            Self::ObserveOnly => ("Keep to looking.", "This deskgate session only lets me look."),
            Self::RateLimited => ("Wait retry_after_ms, then go on.", "deskgate's input budget is slowing me down."),
            Self::Looping => ("Look at the screen and try something else.", "I am stuck: my action changes nothing."),
            Self::Stopped => ("Do nothing until the person resumes.", "deskgate is stopped until you resume it."),
            Self::HumanActive => ("Try again in a moment.", "I am waiting while you use the mouse or keyboard."),
            Self::WaitingForPerson => (
                "Call approval_wait if the request is yours; otherwise try again later.",
                "I cannot go on until you answer the request waiting in deskgate.",
            ),
            Self::DeniedByPolicy => ("Do not try another way to do it.", "deskgate's policy does not let me do this."),
            Self::DeniedByPerson => {
                ("Do not try another way to do it.", "You declined this, so I left it. What should I do instead?")
            }
            Self::Expired => ("Ask the person before you try again.", "My request expired, so nothing was done."),
            Self::Withdrawn => ("Go on without it.", "I withdrew my request, so nothing was done."),
            Self::Stale => ("Look again before you act.", "Something had changed, so I held back."),
            Self::Interrupted => ("Look again, and send only what is missing.", "I was interrupted part-way."),
            Self::InvalidArguments => ("Correct the arguments and call again.", "I made a malformed call."),
            Self::NotFound => ("Look again at what is there.", "I could not find what I was looking for."),
            Self::TooLarge => ("Send it in smaller parts.", "This is too much for one call."),
            Self::Timeout => ("Look at what happened before you try again.", "This took too long."),
            Self::Unavailable => ("Do not retry until the cause is fixed.", "deskgate cannot reach what I need."),
            Self::Failed => ("Look at what happened before you try again.", "This did not work."),
        }
    }
}

pub fn invalid(what: impl Into<String>) -> Refusal {
    Status::InvalidArguments.because(what)
}

/// The endings that deskgate itself has to tell apart within a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// Another call has done the work.
    AlreadyRan,
    /// It would ask, and nobody can be asked.
    Unattended,
    /// The call ends so that its client can put this question to the person: the detail `question`.
    AsksClient,
    /// A database has to be recovered.
    Damaged,
    // The rest are also the result's `reason`.
    Unreadable,
    Starting,
    Wayland,
    NoSuchTool,
    NoMapping,
    FilteredOut,
    ServerDown,
    Held,
}

/// Any ending but `ok`.
#[derive(Clone, Debug, derive_more::Display, derive_more::Error)]
#[display("{what}")]
pub struct Refusal {
    pub status: Status,
    pub cause: Option<Cause>,
    pub what: String,
    pub details: Object,
}

impl Refusal {
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    pub fn caused_by(self, cause: Cause) -> Self {
        let refusal = Self { cause: Some(cause), ..self };
        match cause {
            Cause::AlreadyRan => refusal.with("already_ran", true),
            Cause::Unattended | Cause::AsksClient | Cause::Damaged => refusal,
            _ => refusal.with("reason", <&str>::from(cause)),
        }
    }

    /// Names the request for a person that it is about.
    pub fn about(self, request: &str) -> Self {
        self.with("id", request)
    }

    pub fn preceded_by(self, sentence: &str) -> Self {
        Self { what: format!("{sentence} {}", self.what), ..self }
    }

    pub fn followed_by(self, sentence: &str) -> Self {
        Self { what: format!("{} {sentence}", self.what).trim_end().into(), ..self }
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Status::Failed.because(format!("Input or output failed: {error}."))
    }
}

/// What follows the first block of a result.
#[derive(Clone, Debug)]
pub enum Block {
    Text(String),
    Image { bytes: Vec<u8>, mime: &'static str },
}

/// A whole result: the JSON object that comes first, then pictures and text.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: Status,
    pub cause: Option<Cause>,
    pub fields: Object,
    pub blocks: Vec<Block>,
    /// In place of those two: an upstream server's own result, or its JSON-RPC error.
    pub passed: Option<Result<Value, Value>>,
    /// The call is known to have done nothing that must not be done twice.
    pub submitted_nothing: bool,
}

impl Reply {
    pub fn ok() -> Self {
        Self {
            status: Status::Ok,
            cause: None,
            fields: Object::new(),
            blocks: Vec::new(),
            passed: None,
            submitted_nothing: false,
        }
    }

    /// `ok`, with these fields.
    pub fn of(fields: Value) -> Self {
        Self { fields: object(fields), ..Self::ok() }
    }

    pub fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    pub fn passing_on(answer: Result<Value, Value>) -> Self {
        let worked = answer.as_ref().is_ok_and(|result| result.get("isError") != Some(&Value::Bool(true)));
        Self { status: if worked { Status::Ok } else { Status::Failed }, passed: Some(answer), ..Self::ok() }
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.fields.insert(key.into(), serde_json::to_value(value).unwrap_or_default());
    }

    /// The id of the request for a person that it is about.
    pub fn request(&self) -> Option<&str> {
        self.fields.get("id")?.as_str()
    }

    pub fn message(&self) -> &str {
        self.fields.get("message").and_then(Value::as_str).unwrap_or_default()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| if let Block::Text(text) = block { Some(text.as_str()) } else { None })
    }

    /// The JSON text of the first block.
    pub fn head(&self) -> String {
        let mut head = Object::from_iter([("status".into(), self.status.to_string().into())]);
        head.extend(self.fields.clone());
        Value::Object(head).to_string()
    }

    pub fn size(&self) -> usize {
        let block = |block: &Block| match block {
            Block::Text(text) => text.len(),
            Block::Image { bytes, .. } => bytes.len(),
        };
        if let Some(Ok(passed) | Err(passed)) = &self.passed {
            return passed.to_string().len();
        }
        self.head().len() + self.blocks.iter().map(block).sum::<usize>()
    }
}

impl From<Refusal> for Reply {
    fn from(mut refusal: Refusal) -> Self {
        let (next, tell) = match refusal.cause {
            Some(Cause::Starting) => ("Or try again in a moment.", "I cannot read this app yet."),
            _ => refusal.status.advice(),
        };
        let mut reply = Self { status: refusal.status, cause: refusal.cause, ..Self::ok() };
        if refusal.cause == Some(Cause::AsksClient) {
            reply.passed = refusal.details.shift_remove("question").map(Ok);
        }
        reply.set("message", format!("{} {next} For the person: \"{tell}\"", refusal.what));
        reply.fields.extend(refusal.details);
        reply
    }
}

/// For a call that ends as another has, which it made.
impl From<Reply> for Refusal {
    fn from(mut reply: Reply) -> Self {
        let what = reply.status.for_a_person(reply.message()).to_owned();
        reply.fields.shift_remove("message");
        Self { status: reply.status, cause: None, what, details: reply.fields }
    }
}

/// For a failure that changes no result, and that a person may still have to find.
pub fn log_failure<T>(doing: &str, result: Result<T, impl std::fmt::Display>) {
    if let Err(error) = result {
        tracing::warn!(target: "deskgate::router", doing, error = crate::secrets::scrub(&error.to_string()), "failure");
    }
}
