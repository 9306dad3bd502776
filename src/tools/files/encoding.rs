//! Tells how a text is encoded, and writes it back the same way.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE};

use crate::outcome::{Result, Status};
use crate::text::quoted;

/// How much of a file's beginning tells its encoding.
pub const SAMPLE: usize = 1 << 20;

/// `None` if it is no text. `bytes` may end in the middle of a character.
pub fn sniff(bytes: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return Some(encoding);
    }
    if bytes.contains(&0) {
        let units = || bytes.as_chunks::<2>().0.iter().take(4096);
        // Text in the wrong byte order has no spaces, line ends or Latin letters.
        let reads_as_text = |unit: fn([u8; 2]) -> u16| {
            let plain = units().filter(|pair| matches!(unit(**pair), 9 | 10 | 13 | 32..=126)).count();
            let controls = units().any(|pair| matches!(unit(*pair), 0..=8 | 14..=26));
            (!controls && plain * 20 >= units().count() && plain > 0).then_some(plain)
        };
        let (little, big) = (reads_as_text(u16::from_le_bytes), reads_as_text(u16::from_be_bytes));
        return little.or(big).map(|_| if little >= big { UTF_16LE } else { UTF_16BE });
    }
    match std::str::from_utf8(bytes) {
        Ok(_) => Some(UTF_8),
        Err(error) if error.error_len().is_none() && bytes.len() >= SAMPLE => Some(UTF_8),
        Err(_) if is_short_chinese(bytes) => Some(GBK),
        Err(_) if is_damaged_utf8(bytes) => Some(UTF_8),
        Err(_) => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, bytes.len() < SAMPLE);
            Some(detector.guess(None, Utf8Detection::Deny))
        }
    }
}

/// A few characters are too few for statistics, and fit several encodings. Common Chinese ones are taken for GBK.
fn is_short_chinese(bytes: &[u8]) -> bool {
    let runs = || bytes.split(u8::is_ascii).filter(|run| !run.is_empty());
    let is_common = |pair: &[u8]| matches!(pair, [0xa1..=0xa3 | 0xb0..=0xd7, 0xa1..=0xfe]);
    runs().map(<[u8]>::len).sum::<usize>() <= 40 && runs().all(|run| run.chunks(2).all(is_common))
}

fn is_damaged_utf8(bytes: &[u8]) -> bool {
    let sound: usize = bytes.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum();
    sound > 10 * bytes.utf8_chunks().count()
}

pub fn named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Status::InvalidArguments.because(format!("{} is no encoding such as utf-8, utf-16le or gbk.", quoted(label)))
    })
}

pub fn decode_lossy(bytes: &[u8]) -> String {
    sniff(bytes).unwrap_or(UTF_8).decode(bytes).0.into_owned()
}

/// The text with its byte order mark, if writing it back gives the same bytes.
pub fn decode_exactly(bytes: &[u8]) -> Option<(String, &'static Encoding)> {
    let encoding = sniff(bytes)?;
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned();
    (encode(&text, encoding).ok()? == bytes).then_some((text, encoding))
}

pub fn encode(text: &str, encoding: &'static Encoding) -> Result<Vec<u8>> {
    if encoding == UTF_16LE {
        return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    } else if encoding == UTF_16BE {
        return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    match encoding.encode(text) {
        (bytes, _, false) => Ok(bytes.into_owned()),
        _ => Err(Status::InvalidArguments.because(format!(
            "The file is in {}, which lacks a character of the new text. Write the whole file to make it UTF-8.",
            encoding.name()
        ))),
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn text_comes_back_as_it_was_saved() {
        for (text, encodings) in [
            ("你好", &[UTF_8, GBK][..]),
            ("名称,数量\r\n苹果,3\r\n", &[UTF_8, GBK, UTF_16LE, UTF_16BE]),
            ("\u{feff}笔记", &[UTF_8, UTF_16LE, UTF_16BE]),
            ("Größe: 5 €, café", &[UTF_8, WINDOWS_1252, UTF_16LE]),
            ("これは日本語の文章です。", &[SHIFT_JIS]),
            ("Это простой русский текст.", &[WINDOWS_1251]),
        ] {
            for encoding in encodings {
                assert_eq!(decode_exactly(&encode(text, encoding).unwrap()), Some((text.into(), *encoding)));
            }
        }
        assert_eq!(sniff(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0>\0"), None);
    }
}
