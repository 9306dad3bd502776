//! What macOS says about its windows, processes, controls and keys. Nothing here decides anything.
#![expect(unsafe_code, reason = "Core Graphics and the Accessibility API are C APIs")]

mod controls;
mod element;
mod input;
mod process;
mod survey;

pub use self::controls::Controls;
pub use self::input::{is_modifier_down, is_taken, key_code, listen, move_pointer};
pub use self::process::{Family, app, command_line, is_above_us};
pub use self::survey::{activate, drain, hit, monitors, prepare, windows};
