//! Captured pixels: masking, scaling, encoding and comparing them.

mod jpeg;
mod memory;
pub mod ocr;
mod strips;
mod view;

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::ImageEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};

pub use self::view::{Spot, View};
use crate::geometry::Rect;
use crate::outcome::{Block, Result, Status};

/// Base64 makes this about 930 kB, under the 1 MB that some clients take for a whole result.
const LARGEST: usize = 700_000;
const MASK: [u8; 4] = [0x50, 0x50, 0x50, 0xff];

/// An area of the screen, as rows of blue, green, red and one unused byte.
pub struct Frame<'a> {
    pub area: Rect,
    pub pixels: &'a mut [u8],
}

pub struct Picture {
    pub width: i32,
    pub height: i32,
    pub block: Block,
}

impl Frame<'_> {
    pub fn mask(&mut self, rect: Rect) {
        let Some(rect) = rect.overlap(self.area).map(|rect| rect.moved(-self.area.x, -self.area.y)) else { return };
        let rows = self.pixels.as_chunks_mut::<4>().0.chunks_exact_mut(self.area.w as usize);
        for row in rows.skip(rect.y as usize).take(rect.h as usize) {
            row.get_mut(rect.x as usize..rect.right() as usize).unwrap_or_default().fill(MASK);
        }
    }

    /// The pixels of a part of it.
    pub fn cut(&self, part: Rect) -> Vec<u8> {
        let (part, rows) = (part.moved(-self.area.x, -self.area.y), self.pixels.chunks_exact(self.area.w as usize * 4));
        let within = part.x as usize * 4..part.right() as usize * 4;
        let rows = rows.skip(part.y as usize).take(part.h as usize);
        rows.filter_map(|row| row.get(within.clone())).flatten().copied().collect()
    }

    pub fn picture(&self) -> Result<Picture> {
        let (width, height) = view::fitted(self.area);
        let size = (width as u32, height as u32);
        let rows = |top, count| self.scaled(size, top, count);
        let rgb = |top, count| {
            Some(
                rows(top, count)?
                    .as_chunks::<4>()
                    .0
                    .iter()
                    .map(|[b, g, r, _]| [*r, *g, *b])
                    .collect::<Vec<_>>()
                    .into_flattened(),
            )
        };
        let exact = || Some((png(size, &memory::strips(self, size.1, None, rgb)?.concat())?, "image/png"));
        let exact = is_flat(self.pixels, self.area.w as usize).then(exact);
        let lossy = [80, 60, 40, 20].map(|quality| {
            let strip = move |top, count| jpeg::strip(&rows(top, count)?, size.0, quality);
            move || {
                Some((
                    jpeg::join(&memory::strips(self, size.1, Some(quality), strip)?, size.1.try_into().ok()?)?,
                    "image/jpeg",
                ))
            }
        });
        for made in exact.into_iter().chain(lossy.into_iter().map(|make| make())) {
            let (bytes, mime) = made.ok_or_else(|| Status::Failed.because("The picture could not be made."))?;
            if bytes.len() <= LARGEST {
                return Ok(Picture { width, height, block: Block::Image { bytes, mime } });
            }
        }
        Err(Status::TooLarge.because("The picture does not fit into a result; take a region."))
    }

    pub fn print(&self) -> Print {
        let mut columns = vec![0u32; self.area.w as usize];
        for row in self.pixels.as_chunks::<4>().0.chunks_exact(columns.len()) {
            for (hash, pixel) in columns.iter_mut().zip(row) {
                *hash = (hash.rotate_left(5) ^ (u32::from_le_bytes(*pixel) & 0xff_ffff)).wrapping_mul(0x9e37_79b1);
            }
        }
        Print(columns)
    }

    /// So many rows from `top` of the frame scaled to this size.
    fn scaled(&self, (width, height): (u32, u32), top: u32, count: u32) -> Option<Vec<u8>> {
        let (own_width, own_height) = (f64::from(self.area.w), f64::from(self.area.h));
        let source = ImageRef::new(self.area.w as u32, self.area.h as u32, self.pixels, PixelType::U8x4).ok()?;
        let [from, to] = [top, top + count].map(|row| f64::from(row) * own_height / f64::from(height));
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Hamming)).use_alpha(false);
        // Rounding must not take the last strip beyond the frame.
        let span = if from + (to - from) > own_height { (to - from).next_down() } else { to - from };
        let mut target = Image::new(width, count, PixelType::U8x4);
        Resizer::new().resize(&source, &mut target, &options.crop(0.0, from, own_width, span)).ok()?;
        Some(target.into_vec())
    }
}

/// Enough of a frame to tell whether it has changed: a hash of each column.
#[derive(Clone, Debug)]
pub struct Print(Vec<u32>);

impl Print {
    /// Whether nothing differs but one narrow stripe, which is a caret blinking.
    pub fn resembles(&self, other: &Self) -> bool {
        let mut changed = self.0.iter().zip(&other.0).enumerate().filter(|(_, (a, b))| a != b).map(|(x, _)| x);
        let (first, last) = (changed.next(), changed.next_back());
        self.0.len() == other.0.len() && first.zip(last).is_none_or(|(first, last)| last - first < 3)
    }
}

/// Plain windows pack well and stay sharp as PNG; photos do not.
fn is_flat(pixels: &[u8], width: usize) -> bool {
    let rows = || pixels.as_chunks::<4>().0.chunks_exact(width).step_by(16);
    let changes: usize = rows().map(|row| row.iter().zip(row.iter().skip(1)).filter(|(a, b)| a != b).count()).sum();
    changes * 5 < rows().count() * width
}

fn png((width, height): (u32, u32), rgb: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, PngFilter::Up);
    encoder.write_image(rgb, width, height, image::ExtendedColorType::Rgb8).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_noise_fits_into_a_result() {
        let mut seed = fastrand::Rng::with_seed(1);
        let mut next = || seed.u8(..);
        let mut pixels: Vec<u8> = (0..1280 * 900 * 4).map(|_| next()).collect();
        let picture = Frame { area: Rect::new(0, 0, 1280, 900), pixels: &mut pixels }.picture().unwrap();
        assert!(matches!(picture.block, Block::Image { bytes, .. } if bytes.len() <= LARGEST));
    }

    #[test]
    fn strips_are_the_rows_of_the_whole_at_any_scale() {
        for (own, scaled) in [(1080, 819), (1050, 866), (777, 500), (300, 300), (2160, 819)] {
            let mut pixels: Vec<u8> = (0..8 * own * 4).map(|at| (at / 32 * 37 % 256) as u8).collect();
            let frame = Frame { area: Rect::new(0, 0, 8, own), pixels: &mut pixels };
            let strip = |top: u32| frame.scaled((8, scaled), top, 64.min(scaled - top)).unwrap();
            let (strips, whole) =
                ((0..scaled).step_by(64).flat_map(strip), frame.scaled((8, scaled), 0, scaled).unwrap());
            assert!(strips.zip(whole).all(|(a, b)| a.abs_diff(b) <= 1), "{own} to {scaled}");
        }
    }

    #[test]
    fn a_caret_is_no_change_but_a_digit_is() {
        let print = |width| {
            let mut pixels = vec![255; 40 * 20 * 4];
            let mut frame = Frame { area: Rect::new(100, 100, 40, 20), pixels: &mut pixels };
            frame.mask(Rect::new(110, 105, width, 10));
            frame.print()
        };
        assert!(print(0).resembles(&print(2)) && !print(0).resembles(&print(6)));
    }
}
