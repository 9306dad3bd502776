//! Processes: whose they are, and keeping a program's descendants together.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Command};

use windows::Wdk::System::Threading::{NtQueryInformationProcess, ProcessCommandLineInformation};
use windows::Win32::Foundation::{HANDLE, UNICODE_STRING};
use windows::Win32::Security::{GetTokenInformation, TOKEN_ELEVATION, TOKEN_QUERY, TokenElevation};
use windows::Win32::System::JobObjects::*;
use windows::Win32::System::Threading::*;
use windows::core::PWSTR;

use crate::policy::App;

fn open(pid: u32) -> Option<OwnedHandle> {
    // SAFETY: the handle is new, and nothing else closes it.
    unsafe { Some(OwnedHandle::from_raw_handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, false, pid).ok()?.0)) }
}

fn raw(handle: &OwnedHandle) -> HANDLE {
    HANDLE(handle.as_raw_handle())
}

pub fn app(pid: u32) -> Option<App> {
    let (process, mut path, mut length) = (open(pid)?, [0u16; 2048], 2048);
    // SAFETY: it writes no more than `length` units.
    unsafe { QueryFullProcessImageNameW(raw(&process), PROCESS_NAME_WIN32, PWSTR(path.as_mut_ptr()), &raw mut length) }
        .ok()?;
    let path = std::path::PathBuf::from(String::from_utf16(path.get(..length as usize)?).ok()?);
    Some(App::at(crate::links::real(&path).unwrap_or(path)))
}

/// Split at spaces outside quotes, which is enough to find a script's name.
pub fn command_line(pid: u32) -> Vec<String> {
    let (Some(process), mut buffer) = (open(pid), vec![0usize; 8300]) else { return Vec::new() };
    // SAFETY: the buffer is aligned, and as large as is said. On success it starts with a string that points into it.
    let line = unsafe {
        let size = size_of_val(buffer.as_slice()) as u32;
        let (what, into) = (ProcessCommandLineInformation, buffer.as_mut_ptr().cast());
        let status = NtQueryInformationProcess(raw(&process), what, into, size, std::ptr::null_mut());
        let text = buffer.as_ptr().cast::<UNICODE_STRING>().read();
        let is_there = status.is_ok() && !text.Buffer.is_null();
        is_there
            .then(|| String::from_utf16_lossy(std::slice::from_raw_parts(text.Buffer.0, usize::from(text.Length) / 2)))
    };
    let mut is_quoted = false;
    let is_gap = |c| {
        is_quoted ^= c == '"';
        c == ' ' && !is_quoted
    };
    line.unwrap_or_default().split(is_gap).filter(|word| !word.is_empty()).map(|word| word.replace('"', "")).collect()
}

/// Whether it is elevated and this process is not. One that cannot be asked is taken to be.
pub fn is_above_us(pid: u32) -> bool {
    is_elevated(pid) != Some(false) && is_elevated(std::process::id()) != Some(true)
}

fn is_elevated(pid: u32) -> Option<bool> {
    let (process, mut token, mut answer, mut size) = (open(pid)?, HANDLE::default(), TOKEN_ELEVATION::default(), 0);
    // SAFETY: the token is new and closed once, and the answer is as large as is said.
    unsafe {
        OpenProcessToken(raw(&process), TOKEN_QUERY, &raw mut token).ok()?;
        let (token, room) = (OwnedHandle::from_raw_handle(token.0), size_of_val(&answer) as u32);
        GetTokenInformation(raw(&token), TokenElevation, Some((&raw mut answer).cast()), room, &raw mut size).ok()?;
    }
    Some(answer.TokenIsElevated != 0)
}

/// This process and all that it starts, in a Job Object that ends them when this process does, however it does.
pub struct Family;

impl Family {
    pub fn start(command: &mut Command) -> io::Result<(Child, Self)> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the limits are as large as is said. The handle stays open until the process ends, which is its purpose.
        unsafe {
            let (job, size) = (CreateJobObjectW(None, None)?, size_of_val(&limits) as u32);
            SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)?;
            AssignProcessToJobObject(job, GetCurrentProcess())?;
        }
        Ok((command.spawn()?, Self))
    }

    /// The reaper's own end, which follows, does it.
    pub fn end(self) {}
}
