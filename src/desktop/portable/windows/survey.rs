//! The windows, from the bottom to the top, and where input would land among them. All places are in real pixels.

use std::collections::HashMap;
use std::time::Duration;

use windows::Win32::Foundation::{HANDLE, HWND, LPARAM, POINT, RECT, WPARAM};
use windows::Win32::Graphics::Dwm::{
    DWMWA_CLOAKED, DWMWA_EXTENDED_FRAME_BOUNDS, DWMWINDOWATTRIBUTE, DwmGetWindowAttribute,
};
use windows::Win32::Graphics::Gdi::{EnumDisplayMonitors, HDC, HMONITOR};
use windows::Win32::System::DataExchange::{CountClipboardFormats, GetClipboardSequenceNumber};
use windows::Win32::System::StationsAndDesktops::{
    CloseDesktop, DESKTOP_READOBJECTS, GetUserObjectInformationW, OpenInputDesktop, UOI_NAME,
};
use windows::Win32::System::Threading::{AttachThreadInput, GetCurrentThreadId};
use windows::Win32::UI::HiDpi::{DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2, SetProcessDpiAwarenessContext};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{BOOL, w};

use crate::a11y::os::{handle, rect};
use crate::desktop::portable::native::Hit;
use crate::geometry::{Point, Rect};
use crate::outcome::{Result, Status};
use crate::policy::{App, is_panel};
use crate::process;
use crate::scene::{Window, WindowId, WindowKind};

/// The task bar and the desktop belong to the file manager's process, and are no part of that app.
const FURNITURE: [&str; 4] = ["Shell_TrayWnd", "Shell_SecondaryTrayWnd", "Progman", "WorkerW"];
const PASSIVE: [&str; 3] = ["tooltips_class32", "SysShadow", "SysDragImage"];
/// What lies under a window can show in its rounded corners.
const CORNER: i32 = 8;

pub fn prepare() -> Result<()> {
    // SAFETY: it takes a constant. It fails only if the awareness has been set already.
    let _ = unsafe { SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2) };
    Ok(())
}

pub fn monitors() -> Vec<Rect> {
    unsafe extern "system" fn note(_: HMONITOR, _: HDC, place: *mut RECT, all: LPARAM) -> BOOL {
        // SAFETY: Windows passes a valid rectangle, and `all` is the list below, which nothing else uses meanwhile.
        unsafe { (*(all.0 as *mut Vec<Rect>)).push(rect(*place)) };
        true.into()
    }
    let mut all = Vec::<Rect>::new();
    // SAFETY: the callback is called only before this returns.
    let _ = unsafe { EnumDisplayMonitors(None, None, Some(note), LPARAM(&raw mut all as isize)) };
    all
}

pub fn windows() -> Result<Vec<Window>> {
    unsafe extern "system" fn note(window: HWND, all: LPARAM) -> BOOL {
        // SAFETY: `all` is the list below, which nothing else uses meanwhile.
        unsafe { (*(all.0 as *mut Vec<HWND>)).push(window) };
        true.into()
    }
    if !is_usual_desktop() {
        return Err(Status::Unavailable
            .because("The secure desktop is showing: the screen is locked, or Windows is asking for consent."));
    }
    let (mut all, mut apps) = (Vec::<HWND>::new(), HashMap::new());
    // SAFETY: the callback is called only before this returns.
    unsafe { EnumWindows(Some(note), LPARAM(&raw mut all as isize)) }.map_err(super::super::broken)?;
    Ok(all.into_iter().rev().filter_map(|window| describe(window, &mut apps)).collect())
}

/// Of a click at a point, or else of a key.
pub fn hit(at: Option<Point>) -> Option<Hit> {
    // SAFETY: these take any handle, and write only to the structure whose size they are told.
    let (leaf, top) = unsafe {
        let leaf = match at {
            Some(Point { x, y }) => WindowFromPoint(POINT { x, y }),
            None => {
                let front = GetForegroundWindow();
                let mut about = GUITHREADINFO { cbSize: size_of::<GUITHREADINFO>() as u32, ..Default::default() };
                let known = GetGUIThreadInfo(GetWindowThreadProcessId(front, None), &raw mut about);
                known.ok().filter(|()| !front.is_invalid())?;
                if about.hwndFocus.is_invalid() { front } else { about.hwndFocus }
            }
        };
        (leaf, GetAncestor(leaf, GA_ROOT))
    };
    let place = place(top)?;
    let part =
        at.filter(|_| leaf == top).and_then(|at| ask(top, WM_NCHITTEST, (at.y << 16 | at.x & 0xffff) as isize, 200));
    let is = |parts: &[u32]| part.is_some_and(|part| parts.contains(&(part as u32)));
    let on_frame =
        is(&[HTCAPTION, HTCLOSE, HTSYSMENU, HTMINBUTTON, HTMAXBUTTON]) || is(&Vec::from_iter(HTLEFT..=HTBORDER));
    let pid = if pid(leaf) == pid(top) { owner(top) } else { pid(leaf) };
    let evidence = [id(top) as i64, pid.into()]
        .into_iter()
        .chain(at.into_iter().flat_map(|_| [id(leaf) as i64, place.x.into(), place.y.into()]));
    Some(Hit { window: id(top), pid, on_frame, on_close: is(&[HTCLOSE, HTSYSMENU]), evidence: evidence.collect() })
}

pub fn activate(window: &Window) {
    let window = handle(window.id);
    // SAFETY: these take any handle and thread id. Only who shares the input of the window in front may change it.
    unsafe {
        let (own, front) = (GetCurrentThreadId(), GetWindowThreadProcessId(GetForegroundWindow(), None));
        let _ = IsIconic(window).as_bool() && ShowWindowAsync(window, SW_RESTORE).as_bool();
        let is_attached =
            !IsHungAppWindow(GetForegroundWindow()).as_bool() && AttachThreadInput(own, front, true).as_bool();
        let _ = SetForegroundWindow(window);
        let _ = is_attached && AttachThreadInput(own, front, false).as_bool();
    }
}

/// A message that is sent overtakes input, so an answer shows only that the app is taking messages again.
pub fn drain(window: &Window) {
    for _ in 0..2 {
        std::thread::sleep(Duration::from_millis(10));
        ask(handle(window.id), WM_NULL, 0, 750);
    }
}

fn id(window: HWND) -> WindowId {
    window.0 as usize as WindowId
}

fn describe(window: HWND, apps: &mut HashMap<u32, App>) -> Option<Window> {
    // SAFETY: these take any handle, and write no more than the buffer holds.
    let (is_minimised, style, more, is_owned, class, title) = unsafe {
        IsWindowVisible(window).as_bool().then_some(())?;
        let style = WINDOW_STYLE(GetWindowLongW(window, GWL_STYLE) as u32);
        let more = WINDOW_EX_STYLE(GetWindowLongW(window, GWL_EXSTYLE) as u32);
        let (class, title) =
            (words(|buffer| GetClassNameW(window, buffer)), words(|buffer| InternalGetWindowText(window, buffer)));
        let is_owned = GetWindow(window, GW_OWNER).is_ok_and(|owner| IsWindowVisible(owner).as_bool());
        (IsIconic(window).as_bool(), style, more, is_owned, class, title)
    };
    let (outer, is_cloaked) =
        (place(window).filter(|place| !place.is_empty())?, attribute::<u32>(window, DWMWA_CLOAKED) > Some(0));
    let frame = attribute::<RECT>(window, DWMWA_EXTENDED_FRAME_BOUNDS).map(rect);
    let bounds = frame.filter(|it| outer.encloses(*it) && !it.is_empty()).unwrap_or(outer);
    let is_bare =
        !style.contains(WS_CAPTION) && (is_owned || more.contains(WS_EX_TOOLWINDOW) || more.contains(WS_EX_NOACTIVATE));
    let kind = match class.as_str() {
        class if FURNITURE.contains(&class) => WindowKind::Furniture,
        class if PASSIVE.contains(&class) || more.contains(WS_EX_TRANSPARENT) => WindowKind::Passive,
        "#32770" => WindowKind::Dialog,
        class if class == "#32768" || is_bare => WindowKind::Popup,
        _ if is_owned => WindowKind::Dialog,
        _ => WindowKind::Normal,
    };
    let pid = owner(window);
    let app = match kind {
        _ if is_panel(&title) => App::own(),
        WindowKind::Furniture => App { name: "the desktop".into(), claims: vec![class], ..App::default() },
        _ => apps.entry(pid).or_insert_with(|| process::identify(pid)).clone(),
    };
    let shown = !is_minimised && !is_cloaked;
    let mut affinity = 0;
    // SAFETY: it takes any handle, and writes one number. A window that keeps out of pictures covers nothing in them.
    let is_pictured = unsafe { GetWindowDisplayAffinity(window, &raw mut affinity) }.is_err() || affinity == WDA_NONE.0;
    let is_opaque =
        is_pictured && !more.contains(WS_EX_LAYERED) && (style.contains(WS_CAPTION) || kind == WindowKind::Popup);
    let painted = shown.then_some(outer).into_iter().collect();
    let solid =
        [bounds.grown(-CORNER, -1), bounds.grown(-1, -CORNER)].into_iter().filter(|_| shown && is_opaque).collect();
    let id = id(window);
    Some(Window {
        id,
        frame: id,
        pid: Some(pid),
        app,
        title,
        kind,
        shown,
        bounds,
        outer,
        painted,
        solid,
        is_relative: false,
    })
}

/// The process of the app itself, also where ApplicationFrameHost draws the frame around it.
fn owner(window: HWND) -> u32 {
    // SAFETY: these take any handle, and write no more than the buffer holds.
    let inner = unsafe {
        let is_frame = words(|buffer| GetClassNameW(window, buffer)) == "ApplicationFrameWindow";
        is_frame.then(|| FindWindowExW(Some(window), None, w!("Windows.UI.Core.CoreWindow"), None).ok()).flatten()
    };
    pid(inner
        .filter(|_| crate::process::os::app(pid(window)).is_some_and(|host| host.name == "applicationframehost"))
        .unwrap_or(window))
}

fn pid(window: HWND) -> u32 {
    let mut pid = 0;
    // SAFETY: it takes any handle, and writes one number.
    unsafe { GetWindowThreadProcessId(window, Some(&raw mut pid)) };
    pid
}

fn place(window: HWND) -> Option<Rect> {
    let mut place = RECT::default();
    // SAFETY: it takes any handle, and writes one rectangle.
    unsafe { GetWindowRect(window, &raw mut place) }.ok().map(|()| rect(place))
}

fn attribute<T: Default>(window: HWND, name: DWMWINDOWATTRIBUTE) -> Option<T> {
    let mut value = T::default();
    // SAFETY: it writes no more than the size that it is told, and both types here are plain numbers.
    unsafe { DwmGetWindowAttribute(window, name, (&raw mut value).cast(), size_of::<T>() as u32) }.ok().map(|()| value)
}

fn ask(window: HWND, message: u32, argument: isize, millis: u32) -> Option<usize> {
    let mut answer = 0;
    // SAFETY: neither message that is sent has a pointer for an argument.
    let sent = unsafe {
        let into = Some(&raw mut answer);
        SendMessageTimeoutW(window, message, WPARAM(0), LPARAM(argument), SMTO_ABORTIFHUNG, millis, into)
    };
    (sent.0 != 0).then_some(answer)
}

fn is_usual_desktop() -> bool {
    // SAFETY: the name is written within the size that is given, and the handle is closed once.
    unsafe {
        let Ok(desktop) = OpenInputDesktop(Default::default(), false, DESKTOP_READOBJECTS) else { return false };
        let mut name = [0u16; 64];
        let read = GetUserObjectInformationW(HANDLE(desktop.0), UOI_NAME, Some(name.as_mut_ptr().cast()), 126, None);
        let _ = CloseDesktop(desktop);
        read.is_ok()
            && !["winlogon", "screen-saver"]
                .contains(&String::from_utf16_lossy(&name).trim_end_matches('\0').to_lowercase().as_str())
    }
}

fn words(read: impl FnOnce(&mut [u16]) -> i32) -> String {
    let mut buffer = [0; 1024];
    let length = read(&mut buffer).unsigned_abs() as usize;
    String::from_utf16_lossy(buffer.get(..length).unwrap_or_default())
}

/// How often the clipboard has changed. `None` while it is empty.
pub fn copies() -> Option<u64> {
    // SAFETY: neither takes an argument, or needs the clipboard to be open.
    unsafe { (CountClipboardFormats() != 0).then(|| GetClipboardSequenceNumber().into()) }
}
