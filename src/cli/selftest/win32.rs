//! The self-test's window on Windows.
#![expect(unsafe_code, reason = "the window is made through a C API")]

use std::path::Path;

use windows::Win32::Foundation::{HWND, LPARAM, LRESULT, RECT, WPARAM};
use windows::Win32::Graphics::Gdi::{COLOR_BTNFACE, GetSysColorBrush};
use windows::Win32::UI::Input::KeyboardAndMouse::SetFocus;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, w};

use super::{BUTTONS, TITLE};
use crate::cli::{Outcome, say};

pub const NEEDS: &str = "the window did not open";
/// The number of the field. The buttons have 1 and 2.
const FIELD: i32 = 9;

pub fn command(folder: &Path) -> Outcome<(&'static str, std::process::Command)> {
    super::renamed(folder)
}

unsafe extern "system" fn handle(window: HWND, message: u32, first: WPARAM, second: LPARAM) -> LRESULT {
    // SAFETY: Windows passes the handle of a live window, on its own thread.
    unsafe {
        match message {
            WM_COMMAND if (1..=BUTTONS.len()).contains(&first.0) => PostQuitMessage(first.0 as i32),
            WM_CLOSE => PostQuitMessage(0),
            WM_SETFOCUS => drop(SetFocus(GetDlgItem(Some(window), FIELD).ok())),
            _ => return DefWindowProcW(window, message, first, second),
        }
    }
    LRESULT(0)
}

pub fn show() -> Outcome {
    // SAFETY: the strings and structures outlive the calls that get them, and the handles are of windows made here.
    unsafe {
        let (name, grey) = (w!("selftest"), GetSysColorBrush(COLOR_BTNFACE));
        RegisterClassW(&WNDCLASSW {
            lpfnWndProc: Some(handle),
            lpszClassName: name,
            hbrBackground: grey,
            ..Default::default()
        });
        let make = |class, text: &str, style, [x, y, w, h]: [i32; 4], parent, id: Option<i32>| {
            let (text, id) = (HSTRING::from(text), id.map(|id| HMENU(id as usize as _)));
            CreateWindowExW(Default::default(), class, &text, style, x, y, w, h, parent, id, None, None)
        };
        let (window, mut inside) =
            (make(name, TITLE, WS_CAPTION | WS_SYSMENU, [200, 200, 560, 160], None, None)?, RECT::default());
        GetClientRect(window, &raw mut inside)?;
        let (part, scrolls) = (WS_CHILD | WS_VISIBLE | WS_BORDER, WINDOW_STYLE(ES_AUTOHSCROLL as u32));
        let field = make(w!("EDIT"), "", part | scrolls, [8, 8, inside.right - 16, 28], Some(window), Some(FIELD))?;
        for (label, nth) in BUTTONS.into_iter().zip(1..) {
            let place = [inside.right - (3 - nth) * 124, inside.bottom - 54, 120, 50];
            make(w!("BUTTON"), label, part, place, Some(window), Some(nth))?;
        }
        let (_, mut message, mut text) = (ShowWindow(window, SW_SHOW), MSG::default(), [0; 256]);
        while GetMessageW(&raw mut message, None, 0, 0).0 > 0 {
            let _ = TranslateMessage(&raw const message);
            DispatchMessageW(&raw const message);
        }
        let pressed = BUTTONS.get(message.wParam.0.wrapping_sub(1)).ok_or("the window was closed")?;
        let length = GetWindowTextW(field, &mut text).unsigned_abs() as usize;
        Ok(say(format!("{pressed}\t{}", String::from_utf16_lossy(text.get(..length).unwrap_or_default())))?)
    }
}
