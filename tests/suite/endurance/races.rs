//! Input while another program keeps covering the target and taking the focus.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    ConfigureWindowAux, ConnectionExt, CreateWindowAux, EventMask, InputFocus, StackMode, WindowClass,
};
use x11rb::rust_connection::RustConnection;

use super::times;
use crate::support::{Desk, pause, unlimited};

/// Two windows of this process, which is not allowed.
struct Intruder {
    x: RustConnection,
    overlay: u32,
    thief: u32,
}

impl Intruder {
    fn new(desk: &Desk, over: [i64; 2]) -> Self {
        let x = desk.connect();
        let [overlay, thief] = [(over[0] - 40, over[1] - 15), (1000, 600)].map(|(left, top)| {
            let input = EventMask::BUTTON_PRESS | EventMask::BUTTON_RELEASE | EventMask::KEY_PRESS;
            let traits = CreateWindowAux::new().override_redirect(1).background_pixel(0).event_mask(input);
            let (id, root) = (x.generate_id().unwrap(), x.setup().roots[0].root);
            x.create_window(0, id, root, left as i16, top as i16, 80, 30, 0, WindowClass::INPUT_OUTPUT, 0, &traits)
                .unwrap();
            id
        });
        x.map_window(thief).unwrap().check().unwrap();
        Self { x, overlay, thief }
    }

    /// The overlay comes and goes every 4 ms or so, and the focus is away from `victim` a quarter of the time.
    fn harass(&self, victim: u32, until: &AtomicBool) {
        let (x, mut dice) = (&self.x, fastrand::Rng::with_seed(9));
        for tick in (0..).take_while(|_| !until.load(Ordering::Relaxed)) {
            if tick % 2 == 0 {
                x.configure_window(self.overlay, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE)).unwrap();
                x.map_window(self.overlay).unwrap();
            } else {
                x.unmap_window(self.overlay).unwrap();
            }
            if tick % 3 == 0 {
                let next = if dice.u8(..4) == 0 { self.thief } else { victim };
                x.set_input_focus(InputFocus::PARENT, next, x11rb::CURRENT_TIME).unwrap();
            }
            x.flush().unwrap();
            std::thread::sleep(Duration::from_micros(dice.u64(2000..6000)));
        }
    }

    /// How much input it has got since this was last asked.
    fn caught(&self) -> usize {
        pause(200);
        let events = std::iter::from_fn(|| self.x.poll_for_event().unwrap());
        events
            .filter(|event| matches!(event, Event::ButtonPress(_) | Event::ButtonRelease(_) | Event::KeyPress(_)))
            .count()
    }
}

struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn nothing_strays_under(manager: &'static str) {
    let desk = Desk::under(manager, 1280, 800);
    let app = desk.probe("notes", json!({"fields": ["Title"], "buttons": ["Refresh"]}));
    let mut gate = desk.gate(json!({"limits": unlimited()}));
    let (spot, victim) = (gate.spot(&app, "Refresh"), app.state()["id"].as_u64().unwrap() as u32);
    let (intruder, calls, over) = (Intruder::new(&desk, spot), times(60, 2000), AtomicBool::new(false));
    let (mut clicks, mut keys) = (0, 0);
    std::thread::scope(|scope| {
        scope.spawn(|| intruder.harass(victim, &over));
        let _ending = Ending(&over);
        for nth in 0..calls {
            let is_click = nth % 2 == 0;
            app.focus("Title");
            let answer = match is_click {
                true => gate.act("left_click", json!({"coordinate": [spot[0] + nth as i64 % 20, spot[1]]})),
                false => gate.write(&char::from(b'a' + (nth % 26) as u8).to_string()),
            };
            match answer["status"].as_str().unwrap() {
                "ok" if is_click => clicks += 1,
                "ok" => keys += 1,
                "app_not_allowed" | "stale" => {}
                // An app that has only just got the focus back may not know yet which control has it.
                "pending" => drop(gate.call("approval_wait", json!({"id": answer.id(), "withdraw": true}))),
                _ => panic!("{}", answer.head),
            }
        }
        let strays = intruder.caught();
        println!("{manager}: of {calls} calls, {clicks} clicks and {keys} keys were sent, and {strays} strayed");
        assert_eq!(strays, 0);
        assert_eq!((app.events("button-press").len(), app.events("key-press").len()), (clicks, keys));
        assert!(clicks > 0 && keys > 0);

        // The intruder would have noticed.
        desk.run(&["xdotool", "mousemove", &spot[0].to_string(), &spot[1].to_string()]);
        desk.run(&["xdotool", "click", "--repeat", "30", "--delay", "7", "1"]);
        assert!(intruder.caught() > 0);
    });
}

#[test]
fn an_approved_click_that_is_held_back_at_the_last_moment_is_sent_once_or_never() {
    let desk = Desk::new();
    let app = desk.probe("notes", json!({"buttons": ["Delete"]}));
    let mut gate = desk.gate(json!({"limits": unlimited()}));
    let (spot, victim) = (gate.spot(&app, "Delete"), app.state()["id"].as_u64().unwrap() as u32);
    let (intruder, mut sent) = (Intruder::new(&desk, spot), 0);
    for round in 0..times(10, 100) {
        app.order(json!({"relabel": ["Delete", format!("Delete item {round}")]}));
        app.activate();
        let (parked, over) =
            (gate.act("left_click", json!({"coordinate": spot})).is("pending"), AtomicBool::new(false));
        desk.home.approve(&parked);
        std::thread::scope(|scope| {
            scope.spawn(|| intruder.harass(victim, &over));
            let _ending = Ending(&over);
            sent += u64::from(gate.wait(&parked)["status"] == "ok");
        });
        intruder.x.unmap_window(intruder.overlay).unwrap().check().unwrap();
        gate.call("approval_wait", json!({"id": parked.id(), "withdraw": true}));
        assert_eq!(app.clicks("Delete") as u64, sent);
    }
    assert_eq!(intruder.caught(), 0);
}

#[test]
fn nothing_strays_under_openbox() {
    nothing_strays_under("openbox");
}

#[test]
fn nothing_strays_under_xfwm4() {
    nothing_strays_under("xfwm4");
}

#[test]
fn nothing_strays_under_metacity() {
    nothing_strays_under("metacity");
}

#[test]
fn nothing_strays_under_i3() {
    nothing_strays_under("i3");
}
