//! Lists the windows of an X display, each with the process that really made it.
//!
//! Every stage sends its requests for all windows before it reads a reply, so the number of round trips is fixed.

use std::collections::HashMap;

use x11rb::protocol::res::{self, ClientIdMask, ClientIdSpec, QueryClientIdsReply};
use x11rb::protocol::shape::{self, SK};
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt as _, MapState, WindowClass};

use super::link::{Cookie, Link, if_there, numbers, text};
use crate::geometry::Rect;
use crate::outcome::Result;
use crate::policy::{App, is_panel};
use crate::process;
use crate::scene::{Scene, Window, WindowKind};

/// A child of the root window, or a minimised app window.
struct Top {
    frame: xproto::Window,
    client: xproto::Window,
    shown: bool,
    unmanaged: bool,
    paints: bool,
}

impl Link {
    pub fn scene(&self) -> Result<Scene> {
        let (tree, size) = (self.x.query_tree(self.root)?, self.x.get_geometry(self.root)?);
        let managed = self.property(self.root, self.atoms._NET_CLIENT_LIST)?;
        let compositor = self.x.get_selection_owner(self.atoms._NET_WM_CM_S0)?;
        let manager = self.property(self.root, self.atoms._NET_SUPPORTING_WM_CHECK)?;
        let (frames, size, managed) = (tree.reply()?.children, size.reply()?, numbers(managed)?);
        let composited = compositor.reply()?.owner != x11rb::NONE;

        let asked: Vec<_> =
            frames.iter().map(|frame| self.x.get_window_attributes(*frame)).collect::<Result<_, _>>()?;
        let mut tops = Vec::new();
        for (frame, cookie) in frames.into_iter().zip(asked) {
            if let Some(found) = if_there(cookie)?.filter(|found| found.map_state == MapState::VIEWABLE) {
                let paints = found.class == WindowClass::INPUT_OUTPUT;
                tops.push(Top { frame, client: frame, shown: true, unmanaged: found.override_redirect, paints });
            }
        }
        self.find_clients(&mut tops, &managed, numbers(manager)?.first().copied())?;
        let away = managed.iter().filter(|id| tops.iter().all(|top| top.client != **id));
        let away: Vec<_> =
            away.map(|&id| Top { frame: id, client: id, shown: false, unmanaged: false, paints: false }).collect();

        let asked: Vec<_> =
            away.iter().chain(&tops).map(|top| self.describe(top, composited)).collect::<Result<_>>()?;
        let (focus, mut apps) = (self.focus_trail()?, HashMap::new());
        let windows: Vec<Window> =
            asked.into_iter().filter_map(|finish| finish(&mut apps).transpose()).collect::<Result<_>>()?;
        let focus =
            windows.iter().find(|window| window.shown && focus.contains(&(window.id as i64))).map(|window| window.id);
        Ok(Scene { screen: Rect::new(0, 0, size.width, size.height), windows, focus, lacks_popups: false })
    }

    pub fn ask_pid(&self, window: xproto::Window) -> Result<Cookie<'_, QueryClientIdsReply>> {
        Ok(res::query_client_ids(&self.x, &[ClientIdSpec { client: window, mask: ClientIdMask::LOCAL_CLIENT_PID }])?)
    }

    /// Looks inside each window manager's frame for the app's window: the first that another connection made.
    fn find_clients(&self, tops: &mut [Top], managed: &[u32], manager: Option<u32>) -> Result<()> {
        // Some window managers mark their frames as unmanaged too.
        let is_frame = |top: &Top| match top.unmanaged {
            true => manager.is_some_and(|manager| self.same_owner(manager, top.frame)),
            false => !managed.contains(&top.frame),
        };
        let mut level: Vec<(usize, u32)> =
            tops.iter().enumerate().filter(|(_, top)| is_frame(top)).map(|(at, top)| (at, top.frame)).collect();
        for _depth in 0..3 {
            let asked: Vec<_> = level.iter().map(|(_, window)| self.x.query_tree(*window)).collect::<Result<_, _>>()?;
            let mut next = Vec::new();
            for ((at, _), cookie) in level.iter().zip(asked) {
                let children = if_there(cookie)?.map(|tree| tree.children).unwrap_or_default();
                let Some(top) = tops.get_mut(*at).filter(|top| top.client == top.frame) else { continue };
                match children.iter().rfind(|child| !self.same_owner(**child, top.frame)) {
                    Some(client) => (top.client, top.unmanaged) = (*client, false),
                    None => next.extend(children.into_iter().map(|child| (*at, child))),
                }
            }
            level = next;
        }
        Ok(())
    }

    /// Sends the questions about one window, and returns what reads the answers.
    fn describe<'a>(
        &'a self,
        top: &'a Top,
        composited: bool,
    ) -> Result<impl FnOnce(&mut HashMap<u32, App>) -> Result<Option<Window>> + 'a> {
        let (atoms, client) = (&self.atoms, top.client);
        let (outer, inner) = (self.x.get_geometry(top.frame)?, self.x.get_geometry(client)?);
        let origin = self.x.translate_coordinates(client, self.root, 0, 0)?;
        let (pid, outline) = (self.ask_pid(client)?, shape::get_rectangles(&self.x, top.frame, SK::BOUNDING)?);
        let [name, old_name, class, types, parent, shadow, opaque, opacity] = [
            atoms._NET_WM_NAME,
            AtomEnum::WM_NAME.into(),
            AtomEnum::WM_CLASS.into(),
            atoms._NET_WM_WINDOW_TYPE,
            AtomEnum::WM_TRANSIENT_FOR.into(),
            atoms._GTK_FRAME_EXTENTS,
            atoms._NET_WM_OPAQUE_REGION,
            atoms._NET_WM_WINDOW_OPACITY,
        ]
        .map(|atom| self.property(client, atom));

        Ok(move |apps: &mut HashMap<u32, App>| {
            let (Some(frame), Some(inner), Some(origin)) = (if_there(outer)?, if_there(inner)?, if_there(origin)?)
            else {
                return Ok(None);
            };
            let own = Rect::new(origin.dst_x, origin.dst_y, inner.width, inner.height);
            let border = i32::from(frame.border_width);
            let inside = Rect::new(frame.x, frame.y, frame.width, frame.height).moved(border, border);
            let outer = if top.shown { inside.grown(border, border) } else { own };
            let bounds = match numbers(shadow?)?.iter().map(|edge| (*edge).min(500) as i32).collect::<Vec<_>>()[..] {
                [left, right, top, bottom] => {
                    Rect::between(own.x + left, own.y + top, own.right() - right, own.bottom() - bottom)
                }
                _ => own,
            };

            let pid = read_pid(pid)?;
            let mut app =
                pid.map(|pid| apps.entry(pid).or_insert_with(|| process::identify(pid)).clone()).unwrap_or_default();
            app.claims.extend(text(class?)?.split('\0').filter(|claim| !claim.is_empty()).map(str::to_owned));
            if app.name.is_empty() {
                app.name = app.claims.first().cloned().unwrap_or_default();
            }

            let shape = if_there(outline)?.map(|reply| reply.rectangles).unwrap_or_default();
            let shape = shape
                .iter()
                .filter_map(|r| Rect::new(r.x, r.y, r.width, r.height).moved(inside.x, inside.y).overlap(outer));
            let mut painted: Vec<Rect> = shape.filter(|_| top.paints).collect();
            if top.paints && border > 0 {
                painted = vec![outer];
            }
            let faded = numbers(opacity?)?.first().is_some_and(|opacity| *opacity != u32::MAX);
            let opaque = numbers(opaque?)?;
            let solid = match (composited, inner.depth) {
                (true, _) if faded => Vec::new(),
                (true, 32) => {
                    let rects = opaque.as_chunks::<4>().0.iter().map(|rect| rect.map(|n| n as i32));
                    rects.filter_map(|[x, y, w, h]| Rect::new(x, y, w, h).moved(own.x, own.y).overlap(own)).collect()
                }
                (true, _) if frame.depth == 32 => vec![own],
                _ => painted.clone(),
            };
            let solid = solid.into_iter().filter(|_| top.paints).collect();

            let (types, has_parent) = (numbers(types?)?, !numbers(parent?)?.is_empty());
            let is = |wanted: &[u32]| types.iter().any(|kind| wanted.contains(kind));
            let kind = if is(&[
                atoms._NET_WM_WINDOW_TYPE_TOOLTIP,
                atoms._NET_WM_WINDOW_TYPE_NOTIFICATION,
                atoms._NET_WM_WINDOW_TYPE_DND,
            ]) {
                WindowKind::Passive
            } else if is(&[atoms._NET_WM_WINDOW_TYPE_DOCK, atoms._NET_WM_WINDOW_TYPE_DESKTOP]) {
                WindowKind::Furniture
            } else if top.unmanaged {
                WindowKind::Popup
            } else if has_parent || is(&[atoms._NET_WM_WINDOW_TYPE_DIALOG]) {
                WindowKind::Dialog
            } else {
                WindowKind::Normal
            };
            let (name, old_name) = (text(name?)?, text(old_name?)?);
            let title = if name.is_empty() { old_name } else { name };
            if is_panel(&title) {
                app = App::own();
            }
            let (id, frame) = (client.into(), top.frame.into());
            Ok(Some(Window {
                id,
                frame,
                pid,
                app,
                title,
                kind,
                shown: top.shown,
                bounds,
                outer,
                painted,
                solid,
                is_relative: false,
            }))
        })
    }
}

/// The pid comes from the client's socket, so unlike `_NET_WM_PID` a window cannot choose it.
pub fn read_pid(cookie: Cookie<QueryClientIdsReply>) -> Result<Option<u32>> {
    Ok(if_there(cookie)?.and_then(|reply| reply.ids.first()?.value.first().copied()).filter(|pid| *pid != 0))
}
