//! What a key reaches: the text at the caret, the focused control, or some other control of the window.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use xkeysym::Keysym;

use super::Judge;
use crate::policy::chord::IS_MAC;
use crate::policy::lexicon::Meaning;
use crate::policy::{Chord, Control, Finding, Kind, Modifiers, Role, Surroundings, built_in};

/// The contents of `policies/keys.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::policy) struct Keys {
    anywhere: HashMap<Kind, Vec<Chord>>,
    outside_text: HashMap<Kind, Vec<Chord>>,
    pub(super) edits: Vec<Chord>,
    pub(super) fills: Vec<Chord>,
    pastes: Vec<Chord>,
    lines: Vec<Chord>,
    harmless: Vec<Chord>,
    closes_document: Vec<Chord>,
    cells: Vec<Chord>,
    opens: Vec<Chord>,
    terminal: Vec<Chord>,
    pub programs: Vec<String>,
    mac: Vec<(Chord, Chord)>,
    pub mac_system: Vec<Chord>,
}

pub(in crate::policy) static KEYS: LazyLock<Keys> =
    LazyLock::new(|| built_in(include_str!("../../../policies/keys.yaml")));

/// Where a key's effect is to be looked for.
#[derive(Debug, PartialEq, Eq)]
pub enum Reach {
    /// It is known from the key and the focus alone.
    Known(Vec<Finding>),
    /// It presses the control that has the focus, or the highlighted item of the open menu.
    Focus,
    /// It opens the focused item, or presses the default button.
    Default,
    /// It writes into every selected cell, though the focus may be in one that is being edited.
    Fills,
    /// It opens what is selected.
    Selection,
    /// It presses whatever has this mnemonic or shortcut. See [`pick`].
    Binding,
}

impl Judge<'_> {
    /// `focus` is `None` if it cannot be read, and the open menu if there is one.
    pub fn reach(&self, chord: Chord, focus: Option<&Control>) -> Reach {
        self.reach_on(IS_MAC, chord, focus)
    }

    pub(super) fn reach_on(&self, mac: bool, pressed: Chord, focus: Option<&Control>) -> Reach {
        let means = |kind| Reach::Known(vec![Finding::of(kind, &format!("the key {pressed}"))]);
        // In a dialog about unsaved work, these are Don't Save, and no control says so.
        let is_bare_cmd = pressed.modifiers == Modifiers { logo: true, ..Modifiers::default() };
        let deletes = pressed.is(Keysym::d) || pressed.is(Keysym::BackSpace);
        if mac && is_bare_cmd && deletes && focus.is_some_and(|it| it.in_dialog) {
            return means(Kind::Discard);
        }
        let chord = if mac { as_on_pc(pressed) } else { pressed };
        let listed = |table: &HashMap<Kind, Vec<Chord>>| {
            table.iter().find(|(_, keys)| keys.contains(&chord)).map(|(kind, _)| *kind)
        };
        let harmless = Reach::Known(Vec::new());
        let enter = chord.is(Keysym::Return);

        if self.is_shell(focus) {
            let inert = chord.only_moves() || chord.character().is_some() || KEYS.terminal.contains(&pressed);
            return match listed(&KEYS.anywhere) {
                _ if inert => harmless,
                Some(kind) => means(kind),
                None => Reach::Known(vec![Finding::of(Kind::Execute, &format!("in a terminal, the key {pressed}"))]),
            };
        }
        if let Some(kind) = listed(&KEYS.anywhere) {
            return means(kind);
        }
        let role = focus.map(|focus| focus.role);
        let opens = KEYS.opens.contains(&chord) || (self.file_manager && chord.is(Keysym::Down) && chord.modifiers.alt);
        // Some icon views leave the focus with their window, or with a group around them.
        if matches!(role, Some(Role::List | Role::Item | Role::Group | Role::Window)) && opens {
            return Reach::Selection;
        }
        // In a document, unlike in a page, Tab is a character.
        if let Some(document) =
            focus.filter(|it| it.role == Role::Field && it.multiline && !it.in_page && !it.in_dialog)
            && chord == Chord::plain(Keysym::Tab)
        {
            return Reach::Known(self.replace(document).into_iter().collect());
        }
        let leaves_cells = role.is_some_and(|role| role != Role::Sheet || !KEYS.cells.contains(&chord));
        if chord.only_moves() || (leaves_cells && KEYS.harmless.contains(&chord)) {
            return harmless;
        }
        let Some(focus) = focus.filter(|focus| focus.role != Role::Canvas) else {
            // A rule that lets an app be driven blind does not make Shift+Delete harmless; plain Delete is mostly editing.
            let kind = listed(&KEYS.outside_text).filter(|_| chord.modifiers.shift);
            let unknown = Finding::unknown("the control that has the focus cannot be read");
            let known = kind.map(|kind| Finding::of(kind, &format!("the key {pressed}")));
            return Reach::Known(known.into_iter().chain([unknown]).collect());
        };
        if focus.role == Role::Menu && listed(&KEYS.outside_text).is_none() {
            return if enter || chord.is(Keysym::space) { Reach::Focus } else { Reach::Binding };
        }
        if KEYS.fills.contains(&chord) && focus.multiline && !focus.in_page && (enter || focus.role == Role::Sheet) {
            return Reach::Fills;
        }
        let new_line =
            enter && focus.multiline && !chord.modifiers.command() && (chord.modifiers.shift || !focus.may_be_chat);
        if focus.role.takes_text() && (new_line || chord.character().is_some() || KEYS.edits.contains(&chord)) {
            // In a sheet, only a key that clears or pastes touches every selected cell.
            let one_cell = focus.role == Role::Sheet && !KEYS.edits.contains(&chord);
            return if one_cell { harmless } else { Reach::Known(self.edit(focus)) };
        }
        if let Some(kind) = listed(&KEYS.outside_text) {
            return means(kind);
        }
        // It removes slides, mails and cells as Delete does, but goes back in whatever browses. Where Qt does not
        // say that a table has the focus, a tab claims it.
        let browses = self.file_manager || focus.in_browser || focus.in_page || focus.in_dialog;
        if chord.is(Keysym::BackSpace) && matches!(focus.role, Role::List | Role::Item | Role::Tab) && !browses {
            return means(Kind::Delete);
        }
        if KEYS.edits.contains(&chord) {
            harmless
        } else if enter {
            if focus.role.is_command() || focus.acts { Reach::Focus } else { Reach::Default }
        } else if chord.is(Keysym::space) && !chord.modifiers.alt && !focus.role.takes_text() {
            Reach::Focus
        } else if chord.character().is_some()
            && !focus.in_dialog
            && matches!(focus.role, Role::List | Role::Item | Role::ComboBox)
        {
            harmless
        } else {
            Reach::Binding
        }
    }

    /// A shortcut that no control has.
    pub fn unlisted(&self, chord: Chord, focus: &Control) -> Option<Finding> {
        let is_editor = focus.role == Role::Field && !focus.in_page && KEYS.lines.contains(&chord);
        let cause = format!("the key {chord} is in no menu, and may replace the selected text, which");
        self.replace(focus).filter(|_| is_editor).map(|_| Finding::of(Kind::Overwrite, &cause))
    }

    /// Whether a key that follows a save closes only what was saved. Apps mark unsaved changes in the `title`.
    pub fn closes_saved(&self, chord: Chord, focus: Option<&Control>, title: &str) -> bool {
        let is_document = focus.is_some_and(|it| !it.in_dialog && !it.in_browser) && !self.is_shell(focus);
        let closes = KEYS.closes_document.contains(&if IS_MAC { as_on_pc(chord) } else { chord });
        closes && is_document && !title.contains(['*', '•', '●'])
    }

    /// Whether Enter in a small text area only starts a line: a chat box is the one field of its form.
    pub fn breaks_line(&self, chord: Chord, focus: &Control, around: &Surroundings) -> bool {
        focus.multiline && !chord.modifiers.command() && around.is_form && around.fields.len() > 1
    }

    /// The buttons that Enter may press, of a window's or form's `buttons` and the ones `nearby` the focus.
    pub fn defaults<'c>(
        &self,
        chord: Chord,
        focus: &Control,
        buttons: &'c [Control],
        nearby: &'c [Control],
    ) -> Vec<&'c Control> {
        let marked: Vec<_> = buttons.iter().filter(|button| button.is_default).collect();
        if !marked.is_empty() && (!focus.may_be_chat || chord.modifiers.command()) {
            marked
        } else if focus.in_dialog && !focus.may_be_chat {
            // Not every toolkit says which is the default, so it could be any that agrees.
            buttons.iter().filter(|it| !it.label().is_empty() && self.meaning(it) != Meaning::Declines).collect()
        } else {
            // A chat box has no default button, yet Enter does what the Send button beside it does.
            let sends = |kinds: &[Kind]| kinds.contains(&Kind::Send) || kinds.contains(&Kind::Pay);
            let beside = nearby.iter().filter(|button| focus.role.takes_text() && !button.is_default);
            beside.filter(|button| matches!(self.meaning(button), Meaning::Does(kinds) if sends(&kinds))).collect()
        }
    }
}

impl Chord {
    pub fn pastes(self) -> bool {
        KEYS.pastes.contains(&if IS_MAC { as_on_pc(self) } else { self })
    }
}

fn as_on_pc(chord: Chord) -> Chord {
    let Modifiers { ctrl, logo, .. } = chord.modifiers;
    let usual = Chord { modifiers: Modifiers { ctrl: ctrl || logo, logo: false, ..chord.modifiers }, ..chord };
    KEYS.mac.iter().find(|(own, _)| *own == chord).map_or(usual, |(_, counterpart)| *counterpart)
}

/// The controls that `chord` may press. `shown` are on screen (in the open menu, if `in_menu`); `folded` are the items
/// of closed menus, which only their shortcuts reach.
pub fn pick<'c>(chord: Chord, in_menu: bool, shown: &'c [Control], folded: &'c [Control]) -> Vec<&'c Control> {
    let letter =
        chord.letter().filter(|_| !chord.modifiers.ctrl && !chord.modifiers.logo).and_then(|c| c.to_lowercase().next());
    let bare = !chord.modifiers.alt;
    // Without Alt, a letter is a mnemonic only in a menu or a dialog.
    let reachable = || shown.iter().filter(move |control| !bare || in_menu || control.in_dialog);
    let mut picked: Vec<_> = reachable().filter(|control| letter.is_some() && control.mnemonic == letter).collect();
    if let Some(letter) = letter.filter(|_| picked.is_empty() && (in_menu || !bare)) {
        // Some toolkits keep their mnemonics to themselves, and most menus also answer to an item's first letter.

        let could_be = |control: &&Control| match control.label().to_lowercase() {
            label if control.mnemonic_unknown && (in_menu || control.in_dialog) => label.contains(letter),
            label => in_menu && label.starts_with(letter),
        };
        picked.extend(reachable().filter(could_be));
    }
    picked.extend(shown.iter().chain(folded).filter(|control| control.shortcut == Some(chord)));
    if picked.is_empty() && chord.character().is_none() {
        picked.extend(shown.iter().filter(|control| names_shortcut(&control.description, chord)));
    }
    picked
}

/// Whether a tooltip ends with this chord in brackets: `Execute [Ctrl+Return, F5]`.
fn names_shortcut(tooltip: &str, chord: Chord) -> bool {
    let listed = tooltip.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
    listed.is_some_and(|(_, all)| all.split(',').any(|one| one.trim().parse().ok() == Some(chord)))
}
