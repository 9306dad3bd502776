//! Where the X server would really deliver a click or a key.

use std::collections::HashMap;

use x11rb::errors::ConnectionError;
use x11rb::protocol::xinput::{self, GrabMode22, GrabOwner, GrabType};
use x11rb::protocol::xkb;
use x11rb::protocol::xproto::{ConnectionExt as _, EventMask, GrabMode, GrabStatus, ModMask};
use x11rb::{CURRENT_TIME, NONE};

use super::inject::XRequest;
use super::link::{Link, if_there, numbers};
use super::survey::read_pid;
use crate::desktop::{Guard, changed, modifier_is_held};
use crate::geometry::Point;
use crate::outcome::Result;
use crate::process;
use crate::scene::{InputTarget, Scene, Window};

/// Deeper than any toolkit nests its windows.
const DEEPEST: usize = 64;
const POINTER_ROOT: u32 = 1;
const ALL_MASTER_DEVICES: u16 = 1;

impl Link {
    pub fn aim(&self, scene: &Scene, at: Option<Point>, dragging: bool) -> Result<Option<InputTarget>> {
        let (state, grabbed) =
            (xkb::get_state(&self.x, xkb::ID::USE_CORE_KBD.into())?, self.ask_grabbed(at.is_some())?);
        let trail = self.trail(at, dragging);
        if is_held(state.reply()?) {
            return Err(modifier_is_held());
        }
        let trail = trail?;
        // A pointer's trail ends with the point within the innermost window.
        let windows = trail.get(..trail.len().saturating_sub(if at.is_some() { 2 } else { 0 })).unwrap_or_default();
        let (Some(&frame), Some(&leaf)) = (windows.first(), windows.last()) else { return Ok(None) };
        let Some(window) = scene.windows.iter().find(|window| window.frame == frame as u64) else {
            return Err(changed());
        };
        let on_frame = !windows.contains(&(window.id as i64));
        let owner = if on_frame { window.frame } else { window.id };
        let app = match self.same_owner(leaf as u32, owner as u32) {
            true => window.app.clone(),
            false => read_pid(self.ask_pid(leaf as u32)?)?.map(process::identify).unwrap_or_default(),
        };
        let in_front = scene.focus == Some(window.id);
        let (window, grabbed) = (window.clone(), grabbed()?);
        let aim = InputTarget { at, in_front, window, app, on_frame, on_close: false, grabbed, trail };
        Ok(Some(aim).filter(|_| at.is_some() || !on_frame))
    }

    /// Before `orders` are carried out. Only a drag, or a key that is being watched, may have a modifier down.
    pub fn check(&self, guard: Guard, orders: &[XRequest]) -> Result<()> {
        let (aim, grabbed) = (guard.aim, self.ask_grabbed(guard.aim.at.is_some())?);
        let state = xkb::get_state(&self.x, xkb::ID::USE_CORE_KBD.into())?;
        let holds = self.trail(aim.at, guard.dragging)? == aim.trail
            && (guard.dragging || orders.is_empty() || !is_held(state.reply()?))
            && (guard.dragging || grabbed()? == aim.grabbed)
            && (guard.front.is_none() || self.focus_trail()?.first().copied() == guard.front.map(|id| id as i64));
        if holds { Ok(()) } else { Err(changed()) }
    }

    /// From a child of the root down to the window that has the focus: the outermost window of each program on the way.
    pub fn focus_trail(&self) -> Result<Vec<i64>> {
        let (focus, last) = (self.x.get_input_focus()?, &mut *self.way_to_focus.borrow_mut());
        let mut asked = ahead(last, |window| self.x.query_tree(window))?;
        let (mut window, mut trail) = (focus.reply()?.focus, Vec::new());
        // With the focus on the root or following the pointer, no app has it.
        while ![NONE, POINTER_ROOT, self.root].contains(&window) && trail.len() < DEEPEST {
            trail.insert(0, i64::from(window));
            let Some(tree) = if_there(asked(window)?)? else { return Ok(Vec::new()) };
            window = tree.parent;
        }
        // Which of its own inner windows an app gives the focus to changes nothing.
        trail.dedup_by(|inner, outer| self.same_owner(*inner as u32, *outer as u32));
        Ok(trail)
    }

    /// Whether another program has a passive grab on this key. X tells only by refusing a second one.
    pub fn is_key_taken(&self, keycode: u8, modifiers: ModMask, window: &Window) -> Result<bool> {
        let frame = Some(window.frame as u32).filter(|_| window.frame != window.id);
        self.exclusively(|| {
            for on in [self.root].into_iter().chain(frame) {
                let core = self.x.grab_key(false, on, modifiers, keycode, GrabMode::ASYNC, GrabMode::ASYNC)?;
                self.x.ungrab_key(keycode, on, modifiers)?;
                let (code, device, kind, mask) =
                    (keycode.into(), ALL_MASTER_DEVICES, GrabType::KEYCODE, [u16::from(modifiers).into()]);
                let (mode, paired, owner) = (GrabMode22::ASYNC, GrabMode::ASYNC, GrabOwner::NO_OWNER);
                let grab = xinput::xi_passive_grab_device;
                let extended =
                    grab(&self.x, CURRENT_TIME, on, NONE, code, device, kind, mode, paired, owner, &[0], &mask)?;
                xinput::xi_passive_ungrab_device(&self.x, on, code, device, kind, &mask)?;
                if core.check().is_err() || if_there(extended)?.is_none_or(|reply| !reply.modifiers.is_empty()) {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    pub fn pointer(&self) -> Result<Point> {
        let reply = self.x.query_pointer(self.root)?.reply()?;
        Ok(Point { x: reply.root_x.into(), y: reply.root_y.into() })
    }

    fn trail(&self, at: Option<Point>, dragging: bool) -> Result<Vec<i64>> {
        let Some(at) = at else { return self.focus_trail() };
        let (mut window, mut trail, last) = (self.root, Vec::new(), &mut *self.way_to_point.borrow_mut());
        let mut asked =
            ahead(last, |window| self.x.translate_coordinates(self.root, window, at.x as i16, at.y as i16))?;
        // The server answers with the child that takes input there, so shapes and click-through windows count.
        while let Some(reply) = if_there(asked(window)?)? {
            if reply.child == NONE || trail.len() == DEEPEST {
                trail.extend([i64::from(reply.dst_x), i64::from(reply.dst_y)]);
                return Ok(trail);
            }
            window = if dragging && trail.is_empty() { self.below_drag_icon(reply.child, at)? } else { reply.child };
            trail.push(window.into());
        }
        Err(changed())
    }

    /// The picture of what is being dragged lies under the pointer, and the drop goes to the window beneath it.
    fn below_drag_icon(&self, top: u32, at: Point) -> Result<u32> {
        if !numbers(self.property(top, self.atoms._NET_WM_WINDOW_TYPE)?)?.contains(&self.atoms._NET_WM_WINDOW_TYPE_DND)
        {
            return Ok(top);
        }
        let scene = self.scene()?;
        let mut below = scene.windows.iter().rev().skip_while(|window| window.frame != u64::from(top)).skip(1);
        Ok(below.find(|window| window.shown && window.outer.contains(at)).map_or(top, |window| window.frame as u32))
    }

    /// A grab on an unmapped window always fails, but says so only if nobody else has one: a probe without effect.
    pub fn ask_grabbed(&self, pointer: bool) -> Result<impl FnOnce() -> Result<bool>> {
        let mode = GrabMode::ASYNC;
        let asked = match pointer {
            true => {
                Ok(self.x.grab_pointer(false, self.own, EventMask::NO_EVENT, mode, mode, NONE, NONE, CURRENT_TIME)?)
            }
            false => Err(self.x.grab_keyboard(false, self.own, CURRENT_TIME, mode, mode)?),
        };
        Ok(|| {
            let status = match asked {
                Ok(pointer) => pointer.reply()?.status,
                Err(keyboard) => keyboard.reply()?.status,
            };
            Ok(status != GrabStatus::NOT_VIEWABLE)
        })
    }
}

/// `ask`, with the question already sent for each window in `last`. That becomes the windows that are asked about.
fn ahead<C>(
    last: &mut Vec<u32>,
    ask: impl Fn(u32) -> Result<C, ConnectionError>,
) -> Result<impl FnMut(u32) -> Result<C>> {
    let mut sent: HashMap<u32, C> = last.drain(..).map(|window| Ok((window, ask(window)?))).collect::<Result<_>>()?;
    Ok(move |window| {
        last.push(window);
        Ok(sent.remove(&window).map_or_else(|| ask(window), Ok)?)
    })
}

/// Whether a modifier is down, or with sticky keys waits for the next key.
fn is_held(state: xkb::GetStateReply) -> bool {
    u16::from(state.base_mods | state.latched_mods) != 0
}
