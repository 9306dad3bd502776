//! The system calls that can change a file: which are paused, which are refused, and what each one means.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::paths::{Last, View};

pub struct Operation {
    pub change: Change,
    /// Absolute, and without links before its last name.
    pub path: PathBuf,
}

pub enum Change {
    /// It fails if something is there.
    Create,
    MakeFolder,
    MakeLink,
    /// Whatever is then done through the descriptor or a mapping is not seen.
    Write {
        creates: bool,
        truncates: bool,
    },
    Remove {
        is_folder: bool,
    },
    Mode,
    /// An extended attribute.
    Attribute,
    Rename {
        to: PathBuf,
        replaces: bool,
        exchanges: bool,
    },
    HardLink {
        to: PathBuf,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Call {
    Open,
    Creat,
    Truncate,
    Unlink,
    Rmdir,
    Mkdir,
    Mknod,
    Symlink,
    Chmod,
    Xattr,
    Rename,
    Link,
}

/// Which arguments name the file.
#[derive(Clone, Copy)]
enum Name {
    /// A folder's descriptor, and after it a path.
    At(usize),
    Path(usize),
    Descriptor,
}

/// Each with the place of its flags, if it has any.
const PAUSED: &[(c_long, Call, Name, Option<u8>)] = &[
    (libc::SYS_openat, Call::Open, Name::At(0), Some(2)),
    (libc::SYS_unlinkat, Call::Unlink, Name::At(0), Some(2)),
    (libc::SYS_truncate, Call::Truncate, Name::Path(0), None),
    (libc::SYS_ftruncate, Call::Truncate, Name::Descriptor, None),
    (libc::SYS_mkdirat, Call::Mkdir, Name::At(0), None),
    (libc::SYS_mknodat, Call::Mknod, Name::At(0), None),
    (libc::SYS_symlinkat, Call::Symlink, Name::At(1), None),
    (libc::SYS_fchmodat, Call::Chmod, Name::At(0), None),
    (libc::SYS_fchmod, Call::Chmod, Name::Descriptor, None),
    (libc::SYS_setxattr, Call::Xattr, Name::Path(0), None),
    (libc::SYS_lsetxattr, Call::Xattr, Name::Path(0), None),
    (libc::SYS_fsetxattr, Call::Xattr, Name::Descriptor, None),
    (libc::SYS_removexattr, Call::Xattr, Name::Path(0), None),
    (libc::SYS_lremovexattr, Call::Xattr, Name::Path(0), None),
    (libc::SYS_fremovexattr, Call::Xattr, Name::Descriptor, None),
    (libc::SYS_renameat2, Call::Rename, Name::At(0), Some(4)),
    (libc::SYS_linkat, Call::Link, Name::At(0), Some(4)),
    #[cfg(target_arch = "aarch64")]
    (38, Call::Rename, Name::At(0), None),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[(c_long, Call, Name, Option<u8>)] = &[];
#[cfg(target_arch = "x86_64")]
const OLDER: &[(c_long, Call, Name, Option<u8>)] = &[
    (libc::SYS_open, Call::Open, Name::Path(0), Some(1)),
    (libc::SYS_creat, Call::Creat, Name::Path(0), None),
    (libc::SYS_unlink, Call::Unlink, Name::Path(0), None),
    (libc::SYS_rmdir, Call::Rmdir, Name::Path(0), None),
    (libc::SYS_mkdir, Call::Mkdir, Name::Path(0), None),
    (libc::SYS_mknod, Call::Mknod, Name::Path(0), None),
    (libc::SYS_symlink, Call::Symlink, Name::Path(1), None),
    (libc::SYS_chmod, Call::Chmod, Name::Path(0), None),
    (libc::SYS_rename, Call::Rename, Name::Path(0), None),
    (libc::SYS_renameat, Call::Rename, Name::At(0), None),
    (libc::SYS_link, Call::Link, Name::Path(0), None),
];

/// These answer that the kernel lacks them, so programs take the older way. A ring's work is no system call, and after a
/// mount or a new root a path would not say which file it means.
const REFUSED: [c_long; 11] = [
    libc::SYS_io_uring_setup,
    libc::SYS_openat2,
    libc::SYS_open_by_handle_at,
    libc::SYS_mount,
    libc::SYS_move_mount,
    libc::SYS_open_tree,
    libc::SYS_fsopen,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_setns,
    libc::SYS_umount2,
];
/// `fchmodat2`, `setxattrat`, `removexattrat` and `open_tree_attr`, whose numbers are the same everywhere.
const REFUSED_NEWER: [c_long; 4] = [452, 463, 466, 467];
/// Added to a number, it makes the same call in the x32 ABI.
const X32: c_long = 0x4000_0000;

/// The filter that refuses, and the one that pauses. Both end a program of another architecture.
pub(super) fn filters() -> Result<[BpfProgram; 2], BackendError> {
    let compile = |rules: BTreeMap<c_long, Vec<SeccompRule>>, action| -> Result<BpfProgram, _> {
        SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()
    };
    let mut paused = BTreeMap::new();
    for (number, call, _, flags) in PAUSED.iter().chain(OLDER) {
        let has = |(at, flag): (u8, i32)| {
            let is_set = SeccompCmpOp::MaskedEq(flag as u64);
            SeccompRule::new(vec![SeccompCondition::new(at, SeccompCmpArgLen::Dword, is_set, flag as u64)?])
        };
        let writing = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];
        let opens = flags.filter(|_| *call == Call::Open).into_iter().flat_map(|at| writing.map(|flag| (at, flag)));
        paused.insert(*number, opens.map(has).collect::<Result<_, _>>()?);
    }
    let refused = REFUSED.into_iter().chain(REFUSED_NEWER);
    let refused = refused.clone().chain(refused.chain(paused.keys().copied()).map(|number| number | X32));
    let refusing =
        compile(refused.map(|number| (number, Vec::new())).collect(), SeccompAction::Errno(libc::ENOSYS as u32))?;
    // The library has no word for a notification.
    let mut pausing = compile(paused, SeccompAction::Trace(0))?;
    let returns = pausing.iter_mut().filter(|step| step.k == libc::SECCOMP_RET_TRACE);
    returns.for_each(|step| step.k = libc::SECCOMP_RET_USER_NOTIF);
    Ok([refusing, pausing])
}

pub(super) fn read(view: &View, data: &libc::seccomp_data) -> io::Result<Option<Operation>> {
    let found = PAUSED.iter().chain(OLDER).find(|(number, ..)| *number == c_long::from(data.nr));
    let (_, call, name, flags) = *found.ok_or(io::ErrorKind::Unsupported)?;
    let argument = |at: usize| data.args.get(at).copied().unwrap_or_default();
    let has = |flag: i32| flags.is_some_and(|at| argument(at.into()) as i32 & flag == flag);
    let path = |name, last| match name {
        Name::At(at) => view.resolve(argument(at) as i32, argument(at + 1), last),
        Name::Path(at) => view.resolve(libc::AT_FDCWD, argument(at), last),
        Name::Descriptor => view.opened(argument(0) as i32),
    };
    let to = || path(if matches!(name, Name::At(_)) { Name::At(2) } else { Name::Path(1) }, Last::Kept);
    let (change, last) = match call {
        Call::Open if has(libc::O_CREAT | libc::O_EXCL) => (Change::Create, Last::Kept),
        Call::Open => (Change::Write { creates: has(libc::O_CREAT), truncates: has(libc::O_TRUNC) }, Last::Written),
        Call::Creat | Call::Truncate => {
            (Change::Write { creates: call == Call::Creat, truncates: true }, Last::Written)
        }
        Call::Unlink => (Change::Remove { is_folder: has(libc::AT_REMOVEDIR) }, Last::Kept),
        Call::Rmdir => (Change::Remove { is_folder: true }, Last::Kept),
        Call::Mkdir => (Change::MakeFolder, Last::Kept),
        Call::Mknod => (Change::Create, Last::Kept),
        Call::Symlink => (Change::MakeLink, Last::Kept),
        Call::Chmod => (Change::Mode, Last::Followed),
        Call::Xattr => (Change::Attribute, Last::Followed),
        Call::Rename => {
            let (replaces, exchanges) = (!has(libc::RENAME_NOREPLACE as i32), has(libc::RENAME_EXCHANGE as i32));
            (Change::Rename { to: to()?, replaces, exchanges }, Last::Kept)
        }
        Call::Link if has(libc::AT_SYMLINK_FOLLOW) => (Change::HardLink { to: to()? }, Last::Followed),
        Call::Link => (Change::HardLink { to: to()? }, Last::Kept),
    };
    Ok(Some(Operation { change, path: path(name, last)? }).filter(|it| it.path.is_absolute()))
}
