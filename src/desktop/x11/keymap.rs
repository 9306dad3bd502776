//! The keyboard's layout: which key, in which group and with which modifiers, gives a symbol.

use std::collections::HashMap;

use itertools::Itertools;
use x11rb::connection::Connection;
use x11rb::protocol::xkb::{self, GetMapReply, KeySymMap, KeyType, MapPart, SetMapAux};
use x11rb::protocol::xproto::{self, ConnectionExt as _, EventMask, Mapping, MappingNotifyEvent, ModMask};
use xkeysym::Keysym;

use super::link::Link;
use crate::outcome::Result;
use crate::policy::{Chord, Modifiers};

/// The modifiers that chords name, with the bit by which apps know each.
const MODIFIERS: [(Keysym, ModMask); 4] = [
    (Keysym::Control_L, ModMask::CONTROL),
    (Keysym::Alt_L, ModMask::M1),
    (Keysym::Shift_L, ModMask::SHIFT),
    (Keysym::Super_L, ModMask::M4),
];
/// A US keyboard from keycode 24 on. In a layout without Latin letters, browsers and Qt go by these.
const US_LETTERS: &str = "qwertyuiop[]  asdfghjkl;'` \\zxcvbnm,./";

pub fn mask(modifiers: Modifiers) -> u16 {
    let held = MODIFIERS.into_iter().filter(|(key, _)| modifiers.keys().any(|(_, held)| held == *key));
    held.fold(0, |all, (_, bit)| all | u16::from(bit))
}

#[derive(Clone, Copy, Debug)]
pub struct Stroke {
    pub keycode: u8,
    /// `None` if the key is the same in every group.
    pub group: Option<u8>,
    /// Of the modifiers that `matter` to this key, the ones that have to be on.
    pub modifiers: u16,
    pub matter: u16,
}

pub struct Keymap {
    strokes: HashMap<u32, Vec<Stroke>>,
    keys: HashMap<u8, KeySymMap>,
    types: Vec<KeyType>,
    /// Keycodes that have no symbol.
    pub spare: Vec<u8>,
    /// How many symbols each of them can be given.
    pub levels: usize,
}

impl Keymap {
    pub fn read(link: &Link) -> Result<Self> {
        let map = fetch(link)?;
        let modifier_keys = map.map.modmap_rtrn.unwrap_or_default();
        let (types, keys) = (map.map.types_rtrn.unwrap_or_default(), map.map.syms_rtrn.unwrap_or_default());
        let (mut strokes, mut spare) = (HashMap::<u32, Vec<Stroke>>::new(), Vec::new());
        for (key, keycode) in keys.iter().zip(map.first_key_sym..=u8::MAX) {
            // Some toolkits ignore keycode 8.
            if key.syms.iter().all(|symbol| *symbol == 0)
                && keycode > 8
                && modifier_keys.iter().all(|it| it.keycode != keycode)
            {
                spare.push(keycode);
            }
            let groups = key.syms.chunks(usize::from(key.width).max(1)).zip(key.kt_index).zip(0..);
            for ((symbols, kind), group) in groups {
                let Some(kind) = types.get(usize::from(kind)) else { continue };
                for (symbol, level) in symbols.iter().zip(0..kind.num_levels).filter(|(symbol, _)| **symbol != 0) {
                    let ways = kind.map.iter().filter(|way| way.active && way.level == level);
                    let ways = ways.map(|way| u16::from(way.mods_mask));
                    // A level that needs Ctrl, Alt or Caps Lock would make a shortcut or change the case.
                    let unusable = u16::from(ModMask::CONTROL | ModMask::M1 | ModMask::LOCK | ModMask::M4);
                    let modifiers = if level == 0 { Some(0) } else { ways.filter(|way| way & unusable == 0).min() };
                    let group = (key.group_info & 0x0f > 1).then_some(group);
                    let stroke =
                        modifiers.map(|modifiers| Stroke { keycode, group, modifiers, matter: kind.mods_mask.into() });
                    strokes.entry(*symbol).or_default().extend(stroke);
                }
            }
        }
        // What a modifier key does is set apart from its symbol.
        for (key, bit) in MODIFIERS {
            let named: Vec<u8> = strokes.get(&key.raw()).into_iter().flatten().map(|stroke| stroke.keycode).collect();
            let setting = modifier_keys.iter().filter(|it| it.mods == bit).map(|it| it.keycode);
            let is_modifier = |code: &u8| {
                let symbols = code.checked_sub(map.first_key_sym).and_then(|nth| keys.get(usize::from(nth)));
                symbols
                    .and_then(|it| it.syms.first())
                    .is_some_and(|first| (0xffe1..=0xffee).contains(first) && !(0xffe5..=0xffe6).contains(first))
            };
            let keycode = setting.filter(is_modifier).min_by_key(|code| !named.contains(code));
            strokes.insert(
                key.raw(),
                keycode.into_iter().map(|keycode| Stroke { keycode, group: None, modifiers: 0, matter: 0 }).collect(),
            );
        }
        let (levels, keys) = (widest(&types).1, (map.first_key_sym..=u8::MAX).zip(keys).collect());
        Ok(Self { strokes, keys, types, spare, levels })
    }

    /// What an app gets when `chord` is sent, and then the other names that its shortcuts may have for that.
    pub fn received(&self, chord: Chord, group: u8) -> Vec<Chord> {
        let Some(stroke) = chord.key.and_then(|key| self.stroke(key, group)) else { return vec![chord] };
        let held = stroke.modifiers | mask(chord.modifiers);
        let symbol = |group: u8, held: u16| self.symbol(stroke.keycode, group, held);
        let (base, given) = (symbol(stroke.group.unwrap_or(0), 0), symbol(stroke.group.unwrap_or(0), held));
        let shift = held & u16::from(ModMask::SHIFT) != 0;
        let with = |key: Keysym, shift| {
            Chord { modifiers: Modifiers { shift, ..chord.modifiers }, key: Some(key) }.to_string().parse().ok()
        };
        let character = |key: &Keysym| key.key_char().filter(|c| !c.is_control());
        let is_ascii = |key: &Keysym| character(key).is_some_and(|c| c.is_ascii_graphic());
        let by_place = stroke.keycode.checked_sub(24).and_then(|nth| US_LETTERS.chars().nth(nth.into()));
        let latin = (0..4).filter_map(|group| symbol(group, 0)).chain(by_place.map(Keysym::from_char)).filter(is_ascii);
        let is_foreign = chord.modifiers.command() && base.as_ref().and_then(character).is_some_and(|c| c > '\u{24f}');
        let instead = latin.filter(|_| is_foreign).chain(given.filter(|key| character(key).is_none()));
        let is_capital = given.as_ref().and_then(character).is_some_and(char::is_uppercase);
        let others =
            [base.and_then(|key| with(key, shift)), given.filter(|_| !is_capital).and_then(|key| with(key, false))];
        let others = others.into_iter().flatten().filter(|_| base != given);
        instead
            .filter_map(|key| with(key, chord.modifiers.shift))
            .chain([chord])
            .chain(others)
            .unique_by(Chord::to_string)
            .collect()
    }

    fn symbol(&self, keycode: u8, group: u8, held: u16) -> Option<Keysym> {
        let key = self.keys.get(&keycode)?;
        let kind = self.types.get(usize::from(*key.kt_index.get(usize::from(group))?))?;
        let way =
            kind.map.iter().find(|way| way.active && u16::from(way.mods_mask) == held & u16::from(kind.mods_mask));
        let at = usize::from(group) * usize::from(key.width) + way.map_or(0, |way| way.level.into());
        key.syms.get(at).filter(|symbol| **symbol != 0).copied().map(Keysym::new)
    }

    /// The plainest way to get `key` while `group` is the active one.
    pub fn stroke(&self, key: Keysym, group: u8) -> Option<Stroke> {
        // Browsers give the keys beyond the main block, such as the keypad's brackets, meanings of their own.
        let effort =
            |stroke: &&Stroke| (stroke.keycode > 135, stroke.group.is_some_and(|own| own != group), stroke.modifiers);
        self.strokes.get(&key.raw())?.iter().min_by_key(effort).copied()
    }
}

/// Gives keycodes new symbols, or takes them away if there are none. `wanted` is told each keycode and its first symbol.
///
/// It is one request, since a window manager reads the whole keymap again for each, and is frozen meanwhile.
pub fn rebind(link: &Link, wanted: impl Fn(u8, u32) -> Option<Vec<u32>>) -> Result<()> {
    let map = fetch(link)?;
    let (wide, levels) = widest(&map.map.types_rtrn.unwrap_or_default());
    let (mut keys, mut changed) = (map.map.syms_rtrn.unwrap_or_default(), false);
    for (key, keycode) in keys.iter_mut().zip(map.first_key_sym..=u8::MAX) {
        let Some(mut syms) = wanted(keycode, key.syms.first().copied().unwrap_or(0)) else { continue };
        *key = match syms.first().copied() {
            None => KeySymMap { kt_index: [0; 4], group_info: 0, width: 0, syms },
            Some(first) => {
                syms.resize(levels, first);
                KeySymMap { kt_index: [wide, 0, 0, 0], group_info: 1, width: levels as u8, syms }
            }
        };
        changed = true;
    }
    if changed {
        let (count, total) = (keys.len() as u8, keys.iter().map(|key| key.syms.len() as u16).sum());
        let (device, flags, values) = (map.device_id.into(), 0u16.into(), SetMapAux::new().syms(keys));
        let (least, most, first) = (map.min_key_code, map.max_key_code, map.first_key_sym);
        #[rustfmt::skip]
        xkb::set_map(
            &link.x, device, flags, least, most, 0, 0, first, count, total,
            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0u16.into(), &values,
        )?.check()?;
    }
    Ok(())
}

/// Has the app of `window` read the keymap again before its next key. Chromium does not ask to hear of changes.
pub fn tell_changed(link: &Link, window: u32) -> Result<()> {
    let (first_keycode, last) = (link.x.setup().min_keycode, link.x.setup().max_keycode);
    let (response_type, count) = (xproto::MAPPING_NOTIFY_EVENT, last - first_keycode + 1);
    let event = MappingNotifyEvent { response_type, sequence: 0, request: Mapping::KEYBOARD, first_keycode, count };
    link.x.send_event(false, window, EventMask::NO_EVENT, event)?;
    Ok(())
}

/// Injected keys come from the XTEST keyboard, whose layout can differ from the physical one's.
fn fetch(link: &Link) -> Result<GetMapReply> {
    let (device, parts) = (link.xtest.keyboard, MapPart::KEY_TYPES | MapPart::KEY_SYMS | MapPart::MODIFIER_MAP);
    let map = xkb::get_map(&link.x, device, parts, 0u16.into(), 0, 0, 0, 0, 0, 0, 0, 0, 0u16.into(), 0, 0, 0, 0, 0, 0)?;
    Ok(map.reply()?)
}

/// The key type with a level for Shift, for AltGr and for both, or else the one with two that every keymap has.
fn widest(types: &[KeyType]) -> (u8, usize) {
    let four = types.iter().position(|kind| kind.num_levels == 4 && kind.mods_mask == ModMask::SHIFT | ModMask::M5);
    four.map_or((1, 2), |at| (at as u8, 4))
}
