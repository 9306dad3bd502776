//! Processes: what the OS says about one, finding a program, and children that cannot outlive deskgate.

mod find;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[expect(unsafe_code, reason = "the system is asked through a C API")]
pub mod os;
pub mod reaper;
#[cfg_attr(not(target_os = "linux"), path = "no_threads.rs")]
mod threads;

pub use self::find::find_program;
#[cfg(target_os = "linux")]
pub use self::linux::{CONFINED, ancestors, children, flatpak, identify, is_starting, locale, strings};
pub use self::threads::Threads;
use crate::policy::{App, KNOWN_APPS};

/// Apps draw, lay out and report at most this often.
pub const FRAME: std::time::Duration = std::time::Duration::from_millis(17);

/// The program that `pid` runs. Without a `path` if the OS will not say.
#[cfg(not(target_os = "linux"))]
pub fn identify(pid: u32) -> App {
    os::app(pid).map(|app| by_script(app, || os::command_line(pid), std::path::Path::new(""))).unwrap_or_default()
}

/// The language of the desktop, which its apps follow.
#[cfg(not(target_os = "linux"))]
pub fn locale(_: Option<u32>) -> String {
    sys_locale::get_locale().unwrap_or_default().replace('-', "_")
}

#[cfg(not(target_os = "linux"))]
pub fn is_starting(_: u32) -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::empty()
}

/// An interpreter is named by what it runs. `folder` is where it runs, as far as that is known.
fn by_script(app: App, command: impl FnOnce() -> Vec<String>, folder: &std::path::Path) -> App {
    let Some(script) = KNOWN_APPS.is_interpreter(&app.name).then(command).as_deref().and_then(script) else {
        return app;
    };
    let path =
        Some(folder.join(&script)).filter(|path| path.is_absolute()).and_then(|path| crate::links::real(&path).ok());
    App { path: Some(path.unwrap_or_else(|| script.clone().into())), ..App::at(script) }
}

/// The script, module, jar or class in an interpreter's command line. `None` for code given inline.
fn script(command: &[String]) -> Option<String> {
    const TAKE_A_VALUE: &str =
        "-cp -classpath --class-path --module-path --add-opens --add-modules -p -W -X -r --require";
    // Electron joins its arguments into one.
    let words: Vec<&str> = match command {
        [joined] => joined.split(' ').collect(),
        _ => command.iter().map(String::as_str).collect(),
    };
    let mut words = words.into_iter().skip(1);
    while let Some(word) = words.next() {
        match word {
            "-c" | "-e" | "--eval" | "-" => return None,
            _ if TAKE_A_VALUE.split(' ').any(|option| option == word) => drop(words.next()),
            _ if word.starts_with('-') => {}
            // Every packaged Electron app has this name; its folder has the app's.
            _ => return Some(word.trim_end_matches("/app.asar").trim_end_matches("/resources").to_owned()),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interpreted_program_is_named_by_its_script() {
        for (command, expected) in [
            ("python3 -u -W ignore /usr/bin/meld a b", Some("/usr/bin/meld")),
            ("python3 -m idlelib", Some("idlelib")),
            ("java -Xmx1g -cp lib -jar acme.jar", Some("acme.jar")),
            ("electron /usr/lib/notes/resources/app.asar", Some("/usr/lib/notes")),
            ("python3 -c code meld", None),
            ("node", None),
        ] {
            let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(script(&words).as_deref(), expected, "{command}");
        }
    }
}
