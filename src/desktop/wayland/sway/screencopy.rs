//! A picture of one of sway's monitors.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use image::RgbaImage;
use image::imageops::{rotate90, rotate180, rotate270};
use rustix::fs::{MemfdFlags, memfd_create};
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::protocol::wl_output::{self, WlOutput};
use wayland_client::protocol::wl_shm::{Format, WlShm};
use wayland_client::protocol::wl_shm_pool::WlShmPool;
use wayland_client::{WEnum, delegate_noop};
use wayland_protocols_wlr::screencopy::v1::client::zwlr_screencopy_frame_v1::{Event, ZwlrScreencopyFrameV1};
use wayland_protocols_wlr::screencopy::v1::client::zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1;

use crate::desktop::wayland::link::{Heard, Link, on_events};
use crate::desktop::wayland::{PATIENCE, broken};
use crate::outcome::{Result, Status};

/// How far a picture has got.
#[derive(Default)]
pub struct Copy {
    /// The numbers under which the monitors are offered, by their names.
    monitors: HashMap<String, u32>,
    /// The format, the width, the height and the bytes in a row.
    shape: Option<(Format, u32, u32, u32)>,
    is_upside_down: bool,
    has_worked: Option<bool>,
}

pub fn take(link: &mut Link, monitor: &str, turned: Option<&str>) -> Result<RgbaImage> {
    let (handle, failed) = (link.handle(), || Status::Failed.because("sway has not given a picture of a monitor."));
    link.sync()?;
    link.heard.copy = Copy::default();
    let bind = |name| Some((name, link.bind_named::<WlOutput, _>(name, 4, name)?));
    let outputs: HashMap<u32, WlOutput> = link.all::<WlOutput>().into_iter().filter_map(bind).collect();
    link.sync()?;
    let output = link
        .heard
        .copy
        .monitors
        .get(monitor)
        .and_then(|name| outputs.get(name))
        .ok_or_else(|| broken("a monitor has gone"))?;
    let (manager, memory): (ZwlrScreencopyManagerV1, WlShm) = (link.bind(1)?, link.bind(1)?);
    let frame = manager.capture_output(0, output, &handle, ());
    let _ending = scopeguard::guard((), |()| {
        frame.destroy();
        manager.destroy();
        outputs.values().for_each(WlOutput::release);
    });
    link.sync()?;
    let (format, width, height, stride) = link.heard.copy.shape.ok_or_else(failed)?;
    let file = std::fs::File::from(memfd_create("screen", MemfdFlags::CLOEXEC).map_err(broken)?);
    file.set_len(u64::from(stride * height))?;
    let pool = memory.create_pool(file.as_fd(), (stride * height) as i32, &handle, ());
    let buffer = pool.create_buffer(0, width as i32, height as i32, stride as i32, format, &handle, ());
    frame.copy(&buffer);
    link.wait(PATIENCE, |heard| heard.copy.has_worked.is_some())?;
    buffer.destroy();
    pool.destroy();

    let mut bytes = vec![0; (stride * height) as usize];
    file.read_exact_at(&mut bytes, 0)?;
    let is_whole = link.heard.copy.has_worked == Some(true) && stride == width * 4;
    let mut picture = RgbaImage::from_raw(width, height, bytes).filter(|_| is_whole).ok_or_else(failed)?;
    if link.heard.copy.is_upside_down {
        image::imageops::flip_vertical_in_place(&mut picture);
    }
    match format {
        Format::Xrgb8888 | Format::Argb8888 => {}
        Format::Xbgr8888 | Format::Abgr8888 => picture.pixels_mut().for_each(|pixel| pixel.0.swap(0, 2)),
        other => return Err(failed().followed_by(&format!("Its pixels have the format {other:?}."))),
    }
    match turned.unwrap_or("normal") {
        "normal" => Ok(picture),
        "90" => Ok(rotate270(&picture)),
        "180" => Ok(rotate180(&picture)),
        "270" => Ok(rotate90(&picture)),
        _ => Err(failed().followed_by("It is mirrored.")),
    }
}

delegate_noop!(Heard: ZwlrScreencopyManagerV1);
delegate_noop!(Heard: WlShmPool);
delegate_noop!(Heard: ignore WlBuffer);

on_events!(WlOutput, u32, |heard, event, number| {
    if let wl_output::Event::Name { name } = event {
        heard.copy.monitors.insert(name, *number);
    }
});

on_events!(ZwlrScreencopyFrameV1, (), |heard, event, _| match event {
    Event::Buffer { format: WEnum::Value(format), width, height, stride } => {
        heard.copy.shape = Some((format, width, height, stride));
    }
    Event::Flags { flags } => heard.copy.is_upside_down = u32::from(flags) & 1 == 1,
    Event::Ready { .. } => heard.copy.has_worked = Some(true),
    Event::Failed => heard.copy.has_worked = Some(false),
    _ => {}
});
