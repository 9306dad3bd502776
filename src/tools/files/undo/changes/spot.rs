//! A name in a folder, of any bytes, that is reached through no link.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, StatxFlags};
use rustix::io::Errno;

/// Which file it is, under any name. Inode numbers are used again, so the time of its birth belongs to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, derive_more::Display)]
#[display("{_0}-{_1}")]
pub struct Identity(pub u64, pub u64);

#[derive(Clone, Copy)]
pub struct Found {
    pub identity: Identity,
    /// With its type.
    pub mode: u32,
    pub size: u64,
}

impl Found {
    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode)
    }

    pub fn is_folder(&self) -> bool {
        self.kind() == FileType::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind() == FileType::RegularFile
    }
}

#[derive(Clone)]
pub struct Spot {
    /// `None` while there is no such folder.
    folder: Option<Arc<OwnedFd>>,
    name: OsString,
    pub path: PathBuf,
}

impl Spot {
    pub fn at(path: &Path) -> io::Result<Self> {
        let (flags, parent) = (OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, path.parent().unwrap_or(path));
        let folder = match fs::openat2(fs::CWD, parent, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => None,
            opened => Some(Arc::new(opened?)),
        };
        Ok(Self { folder, name: path.file_name().unwrap_or(".".as_ref()).into(), path: path.into() })
    }

    pub fn beside(&self, name: impl Into<OsString>) -> Self {
        let name = name.into();
        Self { folder: self.folder.clone(), path: self.path.with_file_name(&name), name }
    }

    pub fn has_folder(&self) -> bool {
        self.folder.is_some()
    }

    pub fn found(&self) -> io::Result<Option<Found>> {
        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME;
        let found = match self.folder().and_then(|it| fs::statx(it, &self.name, AtFlags::SYMLINK_NOFOLLOW, wanted)) {
            Err(Errno::NOENT) => return Ok(None),
            found => found?,
        };
        let birth = match found.stx_mask & StatxFlags::BTIME.bits() {
            0 => fs::makedev(found.stx_dev_major, found.stx_dev_minor),
            _ => (found.stx_btime.tv_sec as u64) << 30 | u64::from(found.stx_btime.tv_nsec),
        };
        Ok(Some(Found { identity: Identity(found.stx_ino, birth), mode: found.stx_mode.into(), size: found.stx_size }))
    }

    /// The names in this folder.
    pub fn children(&self) -> io::Result<Vec<OsString>> {
        let entries = fs::Dir::new(self.open(OFlags::DIRECTORY)?)?;
        let names = entries.map(|entry| Ok(std::ffi::OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned()));
        names.filter(|name| !name.as_ref().is_ok_and(|name| name == "." || name == "..")).collect()
    }

    pub fn open(&self, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
        Ok(fs::openat(self.folder()?, &self.name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub fn link(&self, to: &Self) -> io::Result<()> {
        Ok(fs::linkat(self.folder()?, &self.name, to.folder()?, &to.name, AtFlags::empty())?)
    }

    /// Of a file or a symbolic link. Anything else holds nothing.
    pub fn copy(&self, to: &Self) -> io::Result<()> {
        match self.found()?.ok_or(Errno::NOENT)?.kind() {
            FileType::RegularFile => self.pour(to.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?),
            FileType::Symlink => {
                Ok(fs::symlinkat(fs::readlinkat(self.folder()?, &self.name, [])?, to.folder()?, &to.name)?)
            }
            kind => Ok(fs::mknodat(to.folder()?, &to.name, kind, Mode::RUSR | Mode::WUSR, 0)?),
        }
    }

    /// Writes its content and its time to `into`. A disk that can share the blocks does.
    pub fn pour(&self, mut into: File) -> io::Result<()> {
        let mut source = self.open(OFlags::RDONLY)?;
        io::copy(&mut source, &mut into)?;
        // Only its owner may.
        into.set_modified(source.metadata()?.modified()?).or(Ok(()))
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        let compare = || {
            let (one, two) = (self.open(OFlags::RDONLY)?, other.open(OFlags::RDONLY)?);
            let mut is_same = one.metadata()?.len() == two.metadata()?.len();
            let [mut one, mut two] = [one, two].map(|file| BufReader::with_capacity(1 << 16, file));
            while is_same && let length @ 1.. = one.fill_buf()?.len() {
                is_same = one.buffer() == two.fill_buf()?;
                one.consume(length);
                two.consume(length);
            }
            io::Result::Ok(is_same)
        };
        compare().unwrap_or(false)
    }

    /// Takes the place of what is at `to`.
    pub fn rename(&self, to: &Self) -> io::Result<()> {
        Ok(fs::renameat(self.folder()?, &self.name, to.folder()?, &to.name)?)
    }

    pub fn remove(&self, is_folder: bool) -> io::Result<()> {
        Ok(fs::unlinkat(self.folder()?, &self.name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })?)
    }

    pub fn make_folder(&self) -> io::Result<()> {
        Ok(fs::mkdirat(self.folder()?, &self.name, Mode::from_raw_mode(0o777))?)
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        let held = self.open(OFlags::PATH)?;
        Ok(fs::chmod(format!("/proc/self/fd/{}", held.as_raw_fd()), Mode::from_raw_mode(mode))?)
    }

    fn folder(&self) -> Result<&OwnedFd, Errno> {
        self.folder.as_deref().ok_or(Errno::NOENT)
    }
}
