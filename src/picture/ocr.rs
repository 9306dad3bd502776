//! Reads the words on a control that has no accessible name, with tesseract if it is installed.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use image::imageops::{self, FilterType};
use image::{GrayImage, Luma};

use super::Frame;
use crate::geometry::{Point, Rect};
use crate::outcome::log_failure;
use crate::process::find_program;

const LIMIT: Duration = Duration::from_secs(4);
/// Neighbouring pixels of one face differ by less than this; an edge or a letter by more.
const SAME_FACE: u8 = 6;

/// The area to capture for a click at `point`.
pub fn field_of_view(point: Point) -> Rect {
    Rect::new(point.x - 320, point.y - 70, 640, 140)
}

pub fn is_installed() -> bool {
    find_program("tesseract").is_some()
}

/// The control at `point`, cut out and prepared as tesseract likes it: large, dark on light, with a margin.
pub fn cut_out(frame: &Frame, point: Point) -> Option<GrayImage> {
    let grey = |[b, g, r, _]: &[u8; 4]| ((u32::from(*r) * 5 + u32::from(*g) * 9 + u32::from(*b) * 2) / 16) as u8;
    let grey = frame.pixels.as_chunks::<4>().0.iter().map(grey);
    let whole = GrayImage::from_vec(frame.area.w as u32, frame.area.h as u32, grey.collect())?;
    let at = Point { x: point.x - frame.area.x, y: point.y - frame.area.y };
    let all = Rect::new(0, 0, frame.area.w, frame.area.h);
    let rect = face(&whole, at)
        .map(|face| face.grown(-2, -2))
        .or_else(|| Rect::new(at.x - 70, at.y - 14, 140, 28).overlap(all))?;

    let mut part = imageops::crop_imm(&whole, rect.x as u32, rect.y as u32, rect.w as u32, rect.h as u32).to_image();
    let mut sorted = part.to_vec();
    sorted.sort_unstable();
    let background = *sorted.get(sorted.len() / 2)?;
    let strongest = sorted.first()?.abs_diff(background).max(sorted.last()?.abs_diff(background));
    if strongest < 24 {
        return None;
    }
    for Luma([value]) in part.pixels_mut() {
        *value = 255 - (u32::from(value.abs_diff(background)) * 255 / u32::from(strongest)) as u8;
    }
    let large = imageops::resize(&part, part.width() * 3, part.height() * 3, FilterType::CatmullRom);
    let mut page = GrayImage::from_pixel(large.width() + 40, large.height() + 40, Luma([255]));
    imageops::replace(&mut page, &large, 20, 20);
    Some(page)
}

pub fn words(picture: &GrayImage) -> Option<String> {
    let mut command = Command::new(find_program("tesseract")?);
    command.args(["stdin", "stdout", "--psm", "6"]).env("OMP_THREAD_LIMIT", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (mut input, mut output) = (child.stdin.take()?, child.stdout.take()?);
    let file = [format!("P5 {} {} 255\n", picture.width(), picture.height()).as_bytes(), picture].concat();
    let (done, answer) = mpsc::channel();
    std::thread::spawn(move || {
        let mut text = String::new();
        let written = input.write_all(&file);
        drop(input);
        let _ = done.send(written.and_then(|()| output.read_to_string(&mut text)).map(|_| text));
    });
    let text = answer.recv_timeout(LIMIT);
    log_failure("ending OCR", child.kill().and_then(|()| child.wait()));
    Some(text.ok()?.ok()?.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

/// The bounds of the evenly coloured face around `at`, if it has the size of a button.
fn face(picture: &GrayImage, at: Point) -> Option<Rect> {
    let value = |p: Point| Some(picture.get_pixel_checked(p.x.try_into().ok()?, p.y.try_into().ok()?)?.0[0]);
    let mut seen = GrayImage::new(picture.width(), picture.height());
    // The point itself may be on a letter, or inside one.
    [(0, 0), (0, -5), (0, 5), (3, 0), (-3, 0), (0, -8), (0, 8)].into_iter().find_map(|(dx, dy)| {
        let start = Point { x: at.x + dx, y: at.y + dy };
        let (mut open, mut low, mut high) = (vec![(start, value(start)?)], start, start);
        while let Some((p, from)) = open.pop() {
            let Some(own) = value(p).filter(|own| own.abs_diff(from) < SAME_FACE) else { continue };
            if std::mem::replace(seen.get_pixel_mut(p.x as u32, p.y as u32), Luma([1])) == Luma([0]) {
                (low, high) =
                    (Point { x: low.x.min(p.x), y: low.y.min(p.y) }, Point { x: high.x.max(p.x), y: high.y.max(p.y) });
                open.extend(
                    [(1, 0), (-1, 0), (0, 1), (0, -1)].map(|(dx, dy)| (Point { x: p.x + dx, y: p.y + dy }, own)),
                );
            }
        }
        Some(Rect::between(low.x, low.y, high.x + 1, high.y + 1))
            .filter(|face| face.w >= 24 && (13..=100).contains(&face.h) && face.contains(at))
    })
}
