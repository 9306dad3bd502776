//! From a coordinate, a ref or a label to a control and a point on the screen.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::job::{Place, Preparation, Then};
use super::ops::Target;
use super::{Context, Step};
use crate::a11y::{Blind, Cell, Node, NodeId, Nudge, Scope, Tree, Wish};
use crate::desktop::Action;
use crate::geometry::Point;
use crate::outcome::{Cause, Refusal, Result, Status, invalid};
use crate::picture::{Spot, View};
use crate::policy::{Control, Role, Standing};
use crate::process;
use crate::scene::{Scene, Window, WindowId};
use crate::text::{quoted, suggestion};

/// The oldest refs are forgotten beyond this many.
const MOST_REFS: usize = 20_000;
const SHORT_OPTION: i32 = 32;
const STARTING: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Named {
    window: WindowId,
    node: NodeId,
    /// The role and the words that the agent was shown.
    was: String,
}

/// The refs that one client has been given. A control keeps its ref for as long as it keeps its label.
#[derive(Default)]
pub struct Refs {
    by_number: BTreeMap<usize, Named>,
    numbers: HashMap<Named, usize>,
}

impl Refs {
    pub fn name(&mut self, window: &Window, tree: &Tree, at: usize) -> String {
        // A sheet makes its cells anew at each look, so they are known by their address in it.
        let node = tree.nodes.get(tree.within(at, Role::Sheet).unwrap_or(at));
        let node = node.map(|node| node.id.clone()).unwrap_or_default();
        let named = Named { window: window.id, node, was: words(tree, at) };
        let next = self.by_number.last_key_value().map_or(1, |(last, _)| last + 1);
        let number = *self.numbers.entry(named.clone()).or_insert(next);
        self.by_number.insert(number, named);
        if self.by_number.len() > MOST_REFS
            && let Some((_, oldest)) = self.by_number.pop_first()
        {
            self.numbers.remove(&oldest);
        }
        format!("e{number}")
    }
}

fn words(tree: &Tree, at: usize) -> String {
    let Some(node) = tree.nodes.get(at) else { return String::new() };
    match node.role {
        // These have their value for a name in some toolkits.
        Role::ComboBox | Role::Field => String::new(),
        role if node.name.is_empty() && (role.is_command() || role == Role::Item) => {
            format!("{role} {}", tree.control(at).text)
        }
        role => format!("{role} {}", node.name),
    }
}

/// A control that a ref or label stands for.
#[derive(Clone)]
pub struct Found {
    pub window: Window,
    pub tree: Rc<Tree>,
    pub at: usize,
}

impl Found {
    pub fn node(&self) -> Node {
        self.tree.nodes.get(self.at).cloned().unwrap_or_default()
    }

    pub fn control(&self) -> Control {
        self.tree.control(self.at)
    }

    /// As it is now, since it may have been scrolled.
    pub fn afresh(&self, cx: &Context, scene: &Scene) -> Self {
        let window = scene.window(self.window.id).unwrap_or(&self.window).clone();
        let fresh = cx.desktop().reader(Some(&window)).and_then(|reader| reader.again(scene, &window, &self.node().id));
        fresh.ok().flatten().map_or_else(|| self.clone(), |(tree, at)| Self { window, tree: tree.into(), at })
    }

    /// The middle of the part of it that can be seen.
    pub fn point(&self, scene: &Scene) -> Option<Point> {
        let node = self.tree.nodes.get(self.at).filter(|node| self.tree.is_shown(node))?;
        let clips = self.tree.upwards(self.at).filter(|(_, above)| {
            self.window.is_main() && matches!(above.role, Role::List | Role::Sheet | Role::Document)
        });
        let mut frames = clips.filter_map(|(_, above)| above.bounds).chain([self.window.bounds, scene.screen]);
        let part = frames.try_fold(node.bounds?, |part, frame| part.overlap(frame))?;
        // A scroll bar may lie over the middle of a short option.
        let is_option = node.parent.and_then(|parent| self.tree.nodes.get(parent)).is_some_and(Node::is_list_box);
        Some(if is_option && part.w < SHORT_OPTION { Point { x: part.x + 2, ..part.centre() } } else { part.centre() })
    }
}

pub enum Located {
    At(Point, Option<NodeId>),
    /// This has to happen first.
    After(Box<Step>),
}

pub fn locate(cx: &Context, place: &mut Place, scene: &Scene, target: &Target) -> Result<Located> {
    let found = match target {
        Target::Here => {
            let here = place.progress.here.map_or_else(|| cx.desktop().pointer(), Ok)?;
            return Ok(Located::At(*place.progress.here.insert(here), None));
        }
        Target::Spot(spot) => return Ok(Located::At(View::of(scene.screen).point(*spot)?, None)),
        Target::Share(Spot(x, y)) => {
            let view = View::of(scene.screen);
            let along = |share: i32, whole: i32| share.saturating_mul(whole).div_euclid(1000);
            return Ok(Located::At(view.point(Spot(along(*x, view.width), along(*y, view.height)))?, None));
        }
        Target::Ref(name) => by_ref(cx, scene, name)?,
        Target::Label(label, role) => by_label(cx, scene, label, *role)?,
    };
    reach(cx, place, scene, &found)
}

/// The point at which a control can be clicked, or what it takes to get it there.
pub fn reach(cx: &Context, place: &mut Place, scene: &Scene, found: &Found) -> Result<Located> {
    let (window, node) = (&found.window, found.node());
    let point = found.point(scene).filter(|_| window.shown);
    let covered =
        point.is_none() || cx.desktop().aim(scene, point).ok().flatten().is_none_or(|aim| aim.window.id != window.id);
    let mut prepare = |how: Preparation, step: Step| {
        place.then = Then::Prepared(how);
        Ok(Located::After(Box::new(step.preparing())))
    };
    if covered && window.is_main() && scene.focus != Some(window.id) && !place.prepared.contains(&Preparation::Raise) {
        return prepare(Preparation::Raise, Step::input("focus", scene, window, Action::Activate(window.clone())));
    }
    match point {
        // What is under a point is read down to a sheet, and not to its cells.
        Some(point) => {
            let sheet = found.tree.within(found.at, Role::Sheet).and_then(|sheet| found.tree.nodes.get(sheet));
            Ok(Located::At(point, Some(sheet.map_or(node.id, |sheet| sheet.id.clone()))))
        }
        None if !place.prepared.contains(&Preparation::Reveal)
            && scene.focused().is_some_and(|front| front.pid == window.pid) =>
        {
            let (scene, aim) = cx.aim(scene.clone(), None)?;
            prepare(Preparation::Reveal, Step::nudge("scroll", &scene, &aim, Nudge::Reveal(node.id)))
        }
        None => {
            Err(Status::Stale
                .because(format!("{} is not on the screen. Scroll to it, or open its menu.", found.control())))
        }
    }
}

pub fn by_ref(cx: &Context, scene: &Scene, name: &str) -> Result<Found> {
    let number = name.trim().strip_prefix('e').and_then(|number| number.parse().ok());
    let named = number.and_then(|number: usize| cx.session().refs.by_number.get(&number).cloned());
    let named = named.ok_or_else(|| {
        Status::NotFound.because(format!("There is no ref {}. Refs come from read_ui.", quoted(name)))
    })?;
    let stale = || Status::Stale.because(format!("The ref {name} no longer names the control that read_ui showed."));
    let window =
        scene.window(named.window).filter(|window| cx.standing(&window.app) != Standing::Hidden).ok_or_else(stale)?;
    let read = cx.desktop().reader(Some(window)).and_then(|reader| reader.again(scene, window, &named.node));
    match read {
        Ok(Some((tree, at))) if words(&tree, at) == named.was => {
            Ok(Found { window: window.clone(), tree: tree.into(), at })
        }
        Ok(Some((sheet, at))) if sheet.within(at, Role::Sheet) == Some(at) => {
            let cell = named.was.split(' ').find_map(Cell::named);
            let wish = Wish { contents: true, cell, ..Wish::just(Scope::Shown) };
            let tree = cx.desktop().reader(None).map_err(unreadable)?.part(&sheet, &named.node, wish);
            let at = (0..tree.nodes.len()).find(|at| words(&tree, *at) == named.was).ok_or_else(stale)?;
            Ok(Found { window: window.clone(), tree: tree.into(), at })
        }
        Err(Blind::Frozen) => Err(unreadable(Blind::Frozen)),
        _ => Err(stale()),
    }
}

/// Searches the open menus, innermost first, and then the window in front.
pub fn by_label(cx: &Context, scene: &Scene, label: &str, role: Option<Role>) -> Result<Found> {
    let front = in_front(cx, scene)?;
    let (mut seen, mut unread) = (Vec::new(), Vec::new());
    for window in scene.popups(front.pid).rev().chain([front]) {
        let scope = if window.is_main() { Scope::Present } else { Scope::Shown };
        let wish = Wish { contents: true, cell: Cell::named(label), ..Wish::just(scope) };
        let tree = match cx.desktop().reader(Some(window)).and_then(|reader| reader.window(scene, window, wish)) {
            Ok(tree) => tree,
            Err(why) if window.is_main() => return Err(unreadable_window(window, why)),
            Err(_) => {
                unread.push("An open menu cannot be read.");
                continue;
            }
        };
        let rank = |at: usize, node: &Node| {
            let control = tree.control(at);
            (
                tree.is_shown(node),
                node.role.is_operable() || control.read_only || (control.acts && node.role != Role::Label),
            )
        };
        // An open menu is named after the item that opened it, which is in the window or menu before.
        let is_wanted = |node: &Node| node.parent.is_some() && role.is_none_or(|role| node.role == role);
        let matches = labelled(&tree, label, is_wanted).into_iter();
        let mut matches: Vec<_> = matches.filter_map(|at| Some((rank(at, tree.nodes.get(at)?), at))).collect();
        // A field's label is shown next to it, and both have the name.
        let best = matches.iter().map(|(rank, _)| (rank.1, rank.0)).max();
        matches.retain(|(rank, _)| Some((rank.1, rank.0)) == best);
        let matches: Vec<usize> = matches.into_iter().map(|(_, at)| at).collect();
        if let Some(at) = one_of(cx, scene, window, &tree, label, &matches)? {
            return Ok(Found { window: window.clone(), tree: tree.into(), at });
        }
        unread.extend(tree.unread(true));
        seen.extend(tree.nodes.into_iter().map(|node| node.name));
    }
    let refusal = match role {
        Some(role) => {
            Status::NotFound.because(format!("The window in front has no {role} labelled {}.", quoted(label)))
        }
        None => not_found(label, seen.iter().map(String::as_str)),
    };
    Err(if unread.is_empty() {
        refusal
    } else {
        refusal.followed_by(&format!("It may be in what was not read. {}", unread.join(" ")))
    })
}

/// An option of the drop-down list that is open, even if it is scrolled away.
pub fn option_in_popup(cx: &Context, label: &str) -> Result<Option<Found>> {
    let (scene, wish) = (cx.scene()?, Wish { contents: true, ..Wish::just(Scope::Present) });
    let option = |popup: &Window| {
        let tree = cx.desktop().reader(Some(popup)).and_then(|reader| reader.window(&scene, popup, wish)).ok()?;
        let at = *labelled(&tree, label, |node| node.parent.is_some()).first()?;
        Some(Found { window: popup.clone(), tree: tree.into(), at })
    };
    Ok(scene.popups(in_front(cx, &scene)?.pid).rev().find_map(option))
}

/// The window in front, if the agent may know of it.
pub fn in_front<'s>(cx: &Context, scene: &'s Scene) -> Result<&'s Window> {
    let front = scene.focused().filter(|front| cx.standing(&front.app) != Standing::Hidden);
    front.ok_or_else(|| Status::NotFound.because("No window that you may see is in front. Use the focus action."))
}

/// The controls that have this label, as a user would read it.
pub fn labelled(tree: &Tree, label: &str, wanted: impl Fn(&Node) -> bool) -> Vec<usize> {
    let label = plain(label);
    let has_label = |at: usize| {
        let control = tree.control(at);
        [control.label(), &control.text].into_iter().any(|text| plain(text) == label)
            && (!label.is_empty() || control.label().is_empty())
    };
    let candidates = tree.all().filter(|(_, node)| {
        node.role.is_operable() || matches!(node.role, Role::Label | Role::Image) || !node.name.is_empty()
    });
    let owner = |at| if tree.within(at, Role::Sheet).is_some() { at } else { tree.owner(at) };
    let labelled = candidates.filter(|(at, node)| node.role != Role::Window && has_label(*at));
    let mut found: Vec<usize> = labelled.map(|(at, _)| owner(at)).collect();
    found.dedup();
    found.retain(|at| tree.nodes.get(*at).is_some_and(&wanted));
    // Toolkits nest a control in another of the same name.
    let outer = found.clone();
    found.retain(|at| !tree.below(*at).any(|(inner, node)| node.role.is_operable() && outer.contains(&inner)));
    found
}

/// The only match, if there is one. Several are an error that lists them.
pub fn one_of(
    cx: &Context,
    scene: &Scene,
    window: &Window,
    tree: &Tree,
    label: &str,
    matches: &[usize],
) -> Result<Option<usize>> {
    if matches.len() < 2 {
        return Ok(matches.first().copied());
    }
    let lines: Vec<String> =
        matches.iter().take(20).map(|at| super::outline::line(cx, scene, window, tree, *at)).collect();
    let (count, all) = (matches.len(), lines.join("; "));
    let what = format!("{count} controls are labelled {}. Give one by its ref: {all}.", quoted(label));
    Err(invalid(what).with("candidates", lines))
}

pub fn not_found<'a>(label: &str, known: impl IntoIterator<Item = &'a str>) -> Refusal {
    let what = format!("Nothing in the window in front is labelled {}.{}", quoted(label), suggestion(label, known));
    Status::NotFound.because(what)
}

/// Reads again for a while, if the app may only be starting.
pub fn once_started<T>(cx: &Context, mut read: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match read() {
            Err(refusal) if refusal.cause == Some(Cause::Starting) && start.elapsed() < STARTING => {
                cx.sleep(STARTING / 50)?
            }
            done => return done,
        }
    }
}

pub fn unreadable_window(window: &Window, why: Blind) -> Refusal {
    match window.pid.is_some_and(process::is_starting) && why != Blind::NoBus {
        true => unreadable(why).preceded_by("The app may still be starting.").caused_by(Cause::Starting),
        false => unreadable(why),
    }
}

pub fn unreadable(why: Blind) -> Refusal {
    let status = if why == Blind::Frozen { Status::Timeout } else { Status::Unavailable };
    status
        .because(format!("The window's controls cannot be read: {why}. Use screenshots and coordinates."))
        .caused_by(Cause::Unreadable)
}

/// A label without case, mnemonic marks, and the punctuation that ends it.
pub fn plain(label: &str) -> String {
    let words: Vec<&str> = label.split_whitespace().collect();
    let label = words.join(" ").to_lowercase().replace('_', "").replace('’', "'");
    let bare = label.trim_end_matches([':', '：', '*', '…', '.', ' ']);
    if bare.is_empty() { label.clone() } else { bare.to_owned() }
}
