//! Xvfb with a window manager, or a Wayland compositor, and buses of its own, taken down when dropped.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{PoisonError, RwLock};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use x11rb::connection::RequestConnection;
use x11rb::protocol::xproto::ConnectionExt;
use x11rb::protocol::{xinput, xtest};
use x11rb::rust_connection::RustConnection;

use super::compositor::{self, Compositor};
use super::{Gate, Home, Probe, eventually};

/// Keeps other tests from taking the number of a display that is being restarted.
static NUMBERING: RwLock<()> = RwLock::new(());

pub struct Desk {
    pub home: Home,
    pub size: (i64, i64),
    pub compositor: Option<Compositor>,
    manager: &'static str,
    children: RefCell<Vec<Child>>,
    x_server: Cell<u32>,
    accessibility: Cell<u32>,
}

impl Desk {
    /// Small enough that a screenshot's pixels are the screen's.
    pub fn new() -> Self {
        Self::sized(1280, 800)
    }

    pub fn sized(width: i64, height: i64) -> Self {
        match compositor::chosen() {
            Some(_) => Self::wayland(serde_json::json!([[width, height, 1]])),
            None => Self::under("openbox", width, height),
        }
    }

    pub fn under(manager: &'static str, width: i64, height: i64) -> Self {
        let mut desk = Self::bare(manager, width, height);
        let display = desk.start_x_server(&[]);
        desk.home.env.push(("DISPLAY".into(), format!(":{display}")));
        desk.start_bus();
        desk.file(".config/i3/config", "# i3 config file (v4)\nfor_window [class=\".*\"] floating enable\n");
        desk.start_accessibility();
        desk.start_manager();
        desk
    }

    pub(super) fn bare(manager: &'static str, width: i64, height: i64) -> Self {
        let (children, x_server, accessibility, compositor) = Default::default();
        Self { home: Home::new(), size: (width, height), manager, children, x_server, accessibility, compositor }
    }

    pub(super) fn start_bus(&mut self) {
        // A notification daemon is there only if a test starts one.
        let no_daemon = "[D-BUS Service]\nName=org.freedesktop.Notifications\nExec=/bin/false\n";
        self.file("dbus-1/services/org.freedesktop.Notifications.service", no_daemon);
        let address = format!("--address=unix:path={}", self.home.path(".bus").display());
        let bus = self.first_line(&["dbus-daemon", "--session", "--nofork", "--print-address", &address]).1;
        self.home.env.push(("DBUS_SESSION_BUS_ADDRESS".into(), bus));
    }

    /// Ends the X server, and with it every app. What it returns starts another on the same display.
    pub fn end_display(&self) -> impl FnOnce() {
        let numbering = NUMBERING.write().unwrap_or_else(PoisonError::into_inner);
        self.end(self.accessibility.get(), Signal::KILL);
        self.end(self.x_server(), Signal::TERM);
        move || {
            let display = &self.home.env.iter().find(|(name, _)| name == "DISPLAY").unwrap().1;
            self.start_x_server(&[display]);
            drop(numbering);
            self.start_accessibility();
            self.start_manager();
        }
    }

    /// The same for the accessibility bus.
    pub fn end_accessibility(&self) -> impl FnOnce() {
        self.end(self.accessibility.get(), Signal::KILL);
        self.run(&["xprop", "-root", "-remove", "AT_SPI_BUS"]);
        || self.start_accessibility()
    }

    fn start_x_server(&self, display: &[&str]) -> String {
        let _numbering = display.is_empty().then(|| NUMBERING.read());
        let screen = format!("{}x{}x24", self.size.0, self.size.1);
        let options = ["-displayfd", "1", "-screen", "0", &screen, "-nolisten", "tcp", "-noreset"];
        let (pid, number) = self.first_line(&[&["Xvfb"], display, &options].concat());
        self.x_server.set(pid);
        number
    }

    fn start_manager(&self) {
        self.spawn(&[self.manager]);
        let sign = if self.manager == "xfwm4" { "_NET_WORKAREA(" } else { "_NET_CLIENT_LIST(" };
        eventually("the window manager starts", || self.run(&["xprop", "-root"]).contains(sign));
    }

    fn start_accessibility(&self) {
        self.accessibility.set(self.spawn(&["/usr/libexec/at-spi-bus-launcher", "--launch-immediately", "--a11y=1"]));
        eventually("the accessibility bus starts", || self.run(&["xprop", "-root"]).contains("AT_SPI_BUS("));
    }

    pub(super) fn end(&self, pid: u32, signal: Signal) {
        let mut children = self.children.borrow_mut();
        let mut child = children.extract_if(.., |child| child.id() == pid).next().unwrap();
        kill_process_group(Pid::from_child(&child), signal).unwrap();
        child.wait().unwrap();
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
        self.x_server.get()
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

    /// Starts a program, and returns its pid and what it says first.
    fn first_line(&self, words: &[&str]) -> (u32, String) {
        let (pid, _, output) = self.keep(self.home.command(words).stdout(Stdio::piped()));
        let (mut line, mut output) = (String::new(), output.unwrap());
        BufReader::new(&mut output).read_line(&mut line).unwrap();
        // What a bus starts later writes to the same pipe.
        std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
        (pid, line.trim().to_owned())
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        for mut child in self.children.take().into_iter().rev() {
            // The X server has a socket to remove.
            let _ = kill_process_group(
                Pid::from_child(&child),
                if child.id() == self.x_server() { Signal::TERM } else { Signal::KILL },
            );
            let _ = kill_process_group(Pid::from_child(&child), Signal::CONT);
            let _ = child.wait();
        }
    }
}
