//! What a browser has under way: its tabs, requests, sockets and downloads.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// A request that has been open for longer is a stream or a long poll, which never goes quiet.
const LONGEST_LOAD: Duration = Duration::from_secs(10);
const PAGE: &str = "a page";

#[derive(Default)]
pub struct Traffic {
    /// Each tab's session, by the id of its top frame.
    pub tabs: HashMap<String, String>,
    /// The open WebSockets, each after the page that has it.
    pub sockets: HashSet<(String, String)>,
    /// The names that sites have given their downloads.
    pub names: HashMap<String, String>,
    loading: HashMap<String, Instant>,
    stirred: Option<Instant>,
}

impl Traffic {
    /// Counts as loading until a tab has a new page.
    pub fn await_page(&mut self) {
        self.begin(PAGE);
    }

    pub fn begin(&mut self, request: &str) {
        if self.loading.len() == self.loading.capacity() {
            self.loading.retain(|_, since| since.elapsed() < LONGEST_LOAD);
        }
        self.loading.insert(request.into(), Instant::now());
        self.stirred = Some(Instant::now());
    }

    pub fn end(&mut self, request: &str) {
        self.loading.remove(request);
        self.stirred = Some(Instant::now());
    }

    pub fn leave(&mut self, page: &str) {
        self.sockets.retain(|(owner, _)| owner != page);
    }

    pub fn arrive(&mut self, page: &str, url: &str) {
        self.leave(page);
        if url != "about:blank" {
            self.end(PAGE);
        }
    }

    pub fn has_socket(&self) -> bool {
        !self.sockets.is_empty()
    }

    pub fn is_quiet_for(&self, span: Duration) -> bool {
        self.stirred.is_none_or(|last| last.elapsed() >= span)
            && self.loading.values().all(|since| since.elapsed() >= LONGEST_LOAD)
    }
}
