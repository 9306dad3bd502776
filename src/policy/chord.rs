//! Key chords, parsed into one form so that every spelling gets one verdict.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use xkeysym::Keysym;

use crate::text::quoted;

pub(super) const IS_MAC: bool = cfg!(target_os = "macos");
const LONGEST: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub ctrl: bool,
    pub alt: bool,
    pub shift: bool,
    pub logo: bool,
}

impl Modifiers {
    /// The keys to hold, with their names.
    pub fn keys(self) -> impl Iterator<Item = (&'static str, Keysym)> {
        let all = [
            (self.ctrl, "ctrl", Keysym::Control_L),
            (self.alt, "alt", Keysym::Alt_L),
            (self.shift, "shift", Keysym::Shift_L),
            (self.logo, "super", Keysym::Super_L),
        ];
        all.into_iter().filter(|(held, ..)| *held).map(|(_, name, key)| (name, key))
    }

    /// Whether a key pressed with these is a command and no character.
    pub fn command(self) -> bool {
        self.ctrl || self.alt || self.logo
    }

    fn named(&mut self, name: &str) -> Option<&mut bool> {
        let bare = ["left", "right", "l", "r"].iter().find_map(|side| name.strip_suffix(side));
        let is = |names: &[&str]| names.contains(&name) || bare.is_some_and(|bare| names.contains(&bare));
        if is(&["ctrl", "control", "ctl", "primary"]) {
            Some(&mut self.ctrl)
        } else if is(&["alt", "option", "opt"]) {
            Some(&mut self.alt)
        } else if is(&["shift"]) {
            Some(&mut self.shift)
        } else {
            is(&["super", "win", "windows", "meta", "cmd", "command", "hyper"]).then_some(&mut self.logo)
        }
    }
}

/// Modifiers and at most one other key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Chord {
    pub modifiers: Modifiers,
    pub key: Option<Keysym>,
}

impl Chord {
    pub fn plain(key: Keysym) -> Self {
        Self { modifiers: Modifiers::default(), key: Some(key) }
    }

    pub fn ctrl(key: Keysym) -> Self {
        Self { modifiers: Modifiers { ctrl: true, ..Modifiers::default() }, key: Some(key) }
    }

    /// The usual shortcut for a letter: with Ctrl, or on a Mac with Cmd.
    pub fn shortcut(key: Keysym) -> Self {
        Self { modifiers: Modifiers { ctrl: !IS_MAC, logo: IS_MAC, ..Modifiers::default() }, key: Some(key) }
    }

    /// One chord, or several with spaces between them: `ctrl+k ctrl+o`.
    pub fn sequence(text: &str) -> Result<Vec<Self>, String> {
        match text.parse() {
            Err(_) if text.len() <= LONGEST && text.trim().contains(' ') => {
                text.split_whitespace().map(str::parse).collect()
            }
            one => one.map(|chord| vec![chord]),
        }
    }

    /// The key that a character of typed text stands for. Control characters are keys, not text.
    pub fn typing(c: char) -> Self {
        match c {
            '\n' | '\r' => Self::plain(Keysym::Return),
            '\t' => Self::plain(Keysym::Tab),
            '\x08' => Self::plain(Keysym::BackSpace),
            '\x1b' => Self::plain(Keysym::Escape),
            '\x7f' => Self::plain(Keysym::Delete),
            '\0'..='\x1f' => Self::ctrl(Keysym::from_char(char::from(c as u8 + b'@').to_ascii_lowercase())),
            _ => Self::plain(Keysym::from_char(c)),
        }
    }

    /// The printable character on the key, whatever the modifiers.
    pub fn letter(self) -> Option<char> {
        self.key?.key_char().filter(|c| !c.is_control())
    }

    /// The character that it types, if it is no command.
    pub fn character(self) -> Option<char> {
        self.letter().filter(|_| !self.modifiers.command())
    }

    pub fn is(self, key: Keysym) -> bool {
        self.key == Some(key)
    }

    /// Whether it only moves the focus, the caret or the view, or backs out.
    pub fn only_moves(self) -> bool {
        self.key.is_none_or(|key| {
            key.is_cursor_key() || key.is_modifier_key() || [Keysym::Tab, Keysym::Escape].contains(&key)
        })
    }

    /// Whether the desktop or the X server would take it before any app could.
    pub fn belongs_to_system(self) -> bool {
        if IS_MAC {
            return super::judge::KEYS.mac_system.contains(&self);
        }
        let Modifiers { ctrl, alt, logo, .. } = self.modifiers;
        let starts = cfg!(windows) && self.is(Keysym::Escape) && (ctrl || alt);
        // 0xfe70..=0xfeff holds the keys that end the server or work the pointer; vendor keys power off and launch.
        let special = self.key.is_some_and(|key| matches!(key.raw(), 0xfe70..=0xfeff | 0x1000_0000..));
        let console =
            self.key.is_some_and(|key| key.is_function_key() || [Keysym::Delete, Keysym::BackSpace].contains(&key));
        let switches = (ctrl && alt && console) || (alt && self.is(Keysym::Tab));
        logo || starts || special || switches || self.is(Keysym::Sys_Req)
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut chord = Self { modifiers: Modifiers::default(), key: None };
        let parts = serde_json::from_str(text).unwrap_or_else(|_| split(text));
        if parts.is_empty() || text.len() > LONGEST {
            return Err("a chord is a key such as \"Return\", or modifiers and a key such as \"ctrl+s\"".into());
        }
        for part in &parts {
            if let Some(held) = chord.modifiers.named(&squeeze(part)) {
                *held = true;
                continue;
            }
            let key =
                keysym(part).ok_or_else(|| format!("{} is no key name; to enter text, use type", quoted(part)))?;
            if chord.key.replace(key).is_some() {
                return Err(format!("{} has more than one key besides its modifiers", quoted(text)));
            }
        }
        // "ctrl+Q" is ctrl+q, while "Q" alone is a capital.
        if let Some(capital) = chord.letter().filter(|c| c.is_uppercase() && parts.len() > 1) {
            chord.key = capital.to_lowercase().next().map(Keysym::from_char);
        }
        if chord.is(Keysym::ISO_Left_Tab) {
            (chord.key, chord.modifiers.shift) = (Some(Keysym::Tab), true);
        }
        Ok(chord)
    }
}

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<String> = self.modifiers.keys().map(|(name, _)| name.to_owned()).collect();
        let key = self.key.and_then(name_of).map(str::to_owned).or_else(|| self.letter().map(String::from));
        parts.extend(key);
        f.write_str(&parts.join("+"))
    }
}

/// Splits at `+` and `-`, except where the sign is itself the key, as in `ctrl+-`.
fn split(text: &str) -> Vec<String> {
    if text.chars().count() == 1 {
        return vec![text.to_owned()];
    }
    let (mut parts, mut part) = (Vec::new(), String::new());
    for c in text.trim().chars() {
        if matches!(c, '+' | '-') && !part.trim().is_empty() {
            parts.push(std::mem::take(&mut part).trim().to_owned());
        } else {
            part.push(c);
        }
    }
    if !text.trim().is_empty() {
        parts.push(part.trim().to_owned());
    }
    parts
}

fn squeeze(name: &str) -> String {
    name.to_lowercase().replace(['_', ' '], "")
}

/// A key that stands for a Unicode character is written as that.
fn name_of(key: Keysym) -> Option<&'static str> {
    key.name().filter(|_| key.raw() >> 24 != 1).map(|name| name.strip_prefix("XK_").unwrap_or(name))
}

fn keysym(name: &str) -> Option<Keysym> {
    let mut chars = name.chars();
    if let (Some(c), None) = (chars.next(), chars.next()) {
        let is_key = |key: &Keysym| *key != Keysym::NoSymbol && (!c.is_control() || "\n\r\t".contains(c));
        return Chord::typing(c).key.filter(is_key);
    }
    let wanted = squeeze(name);
    // The keypad's twins of these keys act the same, so they must not be a second name for them.
    let alias = match wanted.strip_prefix("kp").or(wanted.strip_prefix("arrow")).unwrap_or(&wanted) {
        "enter" | "return" | "isoenter" | "linefeed" | "numpadenter" => Keysym::Return,
        "del" | "delete" => Keysym::Delete,
        "ins" | "insert" => Keysym::Insert,
        "space" | "spacebar" => Keysym::space,
        "tab" => Keysym::Tab,
        "esc" => Keysym::Escape,
        "pageup" | "pgup" | "prior" => Keysym::Page_Up,
        "pagedown" | "pgdn" | "pgdown" | "next" => Keysym::Page_Down,
        "up" => Keysym::Up,
        "down" => Keysym::Down,
        "left" => Keysym::Left,
        "right" => Keysym::Right,
        "printscreen" | "prtsc" => Keysym::Print,
        "contextmenu" | "apps" => Keysym::Menu,
        "f11" => Keysym::F11,
        "f12" => Keysym::F12,
        _ => Keysym::NoSymbol,
    };
    if alias != Keysym::NoSymbol {
        return Some(alias);
    }
    let all = || (0xfe00..=0xffff).chain(0x20..=0x20ff).chain(0x1008_fe00..=0x1008_ffff).map(Keysym::new);
    let named = || all().filter_map(|key| Some((key, name_of(key)?)));
    let alike = |(key, own): &(Keysym, &str)| {
        let vendor = key.raw() > 0xffff;
        let skipped = |(at, _): &(usize, u8)| !(vendor && (4..6).contains(at));
        let bare = own.bytes().filter(|b| *b != b'_');
        bare.enumerate().filter(skipped).map(|(_, b)| b.to_ascii_lowercase()).eq(wanted.bytes())
    };
    named().find(|(_, own)| *own == name).or_else(|| named().find(alike)).map(|(key, _)| key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_one_form() {
        for (spellings, form) in [
            (&["alt+F4", "Alt-F4", "F4+alt", r#"["alt","f4"]"#, "ALT + f4", "Alt_L+F4"][..], "alt+F4"),
            (&["ctrl+-", "ctrl--", "Control+minus"], "ctrl+minus"),
            (&["ctrl++", "ctrl+plus"], "ctrl+plus"),
            (&["ctrl+Q", "CTRL+q"], "ctrl+q"),
            (&["Enter", "KP_Enter", "return", "\n"], "Return"),
            (&["shift+del", "KP_Delete+Shift_R"], "shift+Delete"),
            (&["ISO_Left_Tab", "shift+tab"], "shift+Tab"),
            (&["Page Down", "PageDown", "next"], "Next"),
            (&["A"], "A"),
            (&[" ", "SPACE"], "space"),
            (&["adiaeresis", "ä"], "adiaeresis"),
            (&["shift"], "shift"),
        ] {
            for spelling in spellings {
                assert_eq!(spelling.parse::<Chord>().unwrap().to_string(), form, "{spelling}");
            }
        }
    }

    #[test]
    fn what_is_no_chord_is_an_error() {
        for text in ["", "  ", "hello", "ctrl+", "a+b", "ctrl+nokey", "[]", "\x01", "_\0", "\u{fdd0}"] {
            assert!(text.parse::<Chord>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn the_systems_keys_are_known() {
        for text in ["super", "win+r", "ctrl+alt+F2", "ctrl+alt+del", "alt+tab", "XF86PowerOff", "Pointer_Button1"] {
            assert!(text.parse::<Chord>().unwrap().belongs_to_system(), "{text}");
        }
        assert!(!"ctrl+alt+m".parse::<Chord>().unwrap().belongs_to_system());
    }
}
