//! What is particular to Wayland: on sway, or on the compositor that `scripts/wayland` names.

mod apps;
mod own_surfaces;
mod races;

use serde_json::{Value, json};

use crate::notes;
use crate::support::{Desk, eventually, pause, unlimited};

fn desk() -> Desk {
    Desk::wayland(json!([[1280, 800, 1]]))
}

#[test]
fn selftest_passes() {
    let desk = desk();
    let (passed, report) = desk.home.said(&["selftest"]);
    println!("{report}");
    let failed: Vec<&str> = report.lines().filter(|row| row.starts_with("FAIL")).collect();
    assert_eq!((report.matches("\nok ").count(), passed), (6 - failed.len(), desk.has_pictures()), "{report}");
    assert!(failed.iter().all(|row| row.contains("masking") && row.contains("OpenGL")), "{report}");
}

#[test]
fn until_it_is_set_up_the_desktop_is_refused_with_the_fix() {
    let desk = Desk::unprepared(&json!([[1280, 800, 1]]));
    let mut gate = desk.gate(json!({}));
    if desk.is_on("sway") {
        gate.call("windows", json!({})).ok();
        assert!(desk.home.succeeds(&["doctor", "--fix"]).contains("needs nothing"));
    } else {
        gate.call("windows", json!({})).is("unavailable").says("doctor --fix");
        desk.home.fails(&["doctor", "--fix"], "in a terminal");
        assert!(!desk.home.person(&["doctor", "--fix"], "n").0);
        assert!(!desk.home.path(".local/share/gnome-shell/extensions/deskgate@deskgate.local").exists());
        assert!(!desk.home.path(".local/share/applications/deskgate.desktop").exists());
    }
}

#[test]
fn what_is_set_up_lets_no_other_program_in() {
    let desk = desk();
    std::fs::copy(crate::support::BINARY, desk.home.path("other")).unwrap();
    let mut other = desk.home.serve_by(&["./other"], &["--config", &desk.home.config(json!({}))]);
    // sway lets every program in by itself.
    other.call("windows", json!({})).is(if desk.is_on("sway") { "ok" } else { "unavailable" });
}

#[test]
fn a_click_lands_on_a_second_monitor_with_a_fractional_scale() {
    let desk = Desk::wayland(json!([[1920, 1200, 1.5], [1920, 1200, 1.5]]));
    let app = desk.probe("notes", json!({"at": [1500, 300], "colour": "#ff0000", "buttons": ["Refresh", "Delete"]}));
    let _vault = desk.probe("keepassxc", json!({"at": [1000, 550], "size": [400, 200], "colour": "#00ff00"}));
    app.activate();
    let mut gate = desk.gate(json!({}));
    gate.click_on("Refresh").ok();
    let (landed, wanted) = (&app.events("button-press")[0]["at"], app.at("Refresh"));
    assert!((0..2).all(|axis| landed[axis].as_i64().unwrap().abs_diff(wanted[axis]) <= 3), "{landed} for {wanted:?}");
    gate.parks("delete", |gate| gate.click_on("Delete"));
    if desk.has_pictures() {
        let [x, y] = gate.find("Refresh").map(|at| at as u32);
        let picture = gate.call("screenshot", json!({})).is("ok").picture();
        let is = |pixel: &image::Rgb<u8>, nth: usize| {
            (0..3).all(|it| (pixel.0[it] > 200) == (it == nth) && pixel.0[it].abs_diff(128) > 90)
        };
        assert!(is(picture.get_pixel(x, y + 40), 0) && !picture.pixels().any(|pixel| is(pixel, 1)));
        picture.save(format!("{}/{}.png", env!("CARGO_TARGET_TMPDIR"), desk.compositor().name)).unwrap();
    }
}

#[test]
fn typing_is_exact_under_any_layout_or_sends_nothing() {
    let desk = desk();
    let app = desk.probe("notes", json!({"editor": true}));
    let mut gate = desk.gate(json!({"profile": "form-fill"}));
    let ascii: String = (' '..='~').collect();
    let any = format!("{ascii}\nÄé^`´ñ ß€ Привет 😀 天地玄黄宇宙洪荒日月盈昃辰宿列张寒来暑往秋收冬藏闰余成岁律吕");
    for (layout, nth, own) in
        [("us", 0, &*ascii), ("de", 0, "Zoo & Größe: 5 € {y}"), ("fr", 0, "azerty 123 é@"), ("us,ru", 1, "Привет, мир")]
    {
        desk.compositor().order(json!(["layout", layout, nth]));
        app.settled();
        for text in [own, &any] {
            let before = app.text("Editor");
            gate.key("ctrl+a").ok();
            let typed = gate.write(text);
            if desk.is_on("kwin") && text != own {
                assert!(typed["message"].as_str().unwrap().contains("layout has no key"), "{}", typed.head);
                assert_eq!(app.text("Editor"), before);
            } else {
                typed.ok();
                assert_eq!(app.text("Editor"), text, "{layout}");
            }
        }
    }
    // The app would take it for Ctrl+Q.
    gate.key("ctrl+й").is("failed").says("no key");
}

#[test]
fn a_window_is_moved_and_maximised() {
    let desk = desk();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({}));
    let bounds = || serde_json::from_value::<[i64; 4]>(desk.compositor().order(json!(["bounds", app.pid]))).unwrap();
    gate.act("move_window", json!({"window": "Notes", "region": [300, 200, 900, 600]})).ok();
    eventually("it is there", || bounds() == [300, 200, 600, 400]);
    gate.act("maximize", json!({"window": "Notes"})).ok();
    eventually("it is large", || bounds()[2] > 1200);
}

#[test]
fn the_persons_input_pauses_the_agent() {
    let desk = desk();
    let app = desk.probe("notes", notes());
    let mut gate = desk.gate(json!({"limits": unlimited()}));
    gate.write("a").ok();
    pause(300);
    gate.write("b").ok();
    let mut gives_way = |touch: &mut dyn FnMut()| {
        touch();
        pause(200);
        let id = gate.begin_action(json!({"action": "type", "text": "q"}));
        eventually("the call ends", || {
            touch();
            gate.call("windows", json!({})).ok();
            gate.heard.iter().any(|message| message["id"] == id)
        });
        gate.finish(id).is("human_active");
    };
    if desk.is_on("gnome") {
        let (ctrl, shift, alt, escape) = (29, 42, 56, 1);
        let keys = |keys: &[u32], down: bool| {
            desk.compositor().order(json!(["keys", keys.iter().map(|key| json!([key, down])).collect::<Vec<_>>()]));
        };
        gives_way(&mut || [true, false].into_iter().for_each(|down| keys(&[shift], down)));
        keys(&[ctrl], true);
        gate.write("q").is("human_active").says("modifier");
        keys(&[alt, shift, escape], true);
        eventually("it is stopped", || gate.call("status", json!({}))["stopped"] == true);
    } else if !desk.home.said(&["doctor"]).1.contains("cannot be heard") {
        // A server that reaches the compositor by another name stands for the person.
        let socket = &desk.home.env.iter().find(|(name, _)| name == "WAYLAND_DISPLAY").unwrap().1;
        std::os::unix::fs::symlink(socket, desk.home.path("elsewhere")).unwrap();
        let words = ["env", "WAYLAND_DISPLAY=elsewhere", crate::support::BINARY];
        let mut person = desk.home.serve_by(&words, &["--config", &desk.home.config(json!({"limits": unlimited()}))]);
        pause(300);
        let mut spots = [app.at("Title"), app.at("Idle")].into_iter().cycle();
        gives_way(&mut || person.act("mouse_move", json!({"coordinate": spots.next()})).ok());
    }
    assert_eq!(app.text("Title"), "ab");
}

#[test]
fn a_private_desktop_does_the_job_in_a_window_where_the_host_is_refused() {
    let desk = desk();
    let config = |desktop: Value| desk.home.config(json!({"apps": {"allow": ["mousepad"]}, "desktop": desktop}));
    let mut host = desk.home.serve(&["--config", &config(json!({"backend": "x11"}))]);
    host.call("screenshot", json!({})).is("unavailable").says("--private-desktop");
    host.key("a").is("unavailable").says("Wayland");

    desk.file("note.txt", "");
    let mut gate =
        desk.home.serve(&["--config", &config(json!({})), "--private-desktop", "--", "mousepad", "note.txt"]);
    let is_open = || desk.home.succeeds(&["apps"]).contains("the agent's desktop");
    eventually("it is a window", is_open);
    gate.write("Grüße from inside").ok();
    gate.key("ctrl+s").ok();
    eventually("it is saved", || desk.home.read("note.txt") == "Grüße from inside");
    gate.parks("discard", |gate| gate.key("ctrl+q"));

    let mut looking = desk.home.serve(&["--config", &config(json!({"backend": "x11", "unmasked_on_wayland": true}))]);
    let shot = looking.call("screenshot", json!({}));
    if cfg!(feature = "portable") {
        let shot = shot.is("ok");
        let white = shot.picture().pixels().filter(|pixel| pixel.0 == [255; 3]).count();
        assert!(shot["masked"] == false && shot.picture().dimensions() == (1280, 800) && white > 100_000, "{white}");
    } else {
        shot.is("unavailable").says("portable");
    }
    looking.key("a").is("unavailable");
    drop(gate);
    eventually("its window goes", || !is_open());
}

#[test]
fn only_what_the_agent_has_copied_itself_is_pasted_unasked() {
    let desk = desk();
    let app = desk.probe("notes", notes());
    let (mut gate, mut other) = (desk.gate(json!({})), desk.gate(json!({})));
    gate.key("ctrl+v").ok();
    gate.act("type", json!({"text": "ab"})).ok();
    ["ctrl+a", "ctrl+c", "End", "ctrl+v"].into_iter().for_each(|key| gate.key(key).ok());
    eventually("it is pasted", || app.text("Title") == "abab");

    // With nothing selected, this leaves the clipboard as it is.
    other.key("ctrl+c").ok();
    other.parks("access", |other| other.key("ctrl+v"));
    ["ctrl+a", "ctrl+c", "End"].into_iter().for_each(|key| other.key(key).ok());
    gate.parks("access", |gate| gate.key("ctrl+v"));
    assert_eq!(app.text("Title"), "abab");
}

#[test]
fn a_click_lands_on_sway_where_the_monitor_is_not_at_the_origin() {
    let desk = desk();
    if desk.is_on("sway") {
        desk.compositor().order(json!(["tell", "output HEADLESS-1 position 0 60"]));
        let app = desk.probe("notes", notes());
        desk.gate(json!({})).click_on("Refresh").ok();
        assert_eq!((app.clicks("Refresh"), app.clicks("_Delete")), (1, 0));
    }
}

#[test]
fn a_display_that_names_another_x_server_is_not_passed_over() {
    let (desk, other) = (&mut desk(), Desk::under("openbox", 640, 480));
    desk.home.env.retain(|(name, _)| name != "DISPLAY");
    desk.home.env.extend(other.home.env.iter().find(|(name, _)| name == "DISPLAY").cloned());
    desk.gate(json!({})).call("screenshot", json!({})).is("unavailable").says("XDG_SESSION_TYPE=x11");
}
