//! Xvfb with a window manager and buses of its own, taken down when dropped.

use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use x11rb::connection::RequestConnection;
use x11rb::protocol::xproto::ConnectionExt;
use x11rb::protocol::{xinput, xtest};
use x11rb::rust_connection::RustConnection;

use super::{Gate, Home, Probe, eventually};

pub struct Desk {
    pub home: Home,
    pub size: (i64, i64),
    children: RefCell<Vec<Child>>,
}

impl Desk {
    /// Small enough that a screenshot's pixels are the screen's.
    pub fn new() -> Self {
        Self::sized(1280, 800)
    }

    pub fn sized(width: i64, height: i64) -> Self {
        let mut desk = Self { home: Home::new(), size: (width, height), children: RefCell::default() };
        let screen = format!("{width}x{height}x24");
        let display =
            desk.first_line(&["Xvfb", "-displayfd", "1", "-screen", "0", &screen, "-nolisten", "tcp", "-noreset"]);
        desk.home.env.push(("DISPLAY".into(), format!(":{display}")));
        // A notification daemon is there only if a test starts one.
        let no_daemon = "[D-BUS Service]\nName=org.freedesktop.Notifications\nExec=/bin/false\n";
        desk.file("dbus-1/services/org.freedesktop.Notifications.service", no_daemon);
        let address = format!("--address=unix:path={}", desk.home.path(".bus").display());
        let bus = desk.first_line(&["dbus-daemon", "--session", "--nofork", "--print-address", &address]);
        desk.home.env.push(("DBUS_SESSION_BUS_ADDRESS".into(), bus));
        desk.spawn(&["/usr/libexec/at-spi-bus-launcher", "--launch-immediately", "--a11y=1"]);
        desk.spawn(&["openbox"]);
        eventually("the desktop starts", || {
            let root = desk.run(&["xprop", "-root"]);
            root.contains("_NET_CLIENT_LIST(") && root.contains("AT_SPI_BUS(")
        });
        desk
    }

    pub fn gate(&self, config: Value) -> Gate<'_> {
        self.home.gate(config)
    }

    pub fn probe(&self, name: &str, layout: Value) -> Probe<'_> {
        Probe::start(self, name, layout)
    }

    /// A file in the apps' home folder, with this text.
    pub fn file(&self, name: &str, text: &str) -> PathBuf {
        self.home.file(name, text)
    }

    /// Starts a program, and returns its pid.
    pub fn spawn(&self, words: &[&str]) -> u32 {
        self.keep(self.home.command(words).stdin(Stdio::null()).stdout(Stdio::null())).0
    }

    /// Starts an app, and waits until a window with this in its title is in front.
    pub fn open(&self, words: &[&str], title: &str) -> u32 {
        let pid = self.spawn(words);
        self.await_title(title);
        pid
    }

    #[track_caller]
    pub fn await_title(&self, title: &str) {
        eventually(&format!("a window titled {title:?} is in front"), || self.title().contains(title));
    }

    /// Of the window in front.
    pub fn title(&self) -> String {
        self.run(&["xdotool", "getactivewindow", "getwindowname"]).trim().to_owned()
    }

    pub fn run(&self, words: &[&str]) -> String {
        let output = self.home.command(words).output().unwrap_or_else(|error| panic!("{}: {error}", words[0]));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn x_server(&self) -> u32 {
        self.children.borrow()[0].id()
    }

    /// Whether any key or button is down.
    pub fn is_anything_held(&self) -> bool {
        let x = self.connect();
        let root = x11rb::connection::Connection::setup(&x).roots[0].root;
        let buttons = u16::from(x.query_pointer(root).unwrap().reply().unwrap().mask) >> 8;
        buttons != 0 || x.query_keymap().unwrap().reply().unwrap().keys != [0; 32]
    }

    /// Presses or releases keys, by keycode, on the display's own keyboard, as a person does.
    pub fn physically(&self, keys: &[(u8, bool)]) {
        let x = self.connect();
        let first_event = x.extension_information("XInputExtension").unwrap().unwrap().first_event;
        let devices = xinput::xi_query_device(&x, 0u16).unwrap().reply().unwrap().infos;
        let keyboard = devices.iter().find(|device| device.name == b"Xvfb keyboard").unwrap().deviceid as u8;
        for (keycode, down) in keys {
            xtest::fake_input(&x, first_event + if *down { 1 } else { 2 }, *keycode, 0, 0, 0, 0, keyboard)
                .unwrap()
                .check()
                .unwrap();
        }
    }

    /// The first symbol of every keycode.
    pub fn keymap(&self) -> Vec<u32> {
        let map = self.connect().get_keyboard_mapping(8, 248).unwrap().reply().unwrap();
        map.keysyms.into_iter().step_by(map.keysyms_per_keycode.into()).collect()
    }

    pub fn keep(
        &self,
        command: &mut Command,
    ) -> (u32, Option<std::process::ChildStdin>, Option<std::process::ChildStdout>) {
        let started = command.stderr(Stdio::null()).process_group(0).spawn();
        let mut child = started.unwrap_or_else(|error| panic!("{:?} is needed: {error}", command.get_program()));
        let parts = (child.id(), child.stdin.take(), child.stdout.take());
        self.children.borrow_mut().push(child);
        parts
    }

    pub fn connect(&self) -> RustConnection {
        x11rb::connect(self.home.env.iter().find(|(name, _)| name == "DISPLAY").map(|(_, value)| value.as_str()))
            .unwrap()
            .0
    }

    fn first_line(&self, words: &[&str]) -> String {
        let (mut line, mut output) =
            (String::new(), self.keep(self.home.command(words).stdout(Stdio::piped())).2.unwrap());
        BufReader::new(&mut output).read_line(&mut line).unwrap();
        // What a bus starts later writes to the same pipe.
        std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
        line.trim().to_owned()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        for (nth, mut child) in self.children.take().into_iter().enumerate().rev() {
            // The X server has a socket to remove.
            let _ = kill_process_group(Pid::from_child(&child), if nth == 0 { Signal::TERM } else { Signal::KILL });
            let _ = kill_process_group(Pid::from_child(&child), Signal::CONT);
            let _ = child.wait();
        }
    }
}
