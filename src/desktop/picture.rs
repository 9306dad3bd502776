//! Captured pixels: masking, scaling, encoding and comparing them.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::ImageEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};

use super::{Rect, view};
use crate::outcome::{Block, Refusal, Result, Status};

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
        rows.skip(part.y as usize)
            .take(part.h as usize)
            .filter_map(|row| row.get(within.clone()))
            .flatten()
            .copied()
            .collect()
    }

    pub fn picture(&self) -> Result<Picture> {
        let (width, height) = view::fitted(self.area);
        let scaled;
        let pixels: &[u8] = if (width, height) == (self.area.w, self.area.h) {
            self.pixels
        } else {
            scaled = self.scaled(width as u32, height as u32)?;
            &scaled
        };
        let exact =
            if is_flat(pixels, width as usize) { Some(png(pixels, width as u32, height as u32)?) } else { None };
        let block = match exact.filter(|bytes| bytes.len() <= LARGEST) {
            Some(bytes) => Block::Image { bytes, mime: "image/png" },
            None => Block::Image { bytes: jpeg(pixels, width as u16, height as u16)?, mime: "image/jpeg" },
        };
        Ok(Picture { width, height, block })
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

    fn scaled(&self, width: u32, height: u32) -> Result<Vec<u8>> {
        let source =
            ImageRef::new(self.area.w as u32, self.area.h as u32, self.pixels, PixelType::U8x4).map_err(broken)?;
        let mut target = Image::new(width, height, PixelType::U8x4);
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Hamming)).use_alpha(false);
        Resizer::new().resize(&source, &mut target, &options).map_err(broken)?;
        Ok(target.into_vec())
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

fn png(pixels: &[u8], width: u32, height: u32) -> Result<Vec<u8>> {
    let pixels = pixels.as_chunks::<4>().0;
    let rgb: Vec<[u8; 3]> = pixels.iter().map(|[b, g, r, _]| [*r, *g, *b]).collect();
    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, PngFilter::Up);
    encoder.write_image(rgb.as_flattened(), width, height, image::ExtendedColorType::Rgb8).map_err(broken)?;
    Ok(bytes)
}

fn jpeg(pixels: &[u8], width: u16, height: u16) -> Result<Vec<u8>> {
    for quality in [80, 60, 40, 20] {
        let mut bytes = Vec::new();
        let encoder = jpeg_encoder::Encoder::new(&mut bytes, quality);
        encoder.encode(pixels, width, height, jpeg_encoder::ColorType::Bgra).map_err(broken)?;
        if bytes.len() <= LARGEST {
            return Ok(bytes);
        }
    }
    Err(Status::TooLarge.because("The picture does not fit into a result; take a region."))
}

fn broken(error: impl std::fmt::Display) -> Refusal {
    Status::Failed.because(format!("The picture could not be made: {error}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_noise_fits_into_a_result() {
        let mut seed = 1u32;
        let mut next = || {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 24) as u8
        };
        let mut pixels: Vec<u8> = (0..1280 * 900 * 4).map(|_| next()).collect();
        let picture = Frame { area: Rect::new(0, 0, 1280, 900), pixels: &mut pixels }.picture().unwrap();
        assert!(matches!(picture.block, Block::Image { bytes, .. } if bytes.len() <= LARGEST));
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
