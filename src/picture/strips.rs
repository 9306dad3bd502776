//! Works on a picture in strips of rows, on several cores.

/// Small enough that a strip stays in the cache between being scaled and being encoded.
pub const STRIP: u32 = 64;
const MOST_THREADS: usize = 4;

/// The first row and the number of rows of each strip, from the top.
pub fn all(height: u32) -> Vec<(u32, u32)> {
    (0..height).step_by(STRIP as usize).map(|top| (top, STRIP.min(height - top))).collect()
}

/// What `work` makes of each of these strips.
pub fn map<T: Send>(strips: &[(u32, u32)], work: impl Fn(u32, u32) -> Option<T> + Sync) -> Option<Vec<T>> {
    let each = |share: &[(u32, u32)]| share.iter().map(|(top, count)| work(*top, *count)).collect::<Option<Vec<_>>>();
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let mut shares = strips.chunks(strips.len().div_ceil(threads).max(1));
    let all = std::thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(|| each(share))).collect();
        [each(own)].into_iter().chain(others.into_iter().map(|other| other.join().ok()?)).collect::<Option<Vec<_>>>()
    })?;
    Some(all.into_iter().flatten().collect())
}
