//! A runtime for code that is not async, and waits for a bus.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

/// It runs on whichever thread waits, so an answer wakes no other. It may be dropped inside another runtime.
pub struct Local(Option<Runtime>);

impl Local {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Some(Builder::new_current_thread().enable_all().build()?)))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        match &self.0 {
            Some(own) => own.block_on(work),
            None => Handle::current().block_on(work),
        }
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
