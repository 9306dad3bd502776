//! What this process has left changed on the display, noted on the display itself.
//!
//! Held keys and borrowed keycodes outlive a killed process. Each connection notes its own in a property of the root
//! window, and owns a selection of the same name for as long as it lives. Whoever connects next undoes the orphans.

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt as _, PropMode};
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use super::link::{Link, numbers};
use super::{keymap, monitor};
use crate::geometry::Point;
use crate::outcome::Result;

const PREFIX: &str = "_DESKGATE_LEFT_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Key(u8),
    Button(u8, Point),
    Borrowed(u8, u32),
}

pub struct Journal {
    name: xproto::Atom,
    written: Vec<Change>,
}

impl Journal {
    pub fn open(link: &Link) -> Result<Self> {
        repair(link)?;
        let name = format!("{PREFIX}{:x}", link.x.setup().resource_id_base);
        let name = link.x.intern_atom(false, name.as_bytes())?.reply()?.atom;
        link.x.set_selection_owner(link.own, name, CURRENT_TIME)?;
        link.sync()?;
        Ok(Self { name, written: Vec::new() })
    }

    /// Queues the note. It goes out with the requests that it describes.
    pub fn note(&mut self, link: &Link, changes: Vec<Change>) -> Result<()> {
        if changes.is_empty() && !self.written.is_empty() {
            link.x.delete_property(link.root, self.name)?;
        } else if changes != self.written {
            let data: Vec<u32> = changes.iter().flat_map(encode).collect();
            link.x.change_property32(PropMode::REPLACE, link.root, self.name, AtomEnum::CARDINAL, &data)?;
        }
        self.written = changes;
        Ok(())
    }
}

/// Undoes what connections that are gone have left.
pub fn repair(link: &Link) -> Result<()> {
    let properties = link.x.list_properties(link.root)?.reply()?.atoms;
    let names: Vec<_> = properties.iter().map(|atom| link.x.get_atom_name(*atom)).collect::<Result<_, _>>()?;
    for (atom, name) in properties.into_iter().zip(names) {
        if name.reply()?.name.starts_with(PREFIX.as_bytes()) && link.x.get_selection_owner(atom)?.reply()?.owner == NONE
        {
            let changes = numbers(link.property(link.root, atom)?)?;
            undo(link, changes.as_chunks().0.iter().filter_map(decode))?;
            link.x.delete_property(link.root, atom)?;
        }
    }
    Ok(())
}

pub fn undo(link: &Link, changes: impl IntoIterator<Item = Change>) -> Result<()> {
    let mut borrowed = Vec::new();
    for change in changes {
        match change {
            Change::Key(keycode) => {
                monitor::announce(link, 1)?;
                link.fake(xproto::KEY_RELEASE_EVENT, keycode)?;
            }
            // Letting go where the drag began drops nothing anywhere new.
            Change::Button(button, origin) => {
                monitor::announce(link, 2)?;
                link.move_to(origin)?;
                link.fake(xproto::BUTTON_RELEASE_EVENT, button)?;
            }
            Change::Borrowed(keycode, symbol) => borrowed.push((keycode, symbol)),
        }
    }
    if borrowed.is_empty() {
        return Ok(());
    }
    // The person may have loaded another layout since.
    keymap::rebind(link, |keycode, first| borrowed.contains(&(keycode, first)).then(Vec::new))
}

fn encode(change: &Change) -> [u32; 4] {
    match *change {
        Change::Key(keycode) => [1, keycode.into(), 0, 0],
        Change::Button(button, at) => [2, button.into(), at.x as u32, at.y as u32],
        Change::Borrowed(keycode, symbol) => [3, keycode.into(), symbol, 0],
    }
}

fn decode(&[kind, code, a, b]: &[u32; 4]) -> Option<Change> {
    let code = code.try_into().ok()?;
    match kind {
        1 => Some(Change::Key(code)),
        2 => Some(Change::Button(code, Point { x: a as i32, y: b as i32 })),
        3 => Some(Change::Borrowed(code, a)),
        _ => None,
    }
}
