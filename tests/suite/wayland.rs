//! Inside a real Wayland compositor: sway, without a screen.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Home, eventually};

struct Sway {
    home: Home,
    child: Child,
}

impl Sway {
    fn start() -> Self {
        let mut home = Home::new();
        home.file(
            "sway.conf",
            "output * resolution 1280x800\nexec xhost +si:localuser:root && env >~/env.new && mv ~/env.new ~/env\n",
        );
        let mut command = home.command(&["sway", "--config", "sway.conf"]);
        // It will not run as root.
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(home.path(""), Some(65534), None).unwrap();
            command.uid(65534).gid(65534);
        }
        command.envs([("WLR_BACKENDS", "headless"), ("WLR_RENDERER", "pixman"), ("WLR_LIBINPUT_NO_DEVICES", "1")]);
        let child = command.stdin(Stdio::null()).stderr(Stdio::null()).spawn().expect("sway is needed");
        eventually("sway starts", || home.path("env").exists());
        let given = home.read("env");
        let pairs = given
            .lines()
            .filter_map(|line| line.split_once('='))
            .filter(|(name, _)| name.ends_with("DISPLAY") || *name == "SWAYSOCK");
        home.env.extend(pairs.map(|(name, value)| (name.into(), value.into())));
        Self { home, child }
    }

    fn windows(&self) -> String {
        String::from_utf8(self.home.command(&["swaymsg", "--type", "get_tree"]).output().unwrap().stdout).unwrap()
    }

    fn config(&self, desktop: Value) -> String {
        self.home.config(json!({"apps": {"allow": ["mousepad"]}, "desktop": desktop}))
    }
}

impl Drop for Sway {
    fn drop(&mut self) {
        crate::support::signal(self.child.id(), rustix::process::Signal::TERM);
        let _ = self.child.wait();
    }
}

#[test]
fn the_host_is_refused_and_a_private_desktop_does_the_job_in_a_window() {
    let sway = Sway::start();
    // Nothing but the X server itself says that it is XWayland.
    let mut host = sway.home.serve(&["--config", &sway.config(json!({}))]);
    host.call("screenshot", json!({})).is("unavailable").says("--private-desktop");
    host.key("a").is("unavailable").says("Wayland");

    sway.home.file("note.txt", "");
    let mut gate =
        sway.home.serve(&["--config", &sway.config(json!({})), "--private-desktop", "--", "mousepad", "note.txt"]);
    eventually("it is a window", || sway.windows().contains("the agent's desktop"));
    gate.write("Grüße from inside").ok();
    gate.key("ctrl+s").ok();
    eventually("it is saved", || sway.home.read("note.txt") == "Grüße from inside");
    gate.parks("discard", |gate| gate.key("ctrl+q"));

    let bus = ["dbus-run-session", "--", crate::support::BINARY];
    let mut looking = sway.home.serve_by(&bus, &["--config", &sway.config(json!({"unmasked_on_wayland": true}))]);
    let shot = looking.call("screenshot", json!({}));
    if cfg!(feature = "portable") {
        let shot = shot.is("ok");
        let white = shot.picture().pixels().filter(|pixel| pixel.0 == [255; 3]).count();
        assert!(shot["masked"] == false && shot.picture().dimensions() == (1280, 800) && white > 100_000, "{white}");
        shot.picture().save(concat!(env!("CARGO_TARGET_TMPDIR"), "/wayland.png")).unwrap();
    } else {
        shot.is("unavailable").says("portable");
    }
    looking.key("a").is("unavailable");
    looking.call("windows", json!({})).is("unavailable");
    drop(gate);
    eventually("its window goes", || !sway.windows().contains("the agent's desktop"));
}
