//! One HTTP POST, from here or from wherever a command prefix leads.

use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::Url;

use crate::policy::Host;
use crate::process::reaper;
use crate::text::shell_quoted;
use crate::{http, links};

const LARGEST_ANSWER: u64 = 10_000_000;

#[derive(Clone)]
pub struct Post {
    pub(super) url: Url,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: String,
    pub(super) exec: Vec<String>,
}

pub(super) struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, wanted: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    }

    /// From what `curl --include` prints.
    fn parse(mut printed: &str) -> Option<Self> {
        loop {
            let (head, body) = printed.get(printed.find("HTTP/")?..)?.split_once("\r\n\r\n")?;
            let status = head.split_whitespace().nth(1)?.parse().ok()?;
            if status >= 200 {
                let headers = head.lines().filter_map(|line| line.split_once(':'));
                let headers = headers.map(|(name, value)| (name.into(), value.into())).collect();
                return Some(Self { status, headers, body: body.into() });
            }
            printed = body;
        }
    }
}

impl Post {
    pub(super) async fn send(self) -> Result<Response, String> {
        match self.exec.split_first() {
            Some((program, arguments)) => self.through(program, arguments).await.map_err(|error| error.to_string()),
            None => self.directly().await.map_err(|error| http::cause(error.as_ref())),
        }
    }

    async fn directly(self) -> Result<Response, Box<dyn std::error::Error>> {
        let is_own = |address: std::net::IpAddr| address.is_loopback() || address.is_unspecified();
        let is_local = |host: Host| host.domain() == Some("localhost") || host.address().is_some_and(is_own);
        // A redirect would take the material to a place that nobody has agreed to.
        let client = http::client().redirect(reqwest::redirect::Policy::none());
        let client = if Host::of(&self.url).is_some_and(is_local) { client.no_proxy() } else { client };
        let request = client.build()?.post(self.url).body(self.body);
        let request = self.headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
        let headers =
            response.headers().iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        let mut answer = Response { status: response.status().as_u16(), headers: headers.collect(), body: Vec::new() };
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            answer.body.extend(chunk);
            if answer.body.len() as u64 > LARGEST_ANSWER {
                return Err("its answer is larger than 10 MB".into());
            }
        }
        Ok(answer)
    }

    /// The prefix runs `sh`, which reads all of it from its input. So the key is in no command line and no file.
    async fn through(&self, program: &str, arguments: &[String]) -> std::io::Result<Response> {
        let mut command = tokio::process::Command::from(reaper::attached(links::expand(program), false));
        let mut child = command.args(arguments).arg("sh").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut input, output), errors) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
        let (script, mut printed, mut said) = (self.script(), Vec::new(), Vec::new());
        let (mut output, mut errors) = (output.take(LARGEST_ANSWER), errors.take(LARGEST_ANSWER));
        let sending = input.write_all(script.as_bytes());
        // Whatever goes wrong shows in what it has said.
        let _ = tokio::join!(sending, output.read_to_end(&mut printed), errors.read_to_end(&mut said));
        let said = String::from_utf8_lossy(&said);
        let silent = "nothing; it has to pass its input on, as docker exec does with -i";
        let why = format!("{program} said {}", if said.trim().is_empty() { silent } else { said.trim() });
        Response::parse(&String::from_utf8_lossy(&printed)).ok_or_else(|| std::io::Error::other(why))
    }

    fn script(&self) -> String {
        let order = json!({"url": self.url.as_str(), "headers": self.headers, "body": self.body});
        let headers = self.headers.iter().map(|(name, value)| ("header", format!("{name}: {value}")));
        let settings = [("url", self.url.to_string()), ("data-binary", self.body.clone())].into_iter().chain(headers);
        let config: String = settings.map(|(name, value)| format!("{name} = {}\n", json!(value))).collect();
        format!(
            "if command -v python3 >/dev/null; then printf %s {} | python3 -I -c {}; \
             elif command -v curl >/dev/null; then printf %s {} | curl -q -sS -i -g --noproxy '*' -K -; \
             else echo 'that there is neither python3 nor curl' >&2; fi; exit\n",
            shell_quoted(&order.to_string()),
            shell_quoted(include_str!("../../assets/handoff/post.py")),
            shell_quoted(&config)
        )
    }
}
