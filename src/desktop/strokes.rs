//! How keys are sent on Windows and macOS: characters as text, which no layout or lock can change, and the rest by code.

use xkeysym::Keysym;

use crate::desktop::Event;
use crate::outcome::{Result, invalid};
use crate::policy::Chord;

#[derive(Debug, PartialEq, Eq)]
pub enum Stroke {
    Text(String),
    /// The system's code for a key, and whether it goes down.
    Key(u16, bool),
    Pointer(Event),
}

/// Fails before anything is sent if a key has no `code`.
pub fn plan(events: &[Event], code: impl Fn(Keysym) -> Option<u16>) -> Result<Vec<Stroke>> {
    let character = |pair: &[Event]| match *pair {
        [Event::KeyDown(down), Event::KeyUp(up)] if down == up => down.key_char().filter(|c| !c.is_control()),
        _ => None,
    };
    // A space alone may be for a button, which knows only the key.
    let text = events.chunks(2).map(character).collect::<Option<String>>();
    if let Some(text) = text.filter(|text| !["", " "].contains(&text.as_str())) {
        return Ok(vec![Stroke::Text(text)]);
    }
    let key = |key: Keysym, down| {
        let missing = || invalid(format!("This keyboard has no key {}.", Chord::plain(key)));
        code(key).map(|code| Stroke::Key(code, down)).ok_or_else(missing)
    };
    let stroke = |event: &Event| match *event {
        Event::KeyDown(down) => key(down, true),
        Event::KeyUp(up) => key(up, false),
        other => Ok(Stroke::Pointer(other)),
    };
    events.iter().map(stroke).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_are_text_and_a_shortcut_is_keys_or_nothing() {
        let tap = |c| Chord::typing(c).key.map(|key| [Event::KeyDown(key), Event::KeyUp(key)]).unwrap();
        let taps = |text: &str| text.chars().flat_map(tap).collect::<Vec<_>>();
        let code = |key: Keysym| u16::try_from(key.raw()).ok().filter(|code| !(0x80..0xff00).contains(code));
        assert_eq!(plan(&taps("Zoë 长"), code).unwrap(), [Stroke::Text("Zoë 长".into())]);
        assert_eq!(plan(&taps(" "), code).unwrap(), [Stroke::Key(32, true), Stroke::Key(32, false)]);
        assert_eq!(plan(&taps("\n"), code).unwrap()[0], Stroke::Key(0xff0d, true));
        let with_ctrl = |text| {
            [vec![Event::KeyDown(Keysym::Control_L)], taps(text), vec![Event::KeyUp(Keysym::Control_L)]].concat()
        };
        assert_eq!(plan(&with_ctrl("s"), code).unwrap()[1], Stroke::Key(0x73, true));
        assert!(plan(&with_ctrl("ü"), code).is_err());
    }
}
