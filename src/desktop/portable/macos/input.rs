//! Key codes, the pointer, and hearing the mouse and the keyboard.

use std::ffi::{c_ulong, c_void};
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use core_foundation::runloop::CFRunLoop;
use core_graphics::event::{
    CGEvent, CGEventFlags, CGEventTap, CGEventTapLocation, CGEventTapOptions, CGEventTapPlacement, CGEventType,
    CallbackResult, EventField,
};
use core_graphics::event_source::{CGEventSource, CGEventSourceStateID};
use enigo::Mouse;
use foreign_types_shared::ForeignType;
use xkeysym::Keysym;

use crate::desktop::portable::monitor::{Heard, MARK};
use crate::geometry::Point;
use crate::policy::Chord;

const MODIFIERS: [(Keysym, u16, CGEventFlags); 4] = [
    (Keysym::Super_L, 55, CGEventFlags::CGEventFlagCommand),
    (Keysym::Shift_L, 56, CGEventFlags::CGEventFlagShift),
    (Keysym::Alt_L, 58, CGEventFlags::CGEventFlagAlternate),
    (Keysym::Control_L, 59, CGEventFlags::CGEventFlagControl),
];
const NAMED: [(Keysym, u16); 14] = [
    (Keysym::Return, 36),
    (Keysym::Tab, 48),
    (Keysym::space, 49),
    (Keysym::BackSpace, 51),
    (Keysym::Escape, 53),
    (Keysym::Home, 115),
    (Keysym::Page_Up, 116),
    (Keysym::Delete, 117),
    (Keysym::End, 119),
    (Keysym::Page_Down, 121),
    (Keysym::Left, 123),
    (Keysym::Right, 124),
    (Keysym::Down, 125),
    (Keysym::Up, 126),
];
const FUNCTION: [u16; 12] = [122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111];
/// The keys of the main block, which a layout gives their characters.
const LAST_OF_LAYOUT: u16 = 50;

#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {
    fn CGEventKeyboardGetUnicodeString(event: *mut c_void, room: c_ulong, length: *mut c_ulong, units: *mut u16);
    fn CGEventSourceFlagsState(state: i32) -> u64;
}

/// A character's key is looked up in the layout. enigo would press A for one that it does not find.
pub fn key_code(key: Keysym) -> Option<u16> {
    let mut all = NAMED.into_iter().chain(MODIFIERS.map(|(key, code, _)| (key, code)));
    let named = all.find(|(named, _)| *named == key).map(|(_, code)| code);
    let function = || FUNCTION.get(key.raw().checked_sub(Keysym::F1.raw())? as usize).copied();
    let character = |code: u16| {
        let event =
            CGEvent::new_keyboard_event(CGEventSource::new(CGEventSourceStateID::Private).ok()?, code, true).ok()?;
        let (mut length, mut units) = (0, [0u16; 2]);
        // SAFETY: the event is live, and no more than two units are written.
        unsafe { CGEventKeyboardGetUnicodeString(event.as_ptr().cast(), 2, &raw mut length, units.as_mut_ptr()) };
        char::from_u32(units[0].into()).filter(|_| length == 1)
    };
    named.or_else(function).or_else(|| {
        key.key_char().and_then(|wanted| (0..=LAST_OF_LAYOUT).find(|code| character(*code) == Some(wanted)))
    })
}

pub fn is_modifier_down() -> bool {
    // SAFETY: it takes one of three constants.
    let flags = CGEventFlags::from_bits_truncate(unsafe {
        CGEventSourceFlagsState(CGEventSourceStateID::HIDSystemState as i32)
    });
    MODIFIERS.iter().any(|(.., flag)| flags.contains(*flag))
}

/// The setting applies to the mouse itself, and not to injected clicks.
pub fn swaps_buttons() -> bool {
    false
}

/// macOS does not say. Its own shortcuts are listed in the policies.
pub fn is_taken(_: Chord) -> bool {
    false
}

/// enigo clicks wherever the pointer is said to be, which takes a moment to follow.
pub fn move_pointer(enigo: &mut enigo::Enigo, to: Point) -> enigo::InputResult<()> {
    enigo.move_mouse(to.x, to.y, enigo::Coordinate::Abs)?;
    for _ in 0..50 {
        if enigo.location().is_ok_and(|(x, y)| to.is_near(Point { x, y }, 1)) {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Err(enigo::InputError::Simulate("the pointer did not go there"))
}

/// Tells of all input for as long as this thread lives. It calls `began` if it can.
pub fn listen(tell: SyncSender<Heard>, began: &dyn Fn()) {
    use CGEventType::*;
    let hear = move |_, kind, event: &CGEvent| {
        let mut keys: Vec<_> =
            MODIFIERS.iter().map(|(_, code, flag)| (*code, event.get_flags().contains(*flag))).collect();
        let key = event.get_integer_value_field(EventField::KEYBOARD_EVENT_KEYCODE) as u16;
        keys.extend(matches!(kind, KeyDown | KeyUp).then_some((key, matches!(kind, KeyDown))));
        // The system switches off a tap that it has had to wait for. Ending the thread has a new one made.
        if matches!(kind, TapDisabledByTimeout | TapDisabledByUserInput) {
            CFRunLoop::get_current().stop();
        }
        let is_persons = event.get_integer_value_field(EventField::EVENT_SOURCE_USER_DATA) != i64::from(MARK);
        let _ = tell.try_send(Heard { is_persons, keys });
        CallbackResult::Keep
    };
    let kinds =
        vec![KeyDown, KeyUp, FlagsChanged, MouseMoved, LeftMouseDown, RightMouseDown, LeftMouseDragged, ScrollWheel];
    let (place, order, manner) =
        (CGEventTapLocation::Session, CGEventTapPlacement::HeadInsertEventTap, CGEventTapOptions::ListenOnly);
    let _ = CGEventTap::with_enabled(place, order, manner, kinds, hear, || {
        began();
        CFRunLoop::run_current();
    });
}
