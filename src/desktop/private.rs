//! A desktop of the agent's own: an X server, a window manager and the buses, open to this user alone.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::Seat;
use super::launch::Program;
use super::seat::PrivateSeat;
use super::x11::Link;
use crate::outcome::{Refusal, Result, Status};
use crate::process::reaper::Kept;
use crate::process::{find_program, reaper};

const MANAGERS: [&str; 5] = ["openbox", "xfwm4", "metacity", "icewm", "fluxbox"];
const BUS_LAUNCHERS: [&str; 3] =
    ["/usr/libexec/at-spi-bus-launcher", "/usr/lib/at-spi2-core/at-spi-bus-launcher", "/usr/lib/at-spi-bus-launcher"];
const START_LIMIT: Duration = Duration::from_secs(10);

/// Dropping it takes everything down, the last to start first.
pub struct PrivateDesktop {
    pub seat: Seat,
    parts: Vec<Kept>,
}

impl PrivateDesktop {
    pub fn start() -> Result<Self> {
        let server = x_server()?;
        let manager =
            MANAGERS.into_iter().find_map(find_program).ok_or_else(|| missing("a window manager", "openbox"))?;
        let dbus = find_program("dbus-daemon").ok_or_else(|| missing("dbus-daemon", "dbus"))?;
        let launcher = BUS_LAUNCHERS.into_iter().find_map(find_program);
        let launcher = launcher.ok_or_else(|| missing("the accessibility bus", "at-spi2-core"))?;

        let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("deskgate-").permissions(owner_only).tempdir()?;
        let mut cookie = [0; 16];
        getrandom::fill(&mut cookie).map_err(|error| std::io::Error::other(error.to_string()))?;
        let authority = folder.path().join("Xauthority");
        // One entry for any address and any display number: a family, then four strings with their lengths.
        std::fs::write(&authority, [b"\xff\xff\0\0\0\0\0\x12MIT-MAGIC-COOKIE-1\0\x10".as_slice(), &cookie].concat())?;

        let (program, arguments) = server;
        let mut command = reaper::command(&program, Some(folder.path()));
        command
            .arg(free_display()?)
            .args(arguments)
            .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-auth"])
            .arg(authority);
        let mut x = Kept(command.stdout(Stdio::piped()).spawn()?);
        let number = first_line(&mut x, &program)?;
        let private = PrivateSeat { cookie, folder: folder.keep() };
        let (bus, seat) =
            (private.bus(), Seat { display: format!(":{number}"), wayland: None, private: Some(private) });
        let mut desktop = Self { seat, parts: vec![x] };

        let options = ["--session", "--nofork", "--nopidfile", "--print-address", "--address", &bus];
        let mut session = desktop.part(&dbus, &options, true)?;
        first_line(&mut session, &dbus)?;
        let parts =
            [session, desktop.part(&launcher, &["--launch-immediately"], false)?, desktop.part(&manager, &[], false)?];
        desktop.parts.extend(parts);
        let link = Link::open(&desktop.seat)?;
        match until(|| Ok(link.has_manager()? && link.accessibility_bus().is_some()))? {
            true => Ok(desktop),
            false => {
                Err(Status::Unavailable
                    .because("The private desktop's window manager or accessibility bus did not start."))
            }
        }
    }

    pub fn accessibility_bus(&self) -> Option<String> {
        Link::open(&self.seat).ok()?.accessibility_bus()
    }

    /// Starts the programs in turn, each once the one before shows a window, so that the last ends up in front.
    pub fn run(&mut self, programs: &[Program]) -> Result<()> {
        let link = Link::open(&self.seat)?;
        let count = || Ok(link.scene()?.windows.iter().filter(|window| window.shown && window.is_main()).count());
        for program in programs {
            let (before, mut kept): (Result<usize>, _) = (count(), program.start(&self.seat)?);
            let before = before?;
            let mut has_ended = || kept.as_mut().is_some_and(Kept::has_ended);
            until(|| Ok(has_ended() || count()? > before))?;
            if has_ended() {
                return Err(
                    Status::Failed.because(format!("{} ended without showing a window.", program.path.display()))
                );
            }
            self.parts.extend(kept);
        }
        Ok(())
    }

    fn part(&self, program: &Path, arguments: &[&str], listen: bool) -> Result<Kept> {
        let mut command = reaper::command(program, None);
        self.seat.seat(command.args(arguments));
        Ok(Kept(command.stdout(if listen { Stdio::piped() } else { Stdio::null() }).spawn()?))
    }
}

impl Drop for PrivateDesktop {
    fn drop(&mut self) {
        while self.parts.pop().is_some() {}
    }
}

/// A server in a window where the user has a display to show it on, and one in memory where not.
fn x_server() -> Result<(PathBuf, &'static [&'static str])> {
    let has = |variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
    let nested = &["-screen", "1440x810x24", "-no-host-grab", "-title", "deskgate: the agent's desktop"];
    let choices: [(bool, &str, &[&str]); 3] = [
        (has("DISPLAY"), "Xephyr", nested),
        (has("WAYLAND_DISPLAY"), "Xwayland", &["-geometry", "1440x810"]),
        (true, "Xvfb", &["-screen", "0", "1440x810x24"]),
    ];
    let found =
        choices.into_iter().find_map(|(fits, name, arguments)| Some((find_program(name).filter(|_| fits)?, arguments)));
    found.ok_or_else(|| missing("an X server", if has("DISPLAY") { "xserver-xephyr" } else { "xvfb" }))
}

/// Left to itself, the server takes the lowest number that is free in its network namespace, and with that the socket
/// file of a display in another.
fn free_display() -> Result<String> {
    loop {
        let number = 100 + getrandom::u32().map_err(|error| std::io::Error::other(error.to_string()))? % 50_000;
        if [format!("/tmp/.X11-unix/X{number}"), format!("/tmp/.X{number}-lock")]
            .iter()
            .all(|it| !Path::new(it).exists())
        {
            return Ok(format!(":{number}"));
        }
    }
}

/// What a server prints when it is ready. If it ends instead, so does its reaper, and with that the pipe.
fn first_line(kept: &mut Kept, program: &Path) -> Result<String> {
    let mut line = String::new();
    if let Some(output) = &mut kept.0.stdout {
        BufReader::new(output).read_line(&mut line)?;
    }
    let failed = || Status::Unavailable.because(format!("{} did not start.", program.display()));
    Some(line.trim().to_owned()).filter(|line| !line.is_empty()).ok_or_else(failed)
}

fn until(mut ready: impl FnMut() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !ready()? {
        if start.elapsed() > START_LIMIT {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(15));
    }
    Ok(true)
}

fn missing(what: &str, package: &str) -> Refusal {
    Status::Unavailable.because(format!("A private desktop needs {what}. On Debian and Ubuntu: apt install {package}"))
}
