//! The last large picture, so that only the strips that have changed since are made again.

use std::ops::Range;

use parking_lot::Mutex;

use super::Frame;
use super::strips::{self, STRIP};
use crate::geometry::Rect;

/// In pixels. A smaller picture is quick to make, and must not push out that of the whole screen.
const SMALLEST: i64 = 600_000;

/// Everything in it comes from masked pixels, and nothing is judged by it.
#[derive(Default)]
struct Last {
    area: Rect,
    pixels: Vec<u8>,
    /// What the strips are: scaled pixels if none, or else JPEG of this quality.
    quality: Option<u8>,
    strips: Vec<Vec<u8>>,
}

static LAST: Mutex<Option<Last>> = Mutex::new(None);

/// What `make` gives for each strip of `frame` when that is scaled to `height`.
pub fn strips(
    frame: &Frame,
    height: u32,
    quality: Option<u8>,
    make: impl Fn(u32, u32) -> Option<Vec<u8>> + Sync,
) -> Option<Vec<Vec<u8>>> {
    if frame.area.area() < SMALLEST {
        return strips::map(&strips::all(height), make);
    }
    let mut last =
        LAST.lock().take().filter(|last| (last.area, last.quality) == (frame.area, quality)).unwrap_or_default();
    let source = |&(top, count): &(u32, u32)| bytes_behind(frame.area, height, top..top + count);
    let has_changed = |strip: &(u32, u32)| last.pixels.get(source(strip)) != frame.pixels.get(source(strip));
    let (all, changed) = (strips::all(height), Vec::from_iter(strips::all(height).into_iter().filter(has_changed)));
    last.pixels.resize(frame.pixels.len(), 0);
    last.strips.resize(all.len(), Vec::new());
    for (strip, made) in changed.iter().zip(strips::map(&changed, make)?) {
        *last.strips.get_mut((strip.0 / STRIP) as usize)? = made;
        last.pixels.get_mut(source(strip))?.copy_from_slice(frame.pixels.get(source(strip))?);
    }
    Some(LAST.lock().insert(Last { area: frame.area, quality, ..last }).strips.clone())
}

/// The part of a frame that goes into these rows of its scaled picture, with the reach of the filter.
fn bytes_behind(area: Rect, height: u32, rows: Range<u32>) -> Range<usize> {
    let row =
        |scaled: u32| (scaled as usize * area.h as usize / height as usize).min(area.h as usize) * area.w as usize * 4;
    row(rows.start.saturating_sub(2))..row(rows.end + 3)
}

#[test]
fn a_picture_is_the_same_whatever_came_before_it() {
    let (area, mut dice) = (Rect::new(0, 0, 700, 1600), fastrand::Rng::with_seed(3));
    let mut pixels = vec![200; area.area() as usize * 4];
    for _ in 0..6 {
        let mut frame = Frame { area, pixels: &mut pixels };
        // Just beside where two strips meet.
        frame.mask(Rect::new(dice.i32(0..600), 1600 * 64 * dice.i32(1..7) / 500 + dice.i32(-3..3), 50, 1));
        let make = |top, count| frame.scaled((219, 500), top, count);
        assert!(strips(&frame, 500, None, make) == strips::map(&strips::all(500), make));
    }
}
