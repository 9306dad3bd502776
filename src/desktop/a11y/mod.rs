//! Reads controls through AT-SPI. Every reading has a deadline, and whatever is in doubt is [`Blind`].

mod around;
mod bus;
mod find;
mod locate;
mod node;
mod roles;
mod tree;
mod walk;

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use tokio::runtime::Handle;

use self::bus::{ACTION, Asker, Bus, COMPONENT, SELECTION};
pub use self::find::Sight;
use self::locate::{Application, Toolkit, Top};
pub use self::tree::{Node, NodeId, Tree};
pub use self::walk::{Scope, Wish};
use super::{Scene, Window};
use crate::policy::Role;

/// For one control, and for a whole window.
const GLANCE: Duration = Duration::from_millis(1500);
const SURVEY: Duration = Duration::from_secs(3);

const LIBREOFFICE: &str = "soffice.bin";

/// Why something cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blind {
    NoBus,
    NotOnBus,
    Frozen,
    NoMatch,
    /// The app's idea of its own position is off, until the pointer has been in its window.
    Skewed,
    /// A dialog is opening and will get the keys.
    Opening,
}

impl fmt::Display for Blind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoBus => "the desktop has no accessibility bus (at-spi2-core), so no control can be read",
            Self::NotOnBus => "the app does not expose its controls",
            Self::Frozen => "the app does not answer",
            Self::NoMatch | Self::Skewed => "the controls that the app reports do not match its window",
            Self::Opening => "a dialog that is not in front yet would get the key",
        })
    }
}

/// What can be done to a control without the mouse or the keyboard.
#[derive(Clone, Debug)]
pub enum Nudge {
    Focus(NodeId),
    Reveal(NodeId),
    /// Picks the nth of a drop-down's options, which is `option`.
    Choose {
        list: NodeId,
        nth: usize,
        option: NodeId,
    },
}

pub struct Reader {
    runtime: Handle,
    bus: Bus,
    apps: HashMap<u32, Application>,
    /// The last line of ancestors found for the focus, which mostly stays where it is.
    last_focus: Option<Tree>,
    subscribed: bool,
}

impl Reader {
    pub(super) fn open(runtime: &Handle, known: Option<String>, session: Option<String>) -> Result<Self, Blind> {
        let bus = runtime.block_on(async { tokio::time::timeout(SURVEY, Bus::open(known, session)).await });
        let bus = bus.ok().and_then(Result::ok).ok_or(Blind::NoBus)?;
        Ok(Self { runtime: runtime.clone(), bus, apps: HashMap::new(), last_focus: None, subscribed: false })
    }

    pub(super) fn is_closed(&self) -> bool {
        self.bus.is_closed()
    }

    /// Whether the app's tree trails behind its input: pages run in other processes, and LibreOffice queues commands.
    pub fn lags(&self, window: &Window) -> bool {
        window.app.name == LIBREOFFICE
            || window.pid.and_then(|pid| self.apps.get(&pid)).is_some_and(|app| app.toolkit == Toolkit::Chromium)
    }

    /// The controls of a window or an open menu.
    pub fn window(&mut self, scene: &Scene, window: &Window, wish: Wish) -> Result<Tree, Blind> {
        let (top, root) = self.root(scene, window)?;
        let tree = self.ask(SURVEY, async |ask| ask.walk(&top, &root, wish).await);
        if tree.nodes.is_empty() { Err(Blind::Frozen) } else { Ok(tree) }
    }

    /// The controls below a node of an earlier reading.
    pub fn part(&self, of: &Tree, root: &NodeId, wish: Wish) -> Tree {
        self.ask(SURVEY, async |ask| ask.walk(&of.top, root, wish).await)
    }

    /// A control as it is now, with its ancestors. `None` if it is gone.
    pub fn again(&mut self, scene: &Scene, window: &Window, id: &NodeId) -> Result<Option<(Tree, usize)>, Blind> {
        let (top, _) = self.root(scene, window)?;
        self.glance(async |ask| {
            let mut tree = ask.lineage(&top, id).await;
            let at = tree.find(id)?;
            ask.name_from_beside(&mut tree, at).await;
            Some((tree, at))
        })
    }

    /// The state of one control and its value: a field's text up to `limit` characters, or a drop-down's choice.
    pub fn value(&self, of: &Tree, id: &NodeId, limit: usize) -> Option<Node> {
        let read = self.glance(async |ask| {
            let mut node = ask.read(&of.top, id).await?;
            node.text = match node.role {
                Role::ComboBox => ask.choice(&of.top, &node).await,
                // Toolkits answer with one dot for each character.
                _ => ask.text(id, 0, i32::try_from(limit).unwrap_or(i32::MAX)).await,
            };
            if node.role == Role::Password {
                node.text = "•".repeat(node.text.chars().count());
            }
            Some(node)
        });
        read.ok().flatten()
    }

    /// Whether the app says that it did it. Reached only through a permit.
    pub(super) fn nudge(&self, nudge: &Nudge) -> bool {
        const ANYWHERE: u32 = 6;
        let done = self.glance(async |ask| match nudge {
            Nudge::Focus(id) => ask.call(id, COMPONENT, "GrabFocus", &()).await,
            Nudge::Reveal(id) => ask.call(id, COMPONENT, "ScrollTo", &ANYWHERE).await,
            Nudge::Choose { list, nth, option } => match ask.call(list, SELECTION, "SelectChild", &(*nth as i32)).await
            {
                Some(true) => Some(true),
                _ if ask.call::<String>(option, ACTION, "GetName", &0i32).await? == "select" => {
                    ask.call(option, ACTION, "DoAction", &0i32).await
                }
                _ => None,
            },
        });
        done == Ok(Some(true))
    }

    fn top(&mut self, scene: &Scene, window: &Window) -> Result<Top, Blind> {
        let pid = window.pid.ok_or(Blind::NotOnBus)?;
        let app = match self.apps.get(&pid) {
            Some(app) => app.clone(),
            None => {
                let roots = self.glance(async |ask| ask.apps().await)?;
                self.apps.retain(|pid, app| roots.get(pid) == Some(&app.root));
                let root = roots.get(&pid).ok_or(Blind::NotOnBus)?;
                let app = self.glance(async |ask| ask.application(root.clone()).await)?.ok_or(Blind::NotOnBus)?;
                let needs_events =
                    matches!(app.toolkit, Toolkit::Qt | Toolkit::Chromium) || window.app.name == LIBREOFFICE;
                if needs_events && !self.subscribed {
                    self.subscribed = self.glance(async |ask| ask.subscribe().await).is_ok();
                }
                self.apps.entry(pid).or_insert(app).clone()
            }
        };
        let top = self.ask(GLANCE, async |ask| ask.top(&app, window, scene.focus == Some(window.id)).await);
        if top.is_err() && window.is_main() {
            // The pid may belong to a new process by now.
            self.apps.remove(&pid);
        }
        top
    }

    fn ask<T>(&self, limit: Duration, work: impl AsyncFnOnce(&Asker) -> T) -> T {
        self.runtime.block_on(async { work(&self.bus.asker(limit)).await })
    }

    /// As `ask`, for readings that are worth nothing unless they are whole.
    fn glance<T>(&self, work: impl AsyncFnOnce(&Asker) -> T) -> Result<T, Blind> {
        self.ask(GLANCE, async |ask| Some(work(ask).await).filter(|_| !ask.is_late()).ok_or(Blind::Frozen))
    }
}
