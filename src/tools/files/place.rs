//! A name in a folder that is held open. Nothing here follows a link, so a link swapped in later leads nowhere.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};

pub use super::disk::stamp;
use super::disk::{copy_access, copy_link, creating, rename_new, writable};
use crate::outcome::{Refusal, Result, Status, invalid};
use crate::text::{digest, quoted_path, size};

pub struct Place {
    /// The nearest folder that exists, and the folders that are still missing below it.
    folder: Dir,
    missing: PathBuf,
    name: OsString,
    pub path: PathBuf,
}

impl Place {
    /// `path` is absolute, and has had its links resolved.
    pub fn at(path: &Path) -> Result<Self> {
        let open = || {
            let top = path.ancestors().last().unwrap_or(path);
            let (mut folder, mut missing) = (Dir::open_ambient_dir(top, cap_std::ambient_authority())?, PathBuf::new());
            for component in path.parent().unwrap_or(top).components() {
                let Component::Normal(name) = component else { continue };
                match folder.open_dir_nofollow(missing.join(name)) {
                    Ok(inner) if missing.as_os_str().is_empty() => folder = inner,
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => missing.push(name),
                }
            }
            Ok(Self { folder, missing, name: path.file_name().unwrap_or(OsStr::new(".")).into(), path: path.into() })
        };
        open().map_err(failed(path))
    }

    pub fn within(folder: &Dir, path: &Path) -> Result<Self> {
        let (folder, name) = (folder.try_clone().map_err(failed(path))?, path.file_name().unwrap_or_default().into());
        Ok(Self { folder, missing: PathBuf::new(), name, path: path.into() })
    }

    /// `None` if nothing is there.
    pub fn found(&self) -> Result<Option<Metadata>> {
        match self.held().and_then(|folder| folder.symlink_metadata(&self.name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some).map_err(failed(&self.path)),
        }
    }

    pub fn existing(&self) -> Result<Metadata> {
        self.found()?.ok_or_else(|| failed(&self.path)(ErrorKind::NotFound.into()))
    }

    /// Fails unless what is there is still what had this [`stamp`].
    pub fn expect(&self, was: &str) -> Result<()> {
        match stamp(self.found()?.as_ref()) == was {
            true => Ok(()),
            false => Err(Status::Stale.because(format!("{} has changed meanwhile.", quoted_path(&self.path)))),
        }
    }

    pub fn open(&self) -> Result<std::fs::File> {
        self.open_with(OpenOptions::new().read(true))
    }

    pub fn open_folder(&self) -> Result<Dir> {
        self.held().and_then(|folder| folder.open_dir_nofollow(&self.name)).map_err(failed(&self.path))
    }

    pub fn read(&self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.take(most + 1).read_to_end(&mut bytes).map_err(failed(&self.path))?;
        let too_large = || format!("{} is larger than {}.", quoted_path(&self.path), size(most));
        if bytes.len() as u64 > most { Err(Status::TooLarge.because(too_large())) } else { Ok(bytes) }
    }

    /// A new file. `mode` is for Unix.
    pub fn create(&self, mode: u32) -> Result<std::fs::File> {
        self.open_with(&mut creating(mode))
    }

    /// In place, so that a program that has the file open goes on writing to it.
    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        let mut file = self.open_with(OpenOptions::new().append(true))?;
        let before = file.metadata()?.len();
        file.write_all(bytes).inspect_err(|_| drop(file.set_len(before))).map_err(failed(&self.path))
    }

    pub fn cut(&self, length: u64) -> Result<()> {
        self.open_with(OpenOptions::new().write(true))?.set_len(length).map_err(failed(&self.path))
    }

    /// Copies it with its permissions and times. Sockets and pipes hold nothing, and are left out.
    pub fn copy_to(&self, to: &Self, goes_on: &dyn Fn() -> Result<()>) -> Result<()> {
        goes_on()?;
        let (found, fail) = (self.existing()?, failed(&to.path));
        if found.is_symlink() {
            copy_link(&self.folder, &self.name, &to.folder, &to.name).map_err(&fail)
        } else if found.is_dir() {
            to.folder.create_dir(&to.name).map_err(&fail)?;
            let copy = to.open_folder()?;
            self.each_child(|child| child.copy_to(&Self::within(&copy, &to.path.join(&child.name))?, goes_on))?;
            to.folder.set_permissions(&to.name, found.permissions()).map_err(&fail)
        } else if found.is_file() {
            let (mut source, mut copy) = (self.open()?, to.create(0o600)?);
            io::copy(&mut source, &mut copy).and_then(|_| copy_access(&source, &copy)).map_err(&fail)?;
            copy.set_modified(found.modified()?.into_std()).and_then(|()| copy.sync_all()).map_err(&fail)
        } else {
            Ok(())
        }
    }

    /// Differs once anything in it has changed.
    pub fn deep_stamp(&self) -> Result<String> {
        let found = self.existing()?;
        let mut stamps = vec![stamp(Some(&found))];
        if found.is_dir() {
            self.each_child(|child| child.deep_stamp().map(|inner| stamps.push(inner)))?;
        }
        Ok(digest(stamps.iter().map(String::as_str)))
    }

    /// Removes it piece by piece, read-only folders too.
    pub fn erase(&self) -> Result<()> {
        let found = self.existing()?;
        if !found.is_dir() {
            return self.folder.remove_file_or_symlink(&self.name).map_err(failed(&self.path));
        }
        // If it is another user's, removing what is in it says so.
        let _ = self.folder.set_permissions(&self.name, writable(found.permissions()));
        self.each_child(|child| child.erase())?;
        self.folder.remove_dir(&self.name).map_err(failed(&self.path))
    }

    fn each_child(&self, mut visit: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let (folder, fail) = (self.open_folder()?, failed(&self.path));
        let names = folder.entries().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let names: Vec<OsString> = names.map_err(fail)?;
        names.iter().try_for_each(|name| visit(Self::within(&folder, &self.path.join(name))?))
    }

    fn held(&self) -> io::Result<&Dir> {
        if self.missing.as_os_str().is_empty() { Ok(&self.folder) } else { Err(ErrorKind::NotFound.into()) }
    }

    /// Never blocks on a pipe, and never gives anything but a plain file.
    fn open_with(&self, options: &mut OpenOptions) -> Result<std::fs::File> {
        options.follow(FollowSymlinks::No).nonblock(true);
        let opened = self.held().and_then(|folder| folder.open_with(&self.name, options));
        let file = opened.map_err(failed(&self.path))?.into_std();
        let what = match file.metadata()?.file_type() {
            kind if kind.is_file() => return Ok(file),
            kind if kind.is_dir() => "a folder",
            _ => "no plain file",
        };
        Err(invalid(format!("{} is {what}.", quoted_path(&self.path))))
    }

    /// The outermost folder that [`Self::make_folders`] would make.
    pub fn first_missing(&self) -> Option<&Path> {
        self.path.ancestors().nth(self.missing.iter().count()).filter(|folder| *folder != self.path)
    }

    /// Fails unless it is an empty folder.
    pub fn remove_folder(&self) -> io::Result<()> {
        self.held()?.remove_dir(&self.name)
    }

    pub fn make_folders(&mut self) -> Result<()> {
        for name in &std::mem::take(&mut self.missing) {
            let made = self.folder.create_dir(name).or_else(|error| match error.kind() {
                ErrorKind::AlreadyExists => Ok(()),
                _ => Err(error),
            });
            self.folder = made.and_then(|()| self.folder.open_dir_nofollow(name)).map_err(failed(&self.path))?;
        }
        Ok(())
    }

    pub fn beside(&self, name: &str) -> Result<Self> {
        Self::within(&self.folder, &self.path.with_file_name(name))
    }

    /// Unless it `replaces`, nothing may be there.
    pub fn rename(&self, to: &Self, replaces: bool) -> io::Result<()> {
        match replaces {
            true => self.held()?.rename(&self.name, &to.folder, &to.name),
            false => rename_new(self.held()?, &self.name, &to.folder, &to.name),
        }
    }
}

pub fn failed(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| match error.kind() {
        ErrorKind::NotFound => {
            let refusal = Status::NotFound.because(format!("There is no {}.", quoted_path(path)));
            match super::lookalike::of(path) {
                Some((real, advice)) => refusal.followed_by(&advice).with("similar", real.to_string_lossy()),
                None => refusal,
            }
        }
        ErrorKind::AlreadyExists => Status::Stale.because(format!("{} has been made meanwhile.", quoted_path(path))),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Status::Failed.because(format!("{} cannot be written: its disk is full.", quoted_path(path)))
        }
        ErrorKind::NotADirectory | ErrorKind::InvalidFilename => {
            invalid(format!("{} is no usable path: {error}.", quoted_path(path)))
        }
        _ => Status::Failed.because(format!("{} cannot be used: {error}.", quoted_path(path))),
    }
}
