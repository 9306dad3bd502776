//! An agent of deskgate's own, which reaches a server over MCP like any other.

use std::path::Path;
use std::process::Stdio;

use base64::Engine;
use rmcp::model::{CallToolRequestParams, ClientConfig, Implementation};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use super::Outcome;
use crate::desktop::Seat;
use crate::upstream::text;

pub struct Agent {
    client: RunningService<RoleClient, ClientConfig>,
    server: tokio::process::Child,
}

pub struct Answer {
    /// The result's first block.
    pub head: Value,
    /// The second, if it is text.
    pub text: String,
    /// With the file ending for it.
    pub picture: Option<(Vec<u8>, String)>,
}

impl Agent {
    /// Starts a server on `seat` that has its state and this config in `home`.
    pub async fn start(name: &str, seat: &Seat, home: &Path, config: &str) -> Outcome<Self> {
        std::fs::create_dir_all(home)?;
        std::fs::write(home.join("config.yaml"), config)?;
        let mut serve = std::process::Command::new(std::env::current_exe()?);
        seat.seat(serve.arg("serve").env("DESKGATE_HOME", home).stdin(Stdio::piped()).stdout(Stdio::piped()));
        let mut server = tokio::process::Command::from(serve).kill_on_drop(true).spawn()?;
        let pipes = server.stdout.take().zip(server.stdin.take()).ok_or("the server has no pipes")?;
        let about = ClientConfig::new(Default::default(), Implementation::new(name, env!("CARGO_PKG_VERSION")));
        Ok(Self { client: about.serve(pipes).await?, server })
    }

    pub async fn end(mut self) -> Outcome {
        self.client.cancel().await?;
        Ok(self.server.wait().await.map(drop)?)
    }

    pub async fn call(&self, tool: &'static str, arguments: Value) -> Outcome<Answer> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let content = self.client.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments)).await?.content;
        let mut texts = content.iter().filter_map(|block| block.as_text()).map(|block| block.text.clone());
        let head = serde_json::from_str(&texts.next().ok_or("the result has no text")?)?;
        let decoded = |data| base64::engine::general_purpose::STANDARD.decode(data).ok();
        let image = content.iter().find_map(|block| block.as_image());
        let picture = image.and_then(|image| Some((decoded(&image.data)?, image.mime_type.replace("image/", ""))));
        Ok(Answer { head, text: texts.next().unwrap_or_default(), picture })
    }

    pub async fn expect(&self, status: &str, tool: &'static str, arguments: Value) -> Outcome<Answer> {
        let answer = self.call(tool, arguments).await?;
        let (got, message) = (text(&answer.head, "status"), text(&answer.head, "message"));
        if got == status { Ok(answer) } else { Err(format!("expected {status}, and got {got}. {message}").into()) }
    }

    /// The left, top, right and bottom of an app's window, as a screenshot has them.
    pub async fn bounds_of(&self, app: &str) -> Outcome<[i64; 4]> {
        let listing = self.expect("ok", "windows", json!({})).await?.head;
        let mut windows = listing.get("windows").and_then(Value::as_array).into_iter().flatten();
        let bounds = windows.find(|window| text(window, "app") == app).and_then(|window| window.get("bounds"));
        Ok(serde_json::from_value(bounds.ok_or_else(|| format!("{app} has no window"))?.clone())?)
    }
}

pub fn middle([left, top, right, bottom]: [i64; 4]) -> [i64; 2] {
    [(left + right) / 2, (top + bottom) / 2]
}
