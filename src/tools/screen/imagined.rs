//! The facts of input where there is no screen to observe, for `policy explain`.

use super::look;
use super::ops::{Gesture, Op, Script, Target};
use crate::config::Settings;
use crate::policy::{App, Chord, Control, Facts, Finding, Judge, KNOWN_APPS, Reach, Role, Surroundings};
use crate::tools::spec::COMPUTER;

/// An allowed app whose focus is on a readable control that is no text field, with no dialog around it.
pub struct Imagined {
    pub app: App,
    pub locale: String,
}

impl Imagined {
    /// A click on a button with this label, a chord, or with neither any other input.
    pub fn input(&self, settings: &Settings, label: Option<&str>, keys: Option<Chord>) -> Facts {
        let terminal = KNOWN_APPS.is_terminal(&self.app);
        let judge = Judge { lexicon: &settings.lexicon, locale: &self.locale, terminal, file_manager: false };
        let button = label.map(|label| Control { role: Role::Button, name: label.trim().into(), ..Control::default() });
        let mut findings = vec![Finding::input()];
        findings.extend(button.iter().flat_map(|button| judge.press(button, &Surroundings::default())));
        if let Some(Reach::Known(found)) = keys.map(|keys| judge.reach(keys, Some(&Control::default()))) {
            findings.extend(found);
        }
        let (reaches, label) = (vec![self.app.clone()], label.unwrap_or_default().into());
        Facts { tool: COMPUTER.into(), same_as: vec![COMPUTER], reaches, label, keys, findings, ..Facts::default() }
    }

    /// Of each operation.
    pub fn facts(&self, settings: &Settings, script: &Script) -> Vec<Facts> {
        let facts = |(_, op): &(usize, Op)| match op {
            Op::Look(look) => vec![look::step(look).facts],
            Op::Key(chords) => chords.iter().map(|chord| self.input(settings, None, Some(*chord))).collect(),
            Op::Hold(chord, _) => vec![self.input(settings, None, Some(*chord))],
            Op::Pointer(Gesture::Click(..) | Gesture::Down, Target::Label(label, _), _) => {
                vec![self.input(settings, Some(label), None)]
            }
            _ => vec![self.input(settings, None, None)],
        };
        script.ops.iter().flat_map(facts).collect()
    }
}
