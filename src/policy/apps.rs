//! Who an app is, and whether it may be driven, only seen, or not even seen.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A window with this in its title is deskgate's own, whichever app shows it.
pub const PANEL_MARK: &str = "deskgate panel";

/// Until the page has loaded, a browser shows its address, which has a hyphen there.
pub fn is_panel(title: &str) -> bool {
    title.replace('-', " ").contains(PANEL_MARK)
}

/// The contents of `policies/apps.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownApps {
    hidden: Vec<AppName>,
    terminals: Vec<AppName>,
    pastes_on_right_click: Vec<AppName>,
    #[cfg_attr(all(target_os = "linux", not(test)), expect(dead_code, reason = "nothing on Linux is"))]
    embedded: Vec<AppName>,
    interpreters: Vec<String>,
    lockers: Vec<AppName>,
    commands: HashMap<String, String>,
    chromium: Vec<String>,
    firefox: Vec<String>,
    browsers: Vec<AppName>,
    ides: Vec<AppName>,
    file_managers: Vec<AppName>,
    page_processes: Vec<String>,
    key_relays: Vec<String>,
}

pub static KNOWN_APPS: LazyLock<KnownApps> =
    LazyLock::new(|| super::built_in(include_str!("../../policies/apps.yaml")));

impl KnownApps {
    pub fn is_terminal(&self, app: &App) -> bool {
        self.terminals.iter().any(|name| name.may_be(app))
    }

    pub fn pastes_on_right_click(&self, app: &App) -> bool {
        self.pastes_on_right_click.iter().any(|name| name.may_be(app))
    }

    /// The app that gets input which lands in a part of `host`'s window that `drawer` draws.
    #[cfg(any(test, not(target_os = "linux")))]
    pub fn behind(&self, host: &App, drawer: App) -> App {
        if self.embedded.iter().any(|name| name.is(&drawer)) { host.clone() } else { drawer }
    }

    /// What a person should know before they allow the app with this name or path.
    pub fn warning(&self, name: &str) -> Option<&'static str> {
        let named = App::at(name);
        let app = App::at(self.commands.get(&named.name).unwrap_or(&named.name));
        let is_in = |names: &[AppName]| names.iter().any(|name| name.may_be(&app));
        if self.is_terminal(&app) {
            Some("A terminal is a shell outside the sandbox. Each line asks, and then runs with all your rights.")
        } else if is_in(&self.ides) {
            Some("An IDE can run any program and open any file, and deskgate does not recognise every way to.")
        } else if self.is_browser(&app) {
            Some(
                "A browser reaches every site where you are signed in, and its saved passwords. `browser.sites` limits that.",
            )
        } else if is_in(&self.hidden) {
            Some("It holds passwords, and is hidden from agents until you allow it.")
        } else {
            self.is_interpreter(&app.name)
                .then_some("It runs other programs. Allow the script by its own name instead.")
        }
    }

    /// The executable that a command's windows belong to, if that has another name.
    pub fn executable(&self, command: &str) -> Option<&str> {
        self.commands.get(command).map(String::as_str)
    }

    /// What else the app with this command or executable may be called on the `PATH`.
    pub fn other_names(&self, name: &str) -> Vec<String> {
        let name = name.trim().to_lowercase();
        let executable = self.executable(&name).unwrap_or(&name);
        let commands = self.commands.iter().filter(|(_, it)| *it == executable).map(|(command, _)| command.clone());
        [name.clone(), executable.into()].into_iter().chain(commands.sorted()).collect()
    }

    pub fn is_browser(&self, app: &App) -> bool {
        self.browsers.iter().any(|name| name.may_be(app)) || self.is_chromium(&app.name)
    }

    pub fn is_file_manager(&self, app: &App) -> bool {
        self.file_managers.iter().any(|name| name.may_be(app))
    }

    /// Whether a child process with this command line runs an app's web pages.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux says what a process is doing"))]
    pub fn runs_pages(&self, command: &str) -> bool {
        self.page_processes.iter().any(|mark| command.contains(mark))
    }

    /// Whether apps pass their keys through a process of this name.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux says what a process is doing"))]
    pub fn relays_keys(&self, name: &str) -> bool {
        self.key_relays.iter().any(|pattern| super::wildcard(pattern, name))
    }

    pub fn is_locker(&self, app: &App) -> bool {
        self.lockers.iter().any(|name| name.may_be(app))
    }

    pub fn is_interpreter(&self, executable: &str) -> bool {
        let bare = executable.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        self.interpreters.iter().any(|name| name.eq_ignore_ascii_case(bare))
    }

    pub fn is_firefox(&self, command: &str) -> bool {
        self.firefox.iter().any(|name| name == command)
    }

    pub fn is_chromium(&self, command: &str) -> bool {
        let executable = self.commands.get(command).map_or(command, String::as_str);
        self.chromium.iter().any(|name| name == executable)
    }
}

/// A running program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct App {
    /// The file name of its executable, or of its script under an interpreter.
    pub name: String,
    /// That file, if the OS vouches for it. An app without one is never allowed.
    pub path: Option<PathBuf>,
    /// The id of its Flatpak, or on macOS of the bundle that holds that file.
    pub bundle: Option<String>,
    /// What it calls itself. A claim is enough to be hidden, never to be allowed.
    pub claims: Vec<String>,
    /// It runs in deskgate's sandbox.
    pub is_confined: bool,
}

impl App {
    pub fn own() -> Self {
        Self::at(env!("CARGO_PKG_NAME"))
    }

    pub fn is_own(&self) -> bool {
        self.name == env!("CARGO_PKG_NAME")
    }

    pub fn at(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name =
            if cfg!(windows) { name.to_lowercase().trim_end_matches(".exe").to_owned() } else { name.into_owned() };
        Self { name, path: Some(path), ..Self::default() }
    }
}

/// An app as a config names it: by the name or the path of its executable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct AppName(String);

impl TryFrom<String> for AppName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.trim().is_empty() || name.contains(['*', '?']) {
            return Err(format!(
                "{name:?} names no app: list each by its executable's name or path, without wildcards"
            ));
        }
        Ok(Self(name))
    }
}

impl std::str::FromStr for AppName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        name.to_owned().try_into()
    }
}

impl AppName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_path(&self) -> bool {
        self.0.contains(std::path::is_separator)
    }

    /// Whether the OS says that `app` is this one.
    pub fn is(&self, app: &App) -> bool {
        let own = Path::new(&self.0);
        app.path.as_ref().is_some_and(|path| match self.is_path() {
            true => {
                let is_bundle = own.extension().is_some_and(|it| it == "app");
                path == own || (is_bundle && path.parent() == Some(&own.join("Contents/MacOS")))
            }
            false => {
                self.names(&app.name) || app.bundle.as_ref().is_some_and(|bundle| bundle.eq_ignore_ascii_case(&self.0))
            }
        })
    }

    /// Whether `app` is this one, or says so.
    pub fn may_be(&self, app: &App) -> bool {
        let unproven = app.path.is_none() && Path::new(&self.0).ends_with(&app.name) && !app.name.is_empty();
        self.is(app) || unproven || app.claims.iter().any(|claim| self.names(claim))
    }

    fn names(&self, file: &str) -> bool {
        let script =
            file.rsplit_once('.').filter(|(_, ending)| ["py", "jar", "js", "pl", "rb", "exe"].contains(ending));
        self.0.eq_ignore_ascii_case(file)
            || (cfg!(windows) && App::at(&self.0).name == file)
            || script.is_some_and(|(stem, _)| self.0.eq_ignore_ascii_case(stem))
            || KNOWN_APPS.commands.get(&self.0).is_some_and(|executable| executable == file)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Others {
    #[default]
    Observe,
    Hide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Allowed,
    Observed,
    Hidden,
}

/// The `apps` section of the config.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Apps {
    /// Executables that may be driven.
    pub allow: Vec<AppName>,
    /// Of those, the ones that get input only once deskgate has launched them in the sandbox.
    pub confine: Vec<AppName>,
    /// Masked in pictures and absent from text.
    pub hide: Vec<AppName>,
    /// What becomes of all other apps.
    pub others: Others,
    /// Those that a person has allowed for one task, each with its id.
    #[serde(skip)]
    pub lent: Vec<(AppName, String)>,
}

impl Apps {
    /// For an app that is allowed: whether it is so for this task.
    pub fn is_open_to(&self, app: &App, task: &str) -> bool {
        self.allow.iter().any(|name| name.is(app)) || self.lent.iter().any(|(name, its)| name.is(app) && its == task)
    }

    /// Whether it is to be confined, and is not.
    pub fn is_at_large(&self, app: &App) -> bool {
        !app.is_confined && self.confine.iter().any(|name| name.is(app))
    }

    pub fn standing(&self, app: &App) -> Standing {
        let listed = |names: &[AppName]| names.iter().any(|name| name.may_be(app));
        // A window that nothing is known about could be the password manager's.
        let nameless = app.path.is_none() && app.claims.is_empty();
        if nameless || app.is_own() || listed(&self.hide) {
            Standing::Hidden
        } else if self.allow.iter().chain(self.lent.iter().map(|(name, _)| name)).any(|name| name.is(app)) {
            if self.is_at_large(app) { Standing::Observed } else { Standing::Allowed }
        } else if self.others == Others::Hide || listed(&KNOWN_APPS.hidden) {
            Standing::Hidden
        } else {
            Standing::Observed
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_helper_counts_as_the_app_whose_window_it_is_in() {
        let behind = |drawer| KNOWN_APPS.behind(&App::at("teams"), App::at(drawer)).name;
        assert_eq!([behind("msedgewebview2"), behind("powershell")], ["teams", "powershell"]);
    }

    fn claiming(path: Option<&str>, claim: &str) -> App {
        App { claims: vec![claim.into()], ..path.map_or(App { name: claim.into(), ..App::default() }, App::at) }
    }

    #[test]
    fn standing_follows_what_the_os_says() {
        let apps: Apps = crate::policy::built_in(
            "{allow: [notes, /opt/a/acme, libreoffice, both, tool, /Applications/Pages.app, com.apple.textedit], hide: [both]}",
        );
        for (app, standing) in [
            (App::at("/usr/bin/notes"), Standing::Allowed),
            (App::at("/usr/bin/notes2"), Standing::Observed),
            (App::at("/opt/a/acme"), Standing::Allowed),
            (App::at("/tmp/acme"), Standing::Observed),
            (App::at("/usr/lib/libreoffice/program/soffice.bin"), Standing::Allowed),
            (App::at("/home/a/tool.py"), Standing::Allowed),
            (App::at("/usr/bin/both"), Standing::Hidden),
            (App::at("/usr/bin/keepassxc"), Standing::Hidden),
            (App::at("/usr/bin/deskgate"), Standing::Hidden),
            (claiming(Some("/usr/bin/bank"), "notes"), Standing::Observed),
            (claiming(None, "notes"), Standing::Observed),
            (claiming(None, "KeePassXC"), Standing::Hidden),
            (App::at("/Applications/Pages.app/Contents/MacOS/Pages"), Standing::Allowed),
            (App { bundle: Some("com.apple.TextEdit".into()), ..App::at("/a/TextEdit") }, Standing::Allowed),
            (App::default(), Standing::Hidden),
        ] {
            assert_eq!(apps.standing(&app), standing, "{app:?}");
        }
    }

    #[test]
    fn there_is_no_wildcard() {
        assert!("*".parse::<AppName>().is_err() && "".parse::<AppName>().is_err());
    }
}
