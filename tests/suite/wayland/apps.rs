//! Real apps, whose controls are relative to their windows.

use serde_json::json;

use super::desk;
use crate::support::{Desk, Gate, eventually, fixture};
use crate::{bank, notes};

fn open(desk: &Desk, gate: &mut Gate, words: &[&str], app: &str) {
    desk.spawn(words);
    eventually("it is in front", || gate.act("focus", json!({"app": app}))["status"] == "ok");
    eventually("it can be read", || gate.call("read_ui", json!({}))["status"] == "ok");
}

/// Without a look at the pixels, which KWin may not give.
fn await_text(gate: &mut Gate, text: &str) {
    gate.call("wait_for", json!({"text": text, "timeout": 25})).ok();
}

#[test]
fn the_demos_task_runs_in_gtk_and_qt_natively_and_through_xwayland() {
    let desk = desk();
    let other = desk.probe("bank", bank());
    let mut gate = desk.gate(json!({"apps": {"allow": ["mousepad", "featherpad", "thunar"]}}));
    gate.click(&other, "Refresh").is("app_not_allowed");
    for (editor, platform) in [("mousepad", "wayland"), ("featherpad", "wayland"), ("featherpad", "xcb")] {
        let file = desk.file(&format!("files/{editor}-{platform}.txt"), "");
        let is_limited = desk.is_on("kwin") || (desk.is_on("gnome") && platform == "xcb");
        let text = if is_limited { "Typed by an agent.\n" } else { "Typed by an agent.\nGrüße, 25 €.\n" };
        let platform = format!("QT_QPA_PLATFORM={platform}");
        open(&desk, &mut gate, &["env", &platform, editor, file.to_str().unwrap()], editor);
        gate.write(text).ok();
        gate.click_on("File").ok();
        await_text(&mut gate, "Quit");
        // sway does not say where a menu is.
        if desk.is_on("sway") {
            gate.press("Quit").is("failed").says("arrow keys");
            gate.parks("unknown", |gate| gate.click_on("Save"));
            gate.parks("discard", |gate| gate.key("q"));
            gate.key("Escape").ok();
            gate.key("ctrl+s").ok();
        } else {
            gate.parks("discard", |gate| gate.click_on("Quit"));
            gate.click_on("Save").ok();
        }
        eventually(&format!("{file:?} is saved"), || std::fs::read_to_string(&file).unwrap() == text);
        gate.key("Escape").ok();
        let closing = gate.key("ctrl+q").is("pending");
        desk.home.approve(&closing);
        gate.wait(&closing).ok();
        eventually("it has ended", || gate.act("focus", json!({"app": editor}))["status"] != "ok");
    }

    open(&desk, &mut gate, &["thunar", "files"], "thunar");
    gate.key("ctrl+a").ok();
    gate.parks("delete", |gate| gate.key("shift+Delete"));
    gate.key("shift+F10").ok();
    await_text(&mut gate, "Rename");
    let has_trash = gate.call("read_ui", json!({})).text().contains("Move to Trash");
    let deleting = gate.click_on(if has_trash { "Move to Trash" } else { "Delete" });
    assert!(deleting["status"] == "pending", "{}", deleting.head);
    assert_eq!(std::fs::read_dir(desk.home.path("files")).unwrap().count(), 3);
    other.assert_untouched();
}

#[test]
fn a_window_of_xwayland_is_read_and_keys_that_another_would_take_are_refused() {
    let desk = desk();
    let on_x11 = |mut layout: serde_json::Value| {
        layout["env"] = json!({"GDK_BACKEND": "x11"});
        layout
    };
    let (other, app) = (desk.probe("bank", on_x11(bank())), desk.probe("notes", on_x11(notes())));
    let mut gate = desk.gate(json!({}));
    gate.click(&app, "Refresh").ok();
    gate.parks("delete", |gate| gate.click(&app, "_Delete"));
    gate.click(&app, "Title").ok();
    gate.write("Hello").ok();
    other.order(json!({"grab": true}));
    gate.write("abc").is("app_not_allowed");
    assert_eq!((app.clicks("Refresh"), app.text("Title")), (1, "Hello".into()));
    other.assert_untouched();
}

/// In a sandbox as Flatpak makes it: other process ids, a file that names the app, and a proxy before the bus.
#[test]
fn a_flatpak_app_is_named_by_its_id_and_read_through_its_proxy_on_x11_too() {
    for desk in [desk(), Desk::under("openbox", 1280, 800)] {
        let info = desk.file("info", "[Application]\nname=org.xfce.mousepad\n\n[Instance]\ninstance-id=4711\n");
        let bus = desk.run(&[
            "dbus-send",
            "--print-reply=literal",
            "--dest=org.a11y.Bus",
            "/org/a11y/bus",
            "org.a11y.Bus.GetAddress",
        ]);
        let system = "--ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/lib /lib --symlink usr/lib64 /lib64 --bind /tmp /tmp";
        let sandbox =
            format!("bwrap {system} --dev /dev --unshare-pid --proc /proc --ro-bind {} /.flatpak-info", info.display());
        let proxy = desk.home.path("proxy").display().to_string();
        let inside = |words: &str| desk.spawn(&format!("{sandbox} {words}").split_whitespace().collect::<Vec<_>>());
        inside(&format!("xdg-dbus-proxy {bus} {proxy}"));
        eventually("the proxy listens", || desk.home.path("proxy").exists());
        inside(&format!("env AT_SPI_BUS_ADDRESS=unix:path={proxy} mousepad --disable-server"));
        let mut gate = desk.gate(json!({"apps": {"allow": ["org.xfce.mousepad"]}}));
        eventually("it is in front", || gate.act("focus", json!({"app": "org.xfce.mousepad"}))["status"] == "ok");
        await_text(&mut gate, "File");
        gate.write("In a sandbox").ok();
        await_text(&mut gate, "In a sandbox");
    }
}

#[test]
fn a_page_is_read_filled_and_guarded_in_each_browser() {
    let desk = desk().with_offline_browsers(false);
    for browser in ["chromium", "firefox-esr"] {
        let mut gate = desk.gate(json!({"profile": "form-fill", "apps": {"allow": [browser]}}));
        gate.act("launch", json!({"app": browser})).ok();
        gate.act("maximize", json!({})).ok();
        await_text(&mut gate, "Reload");
        gate.key("ctrl+l").ok();
        gate.write(&format!("file://{}\n", fixture("account.html"))).ok();
        await_text(&mut gate, "Stay in touch");
        gate.parks("delete", |gate| gate.click_on("Continue"));
        gate.fill(&[("Street", "Main Street 1")]).ok();
        gate.click_on("Submit").ok();
        eventually("the form is sent", || gate.call("windows", json!({})).head.to_string().contains("sent address"));
    }
}

#[test]
fn a_gtk4_editor_is_read_with_its_menu() {
    let desk = desk();
    let (file, mut gate) = (desk.file("note.txt", ""), desk.gate(json!({"apps": {"allow": ["gnome-text-editor"]}})));
    open(&desk, &mut gate, &["gnome-text-editor", "--standalone", "note.txt"], "gnome-text-editor");
    eventually("the file is open", || gate.call("windows", json!({})).head.to_string().contains("note.txt"));
    gate.write("Plain words").ok();
    gate.parks("discard", |gate| gate.click_on("Close"));
    gate.key("F10").ok();
    await_text(&mut gate, "Save As");
    if desk.is_on("sway") {
        gate.parks("unknown", |gate| gate.click_on("Save"));
        gate.key("Escape ctrl+s").ok();
    } else {
        gate.parks("discard", |gate| gate.click_on("Discard Changes…"));
        gate.click_on("Save").ok();
    }
    eventually("it is saved", || std::fs::read_to_string(&file).unwrap() == "Plain words\n");
}
