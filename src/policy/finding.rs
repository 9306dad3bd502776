//! What was observed about an action: the facts, and the findings among them.

use std::net::IpAddr;
use std::path::PathBuf;

use super::{App, Browsing, Chord, Host, Invocation, Kind, Level};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub tool: String,
    /// Other tools that do the same. What tightens those tightens this one.
    pub same_as: Vec<&'static str>,
    /// The tools through which it was called, such as `capability_call`.
    pub via: Vec<String>,
    /// The apps that would get input.
    pub reaches: Vec<App>,
    /// The paths that would be opened, with their links resolved.
    pub files: Vec<PathBuf>,
    /// The addresses that would be connected to.
    pub addresses: Vec<(Host, IpAddr)>,
    /// The same, from a sandbox.
    pub connects: Vec<(Host, IpAddr)>,
    pub browsing: Browsing,
    /// Why it would get around deskgate, if it would.
    pub bypass: Option<String>,
    /// The text of a shell command.
    pub script: Option<String>,
    pub title: String,
    pub label: String,
    pub keys: Option<Chord>,
    pub findings: Vec<Finding>,
    pub ceiling: Option<Ceiling>,
    pub task: String,
    /// The app that the agent asks to be allowed.
    pub wanted_app: String,
}

/// The level that a skill has declared. A step above it asks, whatever the rules say.
#[derive(Clone, Debug)]
pub struct Ceiling {
    pub skill: String,
    pub level: Level,
}

impl Facts {
    pub fn of(finding: Finding) -> Self {
        Self { findings: vec![finding], ..Self::default() }
    }

    /// The folder that a shell command starts in.
    pub fn cwd(&self) -> Option<&PathBuf> {
        self.script.as_ref().and(self.files.first())
    }

    pub fn tools(&self) -> impl Iterator<Item = &str> {
        [self.tool.as_str()].into_iter().chain(self.same_as.iter().copied())
    }
}

/// One thing that an action would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub level: Level,
    pub kind: Option<Kind>,
    pub reason: String,
    pub about: About,
    pub lowering: Lowering,
    /// All that it changes is kept first.
    pub is_undoable: bool,
}

/// What a rule's `path`, `host`, `method`, `url` and `command` are held against.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct About {
    pub path: Option<PathBuf>,
    pub host: Option<Host>,
    /// Of a browser's request.
    pub method: Option<String>,
    /// Of that, or of the page that gets input.
    pub url: Option<String>,
    pub command: Option<Invocation>,
    /// It is about this tool, through which the call came, and not about the action.
    pub via: Option<String>,
}

impl About {
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    pub fn host(host: Host) -> Self {
        Self { host: Some(host), ..Self::default() }
    }

    pub fn command(command: Invocation) -> Self {
        Self { command: Some(command), ..Self::default() }
    }
}

/// Which rules may give a finding less than `ask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lowering {
    Usual,
    /// Only one that names its kind or its very file, and not one that covers it in passing.
    ByName,
    Never,
}

impl Finding {
    pub fn new(level: Level, kind: Option<Kind>, reason: impl Into<String>) -> Self {
        Self {
            level,
            kind,
            reason: reason.into(),
            about: About::default(),
            lowering: Lowering::Usual,
            is_undoable: false,
        }
    }

    pub fn look() -> Self {
        Self::new(Level::L1, None, "it only looks")
    }

    pub fn input() -> Self {
        Self::new(Level::L2, None, "it is ordinary input")
    }

    /// `cause` is the subject of a sentence, such as `the button "Delete"`.
    pub fn of(kind: Kind, cause: &str) -> Self {
        Self::new(kind.level(), Some(kind), format!("{cause} {}", kind.effect()))
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::new(Kind::Unknown.level(), Some(Kind::Unknown), reason)
    }

    /// Something that asks whatever the rules say.
    pub fn grave(kind: Kind, reason: impl Into<String>) -> Self {
        Self { lowering: Lowering::Never, ..Self::new(Level::L3, Some(kind), reason) }
    }

    pub fn at(self, path: impl Into<PathBuf>) -> Self {
        Self { about: About::path(path), ..self }
    }
}
