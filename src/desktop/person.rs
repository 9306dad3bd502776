//! Notices the person: their own input, which the agent's gives way to, and the key that stops everything.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use xkeysym::Keysym;

use super::Seat;
use crate::outcome::Result;
use crate::policy::Chord;

/// How long after their last input the person still has the mouse and the keyboard.
const QUIET: Duration = Duration::from_millis(1500);
/// A person on a remote desktop sees the screen late, and so pauses for longer between aiming and clicking.
const QUIET_REMOTE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Person {
    /// When it was, and how long the agent keeps still after it.
    last_input: Mutex<Option<(Instant, Duration)>>,
}

/// Whoever is told of the stop key, and of the person's other presses.
pub trait Stops: Send + Sync + 'static {
    fn stop_key(&self) -> Chord;
    fn stop(&self);
    /// It must not wait for anything.
    fn pressed(&self, is_key: bool);
}

impl Person {
    pub fn is_active(&self) -> bool {
        self.last_input.lock().is_some_and(|(last, quiet)| last.elapsed() < quiet)
    }

    pub fn has_acted_since(&self, time: Instant) -> bool {
        self.last_input.lock().is_some_and(|(last, _)| last > time)
    }

    /// Listens on the agent's display for as long as `stops` lives. The stop key is also heard on the person's own.
    pub fn watch(self: &Arc<Self>, seat: &Seat, stops: Weak<dyn Stops>) {
        let own = seat.private.is_some().then(|| (Seat::host(), Arc::default()));
        let watched = [(seat.clone(), Arc::clone(self))].into_iter().chain(own);
        for (seat, person) in watched.filter(|(seat, _)| seat.check().is_ok()) {
            let (stops, is_agents) = (stops.clone(), Arc::ptr_eq(&person, self));
            // The display may go away and come back.
            std::thread::spawn(move || {
                while person.listen(&seat, &stops, is_agents).is_err() && stops.strong_count() > 0 {
                    std::thread::sleep(RETRY);
                }
            });
        }
    }

    /// Whether the person's input can be heard on this display.
    pub fn can_be_heard(seat: &Seat) -> Result<()> {
        seat.check().and_then(|()| monitor(seat)).map(drop)
    }

    fn listen(&self, seat: &Seat, stops: &Weak<dyn Stops>, is_agents: bool) -> Result<()> {
        let mut monitor = monitor(seat)?;
        while stops.strong_count() > 0 {
            let Some(input) = monitor.listen(Duration::from_secs(60))? else { continue };
            if let Some(stops) = stops.upgrade().filter(|_| input.key) {
                let chord = stops.stop_key();
                if monitor.are_down(&chord.modifiers.keys().map(|(_, key)| key).chain(chord.key).collect::<Vec<_>>())? {
                    stops.stop();
                }
            }
            if input.is_persons {
                stops
                    .upgrade()
                    .filter(|_| is_agents && (input.key || input.button))
                    .inspect(|stops| stops.pressed(input.key));
                *self.last_input.lock() =
                    Some((Instant::now(), if input.is_remote_move { QUIET_REMOTE } else { QUIET }));
            }
        }
        Ok(())
    }
}

/// Hears the mouse and the keyboard.
pub(super) trait InputMonitor {
    /// The next input, or `None` if there has been none for a while.
    fn listen(&mut self, patience: Duration) -> Result<Option<InputSeen>>;

    /// Whether all of `keys` are down. A modifier on the right counts for the one on the left.
    fn are_down(&self, keys: &[Keysym]) -> Result<bool>;
}

fn monitor(seat: &Seat) -> Result<Box<dyn InputMonitor>> {
    #[cfg(target_os = "linux")]
    return match seat.wayland {
        Some(_) => super::wayland::Wayland::monitor(seat),
        None => Ok(Box::new(super::x11::Monitor::open(seat)?)),
    };
    #[cfg(not(target_os = "linux"))]
    Ok(Box::new(super::portable::Monitor::open(seat)?))
}

/// Input that has been heard.
pub struct InputSeen {
    /// No deskgate has sent it. A remote desktop delivers its person's input as a program does.
    pub is_persons: bool,
    pub is_remote_move: bool,
    /// A key has just gone down.
    pub key: bool,
    /// The same for a button, where the system tells.
    pub button: bool,
}
