//! Key codes, the pointer, and hearing the mouse and the keyboard.

use std::cell::OnceCell;
use std::sync::mpsc::SyncSender;

use windows::Win32::Foundation::{LPARAM, LRESULT, WPARAM};
use windows::Win32::UI::Input::KeyboardAndMouse::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use xkeysym::Keysym;

use crate::desktop::portable::monitor::{Heard, MARK};
use crate::geometry::Point;
use crate::policy::Chord;

const NAMED: [(Keysym, VIRTUAL_KEY); 21] = [
    (Keysym::Control_L, VK_LCONTROL),
    (Keysym::Alt_L, VK_LMENU),
    (Keysym::Shift_L, VK_LSHIFT),
    (Keysym::Super_L, VK_LWIN),
    (Keysym::Return, VK_RETURN),
    (Keysym::Tab, VK_TAB),
    (Keysym::Escape, VK_ESCAPE),
    (Keysym::BackSpace, VK_BACK),
    (Keysym::Delete, VK_DELETE),
    (Keysym::Insert, VK_INSERT),
    (Keysym::Home, VK_HOME),
    (Keysym::End, VK_END),
    (Keysym::Page_Up, VK_PRIOR),
    (Keysym::Page_Down, VK_NEXT),
    (Keysym::Up, VK_UP),
    (Keysym::Down, VK_DOWN),
    (Keysym::Left, VK_LEFT),
    (Keysym::Right, VK_RIGHT),
    (Keysym::Menu, VK_APPS),
    (Keysym::Pause, VK_PAUSE),
    (Keysym::space, VK_SPACE),
];

thread_local! {
    static LISTENER: OnceCell<SyncSender<Heard>> = const { OnceCell::new() };
}

/// The virtual key. A sign counts only where the layout in front has it without a modifier.
pub fn key_code(key: Keysym) -> Option<u16> {
    let function = key.raw().checked_sub(Keysym::F1.raw()).filter(|nth| *nth < 24).map(|nth| VK_F1.0 + nth as u16);
    let by_layout = || match key.key_char()? {
        c @ ('a'..='z' | '0'..='9') => Some(c.to_ascii_uppercase() as u16),
        '+' => Some(VK_ADD.0),
        c => {
            // SAFETY: these take any handle and character.
            let found = unsafe {
                VkKeyScanExW(
                    u16::try_from(u32::from(c)).ok()?,
                    GetKeyboardLayout(GetWindowThreadProcessId(GetForegroundWindow(), None)),
                )
            };
            u8::try_from(found).ok().map(u16::from)
        }
    };
    NAMED.iter().find(|(named, _)| *named == key).map(|(_, code)| code.0).or(function).or_else(by_layout)
}

pub fn is_modifier_down() -> bool {
    // SAFETY: it takes any code.
    [VK_CONTROL, VK_MENU, VK_SHIFT, VK_LWIN, VK_RWIN].iter().any(|key| unsafe { GetAsyncKeyState(key.0.into()) } < 0)
}

/// For a left-handed person, Windows swaps the buttons of injected clicks too.
pub fn swaps_buttons() -> bool {
    // SAFETY: it takes any index.
    unsafe { GetSystemMetrics(SM_SWAPBUTTON) != 0 }
}

/// Whether another program has it as a hotkey. Windows tells only by refusing a second one.
pub fn is_taken(chord: Chord) -> bool {
    let held =
        [(chord.modifiers.ctrl, MOD_CONTROL), (chord.modifiers.alt, MOD_ALT), (chord.modifiers.shift, MOD_SHIFT)];
    let modifiers =
        held.into_iter().filter(|(is_held, _)| *is_held).fold(HOT_KEY_MODIFIERS(0), |all, (_, one)| all | one);
    // SAFETY: these take any numbers.
    chord.key.and_then(key_code).is_some_and(|code| unsafe {
        RegisterHotKey(None, 1, modifiers, code.into()).and_then(|()| UnregisterHotKey(None, 1)).is_err()
    })
}

/// enigo would scale the point to the primary monitor.
pub fn move_pointer(_: &mut enigo::Enigo, to: Point) -> enigo::InputResult<()> {
    let mut now = Default::default();
    // SAFETY: one takes any numbers, and the other writes one point.
    let moved = unsafe { SetCursorPos(to.x, to.y).and_then(|()| GetCursorPos(&raw mut now)) };
    // An app can hold the pointer within its window, and the click would then be somewhere else.
    let arrived = moved.ok().filter(|()| (now.x, now.y) == (to.x, to.y));
    arrived.ok_or(enigo::InputError::Simulate("the pointer did not go there"))
}

/// Tells of all input for as long as this thread lives. It calls `began` if it can.
pub fn listen(tell: SyncSender<Heard>, began: &dyn Fn()) {
    LISTENER.with(|listener| drop(listener.set(tell)));
    let mut message = MSG::default();
    // SAFETY: each hook reads only the structure of its kind, and runs on this thread within `GetMessageW`.
    unsafe {
        let keys = SetWindowsHookExW(WH_KEYBOARD_LL, Some(on_key), None, 0);
        if keys.and(SetWindowsHookExW(WH_MOUSE_LL, Some(on_mouse), None, 0)).is_ok() {
            began();
            while GetMessageW(&raw mut message, None, 0, 0).0 > 0 {}
        }
    }
}

unsafe extern "system" fn on_key(code: i32, kind: WPARAM, event: LPARAM) -> LRESULT {
    // SAFETY: with this code, `event` points to such a structure.
    if let Some(key) = (code == 0).then(|| unsafe { *(event.0 as *const KBDLLHOOKSTRUCT) }) {
        // A modifier on the right counts for the one on the left, whose code comes just before.
        let own = key.vkCode as u16
            - u16::from([VK_RSHIFT, VK_RCONTROL, VK_RMENU, VK_RWIN].contains(&VIRTUAL_KEY(key.vkCode as u16)));
        let is_persons = !key.flags.contains(LLKHF_INJECTED) || key.dwExtraInfo != usize::from(MARK);
        tell(Heard { is_persons, keys: vec![(own, !key.flags.contains(LLKHF_UP))] });
    }
    // SAFETY: it is passed on as it came.
    unsafe { CallNextHookEx(None, code, kind, event) }
}

unsafe extern "system" fn on_mouse(code: i32, kind: WPARAM, event: LPARAM) -> LRESULT {
    // SAFETY: with this code, `event` points to such a structure.
    if let Some(mouse) = (code == 0).then(|| unsafe { *(event.0 as *const MSLLHOOKSTRUCT) }) {
        // `SetCursorPos` takes no mark, so an injected movement may be deskgate's own.
        let is_own = kind.0 == WM_MOUSEMOVE as usize || mouse.dwExtraInfo == usize::from(MARK);
        tell(Heard { is_persons: mouse.flags & LLMHF_INJECTED == 0 || !is_own, keys: Vec::new() });
    }
    // SAFETY: it is passed on as it came.
    unsafe { CallNextHookEx(None, code, kind, event) }
}

/// All input of the desktop waits for a hook, so this never does.
fn tell(heard: Heard) {
    LISTENER.with(|listener| drop(listener.get().map(|listener| listener.try_send(heard))));
}
