//! A window's controls as text, one a line.

use super::target::{in_front, unreadable};
use super::{Context, windows};
use crate::a11y::{Blind, Node, Scope, Tree, Wish};
use crate::outcome::{Block, Reply, Result};
use crate::picture::View;
use crate::policy::{Control, Role};
use crate::scene::{Scene, Window};
use crate::text::{clip, visible};

const MOST_BYTES: usize = 24_000;
const LONGEST_LABEL: usize = 200;
const LONGEST_VALUE: usize = 500;

pub fn run(cx: &Context, wanted: Option<&str>, find: Option<&str>, reply: &mut Reply) -> Result<()> {
    let scene = cx.scene()?;
    let window = wanted.map_or_else(|| in_front(cx, &scene), |wanted| windows::find(cx, &scene, wanted))?;
    let find = find.map(str::to_lowercase).filter(|find| !find.is_empty());
    let trees =
        read(cx, &scene, window, if find.is_some() { Scope::Present } else { Scope::Shown }).map_err(unreadable)?;

    let (mut text, mut count, mut whole) = (String::new(), 0, trees.iter().all(|(_, tree)| tree.complete));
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
            count += 1;
            listed.extend((!window.is_main()).then_some(&node.id));
        }
    }
    cx.saw(&scene);
    reply.set("window", windows::describe(cx, &scene, window));
    reply.set("controls", count);
    reply.set("truncated", !whole);
    reply.blocks.push(Block::Text(if count == 0 { "(no controls)".into() } else { text }));
    Ok(())
}

/// Whether `text` is in the window's title or in any of its controls.
pub fn shows(cx: &Context, scene: &Scene, window: &Window, text: &str) -> bool {
    let text = text.to_lowercase();
    let in_tree = |(_, tree): &(&Window, Tree)| tree.all().any(|(at, node)| says(cx, tree, at, node, &text));
    window.title.to_lowercase().contains(&text)
        || read(cx, scene, window, Scope::Shown).is_ok_and(|trees| trees.iter().any(in_tree))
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
fn read<'s>(
    cx: &Context,
    scene: &'s Scene,
    window: &'s Window,
    scope: Scope,
) -> Result<Vec<(&'s Window, Tree)>, Blind> {
    let mut desktop = cx.desktop();
    let reader = desktop.reader(Some(window))?;
    let wish = |scope| Wish { contents: true, ..Wish::just(scope) };
    let main = reader.window(scene, window, wish(scope))?;
    let menus = scene.popups(window.pid).rev().filter(|_| scene.focus == Some(window.id));
    let menus = menus.filter_map(|menu| Some((menu, reader.window(scene, menu, wish(Scope::Shown)).ok()?)));
    Ok(menus.chain([(window, main)]).collect())
}

/// A password field stays secret while the app shows its text.
fn value<'n>(cx: &Context, control: &Control, node: &'n Node) -> Option<&'n str> {
    let has_value = matches!(node.role, Role::Field | Role::ComboBox | Role::Terminal)
        || (node.role == Role::Item && !node.name.is_empty());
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
        _ if in_sheet => !node.text.is_empty() || node.is_focused(),
        // The parts of a control are in its own line. A web page's rows are layout, and their parts are not.
        Role::Label | Role::Image | Role::Group => {
            tree.owner(at) == at && !tree.control(at).label().is_empty() && node.role != Role::Group
        }
        Role::Item if tree.owner(at) != at || tree.control(at).label().is_empty() => false,
        Role::Item if tree.is_web(at) && tree.below(at).next().is_some() => false,
        Role::Menu | Role::MenuItem if tree.control(at).label().is_empty() => false,
        Role::Slider | Role::Window => false,
        Role::Button if around.is_some_and(|(_, outer)| outer.role == Role::ComboBox) => false,
        role if role.is_operable() => !around.is_some_and(|outer| outer.1.role == role && repeats(outer)),
        Role::StatusBar => !node.name.is_empty() && tree.below(at).all(|(_, part)| part.name != node.name),
        _ => holds_lines(node) || node.role == Role::Canvas,
    }
}
