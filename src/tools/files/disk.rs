//! What files are like on each system.

use std::ffi::OsStr;
use std::fs::File;
use std::io;

use cap_std::fs::{Dir, Metadata, OpenOptions, Permissions};

/// For a file that is not there yet. `mode` means nothing on Windows, where a file gets its folder's access.
pub fn creating(#[cfg_attr(windows, expect(unused_variables))] mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::mode(&mut options, mode);
    options
}

/// What lets its owner empty a folder.
pub fn writable(mut permissions: Permissions) -> Permissions {
    #[cfg(unix)]
    cap_std::fs::PermissionsExt::set_mode(&mut permissions, 0o700);
    #[cfg(windows)]
    permissions.set_readonly(false);
    permissions
}

/// Fails if something has that name.
pub fn rename_new(from: &Dir, name: &OsStr, to: &Dir, new_name: &OsStr) -> io::Result<()> {
    #[cfg(unix)]
    match rustix::fs::renameat_with(from, name, to, new_name, rustix::fs::RenameFlags::NOREPLACE) {
        // Some network disks cannot refuse by themselves.
        Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOTSUP) => {}
        done => return Ok(done?),
    }
    let is_taken = to.symlink_metadata(new_name).is_ok();
    if is_taken { Err(io::ErrorKind::AlreadyExists.into()) } else { from.rename(name, to, new_name) }
}

#[cfg(unix)]
pub fn copy_link(from: &Dir, name: &OsStr, to: &Dir, new_name: &OsStr) -> io::Result<()> {
    to.symlink_contents(from.read_link_contents(name)?, new_name)
}

#[cfg(windows)]
pub fn copy_link(_: &Dir, _: &OsStr, _: &Dir, _: &OsStr) -> io::Result<()> {
    Err(io::Error::other("a link cannot be copied to another disk"))
}

/// Differs once a file has been changed or replaced.
pub fn stamp(found: Option<&Metadata>) -> String {
    #[cfg(unix)]
    let of = |it: &Metadata| {
        use cap_std::fs::MetadataExt;
        format!("{} {} {} {}.{}", it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec())
    };
    #[cfg(windows)]
    let of = |it: &Metadata| format!("{} {:?} {:?}", it.len(), it.created().ok(), it.modified().ok());
    found.map(of).unwrap_or_default()
}

pub fn copy_access(from: &File, to: &File) -> io::Result<()> {
    let found = from.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but anyone may choose among their own groups.
        let _ = fchown(to, Some(found.uid()), Some(found.gid())).or_else(|_| fchown(to, None, Some(found.gid())));
        let mut list = [0; 4096];
        if let Ok(length) = rustix::fs::fgetxattr(from, "system.posix_acl_access", &mut list) {
            let list = list.get(..length).unwrap_or_default();
            rustix::fs::fsetxattr(to, "system.posix_acl_access", list, rustix::fs::XattrFlags::empty())
                .or_else(|error| if error == rustix::io::Errno::NOTSUP { Ok(()) } else { Err(error) })?;
        }
    }
    to.set_permissions(found.permissions())
}
