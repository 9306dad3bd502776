//! The benchmark: round trips over MCP with every guard and the record on, on a busy 1920x1080 screen.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "it fails by panicking"
)]

#[expect(dead_code, unused_imports, reason = "it is shared with the tests, which use the rest")]
#[path = "support/mod.rs"]
mod support;

use std::time::Instant;

use serde_json::{Value, json};
use support::{Desk, Gate};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ChangeWindowAttributesAux, ConnectionExt, ImageFormat};

/// The keycode of the Pause key.
const PAUSE: u8 = 127;

fn main() {
    let desk = Desk::sized(1920, 1080);
    paint_wallpaper(&desk);
    desk.open(&["mousepad", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock")], "Cargo.lock");
    desk.run(&["wmctrl", "-r", "Cargo.lock", "-e", "0,1000,40,860,700"]);
    let _hidden = desk.probe("keepassxc", json!({"at": [1200, 780], "buttons": ["Copy"]}));
    let labels: Vec<String> = (1..=20).map(|nth| format!("Field {nth}")).collect();
    let form = desk.probe("notes", json!({"title": "Form", "at": [40, 40], "fields": labels}));
    let app = desk
        .probe("notes", json!({"at": [420, 700], "fields": ["Title"], "editor": true, "buttons": ["Refresh", "Next"]}));
    let unlimited = json!({"per_minute": 1_000_000, "burst": 100_000});
    let limits = json!({"clicks": unlimited, "keystrokes": unlimited, "screenshots": unlimited, "calls": unlimited});
    let config = desk.home.config(json!({"profile": "form-fill", "limits": limits, "desktop": {"stop_key": "Pause"}}));

    println!("{:<34}{:>9}{:>9}{:>6}", "milliseconds", "median", "worst", "runs");
    let mut servers = Vec::new();
    measure("start to tool list", 20, |_| {
        let mut gate = desk.home.serve(&["--config", &config]);
        assert!(gate.rpc("tools/list", json!({}))["tools"].is_array());
        servers.push(gate);
    });
    let mut gate = servers.pop().unwrap();
    drop(servers);
    let idle = memory(&gate);

    measure("screenshot, masked and scaled", 40, |_| gate.call("screenshot", json!({})).ok());
    let spots = ["Refresh", "Next"].map(|button| gate.spot(&app, button));
    measure("click, fully checked", 60, |nth| {
        gate.act("left_click", json!({"coordinate": spots[nth % 2]})).ok();
    });
    assert_eq!(app.clicks("Refresh") + app.clicks("Next"), 60);
    measure("outline of a small window", 20, |_| gate.call("read_ui", json!({})).ok());

    gate.click(&app, "Editor").ok();
    let text = |nth: usize| format!("{nth:02} The quick brown fox, 7 (lazy) DOGS! ").repeat(6)[..200].to_owned();
    measure("200 characters", 10, |nth| gate.write(&text(nth)).ok());
    assert_eq!(app.text("Editor"), (0..10).map(text).collect::<String>());

    gate.act("focus", json!({"window": "Form"})).ok();
    let fields = |nth: usize| -> Vec<Value> {
        labels.iter().map(|label| json!({"label": label, "value": format!("Zoë {nth} & Söhne")})).collect()
    };
    measure("form of 20 fields, read back", 5, |nth| gate.call("fill_form", json!({"fields": fields(nth)})).ok());
    assert_eq!(form.text("Field 20"), "Zoë 4 & Söhne");
    let used = memory(&gate);

    let (mut stops, editor) = (Vec::new(), gate.spot(&app, "Editor"));
    gate.act("left_click", json!({"coordinate": editor})).ok();
    for _ in 0..10 {
        let typing = gate.begin_action(json!({"action": "type", "text": "stop ".repeat(4000)}));
        // The agent goes on once the person has been quiet for 1.5 s.
        support::pause(1900);
        let pressed = Instant::now();
        desk.physically(&[(PAUSE, true), (PAUSE, false)]);
        assert!(gate.finish(typing).is("stopped")["sent"].as_u64() > Some(0));
        stops.push(pressed.elapsed().as_secs_f64() * 1000.0);
        assert!(desk.home.person(&["resume"], "y").0);
    }
    report("stop key in mid-text", stops);
    println!("memory: {idle} MB idle, {used} MB after all of this");
}

fn measure(what: &str, runs: usize, mut run: impl FnMut(usize)) {
    let timed = |nth| {
        // The app and the X server finish drawing, as they would between an agent's calls.
        support::pause(300);
        let start = Instant::now();
        run(nth);
        start.elapsed().as_secs_f64() * 1000.0
    };
    report(what, (0..runs).map(timed).collect());
}

fn report(what: &str, mut times: Vec<f64>) {
    let runs = times.len();
    times.sort_by(f64::total_cmp);
    println!("{what:<34}{:>9.1}{:>9.1}{runs:>6}", times[runs / 2], times[runs - 1]);
}

fn memory(gate: &Gate) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gate.child.id())).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap()
        .trim_end_matches("kB")
        .trim()
        .parse::<u64>()
        .unwrap()
        / 1024
}

/// Smooth colours with grain, which pack as badly as a photo.
fn paint_wallpaper(desk: &Desk) {
    let x = desk.connect();
    let (root, picture, pen) = (x.setup().roots[0].root, x.generate_id().unwrap(), x.generate_id().unwrap());
    x.create_pixmap(24, picture, root, 1920, 1080).unwrap();
    x.create_gc(pen, picture, &Default::default()).unwrap();
    let mut seed = 1u32;
    for row in 0..1080 {
        let pixel = |column: i32| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let wave = |across: f32, down: f32| {
                (110.0 + 90.0 * (column as f32 / across + f32::from(row) / down).sin()) as u8 + (seed >> 27) as u8
            };
            [wave(90.0, 170.0), wave(210.0, -60.0), wave(-130.0, 75.0), 0]
        };
        x.put_image(
            ImageFormat::Z_PIXMAP,
            picture,
            pen,
            1920,
            1,
            0,
            row,
            0,
            24,
            &(0..1920).flat_map(pixel).collect::<Vec<u8>>(),
        )
        .unwrap();
    }
    x.change_window_attributes(root, &ChangeWindowAttributesAux::new().background_pixmap(picture)).unwrap();
    x.clear_area(false, root, 0, 0, 0, 0).unwrap().check().unwrap();
}
