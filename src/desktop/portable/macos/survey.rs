//! The windows, from the bottom to the top, and where input would land among them. All places are in points.

use std::collections::HashMap;
use std::time::Duration;

use core_foundation::base::{CFType, TCFType};
use core_foundation::dictionary::{CFDictionary, CFDictionaryRef};
use core_foundation::number::CFNumber;
use core_foundation::string::CFString;
use core_graphics::access::ScreenCaptureAccess;
use core_graphics::display::CGDisplay;
use core_graphics::geometry::CGRect;
use core_graphics::window::{copy_window_info, kCGNullWindowID, kCGWindowListOptionOnScreenOnly};

use crate::a11y::os::{Element, element_of};
use crate::desktop::portable::broken;
use crate::desktop::portable::native::Hit;
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::policy::{App, KNOWN_APPS, is_panel};
use crate::process;
use crate::scene::{Window, WindowKind};

/// What lies under a window can show in its rounded corners.
const CORNER: i32 = 26;

/// Without one permission, pictures would show only the wallpaper; without the other, input would be dropped.
pub fn prepare() -> Result<()> {
    // SAFETY: it takes nothing.
    let granted = [
        ("Screen Recording", ScreenCaptureAccess.preflight()),
        ("Accessibility", unsafe { accessibility_sys::AXIsProcessTrusted() }),
    ];
    match granted.into_iter().find(|(_, is_granted)| !is_granted) {
        Some((name, _)) => Err(Status::Unavailable.because(format!("The app that started deskgate lacks the {name} permission, which is in System Settings under Privacy & Security."))),
        None => Ok(()),
    }
}

pub fn monitors() -> Vec<Rect> {
    CGDisplay::active_displays().unwrap_or_default().into_iter().map(|id| rect(CGDisplay::new(id).bounds())).collect()
}

pub fn windows() -> Result<Vec<Window>> {
    let (mut windows, mut apps) =
        (listed().ok_or_else(|| broken("the window server does not answer"))?, HashMap::new());
    for window in &mut windows {
        let known =
            apps.entry(window.pid).or_insert_with(|| window.pid.map(process::identify).unwrap_or_default()).clone();
        let known = App { claims: std::mem::take(&mut window.app.claims), ..known };
        window.app = if is_panel(&window.title) { App::own() } else { known };
    }
    Ok(windows)
}

/// Of a click at a point, or else of a key. The workspace's own idea of the app in front goes stale without a main loop.
pub fn hit(at: Option<Point>) -> Option<Hit> {
    let (windows, front) = (listed()?, Element::system().element("AXFocusedApplication"));
    let of = |pid: u32| {
        windows.iter().rev().filter(move |window| window.pid == Some(pid) && window.kind != WindowKind::Passive)
    };
    let focused = || {
        let (pid, place) = (front.as_ref()?.pid()?, front.as_ref()?.element("AXFocusedWindow")?.bounds()?);
        of(pid).find(|window| {
            window.is_main() && window.bounds.grown(2, 2).encloses(place) && place.grown(2, 2).encloses(window.bounds)
        })
    };
    let (window, pid) = match at {
        // The menu bar is drawn by the system for the app in front.
        Some(at) => {
            let (drawer, host) = (Element::at(at)?.pid()?, front.as_ref().and_then(Element::pid));
            // An Open or Save panel is drawn by a service of the system, for the app in front.
            let is_for = |host: &u32| {
                let (app, other) = (process::identify(*host), process::identify(drawer));
                other != app && KNOWN_APPS.behind(&app, other) == app
            };
            let pid = host.filter(is_for).unwrap_or(drawer);
            let under = of(pid).find(|window| window.bounds.contains(at));
            (under.or_else(|| focused().filter(|it| it.pid == Some(pid)))?, pid)
        }
        None => focused().and_then(|window| Some((window, window.pid?)))?,
    };
    let evidence = [window.id as i64, pid.into()]
        .into_iter()
        .chain(at.into_iter().flat_map(|_| [window.bounds.x.into(), window.bounds.y.into()]));
    Some(Hit { window: window.id, pid, on_frame: false, on_close: false, evidence: evidence.collect() })
}

pub fn activate(window: &Window) {
    let _ = element_of(window).map(|element| element.perform("AXRaise") & element.switch_on("AXMain"));
    let _ = window.pid.map(|pid| Element::app(pid).switch_on("AXFrontmost"));
}

/// An app answers on the thread that takes its input, once that has had time to get there.
pub fn drain(window: &Window) {
    std::thread::sleep(Duration::from_millis(20));
    let _ = window.pid.map(|pid| Element::app(pid).get("AXFocusedWindow"));
}

/// Each with what its owner calls itself, and no more of its app.
fn listed() -> Option<Vec<Window>> {
    let list = copy_window_info(kCGWindowListOptionOnScreenOnly, kCGNullWindowID)?;
    // SAFETY: each item of this list is a dictionary with strings for keys, and wrapping it retains it.
    let about = list
        .iter()
        .map(|item| unsafe { CFDictionary::<CFString, CFType>::wrap_under_get_rule(*item as CFDictionaryRef) });
    Some(about.collect::<Vec<_>>().iter().rev().filter_map(describe).collect())
}

fn describe(about: &CFDictionary<CFString, CFType>) -> Option<Window> {
    let get = |name| about.find(CFString::from_static_string(name)).map(|value| value.clone());
    let number = |name| get(name)?.downcast::<CFNumber>()?.to_f64();
    let text = |name| {
        get(name).and_then(|value| value.downcast::<CFString>()).map(|text| text.to_string()).unwrap_or_default()
    };
    let bounds = rect(CGRect::from_dict_representation(&get("kCGWindowBounds")?.downcast::<CFDictionary>()?)?);
    let (id, alpha) = (number("kCGWindowNumber")? as u64, number("kCGWindowAlpha").filter(|alpha| *alpha > 0.0)?);
    let kind = match number("kCGWindowLayer")? as i32 {
        0 | 3 => WindowKind::Normal,
        8 => WindowKind::Dialog,
        101 => WindowKind::Popup,
        ..0 | 20..=25 => WindowKind::Furniture,
        _ => WindowKind::Passive,
    };
    let is_solid = kind == WindowKind::Normal && alpha >= 1.0;
    let solid = if is_solid { vec![bounds.grown(-CORNER, 0), bounds.grown(0, -CORNER)] } else { Vec::new() };
    let (pid, app) =
        (Some(number("kCGWindowOwnerPID")? as u32), App { claims: vec![text("kCGWindowOwnerName")], ..App::default() });
    let (title, painted) = (text("kCGWindowName"), vec![bounds]);
    Some(Window {
        id,
        frame: id,
        pid,
        app,
        title,
        kind,
        shown: true,
        bounds,
        outer: bounds,
        painted,
        solid,
        is_relative: false,
    })
}

fn rect(CGRect { origin, size }: CGRect) -> Rect {
    Rect::new(origin.x as i32, origin.y as i32, size.width as i32, size.height as i32)
}

/// How often the clipboard has changed. `None` while it is empty.
pub fn copies() -> Option<u64> {
    let board = objc2_app_kit::NSPasteboard::generalPasteboard();
    board.types().is_some_and(|types| !types.is_empty()).then(|| board.changeCount() as u64)
}
