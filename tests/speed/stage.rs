//! The busy screen, and the measurements that several parts share.

use serde_json::{Value, json};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ChangeWindowAttributesAux, ConnectionExt, ImageFormat};

use crate::support::{Desk, Gate, Probe, eventually, fixture, unlimited, usage};
use crate::{PAUSE, measure, once, report, state, time};

const BUTTONS: [&str; 2] = ["Refresh", "Next"];

pub struct Stage<'a> {
    pub desk: &'a Desk,
    pub app: Probe<'a>,
    pub form: Probe<'a>,
    _hidden: Probe<'a>,
}

pub fn labels() -> Vec<String> {
    (1..=20).map(|nth| format!("Field {nth}")).collect()
}

/// 200 characters.
pub fn text(nth: usize) -> String {
    format!("{nth:02} The quick brown fox, 7 (lazy) DOGS! ").repeat(6)[..200].to_owned()
}

/// The config entry of a server that does nothing but answer.
pub fn echo_server() -> Value {
    json!({"command": "/usr/bin/python3", "args": [fixture("echo_server.py")]})
}

impl<'a> Stage<'a> {
    pub fn on(desk: &'a Desk) -> Self {
        paint_wallpaper(desk, 1);
        desk.open(&["mousepad", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock")], "Cargo.lock");
        desk.run(&["wmctrl", "-r", "Cargo.lock", "-e", "0,1000,40,860,700"]);
        let _hidden = desk.probe("keepassxc", json!({"at": [1200, 780], "buttons": ["Copy"]}));
        let form = desk.probe("notes", json!({"title": "Form", "at": [40, 40], "fields": labels()}));
        let app =
            desk.probe("notes", json!({"at": [420, 700], "fields": ["Title"], "editor": true, "buttons": BUTTONS}));
        Self { desk, app, form, _hidden }
    }

    /// Every guard is on, and only the budgets are out of reach.
    pub fn config(&self, mut more: Value) -> String {
        (more["profile"], more["limits"], more["desktop"]) =
            ("form-fill".into(), unlimited(), json!({"stop_key": "Pause"}));
        self.desk.home.config(more)
    }

    pub fn screenshots(&self, gate: &mut Gate) {
        let taken = |gate: &mut Gate| once(PAUSE, || gate.call("screenshot", json!({})).ok());
        let anew = |nth: usize| {
            paint_wallpaper(self.desk, nth as u32 + 2);
            taken(gate)
        };
        report("screenshot of a changed screen, masked and scaled", (0..20).map(anew).collect());
        let little = |nth: usize| {
            self.app.order(json!({"write": ["Title", nth.to_string()], "brief": true}));
            taken(gate)
        };
        report("screenshot when one field has changed", (0..20).map(little).collect());
    }

    pub fn clicks(&self, gate: &mut Gate) {
        self.app.activate();
        let spots = BUTTONS.map(|button| gate.spot(&self.app, button));
        self.counting_clicks(40, |nth| gate.act("left_click", json!({"coordinate": spots[nth % 2]})).ok());
    }

    /// Each has to arrive.
    pub fn counting_clicks(&self, runs: usize, click: impl FnMut(usize)) {
        let count = || BUTTONS.iter().map(|button| self.app.clicks(button) as usize).sum::<usize>();
        let before = count();
        measure("click", runs, click);
        assert_eq!(count() - before, runs);
    }

    /// Each has to arrive exactly, in an empty editor: GTK lays out the whole paragraph again for every key.
    pub fn counting_texts(&self, what: &str, mut write: impl FnMut(&str)) {
        self.app.activate();
        let timed = |nth| {
            self.app.order(json!({"write": ["Editor", ""], "focus": "Editor", "brief": true}));
            let taken = once(PAUSE, || write(&text(nth)));
            eventually("the text has arrived", || self.app.text("Editor") == text(nth));
            taken
        };
        report(what, (0..10).map(timed).collect());
    }
}

/// Returns a server that has just started.
pub fn starts<'a>(runs: usize, start: impl Fn() -> Gate<'a>) -> Gate<'a> {
    let mut times = Vec::new();
    for _ in 0..runs {
        crate::support::pause(PAUSE);
        let began = std::time::Instant::now();
        let mut gate = start();
        assert!(!gate.tools().is_empty());
        times.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    report("start to tool list", times);
    start()
}

pub fn at_rest(gate: &mut Gate) {
    state("tool list, kB", gate.rpc("tools/list", json!({})).to_string().len() as f64 / 1000.0);
    crate::support::pause(1000);
    state("memory when idle, MB", usage::memory(gate.child.id()));
    state("  of that, not pages of its program files", usage::own_memory(gate.child.id()));
}

pub fn echoes(what: &str, gate: &mut Gate, tool: &str) {
    time(what, 2000, 0, |nth| assert_eq!(gate.call(tool, json!({"text": nth.to_string()})).head, nth));
}

/// Smooth colours with grain, which pack as badly as a photo.
fn paint_wallpaper(desk: &Desk, mut seed: u32) {
    let (x, (width, height)) = (desk.connect(), desk.size);
    let (root, picture, pen) = (x.setup().roots[0].root, x.generate_id().unwrap(), x.generate_id().unwrap());
    x.create_pixmap(24, picture, root, width as u16, height as u16).unwrap();
    x.create_gc(pen, picture, &Default::default()).unwrap();
    for row in 0..height as i16 {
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
            width as u16,
            1,
            0,
            row,
            0,
            24,
            &(0..width as i32).flat_map(pixel).collect::<Vec<u8>>(),
        )
        .unwrap();
    }
    x.change_window_attributes(root, &ChangeWindowAttributesAux::new().background_pixmap(picture)).unwrap();
    x.clear_area(false, root, 0, 0, 0, 0).unwrap().check().unwrap();
}
