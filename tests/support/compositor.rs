//! The Wayland compositor of a desk, through `fixtures/compositor.py`.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{Desk, eventually, fixture};

pub struct Compositor {
    pub name: String,
    pipes: RefCell<(ChildStdin, BufReader<ChildStdout>)>,
    pid: u32,
}

/// The one that `scripts/wayland` has named, on which a desk then is.
pub fn chosen() -> Option<String> {
    std::env::var("COMPOSITOR").ok()
}

impl Desk {
    /// A Wayland session that deskgate has been set up in. Each monitor is a width, a height and a scale.
    pub fn wayland(monitors: Value) -> Self {
        let mut desk = Self::unprepared(&monitors);
        let compositor = desk.compositor().name.clone();
        let (installed, said) = desk.home.person(&["doctor", "--fix"], "y");
        assert!(installed, "{said}");
        if compositor == "gnome" {
            // The person logs in again.
            desk.end(desk.compositor().pid, rustix::process::Signal::KILL);
            ["env", ".system-bus"].iter().for_each(|name| std::fs::remove_file(desk.home.path(name)).unwrap());
            desk.start_compositor(&monitors);
        }
        eventually("deskgate is let in", || desk.home.cli(&["apps"]).status.success());
        desk
    }

    /// The same before `doctor --fix`.
    pub fn unprepared(monitors: &Value) -> Self {
        let width = |monitor: &Value| (monitor[0].as_f64().unwrap() / monitor[2].as_f64().unwrap()).round() as i64;
        let mut desk = Self::bare("", monitors.as_array().unwrap().iter().map(width).sum(), 0);
        let session = [("XDG_SESSION_TYPE", "wayland"), ("GSETTINGS_BACKEND", "keyfile")];
        desk.home.env.extend(session.map(|(name, value)| (name.into(), value.into())));
        desk.start_bus();
        desk.spawn(&["/usr/libexec/at-spi-bus-launcher", "--launch-immediately", "--a11y=1"]);
        desk.start_compositor(monitors);
        desk
    }

    fn start_compositor(&mut self, monitors: &Value) {
        self.home.env.retain(|(name, _)| !name.ends_with("DISPLAY") && name != "XAUTHORITY");
        let name = chosen().unwrap_or("sway".into());
        let mut command =
            self.home.command(&["/usr/bin/python3", &fixture("compositor.py"), &name, &monitors.to_string()]);
        let (pid, input, output) = self.keep(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let compositor =
            Compositor { name, pid, pipes: RefCell::new((input.unwrap(), BufReader::new(output.unwrap()))) };
        let session = compositor.answer().unwrap_or_else(|| panic!("{}", self.home.read("compositor.log")));
        self.home.env.extend(serde_json::from_value::<std::collections::HashMap<_, _>>(session).unwrap());
        self.compositor = Some(compositor);
    }

    pub fn compositor(&self) -> &Compositor {
        self.compositor.as_ref().unwrap()
    }

    pub fn is_on(&self, compositor: &str) -> bool {
        self.compositor.as_ref().is_some_and(|it| it.name == compositor)
    }

    /// KWin takes pictures only with a graphics card.
    pub fn has_pictures(&self) -> bool {
        !self.is_on("kwin") || std::path::Path::new("/dev/dri").exists()
    }
}

impl Compositor {
    #[track_caller]
    pub fn order(&self, order: Value) -> Value {
        writeln!(self.pipes.borrow_mut().0, "{order}").unwrap();
        self.answer().unwrap_or_else(|| panic!("{order} has failed"))
    }

    /// Moves a process's window, and returns its left, top, width and height.
    pub fn put(&self, pid: u32, [x, y]: [i64; 2]) -> [i64; 4] {
        let bounds = || serde_json::from_value::<[i64; 4]>(self.order(json!(["bounds", pid]))).ok();
        eventually("the window is there", || {
            self.order(json!(["move", pid, x, y]));
            bounds().is_some_and(|[left, top, ..]| (0..50).contains(&(left - x)) && (0..50).contains(&(top - y)))
        });
        super::pause(100);
        bounds().unwrap()
    }

    fn answer(&self) -> Option<Value> {
        let mut line = String::new();
        self.pipes.borrow_mut().1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).ok()
    }
}
