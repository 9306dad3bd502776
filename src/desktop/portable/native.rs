//! The `portable` back end on Windows and macOS. Neither lets a check and an input be one step, so the check comes
//! right before, and runs of text are short.

use std::time::Duration;

use enigo::{Axis, Enigo, Key, Keyboard, Mouse};
use xkeysym::Keysym;

use super::monitor::MARK;
use super::{broken, os, paint};
use crate::desktop::strokes::{Stroke, plan};
use crate::desktop::{Backend, Button, Direction, Event, Guard, Holder, Seat, changed, modifier_is_held};
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::picture::Frame;
use crate::policy::{Chord, KNOWN_APPS};
use crate::process;
use crate::scene::{InputTarget, Scene, Window, WindowId};
use crate::text::quoted;

/// These go out in one call of the system.
const RUN: usize = 8;

/// Where the system would deliver input.
pub struct Hit {
    pub window: WindowId,
    /// Of whatever is inside the window at that place.
    pub pid: u32,
    pub on_frame: bool,
    pub on_close: bool,
    /// All of it has to be the same at the moment of sending.
    pub evidence: Vec<i64>,
}

pub struct Portable {
    enigo: Enigo,
    pixels: Vec<u8>,
}

impl Portable {
    pub fn open(_: &Seat) -> Result<Self> {
        os::prepare()?;
        Ok(Self { enigo: Self::sender()?, pixels: Vec::new() })
    }

    fn sender() -> Result<Enigo> {
        let settings = enigo::Settings {
            open_prompt_to_get_permissions: false,
            windows_dw_extra_info: Some(MARK.into()),
            event_source_user_data: Some(MARK.into()),
            ..Default::default()
        };
        Enigo::new(&settings).map_err(broken)
    }

    fn carry_out(&mut self, stroke: Stroke) -> enigo::InputResult<()> {
        use enigo::Direction::{Press, Release};
        let button = |button| match button {
            Button::Middle => enigo::Button::Middle,
            _ if (button == Button::Left) != os::swaps_buttons() => enigo::Button::Left,
            _ => enigo::Button::Right,
        };
        match stroke {
            Stroke::Text(text) => self.enigo.text(&text),
            Stroke::Key(code, down) => self.enigo.key(Key::Other(code.into()), if down { Press } else { Release }),
            Stroke::Pointer(Event::Move(to)) => os::move_pointer(&mut self.enigo, to),
            Stroke::Pointer(Event::Press(pressed)) => self.enigo.button(button(pressed), Press),
            Stroke::Pointer(Event::Release(released)) => self.enigo.button(button(released), Release),
            Stroke::Pointer(Event::Wheel(way)) => {
                let axis =
                    if matches!(way, Direction::Up | Direction::Down) { Axis::Vertical } else { Axis::Horizontal };
                self.enigo.scroll(if matches!(way, Direction::Up | Direction::Left) { -1 } else { 1 }, axis)
            }
            Stroke::Pointer(Event::KeyDown(_) | Event::KeyUp(_)) => Ok(()),
        }
    }
}

fn check(Guard { aim, front, dragging }: Guard) -> Result<()> {
    // What is being dragged may have a window of its own, which comes and goes.
    let is_same = |now: Hit| if dragging { now.window == aim.window.id } else { now.evidence == aim.trail };
    let holds = os::hit(aim.at).is_some_and(is_same)
        && front.is_none_or(|front| os::hit(None).is_some_and(|now| now.window == front));
    if holds { Ok(()) } else { Err(changed()) }
}

impl Backend for Portable {
    fn scene(&mut self) -> Result<Scene> {
        let (windows, screen) =
            (os::windows()?, Rect::around(&os::monitors()).ok_or_else(|| broken("there is no monitor"))?);
        let focus = os::hit(None).map(|hit| hit.window).filter(|id| windows.iter().any(|window| window.id == *id));
        Ok(Scene { screen, windows, focus, lacks_popups: false })
    }

    fn monitors(&mut self) -> Result<Vec<Rect>> {
        let mut monitors = os::monitors();
        monitors.sort_by_key(|monitor| (monitor.x, monitor.y));
        Ok(monitors)
    }

    fn aim(&mut self, scene: &Scene, at: Option<Point>) -> Result<Option<InputTarget>> {
        if os::is_modifier_down() {
            return Err(modifier_is_held());
        }
        // The system would move a point between monitors onto one of them.
        let is_shown = at.is_none_or(|at| os::monitors().iter().any(|monitor| monitor.contains(at)));
        let Some(Hit { window, pid, on_frame, on_close, evidence }) = os::hit(at).filter(|_| is_shown) else {
            return Ok(None);
        };
        let window = scene.window(window).ok_or_else(changed)?.clone();
        if process::os::is_above_us(pid) {
            let app = quoted(&window.app.name);
            let what = format!("{app} runs as administrator, and the system would drop input to it without a word.");
            return Err(Status::AppNotAllowed.because(what));
        }
        let app = if Some(pid) == window.pid {
            window.app.clone()
        } else {
            KNOWN_APPS.behind(&window.app, process::identify(pid))
        };
        let in_front = scene.focus == Some(window.id);
        Ok(Some(InputTarget { at, in_front, window, app, on_frame, on_close, grabbed: false, trail: evidence }))
    }

    fn pointer(&mut self) -> Result<Point> {
        self.enigo.location().map(|(x, y)| Point { x, y }).map_err(broken)
    }

    fn is_taken(&mut self, chord: Chord, _: &Window) -> Result<bool> {
        Ok(os::is_taken(chord))
    }

    fn capture(&mut self, area: Rect) -> Result<(Vec<Scene>, Frame<'_>)> {
        // Windows can move while the picture is taken, so it is masked for where they were before and after.
        let before = self.scene()?;
        paint(area, &os::monitors(), &mut self.pixels)?;
        Ok((vec![before, self.scene()?], Frame { area, pixels: &mut self.pixels }))
    }

    fn activate(&mut self, window: &Window) -> Result<()> {
        os::activate(window);
        Ok(())
    }

    fn drain(&mut self, window: &Window, _: Duration) -> Result<bool> {
        os::drain(window);
        Ok(true)
    }

    fn clipboard_holder(&mut self, is_primary: bool) -> Result<Option<Holder>> {
        Ok(os::copies().filter(|_| !is_primary).map(Holder::unknown))
    }

    fn room(&mut self, keys: &[Keysym]) -> Result<usize> {
        Ok(keys.len().clamp(1, RUN))
    }

    fn send(&mut self, guard: Option<Guard>, events: &[Event]) -> Result<()> {
        let strokes = plan(events, os::key_code)?;
        // On macOS the sender counts the clicks, and would take this one for the second of a double click.
        if cfg!(target_os = "macos") && events.iter().any(|event| matches!(event, Event::Press(_))) {
            self.enigo = Self::sender()?;
        }
        guard.map_or(Ok(()), check)?;
        if guard.is_some_and(|guard| !guard.dragging) && !events.is_empty() && os::is_modifier_down() {
            return Err(changed());
        }
        strokes.into_iter().try_for_each(|stroke| self.carry_out(stroke)).map_err(broken)
    }
}
