//! Lines that calls wait in, first come first served: for input, for files, for a free slot, for an approval.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Router;
use crate::outcome::Result;
use crate::tools::{Context, ToolFamily, ToolSpec};

#[derive(Clone, PartialEq, Eq)]
pub enum Lane {
    /// One client's input, which is sent in the order in which it was asked for.
    Input(String),
    /// Changes to files, each of which has to see what the one before has left.
    Changes,
    /// The calls that run side by side, up to `limits.parallel`.
    Parallel,
    /// The calls that waited for the same request.
    Request(String),
}

impl Lane {
    /// The line that a client's calls of this tool take as they arrive.
    pub fn of(tool: &ToolSpec, client: &str) -> Option<Self> {
        match tool.family {
            ToolFamily::Screen if tool.changes() => Some(Self::Input(client.to_owned())),
            ToolFamily::Files if tool.changes() => Some(Self::Changes),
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
    fn wait(&self, cx: &Context) -> Result<()> {
        let width = || if self.lane == Lane::Parallel { cx.gate.settings().limits.parallel } else { 1 };
        let _paused = cx.clock.pause();
        while !self.is_up(width(), Duration::from_millis(50)) {
            cx.check()?;
        }
        Ok(())
    }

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

/// What one call holds: its places in line, and the display. Dropping it gives all of that up.
#[derive(Default)]
pub struct Place {
    pub tickets: Vec<Ticket>,
    turn: Option<File>,
}

impl Place {
    /// Joins `lane` too, and waits until the call is up in all of its lanes. That does not count against its time-out.
    pub fn line_up(&mut self, lanes: &Arc<Lanes>, cx: &Context, lane: Option<Lane>) -> Result<()> {
        // A place in one lane is not kept from others while the call is behind in another.
        self.tickets.iter().try_for_each(|ticket| ticket.wait(cx))?;
        let new = lane.filter(|lane| self.tickets.iter().all(|ticket| ticket.lane != *lane));
        let Some(ticket) = new.map(|lane| lanes.join(lane)) else { return Ok(()) };
        ticket.wait(cx).map(|()| self.tickets.push(ticket))
    }

    /// Gives up all but its place in the order of calls.
    pub fn step_aside(&mut self) {
        self.tickets.retain(|ticket| matches!(ticket.lane, Lane::Input(_) | Lane::Changes));
        self.turn = None;
    }

    /// One call at a time sends input to a display, across all servers.
    pub fn take_turn(&mut self, Router { store, seat, .. }: &Router, cx: &Context) -> Result<()> {
        while self.turn.is_none() {
            self.turn = store.try_turn(&seat.name(), seat.private.as_ref().map(|private| private.folder.as_path()))?;
            if self.turn.is_none() {
                cx.sleep(Duration::from_millis(5))?;
            }
        }
        Ok(())
    }
}
