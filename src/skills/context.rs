//! The notes that a project keeps for agents. They are only ever text for a model: no policy is read from them.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::config::{Home, Settings};
use crate::policy::KNOWN_FILES;
use crate::{encoding, links};

/// It says who the agent is, which no project may do.
const SOUL: &str = "SOUL.md";
const CUT: &str = "\n[cut: context_files.max_total_chars]";

/// The outermost come first, and are the first to be cut. `None` if there is nothing.
pub fn gather(settings: &Settings, home: &Home, from: &Path) -> Option<String> {
    let (config, from) = (Some(&settings.context_files).filter(|config| config.enabled)?, links::real(from).ok()?);
    let root = from.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&from);
    let folders =
        from.ancestors().take_while(|folder| folder.starts_with(root) && (config.search_upward || *folder == from));
    // A cloned project may link one of these names to a file that is none of its business.
    let is_fair = |real: &PathBuf| {
        let is_own = settings.policy.files.own.iter().any(|own| real.starts_with(own));
        real.starts_with(root) && !real.starts_with(root.join(".git")) && !is_own && !KNOWN_FILES.is_secret(real)
    };
    let mut files = vec![(SOUL.to_owned(), home.beside_config(SOUL))];
    for folder in folders {
        let named = config.filenames.iter().map(|name| folder.join(name));
        for path in named.filter(|path| !path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SOUL))) {
            let real =
                links::real(&path).ok().filter(|real| is_fair(real) && !files.iter().any(|(_, other)| other == real));
            files.extend(real.map(|real| (path.strip_prefix(root).unwrap_or(&path).display().to_string(), real)));
        }
    }

    let (mut room, mut parts) = (config.max_total_chars, Vec::new());
    for (name, path) in files.iter().filter(|(_, path)| path.is_file()) {
        let mut bytes = Vec::new();
        let most = (config.max_total_chars as u64).saturating_mul(4).max(2 << 20);
        let text = std::fs::File::open(path)
            .and_then(|file| file.take(most).read_to_end(&mut bytes))
            .map(|_| encoding::decode(&bytes));
        let Some(text) = text.ok().filter(|text| !text.trim().is_empty()) else { continue };
        let whole = format!("## {name}\n\n{}", crate::secrets::scrub(text.replace("\r\n", "\n").trim()));
        let part = match whole.chars().count() + 2 <= room {
            true => whole,
            false => {
                let start = whole.chars().take(room.saturating_sub(CUT.len() + 2));
                start.chain(CUT.chars()).take(room.saturating_sub(2)).collect()
            }
        };
        room = room.saturating_sub(part.chars().count() + 2);
        parts.extend(
            (!part.is_empty()).then(|| (if name == SOUL { 0 } else { Path::new(name).components().count() }, part)),
        );
    }
    parts.sort_by_key(|(depth, _)| *depth);
    Some(parts.into_iter().map(|(_, part)| part).collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}
