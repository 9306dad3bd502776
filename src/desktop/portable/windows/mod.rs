//! What Windows says about its windows and keys. Nothing here decides anything.
#![expect(unsafe_code, reason = "Win32 is a C API")]

mod input;
mod survey;

pub use self::input::{is_modifier_down, is_taken, key_code, listen, move_pointer, swaps_buttons};
pub use self::survey::{activate, copies, drain, hit, monitors, prepare, windows};
