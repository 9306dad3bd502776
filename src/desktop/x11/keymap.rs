//! The keyboard's layout: which key, in which group and with which modifiers, gives a symbol.

use std::collections::HashMap;

use x11rb::protocol::xinput::{self, DeviceType};
use x11rb::protocol::xkb::{self, GetMapReply, KeySymMap, KeyType, MapPart, SetMapAux};
use x11rb::protocol::xproto::{ConnectionExt as _, ModMask};
use xkeysym::Keysym;

use super::link::Link;
use crate::outcome::Result;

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
    /// Keycodes that have no symbol.
    pub spare: Vec<u8>,
    /// How many symbols each of them can be given.
    pub levels: usize,
}

impl Keymap {
    pub fn read(link: &Link) -> Result<Self> {
        let (map, modifier_keys) = (fetch(link)?, link.x.get_modifier_mapping()?.reply()?.keycodes);
        let (types, keys) = (map.map.types_rtrn.unwrap_or_default(), map.map.syms_rtrn.unwrap_or_default());
        let (mut strokes, mut spare) = (HashMap::<u32, Vec<Stroke>>::new(), Vec::new());
        for (key, keycode) in keys.iter().zip(map.first_key_sym..=u8::MAX) {
            // Some toolkits ignore keycode 8.
            if key.syms.iter().all(|symbol| *symbol == 0) && keycode > 8 && !modifier_keys.contains(&keycode) {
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
        Ok(Self { strokes, spare, levels: widest(&types).1 })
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

/// Injected keys come from the XTEST keyboard, whose layout can differ from the physical one's.
fn fetch(link: &Link) -> Result<GetMapReply> {
    let devices = xinput::xi_query_device(&link.x, 0u16)?.reply()?.infos;
    let injecting =
        devices.iter().find(|d| d.type_ == DeviceType::SLAVE_KEYBOARD && d.name.ends_with(b"XTEST keyboard"));
    let device = injecting.map_or(xkb::ID::USE_CORE_KBD.into(), |device| device.deviceid);
    let parts = MapPart::KEY_TYPES | MapPart::KEY_SYMS;
    let map = xkb::get_map(&link.x, device, parts, 0u16.into(), 0, 0, 0, 0, 0, 0, 0, 0, 0u16.into(), 0, 0, 0, 0, 0, 0)?;
    Ok(map.reply()?)
}

/// The key type with a level for Shift, for AltGr and for both, or else the one with two that every keymap has.
fn widest(types: &[KeyType]) -> (u8, usize) {
    let four = types.iter().position(|kind| kind.num_levels == 4 && kind.mods_mask == ModMask::SHIFT | ModMask::M5);
    four.map_or((1, 2), |at| (at as u8, 4))
}
