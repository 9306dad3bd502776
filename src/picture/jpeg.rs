//! Encodes one JPEG in strips, which are joined with restart markers.

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use super::strips::STRIP;

/// The side of the blocks that are encoded as one. A strip is a whole number of them.
const BLOCK: u32 = 16;

const FRAME: u8 = 0xc0;
const RESTART: u8 = 0xd0;
const END: u8 = 0xd9;
const SCAN: u8 = 0xda;

/// One strip, from its pixels as BGRA.
pub fn strip(pixels: &[u8], width: u32, quality: u8) -> Option<Vec<u8>> {
    let (mut bytes, rows) = (Vec::new(), pixels.len() as u32 / 4 / width);
    let mut encoder = Encoder::new(&mut bytes, quality);
    encoder.set_sampling_factor(SamplingFactor::F_2_2);
    encoder.set_restart_interval(u16::try_from(width.div_ceil(BLOCK) * (STRIP / BLOCK)).ok()?);
    encoder.encode(pixels, width.try_into().ok()?, rows as u16, ColorType::Bgra).ok()?;
    Some(bytes)
}

/// All strips have the same tables, so the first one's header serves the whole.
pub fn join(strips: &[Vec<u8>], height: u16) -> Option<Vec<u8>> {
    let first = strips.first()?;
    let ((frame, _), (_, data)) = (segment(first, FRAME)?, segment(first, SCAN)?);
    let mut whole = first.get(..data)?.to_vec();
    whole.get_mut(frame + 5..frame + 7)?.copy_from_slice(&height.to_be_bytes());
    for (nth, strip) in strips.iter().enumerate() {
        whole.extend_from_slice(strip.get(data..)?.strip_suffix(&[0xff, END])?);
        whole.extend([0xff, if nth + 1 == strips.len() { END } else { RESTART + (nth % 8) as u8 }]);
    }
    Some(whole)
}

/// Where the header's segment with this marker starts and ends.
fn segment(jpeg: &[u8], wanted: u8) -> Option<(usize, usize)> {
    let mut start = 2;
    loop {
        let [_, marker, high, low] = *jpeg.get(start..)?.first_chunk()?;
        let end = start + 2 + usize::from(u16::from_be_bytes([high, low]));
        if marker == wanted {
            return Some((start, end));
        }
        start = end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strips_decode_to_what_one_encoder_gives() {
        for (width, height) in [(1, 1), (33, 64), (50, 65), (131, 700)] {
            let pixels: Vec<u8> = (0..width * height * 4).map(|at| (at * 7 / 5 % 251) as u8).collect();
            let strips = pixels.chunks((STRIP * width * 4) as usize).map(|rows| strip(rows, width, 80).unwrap());
            let mut whole = Vec::new();
            Encoder::new(&mut whole, 80).encode(&pixels, width as u16, height as u16, ColorType::Bgra).unwrap();
            let [joined, whole] = [join(&strips.collect::<Vec<_>>(), height as u16).unwrap(), whole]
                .map(|bytes| image::load_from_memory(&bytes).unwrap().into_rgb8());
            assert!(joined == whole, "{width}x{height}");
        }
    }
}
