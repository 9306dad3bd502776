//! The windows in sway's tree. It has no menus, panels or notifications.

use swayipc::{Node, NodeType, ShellType};

use crate::desktop::wayland::survey::{Survey, Told};
use crate::geometry::{Point, Rect};
use crate::scene::WindowKind;

/// A window with its layer: tiled, floating, or filling the screen.
type Layered = (u8, Told);

pub fn rect(swayipc::Rect { x, y, width, height, .. }: swayipc::Rect) -> Rect {
    Rect::new(x, y, width, height)
}

pub fn survey(root: &Node, at: Option<Point>) -> Survey {
    let (mut found, mut focus) = (Vec::new(), None);
    let is_real = |output: &&Node| output.name.as_deref() != Some("__i3");
    for workspace in root.nodes.iter().flat_map(|output| &output.nodes) {
        gather(workspace, 0, &mut found, &mut focus);
    }
    found.sort_by_key(|(layer, _)| *layer);
    let owners: Vec<(u64, i64)> = found.iter().map(|(_, told)| (told.id, told.pid)).collect();
    for (layer, told) in &mut found {
        // sway lets dialogs float, and does not say which windows those are.
        if *layer == 1 && owners.iter().any(|(id, pid)| *pid == told.pid && *id < told.id) {
            told.kind = WindowKind::Dialog;
        }
    }
    let windows: Vec<Told> = found.into_iter().map(|(_, told)| told).collect();
    let top = at.and_then(|at| windows.iter().rfind(|told| told.shown && Rect::from(told.frame).contains(at)));
    // Nothing has the focus while a launcher or the lock screen takes all keys.
    let is_free = root.iter().any(|node| node.focused);
    let under =
        top.filter(|told| is_free && at.is_some_and(|at| Rect::from(told.bounds).contains(at))).map(|told| told.id);
    let monitors = root.nodes.iter().filter(is_real).map(|output| rect(output.rect).into()).collect();
    Survey { windows, monitors, focus, under, lacks_popups: true, ..Survey::default() }
}

fn gather(parent: &Node, layer: u8, found: &mut Vec<Layered>, focus: &mut Option<u64>) {
    for node in parent.nodes.iter().chain(&parent.floating_nodes) {
        let own = if node.fullscreen_mode > Some(0) { 2 } else { u8::from(node.node_type == NodeType::FloatingCon) };
        let (layer, Some(pid)) = (layer.max(own), node.pid) else {
            gather(node, layer.max(own), found, focus);
            continue;
        };
        let (body, shown) = (rect(node.rect), node.visible == Some(true));
        let title_bar = rect(node.deco_rect).moved(parent.rect.x, parent.rect.y);
        let frame = Rect::around(&[body, title_bar]).filter(|_| !title_bar.is_empty()).unwrap_or(body);
        let bounds = rect(node.window_rect).moved(body.x, body.y);
        // A tab shows the title of a window that is behind another.
        let has_tab = parent.iter().any(|other| other.visible == Some(true)) && !title_bar.is_empty();
        let class = node.app_id.clone().or_else(|| node.window_properties.as_ref()?.class.clone()).unwrap_or_default();
        *focus = focus.or(node.focused.then_some(node.id as u64));
        let told = Told {
            id: node.id as u64,
            pid: pid.into(),
            title: node.name.clone().unwrap_or_default(),
            class,
            kind: WindowKind::Normal,
            shown,
            frame: frame.into(),
            bounds: bounds.into(),
            surface: (node.shell != Some(ShellType::Xwayland)).then(|| bounds.into()),
            drawn: if shown { Some(frame.into()) } else { has_tab.then(|| title_bar.into()) },
            opaque: true,
            roams: false,
        };
        found.push((layer, told));
    }
}
