//! A sandbox's layout as a profile for the sandbox of macOS, in which a later rule wins.

use std::ffi::OsString;
use std::path::Path;

use super::layout::{Access, Layout};
use crate::outcome::Result;

pub const PROGRAM: &str = "sandbox-exec";
pub const TRIAL: [&str; 3] = ["-p", "(version 1) (allow default)", "/usr/bin/true"];

/// With no service but the one that names users, a command reaches neither the screen nor the keychain nor any app.
/// Of the kernel's variables it gets a few by name, since `kern.procargs2` has other processes' environments.
const BASE: &str = r#"(version 1) (deny default)
(allow process-exec process-fork file-read-metadata)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "sysctl.") (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.maxfilesperproc"
  "kern.ngroups" "kern.secure_kernel" "kern.usrstack64" "kern.version" "vm.loadavg"))
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/Library/Apple")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Developer") (subpath "/Library/Frameworks")
  (subpath "/Applications") (subpath "/private/etc") (subpath "/private/var/select") (subpath "/private/var/db/timezone")
  (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"#;
const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// `scratch` is a folder for this command alone. Paths are passed as parameters, so that none can be read as a rule.
pub fn arguments(layout: &Layout, network: bool, _: &Path, scratch: &Path) -> Result<Vec<OsString>> {
    let (mut profile, mut arguments) = (format!("{BASE}{}", if network { NETWORK } else { "" }), Vec::new());
    let own = (Access::Write, crate::links::resolve(scratch)?);
    for ((access, path), nth) in layout.access.iter().chain([&own]).zip(0..) {
        let (all, alone) = (format!(r#"(subpath (param "P{nth}"))"#), format!(r#"(literal (param "P{nth}"))"#));
        profile += &match access {
            Access::Empty => continue,
            Access::Read => format!("(allow file-read* {all}) (deny file-write* {all})\n"),
            Access::Write => format!("(allow file-read* file-write* {all})\n"),
            Access::Pinned => format!("(deny file-write-unlink {alone})\n"),
            Access::Hidden => format!("(deny file-read-data file-write* file-link {all})\n"),
        };
        arguments.extend(["-D".into(), [format!("P{nth}=").as_ref(), path.as_os_str()].join("".as_ref())]);
    }
    let temporary = ["TMPDIR=".as_ref(), own.1.as_os_str()].join("".as_ref());
    Ok([arguments, vec!["-p".into(), profile.into(), "/usr/bin/env".into(), temporary]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_hidden_comes_after_its_root_and_no_path_is_in_the_profile() {
        let access = vec![(Access::Write, "/w\") (allow default)".into()), (Access::Hidden, "/w/.env".into())];
        let words =
            arguments(&Layout { access, ..Layout::default() }, false, Path::new("/w"), Path::new("/s")).unwrap();
        let profile = words[7].to_str().unwrap();
        let at = |rule: &str| profile.find(rule).unwrap();
        let hidden = at(r#"(deny file-read-data file-write* file-link (subpath (param "P1"))"#);
        assert!(at(r#"file-write* (subpath (param "P0"))"#) < hidden);
        assert!(words[3] == "P1=/w/.env" && !profile.contains("allow default") && !profile.contains("network"));
    }
}
