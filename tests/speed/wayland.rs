//! A click and a screenshot on the compositor that `scripts/wayland` names, and then the same on X11.

use serde_json::json;

use crate::measure;
use crate::support::{Desk, unlimited};

pub fn run() {
    for start in [|| Desk::sized(1920, 1080), || Desk::under("openbox", 1920, 1080)] {
        let desk = start();
        println!("{}", desk.compositor.as_ref().map_or("X11", |compositor| &compositor.name));
        let _hidden = desk.probe("keepassxc", json!({"at": [1200, 780], "buttons": ["Copy"]}));
        let app = desk.probe("notes", json!({"fields": ["Title"], "editor": true, "buttons": ["Refresh", "Next"]}));
        let mut gate = desk.gate(json!({"profile": "form-fill", "limits": unlimited()}));
        let spots = ["Refresh", "Next"].map(|button| gate.find(button));
        measure("click", 30, |nth| gate.act("left_click", json!({"coordinate": spots[nth % 2]})).ok());
        assert_eq!(app.clicks("Refresh") + app.clicks("Next"), 30);
        if desk.has_pictures() {
            let changed = |nth: usize| {
                app.order(json!({"write": ["Title", nth.to_string()], "brief": true}));
                gate.call("screenshot", json!({})).ok();
            };
            measure("screenshot", 20, changed);
        }
    }
}
