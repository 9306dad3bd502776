//! Lines that calls wait in, first come first served: for input, for files, for a free slot, for an approval.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::call::Call;
use crate::outcome::Result;
use crate::tools::{Tool, ToolFamily};

#[derive(Clone, PartialEq, Eq)]
pub enum Lane {
    /// One client's input, which is sent in the order in which it was asked for.
    Input(String),
    /// Changes to files, each of which has to see what the one before has left.
    Changes,
    /// The calls that run side by side, up to `limits.parallel`.
    Errands,
    /// The calls that waited for the same request.
    Request(String),
}

impl Lane {
    /// The line that a client's calls of this tool take as they arrive.
    pub fn of(tool: &Tool, client: &str) -> Option<Self> {
        match tool.family {
            ToolFamily::Screen if tool.changes => Some(Self::Input(client.to_owned())),
            ToolFamily::Files if tool.changes => Some(Self::Changes),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Lanes {
    /// The last number that was given out, and who is in line.
    waiting: Mutex<(u64, Vec<(u64, Lane)>)>,
    moved: Condvar,
}

/// A place in a lane, which is given up by dropping it.
pub struct Ticket {
    lanes: Arc<Lanes>,
    number: u64,
    lane: Lane,
}

impl Lanes {
    pub fn join(self: &Arc<Self>, lane: Lane) -> Ticket {
        let (last, line) = &mut *self.waiting.lock();
        *last += 1;
        line.push((*last, lane.clone()));
        Ticket { lanes: Arc::clone(self), number: *last, lane }
    }
}

impl Ticket {
    /// Whether it is among the first `width` of its lane, or gets there within `patience`.
    fn is_up(&self, width: usize, patience: Duration) -> bool {
        let is_behind = |(_, line): &mut (u64, Vec<(u64, Lane)>)| {
            line.iter().filter(|(number, lane)| *number < self.number && *lane == self.lane).count() >= width
        };
        let mut waiting = self.lanes.waiting.lock();
        self.lanes.moved.wait_while_for(&mut waiting, is_behind, patience);
        !is_behind(&mut waiting)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.lanes.waiting.lock().1.retain(|(number, _)| *number != self.number);
        self.lanes.moved.notify_all();
    }
}

impl Call<'_> {
    /// Waits until the call is up in each lane that it has joined. That does not count against its time-out.
    pub(super) fn wait_in_line(&self) -> Result<()> {
        for ticket in &self.tickets {
            let width = if ticket.lane == Lane::Errands { self.rules.settings.limits.parallel } else { 1 };
            while !self.clock.paused(|| ticket.is_up(width, Duration::from_millis(50))) {
                self.check()?;
            }
        }
        Ok(())
    }

    pub(super) fn join(&mut self, lane: Lane) -> Result<()> {
        if !self.tickets.iter().any(|ticket| ticket.lane == lane) {
            // A place in one lane is not kept from others while the call is behind in another.
            self.wait_in_line()?;
            self.tickets.push(self.router.lanes.join(lane));
        }
        self.wait_in_line()
    }
}
