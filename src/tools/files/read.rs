//! `file_read`: a range of a text, or a picture.

use std::io::{BufRead, BufReader, Cursor, Read};

use encoding_rs::Encoding;
use image::{ImageDecoder, ImageFormat, ImageReader};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;

use super::place::{Place, stamp};
use super::{Target, in_roots};
use crate::encoding;
use crate::gate::Step;
use crate::geometry::Rect;
use crate::outcome::{Block, Reply, Result, Status, invalid};
use crate::picture::Frame;
use crate::policy::{Finding, Level};
use crate::text::{counted, quoted_path, size};
use crate::tools::{Context, Effect, Plan, PlanContext};

/// About what the clients with the smallest limit take for one result.
const MOST_BYTES: usize = 60_000;
const LARGEST_PICTURE: u64 = 50_000_000;

/// Read a text file in any encoding, or look at a picture. File tools work inside the roots that status lists; a
/// relative path starts at the first.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct FileRead {
    path: String,
    /// The first line, from 1
    #[schemars(range(min = 1))]
    offset: Option<usize>,
    /// How many lines
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    /// Only to go on in a long line: next_column
    column: Option<usize>,
    /// If the guess is wrong, such as gbk
    encoding: Option<String>,
}

impl Plan for FileRead {
    fn plan(&self, cx: &PlanContext, _: &Value) -> Result<Step<Effect>> {
        let target = Target::new(&cx.settings.policy, &self.path, true)?;
        in_roots(cx, &[&target], Level::L1, || read(&target, self.clone()))
    }
}

fn read(target: &Target, range: FileRead) -> Result<Step<Effect>> {
    let place = Place::at(&target.path)?;
    let mut step = target.step("read", target.facts(Finding::look()));
    step.binding.unseen.push(stamp(place.found()?.as_ref()));
    let given = range.encoding.as_deref().map(encoding::named).transpose()?;
    Ok(step.doing(move |cx| {
        let (mut file, mut sample) = (place.open()?, Vec::new());
        let bytes = file.metadata()?.len();
        file.by_ref().take(encoding::SAMPLE as u64).read_to_end(&mut sample)?;
        let named = Encoding::for_bom(&sample).map(|(marked, _)| marked).or(given);
        let encoding = named.or_else(|| encoding::guess(&sample, None));
        // A text may begin with the two letters that a bitmap does.
        let is_picture = |it: ImageFormat| it.reading_enabled() && (encoding.is_none() || it != ImageFormat::Bmp);
        let mut reply = match encoding {
            _ if image::guess_format(&sample).is_ok_and(is_picture) => picture(&place.read(LARGEST_PICTURE)?)?,
            Some(encoding) => lines(cx, Cursor::new(sample).chain(file), encoding, &range)?,
            None => {
                let what = format!("{} is neither text nor a picture ({}).", quoted_path(&place.path), size(bytes));
                return Err(invalid(what));
            }
        };
        reply.set("path", place.path.to_string_lossy());
        reply.set("bytes", bytes);
        Ok(reply)
    }))
}

/// Reads only as far as the range goes, so that a file may have any size.
fn lines(cx: &Context, file: impl Read, encoding: &'static Encoding, range: &FileRead) -> Result<Reply> {
    let mut decoding = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let mut reader = BufReader::new(decoding.encoding(Some(encoding)).strip_bom(true).build(file));
    let first = range.offset.unwrap_or(1);
    for line in 1..first {
        if reader.skip_until(b'\n')? == 0 {
            return Err(invalid(format!("The file has only {}.", counted(line - 1, "line"))));
        } else if line % 10_000 == 0 {
            cx.check()?;
        }
    }
    let column = range.column.unwrap_or(0);
    std::io::copy(&mut reader.by_ref().take(column as u64), &mut std::io::sink())?;

    let (mut text, mut count, mut next) = (Vec::new(), 0, None);
    while !reader.fill_buf()?.is_empty() {
        if Some(count) == range.limit {
            next = Some((first + count, 0));
            break;
        }
        let whole = text.len();
        reader.by_ref().take((MOST_BYTES + 1 - whole) as u64).read_until(b'\n', &mut text)?;
        if text.len() > MOST_BYTES {
            // A line is cut only if it is too long by itself, and then between two characters.
            let end = if count > 0 { whole } else { text.iter().rposition(|byte| byte & 0xc0 != 0x80).unwrap_or(0) };
            text.truncate(end);
            next = Some((first + count, if count > 0 { 0 } else { column + end }));
            break;
        }
        count += 1;
    }
    let mut reply = Reply::of(json!({"encoding": encoding.name().to_lowercase(), "offset": first, "lines": count}));
    if let Some((offset, column)) = next {
        reply.set("next_offset", offset);
        if column > 0 {
            reply.set("next_column", column);
        }
    }
    Ok(reply.with(Block::Text(String::from_utf8_lossy(&text).into_owned())))
}

/// A picture in any usual format, upright and no larger than a screenshot.
pub fn picture(bytes: &[u8]) -> Result<Reply> {
    let decode = || {
        let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
        image::Limits::default().reserve(decoder.total_bytes().saturating_mul(2))?;
        let orientation = decoder.orientation()?;
        let mut image = image::DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        image::ImageResult::Ok(image.into_rgba8())
    };
    let mut image = decode().map_err(|error| match error {
        image::ImageError::Limits(_) => Status::TooLarge.because("The picture has too many pixels."),
        error => Status::Failed.because(format!("The picture is damaged: {error}.")),
    })?;
    for image::Rgba([r, g, b, alpha]) in image.pixels_mut() {
        let on_white = |colour: u8| 255 - (u16::from(255 - colour) * u16::from(*alpha) / 255) as u8;
        (*r, *g, *b) = (on_white(*b), on_white(*g), on_white(*r));
    }
    let area = Rect::new(0, 0, image.width() as i32, image.height() as i32);
    let picture = Frame { area, pixels: &mut image }.picture()?;
    Ok(Reply::of(json!({"width": picture.width, "height": picture.height})).with(picture.block))
}
