//! The `portable` back end: enigo sends and xcap captures. Whose window is whose comes from each system itself.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod monitor;
#[cfg(not(target_os = "linux"))]
mod native;
#[cfg(not(target_os = "linux"))]
#[cfg_attr(windows, path = "windows/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
pub mod os;

use image::imageops::{FilterType, resize};

#[cfg(target_os = "linux")]
pub use self::linux::{Portable, capture_wayland};
#[cfg(not(target_os = "linux"))]
pub use self::{monitor::Monitor, native::Portable};
use crate::geometry::Rect;
use crate::outcome::{Refusal, Result, Status};

/// Where xcap says that a monitor is. On Linux it has divided that by the scale, and rounded.
fn place(monitor: &xcap::Monitor) -> Result<Rect> {
    let scale = if cfg!(target_os = "linux") { monitor.scale_factor().map_err(broken)? } else { 1.0 };
    let real = |given: xcap::XCapResult<f32>| given.map(|given| (given * scale) as i32).map_err(broken);
    let [x, y] = [monitor.x(), monitor.y()].map(|at| real(at.map(|at| at as f32)));
    let [w, h] = [monitor.width(), monitor.height()].map(|size| real(size.map(|size| size as f32)));
    Ok(Rect::new(x?, y?, w?, h?))
}

/// Fills `pixels` with `area`. A mask must not be off by any rounding, so each monitor has to be one of those `known`.
fn paint(area: Rect, known: &[Rect], pixels: &mut Vec<u8>) -> Result<()> {
    pixels.clear();
    pixels.resize(area.area() as usize * 4, 0);
    for monitor in xcap::Monitor::all().map_err(broken)? {
        let rough = place(&monitor)?;
        let is_it = |known: &&Rect| known.grown(4, 4).encloses(rough) && rough.grown(4, 4).encloses(**known);
        let place = *known.iter().find(is_it).ok_or_else(|| broken("a monitor is not where the system says"))?;
        let Some(part) = place.overlap(area) else { continue };
        let mut image = monitor.capture_image().map_err(broken)?;
        // On a Mac, places are in points and pictures in pixels.
        if image.dimensions() != (place.w as u32, place.h as u32) {
            image = resize(&image, place.w as u32, place.h as u32, FilterType::Triangle);
        }
        let rows = pixels.as_chunks_mut::<4>().0.chunks_exact_mut(area.w as usize).skip((part.y - area.y) as usize);
        let source = image.as_chunks::<4>().0.chunks_exact(place.w as usize).skip((part.y - place.y) as usize);
        for (row, source) in rows.zip(source).take(part.h as usize) {
            let pairs =
                row.iter_mut().skip((part.x - area.x) as usize).zip(source.iter().skip((part.x - place.x) as usize));
            pairs.take(part.w as usize).for_each(|(pixel, [r, g, b, a])| *pixel = [*b, *g, *r, *a]);
        }
    }
    Ok(())
}

fn broken(error: impl std::fmt::Display) -> Refusal {
    Status::Unavailable.because(format!("The portable back end failed: {error}."))
}
