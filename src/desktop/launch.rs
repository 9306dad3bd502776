//! Finding and starting programs, with the switches that make their controls readable.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use url::Url;

use super::Seat;
use crate::browser::{self, Browsers, Start};
use crate::outcome::{Result, Status};
use crate::policy::{App, KNOWN_APPS};
use crate::process::find_program;
use crate::process::reaper::{self, Kept};
use crate::text::quoted;

#[derive(Clone)]
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    /// The folder in which a browser gets a profile of its own.
    pub profiles: PathBuf,
    /// For a browser that is to be guarded.
    pub guard: Option<Arc<Browsers>>,
    pub confine: Option<Confine>,
}

/// Gives a reaper's command that runs a program in the sandbox.
pub type Confine = Arc<dyn Fn(&Path) -> Result<Command> + Send + Sync>;

/// Chromium refuses to start as root with its sandbox.
pub fn root_switch() -> Option<&'static str> {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root().then_some("--no-sandbox");
    #[cfg(windows)]
    None
}

impl Program {
    pub fn named(command: &str, profiles: &Path) -> Result<Self> {
        let path = find_program(command)
            .ok_or_else(|| Status::NotFound.because(format!("There is no program {}.", quoted(command))))?;
        Ok(Self { path, arguments: Vec::new(), profiles: profiles.to_owned(), guard: None, confine: None })
    }

    /// Reads `mousepad notes.txt thunar` as two programs: a word starts one if it is on the `PATH` or is the path of an
    /// executable, unless it follows an option.
    pub fn list(words: &[String], profiles: &Path) -> Result<Vec<Self>> {
        let mut programs: Vec<Self> = Vec::new();
        for word in words {
            let is_value = |last: &Self| {
                last.arguments.last().is_some_and(|before| before.starts_with('-') && !before.contains('='))
            };
            let is_script = |last: &Self| last.arguments.is_empty() && KNOWN_APPS.is_interpreter(&last.app().name);
            match programs.last_mut() {
                Some(last) if is_value(last) || is_script(last) || find_program(word).is_none() => {
                    last.arguments.push(word.clone())
                }
                _ => programs.push(Self::named(word, profiles)?),
            }
        }
        Ok(programs)
    }

    /// The app that it will be, as far as can be told before it runs.
    pub fn app(&self) -> App {
        App { path: crate::links::real(&self.path).ok(), ..App::at(&self.path) }
    }

    /// The names under which its windows may appear.
    pub fn names(&self) -> Vec<String> {
        let app = self.app();
        match self.arguments.iter().find(|word| !word.starts_with('-')).filter(|_| KNOWN_APPS.is_interpreter(&app.name))
        {
            Some(script) => vec![App::at(script).name],
            None => [app.name.clone()]
                .into_iter()
                .chain(app.path.map(|real| App::at(real).name).filter(|real| *real != app.name))
                .collect(),
        }
    }

    /// A guarded browser is kept by its guard.
    pub(super) fn start(&self, seat: &Seat) -> Result<Option<Kept>> {
        let (app, own) = (self.app(), self.arguments.iter().find_map(|word| word.strip_prefix("--user-data-dir=")));
        let profile = own.map_or_else(|| self.profiles.join(&app.name), PathBuf::from);
        // With the usual profile it would open a window in the running browser, which has no switch.
        let needs_profile =
            KNOWN_APPS.is_chromium(&app.name) && !self.arguments.iter().any(|word| word.starts_with("--user-data-dir"));
        let prepare = |command: &mut Command| {
            seat.seat(command);
            if app.path.as_deref().is_some_and(|path| needs_switch(&app.name, path)) {
                command.arg("--force-renderer-accessibility").args(root_switch());
            }
            if needs_profile {
                command.arg(format!("--user-data-dir={}", profile.display()));
                command.args(["--no-first-run", "--no-default-browser-check"]);
            }
        };
        let Some(guard) = &self.guard else {
            let unconfined = || Ok(reaper::command(&self.path, None));
            let mut command = self.confine.as_ref().map_or_else(unconfined, |confine| confine(&self.path))?;
            prepare(&mut command);
            browser::unguard(&profile)?;
            return Ok(Some(Kept(command.args(&self.arguments).spawn()?)));
        };
        let (options, pages): (Vec<&String>, _) = self.arguments.iter().partition(|word| word.starts_with('-'));
        let as_file = |page: &str| Url::from_file_path(crate::links::real(Path::new(page)).ok()?).ok();
        let urls: Vec<String> =
            pages.into_iter().map(|page| as_file(page).map_or_else(|| page.clone(), String::from)).collect();
        let prepare = &|command: &mut Command| prepare(command.args(&options));
        guard
            .open(&Start { app: app.clone(), program: &self.path, profile: profile.clone(), prepare }, &urls)
            .map(|()| None)
    }
}

/// Whether a program is Chromium or Electron, which show their controls only when started with a switch.
pub fn needs_switch(name: &str, executable: &Path) -> bool {
    KNOWN_APPS.is_chromium(name) || executable.with_file_name("chrome_100_percent.pak").exists()
}
