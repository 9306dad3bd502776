//! What the OS says about a process.

use std::path::{Path, PathBuf};

use crate::policy::{App, KNOWN_APPS};

/// The program that `pid` runs. Without a `path` if the OS will not say, as for a process that guards its memory.
pub fn identify(pid: u32) -> App {
    let Ok(executable) = std::fs::read_link(entry(pid, "exe")) else {
        let called = strings(pid, "cmdline").into_iter().take(1).map(|first| App::at(first).name);
        let claims: Vec<String> = called.chain(strings(pid, "comm")).map(|claim| claim.trim().to_owned()).collect();
        return App { name: claims.first().cloned().unwrap_or_default(), path: None, claims };
    };
    // An upgrade leaves a running program with an executable that has been replaced.
    let app =
        App::at(executable.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(&*executable, Path::new));
    if !KNOWN_APPS.is_interpreter(&app.name) {
        return app;
    }
    let Some(script) = script(&strings(pid, "cmdline")) else { return app };
    let path = entry(pid, "cwd").join(&script).canonicalize().unwrap_or_else(|_| script.clone().into());
    App { path: Some(path), ..App::at(script) }
}

/// The language that a process shows its labels in, by the rules of gettext.
pub fn locale(pid: Option<u32>) -> String {
    let environment = pid.map(|pid| strings(pid, "environ")).unwrap_or_default();
    // Some programs write their title over their environment.
    let readable = environment.iter().any(|pair| pair.starts_with("DISPLAY="));
    let value = |name: &str| match readable {
        true => environment.iter().find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned())),
        false => std::env::var(name).ok(),
    };
    let set =
        ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(value).find(|value| !value.is_empty());
    set.unwrap_or_default().split(':').next().unwrap_or_default().to_owned()
}

/// The processes whose parent is `parent`.
pub fn children(parent: u32) -> Vec<u32> {
    let pids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parent_of = |pid| {
        let stat = std::fs::read(entry(pid, "stat")).ok()?;
        String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse::<u32>().ok()
    };
    pids.filter(|pid| parent_of(*pid) == Some(parent)).collect()
}

fn entry(pid: u32, name: &str) -> PathBuf {
    format!("/proc/{pid}/{name}").into()
}

fn strings(pid: u32, name: &str) -> Vec<String> {
    let bytes = std::fs::read(entry(pid, name)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split('\0').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// The script, module, jar or class in an interpreter's command line. `None` for code given inline.
fn script(command: &[String]) -> Option<String> {
    const TAKE_A_VALUE: [&str; 11] = [
        "-cp",
        "-classpath",
        "--class-path",
        "--module-path",
        "--add-opens",
        "--add-modules",
        "-p",
        "-W",
        "-X",
        "-r",
        "--require",
    ];
    // Electron joins its arguments into one.
    let words: Vec<&str> = match command {
        [joined] => joined.split(' ').collect(),
        _ => command.iter().map(String::as_str).collect(),
    };
    let mut words = words.into_iter().skip(1);
    while let Some(word) = words.next() {
        match word {
            "-c" | "-e" | "--eval" | "-" => return None,
            _ if TAKE_A_VALUE.contains(&word) => drop(words.next()),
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
