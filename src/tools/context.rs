//! What a job works with: the desktop, the settings, and what its client has seen and done.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::files::Tally;
use super::sandbox::{self, Attended, Watches};
use super::screen::Refs;
use super::{Imagined, web};
use crate::a11y::NodeId;
use crate::browser::Browsers;
use crate::clock::Clock;
use crate::config::{Home, Settings};
use crate::desktop::{Desktop, Fresh, Person};
use crate::gate::Gate;
use crate::geometry::Point;
use crate::outcome::{Result, Status};
use crate::policy::{App, Standing};
use crate::scene::{InputTarget, Scene, Window, WindowId, WindowKind};

/// How long the focus may be nowhere, or a window manager may hold a grab, in passing.
const PASSING: Duration = Duration::from_millis(400);

/// What one client has seen and done.
#[derive(Default)]
pub struct Session {
    /// The app that it last focused, clicked or saw in front. Its keys go to no other.
    pub(super) front: Option<String>,
    pub(super) refs: Refs,
    /// The last outline that it was given of each window.
    pub(super) outlines: HashMap<WindowId, String>,
    pub(super) last_click: Option<(Point, Instant)>,
    /// Where it put the button down, and on which control.
    pub(super) pressed: Option<(Point, Vec<String>)>,
    /// The process, and the time, if its last input was a save.
    pub(super) saved: Option<(Option<u32>, Instant)>,
    /// The fields of its last `fill_form` that are empty or that their page calls invalid, with their texts.
    pub(super) doubtful_fields: Vec<(NodeId, String)>,
    pub(super) page: Option<Arc<web::Document>>,
    /// How often it has sent input.
    pub inputs: u64,
}

pub struct Context<'a> {
    pub desktop: &'a Mutex<Desktop>,
    pub session: Arc<Mutex<Session>>,
    /// Those under which the step at hand is observed.
    pub settings: Arc<Settings>,
    pub gate: &'a Gate,
    pub clock: &'a Clock,
    pub person: &'a Person,
    pub browsers: &'a Arc<Browsers>,
    pub watches: &'a Arc<Watches>,
    /// A program whose question the call has yet to put to the gate.
    pub paused: Cell<Option<Attended>>,
    pub task: String,
    /// The folder for browser profiles.
    pub profiles: &'a Path,
    /// How many keystrokes the budget has left just now.
    pub keystrokes: u32,
    /// Fails once deskgate is stopped or shuts down.
    pub halted: Box<dyn Fn() -> Result<()> + 'a>,
    /// Set for `policy explain`, which has no screen, starts no server and assumes a sandbox.
    pub imagined: Option<&'a Imagined>,
}

/// All that a plan may use, which is nothing that acts.
pub struct PlanContext<'a> {
    pub settings: &'a Settings,
    call: Option<&'a Context<'a>>,
}

impl<'a> PlanContext<'a> {
    /// For a person's own command, which nothing stops.
    pub fn detached(settings: &'a Settings) -> Self {
        Self { settings, call: None }
    }

    pub fn check(&self) -> Result<()> {
        self.call.map_or(Ok(()), Context::check)
    }

    pub fn explains(&self) -> bool {
        self.call.is_some_and(|call| call.imagined.is_some())
    }

    pub(super) fn has_journal(&self) -> bool {
        (cfg!(target_os = "linux") && self.explains()) || sandbox::has_journal(self.settings)
    }

    /// Whether what can be taken back just runs.
    pub(super) fn goes_by_effect(&self) -> bool {
        self.settings.policy.by_effect && self.has_journal()
    }

    pub(super) fn tally(&self) -> Arc<Mutex<Tally>> {
        self.call.map(Context::tally).unwrap_or_default()
    }

    pub(super) fn home(&self) -> Option<&Home> {
        self.call.map(Context::home)
    }

    pub(super) fn last_page(&self) -> Option<Arc<web::Document>> {
        self.call?.session().page.clone()
    }
}

impl Context<'_> {
    pub fn desktop(&self) -> MutexGuard<'_, Desktop> {
        self.desktop.lock()
    }

    pub fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock()
    }

    pub(super) fn tally(&self) -> Arc<Mutex<Tally>> {
        self.watches.tally(&self.task)
    }

    pub fn home(&self) -> &Home {
        &self.gate.source().home
    }

    /// The windows, once the last input has taken effect.
    pub fn scene(&self) -> Result<Scene> {
        self.scene_with(Fresh::Layout)
    }

    pub(super) fn scene_with(&self, fresh: Fresh) -> Result<Scene> {
        self.catch_up(fresh);
        let mut desktop = self.desktop();
        let mut scene = desktop.scene()?;
        let front =
            scene.focused().filter(|front| scene.lacks_popups && self.standing(&front.app) == Standing::Allowed);
        let menus = front.and_then(|front| Some(desktop.reader(Some(front)).ok()?.unlisted_menus(&scene, front)));
        scene.windows.extend(menus.into_iter().flatten());
        Ok(scene)
    }

    pub fn catch_up(&self, fresh: Fresh) {
        self.desktop().catch_up(fresh, &|| self.check().is_ok());
    }

    pub fn for_plan(&self) -> PlanContext<'_> {
        PlanContext { settings: &self.settings, call: Some(self) }
    }

    /// Fails once the call has been cancelled or stopped, or has run out of time.
    pub fn check(&self) -> Result<()> {
        self.clock.check().and_then(|()| (self.halted)())
    }

    /// For an action that lasts: whether another policy is in force than the one that let it begin.
    pub(super) fn is_outdated(&self) -> Result<bool> {
        Ok(!Arc::ptr_eq(&self.gate.current()?.settings, &self.settings))
    }

    /// Waits without using up the call's time.
    pub fn pause(&self, span: Duration) -> Result<()> {
        let _paused = self.clock.pause();
        self.sleep(span)
    }

    /// Waits for `work`, and drops it as soon as the call must not go on.
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::runtime::Handle::current().block_on(async {
            let mut work = std::pin::pin!(work);
            loop {
                match tokio::time::timeout(Duration::from_millis(25), &mut work).await {
                    Ok(done) => return Ok(done),
                    Err(_) => self.check()?,
                }
            }
        })
    }

    pub fn sleep(&self, span: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = span.checked_sub(start.elapsed()) {
            std::thread::sleep(left.min(Duration::from_millis(20)));
            self.check()?;
        }
        Ok(())
    }

    pub(super) fn standing(&self, app: &App) -> Standing {
        self.settings.policy.apps.standing(app)
    }

    /// If not, the gate will refuse, and there is no point in reading the app's controls.
    pub(super) fn may_drive(&self, aim: &InputTarget) -> bool {
        [&aim.app, &aim.window.app].into_iter().all(|app| self.standing(app) == Standing::Allowed)
    }

    /// The windows that the agent may know of, front first.
    pub(super) fn visible<'s>(&self, scene: &'s Scene) -> impl Iterator<Item = &'s Window> {
        scene.windows.iter().rev().filter(|window| window.is_main() && self.standing(&window.app) != Standing::Hidden)
    }

    /// Notes that the client has been shown which app is in front.
    pub(super) fn saw(&self, scene: &Scene) {
        if let Some(front) = scene.focused() {
            self.session().front = Some(front.app.name.clone());
        }
    }

    /// The windows, and where a click at `at` or else a key would go among them.
    pub(super) fn aim(&self, mut scene: Scene, at: Option<Point>) -> Result<(Scene, InputTarget)> {
        let start = Instant::now();
        loop {
            let (aim, holding) = {
                let mut desktop = self.desktop();
                (desktop.aim(&scene, at), desktop.is_holding())
            };
            let refusal = match aim {
                Ok(Some(aim)) if !aim.grabbed || holding || has_top_menu(&scene, &aim.window) => {
                    return Ok((scene, aim));
                }
                Ok(Some(_)) => Status::AppNotAllowed
                    .because("Another program, or another app's open menu, has taken all input for itself."),
                Ok(None) if at.is_some() => {
                    return Err(Status::AppNotAllowed.because("There is no app's window at that point."));
                }
                Ok(None) => Status::AppNotAllowed.because("No app has the keyboard focus. Use the focus action."),
                Err(refusal) if refusal.status == Status::Stale => refusal,
                Err(refusal) => return Err(refusal),
            };
            if start.elapsed() > PASSING {
                return Err(refusal);
            }
            self.sleep(Duration::from_millis(10))?;
            scene = self.scene()?;
        }
    }
}

/// X does not say who holds a grab. It is taken for an app's own only while the topmost open menu is that app's.
fn has_top_menu(scene: &Scene, window: &Window) -> bool {
    let is_menu =
        |popup: &&Window| popup.kind == WindowKind::Popup && scene.popups(popup.pid).any(|open| open.id == popup.id);
    scene.windows.iter().rfind(is_menu).is_some_and(|menu| menu.pid == window.pid)
}
