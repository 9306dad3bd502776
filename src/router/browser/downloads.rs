//! Moves a finished download from the browser's profile into the first root.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::gate::{CallGate, Invoked};
use crate::outcome::{Reply, Result, Status, log_failure};
use crate::policy::{KNOWN_FILES, Roots};
use crate::router::Router;
use crate::router::trace::Trace;
use crate::text::quoted;

const TOOL: &str = "browser/download";
const MOST_TOLD: usize = 100;

impl Router {
    pub(super) fn land(&self, file: &Path, name: &str) {
        let landed = land(&self.settings().policy.files, file, name);
        log_failure("removing a download", std::fs::remove_file(file));
        let mut guard = self.guard.lock();
        match &landed {
            Ok(path) if guard.downloads.len() < MOST_TOLD => guard.downloads.push(path.to_string_lossy().into()),
            Ok(_) => {}
            Err(why) => {
                guard.refusal = Some(why.clone().preceded_by(&format!("The download {} was not kept.", quoted(name))))
            }
        }
        let Some(input) = guard.input.clone() else { return };
        drop(guard);
        let arguments = json!({"path": landed.as_ref().map_or(name.into(), |path| path.to_string_lossy())});
        let trace = Trace::begin(&input.client.name, input.task, TOOL, &arguments);
        let gate = CallGate::new(&self.gate, input.client, Invoked::default());
        trace.end(self, &gate, &Default::default(), landed.map_or_else(Reply::from, |_| Reply::ok()));
    }
}

/// A name is free if nothing has it, and if no program would run or trust a file for having it.
fn land(roots: &Roots, file: &Path, name: &str) -> Result<PathBuf> {
    let root = roots.roots.first().ok_or_else(|| Status::DeniedByPolicy.because("The config lists no files.roots."))?;
    let name = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
    let name = Some(name.trim_start_matches('.')).filter(|name| !name.is_empty()).unwrap_or("download");
    let (stem, ending) = name.split_at(name.find('.').unwrap_or(name.len()));
    let mut draft = tempfile::NamedTempFile::new_in(root)?;
    std::io::copy(&mut File::open(file)?, draft.as_file_mut())?;
    let numbered = (1..10_000).map(|nth| format!("{stem} ({nth}){ending}"));
    for path in [name.to_owned()].into_iter().chain(numbered).map(|name| root.join(name)) {
        if roots.contains(&path) && !(path.ends_with(name) && KNOWN_FILES.runs(&path)) {
            match draft.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(taken) if taken.error.kind() == std::io::ErrorKind::AlreadyExists => draft = taken.file,
                Err(failed) => return Err(failed.error.into()),
            }
        }
    }
    Err(Status::Failed.because("No name is free for it."))
}
