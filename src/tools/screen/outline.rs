//! A window's controls as text, one a line.

use std::collections::HashMap;

use itertools::Itertools;

use super::arguments::ReadUi;
use super::target::{in_front, once_started, unreadable_window};
use super::{Context, windows};
use crate::a11y::{Blind, Node, Scope, Tree, Wish};
use crate::outcome::{Block, Reply, Result};
use crate::picture::View;
use crate::policy::{Control, Role};
use crate::scene::{Scene, Window};
use crate::text::{clip, quoted, visible};

const MOST_BYTES: usize = 24_000;
const LONGEST_LABEL: usize = 200;
const LONGEST_VALUE: usize = 500;

pub fn run(cx: &Context, given: &ReadUi, reply: &mut Reply) -> Result<()> {
    let find = given.find.as_deref().map(str::to_lowercase).filter(|find| !find.is_empty());
    let scope = if find.is_some() { Scope::Present } else { Scope::Shown };
    let (scene, trees) =
        read_when_ready(cx, given.window.as_deref(), Wish { whole_texts: find.is_some(), ..Wish::just(scope) })?;
    let mut whole = trees.iter().all(|(_, tree)| tree.complete && !(find.is_some() && tree.has_rows_out_of_view()));
    let mut text = String::new();
    let mut listed = Vec::new();
    for (window, tree) in &trees {
        // An open menu's items may be in the window's tree as well.
        let unlisted = tree.all().filter(|(at, node)| is_worth_a_line(tree, *at, node) && !listed.contains(&&node.id));
        for (at, node) in unlisted.collect::<Vec<_>>() {
            if find.as_ref().is_some_and(|find| !matches(cx, tree, at, node, find)) {
                continue;
            }
            if text.len() > MOST_BYTES {
                whole = false;
                break;
            }
            let depth = tree.upwards(at).skip(1).filter(|(_, above)| find.is_none() && holds_lines(above)).count();
            text += &format!("{}{}\n", " ".repeat(depth), line(cx, &scene, window, tree, at));

            listed.extend((!window.is_main()).then_some(&node.id));
        }
    }
    let count = text.lines().count();
    cx.saw(&scene);
    if let Some((window, tree)) = trees.last() {
        reply.set("window", windows::describe(cx, &scene, window));
        let unread = tree.unread(find.is_some());
        if !unread.is_empty() {
            reply.set("warning", unread.join(" "));
        }
        if find.is_none() {
            let outlines = &mut cx.session().outlines;
            outlines.retain(|id, _| scene.window(*id).is_some());
            let before = outlines.insert(window.id, text.clone()).filter(|_| given.changes == Some(true) && whole);
            given.changes.iter().for_each(|_| reply.set("changes", before.is_some()));
            text = before.map_or(text.clone(), |before| changes(&before, &text));
        }
    }
    reply.set("controls", count);
    reply.set("truncated", !whole);
    reply.blocks.push(Block::Text(if text.is_empty() { "(no controls)".into() } else { text }));
    Ok(())
}

/// The lines that are new or different, and then the refs that have only moved and those that are gone.
fn changes(before: &str, now: &str) -> String {
    fn parts(line: &str) -> (&str, (&str, &str)) {
        let (name, rest) = line.trim_start().split_once(' ').unwrap_or_default();
        (name, rest.rsplit_once(" @").filter(|(_, place)| !place.contains('"')).unwrap_or((rest, "")))
    }
    let (mut old, mut moved): (HashMap<_, _>, _) = (before.lines().map(parts).collect(), Vec::new());
    let mut lines = Vec::new();
    for line in now.lines() {
        let (name, (what, place)) = parts(line);
        match old.remove(name) {
            Some((was, there)) if was == what => moved.extend((there != place).then_some(name)),
            _ => lines.push(line.trim_start().to_owned()),
        }
    }
    let gone: Vec<&str> = before.lines().map(|line| parts(line).0).filter(|name| old.contains_key(name)).collect();
    for (what, names) in [("moved", moved), ("gone", gone)] {
        lines.extend((!names.is_empty()).then(|| format!("{what}: {}", names.join(" "))));
    }
    if lines.is_empty() { "(no changes)".into() } else { lines.join("\n") }
}

/// Why `text` is not known to be in the window's title or in any of its controls. `None` if it is there.
pub fn lacks(cx: &Context, scene: &Scene, window: &Window, text: &str) -> Option<String> {
    let lower = text.to_lowercase();
    if window.title.to_lowercase().contains(&lower) {
        return None;
    }
    let trees = match read(cx, scene, window, Wish { whole_texts: true, ..Wish::just(Scope::Shown) }) {
        Ok(trees) => trees,
        Err(why) => return Some(format!("the window cannot be read, since {why}: only a screenshot shows its text")),
    };
    if trees.iter().any(|(_, tree)| tree.all().any(|(at, node)| says(cx, tree, at, node, &lower))) {
        return None;
    }
    let unread = trees.iter().flat_map(|(_, tree)| tree.unread(false)).join(" ");
    Some(match unread.strip_suffix('.') {
        None => format!("the window does not show {}", quoted(text)),
        Some(unread) => format!("{} is not in what can be read of the window. {unread}", quoted(text)),
    })
}

/// As `read`, of the `wanted` window or the one in front. An app that is starting gets some time.
pub fn read_when_ready(cx: &Context, wanted: Option<&str>, wish: Wish) -> Result<(Scene, Vec<(Window, Tree)>)> {
    once_started(cx, || {
        let scene = cx.scene()?;
        let window = wanted.map_or_else(|| in_front(cx, &scene), |wanted| windows::find(cx, &scene, wanted))?;
        let trees = read(cx, &scene, window, wish).map_err(|why| unreadable_window(window, why))?;
        Ok((scene, trees))
    })
}

/// `e7 field "Title" = "Notes" focused @410,220`
pub fn line(cx: &Context, scene: &Scene, window: &Window, tree: &Tree, at: usize) -> String {
    let (control, node) = (tree.control(at), tree.nodes.get(at).cloned().unwrap_or_default());
    let quote = |text: &str, limit| format!("\"{}\"", visible(&clip(text, limit)).replace('"', "\\\""));
    let mut parts = vec![cx.session().refs.name(window, tree, at), control.role.to_string()];
    parts.extend(Some(control.label()).filter(|label| !label.is_empty()).map(|label| quote(label, LONGEST_LABEL)));
    if control.role.is_command() && !control.text.is_empty() && !control.label().contains(&control.text) {
        parts.push(format!("showing {}", quote(&control.text, LONGEST_LABEL)));
    }
    parts.extend(value(cx, &control, &node).map(|value| format!("= {}", quote(value, LONGEST_VALUE))));
    let shown = tree.is_shown(&node);
    let states = [
        (node.is_checked(), "checked"),
        (node.is_selected(), "selected"),
        (node.is_focused() && node.role != Role::Tab, "focused"),
        (!node.is_enabled() && node.role.is_operable(), "disabled"),
        (!shown, "offscreen"),
    ];
    parts.extend(states.into_iter().filter(|(has, _)| *has).map(|(_, state)| state.to_owned()));
    let bounds = node.bounds.filter(|_| shown && !tree.is_skewed()).and_then(|bounds| bounds.overlap(scene.screen));
    let centre = bounds.map(|bounds| View::of(scene.screen).spot(bounds.centre()));
    parts.extend(centre.map(|[x, y]| format!("@{x},{y}")));
    parts.join(" ")
}

/// The window's open menus, innermost first, and the window.
fn read(cx: &Context, scene: &Scene, window: &Window, wish: Wish) -> Result<Vec<(Window, Tree)>, Blind> {
    let (mut desktop, wish) = (cx.desktop(), Wish { contents: true, ..wish });
    let reader = desktop.reader(Some(window))?;
    let main = reader.window(scene, window, wish)?;
    let menus = scene.popups(window.pid).rev().filter(|_| scene.focus == Some(window.id));
    let menus = menus.filter_map(|menu| {
        Some((menu.clone(), reader.window(scene, menu, Wish { scope: Scope::Shown, ..wish }).ok()?))
    });
    Ok(menus.chain([(window.clone(), main)]).collect())
}

/// A password field stays secret while the app shows its text.
fn value<'n>(cx: &Context, control: &Control, node: &'n Node) -> Option<&'n str> {
    let has_value = matches!(node.role, Role::Field | Role::ComboBox | Role::Terminal | Role::Slider)
        || (node.role == Role::Item && !node.name.is_empty() && !control.in_page);
    let shown = has_value
        && !node.text.is_empty()
        && !(node.role == Role::Field && cx.settings.lexicon.is_password_field(control.label()));
    shown.then_some(&node.text)
}

fn says(cx: &Context, tree: &Tree, at: usize, node: &Node, text: &str) -> bool {
    let control = tree.control(at);
    [control.label(), &control.text, value(cx, &control, node).unwrap_or_default()]
        .iter()
        .any(|part| part.to_lowercase().contains(text))
}

fn matches(cx: &Context, tree: &Tree, at: usize, node: &Node, find: &str) -> bool {
    node.role.to_string() == find || says(cx, tree, at, node, find)
}

fn holds_lines(node: &Node) -> bool {
    node.parent.is_some()
        && matches!(node.role, Role::Dialog | Role::List | Role::Sheet | Role::Form | Role::MenuBar | Role::Document)
}

fn is_worth_a_line(tree: &Tree, at: usize, node: &Node) -> bool {
    let around = node.parent.and_then(|parent| tree.upwards(parent).find(|(_, above)| above.role.is_operable()));
    let in_sheet = tree.within(at, Role::Sheet).is_some_and(|sheet| sheet != at);
    let repeats = |(outer, _): (usize, &Node)| tree.control(outer).label() == tree.control(at).label();
    match node.role {
        _ if tree.date_around(at).is_some_and(|date| date != at) => false,
        _ if in_sheet => !node.text.is_empty() || node.is_focused(),
        // The parts of a control are in its own line. A web page's rows are layout, and their parts are not.
        Role::Label if names_next(tree, at) => false,
        Role::Label | Role::Image | Role::Group => {
            tree.owner(at) == at && !tree.control(at).label().is_empty() && node.role != Role::Group
        }
        Role::Item if tree.owner(at) != at || tree.control(at).label().is_empty() => false,
        Role::Item if tree.is_web(at) && tree.below(at).next().is_some() => false,
        Role::Menu | Role::MenuItem if tree.control(at).label().is_empty() => false,
        Role::Slider => node.is_scale() && !node.name.is_empty(),
        Role::Window => false,
        Role::Button if around.is_some_and(|(_, outer)| outer.role == Role::ComboBox) => false,
        role if role.is_operable() => !around.is_some_and(|outer| outer.1.role == role && repeats(outer)),
        Role::StatusBar => !node.name.is_empty() && tree.below(at).all(|(_, part)| part.name != node.name),
        _ => holds_lines(node) || (node.role == Role::Canvas && node.bounds.is_some_and(|it| !it.is_empty())),
    }
}

/// Whether a page's label says only what the line of the field after it does.
fn names_next(tree: &Tree, at: usize) -> bool {
    let next = tree.all().skip(at + 1).take(2).find(|(_, node)| node.role.is_operable() && !node.role.is_command());
    tree.is_web(at) && next.is_some_and(|(next, _)| tree.control(next).label() == tree.control(at).label())
}
