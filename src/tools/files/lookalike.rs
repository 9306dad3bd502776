//! Finds the file that was meant by a name that only looks like its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::text::quoted_path;

const MOST_COMPARED: usize = 50_000;

/// The path that exists, and a sentence that offers it. It follows no link, so it stays where `path` is.
pub fn of(path: &Path) -> Option<(PathBuf, String)> {
    let real = path.iter().try_fold(PathBuf::new(), |folder, name| {
        if folder.is_symlink() {
            return None;
        } else if folder.join(name).symlink_metadata().is_ok() {
            return Some(folder.join(name));
        }
        let (mut entries, wanted) = (folder.read_dir().ok()?.flatten().take(MOST_COMPARED), looks(name));
        entries.find(|entry| looks(&entry.file_name()) == wanted).map(|entry| entry.path())
    });
    let real = real.filter(|real| real != path)?;
    let escaped = real.to_string_lossy().escape_default().to_string();
    let spelt = if real.as_os_str().is_ascii() { String::new() } else { format!(", which is spelt {escaped}") };
    let advice = format!("Did you mean {}{spelt}?", quoted_path(&real));
    Some((real, advice))
}

/// Without what tells kinds of spaces, quotes and dashes apart, or cases, or ways to write an accent.
fn looks(name: &OsStr) -> String {
    let plain = |c: char| match c {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0f}' | '\u{feff}' => None,
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '‐'..='―' => Some('-'),
        c => Some(c),
    };
    name.to_string_lossy().nfkc().filter_map(plain).collect::<String>().trim().to_lowercase()
}
