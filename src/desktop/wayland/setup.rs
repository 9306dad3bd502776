//! What has to be installed before a compositor lets deskgate in.

use std::path::PathBuf;
use std::process::Command;

use super::Kind;
use super::link::Link;
use crate::config::edit;
use crate::desktop::Seat;
use crate::outcome::Failure;

const EXTENSION: &str = "deskgate@deskgate.local";

pub struct Setup {
    /// What it lets deskgate do, for the person who is asked.
    pub what: &'static str,
    pub files: Vec<(PathBuf, String)>,
    kind: Kind,
}

impl Setup {
    /// `None` if this desktop needs nothing.
    pub fn of(seat: &Seat) -> Result<Option<Self>, Failure> {
        let Ok(kind) = Link::open(seat).and_then(|link| link.kind()) else { return Ok(None) };
        let data = etcetera::BaseStrategy::data_dir(&etcetera::choose_base_strategy()?);
        let (what, files) = match kind {
            Kind::Sway => return Ok(None),
            Kind::Gnome => {
                let file =
                    |name, text: &str| (data.join("gnome-shell/extensions").join(EXTENSION).join(name), text.into());
                let files = vec![
                    file("metadata.json", include_str!("../../../assets/gnome/metadata.json")),
                    file("extension.js", include_str!("../../../assets/gnome/extension.js")),
                ];
                ("A GNOME Shell extension lets deskgate list your windows, take pictures and send input.", files)
            }
            Kind::Kwin => {
                let program = std::env::current_exe()?.display().to_string();
                if program.contains(['"', '`', '$', '\\', '%', '\n']) {
                    return Err(format!(
                        "KWin cannot be told of the path {program:?}. Move deskgate to a plainer one."
                    )
                    .into());
                }
                let entry = format!(
                    "[Desktop Entry]\nType=Application\nName=deskgate\nNoDisplay=true\nExec=\"{program}\"\n\
                     X-KDE-Wayland-Interfaces=org_kde_kwin_fake_input,org_kde_kwin_keystate\n\
                     X-KDE-DBUS-Restricted-Interfaces=org.kde.KWin.ScreenShot2\n"
                );
                let files = vec![(data.join("applications/deskgate.desktop"), entry)];
                ("A desktop entry has KWin let this program, and no other, take pictures and send input.", files)
            }
        };
        Ok(Some(Self { what, files, kind }))
    }

    /// Returns what is left for the person to do.
    pub fn install(&self) -> Result<&'static str, Failure> {
        self.files.iter().try_for_each(|(path, text)| edit::replace(path, text))?;
        if self.kind == Kind::Kwin {
            return Ok("It takes effect in a few seconds.");
        }
        // `gnome-extensions enable` knows only the extensions that were there at the login.
        let settings = |verb, value: Option<String>| {
            let done =
                Command::new("gsettings").args([verb, "org.gnome.shell", "enabled-extensions"]).args(value).output();
            let done = done.ok().filter(|done| done.status.success());
            done.map(|done| String::from_utf8_lossy(&done.stdout).into_owned())
                .ok_or("gsettings cannot enable the extension")
        };
        let enabled = settings("get", None)?;
        let others = enabled.split('\'').skip(1).step_by(2).filter(|name| *name != EXTENSION);
        settings("set", Some(serde_json::to_string(&others.chain([EXTENSION]).collect::<Vec<_>>())?))?;
        Ok("Log out and in again, since GNOME loads extensions only then.")
    }
}
