//! Processes: whose they are, and keeping a program's descendants together.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use core_foundation::bundle::CFBundle;
use core_foundation::string::CFString;
use core_foundation::url::CFURL;
use rustix::process::{Pid, Signal, kill_process_group, setsid, test_kill_process_group};

use crate::policy::App;

pub fn app(pid: u32) -> Option<App> {
    let mut path = [0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: it writes no more than the size that it is told.
    let length = unsafe { libc::proc_pidpath(pid as i32, path.as_mut_ptr().cast(), path.len() as u32) };
    let path =
        Path::new(std::str::from_utf8(path.get(..usize::try_from(length).ok().filter(|length| *length > 0)?)?).ok()?);
    let bundle = || {
        let folder =
            path.ancestors().nth(3).filter(|folder| folder.extension().is_some_and(|ending| ending == "app"))?;
        let about = CFBundle::new(CFURL::from_path(folder, true)?)?.info_dictionary();
        Some(about.find(CFString::from_static_string("CFBundleIdentifier"))?.downcast::<CFString>()?.to_string())
    };
    Some(App { bundle: bundle(), ..App::at(path) })
}

pub fn command_line(pid: u32) -> Vec<String> {
    let (mut name, mut buffer) = ([libc::CTL_KERN, libc::KERN_PROCARGS2, pid as i32], vec![0u8; 1 << 18]);
    let mut size = buffer.len();
    // SAFETY: it writes no more than `size` bytes.
    let failed = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, buffer.as_mut_ptr().cast(), &raw mut size, std::ptr::null_mut(), 0)
    } != 0;
    // The number of arguments, the executable's path, the arguments, and the environment.
    let Some((count, rest)) = buffer.get(..size).and_then(<[u8]>::split_first_chunk).filter(|_| !failed) else {
        return Vec::new();
    };
    let words =
        rest.split(|byte| *byte == 0).filter(|word| !word.is_empty()).skip(1).take(u32::from_ne_bytes(*count) as usize);
    words.map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// With the Accessibility permission, input reaches any app.
pub fn is_above_us(_: u32) -> bool {
    false
}

/// A program and all that it starts, unless one of them leaves its process group.
pub struct Family(Pid);

impl Family {
    pub fn start(command: &mut Command) -> io::Result<(Child, Self)> {
        // A signal to the server's process group must not reach the reaper.
        setsid()?;
        let child = command.process_group(0).spawn()?;
        let group = Pid::from_child(&child);
        Ok((child, Self(group)))
    }

    pub fn end(self) {
        let _ = kill_process_group(self.0, Signal::TERM);
        for _ in (0..50).take_while(|_| test_kill_process_group(self.0).is_ok()) {
            std::thread::sleep(Duration::from_millis(20));
        }
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}
