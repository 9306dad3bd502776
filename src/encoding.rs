//! Bytes as text, and back. The guessing is chardetng's.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::*;

use crate::outcome::{Result, invalid};
use crate::text::quoted;

/// How much of a file's beginning tells its encoding.
pub const SAMPLE: usize = 1 << 20;
/// With up to this many bytes outside ASCII, another encoding may fit a text as well as the guessed one.
const FEW: usize = 12;

/// `None` if it is no text. `country` is a top-level domain, whose encodings are preferred.
pub fn guess(bytes: &[u8], country: Option<&str>) -> Option<&'static Encoding> {
    match (Encoding::for_bom(bytes), bytes.iter().position(|byte| *byte == 0)) {
        (Some((encoding, _)), _) => Some(encoding),
        // Text has NULs only in UTF-16, as the high bytes of ASCII.
        (None, Some(at)) => Some(if at % 2 == 0 { UTF_16BE } else { UTF_16LE }).filter(|wide| {
            let start = wide.decode(bytes.get(..8192).unwrap_or(bytes)).0;
            let has_controls = start.contains(|c| matches!(c, '\0'..='\x08' | '\x0e'..='\x1a'));
            !has_controls && start.chars().filter(char::is_ascii).count() * 20 >= start.chars().count()
        }),
        // The detector says the same, a hundred times slower.
        (None, None) if str::from_utf8(bytes).is_ok() => Some(UTF_8),
        (None, None) => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, bytes.len() < SAMPLE);
            Some(detector.guess(country.map(str::as_bytes), Utf8Detection::Allow))
        }
    }
}

pub fn named(label: &str) -> Result<&'static Encoding> {
    let usual = match label.to_lowercase().as_str() {
        "cp936" => "gbk",
        "cp932" => "shift_jis",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        _ => label,
    };
    Encoding::for_label_no_replacement(usual.as_bytes()).ok_or_else(|| {
        let what = format!("{} is no encoding such as utf-8, utf-16le, gbk or windows-1252.", quoted(label));
        invalid(what)
    })
}

/// For showing. What is no text in the guessed encoding becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    guess(bytes, None).unwrap_or(UTF_8).decode(bytes).0.into_owned()
}

/// The text with its byte order mark, if writing it back gives the same bytes.
pub fn decode_exactly<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Option<Cow<'a, str>> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    (encoding == UTF_8 || encode(&text, encoding).ok()? == bytes).then_some(text)
}

pub fn encode(text: &str, encoding: &'static Encoding) -> Result<Vec<u8>> {
    if encoding == UTF_16LE {
        return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    } else if encoding == UTF_16BE {
        return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    match encoding.encode(text) {
        (bytes, _, false) => Ok(bytes.into_owned()),
        _ => Err(invalid(format!(
            "{} lacks a character of the new text. If the file is in another encoding, name it in `encoding`. Else \
             write the whole file to make it UTF-8.",
            encoding.name()
        ))),
    }
}

/// Refuses if `new` could be added to `old` in a second encoding, with other bytes and as good a result.
pub fn check_guess(old: &[u8], guessed: &'static Encoding, new: &str) -> Result<()> {
    if guessed.output_encoding() == UTF_8 || old.iter().filter(|byte| !byte.is_ascii()).count() > FEW {
        return Ok(());
    }
    // A character that the file has already is written as it is there.
    let known = guessed.decode(old).0;
    let new = &new.replace(|c: char| !c.is_ascii() && known.contains(c), "");
    let added = encode(new, guessed)?;
    let fits = |rival: &&'static Encoding| {
        encode(new, rival).is_ok_and(|other| other != added && guess(&[old, &other].concat(), None) == Some(*rival))
    };
    // Any short GBK with an ending in Big5 passes for Big5, which proves nothing.
    let wide = [GBK, EUC_KR, EUC_JP, SHIFT_JIS].into_iter().chain((guessed != GBK).then_some(BIG5));
    let narrow = [WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1253, WINDOWS_1254, ISO_8859_2];
    let Some(rival) = wide.chain(narrow).find(fits) else { return Ok(()) };
    let doubt = format!("it may be {} or {}. Say which in `encoding`", guessed.name(), rival.name());
    Err(invalid(format!("The file has too little text to tell its encoding: {doubt}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_back_as_it_was_saved() {
        for (text, encodings) in [
            ("名称,数量\r\n苹果,3\r\n香蕉,4\r\n", &[UTF_8, GBK, UTF_16LE, UTF_16BE][..]),
            ("\u{feff}笔记", &[UTF_8, UTF_16LE, UTF_16BE]),
            ("Größe: 5 €, café", &[UTF_8, WINDOWS_1252, UTF_16LE]),
            ("GRÖßE\n", &[WINDOWS_1252]),
            ("안녕하세요\n", &[EUC_KR]),
            ("これは日本語の文章です。", &[SHIFT_JIS]),
            ("Это простой русский текст.", &[WINDOWS_1251]),
        ] {
            for encoding in encodings {
                let bytes = encode(text, encoding).unwrap();
                assert_eq!(guess(&bytes, None), Some(*encoding), "{text}");
                assert_eq!(decode_exactly(&bytes, encoding).unwrap(), text);
            }
        }
        assert_eq!(guess(format!("{0}\0{0}", "a line of a log\n".repeat(9)).as_bytes(), None), None);
        assert_eq!(guess(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0>\0", None), None);
    }
}
