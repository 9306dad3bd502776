//! The command line: the person's side of deskgate.
#![expect(clippy::disallowed_methods, reason = "the person answers here")]

mod agent;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod apps;
mod demo;
mod doctor;
mod explain;
mod handoff;
mod hook;
mod install;
mod log;
mod mcp;
mod panel;
mod policy;
mod queue;
mod recover;
mod rows;
mod secret;
mod selftest;
mod serve;
mod session;
mod skill;
mod undo;
mod watch;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::config::{Home, Settings, Source};
use crate::desktop::has_screen;
use crate::outcome::{Failure, Reply};
use crate::panel::Amendment;
use crate::policy::AppName;
use crate::process::reaper;
use crate::store::Store;
use crate::text::visible;

type Outcome<T = ()> = Result<T, Failure>;

const EXAMPLES: &str = "\
Getting started:
  deskgate install claude-code    Connect a client
  deskgate apps                   See what is open, by the name to allow
  deskgate allow mousepad         Let agents drive it
  deskgate panel                  Watch, answer and stop them
  deskgate doctor                 Find out why something does not work";

/// The seat belt for agents that use a computer
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
enum Command {
    /// Run the MCP server, on standard input and output or over HTTP
    #[command(
        after_help = "Examples:\n  deskgate serve --allow mousepad\n  deskgate serve --profile observe\n  deskgate serve --private-desktop -- mousepad notes.txt\n  deskgate serve --http 8931"
    )]
    Serve(serve::Options),
    /// Add deskgate to a client's config
    #[command(
        after_help = "Examples:\n  deskgate install codex\n  deskgate install claude-code --hooks\n  deskgate install cursor -- --profile observe\n  deskgate install hermes --undo"
    )]
    Install(install::Options),
    /// Judge a call of a client's own tool; `install --hooks` has the client run this
    Hook(hook::Options),
    /// List the open apps by the name to allow them under
    Apps {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: ConfigOptions,
    },
    /// Let agents drive an app (needs a terminal)
    Allow {
        /// The name of its executable, or the path
        app: AppName,
        #[command(flatten)]
        config: ConfigOptions,
    },
    /// Open the page on which you see, answer and stop agents
    Panel(panel::Options),
    /// List the requests that wait for you
    Queue {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        /// Keep showing requests as they come, and ask about each; with --json, print one object a line
        #[arg(long)]
        watch: bool,
    },
    /// Show a request and ask whether to allow it, once (needs a terminal)
    Approve {
        id: String,
        /// Also add the rule or the app to the config, so that it is not asked again
        #[arg(long)]
        always: bool,
    },
    /// Refuse a request
    Deny {
        id: String,
        /// Tell the agent why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Stop every agent now, until you resume
    Stop,
    /// Let agents go on after a stop (needs a terminal)
    Resume,
    /// Show the record of calls
    Log(log::Options),
    /// Take back what a call or a task changed in your files; without either, list what can be
    #[command(after_help = "Examples:\n  deskgate undo 3f9a61c2\n  deskgate undo --task task-7b20e4d1 --dry-run")]
    Undo(undo::Options),
    /// Replace a damaged database, with all that can be saved of it
    Recover,
    /// Check the config, accept a change to it, or ask what it would decide
    #[command(subcommand)]
    Policy(PolicyCommand),
    /// Look at, try, sign in to and import the MCP servers behind deskgate
    Mcp(mcp::Options),
    /// Keep a password that agents can have typed, and never get
    #[command(subcommand)]
    Secret(secret::Command),
    /// List, check, record and run skills
    #[command(subcommand)]
    Skill(skill::Command),
    /// Pass text or a task's record to another agent
    #[command(
        after_help = "Examples:\n  echo 'What did we decide?' | deskgate handoff hermes\n  deskgate handoff --task task-3f9a61c2 --write-up --dry-run\n  deskgate handoff --inbox --write-up --new\n  deskgate handoff --publish"
    )]
    Handoff(handoff::Options),
    /// Try all that a server depends on, and name the fix for what fails
    Doctor {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        /// Install what GNOME or KDE needs on Wayland, if you agree (needs a terminal)
        #[arg(long, conflicts_with = "json")]
        fix: bool,
        #[command(flatten)]
        config: ConfigOptions,
    },
    /// Prove the guards on this desktop with a window of deskgate's own, and print a report for a bug
    Selftest,
    #[cfg(not(target_os = "macos"))]
    #[command(name = selftest::WINDOW_SUBCOMMAND, hide = true)]
    SelftestWindow,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  deskgate completions bash > ~/.local/share/bash-completion/completions/deskgate"
    )]
    Completions { shell: clap_complete::Shell },
    /// Watch an agent being guarded, on a private desktop
    Demo {
        /// The folder for the pictures
        #[arg(long, value_name = "DIR", default_value = "deskgate-demo")]
        out: PathBuf,
    },
    #[command(name = reaper::SUBCOMMAND, hide = true)]
    Keep {
        #[arg(long)]
        remove: Option<PathBuf>,
        #[arg(long)]
        attach: Option<u64>,
        #[arg(long)]
        kill: bool,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    #[cfg(target_os = "linux")]
    #[command(name = crate::trap::SUBCOMMAND, hide = true)]
    Enter {
        door: i32,
        own: i32,
        #[arg(long)]
        proxy: bool,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

#[derive(Subcommand)]
enum PolicyCommand {
    /// Load the config and say what it allows
    Check(ConfigOptions),
    /// Show how the config has changed and put it in force (needs a terminal)
    Accept(ConfigOptions),
    /// Say what would happen to a click, a key, a command or any call, and which rules decide it
    #[command(
        after_help = "Examples:\n  deskgate policy explain --label 'Delete account'\n  deskgate policy explain --shell 'git diff | head'\n  deskgate policy explain --tool file_delete --arguments '{\"path\": \"build\"}'"
    )]
    Explain(explain::Question),
    /// Print the JSON Schema of the config
    Schema,
}

#[derive(Args, Default)]
struct ConfigOptions {
    /// The config file, YAML or JSON [default: config.yaml in deskgate's config folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// observe, default, workspace, form-fill or the path of a policy file, in place of the config's
    #[arg(long, global = true)]
    profile: Option<String>,
}

impl ConfigOptions {
    fn source(self, home: &Home, allow: Vec<AppName>) -> io::Result<Source> {
        let named = self.config.map(std::path::absolute).transpose()?;
        let usual = Source::usual(home);
        let source = named.map_or(usual, |file| Source { named: true, ..Source::at(home, file) });
        Ok(Source { profile: self.profile, allow, ..source })
    }
}

pub fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading, such as `head`, has seen enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            warn(&error.to_string());
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Serve(options) => serve::run(options),
        Command::Install(options) => install::run(options),
        Command::Hook(options) => hook::run(options),
        Command::Apps { json, config } => apps::list(config, json),
        Command::Allow { app, config } => apps::allow(config, &app),
        Command::Panel(options) => panel::run(options),
        Command::Doctor { fix: true, .. } => doctor::install(),
        Command::Doctor { json, config, .. } => doctor::run(config, json),
        Command::Selftest => selftest::run(),
        #[cfg(not(target_os = "macos"))]
        Command::SelftestWindow => selftest::window::show(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), env!("CARGO_PKG_NAME"), &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
        Command::Policy(PolicyCommand::Schema) => Ok(say(format!("{:#}", crate::config::schema()))?),
        Command::Queue { json, watch: true } => watch::run(&store()?, json),
        Command::Queue { json, .. } => queue::list(&store()?, json),
        Command::Approve { id, always } => queue::approve(&store()?, &id, always),
        Command::Deny { id, reason } => queue::deny(&store()?, &id, reason.as_deref()),
        Command::Stop => queue::stop(&Store::unopened(&Home::find()?)),
        Command::Recover => recover::run(),
        Command::Resume => queue::resume(&Store::unopened(&Home::find()?)),
        Command::Log(options) => log::show(&store()?, &options),
        Command::Policy(PolicyCommand::Check(options)) => policy::check(options),
        Command::Policy(PolicyCommand::Accept(options)) => policy::accept(options),
        Command::Policy(PolicyCommand::Explain(question)) => explain::run(question),
        Command::Mcp(options) => mcp::run(options),
        Command::Secret(command) => secret::run(command),
        Command::Skill(command) => skill::run(command),
        Command::Handoff(options) => handoff::run(options),
        Command::Demo { out } => demo::run(&out),
        Command::Undo(options) => undo::run(options),
        #[cfg(target_os = "linux")]
        Command::Enter { door, own, proxy, command } => Ok(crate::trap::enter([door, own], proxy, &command)?),
        Command::Keep { remove, attach, kill, command } => {
            let patience = attach.map(std::time::Duration::from_millis);
            std::process::exit(reaper::keep(&command, remove, patience, kill)?.into())
        }
    }
}

fn store() -> Outcome<Store> {
    Ok(Store::open(&Home::find()?)?)
}

/// The settings that a server would run with, and a warning for each thing that is not as it seems.
fn in_force(store: &Store, source: &Source) -> Outcome<Settings> {
    let loaded = crate::router::load(store, source)?;
    if !loaded.changes.is_empty() && !source.trusted {
        let flag = if source.named { format!(" --config {}", source.file.display()) } else { String::new() };
        warn(&format!(
            "the config has changed; the earlier one stays in force until you run `deskgate policy accept{flag}`"
        ));
    }
    let settings = loaded.for_serving(store, source)?;
    settings.warnings.iter().cloned().chain(settings.unset_variables()).for_each(|warning| warn(&warning));
    Ok(settings)
}

/// A port on loopback, or a whole address.
fn address(given: &str) -> Result<SocketAddr, String> {
    let on_loopback = given.trim_start_matches(':').parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    let found = on_loopback.ok().or_else(|| given.to_socket_addrs().ok()?.min());
    found.ok_or_else(|| "it is no port, and no address such as 127.0.0.1:8931".into())
}

/// A diff that is safe to print.
fn difference(title: &str, old: &str, new: &str) -> String {
    let lines = similar::TextDiff::from_lines(old, new).unified_diff().missing_newline_hint(false).to_string();
    format!("{}\n{}", visible(title), lines.split('\n').map(|line| visible(line) + "\n").collect::<String>())
}

fn amended(amendment: &Amendment) -> String {
    difference(&amendment.source.file.to_string_lossy(), &amendment.before, &amendment.after)
}

fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

/// It is only a convenience: the address has been printed too.
fn open_in_browser(url: &str) {
    if let Some(program) = std::env::var_os("BROWSER").or(has_screen().then(|| crate::panel::OPENER.into())) {
        let mut browser = std::process::Command::new(program);
        let _ = browser.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}

/// Prints a line. Unlike `println!`, it fails with an error when the reader has gone.
fn say(line: impl std::fmt::Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// Prints what another program has written. On a terminal, nothing in it can move the cursor.
fn say_foreign(text: &str) -> io::Result<()> {
    let shown =
        |line: &str| if io::stdout().is_terminal() { visible(&line.replace('\t', "    ")) } else { line.into() };
    text.lines().try_for_each(|line| say(shown(line)))
}

/// A call's ending as a command's.
fn refused(reply: &Reply) -> Failure {
    visible(&format!("{}: {}", reply.status, reply.status.for_a_person(reply.message()))).into()
}

fn warn(line: &str) {
    let _ = writeln!(io::stderr(), "deskgate: {line}");
}

/// Shows `matter` and asks. Only a person at a terminal can say yes: a pipe or a script gets an error.
fn confirm(matter: &str, question: &str) -> Outcome {
    if !io::stdin().is_terminal() {
        return Err("this needs a person's answer, so run it in a terminal".into());
    }
    let mut shown: Box<dyn Write> =
        if io::stdout().is_terminal() { Box::new(io::stdout()) } else { Box::new(io::stderr()) };
    write!(shown, "{matter}\n{question} [y/N] ")?;
    shown.flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let is_yes = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if is_yes { Ok(()) } else { Err("nothing was changed".into()) }
}
