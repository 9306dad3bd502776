//! Keeps glibc from holding on to a picture's worth of memory for each thread that has ever made one.
#![expect(unsafe_code, reason = "the allocator's settings have no safe interface")]

pub fn share_arenas() {
    // SAFETY: this sets one number in the allocator, under the allocator's own lock, and takes no pointer.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
}
