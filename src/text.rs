//! Small helpers for text that comes from agents and apps.

use sha2::{Digest, Sha256};

/// Spells out everything that could move a cursor, break a line, turn text around or hide in it.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let invisible = matches!(c,
            '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        if c.is_control() || invisible {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// At most `limit` characters, with an ellipsis where more were cut.
pub fn clip(text: &str, limit: usize) -> String {
    text.chars().take(limit).chain(text.chars().nth(limit).map(|_| '…')).collect()
}

/// Foreign text as part of a sentence: short, on one line, in quotes that it cannot close.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", visible(&clip(text, 120)).replace('"', "\\\""))
}

/// As [`quoted`], but a long path loses its beginning, since its end says more.
pub fn quoted_path(path: &std::path::Path) -> String {
    let text = path.to_string_lossy();
    let surplus = text.chars().count().saturating_sub(200);
    let end: String = text.chars().skip(surplus).collect();
    format!("\"{}{}\"", if surplus > 0 { "…" } else { "" }, visible(&end).replace('"', "\\\""))
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// As one word of a POSIX shell.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A number of bytes as people read it.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..1000 => counted(bytes as usize, "byte"),
        1000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// ` Did you mean "x"?` for the known word nearest to `word`, or nothing if none is near.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    let score = |name: &str| {
        let mut letters = name.chars();
        let abbreviates =
            word.len() > 2 && name.get(..1) == word.get(..1) && word.chars().all(|c| letters.any(|l| l == c));
        strsim::jaro_winkler(&word, name).max(if abbreviates { 0.85 } else { 0.0 })
    };
    let scored = known.into_iter().map(|name| (score(&name.to_lowercase()), name));
    let nearest = scored.filter(|(score, _)| *score > 0.78).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!(" Did you mean {}?", quoted(name))).unwrap_or_default()
}

/// A digest of several parts, in which no part can run into the next.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex::encode(hash.finalize())
}

/// `N` bytes from the system's random source, in hex.
pub fn random<const N: usize>() -> std::io::Result<String> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_cannot_disguise_itself() {
        assert_eq!(quoted("a\x1b[2K\r\n\u{202e}b\" é删"), r#""a\u{1b}[2K\r\n\u{202e}b\" é删""#);
    }

    #[test]
    fn suggests_only_what_is_near() {
        assert_eq!(suggestion("alow", ["hide", "allow"]), " Did you mean \"allow\"?");
        assert_eq!(suggestion("cmd", ["command", "cwd"]), " Did you mean \"command\"?");
        assert_eq!(suggestion("zebra", ["hide", "allow"]), "");
    }

    #[test]
    fn parts_of_a_digest_stay_apart() {
        assert_ne!(digest(["ab", "c"]), digest(["a", "bc"]));
    }
}
