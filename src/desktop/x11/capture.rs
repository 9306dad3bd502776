//! Reads the screen's pixels, through shared memory where the server has it.
#![expect(unsafe_code, reason = "memory shared with the X server has to be mapped")]

use std::ptr::NonNull;

use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use x11rb::connection::Connection;
use x11rb::protocol::shm;
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat};

use super::link::Link;
use crate::geometry::Rect;
use crate::outcome::{Result, Status};

#[derive(Default)]
pub struct Camera {
    shared: Option<Shared>,
    copied: Vec<u8>,
}

impl Camera {
    /// Makes room for `area`, which is too slow to do while the server is grabbed.
    pub fn prepare(&mut self, link: &Link, area: Rect) -> Result<()> {
        let size = area.area() as usize * 4;
        if self.shared.as_ref().is_none_or(|shared| shared.size < size) {
            if let Some(old) = self.shared.take() {
                shm::detach(&link.x, old.segment)?;
            }
            self.shared = Shared::new(link, size);
        }
        Ok(())
    }

    pub fn take(&mut self, link: &Link, area: Rect) -> Result<&mut [u8]> {
        let (x, y, w, h, size) = (area.x as i16, area.y as i16, area.w as u16, area.h as u16, area.area() as usize * 4);
        let (depth, pixels) = match &mut self.shared {
            Some(shared) => {
                let format = ImageFormat::Z_PIXMAP.into();
                let image = shm::get_image(&link.x, link.root, x, y, w, h, !0, format, shared.segment, 0)?;
                (image.reply()?.depth, shared.bytes())
            }
            None => {
                let reply = link.x.get_image(ImageFormat::Z_PIXMAP, link.root, x, y, w, h, !0)?.reply()?;
                self.copied = reply.data;
                (reply.depth, self.copied.as_mut_slice())
            }
        };
        let usual = pixels.get_mut(..size).filter(|_| matches!(depth, 24 | 32));
        usual.ok_or_else(|| {
            Status::Unavailable.because(format!("The screen has {depth}-bit colour; only 24-bit can be read."))
        })
    }
}

struct Shared {
    segment: shm::Seg,
    start: NonNull<u8>,
    size: usize,
}

// SAFETY: the mapping belongs to this value alone and is tied to no thread.
unsafe impl Send for Shared {}

impl Shared {
    /// `None` if the server cannot share memory with us, as over a network.
    fn new(link: &Link, size: usize) -> Option<Self> {
        let file = memfd_create("deskgate-screen", MemfdFlags::CLOEXEC).ok()?;
        ftruncate(&file, size as u64).ok()?;
        // SAFETY: this makes a new mapping, at an address that the kernel picks, of a file of that very size.
        let start =
            unsafe { mmap(std::ptr::null_mut(), size, ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED, &file, 0) };
        let shared = Self { start: NonNull::new(start.ok()?.cast())?, segment: link.x.generate_id().ok()?, size };
        shm::attach_fd(&link.x, shared.segment, file, false).ok()?.check().ok()?;
        Some(shared)
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is `size` bytes and lives as long as `self`. The server writes to it only between a
        // request and its reply, and `take` holds no slice then.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.size) }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `new`, and no slice of it outlives `self`.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), self.size) };
    }
}
