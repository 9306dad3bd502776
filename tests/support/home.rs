//! A user's home: its files and config, the servers that start from it, and the person's commands.

use std::cell::Cell;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Answer, BINARY, Gate, times};

/// A user's home folder and environment.
pub struct Home {
    folder: tempfile::TempDir,
    pub env: Vec<(String, String)>,
    /// Where commands are started.
    pub cwd: PathBuf,
    /// The words that go before each command.
    pub within: Vec<String>,
    configs: Cell<u32>,
    _watchdog: Sender<()>,
}

/// Ends the whole run, and names the test, unless what it returns is dropped in time.
fn watchdog() -> Sender<()> {
    let (test, (alive, ended)) = (std::thread::current().name().unwrap_or_default().to_owned(), channel());
    std::thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(times(400, 20_000) as u64)) == Err(RecvTimeoutError::Timeout) {
            // The harness would hold back what `eprintln!` says.
            std::io::stderr().write_all(format!("test {test} hangs\n").as_bytes()).unwrap();
            std::process::exit(1);
        }
    });
    alive
}

impl Home {
    pub fn new() -> Self {
        let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("dg").permissions(owner_only).tempdir().unwrap();
        let root = folder.path().display().to_string();
        let env = [
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("HOME", &root),
            ("XDG_RUNTIME_DIR", &root),
            ("DESKGATE_HOME", &format!("{root}/.deskgate")),
            ("LANG", "C.UTF-8"),
            ("GSETTINGS_BACKEND", "memory"),
            ("GSK_RENDERER", "cairo"),
            ("GVFS_DISABLE_FUSE", "1"),
            ("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1"),
        ];
        Self {
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            cwd: root.as_str().into(),
            folder,
            within: Vec::new(),
            configs: Cell::new(0),
            _watchdog: watchdog(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A file in it, with these contents.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// A server whose one root is the folder `work`.
    pub fn rooted(&self, mut config: Value) -> Gate<'_> {
        std::fs::create_dir_all(self.path("work")).unwrap();
        config["files"]["roots"] = json!(["~/work"]);
        self.gate(config)
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let words: Vec<&str> = self.within.iter().map(String::as_str).chain(words.iter().copied()).collect();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).env_clear().envs(self.env.clone()).current_dir(&self.cwd);
        command
    }

    /// Writes a new config file. Unless `config` says otherwise, `notes` is allowed and a parked call answers at once.
    pub fn config(&self, config: Value) -> String {
        let mut whole = json!({"apps": {"allow": ["notes"]}, "approval": {"wait": "0s"}});
        if std::env::var_os("PORTABLE").is_some() {
            whole["desktop"] = json!({"backend": "portable"});
        }
        whole.as_object_mut().unwrap().extend(config.as_object().unwrap().clone());
        if whole["approval"]["alert"].is_null() {
            whole["approval"]["alert"] = "none".into();
        }
        let path = self.path(&format!(".config-{}.json", self.configs.replace(self.configs.get() + 1)));
        std::fs::write(&path, whole.to_string()).unwrap();
        path.display().to_string()
    }

    pub fn gate(&self, config: Value) -> Gate<'_> {
        self.serve(&["--config", &self.config(config)])
    }

    pub fn serve(&self, words: &[&str]) -> Gate<'_> {
        self.serve_by(&[BINARY], words)
    }

    /// `program` is the words that come before `serve`.
    pub fn serve_by(&self, program: &[&str], words: &[&str]) -> Gate<'_> {
        self.run_server(&[program, &["serve"], words].concat())
    }

    /// Any MCP server, by its command.
    pub fn run_server(&self, words: &[&str]) -> Gate<'_> {
        self.start(words).greeted()
    }

    /// A client of either era that can answer questions.
    pub fn gate_in(&self, modern: bool, config: Value) -> Gate<'_> {
        let mut gate = self.serve_raw(&["--config", &self.config(config)]);
        let (client, can) = (json!({"name": "suite", "version": "1"}), json!({"elicitation": {}, "sampling": {}}));
        if modern {
            let said = [
                ("protocolVersion", json!("2026-07-28")),
                ("clientInfo", client),
                ("clientCapabilities", can),
                ("logLevel", json!("info")),
            ];
            gate.meta =
                said.into_iter().map(|(key, value)| (format!("io.modelcontextprotocol/{key}"), value)).collect();
        } else {
            gate.rpc("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": can, "clientInfo": client}));
            gate.send(json!({"method": "notifications/initialized"}));
        }
        gate
    }

    /// A server that has not been greeted.
    pub fn serve_raw(&self, words: &[&str]) -> Gate<'_> {
        self.start(&[&[BINARY, "serve"], words].concat())
    }

    fn start(&self, words: &[&str]) -> Gate<'_> {
        Gate::new(self, self.command(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    /// A command without a terminal.
    pub fn cli(&self, words: &[&str]) -> Output {
        self.command(&[BINARY]).args(words).stdin(Stdio::null()).output().unwrap()
    }

    /// Starts a hook, and gives it its `message`. `words` follow `hook`.
    pub fn hook(&self, words: &[&str], message: &[u8]) -> std::process::Child {
        let mut command = self.command(&[&[BINARY, "hook"], words].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(message).unwrap();
        child
    }

    /// Whether it succeeded, and all that it printed.
    pub fn said(&self, words: &[&str]) -> (bool, String) {
        let output = self.cli(words);
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    pub fn succeeds(&self, words: &[&str]) -> String {
        let (worked, said) = self.said(words);
        assert!(worked, "{said}");
        said
    }

    #[track_caller]
    pub fn fails(&self, words: &[&str], expected: &str) -> String {
        let (worked, said) = self.said(words);
        assert!(!worked && said.contains(expected), "no {expected:?} in {said}");
        said
    }

    /// Whether any file of deskgate's own holds this text.
    pub fn has_stored(&self, text: &str) -> bool {
        self.command(&["grep", "-rqF", "--exclude=.env", "-e", text, ".deskgate"]).status().unwrap().success()
    }

    /// A command on a terminal, where `answer` is typed. Returns whether it succeeded, and what it showed.
    pub fn person(&self, words: &[&str], answer: &str) -> (bool, String) {
        let mut command = self.command(&["script", "-qec", &format!("{BINARY} {}", words.join(" ")), "/dev/null"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut keyboard = child.stdin.take().unwrap();
        writeln!(keyboard, "{answer}").unwrap();
        let output = child.wait_with_output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    }

    #[track_caller]
    pub fn approve(&self, parked: &Answer) {
        let (approved, shown) = self.person(&["approve", parked.id()], "y");
        assert!(approved, "{shown}");
    }

    pub fn queue(&self) -> Vec<Value> {
        serde_json::from_slice(&self.cli(&["queue", "--json"]).stdout).unwrap()
    }

    pub fn record(&self, words: &[&str]) -> Vec<Value> {
        let output = self.cli(&[&["log", "--json"], words].concat()).stdout;
        output.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    }
}
