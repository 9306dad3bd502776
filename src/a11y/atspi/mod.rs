//! The reader of controls on Linux, which speaks AT-SPI.

mod bus;
mod cells;
mod find;
mod inputs;
mod locate;
mod menus;
mod node;
mod walk;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::runtime::Handle;

use self::bus::{ACTION, Asker, Bus, COMPONENT, DOCUMENT, PROPERTIES, SELECTION, VALUE};
use self::locate::Application;
use super::top::{Toolkit, Top};
use super::{Blind, GLANCE, Node, NodeId, Nudge, SURVEY, Scope, Tree, WHOLE_TEXT, Wish, roles, sight, top, tree};
use crate::gate::Permit;
use crate::policy::{Control, Role};
use crate::process::{FRAME, Threads, flatpak};
use crate::runtime::Local;
use crate::scene::{Scene, Window};

const LIBREOFFICE: &str = "soffice.bin";
const PRIMING_FRAMES: u32 = 4;

pub struct Reader {
    bus: Bus,
    /// The bus itself has the server's runtime, since its events come at any time.
    runtime: Local,
    apps: HashMap<u32, Application>,
    /// The last line of ancestors found for the focus, which mostly stays where it is.
    last_focus: Option<Tree>,
    subscribed: bool,
}

impl Reader {
    /// `known` is the bus's address, if it is known, and `session` that of a private desktop's session bus.
    pub fn open(runtime: &Handle, known: Option<String>, session: Option<String>) -> Result<Self, Blind> {
        let bus = runtime.block_on(async { tokio::time::timeout(SURVEY, Bus::open(known, session)).await });
        let bus = bus.ok().and_then(Result::ok).ok_or(Blind::NoBus)?;
        let runtime = Local::new().map_err(|_| Blind::NoBus)?;
        Ok(Self { runtime, bus, apps: HashMap::new(), last_focus: None, subscribed: false })
    }

    pub fn is_closed(&self) -> bool {
        self.bus.is_closed()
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
            if node.is_date() {
                ask.read_date(&of.top, &mut node).await;
                return Some(node);
            }
            node.text = match node.role {
                Role::ComboBox => ask.choice(&of.top, &node).await,
                Role::Slider => ask.position(id).await,
                Role::List => {
                    let options = ask.walk(&of.top, id, Wish::just(Scope::Folded)).await.nodes.into_iter();
                    options.filter(|it| it.role == Role::Item && it.is_selected()).map(|it| it.name).join("\n")
                }
                Role::Button => node.attached.clone().unwrap_or_default(),
                Role::Password => "•".repeat(ask.length(id).await.unsigned_abs() as usize),
                _ => ask.text(id, 0, i32::try_from(limit).unwrap_or(i32::MAX)).await,
            };
            // A rich text field only marks where its paragraphs are.
            if node.role == Role::Field && node.text.chars().all(|c| c == '\u{fffc}') && !node.text.is_empty() {
                let paragraphs = ask.children(id).await;
                let texts = join_all(paragraphs.iter().map(|it| ask.text(it, 0, WHOLE_TEXT))).await;
                node.text = texts.iter().map(|text| text.trim_end_matches('\n')).join("\n");
            }
            if node.role == Role::Field && node.is_focused() && !node.text.is_empty() {
                ask.read_caret(&mut node).await;
            }
            Some(node)
        });
        read.ok().flatten()
    }

    /// Whether the app says that it did it.
    pub fn nudge<A>(&self, nudge: &Nudge, _: &Permit<A>) -> bool {
        const ANYWHERE: u32 = 6;
        let done = self.glance(async |ask| match nudge {
            Nudge::Focus(id) => ask.call(id, COMPONENT, "GrabFocus", &()).await,
            Nudge::Reveal(id) => ask.call(id, COMPONENT, "ScrollTo", &ANYWHERE).await,
            Nudge::Cursor(sheet, cell) => {
                ask.call::<bool>(sheet, SELECTION, "ClearSelection", &()).await?;
                ask.call(&ask.cell(sheet, *cell).await?, COMPONENT, "GrabFocus", &()).await
            }
            Nudge::Slide(id, to) => {
                let value = (VALUE, "CurrentValue", zbus::Variant::from(*to));
                ask.call::<()>(id, PROPERTIES, "Set", &value).await.map(|()| true)
            }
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

    /// The field or sheet of a window in which the most is selected, whatever has the focus.
    pub fn largest_selection(&self, window: &Tree) -> Option<Control> {
        let holds_text = |node: &Node| node.role == Role::Sheet || (node.role == Role::Field && !node.is_date());
        let mut tree = window.clone();
        let reading = async |ask: &Asker<'_>| {
            join_all(tree.nodes.iter_mut().filter(|node| holds_text(node)).map(|node| ask.read_caret(node))).await
        };
        self.glance(reading).ok()?;
        let largest = tree.all().filter(|(_, node)| holds_text(node)).max_by_key(|(_, node)| node.selection.0);
        Some(largest.map(|(at, _)| tree.control(at)).unwrap_or_default())
    }

    /// The text of all the paragraphs that run on from and to this one, and whether that is all of them.
    pub fn paragraphs(&self, one: &NodeId) -> (String, bool) {
        const FLOWS_TO: u32 = 10;
        const FLOWS_FROM: u32 = 11;
        self.ask(SURVEY * 3, async |ask| {
            let (mut next, mut lines) = (one.clone(), Vec::new());
            while let Some(before) = ask.related(&next, FLOWS_FROM).await {
                next = before;
            }
            loop {
                let (line, after) = tokio::join!(ask.text(&next, 0, WHOLE_TEXT), ask.related(&next, FLOWS_TO));
                lines.push(line);
                let Some(after) = after else { return (lines.join("\n"), !ask.is_late()) };
                next = after;
            }
        })
    }

    /// The list that a drop-down opens, if that is not inside it.
    pub fn controlled_by(&self, id: &NodeId) -> Option<NodeId> {
        const CONTROLLER_FOR: u32 = 3;
        self.ask(GLANCE, async |ask| ask.related(id, CONTROLLER_FOR).await)
    }

    /// Whether the items of closed menus, and so their shortcuts, can be read.
    pub fn lists_shortcuts(&self) -> bool {
        true
    }

    /// The address of the page that this is.
    pub(super) fn address(&self, page: &NodeId) -> Option<String> {
        let named = async |ask: &Asker<'_>, name| ask.call::<String>(page, DOCUMENT, "GetAttributeValue", &name).await;
        self.ask(GLANCE, async |ask| [named(ask, "DocURL").await, named(ask, "URI").await])
            .into_iter()
            .flatten()
            .find(|address| !address.is_empty())
    }

    fn top(&mut self, scene: &Scene, window: &Window) -> Result<Top, Blind> {
        let pid = window.pid.ok_or(Blind::NotOnBus)?;
        let app = match self.apps.get(&pid) {
            Some(app) => app.clone(),
            None => {
                let roots = self.glance(async |ask| ask.apps().await)?;
                self.apps.retain(|pid, app| root_of(&roots, *pid) == Some(&app.root));
                let root = root_of(&roots, pid).ok_or(Blind::NotOnBus)?;
                let app = self.glance(async |ask| ask.application(root.clone()).await)?.ok_or(Blind::NotOnBus)?;
                let needs_events =
                    !matches!(app.toolkit, Toolkit::Atk | Toolkit::Gtk4) || window.app.name == LIBREOFFICE;
                if needs_events && !self.subscribed {
                    self.subscribed = self.glance(async |ask| ask.subscribe().await).is_ok();
                }
                if !matches!(app.toolkit, Toolkit::Gtk4 | Toolkit::Qt) {
                    self.ask(GLANCE, async |ask| ask.go_direct(&app.root, pid).await);
                }
                if app.toolkit == Toolkit::Chromium {
                    self.ask(GLANCE, async |ask| ask.leave_a_client(&app.root).await);
                }
                self.apps.entry(pid).or_insert(app).clone()
            }
        };
        let top = self.ask(GLANCE, async |ask| ask.top(&app, window, scene.focus == Some(window.id)).await);
        if top.is_err() && window.is_main() {
            // The pid may belong to a new process by now.
            self.apps.remove(&pid);
        } else if let Some(top) = top.as_ref().ok().filter(|top| !app.is_primed && top.toolkit == Toolkit::Gecko)
            && self.ask(SURVEY, async |ask| ask.prime(top).await)
        {
            let_answer(Some(pid), PRIMING_FRAMES);
            self.apps.insert(pid, Application { is_primed: true, ..app });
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

/// A Flatpak app reaches the bus through a proxy, which is another process of the same instance.
fn root_of(roots: &HashMap<u32, NodeId>, pid: u32) -> Option<&NodeId> {
    roots.get(&pid).or_else(|| {
        let instance = flatpak(pid, "instance-id")?;
        let is_proxy = |(other, _): &(&u32, _)| flatpak(**other, "instance-id").as_ref() == Some(&instance);
        roots.iter().filter(is_proxy).exactly_one().ok().map(|(_, root)| root)
    })
}

/// Waits for a browser that has passed a question on to its pages.
fn let_answer(pid: Option<u32>, frames: u32) {
    let (mut threads, start) = (pid.map(Threads::of).unwrap_or_default(), Instant::now());
    let mut await_idle = || threads.await_idle(&|| start.elapsed() < GLANCE);
    await_idle();
    for _ in 0..frames {
        std::thread::sleep(FRAME);
        await_idle();
    }
}
