//! One desktop as the tools see it: connected on first use, and again after its server or bus has gone away.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use xkeysym::Keysym;

use super::barrier::{Barrier, Fresh};
use super::{Backend, Event, Guarantee, Holder, Seat, guarantees};
use crate::a11y::{Blind, Reader, Scope, Wish};
use crate::config::BackendChoice;
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::picture::Frame;
use crate::policy::{Apps, Chord, Role};
use crate::process::reaper::Kept;
use crate::scene::{InputTarget, Scene, Window};

/// Keys that have been sent cannot be stopped, so a run is as long as the app takes in about this time.
const RUN_TIME: Duration = Duration::from_millis(35);
const FIRST_RUN: usize = 20;
const SHORTEST_RUN: usize = 8;

pub struct Desktop {
    pub seat: Seat,
    choice: BackendChoice,
    runtime: Handle,
    backend: Option<Box<dyn Backend>>,
    reader: Option<Reader>,
    /// What would let go of everything that is down.
    pub(super) undo: Vec<Event>,
    pub(super) held_since: Option<Instant>,
    pub(super) barrier: Option<Barrier>,
    /// How many keys the last input had, and when it was sent.
    pub(super) last_run: Option<(usize, Instant)>,
    next_run: usize,
    /// What the agent has copied last, where the back end cannot tell.
    pub(super) own_copy: Option<Holder>,
    pub(super) launched: Vec<Kept>,
    /// The processes that a secret has been typed into.
    pub with_secrets: BTreeSet<u32>,
}

impl Desktop {
    pub fn new(seat: Seat, choice: BackendChoice, runtime: Handle) -> Self {
        let (undo, launched) = (Vec::new(), Vec::new());
        let choice = match choice {
            BackendChoice::Auto if seat.wayland.is_some() => BackendChoice::Wayland,
            BackendChoice::Wayland if seat.private.is_some() => BackendChoice::X11,
            BackendChoice::Auto if cfg!(target_os = "linux") => BackendChoice::X11,
            BackendChoice::Auto => BackendChoice::Portable,
            chosen => chosen,
        };
        Self {
            seat,
            choice,
            runtime,
            backend: None,
            reader: None,
            undo,
            held_since: None,
            barrier: None,
            last_run: None,
            next_run: FIRST_RUN,
            own_copy: None,
            launched,
            with_secrets: BTreeSet::new(),
        }
    }

    pub fn backend_name(&self) -> BackendChoice {
        self.choice
    }

    pub fn guarantees(&self) -> &'static [Guarantee] {
        match self.choice {
            #[cfg(target_os = "linux")]
            BackendChoice::Wayland => super::wayland::Wayland::guarantees(&self.seat),
            _ if self.seat.wayland.is_some() => &[],
            BackendChoice::X11 => guarantees::X11,
            _ if cfg!(target_os = "linux") => guarantees::PORTABLE_ON_X11,
            _ => guarantees::WINDOWS_OR_MACOS,
        }
    }

    /// Notes that the last input was a key that works a button.
    pub fn expect_button(&mut self) {
        self.barrier.iter_mut().for_each(|barrier| barrier.presses_button = true);
    }

    pub fn has_sent_within(&self, span: Duration) -> bool {
        self.barrier.as_ref().is_some_and(|barrier| barrier.age() < span)
    }

    /// Waits for the app that got the last input. If that takes too long, its controls cannot be read for now.
    pub fn catch_up(&mut self, fresh: Fresh, goes_on: &dyn Fn() -> bool) {
        let Some(mut barrier) = self.barrier.take() else { return };
        let run = self.last_run.take().map(|(keys, sent)| (keys, sent, sent.elapsed() < RUN_TIME));
        // A display that has gone has taken the app with it.
        let is_there = self.with(|backend| barrier.wait(backend, fresh, goes_on)).is_ok();
        self.barrier = is_there.then_some(barrier);
        self.next_run = match run {
            Some((keys, sent, true)) if keys >= SHORTEST_RUN => {
                SHORTEST_RUN.max((keys as f64 * RUN_TIME.div_duration_f64(sent.elapsed())) as usize)
            }
            Some(_) => FIRST_RUN,
            None => self.next_run,
        };
    }

    pub fn scene(&mut self) -> Result<Scene> {
        let was_connected = self.is_connected();
        let mut scene = match self.with(|backend| backend.scene()) {
            // The display may have been restarted since the last call.
            Err(_) if was_connected && self.backend.is_none() => self.with(|backend| backend.scene()),
            scene => scene,
        }?;
        scene.windows.iter_mut().for_each(|it| it.title = crate::secrets::concealed(std::mem::take(&mut it.title)));
        if scene.is_locked() { Err(Status::Unavailable.because("The screen is locked.")) } else { Ok(scene) }
    }

    pub fn monitors(&mut self) -> Result<Vec<Rect>> {
        self.with(|backend| backend.monitors())
    }

    pub fn aim(&mut self, scene: &Scene, at: Option<Point>) -> Result<Option<InputTarget>> {
        self.with(|backend| backend.aim(scene, at))
    }

    pub fn pointer(&mut self) -> Result<Point> {
        self.with(|backend| backend.pointer())
    }

    pub fn is_taken(&mut self, chord: Chord, window: &Window) -> Result<bool> {
        self.with(|backend| backend.is_taken(chord, window))
    }

    pub fn received(&mut self, chord: Chord) -> Result<Vec<Chord>> {
        self.with(|backend| backend.received(chord))
    }

    /// How many of these keys, from the first, to send at once.
    pub fn room(&mut self, keys: &[Keysym]) -> Result<usize> {
        Ok(self.with(|backend| backend.room(keys))?.min(self.next_run))
    }

    pub fn is_holding(&self) -> bool {
        !self.undo.is_empty()
    }

    /// Hands `look` the pixels of `area`, hidden apps masked.
    pub fn capture<T>(&mut self, area: Rect, apps: &Apps, look: impl FnOnce(Frame) -> Result<T>) -> Result<T> {
        self.with(|backend| {
            let (scenes, mut frame) = backend.capture(area)?;
            scenes.iter().flat_map(|scene| scene.masks(apps)).for_each(|mask| frame.mask(mask));
            look(frame)
        })
    }

    /// The same for a picture that somebody will see, in which a secret that an app shows is masked too.
    pub fn capture_to_show<T>(&mut self, area: Rect, apps: &Apps, look: impl FnOnce(Frame) -> Result<T>) -> Result<T> {
        let scene = if self.with_secrets.is_empty() { Scene::default() } else { self.scene()? };
        let got_one = |window: &&Window| window.pid.is_some_and(|pid| self.with_secrets.contains(&pid));
        let windows: Vec<&Window> =
            scene.windows.iter().filter(|it| it.shown && it.is_main()).filter(got_one).collect();
        let mut masks = Vec::new();
        for window in windows {
            let wish = Wish { contents: true, ..Wish::just(Scope::Shown) };
            match self.reader(Some(window)).and_then(|reader| reader.window(&scene, window, wish)) {
                Ok(tree) => {
                    let showing = tree.nodes.iter().filter(|node| node.role != Role::Password && node.shows_secret());
                    masks.extend(showing.map(|node| node.bounds.unwrap_or(window.outer)));
                }
                Err(_) => masks.push(window.outer),
            }
        }
        self.capture(area, apps, |mut frame| {
            masks.into_iter().for_each(|mask| frame.mask(mask));
            look(frame)
        })
    }

    /// For a Wayland desktop, whose windows cannot be known: hands `look` all of it, and its monitors.
    pub fn capture_unmasked<T>(&self, look: impl FnOnce(Frame, &[Rect]) -> Result<T>) -> Result<T> {
        #[cfg(all(target_os = "linux", feature = "portable"))]
        return super::portable::capture_wayland(look);
        #[cfg(not(all(target_os = "linux", feature = "portable")))]
        {
            drop(look);
            Err(Status::Unavailable
                .because("Screenshots of a Wayland desktop need a build with the `portable` feature."))
        }
    }

    /// The reader of controls, unless `window`'s app has yet to handle its input.
    pub fn reader(&mut self, window: Option<&Window>) -> Result<&mut Reader, Blind> {
        if self.reader.as_ref().is_none_or(Reader::is_closed) {
            let session = self.seat.private.as_ref().map(|private| private.bus());
            let known = self.accessibility_bus();
            self.reader = Reader::open(&self.runtime, known, session).ok();
        }
        let is_behind = |(barrier, window): (&Barrier, &Window)| barrier.is_late && barrier.window.pid == window.pid;
        if self.barrier.as_ref().zip(window).is_some_and(is_behind) {
            return Err(Blind::Frozen);
        }
        self.reader.as_mut().ok_or(Blind::NoBus)
    }

    pub fn accessibility_bus(&mut self) -> Option<String> {
        let named = std::env::var("AT_SPI_BUS_ADDRESS").ok().filter(|_| self.seat.private.is_none());
        named.or_else(|| self.backend.as_mut()?.accessibility_bus())
    }

    pub(super) fn is_connected(&self) -> bool {
        self.backend.is_some()
    }

    pub(super) fn with<T>(&mut self, work: impl FnOnce(&mut dyn Backend) -> Result<T>) -> Result<T> {
        let backend = match &mut self.backend {
            Some(backend) => backend,
            empty => empty.insert(connect(&self.seat, self.choice)?),
        };
        let done = work(backend.as_mut());
        if done.as_ref().is_err_and(|refusal| refusal.status == Status::Unavailable) {
            // The next connection finds this one's journal, and lets go of what it held.
            (self.backend, self.held_since) = (None, None);
            self.undo.clear();
        }
        done
    }
}

fn connect(seat: &Seat, choice: BackendChoice) -> Result<Box<dyn Backend>> {
    seat.check()?;
    match choice {
        #[cfg(target_os = "linux")]
        BackendChoice::Wayland => Ok(Box::new(super::wayland::Wayland::open(seat)?)),
        _ if seat.wayland.is_some() => Err(Seat::unsupported("desktop.backend names a back end for X11.")),
        #[cfg(target_os = "linux")]
        BackendChoice::X11 => Ok(Box::new(super::x11::X11::open(seat)?)),
        #[cfg(any(feature = "portable", not(target_os = "linux")))]
        BackendChoice::Portable => Ok(Box::new(super::portable::Portable::open(seat)?)),
        _ => {
            Err(Status::Unavailable.because("This deskgate was built without the back end that desktop.backend names."))
        }
    }
}
