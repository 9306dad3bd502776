//! What pressing, opening, dropping on or typing into a control would do.

use super::Judge;
use super::keys::KEYS;
use crate::policy::lexicon::Meaning;
use crate::policy::{Chord, Control, Dialog, Finding, Kind, Role, Surroundings};
use crate::text::quoted;

/// A selection is "the size of a document" from this many characters, or from the second number if it is all the text.
const DOCUMENT_CHARS: (usize, usize) = (1000, 200);
const DOCUMENT_CELLS: usize = 100;

impl Judge<'_> {
    /// Whether `press` needs more than the control. Most presses do not, which keeps them fast.
    pub fn needs_surroundings(&self, control: &Control) -> bool {
        let pressed = control.role.is_command() || control.acts;
        let depends = || match self.meaning(control) {
            Meaning::Plain => self.lexicon.lacks_object(control.label()),
            meaning => matches!(meaning, Meaning::Does(_) | Meaning::Confirms),
        };
        pressed && (control.in_dialog || control.submits_form || depends())
    }

    /// Takes a page's prompt for a dialog if the control only agrees or submits, and the prompt says to what.
    pub fn with_prompt(&self, control: &Control, mut around: Surroundings) -> Surroundings {
        let is_grave = |text: &str| !self.lexicon.prose(text, Some(self.locale)).is_empty();
        // A link alone under a text mostly leads to more of it.
        let agrees = control.role != Role::Link && self.meaning(control).submits();
        let matters = |prompt: &mut Dialog| agrees && is_grave(&prompt.text);
        around.dialog = around.prompt.take_if(matters).or(around.dialog);
        around
    }

    pub fn press(&self, control: &Control, around: &Surroundings) -> Vec<Finding> {
        if control.role == Role::Canvas {
            return vec![Finding::unknown("the app paints this area itself, so what is there cannot be read")];
        }
        if !control.role.is_command() && !control.acts {
            let cause = || format!("choosing {}", quoted(control.label()));
            let deletes = control.may_act_at_once && control.role == Role::Item && self.deletes(control.label());
            return deletes.then(|| Finding::of(Kind::Delete, &cause())).into_iter().collect();
        }
        let cause = control.to_string();
        let meaning = self.meaning(control);
        let mut findings = match &meaning {
            // A file field that is labelled "Upload" only asks which file.
            Meaning::Does(kinds) if control.opens_picker && kinds == &[Kind::Send] => return Vec::new(),
            Meaning::Does(kinds) if kinds == &[Kind::Overwrite] && self.replaces_text(control, around) => {
                return Vec::new();
            }
            Meaning::Does(kinds) => kinds.iter().map(|kind| Finding::of(*kind, &cause)).collect(),
            _ if control.label().is_empty() && control.role.is_command() => {
                vec![Finding::unknown(format!("{cause} says nothing about what it does"))]
            }
            _ if meaning == Meaning::Foreign || !self.lexicon.covers(self.locale) => {
                vec![Finding::unknown(format!("{cause} is in a language that the lexicon lacks"))]
            }
            Meaning::Declines if control.in_corner && !control.in_dialog && self.lexicon.is_close(control.label()) => {
                vec![Finding::of(Kind::Discard, "closing the window")]
            }
            Meaning::Confirms if is_filled(around) && self.lexicon.submits(control.label()) => {
                vec![Finding::of(Kind::Send, &cause)]
            }
            _ => {
                let under = |kind| Finding::of(kind, &format!("{cause} under {}", quoted(&around.topic)));
                self.lexicon.under(control.label(), &around.topic).map(under).into_iter().collect()
            }
        };
        if self.terminal && control.role.is_command() && !control.in_dialog && meaning != Meaning::Declines {
            findings.push(Finding::of(Kind::Execute, &format!("{cause} may paste into a terminal, which")));
        }
        if let Some(dialog) = &around.dialog {
            findings.extend(self.answer(control, &meaning, dialog));
        }
        if meaning.submits() {
            findings.extend(self.submit(around));
        } else if around.incomplete
            && control.in_dialog
            && findings.is_empty()
            && (meaning != Meaning::Declines || self.lexicon.is_no(control.label()))
        {
            findings.push(Finding::unknown("its dialog could not be read in full"));
        } else if control.submits_form && findings.is_empty() && !around.selection.is_empty() {
            findings.extend(self.applies(around));
        }
        findings
    }

    /// Whether a Replace is that of an editor's search, which Undo takes back, or only opens that search.
    fn replaces_text(&self, control: &Control, around: &Surroundings) -> bool {
        let (label, is_plain) = (control.label(), !control.in_dialog && !control.in_page);
        let opens = control.role == Role::MenuItem && (label.ends_with('…') || label.ends_with("..."));
        let in_search = around.fields.len() > 1 && around.fields.iter().any(|it| self.lexicon.is_replacement_field(it));
        let may_search = opens || !around.fields.is_empty() || self.lexicon.replaces_in_english(label);
        (in_search || (is_plain && may_search)) && self.lexicon.replaces(label, !in_search && !opens)
    }

    /// What sending the form does, by whichever button or key.
    pub fn submit(&self, around: &Surroundings) -> Option<Finding> {
        let card = around.fields.iter().find(|label| self.lexicon.is_card_field(label));
        let pays =
            card.map(|field| Finding::of(Kind::Pay, &format!("sending a form with the field {}", quoted(field))));
        let unread = || around.incomplete.then(|| Finding::unknown("what it confirms could not be read in full"));
        pays.or_else(|| self.applies(around)).or_else(unread)
    }

    /// A page's form does what its drop-down says: "Delete selected", and then Apply or Go.
    fn applies(&self, around: &Surroundings) -> Option<Finding> {
        let is_chosen = |control: &Control| control.role == Role::ComboBox && around.address.is_some();
        let (_, action) = around.entries.iter().find(|(control, value)| is_chosen(control) && self.deletes(value))?;
        Some(Finding::of(Kind::Delete, &format!("sending a form with the choice {}", quoted(action))))
    }

    fn deletes(&self, words: &str) -> bool {
        matches!(self.lexicon.label(words, Some(self.locale)), Meaning::Does(kinds) if kinds.contains(&Kind::Delete))
    }

    /// A double click or Enter on a file.
    pub fn open(&self, item: &str) -> Option<Finding> {
        let name = item.split(['"', '“', '”']).find(|part| part.contains('.')).unwrap_or(item);
        let ending = name.trim().rsplit_once('.')?.1.to_lowercase();
        KEYS.programs.contains(&ending).then(|| Finding::of(Kind::Execute, &format!("opening {}", quoted(name))))
    }

    /// Letting go of the button over a control other than the one that was pressed.
    pub fn drop_on(&self, control: &Control, around: &Surroundings) -> Vec<Finding> {
        if self.is_shell(Some(control)) {
            vec![Finding::of(Kind::Execute, "a drop pastes into the terminal, which")]
        } else if !control.role.takes_text()
            && [&control.name, &control.text].iter().any(|text| self.lexicon.is_trash(text))
        {
            vec![Finding::of(Kind::Delete, &format!("a drop on {control}"))]
        } else if control.role == Role::Button {
            // A button acts only if it was also pressed, but a "Delete" drop zone is often a button too.
            self.press(control, around).into_iter().filter(|finding| finding.kind == Some(Kind::Delete)).collect()
        } else {
            self.press(control, around)
        }
    }

    /// Changing the text of a field.
    pub fn edit(&self, field: &Control) -> Vec<Finding> {
        let secret = self.is_secret(field).then(|| Finding::of(Kind::Access, &format!("typing into {field}")));
        self.replace(field).into_iter().chain(secret).collect()
    }

    /// Replacing what is selected in a field or a sheet.
    pub fn replace(&self, field: &Control) -> Option<Finding> {
        let (large, unit) = match field.role {
            Role::Sheet => (field.selected >= DOCUMENT_CELLS, "cells"),
            _ if field.all_selected && field.multiline => (field.selected >= DOCUMENT_CHARS.1, "characters"),
            _ => (field.selected >= DOCUMENT_CHARS.0, "characters"),
        };
        let count = if field.all_selected { "all the".into() } else { field.selected.to_string() };
        large.then(|| Finding::of(Kind::Overwrite, &format!("replacing {count} selected {unit}")))
    }

    /// Whether it is a command such as Cut, Paste or Fill Down, by its words or by the key that does the same.
    pub fn replaces_selection(&self, control: &Control) -> bool {
        let is_known =
            |chord: Chord| KEYS.fills.contains(&chord) || (KEYS.edits.contains(&chord) && chord.modifiers.ctrl);
        self.pastes(control)
            || (control.role.is_command()
                && (control.shortcut.is_some_and(is_known)
                    || [control.label(), &control.description].iter().any(|it| self.lexicon.fills(it))))
    }

    /// Whether it is a file manager's Open.
    pub fn opens_selection(&self, control: &Control) -> bool {
        self.file_manager && control.role == Role::MenuItem && self.lexicon.opens(control.label())
    }

    pub fn pastes(&self, control: &Control) -> bool {
        control.role.is_command()
            && (control.shortcut.is_some_and(Chord::pastes) || self.lexicon.pastes(control.label()))
    }

    /// A password field stays one while its text is shown.
    pub fn is_secret(&self, field: &Control) -> bool {
        field.role == Role::Password || (field.role == Role::Field && self.lexicon.is_password_field(field.label()))
    }

    /// Whether input to `control` (`None` if it cannot be read) goes to a shell.
    pub fn is_shell(&self, control: Option<&Control>) -> bool {
        match control {
            Some(control) if control.role == Role::Terminal => true,
            Some(control) => {
                self.terminal && !control.in_dialog && !control.role.is_command() && control.role != Role::Menu
            }
            None => self.terminal,
        }
    }

    /// What the words found in a picture of an unreadable control say.
    pub fn seen(&self, words: &str) -> Vec<Finding> {
        let Meaning::Does(kinds) = self.lexicon.label(words, Some(self.locale)) else { return Vec::new() };
        kinds.into_iter().map(|kind| Finding::of(kind, &format!("what looks like {}", quoted(words)))).collect()
    }

    pub(super) fn meaning(&self, control: &Control) -> Meaning {
        let read = |text: &String| self.lexicon.label(text, Some(self.locale));
        let mut meanings: Vec<Meaning> = [&control.name, &control.text].into_iter().map(read).collect();
        // "Cancel" is what it says, even if its tooltip speaks of discarding.
        if !meanings.iter().any(|meaning| matches!(meaning, Meaning::Declines | Meaning::Saves)) {
            meanings.push(read(&control.description));
        }
        let does = |meaning: &Meaning| if let Meaning::Does(kinds) = meaning { kinds.clone() } else { Vec::new() };
        let mut kinds: Vec<Kind> = meanings.iter().flat_map(does).collect();
        kinds.sort_unstable();
        kinds.dedup();
        if !kinds.is_empty() {
            return Meaning::Does(kinds);
        }
        if !matches!(control.role, Role::Link | Role::MenuItem) && self.lexicon.responds(control.label()) {
            return Meaning::Does(vec![Kind::Send]);
        }
        let mut by_care = [Meaning::Foreign, Meaning::Saves, Meaning::Confirms, Meaning::Declines].into_iter();
        by_care.find(|meaning| meanings.contains(meaning)).unwrap_or(Meaning::Plain)
    }

    /// What a button does by answering its dialog.
    fn answer(&self, control: &Control, meaning: &Meaning, dialog: &Dialog) -> Vec<Finding> {
        let locale = Some(self.locale);
        let agrees =
            |button: &Control| matches!(self.meaning(button), Meaning::Does(_) | Meaning::Confirms | Meaning::Saves);
        let cause = format!("answering {} with {}", quoted(&dialog.text), quoted(control.label()));
        if let Some(file) = dialog.existing_file.as_ref().filter(|_| *meaning == Meaning::Saves) {
            return vec![Finding::of(Kind::Overwrite, &format!("saving over {}", quoted(file)))];
        }
        if *meaning == Meaning::Declines {
            let discards = self.lexicon.is_no(control.label()) && self.lexicon.no_discards(&dialog.text, locale);
            return discards.then(|| Finding::of(Kind::Discard, &cause)).into_iter().collect();
        } else if self.lexicon.asks_to_save(&dialog.text, locale) {
            return Vec::new();
        }
        let says_yes = match meaning {
            Meaning::Does(_) | Meaning::Confirms | Meaning::Saves => true,
            // If no button agrees in known words, then this one may do so in its own: "Go ahead".
            Meaning::Plain => {
                control.role == Role::Button && (control.is_default || !dialog.buttons.iter().any(agrees))
            }
            Meaning::Declines | Meaning::Foreign => false,
        };
        if !says_yes {
            return Vec::new();
        }
        if *meaning == Meaning::Confirms && self.lexicon.label(&dialog.text, locale) == Meaning::Foreign {
            return vec![Finding::unknown("the dialog is in a language that the lexicon lacks")];
        }
        let named = |kind: &Kind| matches!(meaning, Meaning::Does(own) if own.contains(kind));
        let kinds = self.lexicon.prose(&dialog.text, locale);
        // "It will be lost" beside a deletion is the same consequence, and no second one.
        let destroys =
            [Kind::Delete, Kind::Overwrite, Kind::Format].iter().any(|kind| named(kind) || kinds.contains(kind));
        let is_new = |kind: &Kind| !(named(kind) || (destroys && *kind == Kind::Discard));
        kinds.iter().copied().filter(is_new).map(|kind| Finding::of(kind, &cause)).collect()
    }
}

/// Whether something has been typed into the form.
fn is_filled(around: &Surroundings) -> bool {
    around.entries.iter().any(|(control, _)| control.role == Role::Field)
}
