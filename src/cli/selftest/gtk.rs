//! The self-test's window on Linux. GTK 3 is loaded only for it, so the build needs none.
#![expect(unsafe_code, reason = "GTK is a C library")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

use super::{BUTTONS, TITLE};
use crate::cli::{Outcome, say};

pub const NEEDS: &str =
    "the window did not open. It needs GTK 3 (libgtk-3-0), and a temporary folder that may hold programs";

type Widget = *mut c_void;

pub fn command(folder: &Path) -> Outcome<(&'static str, std::process::Command)> {
    super::renamed(folder)
}

pub fn show() -> Outcome {
    // SAFETY: each function is given the signature that GTK's headers have, and the library outlives the calls. The
    // widgets are GTK's own, and the strings are copied or read while they live.
    unsafe {
        let gtk = std::mem::ManuallyDrop::new(libloading::Library::new("libgtk-3.so.0")?);
        macro_rules! call {
            ($name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {
                gtk.get::<unsafe extern "C" fn($($type),*) $(-> $result)?>(stringify!($name).as_bytes())?($($argument),*)
            };
        }
        call!(gtk_init(null_mut() => *mut c_int, null_mut() => *mut c_void));
        let (dialog, field) = (call!(gtk_dialog_new() -> Widget), call!(gtk_entry_new() -> Widget));
        call!(gtk_window_set_title(dialog => Widget, CString::new(TITLE)?.as_ptr() => *const c_char));
        call!(gtk_window_set_default_size(dialog => Widget, 560 => c_int, 120 => c_int));
        call!(gtk_container_add(call!(gtk_dialog_get_content_area(dialog => Widget) -> Widget) => Widget, field => Widget));
        for (label, nth) in BUTTONS.into_iter().zip(0..) {
            call!(gtk_dialog_add_button(dialog => Widget, CString::new(label)?.as_ptr() => *const c_char, nth => c_int) -> Widget);
        }
        call!(gtk_widget_show_all(dialog => Widget));
        let pressed =
            BUTTONS.get(call!(gtk_dialog_run(dialog => Widget) -> c_int) as usize).ok_or("the window was closed")?;
        let text = CStr::from_ptr(call!(gtk_entry_get_text(field => Widget) -> *const c_char)).to_string_lossy();
        Ok(say(format!("{pressed}\t{text}"))?)
    }
}
