//! Whether an app has run out of work, as the kernel's scheduler knows it.
//!
//! A message wakes the thread that it is for before the sender goes on. So once every thread of an app is asleep, its
//! input has been all the way through it, however slow the machine is. Only timers can still be due.

use std::time::Duration;

use parking_lot::Mutex;

use super::linux::{all, entry, strings, variable};
use crate::policy::KNOWN_APPS;

/// More threads than any input passes through. An app that plays a video is never all asleep, but each time that its
/// running threads have all slept, the input has got one thread further.
const MOST_HOPS: usize = 12;
/// The processor time, in ticks of 10 ms, after which a thread is taken to be busy with something other than input.
const HELPER_TICKS: u64 = 3;
const APP_TICKS: u64 = 15;
const POLL: Duration = Duration::from_micros(250);
/// A page reports in its next frame, and the browser passes that on in one of its own.
const PAGE_FRAMES: u32 = 3;
/// Where the threads cannot be seen, waiting is all that is left.
const BLIND_FRAMES: u32 = 8;

/// The threads of an app, of the processes that run its web pages, and of those that it passes keys through.
#[derive(Default)]
pub struct Threads {
    all: Vec<Thread>,
    has_pages: bool,
}

struct Thread {
    pid: u32,
    id: u32,
    /// How many more ticks it is waited for. A page's main thread has no limit, since its script handles the input.
    allowance: u64,
}

impl Threads {
    pub fn of(app: u32) -> Self {
        let (mut threads, mut open) = (Self::default(), vec![app]);
        while let Some(pid) = open.pop() {
            for id in tasks(pid) {
                if pid == app || id == pid {
                    let children = strings(pid, &format!("task/{id}/children")).concat();
                    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
                    open.extend(children.filter(|child| KNOWN_APPS.runs_pages(&strings(*child, "cmdline").join(" "))));
                }
                let allowance = match id {
                    _ if id == app => APP_TICKS,
                    _ if id == pid => u64::MAX,
                    _ => HELPER_TICKS,
                };
                threads.all.push(Thread { pid, id, allowance });
            }
            threads.has_pages |= pid != app;
        }
        for pid in if threads.all.is_empty() { Vec::new() } else { relays(app) } {
            threads.all.extend(tasks(pid).map(|id| Thread { pid, id, allowance: HELPER_TICKS }));
        }
        threads
    }

    /// Waits until each of these threads is past the system call that it has been woken in: it sleeps, or has run on.
    pub fn await_calls(ids: impl Iterator<Item = u32>) {
        let (all, start) = (ids.map(|id| Thread { pid: id, id, allowance: 2 }).collect(), std::time::Instant::now());
        Self { all, has_pages: false }.await_idle(&|| start.elapsed() < Duration::from_secs(5));
    }

    /// For how many frames what the app reports may trail behind what it has handled.
    pub fn lag(&self) -> u32 {
        match self.has_pages {
            _ if self.all.is_empty() => BLIND_FRAMES,
            true => PAGE_FRAMES,
            false => 0,
        }
    }

    pub fn are_idle(&self) -> bool {
        self.all.iter().all(|thread| thread.running().is_none())
    }

    /// False if `goes_on` gave up first.
    pub fn await_idle(&mut self, goes_on: &dyn Fn() -> bool) -> bool {
        let mut was_idle = false;
        for _ in 0..MOST_HOPS {
            let mut running: Vec<_> = self.all.iter_mut().filter_map(|it| Some((it.running()?, it))).collect();
            // Threads are looked at one after another, so a message can slip past one look.
            if std::mem::replace(&mut was_idle, running.is_empty()) && was_idle {
                break;
            }
            while !running.is_empty() {
                if !goes_on() {
                    return false;
                }
                std::thread::sleep(POLL);
                running.retain_mut(|(ticks, thread)| thread.is_still_due(ticks));
            }
        }
        true
    }
}

fn tasks(pid: u32) -> impl Iterator<Item = u32> {
    let tasks = std::fs::read_dir(entry(pid, "task")).into_iter().flatten().flatten();
    tasks.filter_map(|task| task.file_name().to_str()?.parse().ok())
}

/// An app shows each key to these first, and sleeps until they have answered. They are looked up once for each app.
fn relays(app: u32) -> Vec<u32> {
    static LAST: Mutex<(u32, Vec<u32>)> = Mutex::new((0, Vec::new()));
    let mut last = LAST.lock();
    if last.0 != app {
        let display = |pid| Some(variable(pid, "DISPLAY")?.trim_end_matches(".0").to_owned());
        let is_relay = |pid: &u32| KNOWN_APPS.relays_keys(strings(*pid, "comm").concat().trim_end());
        let is_near = |pid: &u32| display(*pid).zip(display(app)).is_none_or(|(its, own)| its == own);
        *last = (app, all().filter(is_relay).filter(is_near).collect());
    }
    last.1.clone()
}

impl Thread {
    /// Its processor time so far, if it runs or waits for the processor or the disk.
    fn running(&self) -> Option<u64> {
        let stat = strings(self.pid, &format!("task/{}/stat", self.id)).pop().filter(|_| self.allowance > 0)?;
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|state| ["R", "D"].contains(state))?;
        Some(fields.skip(10).take(2).filter_map(|ticks| ticks.parse::<u64>().ok()).sum())
    }

    fn is_still_due(&mut self, ticks: &mut u64) -> bool {
        let Some(now) = self.running() else { return false };
        self.allowance = self.allowance.saturating_sub(now.saturating_sub(std::mem::replace(ticks, now)));
        true
    }
}
