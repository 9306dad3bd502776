//! Which keys give a symbol under the compositor's keymap, as the compositor's own library works it out.
#![expect(unsafe_code, reason = "libxkbcommon is a C library")]

use std::collections::HashMap;
use std::ffi::CString;

use itertools::Itertools;
use xkbcommon_dl::{xkb_context_flags, xkb_keymap_compile_flags, xkb_keymap_format, xkbcommon_option};
use xkeysym::Keysym;

use super::{Input, broken};
use crate::desktop::Event;
use crate::outcome::{Refusal, Result, Status};
use crate::policy::{Chord, Modifiers};

pub const SHIFT: u32 = 1;
pub const CAPS_LOCK: u32 = 2;
/// The masks of the modifiers with which Shift may switch the layout.
const SWITCHING: [(u32, Keysym); 2] = [(4, Keysym::Control_L), (8, Keysym::Alt_L)];
pub const NUM_LOCK: u32 = 16;
const ALT_GR: u32 = 128;
/// XKB's keycodes are the kernel's plus this.
pub const OFFSET: u32 = 8;

#[derive(Default, PartialEq, Eq)]
pub struct Layout {
    pub keymap: String,
    /// Which of its layouts is in use.
    pub group: u32,
    pub locks: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stroke {
    pub code: u32,
    pub shift: bool,
    alt_gr: bool,
}

#[derive(Default)]
pub struct Keyboard {
    layout: Layout,
    /// For text, which has to come out right under the locks, and for shortcuts, which ignore them.
    typing: HashMap<Keysym, Stroke>,
    shortcuts: HashMap<Keysym, Stroke>,
    /// The modifiers with which Shift does switch it, and is no Shift.
    switching: Vec<Keysym>,
    /// Each symbol that is down, with the codes that were pressed for it.
    pub held: Vec<(Keysym, Vec<u32>)>,
}

impl Keyboard {
    pub fn learn(&mut self, layout: Layout) -> Result<()> {
        if layout == self.layout {
            return Ok(());
        }
        let states = [(layout.group, layout.locks), (layout.group, 0), (0, 0), (1, 0), (2, 0), (3, 0)];
        let states = [&SWITCHING.map(|(mask, _)| (layout.group, mask))[..], &states].concat();
        let mut tables = symbols(&layout.keymap, &states)?.into_iter();
        let lacks_shift = |_: &&_| tables.next().is_some_and(|all| all.iter().all(|(key, _)| *key != Keysym::Shift_L));
        self.switching = SWITCHING.iter().filter(lacks_shift).map(|(_, key)| *key).collect();
        let (typing, own) = (tables.next().unwrap_or_default(), tables.next().unwrap_or_default());
        // Under a layout such as Russian, apps take a key for the Latin letter that another layout has on it.
        let is_latin = |key: &Keysym| key.key_char().is_none_or(|c| c <= '\u{24f}');
        let foreign: Vec<u32> = own.iter().filter(|(key, _)| !is_latin(key)).map(|(_, stroke)| stroke.code).collect();
        let is_plain = |stroke: &Stroke| !stroke.shift && !stroke.alt_gr;
        let has_latin = |code: u32| own.iter().any(|(key, it)| it.code == code && is_plain(it) && is_latin(key));
        let instead = tables.flatten().filter(|(_, stroke)| foreign.contains(&stroke.code) && !has_latin(stroke.code));
        let shortcuts = own.iter().copied().chain(instead).filter(|(key, _)| is_latin(key)).collect_vec();
        // Of several ways to a symbol, the first needs the fewest modifiers.
        self.shortcuts = shortcuts.into_iter().rev().collect();
        (self.typing, self.layout) = (typing.into_iter().rev().collect(), layout);
        Ok(())
    }

    pub fn can_type(&self, key: Keysym) -> bool {
        self.typing.contains_key(&key)
    }

    pub fn shortcut(&self, key: Keysym) -> Option<Stroke> {
        self.shortcuts.get(&key).copied()
    }

    /// The chord, and its other name if Shift changes its key: Ctrl+Shift+/ is also Ctrl+?.
    pub fn received(&self, chord: Chord) -> Vec<Chord> {
        let Some(stroke) = chord.key.and_then(|key| self.shortcut(key)) else { return vec![chord] };
        let other = |shift: bool| {
            let (key, _) = self.shortcuts.iter().find(|(_, it)| **it == Stroke { shift: !shift, ..stroke })?;
            let chord = Chord { modifiers: Modifiers { shift, ..chord.modifiers }, key: Some(*key) };
            key.key_char().filter(|c| c.is_ascii_graphic() && !c.is_uppercase()).and(Some(chord))
        };
        let others = [true, false].into_iter().filter(|_| stroke.shift || chord.modifiers.shift).filter_map(other);
        [chord].into_iter().chain(others).unique_by(Chord::to_string).collect()
    }

    /// The characters of a run of text, if the layout lacks any of them.
    pub fn foreign_text(&self, events: &[Event]) -> Option<String> {
        let tapped = |pair: &[Event]| match *pair {
            [Event::KeyDown(down), Event::KeyUp(up)] if down == up => Some(down),
            _ => None,
        };
        let keys: Vec<Keysym> = events.chunks(2).map(tapped).collect::<Option<_>>()?;
        let text = keys.iter().map(|key| key.key_char().filter(|c| !c.is_control())).collect::<Option<String>>();
        text.filter(|_| self.held.is_empty() && !keys.iter().all(|key| self.can_type(*key)))
    }

    pub fn press(&mut self, key: Keysym) -> Result<Vec<Input>> {
        let is_text = self.held.is_empty() && !key.is_modifier_key();
        let stroke = if is_text { self.typing.get(&key).copied() } else { self.shortcut(key) };
        let stroke = stroke.ok_or_else(|| missing(key))?;
        let keys = || self.held.iter().map(|(held, _)| *held).chain([key]);
        if (stroke.shift || keys().contains(&Keysym::Shift_L)) && keys().any(|it| self.switching.contains(&it)) {
            return Err(Status::AppNotAllowed.because("The desktop switches the keyboard layout with these modifiers."));
        }
        let levels = [(stroke.shift, Keysym::Shift_L), (stroke.alt_gr, Keysym::ISO_Level3_Shift)];
        let needed =
            levels.into_iter().filter(|(is_needed, key)| *is_needed && self.held.iter().all(|it| it.0 != *key));
        let codes = needed.map(|(_, level)| self.shortcut(level).map(|it| it.code).ok_or_else(|| missing(key)));
        let codes: Vec<u32> = codes.chain([Ok(stroke.code)]).collect::<Result<_>>()?;
        self.held.push((key, codes.clone()));
        Ok(codes.into_iter().map(|code| Input::Key(code, true)).collect())
    }

    pub fn release(&mut self, key: Keysym) -> Vec<Input> {
        let codes = self.held.extract_if(.., |(held, _)| *held == key).flat_map(|(_, codes)| codes.into_iter().rev());
        codes.map(|code| Input::Key(code, false)).collect()
    }
}

pub fn missing(key: Keysym) -> Refusal {
    // The character may be part of a password.
    let what = if key.key_char().is_some() { "one of these characters" } else { "this key" };
    Status::Failed.because(format!(
        "The keyboard layout has no key for {what}, and here it cannot be sent in another way. Ask the person to switch the layout."
    ))
}

/// For each group and its locks, what every key gives: first by itself, then with Shift, with AltGr, and with both.
fn symbols(keymap: &str, states: &[(u32, u32)]) -> Result<Vec<Vec<(Keysym, Stroke)>>> {
    let xkb = xkbcommon_option().ok_or_else(|| broken("libxkbcommon is not installed"))?;
    let text = CString::new(keymap).map_err(broken)?;
    // SAFETY: each object is checked before it is used, and is released once. The keymap keeps its context alive, and
    // the state its keymap.
    unsafe {
        let context = Some((xkb.xkb_context_new)(xkb_context_flags::XKB_CONTEXT_NO_FLAGS)).filter(|it| !it.is_null());
        let context = context.ok_or_else(|| broken("libxkbcommon does not start"))?;
        let (format, flags) =
            (xkb_keymap_format::XKB_KEYMAP_FORMAT_TEXT_V1, xkb_keymap_compile_flags::XKB_KEYMAP_COMPILE_NO_FLAGS);
        let keymap = (xkb.xkb_keymap_new_from_string)(context, text.as_ptr(), format, flags);
        let state = if keymap.is_null() { std::ptr::null_mut() } else { (xkb.xkb_state_new)(keymap) };
        (xkb.xkb_context_unref)(context);
        (xkb.xkb_keymap_unref)(keymap);
        if state.is_null() {
            return Err(broken("its keymap cannot be read"));
        }
        let table = |&(group, locks): &(u32, u32)| {
            let mut found = Vec::new();
            for held in [0, SHIFT, ALT_GR, SHIFT | ALT_GR] {
                (xkb.xkb_state_update_mask)(state, held, 0, locks, 0, 0, group);
                for code in 1..256 - OFFSET {
                    let key = Keysym::new((xkb.xkb_state_key_get_one_sym)(state, code + OFFSET));
                    found.push((key, Stroke { code, shift: held & SHIFT != 0, alt_gr: held & ALT_GR != 0 }));
                }
            }
            // A character has two symbols, and a keymap may use either.
            let usual = |key: Keysym| key.key_char().filter(|_| key.raw() >> 24 == 1).map_or(key, Keysym::from_char);
            found.into_iter().filter(|(key, _)| *key != Keysym::NoSymbol).map(|(key, it)| (usual(key), it)).collect()
        };
        let tables = states.iter().map(table).collect();
        (xkb.xkb_state_unref)(state);
        Ok(tables)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keyboard(symbols: &str, group: u32, locks: u32) -> Keyboard {
        let mut keyboard = Keyboard::default();
        keyboard.learn(Layout { keymap: crate::desktop::wayland::sway::keymap(symbols, ""), group, locks }).unwrap();
        keyboard
    }

    fn codes(keyboard: &mut Keyboard, keys: &[Keysym]) -> Option<Vec<u32>> {
        let pressed: Option<Vec<_>> = keys.iter().map(|key| keyboard.press(*key).ok()).collect();
        keyboard.held.clear();
        Some(
            pressed?.concat().into_iter().map(|input| if let Input::Key(code, _) = input { code } else { 0 }).collect(),
        )
    }

    #[test]
    fn text_follows_the_locks_and_a_shortcut_the_latin_letter() {
        let (shift, ctrl, q, y) = (42, 29, 16, 21);
        let mut capitals = keyboard("pc+de", 0, CAPS_LOCK);
        assert_eq!(codes(&mut capitals, &[Keysym::z]), Some(vec![shift, y]));
        assert_eq!(codes(&mut capitals, &[Keysym::Control_L, Keysym::z]), Some(vec![ctrl, y]));
        assert_eq!(codes(&mut capitals, &[Keysym::at]).unwrap()[1..], [q]);

        let mut russian = keyboard("pc+us+ru:2", 1, 0);
        assert_eq!(codes(&mut russian, &[Keysym::Cyrillic_shorti]), Some(vec![q]));
        assert_eq!(codes(&mut russian, &[Keysym::q]), None);
        assert_eq!(codes(&mut russian, &[Keysym::Control_L, Keysym::q]), Some(vec![ctrl, q]));
        // The app would take it for Ctrl+Q, which nobody has judged.
        assert_eq!(codes(&mut russian, &[Keysym::Control_L, Keysym::Cyrillic_shorti]), None);

        let mut switching = keyboard("pc+us+ru:2+group(ctrl_shift_toggle)", 0, 0);
        assert_eq!(codes(&mut switching, &[Keysym::Control_L, Keysym::Shift_L, Keysym::q]), None);
        assert_eq!(codes(&mut switching, &[Keysym::Alt_L, Keysym::Shift_L, Keysym::q]), Some(vec![56, shift, q]));

        let names = |chord: &str| keyboard("pc+us", 0, 0).received(chord.parse().unwrap()).iter().join(" ");
        assert_eq!(names("ctrl+shift+slash"), "ctrl+shift+slash ctrl+question");
    }
}
