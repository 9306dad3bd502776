//! Which desktop a server works on, and how programs reach it.

use std::path::PathBuf;

use crate::outcome::{Cause, Result, Status};

#[derive(Clone, Debug, Default)]
pub struct Seat {
    pub display: String,
    /// The compositor's socket, in a Wayland session.
    pub wayland: Option<PathBuf>,
    /// `None` on the person's own desktop, which the environment describes.
    pub private: Option<PrivateSeat>,
}

#[derive(Clone, Debug)]
pub struct PrivateSeat {
    #[cfg(target_os = "linux")]
    pub cookie: [u8; 16],
    pub folder: PathBuf,
}

/// All that a program in a sandbox needs to show windows whose controls can be read.
#[cfg(target_os = "linux")]
pub struct Doors {
    pub paths: Vec<PathBuf>,
    pub variables: Vec<(&'static str, std::ffi::OsString)>,
}

impl PrivateSeat {
    pub fn bus(&self) -> String {
        let escaped = |byte: &u8| match byte {
            b'/' | b'-' | b'_' | b'.' => char::from(*byte).to_string(),
            _ if byte.is_ascii_alphanumeric() => char::from(*byte).to_string(),
            _ => format!("%{byte:02x}"),
        };
        format!("unix:path={}/bus", self.folder.as_os_str().as_encoded_bytes().iter().map(escaped).collect::<String>())
    }
}

/// Whether there is a screen to open a window on.
pub fn has_screen() -> bool {
    !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()))
}

impl Seat {
    pub fn host() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|it| cfg!(target_os = "linux") && !it.is_empty());
        let seat = Self { display: variable("DISPLAY").unwrap_or_default(), ..Self::default() };
        let is_wayland = match variable("XDG_SESSION_TYPE").as_deref() {
            Some("wayland") => true,
            _ => variable("WAYLAND_DISPLAY").is_some() && (seat.display.is_empty() || seat.is_xwayland()),
        };
        let name = variable("WAYLAND_DISPLAY").unwrap_or_else(|| "wayland-0".into());
        let folder = PathBuf::from(variable("XDG_RUNTIME_DIR").unwrap_or_default());
        Self { wayland: is_wayland.then(|| folder.join(name)), ..seat }
    }

    fn is_xwayland(&self) -> bool {
        #[cfg(target_os = "linux")]
        return super::x11::Link::open(self).is_err_and(|refusal| refusal.cause == Some(Cause::Wayland));
        #[cfg(not(target_os = "linux"))]
        false
    }

    /// One name for a display, however it is spelt: `:0`, `:0.0` and `unix:0` are `:0`.
    /// A private desktop's is unique, since its number will be used again.
    pub fn name(&self) -> String {
        if let Some(path) = self.private.as_ref().map(|private| &private.folder).or(self.wayland.as_ref()) {
            return path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        }
        let (host, rest) = self.display.rsplit_once(':').unwrap_or(("", ""));
        format!("{}:{}", host.trim_end_matches("unix"), rest.split('.').next().unwrap_or_default())
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.display.is_empty() && self.wayland.is_none() && cfg!(target_os = "linux") {
            return Err(Status::Unavailable.because(
                "There is no display: DISPLAY is not set. Pass it in the client's `env`, or start deskgate with --private-desktop.",
            ));
        }
        Ok(())
    }

    pub(super) fn unsupported(why: &str) -> crate::outcome::Refusal {
        let instead = "Or start deskgate with --private-desktop.";
        Status::Unavailable
            .because(format!("This Wayland desktop cannot be driven. {why} {instead}"))
            .caused_by(Cause::Wayland)
    }

    /// `bus` is the address of the accessibility bus.
    #[cfg(target_os = "linux")]
    pub fn doors(&self, bus: Option<String>) -> Doors {
        let number = self.display.rsplit(':').next().and_then(|it| it.split('.').next()).unwrap_or_default();
        let usual = || std::env::var_os("XAUTHORITY").map_or_else(|| crate::links::expand("~/.Xauthority"), Into::into);
        let key = self.private.as_ref().map_or_else(usual, |private| private.folder.join("Xauthority"));
        let socket = bus.as_ref().and_then(|it| it.strip_prefix("unix:path=")?.split(',').next());
        let socket = socket.map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into_owned().into());
        let paths = [format!("/tmp/.X11-unix/X{number}").into(), key.clone()].into_iter().chain(socket);
        let variables = [("DISPLAY", self.display.clone().into()), ("XAUTHORITY", key.into())];
        let variables = variables.into_iter().chain(bus.clone().map(|bus| ("AT_SPI_BUS_ADDRESS", bus.into())));
        Doors { paths: paths.filter(|path: &PathBuf| path.exists()).collect(), variables: variables.collect() }
    }

    /// Points a program at this desktop, with its accessibility switched on.
    pub fn seat(&self, command: &mut std::process::Command) {
        command.env("ACCESSIBILITY_ENABLED", "1").env("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1");
        command.env("GNOME_ACCESSIBILITY", "1").env_remove("NO_AT_BRIDGE").env_remove("GTK_A11Y");
        let Some(private) = &self.private else { return };
        for inherited in
            "WAYLAND_DISPLAY WAYLAND_SOCKET AT_SPI_BUS_ADDRESS SESSION_MANAGER XDG_CURRENT_DESKTOP".split(' ')
        {
            command.env_remove(inherited);
        }
        command.env("DISPLAY", &self.display).env("XAUTHORITY", private.folder.join("Xauthority"));
        command.env("DBUS_SESSION_BUS_ADDRESS", private.bus()).env("XDG_RUNTIME_DIR", &private.folder);
        command.env("XDG_SESSION_TYPE", "x11").env("GDK_BACKEND", "x11").env("QT_QPA_PLATFORM", "xcb");
    }
}
