//! Sandboxes for what outlasts a call: a confined app, and an upstream server.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::layout::Access;
use super::{Sandbox, Subject, Watches};
use crate::browser::can_guard;
use crate::config::Settings;
use crate::desktop::{Confine, Seat};
use crate::outcome::{Result, Status};
use crate::policy::App;
use crate::policy::shell::KNOWN_COMMANDS;
use crate::process::{CONFINED, find_program, reaper};
use crate::tools::shell::environment;

impl Watches {
    /// It has a home of its own, the display and the accessibility bus, and no session bus to hand its work over on.
    pub fn for_app(self: &Arc<Self>, app: &App, seat: &Seat, bus: Option<String>, task: &str) -> Result<Confine> {
        if can_guard(app) {
            return Err(Status::Unavailable.because("A browser cannot be confined. `browser.sites` guards it instead."));
        }
        let (watches, name, task) = (Arc::clone(self), app.name.clone(), task.to_owned());
        let settings = Arc::clone(&self.settings.lock());
        let sandbox = Sandbox { network: false, has_proxy: settings.policy.network.is_some(), ..sandbox(&settings)? };
        let (own, doors) = (self.home.folder(&format!("apps/{name}"))?, seat.doors(bus));
        Ok(Arc::new(move |program| {
            let cwd = settings.policy.files.roots.iter().find(|root| root.is_dir()).map_or(Path::new("/tmp"), |it| it);
            let seen = KNOWN_COMMANDS.desktop.iter().map(PathBuf::from).chain(with_libraries(program));
            let mut layout = sandbox.layout(&settings, cwd, &Vec::from_iter(seen));
            layout.shares_memory = true;
            if let Some((access @ Access::Empty, home)) = layout.access.first_mut() {
                *access = Access::Write;
                layout.sources.insert(home.clone(), own.clone());
            }
            layout.add(Access::Read, &doors.paths);
            layout.add(Access::Empty, [CONFINED, "/tmp/.own"]);
            let more = [("TMPDIR", "/tmp/.own"), ("XDG_RUNTIME_DIR", "/tmp/.own"), ("GSETTINGS_BACKEND", "keyfile")];
            layout.variables.extend(
                more.into_iter()
                    .chain([("DBUS_SESSION_BUS_ADDRESS", "disabled:")])
                    .map(|(name, value)| (name, value.into())),
            );
            layout.variables.extend(doors.variables.clone());
            let watch = watches.add(Subject::App(name.clone()), cwd, &task)?;
            let mut command = reaper::command("/usr/bin/env", None);
            command.env_clear().envs(environment(&settings));
            sandbox.wrap(&mut command, &watch, &layout, cwd)?;
            command.arg(program);
            Ok(command)
        }))
    }

    /// Besides what a command sees, it sees its program and the files among its `arguments`.
    pub fn for_server(
        self: &Arc<Self>,
        name: &str,
        program: &Path,
        arguments: &[String],
        cwd: Option<&Path>,
    ) -> Result<Command> {
        let settings = Arc::clone(&self.settings.lock());
        let (sandbox, found) = (sandbox(&settings)?, find_program(&program.to_string_lossy()));
        let cwd = cwd.or(settings.policy.files.roots.first().map(|it| &**it)).unwrap_or(Path::new("/tmp"));
        let files = arguments.iter().map(|word| cwd.join(word)).chain(found.clone()).filter(|path| path.is_file());
        let mut layout = sandbox.layout(&settings, cwd, &Vec::from_iter(files.flat_map(|file| with_libraries(&file))));
        if !layout.access.iter().any(|(_, path)| cwd.starts_with(path)) {
            layout.access.insert(0, (Access::Empty, cwd.into()));
        }
        layout.lend_cache(&settings, self, &sandbox)?;
        let watch = self.add(Subject::Server(name.into()), cwd, "")?;
        let mut command = reaper::attached("/usr/bin/env", true);
        sandbox.wrap(&mut command, &watch, &layout, cwd)?;
        command.arg(found.as_deref().unwrap_or(program));
        Ok(command)
    }
}

fn sandbox(settings: &Settings) -> Result<Sandbox> {
    let absent = |why| Status::Unavailable.because(format!("It is to run in the sandbox with a journal, and {why}."));
    if !super::has_journal(settings) {
        super::try_journal(settings).map_err(absent)?;
    }
    Ok(Sandbox {
        program: super::find(settings).unwrap_or_default(),
        network: settings.shell.network.is_whole(),
        has_proxy: settings.policy.network.is_some() && !settings.shell.network.is_whole(),
        is_journaled: true,
        by_effect: true,
        unasked: true,
        named: Vec::new(),
    })
}

/// A file under both of its names, each with the packages or the virtual environment that it is a part of.
fn with_libraries(file: &Path) -> Vec<PathBuf> {
    let holds_libraries = |folder: &&Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists();
    let whole = |file: PathBuf| file.ancestors().filter(holds_libraries).last().unwrap_or(&file).to_owned();
    [Some(file.to_owned()), crate::links::real(file).ok()].into_iter().flatten().map(whole).collect()
}
