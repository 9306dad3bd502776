//! A sandbox's layout in the words of bubblewrap.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::layout::{Access, Layout};
use crate::outcome::{Result, Status};

pub const PROGRAM: &str = "bwrap";
pub const TRIAL: [&str; 11] =
    ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"];

/// `scratch` is a folder for this command alone. A file called `3` in it has to be open as that descriptor.
pub fn arguments(layout: &Layout, network: bool, cwd: &Path, scratch: &Path) -> Result<Vec<OsString>> {
    let words = |words: &[&str]| words.iter().map(OsString::from).collect::<Vec<_>>();
    let mount = |option: &str, paths: &[&Path]| {
        [OsStr::new(option)].into_iter().chain(paths.iter().map(|path| path.as_os_str())).map(OsString::from).collect()
    };
    let apart = ["--unshare-user-try", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"];
    let mut all = vec![
        words(if layout.shares_memory { &apart } else { &["--unshare-all"] }),
        words(&["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--tmpfs", "/tmp"]),
    ];
    if network {
        std::fs::write(scratch.join("3"), socket_filter()?)?;
        all.push(words(&["--share-net", "--seccomp", "3"]));
    }
    for (access, path) in &layout.access {
        let source = layout.sources.get(path).unwrap_or(path);
        all.push(match access {
            Access::Empty => mount("--tmpfs", &[path]),
            Access::Read => mount("--ro-bind", &[source, path]),
            // A folder that is a mount cannot be renamed.
            Access::Write | Access::Pinned => mount("--bind", &[source, path]),
            Access::Hidden if path.is_dir() => [mount("--tmpfs", &[path]), mount("--remount-ro", &[path])].concat(),
            // Opening a device fails there, which is safer than an empty file that could be committed or copied.
            Access::Hidden => mount("--ro-bind", &[Path::new("/dev/null"), path]),
        });
    }
    all.extend(layout.links.iter().map(|(spelt, root)| mount("--symlink", &[root, spelt])));
    all.extend(layout.variables.iter().map(|(name, value)| vec!["--setenv".into(), name.into(), value.clone()]));
    all.push(words(&["--proc", "/proc", "--dev", "/dev"]));
    all.extend((!layout.access.contains(&(Access::Write, "/".into()))).then(|| words(&["--remount-ro", "/"])));
    all.push(mount("--chdir", &[cwd]));
    Ok(all.concat())
}

/// A seccomp program that refuses Unix sockets. Sharing the network also shares the abstract ones, which no mount
/// hides, and the X server listens on one of those.
fn socket_filter() -> Result<Vec<u8>> {
    let build = || -> Result<BpfProgram, seccompiler::BackendError> {
        let unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
        let rule = SeccompRule::new(vec![unix])?;
        // The second number of each is the same call in the x32 ABI. io_uring can make sockets too.
        let calls = [(libc::SYS_socket, vec![rule]), (libc::SYS_io_uring_setup, Vec::new())];
        let rules = calls.into_iter().flat_map(|(call, rules)| [(call, rules.clone()), (call | 0x4000_0000, rules)]);
        let refuse = SeccompAction::Errno(libc::EACCES as u32);
        SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    let program = build()
        .map_err(|error| Status::Unavailable.because(format!("The network cannot be shared safely: {error}.")))?;
    let bytes = |step: &seccompiler::sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    Ok(program.iter().flat_map(bytes).collect())
}
