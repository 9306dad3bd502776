//! Finding and starting programs, with the switches that make their controls readable.

use std::path::{Path, PathBuf};

use super::Seat;
use super::keeper::{self, Kept};
use crate::outcome::{Result, Status};
use crate::policy::{App, KNOWN_APPS};
use crate::text::quoted;

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    /// The folder in which a browser gets a profile of its own.
    pub profiles: PathBuf,
}

/// The executable that a command names, by its path or on the `PATH`.
pub fn find(command: &str) -> Option<PathBuf> {
    if command.contains(std::path::is_separator) {
        return runnable(std::path::absolute(command).ok()?);
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .find_map(|folder| runnable(folder.join(command)));
    let bundles = ["/Applications", "/System/Applications", "/System/Applications/Utilities"];
    let in_bundle = |folder: &str| runnable(format!("{folder}/{command}.app/Contents/MacOS/{command}").into());
    on_path.or_else(|| bundles.into_iter().filter(|_| cfg!(target_os = "macos")).find_map(in_bundle))
}

#[cfg(unix)]
fn runnable(path: PathBuf) -> Option<PathBuf> {
    let runs = |file: std::fs::Metadata| file.is_file() && std::os::unix::fs::MetadataExt::mode(&file) & 0o111 != 0;
    path.metadata().is_ok_and(runs).then_some(path)
}

/// `npx` is `npx.cmd`. The `npx` beside that is a script for another system.
#[cfg(windows)]
fn runnable(path: PathBuf) -> Option<PathBuf> {
    let endings = ["exe", "com", "cmd", "bat"];
    let is_whole = path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)));
    is_whole
        .then(|| path.clone())
        .into_iter()
        .chain(endings.map(|ending| path.with_added_extension(ending)))
        .find(|path| path.is_file())
}

/// Chromium refuses to start as root with its sandbox.
pub fn root_switch() -> Option<&'static str> {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root().then_some("--no-sandbox");
    #[cfg(windows)]
    None
}

impl Program {
    pub fn named(command: &str, profiles: &Path) -> Result<Self> {
        let path = find(command)
            .ok_or_else(|| Status::NotFound.because(format!("There is no program {}.", quoted(command))))?;
        Ok(Self { path, arguments: Vec::new(), profiles: profiles.to_owned() })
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
                Some(last) if is_value(last) || is_script(last) || find(word).is_none() => {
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

    pub(super) fn start(&self, seat: &Seat) -> Result<Kept> {
        let mut command = keeper::command(&self.path, None);
        seat.seat(&mut command);
        let app = self.app();
        if app.path.as_deref().is_some_and(|path| needs_switch(&app.name, path)) {
            command.arg("--force-renderer-accessibility").args(root_switch());
        }
        // With the usual profile it would open a window in the running browser, which has no switch.
        if KNOWN_APPS.is_chromium(&app.name) && !self.arguments.iter().any(|word| word.starts_with("--user-data-dir")) {
            command.arg(format!("--user-data-dir={}", self.profiles.join(&app.name).display()));
            command.args(["--no-first-run", "--no-default-browser-check"]);
        }
        Ok(Kept(command.args(&self.arguments).spawn()?))
    }
}

/// Whether a program is Chromium or Electron, which show their controls only when started with a switch.
pub fn needs_switch(name: &str, executable: &Path) -> bool {
    KNOWN_APPS.is_chromium(name) || executable.with_file_name("chrome_100_percent.pak").exists()
}
