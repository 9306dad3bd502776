//! Hears the mouse and the keyboard on Windows and macOS, through a thread that the system calls.

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use xkeysym::Keysym;

use super::{broken, os};
use crate::desktop::Seat;
use crate::desktop::person::{InputMonitor, InputSeen};
use crate::outcome::Result;

/// Goes with each event that deskgate sends.
pub const MARK: u16 = 0xde5c;

pub struct Heard {
    pub is_persons: bool,
    /// Codes as [`os::key_code`] gives them, each with whether it is down now.
    pub keys: Vec<(u16, bool)>,
}

pub struct Monitor {
    heard: Receiver<Heard>,
    down: HashSet<u16>,
}

impl Monitor {
    pub fn open(_: &Seat) -> Result<Self> {
        let ((tell, heard), (began, has_begun)): ((SyncSender<Heard>, _), _) = (sync_channel(4096), sync_channel(1));
        std::thread::spawn(move || os::listen(tell, &move || _ = began.send(())));
        has_begun.recv().map_err(|_| broken("the system does not let the mouse and the keyboard be heard"))?;
        Ok(Self { heard, down: HashSet::new() })
    }
}

impl InputMonitor for Monitor {
    fn listen(&mut self, patience: Duration) -> Result<Option<InputSeen>> {
        match self.heard.recv_timeout(patience) {
            Ok(Heard { is_persons, keys }) => {
                let note = |(code, down): &&(u16, bool)| {
                    if *down { self.down.insert(*code) } else { self.down.remove(code) && *down }
                };
                Ok(Some(InputSeen {
                    is_persons,
                    is_remote_move: false,
                    button: false,
                    key: keys.iter().filter(note).count() > 0,
                }))
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(error) => Err(broken(error)),
        }
    }

    fn are_down(&self, keys: &[Keysym]) -> Result<bool> {
        Ok(keys.iter().all(|key| os::key_code(*key).is_some_and(|code| self.down.contains(&code))))
    }
}
