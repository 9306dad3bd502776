//! The steps for a page's fields that take their value in a window of their own: files and colours.

use std::time::Duration;

use super::field::{CATCH_UP, FINISHED, Filling, PICKER};
use super::values;
use crate::a11y::Scope;
use crate::geometry::Rect;
use crate::outcome::{Refusal, Result, Status};
use crate::policy::Role;
use crate::scene::{Scene, Window, WindowKind};
use crate::tools::screen::Step;
use crate::tools::screen::handing::{self, Picker};
use crate::tools::screen::job::Place;
use crate::tools::screen::target::Found;

const OPENING: Duration = Duration::from_secs(10);

/// The phases after [`PICKER`], in which it is opening.
const FIELD_SHOWN: u8 = PICKER + 1;
const FIELD_FOCUSED: u8 = PICKER + 2;
const FIELD_CLEARED: u8 = PICKER + 3;
const ENTERED: u8 = PICKER + 4;
/// A list of completions may take the first click for itself.
const LAST_ANSWER: u8 = ENTERED + 2;

impl Filling<'_> {
    pub(super) fn pick(&self, place: &mut Place) -> Result<Option<Step>> {
        match (place.progress.phase, values::colour(self.value).filter(|_| self.found.node().is_swatch)) {
            (ENTERED.., colour) => self.answer(place, colour),
            (_, Some(colour)) => self.enter_colour(place, colour),
            (_, None) => {
                let file = handing::named_file(self.cx, self.value)?;
                if place.progress.sent == 0 {
                    // Input is refused there, and the refusal names the app.
                    let is_foreign =
                        || Result::<_>::Ok(self.dialog()?.is_some_and(|(_, it)| it.pid != self.found.window.pid));
                    let is_ready = || Ok((self.picker()?.is_some() || is_foreign()?).then_some(()));
                    self.until(OPENING, is_ready)?.ok_or_else(|| self.unopened())?;
                }
                place.after_text = Some(ENTERED);
                self.write(place, &file.path.to_string_lossy(), None)
            }
        }
    }

    /// Chromium has a field for each of red, green and blue. GTK has one for all, behind its only other button.
    fn enter_colour(&self, place: &mut Place, [red, green, blue]: [u8; 3]) -> Result<Option<Step>> {
        let phase = place.progress.phase;
        let way_in = || {
            let (inside, dialog) = (self.parts(Scope::Present)?, self.picker()?);
            let within = dialog.as_ref().map_or(&inside, |dialog| &dialog.accept);
            let declines = |at: usize| self.cx.settings.lexicon.declines(within.tree.control(at).label());
            let is_custom = |at: usize| phase == PICKER && dialog.is_some() && at != within.at && !declines(at);
            let field = within.tree.all().find(|(_, node)| node.role == Role::Field);
            let found = field.or_else(|| within.tree.all().find(|(at, it)| it.role == Role::Button && is_custom(*at)));
            Ok(found.map(|(at, _)| Found { at, ..within.clone() }))
        };
        let way_in = self.until(OPENING, way_in)?.ok_or_else(|| self.unopened())?;
        match phase {
            _ if way_in.node().role == Role::Button => self.click(place, &way_in, FIELD_SHOWN).map(Some),
            PICKER | FIELD_SHOWN => self.focus(place, &way_in.node().id, FIELD_FOCUSED).map(Some),
            FIELD_FOCUSED => match self.select_all(place, &way_in, FIELD_CLEARED)? {
                None => self.go_to(place, FIELD_CLEARED),
                step => Ok(step),
            },
            _ => {
                let text = match way_in.window.id == self.found.window.id {
                    true => format!("{red}\t{green}\t{blue}\n"),
                    false => format!("#{red:02x}{green:02x}{blue:02x}\t"),
                };
                place.after_text = Some(ENTERED);
                self.write(place, &text, None)
            }
        }
    }

    /// Presses the button that takes what was entered, until the dialog has gone.
    fn answer(&self, place: &mut Place, colour: Option<[u8; 3]>) -> Result<Option<Step>> {
        let phase = place.progress.phase;
        let patience = if phase == ENTERED { Duration::ZERO } else { CATCH_UP };
        if self.until(patience, || Ok(self.dialog()?.is_none().then_some(())))?.is_some() {
            colour.map_or(Ok(()), |colour| self.confirm_colour(colour))?;
            return self.go_to(place, FINISHED);
        }
        let file = colour.is_none().then(|| handing::named_file(self.cx, self.value)).transpose()?;
        let is_entered = |picker: &Picker| {
            let entered = picker.field.as_ref().map(|field| field.node().text).unwrap_or_default();
            picker.accept.node().is_enabled() && file.as_ref().is_none_or(|file| file.path.as_os_str() == &*entered)
        };
        let picker =
            self.until(CATCH_UP * 3, || Ok(self.picker()?.filter(is_entered)))?.filter(|_| phase <= LAST_ANSWER);
        let what = format!("The dialog for {} did not take the value, and is still open.", self.found.control());
        let mut step = self.click(place, &picker.ok_or_else(|| Status::Failed.because(what))?.accept, phase + 1)?;
        if let Some(file) = file.filter(|_| !step.only_prepares() && step.facts.files.is_empty()) {
            handing::hand(&mut step, &file);
        }
        Ok(Some(step))
    }

    fn confirm_colour(&self, [red, green, blue]: [u8; 3]) -> Result<()> {
        let shows_it = || {
            let scene = self.cx.scene()?;
            let Some(at) = self.found.afresh(self.cx, &scene).point(&scene) else { return Ok(None) };
            let is_near = |(shown, wanted): (&u8, u8)| shown.abs_diff(wanted) <= 2;
            self.cx.desktop().capture(Rect::new(at.x, at.y, 1, 1), &self.cx.settings.policy.apps, |frame| {
                Ok(frame.pixels.iter().zip([blue, green, red]).all(is_near).then_some(()))
            })
        };
        let wrong = || Status::Failed.because(format!("{} shows another colour.", self.found.control()));
        self.until(CATCH_UP * 2, shows_it)?.ok_or_else(wrong)
    }

    /// The dialog in front of the form.
    fn dialog(&self) -> Result<Option<(Scene, Window)>> {
        let scene = self.cx.scene()?;
        let front =
            scene.focused().filter(|it| it.id != self.found.window.id && it.kind == WindowKind::Dialog).cloned();
        Ok(front.map(|front| (scene, front)))
    }

    fn picker(&self) -> Result<Option<Picker>> {
        Ok(self.dialog()?.and_then(|(scene, window)| Picker::read(self.cx, &scene, &window)))
    }

    fn unopened(&self) -> Refusal {
        Status::Failed.because(format!("{} was clicked, but opened no dialog that can be read.", self.found.control()))
    }
}
